//! What the library offers: pairing and verifying from a plan alone, with no I/O.

use crate::address::Address;
use crate::emitter::{self, EmitInput, Grouping};
use crate::matcher::{self, Options, ProofFeedback};
use crate::moves::{Move, MoveSet, Statement};
use crate::plan::Plan;
use crate::verifier::{self, Policy, Surroundings};

/// The moves that a plan calls for.
#[derive(Debug)]
pub struct Pairing {
    moves: Vec<Move>,
    unpaired: Vec<Address>,
    blocks: Vec<Statement>,
}

/// Pairs what a plan deletes with what it creates.
///
/// This is `tfmoved generate --plan`: no second plan proves the result, and blocks that the
/// configuration has already are not taken into account.
#[must_use]
pub fn pair(plan: &Plan) -> Pairing {
    // Pairing fails only for a `--pair`, and there is none.
    let pairing =
        matcher::pair(plan, &Options::default(), &ProofFeedback::default()).unwrap_or_default();
    let input = EmitInput { plan, files: None, existing: &MoveSet::default(), state: None };
    let emission = emitter::emit(pairing.moves, input, Grouping::Fewest);
    let leftovers = pairing.leftovers.into_iter().map(|leftover| leftover.address);
    let mut unpaired: Vec<_> =
        leftovers.chain(emission.needs_state_mv.into_iter().map(|pair| pair.from)).collect();
    unpaired.sort();
    Pairing { moves: emission.as_blocks, unpaired, blocks: emission.blocks }
}

impl Pairing {
    /// One move for each instance, in the natural order of the old addresses.
    #[must_use]
    pub fn moves(&self) -> &[Move] {
        &self.moves
    }

    /// The objects that the blocks do not save: those with no partner, and those of an index
    /// shift or a swap, which no block can move.
    #[must_use]
    pub fn unpaired(&self) -> &[Address] {
        &self.unpaired
    }

    /// The moves as the fewest `moved` blocks, for the root module.
    #[must_use]
    pub fn to_hcl(&self) -> String {
        emitter::render(&self.blocks, "\n")
    }
}

/// A reason not to apply a plan. It prints as one line, with no attribute value in it.
#[derive(Debug, Clone)]
pub struct Finding(crate::diagnostic::Diagnostic);

impl Finding {
    /// A stable name for the kind of problem, such as `destroyed` or `swapped`.
    #[must_use]
    pub fn code(&self) -> &str {
        self.0.code.as_str()
    }

    /// The object that it is about, at its address in the state.
    #[must_use]
    pub fn address(&self) -> Option<&Address> {
        self.0.address.as_ref()
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.message)
    }
}

/// Everything that applying the plan would lose or mix up. The plan is safe if there is nothing.
///
/// This is `tfmoved verify --plan` with no snapshot.
#[must_use]
pub fn verify(plan: &Plan) -> Vec<Finding> {
    verifier::judge(plan, &Options::default(), Surroundings::default(), &Policy::default())
        .findings
        .into_iter()
        .map(Finding)
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::testing::{deleted, plan};

    #[test]
    fn verify_finds_an_index_shift() {
        let server = |name: &str, id: &str| json!({ "id": id, "tags": { "Name": name } });
        let (before, after) = (server("web", "i-0"), server("db", "i-0"));
        let change = json!({ "actions": ["update"], "before": before, "after": after });
        let changes = [
            json!({ "address": "t.n[0]", "change": change }),
            deleted("t.n[1]", &server("db", "i-1")),
        ];
        let findings = super::verify(&plan(&changes, &[]));
        let codes: Vec<_> = findings.iter().map(super::Finding::code).collect();
        assert_eq!(codes, ["index-shift", "destroyed"]);
    }
}
