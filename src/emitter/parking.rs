//! Blocks for one plan only, which get it past objects that would stop it.
//!
//! `prevent_destroy` guards a resource's own name, so an object moved to an undeclared name is
//! planned as a plain delete. An object whose provider block is gone is moved to a spare key of
//! a declared resource, whose provider it then uses. Such a plan is never applied.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use crate::address::{Address, Key, Kind, Name, Path, Step};
use crate::moves::{MoveSet, Statement, implied_target};
use crate::plan::{Action, Plan};
use crate::semantic::{Config, Declaration};
use crate::state::State;

pub(crate) struct Parking<'a> {
    config: &'a Config,
    /// Objects that the configuration surely has no place for, and whether their provider block
    /// may be gone too.
    orphans: Vec<(Address, bool)>,
    /// Resources that have objects.
    inhabited: HashSet<Path>,
    spots: IndexMap<Address, Address>,
}

impl<'a> Parking<'a> {
    /// Starts with the objects that `prevent_destroy` would surely stop the plan for.
    pub(crate) fn new(config: &'a Config, existing: &MoveSet, state: &State) -> Self {
        let orphans = state.live().filter_map(|object| {
            let at =
                Some(existing.route(&object.address).end).filter(|at| !has_place(config, at))?;
            let provider = object.provider.as_ref();
            Some((at, provider.is_none_or(|p| !p.module.is_empty() || p.alias.is_some())))
        });
        let inhabited = state.live().map(|object| object.address.path().without_keys()).collect();
        let mut parking =
            Self { config, orphans: orphans.collect(), inhabited, spots: IndexMap::new() };
        let doomed: Vec<_> = parking
            .orphans
            .iter()
            .map(|(at, _)| at.clone())
            .filter(|at| parking.is_protected(at))
            .collect();
        parking.park_protected(doomed, None);
        parking
    }

    fn is_protected(&self, address: &Address) -> bool {
        self.config.declaration(address.path()).is_some_and(Declaration::prevents_destroy)
    }

    /// Parks what the engine `named` as protected, unless `plan` replaces it: no move helps there.
    /// Says whether that was anything new.
    pub(crate) fn park_protected(&mut self, named: Vec<Address>, plan: Option<&Plan>) -> bool {
        let before = self.spots.len();
        let is_replaced = |at: &Address| {
            plan.and_then(|plan| plan.change(at.path()))
                .is_some_and(|change| change.action != Action::Delete)
        };
        for at in named.into_iter().filter(|at| !is_replaced(at)) {
            let name = Name::temporary(at.type_name(), "parked", self.spots.len());
            self.spots.entry(at).or_insert_with(|| Address::new(&[], Step { name, key: None }));
        }
        self.spots.len() > before
    }

    /// Says whether there was anything new to park.
    pub(crate) fn park_providerless(&mut self) -> bool {
        let mut hosts: HashMap<&str, Vec<(Path, Declaration<'_>)>> = HashMap::default();
        for (calls, module) in self.config.modules() {
            for block in module.declarations().filter(|block| block.name.kind == Kind::Managed) {
                let path = Path::join(&calls, &[Step { name: block.name.clone(), key: None }]);
                hosts.entry(&block.name.type_name).or_default().push((path, block));
            }
        }
        let mut is_new = false;
        for (number, (at, _)) in
            self.orphans.iter().enumerate().filter(|(_, (_, may_lack_provider))| *may_lack_provider)
        {
            let drawbacks = |(path, block): &&(Path, Declaration<'_>)| {
                (
                    block.prevents_destroy(),
                    self.inhabited.contains(path),
                    *block.name != at.resource().name,
                )
            };
            let host =
                hosts.get(at.type_name()).and_then(|hosts| hosts.iter().min_by_key(drawbacks));
            let key = Key::name(&format!("tfmoved-parked-{number}"));
            if let Some(spot) = host.and_then(|(path, _)| path.with_key(Some(key)).into_address()) {
                is_new |= self.spots.insert(at.clone(), spot.clone()) != Some(spot);
            }
        }
        is_new
    }

    /// The blocks for the objects that `real` blocks do not move, and the way back from each spot.
    pub(crate) fn blocks(&self, real: &[Statement]) -> (Vec<Statement>, HashMap<Address, Address>) {
        let mut moved = MoveSet::default();
        moved.extend(real.iter().take_while(|_| !self.spots.is_empty()).cloned());
        let parked = self.spots.iter().filter(|(at, _)| moved.route(at).via.is_empty());
        parked
            .map(|(at, spot)| {
                (
                    Statement::in_root(at.path().clone(), spot.path().clone()),
                    (spot.clone(), at.clone()),
                )
            })
            .unzip()
    }
}

/// Whether the configuration can declare the address, or one that the engine moves it to unasked.
fn has_place(config: &Config, address: &Address) -> bool {
    let path = address.path();
    // OpenTofu also implies the move of a module that gains `count`.
    let gains_count = |depth: usize| {
        let mut steps = path.to_vec();
        steps[depth].key.get_or_insert(Key::Index(0));
        config.allows(&steps) == Some(true)
    };
    config.allows(path) != Some(false)
        || implied_target(address).is_some_and(|to| config.allows(to.path()) != Some(false))
        || (0..path.len()).any(gains_count)
}
