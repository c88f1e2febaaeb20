//! Changes of type, and `removed` and `import` blocks within one root module.

use serde_json::Value;

use crate::providers::Moto;
use crate::support::{ENGINES, Root, planned};

/// The id of the object at an address.
pub fn id_of(root: &Root, address: &str) -> String {
    let state: Value = serde_json::from_str(&root.tf(&["show", "-json"])).unwrap();
    let objects = state["values"]["root_module"]["resources"].as_array().unwrap();
    let object = objects.iter().find(|object| object["address"] == address).unwrap();
    object["values"]["id"].as_str().unwrap().into()
}

fn removed(from: &str) -> String {
    format!("removed {{\n  from = {from}\n  lifecycle {{\n    destroy = false\n  }}\n}}\n")
}

fn import(to: &str, id: &str) -> String {
    format!("import {{\n  to = {to}\n  id = \"{id}\"\n}}\n")
}

fn bare(label: &str) -> String {
    format!("resource \"terraform_data\" \"{label}\" {{}}\n")
}

#[test]
fn aws_objects_change_type_by_import_beside_one_that_moves() {
    let code = |seed: &str, triggers: &str, object: &str| {
        format!(
            r#"resource "{seed}" "seed" {{
  {triggers} = {{ release = "r42" }}
}}
resource "aws_s3_bucket" "site" {{
  bucket = "site"
}}
resource "{object}" "page" {{
  bucket  = aws_s3_bucket.site.id
  key     = "page.html"
  content = "hello"
}}
"#
        )
    };
    let mut root = Root::with_providers("terraform");
    let _moto = Moto::serve(&mut root);
    root.write("main.tf", code("null_resource", "triggers", "aws_s3_bucket_object")).apply();
    root.write("main.tf", code("terraform_data", "triggers_replace", "aws_s3_object"));

    let report = root.tfmoved(&["generate", "--format", "json"]).exits(0).json();
    assert!(report["notes"].as_array().unwrap().iter().any(|it| it["code"] == "needs-engine"));
    let blocks = root.read("moved.tf");
    assert!(blocks.contains("to   = terraform_data.seed"), "{blocks}");
    assert!(blocks.contains("import {\n  to = aws_s3_object.page\n"), "{blocks}");
    let log = root.tf(&["apply", "-auto-approve", "-no-color"]);
    assert!(log.contains("1 imported, 0 added") && log.contains("0 destroyed"), "{log}");
    root.tfmoved(&["verify"]).exits(0).says("2 moved").says("`tfmoved prune --imports`");
}

#[test]
fn instances_of_one_null_resource_can_go_separate_ways() {
    for engine in ENGINES {
        let root = Root::with_providers(engine);
        let old = "resource \"null_resource\" \"step\" {\n  for_each = toset([\"seed\", \"index\"])\n  triggers = { job = \"run-${each.key}\" }\n}\n";
        root.write("main.tf", old).apply();
        let new = ["seed", "index"].map(|job| {
            format!("resource \"terraform_data\" \"{job}\" {{\n  triggers_replace = {{ job = \"run-{job}\" }}\n}}\n")
        });
        root.write("main.tf", new.concat()).tfmoved(&["generate"]).exits(0);
        assert_eq!(planned(&root.plan(&[]), "no-op").len(), 2);
    }
}

#[test]
fn an_import_id_template_is_proved_like_any_other_id() {
    let root = Root::with_providers("terraform");
    root.write("main.tf", "resource \"null_resource\" \"old\" {}\n").apply();
    root.write("main.tf", bare("new"));
    let generate = |template: &str| {
        let rule = format!("null_resource.old={template}");
        root.tfmoved(&[
            "generate",
            "--pair",
            "null_resource.old=terraform_data.new",
            "--import-id",
            &rule,
        ])
    };
    generate("x{id}").exits(2).says("no import id read the same object");
    generate("{name}").exits(2).says("no value for {name}");
    assert!(!root.has("moved.tf"));
    generate("{id}").exits(0);
    let blocks = root.read("moved.tf");
    root.tfmoved(&["generate"]).exits(0);
    assert_eq!(root.read("moved.tf"), blocks, "a second run adds nothing");
    root.apply().tfmoved(&["verify"]).exits(0).says("1 moved");
}

#[test]
fn a_string_is_never_written_down_as_the_id_of_a_password() {
    let root = Root::with_providers("terraform");
    root.write(
        "main.tf",
        "resource \"random_string\" \"db\" {\n  length  = 24\n  special = false\n}\n",
    )
    .apply();
    let value = id_of(&root, "random_string.db");
    root.write("main.tf", root.read("main.tf").replace("random_string", "random_password"));
    let arguments =
        ["--pair", "random_string.db=random_password.db", "--import-id", "random_string.db={id}"];
    root.tfmoved(&[&["generate"], &arguments[..]].concat())
        .exits(2)
        .says("secret")
        .never_says(&value);
    assert!(!root.has("moved.tf"));
}

#[test]
fn a_forget_and_an_import_are_a_move_only_for_the_same_object() {
    for engine in ENGINES {
        let root = Root::applied(engine, &bare("old"));
        root.tfmoved(&["snapshot"]).exits(0);
        let id = id_of(&root, "terraform_data.old");
        let code =
            |id| bare("new") + &removed("terraform_data.old") + &import("terraform_data.new", id);
        root.write("main.tf", bare("new") + &import("terraform_data.new", &id));
        root.tfmoved(&["verify"]).exits(2).says("`moved` block").never_says("--allow-destroy");
        root.tfmoved(&["generate", "--dry-run"]).exits(0).says("+moved {");
        root.write("main.tf", code("another"));
        let report = root.tfmoved(&["verify", "--format", "json"]).exits(2).json();
        assert_eq!(report["results"][0]["findings"][0]["code"], "forgotten");
        root.write("main.tf", code(&id));
        root.tfmoved(&["verify"]).exits(0).says("1 moved");
        root.apply().tfmoved(&["verify"]).exits(0).says("1 moved");
    }
}

#[test]
fn prune_clears_the_imports_and_removals_that_were_applied() {
    let keyed = |label: &str, keys: &str| {
        format!(
            "resource \"terraform_data\" \"{label}\" {{\n  for_each = toset({keys})\n}}\n\
             import {{\n  for_each = toset({keys})\n  to = terraform_data.{label}[each.key]\n  id = each.key\n}}\n"
        )
    };
    let root = Root::applied("terraform", &(bare("gone") + &bare("going")));
    let done = [removed("terraform_data.gone"), import("terraform_data.came", "a"), bare("came")];
    let done = done.concat() + &keyed("all", r#"["x"]"#);
    root.write("main.tf", bare("going") + &done + &keyed("some", r#"["x"]"#)).apply();
    let open =
        [removed("terraform_data.going"), import("terraform_data.coming", "b"), bare("coming")];
    root.write("main.tf", done + &open.concat() + &keyed("some", r#"["x", "y"]"#));

    let before = root.read("main.tf");
    root.tfmoved(&["prune"]).exits(0);
    assert_eq!(root.read("main.tf"), before);
    let report = root.tfmoved(&["prune", "--imports", "--format", "json"]).exits(0).json();
    let named = |list: &str| -> Vec<&str> {
        let blocks = report[list].as_array().unwrap().iter();
        let addresses =
            blocks.map(|block| block["to"].as_str().or(block["from"].as_str()).unwrap());
        addresses.map(|address| address.trim_start_matches("terraform_data.")).collect()
    };
    assert_eq!(named("removed"), ["gone", "came", "all"]);
    assert_eq!(named("kept"), ["going", "coming", "some"]);
    let plan = root.plan(&[]);
    assert!(planned(&plan, "create").is_empty() && planned(&plan, "delete").is_empty());
}

#[test]
fn an_object_whose_id_changes_with_its_type_is_found_before_the_apply() {
    let root = Root::new("no-engine-is-needed");
    for kind in ["state", "plan"] {
        let recorded =
            crate::support::project(&format!("testdata/imports/security-group-rules.{kind}.json"));
        root.write(&format!("{kind}.json"), std::fs::read(recorded).unwrap());
    }
    root.tfmoved(&["snapshot", "--state", "state.json"]).exits(0);
    root.tfmoved(&["verify", "--plan", "plan.json"])
        .exits(0)
        .says("against snapshot")
        .says("2 moved");
}
