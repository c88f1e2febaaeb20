//! The objects to pair: the old side as the state has them, the new as the plan would make them.
//!
//! Objects that keep their address stand on both sides, already paired. They make a value less
//! singular, lend their references, and show which keys did not change.

use std::ops::Index;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::census::Census;
use super::{Lessons, Options, links, pin};
use crate::address::Address;
use crate::plan::{Action, Change, Plan};
use crate::trace::Tracer;
use crate::values::{Flattener, Leaf, PathId, Paths, Scalar, block_of, digest, family_of};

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
    /// Where a pin puts it.
    pub pinned: Option<Address>,
    /// Whether it stands on both sides as the same address without being paired.
    pub unsettled: bool,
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
        let successors = type_changes(&deleted, &created, options.will_prove);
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
            new_by_address: HashMap::default(),
        };
        if successors.contains_key("null_resource") {
            sides.flattener.paths.alias("triggers", "triggers_replace");
        }

        // In a fixed order, so that the answer does not depend on the plan's.
        let mut changes: Vec<&Change> = plan.live().chain(&plan.outputs).collect();
        changes.sort_by(|a, b| a.address.cmp(&b.address));
        for change in changes {
            let is_unsettled = unsettled.contains(&change.address);
            sides.add(change, kind(change.address.type_name()), is_unsettled, options);
        }
        sides.flatten(tracer, !unsettled.is_empty() || !lessons.guessed.is_empty());
        sides
    }

    fn add(&mut self, change: &'p Change, kind: u64, unsettled: bool, options: &Options<'_>) {
        let matters = self.open_kinds.contains(&kind) || change.previous.is_some();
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
            let object =
                Object { change, side, kind, family: 0, block, leaves, mask: 0, pinned, unsettled };
            self.objects.push(object);
            Id::at(self.objects.len() - 1)
        };
        let (old, new) = (old.then(|| push(Side::Old)), new.then(|| push(Side::New)));
        self.new_by_address.extend(new.map(|id| (&change.address, id)));
        self.staying.extend(old.zip(new).filter(|_| !unsettled));
    }

    /// New objects come first: they say which old attributes are worth keeping.
    fn flatten(&mut self, tracer: &Tracer<'_>, has_doubtful_targets: bool) {
        let mut masks_by_text = HashMap::default();
        let mut comparable: HashSet<(u64, PathId)> = HashSet::default();
        let mut long_forms = LongForms::default();
        for id in self.ids(Side::New).collect::<Vec<_>>() {
            let Object { change, kind, .. } = self[id];
            let unknown = masks_by_text.entry(change.after_unknown.node().raw());
            let mut mask = Mask {
                unknown: unknown
                    .or_insert_with(|| self.flattener.marked(change.after_unknown.node()))
                    .clone(),
                defaulted: Vec::new(),
            };
            let is_open = self.open_kinds.contains(&kind);
            let hidden = self.hidden_paths(id, tracer, has_doubtful_targets && is_open);
            if is_open {
                let (mut leaves, scalars) =
                    self.flattener.leaves(change.after.node(), &change.address, |path, value| {
                        mask.defaulted.extend((value.raw() == "[]").then_some(path));
                        true
                    });
                leaves.retain(|leaf| !self.paths().is_within(leaf.path, &hidden));
                scalars.iter().for_each(|scalar| long_forms.note(scalar));
                self.objects[id.position()].leaves = leaves.into();
            }
            mask.unknown.extend(hidden);
            mask.unknown.sort_unstable();
            mask.defaulted.sort_unstable();
            self.objects[id.position()].mask = Id::at(self.masks.insert_full(mask).0).0;
        }

        let is_mover =
            |object: &&Object<'_>| object.unsettled || object.change.action == Action::Create;
        let movers = self.objects.iter().filter(|object| object.side == Side::New).filter(is_mover);
        let mut masks_of_kind: HashMap<u64, HashSet<u32>> = HashMap::default();
        for object in movers {
            masks_of_kind.entry(object.kind).or_default().insert(object.mask);
            comparable.extend(
                object.leaves.iter().map(|l| (object.kind, self.paths().attribute(l.path))),
            );
        }
        let masks = &self.masks;
        let mut verdicts = HashMap::default();
        let mut is_comparable = |kind: u64, attribute: PathId| {
            *verdicts.entry((kind, attribute)).or_insert_with(|| {
                let knows =
                    |&mask: &u32| masks[mask as usize].unknown.binary_search(&attribute).is_err();
                comparable.contains(&(kind, attribute))
                    || masks_of_kind.get(&kind).is_some_and(|masks| masks.iter().any(knows))
            })
        };
        for object in
            self.objects.iter_mut().filter(|object| self.open_kinds.contains(&object.kind))
        {
            let kind = object.kind;
            if object.side == Side::New {
                let paths = &self.flattener.paths;
                if object.change.action != Action::Create {
                    let kept = object
                        .leaves
                        .iter()
                        .filter(|l| is_comparable(kind, paths.attribute(l.path)));
                    object.leaves = kept.copied().collect();
                }
                self.census.count(object.side, kind, &object.leaves);
            }
        }
        for object in
            self.objects.iter_mut().filter(|object| self.open_kinds.contains(&object.kind))
        {
            let kind = object.kind;
            if object.side == Side::Old {
                let before = object.change.before.node();
                let (mut leaves, scalars) =
                    self.flattener
                        .leaves(before, object.address(), |path, _| is_comparable(kind, path));
                // Many providers store zero for "not set", so an old zero proves nothing.
                leaves.retain(|leaf| !leaf.is_zero());
                long_forms.align(&mut leaves, &scalars, |value| {
                    self.census.holders(kind, value, Side::New) > 0
                });
                object.leaves = leaves.into();
                self.census.count(object.side, kind, &object.leaves);
            }
        }
        self.group_families();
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

    fn group_families(&mut self) {
        let mut positions = HashMap::default();
        let mut members: Vec<Vec<Id>> = Vec::new();
        for (at, object) in self.objects.iter_mut().enumerate() {
            let position = *positions
                .entry((object.side, family_of(object.address())))
                .or_insert(members.len());
            if position == members.len() {
                members.push(Vec::new());
            }
            members[position].push(Id::at(at));
            object.family = Id::at(position).0;
        }
        self.census.families =
            members.into_iter().map(|ids| self.census.family(ids, &self.objects)).collect();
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

    pub(super) fn family(&self, id: Id) -> &super::census::Family {
        &self.census.families[self[id].family as usize]
    }
}

/// For each deleted type that may turn into a created one, that type.
///
/// Only the provider knows which changes it supports, so apart from the built-in one they are
/// tried only where a proof will ask it, and only between types whose names differ by one word.
fn type_changes<'t>(
    deleted: &HashSet<&'t str>,
    created: &HashSet<&'t str>,
    will_prove: bool,
) -> HashMap<&'t str, &'t str> {
    let lacks_one_word = |short: &str, long: &str| {
        let words: Vec<_> = long.split('_').collect();
        (1..words.len()).any(|at| [&words[..at], &words[at + 1..]].concat().join("_") == short)
    };
    let successor = |old: &'t str| {
        if old == "null_resource" && created.contains("terraform_data") {
            return Some((old, "terraform_data"));
        }
        let mut related = created
            .difference(deleted)
            .filter(|new| lacks_one_word(old, new) || lacks_one_word(new, old));
        let only = related.next().filter(|_| related.next().is_none())?;
        (will_prove && !created.contains(old)).then_some((old, *only))
    };
    deleted.iter().copied().filter_map(successor).collect()
}

/// Providers turn a name into a self link, an ARN or `b/name`, and sometimes back.
#[derive(Default)]
struct LongForms {
    /// From the value of a short form to that of the one new long form that ends in it.
    by_short: HashMap<u64, Option<u64>>,
}

impl LongForms {
    fn short_forms<'s>(scalar: &'s Scalar<'_>) -> impl Iterator<Item = u64> + 's {
        let text = &*scalar.text;
        let is_long = text.contains("://")
            || ["arn:", "projects/", "/subscriptions/"].iter().any(|start| text.starts_with(start))
            || (text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.get(1..2) == Some("/"));
        let cuts = is_long.then(|| text.rmatch_indices('/').take(8)).into_iter().flatten();
        cuts.map(|(at, _)| Leaf::value_of(scalar.path, &text[at + 1..]))
    }

    fn note(&mut self, scalar: &Scalar<'_>) {
        for short in Self::short_forms(scalar) {
            let long = Some(Leaf::value_of(scalar.path, &scalar.text));
            let known = self.by_short.entry(short).or_insert(long);
            known.take_if(|known| Some(*known) != long);
        }
    }

    /// Gives an old leaf that no new object has the value of its other form, if one has that.
    fn align(&self, leaves: &mut [Leaf], scalars: &[Scalar<'_>], is_new: impl Fn(u64) -> bool) {
        for scalar in scalars.iter().filter(|s| !self.by_short.is_empty() || s.text.contains('/')) {
            let value = Leaf::value_of(scalar.path, &scalar.text);
            let shorter = Self::short_forms(scalar).filter(|&short| is_new(short)).last();
            if let Some(other) =
                shorter.or_else(|| *self.by_short.get(&value)?).filter(|_| !is_new(value))
            {
                leaves
                    .iter_mut()
                    .filter(|leaf| leaf.value == value)
                    .for_each(|leaf| leaf.value = other);
                leaves.sort_unstable_by_key(|leaf| (leaf.path, leaf.value));
            }
        }
    }
}
