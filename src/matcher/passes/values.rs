//! Pairs by attribute values, through hashes: no two objects are compared on the off chance.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use crate::matcher::board::{Basis, Board, Placed};
use crate::matcher::census::Spread;
use crate::matcher::compare::{Gap, compare, run_at};
use crate::matcher::pools::{Likeness, Pool, Reach};
use crate::matcher::sides::{Id, Side, Sides};
use crate::values::{Leaf, PathId, Role};

/// Proposals in order of merit: those without differences first, then the nearest.
type Ranked = Vec<((bool, Reach), Placed)>;

pub(super) struct Proposals {
    names: Ranked,
    singular: Ranked,
    combined: Option<Ranked>,
}

impl Proposals {
    pub(super) fn new(board: &Board<'_>) -> Self {
        let mut all = Ranked::new();
        for (reach, pool) in board.pools() {
            let rank = |pair: Placed| {
                let differs = compare(board.sides, pair.old, pair.new).worst() > Some(Gap::Default);
                ((differs, reach), pair)
            };
            all.extend(anchored(board, &pool).into_iter().map(rank));
        }
        all.sort_by_key(|(rank, _)| *rank);
        let (names, singular) = all.into_iter().partition(|(_, pair)| pair.basis.is_name());
        Self { names, singular, combined: None }
    }

    /// The same name on both sides.
    pub(super) fn names(&mut self, board: &mut Board<'_>) -> bool {
        place(board, &mut std::mem::take(&mut self.names))
    }

    /// Another value that only these two have, of a sort that tells siblings apart.
    pub(super) fn singular(&mut self, board: &mut Board<'_>) -> bool {
        place(board, &mut self.singular)
    }

    /// No one value is singular, but all of them together are.
    pub(super) fn combined(&mut self, board: &mut Board<'_>) -> bool {
        let proposals = self.combined.get_or_insert_with(|| {
            let (sides, mut ranked) = (board.sides, Ranked::new());
            let has_siblings = |id| sides.family(id).members.len() > 1;
            let pools = board.pools();
            for likeness in [Likeness::Exact, Likeness::Loose] {
                for (reach, pool) in &pools {
                    let parts = pool.alike(sides, likeness);
                    // With no sibling on one side, "fits no other" would be true of anything.
                    let pairs = parts.iter().filter_map(Pool::only_pair).filter(|&(old, new)| {
                        let same_block = sides[old].block == sides[new].block;
                        (has_siblings(old) || has_siblings(new))
                            && (same_block || compare(sides, old, new).agreeing > 0)
                    });
                    let rank = (likeness == Likeness::Loose, *reach);
                    ranked
                        .extend(pairs.map(|(old, new)| {
                            (rank, Placed { old, new, basis: Basis::AllValues })
                        }));
                }
            }
            ranked
        });
        place(board, proposals)
    }
}

fn place(board: &mut Board<'_>, ranked: &mut Ranked) -> bool {
    let mut progressed = false;
    for same_rank in ranked.chunk_by(|a, b| a.0 == b.0) {
        progressed |= board.place_unique(same_rank.iter().map(|(_, pair)| *pair));
    }
    ranked.retain(|(_, pair)| board.is_free(pair.old) && board.is_free(pair.new));
    ranked.shrink_to_fit();
    progressed
}

#[derive(Clone, Copy)]
struct Tally {
    /// How many old and new objects hold the value, up to two.
    holders: [u8; 2],
    old: Id,
}

/// The couples that share a value which nothing else in the pool has.
fn anchored(board: &Board<'_>, pool: &Pool) -> Vec<Placed> {
    let sides = board.sides;
    let distinct =
        |id: Id| sides[id].leaves.chunk_by(|a, b| a.value == b.value).map(|same| same[0]);
    let mut tallies: HashMap<u64, Tally> = HashMap::default();
    let mut repeating: HashSet<PathId> = HashSet::default();
    for id in pool.members() {
        for leaf in distinct(id) {
            let tally = tallies.entry(leaf.value).or_insert(Tally { holders: [0; 2], old: id });
            let holders = &mut tally.holders[sides[id].side as usize];
            if *holders == 1 {
                repeating.insert(leaf.path);
            }
            *holders = (*holders + 1).min(2);
            if sides[id].side == Side::Old {
                tally.old = id;
            }
        }
    }

    let mut proposals = Vec::new();
    for &new in pool.new.iter().filter(|&&new| board.is_free(new)) {
        let mut own: Vec<(u8, Placed)> = Vec::new();
        for leaf in distinct(new) {
            let Tally { holders, old } = tallies[&leaf.value];
            if holders == [1, 1] && board.is_free(old) {
                let is_unique = !repeating.contains(&leaf.path);
                own.extend(
                    weigh(sides, old, new, leaf, is_unique)
                        .map(|(merit, basis)| (merit, Placed { old, new, basis })),
                );
            }
        }
        own.sort_by_key(|(merit, pair)| (pair.old, Reverse(*merit)));
        own.dedup_by_key(|(_, pair)| pair.old);
        proposals.extend(own.into_iter().map(|(_, pair)| pair));
    }
    proposals
}

/// What a singular value proves, with a merit by which to choose among several.
fn weigh(sides: &Sides<'_>, old: Id, new: Id, leaf: Leaf, is_unique: bool) -> Option<(u8, Basis)> {
    let (path, olds, news) = (leaf.path, sides.family(old), sides.family(new));
    let had = run_at(&sides[old].leaves, path);
    let (is_alone, role) = (had.len() == 1, sides.paths().role(path));
    // Siblings that share a value outside this pool show that it is a setting.
    if [olds, news].iter().any(|family| family.column(path).spread == Spread::Uniform) {
        return None;
    }
    let is_identity = is_alone && (role == Role::Identity || had[0].ends_id());
    let is_caption = is_alone && role == Role::Caption;
    let is_key = olds.is_named_at(path) || news.is_named_at(path);
    let tells_siblings_apart =
        [olds, news].iter().any(|family| family.column(path).spread == Spread::Unique)
            && [olds, news].iter().all(|family| family.column(path).spread != Spread::Mixed);
    Some(if is_unique && is_identity {
        (5, Basis::Name(path))
    } else if is_unique && is_key && sides[old].block == sides[new].block {
        (4, Basis::Name(path))
    } else if is_unique && is_caption {
        (3, Basis::Name(path))
    } else if is_alone && leaf.is_network() {
        (2, Basis::Value(path))
    } else if is_identity || is_caption || is_key || (tells_siblings_apart && leaf.is_string()) {
        (1, Basis::Value(path))
    } else {
        return None;
    })
}
