//! The arguments of `tfmoved lint`.

use std::path::PathBuf;

use super::common::{Context, Planning};
use crate::commands::lint::{self, Request};
use crate::error::Result;
use crate::report::Report;

/// Find the traps of count, for_each and moved; needs no engine
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tfmoved lint --recursive")]
pub(crate) struct Args {
    /// Also look for an index shift in a saved plan
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Check every module under the folder
    #[arg(long)]
    recursive: bool,
}

impl Args {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Report> {
        let request = Request { plan: self.plan, recursive: self.recursive };
        lint::run(&context.settings(Planning::default()), &request).map(Report::Lint)
    }
}
