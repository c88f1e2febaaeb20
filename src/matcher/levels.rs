//! The keys of an address as items of collections, and which new item each old one has become.

use foldhash::{HashMap, HashSet};

use super::sides::{Id, Side, Sides};
use crate::address::{Address, Step};
use crate::semantic::eval::Evaluator;
use crate::values::digest;

/// The leading parts of an address that end in a key.
pub(super) fn levels(address: &Address) -> impl DoubleEndedIterator<Item = &[Step]> {
    let steps = address.path();
    (1..=steps.len()).map(|end| &steps[..end]).filter(|level| level[level.len() - 1].key.is_some())
}

/// The same for levels that differ only in their last key.
pub(super) fn block(level: &[Step]) -> u64 {
    digest(level.split_last().map(|(last, outer)| (outer, &last.name)))
}

/// One key of an address, as an item of the collection that it came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Level {
    /// The same for blocks of one module instance that range over the same collection. The old
    /// configuration is gone, so there it is just the same set of keys.
    pub container: u64,
    pub item: u64,
}

/// The levels of every object, outermost first.
pub(super) struct Levels {
    all: Vec<Level>,
    ends: Vec<u32>,
}

impl Levels {
    pub(super) fn new(sides: &Sides<'_>, tracer: &Evaluator<'_>) -> Self {
        let ids = || (0..sides.len()).map(Id::at);
        let key = |level: &[Step]| digest(level.last().map(|step| &step.key));
        let (mut key_sets, mut seen) = (HashMap::<_, u64>::default(), HashSet::default());
        for id in ids() {
            for level in levels(sides[id].address()) {
                let place = (sides[id].side, block(level));
                if seen.insert(digest((place, key(level)))) {
                    let sum = key_sets.entry(place).or_default();
                    *sum = sum.wrapping_add(key(level));
                }
            }
        }
        let mut containers = HashMap::default();
        let mut found =
            Self { all: Vec::with_capacity(sides.len()), ends: Vec::with_capacity(sides.len()) };
        for id in ids() {
            for level in levels(sides[id].address()) {
                let place @ (side, _) = (sides[id].side, block(level));
                let container = *containers.entry(place).or_insert_with(|| {
                    let collection = (side == Side::New).then(|| tracer.collection(level));
                    digest((&level[..level.len() - 1], key_sets[&place], collection))
                });
                found.all.push(Level { container, item: digest((container, key(level))) });
            }
            found.ends.push(u32::try_from(found.all.len()).unwrap_or(u32::MAX));
        }
        found
    }

    pub(super) fn of(&self, id: Id) -> &[Level] {
        let start = id.position().checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.all[start as usize..self.ends[id.position()] as usize]
    }

    pub(super) fn innermost(&self, id: Id) -> Option<Level> {
        self.of(id).last().copied()
    }
}

/// How directly a pair shows where an item went. The most direct come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Directness {
    Own,
    ByReference,
}

#[derive(Clone, Copy)]
struct Successor {
    item: u64,
    /// A new object that shows it.
    witness: Id,
    directness: Directness,
}

/// What is known of the items between one old container and one new one.
struct Passage {
    container: u64,
    /// The most direct lesson that contradicts another. None that indirect can be trusted.
    disputed_from: Option<Directness>,
}

/// Learned from pairs, the most direct first.
#[derive(Default)]
pub(super) struct KeyMap {
    /// By old item and new container.
    successors: HashMap<(u64, u64), Successor>,
    /// By new item and old container.
    predecessors: HashMap<(u64, u64), u64>,
    /// By old container.
    passages: HashMap<u64, Vec<Passage>>,
}

impl KeyMap {
    pub(super) fn learn(
        &mut self,
        old: &[Level],
        new: &[Level],
        witness: Id,
        directness: Directness,
    ) {
        // One old collection feeds only so many new ones; beyond that, keys are coincidence.
        const MAX_PASSAGES: usize = 32;
        let depth = if old.len() == new.len() { old.len() } else { 1 };
        for (old, new) in old.iter().rev().zip(new.iter().rev()).take(depth) {
            let lesson = Successor { item: new.item, witness, directness };
            let agrees = self.successors.entry((old.item, new.container)).or_insert(lesson).item
                == new.item
                && *self.predecessors.entry((new.item, old.container)).or_insert(old.item)
                    == old.item;
            let passages = self.passages.entry(old.container).or_default();
            if passages.len() < MAX_PASSAGES
                && passages.iter().all(|p| p.container != new.container)
            {
                passages.push(Passage { container: new.container, disputed_from: None });
            }
            for passage in passages.iter_mut().filter(|p| !agrees && p.container == new.container) {
                passage.disputed_from.get_or_insert(directness);
            }
        }
    }

    fn passages(&self, old: Level) -> &[Passage] {
        self.passages.get(&old.container).map_or(&[], Vec::as_slice)
    }

    /// The new items that an old one has become, each with a new object that shows it.
    pub(super) fn successors(&self, old: Level) -> impl Iterator<Item = (u64, Id)> {
        self.passages(old).iter().filter_map(move |passage| {
            let successor = self.successors.get(&(old.item, passage.container))?;
            let is_trusted = passage.disputed_from.is_none_or(|from| successor.directness < from);
            is_trusted.then_some((successor.item, successor.witness))
        })
    }

    /// Whether either item is known to go with another, or what is known is contradictory.
    pub(super) fn contradicts(&self, old: Level, new: Level) -> bool {
        let is_disputed =
            |p: &Passage| p.container == new.container && p.disputed_from == Some(Directness::Own);
        self.successors.get(&(old.item, new.container)).is_some_and(|known| known.item != new.item)
            || self
                .predecessors
                .get(&(new.item, old.container))
                .is_some_and(|&known| known != old.item)
            || self.passages(old).iter().any(is_disputed)
    }
}
