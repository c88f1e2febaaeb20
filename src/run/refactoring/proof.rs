//! Puts a change on trial, and keeps it only if every environment plans what it did before, with
//! the moves that were meant.

use std::collections::BTreeSet;
use std::path::Path;

use foldhash::HashSet;

use super::blocks::Expectation;
use super::clock::Clock;
use super::compare::{differences, is_empty, missing_moves};
use crate::address::{Address, Pattern};
use crate::diagnostic::Diagnostic;
use crate::edit::FileChange;
use crate::engine::{Planned, Refresh, StateAccess, flag};
use crate::error::Result;
use crate::graph::Origins;
use crate::graph::items::ItemList;
use crate::matcher;
use crate::moves::{Move, MoveSet};
use crate::plan::Plan;
use crate::project::Root;
use crate::report::Scoped;
use crate::run::environments::{Environments, OpenRoot, unplannable};
use crate::run::old_code::OldCodeFinder;
use crate::run::recovery::{self, versions};
use crate::run::workspaces::Workspace;
use crate::semantic::Definition;
use crate::syntax::{Block, File};
use crate::verifier::{self, IfEmpty, Policy, Surroundings};
use crate::workdir::{Base, Trial, Watched};

/// The plan of the files as they will be left, and what the engine and the verifier hold against it.
struct Attempt {
    plan: Option<Plan>,
    findings: Vec<Diagnostic>,
}

/// The plans of a change that was taken back, which serve again if it comes out the same.
pub(super) struct EarlierProof {
    files: Vec<FileChange>,
    aims: Vec<Aim>,
    attempts: Vec<Attempt>,
}

/// An environment, and the moves that its plan has to make.
type Aim = (String, Vec<(Address, Address)>);

fn aims(expectations: &[Expectation<'_>]) -> Vec<Aim> {
    let aim = |own: &Expectation<'_>| {
        let ends = own.moves.iter().map(|pair| (pair.from.clone(), pair.to.clone()));
        (own.workspace.title().to_owned(), ends.collect())
    };
    expectations.iter().map(aim).collect()
}

/// For a change that was made from forecasts. The files have it if nothing is held against it, and
/// `confirm` finds that its plans bear them out. Otherwise it takes baseline plans to say why not.
pub(super) fn prove_forecasts<'p, T>(
    environments: &Environments<'_>,
    files: &[FileChange],
    reached: &[&Root],
    expectations: &mut [Expectation<'p>],
    confirm: impl FnOnce(&[Expectation<'p>]) -> Option<T>,
) -> Result<Result<T, EarlierProof>> {
    let (trial, mut attempts) = put_on_trial(environments, files, reached, expectations)?;
    for (expectation, attempt) in expectations.iter_mut().zip(&mut attempts) {
        expectation.proof = attempt.plan.take();
    }
    let is_unchanged = |own: &Expectation<'_>| {
        own.is_forecast || own.baseline.is_none_or(|before| own.differences(before).is_empty())
    };
    if attempts.iter().all(|attempt| attempt.findings.is_empty())
        && expectations.iter().all(is_unchanged)
        && let Some(confirmed) = confirm(expectations)
    {
        return trial.keep().map(|()| Ok(confirmed));
    }
    take_back(environments, trial)?;
    for (expectation, attempt) in expectations.iter_mut().zip(&mut attempts) {
        attempt.plan = expectation.proof.take();
    }
    Ok(Err(EarlierProof { files: files.to_vec(), aims: aims(expectations), attempts }))
}

fn put_on_trial<'r>(
    environments: &Environments<'r>,
    files: &[FileChange],
    reached: &[&Root],
    expectations: &[Expectation<'_>],
) -> Result<(Trial<'r>, Vec<Attempt>)> {
    let trial = try_out(environments, files, reached)?;
    let attempts = plan_all(environments, files, expectations);
    match attempts.and_then(|all| trial.check_intact().map(|()| all)) {
        Ok(attempts) => Ok((trial, attempts)),
        Err(error) => Err(match take_back(environments, trial) {
            Ok(()) => error.and("The change was taken back."),
            Err(stuck) => stuck.about(error),
        }),
    }
}

/// What the change would do besides moving. If that is nothing, the files have the change.
pub(super) fn prove(
    environments: &Environments<'_>,
    files: &[FileChange],
    reached: &[&Root],
    expectations: &mut [Expectation<'_>],
    earlier: Option<EarlierProof>,
) -> Result<Vec<Scoped<Diagnostic>>> {
    let (mut trial, attempts) =
        match earlier.filter(|it| it.files == files && it.aims == aims(expectations)) {
            Some(earlier) => (None, earlier.attempts),
            None => put_on_trial(environments, files, reached, expectations)
                .map(|(trial, attempts)| (Some(trial), attempts))?,
        };
    let mut found: Vec<Vec<Diagnostic>> = Vec::new();
    for (expectation, Attempt { plan, mut findings }) in expectations.iter_mut().zip(attempts) {
        expectation.proof = plan;
        findings.extend(
            expectation.baseline.into_iter().flat_map(|before| expectation.differences(before)),
        );
        found.push(findings);
    }
    // A plan that does nothing cannot do more than the one before it.
    let needs_baseline = |own: &Expectation<'_>| {
        own.open.is_some() && own.baseline.is_none() && !own.proof.as_ref().is_some_and(is_empty)
    };
    let is_proved = |found: &[Vec<Diagnostic>]| found.iter().all(Vec::is_empty);
    let is_settled = is_proved(&found) && !expectations.iter().any(needs_baseline);
    if let Some(trial) = trial.take_if(|_| is_settled) {
        return trial.keep().map(|()| Vec::new());
    }

    trial.into_iter().try_for_each(|trial| take_back(environments, trial))?;
    let baselines = in_each_root(environments, expectations, |own, root| {
        let plan =
            || root.session.clean_plan(&own.workspace, &[], Refresh::No, "to see what was pending");
        needs_baseline(own).then(plan)
    });
    for ((expectation, findings), baseline) in expectations.iter().zip(&mut found).zip(baselines) {
        match (baseline.flatten(), &expectation.workspace.environment) {
            (None, _) => {}
            (Some(Ok(before)), _) => findings.extend(expectation.differences(&before)),
            (Some(Err(error)), Some(environment)) if !expectation.workspace.is_chosen => {
                *findings = vec![unplannable(environment, &error)];
            }
            (Some(Err(error)), _) => return Err(error.about("without the change")),
        }
    }
    environments.repository.interrupts.check()?;
    if is_proved(&found) {
        try_out(environments, files, reached)?.keep()?;
    }
    let scoped = expectations.iter().zip(found).flat_map(|(expectation, findings)| {
        let scope = environments.scope_of(&expectation.workspace);
        findings.into_iter().map(move |finding| scope.of(finding))
    });
    Ok(scoped.collect())
}

impl Expectation<'_> {
    fn differences(&self, before: &Plan) -> Vec<Diagnostic> {
        let rename = |path: &_| self.addresses.apply(path);
        let clock = self.open.map_or(Clock::Unread, |root| Clock::of(&root.config));
        self.proof.iter().flat_map(|after| differences(before, after, &rename, clock)).collect()
    }
}

/// Roots run side by side. So do the states of one root, unless they need files of their own.
fn in_each_root<R: Send>(
    environments: &Environments<'_>,
    expectations: &[Expectation<'_>],
    work: impl Fn(&Expectation<'_>, &OpenRoot<'_>) -> R + Sync,
) -> Vec<Option<R>> {
    let groups: Vec<_> = expectations.chunk_by(|a, b| a.root.dir() == b.root.dir()).collect();
    let one = |own: &Expectation<'_>| own.open.map(|root| work(own, root));
    let in_root = |group: &&[Expectation<'_>]| match group[0].open {
        Some(root) if group.iter().all(|own| own.scripted.is_empty()) => {
            root.session.side_by_side(group, one)
        }
        _ => group.iter().map(one).collect(),
    };
    environments.repository.jobs.side_by_side(&groups, in_root).into_iter().flatten().collect()
}

pub(in crate::run) fn try_out<'r>(
    environments: &Environments<'r>,
    files: &[FileChange],
    reached: &[&Root],
) -> Result<Trial<'r>> {
    let repository = environments.repository;
    let origin = repository.project.origin();
    for root in environments.roots.iter().filter(|root| !root.workspaces.is_empty()) {
        root.session.check_unchanged(&root.config)?;
    }
    let modules = reached.iter().flat_map(|root| root.view.config.modules());
    let folders =
        modules.map(|(_, module)| &*module.dir).chain(reached.iter().map(|root| root.dir()));
    let local_states = reached.iter().flat_map(|root| root.local_states.values());
    let watched = Watched {
        folders: folders.map(|dir| origin.within_top(dir)).collect(),
        states: versions(environments.workspaces().filter_map(|(_, own)| own.state.as_ref())),
        local_states: local_states.map(|file| origin.within_top(file)).collect(),
        roots: reached.iter().map(|root| root.name.clone()).collect(),
    };
    repository.top.try_out(&repository.within_top(files), watched)
}

fn plan_all(
    environments: &Environments<'_>,
    files: &[FileChange],
    expectations: &[Expectation<'_>],
) -> Result<Vec<Attempt>> {
    // The engine keeps the entries of the old calls, so an undo needs no second `get`. This one is
    // for the user's own `.terraform`; any other catches up in its plan.
    let own = environments.workspaces().find(|(root, _)| root.dir() == Path::new(""));
    if let Some((root, workspace)) = own.filter(|_| files.iter().any(adds_a_call)) {
        root.session.engine.get(&StateAccess { backend: None, ..workspace.access.clone() })?;
    }
    let attempts = in_each_root(environments, expectations, attempt);
    environments.repository.interrupts.check()?;
    let outcome = |(attempt, own): (Option<Result<Attempt>>, &Expectation<'_>)| match (
        attempt,
        &own.workspace.environment,
    ) {
        (Some(Err(error)), Some(environment)) if !own.workspace.is_chosen => {
            Ok(Attempt { plan: None, findings: vec![unplannable(environment, &error)] })
        }
        (attempt, _) => attempt.unwrap_or(Ok(Attempt { plan: None, findings: Vec::new() })),
    };
    attempts.into_iter().zip(expectations).map(outcome).collect()
}

fn attempt(expectation: &Expectation<'_>, root: &OpenRoot<'_>) -> Result<Attempt> {
    let (Expectation { scripted, moves, .. }, session) = (expectation, &root.session);
    let workspace = &with_renamed_flags(expectation);
    let Planned { plan, errors } =
        session.plan(workspace, scripted, Refresh::No, "to prove the change")?;
    let Some(mut plan) = plan.filter(|_| errors.is_empty()) else {
        return Ok(Attempt { plan: None, findings: session.findings(&errors) });
    };
    for (old, new) in expectation.addresses.renamed().collect::<Vec<_>>().into_iter().rev() {
        if let Definition::Output(old) = old {
            plan.take_output_for(new, old);
        }
    }
    let mut findings = missing_moves(&plan, moves);
    if findings.is_empty() {
        let config = session.config()?;
        let (blocks, finder) =
            (MoveSet::of(&config), OldCodeFinder::of_session(session, &config, root.base())?);
        let mut evidence = finder.evidence(workspace, &plan)?;
        if !matches!(root.base(), Some(Base::None)) {
            doubt_resized_lists(&plan, moves, &mut evidence.origins);
        }
        let (files, origins) = (Some(&config), Some(&evidence.origins));
        let options = matcher::Options {
            files,
            origins,
            blocks: Some(&blocks),
            ..matcher::Options::default()
        };
        // A loss is either the change's doing, which the comparison finds, or was pending anyway.
        let losses = plan.changes.iter().filter(|change| change.action.loses_object());
        let allow_destroy = losses.map(|change| Pattern::Exact(change.origin().clone())).collect();
        let policy = Policy { allow_destroy, ..Policy::default() };
        let around = Surroundings {
            state: workspace.state.as_ref(),
            if_empty: IfEmpty::Pass,
            ..Surroundings::default()
        };
        findings = verifier::judge(&plan, &options, around, &policy).findings;
    }
    Ok(Attempt { plan: Some(plan), findings })
}

/// A list that has grown or shrunk since the last apply may have done so at its front.
fn doubt_resized_lists(plan: &Plan, moves: &[Move], origins: &mut Origins) {
    let left: HashSet<_> = moves.iter().filter_map(|it| it.from.repeated_block()).collect();
    for block in &matcher::resized_blocks(plan) & &left {
        if origins.old_items.as_ref().is_none_or(|old| *old.of(&block) == ItemList::Unknown) {
            let doubt =
                "its list has another length than at the last apply, and no old code has that list";
            origins.doubts.lists.entry(block).or_insert_with(|| doubt.into());
        }
    }
}

/// The variables of the root that get new names keep the values that `--var` gives them.
fn with_renamed_flags(Expectation { workspace, addresses, .. }: &Expectation<'_>) -> Workspace {
    let mut workspace = workspace.clone();
    for (old, new) in addresses.renamed() {
        let Definition::Variable(old) = old else { continue };
        for word in &mut workspace.access.variables {
            if let Some(value) =
                word.to_str().and_then(|it| it.strip_prefix(&format!("-var={old}=")))
            {
                *word = flag("var", format!("{new}={value}"));
            }
        }
    }
    workspace
}

/// If someone has applied the change meanwhile, the old code would destroy what they moved.
pub(in crate::run) fn take_back(environments: &Environments<'_>, trial: Trial<'_>) -> Result<()> {
    environments.repository.interrupts.resume();
    let now =
        environments.side_by_side(|root, workspace| root.session.engine.state(&workspace.access));
    let now: Result<Vec<_>> = now.into_iter().collect();
    if now.is_ok_and(|now| versions(now.iter().flatten()) != trial.watched().states)
        || trial.has_local_state_changed()
    {
        return Err(recovery::left("a state has changed meanwhile", &trial.leave()));
    }
    trial.undo().map_err(|(cause, remains)| recovery::left(cause, &remains))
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
