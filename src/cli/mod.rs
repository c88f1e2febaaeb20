//! From arguments to a command, and from its report to output and an exit status.

mod args;
mod command_line;
mod console;
mod man;
#[cfg(test)]
mod reference;
mod usage;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use self::args::{Cli, Command};
use self::console::Console;
use crate::commands::{Context, Format, Global, Task};
use crate::engine::Progress;
use crate::error::{Error, Result};
use crate::report::{self, CommandLine, Detail, Layout, Report};
use crate::workdir::Workdir;

const COULD_NOT_RUN: u8 = 1;
const NEEDS_A_PERSON: u8 = 2;

pub(crate) fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    let (cli, command_line) = match parse(&arguments) {
        Ok(parsed) => parsed,
        Err(usage) => {
            match usage::explain(&usage, &arguments) {
                Some(error) => console::show_error(&error),
                None => drop(usage.print()),
            }
            // clap would exit with 2, which here means findings.
            return if usage.use_stderr() { COULD_NOT_RUN.into() } else { ExitCode::SUCCESS };
        }
    };
    match cli.global.color {
        clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        clap::ColorChoice::Auto => {}
    }
    run(cli, &command_line).unwrap_or_else(|error| {
        console::show_error(&error);
        COULD_NOT_RUN.into()
    })
}

fn parse(arguments: &[OsString]) -> Result<(Cli, CommandLine), clap::Error> {
    let mut program = Cli::command();
    program.build();
    let matches = program.try_get_matches_from_mut(arguments)?;
    Ok((Cli::from_arg_matches(&matches)?, command_line::read(&program, &matches)))
}

fn run(Cli { command, global }: Cli, command_line: &CommandLine) -> Result<ExitCode> {
    let is_lint = matches!(&command, Command::Task(task) if matches!(**task, Task::Lint(_)));
    if global.format == Format::Sarif && !is_lint {
        return Err(Error::new("only lint has --format sarif").next("use text, json or markdown"));
    }
    let mut text = Vec::new();
    let rendered = match command {
        Command::Task(task) => return perform(*task, &global, command_line),
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Cli::command(), "tfmoved", &mut text);
            Ok(())
        }
        Command::Man => man::render(&mut text),
        Command::Schema => report::schema(&mut text),
    };
    written(rendered.and_then(|()| io::stdout().write_all(&text)))?;
    Ok(ExitCode::SUCCESS)
}

fn perform(task: Task, global: &Global, command_line: &CommandLine) -> Result<ExitCode> {
    let console = Console::default();
    let ask = |question: &_| console.ask(question);
    let context = Context { command: task.name(), global, progress: &console, ask: &ask };
    let report = task.run(&context);
    if Workdir::open(&global.dir).is_ok_and(|workdir| workdir.is_under_trial()) {
        console.announce(
            "the files may hold a change that is not proved: a refactoring is under way here, \
             or was killed. `tfmoved verify` settles that.",
        );
    }
    let report = report?;
    show(&report, global, command_line)?;
    Ok(if report.is_safe() { ExitCode::SUCCESS } else { NEEDS_A_PERSON.into() })
}

fn show(report: &Report, global: &Global, command_line: &CommandLine) -> Result<()> {
    let format = match global.format {
        Format::Text => report::Format::Text,
        Format::Json => report::Format::Json,
        Format::Markdown => report::Format::Markdown,
        Format::Sarif => report::Format::Sarif,
    };
    let detail = if global.full { Detail::Full } else { Detail::Brief };
    let layout =
        |is_terminal| Layout { detail, command_line, width: console::width_of(is_terminal) };
    written(match report {
        Report::Generate(report::Migration { printed: Some(blocks), .. }) => {
            let _ =
                report.render(format, layout(io::stderr().is_terminal()), &mut anstream::stderr());
            io::stdout().write_all(blocks.as_bytes())
        }
        _ if format == report::Format::Text => {
            report.render(format, layout(io::stdout().is_terminal()), &mut anstream::stdout())
        }
        _ => report.render(format, layout(false), &mut io::stdout()),
    })
}

/// A reader that has seen enough is no failure, and does not change the verdict.
fn written(result: io::Result<()>) -> Result<()> {
    match result.and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}
