//! The flags as they were typed, for a report to repeat in the command that it advises next.

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};

use crate::address::shell_word;
use crate::report::{CommandLine, Flag};

/// Without these, the next command would look at another root, state or plan, or object to what
/// this one was allowed.
const CARRIED: [&str; 17] = [
    "-C",
    "--engine",
    "--workspace",
    "--backend",
    "--var-file",
    "--var",
    "--no-refresh",
    "--base",
    "--also",
    "--pair",
    "--pairs",
    "--allow-destroy",
    "--allow-empty",
    "--recursive",
    "--changed",
    "--skip",
    "--jobs",
];

/// `program` has to be built, so that each command has the common options too.
pub(super) fn read(program: &Command, matches: &ArgMatches) -> CommandLine {
    let Some((command, matches)) = matches.subcommand() else { return CommandLine::default() };
    let arguments = program.find_subcommand(command).into_iter().flat_map(Command::get_arguments);
    let is_typed =
        |arg: &&Arg| matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
    let flag = |arg: &Arg| {
        let name = spelling(arg)?;
        let takes_it = |other: &&Command| {
            (CARRIED.contains(&&*name) || arg.is_last_set())
                && other.get_arguments().any(|own| spelling(own).as_ref() == Some(&name))
        };
        let carries_to = program.get_subcommands().filter(takes_it).map(|c| c.get_name().into());
        Some(Flag { words: words(arg, &name, matches), carries_to: carries_to.collect(), name })
    };
    CommandLine { flags: arguments.filter(is_typed).filter_map(flag).collect() }
}

/// `None` for a plain argument.
pub(super) fn spelling(arg: &Arg) -> Option<String> {
    match (arg.get_long(), arg.get_short()) {
        (Some(long), _) => Some(format!("--{long}")),
        (None, Some(short)) => Some(format!("-{short}")),
        (None, None) => arg.is_last_set().then(|| "-- ARGS".into()),
    }
}

/// `None` where a value may be a secret: a variable, or a backend's `NAME=KEY=VALUE`.
fn words(arg: &Arg, name: &str, matches: &ArgMatches) -> Option<String> {
    if !arg.get_action().takes_values() {
        return Some(name.into());
    }
    let mut words = Vec::new();
    for value in matches.get_raw(arg.get_id().as_str())? {
        let value = value.to_str()?;
        let is_setting = name == "--backend" && value.matches('=').count() > 1;
        if name == "--var" || is_setting || arg.is_last_set() {
            return None;
        }
        words.push(format!("{name} {}", shell_word(value)));
    }
    Some(words.join(" "))
}
