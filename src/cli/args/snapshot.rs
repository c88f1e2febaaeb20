//! The arguments of `tfmoved snapshot`.

use std::path::PathBuf;

use super::common::{Context, Planning};
use crate::commands::snapshot::{self, Request};
use crate::error::Result;
use crate::report::Report;
use crate::run::snapshots::Encrypted;

/// Record the addresses and a copy of the state, before a refactor
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tfmoved snapshot --name before-for-each")]
pub(crate) struct Args {
    /// Its name [default: the time]
    #[arg(long)]
    name: Option<String>,
    /// Read a state file, or - for standard input, with no engine
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// List the snapshots instead
    #[arg(long, conflicts_with_all = ["name", "state", "decrypt"])]
    list: bool,
    /// Keep a copy in clear of an encrypted OpenTofu state
    #[arg(long)]
    decrypt: bool,
    #[command(flatten)]
    planning: Planning,
}

impl Args {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Report> {
        let Self { name, state, list, decrypt, planning } = self;
        let encrypted = if decrypt { Encrypted::Decrypt } else { Encrypted::Keep };
        let request = match state {
            _ if list => Request::List,
            Some(state) => Request::OfFile { state, name },
            None => Request::OfWorkspaces { name, encrypted },
        };
        snapshot::run(&context.settings(planning), &request).map(Report::Snapshot)
    }
}
