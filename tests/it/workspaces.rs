//! Workspaces, scripts, Terragrunt, a remote backend and clean-up.

use crate::backends::HttpBackend;
use crate::support::{
    ENGINES, NAMES, REPLACING, RIGHT, Root, blocks, counted, engines, keyed, planned, refactored,
};

const BOTH: [&str; 4] = ["--workspace", "blue=blue.tfvars", "--workspace", "green=green.tfvars"];

/// Applied with `count`; they agree on `[0]` and not on `[1]`.
fn two_workspaces(engine: &'static str, green: &str) -> Root {
    let root = Root::new(engine);
    root.write("main.tf", counted("[]", REPLACING));
    for (name, names) in [("blue", NAMES), ("green", green)] {
        root.write(&format!("{name}.tfvars"), format!("names = {names}\n")).tf(&[
            "workspace",
            "new",
            name,
        ]);
        root.tf(&["apply", "-auto-approve", &format!("-var-file={name}.tfvars")]);
    }
    root
}

fn with_both(root: &Root, arguments: &[&str]) -> crate::support::Run {
    root.tfmoved(&[arguments, &BOTH].concat())
}

#[test]
fn only_blocks_that_are_safe_everywhere_are_written_and_a_script_does_the_rest() {
    for engine in engines() {
        let root = two_workspaces(engine, r#"["c", "b"]"#);
        with_both(&root, &["snapshot", "--name", "s"]).exits(0);
        with_both(&root, &["convert", "--all"]).exits(2).says("every file is as it was");
        root.write("main.tf", keyed("[]", REPLACING));
        root.tfmoved(&["generate", "--dry-run"])
            .exits(2)
            .says("[green, blue] terraform_data.web[0] ->");
        with_both(&root, &["generate"]).exits(2).says("goes to terraform_data.web[\"a\"] in blue and goes to terraform_data.web[\"b\"] in green");
        assert_eq!(root.read("moved.tf"), blocks(&[RIGHT[0], RIGHT[2]]));
        with_both(&root, &["verify"]).exits(2);
        with_both(&root, &["generate", "--script", "moves.sh", "--format", "json"]).exits(2).json();
        root.run("sh", &["moves.sh"]).exits(0);
        with_both(&root, &["verify", "--snapshot", "s", "--strict"]).exits(0).says("5 moved");
        assert_eq!(root.tf(&["workspace", "show"]), "green\n");
    }
}

#[test]
fn saved_plans_of_several_workspaces_are_merged_too() {
    let root = two_workspaces("terraform", r#"["c", "b"]"#);
    root.write("main.tf", keyed("[]", REPLACING));
    for name in ["blue", "green"] {
        root.tf(&["workspace", "select", name]);
        root.write(
            &format!("{name}.json"),
            root.plan(&[&format!("-var-file={name}.tfvars")]).to_string(),
        );
    }
    root.tfmoved(&["generate", "--plan", "blue.json", "--plan", "green.json"])
        .exits(2)
        .says("in green.json");
    assert_eq!(root.read("moved.tf"), blocks(&[RIGHT[0], RIGHT[2]]));
}

#[test]
fn prune_keeps_what_a_lagging_workspace_needs() {
    for engine in ENGINES {
        let root = two_workspaces(engine, r#"["c", "a"]"#);
        with_both(&root, &["convert", "--all"]).exits(0);
        let child = format!("resource \"terraform_data\" \"b\" {{}}\n{}", blocks(&[("a", "b")]));
        root.write("m/main.tf", &child)
            .write("module.tf", "module \"m\" {\n  source = \"./m\"\n}\n");
        root.write("moved.tf", format!("# Ask before you edit.\n\n{}", root.read("moved.tf")))
            .tf(&["get"]);
        root.tfmoved(&["prune", "--check"]).exits(0).says("still needed by blue, green");

        root.tf(&["workspace", "select", "blue"]);
        root.tf(&["apply", "-auto-approve", "-var-file=blue.tfvars"]);
        root.tfmoved(&["prune", "--check", "--format", "json"]).exits(2).json();
        root.tfmoved(&["prune"])
            .exits(0)
            .says("1 applied block removed, 2 kept")
            .says("still needed by green");
        assert_eq!(
            root.read("moved.tf"),
            format!("# Ask before you edit.\n\n{}", blocks(&RIGHT[..2]))
        );
        assert_eq!(root.read("m/main.tf"), child);
    }
}

#[test]
fn a_script_shifts_indexes_with_their_companions_and_can_be_undone() {
    let companions = "resource \"terraform_data\" \"disk\" {\n  count = length(var.names)\n  input = terraform_data.web[count.index].id\n}\nresource \"terraform_data\" \"key\" {\n  count = length(var.names)\n}\n";
    for (engine, argument) in [("terraform", REPLACING), ("tofu", "input")] {
        let root =
            Root::applied(engine, &(counted(r#"["a", "b", "c", "d"]"#, argument) + companions));
        let before = root.tf(&["show", "-json"]);
        root.write("main.tf", counted(r#"["a", "c", "d"]"#, argument) + companions);
        root.tfmoved(&["generate"])
            .exits(2)
            .says("index shift in terraform_data.web")
            .says("--script");
        root.tfmoved(&["generate", "--script", "moves.sh"])
            .exits(2)
            .says("6 moved, 3 destroyed, 0 created");
        assert!(!root.has("moved.tf") && root.tf(&["show", "-json"]) == before);

        let run = root.beside("elsewhere").run("sh", &["../root/moves.sh"]).exits(0);
        let plan = root.plan(&[]);
        assert_eq!(
            (
                planned(&plan, "delete").len(),
                planned(&plan, "update").len(),
                planned(&plan, "create").len()
            ),
            (3, 0, 0)
        );
        let allowed =
            ["web", "disk", "key"].map(|name| format!("--allow-destroy=terraform_data.{name}[1]"));
        root.tfmoved(&["verify", &allowed[0], &allowed[1], &allowed[2]])
            .exits(0)
            .says("terraform_data.key[3] moved to terraform_data.key[2]");

        let state = root.read("terraform.tfstate");
        root.run("sh", &["moves.sh"]).exits(1).says("has changed since");
        assert_eq!(root.read("terraform.tfstate"), state);
        root.run(
            "sh",
            &["-c", run.stdout.lines().find(|line| line.contains("state push")).unwrap()],
        )
        .exits(0);
        assert_eq!(root.tf(&["show", "-json"]), before);
    }
}

#[test]
fn a_script_rotates_keys_that_a_shell_would_expand() {
    let code = |values: [&str; 3]| {
        let keys = ["it's $HOME", "`touch x` $(touch y) \\\"", "new\\nline *"];
        let entries: Vec<_> = keys
            .iter()
            .zip(values)
            .map(|(key, value)| format!("\"{key}\" = \"{value}\""))
            .collect();
        format!(
            "resource \"terraform_data\" \"d\" {{\n  for_each = {{ {} }}\n  triggers_replace = each.value\n}}\n",
            entries.join(", ")
        )
    };
    for engine in engines() {
        let root = Root::applied(engine, &code(["ssd", "hdd", "tape"]));
        root.write("main.tf", code(["hdd", "tape", "ssd"]))
            .tfmoved(&["generate"])
            .exits(2)
            .says("keys are swapped");
        root.tfmoved(&["generate", "--script", "moves.sh"]).exits(2);
        root.run("sh", &["moves.sh"]).exits(0);
        root.tfmoved(&["verify", "--strict"]).exits(0).says("3 moved");
        assert!(!root.has("x") && !root.has("y") && !root.has("moved.tf"));
    }
}

/// Such an engine cannot read a state that today's engines wrote, so one of those plays its part.
#[test]
fn an_engine_without_blocks_gets_a_script() {
    let root = refactored("terraform");
    // As Terraform 0.13 does: no `plan -json`, and `[0]` dropped without a word.
    let engine = root.wrapper(
        r#"if [ "$1 $2" = "plan -json" ]; then echo "Usage: terraform plan [options]" >&2; exit 1; fi
if [ "$1" = show ]; then "$real" "$@" | sed 's/"terraform_version":"[^"]*"/"terraform_version":"0.13.7"/; s/web\[0\]/web/g'; exit; fi"#);
    root.tfmoved(&["generate", "--engine", &engine]).exits(2).says("older than Terraform 1.1");
    root.tfmoved(&["generate", "--engine", &engine, "--script", "moves.sh"]).exits(2);
    root.run("sh", &["moves.sh"]).exits(0);
    root.tfmoved(&["verify"]).exits(0).says("3 moved");
    assert!(!root.has("moved.tf"));
}

/// One of three servers leaves for a root that has a state of its own, or none yet.
fn split_roots(engine: &'static str, has_state: bool) -> (Root, Root) {
    let source = Root::applied(engine, &keyed(NAMES, REPLACING));
    let destination = source.beside("other root");
    if has_state {
        destination.write("own.tf", "resource \"terraform_data\" \"own\" {}\n").apply();
    }
    source.write("main.tf", keyed(r#"["c", "b"]"#, REPLACING));
    destination.write(
        "main.tf",
        "resource \"terraform_data\" \"single\" {\n  triggers_replace = \"a\"\n}\n",
    );
    (source, destination)
}

#[test]
fn a_script_moves_objects_between_roots() {
    for (engine, has_state) in
        [("terraform", true), ("terraform", false), ("tofu", true), ("tofu", false)]
    {
        let (source, destination) = split_roots(engine, has_state);
        source
            .tfmoved(&[
                "generate",
                "--also",
                "../other root",
                "--script",
                "moves.sh",
                "--format",
                "json",
            ])
            .exits(2)
            .json();
        source.run("sh", &["moves.sh"]).exits(0);
        for root in [&source, &destination] {
            root.tf(&["plan", "-detailed-exitcode"]);
        }
    }
}

#[test]
fn a_transfer_that_fails_half_way_loses_nothing() {
    let (source, destination) = split_roots("terraform", true);
    let engine = source.wrapper("[ \"$2\" != rm ] || exit 1");
    source
        .tfmoved(&[
            "generate",
            "--also",
            "../other root",
            "--script",
            "moves.sh",
            "--engine",
            &engine,
        ])
        .exits(2);
    source.run("sh", &["moves.sh"]).exits(1);
    assert!(
        source.tf(&["state", "list"]).contains("web[\"a\"]")
            && destination.tf(&["state", "list"]).contains("single")
    );
}

#[test]
fn terragrunt_works_with_hooks_and_a_source_that_has_its_own_blocks() {
    let mut root = Root::new("terragrunt");
    let source = root.beside("source");
    let unit = r#"terraform {
  source = "../source"
  before_hook "noise" {
    commands = ["plan", "show", "state", "workspace"]
    execute  = ["echo", "{hook} says hello"]
  }
}
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_terragrunt_dir()}/../unit.tfstate" }
}
"#;
    source.write("main.tf", counted(NAMES, REPLACING) + "resource \"terraform_data\" \"old\" {}\n");
    root.write("terragrunt.hcl", unit).tf(&["apply", "-auto-approve"]);
    source
        .write("main.tf", keyed(NAMES, REPLACING) + "resource \"terraform_data\" \"new\" {}\n")
        .write("moved.tf", blocks(&[("old", "new")]));
    root.engine = "";
    root.tfmoved(&["snapshot", "--name", "s"]).exits(0).says("read with terragrunt");
    assert_eq!(root.read(".tfmoved/.git/snapshots/s/state-list.txt").lines().count(), 4);
    root.tfmoved(&["generate"]).exits(0).says("4 moved, 0 destroyed");
    assert_eq!(root.read("moved_unit.tf"), blocks(&RIGHT));
    std::fs::remove_dir_all(root.dir.join(".terragrunt-cache")).unwrap();
    root.tfmoved(&["verify"]).exits(0).says("4 moved");

    root.run("terragrunt", &["apply", "-auto-approve"]).exits(0);
    root.tfmoved(&["prune"]).exits(0);
    assert!(!root.has("moved_unit.tf") && source.has("moved.tf"));
}

#[test]
fn a_remote_backend_is_only_ever_read() {
    for engine in ENGINES {
        let root = Root::new(engine);
        let backend = HttpBackend::of(&root);
        root.write("main.tf", counted(NAMES, REPLACING))
            .tfmoved(&["generate"])
            .exits(1)
            .says("there is no state");
        root.apply().write("main.tf", keyed(NAMES, REPLACING));
        assert!(backend.writes() > 0);
        root.tfmoved(&["generate"]).exits(0).says("3 moved");
        root.tfmoved(&["verify"]).exits(0);
        assert_eq!(backend.writes(), 0);
        root.apply().tfmoved(&["verify"]).exits(0).says("3 moved");
    }
}

#[test]
fn a_backend_that_cannot_save_a_plan_gets_a_way_out() {
    let root = refactored("terraform");
    let engine = root.wrapper("if [ \"$1\" = plan ]; then echo 'Error: Saving a generated plan is currently not supported' >&2; exit 1; fi");
    root.tfmoved(&["generate", "--engine", &engine]).exits(1).says("pass it with --plan");
}
