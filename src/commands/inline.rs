//! `tfmoved inline`.

use super::flags::RefactoringArgs;
use crate::address::Path;
use crate::error::Result;
use crate::refactor::Refactoring;
use crate::refactor::inline::Request;

/// Replace the call of a local module with its blocks, and prove the same plan
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tfmoved inline module.database\n  tfmoved inline module.app.module.logs --dry-run"
)]
pub(crate) struct Args {
    /// The module call
    #[arg(value_name = "module.NAME")]
    call: Path,
}

impl RefactoringArgs for Args {
    fn refactoring(self) -> Result<Box<dyn Refactoring>> {
        Ok(Box::new(Request(self.call)))
    }
}
