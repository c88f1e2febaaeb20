//! Which objects are siblings.
//!
//! Those of one `resource` block are, in every instance of its module. So are blocks that were
//! copied by hand, such as `disk_orders` and `disk_billing`: they are read as one block `disk`
//! with the keys `orders` and `billing`.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::ids::{BlockId, BlockNameId, KindId, ObjectId};
use super::{Object, Side};
use crate::address::{Address, Key, Name, Step};

/// A key, or the part of a label that does the job of one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum InstanceKey<'p> {
    Index(u64),
    Name(&'p str),
}

impl<'p> InstanceKey<'p> {
    pub(crate) fn of(key: &'p Key) -> Self {
        match key {
            Key::Index(index) => Self::Index(*index),
            Key::Name(name) => Self::Name(name),
        }
    }

    pub(crate) fn as_name(self) -> Option<&'p str> {
        match self {
            Self::Name(name) => Some(name),
            Self::Index(_) => None,
        }
    }
}

pub(crate) struct ResourceBlock<'p> {
    pub side: Side,
    pub kind: KindId,
    /// Equal for an old and a new block at the same address. Existing moves count as made.
    pub name: BlockNameId,
    pub type_name: &'p str,
    pub label: &'p str,
    pub(super) members: Range<usize>,
}

impl ResourceBlock<'_> {
    pub(crate) fn members(&self) -> impl ExactSizeIterator<Item = ObjectId> + Clone + use<> {
        self.members.clone().map(ObjectId::at)
    }

    pub(crate) fn has_siblings(&self) -> bool {
        self.members.len() > 1
    }
}

/// Numbers the names of blocks.
pub(super) struct BlockNames<'p> {
    /// For a copied block such as `disk_orders`, the shared stem `disk` and the rest, `orders`.
    copies: HashMap<&'p Name, (&'p str, &'p str)>,
    /// The name of the module call around a block, then the block's type and label.
    names: IndexSet<(Option<BlockNameId>, &'p str, &'p str), foldhash::fast::RandomState>,
}

impl<'p> BlockNames<'p> {
    pub(super) fn new(steps: impl Iterator<Item = &'p Step>) -> Self {
        let single: HashSet<&Name> =
            steps.filter(|step| step.key.is_none()).map(|step| &*step.name).collect();
        let mut copies: HashMap<&Name, _> = single
            .into_iter()
            .filter_map(|name| Some((name, name.label.rsplit_once(['_', '-'])?)))
            .collect();
        let mut counts = HashMap::<_, usize>::default();
        for (name, (stem, _)) in &copies {
            *counts.entry((&*name.type_name, *stem)).or_default() += 1;
        }
        copies.retain(|name, (stem, _)| counts[&(&*name.type_name, *stem)] > 1);
        Self { copies, names: IndexSet::default() }
    }

    /// The label and the key of a step.
    pub(super) fn read(&self, step: &'p Step) -> (&'p str, Option<InstanceKey<'p>>) {
        if let Some(key) = &step.key {
            return (&step.name.label, Some(InstanceKey::of(key)));
        }
        match self.copies.get(&*step.name) {
            Some(&(shared, own)) => (shared, Some(InstanceKey::Name(own))),
            None => (&step.name.label, None),
        }
    }

    fn of(&mut self, steps: &'p [Step]) -> BlockNameId {
        let name = steps.iter().fold(None, |module, step| {
            let name = (module, &*step.name.type_name, self.read(step).0);
            Some(BlockNameId::at(self.names.insert_full(name).0))
        });
        name.unwrap_or_default()
    }

    fn label(&self, name: BlockNameId) -> &'p str {
        self.names[name.position()].2
    }
}

/// Sorts the objects by side, block and address, so that no answer depends on the plan's order.
/// `stated` has the targets that `--pair` gives to old addresses.
pub(super) fn group<'p>(
    objects: &mut Vec<Object<'p>>,
    names: &mut BlockNames<'p>,
    stated: &'p HashMap<&'p Address, Address>,
) -> Vec<ResourceBlock<'p>> {
    let mut groups = HashMap::<_, Vec<Object<'p>>>::default();
    for object in objects.drain(..) {
        groups.entry((object.side, names.of(object.address().path()))).or_default().push(object);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    for members in &mut groups {
        members.sort_by_key(Object::address);
    }
    groups.sort_by_key(|members| (members[0].side, members[0].address()));

    let mut blocks = Vec::with_capacity(groups.len());
    for members in groups {
        let latest = match members.iter().find(|member| !member.change.is_declared()) {
            Some(homeless) => stated.get(homeless.address()).unwrap_or(&homeless.change.address),
            None => members[0].address(),
        };
        let (name, block) = (names.of(latest.path()), BlockId::at(blocks.len()));
        blocks.push(ResourceBlock {
            side: members[0].side,
            kind: members[0].kind,
            name,
            type_name: members[0].address().type_name(),
            label: names.label(name),
            members: objects.len()..objects.len() + members.len(),
        });
        objects.extend(members.into_iter().map(|member| Object { block, ..member }));
    }
    blocks
}
