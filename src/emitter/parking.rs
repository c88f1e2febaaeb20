//! Blocks for one plan only, which get it past objects that would stop it.
//!
//! `prevent_destroy` guards a resource's own name, so an object moved to an undeclared name is
//! planned as a plain delete. An object whose provider block is gone is moved to a spare key of
//! a declared resource, whose provider it then uses. Such a plan is never applied.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::stand_in;
use crate::address::{Address, Key, Kind, Name, Path, Step};
use crate::moves::{MoveSet, Statement, implied_target};
use crate::plan::{Action, Plan};
use crate::semantic::{Config, Declaration};
use crate::state::State;

pub(crate) struct Parking<'a> {
    config: &'a Config,
    /// Objects that the configuration has no place for, and whose provider block may be gone too.
    providerless: IndexSet<Address>,
    /// Resources that have objects.
    inhabited: HashSet<Path>,
    spots: IndexMap<Address, Address>,
    /// The resources that exist only to be parked at, with their HCL.
    stand_ins: IndexMap<Arc<Name>, String>,
}

impl<'a> Parking<'a> {
    /// Starts with the objects that `prevent_destroy` would surely stop the plan for.
    pub(crate) fn new(config: &'a Config, existing: &MoveSet, state: &State) -> Self {
        let inhabited = state.live().map(|object| object.address.path().without_keys()).collect();
        let (providerless, spots, stand_ins) = Default::default();
        let mut parking = Self { config, providerless, inhabited, spots, stand_ins };
        let mut doomed = Vec::new();
        for object in state.live() {
            let at = existing.route(&object.address).end;
            if has_place(config, &at) {
                continue;
            }
            if object.provider.as_ref().is_none_or(|p| !p.module.is_empty() || p.alias.is_some()) {
                parking.providerless.insert(at.clone());
            }
            doomed.extend(parking.is_protected(&at).then_some(at));
        }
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

    /// Parks what may have lost its provider, and what the engine `named` as having lost it. Says
    /// whether that was anything new.
    pub(crate) fn park_providerless(&mut self, named: Vec<Address>) -> bool {
        self.providerless.extend(named);
        let mut hosts: HashMap<&str, Vec<(Path, Declaration<'_>)>> = HashMap::default();
        for (calls, module) in self.config.modules() {
            for block in module.declarations().filter(|block| block.name.kind == Kind::Managed) {
                let path = Path::join(&calls, &[Step { name: block.name.clone(), key: None }]);
                hosts.entry(&block.name.type_name).or_default().push((path, block));
            }
        }
        let mut is_new = false;
        for (number, at) in self.providerless.iter().enumerate() {
            let drawbacks = |(path, block): &&(Path, Declaration<'_>)| {
                (
                    block.prevents_destroy(),
                    self.inhabited.contains(path),
                    *block.name != at.resource().name,
                )
            };
            let candidates = hosts.get(at.type_name()).into_iter().flatten();
            let Some((mut host, _)) = candidates.min_by_key(drawbacks).cloned() else { continue };
            let name = Name::temporary(at.type_name(), &format!("host_{}", at.type_name()), 0);
            if let Some(text) = stand_in::like(self.config, &host, &name) {
                host = Path::join(&[], &[Step { name: name.clone(), key: None }]);
                self.stand_ins.insert(name, text);
            }
            let key = Key::name(&format!("tfmoved-parked-{number}"));
            if let Some(spot) = host.with_key(Some(key)).into_address() {
                is_new |= self.spots.insert(at.clone(), spot.clone()) != Some(spot);
            }
        }
        is_new
    }

    /// The HCL of the stand-ins that these blocks move objects to.
    pub(crate) fn stand_ins(&self, parked: &[Statement]) -> Option<String> {
        let is_used = |name: &Arc<Name>| parked.iter().any(|block| block.to[0].name == *name);
        let used = self.stand_ins.iter().filter(|(name, _)| is_used(name));
        Some(used.map(|(_, text)| text.as_str()).collect()).filter(|text: &String| !text.is_empty())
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
