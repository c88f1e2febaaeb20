//! Why one address was paired or not, from the same comparisons that decided it.

use schemars::JsonSchema;
use serde::Serialize;

use super::Evidence;
use super::board::Basis;
use super::compare::{Comparison, compare};
use super::leftovers::Finder;
use super::sides::{Id, Side};
use crate::address::Address;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct Explanation {
    pub address: Address,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub(crate) enum Outcome {
    /// It keeps its address, or existing blocks move it from `from` to `to`.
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
    },
    /// A new object that the plan creates.
    Created {
        candidates: Vec<Couple>,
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
    let (board, sides) = (finder.board, finder.board.sides);
    let id = sides
        .ids(Side::Old)
        .find(|&id| sides[id].address() == address)
        .or_else(|| sides.new_at(address))?;
    let is_old = sides[id].side == Side::Old;
    let couple = |other: Id, comparison: &Comparison| {
        let (old, new) = if is_old { (id, other) } else { (other, id) };
        let (from, to) = (sides[old].address().clone(), sides[new].address().clone());
        Couple { from, to, agreeing: comparison.agreeing, differing: finder.differing(comparison) }
    };
    let outcome = match board.placed().iter().find(|pair| pair.old == id || pair.new == id) {
        Some(pair)
            if pair.basis == Basis::Stays
                || sides[pair.old].address() == sides[pair.new].address() =>
        {
            Outcome::Settled {
                from: sides[pair.old].address().clone(),
                to: sides[pair.new].address().clone(),
            }
        }
        Some(pair) => Outcome::Paired {
            evidence: board.evidence(pair.basis),
            pair: couple(
                if is_old { pair.new } else { pair.old },
                &compare(sides, pair.old, pair.new),
            ),
        },
        None => {
            let nearest = finder.nearest(id);
            let candidates =
                nearest.iter().map(|(other, comparison)| couple(*other, comparison)).collect();
            if is_old {
                Outcome::Deleted { reason: finder.reason(id, nearest.first()), candidates }
            } else {
                Outcome::Created { candidates }
            }
        }
    };
    Some(Explanation { address: address.clone(), outcome })
}
