//! `tfmoved split`.

use std::path::PathBuf;

use clap::ValueHint;

use super::flags::{Context, Planning, Preview};
use crate::error::{Error, Result};
use crate::importer::ImportRule;
use crate::refactor::extract::BlockPattern;
use crate::refactor::split::Request;
use crate::report::{Report, Rewrite};
use crate::run::deliver::Destination;
use crate::run::split;

/// Move blocks to another root module, new or not, with their objects, and prove both plans
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tfmoved split module.vpc --into ../network
  tfmoved split random_password.db --into ../secrets --script split.sh")]
pub(crate) struct Args {
    /// Resources, data sources and module calls of the root; * matches within a name
    #[arg(value_name = "ADDRESS", required = true)]
    blocks: Vec<BlockPattern>,
    /// The folder of the other root
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    into: PathBuf,
    /// A setting for the backend of a new root, with {name} for the name of each; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting)]
    backend_config: Vec<(String, String)>,
    /// Move the objects with a script of `state mv` commands, in place of imports
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// The form of an import id, with {ATTRIBUTE} for the object's values; repeatable
    #[arg(long = "import-id", value_name = "TARGET=TEMPLATE")]
    import_ids: Vec<ImportRule>,
    #[command(flatten)]
    preview: Preview,
    #[command(flatten)]
    planning: Planning,
}

fn setting(text: &str) -> Result<(String, String)> {
    let pair = text.split_once('=').filter(|(name, _)| crate::syntax::make::is_identifier(name));
    let (name, value) = pair.ok_or_else(|| Error::new("it is not KEY=VALUE"))?;
    Ok((name.to_owned(), value.to_owned()))
}

impl Args {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Report> {
        let Self { blocks, into, backend_config, script, import_ids, preview, planning } = self;
        let given = planning
            .vars
            .iter()
            .filter_map(|var| Some(var.split_once('=')?.0.to_owned()))
            .collect();
        let is_scripted = script.is_some();
        let request =
            Request { blocks, into, backend_config, given, is_scripted, ..Request::default() };
        let destination = Destination { out: None, script, mode: preview.mode() };
        let report = split::run(&context.settings(planning), request, &import_ids, &destination)?;
        Ok(Report::Refactoring(Rewrite { command: context.command, ..report }))
    }
}
