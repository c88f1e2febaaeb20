//! `tfmoved generate`.

use std::path::PathBuf;

use crate::diagnostic::{Code, Diagnostic};
use crate::engine::Refresh;
use crate::error::{Error, Result};
use crate::matcher::{Lessons, Options, Pin};
use crate::migration::deliver::{Delivery, Destination, Mode};
use crate::migration::history::History;
use crate::migration::new_root::NewRoot;
use crate::migration::planner::Planner;
use crate::migration::session::Session;
use crate::migration::settings::Settings;
use crate::migration::solution::{Ask, Solution};
use crate::migration::{across, baseline};
use crate::moves::MoveSet;
use crate::report::Migration;
use crate::values::IgnoreRule;
use crate::verifier::Policy;
use crate::workdir::Base;

pub(crate) struct Request<'a> {
    pub plans: Vec<PathBuf>,
    pub base: Option<Base>,
    pub pins: Vec<Pin>,
    pub ignore: Vec<IgnoreRule>,
    pub also: Vec<PathBuf>,
    pub policy: Policy,
    pub destination: Destination,
    pub ask: Option<Ask<'a>>,
}

pub(crate) fn run(settings: &Settings<'_>, request: &Request<'_>) -> Result<Migration> {
    if request.plans.is_empty() {
        with_engine(settings, request)
    } else {
        from_saved_plans(settings, request)
    }
}

fn with_engine(settings: &Settings<'_>, request: &Request<'_>) -> Result<Migration> {
    let session = Session::open_for_planning(settings)?;
    let (workspaces, unchecked) = session.workspaces()?;
    if !request.also.is_empty() && workspaces.len() > 1 {
        return Err(
            Error::new("--also works on one workspace at a time").next("run it once for each")
        );
    }
    let config = session.config()?;
    let existing = MoveSet::of(&config);
    let delivery =
        Delivery::new(&session.workdir, Some(&session), &config, &existing, &request.destination)?;
    let history = History::of_session(&session, &config, request.base.as_ref())?;
    let mut notes = Vec::from_iter(unchecked);
    for workspace in &workspaces {
        if request.also.is_empty() {
            NewRoot { settings, workdir: &session.workdir, config: &config }
                .require_state(workspace)?;
        }
        if request.destination.keeps_files() {
            notes.extend(baseline::ensure(&session, workspace, &existing)?);
        }
    }

    let is_local = |pin: &&Pin| request.also.is_empty() || pin.is_within(&config);
    let options = Options {
        files: Some(&config),
        pins: request.pins.iter().filter(is_local).cloned().collect(),
        ignore: &request.ignore,
        ..Options::default()
    };
    let planners: Vec<_> = workspaces
        .iter()
        .map(|workspace| Planner::new(&session, &config, &existing, workspace))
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
    for ((planner, workspace), look) in planners.into_iter().zip(workspaces).zip(looks) {
        let ask = ask.as_ref().map(|ask| ask as Ask<'_>);
        solutions.push(planner.solve(workspace, look, &history, &options, &existing, ask)?);
    }

    let Request { also, pins, ignore, .. } = request;
    let others = across::Request { also, pins, ignore };
    let crossing = across::find(&session, &config, solutions.first_mut(), &others)?;
    let mut report = delivery.deliver(solutions, crossing, &request.policy)?;
    report.notes.splice(0..0, notes);
    Ok(report)
}

fn from_saved_plans(settings: &Settings<'_>, request: &Request<'_>) -> Result<Migration> {
    let workdir = settings.workdir()?;
    let plans = settings.saved_plans(&workdir, &request.plans)?;
    let _lock = (request.destination.mode == Mode::Write).then(|| workdir.lock()).transpose()?;
    let config = settings.files(&workdir)?;
    let existing = MoveSet::of(&config);
    let delivery = Delivery::new(&workdir, None, &config, &existing, &request.destination)?;
    let history =
        History::new(&workdir, &config, settings.dialect(&workdir), request.base.as_ref())?;
    let mut solutions = Vec::new();
    for (workspace, plan) in plans {
        let mut options = Options {
            files: Some(&config),
            pins: request.pins.clone(),
            ignore: &request.ignore,
            ..Options::default()
        };
        let mut solution = Solution::unproved(workspace, plan, &history, &options, &existing)?;
        if let Some(ask) = request.ask {
            solution.consult(ask, &mut options, &Lessons::default(), &existing)?;
        }
        solutions.push(solution);
    }
    let mut report = delivery.deliver(solutions, None, &request.policy)?;
    report.notes.push(Diagnostic::new(
        Code::NotProved,
        "made from a saved plan, so the result is not proved by a second plan",
    ));
    Ok(report)
}
