//! `tfmoved inline`.

use super::flags::{Context, Refactor};
use crate::address::Path;
use crate::error::Result;
use crate::refactor::inline::Request;
use crate::report::Report;

/// Replace the call of a local module with its blocks, and prove the same plan
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tfmoved inline module.database\n  tfmoved inline module.app.module.logs --dry-run"
)]
pub(crate) struct Args {
    /// The module call
    #[arg(value_name = "module.NAME")]
    call: Path,
    #[command(flatten)]
    refactor: Refactor,
}

impl Args {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Report> {
        self.refactor.run(context, &Request(self.call))
    }
}
