//! Pairs what one root module gives up with what another creates.

use foldhash::{HashMap, HashSet};

use super::{Request, Root, Route};
use crate::emitter::script::Transfer;
use crate::error::Result;
use crate::graph::Origins;
use crate::matcher::{self, Options, ProofFeedback, Proving, StatedPair};
use crate::moves::{Move, Reason};
use crate::plan::{Change, Plan};

/// The plan of the destination, as if the source's unpaired objects were its own. `None` if the
/// one has nothing to give, or the other no place for it.
pub(super) fn joint_plan(source: &Root<'_>, destination: &Root<'_>) -> Option<Plan> {
    let (source, destination) = (&source.solution, &destination.solution);
    let leaving: HashSet<_> = source.pairing.leftovers.iter().map(|it| &it.address).collect();
    let arriving: HashSet<_> = destination.pairing.created.iter().collect();
    if leaving.is_empty() || arriving.is_empty() {
        return None;
    }
    let given_up =
        source.baseline.live().filter(|it| !it.is_declared() && leaving.contains(it.origin()));
    let is_kept = |change: &&Change| {
        !change.is_live()
            || arriving.contains(&change.address)
            || (change.exists() && change.is_declared())
    };
    let mut joint = destination.baseline.clone();
    joint.outputs.clear();
    let kept = destination.baseline.changes.iter().filter(is_kept);
    joint.set_changes(given_up.chain(kept).cloned().collect());
    Some(joint)
}

pub(super) fn between(
    joint: &Plan,
    [source, destination]: [&Root<'_>; 2],
    request: &Request<'_>,
) -> Result<Vec<Move>> {
    let leaving: HashSet<_> =
        source.solution.pairing.leftovers.iter().map(|leftover| &leftover.address).collect();
    let arriving: HashSet<_> = destination.solution.pairing.created.iter().collect();
    let (mut pins, _) = StatedPair::fitting(request.pairs, joint);
    pins.retain(|pin| pin.is_within(&destination.config) && !pin.is_within(&source.config));
    // Only an import can change a type, and a plan proves each.
    let new_types: HashSet<_> = arriving.iter().map(|address| address.type_name()).collect();
    let may_change_type = request.route == Route::Blocks
        && leaving.iter().any(|address| !new_types.contains(address.type_name()));
    let proving = if may_change_type { Proving::Yes } else { Proving::No };
    // An alias says nothing outside its own root module, but an item does.
    let origins = Origins {
        old_items: source.solution.evidence.origins.old_items.clone(),
        files: destination.solution.evidence.origins.files.clone(),
        ..Origins::default()
    };
    let (files, origins) = (Some(&destination.config), Some(&origins));
    let options =
        Options { files, origins, pins, ignore: request.ignore, proving, ..Options::default() };
    let mut moves = matcher::pair(joint, &options, &ProofFeedback::default())?.moves;
    // Look-alikes in two roots need not be the same objects, and no plan can tell.
    let is_founded = |pair: &Move| {
        !matches!(pair.evidence.0, Reason::Interchangeable(_))
            || pair.at.resource().name == pair.to.resource().name
    };
    moves.retain(|pair| {
        leaving.contains(&pair.from)
            && arriving.contains(&pair.to)
            && is_founded(pair)
            && (request.route == Route::Blocks || !pair.changes_type())
    });
    Ok(moves)
}

/// An object that fits two roots, or an address that two roots could fill, is left alone.
pub(super) fn drop_contested(transfers: &mut Vec<Transfer>) {
    let mut claims: HashMap<_, u32> = HashMap::default();
    let ends = |transfer: &Transfer, pair: &Move| {
        [(transfer.source, false, pair.from.clone()), (transfer.destination, true, pair.to.clone())]
    };
    for end in transfers
        .iter()
        .flat_map(|transfer| transfer.moves.iter().flat_map(move |pair| ends(transfer, pair)))
    {
        *claims.entry(end).or_default() += 1;
    }
    for transfer in transfers.iter_mut() {
        let mut moves = std::mem::take(&mut transfer.moves);
        moves.retain(|pair| ends(transfer, pair).iter().all(|end| claims[end] == 1));
        transfer.moves = moves;
    }
    transfers.retain(|transfer| !transfer.moves.is_empty());
}
