//! Proves a script's moves between roots with a plan of each root that objects arrive in.

use super::Root;
use crate::diagnostic::{Code, Diagnostic};
use crate::emitter::script::Transfer;
use crate::error::Result;
use crate::moves::MoveSet;
use crate::plan::{Change, Plan};
use crate::run::planner::Planner;
use crate::run::script_proof::{Obstacle, ScriptMoves, ScriptProof};
use crate::run::snapshot_policy;
use crate::run::transfers::CrossRootMoves;
use crate::snapshot::StateStorage;
use crate::verifier::Edits;

/// Gives the plan of the root at `number`, if anything arrives there.
pub(super) fn prove(
    number: usize,
    roots: &[Root<'_>],
    crossing: &mut CrossRootMoves,
) -> Result<Option<Plan>> {
    let transfers = crossing.transfers.iter().filter(|own| own.destination == number);
    let (root, transfers) = (&roots[number], transfers.collect::<Vec<_>>());
    if transfers.is_empty() {
        return Ok(None);
    }
    let plan = plan_after(&transfers, root, roots).map_err(|error| error.about(root.dir))?;
    crossing.obstacle = plan.as_ref().err().copied().or(crossing.obstacle);
    let Ok(plan) = plan else { return Ok(None) };
    let arrivals = transfers.iter().flat_map(|transfer| &transfer.moves);
    let entries = arrivals.filter_map(|pair| plan.change(pair.to.path()));
    let (lost, edits) = (entries.filter(|change| change.action.loses_object()), Edits::of(&plan));
    crossing.findings.extend(lost.map(|change| replaced(change, root.dir, &edits)));
    Ok(Some(plan))
}

fn plan_after(
    transfers: &[&Transfer],
    root: &Root<'_>,
    roots: &[Root<'_>],
) -> Result<Result<Plan, Obstacle>> {
    let (solution, mut script) = (&root.solution, ScriptMoves::default());
    if solution.script_proof == ScriptProof::Made {
        script.within = solution.scripted();
    }
    for Transfer { source, moves, .. } in transfers {
        let (session, source) = (roots[*source].session, &roots[*source].solution.workspace);
        if let StateStorage::Encrypted(_) = snapshot_policy::copy(session, source)? {
            return Ok(Err(Obstacle::Encrypted));
        }
        let ends = moves.iter().map(|pair| (pair.from.clone(), pair.to.clone()));
        script.arrivals.push((source.require_state()?, ends.collect()));
    }
    let (workspace, emission) = (&solution.workspace, &solution.emission);
    let handoff: Vec<_> = emission.handoff().collect();
    let planned = Planner::new(root.session, &root.config, &MoveSet::of(&root.config), workspace)
        .try_script(workspace, &script, &emission.blocks, &handoff)?;
    Ok(planned.and_then(|planned| planned.plan.ok_or(Obstacle::Refused)))
}

fn replaced(change: &Change, dir: &str, edits: &Edits<'_>) -> Diagnostic {
    let cause = edits.because_of(change);
    let message = format!("{} would be moved to {dir} and replaced there{cause}", change.address);
    Diagnostic::new(Code::Replaced, message)
        .about(&change.address)
        .help("make the code there agree with the object before you run the script")
}
