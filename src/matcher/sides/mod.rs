//! The objects to pair: the old side as the state has them, the new as the plan would make them.
//!
//! Objects that keep their address stand on both sides, already paired. They make a value less
//! singular, lend their references, and show which keys did not change.

mod flatten;
mod ids;

use std::ops::Index;

use foldhash::{HashMap, HashMapExt, HashSet};
use indexmap::IndexSet;

use self::ids::ZerosId;
pub(super) use self::ids::{FamilyId, Id, MaskId, ObjectKind};
use super::census::{Census, Family};
use super::{Lessons, Options, pin, type_changes};
use crate::address::Address;
use crate::plan::{Action, Change, Plan};
use crate::semantic::eval::Evaluator;
use crate::values::{BlockId, Flattener, Leaf, PathId, Paths, block_of, blocks_in, family_of};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Side {
    Old,
    New,
}

/// Which paths of a new object say nothing about the old one. Both lists are sorted.
#[derive(Default, PartialEq, Eq, Hash)]
pub(super) struct Mask {
    pub unknown: Vec<PathId>,
    /// Blocks that are not configured, which a provider may fill with defaults.
    pub defaulted: Vec<PathId>,
}

pub(super) struct Object<'p> {
    pub change: &'p Change,
    pub side: Side,
    pub kind: ObjectKind,
    pub family: FamilyId,
    /// The `resource` block that it is in, once pins and existing blocks are followed.
    pub block: BlockId,
    pub leaves: Box<[Leaf]>,
    pub mask: MaskId,
    zeros: ZerosId,
    /// Where a pin puts it.
    pub pinned: Option<Address>,
    /// Whether it stands on both sides as the same address without being paired.
    pub unsettled: bool,
    /// Whether it depends on a resource with objects to pair.
    pub is_dependent: bool,
}

impl<'p> Object<'p> {
    pub(super) fn address(&self) -> &'p Address {
        match self.side {
            Side::Old => self.change.origin(),
            Side::New => &self.change.address,
        }
    }

    /// Its address after pins and existing blocks.
    pub(super) fn latest_address(&self) -> &Address {
        self.pinned.as_ref().unwrap_or(&self.change.address)
    }
}

pub(super) struct Sides<'p> {
    objects: Vec<Object<'p>>,
    /// Old and new, for the objects that keep their place.
    pub staying: Vec<(Id, Id)>,
    pub census: Census,
    pub flattener: Flattener<'p>,
    /// The kinds with objects to pair on both sides.
    pub open_kinds: HashSet<ObjectKind>,
    pub is_partial: bool,
    masks: IndexSet<Mask, foldhash::fast::RandomState>,
    zeros: IndexSet<Vec<PathId>, foldhash::fast::RandomState>,
    new_by_address: HashMap<&'p Address, Id>,
}

impl<'p> Index<Id> for Sides<'p> {
    type Output = Object<'p>;

    fn index(&self, id: Id) -> &Object<'p> {
        &self.objects[id.position()]
    }
}

impl<'p> Sides<'p> {
    pub(super) fn new(
        plan: &'p Plan,
        options: &Options<'p>,
        tracer: &Evaluator<'_>,
        unsettled: &HashSet<Address>,
        lessons: &Lessons,
    ) -> Self {
        let types_of = |action| -> HashSet<&str> {
            let changes =
                plan.live().filter(|c| c.action == action || unsettled.contains(&c.address));
            changes.map(|change| change.address.type_name()).collect()
        };
        let (deleted, created) = (types_of(Action::Delete), types_of(Action::Create));
        let successors = type_changes::successors(&deleted, &created, options.will_prove);
        let kind = |type_name: &str| {
            ObjectKind::of(successors.get(type_name).copied().unwrap_or(type_name))
        };
        let mut sides = Self {
            objects: Vec::with_capacity(plan.changes.len() + 2 * plan.outputs.len()),
            staying: Vec::new(),
            census: Census::default(),
            flattener: Flattener::new(options.ignore),
            open_kinds: &deleted.iter().map(|t| kind(t)).collect::<HashSet<_>>()
                & &created.iter().map(|t| kind(t)).collect(),
            is_partial: plan.is_partial(),
            masks: IndexSet::from_iter([Mask::default()]),
            zeros: IndexSet::from_iter([Vec::new()]),
            new_by_address: HashMap::with_capacity(plan.live().filter(|c| c.is_declared()).count()),
        };
        if successors.contains_key("null_resource") {
            sides.flattener.paths.alias("triggers", "triggers_replace");
        }

        // In a fixed order, so that the answer does not depend on the plan's.
        let mut changes: Vec<&Change> = plan.live().chain(&plan.outputs_as_changes).collect();
        changes.sort_by(|a, b| a.address.cmp(&b.address));
        let is_moving =
            |change: &&&Change| matches!(change.action, Action::Create | Action::Delete);
        let moving: HashSet<BlockId> =
            changes.iter().filter(is_moving).map(|change| block_of(change.origin())).collect();
        let mut dependents = HashMap::default();
        for change in changes {
            let depends_on = change.depends_on();
            let is_dependent = *dependents
                .entry(depends_on.id())
                .or_insert_with(|| !blocks_in(depends_on).is_disjoint(&moving));
            let is_unsettled = unsettled.contains(&change.address);
            sides.add(
                change,
                kind(change.address.type_name()),
                is_unsettled,
                is_dependent,
                options,
            );
        }
        sides.flatten(tracer, !unsettled.is_empty() || !lessons.guessed.is_empty());
        sides.number_families();
        sides
    }

    fn add(
        &mut self,
        change: &'p Change,
        kind: ObjectKind,
        unsettled: bool,
        is_dependent: bool,
        options: &Options<'_>,
    ) {
        let matters = self.open_kinds.contains(&kind) || change.previous.is_some() || is_dependent;
        let (old, new) = match change.action {
            _ if change.importing
                || (change.is_output() && !(change.exists() && change.is_declared())) =>
            {
                return;
            }
            Action::Create if change.previous.is_none() => (false, true),
            Action::Delete => (true, false),
            Action::Keep if matters => (true, true),
            Action::Update | Action::Replace => (true, true),
            _ => return,
        };
        let mut push = |side| {
            let pinned =
                (side == Side::Old).then(|| pin::destination(&options.pins, change)).flatten();
            let block = block_of(pinned.as_ref().unwrap_or(&change.address));
            let leaves = Box::default();
            let object = Object {
                change,
                side,
                kind,
                family: FamilyId::default(),
                block,
                leaves,
                mask: MaskId::default(),
                zeros: ZerosId::default(),
                pinned,
                unsettled,
                is_dependent,
            };
            self.objects.push(object);
            Id::at(self.objects.len() - 1)
        };
        let (old, new) = (old.then(|| push(Side::Old)), new.then(|| push(Side::New)));
        self.new_by_address.extend(new.map(|id| (&change.address, id)));
        self.staying.extend(old.zip(new).filter(|_| !unsettled));
    }

    fn number_families(&mut self) {
        let mut numbers = HashMap::default();
        for object in &mut self.objects {
            let next = FamilyId::at(numbers.len());
            object.family =
                *numbers.entry((object.side, family_of(object.address()))).or_insert(next);
        }
    }

    /// Completes the census, with the leaves that only the references could reveal.
    pub(super) fn finish(&mut self, revealed: HashMap<Id, Vec<Leaf>>) {
        for (id, mut leaves) in revealed {
            let object = &mut self.objects[id.position()];
            self.census.count(object.side, object.kind, &leaves);
            leaves.extend(&object.leaves);
            leaves.sort_unstable_by_key(|leaf| (leaf.path, leaf.value));
            object.leaves = leaves.into();
        }
        let mut ids: Vec<Id> = (0..self.len()).map(Id::at).collect();
        ids.sort_by_key(|&id| self[id].family);
        let families = ids.chunk_by(|&a, &b| self[a].family == self[b].family);
        self.census.families =
            families.map(|members| self.census.family(members.to_vec(), &self.objects)).collect();
    }

    pub(super) fn len(&self) -> usize {
        self.objects.len()
    }

    pub(super) fn ids(&self, side: Side) -> impl Iterator<Item = Id> {
        (0..self.objects.len()).map(Id::at).filter(move |&id| self[id].side == side)
    }

    pub(super) fn new_at(&self, address: &Address) -> Option<Id> {
        self.new_by_address.get(address).copied()
    }

    pub(super) fn paths(&self) -> &Paths {
        &self.flattener.paths
    }

    pub(super) fn mask(&self, id: Id) -> &Mask {
        &self.masks[self[id].mask.position()]
    }

    pub(super) fn is_zero_at(&self, id: Id, path: PathId) -> bool {
        self.zeros[self[id].zeros.position()].contains(&path)
    }

    pub(super) fn family(&self, id: Id) -> &Family {
        &self.census.families[self[id].family.position()]
    }
}
