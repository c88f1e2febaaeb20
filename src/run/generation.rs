//! Finds, proves and delivers the moves of every workspace.

use std::path::PathBuf;

use super::deliver::{Delivery, Destination, Mode};
use super::new_root::NewRoot;
use super::old_code::OldCodeFinder;
use super::other_roots::check_one_workspace;
use super::planner::Planner;
use super::session::Session;
use super::settings::Settings;
use super::solution::{Ask, Solution};
use super::type_changes::may_change_type;
use super::{across, snapshot_policy};
use crate::diagnostic::{Code, Diagnostic};
use crate::engine::Refresh;
use crate::error::Result;
use crate::importer::ImportRule;
use crate::matcher::{Options, ProofFeedback, StatedPair};
use crate::moves::MoveSet;
use crate::plan::Plan;
use crate::report::Migration;
use crate::semantic::Config;
use crate::values::IgnoreRule;
use crate::verifier::Policy;
use crate::workdir::Base;

pub(crate) struct Request<'a> {
    pub plans: Vec<PathBuf>,
    pub base: Option<Base>,
    pub pairs: Vec<StatedPair>,
    pub import_ids: Vec<ImportRule>,
    pub ignore: Vec<IgnoreRule>,
    pub also: Vec<PathBuf>,
    pub policy: Policy,
    pub destination: Destination,
    pub ask: Option<Ask<'a>>,
}

impl Request<'_> {
    fn options<'a>(&'a self, config: &'a Config, plan: &Plan) -> Result<Options<'a>> {
        let pins = if self.also.is_empty() {
            StatedPair::pins(&self.pairs, plan)?
        } else {
            let (pins, _) = StatedPair::fitting(&self.pairs, plan);
            pins.into_iter().filter(|pin| pin.is_within(config)).collect()
        };
        Ok(Options { files: Some(config), pins, ignore: &self.ignore, ..Options::default() })
    }

    fn across(&self) -> across::Request<'_> {
        let Self { also, pairs, import_ids, ignore, .. } = self;
        let route = self.destination.route();
        across::Request { also, pairs, import_ids, ignore, guesses: self.policy.guesses, route }
    }
}

pub(crate) fn with_engine(settings: &Settings<'_>, request: &Request<'_>) -> Result<Migration> {
    let session = Session::open_for_planning(settings)?;
    let (workspaces, unchecked) = session.workspaces()?;
    check_one_workspace(&request.also, workspaces.len())?;
    let config = session.config()?;
    let module = request.destination.module(&session.workdir, &config)?;
    let session = session.with_blocks_in(module);
    let existing = MoveSet::of(&config);
    let delivery =
        Delivery::new(&session.workdir, Some(&session), &config, &existing, &request.destination)?
            .with_unchecked(unchecked.clone());
    let finder = OldCodeFinder::of_session(&session, &config, request.base.as_ref())?;
    let mut notes = Vec::from_iter(unchecked);
    for workspace in &workspaces {
        if request.also.is_empty() {
            NewRoot { settings, workdir: &session.workdir, config: &config }
                .require_state(workspace)?;
        }
        if request.destination.keeps_files() {
            notes.extend(snapshot_policy::ensure(&session, workspace, &existing)?);
        }
    }

    let planners: Vec<_> = workspaces
        .iter()
        .map(|workspace| {
            Planner::new(&session, &config, &existing, workspace)
                .with_import_ids(&request.import_ids)
                .with_route(request.destination.route())
        })
        .collect();
    let can_overlap = !planners.iter().any(Planner::parks);
    let looks = session.side_by_side(&workspaces, |workspace| {
        can_overlap
            .then(|| session.plan(workspace, &[], Refresh::No, "to see what changes"))
            .transpose()
    })?;
    let ask = request.ask.map(|ask| {
        let session = &session;
        move |question: &_| session.interrupts.allowing(|| ask(question))
    });
    let mut solutions = Vec::new();
    for ((mut planner, workspace), plan_baseline) in planners.into_iter().zip(workspaces).zip(looks)
    {
        let ask = ask.as_ref().map(|ask| ask as Ask<'_>);
        let plan_baseline = planner.plan_baseline(&workspace, plan_baseline)?;
        let options = request.options(&config, &plan_baseline.0)?;
        solutions.push(planner.solve(
            workspace,
            plan_baseline,
            &finder,
            &options,
            &existing,
            ask,
        )?);
    }

    if request.also.is_empty() {
        let baselines: Vec<_> = solutions.iter().map(|solution| &solution.baseline).collect();
        ImportRule::check_all(&request.import_ids, &baselines)?;
    }
    let crossing = across::find(&session, &config, solutions.first_mut(), &request.across())?;
    let mut report = delivery.deliver(solutions, crossing, &request.policy)?;
    report.notes.splice(0..0, notes);
    Ok(report)
}

/// With no engine, nothing is proved.
pub(crate) fn from_saved_plans(
    settings: &Settings<'_>,
    request: &Request<'_>,
) -> Result<Migration> {
    let workdir = settings.workdir()?;
    let plans = settings.saved_plans(&workdir, &request.plans)?;
    let _lock = (request.destination.mode == Mode::Write).then(|| workdir.lock()).transpose()?;
    let config = settings.files(&workdir)?;
    let existing = MoveSet::of(&config);
    let delivery = Delivery::new(&workdir, None, &config, &existing, &request.destination)?;
    let finder =
        OldCodeFinder::new(&workdir, &config, settings.dialect(&workdir), request.base.as_ref())?;
    let mut solutions = Vec::new();
    for (workspace, plan) in plans {
        let mut options = request.options(&config, &plan)?;
        let mut solution = Solution::unproved(workspace, plan, &finder, &options, &existing)?;
        if let Some(ask) = request.ask {
            solution.consult(ask, &mut options, &ProofFeedback::default(), &existing)?;
        }
        solutions.push(solution);
    }
    let help = solutions.iter().any(may_change_type).then_some(
        "if an object has a new type, run this without --plan, which can import it under that",
    );
    let mut report = delivery.deliver(solutions, None, &request.policy)?;
    let message = "made from a saved plan, so the result is not proved by a second plan";
    let note = Diagnostic::new(Code::NotProved, message);
    report.notes.push(Diagnostic { help: help.map(Into::into), ..note });
    Ok(report)
}
