//! From arguments to a command, and from its report to output and an exit status.

mod args;
mod console;
mod usage;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::args::{Cli, Command, Format, Global, Planning};
use self::console::Console;
use crate::commands;
use crate::engine::Progress;
use crate::error::{Error, Result};
use crate::migration::{Destination, Mode, Refresh, Settings};
use crate::report::{self, Layout, Report};
use crate::verifier::Policy;

const COULD_NOT_RUN: u8 = 1;
const NEEDS_A_PERSON: u8 = 2;

pub(crate) fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    let cli = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli,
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
    match run(cli) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => NEEDS_A_PERSON.into(),
        Err(error) => {
            console::show_error(&error);
            COULD_NOT_RUN.into()
        }
    }
}

/// Whether it is safe.
fn run(Cli { command, global }: Cli) -> Result<bool> {
    if global.format == Format::Sarif && !matches!(command, Command::Lint(_)) {
        return Err(Error::new("only lint has --format sarif").next("use text, json or markdown"));
    }
    let console = Console::default();
    let report = execute(command, &global, &console);
    console.finish();
    let Some(report) = report? else { return Ok(true) };

    let format = match global.format {
        Format::Text => report::Format::Text,
        Format::Json => report::Format::Json,
        Format::Markdown => report::Format::Markdown,
        Format::Sarif => report::Format::Sarif,
    };
    let layout = |is_terminal| Layout { full: global.full, width: console::width_of(is_terminal) };
    written(match &report {
        Report::Generate(report::Migration { printed: Some(blocks), .. }) => {
            let _ =
                report.render(format, layout(io::stderr().is_terminal()), &mut anstream::stderr());
            io::stdout().write_all(blocks.as_bytes())
        }
        _ if format == report::Format::Text => {
            report.render(format, layout(io::stdout().is_terminal()), &mut anstream::stdout())
        }
        _ => report.render(format, layout(false), &mut io::stdout()),
    })?;
    Ok(report.is_safe())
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

fn settings<'a>(global: &Global, planning: Planning, progress: Progress<'a>) -> Settings<'a> {
    Settings {
        dir: global.dir.clone(),
        engine: global.engine.clone().filter(|name| !name.is_empty()),
        workspaces: planning.workspaces,
        var_files: planning.var_files,
        vars: planning.vars,
        refresh: if planning.no_refresh { Refresh::No } else { Refresh::Yes },
        plan_arguments: planning.arguments,
        progress,
    }
}

fn mode(check: bool, dry_run: bool) -> Mode {
    match (check, dry_run) {
        (true, _) => Mode::Check,
        (_, true) => Mode::DryRun,
        _ => Mode::Write,
    }
}

/// `None` for the commands that print a fixed text.
fn execute(command: Command, global: &Global, console: &Console) -> Result<Option<Report>> {
    let progress = |step: &str| console.progress(step);
    let settings = |planning| settings(global, planning, &progress);
    let print = |write: &dyn Fn(&mut Vec<u8>) -> io::Result<()>| {
        let mut text = Vec::new();
        written(write(&mut text).and_then(|()| io::stdout().write_all(&text))).map(|()| None)
    };
    Ok(Some(match command {
        Command::Snapshot(args::Snapshot { name, state, list, decrypt, planning }) => {
            let request = commands::snapshot::Request { name, state, list, decrypt };
            Report::Snapshot(commands::snapshot::run(&settings(planning), &request)?)
        }
        Command::Generate(args) => {
            if args.interactive && !io::stdin().is_terminal() {
                return Err(Error::new("--interactive needs a terminal")
                    .next("run without it, and state pairs with --pair"));
            }
            let ask = |leftover: &_| console.ask(leftover);
            let request = commands::generate::Request {
                plans: args.plans,
                pins: args.hints.pins,
                ignore: args.hints.ignore,
                also: args.also,
                policy: Policy { allow_destroy: args.allow_destroy, strict: false },
                destination: Destination {
                    out: args.out,
                    script: args.script,
                    mode: mode(args.check, args.dry_run),
                },
                ask: args.interactive.then_some(&ask),
            };
            Report::Generate(commands::generate::run(&settings(args.planning), &request)?)
        }
        Command::Verify(args::Verify {
            snapshot,
            plans,
            before,
            after,
            allow_destroy,
            strict,
            planning,
        }) => {
            let request = commands::verify::Request {
                snapshot,
                plans,
                lists: before.zip(after),
                policy: Policy { allow_destroy, strict },
            };
            Report::Verify(commands::verify::run(&settings(planning), &request)?)
        }
        Command::Explain(args::Explain { address, plan, hints, planning }) => {
            let request = commands::explain::Request {
                address,
                plan,
                pins: hints.pins,
                ignore: hints.ignore,
            };
            Report::Explain(commands::explain::run(&settings(planning), &request)?)
        }
        Command::Convert(args::Convert { blocks, key, script, dry_run, planning, all: _ }) => {
            let request = commands::convert::Request {
                blocks,
                key,
                destination: Destination { out: None, script, mode: mode(false, dry_run) },
            };
            Report::Convert(commands::convert::run(&settings(planning), &request)?)
        }
        Command::Lint(args::Lint { plan, recursive }) => Report::Lint(commands::lint::run(
            &settings(Planning::default()),
            &commands::lint::Request { plan, recursive },
        )?),
        Command::Prune(args::Prune { check, dry_run, planning }) => {
            Report::Prune(commands::prune::run(&settings(planning), mode(check, dry_run))?)
        }
        Command::Completions { shell } => {
            return print(&|text| {
                clap_complete::generate(shell, &mut Cli::command(), "tfmoved", text);
                Ok(())
            });
        }
        Command::Man => return print(&man),
        Command::Schema => return print(&|text| report::schema(text)),
    }))
}

/// One page, with a section for each command.
fn man(out: &mut Vec<u8>) -> io::Result<()> {
    let command = Cli::command().disable_help_subcommand(true);
    let page = clap_mangen::Man::new(command.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_options_section(out)?;
    for subcommand in command.get_subcommands() {
        let (name, about) = (
            subcommand.get_name(),
            subcommand.get_about().map(ToString::to_string).unwrap_or_default(),
        );
        let mut options = Vec::new();
        clap_mangen::Man::new(subcommand.clone()).render_options_section(&mut options)?;
        let options =
            String::from_utf8_lossy(&options).replace(".SH OPTIONS\n", "").replace(".SH ", ".SS ");
        write!(out, ".SH \"TFMOVED {}\"\n{about}.\n{options}", name.to_uppercase())?;
    }
    page.render_extra_section(out)
}
