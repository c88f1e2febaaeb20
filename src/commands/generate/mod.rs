//! `tfmoved generate`.

mod flow;
mod reach;
mod request;
mod skipped;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use self::request::Request;
use super::flags::{Confirmation, Context, Hints, NewRoots, OldCode, Planning, Preview, Recursion};
use crate::address::Pattern;
use crate::error::{Error, Result};
use crate::importer::ImportRule;
use crate::report::Report;
use crate::run::deliver::{Destination, Mode};
use crate::run::settings::Settings;
use crate::verifier::Policy;

/// Pair old addresses with new ones, prove it with a plan, and write moved.tf
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tfmoved generate\n  tfmoved generate --plan plan.json --out -\n  tfmoved generate --pair 'aws_eip.nat[0]=aws_eip.nat[\"a\"]'"
)]
pub(crate) struct Args {
    /// Use a saved plan, JSON or binary, or - for standard input; repeatable
    #[arg(long = "plan", value_name = "FILE", conflicts_with_all = ["script", "also", "recursive"])]
    plans: Vec<PathBuf>,
    /// The file for the blocks, or - to print only them [default: moved.tf]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    old_code: OldCode,
    #[command(flatten)]
    hints: Hints,
    /// Spell an import id from the old object's attributes, as in '{bucket}/{key}'; repeatable
    #[arg(long = "import-id", value_name = "ADDRESS=TEMPLATE", conflicts_with = "plans")]
    import_ids: Vec<ImportRule>,
    /// Write a script of `state mv` commands for what blocks cannot say
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// Another root module that objects move to or from; repeatable
    #[arg(long, value_name = "DIR", conflicts_with = "recursive")]
    also: Vec<PathBuf>,
    /// Let matching objects go unpaired; * is the wildcard; repeatable
    #[arg(long, value_name = "PATTERN")]
    allow_destroy: Vec<Pattern>,
    #[command(flatten)]
    confirmation: Confirmation,
    /// Ask about each guess, and each object that stays unpaired
    #[arg(long, conflicts_with = "check")]
    interactive: bool,
    /// Write nothing, and exit 2 if blocks are missing
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    recursion: Recursion,
    #[command(flatten)]
    preview: Preview,
    #[command(flatten)]
    new_roots: NewRoots,
    #[command(flatten)]
    planning: Planning,
}

impl Args {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Report> {
        if self.interactive && !io::stdin().is_terminal() {
            return Err(Error::new("--interactive needs a terminal")
                .next("run without it, and state pairs with --pair"));
        }
        let mode = if self.check { Mode::Check } else { self.preview.mode() };
        let settings =
            self.recursion.apply_to(self.new_roots.apply_to(context.settings(self.planning)));
        let settings = Settings { base: self.old_code.base, ..settings };
        let request = Request {
            plans: self.plans,
            pairs: self.hints.pairs(&settings)?,
            import_ids: self.import_ids,
            ignore: self.hints.ignore,
            also: self.also,
            policy: Policy {
                allow_destroy: self.allow_destroy,
                strict: false,
                guesses: self.confirmation.guesses(),
            },
            destination: Destination { out: self.out, script: self.script, mode },
            ask: self.interactive.then_some(context.ask),
        };
        let run = if request.plans.is_empty() { flow::with_engine } else { flow::from_saved_plans };
        run(&settings, &request).map(Report::Generate)
    }
}
