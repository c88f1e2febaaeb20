//! The recipes, the schema and the reference stay true to the program.

use crate::support::{Root, code_blocks, project};

#[test]
fn workflows_and_their_recipes_pass_actionlint() {
    let root = Root::new("no-engine-is-needed");
    let recipes = code_blocks(&std::fs::read_to_string(project("docs/ci.md")).unwrap())
        .into_iter()
        .map(|(_, code)| code)
        .filter(|code| code.contains("runs-on"));
    let own = ["ci", "release"].map(|name| {
        std::fs::read_to_string(project(&format!(".github/workflows/{name}.yml"))).unwrap()
    });
    let workflows: Vec<String> = recipes.chain(own).collect();
    assert!(workflows.len() > 2);
    for workflow in workflows {
        root.write("workflow.yml", workflow).run("actionlint", &["workflow.yml"]).exits(0);
    }
}

#[test]
fn the_published_schema_is_current() {
    let schema = Root::new("no-engine-is-needed").tfmoved(&["schema"]).exits(0).stdout;
    assert!(
        schema == std::fs::read_to_string(project("docs/report.schema.json")).unwrap(),
        "run: cargo run -- schema > docs/report.schema.json"
    );
}

#[test]
fn every_command_has_an_example_a_section_of_the_man_page_and_completions() {
    let root = Root::new("no-engine-is-needed");
    let man = root.tfmoved(&["man"]).exits(0).stdout;
    let help = root.tfmoved(&["--help"]).exits(0).stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let entries = listed.map_while(|line| line.strip_prefix("  "));
    let names = entries.filter_map(|entry| entry.split(' ').next());
    let commands: Vec<_> = names.filter(|name| !["", "help"].contains(name)).collect();
    assert!(commands.contains(&"verify") && commands.contains(&"completions"), "{help}");
    for command in commands {
        root.tfmoved(&[command, "--help"]).exits(0).says("Example");
        assert!(man.contains(&format!("TFMOVED {}", command.to_uppercase())));
        root.tfmoved(&["completions", "bash"]).exits(0).says(command);
    }
}
