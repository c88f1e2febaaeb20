//! The addresses that a version of a module can make, whoever calls it.

use std::collections::VecDeque;

use crate::address::{Address, Key, Kind, Name, Path, Step};
use crate::semantic::eval::{Evaluator, Inputs};
use crate::semantic::{Config, Declaration, Module};
use crate::syntax::expr::{Expr, Form, Loop};

/// More instances of one block show nothing that these do not.
const MAX_KEYS: usize = 256;
/// Bounds the product of the keys of nested modules.
const MAX_ADDRESSES: usize = 100_000;

pub(super) struct Version<'c> {
    pub config: &'c Config,
    for_any_caller: Evaluator<'c>,
    with_defaults: Evaluator<'c>,
}

impl<'c> Version<'c> {
    pub(super) fn new(config: &'c Config) -> Self {
        Self {
            config,
            for_any_caller: Evaluator::new(config).with_inputs(Inputs::unknown()),
            with_defaults: Evaluator::new(config),
        }
    }

    /// A module that is not at hand has one temporary resource for all that is in it.
    pub(super) fn addresses(&self) -> Vec<Address> {
        let (mut addresses, mut open) = (Vec::new(), VecDeque::from([Path::default()]));
        while let Some(calls) = open.pop_front() {
            let Some(inside) = self.config.descend(&calls) else {
                let name = Name::temporary("unread", "resource", 0);
                addresses.push(Address::new(&calls, Step { name, key: None }));
                continue;
            };
            for block in inside.module.declarations() {
                let room = if addresses.len() + open.len() < MAX_ADDRESSES { MAX_KEYS } else { 1 };
                let keys = self.keys(&calls, &inside.module, block).into_iter().rev().take(room);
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

    /// Where callers decide the keys: those of the defaults, and last one that no block can name.
    fn keys(&self, calls: &[Step], module: &Module, block: Declaration<'_>) -> Vec<Option<Key>> {
        if block.repetition().is_none() {
            return vec![None];
        }
        let keys = self.for_any_caller.keys(calls, block.name).unwrap_or_else(|| {
            if module.is_switch(block) {
                return vec![Key::Index(0)];
            }
            let mut keys = self.with_defaults.keys(calls, block.name).unwrap_or_default();
            keys.push(if block.count().is_some() { ANY_INDEX } else { Key::name(ANY_NAME) });
            keys
        });
        keys.into_iter().map(Some).collect()
    }

    /// Whether the last step of `path` has a key that its block no longer makes. The object was
    /// at `from` in the `earlier` version.
    pub(super) fn lacks_key(&self, path: &[Step], earlier: &Self, from: &[Step]) -> bool {
        let Some((Step { name, key: Some(key) }, calls)) = path.split_last() else { return false };
        if let Some(keys) = self.for_any_caller.keys(calls, name) {
            return !keys.contains(key);
        }
        let declared = self.config.descend(calls).zip(self.config.declaration(path));
        if declared.is_some_and(|(inside, block)| inside.module.is_switch(block)) {
            return *key != Key::Index(0);
        }
        // The same key at an earlier step is this block's, perhaps under an earlier name.
        let Some(was) = from.iter().rposition(|step| step.key.as_ref() == Some(key)) else {
            return false;
        };
        if is_callers(key) {
            return self.keyed_by(path).zip(earlier.keyed_by(&from[..=was])).is_some_and(rekeys);
        }
        // Switched off, a block says nothing about its keys.
        let keys = self.with_defaults.keys(calls, name);
        keys.is_some_and(|keys| !keys.is_empty() && !keys.contains(key))
    }

    /// The `for` expression that makes the keys of a block.
    fn keyed_by(&self, path: &[Step]) -> Option<&'c Loop> {
        let module = &self.config.descend(path.split_last()?.1)?.module;
        let (file, for_each) = self.config.declaration(path)?.repetition_in_file()?;
        match &module.resolve(file, for_each).1.form {
            Form::Loop(parts) => Some(parts),
            _ => None,
        }
    }
}

/// Whether two loops over the same collection make their keys in different ways.
fn rekeys((new, old): (&Loop, &Loop)) -> bool {
    let keys = new.new_key.as_ref().zip(old.new_key.as_ref());
    new.collection.same_as(&old.collection)
        && new.value_name == old.value_name
        && keys.is_some_and(|(ours, theirs)| {
            let is_key = |parts: &Loop, key: &Expr| {
                key.reference().is_some_and(|(root, rest)| {
                    rest.is_empty() && parts.key_name.as_deref() == Some(root)
                })
            };
            !(ours.same_as(theirs) || (is_key(new, ours) && is_key(old, theirs)))
        })
}

/// These stand for whichever key a caller's inputs make.
const ANY_INDEX: Key = Key::Index(u64::MAX);
const ANY_NAME: &str = "\0";

pub(super) fn is_callers(key: &Key) -> bool {
    *key == ANY_INDEX || *key == Key::name(ANY_NAME)
}
