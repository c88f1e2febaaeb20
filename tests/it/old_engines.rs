//! A sample on the oldest supported Terraform, and a script on one that has no `moved` blocks.

use crate::support::{NAMES, Root, counted, keyed, planned};

/// These engines have no `terraform_data`.
fn with_null(code: &str) -> String {
    let lines = code.lines().map(|line| match line.trim().strip_prefix("triggers = ") {
        Some(value) => format!("  triggers = {{ name = {value} }}\n"),
        None => line.replace("terraform_data", "null_resource") + "\n",
    });
    lines.collect()
}

fn applied(engine: &'static str) -> Root {
    let root = Root::with_providers(engine);
    root.write("main.tf", with_null(&counted(NAMES, "triggers"))).apply().commit();
    root
}

#[track_caller]
fn assert_keeps_all(root: &Root) {
    let plan = root.plan(&[]);
    assert!(["create", "update", "delete"].iter().all(|it| planned(&plan, it).is_empty()));
}

#[test]
fn terraform_1_3_follows_an_edit() {
    let root = applied("terraform-1.3");
    root.write("main.tf", with_null(&keyed(NAMES, "triggers")));
    root.tfmoved(&["verify"]).exits(2).says("DROPPED");
    root.tfmoved(&["generate"]).exits(0).says("Safe: 3 moved");
    assert_keeps_all(&root);
    root.apply().tfmoved(&["verify"]).exits(0).says("3 moved");
    root.tfmoved(&["prune"]).exits(0);
    assert!(!root.has("moved.tf"));
}

#[test]
fn terraform_1_3_proves_the_refactorings() {
    let root = applied("terraform-1.3");
    for command in [
        "convert --all",
        "mv null_resource.web null_resource.app",
        "extract null_resource.app --into module.app",
        "inline module.app",
    ] {
        root.tfmoved(&command.split(' ').collect::<Vec<_>>()).exits(0).says("Safe: 3 moved");
        assert_keeps_all(&root);
        root.apply();
    }
}

// There is no build of it for Apple's processors.
#[cfg(target_os = "linux")]
#[test]
fn terraform_0_13_gets_a_script() {
    let root = applied("terraform-0.13");
    root.write("main.tf", with_null(&keyed(NAMES, "triggers")));
    root.tfmoved(&["generate"]).exits(2).says("--script");
    root.tfmoved(&["generate", "--script=moves.sh"]).exits(2);
    assert!(!root.has("moved.tf"));
    root.run("sh", &["moves.sh"]).exits(0);
    assert_keeps_all(&root);
    root.tfmoved(&["verify"]).exits(0).says("3 moved");
}
