//! `tfmoved convert`.

use std::path::PathBuf;

use clap::ArgGroup;

use super::flags::RefactoringArgs;
use crate::address::Path;
use crate::error::Result;
use crate::refactor::Refactoring;
use crate::refactor::convert::{KeyOption, ListOption, Options, WhenOption};

/// Rewrite count to for_each, change keys or add a switch, and prove an empty plan
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tfmoved convert aws_instance.web\n  tfmoved convert aws_subnet.this --key item.cidr\n  tfmoved convert module.alarms --when var.monitoring\n  tfmoved convert --all --over var.azs\n  tfmoved convert --all --dry-run"
)]
#[command(group = ArgGroup::new("what").args(["blocks", "all"]).required(true))]
pub(crate) struct Args {
    /// Resources and module calls; those that follow them by index convert too
    #[arg(value_name = "ADDRESS")]
    blocks: Vec<Path>,
    /// Convert everything that is counted over a list, or keyed by position
    #[arg(long)]
    all: bool,
    /// The list that the indexes stand for, where several could; repeatable
    #[arg(long, value_name = "EXPR")]
    over: Vec<ListOption>,
    /// The key of each item, as an expression of `item`, for one block or for all; repeatable
    #[arg(long, value_name = "[ADDRESS=]EXPR")]
    key: Vec<KeyOption>,
    /// Put the named blocks behind this switch, which has to be on today
    #[arg(long, value_name = "EXPR", conflicts_with_all = ["all", "over", "key"])]
    when: Option<WhenOption>,
    /// Write a script of `state mv` commands where workspaces disagree
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
}

impl RefactoringArgs for Args {
    fn refactoring(self) -> Result<Box<dyn Refactoring>> {
        let blocks = self.blocks.iter().map(Path::without_keys).collect();
        let options = Options { blocks, over: self.over, keys: self.key, when: self.when };
        Ok(Box::new(options))
    }

    fn script(&self) -> Option<PathBuf> {
        self.script.clone()
    }
}
