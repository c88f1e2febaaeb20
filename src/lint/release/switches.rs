//! Whether a new version makes an object for every caller who had it, and changes nothing.
//!
//! Such a caller gives a variable of both versions one value, or leaves it out and gets each
//! version's default. A variable that only one version has is left out.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::HashMap;

use super::condition::Condition;
use super::formulas::{Formulas, KeyFormulas};
use super::side::Side;
use super::symbol::is_callers;
use crate::address::{Key, Step};
use crate::semantic::Config;
use crate::values::digest;

/// Each set of the changed defaults that a block reads is tried. With more, nothing is shown.
const MAX_DEFAULTS: usize = 8;

/// The variables that a caller leaves out, among those whose default has changed.
type LeftOut<'c> = BTreeSet<&'c str>;

pub(super) struct Switches<'c> {
    sides: [Side<'c>; 2],
    changed_defaults: Vec<&'c str>,
    callers: RefCell<HashMap<LeftOut<'c>, Rc<[Formulas<'c>; 2]>>>,
}

impl<'c> Switches<'c> {
    pub(super) fn new(sides: [Side<'c>; 2]) -> Self {
        let [earlier, current] = sides.each_ref().map(|side| side.config);
        let default = |version: &'c Config, name| version.module.variable(name)?.value("default");
        let is_changed = |name: &&'c str| {
            default(earlier, name).zip(default(current, name)).is_some_and(|(a, b)| !a.same_as(b))
        };
        let names = current.module.variables().map(|(name, _)| name);
        let changed_defaults = names.filter(is_changed).collect();
        Self { sides, changed_defaults, callers: RefCell::default() }
    }

    /// The keys that a block had from a default that has changed, while other inputs switch it on.
    pub(super) fn keys_of_earlier_defaults(&self, block: &[Step]) -> Vec<Key> {
        let keys = |&name| self.caller([name].into())[0].keys(block);
        let keys: Vec<_> = self.changed_defaults.iter().filter_map(keys).collect();
        keys.iter().flat_map(KeyFormulas::literals).collect()
    }

    /// The new keys of a block, for callers who leave out the variables that only one version has.
    pub(super) fn unedited_keys(&self, block: &[Step]) -> Option<KeyFormulas> {
        self.caller(LeftOut::new())[1].keys(block)
    }

    /// Whether some caller had both objects.
    pub(super) fn had_both(&self, objects: [&[Step]; 2]) -> bool {
        let [old, _] = &*self.caller(LeftOut::new());
        let steps =
            objects.into_iter().flat_map(|it| (0..it.len()).map(|end| old.presence(&it[..=end])));
        !Condition::all(steps).implies(&Condition::Always(false))
    }

    /// The step of `path` whose key only a `moved` block spells, so that a caller may not have it.
    pub(super) fn key_left_to_callers(&self, from: &[Step], path: &[Step]) -> Option<usize> {
        let [_, new] = &*self.caller(LeftOut::new());
        (0..path.len()).find(|&end| is_up_to_inputs(new, from, &path[..=end]))
    }

    fn caller(&self, left_out: LeftOut<'c>) -> Rc<[Formulas<'c>; 2]> {
        let read = |left_out: &LeftOut<'c>| {
            Rc::new(self.sides.clone().map(|side| Formulas::for_caller(side, left_out)))
        };
        self.callers.borrow_mut().entry(left_out).or_insert_with_key(read).clone()
    }

    /// The step of `path` whose block makes nothing for some caller who had the object at `from`.
    pub(super) fn switched_off(&self, from: &[Step], path: &[Step]) -> Option<usize> {
        let conditions = |left_out| self.conditions(left_out, from, path);
        let with_all_given = digest(conditions(LeftOut::new()));
        let mut defaults = self.changed_defaults.clone();
        defaults.retain(|&name| digest(conditions([name].into())) != with_all_given);
        if defaults.len() > MAX_DEFAULTS {
            return path.len().checked_sub(1);
        }
        (0..1_usize << defaults.len()).find_map(|choice| {
            let chosen = defaults.iter().enumerate().filter(|(at, _)| choice >> at & 1 == 1);
            let (had, steps) = conditions(chosen.map(|(_, name)| *name).collect());
            let whole = Condition::all(had.iter().cloned());
            // Step by step is quicker, and decides where the whole is too large.
            steps.iter().position(|has| !had.iter().chain([&whole]).any(|it| it.implies(has)))
        })
    }

    /// When each step of the old address was there, and when each of the new one is.
    fn conditions(
        &self,
        left_out: LeftOut<'c>,
        from: &[Step],
        path: &[Step],
    ) -> (Vec<Condition>, Vec<Condition>) {
        let [old, new] = &*self.caller(left_out);
        let has = |end: usize| {
            if is_up_to_inputs(new, from, &path[..=end]) {
                Condition::default()
            } else {
                new.presence(&path[..=end])
            }
        };
        let had = (0..from.len()).map(|end| old.presence(&from[..=end])).collect();
        (had, (0..path.len()).map(has).collect())
    }
}

/// Whether an object gets a new key at the end of `path`, which only some inputs make.
fn is_up_to_inputs(new: &Formulas<'_>, from: &[Step], path: &[Step]) -> bool {
    path.last().and_then(|step| step.key.as_ref()).is_some_and(|key| {
        let is_new = from.iter().all(|step| step.key.as_ref() != Some(key));
        let is_name = !is_callers(key) && key.index().is_none();
        is_new && is_name && !new.spells(path, key) && !new.has_fixed_keys(path)
    })
}
