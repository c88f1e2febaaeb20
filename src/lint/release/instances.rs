//! The addresses that a version of a module can make, whoever calls it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::iter::once;
use std::rc::Rc;

use foldhash::HashMap;

use super::formulas::{Formulas, KeyFormulas};
use super::side::Side;
use super::switches::Switches;
use super::symbol::{ANY_INDEX, ANY_NAME, is_callers};
use crate::address::{Address, Key, Kind, Name, Path, Step};
use crate::graph::items::ItemList;
use crate::semantic::eval::{Evaluator, Inputs};
use crate::semantic::{Config, Declaration, Module};

/// More instances of one block show nothing that these do not.
const MAX_KEYS: usize = 256;
/// Bounds the product of the keys of nested modules.
const MAX_ADDRESSES: usize = 100_000;

pub(super) struct Version<'c> {
    pub config: &'c Config,
    for_any_caller: Evaluator<'c>,
    with_defaults: Evaluator<'c>,
    formulas: Formulas<'c>,
    default_items: RefCell<HashMap<Path, Rc<ItemList>>>,
}

impl<'c> Version<'c> {
    pub(super) fn new(side: Side<'c>) -> Self {
        let config = side.config;
        Self {
            config,
            for_any_caller: side.evaluator().with_inputs(Inputs::unknown()),
            with_defaults: side.evaluator(),
            formulas: Formulas::new(side),
            default_items: RefCell::default(),
        }
    }

    /// A module that is not at hand has one temporary resource for all that is in it.
    pub(super) fn addresses(&self, switches: &Switches<'_>) -> Vec<Address> {
        let (mut addresses, mut open) = (Vec::new(), VecDeque::from([Path::default()]));
        while let Some(calls) = open.pop_front() {
            let Some(inside) = self.config.descend(&calls) else {
                addresses.push(anything_in(&calls));
                continue;
            };
            for block in inside.module.declarations() {
                let room = if addresses.len() + open.len() < MAX_ADDRESSES { MAX_KEYS } else { 1 };
                let keys =
                    self.keys(&calls, &inside.module, block, switches).into_iter().rev().take(room);
                for key in keys.rev() {
                    let step = Step { name: block.name.clone(), key };
                    match block.name.kind {
                        Kind::Managed => addresses.push(Address::new(&calls, step)),
                        Kind::Module => open.push_back(Path::join(&calls, &[step])),
                        Kind::Data | Kind::Ephemeral | Kind::Action => {}
                    }
                }
            }
        }
        addresses
    }

    /// Where callers decide the keys: those of the defaults, those that the code spells out, and last
    /// a key that no block can name.
    fn keys(
        &self,
        calls: &[Step],
        module: &Module,
        block: Declaration<'_>,
        switches: &Switches<'_>,
    ) -> Vec<Option<Key>> {
        if block.repetition().is_none() {
            return vec![None];
        }
        let keys = self.for_any_caller.keys(calls, block.name).unwrap_or_else(|| {
            if module.is_switch(block) {
                return vec![Key::Index(0)];
            }
            let mut keys = self.with_defaults.keys(calls, block.name).unwrap_or_default();
            let path = Path::join(calls, &[Step { name: block.name.clone(), key: None }]);
            keys.extend(self.formulas.keys(&path).iter().flat_map(KeyFormulas::literals));
            keys.extend(switches.keys_of_earlier_defaults(&path));
            keys.sort_unstable();
            keys.dedup();
            keys.push(if block.count().is_some() { ANY_INDEX } else { Key::name(ANY_NAME) });
            keys
        });
        keys.into_iter().map(Some).collect()
    }

    /// The step of `path` whose key stands for another object's item. The object was at `from` in
    /// the `earlier` version.
    pub(super) fn other_item(&self, path: &[Step], earlier: &Self, from: &[Step]) -> Option<usize> {
        let mut steps = (0..path.len()).rev().zip((0..from.len()).rev());
        let is_shifted = |&(step, was): &(usize, usize)| {
            let keys = from[was].key.as_ref().zip(path[step].key.as_ref());
            keys.is_some_and(|(old, new)| {
                let (before, now) = (earlier.items(&from[..=was]), self.items(&path[..=step]));
                now.mixed_up(&before, once([old, new])).any(|[had, gets]| !gets.is_upgrade_of(had))
            })
        };
        steps.find(is_shifted).map(|(step, _)| step)
    }

    fn items(&self, block: &[Step]) -> Rc<ItemList> {
        let read = |block: &Path| ItemList::read(&self.with_defaults, block).into();
        let mut known = self.default_items.borrow_mut();
        known.entry(Path::from(block).with_key(None)).or_insert_with_key(read).clone()
    }

    /// Whether the last step of `path` has a key that its block no longer makes. The object was
    /// at `from` in the `earlier` version.
    pub(super) fn lacks_key(
        &self,
        path: &[Step],
        earlier: &Self,
        from: &[Step],
        switches: &Switches<'_>,
    ) -> bool {
        let Some((Step { name, key: Some(key) }, calls)) = path.split_last() else { return false };
        if let Some(keys) = self.for_any_caller.keys(calls, name) {
            return !keys.contains(key);
        }
        let declared = self.config.descend(calls).zip(self.config.declaration(path));
        if declared.is_some_and(|(inside, block)| inside.module.is_switch(block)) {
            return *key != Key::Index(0);
        }
        // The same key at an earlier step is this block's, perhaps under an earlier name.
        let has_key = |step: &&Step| step.key.as_ref() == Some(key);
        let mut same_key = (0..from.len()).filter(|&depth| has_key(&&from[depth]));
        let Some(was) = same_key.nth(calls.iter().filter(has_key).count()) else { return false };
        let formulas = self.formulas.keys(path).zip(earlier.formulas.keys(&from[..=was]));
        if is_callers(key) {
            return formulas.is_some_and(|(new, old)| {
                let falls_short = |new: KeyFormulas| !new.covers(&old);
                falls_short(new) && switches.unedited_keys(path).is_some_and(falls_short)
            });
        }
        let by_default = self.with_defaults.keys(calls, name).unwrap_or_default();
        let spells = |formulas: &KeyFormulas| formulas.literals().any(|own| own == *key);
        match formulas {
            _ if by_default.contains(key) => false,
            Some((new, old)) if spells(&old) => !spells(&new),
            // Switched off, a block says nothing about its keys.
            _ => !by_default.is_empty(),
        }
    }
}

/// Stands for the objects of a module that is not at hand.
pub(super) fn anything_in(calls: &[Step]) -> Address {
    Address::new(calls, Step { name: Name::temporary("unread", "resource", 0), key: None })
}
