//! Groups that nothing tells apart, wholly replaced by as many: any pairing is right.

use foldhash::{HashMap, HashSet};

use super::key_maps::{own_key, successions};
use super::order::written_order;
use super::references::{attachment, shared_channels};
use crate::address::{Key, Step};
use crate::matcher::board::{Basis, Board, Placed};
use crate::matcher::levels::levels;
use crate::matcher::links::Link;
use crate::matcher::pools::{Likeness, Pool, Reach, signature};
use crate::matcher::sides::{FamilyId, Id, Sides};
use crate::matcher::survey::usage;
use crate::values::{digest, longest_key_in};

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
    let mut orders = HashMap::default();
    for stage in stages {
        for by_usage in [true, false] {
            let groups = stage.iter().flat_map(|pool| groups(board, pool, by_usage));
            let pairs =
                independent(board, groups.filter_map(|group| pair_up(board, group, &mut orders)));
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

/// Whether the new objects have roles that the plan does not show, so a pairing could be wrong.
fn have_unseen_roles(board: &Board<'_>, group: &Pool, order: Option<&[Id]>) -> bool {
    let sides = board.sides;
    let (old, new) = (group.old[0], group.new[0]);
    // A list that could not be read would have said which key each index had.
    let was_counted = own_key(sides, old).is_some_and(|key| key.index().is_some());
    let collection = levels(sides[new].address())
        .next_back()
        .and_then(|level| board.tracer.declaration(level)?.for_each());
    let hides_order = was_counted
        && order.is_none()
        && collection.is_some_and(|expr| !expr.references().is_empty());
    // Separate resources that something unseen reads by name, such as a data source.
    let is_read_unseen = |&id: &Id| {
        board.links.fan_in(id) == 0 && board.tracer.is_mentioned(sides[id].address().path())
    };
    let are_separate = group.new.iter().any(|&id| sides[id].block != sides[new].block);
    // No proof shows what a user that ignores changes would have got.
    let is_ignored = |link: &Link| {
        let user = board.tracer.declaration_in_files(sides[link.from].address().path());
        !board.is_free(link.from)
            && user.is_some_and(|user| {
                user.ignores_changes_to(sides.paths().attribute_name(link.path))
            })
    };
    hides_order
        || (are_separate && (!board.will_prove || group.new.iter().any(is_read_unseen)))
        || group.new.iter().any(|&id| board.links.to(id).any(is_ignored))
}

/// In a stable order: the old by address, and the new as their collection is written. One
/// that keeps its name, as a key or otherwise, takes that.
fn pair_up(
    board: &Board<'_>,
    mut group: Pool,
    orders: &mut HashMap<FamilyId, Option<Vec<Id>>>,
) -> Option<Vec<Placed>> {
    let (sides, size, first) = (board.sides, group.old.len(), group.new[0]);
    let by_key = group.new.clone();
    if size > 1 {
        let order = orders
            .entry(sides[first].family)
            .or_insert_with(|| Some(written_order(board, first, &sides.family(first).members)?.0));
        if have_unseen_roles(board, &group, order.as_deref()) {
            return None;
        }
        if let Some(order) = order.as_ref().filter(|order| {
            order.len() == size
                && group.new.iter().all(|&id| sides[id].family == sides[first].family)
        }) {
            group.new.clone_from(order);
        }
        place_namesakes(sides, &mut group);
    }
    let basis = Basis::Interchangeable(size);
    let attempt = |news: &mut dyn Iterator<Item = &Id>| {
        let pairs: Vec<_> =
            group.old.iter().zip(news).map(|(&old, &new)| Placed { old, new, basis }).collect();
        pairs.iter().all(|pair| board.admit(pair).is_ok()).then_some(pairs)
    };
    // If the proof refutes that, two have just one other way, and `keys(map)` was in sorted order.
    let is_refuted = board.lessons.has_refuted(sides[group.old[0]].address());
    attempt(&mut group.new.iter())
        .or_else(|| (size == 2).then(|| attempt(&mut group.new.iter().rev()))?)
        .or_else(|| is_refuted.then(|| attempt(&mut by_key.iter()))?)
}

/// The name that sets each object apart from the others: a string key, or a resource's or module's.
fn own_names<'p>(sides: &Sides<'p>, ids: &[Id]) -> Vec<Option<&'p str>> {
    let path = |id: Id| sides[id].address().path();
    let shared =
        |id: &Id| path(*id).iter().zip(path(ids[0]).iter()).take_while(|(a, b)| a == b).count();
    let depth = ids[1..].iter().map(shared).min().unwrap_or(0);
    let step = |id: Id| path(id).get(depth);
    let block = |id: Id| step(id).map(|step| &step.name);
    let is_one_block = ids.iter().all(|&id| block(id) == block(ids[0]));
    let name = |&id: &Id| {
        let Step { name, key } = step(id)?;
        key.as_ref().and_then(Key::as_name).or((!is_one_block).then_some(&name.label))
    };
    ids.iter().map(name).collect()
}

/// Seats each new object opposite the old one whose name holds its own, or is held in it.
fn place_namesakes(sides: &Sides<'_>, group: &mut Pool) {
    let (olds, news) = (own_names(sides, &group.old), own_names(sides, &group.new));
    let namesakes = |texts: &[Option<&str>], words: &[Option<&str>]| -> Vec<(usize, usize)> {
        let words: HashMap<&str, usize> =
            words.iter().zip(0..).filter_map(|(word, at)| Some(((*word)?, at))).collect();
        let texts = texts.iter().enumerate();
        texts.filter_map(|(at, text)| Some((at, longest_key_in((*text)?, &words)?))).collect()
    };
    let mut couples = namesakes(&olds, &news);
    couples.extend(namesakes(&news, &olds).into_iter().map(|(new, old)| (old, new)));
    // `db` is in `db-replica` too, so equal names go first.
    couples.sort_by_key(|&(old, new)| olds[old] != news[new]);

    let mut waiting: Vec<Option<Id>> = group.new.iter().copied().map(Some).collect();
    let mut seats: Vec<Option<Id>> = vec![None; waiting.len()];
    for (old, new) in couples {
        seats[old] = seats[old].or_else(|| waiting[new].take());
    }
    let mut others = waiting.into_iter().flatten();
    group.new = seats.into_iter().filter_map(|seat| seat.or_else(|| others.next())).collect();
}

/// The groups whose choices cannot clash: they share no collection and no user.
fn independent(board: &Board<'_>, groups: impl Iterator<Item = Vec<Placed>>) -> Vec<Placed> {
    let sides = board.sides;
    let mut claimed: HashMap<u64, FamilyId> = HashMap::default();
    let mut chosen = Vec::new();
    for pairs in groups {
        let family = sides[pairs[0].new].family;
        let mut stakes = HashSet::default();
        for pair in pairs.iter().filter(|_| pairs.len() > 1) {
            stakes.extend(board.levels().of(pair.new).iter().map(|level| level.container));
            stakes.extend(board.links.to(pair.new).map(|link| digest(sides[link.from].block)));
        }
        if stakes.iter().all(|stake| claimed.get(stake).is_none_or(|&other| other == family)) {
            claimed.extend(stakes.into_iter().map(|stake| (stake, family)));
            chosen.extend(pairs);
        }
    }
    chosen
}
