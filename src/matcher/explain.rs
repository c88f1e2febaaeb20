//! Why one address was paired or not, from the same comparisons that decided it.

use schemars::JsonSchema;
use serde::Serialize;

use super::Pin;
use super::compare::{Comparison, compare};
use super::leftovers::Finder;
use crate::address::Address;
use crate::graph::{ObjectId, Side};
use crate::moves::Evidence;
use crate::values::conventions::MAX_CANDIDATES;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct Explanation {
    pub address: Address,
    #[serde(flatten)]
    pub outcome: PairingOutcome,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub(crate) enum PairingOutcome {
    /// The object keeps its address, or existing blocks move it from `from` to `to`.
    Settled {
        from: Address,
        to: Address,
    },
    Paired {
        evidence: Evidence,
        pair: Couple,
    },
    /// An old object that the plan deletes.
    Deleted {
        reason: String,
        candidates: Vec<Couple>,
        /// The `--pair` for the first candidate, if no other candidate is as near.
        #[serde(skip)]
        likeliest: Option<Pin>,
    },
    /// A new object that the plan creates.
    Created {
        candidates: Vec<Couple>,
        #[serde(skip)]
        likeliest: Option<Pin>,
    },
}

/// An old and a new object, compared.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct Couple {
    pub from: Address,
    pub to: Address,
    /// How many known values are the same.
    pub agreeing: usize,
    /// The paths of the attributes that differ, the weightiest first.
    pub differing: Vec<String>,
}

pub(super) fn explain(finder: &Finder<'_, '_>, address: &Address) -> Option<Explanation> {
    let (matching, graph) = (finder.matching, finder.matching.graph);
    let id = graph
        .ids(Side::Old)
        .find(|&id| graph[id].address() == address)
        .or_else(|| graph.new_at(address))?;
    let ends =
        |other: ObjectId| [id.min(other), id.max(other)].map(|end| graph[end].address().clone());
    let couple = |other: ObjectId, comparison: &Comparison| {
        let [from, to] = ends(other);
        Couple { from, to, agreeing: comparison.agreeing, differing: finder.differing(comparison) }
    };
    let outcome = match matching.partner(id).zip(matching.pair_of(id)) {
        Some((other, _)) if graph[id].given == Some(other) => {
            let [from, to] = ends(other);
            PairingOutcome::Settled { from, to }
        }
        Some((other, pair)) => PairingOutcome::Paired {
            evidence: matching.evidence(pair),
            pair: couple(other, &compare(graph, pair.old, pair.new)),
        },
        None => {
            let nearest = finder.nearest(id);
            let shown = nearest.iter().take(MAX_CANDIDATES);
            let candidates = shown.map(|other| couple(other.id, &other.comparison)).collect();
            let likeliest =
                finder.likeliest(id, &nearest).map(ends).map(|[from, to]| Pin::new(&from, &to));
            match graph[id].side {
                Side::Old => PairingOutcome::Deleted {
                    reason: finder.reason(id, &nearest),
                    candidates,
                    likeliest,
                },
                Side::New => PairingOutcome::Created { candidates, likeliest },
            }
        }
    };
    Some(Explanation { address: address.clone(), outcome })
}
