//! The old code says which item each index stood for, wherever it comes from.

use serde_json::Value;

use crate::backends::ENCRYPTION;
use crate::support::{Moves, Root, moves_in, project};

const OLD: &str = r#"["acme", "globex", "initech"]"#;
const NEW: &str = r#"["acme", "initech", "umbrella"]"#;

/// Objects with no value of their own, one for each item of `list`.
fn counted(list: &str) -> String {
    format!("resource \"terraform_data\" \"db\" {{\n  count = length({list})\n}}\n")
}

fn keyed(list: &str) -> String {
    counted(list).replace("count = length", "for_each = toset")
}

fn preview(root: &Root, flags: &[&str]) -> Value {
    let always = ["generate", "--dry-run", "--format=json", "--allow-destroy=terraform_data.db[1]"];
    root.tfmoved(&[&always, flags].concat()).json()
}

fn note<'r>(report: &'r Value, code: &str) -> Option<&'r Value> {
    report["notes"].as_array().unwrap().iter().find(|note| note["code"] == code)
}

/// Globex has left, and each of the others keeps its object.
#[track_caller]
fn assert_known(report: &Value, source: &str) {
    let pair = |index: u8, key: &str| {
        (format!("terraform_data.db[{index}]"), format!("terraform_data.db[\"{key}\"]"))
    };
    let expected = Moves::from([pair(0, "acme"), pair(2, "initech")]);
    assert_eq!(moves_in(&report["moves"], "from", "to"), expected, "{report:#}");
    assert_eq!(report["safe"], true, "{report:#}");
    assert!(note(report, "old-code-used").unwrap()["message"].as_str().unwrap().contains(source));
}

#[track_caller]
fn assert_not_known(report: &Value) {
    assert_eq!(report["safe"], false, "{report:#}");
    assert!(report["moves"].as_array().unwrap().iter().all(|pair| pair["guess"] == true));
}

#[test]
fn the_only_commit_that_fits_is_read_and_a_shallow_clone_says_what_it_lacks() {
    let root = Root::new("terraform");
    root.write("main.tf", counted(r#"["globex", "initech", "acme", "hooli"]"#)).commit();
    let applied = root.write("main.tf", counted(OLD)).apply().commit();
    root.write("main.tf", counted(r#"["globex", "acme"]"#)).commit();
    root.write("main.tf", keyed(NEW)).commit();
    assert_known(&preview(&root, &[]), &applied);

    root.plan(&[]);
    let saved = |flags: &[&str]| preview(&root, &[&["--plan=plan.json"], flags].concat());
    assert_known(&saved(&[]), &applied);
    assert_known(&saved(&["--base", "HEAD~2"]), &applied);
    assert_not_known(&saved(&["--base", "none"]));
    assert!(note(&saved(&["--base", "HEAD"]), "base-unused").is_some());
    root.tfmoved(&["generate", "--base", "no-such-branch"]).exits(1).says("neither a folder");

    let clone = root.beside("clone");
    clone
        .run("git", &["clone", "-q", "--depth=1", &format!("file://{}", root.dir.display()), "."])
        .exits(0);
    let report = preview(clone.write("plan.json", root.read("plan.json")), &["--plan=plan.json"]);
    assert_not_known(&report);
    assert!(
        note(&report, "old-code-missing").unwrap()["help"].as_str().unwrap().contains("shallow")
    );
}

#[test]
fn a_list_that_only_a_branch_has_edited_may_never_have_been_applied() {
    let root = Root::new("terraform");
    let applied = root.write("main.tf", counted(OLD)).apply().commit();
    root.run("sh", &["-c", "git branch -M main && git checkout -qb keys"]).exits(0);
    root.write("notes.md", "Nothing but notes.\n").commit();
    root.write("main.tf", keyed(NEW)).plan(&[]);
    assert_known(&preview(&root, &["--plan=plan.json"]), "commit");

    root.write("main.tf", counted(NEW)).commit();
    root.write("main.tf", keyed(NEW));
    let report = preview(&root, &["--plan=plan.json"]);
    assert_not_known(&report);
    assert!(
        note(&report, "old-code-used").unwrap()["message"].as_str().unwrap().contains(&applied)
    );
    assert_known(&preview(&root, &["--plan=plan.json", "--base=main"]), &applied);
}

#[test]
fn a_snapshot_from_before_the_last_apply_counts_only_with_git() {
    let root = Root::applied("terraform", &counted(OLD));
    root.tfmoved(&["snapshot", "--name=early"]).exits(0);
    assert_known(&preview(root.write("main.tf", keyed(NEW)), &[]), "snapshot early");
    root.plan(&[]);
    assert_known(&preview(&root, &["--plan=plan.json"]), "snapshot early");

    let later = counted(OLD) + "output \"x\" {\n  value = 1\n}\n";
    root.write("main.tf", &later).apply().write("main.tf", keyed(NEW)).plan(&[]);
    assert_not_known(&preview(&root, &[]));
    assert_not_known(&preview(&root, &["--plan=plan.json"]));
    let applied = root.write("main.tf", later).commit();
    assert_known(&preview(root.write("main.tf", keyed(NEW)), &[]), &applied);
}

#[test]
fn a_root_in_a_subfolder_reads_its_modules_and_files_from_the_same_commit() {
    let top = Root::new("terraform");
    let root = top.beside("root/envs/prod");
    let list = "output \"all\" {\n  value = jsondecode(file(\"${path.module}/list.json\"))\n}\n";
    let call = "module \"customers\" {\n  source = \"../../customers\"\n}\n";
    top.write("customers/main.tf", list).write("customers/list.json", OLD);
    root.write("call.tf", call).write("main.tf", counted("module.customers.all")).apply();
    let applied = top.commit();
    top.write("customers/list.json", NEW);
    root.write("main.tf", keyed("module.customers.all"));
    top.commit();
    assert_known(&preview(&root, &[]), &applied);
}

#[test]
fn a_list_that_git_does_not_hold_is_not_taken_for_the_old_one() {
    let root = Root::new("terraform");
    let declaration = format!("variable \"names\" {{\n  default = {NEW}\n}}\n");
    root.write("variables.tf", declaration).write("terraform.tfvars", format!("names = {OLD}\n"));
    root.write(".gitignore", "*.tfvars\n").write("main.tf", counted("var.names")).apply().commit();
    root.write("terraform.tfvars", format!("names = {NEW}\n")).write("main.tf", keyed("var.names"));
    assert_not_known(&preview(&root, &[]));
}

#[test]
fn a_commit_is_not_believed_while_an_ignored_file_overrides_it() {
    let root = Root::new("terraform");
    let names = |list: &str| format!("locals {{\n  names = {list}\n}}\n");
    root.write("names.tf", names(NEW)).write("override.tf", names(OLD));
    root.write(".gitignore", "override.tf\n")
        .write("main.tf", counted("local.names"))
        .apply()
        .commit();
    root.write("override.tf", names(NEW)).write("main.tf", keyed("local.names"));
    assert_not_known(&preview(&root, &[]));
}

#[test]
fn a_default_is_not_believed_if_its_variable_may_have_been_set_under_another_name() {
    let mut root = Root::new("terraform");
    let code = |name: &str, resource: fn(&str) -> String| {
        format!("variable \"{name}\" {{\n  type = list(string)\n  default = {OLD}\n}}\n")
            + &resource(&format!("var.{name}"))
    };
    let applied = root.write("main.tf", code("customers", counted)).apply().commit();
    root.write("main.tf", code("tenants", keyed).replace(OLD, NEW));
    assert_known(&preview(&root, &[]), &applied);
    root.env.push(("TF_VAR_tenants", NEW.into()));
    assert_not_known(&preview(&root, &[]));
}

#[test]
fn a_list_is_read_through_a_git_filter() {
    let root = Root::new("terraform");
    let filter = "git init -q && git config filter.seal.clean 'tr a-z b-za' && git config filter.seal.smudge 'tr b-za a-z'";
    root.write(".gitattributes", "names.tf filter=seal\n").run("sh", &["-c", filter]).exits(0);
    root.write("names.tf", format!("locals {{\n  names = {OLD}\n}}\n"));
    let applied = root.write("main.tf", counted("local.names")).apply().commit();
    assert_known(&preview(root.write("main.tf", keyed(NEW)), &[]), &applied);
}

#[test]
fn a_terragrunt_unit_has_its_source_and_its_inputs_read_from_git() {
    let top = Root::new("terraform");
    let mut unit = top.beside("root/live/app");
    let settings = |list: &str| {
        format!(
            "terraform_binary = \"terraform\"\nterraform {{\n  source = \"../../modules//db\"\n}}\n\
             generate \"backend\" {{\n  path = \"backend.tf\"\n  if_exists = \"overwrite\"\n  contents = <<-TF\n    \
             terraform {{\n      backend \"local\" {{ path = \"${{get_terragrunt_dir()}}/terraform.tfstate\" }}\n    }}\n  TF\n}}\n\
             locals {{\n  names = {list}\n}}\ninputs = {{\n  names = local.names\n}}\n"
        )
    };
    top.write(".gitignore", ".terragrunt-cache\n")
        .write("modules/db/main.tf", counted("var.names"));
    top.write("modules/db/variables.tf", "variable \"names\" {\n  type = list(string)\n}\n");
    unit.engine = "";
    unit.write("terragrunt.hcl", settings(OLD))
        .run("terragrunt", &["apply", "-auto-approve"])
        .exits(0);
    let applied = top.commit();
    top.write("modules/db/main.tf", keyed("var.names"));
    assert_known(&preview(unit.write("terragrunt.hcl", settings(NEW)), &[]), &applied);
}

#[test]
fn verify_and_explain_read_a_folder() {
    let root = Root::applied("terraform", &counted(OLD));
    root.beside("old").write("main.tf", counted(OLD));
    root.write("main.tf", keyed(NEW));
    root.tfmoved(&["explain", "terraform_data.db[2]", "--base=../old"]).exits(0).says("initech");
    root.tfmoved(&["generate", "--accept-guesses"]).exits(0);
    root.plan(&[]);
    root.tfmoved(&["verify", "--plan=plan.json"]).exits(0);
    root.tfmoved(&["verify", "--plan=plan.json", "--base=../old"]).exits(2).says("folder ../old");
}

#[test]
fn a_snapshot_keeps_the_list_of_a_variable_file_and_an_automatic_one_keeps_none() {
    let root = Root::new("terraform");
    let given = "--var-file=prod.tfvars";
    root.write("variables.tf", format!("variable \"names\" {{\n  default = {NEW}\n}}\n"));
    root.write("prod.tfvars", format!("names = {OLD}\n")).write("main.tf", counted("var.names"));
    root.tf(&["apply", "-auto-approve", &given[1..]]);
    let (early, forgetful) = (root.beside("early"), root.beside("forgetful"));
    for copy in [&early, &forgetful] {
        root.files().iter().for_each(|(name, content)| _ = copy.write(name, content));
    }
    early.tfmoved(&["snapshot", "--name=before", given]).exits(0);
    forgetful.tfmoved(&["snapshot"]).exits(0);
    root.write("prod.tfvars", format!("names = {NEW}\n")).tfmoved(&["generate", given]).exits(0);
    for copy in [&root, &early, &forgetful] {
        copy.write("prod.tfvars", format!("names = {NEW}\n")).write("main.tf", keyed("var.names"));
    }
    assert_known(&preview(&early, &[given]), "snapshot before");
    assert_not_known(&preview(&forgetful, &[given]));
    assert_not_known(&preview(&root, &[given]));
}

#[test]
fn the_snapshot_of_an_encrypted_state_has_no_item_in_clear() {
    let root = Root::new("tofu");
    root.write("encryption.tf", ENCRYPTION).write("main.tf", counted(OLD)).apply();
    root.tfmoved(&["snapshot", "--name=sealed"]).exits(0);
    root.run("grep", &["-rE", "acme|globex|initech", ".tfmoved"]).exits(1);
    assert_known(&preview(root.write("main.tf", keyed(NEW)), &[]), "snapshot sealed");
}

/// These folders are as format versions 2 and 3 wrote them, and must open in every later release.
#[test]
fn stored_snapshots_give_their_old_code() {
    for name in ["v2", "v2-encrypted", "v3", "v3-encrypted"] {
        let root = Root::new("terraform");
        for entry in std::fs::read_dir(project(&format!("testdata/snapshots/{name}"))).unwrap() {
            let entry = entry.unwrap();
            let path = format!(".tfmoved/.git/snapshots/{name}/{}", entry.file_name().display());
            root.write(&path, std::fs::read(entry.path()).unwrap());
        }
        let state = std::fs::read(project("testdata/snapshots/v2/terraform.tfstate")).unwrap();
        root.write("terraform.tfstate", state).write("main.tf", keyed(NEW));
        assert_known(&preview(&root, &[]), name);
        root.write(&format!(".tfmoved/.git/snapshots/{name}/code.json"), "{}");
        root.tfmoved(&["generate"]).exits(1).says("damaged");
    }
}

#[test]
fn a_namesake_under_another_alias_is_never_a_known_move() {
    let code = |label: &str, alias: &str| {
        format!(
            r#"provider "terraform" {{ alias = "blue" }}
provider "terraform" {{ alias = "green" }}
resource "terraform_data" "{label}" {{
  provider         = terraform.{alias}
  triggers_replace = "shop"
}}
resource "terraform_data" "user_of_{label}" {{
  input = terraform_data.{label}.id
}}
"#
        )
    };
    let root = Root::applied("terraform", &code("primary", "blue"));
    root.write("main.tf", code("east", "green")).plan(&[]);
    let report = root.tfmoved(&["generate", "--dry-run", "--format=json"]).exits(2).json();
    assert!(!moves_in(&report["moves"], "from", "to").contains_key("terraform_data.primary"));

    // A saved plan does not say which alias the object had.
    for folder in [&root, &root.beside("empty")] {
        let arguments = ["generate", "--plan=../root/plan.json", "--dry-run", "--format=json"];
        let report = folder.tfmoved(&arguments).exits(2).json();
        assert_eq!(report["summary"]["moved"], 2);
        assert_not_known(&report);
    }
}
