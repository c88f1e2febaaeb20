//! `tfmoved mv`.

use super::flags::RefactoringArgs;
use crate::error::Result;
use crate::refactor::{Refactoring, folder, mv, rename};

/// Rename a block, key, variable, output or module folder wherever it is used, and prove the same plan
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  tfmoved mv aws_instance.web aws_instance.frontend
  tfmoved mv 'aws_instance.env["stage"]' 'aws_instance.env["staging"]'
  tfmoved mv 'aws_subnet.legacy_*' 'aws_subnet.*' --dry-run
  tfmoved mv module.db.var.size module.db.var.nodes
  tfmoved mv ./modules/db ./modules/data/db"#)]
pub(crate) struct Args {
    /// A resource, data source or module call, or one of its keys, in which * matches within a
    /// name; var.NAME, local.NAME, output.NAME or provider.TYPE.ALIAS; or ./FOLDER
    from: String,
    /// Its new address; each * stands for what it matched in FROM
    to: String,
}

impl RefactoringArgs for Args {
    fn refactoring(self) -> Result<Box<dyn Refactoring>> {
        let Self { from, to } = &self;
        Ok(if let Some(request) = folder::Request::new(from, to) {
            Box::new(request?)
        } else if let Some(request) = rename::Request::new(from, to) {
            Box::new(request?)
        } else {
            Box::new(mv::Request::new(from, to)?)
        })
    }
}
