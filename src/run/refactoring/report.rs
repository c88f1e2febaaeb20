//! The report of a refactoring.

use super::baselines::Knowledge;
use super::blocks::Expectation;
use crate::diagnostic::{Code, Diagnostic, Location, counted};
use crate::edit::FileChange;
use crate::plan::{Action, Plan};
use crate::project::{Project, Root, Spelling};
use crate::refactor::Account;
use crate::report::{ChangedFile, Covered, Migration, Rewrite, Scope, Scoped, Standing, Summary};
use crate::run::snapshot_policy;
use crate::verifier;

/// A refactoring that stands.
pub(super) struct Change {
    pub account: Account,
    pub files: Vec<FileChange>,
    /// How many `moved` blocks the files gain.
    pub blocks: usize,
    pub script: Option<String>,
    pub is_written: bool,
}

/// With no reasons and no environment in the way, there was nothing to do.
pub(super) fn refused(knowledge: &Knowledge<'_>, reasons: Vec<Diagnostic>) -> Rewrite {
    disproved(knowledge, reasons.into_iter().map(Scoped::from).collect())
}

pub(super) fn disproved(
    knowledge: &Knowledge<'_>,
    mut findings: Vec<Scoped<Diagnostic>>,
) -> Rewrite {
    findings.extend(knowledge.environments.findings().map(Scoped::from));
    let environments = knowledge.environments.coverage();
    Rewrite {
        migration: Migration { findings, environments, ..basis(knowledge) },
        ..Rewrite::default()
    }
}

fn basis(knowledge: &Knowledge<'_>) -> Migration {
    let environments = &knowledge.environments;
    let own = environments
        .roots
        .first()
        .map_or(environments.repository.project.config(), |it| &it.config);
    Migration {
        engine: environments.engine_name(),
        plans: environments.plans_made(),
        notes: own.skipped_files(),
        ..Migration::default()
    }
}

pub(super) fn accepted(
    knowledge: &Knowledge<'_>,
    change: Change,
    expectations: &[Expectation<'_>],
    reached: &[&Root],
) -> Rewrite {
    let Change { account, files, blocks, script, is_written } = change;
    let project = &knowledge.environments.repository.project;
    let Account { done, notes, counts, .. } = account;
    let mut report = Migration {
        blocks,
        script,
        proved: is_written && expectations.iter().any(|own| own.proof.is_some()),
        files: files
            .into_iter()
            .map(|file| ChangedFile::new(project.without_secrets(file), is_written))
            .collect(),
        findings: counts.refusals.into_iter().map(Scoped::from).collect(),
        environments: knowledge.environments.coverage_with(reached),
        ..basis(knowledge)
    };
    report.notes.extend(snapshot_policy::summed_up(notes));
    let mut pending = 0;
    for expectation in expectations {
        let Some(line) =
            report.environments.iter().position(|it| it.name == expectation.workspace.title())
        else {
            continue;
        };
        if expectation.open.is_none() && report.environments[line].standing != Standing::Skipped {
            report.environments[line].standing = Standing::Unread;
            if !knowledge.is_from_files() {
                continue;
            }
        }
        let scope = knowledge.environments.scope_of(&expectation.workspace);
        // A refactoring may undo one that is not applied yet.
        let moves: Vec<_> = expectation.moves.iter().filter(|pair| pair.from != pair.to).collect();
        let mut summary = Summary { moved: moves.len(), ..Summary::default() };
        report.moves.extend(moves.into_iter().map(|pair| scope.of(pair.clone())));
        if let Some(plan) = expectation.proof.as_ref().or(expectation.baseline) {
            pending += add_pending(plan, &scope, &mut summary, &mut report);
        }
        report.summary += summary;
        let Covered { standing, summary: own, .. } = &mut report.environments[line];
        *own = Some(summary);
        if expectation.proof.is_some() {
            *standing = Standing::Planned;
        }
    }
    if pending > 0 {
        let message =
            format!("{} pending before, and just the same now", counted(pending, "change"));
        report.notes.push(Diagnostic::new(Code::Pending, message));
    }
    if !is_written {
        let message = "a dry run changes no file, so the change is not proved by a plan";
        report.notes.push(Diagnostic::new(Code::NotProved, message));
    }
    Rewrite {
        done,
        pending,
        converted: counts.converted,
        unconverted: counts.unconverted,
        migration: report,
        ..Rewrite::default()
    }
}

/// Such as a Makefile's `-target`, or a table in a README. Those files are the user's to edit.
pub(in crate::run) fn old_names(project: &Project, outdated: &[Spelling]) -> Vec<Diagnostic> {
    let note = |(spelling, place): (&Spelling, Location)| {
        let message =
            format!("{} is still named in other files, which were not edited", spelling.name);
        Diagnostic::new(Code::OldName, message).at(place)
    };
    project.mentions(outdated).into_iter().map(note).collect()
}

/// Reports what a plan does besides moving, which is not the refactoring's doing, and counts it.
fn add_pending(plan: &Plan, scope: &Scope, summary: &mut Summary, report: &mut Migration) -> usize {
    for change in plan.live().filter(|change| change.action.loses_object()) {
        let address = change.origin();
        let message = format!("{address} was already going to be DESTROYED, and still is");
        report.notes.push(
            Diagnostic::new(Code::PendingLoss, message).about(address).in_workspace(scope.label()),
        );
        summary.destroyed += 1;
    }
    summary.created =
        plan.live().filter(|c| matches!(c.action, Action::Create | Action::Replace)).count();
    let updates = verifier::updates(plan);
    summary.updated = updates.len();
    report.updated.extend(updates);
    let outputs = plan.outputs.iter().map(|output| output.action);
    plan.live()
        .map(|change| change.action)
        .chain(outputs)
        .filter(|&action| action != Action::Keep)
        .count()
}
