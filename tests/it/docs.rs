//! The docs cannot rot: what they show is run.

use crate::support::{ENGINES, Root, project};

/// The fenced blocks of a page, each with the words after its opening fence.
fn code_blocks(page: &str) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(project(page)).unwrap();
    let parts = text.split("\n```").skip(1).step_by(2);
    parts
        .map(|part| {
            part.split_once('\n').map(|(info, code)| (info.into(), format!("{code}\n"))).unwrap()
        })
        .collect()
}

/// Runs each `$ ` line. The lines after it must appear in its output, and `# exits N` gives its status.
fn replay(root: &Root, session: &str) {
    for step in format!("\n{session}").split("\n$ ").skip(1) {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let status =
            command.rsplit_once("# exits ").map_or(0, |(_, status)| status.trim().parse().unwrap());
        let run = root
            .run("sh", &["-c", &command.replace("terraform ", &format!("{} ", root.engine))])
            .exits(status);
        let output =
            anstream::adapter::strip_str(&run.output()).to_string().replace("tofu", "terraform");
        for line in shown.lines().map(str::trim).filter(|line| *line != "...") {
            assert!(output.contains(line), "`{command}` did not print {line:?}:\n{output}");
        }
    }
}

#[cfg(unix)]
#[test]
fn the_tutorial_runs() {
    for engine in ENGINES {
        let root = Root::new(engine);
        let blocks = code_blocks("docs/tutorial.md");
        assert!(blocks.len() > 10);
        for (info, code) in blocks {
            match info.split_once(' ') {
                Some(("hcl", file)) => drop(root.write(file, code)),
                _ => replay(&root, &code),
            }
        }
    }
}

#[cfg(unix)]
#[test]
fn the_session_in_the_readme_is_real() {
    let root = crate::support::refactored("terraform");
    let (_, session) =
        code_blocks("README.md").into_iter().find(|(info, _)| info == "console").unwrap();
    replay(&root, &session);
}

#[test]
fn workflows_and_their_recipes_pass_actionlint() {
    let root = Root::new("no-engine-is-needed");
    let recipes = code_blocks("docs/ci.md")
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
    let (man, manual) = (
        root.tfmoved(&["man"]).exits(0).stdout,
        std::fs::read_to_string(project("docs/commands.md")).unwrap(),
    );
    for command in
        ["snapshot", "generate", "verify", "explain", "convert", "lint", "prune", "completions"]
    {
        let help = root.tfmoved(&[command, "--help"]).exits(0).says("Example").stdout;
        for flag in help
            .split([' ', ';', ',', '\n'])
            .filter(|word| word.starts_with("--") && *word != "--help")
        {
            assert!(manual.contains(flag), "docs/commands.md lacks {flag}");
        }
        assert!(man.contains(&format!("TFMOVED {}", command.to_uppercase())));
        root.tfmoved(&["completions", "bash"]).exits(0).says(command);
    }
}
