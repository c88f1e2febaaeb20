//! The one way from a refactoring's [`SourceChange`] to the user's files: try it out, plan,
//! compare with the plan from before, and keep it or take it back.

mod compare;
mod proof;
mod rekey;
mod report;
mod sources;

use std::collections::BTreeSet;

use self::proof::Expectation;
use self::sources::Sources;
use super::deliver::Mode;
use super::session::Session;
use super::settings::Settings;
use super::snapshot_policy;
use super::workspaces::Workspace;
use crate::address::Address;
use crate::diagnostic::Diagnostic;
use crate::edit::FileChange;
use crate::error::Result;
use crate::moves::MoveSet;
use crate::project::Project;
use crate::refactor::{Baseline, Refusal, SourceChange};
use crate::report::{Migration, Rewrite};
use crate::semantic::Config;
use crate::workdir::Workdir;

pub(crate) fn project_of(workdir: &Workdir, dialect: crate::syntax::Dialect) -> Result<Project> {
    let here = std::fs::canonicalize(&workdir.root).unwrap_or_default();
    let top = workdir
        .repository()
        .filter(|_| !here.to_string_lossy().contains(".terragrunt-cache"))
        .unwrap_or_else(|| here.clone());
    workdir.project(crate::project::Origin { top, here }, dialect)
}

/// Makes a refactoring whose `moved` blocks suit every workspace.
pub(crate) fn run(
    settings: &Settings<'_>,
    mode: Mode,
    refactoring: impl FnOnce(&Project, &[Baseline<'_>]) -> Result<SourceChange, Refusal>,
) -> Result<Rewrite> {
    let workdir = settings.workdir()?;
    // Only Terragrunt knows what code a unit has.
    if mode != Mode::Write && !workdir.root.join("terragrunt.hcl").is_file() {
        return preview(settings, &workdir, refactoring);
    }
    let session = Session::open_for_planning(settings)?;
    let runner = Runner::open(&session)?;
    let project = project_of(&session.sources()?, session.engine.dialect()?)?;
    let config = project.config();
    let baselines = [Baseline { objects: runner.objects(), ..Baseline::of_defaults(config) }];
    let change = match refactoring(&project, &baselines) {
        Ok(change) => change,
        Err(Refusal(reasons)) => return Ok(runner.refuse(reasons)),
    };
    let addresses = change.addresses.clone();
    let moves = addresses.in_environment(config, None);
    let in_root = moves.instance_blocks(&baselines[0].objects);
    let expect = |workspace| Expectation::new(workspace, Box::new(|path| moves.apply(path)));
    let expectations = runner.workspaces.iter().map(expect).collect();
    let mut files = runner.sources.files(&change)?;
    runner.sources.add_blocks(&mut files, "moved.tf".into(), &in_root)?;
    runner.land(
        Candidate { blocks: change.addresses.block_count() + in_root.len(), change, files },
        expectations,
        mode,
    )
}

/// The diff alone, which needs no engine.
fn preview(
    settings: &Settings<'_>,
    workdir: &Workdir,
    refactoring: impl FnOnce(&Project, &[Baseline<'_>]) -> Result<SourceChange, Refusal>,
) -> Result<Rewrite> {
    let project = project_of(workdir, settings.dialect(workdir))?;
    let config = project.config();
    let baselines = [Baseline::of_defaults(config)];
    let change = match refactoring(&project, &baselines) {
        Ok(change) => change,
        Err(Refusal(reasons)) => return Ok(report::refused(reasons, Migration::default())),
    };
    let sources = Sources::of_root(workdir, config);
    let mut files = sources.files(&change)?;
    let in_root =
        change.addresses.in_environment(config, None).instance_blocks(&baselines[0].objects);
    sources.add_blocks(&mut files, "moved.tf".into(), &in_root)?;
    Ok(match [change.unreadable(config), sources.objections(&files)].concat() {
        reasons if !reasons.is_empty() => report::refused(reasons, Migration::default()),
        _ => {
            let candidate =
                Candidate { blocks: change.addresses.block_count() + in_root.len(), change, files };
            let basis = Migration { notes: config.skipped_files(), ..Migration::default() };
            report::accepted(candidate, &[], basis)
        }
    })
}

/// A change, as the files that it comes to.
struct Candidate {
    change: SourceChange,
    files: Vec<FileChange>,
    /// How many `moved` blocks they gain.
    blocks: usize,
}

/// A root module, ready for one change.
pub(crate) struct Runner<'s> {
    pub session: &'s Session<'s>,
    pub workspaces: Vec<Workspace>,
    pub config: Config,
    pub sources: Sources<'s>,
    existing: MoveSet,
    unchecked: Option<Diagnostic>,
}

impl<'s> Runner<'s> {
    pub(crate) fn open(session: &'s Session<'s>) -> Result<Self> {
        let (workspaces, unchecked) = session.workspaces()?;
        let config = session.config()?;
        let (sources, existing) = (Sources::of_session(session, &config)?, MoveSet::of(&config));
        Ok(Self { session, workspaces, config, sources, existing, unchecked })
    }

    fn objects(&self) -> Vec<Address> {
        let states = self.workspaces.iter().filter_map(|workspace| workspace.state.as_ref());
        let stored = states.flat_map(|state| &state.objects).map(|object| &object.address);
        let managed = stored.filter(|address| address.is_managed());
        let objects: BTreeSet<_> =
            managed.map(|address| self.existing.route(address).end).collect();
        objects.into_iter().collect()
    }

    /// The report of a run that changes nothing. With no reasons, there was nothing to do.
    pub(crate) fn refuse(&self, reasons: Vec<Diagnostic>) -> Rewrite {
        report::refused(reasons, self.basis())
    }

    fn basis(&self) -> Migration {
        let engine = &self.session.engine;
        Migration {
            engine: Some(engine.name.clone()),
            plans: engine.plans_made(),
            notes: self.config.skipped_files(),
            ..Migration::default()
        }
    }

    fn land(
        &self,
        candidate: Candidate,
        mut expectations: Vec<Expectation<'_>>,
        mode: Mode,
    ) -> Result<Rewrite> {
        let mut objections = candidate.change.unreadable(&self.config);
        objections.extend(self.sources.objections(&candidate.files));
        if candidate.files.is_empty() || !objections.is_empty() {
            return Ok(self.refuse(objections));
        }
        let mut notes = Vec::from_iter(self.unchecked.clone());
        notes.extend(self.config.skipped_files());
        notes.extend(self.sources.shared(&candidate.files));
        if mode == Mode::Write {
            for workspace in &self.workspaces {
                notes.extend(snapshot_policy::ensure(self.session, workspace, &self.existing)?);
            }
            let differences = self.prove(&candidate.files, &mut expectations)?;
            if !differences.is_empty() {
                return Ok(report::refused(differences, Migration { notes, ..self.basis() }));
            }
        }
        let outcomes: Vec<_> = expectations.iter().map(|e| e.outcome(&self.existing)).collect();
        let basis = Migration { notes, proved: mode == Mode::Write, ..self.basis() };
        Ok(report::accepted(candidate, &outcomes, basis))
    }
}
