//! Where a refactoring takes each address. The runner derives from this the blocks of each
//! environment, and what its plan has to show.

use std::collections::BTreeMap;
use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexSet;
use smol_str::SmolStr;

use crate::address::{Address, Key, Name, Path, Step};
use crate::moves::{End, MoveSet, Statement};
use crate::project::Spelling;
use crate::semantic::{Config, Definition};

/// Moves are relative to their module, and are kept by its folder.
type ByModule = BTreeMap<PathBuf, Vec<Statement>>;

#[derive(Debug, Default)]
pub(crate) struct AddressMap {
    /// Moves that suit any input. They become blocks of their module, which every caller gets.
    pub(super) blocks: ByModule,
    /// Moves that need no new block: those of data sources, and those that an older block is
    /// rewritten to make.
    pub(super) unwritten: ByModule,
    /// Moves of instances that only some inputs give, such as `module.a["x"].t.n -> t.n["x"]`.
    /// A module is there even if no input gives any today.
    pub(super) of_instances: ByModule,
    /// One for each baseline, if instances get new keys.
    pub(super) keys: Vec<NewKeys>,
    /// The blocks that those are the keys of.
    pub(super) rekeyed: BTreeMap<PathBuf, Vec<Arc<Name>>>,
    /// Variables and outputs have no address, but a plan knows those of its root by name.
    pub(super) renamed: BTreeMap<PathBuf, Vec<(Definition, SmolStr)>>,
}

/// The keys that the old keys of blocks become in one environment, in each instance of their module.
#[derive(Debug, Default, Clone)]
pub(crate) struct NewKeys(pub(super) HashMap<Path, Arc<HashMap<Key, Key>>>);

impl NewKeys {
    /// An index past the end of its list stays: that object was about to be destroyed anyway.
    pub(crate) fn apply(&self, path: &Path) -> Path {
        let step = |(depth, step): (usize, &Step)| {
            let renamed = || {
                let keys = self.0.get(&Path::join(&path[..depth], &[step.with_key(None)]))?;
                keys.get(step.key.as_ref()?).cloned()
            };
            step.with_key(renamed().or_else(|| step.key.clone()))
        };
        path.iter().enumerate().map(step).collect()
    }
}

/// An [`AddressMap`] as one environment meets it.
pub(crate) struct Readdressing<'m> {
    moves: MoveSet,
    of_instances: MoveSet,
    keys: Option<&'m NewKeys>,
    renamed: &'m [(Definition, SmolStr)],
}

impl AddressMap {
    /// The new blocks, by the folder of their module.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = (&FilePath, &[Statement])> {
        self.blocks.iter().map(|(dir, blocks)| (&**dir, &**blocks))
    }

    /// How a script would spell the addresses that are gone.
    pub(super) fn outdated(&self) -> impl Iterator<Item = Spelling> {
        let moves = [&self.blocks, &self.unwritten, &self.of_instances]
            .into_iter()
            .flat_map(BTreeMap::values)
            .flatten();
        let left = moves.flat_map(|block| {
            let name = block.from.to_string();
            [name.replace('"', "\\\""), name.clone()].map(|text| Spelling::new(text, &name))
        });
        let rekeyed = self.rekeyed.values().flatten();
        left.chain(
            rekeyed.map(|name| Spelling::new(format!("{name}["), format!("an instance of {name}"))),
        )
    }

    pub(crate) fn block_count(&self) -> usize {
        self.blocks.values().map(Vec::len).sum()
    }

    /// Whether an environment with this root module needs blocks of its own.
    pub(crate) fn depends_on_inputs(&self, root: &Config) -> bool {
        let mut modules = root.modules().into_iter();
        modules.any(|(_, module)| self.has_instance_moves_in(&module.dir))
    }

    fn has_instance_moves_in(&self, dir: &FilePath) -> bool {
        self.of_instances.contains_key(dir) || self.rekeyed.contains_key(dir)
    }

    /// Whether the keys of a block, given from a root, decide which blocks that root needs.
    pub(crate) fn concerns(&self, root: &Config, block: &Path) -> bool {
        let dir_at = |depth: usize| root.descend(&block[..depth]).map(|config| &config.module.dir);
        let is_rekeyed = |(last, calls): (&Step, &[Step])| {
            dir_at(calls.len())
                .and_then(|dir| self.rekeyed.get(dir))
                .is_some_and(|all| all.contains(&last.name))
        };
        block.split_last().is_some_and(is_rekeyed)
            || (0..block.len()).filter_map(dir_at).any(|dir| self.of_instances.contains_key(dir))
            || root.descend(block).is_some_and(|called| self.depends_on_inputs(called))
    }

    /// `baseline` is the position of the environment among those that the refactoring was given.
    pub(crate) fn in_environment(
        &self,
        root: &Config,
        baseline: Option<usize>,
    ) -> Readdressing<'_> {
        Readdressing {
            moves: scoped(root, &[&self.blocks, &self.unwritten, &self.of_instances]),
            of_instances: scoped(root, &[&self.of_instances]),
            keys: baseline.and_then(|position| self.keys.get(position)),
            renamed: self.renamed.get(&root.module.dir).map_or(&[], Vec::as_slice),
        }
    }

    /// Adds what the same refactoring does to a module that shares files with this one.
    pub(super) fn absorb(&mut self, other: Self) {
        let pairs = [
            (&mut self.blocks, other.blocks),
            (&mut self.unwritten, other.unwritten),
            (&mut self.of_instances, other.of_instances),
        ];
        for (own, other) in pairs {
            for (dir, moves) in other {
                own.entry(dir).or_insert(moves);
            }
        }
        self.rekeyed.extend(other.rekeyed);
        self.renamed.extend(other.renamed);
        self.keys.resize(self.keys.len().max(other.keys.len()), NewKeys::default());
        self.keys.iter_mut().zip(other.keys).for_each(|(own, other)| own.0.extend(other.0));
    }
}

/// The moves as they apply in each call of their module.
fn scoped(root: &Config, all: &[&ByModule]) -> MoveSet {
    let mut moves = MoveSet::default();
    for (scope, module) in root.modules() {
        let own = all.iter().filter_map(|moves| moves.get(&module.dir)).flatten();
        moves.extend(own.map(|block| Statement { scope: scope.clone(), ..block.clone() }));
    }
    moves
}

impl Readdressing<'_> {
    /// From an address before the change to the address after it.
    pub(crate) fn apply(&self, path: &Path) -> Path {
        let moved = path.clone().into_address().map(|address| self.moves.route(&address).end);
        let moved = moved.as_ref().map_or(path, |address| address.path());
        self.keys.map_or_else(|| moved.clone(), |keys| keys.apply(moved))
    }

    pub(crate) fn statements(&self) -> &MoveSet {
        &self.moves
    }

    pub(super) fn renamed(&self) -> &[(Definition, SmolStr)] {
        self.renamed
    }

    pub(crate) fn has_new_keys(&self) -> bool {
        self.keys.is_some()
    }

    /// The blocks that the root needs for the instances that it has.
    pub(crate) fn instance_blocks<'p>(
        &self,
        objects: impl IntoIterator<Item = &'p Address>,
    ) -> Vec<Statement> {
        let (mut blocks, all) = (BTreeMap::new(), self.of_instances.statements());
        for object in objects {
            let mut needed: IndexSet<_> = self.of_instances.route(object).via.into_iter().collect();
            // A state that lags gets there through the older blocks of a module that is gone.
            let mut earlier = vec![object.path().clone()];
            while let Some(path) = earlier.pop() {
                let into = self.of_instances.covering(&path, End::To).into_iter();
                let into = into.filter(|&at| needed.insert(at));
                earlier.extend(into.map(|at| all[at].carry(&path, End::To)));
            }
            for at in needed {
                let instance = &object.path()[..all[at].scope.len()];
                let [from, to] = [&all[at].from, &all[at].to].map(|end| Path::join(instance, end));
                blocks.insert((Path::from(instance), at), Statement::in_root(from, to));
            }
        }
        blocks.into_values().collect()
    }
}
