//! What an upgrade of a provider asks for.

use crate::imports::id_of;
use crate::providers::Moto;
use crate::support::{ENGINES, Root, is_empty, project};

const STAFF: &str = r#"resource "aws_iam_user" "staff" {
  for_each = toset(["first", "second"])
  name     = each.key
}
resource "aws_iam_policy" "read" {
  name   = "read"
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "*" }] })
}
"#;

#[test]
fn an_inline_setting_and_a_split_attachment_are_imported() {
    let old = r#"resource "aws_s3_bucket" "site" {
  bucket = "site"
  versioning {
    enabled = true
  }
}
resource "aws_iam_policy_attachment" "read" {
  name       = "read"
  users      = [for user in aws_iam_user.staff : user.name]
  policy_arn = aws_iam_policy.read.arn
}
"#;
    let new = r#"resource "aws_s3_bucket" "site" {
  bucket = "site"
}
resource "aws_s3_bucket_versioning" "site" {
  bucket = aws_s3_bucket.site.id
  versioning_configuration {
    status = "Enabled"
  }
}
resource "aws_iam_user_policy_attachment" "read" {
  for_each   = aws_iam_user.staff
  user       = each.value.name
  policy_arn = aws_iam_policy.read.arn
}
"#;
    let mut root = Root::with_providers("terraform");
    let _moto = Moto::serve(&mut root);
    root.write("staff.tf", STAFF).write("main.tf", old).apply();
    root.write("main.tf", new);
    root.tfmoved(&["verify"]).exits(2).says("needs an import").says("which undoes");

    root.tfmoved(&["generate"]).exits(0);
    root.tfmoved(&["generate", "--check"]).exits(0).says("1 moved, 0 destroyed");
    let log = root.tf(&["apply", "-auto-approve", "-no-color"]);
    assert!(log.contains("3 imported, 0 added") && log.contains("0 destroyed"), "{log}");
    root.tfmoved(&["verify"]).exits(0).says("1 moved");
}

#[test]
fn a_resource_that_is_renamed_with_its_applied_import_gets_a_moved_block() {
    let code = |label: &str| {
        format!(
            "import {{\n  to = random_integer.{label}\n  id = \"8080,1024,9000\"\n}}\n\
             resource \"random_integer\" \"{label}\" {{\n  min = 1024\n  max = 9000\n}}\n"
        )
    };
    for engine in ENGINES {
        let root = Root::with_providers(engine);
        root.write("main.tf", code("port")).apply();
        root.write("main.tf", code("listen")).tfmoved(&["verify"]).exits(2).says("`moved` block");
        root.tfmoved(&["generate"]).exits(0);
        assert!(!root.read("moved.tf").contains("removed"));
        root.tfmoved(&["verify", "--strict"]).exits(0).says("1 moved");
    }
}

#[cfg(unix)]
#[test]
fn a_rename_under_a_new_source_gets_a_script_where_the_engine_needs_one() {
    const PAIR: &str = "--pair=random_pet.host=random_pet.server";
    let code = |owner: &str, label: &str| {
        format!(
            "terraform {{\n  required_providers {{\n    random = {{ source = \"example.com/{owner}/random\" }}\n  }}\n}}\n\
             resource \"random_pet\" \"{label}\" {{\n  prefix = \"web\"\n}}\n"
        )
    };
    for engine in ENGINES {
        let root = Root::with_providers(engine);
        let mirror = root.dir.with_file_name("mirror");
        for owner in ["before", "after"] {
            let folder = mirror.join("example.com").join(owner);
            std::fs::create_dir_all(&folder).unwrap();
            let random = project("target/engines/plugins/registry.terraform.io/hashicorp/random");
            // The engine follows no link to a folder in a mirror.
            root.run("cp", &["-RL", random.to_str().unwrap(), folder.to_str().unwrap()]).exits(0);
        }
        let installation =
            format!("provider_installation {{\n  filesystem_mirror {{ path = {mirror:?} }}\n}}\n");
        root.write("../providers.tfrc", format!("disable_checkpoint = true\n{installation}"));
        root.write("main.tf", code("before", "host")).apply();
        let id = id_of(&root, "random_pet.host");
        root.write("main.tf", code("after", "server")).tf(&["init"]);

        if engine == "terraform" {
            let command =
                "state replace-provider example.com/before/random example.com/after/random";
            root.tfmoved(&["generate"]).exits(2).says(command);
            root.tfmoved(&["generate", PAIR, "--script", "moves.sh"]).exits(2).says("sh moves.sh");
            root.run("sh", &["moves.sh"]).exits(0);
            assert!(!root.read("terraform.tfstate").contains("before/random"));
        } else {
            root.tfmoved(&["generate", PAIR]).exits(0);
        }
        assert!(is_empty(&root.plan(&[])));
        root.apply().tfmoved(&["verify"]).exits(0);
        assert_eq!(id_of(&root, "random_pet.server"), id);
    }
}
