//! References between objects. An old object holds another's id; a new one is configured from it.

mod configured;
mod held;

use std::ops::Range;

use foldhash::{HashMap, HashSet};

pub(super) use self::configured::trace;
use super::Lessons;
use super::sides::{Id, ObjectKind, Side, Sides};
use super::skeletons::Skeleton;
use crate::semantic::eval::Evaluator;
use crate::values::{PathId, Paths};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Link {
    pub from: Id,
    /// Where in `from` the reference stands.
    pub path: PathId,
    pub to: Id,
    /// The attribute of `to` that is read, if that is known.
    pub source: Option<PathId>,
    /// Its place in a longer string, or zero. See [`Skeleton::hole`].
    pub hole: u32,
}

/// The kind of the referring object, its attribute, and the kind referred to.
type Channel = (ObjectKind, PathId, ObjectKind);

#[derive(Default)]
pub(super) struct Links {
    /// Sorted.
    all: Vec<Link>,
    /// Positions in `all`, sorted by target.
    by_target: Vec<u32>,
    sources: Runs,
    targets: Runs,
    /// New objects with a reference that could not be traced.
    opaque: HashSet<Id>,
    /// The channels that both sides use.
    common: HashSet<Channel>,
    pub skeletons: Vec<Skeleton>,
}

impl Links {
    pub(super) fn new(sides: &mut Sides<'_>, tracer: &Evaluator<'_>, lessons: &Lessons) -> Self {
        let mut links = Self::default();
        if sides.open_kinds.is_empty() {
            return links;
        }
        let undeclared = links.add_configured(sides, tracer);
        links.add_revealed(sides, lessons);
        let new_links = links.all.len();
        if new_links > 0 || !links.opaque.is_empty() || !undeclared.is_empty() {
            links.add_held(sides, &undeclared);
        }
        if links.all.len() > new_links {
            links.opaque.extend(undeclared);
        }
        if !lessons.echoes.is_empty() {
            links.index(sides);
            links.add_echoed(sides, lessons);
        }
        links.index(sides);

        let channels = |side| -> HashSet<Channel> {
            let on_side = links.all.iter().filter(|link| sides[link.from].side == side);
            on_side.map(|link| channel(sides, link)).collect()
        };
        links.common = &channels(Side::Old) & &channels(Side::New);
        links
    }

    fn index(&mut self, sides: &Sides<'_>) {
        self.all.sort_unstable();
        self.all.dedup_by_key(|link| (link.from, link.path, link.to));
        self.all.shrink_to_fit();
        self.by_target = (0..).take(self.all.len()).collect();
        self.by_target.sort_by_key(|&at| self.all[at as usize].to);
        self.sources = Runs::count(sides.len(), self.all.iter().map(|link| link.from));
        self.targets = Runs::count(sides.len(), self.all.iter().map(|link| link.to));
    }

    /// A proof's plan shows for certain where a reference leads.
    fn add_revealed(&mut self, sides: &mut Sides<'_>, lessons: &Lessons) {
        let mut revealed = Vec::new();
        for (consumer, attribute, target) in &lessons.revealed {
            let path = sides.flattener.paths.child(Paths::ROOT, attribute);
            let ends = sides.new_at(consumer).zip(sides.new_at(target));
            revealed.extend(ends.map(|(from, to)| Link { from, path, to, source: None, hole: 0 }));
        }
        let slot =
            |link: &Link| (link.from, sides.paths().attribute(link.path), sides[link.to].family);
        let corrected: HashSet<_> = revealed.iter().map(slot).collect();
        self.all.retain(|link| !corrected.contains(&slot(link)));
        self.all.extend(revealed);
    }

    /// If an address computed an old object's value, that object used what the address used.
    /// This follows references through hashes and encodings, where no id shows.
    fn add_echoed(&mut self, sides: &Sides<'_>, lessons: &Lessons) {
        let olds: HashMap<_, _> =
            sides.ids(Side::Old).map(|id| (sides[id].address(), id)).collect();
        let mut echoed = Vec::new();
        for echo in &lessons.echoes {
            let Some((&from, taker)) = olds.get(&echo.giver).zip(sides.new_at(&echo.taker)) else {
                continue;
            };
            let is_echoed = |l: &&Link| *sides.paths().attribute_name(l.path) == echo.attribute;
            for link in self.of(taker).iter().filter(is_echoed) {
                let occupant = echo.occupants.get(sides[link.to].address());
                let to = occupant.and_then(|old| olds.get(old));
                echoed.extend(to.map(|&to| Link { from, to, ..*link }));
            }
        }
        self.all.extend(echoed);
    }

    /// The references that an object makes, sorted by path.
    pub(super) fn of(&self, id: Id) -> &[Link] {
        &self.all[self.sources.of(id)]
    }

    /// The references to an object.
    pub(super) fn to(&self, id: Id) -> impl ExactSizeIterator<Item = &Link> {
        self.by_target[self.targets.of(id)].iter().map(|&at| &self.all[at as usize])
    }

    pub(super) fn fan_in(&self, id: Id) -> usize {
        self.to(id).len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub(super) fn is_opaque(&self, id: Id) -> bool {
        self.opaque.contains(&id)
    }

    pub(super) fn opaque(&self) -> impl Iterator<Item = Id> {
        self.opaque.iter().copied()
    }

    /// Whether the other side has links like this one, so that they can be compared.
    pub(super) fn is_common(&self, sides: &Sides<'_>, link: &Link) -> bool {
        self.common.contains(&channel(sides, link))
    }
}

fn channel(sides: &Sides<'_>, link: &Link) -> Channel {
    (sides[link.from].kind, sides.paths().attribute(link.path), sides[link.to].kind)
}

/// Where each object's entries start in a list that is sorted by object.
#[derive(Default)]
struct Runs(Vec<u32>);

impl Runs {
    fn count(objects: usize, entries: impl Iterator<Item = Id>) -> Self {
        let mut starts = vec![0; objects + 1];
        entries.for_each(|id| starts[id.position() + 1] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        Self(starts)
    }

    fn of(&self, id: Id) -> Range<usize> {
        match self.0.get(id.position()..) {
            Some(&[start, end, ..]) => start as usize..end as usize,
            _ => 0..0,
        }
    }
}
