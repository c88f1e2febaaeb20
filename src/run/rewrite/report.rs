//! The report of a refactoring.

use super::Candidate;
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::moves::Move;
use crate::plan::{Action, Plan};
use crate::report::{ChangedFile, Migration, Rewrite, Scoped};
use crate::verifier;

/// What a change does in one workspace.
pub(super) struct Outcome<'a> {
    pub workspace: &'a str,
    pub moves: Vec<Move>,
    /// A plan with or without the change. Apart from the moves, they are the same.
    pub plan: Option<&'a Plan>,
}

pub(super) fn refused(reasons: Vec<Diagnostic>, basis: Migration) -> Rewrite {
    let findings = reasons.into_iter().map(Scoped::from).collect();
    Rewrite { migration: Migration { findings, ..basis }, ..Rewrite::default() }
}

pub(super) fn accepted(
    candidate: Candidate,
    outcomes: &[Outcome<'_>],
    basis: Migration,
) -> Rewrite {
    let Candidate { change, files, blocks } = candidate;
    let files = files.into_iter().map(|file| ChangedFile::new(file, basis.proved)).collect();
    let mut report = Migration { blocks, files, ..basis };
    report.notes.extend(change.notes);
    for outcome in outcomes {
        let name = (outcomes.len() > 1).then(|| outcome.workspace.into());
        // A refactoring may undo one that is not applied yet.
        let moves = outcome.moves.iter().filter(|pair| pair.from != pair.to);
        report.moves.extend(moves.map(|m| Scoped::new(name.clone(), m.clone())));
    }
    report.summary.moved = report.moves.len();
    let plans: Vec<&Plan> = outcomes.iter().filter_map(|outcome| outcome.plan).collect();
    let pending = pending(&plans, &mut report);
    if !report.proved {
        let message = "a dry run changes no file, so the change is not proved by a plan";
        report.notes.push(Diagnostic::new(Code::NotProved, message));
    }
    Rewrite { done: change.done, pending, migration: report, ..Rewrite::default() }
}

/// Reports what the plans do besides moving, which is not the refactoring's doing, and counts it.
fn pending(plans: &[&Plan], report: &mut Migration) -> usize {
    let objects = || plans.iter().flat_map(|plan| plan.live());
    let outputs = plans.iter().flat_map(|plan| &plan.outputs).map(|output| output.action);
    let actions = objects().map(|change| change.action).chain(outputs);
    let pending = actions.filter(|&action| action != Action::Keep).count();
    if pending > 0 {
        let message =
            format!("{} pending before, and just the same now", counted(pending, "change"));
        report.notes.push(Diagnostic::new(Code::Pending, message));
    }
    for change in objects().filter(|change| change.action.loses_object()) {
        let address = change.origin();
        let message = format!("{address} was already going to be DESTROYED, and still is");
        report.notes.push(Diagnostic::new(Code::PendingLoss, message).about(address));
        report.summary.destroyed += 1;
    }
    report.summary.created =
        objects().filter(|c| matches!(c.action, Action::Create | Action::Replace)).count();
    report.updated = plans.iter().flat_map(|plan| verifier::updates(plan)).collect();
    report.summary.updated = report.updated.len();
    pending
}
