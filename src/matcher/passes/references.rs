//! Pairs through references, in both directions.

use foldhash::HashSet;
use indexmap::IndexMap;

use crate::matcher::board::{Basis, Board, Placed};
use crate::matcher::links::Link;
use crate::matcher::pools::{Likeness, Pool};
use crate::matcher::sides::{FamilyId, Id, ObjectKind, Side};
use crate::values::{PathId, unordered};

/// An attribute, and the new family that it refers to.
type Channel = (PathId, FamilyId);

/// Picks among several couples in one slot.
type Refinement<'a> = &'a dyn Fn(&(Id, Id)) -> bool;

/// An object's references to paired objects, each given as the new one of the pair.
fn paired_targets<'a>(board: &'a Board<'_>, id: Id) -> impl Iterator<Item = (Channel, Id)> + 'a {
    let sides = board.sides;
    board.links.of(id).iter().filter_map(move |link| {
        let partner = board.partner(link.to)?;
        let target = if sides[id].side == Side::Old { partner } else { link.to };
        Some(((sides.paths().attribute(link.path), sides[target].family), target))
    })
}

/// A digest of the paired objects that an object refers to, through channels that are `wanted`.
pub(super) fn attachment(board: &Board<'_>, id: Id, wanted: impl Fn(Channel) -> bool) -> u64 {
    let mut targets: Vec<_> =
        paired_targets(board, id).filter(|(channel, _)| wanted(*channel)).collect();
    targets.sort_unstable();
    targets.dedup();
    unordered(targets)
}

/// The channels that objects of each kind use on both sides.
pub(super) fn shared_channels(
    board: &Board<'_>,
    ids: impl Iterator<Item = Id>,
) -> HashSet<(ObjectKind, Channel)> {
    let mut used: [HashSet<_>; 2] = Default::default();
    for id in ids {
        let object = &board.sides[id];
        used[object.side as usize]
            .extend(paired_targets(board, id).map(|(channel, _)| (object.kind, channel)));
    }
    &used[0] & &used[1]
}

/// A paired subnet places its association: both refer to the same pairs, and no other does.
pub(super) fn forward(board: &mut Board<'_>) -> bool {
    if board.links.is_empty() {
        return false;
    }
    let sides = board.sides;
    let shared = shared_channels(board, board.free(Side::Old).chain(board.free(Side::New)));
    let open_families: HashSet<_> =
        board.free(Side::Old).chain(board.free(Side::New)).map(|id| sides[id].family).collect();
    let is_open = |id: &Id| open_families.contains(&sides[*id].family);
    let mut shapes: IndexMap<(ObjectKind, Vec<Channel>), Vec<Id>> = IndexMap::new();
    for new in sides.ids(Side::New).filter(is_open) {
        let kind = sides[new].kind;
        let mut channels: Vec<_> = paired_targets(board, new).map(|(channel, _)| channel).collect();
        channels.retain(|&channel| shared.contains(&(kind, channel)));
        channels.sort_unstable();
        channels.dedup();
        if !channels.is_empty() {
            shapes.entry((kind, channels)).or_default().push(new);
        }
    }

    let mut proposals = Vec::new();
    for ((kind, channels), news) in shapes {
        let wanted = |channel| channels.binary_search(&channel).is_ok();
        // The least used target of each is enough to find every candidate.
        let rarest = |new: Id| {
            let targets = paired_targets(board, new)
                .filter(|(channel, _)| wanted(*channel))
                .map(|(_, target)| target);
            targets.min_by_key(|&target| {
                (sides.family(target).members.len() == 1, board.links.fan_in(target))
            })
        };
        let targets: HashSet<Id> =
            news.iter().filter_map(|&new| board.partner(rarest(new)?)).collect();
        let users =
            targets.into_iter().flat_map(|target| board.links.to(target)).map(|link| link.from);
        let mut olds: Vec<Id> =
            users.filter(|&old| sides[old].kind == kind).filter(is_open).collect();
        olds.sort_unstable();
        olds.dedup();
        let members = olds.into_iter().chain(news.iter().copied());
        for pool in Pool::split(sides, members, |id| attachment(board, id, wanted)) {
            for (old, new) in narrow(board, &pool) {
                proposals.extend(rarest(new).map(|target| Placed {
                    old,
                    new,
                    basis: Basis::RefersTo(target),
                }));
            }
        }
    }
    board.place_unique(proposals)
}

/// Among objects attached to the same things, tells couples apart by resource name and by values.
fn narrow(board: &Board<'_>, pool: &Pool) -> Vec<(Id, Id)> {
    let sides = board.sides;
    if let Some(only) = pool.only_pair() {
        return vec![only];
    }
    if !pool.is_open(board) {
        return Vec::new();
    }
    let by_values = |pool: &Pool| {
        // What hangs on one shared parent is left to the passes on values.
        let is_whole_family =
            pool.new.len() > 1 && pool.new.len() == sides.family(pool.new[0]).members.len();
        let parts = if is_whole_family { Vec::new() } else { pool.alike(sides, Likeness::Loose) };
        parts.iter().filter_map(Pool::only_pair).collect::<Vec<_>>()
    };
    let namesakes =
        Pool::split(sides, pool.members(), |id| &sides[id].latest_address().resource().name);
    let mut couples: Vec<_> = namesakes
        .iter()
        .flat_map(|part| part.only_pair().map_or_else(|| by_values(part), |only| vec![only]))
        .collect();
    let named: HashSet<Id> = namesakes.iter().flat_map(Pool::members).collect();
    let renamed = Pool::split(sides, pool.members().filter(|id| !named.contains(id)), |_| ());
    couples.extend(renamed.iter().flat_map(by_values));
    couples
}

/// A paired attachment places its volume: each side of the pair refers to just one.
pub(super) fn backward(board: &mut Board<'_>) -> bool {
    if board.links.is_empty() {
        return false;
    }
    let sides = board.sides;
    // Taking the last unpaired one from a list of siblings would be pairing by elimination.
    let is_sole = |links: &[Link], id: Id| {
        links.iter().all(|l| l.to == id || sides[l.to].family != sides[id].family)
    };
    let mut proposals = Vec::new();
    for user in board.placed() {
        if !board.links.of(user.new).iter().any(|link| board.is_free(link.to)) {
            continue;
        }
        for slot in board.slots(user.old, user.new) {
            let source = |links: &[Link], id| {
                links.iter().find(|link| link.to == id).and_then(|link| link.source)
            };
            let mut couples = board.mismatches(&slot);
            let hole =
                |links: &[Link], id| links.iter().find(|link| link.to == id).map(|link| link.hole);
            let fills_same_hole = |&(old, new): &(Id, Id)| {
                hole(&slot.old, old).is_some_and(|at| at != 0 && hole(slot.new, new) == Some(at))
            };
            if couples.iter().any(fills_same_hole) {
                couples.retain(fills_same_hole);
            } else {
                couples.retain(|&(old, new)| is_sole(&slot.old, old) && is_sole(slot.new, new));
            }
            let refinements: [Refinement<'_>; 2] = [
                &|&(old, new)| {
                    sides[old].address().resource().name == sides[new].address().resource().name
                },
                &|&(old, new)| source(&slot.old, old) == source(slot.new, new),
            ];
            if let Some(fits) =
                refinements.iter().find(|fits| couples.len() > 1 && couples.iter().any(fits))
            {
                couples.retain(fits);
            }
            proposals.extend(couples.into_iter().map(|(old, new)| Placed {
                old,
                new,
                basis: Basis::UsedBy(user.new),
            }));
        }
    }
    board.place_unique(proposals)
}
