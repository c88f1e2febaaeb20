//! `tfmoved extract`.

use clap::ValueHint;

use super::flags::RefactoringArgs;
use crate::address::Path;
use crate::error::Result;
use crate::refactor::Refactoring;
use crate::refactor::extract::{BlockPattern, Request};

/// Move blocks into a new or existing local module, wire it up, and prove the same plan
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tfmoved extract aws_db_instance.main random_password.db --into module.database\n  tfmoved extract aws_eip.nat --into module.nat --source ./lib/nat --dry-run"
)]
pub(crate) struct Args {
    /// Resources, data sources and module calls, all of one module. A * stands for part of a name
    #[arg(value_name = "ADDRESS", required = true)]
    blocks: Vec<BlockPattern>,
    /// The module call that they go into
    #[arg(long, value_name = "module.NAME")]
    into: Path,
    /// The folder of a new module, from the one that has the blocks [default: modules/NAME]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    source: Option<String>,
}

impl RefactoringArgs for Args {
    fn refactoring(self) -> Result<Box<dyn Refactoring>> {
        let request = Request { blocks: self.blocks, into: self.into, source: self.source };
        Ok(Box::new(request))
    }
}
