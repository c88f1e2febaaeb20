//! The command line, with a file for each command. Doc comments here are the help text.

#![expect(clippy::doc_markdown, reason = "backticks would show in the help")]

mod common;
mod convert;
mod explain;
mod extract;
mod generate;
mod inline;
mod lint;
mod merge;
mod mv;
mod prune;
mod snapshot;
mod verify;

use clap::{Parser, Subcommand};

pub(super) use self::common::{Context, Format, Global};
use crate::error::Result;
use crate::report::Report;

/// Change Terraform and OpenTofu addresses without destroying anything, and prove it
#[derive(Parser)]
#[command(
    name = "tfmoved",
    version,
    max_term_width = 100,
    after_help = "\
Example:
  tfmoved snapshot     # record the state before you touch the code
  $EDITOR main.tf      # or: tfmoved convert aws_instance.web
  tfmoved generate     # pair old with new, prove it, write moved.tf
  tfmoved verify       # before and after the apply

Exit status: 0 safe, 1 could not run, 2 found something that needs a person."
)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Subcommand)]
pub(super) enum Command {
    #[command(flatten)]
    Task(Box<Task>),
    /// Print the completions for a shell
    #[command(after_help = "Example:\n  tfmoved completions zsh > ~/.zfunc/_tfmoved")]
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(after_help = "Example:\n  tfmoved man > ~/.local/share/man/man1/tfmoved.1")]
    Man,
    /// Print the JSON Schema of --format json
    #[command(after_help = "Example:\n  tfmoved schema > report.schema.json")]
    Schema,
}

// The commands that end in a report.
#[derive(Subcommand)]
pub(super) enum Task {
    Snapshot(snapshot::Args),
    Generate(generate::Args),
    Verify(verify::Args),
    Explain(explain::Args),
    Convert(convert::Args),
    Mv(mv::Args),
    Extract(extract::Args),
    Inline(inline::Args),
    Merge(merge::Args),
    Lint(lint::Args),
    Prune(prune::Args),
}

impl Task {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Report> {
        match self {
            Self::Snapshot(args) => args.run(context),
            Self::Generate(args) => args.run(context),
            Self::Verify(args) => args.run(context),
            Self::Explain(args) => args.run(context),
            Self::Convert(args) => args.run(context),
            Self::Mv(args) => args.run(context),
            Self::Extract(args) => args.run(context),
            Self::Inline(args) => args.run(context),
            Self::Merge(args) => args.run(context),
            Self::Lint(args) => args.run(context),
            Self::Prune(args) => args.run(context),
        }
    }
}
