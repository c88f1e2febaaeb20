//! `mv` and `merge`, judged by real engines.

use serde_json::Value;

use crate::support::{ENGINES, Root, blocks, engines, moves_in, planned};

const SITES: &str = r#"variable "zones" {
  default = ["a"]
}

resource "terraform_data" "web" {
  for_each = toset(var.zones)
  input    = each.key
}

output "ids" {
  value = values(terraform_data.web)[*].id
}
"#;

const MV: [&str; 3] = ["mv", "terraform_data.web", "terraform_data.site"];

#[track_caller]
fn report(root: &Root, arguments: &[&str], status: i32) -> Value {
    root.tfmoved(&[arguments, &["--format", "json"]].concat()).exits(status).json()
}

/// The engine's own word that the code is tidy and only moves objects, and how many.
#[track_caller]
fn only_moves(root: &Root) -> usize {
    root.tf(&["fmt", "-check", "-diff", "-recursive"]);
    let plan = root.plan(&[]);
    for action in ["create", "update", "delete"] {
        assert_eq!(planned(&plan, action), [""; 0], "{action}");
    }
    moves_in(&plan["resource_changes"], "previous_address", "address").len()
}

#[test]
fn a_dry_run_needs_no_engine_and_writes_nothing() {
    let root = Root::new("no-engine-is-needed");
    root.write("main.tf", format!("{SITES}resource \"t\" \"a\" {{}}\n"));
    let files = root.files();
    for command in [&MV[..], &["merge", "t.a", "--into", "t.all"]] {
        let command = [command, &["--dry-run"]].concat();
        let json = report(&root, &command, 0);
        assert_eq!((&json["proved"], &json["blocks"]), (&false.into(), &1.into()));
        root.tfmoved(&[&command[..], &["--format", "markdown"]].concat()).says("+moved {");
    }
    let json = report(&root, &["mv", "t.b", "t.c", "--dry-run"], 2);
    assert_eq!(json["findings"][0]["code"], "refused");
    assert!(root.files() == files && !root.has(".tfmoved"));
}

#[test]
fn one_plan_proves_a_change_in_each_workspace() {
    let root = Root::applied(ENGINES[0], SITES);
    root.write("big.tfvars", "zones = [\"b\", \"c\"]\n").tf(&["workspace", "new", "big"]);
    root.tf(&["apply", "-auto-approve", "-var-file=big.tfvars"]);
    let both = ["--workspace", "default", "--workspace", "big=big.tfvars"];
    let json = report(&root, &[&MV[..], &both].concat(), 0);
    assert_eq!((&json["plans"], &json["summary"]["moved"]), (&2.into(), &3.into()));
    assert_eq!(root.read("moved.tf"), blocks(&[("web", "site")]));
}

#[test]
fn what_was_pending_stays_pending() {
    let waiting = r#"
data "terraform_remote_state" "peer" {
  backend    = "local"
  depends_on = [terraform_data.web]
}

import {
  to = terraform_data.web["found"]
  id = "found"
}
"#;
    for engine in ENGINES {
        let root = Root::applied(engine, SITES);
        root.write("main.tf", SITES.replace(r#"["a"]"#, r#"["a", "b", "found"]"#) + waiting);
        let json = report(&root, &MV, 0);
        assert_eq!((&json["plans"], &json["summary"]["created"]), (&2.into(), &1.into()));
        let peer = "data.terraform_remote_state.peer";
        assert_eq!(report(&root, &["mv", peer, &peer.replace("peer", "other")], 0)["blocks"], 0);
    }
}

#[test]
fn a_change_that_shows_in_an_output_is_taken_back() {
    let root = Root::new(ENGINES[0]);
    root.write("a/main.tf", "output \"dir\" {\n  value = path.module\n}\n");
    let call =
        "module \"m\" {\n  source = \"./a\"\n}\noutput \"dir\" {\n  value = module.m.dir\n}\n";
    let files = root.write("main.tf", format!("{SITES}{call}")).apply().files();
    let json = report(&root, &["mv", "./a", "./b"], 2);
    assert_eq!(json["findings"][0]["code"], "not-proved");
    assert!(root.files() == files);
}

#[test]
fn a_state_from_before_any_number_of_renames_arrives() {
    let main =
        "module \"a\" {\n  source = \"./m\"\n}\n\nresource \"terraform_data\" \"one\" {\n}\n";
    for engine in engines() {
        let root = Root::new(engine);
        root.write("m/main.tf", "resource \"terraform_data\" \"x\" {\n  for_each = { k = 1 }\n}\n");
        root.write("main.tf", main).apply();
        // The engine would move it to [0] unasked, but not across a rename.
        root.write("main.tf", main.replace("\"one\" {", "\"one\" {\n  count = 1"));
        for (from, to) in [
            ("terraform_data.one", "terraform_data.two"),
            (r#"module.a.terraform_data.x["k"]"#, r#"module.a.terraform_data.x["l"]"#),
            ("module.a", "module.b"),
            ("module.b.terraform_data.x", "module.b.terraform_data.y"),
            ("module.b", "module.a"),
        ] {
            assert_eq!(report(&root, &["mv", from, to], 0)["plans"], 1, "{from}");
        }
        assert_eq!(only_moves(&root), 2);
    }
}

#[test]
fn merged_calls_keep_their_defaults_and_their_secrets() {
    let module = r#"variable "size" {
  default = 3
}

variable "token" {
  default = null
}

resource "terraform_data" "this" {
  input = [var.size, var.token]
}

output "id" {
  value = terraform_data.this.id
}
"#;
    let main = r#"module "eu" {
  source = "./m"
  size   = 9 # the busy one
}

module "us" {
  source = "./m"
  token  = sensitive("s3cr3t")
}

output "ids" {
  value = [module.eu.id, module.us.id]
}
"#;
    for engine in ENGINES {
        let root = Root::new(engine);
        root.write("m/main.tf", module).write("main.tf", main).apply();
        let json = report(&root, &["merge", "module.eu", "module.us", "--into", "module.site"], 0);
        assert_eq!((&json["plans"], only_moves(&root)), (&1.into(), 2));
    }
}

#[test]
fn in_a_terragrunt_unit_the_local_source_is_edited() {
    let mut root = Root::new("terragrunt");
    root.env.push(("TG_TF_PATH", ENGINES[1].into()));
    let state = "terraform {\n  backend \"local\" {\n    path = \"STATE\"\n  }\n}\n";
    let state = state.replace("STATE", root.dir.join("unit.tfstate").to_str().unwrap());
    root.write("../source/main.tf", SITES).write("../source/backend.tf", state);
    root.write("terragrunt.hcl", "terraform {\n  source = \"../source\"\n}\n");
    root.tf(&["run", "--", "apply", "-auto-approve"]);
    let json = report(&root, &MV, 0);
    assert_eq!(json["summary"]["moved"], 1);
    assert_eq!(root.read("../source/main.tf").matches("site").count(), 2);
    assert_eq!(root.read("../source/moved_source.tf"), blocks(&[("web", "site")]));
}
