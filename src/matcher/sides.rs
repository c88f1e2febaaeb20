//! The objects to pair: the old side as the state has them, the new as the plan would make them.
//!
//! Objects that keep their address stand on both sides, already paired. They make a value less
//! singular, lend their references, and show which keys did not change.

use std::ops::Index;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::census::Census;
use super::long_forms::LongForms;
use super::{Lessons, Options, links, pin, type_changes};
use crate::address::Address;
use crate::plan::{Action, Change, Plan};
use crate::trace::Tracer;
use crate::values::{Flattener, Leaf, PathId, Paths, block_of, blocks_in, digest, family_of};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Id(u32);

impl Id {
    /// A 2 GiB input holds far fewer objects than a `u32` counts.
    pub(super) fn at(position: usize) -> Self {
        Self(u32::try_from(position).unwrap_or(u32::MAX))
    }

    pub(super) fn position(self) -> usize {
        self.0 as usize
    }
}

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
    /// The same for types between which an object can move.
    pub kind: u64,
    /// Its siblings on the same side, as a position in [`Census::families`].
    pub family: u32,
    /// The `resource` block that it is in, once pins and existing blocks are followed.
    pub block: u64,
    pub leaves: Box<[Leaf]>,
    pub mask: u32,
    /// Where a new object has `false` or `0`, as a position among the sets of such paths.
    zeros: u32,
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
    pub open_kinds: HashSet<u64>,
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
        tracer: &Tracer<'_>,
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
        let kind =
            |type_name: &str| digest(successors.get(type_name).copied().unwrap_or(type_name));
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
            new_by_address: HashMap::default(),
        };
        if successors.contains_key("null_resource") {
            sides.flattener.paths.alias("triggers", "triggers_replace");
        }

        // In a fixed order, so that the answer does not depend on the plan's.
        let mut changes: Vec<&Change> = plan.live().chain(&plan.outputs).collect();
        changes.sort_by(|a, b| a.address.cmp(&b.address));
        let is_moving =
            |change: &&&Change| matches!(change.action, Action::Create | Action::Delete);
        let moving: HashSet<u64> =
            changes.iter().filter(is_moving).map(|change| block_of(change.origin())).collect();
        let mut dependents = HashMap::default();
        for change in changes {
            let depends_on = change.depends_on.node();
            let is_dependent = *dependents
                .entry(depends_on.raw())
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
        sides
    }

    fn add(
        &mut self,
        change: &'p Change,
        kind: u64,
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
                family: 0,
                block,
                leaves,
                mask: 0,
                zeros: 0,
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

    /// New objects come first: they say which old attributes are worth keeping.
    fn flatten(&mut self, tracer: &Tracer<'_>, has_doubtful_targets: bool) {
        let mut long_forms = LongForms::default();
        let mut unknown_by_mask = HashMap::default();
        for id in self.ids(Side::New).collect::<Vec<_>>() {
            let mask = self[id].change.after_unknown.node();
            let unknown =
                unknown_by_mask.entry(mask.raw()).or_insert_with(|| self.flattener.marked(mask));
            let is_open = self.open_kinds.contains(&self[id].kind);
            let hidden = self.hidden_paths(id, tracer, has_doubtful_targets && is_open);
            let defaulted =
                if is_open { self.flatten_new(id, &hidden, &mut long_forms) } else { Vec::new() };
            let mut unknown = [unknown, &hidden[..]].concat();
            unknown.sort_unstable();
            self.objects[id.position()].mask =
                Id::at(self.masks.insert_full(Mask { unknown, defaulted }).0).0;
        }

        let computed = self.computed_attributes();
        let is_comparable = |kind, attribute| !computed.contains(&(kind, attribute));
        for side in [Side::New, Side::Old] {
            let open = self
                .objects
                .iter_mut()
                .filter(|o| o.side == side && self.open_kinds.contains(&o.kind));
            for object in open {
                let (kind, change) = (object.kind, object.change);
                if side == Side::Old {
                    let wanted = |path, _| is_comparable(kind, path);
                    let (mut leaves, scalars) =
                        self.flattener.leaves(change.before.node(), object.address(), wanted);
                    // Many providers store zero for "not set", so an old zero proves nothing.
                    leaves.retain(|leaf| !leaf.is_zero());
                    long_forms.align(&mut leaves, &scalars, |value| {
                        self.census.holders(kind, value, Side::New) > 0
                    });
                    object.leaves = leaves[..].into();
                } else if change.action != Action::Create {
                    let is_kept = |leaf: &&Leaf| {
                        is_comparable(kind, self.flattener.paths.attribute(leaf.path))
                    };
                    object.leaves = object.leaves.iter().filter(is_kept).copied().collect();
                }
                self.census.count(side, kind, &object.leaves);
            }
        }
        self.number_families();
    }

    /// Returns the sorted paths of the blocks that it leaves empty.
    fn flatten_new(
        &mut self,
        id: Id,
        hidden: &[PathId],
        long_forms: &mut LongForms,
    ) -> Vec<PathId> {
        let (change, mut defaulted) = (self[id].change, Vec::new());
        let (mut leaves, scalars) =
            self.flattener.leaves(change.after.node(), &change.address, |path, value| {
                defaulted.extend((value.raw() == "[]").then_some(path));
                true
            });
        for scalar in &scalars {
            long_forms.note(scalar);
        }
        leaves.retain(|leaf| !self.paths().is_within(leaf.path, hidden));
        let zeros = leaves.extract_if(.., |leaf| leaf.is_zero()).map(|leaf| leaf.path).collect();
        let object = &mut self.objects[id.position()];
        object.zeros = Id::at(self.zeros.insert_full(zeros).0).0;
        object.leaves = leaves[..].into();
        defaulted.sort_unstable();
        defaulted
    }

    /// For each kind, the attributes that none of its new objects knows before the apply.
    fn computed_attributes(&self) -> HashSet<(u64, PathId)> {
        let is_arriving = |o: &&Object<'_>| {
            o.side == Side::New && (o.unsettled || o.change.action == Action::Create)
        };
        let mut masks: HashMap<u64, HashSet<u32>> = HashMap::default();
        let mut partly_known = HashSet::default();
        for object in self.objects.iter().filter(is_arriving) {
            masks.entry(object.kind).or_default().insert(object.mask);
            partly_known.extend(
                object.leaves.iter().map(|leaf| (object.kind, self.paths().attribute(leaf.path))),
            );
        }
        let unknown = |mask: &u32| &self.masks[*mask as usize].unknown;
        let in_all = masks.iter().flat_map(|(&kind, masks)| {
            let first = masks.iter().take(1).flat_map(unknown);
            first
                .filter(|path| masks.iter().all(|mask| unknown(mask).contains(path)))
                .map(move |&path| (kind, path))
        });
        in_all.filter(|attribute| !partly_known.contains(attribute)).collect()
    }

    /// Values of a new object that only mirror whichever object sits at some address for now.
    fn hidden_paths(
        &mut self,
        id: Id,
        tracer: &Tracer<'_>,
        has_doubtful_targets: bool,
    ) -> Vec<PathId> {
        let Object { change, unsettled, .. } = self[id];
        let mut hidden = Vec::new();
        if unsettled {
            let declared = tracer.declaration(change.address.path());
            change.after.node().each_member(|name, _| {
                if !declared
                    .map_or(!matches!(&*name, "id" | "arn"), |declared| declared.sets(&name))
                {
                    hidden.push(self.flattener.paths.child(Paths::ROOT, &name));
                }
            });
        }
        if has_doubtful_targets {
            let sources = links::trace(change, tracer, &mut self.flattener.paths, &|_| true);
            hidden.extend(
                sources.iter().filter(|(_, s)| !s.objects.is_empty()).map(|(path, _)| path),
            );
        }
        hidden.sort_unstable();
        hidden
    }

    fn number_families(&mut self) {
        let mut numbers = HashMap::default();
        for object in &mut self.objects {
            let next = Id::at(numbers.len()).0;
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
        &self.masks[self[id].mask as usize]
    }

    pub(super) fn is_zero_at(&self, id: Id, path: PathId) -> bool {
        self.zeros[self[id].zeros as usize].contains(&path)
    }

    pub(super) fn family(&self, id: Id) -> &super::census::Family {
        &self.census.families[self[id].family as usize]
    }
}
