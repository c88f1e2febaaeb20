//! What the pairs so far teach about whole blocks, items and module instances.

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::pair::Pair;
use super::strength::Strength;
use crate::graph::{BlockId, CollectionId, Graph, ItemId, KeyedStep, ModuleId, ObjectId};
use crate::values::conventions::MAX_RIVALS;

/// An item's match on the other side, and the new object of the pair that showed the match.
#[derive(Clone, Copy)]
struct Counterpart {
    item: ItemId,
    witness: ObjectId,
    strength: Strength,
}

pub(super) struct LearnedMappings {
    /// For each block, how many of its objects are paired with those of each other block.
    blocks: Vec<IndexMap<BlockId, usize, RandomState>>,
    /// How many pairs the rest was learned from.
    pairs: usize,
    /// By item, and collection of the other side.
    items: HashMap<(ItemId, CollectionId), Counterpart>,
    /// The collections of the other side that each has a counterpart in.
    collections: HashMap<CollectionId, Vec<CollectionId>>,
    /// Old and new collections whose blocks disagree on which key became which.
    disputed: HashSet<(CollectionId, CollectionId)>,
    /// What each old module instance has become, with a paired object as the witness.
    modules: HashMap<ModuleId, Vec<(ModuleId, ObjectId)>>,
}

impl LearnedMappings {
    pub(super) fn new(graph: &Graph<'_>) -> Self {
        Self {
            blocks: graph.blocks().map(|_| IndexMap::default()).collect(),
            pairs: 0,
            items: HashMap::default(),
            collections: HashMap::default(),
            disputed: HashSet::default(),
            modules: HashMap::default(),
        }
    }

    pub(super) fn count_blocks(&mut self, graph: &Graph<'_>, pairs: &[Pair]) {
        for pair in pairs {
            let (old, new) = (graph[pair.old].block, graph[pair.new].block);
            *self.blocks[old.position()].entry(new).or_default() += 1;
            *self.blocks[new.position()].entry(old).or_default() += 1;
        }
    }

    /// The blocks of the other side that a block shares pairs with, and how many.
    pub(super) fn partners(&self, block: BlockId) -> &IndexMap<BlockId, usize, RandomState> {
        &self.blocks[block.position()]
    }

    pub(super) fn catch_up(&mut self, graph: &Graph<'_>, pairs: &[Pair]) {
        for pair in &pairs[std::mem::replace(&mut self.pairs, pairs.len())..] {
            // `[i]` that refers to `[i + 1]` may be keyed by either now, which teaches nothing.
            if !is_offset(graph, pair.old) {
                for (old, new) in aligned_steps(graph, pair.old, pair.new) {
                    self.learn_items(old.item, new.item, pair);
                }
            }
            let [old, new] = [pair.old, pair.new].map(|id| graph.modules(id));
            let levels = aligned(graph.modules(pair.old).count(), graph.modules(pair.new).count());
            for (old, new) in old.zip(new).take(levels) {
                let known = self.modules.entry(old).or_default();
                if known.len() < MAX_RIVALS && known.iter().all(|(other, _)| *other != new) {
                    known.push((new, pair.new));
                }
            }
        }
    }

    fn learn_items(
        &mut self,
        old: ItemId,
        new: ItemId,
        &Pair { new: witness, strength, .. }: &Pair,
    ) {
        let ends = [(old, new), (new, old)];
        let rivals = ends.iter().filter_map(|(one, other)| {
            self.items.get(&(*one, other.collection)).filter(|known| known.item != *other)
        });
        match rivals.map(|rival| rival.strength).max() {
            Some(rival) if rival > strength => {}
            Some(_) => drop(self.disputed.insert((old.collection, new.collection))),
            None => {
                for (one, item) in ends {
                    self.items.entry((one, item.collection)).or_insert(Counterpart {
                        item,
                        witness,
                        strength,
                    });
                    let known = self.collections.entry(one.collection).or_default();
                    if known.len() < MAX_RIVALS && !known.contains(&item.collection) {
                        known.push(item.collection);
                    }
                }
            }
        }
    }

    /// The new items that an old item has become, each with a paired object as its witness.
    pub(super) fn successors(&self, old: ItemId) -> impl Iterator<Item = (ItemId, ObjectId)> {
        self.counterparts(old)
            .filter(move |known| !self.disputed.contains(&(old.collection, known.item.collection)))
            .map(|known| (known.item, known.witness))
    }

    fn counterparts(&self, item: ItemId) -> impl Iterator<Item = &Counterpart> {
        let collections = self.collections.get(&item.collection).into_iter().flatten();
        collections.filter_map(move |&other| self.items.get(&(item, other)))
    }

    pub(super) fn is_paired(&self, item: ItemId) -> bool {
        self.counterparts(item).next().is_some()
    }

    pub(super) fn became(&self, old: ItemId, new: ItemId) -> bool {
        self.items.get(&(old, new.collection)).is_some_and(|known| known.item == new)
    }

    /// Whether either item is known to go with another of the other's collection.
    pub(super) fn contradicts(&self, old: ItemId, new: ItemId) -> bool {
        [(old, new), (new, old)].iter().any(|(one, other)| {
            self.items.get(&(*one, other.collection)).is_some_and(|known| known.item != *other)
        })
    }

    pub(super) fn modules(&self, old: ModuleId) -> &[(ModuleId, ObjectId)] {
        self.modules.get(&old).map_or(&[], Vec::as_slice)
    }
}

/// How many levels of two addresses correspond, from the innermost. If one has more levels, only
/// the innermost are sure to.
fn aligned(old: usize, new: usize) -> usize {
    if old == new { old } else { 1 }
}

pub(super) fn aligned_steps<'g>(
    graph: &'g Graph<'_>,
    old: ObjectId,
    new: ObjectId,
) -> impl Iterator<Item = (KeyedStep, KeyedStep)> + 'g {
    let (old, new) = (graph.keyed_steps(old), graph.keyed_steps(new));
    let steps = old.iter().rev().copied().zip(new.iter().rev().copied());
    steps.take(aligned(old.len(), new.len()))
}

/// Whether an object refers to another item of its own collection, and not to its own.
pub(super) fn is_offset(graph: &Graph<'_>, id: ObjectId) -> bool {
    let Some(KeyedStep { item: own, .. }) = graph.innermost(id) else { return false };
    let items = graph.references(id).iter().filter_map(|to| Some(graph.innermost(to.target)?.item));
    let mut siblings = items.filter(|item| item.collection == own.collection).peekable();
    siblings.peek().is_some() && siblings.all(|item| item != own)
}
