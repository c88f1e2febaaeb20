//! Holds the moves that a plan makes against the evidence.

use std::sync::Arc;

use foldhash::HashMap;

use super::matching::Matching;
use super::objections::changes_provider;
use super::pair::{Basis, Certainty, Pair};
use crate::address::{Address, Path};
use crate::graph::{KeyedStep, ObjectId, Referrer, Side};
use crate::moves::Evidence;

/// What is wrong with the moves of a plan, and which it lacks.
#[derive(Debug, Default)]
pub(crate) struct Review {
    /// In the order of the graph.
    pub faults: Vec<WrongMove>,
    /// Where the objects probably belong that the plan leaves elsewhere, by address in the state.
    pub likely: HashMap<Address, Address>,
    /// The objects that keep their address, and are known to belong at another.
    pub shifted: HashMap<Address, Address>,
    /// The objects whose place only the old code could check, and why it does not.
    pub unchecked: HashMap<Address, String>,
}

/// A move of the plan that the evidence speaks against.
#[derive(Debug)]
pub(crate) struct WrongMove {
    pub from: Address,
    pub to: Address,
    pub cause: Contradiction,
}

#[derive(Debug)]
pub(crate) enum Contradiction {
    OtherProvider {
        was: String,
        now: String,
    },
    BelongsAt(Address, Evidence),
    /// Another object of the state belongs at its target.
    TakesPlaceOf(Address, Evidence),
    /// `user` has held `was`, and would hold `now`. All three are addresses in the state.
    ReferenceSwap {
        user: Address,
        attribute: Arc<str>,
        was: Address,
        now: Address,
    },
}

impl Matching<'_, '_> {
    pub(super) fn review(&self) -> Review {
        let graph = self.graph;
        let address = |id: ObjectId| graph[id].address().clone();
        let mut review = Review::default();
        for pair in self.pairs().iter().filter(|pair| graph[pair.old].given != Some(pair.new)) {
            review.likely.insert(address(pair.old), address(pair.new));
            let is_in_place = [pair.old, pair.new].iter().any(|&id| graph[id].is_in_place());
            if is_in_place && self.is_telling(pair) {
                review.shifted.insert(address(pair.old), address(pair.new));
            }
        }
        let mut swaps = self.reference_swaps();
        for old in graph.ids(Side::Old).filter(|&old| !graph[old].is_in_place()) {
            let Some(new) = graph[old].given else { continue };
            let cause = self.cause(old, new).or_else(|| swaps.remove(&old));
            review
                .unchecked
                .extend(self.lacking_old_code(old, new).map(|why| (address(old), why.into())));
            review.faults.extend(cause.map(|cause| WrongMove {
                from: address(old),
                to: address(new),
                cause,
            }));
        }
        review
    }

    /// For a move from an index that no evidence bears out: why the old code is in doubt.
    fn lacking_old_code(&self, old: ObjectId, new: ObjectId) -> Option<&str> {
        let graph = self.graph;
        let [from, to] = [old, new].map(|id| graph[id].address());
        if self.certainty_of(old) == Certainty::Known || from.keys().eq(to.keys()) {
            return None;
        }
        let gains_name =
            to.keys().any(|key| key.index().is_none() && from.keys().all(|own| own != key));
        let is_open = |step: &&KeyedStep| {
            graph.key(**step).as_name().is_none()
                && (gains_name || graph.repetition(**step).len() > 1)
        };
        let mut lists = graph.keyed_steps(old).iter().filter(is_open);
        lists.find_map(|&step| {
            graph.origins.doubt(&Path::from(graph.repetition(step).path).with_key(None))
        })
    }

    /// Why an old object does not belong where the plan moves it.
    fn cause(&self, old: ObjectId, new: ObjectId) -> Option<Contradiction> {
        let graph = self.graph;
        if self.pair_of(old).is_some_and(|pair| pair.basis == Basis::Pinned && pair.new == new) {
            return None;
        }
        if changes_provider(graph, old, new) {
            let name = |id| Some(graph.origins.providers.name(graph.provider(id)?).to_owned());
            return Some(Contradiction::OtherProvider { was: name(old)?, now: name(new)? });
        }
        let rival = |id| {
            self.pair_of(id)
                .filter(|pair| (pair.old, pair.new) != (old, new) && self.is_telling(pair))
        };
        let own = rival(old).map(|pair| {
            Contradiction::BelongsAt(graph[pair.new].address().clone(), self.evidence(pair))
        });
        let other = || {
            rival(new).map(|pair| {
                Contradiction::TakesPlaceOf(graph[pair.old].address().clone(), self.evidence(pair))
            })
        };
        own.or_else(other)
    }

    /// Whether a pair has enough behind it to be held against the plan's.
    fn is_telling(&self, pair: &Pair) -> bool {
        let graph = self.graph;
        match pair.basis {
            // An output may be pointed at another object on purpose. Entries that trade objects are not.
            Basis::UsedBy(output @ Referrer::Output(_), path)
                if !self.names_item(path, pair.new) =>
            {
                let displaced = graph[pair.new].given.and_then(|other| self.pair_of(other));
                displaced.is_some_and(
                    |other| matches!(other.basis, Basis::UsedBy(user, _) if user == output),
                )
            }
            Basis::Value(_) => true,
            _ => self.certainty_of(pair.old) == Certainty::Known,
        }
    }

    /// The moves that nothing but the plan speaks for, and that tear a reference from its target.
    fn reference_swaps(&self) -> HashMap<ObjectId, Contradiction> {
        let graph = self.graph;
        let is_suspect = |id: ObjectId| {
            self.pair_of(id).is_some_and(|pair| pair.basis == Basis::Given)
                && graph[id].is_open
                && !graph[id].is_in_place()
        };
        let mut swaps = HashMap::default();
        for user in self.pairs().iter().filter(|pair| graph[pair.old].given == Some(pair.new)) {
            for (was, reference) in self.conflicts(user.old, user.new) {
                let Some(now) = graph[reference.target]
                    .given
                    .filter(|&now| now != was && graph[now].block == graph[was].block)
                else {
                    continue;
                };
                let Some(suspect) = [now, was, user.old].into_iter().find(|&id| is_suspect(id))
                else {
                    continue;
                };
                let [user, was, now] = [user.old, was, now].map(|id| graph[id].address().clone());
                let attribute = graph.paths.attribute_name(reference.path).clone();
                swaps.entry(suspect).or_insert(Contradiction::ReferenceSwap {
                    user,
                    attribute,
                    was,
                    now,
                });
            }
        }
        swaps
    }
}
