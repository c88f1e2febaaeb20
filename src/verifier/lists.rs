//! Compares two lists of addresses through the blocks. Lists hold no identities, so this cannot
//! see a replaced or swapped object.

use foldhash::HashSet;

use super::policy::allow;
use super::{Ledger, ObjectOutcome, Policy, Verdict, wording};
use crate::address::Address;
use crate::diagnostic::{Code, Diagnostic};
use crate::moves::{MoveSet, implied_target};

pub(crate) fn compare_lists(
    before: &[Address],
    after: &[Address],
    blocks: &MoveSet,
    policy: &Policy,
) -> Verdict {
    let policy = policy.resolved(before.iter());
    let (earlier, later): (HashSet<_>, HashSet<_>) =
        (before.iter().collect(), after.iter().collect());
    let mut findings: Vec<Diagnostic> =
        blocks.flaws().iter().map(|flaw| flaw.diagnose(blocks)).collect();
    let mut claimed = HashSet::default();
    let mut objects = Vec::new();
    for address in before.iter().filter(|address| address.is_managed()) {
        let route = blocks.route(address);
        let block = route.via.last().map(|&at| &blocks.statements()[at]);
        let is_taken =
            |to: &Address| to != address && earlier.contains(to) && blocks.route(to).via.is_empty();
        let implied = || {
            implied_target(address)
                .filter(|to| later.contains(to) && blocks.naming_resource_of(address).is_none())
        };
        let home = match block {
            // An address that is still there was never moved: the blocks are not applied yet.
            _ if later.contains(address) => Some(address.clone()),
            Some(_) => Some(route.end.clone()).filter(|to| later.contains(to)),
            None => implied(),
        };
        if let Some(home) = home.filter(|home| !is_taken(home) && claimed.insert(home.clone())) {
            objects.push(ObjectOutcome::surviving(address, &home));
            continue;
        }
        let allowed = policy.allows(address) || policy.allows(&route.end);
        objects.push(ObjectOutcome::dropped(address, allowed));
        let (code, cause) = match block {
            Some(_) if later.contains(&route.end) => {
                (Code::OccupiedTarget, format!("its target is occupied by {}", route.end))
            }
            Some(_) => (
                Code::UndeclaredTarget,
                format!("it is moved to {}, which the later list lacks", route.end),
            ),
            None => (Code::Destroyed, "the later list lacks it, and no block moves it".to_owned()),
        };
        let finding =
            Diagnostic::new(code, format!("{address} is DROPPED: {cause}")).about(address);
        findings.extend(
            (!allowed)
                .then(|| finding.at(block.and_then(|b| b.location.clone())).help(allow(address))),
        );
    }
    let ledger = Ledger::new(objects, after.iter().filter(|address| address.is_managed()));
    if policy.strict {
        findings.extend(wording::strict(&[], ledger.created.iter(), &[]));
    }
    Verdict { ledger, findings, ..Verdict::default() }
}
