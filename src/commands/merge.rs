//! `tfmoved merge`.

use super::flags::RefactoringArgs;
use crate::address::Path;
use crate::error::Result;
use crate::refactor::Refactoring;
use crate::refactor::merge::{Member, Request};

/// Fold sibling blocks into one with for_each, write the blocks, and prove the same plan
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tfmoved merge aws_sqs_queue.orders aws_sqs_queue.mail --into aws_sqs_queue.this
  tfmoved merge module.vpc_eu=eu module.vpc_us=us --into module.vpc --dry-run")]
pub(crate) struct Args {
    /// Resources of one type, or calls of one module; a key defaults to the block's name
    #[arg(value_name = "ADDRESS[=KEY]", required = true)]
    members: Vec<Member>,
    /// The block that takes their place
    #[arg(long, value_name = "ADDRESS")]
    into: Path,
}

impl RefactoringArgs for Args {
    fn refactoring(self) -> Result<Box<dyn Refactoring>> {
        Ok(Box::new(Request { members: self.members, into: self.into }))
    }
}
