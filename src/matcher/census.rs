//! How values are spread: what is singular, what all siblings share, what spells a key.

use foldhash::HashMap;

use super::sides::{Id, Object, ObjectKind, Side};
use crate::values::{Leaf, PathId, unordered};

#[derive(Default)]
pub(super) struct Census {
    pub families: Vec<Family>,
    /// By kind and value: how many old and new objects hold it.
    holders: HashMap<u64, [u32; 2]>,
}

/// Siblings: the instances that differ only in their innermost key.
pub(super) struct Family {
    pub members: Vec<Id>,
    pub has_names: bool,
    /// Sorted by path.
    columns: Box<[(PathId, Column)]>,
}

/// The values that a family has at one path.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Column {
    pub spread: Spread,
    /// Whether each one spells its own object's key.
    pub spells_key: bool,
    /// Whether the other side has any of them.
    pub overlaps: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Spread {
    #[default]
    Absent,
    /// The family has one member.
    Single,
    Uniform,
    Mixed,
    Unique,
}

impl Family {
    pub(super) fn column(&self, path: PathId) -> Column {
        let position = self.columns.binary_search_by_key(&path, |(path, _)| *path);
        position.map_or_else(|_| Column::default(), |at| self.columns[at].1)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = PathId> {
        self.columns.iter().map(|(path, _)| *path)
    }

    /// Whether a path holds the members' names: each has its own string key in it.
    pub(super) fn is_named_at(&self, path: PathId) -> bool {
        self.has_names && self.column(path).spells_key
    }

    /// Whether a path says more about a member than its index does.
    pub(super) fn is_telling_at(&self, path: PathId) -> bool {
        let Column { spread, spells_key, overlaps } = self.column(path);
        !matches!(spread, Spread::Absent | Spread::Uniform)
            && (self.has_names || overlaps || !spells_key)
    }
}

/// The leaves of an object, one run for each path.
pub(super) fn runs(leaves: &[Leaf]) -> impl Iterator<Item = &[Leaf]> {
    leaves.chunk_by(|a, b| a.path == b.path)
}

#[derive(Default)]
struct ColumnCount {
    members: usize,
    spelling: usize,
    overlaps: bool,
    /// A list, since sorting it once is kinder to the cache than a set of 100,000.
    values: Vec<u64>,
}

impl Census {
    pub(super) fn count(&mut self, side: Side, kind: ObjectKind, leaves: &[Leaf]) {
        for same in leaves.chunk_by(|a, b| a.value == b.value) {
            self.holders.entry(kind.holding(same[0].value)).or_default()[side as usize] += 1;
        }
    }

    pub(super) fn holders(&self, kind: ObjectKind, value: u64, side: Side) -> u32 {
        self.holders.get(&kind.holding(value)).map_or(0, |counts| counts[side as usize])
    }

    pub(super) fn family(&self, members: Vec<Id>, objects: &[Object<'_>]) -> Family {
        let mut counts: HashMap<PathId, ColumnCount> = HashMap::default();
        let mut has_names = false;
        for object in members.iter().map(|id| &objects[id.position()]) {
            has_names |=
                object.address().innermost_key().is_some_and(|key| key.as_name().is_some());
            let other = if object.side == Side::Old { Side::New } else { Side::Old };
            for run in runs(&object.leaves) {
                let count = counts.entry(run[0].path).or_default();
                count.members += 1;
                count.spelling += usize::from(run.iter().any(|leaf| leaf.spells_key()));
                count.overlaps = count.overlaps
                    || run.iter().any(|l| self.holders(object.kind, l.value, other) > 0);
                let value = unordered(run.iter().map(|leaf| leaf.value));
                if count.values.last() != Some(&value) {
                    count.values.push(value);
                }
            }
        }
        let column = |mut count: ColumnCount| {
            count.values.sort_unstable();
            count.values.dedup();
            let spread = match count.values.len() {
                _ if members.len() == 1 => Spread::Single,
                1 if count.members == members.len() => Spread::Uniform,
                distinct if distinct == count.members && distinct > 1 => Spread::Unique,
                _ => Spread::Mixed,
            };
            let spells_key = count.spelling == count.members && spread != Spread::Uniform;
            Column { spread, spells_key, overlaps: count.overlaps }
        };
        let mut columns: Box<[_]> =
            counts.into_iter().map(|(path, count)| (path, column(count))).collect();
        columns.sort_unstable_by_key(|(path, _)| *path);
        Family { members, has_names, columns }
    }
}
