//! What the code says that each instance holds and its siblings do not.
//!
//! Providers rewrite what they are given: case, order, a trailing dot, JSON laid out anew. So a
//! claim is only that an attribute holds certain words. What all siblings share is no claim, since
//! an edit to it says nothing about which instance is which.

use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{DeclaredInstance, keyed_blocks};
use crate::address::{Key, Path};
use crate::graph::items::{Item, ItemList};
use crate::json::{Node, Shape};
use crate::semantic::eval::{Evaluator, Value};
use crate::text::fingerprint;
use crate::values::text::is_hash;

/// Digests of words, so that a snapshot holds none in clear.
type WordDigests = BTreeSet<u64>;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Claim {
    attribute: Box<str>,
    words: WordDigests,
    /// Whether `ignore_changes` lets the object differ from the code.
    ignored: bool,
}

/// Gives each instance of a repeated block its claims.
pub(super) fn add(
    instances: &mut [DeclaredInstance],
    collections: &[(Path, ItemList)],
    evaluator: &Evaluator<'_>,
) {
    let items: HashMap<(Path, &Key), &Item> = collections
        .iter()
        .flat_map(|(block, all)| all.items().iter().map(|item| ((block.clone(), &item.key), item)))
        .collect();
    let mut blocks: IndexMap<Path, Vec<&mut DeclaredInstance>> = IndexMap::new();
    for instance in instances.iter_mut().filter(|own| own.address.innermost_key().is_some()) {
        blocks.entry(instance.address.path().without_keys()).or_default().push(instance);
    }
    for (block, mut siblings) in blocks {
        let arguments: Vec<_> = siblings.iter().map(|own| arguments(own, evaluator)).collect();
        let shared = shared_words(&arguments);
        let declared = evaluator.declaration(&block);
        for (instance, arguments) in siblings.iter_mut().zip(arguments) {
            let mut of_item = WordDigests::new();
            for item in keyed_blocks(&instance.address).filter_map(|place| items.get(&place)) {
                item.fields.iter().for_each(|(_, text)| add_words(text, &mut of_item));
            }
            for (attribute, mut words) in arguments {
                let (holders, common) = &shared[&attribute];
                // With no sibling to differ from, its item is what tells it apart.
                words.retain(
                    |w| if *holders == 1 { of_item.contains(w) } else { !common.contains(w) },
                );
                let ignored = declared.is_some_and(|block| block.ignores_changes_to(&attribute));
                let claim = Claim { attribute: (*attribute).into(), words, ignored };
                instance.claims.extend(Some(claim).filter(|claim| !claim.words.is_empty()));
            }
        }
    }
}

/// The known words of each argument that has any.
fn arguments(
    instance: &DeclaredInstance,
    evaluator: &Evaluator<'_>,
) -> Vec<(Rc<str>, WordDigests)> {
    let words = |(name, value): (Rc<str>, Value)| {
        let mut words = WordDigests::new();
        add_configured(&value, &mut words);
        (!words.is_empty()).then_some((name, words))
    };
    evaluator.arguments(instance.address.path(), &|_| true).into_iter().filter_map(words).collect()
}

/// For each argument, how many instances have it, and the words that all of those share.
fn shared_words(
    instances: &[Vec<(Rc<str>, WordDigests)>],
) -> HashMap<Rc<str>, (usize, WordDigests)> {
    let mut shared: HashMap<Rc<str>, (usize, WordDigests)> = HashMap::default();
    for (name, words) in instances.iter().flatten() {
        let (holders, common) = shared.entry(name.clone()).or_insert_with(|| (0, words.clone()));
        *holders += 1;
        common.retain(|word| words.contains(word));
    }
    shared
}

/// Holds the claims of the instances of one code against their objects.
pub(super) struct Checker<'c> {
    /// What any instance of a block claims for an attribute.
    claimed: HashMap<(Path, &'c str), HashSet<u64>>,
}

impl<'c> Checker<'c> {
    pub(super) fn new(instances: &'c [DeclaredInstance]) -> Self {
        let mut claimed = HashMap::<_, HashSet<_>>::default();
        for instance in instances.iter().filter(|instance| !instance.claims.is_empty()) {
            let block = instance.address.path().without_keys();
            for claim in &instance.claims {
                claimed.entry((block.clone(), &*claim.attribute)).or_default().extend(&claim.words);
            }
        }
        Self { claimed }
    }

    pub(super) fn contradicts(&self, instance: &'c DeclaredInstance, attributes: Node<'_>) -> bool {
        instance.claims.iter().any(|claim| {
            let (stored, mut held) = (attributes.get(&claim.attribute), WordDigests::new());
            add_stored(stored, &mut held);
            if held.is_empty() || claim.words.is_subset(&held) {
                return false;
            }
            // These may differ for good reason, but not by holding what belongs to a sibling.
            let may_differ = claim.ignored || stored.scalar().is_some_and(is_hash);
            let block = (instance.address.path().without_keys(), &*claim.attribute);
            !may_differ || held.difference(&claim.words).any(|w| self.claimed[&block].contains(w))
        })
    }
}

fn add_configured(value: &Value, words: &mut WordDigests) {
    match value {
        Value::List(items) => items.iter().for_each(|item| add_configured(item, words)),
        Value::Map(map) => map.entries.values().for_each(|inner| add_configured(inner, words)),
        scalar => scalar.text().iter().for_each(|text| add_words(text, words)),
    }
}

fn add_stored(value: Node<'_>, words: &mut WordDigests) {
    match value.shape() {
        Shape::Array => value.each_item(|item| add_stored(item, words)),
        Shape::Object => value.each_member(|_, inner| add_stored(inner, words)),
        _ => value.scalar().iter().for_each(|text| add_words(text, words)),
    }
}

/// A dot between digits stays, so that `10.0.1.0` and `10.1.0.0` differ.
fn add_words(text: &str, words: &mut WordDigests) {
    for run in text.to_lowercase().split(|c: char| !c.is_alphanumeric() && c != '.') {
        let run = run.trim_matches('.');
        let is_numeric = run.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        let parts = run.split(|c| c == '.' && !is_numeric).filter(|part| !part.is_empty());
        words.extend(parts.map(fingerprint));
    }
}
