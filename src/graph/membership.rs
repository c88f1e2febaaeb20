//! What each object is a part of: module instances, and items of collections.

use std::cell::OnceCell;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use super::blocks::{BlockNames, InstanceKey};
use super::ids::{CollectionId, ModuleId, ObjectId, RepetitionId, narrow};
use super::items::{Item, ItemList, ItemReader};
use super::{Graph, Object, Side};
use crate::address::{Key, Step};
use crate::semantic::Reference;
use crate::semantic::eval::Evaluator;

/// One key of a collection. Objects of several blocks stand for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ItemId {
    pub collection: CollectionId,
    position: u32,
}

/// A step of an object's address that has a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct KeyedStep {
    pub repetition: RepetitionId,
    pub item: ItemId,
}

impl KeyedStep {
    fn next(self) -> Self {
        Self { item: ItemId { position: self.item.position + 1, ..self.item }, ..self }
    }
}

/// A resource or module call with keys, in one instance of its module.
pub(crate) struct RepeatedBlock<'p> {
    side: Side,
    /// The path of any instance.
    pub path: &'p [Step],
    /// Sorted.
    keys: Vec<InstanceKey<'p>>,
    /// Whether the keys are `"0"`, `"1"` and so on, which say no more than indexes do.
    has_positions: bool,
    /// The lengths of the words that all its keys start and end with.
    affixes: (usize, usize),
    collection: CollectionId,
    /// For each key, its position among the items that the code gives.
    positions: OnceCell<Vec<Option<usize>>>,
    planned: OnceCell<ItemList>,
}

#[derive(Default)]
pub(super) struct Membership<'p> {
    repetitions: Vec<RepeatedBlock<'p>>,
    /// Those of all objects, outermost first.
    steps: Vec<KeyedStep>,
    ends: Vec<u32>,
    /// The module instance that each object is in, unless that is the root.
    module_of: Vec<Option<ModuleId>>,
    /// The same for each module instance.
    caller_of: Vec<Option<ModuleId>>,
}

impl<'p> Membership<'p> {
    pub(super) fn new(
        objects: &[Object<'p>],
        names: &BlockNames<'p>,
        code: &Evaluator<'_>,
    ) -> Self {
        let mut found = IndexMap::<_, (RepeatedBlock<'_>, Option<_>), RandomState>::default();
        let (mut membership, mut keyed) = (Self::default(), Vec::new());
        let mut modules = HashMap::default();
        for object in objects {
            let (side, steps) = (object.side, object.address().path());
            let (mut module, mut outer) = (None, None);
            for (depth, step) in steps.iter().enumerate() {
                let (path, caller) = (&steps[..=depth], module);
                if depth + 1 < steps.len() {
                    module = Some(*modules.entry((side, caller, step)).or_insert_with(|| {
                        membership.caller_of.push(caller);
                        ModuleId::at(membership.caller_of.len() - 1)
                    }));
                }
                let (label, Some(key)) = names.read(step) else { continue };
                let entry = found.entry((side, caller, &step.name.type_name, label));
                let id = RepetitionId::at(entry.index());
                entry.or_insert_with(|| (RepeatedBlock::new(side, path), outer)).0.keys.push(key);
                keyed.push((id, key));
                outer = Some((id, key));
            }
            membership.module_of.push(module);
            membership.ends.push(narrow(keyed.len()));
        }

        let mut collections = IndexSet::<_, RandomState>::default();
        for (mut repetition, outer) in found.into_values() {
            repetition.sort_keys();
            let outer = outer.map(|(id, key)| membership.step(id, key).item);
            // The old code may be gone, so there the same keys are all that can be asked for.
            let is_in_code = repetition.side == Side::New && !repetition.is_copied();
            let source = is_in_code.then(|| code.collection(repetition.path));
            let identity = (repetition.side, outer, repetition.keys.clone(), source);
            repetition.collection = CollectionId::at(collections.insert_full(identity).0);
            membership.repetitions.push(repetition);
        }
        let mut steps: Vec<KeyedStep> = Vec::with_capacity(keyed.len());
        for (id, key) in keyed {
            // Siblings are nearly in the order of their keys, which saves most searches.
            let next = steps.last().filter(|last| last.repetition == id).map(|last| last.next());
            let next = next.filter(|&next| membership.key(next) == Some(key));
            steps.push(next.unwrap_or_else(|| membership.step(id, key)));
        }
        membership.steps = steps;
        membership
    }

    fn key(&self, step: KeyedStep) -> Option<InstanceKey<'p>> {
        self.repetitions[step.repetition.position()].keys.get(step.item.position as usize).copied()
    }

    fn step(&self, repetition: RepetitionId, key: InstanceKey<'_>) -> KeyedStep {
        let RepeatedBlock { keys, collection, .. } = &self.repetitions[repetition.position()];
        let position = narrow(keys.partition_point(|&earlier| earlier < key));
        KeyedStep { repetition, item: ItemId { collection: *collection, position } }
    }
}

impl<'p> RepeatedBlock<'p> {
    fn new(side: Side, path: &'p [Step]) -> Self {
        Self {
            side,
            path,
            keys: Vec::new(),
            has_positions: false,
            affixes: (0, 0),
            collection: CollectionId::default(),
            positions: OnceCell::new(),
            planned: OnceCell::new(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.keys.len()
    }

    /// Whether this stands for blocks that were copied by hand, such as `disk_a` and `disk_b`.
    pub(crate) fn is_copied(&self) -> bool {
        self.path.last().is_some_and(|step| step.key.is_none())
    }

    fn sort_keys(&mut self) {
        // The objects are nearly in this order, which a stable sort makes use of.
        self.keys.sort();
        self.keys.dedup();
        self.keys.shrink_to_fit();
        let names: Option<Vec<&str>> = self.keys.iter().map(|key| key.as_name()).collect();
        let is_position = |name: &&str| name.parse().is_ok_and(|at: usize| at < self.keys.len());
        self.has_positions =
            names.as_ref().is_some_and(|all| !self.is_copied() && all.iter().all(is_position));
        let Some([first, others @ ..]) = names.as_deref().filter(|names| names.len() > 1) else {
            return;
        };
        let gaps = || first.match_indices(|c: char| !c.is_alphanumeric());
        let starts = gaps().map(|(at, gap)| &first[..at + gap.len()]);
        let ends = gaps().map(|(at, _)| &first[at..]);
        let start = starts.filter(|start| others.iter().all(|name| name.starts_with(start)));
        let end = ends.filter(|end| others.iter().all(|name| name.ends_with(end)));
        self.affixes =
            (start.map(str::len).max().unwrap_or(0), end.map(str::len).max().unwrap_or(0));
    }
}

impl<'g> Graph<'g> {
    /// Outermost first.
    pub(crate) fn keyed_steps(&self, id: ObjectId) -> &[KeyedStep] {
        let Membership { steps, ends, .. } = &self.membership;
        let start = id.position().checked_sub(1).map_or(0, |before| ends[before]);
        &steps[start as usize..ends[id.position()] as usize]
    }

    pub(crate) fn innermost(&self, id: ObjectId) -> Option<KeyedStep> {
        self.keyed_steps(id).last().copied()
    }

    /// Whether the innermost key of an object is an index.
    pub(crate) fn is_counted(&self, id: ObjectId) -> bool {
        self.innermost(id).is_some_and(|step| self.key(step).as_name().is_none())
    }

    pub(crate) fn repetition(&self, step: KeyedStep) -> &RepeatedBlock<'g> {
        &self.membership.repetitions[step.repetition.position()]
    }

    /// A position in a string, as `{ for i, x in list : i => x }` makes it, is read as an index.
    pub(crate) fn key(&self, step: KeyedStep) -> InstanceKey<'g> {
        let repetition = self.repetition(step);
        let key = repetition.keys[step.item.position as usize];
        let position =
            key.as_name().filter(|_| repetition.has_positions).and_then(|name| name.parse().ok());
        position.map_or(key, InstanceKey::Index)
    }

    /// A key without the words that all its siblings' keys start or end with.
    pub(crate) fn own_part_of_key(&self, step: KeyedStep) -> Option<&'g str> {
        let (name, (start, end)) = (self.key(step).as_name()?, self.repetition(step).affixes);
        name.get(start..name.len() - end).filter(|own| own.contains(char::is_alphabetic))
    }

    /// What the code says that the instances of a repetition stand for.
    pub(crate) fn collection(&self, step: KeyedStep) -> &ItemList {
        let repetition = self.repetition(step);
        match (repetition.side, &self.origins.old_items) {
            _ if repetition.is_copied() => &ItemList::Unknown,
            (Side::Old, Some(items)) => items.of(repetition.path),
            (Side::Old, None) => &ItemList::Unknown,
            (Side::New, _) => repetition.planned.get_or_init(|| self.read_collection(repetition)),
        }
    }

    fn read_collection(&self, RepeatedBlock { path, keys, .. }: &RepeatedBlock<'_>) -> ItemList {
        let key = |key: &InstanceKey<'_>| match *key {
            InstanceKey::Index(index) => Key::Index(index),
            InstanceKey::Name(name) => Key::name(name),
        };
        let collection =
            ItemReader::new(&self.code).collection(path, &keys.iter().map(key).collect::<Vec<_>>());
        // In a plan's outline, `length(var.names)` reads just like `var.size`.
        let is_sure = || {
            self.code.declaration_in_files(path).is_some()
                || self.code.declaration(path).is_some_and(|block| {
                    block.count().is_some_and(|count| Reference::all_in(count).is_empty())
                })
        };
        if collection == ItemList::Plain && !is_sure() { ItemList::Unknown } else { collection }
    }

    /// The item that a key stands for, after its position in the collection as that is written.
    pub(crate) fn item(&self, step: KeyedStep) -> Option<(usize, &Item)> {
        let ItemList::Of(items) = self.collection(step) else { return None };
        let RepeatedBlock { keys, positions, .. } = self.repetition(step);
        let positions = positions.get_or_init(|| {
            let mut positions = vec![None; keys.len()];
            for (position, item) in items.iter().enumerate() {
                if let Ok(at) = keys.binary_search(&InstanceKey::of(&item.key)) {
                    positions[at] = Some(position);
                }
            }
            positions
        });
        positions[step.item.position as usize].map(|position| (position, &items[position]))
    }

    /// The module instances that hold an object, innermost first.
    pub(crate) fn modules(&self, id: ObjectId) -> impl Iterator<Item = ModuleId> {
        let Membership { module_of, caller_of, .. } = &self.membership;
        std::iter::successors(module_of[id.position()], |module| caller_of[module.position()])
    }
}
