//! `docs/flags.md` is made from the help text, and this test keeps it current.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use clap::{Arg, ArgAction, Command, CommandFactory};
use indexmap::IndexMap;

use super::args::Cli;
use super::command_line::spelling;

const INTRODUCTION: &str = "\
# Flags

<!-- Made from the help text. To update it: UPDATE_DOCS=1 cargo test --lib reference -->

Every command and flag, as `tfmoved COMMAND --help` gives them. [Commands](commands.md) has what they all share: the
exit status, input files, the report, and what happens to your files.
";

/// The arguments under each heading. A command's own have none.
fn by_heading(command: &Command) -> IndexMap<Option<&str>, Vec<&Arg>> {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for arg in command.get_arguments().filter(|arg| !arg.is_hide_set()) {
        if !matches!(arg.get_action(), ArgAction::Help | ArgAction::Version) {
            groups.entry(arg.get_help_heading()).or_default().push(arg);
        }
    }
    groups
}

fn row(arg: &Arg) -> String {
    let takes_values = arg.get_action().takes_values();
    let value = arg.get_value_names().into_iter().flatten().map(ToString::to_string);
    let value = value.filter(|_| takes_values && !arg.is_last_set());
    let usage = spelling(arg).into_iter().chain(value).collect::<Vec<_>>().join(" ");

    let help = arg.get_help().map(|help| help.to_string().replace('*', r"\*"));
    let mut sentences = Vec::from_iter(help);
    if takes_values {
        let choices = arg.get_possible_values();
        let choices: Vec<_> = choices.iter().map(|own| format!("`{}`", own.get_name())).collect();
        sentences.extend((!choices.is_empty()).then(|| format!("One of {}", choices.join(", "))));
        let defaults = arg.get_default_values().iter();
        sentences.extend(defaults.map(|value| format!("Default: `{}`", value.display())));
    }
    sentences.extend(arg.get_env().map(|name| format!("Also set by `{}`", name.display())));
    let cells = [format!("`{usage}`"), sentences.join(". ")].map(|cell| cell.replace('|', r"\|"));
    format!("| {} |\n", cells.join(" | "))
}

fn table(arguments: &[&Arg]) -> String {
    let rows: String = arguments.iter().copied().map(row).collect();
    format!("\n| Argument | Meaning |\n|---|---|\n{rows}")
}

fn page() -> String {
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    let mut page = INTRODUCTION.to_owned();
    // A table that several commands have is printed once, at the end.
    let mut shared = IndexMap::new();
    for command in program.get_subcommands() {
        let _ = writeln!(page, "\n## `tfmoved {}`\n", command.get_name());
        page.extend(command.get_about().map(|about| format!("{about}.\n")));
        let mut links = Vec::new();
        let mut own = Vec::new();
        for (heading, arguments) in by_heading(command) {
            let rows = table(&arguments);
            match heading.filter(|&name| *shared.entry(name).or_insert(rows.clone()) == rows) {
                Some(name) => {
                    links.push(format!("[{name}](#{})", name.to_lowercase().replace(' ', "-")));
                }
                None => own.extend(arguments),
            }
        }
        page.extend((!own.is_empty()).then(|| table(&own)));
        let _ = writeln!(page, "\nIt takes the flags under {}.", links.join(" and "));
        page.extend(command.get_after_help().map(|text| format!("\n```text\n{text}\n```\n")));
    }
    page.extend(shared.iter().map(|(heading, rows)| format!("\n## {heading}\n{rows}")));
    page
}

#[test]
fn the_flag_reference_is_current() {
    let (path, page) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/flags.md"), page());
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap() == page;
    assert!(is_current, "run: UPDATE_DOCS=1 cargo test --lib reference");
}
