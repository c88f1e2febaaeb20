//! The arguments of `tfmoved prune`.

use strum::VariantArray;

use super::common::{Context, Planning, Preview};
use crate::commands::prune;
use crate::error::Result;
use crate::report::{BlockKind, Report};
use crate::run::Mode;

/// Remove the moved blocks that every workspace has applied
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tfmoved prune --dry-run")]
pub(crate) struct Args {
    /// Remove applied import and removed blocks too
    #[arg(long)]
    imports: bool,
    /// Write nothing, and exit 2 if blocks could be removed
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    preview: Preview,
    #[command(flatten)]
    planning: Planning,
}

impl Args {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Report> {
        let mode = if self.check { Mode::Check } else { self.preview.mode() };
        let kinds: &[_] = if self.imports { BlockKind::VARIANTS } else { &[BlockKind::Moved] };
        prune::run(&context.settings(self.planning), kinds, mode).map(Report::Prune)
    }
}
