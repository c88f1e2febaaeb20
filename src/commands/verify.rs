//! `tfmoved verify`.

use std::path::{Path, PathBuf};

use crate::address::Address;
use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::moves::MoveSet;
use crate::report::{Judged, Prunable, Verification};
use crate::run::Settings;
use crate::run::old_code::OldCodeFinder;
use crate::run::other_roots::check_one_workspace;
use crate::run::session::Session;
use crate::run::verification::{Criteria, Verifier};
use crate::state::read_list;
use crate::verifier::{self, Policy};
use crate::workdir::Base;

pub(crate) struct Request {
    pub plans: Vec<PathBuf>,
    /// The outputs of `state list` before and after.
    pub lists: Option<(PathBuf, PathBuf)>,
    pub base: Option<Base>,
    pub criteria: Criteria,
}

pub(crate) fn run(settings: &Settings<'_>, request: &Request) -> Result<Verification> {
    match &request.lists {
        Some((before, after)) => from_lists(settings, before, after, &request.criteria.policy),
        None if request.plans.is_empty() => with_engine(settings, request),
        None => from_saved_plans(settings, request),
    }
}

fn with_engine(settings: &Settings<'_>, request: &Request) -> Result<Verification> {
    let session = Session::open_for_planning(settings)?;
    let (workspaces, unchecked) = session.workspaces()?;
    check_one_workspace(&request.criteria.also, workspaces.len())?;
    let config = session.config()?;
    let finder = OldCodeFinder::of_session(&session, &config, request.base.as_ref())?;
    let verifier = Verifier::new(settings, &session.workdir, &config, finder, &request.criteria)?;
    let mut report = verifier.plan(&session, &workspaces)?;
    report.notes.splice(0..0, unchecked);
    Ok(report)
}

fn from_saved_plans(settings: &Settings<'_>, request: &Request) -> Result<Verification> {
    let workdir = settings.workdir()?;
    let plans = settings.saved_plans(&workdir, &request.plans)?;
    check_one_workspace(&request.criteria.also, plans.len())?;
    let config = settings.files(&workdir)?;
    let finder =
        OldCodeFinder::new(&workdir, &config, settings.dialect(&workdir), request.base.as_ref())?;
    Verifier::new(settings, &workdir, &config, finder, &request.criteria)?.saved(&plans)
}

fn from_lists(
    settings: &Settings<'_>,
    before: &Path,
    after: &Path,
    policy: &Policy,
) -> Result<Verification> {
    let workdir = settings.workdir()?;
    let read = |path: &Path| {
        read_list(workdir.read_input(path)?).map_err(|error| error.about(path.display()))
    };
    if before == Path::new("-") && after == before {
        return Err(Error::new("--before and --after cannot both be standard input")
            .next("save one of them to a file"));
    }
    let (earlier, later) = (read(before)?, read(after)?);
    if !earlier.iter().any(Address::is_managed) {
        return Err(Error::new("the list has no resources, so there is nothing to account for")
            .about(before.display())
            .next("make it before the refactor with: terraform state list > before.txt"));
    }
    let config = settings.files(&workdir)?;
    let verdict = verifier::compare_lists(&earlier, &later, &MoveSet::of(&config), policy);
    let note = Diagnostic::new(
        Code::ListsOnly,
        "lists show addresses only, so a replaced or swapped object would go unseen",
    );
    let results = vec![Judged { workspace: None, snapshot: None, verdict }];
    Ok(Verification {
        engine: None,
        plans: 0,
        results,
        notes: [vec![note], config.skipped_files()].concat(),
        prunable: Prunable::of(&config.module),
    })
}
