//! `tfmoved mv`.

use super::flags::{Context, Refactor};
use crate::error::Result;
use crate::refactor::mv::Request;
use crate::report::Report;

/// Rename a block or a key with all its references, write the blocks, and prove the same plan
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  tfmoved mv aws_instance.web aws_instance.frontend
  tfmoved mv 'aws_instance.env["stage"]' 'aws_instance.env["staging"]'
  tfmoved mv 'aws_subnet.legacy_*' 'aws_subnet.*' --dry-run"#)]
pub(crate) struct Args {
    /// A resource, data source or module call, or one of its keys; * matches within a name
    from: String,
    /// Its new address; each * stands for what it matched in FROM
    to: String,
    #[command(flatten)]
    refactor: Refactor,
}

impl Args {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Report> {
        self.refactor.run(context, &Request::new(&self.from, &self.to)?)
    }
}
