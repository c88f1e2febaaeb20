//! The arguments of `tfmoved verify`.

use std::path::PathBuf;

use super::common::{Confirmation, Context, NewRoots, OldCode, Planning};
use crate::address::Pattern;
use crate::commands::verify::{self, Request};
use crate::error::Result;
use crate::matcher::StatedPair;
use crate::report::Report;
use crate::run::verification::Criteria;
use crate::verifier::Policy;

/// Check that every object is accounted for, before or after the apply
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tfmoved verify && terraform apply\n  tfmoved verify --plan plan.json --allow-destroy 'aws_instance.old[*]'"
)]
pub(crate) struct Args {
    /// The snapshot that is "before" [default: the latest, else the current state]
    #[arg(long, value_name = "NAME")]
    snapshot: Option<String>,
    /// Judge a saved plan, JSON or binary, or - for standard input; repeatable
    #[arg(long = "plan", value_name = "FILE")]
    plans: Vec<PathBuf>,
    #[command(flatten)]
    old_code: OldCode,
    /// Compare this saved `state list` with that of --after, with no engine
    #[arg(long, value_name = "FILE", requires = "after", conflicts_with_all = ["plans", "snapshot", "base"])]
    before: Option<PathBuf>,
    /// The saved `state list` from after the apply
    #[arg(long, value_name = "FILE", requires = "before")]
    after: Option<PathBuf>,
    /// Another root module that objects went to or came from; repeatable
    #[arg(long, value_name = "DIR", conflicts_with = "before")]
    also: Vec<PathBuf>,
    /// Accept a move that the evidence speaks against; * is the wildcard; repeatable
    #[arg(long = "pair", value_name = "FROM=TO", conflicts_with = "before")]
    pairs: Vec<StatedPair>,
    /// Read such pairs from a file, one FROM=TO a line; repeatable
    #[arg(long = "pairs", value_name = "FILE", conflicts_with = "before")]
    pair_files: Vec<PathBuf>,
    /// Accept the loss of matching objects; * is the wildcard; repeatable
    #[arg(long, value_name = "PATTERN")]
    allow_destroy: Vec<Pattern>,
    #[command(flatten)]
    confirmation: Confirmation,
    /// Also fail on edits, creates and output changes
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    new_roots: NewRoots,
    #[command(flatten)]
    planning: Planning,
}

impl Args {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Report> {
        let policy = Policy {
            allow_destroy: self.allow_destroy,
            strict: self.strict,
            guesses: self.confirmation.guesses(),
        };
        let settings = self.new_roots.apply_to(context.settings(self.planning));
        let request = Request {
            plans: self.plans,
            lists: self.before.zip(self.after),
            base: self.old_code.base,
            criteria: Criteria {
                snapshot: self.snapshot,
                pairs: settings.pairs(&self.pairs, &self.pair_files)?,
                also: self.also,
                policy,
            },
        };
        verify::run(&settings, &request).map(Report::Verify)
    }
}
