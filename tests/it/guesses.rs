//! A guess is written and marked, and needs a person until it is confirmed.

use serde_json::Value;

use crate::support::Root;

const MARKER: &str = "# tfmoved:guess";

fn disks(repetition: &str) -> String {
    format!(
        "variable \"names\" {{\n  default = [\"b\", \"a\", \"c\"]\n}}\n\
         resource \"terraform_data\" \"disk\" {{\n  {repetition}(var.names)\n}}\n"
    )
}

/// Nothing but the order of the list says which disk is which.
fn nameless() -> Root {
    let root = Root::applied("terraform", &disks("count = length"));
    root.write("main.tf", disks("for_each = toset"));
    root
}

fn marks(root: &Root, file: &str) -> usize {
    root.read(file).lines().filter(|line| line.starts_with(MARKER)).count()
}

fn is_unconfirmed(findings: &Value) -> bool {
    let findings = findings.as_array().unwrap();
    !findings.is_empty() && findings.iter().all(|finding| finding["code"] == "unconfirmed-guess")
}

#[test]
fn it_needs_a_person_until_its_comment_is_deleted() {
    let root = nameless();
    let report = root.tfmoved(&["generate", "--format", "json"]).exits(2).json();
    assert!(report["moves"].as_array().unwrap().iter().all(|pair| pair["guess"] == true));
    assert!(is_unconfirmed(&report["findings"]));
    assert_eq!(marks(&root, "moved.tf"), 3);

    let written = root.read("moved.tf");
    let again = root.tfmoved(&["generate", "--format", "json"]).exits(2).json();
    assert!(is_unconfirmed(&again["findings"]));
    assert_eq!(root.read("moved.tf"), written);

    root.plan(&[]);
    let verify = ["verify", "--plan", "plan.json", "--format", "json"];
    assert!(is_unconfirmed(&root.tfmoved(&verify).exits(2).json()["results"][0]["findings"]));
    root.tfmoved(&[&verify[..], &["--accept-guesses"]].concat()).exits(0);
    root.write("moved.tf", written.replace(MARKER, "# checked:")).tfmoved(&verify).exits(0);
}

#[test]
fn a_later_run_confirms_it_by_pair_or_by_accepting() {
    let root = nameless();
    root.tfmoved(&["generate"]).exits(2);
    root.plan(&[]);
    let generate = |flag: &str| root.tfmoved(&["generate", "--plan", "plan.json", flag]);
    generate(r#"--pair=terraform_data.disk[0]=terraform_data.disk["b"]"#).exits(2);
    assert_eq!(marks(&root, "moved.tf"), 2);
    assert!(root.read("moved.tf").starts_with("moved {"));
    generate("--accept-guesses").exits(0);
    assert_eq!(marks(&root, "moved.tf"), 0);
    assert_eq!(root.read("moved.tf").matches("moved {").count(), 3);
}

#[test]
fn an_accepted_one_is_written_unmarked_and_still_reported() {
    let root = nameless();
    let report =
        root.tfmoved(&["generate", "--accept-guesses", "--format", "json"]).exits(0).json();
    assert_eq!(report["moves"][0]["guess"], true);
    assert_eq!(marks(&root, "moved.tf"), 0);
}

#[test]
fn an_applied_one_needs_nobody_and_is_pruned_with_its_comment() {
    let root = nameless();
    root.tfmoved(&["generate"]).exits(2);
    root.apply().tfmoved(&["verify"]).exits(0);
    root.tfmoved(&["prune"]).exits(0);
    assert!(!root.has("moved.tf"));
}

#[test]
fn the_library_can_tell() {
    let root = nameless();
    root.plan(&[]);
    let plan = tfmoved::Plan::from_json(root.read("plan.json").into_bytes()).unwrap();
    let pairing = tfmoved::pair(&plan);
    assert_eq!(pairing.moves().iter().filter(|pair| pair.is_guess()).count(), 3);
    assert_eq!(pairing.to_hcl().matches(MARKER).count(), 3);
}

#[cfg(unix)]
#[test]
fn a_script_with_a_guess_refuses_to_run_until_it_is_confirmed() {
    let root = Root::applied("terraform", &disks("count = length"));
    root.tf(&["workspace", "new", "other"]);
    root.write("other.tfvars", "names = [\"c\", \"b\", \"a\"]\n");
    root.tf(&["apply", "-auto-approve", "-var-file=other.tfvars"]);
    root.write("main.tf", disks("for_each = toset"));
    let workspaces = ["--workspace=default", "--workspace=other=other.tfvars"];
    root.tfmoved(&[&["generate", "--script=moves.sh"], &workspaces[..]].concat()).exits(2);
    assert_eq!(marks(&root, "moves.sh"), 6);

    let state = root.read("terraform.tfstate");
    root.run("sh", &["moves.sh"]).exits(2);
    assert_eq!(root.read("terraform.tfstate"), state);
    let script = root.read("moves.sh");
    let confirmed: String =
        script.split_inclusive('\n').filter(|l| !l.starts_with(MARKER)).collect();
    root.write("moves.sh", confirmed).run("sh", &["moves.sh"]).exits(0);
    assert_ne!(root.read("terraform.tfstate"), state);
}

#[test]
fn one_that_turns_out_wrong_stays_marked_and_is_to_be_deleted() {
    const START_OVER: &str = "delete the blocks that are marked as guesses";
    let root = nameless();
    root.tfmoved(&["generate"]).exits(2);
    let written = root.read("moved.tf");
    let pair = r#"--pair=terraform_data.disk[0]=terraform_data.disk["a"]"#;
    root.tfmoved(&["generate", pair]).exits(1).says(START_OVER).never_says("--script");
    assert_eq!(root.read("moved.tf"), written);

    root.write("../old/main.tf", disks("count = length").replace(r#""b", "a""#, r#""a", "b""#));
    root.tfmoved(&["generate", "--base=../old", "--accept-guesses"]).exits(2).says(START_OVER);
    assert_eq!(marks(&root, "moved.tf"), 2);
    root.tfmoved(&["verify"]).exits(2);
    root.write("moved.tf", "").tfmoved(&["generate", "--base=../old"]).exits(0);
}
