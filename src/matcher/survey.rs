//! What the pairs so far teach about whole items, modules and resources.

use foldhash::{HashMap, HashSet};

use super::board::{Basis, Board, Placed};
use super::census::Spread;
use super::levels::{Directness, KeyMap};
use super::pools::{Likeness, Pool};
use super::sides::{FamilyId, Id, Side, Sides};
use crate::address::{Address, Path, Step};
use crate::values::{BlockId, PathId, Role, block_of, blocks_in, digest, family_of, unordered};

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
    pub keys: KeyMap,
    /// From an old module instance to its new one, and a new object that shows it.
    modules: Agreed<&'b [Step], (&'b [Step], Id)>,
    module_origins: Agreed<&'b [Step], &'b [Step]>,
    /// Old and new families that are the same resource.
    pub successions: Vec<(FamilyId, FamilyId)>,
    novel: HashMap<u64, (Novelty, Id)>,
    /// Old blocks with a consumer whose new references could not be traced.
    watched: HashSet<BlockId>,
}

impl<'b> Survey<'b> {
    pub(super) fn new(board: &Board<'b>) -> Self {
        let mut survey = Self::default();
        let (mut families, mut placed_items) = (Agreed::default(), HashSet::default());
        let directness = |pair: &Placed| match pair.basis {
            Basis::RefersTo(_) | Basis::UsedBy(_) => Directness::ByReference,
            _ => Directness::Own,
        };
        for wanted in [Directness::Own, Directness::ByReference] {
            let teachers = board.placed().iter().filter(|pair| directness(pair) == wanted);
            // A pair that follows a rotated reference has a rotated key map of its own.
            for &Placed { old, new, .. } in teachers.filter(|pair| !board.refers_askew(pair.old)) {
                survey.keys.learn(board.levels().of(old), board.levels().of(new), new, wanted);
            }
        }
        for &Placed { old, new, .. } in board.placed() {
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

    fn learn_modules(&mut self, old: &'b [Step], new: &'b [Step], witness: Id) {
        let outer = if old.len() == new.len() { old.len().saturating_sub(1) } else { 0 };
        for up in (0..=outer).filter(|_| !old.is_empty()) {
            let (old, new) = (&old[..old.len() - up], &new[..new.len() - up]);
            self.modules.learn(old, (new, witness), |a, b| a.0 == b.0);
            self.module_origins.learn(new, old, |a, b| a == b);
        }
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
    fn find_successions(&mut self, board: &Board<'_>, by_pairs: &Agreed<FamilyId, FamilyId>) {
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
            let taken: HashSet<_> = found.iter().flat_map(|&(old, new)| [old, new]).collect();
            open.retain(|&id| !taken.contains(&sides[id].family));
            let couples = stage(&open).into_iter().filter_map(|pool| pool.only_pair());
            found.extend(couples.map(|(old, new)| (sides[old].family, sides[new].family)));
        }
        self.successions = found;
    }

    fn find_novel_items(&mut self, board: &Board<'_>, placed_items: &HashSet<u64>) {
        let sides = board.sides;
        let predecessors: HashMap<_, _> =
            self.successions.iter().map(|&(old, new)| (new, old)).collect();
        let succeeded: HashSet<_> = self.successions.iter().map(|(old, _)| *old).collect();
        let orphans: HashMap<_, _> =
            board.free(Side::Old).map(|id| (sides[id].family, sides[id].kind)).collect();
        let mut orphaned_paths = HashSet::default();
        for (family, kind) in orphans.into_iter().filter(|(family, _)| !succeeded.contains(family))
        {
            let family = &sides.census.families[family.position()];
            let is_telling = |&path: &PathId| {
                family.is_telling_at(path)
                    || (sides.paths().role(path) == Role::Identity
                        && family.column(path).spread == Spread::Unique)
            };
            orphaned_paths.extend(family.paths().filter(is_telling).map(|path| (kind, path)));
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
                .map(|&old| &sides.census.families[old.position()]);
            let unseen = sides[id].leaves.iter().filter(|leaf| {
                family.is_telling_at(leaf.path)
                    && sides.census.holders(kind, leaf.value, Side::Old) == 0
            });
            let novelty = unseen.filter_map(|leaf| {
                let Some(old) = predecessor else {
                    return orphaned_paths
                        .contains(&(kind, leaf.path))
                        .then_some(Novelty::Possible);
                };
                let column = old.column(leaf.path);
                let is_identity = sides.paths().role(leaf.path) == Role::Identity;
                // A caption that spelled the old key and spells the new one may be a renamed key.
                let is_name =
                    is_identity || (family.is_named_at(leaf.path) && !old.is_named_at(leaf.path));
                let is_certain = is_name && column.overlaps && column.spread == Spread::Unique;
                let had_names = is_identity && column.spread == Spread::Unique;
                (had_names || old.is_telling_at(leaf.path)).then_some(if is_certain {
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
        let kinds: HashSet<_> = board.links.opaque().map(|id| sides[id].kind).collect();
        let mut seen = HashSet::default();
        for id in sides.ids(Side::Old).filter(|&id| kinds.contains(&sides[id].kind)) {
            if board.partner(id).is_some_and(|new| !board.links.is_opaque(new)) {
                continue;
            }
            let depends_on = sides[id].change.depends_on();
            if seen.insert(digest(depends_on.id())) {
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
