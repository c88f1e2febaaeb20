//! `tfmoved convert`.

use crate::address::Path;
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::edit::FileChange;
use crate::emitter::{self, Grouping, Share};
use crate::engine::{Planned, Refresh};
use crate::error::{Error, Result};
use crate::migration::baseline;
use crate::migration::deliver::{Delivery, Destination, Mode, NO_SHARED_BLOCK};
use crate::migration::session::Session;
use crate::migration::settings::Settings;
use crate::migration::solution::Solution;
use crate::migration::workspaces::Workspace;
use crate::moves::MoveSet;
use crate::plan::{Action, Plan};
use crate::refactor::convert::{self, Conversion, CustomKey, Selection};
use crate::report::{Migration, Rewrite, Scoped};
use crate::semantic::Config;
use crate::text::BOM;
use crate::verifier::Policy;
use crate::workdir::Trial;

pub(crate) struct Request {
    /// Empty for `--all`.
    pub blocks: Vec<Path>,
    pub key: Option<CustomKey>,
    pub destination: Destination,
}

pub(crate) fn run(settings: &Settings<'_>, request: &Request) -> Result<Rewrite> {
    let session = Session::open_for_planning(settings)?;
    let (workspaces, unchecked) = session.workspaces()?;
    let config = session.config()?;
    session.workdir.check_unchanged(&config, session.engine.reads_tofu_files()?).map_err(|_| {
        Error::new("the configuration comes from Terragrunt's source, which is not in this folder")
            .next("edit it there by hand, then run `tfmoved generate` here")
    })?;
    let wanted: Vec<Path> = request.blocks.iter().map(Path::without_keys).collect();
    let selection = convert::select(&config, &wanted)?;
    let is_refused = |refusals: &[Diagnostic]| !wanted.is_empty() && !refusals.is_empty();
    if selection.groups.is_empty() || is_refused(&selection.refusals) {
        return Ok(unchanged(&session, selection.refusals));
    }

    let probed = probe(&session, &workspaces, &selection, request.key.as_ref())?;
    let mut conversion = convert::decide(
        &config,
        &selection,
        &probed.iter().collect::<Vec<_>>(),
        request.key.as_ref(),
    )?;
    if conversion.changes.is_empty() || is_refused(&conversion.refusals) {
        return Ok(unchanged(&session, conversion.refusals));
    }
    conversion.changes.iter_mut().try_for_each(|change| keep_formatted(&session, change))?;

    let existing = MoveSet::of(&config);
    let (mut baselines, mut solutions) = (Vec::new(), Vec::new());
    for ((workspace, plan), renaming) in
        workspaces.into_iter().zip(probed).zip(&conversion.renamings)
    {
        let baseline = without_probes(&session, &workspace, plan)?;
        let mut solution = Solution::new(workspace, after_rewrite(&baseline, renaming));
        solution.emission = emitter::emit(
            renaming.moves(&baseline),
            solution.scene(Some(&config), &existing),
            Grouping::Fewest,
        );
        baselines.push(baseline);
        solutions.push(solution);
    }
    let obstacles = obstacles(&solutions, &config, &existing, request);
    if !obstacles.is_empty() {
        return Ok(unchanged(&session, obstacles));
    }

    let delivery =
        Delivery::new(&session.workdir, Some(&session), &config, &existing, &request.destination)?;
    let mut notes = Vec::from_iter(unchecked);
    let mut trial = None;
    if request.destination.mode == Mode::Write {
        for solution in &solutions {
            notes.extend(baseline::ensure(&session, &solution.workspace, &existing)?);
        }
        session.check_unchanged(&config)?;
        trial = Some(session.workdir.try_out(&conversion.changes)?);
        let differences = prove(&session, &mut solutions, &baselines, &conversion)?;
        if !differences.is_empty() {
            return Ok(unchanged(&session, differences));
        }
        session.interrupts.check()?;
    }
    let changes = std::mem::take(&mut conversion.changes);
    let mut migration =
        delivery.with_rewrite(changes).deliver(solutions, None, &Policy::default())?;
    migration.proved = trial.map(Trial::keep).transpose()?.is_some();
    migration.notes.splice(0..0, notes);
    Ok(report(migration, conversion, &baselines))
}

fn unchanged(session: &Session<'_>, reasons: Vec<Diagnostic>) -> Rewrite {
    let (engine, plans) = (Some(session.engine.name.clone()), session.engine.plans_made());
    let findings = reasons.into_iter().map(Scoped::from).collect();
    let migration = Migration { engine, plans, findings, ..Migration::default() };
    Rewrite { converted: Vec::new(), pending: 0, migration }
}

fn report(mut migration: Migration, conversion: Conversion, baselines: &[Plan]) -> Rewrite {
    let entries = || baselines.iter().flat_map(|plan| plan.live().chain(&plan.outputs_as_changes));
    let pending = entries().filter(|change| change.action != Action::Keep).count();
    migration.summary.created +=
        entries().filter(|change| change.action == Action::Create && !change.is_output()).count();
    migration.notes.extend(conversion.notes);
    if pending > 0 {
        let message = format!(
            "{} pending before the conversion, and just the same after it",
            counted(pending, "change")
        );
        migration.notes.push(Diagnostic::new(Code::Pending, message));
    }
    let losses = baselines.iter().flat_map(Plan::live).filter(|c| c.action.loses_object());
    migration.notes.extend(losses.map(|change| {
        let message = format!("{} was already going to be DESTROYED, and still is", change.address);
        Diagnostic::new(Code::PendingLoss, message).about(&change.address)
    }));
    if !migration.proved {
        let message = "a dry run changes no file, so the rewrite is not proved by a plan";
        migration.notes.push(Diagnostic::new(Code::NotProved, message));
    }
    migration.findings.extend(conversion.refusals.into_iter().map(Scoped::from));
    Rewrite { converted: conversion.converted, pending, migration }
}

/// The plan of each workspace as things are, with the values of the lists in it.
fn probe(
    session: &Session<'_>,
    workspaces: &[Workspace],
    selection: &Selection<'_>,
    key: Option<&CustomKey>,
) -> Result<Vec<Plan>> {
    let probes = convert::probes(selection, key);
    let _files = probes
        .iter()
        .map(|(dir, text)| session.workdir.temporary(dir, text))
        .collect::<Result<Vec<_>>>()?;
    session.side_by_side(workspaces, |workspace| {
        session.clean_plan(workspace, &[], Refresh::No, "to read the lists")
    })
}

/// A probe in a module makes data sources that depend on that module wait for the apply. If any
/// waits, the plan is made again without the probes.
fn without_probes(session: &Session<'_>, workspace: &Workspace, mut plan: Plan) -> Result<Plan> {
    let (probes, others): (Vec<_>, Vec<_>) = plan
        .changes
        .iter()
        .cloned()
        .partition(|change| change.address.resource().name.is_temporary());
    if probes.iter().any(|probe| !probe.address.module().is_empty())
        && others.iter().any(|change| change.action == Action::Read)
    {
        return session.clean_plan(workspace, &[], Refresh::No, "to see what is pending");
    }
    plan.set_changes(others);
    Ok(plan)
}

/// The plan as it would be after the rewrite with no blocks, as far as the emitter looks.
fn after_rewrite(plan: &Plan, renaming: &convert::Renaming) -> Plan {
    let mut changes = plan.changes.clone();
    for change in changes
        .iter_mut()
        .filter(|change| renaming.apply(change.address.path()) != *change.address.path())
    {
        change.action = if change.exists() && change.address.is_managed() {
            Action::Delete
        } else {
            change.action
        };
    }
    changes.retain(|change| change.exists() && change.address.is_managed());
    let mut plan = plan.clone();
    plan.set_changes(changes);
    plan
}

/// A conversion lands whole, so anything that leaves a move unmade stops it.
fn obstacles(
    solutions: &[Solution],
    config: &Config,
    existing: &MoveSet,
    request: &Request,
) -> Vec<Diagnostic> {
    let shares: Vec<Share<'_>> =
        solutions.iter().map(|solution| solution.share(config, existing)).collect();
    let conflicts = emitter::merge(&shares)
        .conflicts
        .into_iter()
        .filter(|_| request.destination.script.is_none());
    let conflicts = conflicts.map(|conflict| conflict.help(NO_SHARED_BLOCK));
    solutions
        .iter()
        .flat_map(|solution| &solution.emission.obstacles)
        .map(|(_, finding)| finding.clone())
        .chain(conflicts)
        .collect()
}

/// What the rewritten files plan that the original ones did not.
fn prove(
    session: &Session<'_>,
    solutions: &mut [Solution],
    baselines: &[Plan],
    conversion: &Conversion,
) -> Result<Vec<Diagnostic>> {
    let mut differences = Vec::new();
    for ((solution, baseline), renaming) in
        solutions.iter_mut().zip(baselines).zip(&conversion.renamings)
    {
        let Planned { plan, errors } = session.plan(
            &solution.workspace,
            &solution.emission.blocks,
            Refresh::No,
            "to prove the rewrite",
        )?;
        differences.extend(session.findings(&errors));
        if let Some(plan) = plan.filter(|_| errors.is_empty()) {
            differences.extend(convert::compare(baseline, &plan, renaming));
            solution.proof = Some(plan);
        }
    }
    Ok(differences)
}

/// `for_each` is longer than `count`, so neighbouring lines of a tidy file need aligning again.
fn keep_formatted(session: &Session<'_>, change: &mut FileChange) -> Result<()> {
    let (Some(before), Some(after)) = (&change.before, &mut change.after) else { return Ok(()) };
    let formatted = |text: &str| {
        let (mark, rest) = text.split_at(if text.starts_with(BOM) { BOM.len_utf8() } else { 0 });
        session.engine.format(rest).map(|rest| format!("{mark}{rest}"))
    };
    if formatted(before)? == *before {
        *after = formatted(after)?;
    }
    Ok(())
}
