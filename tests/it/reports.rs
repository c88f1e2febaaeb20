//! A report fits a screen, says a thing once, and gives advice that fits the run.

use crate::support::{NAMES, REPLACING, Root, assert_snapshot, counted, keyed, refactored};

/// Twenty resources with one object each, which is the most that twenty moves can take to list.
fn twenty(prefix: &str) -> String {
    let resource = |n| {
        format!("resource \"terraform_data\" \"{prefix}_{n}\" {{ {REPLACING} = \"name-{n}\" }}\n")
    };
    (10..30).map(resource).collect()
}

fn names(count: usize) -> String {
    format!("{:?}", (0..count).map(|n| format!("name-{n}")).collect::<Vec<_>>())
}

#[test]
fn twenty_moves_fit_thirty_lines_and_the_diff_is_there_when_asked_for() {
    let root = Root::applied("terraform", &twenty("old"));
    root.write("main.tf", twenty("new")).plan(&[]);
    let saved = |flag| root.tfmoved(&["generate", "--plan", "plan.json", "--out", "x.txt", flag]);
    saved("--dry-run").says("+moved {").says("without --dry-run");
    saved("--check").exits(2).never_says("+moved {").never_says("--dry-run");
    saved("--full").says("+moved {");
    for command in ["generate", "verify"] {
        let run = root.tfmoved(&[command]).exits(0).says("old_29").never_says("moved {");
        assert!(run.output().lines().count() <= 30, "{}", run.output());
    }
}

#[test]
fn a_resource_or_a_module_takes_one_line() {
    let call = |name: &str| format!("module \"{name}\" {{ source = \"./app\" }}\n");
    let root = Root::new("terraform");
    root.write("app/main.tf", twenty("part"));
    root.write("main.tf", counted(&names(12), REPLACING) + &call("old")).apply();
    root.write("main.tf", keyed(&names(12), REPLACING) + &call("new")).tf(&["get"]);
    root.plan(&[]);
    let generate = ["generate", "--plan", "plan.json", "--base", "none"];
    let report = root.tfmoved(&[&generate[..], &["--dry-run", "--format", "json"]].concat()).json();
    assert_eq!(report["moves"].as_array().unwrap().len(), 32);
    assert_snapshot!("grouped", root.tfmoved(&generate).exits(0).stdout);
}

#[test]
fn what_is_true_of_many_objects_is_said_once_and_kept_in_full_for_programs() {
    let root = Root::applied("terraform", &counted(&names(18), REPLACING));
    root.write("main.tf", counted("[]", REPLACING)).plan(&[]);
    let verify = |more: &[&str]| root.tfmoved(&[&["verify", "--plan", "plan.json"], more].concat());
    assert_snapshot!("folded", verify(&[]).exits(2).stdout);
    assert_eq!(verify(&["--full"]).stdout.matches("--allow-destroy").count(), 18);
    let report = verify(&["--format", "json"]).json();
    assert_eq!(report["results"][0]["findings"].as_array().unwrap().len(), 18);
}

#[test]
fn an_edit_is_named_by_its_nested_path_but_never_by_a_secret_key() {
    let code = |name: &str, replicas: u8| {
        format!(
            r#"resource "terraform_data" "{name}" {{
  triggers_replace = "shop"
  input = {{
    spec   = [{{ replicas = {replicas}, image = "shop" }}]
    tokens = sensitive({{ hidden_key = {replicas} }})
  }}
}}
"#
        )
    };
    let root = Root::applied("terraform", &code("old", 2));
    root.write("main.tf", code("new", 3)).plan(&[]);
    let paths = "(input.spec.replicas and input.tokens)";
    root.tfmoved(&["generate", "--plan", "plan.json", "--dry-run"]).says(paths);
    root.tfmoved(&["generate"]).exits(0).says(paths);
    let run = root.tfmoved(&["verify", "--format", "json"]).exits(0).never_says("hidden_key");
    let update = &run.json()["results"][0]["updated"][0];
    assert_eq!(
        (&update["attributes"][0], &update["paths"][0]),
        (&"input".into(), &"input.spec.replicas".into())
    );
}

#[test]
fn the_next_command_has_the_flags_that_it_needs_and_no_secret() {
    let root = refactored("terraform");
    root.write("site.tf", "variable \"site\" {}\n").write("my vars.tfvars", "site = \"dublin\"\n");
    root.write("main.tf", keyed(r#"["a", "c"]"#, REPLACING));
    let outside = root.beside("elsewhere");
    let generate = ["generate", "-C", "../root", "--allow-destroy", "terraform_data.web[2]"];
    let run = outside.tfmoved(&[&generate[..], &["--var", "site=a-secret"]].concat());
    run.exits(0).says("with the same --var").never_says("a-secret");
    let run =
        outside.tfmoved(&[&generate[..], &["--var-file", "my vars.tfvars"]].concat()).exits(0);
    let next = run.stdout.lines().last().unwrap().split('`').nth(1).unwrap();
    outside.run("sh", &["-c", next]).exits(0).says("Safe");
}

#[test]
fn guesses_come_first_and_are_not_folded_away_in_a_comment() {
    let twins = |repetition: &str| {
        format!(
            "variable \"names\" {{ default = {NAMES} }}\nresource \"terraform_data\" \"web\" {{ {repetition}(var.names) }}\n"
        )
    };
    let root = Root::applied("terraform", &twins("count = length"));
    root.write("main.tf", twins("for_each = toset"));
    let run = root.tfmoved(&["generate", "--dry-run", "--format", "markdown"]).exits(2);
    run.says("⚠️ **GUESSED").says("(3 guessed)").never_says("deleting its");
    for command in ["generate", "verify"] {
        let run = root.tfmoved(&[command]).exits(2).says("Needs confirming");
        assert!(run.stdout.starts_with("GUESSED"), "{}", run.stdout);
    }
}

#[test]
fn what_convert_finds_in_many_blocks_is_said_once() {
    let blocks = |n| {
        format!(
            r#"variable "list_{n}" {{ default = ["x{n}", "y{n}"] }}
resource "terraform_data" "plain_{n}" {{
  count = length(var.list_{n})
  input = var.list_{n}[count.index]
}}
resource "terraform_data" "unclear_{n}" {{
  count = max(length(var.zones), length(var.list_{n}))
  input = [element(var.zones, count.index), element(var.list_{n}, count.index)]
}}
resource "terraform_data" "switch_{n}" {{ count = var.list_{n} == null ? 0 : 1 }}
"#
        )
    };
    let zones = "variable \"zones\" { default = [\"a\", \"b\"] }\n".to_owned();
    let root = Root::applied("terraform", &(zones + &(0..10).map(blocks).collect::<String>()));
    let report = root.tfmoved(&["convert", "--all", "--dry-run", "--format", "json"]).json();
    assert_eq!(report["findings"].as_array().unwrap().len(), 10);
    let text = root.tfmoved(&["convert", "--all"]).exits(2).never_says("switch_9").stdout;
    for (words, times) in [("from now on", 1), ("is not converted", 3), ("and 7 more", 1)] {
        assert_eq!(text.matches(words).count(), times, "{words}: {text}");
    }
}
