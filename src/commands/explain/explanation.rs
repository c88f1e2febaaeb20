//! What a solution says of one object.

use crate::address::Address;
use crate::diagnostic::listed;
use crate::error::{Error, Result};
use crate::matcher::{Explanation, PairingOutcome};
use crate::report::Explained;
use crate::run::solution::Solution;

/// The solution must have been found with the address as its focus.
pub(super) fn of(address: &Address, solution: &Solution) -> Result<Explained> {
    let plan = &solution.baseline;
    let settled = || {
        let change =
            plan.live().find(|change| change.address == *address || change.origin() == address)?;
        Some(Explanation {
            address: address.clone(),
            outcome: PairingOutcome::Settled {
                from: change.origin().clone(),
                to: change.address.clone(),
            },
        })
    };
    let explanation = solution.pairing.explanation.clone().or_else(settled).ok_or_else(|| {
        let resource = address.path().without_keys();
        let siblings: Vec<_> = plan
            .live()
            .map(|change| &change.address)
            .filter(|other| other.path().without_keys() == resource)
            .collect();
        let next = if siblings.is_empty() {
            "compare it with `state list`".into()
        } else {
            format!("name one instance; there are {}", listed(siblings))
        };
        Error::new(format!("the plan has no {address}")).next(next)
    })?;
    let own = solution.emission.moves().find(|pair| pair.from == *address || pair.to == *address);
    Ok(Explained {
        explanation,
        guess: own.and_then(|pair| pair.guess.as_ref()).map(ToString::to_string),
        notes: solution.evidence.note(own).into_iter().collect(),
    })
}
