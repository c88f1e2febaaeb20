//! The blocks of a skipped environment, from its old and its new code and variable files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use foldhash::HashSet;

use super::reach::old_code;
use super::request::Request;
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::error::Result;
use crate::moves::{MoveSet, implied_target};
use crate::plan::Change;
use crate::plan::Plan;
use crate::project::{Prediction, Project, Succession};
use crate::run::environments::Environments;
use crate::run::old_code::OldCodeFinder;
use crate::run::prediction::Predicted;
use crate::run::solution::Solution;
use crate::run::workspaces::Workspace;
use crate::semantic::eval::Evaluator;

/// Adds a solution for each. One whose files do not give its keys stops the change.
pub(super) fn solve(
    environments: &mut Environments<'_>,
    request: &Request<'_>,
    solutions: &mut BTreeMap<PathBuf, Vec<Solution>>,
) -> Result<Vec<Predicted>> {
    let repository = environments.repository;
    if environments.skipped.is_empty() || !environments.blocked.is_empty() {
        return Ok(Vec::new());
    }
    let witness = environments.roots.iter().find_map(|open| {
        let changes = solutions.get(open.dir())?.iter().flat_map(|own| own.baseline.live());
        Some((
            &open.session.root,
            changes.filter(|it| it.exists()).map(Change::origin).collect::<Vec<_>>(),
        ))
    });
    let old = old_code(repository, witness.as_ref().map(|(root, objects)| (*root, &**objects)))?;
    let mut predictions = Vec::new();
    for environment in environments.skipped.clone() {
        let predicted = Predicted::new(repository, environment.clone())?;
        let plan = match old.as_ref().map(|old| plan(old, &predicted)).transpose()? {
            Some(Ok(plan)) => plan,
            unknown => {
                let cause = unknown
                    .and_then(Result::err)
                    .unwrap_or("there is no old code to tell its addresses from".into());
                let message = format!("{} is skipped, and {cause}", environment.name);
                let help = "give it its `var_files` in tfmoved.toml and the old code with --base, or have someone who can plan it run this";
                environments.block_skipped(
                    environment,
                    Diagnostic::new(Code::UnknownInputs, message).help(help),
                );
                continue;
            }
        };
        let (config, workspace) = (&predicted.config, Workspace::unread(environment.clone()));
        let finder = OldCodeFinder::new(
            &predicted.sources,
            config,
            predicted.root.view.dialect,
            repository.settings.base.as_ref(),
        )?;
        let options = request.options(config, &workspace, &plan)?;
        let solution =
            Solution::unproved(workspace, plan, &finder, &options, &MoveSet::of(config))?;
        solutions.entry(environment.dir).or_default().push(solution);
        predictions.push(predicted);
    }
    Ok(predictions)
}

/// The plan without new blocks, if the old code was applied. The inner error says what is unknown.
fn plan(old: &Project, predicted: &Predicted) -> Result<Result<Plan, String>> {
    let (config, existing) =
        (old.view_of(predicted.root.dir()).config, MoveSet::of(&predicted.config));
    let evaluator = Evaluator::new(&config).with_inputs(old.inputs(&predicted.environment)?);
    let (before, after) = (Prediction::of(&config, &evaluator), predicted.addresses());
    let succession = Succession::new(&config, &predicted.config, &existing);
    let is_unknown = |block: &&crate::address::Path| {
        let mut unknown =
            before.unknown.iter().chain(&after.unknown).map(crate::address::Path::without_keys);
        unknown.any(|path| block.starts_with(&path))
    };
    if let unknown @ [_, ..] = &succession.doubtful().filter(is_unknown).collect::<Vec<_>>()[..] {
        return Ok(Err(format!(
            "its code and variable files do not give the keys of {}",
            listed(unknown)
        )));
    }
    let is_known = |address: &&crate::address::Address| {
        address.is_managed() && !is_unknown(&&address.path().without_keys())
    };
    let mut unfilled: HashSet<_> = after.instances.iter().filter(is_known).collect();
    let mut objects = Vec::new();
    for object in before.instances.iter().filter(is_known) {
        let goals = [Some(existing.route(object).end), implied_target(object)];
        objects.push((Some(object), goals.iter().flatten().find_map(|goal| unfilled.take(goal))));
    }
    let created = after.instances.iter().filter(|address| unfilled.contains(address));
    Plan::of_addresses(objects.into_iter().chain(created.map(|address| (None, Some(address)))))
        .map(Ok)
}
