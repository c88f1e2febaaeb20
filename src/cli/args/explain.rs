//! The arguments of `tfmoved explain`.

use std::path::PathBuf;

use super::common::{Context, Hints, OldCode, Planning};
use crate::address::Address;
use crate::commands::explain::{self, Request};
use crate::error::Result;
use crate::report::Report;

/// Show why an address was paired or not
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tfmoved explain 'aws_instance.web[1]'")]
pub(crate) struct Args {
    /// An old or a new instance
    address: Address,
    /// Use a saved plan, JSON or binary, or - for standard input
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    old_code: OldCode,
    #[command(flatten)]
    hints: Hints,
    #[command(flatten)]
    planning: Planning,
}

impl Args {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Report> {
        let Self { address, plan, old_code: OldCode { base }, hints, planning } = self;
        let settings = context.settings(planning);
        let pairs = hints.pairs(&settings)?;
        let request = Request { address, plan, base, pairs, ignore: hints.ignore };
        explain::run(&settings, &request).map(Report::Explain)
    }
}
