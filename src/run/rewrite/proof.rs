//! Puts a change on trial, and keeps it only if every workspace plans what it did before.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Runner;
use super::compare::{differences, is_empty};
use super::report::Outcome;
use crate::address::{Address, Path};
use crate::diagnostic::Diagnostic;
use crate::edit::FileChange;
use crate::engine::{Planned, Refresh, StateAccess};
use crate::error::Result;
use crate::moves::{Evidence, Move, MoveSet, Reason, Statement};
use crate::plan::Plan;
use crate::run::recovery::{self, versions};
use crate::run::workspaces::Workspace;
use crate::state::State;
use crate::syntax::{Block, File};
use crate::workdir::Trial;

/// From an address before the change to the address after it.
pub(super) type Rename<'a> = Box<dyn Fn(&Path) -> Path + 'a>;

/// What a change should do in one workspace, and the plans that show whether it does.
pub(super) struct Expectation<'a> {
    workspace: &'a Workspace,
    rename: Rename<'a>,
    /// The plan without the change. It is made only if it is needed.
    pub baseline: Option<&'a Plan>,
    /// Blocks that stand in for a script during the proof.
    pub scripted: Vec<Statement>,
    proof: Option<Planned>,
}

impl<'a> Expectation<'a> {
    pub(super) fn new(workspace: &'a Workspace, rename: Rename<'a>) -> Self {
        Self { workspace, rename, baseline: None, scripted: Vec::new(), proof: None }
    }

    fn proved_plan(&self) -> Option<&Plan> {
        self.proof.as_ref().filter(|proof| proof.errors.is_empty())?.plan.as_ref()
    }

    pub(super) fn outcome(&self, existing: &MoveSet) -> Outcome<'_> {
        let moves = match (self.baseline, &self.workspace.state) {
            (Some(baseline), _) => planned_moves(baseline, &self.rename),
            (None, state) => {
                let stored = state.iter().flat_map(State::live).map(|o| &o.address);
                moves(stored.map(|from| (from, existing.route(from).end)), &self.rename)
            }
        };
        Outcome {
            workspace: &self.workspace.name,
            moves,
            plan: self.proved_plan().or(self.baseline),
        }
    }
}

/// The moves that a change makes of the objects of a plan.
pub(super) fn planned_moves(plan: &Plan, rename: &dyn Fn(&Path) -> Path) -> Vec<Move> {
    let objects = plan.live().filter(|change| change.exists());
    moves(objects.map(|change| (change.origin(), change.address.clone())), rename)
}

/// Each object is given by its address in the state, and where the existing blocks put it.
fn moves<'a>(
    objects: impl Iterator<Item = (&'a Address, Address)>,
    rename: &dyn Fn(&Path) -> Path,
) -> Vec<Move> {
    let renamed = |(from, at): (&Address, Address)| {
        let to = rename(at.path()).into_address().filter(|to| *to != at)?;
        let evidence = Evidence(Reason::Refactored);
        Some(Move { from: from.clone(), at, to, evidence, guess: None, edits: Box::default() })
    };
    let mut moves: Vec<Move> = objects.filter_map(renamed).collect();
    moves.sort_by(|a, b| a.from.cmp(&b.from));
    moves
}

impl Runner<'_> {
    /// What the change would do besides moving. If that is nothing, the files have the change.
    pub(super) fn prove(
        &self,
        files: &[FileChange],
        expectations: &mut [Expectation<'_>],
    ) -> Result<Vec<Diagnostic>> {
        let trial = self.try_out(files)?;
        if let Err(error) = self.plan_all(files, expectations).and_then(|()| trial.check_intact()) {
            return Err(match self.take_back(trial) {
                Ok(()) => error.and("The change was taken back."),
                Err(stuck) => stuck.about(error),
            });
        }
        // A plan that does nothing cannot do more than the one before it.
        let needs_baseline =
            |e: &Expectation<'_>| e.baseline.is_none() && !e.proved_plan().is_some_and(is_empty);
        let known = expectations.iter().filter(|e| !needs_baseline(e));
        let mut found: Vec<_> = known.flat_map(|e| self.judge(e, e.baseline)).collect();
        if found.is_empty() && !expectations.iter().any(needs_baseline) {
            return trial.keep().map(|()| found);
        }

        self.take_back(trial)?;
        for expectation in expectations.iter().filter(|e| needs_baseline(e)) {
            let (workspace, purpose) = (expectation.workspace, "to see what was pending");
            let baseline = self.session.clean_plan(workspace, &[], Refresh::No, purpose);
            let baseline = baseline.map_err(|error| error.about("without the change"))?;
            found.extend(self.judge(expectation, Some(&baseline)));
        }
        if found.is_empty() {
            self.try_out(files)?.keep()?;
        }
        Ok(found)
    }

    fn try_out(&self, files: &[FileChange]) -> Result<Trial<'_>> {
        self.session.check_unchanged(&self.config)?;
        let modules = self.config.modules();
        let folders: BTreeSet<PathBuf> =
            modules.iter().map(|(_, module)| self.sources.locate(&module.dir)).collect();
        let states = self.workspaces.iter().filter_map(|workspace| workspace.state.as_ref());
        self.session.workdir.try_out(files, folders, versions(states))
    }

    fn plan_all(&self, files: &[FileChange], expectations: &mut [Expectation<'_>]) -> Result<()> {
        // The engine keeps the entries of the old calls, so an undo needs no second `get`.
        if let Some(first) = self.workspaces.first().filter(|_| files.iter().any(adds_a_call)) {
            // It is for the user's own `.terraform`. That of a `--backend` catches up in its plan.
            self.session.engine.get(&StateAccess { backend: None, ..first.access.clone() })?;
        }
        for expectation in expectations {
            let Expectation { workspace, scripted, .. } = expectation;
            let purpose = "to prove the change";
            expectation.proof =
                Some(self.session.plan(workspace, scripted, Refresh::No, purpose)?);
        }
        self.session.interrupts.check()
    }

    fn judge(&self, expectation: &Expectation<'_>, baseline: Option<&Plan>) -> Vec<Diagnostic> {
        let errors =
            expectation.proof.iter().flat_map(|proof| self.session.findings(&proof.errors));
        let plans = baseline.zip(expectation.proved_plan());
        let changes = plans.map(|(before, after)| differences(before, after, &expectation.rename));
        let mut found: Vec<_> = errors.chain(changes.unwrap_or_default()).collect();
        for finding in found.iter_mut().filter(|_| self.workspaces.len() > 1) {
            finding.message.insert_str(0, &format!("[{}] ", expectation.workspace.name));
        }
        found
    }

    /// If someone has applied the change meanwhile, the old code would destroy what they moved.
    fn take_back(&self, trial: Trial<'_>) -> Result<()> {
        self.session.interrupts.resume();
        let read = |workspace: &Workspace| self.session.engine.state(&workspace.access);
        match self.session.side_by_side(&self.workspaces, read) {
            Ok(now) if versions(now.iter().flatten()) != *trial.states() => {
                Err(recovery::left("the state has changed meanwhile", &trial.leave()))
            }
            _ => trial.undo().map_err(|(cause, remains)| recovery::left(cause, &remains)),
        }
    }
}

/// Whether the file has a module call that the engine has not installed.
fn adds_a_call(change: &FileChange) -> bool {
    let calls = |text: &Option<String>| -> BTreeSet<(String, String)> {
        let text = text.as_ref().filter(|text| text.contains("module"));
        let file = text.and_then(|text| File::parse(change.path.clone(), text.clone()).ok());
        let Some(file) = file else { return BTreeSet::new() };
        let call = |block: &Block| {
            let source = block.body.value("source").map(|source| file.source(&source.span));
            Some((block.labels.first()?.text.clone(), source.unwrap_or_default().to_owned()))
        };
        file.body.blocks("module").filter_map(call).collect()
    };
    let after = calls(&change.after);
    !after.is_empty() && !after.is_subset(&calls(&change.before))
}
