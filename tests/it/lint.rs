//! `tfmoved lint`. The rules themselves are tested beside their code.

use crate::support::{NAMES, REPLACING, RIGHT, Root, assert_snapshot, blocks, counted, keyed};

#[test]
fn findings_show_their_line_in_every_format() {
    let root = Root::new("no-engine-is-needed");
    root.tfmoved(&["lint"]).exits(1).says("no .tf files");
    root.write("main.tf", counted(NAMES, REPLACING));
    assert_snapshot!("lint", root.tfmoved(&["lint"]).exits(2).stdout);
    assert_eq!(
        root.tfmoved(&["lint", "--format", "json"]).json()["findings"][0]["location"]["line"],
        6
    );
    let sarif: serde_json::Value =
        serde_json::from_str(&root.tfmoved(&["lint", "--format", "sarif"]).exits(2).stdout)
            .unwrap();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(
        (&result["ruleId"], &result["locations"][0]["physicalLocation"]["region"]["startLine"]),
        (&"count-over-list".into(), &6.into())
    );
    root.write(
        "main.tf",
        counted(NAMES, REPLACING).replace("resource", "# tfmoved:ignore count-over-list\nresource"),
    )
    .tfmoved(&["lint"])
    .exits(0);
}

#[test]
fn a_terragrunt_unit_may_move_what_its_source_declares() {
    let root = Root::new("no-engine-is-needed");
    root.write("moved.tf", blocks(&RIGHT)).tfmoved(&["lint"]).exits(2).says("not declared");
    root.write("terragrunt.hcl", "terraform {\n  source = \"../module\"\n}\n")
        .tfmoved(&["lint"])
        .exits(0);
}

#[test]
fn it_walks_a_repository_but_not_downloaded_modules() {
    let root = Root::new("no-engine-is-needed");
    root.write("main.tf", keyed(NAMES, REPLACING))
        .write(".terraform/modules/m/main.tf", counted(NAMES, REPLACING));
    root.write("a/b/main.tofu", counted(NAMES, REPLACING)).write("broken/main.tf", "resource {{");
    root.tfmoved(&["lint"]).exits(0);
    root.tfmoved(&["lint", "--recursive"])
        .exits(2)
        .says("a/b/main.tofu:6")
        .says("broken/main.tf:1")
        .says("2 problems");
}

#[test]
fn with_a_plan_it_names_a_shift_before_it_happens() {
    let root = Root::applied("terraform", &counted(r#"["a", "b", "c", "d"]"#, REPLACING));
    root.write("main.tf", counted(r#"["a", "c", "d"]"#, REPLACING)).plan(&[]);
    root.tfmoved(&["lint", "--plan", "plan.json"])
        .exits(2)
        .says("removing b also rebuilds c and d");
    root.write("main.tf", counted(r#"["a", "b", "c"]"#, REPLACING)).plan(&[]);
    root.tfmoved(&["lint", "--plan", "plan.json"])
        .exits(2)
        .says("count-over-list")
        .never_says("index-shift");
}
