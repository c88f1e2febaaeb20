//! Groups of objects within which a partner is sought, and hashing within a group.

use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::board::Board;
use super::census::Spread;
use super::sides::{Id, MaskId, Object, Side, Sides};
use crate::values::{PathId, digest, family_of, unordered};

type Ordered<K, V> = IndexMap<K, V, foldhash::fast::RandomState>;

/// Paired objects stay in their pool: a value is no more singular because its other holders are
/// taken. That would be pairing by elimination.
#[derive(Default, Clone)]
pub(super) struct Pool {
    pub old: Vec<Id>,
    pub new: Vec<Id>,
}

/// How far afield a pool reaches, nearest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    Siblings,
    Block,
    Label,
    Kind,
}

/// What counts as the same values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    /// To the letter, and in the same order.
    Exact,
    /// Apart from what providers rewrite or fill in, and edits that say nothing of one object.
    Loose,
}

impl Pool {
    pub(super) fn members(&self) -> impl Iterator<Item = Id> {
        self.old.iter().chain(&self.new).copied()
    }

    pub(super) fn only_pair(&self) -> Option<(Id, Id)> {
        match (&self.old[..], &self.new[..]) {
            (&[old], &[new]) => Some((old, new)),
            _ => None,
        }
    }

    fn push(&mut self, side: Side, id: Id) {
        match side {
            Side::Old => self.old.push(id),
            Side::New => self.new.push(id),
        }
    }

    /// Splits objects by a key, keeping the parts that have both sides.
    pub(super) fn split<K: Hash + Eq>(
        sides: &Sides<'_>,
        ids: impl IntoIterator<Item = Id>,
        mut key: impl FnMut(Id) -> K,
    ) -> Vec<Self> {
        // Counted first, so that the many objects that match nothing allocate nothing.
        let mut parts: Ordered<K, [bool; 2]> = Ordered::default();
        let mut place = |id: Id| {
            let entry = parts.entry(key(id));
            let position = entry.index();
            entry.or_default()[sides[id].side as usize] = true;
            (position, id)
        };
        let mut placed: Vec<(usize, Id)> = ids.into_iter().map(&mut place).collect();
        placed.retain(|(position, _)| parts[*position] == [true; 2]);
        placed.sort_by_key(|(position, _)| *position);
        let gather = |members: &[(usize, Id)]| {
            let olds = members.iter().filter(|(_, id)| sides[*id].side == Side::Old).count();
            let mut pool = Self {
                old: Vec::with_capacity(olds),
                new: Vec::with_capacity(members.len() - olds),
            };
            for &(_, id) in members {
                pool.push(sides[id].side, id);
            }
            pool
        };
        placed.chunk_by(|a, b| a.0 == b.0).map(gather).collect()
    }

    pub(super) fn is_open(&self, board: &Board<'_>) -> bool {
        [&self.old, &self.new].iter().all(|ids| ids.iter().any(|&id| board.is_free(id)))
    }

    /// The parts of the pool whose known values are alike. An old object can be in several,
    /// since new objects differ in what is known of them.
    pub(super) fn alike(&self, sides: &Sides<'_>, likeness: Likeness) -> Vec<Self> {
        let edited =
            if likeness == Likeness::Loose { self.edited_paths(sides) } else { Vec::new() };
        let mut by_mask: Ordered<MaskId, Vec<Id>> = Ordered::default();
        for &id in &self.new {
            by_mask.entry(sides[id].mask).or_default().push(id);
        }
        let mut parts = Vec::new();
        for news in by_mask.into_values() {
            let mut blind = blind_paths(sides, news[0], likeness);
            blind.extend(&edited);
            blind.sort_unstable();
            let members = self.old.iter().chain(&news).copied();
            parts.extend(Self::split(sides, members, |id| signature(sides, id, &blind, likeness)));
        }
        parts
    }

    /// Within one block: where all objects change alike, or from their index to their key.
    pub(super) fn edited_paths(&self, sides: &Sides<'_>) -> Vec<PathId> {
        let (Some(&old), Some(&new)) = (self.old.first(), self.new.first()) else {
            return Vec::new();
        };
        let is_kin = |ids: &[Id]| ids.iter().all(|&id| sides[id].family == sides[ids[0]].family);
        if sides[old].block != sides[new].block || !is_kin(&self.old) || !is_kin(&self.new) {
            return Vec::new();
        }
        let (olds, news) = (sides.family(old), sides.family(new));
        let is_edited = |&path: &PathId| {
            let after = news.column(path);
            !olds.is_telling_at(path)
                && (after.spells_key || matches!(after.spread, Spread::Absent | Spread::Uniform))
        };
        let mut paths: Vec<_> = olds.paths().chain(news.paths()).filter(is_edited).collect();
        paths.sort_unstable();
        paths
    }
}

pub(super) fn blind_paths(sides: &Sides<'_>, new: Id, likeness: Likeness) -> Vec<PathId> {
    let mask = sides.mask(new);
    let defaulted = mask.defaulted.iter().filter(|_| likeness == Likeness::Loose);
    let mut paths: Vec<_> = mask.unknown.iter().chain(defaulted).copied().collect();
    paths.sort_unstable();
    paths
}

/// A digest of an object's values outside the sorted paths `blind`.
pub(super) fn signature(sides: &Sides<'_>, id: Id, blind: &[PathId], likeness: Likeness) -> u64 {
    let seen = sides[id].leaves.iter().filter(|l| !sides.paths().is_within(l.path, blind));
    unordered(
        seen.map(|leaf| (leaf.value, if likeness == Likeness::Exact { leaf.spelling } else { 0 })),
    )
}

impl Board<'_> {
    /// The pools that have unpaired objects on both sides, nearest first and none twice.
    pub(super) fn pools(&self) -> Vec<(Reach, Pool)> {
        let sides = self.sides;
        let families: HashSet<_> =
            self.free(Side::Old).chain(self.free(Side::New)).map(|id| sides[id].family).collect();
        let members: Vec<Id> = (0..sides.len())
            .map(Id::at)
            .filter(|&id| families.contains(&sides[id].family))
            .collect();
        let mut labels = HashMap::default();
        let mut seen = HashSet::default();
        let mut pools = Vec::new();
        for reach in [Reach::Siblings, Reach::Block, Reach::Label, Reach::Kind] {
            let key = |id: Id| {
                let object @ Object { kind, block, .. } = &sides[id];
                let address = object.latest_address();
                let within = match reach {
                    // The outer keys of an unsettled object may be shifting too.
                    Reach::Siblings if !object.unsettled => family_of(address),
                    Reach::Siblings | Reach::Block => digest(block),
                    Reach::Label => *labels
                        .entry(*block)
                        .or_insert_with(|| digest(&address.resource().name.label)),
                    Reach::Kind => 0,
                };
                (*kind, within)
            };
            let open = Pool::split(sides, members.iter().copied(), key)
                .into_iter()
                .filter(|pool| pool.is_open(self));
            pools.extend(
                open.filter(|pool| seen.insert(unordered(pool.members())))
                    .map(|pool| (reach, pool)),
            );
        }
        pools
    }
}
