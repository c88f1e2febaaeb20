//! What the pairs so far teach about whole items, modules and resources.

use foldhash::{HashMap, HashSet};

use super::board::{Basis, Board, Placed};
use super::census::Spread;
use super::pools::{Likeness, Pool};
use super::sides::{Id, Side, Sides};
use super::unsettled::{block, levels};
use crate::address::{Address, Path, Step};
use crate::trace::Tracer;
use crate::values::{PathId, Role, block_of, blocks_in, digest, family_of, unordered};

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
    pub(super) fn new(sides: &Sides<'_>, tracer: &Tracer<'_>) -> Self {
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

/// A map in which a key with two values has none.
struct Agreed<K, V>(HashMap<K, Option<V>>);

impl<K, V> Default for Agreed<K, V> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<K: std::hash::Hash + Eq, V: Copy> Agreed<K, V> {
    fn learn(&mut self, key: K, value: V, same: impl Fn(V, V) -> bool) {
        self.0.entry(key).or_insert(Some(value)).take_if(|known| !same(*known, value));
    }

    fn get<Q: std::hash::Hash + Eq + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: std::borrow::Borrow<Q>,
    {
        *self.0.get(key)?
    }
}

/// One way of grouping families, each given by a member.
type Stage<'a> = &'a dyn Fn(&[Id]) -> Vec<Pool>;

/// How sure it is that an item is new.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Novelty {
    /// One of its objects has a value of its own that no old object had.
    Possible,
    /// That value is a name, and its siblings kept theirs.
    Certain,
}

#[derive(Default)]
pub(super) struct Survey<'b> {
    /// From an old item and a new container to the new item, and a new object that shows it.
    items: Agreed<(u64, u64), (u64, Id)>,
    /// The rank of the pairs that taught each of `items`.
    teachers: HashMap<(u64, u64), u8>,
    /// For each old container, the new ones that it has items in.
    containers: HashMap<u64, Vec<u64>>,
    /// From an old module instance to its new one, and a new object that shows it.
    modules: Agreed<&'b [Step], (&'b [Step], Id)>,
    module_origins: Agreed<&'b [Step], &'b [Step]>,
    /// Old and new families that are the same resource, as positions in the census.
    pub successions: Vec<(u32, u32)>,
    novel: HashMap<u64, (Novelty, Id)>,
    /// Old blocks with a consumer whose new references could not be traced.
    watched: HashSet<u64>,
}

impl<'b> Survey<'b> {
    pub(super) fn new(board: &Board<'b>) -> Self {
        let mut survey = Self::default();
        let (mut families, mut placed_items) = (Agreed::default(), HashSet::default());
        // A pair that follows a rotated reference has a rotated key map of its own, so the more
        // direct pairs teach first, and the others only fill the gaps.
        let directness = |pair: &Placed| {
            let is_by_reference = matches!(pair.basis, Basis::RefersTo(_) | Basis::UsedBy(_));
            u8::from(is_by_reference) + 2 * u8::from(board.refers_askew(pair.old))
        };
        let mut pairs: Vec<(u8, &Placed)> =
            board.placed().iter().map(|pair| (directness(pair), pair)).collect();
        pairs.sort_by_key(|(rank, _)| *rank);
        for (rank, &Placed { old, new, .. }) in pairs {
            survey.learn_items(board.levels().of(old), board.levels().of(new), new, rank);
            let [from, to] = [old, new].map(|id| board.sides[id].address().module());
            survey.learn_modules(from, to, new);
            families.learn(board.sides[old].family, board.sides[new].family, |a, b| a == b);
            placed_items.extend(board.levels().of(new).iter().map(|level| level.item));
        }
        survey.find_successions(board, &families);
        survey.find_novel_items(board, &placed_items);
        survey.find_watched(board);
        survey
    }

    fn learn_items(&mut self, old: &[Level], new: &[Level], witness: Id, rank: u8) {
        let depth = if old.len() == new.len() { old.len() } else { 1 };
        for (old, new) in old.iter().rev().zip(new.iter().rev()).take(depth) {
            let place = (old.item, new.container);
            if *self.teachers.entry(place).or_insert(rank) == rank {
                self.items.learn(place, (new.item, witness), |a, b| a.0 == b.0);
            }
            let containers = self.containers.entry(old.container).or_default();
            // One old collection feeds only so many new ones; beyond that, keys are coincidence.
            if !containers.contains(&new.container) && containers.len() < 32 {
                containers.push(new.container);
            }
        }
    }

    fn learn_modules(&mut self, old: &'b [Step], new: &'b [Step], witness: Id) {
        let outer = if old.len() == new.len() { old.len().saturating_sub(1) } else { 0 };
        for up in (0..=outer).filter(|_| !old.is_empty()) {
            let (old, new) = (&old[..old.len() - up], &new[..new.len() - up]);
            self.modules.learn(old, (new, witness), |a, b| a.0 == b.0);
            self.module_origins.learn(new, old, |a, b| a == b);
        }
    }

    /// The new items that an old one has become, each with a new object that shows it.
    pub(super) fn successors(&self, old: Level) -> impl Iterator<Item = (u64, Id)> {
        let containers = self.containers.get(&old.container).into_iter().flatten();
        containers.filter_map(move |&container| self.items.get(&(old.item, container)))
    }

    /// Whether the pairs so far put an old item at another key of the same collection.
    pub(super) fn contradicts_item(&self, old: Level, new: Level) -> bool {
        self.items
            .0
            .get(&(old.item, new.container))
            .is_some_and(|known| known.is_none_or(|(item, _)| item != new.item))
    }

    /// The same address in the new instance of its module, and a new object that shows that one.
    pub(super) fn translate(&self, address: &Address) -> Option<(Address, Id)> {
        let steps = address.path();
        (1..steps.len()).rev().find_map(|depth| {
            let (module, witness) = self.modules.get(&steps[..depth])?;
            Some((Path::join(module, &steps[depth..]).into_address()?, witness))
        })
    }

    /// Whether either module instance is known to pair with a sibling of the other.
    pub(super) fn contradicts_modules(&self, from: &Address, to: &Address) -> bool {
        let is_sibling = |known: &[Step], module: &[Step]| {
            module.get(..known.len()).is_some_and(|start| {
                start != known && start.iter().zip(known).all(|(a, b)| a.name == b.name)
            })
        };
        let (old, new) = (from.module(), to.module());
        (1..=old.len()).any(|depth| {
            self.modules.get(&old[..depth]).is_some_and(|(known, _)| is_sibling(known, new))
        }) || (1..=new.len()).any(|depth| {
            self.module_origins.get(&new[..depth]).is_some_and(|known| is_sibling(known, old))
        })
    }

    /// By the pairs that they share, else by name, else by values that fit no other family.
    fn find_successions(&mut self, board: &Board<'_>, by_pairs: &Agreed<u32, u32>) {
        let sides = board.sides;
        let mut seen = HashSet::default();
        let mut open: Vec<Id> = board
            .free(Side::Old)
            .chain(board.free(Side::New))
            .filter(|&id| seen.insert(sides[id].family))
            .collect();
        let olds = open.iter().map(|&id| sides[id].family);
        let mut found: Vec<_> = olds
            .filter_map(|old| Some((old, by_pairs.get(&old).filter(|new| seen.contains(new))?)))
            .collect();

        let name = |id: Id| {
            let address = sides[id].latest_address();
            let translated = self.translate(address).filter(|_| sides[id].side == Side::Old);
            family_of(translated.as_ref().map_or(address, |(translated, _)| translated))
        };
        let label =
            |id: Id| digest((sides[id].kind, &sides[id].latest_address().resource().name.label));
        let stages: [Stage<'_>; 3] = [
            &|open| Pool::split(sides, open.iter().copied(), name),
            &|open| Pool::split(sides, open.iter().copied(), label),
            &|open| {
                let kinds = Pool::split(sides, open.iter().copied(), |id| sides[id].kind);
                let parts = |pool: Pool| {
                    if pool.only_pair().is_some() {
                        vec![pool]
                    } else {
                        pool.alike(sides, Likeness::Loose)
                    }
                };
                kinds.into_iter().flat_map(parts).collect()
            },
        ];
        for stage in stages {
            let taken: HashSet<u32> = found.iter().flat_map(|&(old, new)| [old, new]).collect();
            open.retain(|&id| !taken.contains(&sides[id].family));
            let couples = stage(&open).into_iter().filter_map(|pool| pool.only_pair());
            found.extend(couples.map(|(old, new)| (sides[old].family, sides[new].family)));
        }
        self.successions = found;
    }

    fn find_novel_items(&mut self, board: &Board<'_>, placed_items: &HashSet<u64>) {
        let sides = board.sides;
        let predecessors: HashMap<u32, u32> =
            self.successions.iter().map(|&(old, new)| (new, old)).collect();
        let succeeded: HashSet<u32> = self.successions.iter().map(|(old, _)| *old).collect();
        let mut orphans: HashMap<u32, u64> = HashMap::default();
        orphans.extend(board.free(Side::Old).map(|id| (sides[id].family, sides[id].kind)));
        let mut orphaned_paths: HashSet<(u64, PathId)> = HashSet::default();
        for (family, kind) in orphans.into_iter().filter(|(family, _)| !succeeded.contains(family))
        {
            let family = &sides.census.families[family as usize];
            orphaned_paths.extend(
                family.paths().filter(|&path| family.is_telling_at(path)).map(|path| (kind, path)),
            );
        }

        for id in board.free(Side::New) {
            let Some(level) =
                board.levels().innermost(id).filter(|level| !placed_items.contains(&level.item))
            else {
                continue;
            };
            let (kind, family) = (sides[id].kind, sides.family(id));
            let predecessor = predecessors
                .get(&sides[id].family)
                .map(|&old| &sides.census.families[old as usize]);
            let unseen = sides[id].leaves.iter().filter(|leaf| {
                !leaf.is_zero()
                    && family.is_telling_at(leaf.path)
                    && sides.census.holders(kind, leaf.value, Side::Old) == 0
            });
            let novelty = unseen.filter_map(|leaf| {
                let Some(old) = predecessor else {
                    return orphaned_paths
                        .contains(&(kind, leaf.path))
                        .then_some(Novelty::Possible);
                };
                let column = old.column(leaf.path);
                // A caption that spelled the old key and spells the new one may be a renamed key.
                let is_name = sides.paths().role(leaf.path) == Role::Identity
                    || (family.is_named_at(leaf.path) && !old.is_named_at(leaf.path));
                let is_certain = is_name && column.overlaps && column.spread == Spread::Unique;
                old.is_telling_at(leaf.path).then_some(if is_certain {
                    Novelty::Certain
                } else {
                    Novelty::Possible
                })
            });
            if let Some(novelty) = novelty.max() {
                let known = self.novel.entry(level.item).or_insert((novelty, id));
                *known = if novelty > known.0 { (novelty, id) } else { *known };
            }
        }
    }

    /// An object that shows a proposal's target to be part of a new item, if that outweighs it.
    pub(super) fn novelty(&self, board: &Board<'_>, pair: &Placed) -> Option<Id> {
        let sides = board.sides;
        let is_among_siblings =
            sides.family(pair.old).members.len() > 1 || sides.family(pair.new).members.len() > 1;
        let needed = match pair.basis {
            Basis::SameKey | Basis::Like(_) => return None,
            Basis::RefersTo(_) if is_among_siblings => return None,
            Basis::Value(_) | Basis::SpellsKey(_) => Novelty::Certain,
            _ => Novelty::Possible,
        };
        let novel =
            board.levels().of(pair.new).iter().filter_map(|level| self.novel.get(&level.item));
        // A user of the very object outweighs an edit to it, unless its name changed too.
        let is_own_edit = |witness| matches!(pair.basis, Basis::UsedBy(_)) && witness == pair.new;
        novel
            .filter(|(novelty, witness)| {
                *novelty == Novelty::Certain || (*novelty >= needed && !is_own_edit(*witness))
            })
            .map(|(_, witness)| *witness)
            .next()
    }

    fn find_watched(&mut self, board: &Board<'_>) {
        let sides = board.sides;
        let kinds: HashSet<u64> = board.links.opaque().map(|id| sides[id].kind).collect();
        let mut seen = HashSet::default();
        for id in sides.ids(Side::Old).filter(|&id| kinds.contains(&sides[id].kind)) {
            if board.partner(id).is_some_and(|new| !board.links.is_opaque(new)) {
                continue;
            }
            let depends_on = sides[id].change.depends_on.node();
            if seen.insert(digest(depends_on.raw())) {
                self.watched.extend(blocks_in(depends_on));
            }
            self.watched
                .extend(board.links.of(id).iter().map(|link| block_of(sides[link.to].address())));
        }
    }

    pub(super) fn has_hidden_users(&self, sides: &Sides<'_>, old: Id) -> bool {
        self.watched.contains(&block_of(sides[old].address()))
    }
}

/// A digest of who uses an object, by kind and attribute.
pub(super) fn usage(board: &Board<'_>, id: Id) -> u64 {
    let common = board.links.to(id).filter(|link| board.links.is_common(board.sides, link));
    unordered(
        common.map(|link| (board.sides[link.from].kind, board.sides.paths().attribute(link.path))),
    )
}
