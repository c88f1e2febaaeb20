//! The arguments of `tfmoved inline`.

use super::common::{Context, Planning, Preview};
use crate::address::Path;
use crate::commands::inline;
use crate::error::Result;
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
    preview: Preview,
    #[command(flatten)]
    planning: Planning,
}

impl Args {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Report> {
        inline::run(&context.settings(self.planning), self.preview.mode(), &self.call)
            .map(Report::Inline)
    }
}
