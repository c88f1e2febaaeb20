//! A script does everything in one run, and a plan proves it wherever the backend allows.

use serde_json::Value;

use crate::backends::{ENCRYPTION, HttpBackend};
use crate::support::{ENGINES, REPLACING, Root, counted, planned};

/// A network with a gateway in each zone, whose routes and associations hold nothing but ids.
fn network(zones: &str) -> String {
    let block = |label: &str, value: &str| {
        format!(
            "resource \"terraform_data\" \"{label}\" {{\n  count = length(local.zones)\n  \
             triggers_replace = {value}\n}}\n"
        )
    };
    let id = |label: &str| format!("element(terraform_data.{label}[*].id, count.index)");
    [
        format!("locals {{\n  zones = {zones}\n}}\n"),
        block("subnet", "local.zones[count.index]"),
        block("address", "null"),
        block("table", "null"),
        block("gateway", &format!("[{}, {}]", id("subnet"), id("address"))),
        block("route", &format!("[{}, {}]", id("table"), id("gateway"))),
        block("association", &format!("[{}, {}]", id("subnet"), id("table"))),
    ]
    .concat()
}

fn script(root: &Root, flags: &[&str]) -> Value {
    let always = ["generate", "--script=moves.sh", "--format=json"];
    root.tfmoved(&[&always, flags].concat()).exits(2).json()
}

fn codes<'r>(report: &'r Value, list: &str) -> Vec<&'r str> {
    report[list].as_array().unwrap().iter().filter_map(|entry| entry["code"].as_str()).collect()
}

#[track_caller]
fn assert_proved(report: &Value) {
    assert_eq!(report["proved"], true, "{report:#}");
    assert!(codes(report, "findings").is_empty(), "{report:#}");
}

/// Runs the script, and gives how many objects the next plan deletes, updates and creates.
fn run(root: &Root) -> [usize; 3] {
    root.run("sh", &["moves.sh"]).exits(0);
    let plan = root.plan(&[]);
    ["delete", "update", "create"].map(|action| planned(&plan, action).len())
}

fn shifted(root: &Root) {
    root.write("main.tf", counted(r#"["a", "b", "c"]"#, REPLACING)).apply();
    root.write("main.tf", counted(r#"["a", "c"]"#, REPLACING));
}

#[test]
fn a_zone_leaves_the_middle_of_a_network_in_one_run() {
    let root = Root::applied("terraform", &network(r#"["a", "b", "c"]"#));
    let report = script(root.write("main.tf", network(r#"["a", "c"]"#)), &[]);
    assert_proved(&report);
    assert_eq!(report["plans"], 2);
    assert_eq!(["moved", "destroyed", "created"].map(|n| &report["summary"][n]), [6, 6, 0]);
    assert_eq!(run(&root), [6, 0, 0]);
}

#[test]
fn a_removed_item_is_not_parked_where_a_new_one_belongs() {
    let root = Root::applied("terraform", &counted(r#"["a", "b", "c"]"#, "input"));
    let report = script(root.write("main.tf", counted(r#"["a", "c", "d", "e"]"#, "input")), &[]);
    assert_proved(&report);
    assert_eq!(run(&root), [1, 0, 2]);
}

#[test]
fn the_proof_tells_the_replacements_that_stay_from_those_that_the_script_clears() {
    let reader = |label: &str, value: &str| {
        format!("resource \"terraform_data\" \"{label}\" {{\n  triggers_replace = {value}\n}}\n")
    };
    let code = |names: &str| {
        counted(names, REPLACING)
            + &reader("of_c", "terraform_data.web[index(var.names, \"c\")].id")
            + &reader("of_all", "terraform_data.web[*].id")
    };
    let root = Root::applied("terraform", &code(r#"["a", "b", "c"]"#));
    let report = script(root.write("main.tf", code(r#"["a", "c"]"#)), &[]);
    assert_eq!(codes(&report, "findings"), ["replaced"], "{report:#}");
    assert_eq!(report["findings"][0]["address"], "terraform_data.of_all");
}

#[test]
fn a_remote_state_is_proved_on_a_copy_and_never_written() {
    for engine in ENGINES {
        let root = Root::new(engine);
        let backend = HttpBackend::of(&root);
        shifted(&root);
        backend.writes();
        let record = root.read(".terraform/terraform.tfstate");
        assert_proved(&script(&root, &[]));
        assert_eq!((backend.writes(), root.read(".terraform/terraform.tfstate")), (0, record));
        assert_eq!(
            root.files().into_keys().collect::<Vec<_>>(),
            ["backend.tf", "main.tf", "moves.sh"]
        );
        assert_eq!(run(&root), [1, 0, 0]);
    }
}

#[test]
fn a_script_that_no_plan_has_proved_says_so() {
    let (encrypted, ignoring) = (Root::new("tofu"), Root::new("terraform"));
    encrypted.write("encryption.tf", ENCRYPTION);
    // An engine that takes `-state` and plans with its own state all the same.
    let engine = ignoring.wrapper(
        r#"[ "$1" != plan ] || for word; do shift; case $word in -state=*) ;; *) set -- "$@" "$word" ;; esac; done"#,
    );
    for (root, flags) in [(encrypted, &[][..]), (ignoring, &["--engine", &engine])] {
        shifted(&root);
        let report = script(&root, flags);
        assert!(report["proved"] == false && codes(&report, "notes").contains(&"not-proved"));
        assert_eq!(run(&root), [1, 0, 0]);
    }
}

/// Runs the script, and fails if `secret` is then in clear in the folder of any root or in `TMPDIR`.
fn run_without_trace(root: &Root, secret: &str) -> String {
    let printed = root.run("sh", &["moves.sh"]).exits(0).stdout;
    root.run("grep", &["-rlF", secret, ".."]).exits(1);
    printed
}

#[test]
fn a_script_leaves_no_encrypted_state_in_clear_and_can_be_undone() {
    let root = Root::new("tofu");
    let id = |root: &Root| {
        let state: Value = serde_json::from_str(&root.tf(&["state", "pull"])).unwrap();
        state["resources"][0]["instances"][0]["attributes"]["id"].as_str().unwrap().to_owned()
    };
    root.write("encryption.tf", ENCRYPTION)
        .write("main.tf", counted(r#"["a", "b"]"#, REPLACING))
        .apply();
    let first = id(&root);
    script(root.write("main.tf", counted(r#"["b", "a"]"#, REPLACING)), &[]);
    let printed = run_without_trace(&root, &first);
    assert_ne!(id(&root), first);
    let undo: Vec<_> = printed.lines().filter(|line| line.starts_with("  (cd")).collect();
    root.run("sh", &["-ec", &undo.join("\n")]).exits(0);
    assert_eq!(id(&root), first);

    let other = root.beside("other");
    other.write("encryption.tf", ENCRYPTION).write("main.tf", counted(r#"["a", "b"]"#, REPLACING));
    script(root.write("main.tf", "locals {}\n"), &["--also=../other"]);
    run_without_trace(&root, &first);
    assert_eq!(id(&other), first);
}

#[test]
fn objects_that_change_roots_are_planned_where_they_arrive() {
    let object = |trigger: &str| {
        format!(
            "resource \"terraform_data\" \"db\" {{\n  input = \"orders\"\n  triggers_replace = {trigger}\n}}\n"
        )
    };
    let source = Root::applied("terraform", &object("1"));
    let destination = source.write("main.tf", "locals {}\n").beside("data");
    let flags = ["--also=../data", "--pair=terraform_data.db=terraform_data.db"];
    destination.write("main.tf", object("1"));
    assert_proved(&script(&source, &flags));
    assert!(!destination.has("terraform.tfstate"));
    destination.write("main.tf", object("2"));
    assert_eq!(codes(&script(&source, &flags), "findings"), ["replaced"]);
}

#[test]
fn the_advice_after_a_script_holds_before_and_after_the_apply() {
    let root = Root::new("terraform");
    shifted(&root);
    let allowed = ["--allow-destroy", "terraform_data.web[1]"];
    root.tfmoved(&[&["generate", "--script=moves.sh"][..], &allowed].concat()).says("Proved with");
    run(&root);
    let refused = root.tfmoved(&["verify"]).exits(2);
    refused.says("--allow-destroy 'terraform_data.web[1]'").never_says("\nDROPPED");
    let verify = || root.tfmoved(&[&["verify"][..], &allowed].concat()).exits(0);
    verify().says("Next: run `terraform apply`");
    root.apply();
    verify().never_says("Next");
}
