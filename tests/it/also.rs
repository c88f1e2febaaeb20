//! A split by hand: `generate --also` and `verify --also`.

use serde_json::Value;

use crate::imports::id_of;
use crate::support::{ENGINES, NAMES, REPLACING, Root, counted, engines, is_empty, keyed};

const ALSO: [&str; 4] = ["--also", "../new", "--format", "json"];

fn run(root: &Root, command: &str, status: i32) -> Value {
    root.tfmoved(&[&[command], &ALSO[..]].concat()).exits(status).json()
}

fn paste_proposals(report: &Value, roots: [&Root; 2]) {
    for (root, proposal) in roots.into_iter().zip(report["proposals"].as_array().unwrap()) {
        root.write("proposed.tf", proposal["blocks"].as_str().unwrap());
    }
}

fn codes(diagnostics: &Value) -> Vec<&str> {
    diagnostics.as_array().into_iter().flatten().map(|it| it["code"].as_str().unwrap()).collect()
}

#[test]
fn a_split_by_blocks_is_green_at_every_step() {
    for engine in engines() {
        let old = Root::applied(engine, &keyed(NAMES, "input"));
        let new = old.beside("new");
        old.tfmoved(&["snapshot"]).exits(0);
        old.write("main.tf", keyed(r#"["c", "b"]"#, "input"));
        new.write("main.tf", keyed(r#"["a"]"#, "input"));
        run(&old, "verify", 2);

        let report = run(&old, "generate", 2);
        assert!(codes(&report["notes"]).contains(&"apply-order"));
        paste_proposals(&report, [&old, &new]);
        run(&old, "generate", 0);
        old.tfmoved(&["verify"]).exits(2);
        assert_eq!(codes(&run(&old, "verify", 0)["results"][0]["notes"]), ["apply-order"]);
        for root in [&new, &old] {
            root.apply();
            assert!(codes(&run(&old, "verify", 0)["results"][0]["notes"]).is_empty());
        }

        new.write("proposed.tf", "").write("main.tf", keyed("[]", "input"));
        assert!(codes(&run(&old, "verify", 2)["results"][0]["findings"]).contains(&"other-root"));
    }
}

#[test]
fn an_import_of_another_object_is_no_arrival() {
    let old = Root::applied("terraform", &keyed(r#"["a", "b"]"#, "input"));
    let new = old.beside("new");
    let id = id_of(&old, "terraform_data.web[\"a\"]");
    old.write("main.tf", keyed(r#"["b"]"#, "input"));
    new.write("main.tf", keyed(r#"["a"]"#, "input"));
    paste_proposals(&run(&old, "generate", 2), [&old, &new]);
    new.write("proposed.tf", new.read("proposed.tf").replace(&id, "another"));
    assert_eq!(codes(&run(&old, "verify", 2)["results"][0]["findings"]), ["forgotten"]);
}

#[test]
fn each_id_is_found_by_trial_and_a_password_is_left_to_the_script() {
    let code = r#"resource "random_password" "db" {
  length = 24
}
resource "random_integer" "port" {
  min = 20000
  max = 29999
}
resource "terraform_data" "job" {
  triggers_replace = "nightly"
}
"#;
    let stays = "resource \"terraform_data\" \"stays\" {}\n";
    let old = Root::with_providers("terraform");
    old.write("main.tf", format!("{code}{stays}")).apply();
    let (new, port) = (old.beside("new"), id_of(&old, "random_integer.port"));
    old.write("main.tf", stays);
    new.write("main.tf", code);

    let report = run(&old, "generate", 2);
    let imports =
        format!("import {{\n  to = random_integer.port\n  id = \"{port},20000,29999\"\n}}\n");
    assert_eq!(report["proposals"][1]["blocks"], imports);
    let findings = report["findings"].as_array().unwrap().iter();
    let mut refused: Vec<_> = findings
        .filter(|finding| finding["code"] == "not-importable")
        .inspect(|finding| assert!(finding["help"].as_str().unwrap().contains("--script")))
        .map(|finding| finding["address"].as_str().unwrap())
        .collect();
    refused.sort_unstable();
    assert_eq!(refused, ["random_password.db", "terraform_data.job"]);
}

const TOGETHER: &str = r#"variable "name" {}

resource "terraform_data" "network" {
  input = "${var.name}-${terraform.workspace}"
}
"#;

fn server(network: &str) -> String {
    format!("resource \"terraform_data\" \"server\" {{\n  triggers_replace = {network}\n}}\n")
}

const REMOTE_STATE: &str = r#"variable "name" {}

data "terraform_remote_state" "new" {
  backend   = "local"
  workspace = terraform.workspace
  config    = { path = "../new/terraform.tfstate", workspace_dir = "../new/terraform.tfstate.d" }
}
"#;

#[test]
fn a_split_that_reads_across_the_cut_is_proved_for_each_workspace_before_any_apply() {
    for engine in ENGINES {
        let old = Root::new(engine);
        let (new, apply) = (old.beside("new"), ["apply", "-auto-approve", "-var=name=shop"]);
        old.write("main.tf", TOGETHER.to_owned() + &server("terraform_data.network.id")).tf(&apply);
        old.tf(&["workspace", "new", "live"]);
        old.tf(&apply);
        old.write(
            "main.tf",
            REMOTE_STATE.to_owned() + &server("data.terraform_remote_state.new.outputs.id"),
        );
        new.write(
            "main.tf",
            format!("{TOGETHER}output \"id\" {{\n  value = terraform_data.network.id\n}}\n"),
        );
        let run = |words: &[&str], status| {
            old.tfmoved(&[words, &ALSO, &["--var=name=shop"]].concat()).exits(status).json()
        };
        let both = ["--workspace=default", "--workspace=live"];

        let report = run(&[&["generate"][..], &both].concat(), 2);
        assert_eq!(codes(&report["findings"]), ["between-roots"; 2], "{report:#}");
        paste_proposals(&report, [&old, &new]);
        let verify = [&["verify"][..], &both].concat();
        assert_eq!(run(&verify, 0)["results"].as_array().unwrap().len(), 2);
        assert_eq!(new.files().into_keys().collect::<Vec<_>>(), ["main.tf", "proposed.tf"]);

        new.tf(&["workspace", "new", "live"]);
        for root in [&new, &old] {
            assert!(root.tf(&[&apply[..], &["-no-color"]].concat()).contains("0 added"));
        }
        run(&verify, 0);
        new.write("main.tf", new.read("main.tf").replace("network.id", "network.input"));
        assert!(codes(&run(&verify, 2)["results"][0]["findings"]).contains(&"replaced"));
    }
}

#[test]
fn a_module_that_is_edited_in_the_same_change_is_proved_in_its_other_callers() {
    let top = Root::new("terraform");
    let [old, third] = ["root/old", "root/third"].map(|name| top.beside(name));
    let call =
        |names: &str| format!("module \"m\" {{\n  source = \"../m\"\n  names = {names}\n}}\n");
    top.write("m/main.tf", counted("[]", REPLACING));
    old.write("main.tf", call(NAMES)).apply();
    third.write("main.tf", call(r#"["b", "z"]"#)).apply();
    top.commit();
    top.write("m/main.tf", keyed("[]", REPLACING)).write("new/main.tf", "locals {}\n");
    run(&old, "generate", 0);
    assert!(is_empty(&third.plan(&[])));
}
