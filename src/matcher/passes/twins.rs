//! Groups that nothing tells apart, wholly replaced by as many: any pairing is right.

use foldhash::{HashMap, HashSet};

use super::key_maps::successions;
use super::order::written_order;
use super::references::{attachment, shared_channels};
use crate::matcher::board::{Basis, Board, Placed};
use crate::matcher::pools::{Likeness, Pool, Reach, signature};
use crate::matcher::sides::Id;
use crate::matcher::survey::usage;

/// Pairs the nearest groups and stops, since each choice decides others through references.
pub(super) fn interchangeable(board: &mut Board<'_>) -> bool {
    let mut stages = vec![successions(board)];
    let pools = board.pools();
    for reach in [Reach::Siblings, Reach::Block, Reach::Label, Reach::Kind] {
        stages.push(
            pools.iter().filter(|(r, _)| *r == reach).map(|(_, pool)| pool.clone()).collect(),
        );
    }
    drop(pools);
    for stage in stages {
        for by_usage in [true, false] {
            let groups = stage.iter().flat_map(|pool| groups(board, pool, by_usage));
            let pairs = independent(board, groups.filter_map(|group| pair_up(board, group)));
            if board.place_all(pairs) {
                return true;
            }
        }
    }
    false
}

/// The whole, equally large groups of a pool.
fn groups(board: &Board<'_>, pool: &Pool, by_usage: bool) -> Vec<Pool> {
    let sides = board.sides;
    let has_links = pool.members().any(|id| !board.links.of(id).is_empty());
    let shared =
        if has_links { shared_channels(board, pool.members()) } else { HashSet::default() };
    let key = |id: Id| {
        let attachment =
            attachment(board, id, |channel| shared.contains(&(sides[id].kind, channel)));
        (attachment, by_usage.then(|| usage(board, id)))
    };
    let mut groups = pool.alike(sides, Likeness::Loose);
    // A new object of which nothing is known resembles everything, and must not spoil the rest.
    if groups.len() > 1 {
        let is_blank = |id: Id| sides[id].leaves.is_empty() && !board.links.of(id).is_empty();
        groups.retain(|group| {
            group.new.len() == group.old.len() || !group.new.iter().all(|&id| is_blank(id))
        });
    }
    let mut groups: Vec<Pool> =
        groups.iter().flat_map(|group| Pool::split(sides, group.members(), key)).collect();

    let mut memberships: HashMap<Id, u32> = HashMap::default();
    groups
        .iter()
        .flat_map(|group| &group.old)
        .for_each(|&old| *memberships.entry(old).or_default() += 1);
    let edited = pool.edited_paths(sides);
    groups.retain(|group| {
        let mut blind = [&edited[..], &sides.mask(group.new[0]).unknown].concat();
        blind.sort_unstable();
        let all_equal = |ids: &[Id], blind: &[_]| {
            let first = signature(sides, ids[0], blind, Likeness::Exact);
            ids[1..].iter().all(|&id| signature(sides, id, blind, Likeness::Exact) == first)
        };
        group.old.len() == group.new.len()
            && group.members().all(|id| board.is_free(id) && !sides[id].unsettled)
            && group.old.iter().all(|old| memberships[old] == 1)
            && is_one_refactor(board, group)
            && all_equal(&group.old, &blind)
            && all_equal(&group.new, &edited)
    });
    groups
}

/// Two resources that shrink and grow by as much have not traded objects.
fn is_one_refactor(board: &Board<'_>, group: &Pool) -> bool {
    let sides = board.sides;
    let is_one_block = |ids: &[Id]| ids.iter().all(|&id| sides[id].block == sides[ids[0]].block);
    let are_singletons = group.members().all(|id| sides.family(id).members.len() == 1);
    is_one_block(&group.old) || is_one_block(&group.new) || are_singletons
}

/// In a stable order: the old by address, the new as their collection is written.
fn pair_up(board: &Board<'_>, mut group: Pool) -> Option<Vec<Placed>> {
    if let Some((ordered, _)) =
        (group.new.len() > 1).then(|| written_order(board, group.new[0], &group.new)).flatten()
    {
        group.new = ordered;
    }
    let basis = Basis::Interchangeable(group.old.len());
    let pairs: Vec<_> =
        group.old.iter().zip(&group.new).map(|(&old, &new)| Placed { old, new, basis }).collect();
    pairs.iter().all(|pair| board.admit(pair).is_ok()).then_some(pairs)
}

/// The groups whose choices cannot clash: they share no collection and no user.
fn independent(board: &Board<'_>, groups: impl Iterator<Item = Vec<Placed>>) -> Vec<Placed> {
    let sides = board.sides;
    let mut claimed: HashMap<u64, u32> = HashMap::default();
    let mut chosen = Vec::new();
    for pairs in groups {
        let family = sides[pairs[0].new].family;
        let mut stakes = HashSet::default();
        for pair in pairs.iter().filter(|_| pairs.len() > 1) {
            stakes.extend(board.levels().of(pair.new).iter().map(|level| level.container));
            stakes.extend(board.links.to(pair.new).map(|link| sides[link.from].block));
        }
        if stakes.iter().all(|stake| claimed.get(stake).is_none_or(|&other| other == family)) {
            claimed.extend(stakes.into_iter().map(|stake| (stake, family)));
            chosen.extend(pairs);
        }
    }
    chosen
}
