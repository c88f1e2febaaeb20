//! Finds, proves and delivers the moves of every environment that the user's edit reaches.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::reach::{self, Reached};
use super::request::Request;
use super::skipped;
use crate::diagnostic::{Code, Diagnostic};
use crate::engine::Refresh;
use crate::error::Result;
use crate::importer::ImportRule;
use crate::matcher::ProofFeedback;
use crate::moves::MoveSet;
use crate::report::{Migration, Scope, Scoped};
use crate::run::deliver::{self, Delivery, Mode};
use crate::run::environments::{Environments, Named, OpenRoot};
use crate::run::old_code::OldCodeFinder;
use crate::run::other_roots::{Group, OtherRoot};
use crate::run::planner::Planner;
use crate::run::repository::Repository;
use crate::run::settings::Settings;
use crate::run::solution::{Ask, Solution};
use crate::run::type_changes::may_change_type;
use crate::run::workspaces::Workspace;
use crate::run::{across, first_proof, snapshot_policy};
use crate::workdir::Sharing;

/// By the folder of the root.
type Solutions = BTreeMap<PathBuf, Vec<Solution>>;

pub(super) fn with_engine(settings: &Settings<'_>, request: &Request<'_>) -> Result<Migration> {
    settings.check_plan_is_whole()?;
    let repository = &Repository::open(settings, Sharing::WithOtherRoots)?.with_unit_sources();
    request.destination.check(&repository.workdir)?;
    let mut environments = Environments::asked_about(repository, Named::OnlySupplyInputs)?;
    let others = OtherRoot::all(repository, &request.also)?;
    if !others.is_empty() {
        // Code that has left the root has left each of its states.
        environments.open(&[&repository.own_root()])?;
    }
    let (mut solutions, mut notes) = (Solutions::new(), Vec::new());
    solve_new(&mut environments, (request, &others), &mut solutions, &mut notes)?;
    let Reached { to_plan, served, edited } =
        reach::find(&environments, &solutions, (request, &others))?;
    notes.extend(repository.note_on_stateless(&edited));
    if environments.blocked.is_empty() && environments.open(&to_plan.iter().collect::<Vec<_>>())? {
        solve_new(&mut environments, (request, &others), &mut solutions, &mut notes)?;
    }
    let predictions = skipped::solve(&mut environments, request, &mut solutions)?;
    let (engine, mut coverage) = (
        environments.engine_name(),
        environments.coverage_with(&served.iter().collect::<Vec<_>>()),
    );
    if !environments.blocked.is_empty() {
        let findings = environments.findings().map(Scoped::from).collect();
        return Ok(Migration {
            engine,
            plans: environments.plans_made(),
            findings,
            environments: coverage,
            ..Migration::default()
        });
    }
    if request.also.is_empty() {
        let baselines: Vec<_> =
            solutions.values().flatten().map(|solution| &solution.baseline).collect();
        ImportRule::check_all(&request.import_ids, &baselines)?;
    }

    let (scope_of, mut prepared) =
        (|workspace: &Workspace| environments.scope_of(workspace), Vec::new());
    for root in environments.roots.iter().filter(|root| !root.workspaces.is_empty()) {
        let (OpenRoot { session, config, existing, .. }, own) =
            (root, solutions.remove(root.dir()).unwrap_or_default());
        let has_other_states = !environments.is_whole(root.dir()) && root.has_other_states();
        let placement = request.destination.placement(
            repository,
            &session.root,
            config,
            root.has_several_states(),
        )?;
        let delivery = Delivery::new(
            repository,
            &session.root,
            (config, existing),
            &request.destination,
            placement,
        )?;
        prepared.push(delivery.with_session(session, has_other_states).prepare(
            own,
            &request.policy,
            &scope_of,
        )?);
    }
    for predicted in &predictions {
        let Some(own) = solutions.remove(predicted.root.dir()) else { continue };
        let (root, config, existing) =
            (&predicted.root, &predicted.config, MoveSet::of(&predicted.config));
        let placement = request.destination.placement(repository, root, config, own.len() > 1)?;
        let delivery =
            Delivery::new(repository, root, (config, &existing), &request.destination, placement)?;
        prepared.push(delivery.prepare(own, &request.policy, &scope_of)?);
    }
    let is_idle = prepared.is_empty();
    let mut report =
        deliver::write(repository, &request.destination, prepared, request.policy.guesses)?;
    for line in &mut coverage {
        let Some(found) = report.environments.iter().find(|own| own.name == line.name) else {
            continue;
        };
        line.summary = found.summary;
        if line.standing == crate::report::Standing::Read {
            line.standing = found.standing;
        }
    }
    report.notes.splice(0..0, snapshot_policy::summed_up(notes));
    let elsewhere: usize = others.iter().map(|other| other.session.engine.plans_made()).sum();
    let (plans, proved) = (environments.plans_made() + elsewhere, report.proved || is_idle);
    Ok(Migration { engine, plans, proved, environments: coverage, ..report })
}

/// Solves the environments that have been opened since the last call.
fn solve_new(
    environments: &mut Environments<'_>,
    (request, others): (&Request<'_>, &[OtherRoot<'_>]),
    solutions: &mut Solutions,
    notes: &mut Vec<Diagnostic>,
) -> Result<()> {
    let repository = environments.repository;
    environments.require_inputs();
    if !environments.blocked.is_empty() {
        return Ok(());
    }
    let is_new = |workspace: &Workspace| {
        solutions.values().flatten().all(|own| own.workspace.title() != workspace.title())
    };
    for root in environments.roots.iter_mut().filter(|root| !root.workspaces.is_empty()) {
        let placement = request.destination.placement(
            repository,
            &root.session.root,
            &root.config,
            root.has_several_states(),
        )?;
        // A preview proves its blocks in the root, and so need not keep other runs out.
        if !placement.is_empty()
            && (request.destination.mode == Mode::Write || request.destination.out.is_some())
        {
            repository.lock(Sharing::Exclusive)?;
            root.session.placement = placement;
        }
        for workspace in root.workspaces.iter().filter(|workspace| is_new(workspace)) {
            if request.also.is_empty() {
                root.new_root(repository.settings.empty_state).require_state(workspace)?;
            }
            if request.destination.keeps_files() {
                notes.extend(snapshot_policy::ensure(&root.session, workspace, &root.existing)?);
            }
        }
    }
    let solve = |root: &OpenRoot<'_>| {
        let new: Vec<_> =
            root.workspaces.iter().filter(|workspace| is_new(workspace)).cloned().collect();
        let outcomes = if others.is_empty() || !root.dir().as_os_str().is_empty() {
            solve_root(root, &new, request)
        } else {
            new.iter().map(|workspace| solve_across(root, workspace, others, request)).collect()
        };
        (root.dir().to_owned(), new.into_iter().zip(outcomes).collect::<Vec<_>>())
    };
    let solved = match request.ask {
        Some(_) => environments.roots.iter().map(solve).collect(),
        None => repository.jobs.side_by_side(&environments.roots, solve),
    };
    for (dir, outcomes) in solved {
        for (workspace, outcome) in outcomes {
            match outcome {
                Ok(solution) => solutions.entry(dir.clone()).or_default().push(solution),
                Err(error) => environments.fail(&workspace, error)?,
            }
        }
    }
    Ok(())
}

/// One workspace of the command's own root, together with its namesakes.
fn solve_across(
    root: &OpenRoot<'_>,
    workspace: &Workspace,
    others: &[OtherRoot<'_>],
    request: &Request<'_>,
) -> Result<Solution> {
    let own = (&root.session.root, Some(&root.session));
    let group = Group::new(own, (workspace, !root.has_several_states()), others)?;
    let solve_own = || solve_root(root, std::slice::from_ref(workspace), request).remove(0);
    across::solve(&group, &request.across(), &solve_own)
}

/// The first plans run side by side. The proofs cannot, since each needs a file in the folder.
fn solve_root(
    root: &OpenRoot<'_>,
    workspaces: &[Workspace],
    request: &Request<'_>,
) -> Vec<Result<Solution>> {
    let OpenRoot { session, config, existing, .. } = root;
    let planner = |workspace| {
        Planner::new(session, config, existing, workspace)
            .with_import_ids(&request.import_ids)
            .with_policy(&request.policy)
            .with_route(request.destination.route())
    };
    if workspaces.is_empty() {
        return Vec::new();
    }
    let finder = match OldCodeFinder::of_session(session, config, root.base()) {
        Ok(finder) => finder,
        Err(error) => return workspaces.iter().map(|_| Err(error.clone())).collect(),
    };
    let mut planners: Vec<_> = workspaces.iter().map(planner).collect();
    let is_left_to_code =
        request.pairs.is_empty() && request.also.is_empty() && request.import_ids.is_empty();
    let at_once = |(planner, workspace)| {
        let solve = || first_proof::solve(root, workspace, &finder, &request.ignore, planner);
        is_left_to_code.then(solve)?.transpose()
    };
    let solved: Vec<_> = planners.iter_mut().zip(workspaces).map(at_once).collect();
    let jobs: Vec<_> = workspaces.iter().zip(solved.iter().map(Option::is_none)).collect();
    let can_overlap = !planners.iter().any(Planner::parks);
    let first_plans = session.side_by_side(&jobs, |&(workspace, is_open)| {
        (can_overlap && is_open)
            .then(|| session.plan(workspace, &[], Refresh::No, "to see what changes"))
            .transpose()
    });
    let solve = |((mut planner, workspace), first): ((Planner<'_>, &Workspace), Result<_>)| {
        let baseline = planner.plan_baseline(workspace, first?)?;
        let options = request.options(config, workspace, &baseline.0)?;
        let ask = request.ask.map(|ask| {
            move |question: &_| {
                workspace.access.label.iter().for_each(|name| {
                    session.settings.progress.announce(&format!("this is about {name}"));
                });
                session.interrupts.allowing(|| ask(question))
            }
        });
        planner.solve(
            workspace.clone(),
            baseline,
            &finder,
            &options,
            existing,
            ask.as_ref().map(|ask| ask as Ask<'_>),
        )
    };
    let all = planners.into_iter().zip(workspaces).zip(first_plans).zip(solved);
    all.map(|(job, solved)| solved.unwrap_or_else(|| solve(job))).collect()
}

/// With no engine, nothing is proved.
pub(super) fn from_saved_plans(
    settings: &Settings<'_>,
    request: &Request<'_>,
) -> Result<Migration> {
    let repository = Repository::read_if_code(settings)?;
    let (workdir, root, destination) =
        (&repository.workdir, repository.own_root(), &request.destination);
    destination.check(workdir)?;
    let plans = settings.saved_plans(workdir, &request.plans)?;
    let _lock =
        (destination.mode == Mode::Write).then(|| repository.lock_for_root(&root)).transpose()?;
    let config = settings.files(workdir)?;
    let existing = MoveSet::of(&config);
    let placement =
        destination.placement(&repository, &root, &config, root.known_environments().len() > 1)?;
    let delivery = Delivery::new(&repository, &root, (&config, &existing), destination, placement)?;
    let finder =
        OldCodeFinder::new(workdir, &config, settings.dialect(workdir), settings.base.as_ref())?;
    let mut solutions = Vec::new();
    for (workspace, plan) in plans {
        let mut options = request.options(&config, &workspace, &plan)?;
        let mut solution = Solution::unproved(workspace, plan, &finder, &options, &existing)?;
        if let Some(ask) = request.ask {
            solution.consult(ask, &mut options, &ProofFeedback::default(), &existing)?;
        }
        solutions.push(solution);
    }
    if let Some(finding) = reach::beyond_saved_plans(&root, &solutions) {
        return Ok(Migration { findings: vec![finding.into()], ..Migration::default() });
    }
    let help = solutions.iter().any(may_change_type).then_some(
        "if an object has a new type, run this without --plan, which can import it under that",
    );
    let are_several = solutions.len() > 1;
    let scope_of = |own: &Workspace| Scope {
        workspace: are_several.then(|| own.name.as_str().into()),
        environment: None,
    };
    let prepared = delivery.prepare(solutions, &request.policy, &scope_of)?;
    let mut report =
        deliver::write(&repository, destination, vec![prepared], request.policy.guesses)?;
    let message = "made from a saved plan, so the result is not proved by a second plan";
    let note = Diagnostic::new(Code::NotProved, message);
    report.notes.push(Diagnostic { help: help.map(Into::into), ..note });
    report.environments.clear();
    Ok(report)
}
