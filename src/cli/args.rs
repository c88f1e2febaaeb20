//! The command line. Doc comments here are the help text.

use clap::{Parser, Subcommand};

use crate::commands::{Global, Task};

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
