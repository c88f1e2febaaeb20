//! Holds back pairs that leave their block for one that has other origins.
//!
//! If `a` became `x` and `b` became `y`, an object of `a` that fits one of `y` is more likely one
//! that goes and one that comes.

use foldhash::HashMap;

use super::compare::compare;
use super::matching::Matching;
use super::pair::{Basis, Pair};
use super::strength::Strength;
use crate::graph::{BlockId, InId};
use crate::values::AttributeRole;

/// How much speaks for two blocks being one. Greater is more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Tie {
    same_address: bool,
    same_label: bool,
    pairs: usize,
}

/// How a couple of blocks stands against the other counterparts of one of them.
#[derive(Clone, Copy, Default)]
struct Rivalry {
    is_matched: bool,
    is_outdone: bool,
    /// By a block that still has objects to pair.
    may_be_outdone: bool,
}

impl Matching<'_, '_> {
    pub(super) fn drop_crossings(&self, proposals: &mut Vec<Pair>) {
        let graph = self.graph;
        let blocks = |pair: &Pair| (graph[pair.old].block, graph[pair.new].block);
        let mut proposed = HashMap::<BlockId, HashMap<BlockId, usize>>::default();
        for (old, new) in proposals.iter().map(blocks) {
            *proposed.entry(old).or_default().entry(new).or_default() += 1;
            *proposed.entry(new).or_default().entry(old).or_default() += 1;
        }
        let mut namesakes = HashMap::<_, Vec<BlockId>>::default();
        for block in graph.blocks() {
            namesakes
                .entry((graph[block].side, graph[block].kind, graph[block].label))
                .or_default()
                .push(block);
        }
        let tie = |one: BlockId, other: BlockId| Tie {
            same_address: graph[one].name == graph[other].name,
            same_label: graph[one].label == graph[other].label,
            pairs: [self.learned.partners(one).get(&other), proposed[&one].get(&other)]
                .into_iter()
                .flatten()
                .sum(),
        };
        let rivalry = |one: BlockId, other: BlockId| {
            let namesakes = namesakes.get(&(graph[other].side, graph[one].kind, graph[one].label));
            let rivals = namesakes
                .into_iter()
                .flatten()
                .chain(self.learned.partners(one).keys())
                .chain(proposed[&one].keys());
            let (own, mut rivalry) = (tie(one, other), Rivalry::default());
            for &rival in rivals.filter(|&&rival| rival != other) {
                let theirs = tie(one, rival);
                rivalry.is_matched |= theirs >= own;
                rivalry.is_outdone |= theirs > own;
                rivalry.may_be_outdone |= theirs > own && self.has_unpaired(rival);
            }
            rivalry
        };

        let mut rivalries = HashMap::default();
        let is_crossing = |pair: &Pair, [from, to]: [Rivalry; 2]| {
            let is_unlike =
                || self.is_unlike(pair.old, pair.new, &compare(graph, pair.old, pair.new));
            (from.is_matched && to.is_matched)
                || ((from.is_outdone || to.is_outdone) && is_unlike())
                || ((from.may_be_outdone || to.may_be_outdone)
                    && pair.strength != Strength::Name
                    && pair.strength != Strength::Value)
        };
        proposals.retain(|pair| {
            let (old, new) = blocks(pair);
            let mut rivalries = || {
                *rivalries
                    .entry((old, new))
                    .or_insert_with(|| [rivalry(old, new), rivalry(new, old)])
            };
            graph[old].name == graph[new].name
                || self.has_remote_name(pair)
                || !is_crossing(pair, rivalries())
        });
    }

    /// Whether the pair rests on the name that the provider knows the object by.
    fn has_remote_name(&self, pair: &Pair) -> bool {
        let (graph, Basis::Value(path)) = (self.graph, pair.basis) else { return false };
        let mut values = graph.held(pair.old).iter().filter(|held| held.path == path);
        graph.paths.role(path) == AttributeRole::Name
            || values.any(|held| graph.fact(held.fact).in_id == InId::End)
    }
}
