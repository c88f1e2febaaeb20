//! Where the old and the new code say what moves, the first plan can be the proof.
//!
//! The pairs come from a [`Forecast`], by the usual rules. They take nothing from the proof, in
//! which every id follows the very moves that are in question.

use super::environments::OpenRoot;
use super::forecast::{Forecast, bears_out};
use super::old_code::OldCodeFinder;
use super::planner::Planner;
use super::solution::Solution;
use super::workspaces::Workspace;
use crate::engine::{Planned, Refresh};
use crate::error::Result;
use crate::graph::Origins;
use crate::graph::items::ItemList;
use crate::graph::old_code::keyed_blocks;
use crate::matcher::Options;
use crate::moves::Move;
use crate::plan::Plan;
use crate::semantic::eval::Inputs;
use crate::values::IgnoreRule;
use crate::verifier::{self, IfEmpty, Policy, Surroundings};

/// The solution, if one plan settles it. A plan that does not is left with the `planner`, which
/// need not make it again.
pub(crate) fn solve(
    root: &OpenRoot<'_>,
    workspace: &Workspace,
    finder: &OldCodeFinder<'_>,
    ignore: &[IgnoreRule],
    planner: &mut Planner<'_>,
) -> Result<Option<Solution>> {
    let options = Options { files: Some(&root.config), ignore, ..Options::default() };
    let predicted = predict(root, workspace, finder, &options);
    let Some(mut solution) = predicted.filter(|it| planner.needs_only(&it.emission.blocks)) else {
        return Ok(None);
    };
    let blocks = &solution.emission.blocks;
    let Ok(outcome) = root.session.plan(workspace, blocks, Refresh::Yes, "to prove the moves")
    else {
        // The plan without blocks says what is wrong, in words about the user's own code.
        return root.session.interrupts.check().map(|()| None);
    };
    match outcome {
        Planned { plan: Some(proof), errors }
            if errors.is_empty() && proves(&proof, &solution, root, finder, &options)? =>
        {
            solution.emission.as_blocks.iter_mut().for_each(|pair| pair.edits = Box::default());
            Ok(Some(Solution { proof: Some(proof), ..solution }))
        }
        other => {
            planner.remember(solution.emission.blocks, other);
            Ok(None)
        }
    }
}

/// Only if every object has a known place, and blocks can take it there.
fn predict(
    root: &OpenRoot<'_>,
    workspace: &Workspace,
    finder: &OldCodeFinder<'_>,
    options: &Options<'_>,
) -> Option<Solution> {
    let sources = root.session.sources().ok().filter(|_| !root.existing.has_guesses())?;
    let forecast = Forecast::new(root, workspace, &sources)?;
    let (destroyed, created) = forecast.turnover();
    if destroyed == 0 || destroyed != created {
        return None;
    }
    let solution =
        Solution::unproved(workspace.clone(), forecast.plan()?, finder, options, &root.existing)
            .ok()?;
    let Solution { pairing, emission, evidence, .. } = &solution;
    let is_sure = |pair: &Move| {
        !pair.is_guess() && !pair.changes_type() && has_old_code(pair, &evidence.origins)
    };
    let is_whole = pairing.leftovers.is_empty()
        && pairing.created.is_empty()
        && emission.needs_state_mv.is_empty()
        && emission.obstacles.is_empty();
    (is_whole && emission.as_blocks.iter().all(is_sure)).then_some(solution)
}

/// Whether the old code is believed for every list on the way to the object.
fn has_old_code(pair: &Move, origins: &Origins) -> bool {
    origins.old_items.as_ref().is_some_and(|items| {
        keyed_blocks(&pair.from).all(|(block, _)| {
            *items.of(&block) != ItemList::Unknown && origins.doubt(&block).is_none()
        })
    })
}

/// Whether a plan makes just the predicted moves, does nothing else, and passes `verify`.
fn proves(
    proof: &Plan,
    solution: &Solution,
    root: &OpenRoot<'_>,
    finder: &OldCodeFinder<'_>,
    options: &Options<'_>,
) -> Result<bool> {
    let Solution { workspace, baseline: forecast, emission, .. } = solution;
    let kept = forecast.live().filter(|it| it.is_kept()).map(|it| (it.origin(), &it.address));
    let mut places = kept.chain(emission.as_blocks.iter().map(|pair| (&pair.from, &pair.to)));
    if !bears_out((proof, Inputs::of_plan(proof)), forecast, &root.config)
        || !places.all(|(from, to)| proof.change(to.path()).is_some_and(|it| it.origin() == from))
    {
        return Ok(false);
    }
    let origins = finder.evidence(workspace, proof)?.origins;
    let options =
        Options { origins: Some(&origins), blocks: Some(&root.existing), ..options.clone() };
    let around = Surroundings {
        state: workspace.state.as_ref(),
        if_empty: IfEmpty::Pass,
        ..Surroundings::default()
    };
    Ok(origins.old_items == solution.evidence.origins.old_items
        && verifier::judge(proof, &options, around, &Policy::default()).findings.is_empty())
}
