//! The arguments of `tfmoved lint`.

use std::path::PathBuf;

use super::common::{Context, Planning};
use crate::commands::lint::{self, Request};
use crate::error::Result;
use crate::report::Report;
use crate::workdir::Base;

/// Find the traps of count, for_each and moved; needs no engine
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tfmoved lint --recursive\n  tfmoved lint --base v1.4.0")]
pub(crate) struct Args {
    /// Also look for an index shift in a saved plan
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Check every module under the folder
    #[arg(long)]
    recursive: bool,
    /// Check a release instead: would it lose an address of this git commit or folder?
    #[arg(long, value_name = "REF|DIR", conflicts_with = "plan")]
    base: Option<Base>,
}

impl Args {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Report> {
        let request = Request { plan: self.plan, recursive: self.recursive, base: self.base };
        lint::run(&context.settings(Planning::default()), &request).map(Report::Lint)
    }
}
