//! `tfmoved explain`.

use std::path::PathBuf;

use crate::address::Address;
use crate::error::{Error, Result};
use crate::matcher::{Options, StatedPair};
use crate::moves::MoveSet;
use crate::report::Explained;
use crate::run::explanation;
use crate::run::old_code::OldCodeFinder;
use crate::run::planner::Planner;
use crate::run::session::Session;
use crate::run::settings::Settings;
use crate::run::solution::Solution;
use crate::values::IgnoreRule;
use crate::workdir::Base;

pub(crate) struct Request {
    pub address: Address,
    pub plan: Option<PathBuf>,
    pub base: Option<Base>,
    pub pairs: Vec<StatedPair>,
    pub ignore: Vec<IgnoreRule>,
}

/// Does all that `generate` does short of writing, so that the answer is about the same decision.
pub(crate) fn run(settings: &Settings<'_>, request: &Request) -> Result<Explained> {
    let (address, base) = (&request.address, request.base.as_ref());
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
        if settings.workspaces.len() > 1 {
            return Err(Error::new("explain looks at one workspace").next("give one --workspace"));
        }
        let session = Session::open_for_planning(settings)?;
        let workspace = session.workspaces()?.0.swap_remove(0);
        workspace.require_state()?;
        let config = session.config()?;
        let existing = MoveSet::of(&config);
        let finder = OldCodeFinder::of_session(&session, &config, base)?;
        let mut planner = Planner::new(&session, &config, &existing, &workspace);
        let plan_baseline = planner.plan_baseline(&workspace, None)?;
        let pins = StatedPair::pins(&request.pairs, &plan_baseline.0)?;
        let options = Options { files: Some(&config), pins, ..options };
        planner.solve(workspace, plan_baseline, &finder, &options, &existing, None)?
    };
    explanation::of(address, &solution)
}
