//! References between objects. An old object holds another's id; a new one is configured from it.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::Lessons;
use super::sides::{Id, Side, Sides};
use super::skeletons::Skeleton;
use crate::edit::{Edit, splice};
use crate::plan::{Action, Change};
use crate::trace::{HOLE, MAX_SOURCES, Sources, Tracer, Value};
use crate::values::{Needles, PathId, Paths, Scalar, block_of, blocks_in};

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
type Channel = (u64, PathId, u64);

#[derive(Default)]
pub(super) struct Links {
    /// Sorted.
    all: Vec<Link>,
    /// Positions in `all`, sorted by target.
    by_target: Vec<u32>,
    /// New objects with a reference that could not be traced.
    opaque: HashSet<Id>,
    /// The channels that both sides use.
    common: HashSet<Channel>,
    pub skeletons: Vec<Skeleton>,
}

/// What each part of the `wanted` arguments is made from.
pub(super) fn trace(
    change: &Change,
    tracer: &Tracer<'_>,
    paths: &mut Paths,
    wanted: &dyn Fn(&str) -> bool,
) -> Vec<(PathId, Sources)> {
    let mut found = Vec::new();
    let arguments = tracer.arguments(change, wanted).into_iter();
    let mut open: Vec<_> =
        arguments.map(|(name, value)| (paths.child(Paths::ROOT, &name), value)).collect();
    while let Some((path, value)) = open.pop() {
        match &value {
            Value::List(items) if items.len() <= MAX_SOURCES => {
                open.extend(items.iter().map(|item| (path, item.clone())));
            }
            Value::Map(map) if !map.is_set => {
                open.extend(
                    map.entries
                        .iter()
                        .map(|(name, inner)| (paths.child(path, name), inner.clone())),
                );
            }
            other => found.push((path, tracer.sources(other))),
        }
    }
    found
}

impl Links {
    pub(super) fn new(sides: &mut Sides<'_>, tracer: &Tracer<'_>, lessons: &Lessons) -> Self {
        let mut links = Self::default();
        if sides.open_kinds.is_empty() {
            return links;
        }
        let undeclared = links.add_new(sides, tracer);
        links.add_revealed(sides, lessons);
        let new_links = links.all.len();
        if new_links > 0 || !links.opaque.is_empty() || !undeclared.is_empty() {
            links.add_old(sides, &undeclared);
        }
        if links.all.len() > new_links {
            links.opaque.extend(undeclared);
        }
        links.all.sort_unstable();
        links.add_echoed(sides, lessons);
        links.all.sort_unstable();
        links.all.dedup_by_key(|link| (link.from, link.path, link.to));
        links.all.shrink_to_fit();

        links.by_target = (0..).take(links.all.len()).collect();
        links.by_target.sort_by_key(|&at| links.all[at as usize].to);
        let channels = |side| -> HashSet<Channel> {
            let on_side = links.all.iter().filter(|link| sides[link.from].side == side);
            on_side.map(|link| channel(sides, link)).collect()
        };
        links.common = &channels(Side::Old) & &channels(Side::New);
        links
    }

    /// Returns the objects whose configuration is not at hand.
    fn add_new(&mut self, sides: &mut Sides<'_>, tracer: &Tracer<'_>) -> Vec<Id> {
        let mut undeclared = Vec::new();
        let mut unknown_arguments = HashMap::default();
        for id in sides.ids(Side::New).collect::<Vec<_>>() {
            let change = sides[id].change;
            let arguments =
                unknown_arguments.entry((sides[id].block, sides[id].mask)).or_insert_with(|| {
                    if change.is_output() {
                        return Some(vec!["value".into()]);
                    }
                    let declared = tracer.declaration(change.address.path())?;
                    let names = sides
                        .mask(id)
                        .unknown
                        .iter()
                        .map(|&path| sides.paths().attribute_name(path));
                    Some(names.filter(|name| declared.sets(name)).cloned().collect::<Vec<_>>())
                });
            let Some(arguments) = arguments else {
                undeclared.push(id);
                continue;
            };
            // What an unchanged object is to refer to shows nowhere, because of `ignore_changes`.
            let ignores_changes = sides[id].is_dependent && change.action == Action::Keep;
            if arguments.is_empty() && !ignores_changes {
                continue;
            }
            let is_unknown = |name: &str| {
                ignores_changes || arguments.iter().any(|argument| **argument == *name)
            };
            for (path, sources) in trace(change, tracer, &mut sides.flattener.paths, &is_unknown) {
                self.opaque.extend(
                    (sources.opaque && !change.is_output() && !ignores_changes).then_some(id),
                );
                let skeleton = sources.text.and_then(|text| Skeleton::new(id, path, text));
                for (ordinal, (target, attribute)) in sources.objects.into_iter().enumerate() {
                    let hole = skeleton.as_ref().map_or(0, |skeleton| skeleton.hole(ordinal));
                    let source =
                        attribute.map(|name| sides.flattener.paths.child(Paths::ROOT, &name));
                    self.all.extend(sides.new_at(&target).map(|to| Link {
                        from: id,
                        path,
                        to,
                        source,
                        hole,
                    }));
                }
                self.skeletons.extend(skeleton);
            }
        }
        undeclared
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
        if lessons.echoes.is_empty() {
            return;
        }
        let olds: HashMap<_, _> =
            sides.ids(Side::Old).map(|id| (sides[id].address(), id)).collect();
        let mut echoed = Vec::new();
        for echo in &lessons.echoes {
            let Some((&from, taker)) = olds.get(&echo.giver).zip(sides.new_at(&echo.taker)) else {
                continue;
            };
            for link in self
                .of(taker)
                .iter()
                .filter(|l| *sides.paths().attribute_name(l.path) == echo.attribute)
            {
                let occupant = echo.occupants.get(sides[link.to].address());
                echoed.extend(occupant.and_then(|old| olds.get(old)).map(|&to| Link {
                    from,
                    to,
                    ..*link
                }));
            }
        }
        self.all.extend(echoed);
    }

    fn add_old(&mut self, sides: &mut Sides<'_>, undeclared: &[Id]) {
        let mut sources: HashMap<(u64, PathId), HashSet<Option<PathId>>> = HashMap::default();
        let mut target_kinds = HashSet::default();
        for link in &self.all {
            let (kind, attribute, target_kind) = channel(sides, link);
            sources.entry((kind, attribute)).or_default().insert(link.source);
            target_kinds.insert(target_kind);
        }
        for &id in self.opaque.iter().chain(undeclared) {
            for &path in &sides.mask(id).unknown {
                sources
                    .entry((sides[id].kind, sides.paths().attribute(path)))
                    .or_default()
                    .insert(None);
            }
        }
        if !self.opaque.is_empty() || !undeclared.is_empty() {
            target_kinds.extend(&sides.open_kinds);
        }
        let [id_path, value_path] =
            ["id", "value"].map(|name| sides.flattener.paths.child(Paths::ROOT, name));
        let needles = identifiers(sides, &target_kinds, id_path);
        let consumer_kinds: HashSet<u64> = sources.keys().map(|(kind, _)| *kind).collect();
        let mut dependencies = HashMap::default();

        for from in sides.ids(Side::Old).collect::<Vec<_>>() {
            let (change, kind) = (sides[from].change, sides[from].kind);
            if !consumer_kinds.contains(&kind) {
                continue;
            }
            let mut scalars = Vec::new();
            if change.is_output() {
                sides.flattener.add_scalars(change.before.node(), value_path, &mut scalars);
            } else {
                scalars = sides
                    .flattener
                    .scalars(change.before.node(), |path, _| sources.contains_key(&(kind, path)));
            }
            let depends_on = change.depends_on.node();
            let depends_on =
                &*dependencies.entry(depends_on.raw()).or_insert_with(|| blocks_in(depends_on));
            let is_plausible = |&(to, source): &(Id, PathId)| {
                let may_depend = || // The plan has rewritten the dependencies of an object that stays.
depends_on.is_empty() || change.is_declared() || depends_on.contains(&block_of(sides[to].address()));
                sides[to].family != sides[from].family && (source == id_path || may_depend())
            };
            let first = self.all.len();
            for scalar in scalars.iter().filter(|scalar| !scalar.is_zero()) {
                let mut found = needles.locate(&scalar.text, is_plausible);
                if !found.is_empty() && found.iter().all(|(_, (_, source))| *source != id_path) {
                    // A string that another object holds too may still be built from an id.
                    found.extend(
                        needles.locate(&scalar.text, |owner| {
                            owner.1 == id_path && is_plausible(owner)
                        }),
                    );
                }
                let read = sources.get(&(kind, sides.paths().attribute(scalar.path)));
                let is_read = |source| read.is_some_and(|read| read.contains(&Some(source)));
                drop_copies(sides, &mut found, |source| {
                    if is_read(source) { 2 } else { u8::from(source == id_path) }
                });
                self.add_found(from, scalar, &found);
            }
            self.drop_crowds(first);
        }
    }

    fn add_found(&mut self, from: Id, scalar: &Scalar<'_>, found: &[Found<'_>]) {
        let mut spans: Vec<_> = found.iter().map(|(span, _)| span.clone()).collect();
        spans.dedup();
        let holes = spans.iter().map(|span| Edit::new(span.clone(), HOLE)).collect();
        let text = Some(&scalar.text)
            .filter(|_| !spans.is_empty())
            .and_then(|text| splice(text, 0..text.len(), holes).ok());
        let skeleton = text.and_then(|text| Skeleton::new(from, scalar.path, text));
        for &(ref span, &(to, source)) in found {
            let ordinal = spans.iter().position(|other| other == span);
            let hole = skeleton
                .as_ref()
                .zip(ordinal)
                .map_or(0, |(skeleton, ordinal)| skeleton.hole(ordinal));
            self.all.push(Link { from, path: scalar.path, to, source: Some(source), hole });
        }
        self.skeletons.extend(skeleton);
    }

    /// A list of very many ids says nothing about any one of them.
    fn drop_crowds(&mut self, first: usize) {
        if self.all.len() - first > MAX_SOURCES {
            let mut own = self.all.split_off(first);
            own.sort_unstable();
            own.dedup_by_key(|link| (link.path, link.to));
            let slots = own.chunk_by(|a, b| a.path == b.path);
            self.all.extend(slots.filter(|slot| slot.len() <= MAX_SOURCES).flatten());
        }
    }

    /// The references that an object makes, sorted by path.
    pub(super) fn of(&self, id: Id) -> &[Link] {
        &self.all[equal_range(&self.all, |link| link.from.cmp(&id))]
    }

    /// The references to an object.
    pub(super) fn to(&self, id: Id) -> impl ExactSizeIterator<Item = &Link> {
        let range = equal_range(&self.by_target, |&at| self.all[at as usize].to.cmp(&id));
        self.by_target[range].iter().map(|&at| &self.all[at as usize])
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

fn equal_range<T>(sorted: &[T], compare: impl Fn(&T) -> std::cmp::Ordering) -> Range<usize> {
    let start = sorted.partition_point(|item| compare(item).is_lt());
    start..start + sorted[start..].partition_point(|item| compare(item).is_eq())
}

fn channel(sides: &Sides<'_>, link: &Link) -> Channel {
    (sides[link.from].kind, sides.paths().attribute(link.path), sides[link.to].kind)
}

/// Where in a string an attribute of an old object stands.
type Found<'n> = (Range<usize>, &'n (Id, PathId));

/// Other objects hold copies of an id. Of each kind, keeps those whose attribute ranks highest.
fn drop_copies(sides: &Sides<'_>, found: &mut Vec<Found<'_>>, rank: impl Fn(PathId) -> u8) {
    if found.len() > 1 {
        let ranked: Vec<_> =
            found.iter().map(|&(_, &(to, source))| (sides[to].kind, rank(source))).collect();
        found.retain(|&(_, &(to, source))| {
            ranked.iter().all(|&(kind, other)| kind != sides[to].kind || other <= rank(source))
        });
    }
}

/// The generated values that single an old object out among its siblings.
fn identifiers(
    sides: &mut Sides<'_>,
    kinds: &HashSet<u64>,
    id_path: PathId,
) -> Needles<(Id, PathId)> {
    let masks: HashMap<_, _> =
        sides.ids(Side::New).map(|id| ((sides[id].kind, sides[id].mask), id)).collect();
    let mut generated = HashSet::default();
    for (&(kind, _), &id) in &masks {
        generated.extend(
            sides.mask(id).unknown.iter().map(|&path| (kind, sides.paths().attribute(path))),
        );
    }
    let targets: Vec<Id> =
        sides.ids(Side::Old).filter(|&id| kinds.contains(&sides[id].kind)).collect();
    let mut first_seen: HashMap<(u32, PathId), (u64, bool)> = HashMap::default();
    let mut needles: Needles<(Id, PathId)> = targets
        .into_iter()
        .flat_map(|id| {
            let (change, kind, family) = (sides[id].change, sides[id].kind, sides[id].family);
            let is_generated = |path, _| path == id_path || generated.contains(&(kind, path));
            let mut scalars = sides.flattener.scalars(change.before.node(), is_generated);
            // The first object's value stays, and a repeat of it follows once, to be pruned with it.
            scalars.retain(|scalar| {
                let value = crate::values::digest(&*scalar.text);
                let mut is_third = false;
                first_seen
                    .entry((family, scalar.path))
                    .and_modify(|(first, repeated)| {
                        is_third = *first == value && std::mem::replace(repeated, true);
                    })
                    .or_insert((value, false));
                scalar.is_string && !is_third
            });
            let paths = sides.paths();
            scalars.into_iter().map(|s| (s.text, (id, paths.attribute(s.path)))).collect::<Vec<_>>()
        })
        .collect();
    needles.prune(|owners| {
        if let [_] = owners {
            return vec![true];
        }
        let place = |&(_, (id, source)): &(u64, (Id, PathId))| (sides[id].family, source);
        let mut holders: HashMap<_, usize> = HashMap::default();
        for owner in owners {
            *holders.entry(place(owner)).or_default() += 1;
        }
        let is_rare = |source| source == id_path || holders.len() <= MAX_SOURCES;
        owners.iter().map(|owner| holders[&place(owner)] == 1 && is_rare(place(owner).1)).collect()
    });
    needles
}
