//! `tfmoved explain`.

mod explanation;

use crate::error::{Error, Result};
use crate::matcher::{Options, StatedPair};
use crate::moves::MoveSet;
use crate::report::Explained;
use crate::run::environments::{Environments, OpenRoot};
use crate::run::old_code::OldCodeFinder;
use crate::run::planner::Planner;
use crate::run::repository::Repository;
use crate::run::settings::Settings;
use crate::run::solution::Solution;
use crate::values::IgnoreRule;
use crate::workdir::Sharing;
use std::path::PathBuf;

use crate::address::Address;
use crate::commands::flags::{Context, Hints, OldCode, Planning};
use crate::report::Report;

/// Show why an address was paired or not
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tfmoved explain 'aws_instance.web[1]'")]
pub(crate) struct Args {
    /// An old or a new instance
    address: Address,
    /// Use a saved plan, JSON or binary, or - for standard input
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    old_code: OldCode,
    #[command(flatten)]
    hints: Hints,
    #[command(flatten)]
    planning: Planning,
}

impl Args {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Report> {
        let Self { address, plan, old_code: OldCode { base }, hints, planning } = self;
        let settings = Settings { base, ..context.settings(planning) };
        let pairs = hints.pairs(&settings)?;
        let request = Request { address, plan, pairs, ignore: hints.ignore };
        run(&settings, &request).map(Report::Explain)
    }
}

struct Request {
    address: Address,
    plan: Option<PathBuf>,
    pairs: Vec<StatedPair>,
    ignore: Vec<IgnoreRule>,
}

/// Does all that `generate` does short of writing, so that the answer is about the same decision.
fn run(settings: &Settings<'_>, request: &Request) -> Result<Explained> {
    let (address, base) = (&request.address, settings.base.as_ref());
    let options = Options { ignore: &request.ignore, focus: Some(address), ..Options::default() };
    let solution = if let Some(path) = &request.plan {
        let workdir = settings.workdir()?;
        let (workspace, plan) = settings.saved_plan(&workdir, path)?;
        let config = settings.files(&workdir)?;
        let finder = OldCodeFinder::new(&workdir, &config, settings.dialect(&workdir), base)?;
        let pins = StatedPair::pins(&request.pairs, &plan)?;
        let options = Options { files: Some(&config), pins, ..options };
        Solution::unproved(workspace, plan, &finder, &options, &MoveSet::of(&config))?
    } else {
        settings.check_plan_is_whole()?;
        let repository = Repository::open(settings, Sharing::WithOtherRoots)?;
        let mut environments = Environments::new(&repository);
        environments.open_own()?;
        environments.require_inputs();
        if let Some(finding) = environments.findings().next() {
            return Err(Error::new(finding.message).next(finding.help.unwrap_or_default()));
        }
        let [(OpenRoot { session, config, existing, .. }, workspace)] =
            environments.workspaces().collect::<Vec<_>>()[..]
        else {
            return Err(Error::new("explain looks at one workspace").next("give one --workspace"));
        };
        workspace.require_state()?;
        let (workspace, finder) =
            (workspace.clone(), OldCodeFinder::of_session(session, config, base)?);
        let mut planner = Planner::new(session, config, existing, &workspace);
        let plan_baseline = planner.plan_baseline(&workspace, None)?;
        let pins = StatedPair::pins(&request.pairs, &plan_baseline.0)?;
        let options = Options { files: Some(config), pins, ..options };
        planner.solve(workspace, plan_baseline, &finder, &options, existing, None)?
    };
    explanation::of(address, &solution)
}
