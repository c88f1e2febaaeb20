//! Finds an entry by its address.

use std::hash::BuildHasher;
use std::sync::OnceLock;

use hashbrown::HashTable;

use super::Change;
use crate::address::Step;

/// The positions of the entries that are not deposed, made when they are first asked for.
#[derive(Clone, Default)]
pub(super) struct Index(OnceLock<HashTable<u32>>);

impl Index {
    pub(super) fn position(&self, changes: &[Change], address: &[Step]) -> Option<usize> {
        let hash = |steps: &[Step]| foldhash::fast::FixedState::default().hash_one(steps);
        let steps = |at: &u32| &**changes[*at as usize].address.path();
        let positions = self.0.get_or_init(|| {
            let mut table = HashTable::with_capacity(changes.len());
            for (at, _) in (0..).zip(changes).filter(|(_, change)| !change.deposed) {
                let is_same = |other: &u32| steps(other) == steps(&at);
                table.entry(hash(steps(&at)), is_same, |other| hash(steps(other))).insert(at);
            }
            table
        });
        positions.find(hash(address), |at| steps(at) == address).map(|&at| at as usize)
    }
}
