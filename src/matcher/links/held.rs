//! The references of old objects, found by searching their values for each other's ids.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::{Link, Links, channel};
use crate::edit::{Edit, splice};
use crate::matcher::sides::{FamilyId, Id, ObjectKind, Side, Sides};
use crate::matcher::skeletons::Skeleton;
use crate::semantic::eval::{MAX_SOURCES, PLACEHOLDER};
use crate::values::{Needles, PathId, Paths, Scalar, block_of, blocks_in, digest};

/// Where the new side's references say that old ones are worth looking for.
#[derive(Default)]
struct Search {
    /// For an attribute of a kind, the attributes of other objects that it reads.
    reads: HashMap<(ObjectKind, PathId), HashSet<Option<PathId>>>,
    targets: HashSet<ObjectKind>,
}

impl Links {
    fn search(&self, sides: &Sides<'_>, undeclared: &[Id]) -> Search {
        let mut search = Search::default();
        for link in &self.all {
            let (kind, attribute, target) = channel(sides, link);
            search.reads.entry((kind, attribute)).or_default().insert(link.source);
            search.targets.insert(target);
        }
        for &id in self.opaque.iter().chain(undeclared) {
            for &path in &sides.mask(id).unknown {
                let attribute = (sides[id].kind, sides.paths().attribute(path));
                search.reads.entry(attribute).or_default().insert(None);
            }
        }
        if !self.opaque.is_empty() || !undeclared.is_empty() {
            search.targets.extend(&sides.open_kinds);
        }
        search
    }

    pub(super) fn add_held(&mut self, sides: &mut Sides<'_>, undeclared: &[Id]) {
        let Search { reads, targets } = self.search(sides, undeclared);
        let [id_path, value_path] =
            ["id", "value"].map(|name| sides.flattener.paths.child(Paths::ROOT, name));
        let needles = identifiers(sides, &targets, id_path);
        let readers: HashSet<ObjectKind> = reads.keys().map(|(kind, _)| *kind).collect();
        let mut dependencies = HashMap::default();

        for from in sides.ids(Side::Old).collect::<Vec<_>>() {
            let (change, kind) = (sides[from].change, sides[from].kind);
            if !readers.contains(&kind) {
                continue;
            }
            let mut scalars = Vec::new();
            if change.is_output() {
                sides.flattener.add_scalars(change.before(), value_path, &mut scalars);
            } else {
                let is_reading = |path, _| reads.contains_key(&(kind, path));
                scalars = sides.flattener.scalars(change.before(), is_reading);
            }
            let depends_on = change.depends_on();
            let depends_on =
                &*dependencies.entry(depends_on.id()).or_insert_with(|| blocks_in(depends_on));
            // The plan has rewritten the dependencies of an object that stays.
            let knows_dependencies = !depends_on.is_empty() && !change.is_declared();
            let may_depend_on =
                |to: Id| !knows_dependencies || depends_on.contains(&block_of(sides[to].address()));
            let is_plausible = |&(to, source): &(Id, PathId)| {
                sides[to].family != sides[from].family && (source == id_path || may_depend_on(to))
            };
            let first = self.all.len();
            for scalar in scalars.iter().filter(|scalar| !scalar.is_zero()) {
                let mut found = needles.locate(&scalar.text, is_plausible);
                if !found.is_empty() && found.iter().all(|(_, (_, source))| *source != id_path) {
                    // A string that another object holds too may still be built from an id.
                    let is_id = |owner: &(Id, PathId)| owner.1 == id_path && is_plausible(owner);
                    found.extend(needles.locate(&scalar.text, is_id));
                }
                let read = reads.get(&(kind, sides.paths().attribute(scalar.path)));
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
        let holes = spans.iter().map(|span| Edit::new(span.clone(), PLACEHOLDER)).collect();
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
    kinds: &HashSet<ObjectKind>,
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
    let mut first_seen: HashMap<(FamilyId, PathId), (u64, bool)> = HashMap::default();
    let mut needles: Needles<(Id, PathId)> = targets
        .into_iter()
        .flat_map(|id| {
            let (change, kind, family) = (sides[id].change, sides[id].kind, sides[id].family);
            let is_generated = |path, _| path == id_path || generated.contains(&(kind, path));
            let mut scalars = sides.flattener.scalars(change.before(), is_generated);
            // The first object's value stays, and so does one repeat, so that both get pruned.
            scalars.retain(|scalar| {
                let value = digest(&*scalar.text);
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
