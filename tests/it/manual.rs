//! The manual cannot rot: every page that shows a terminal is run, from top to bottom.
//!
//! | In a page | What the test does |
//! |---|---|
//! | a block fenced as `hcl FILE` | writes the file |
//! | `hcl FILE shows` | checks that the file has those lines; `...` stands for any others |
//! | `console` | runs each `$ ` line, and looks for the lines under it in its output |
//! | `# exits N` after a command | expects that status |
//! | `<!-- new folder -->` | goes on in an empty folder |

use std::fs;

use crate::support::{ENGINES, NAMES, REPLACING, Root, code_blocks, counted, project, refactored};

fn run(page: &str, engine: &'static str) {
    let text = fs::read_to_string(project(page)).unwrap();
    for example in text.split("<!-- new folder -->") {
        let root = Root::new(engine);
        for (info, code) in code_blocks(example) {
            match info.split(' ').collect::<Vec<_>>()[..] {
                [_, file] => drop(root.write(file, code)),
                [_, file, "shows"] => {
                    let actual = root.read(file);
                    for part in code.split("...\n") {
                        assert!(actual.contains(part), "{page}: no\n{part}in {file}:\n{actual}");
                    }
                }
                ["console"] => replay(page, &root, &code),
                _ => {}
            }
        }
    }
}

fn replay(page: &str, root: &Root, session: &str) {
    for step in format!("\n{session}").split("\n$ ").skip(1) {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let status =
            command.rsplit_once("# exits ").map_or(0, |(_, status)| status.trim().parse().unwrap());
        let run =
            root.run("sh", &["-c", &command.replace("terraform ", &format!("{} ", root.engine))]);
        let output =
            anstream::adapter::strip_str(&run.output()).to_string().replace("tofu", "terraform");
        assert_eq!(run.code, status, "{page}: `{command}` printed:\n{output}");
        for line in shown.lines().map(str::trim).filter(|line| *line != "...") {
            assert!(output.contains(line), "{page}: `{command}` did not print {line:?}:\n{output}");
        }
    }
}

/// A test for each page, so that they run side by side, and one that no page is left out.
macro_rules! pages {
    ($($name:ident: $page:literal,)*) => {
        $(#[test] fn $name() { run($page, ENGINES[0]); })*

        #[test]
        fn every_page_with_a_terminal_is_run() {
            for entry in fs::read_dir(project("docs")).unwrap().map(Result::unwrap) {
                let page = format!("docs/{}", entry.file_name().display());
                let shows = fs::read_to_string(entry.path()).is_ok_and(|text| text.contains("```console"));
                assert!(!shows || [$($page),*].contains(&page.as_str()), "{page} is not run");
            }
        }
    };
}

pages! {
    extract: "docs/extract.md",
    rename: "docs/rename.md",
    guesses: "docs/guesses.md",
    scripts: "docs/scripts.md",
    convert: "docs/convert.md",
    pairing: "docs/pairing.md",
    release_module: "docs/release-module.md",
    tutorial: "docs/tutorial.md",
    upgrade_module: "docs/upgrade-module.md",
    verify: "docs/verify.md",
    split_root: "docs/split-root.md",
}

#[test]
fn the_tutorial_works_with_opentofu() {
    run("docs/tutorial.md", ENGINES[1]);
}

#[test]
fn the_terminals_in_the_readme_are_real() {
    let untouched = Root::applied(ENGINES[0], &counted(NAMES, REPLACING));
    let edited = refactored(ENGINES[0]);
    let mut terminals = code_blocks(&fs::read_to_string(project("README.md")).unwrap());
    terminals.retain(|(info, _)| info == "console");
    assert_eq!(terminals.len(), 3);
    for ((_, terminal), root) in terminals.iter().zip([&untouched, &edited, &edited]) {
        replay("README.md", root, terminal);
    }
}
