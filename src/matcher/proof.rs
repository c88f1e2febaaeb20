//! What plans made with the candidate blocks have shown.
//!
//! Values that were unknown are known in such a plan. The graph reads them as it reads any plan,
//! so a reference that tracing could not follow shows there, and pairing again corrects a guess.

use foldhash::{HashMap, HashSet};

use crate::address::Address;
use crate::moves::Move;
use crate::plan::{Action, Change, Plan};
use crate::values::text::is_hash;
use crate::values::{block_of, blocks_in};

/// The order in which twins take the new addresses.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Order {
    /// That in which the collection is written.
    #[default]
    Written,
    /// That of `keys(map)`.
    Sorted,
    Reversed,
}

#[derive(Default)]
pub(crate) struct ProofFeedback {
    /// The latest plan with candidate blocks.
    pub(super) plan: Option<Plan>,
    pub(super) order: Order,
    has_tried_all_orders: bool,
    /// For an old address, the moves that the engine would not make, and why.
    refused: HashMap<Address, Vec<(Address, String)>>,
}

impl ProofFeedback {
    pub(super) fn refusal(&self, from: &Address, to: &Address) -> Option<&str> {
        let mut refused = self.refused.get(from)?.iter();
        refused.find(|(target, _)| target == to).map(|(_, reason)| reason.as_str())
    }

    /// Withdraws a pair for good.
    pub(crate) fn refute(&mut self, pair: &Move, reason: String) {
        self.refused.entry(pair.from.clone()).or_default().push((pair.to.clone(), reason));
    }

    /// Learns from the plan made with `tried`, and adds the entries that only it has to
    /// `baseline`, the plan as it would be with no new block.
    pub(crate) fn review(&mut self, baseline: &mut Plan, tried: &[Move], proof: &Plan) {
        let was_skipped = |pair: &&Move| {
            proof.change(pair.to.path()).is_none_or(|change| *change.origin() != pair.from)
        };
        for pair in tried.iter().filter(|_| !proof.is_partial()).filter(was_skipped) {
            self.refute(pair, "the engine did not carry out its move".into());
        }
        let key = |change: &Change| (change.exists(), change.deposed, change.origin().clone());
        let known: HashSet<_> = baseline.changes.iter().map(key).collect();
        let has_vanished =
            |change: &Change| change.previous.is_some() && change.action == Action::Create;
        // A script may have vacated an address that still has its object in the baseline.
        let is_vacated =
            |change: &Change| !change.exists() && baseline.change(change.address.path()).is_some();
        let added: Vec<_> = proof
            .changes
            .iter()
            .filter(|change| !known.contains(&key(change)))
            .filter(|change| !has_vanished(change) && !is_vacated(change))
            .cloned()
            .collect();
        if !added.is_empty() {
            baseline.set_changes([baseline.changes.clone(), added].concat());
        }
        self.plan = Some(proof.clone());
    }

    /// Turns to the next order for twins if the guesses change a hash that is made from them, which
    /// shows no id to follow. If no order keeps it, the first stands. Says whether it turned.
    pub(crate) fn try_another_order(&mut self, baseline: &Plan, tried: &[Move]) -> bool {
        let doubtful = tried.iter().filter(|pair| pair.is_guess());
        let guessed: HashSet<_> =
            doubtful.flat_map(|pair| [&pair.from, &pair.to]).map(block_of).collect();
        let changes_hash = |change: &Change| {
            let earlier = baseline.change(change.address.path());
            let is_upset = |name: &String| {
                let after = change.after().get(name);
                after.scalar().is_some_and(is_hash)
                    && earlier
                        .is_some_and(|earlier| earlier.after_unknown().get(name).marks_anything())
            };
            matches!(change.action, Action::Update | Action::Replace)
                && change.edited().iter().any(is_upset)
                && !blocks_in(change.depends_on()).is_disjoint(&guessed)
        };
        if self.has_tried_all_orders || !self.plan.iter().flat_map(Plan::live).any(changes_hash) {
            return false;
        }
        self.order = match self.order {
            Order::Written => Order::Sorted,
            Order::Sorted => Order::Reversed,
            Order::Reversed => Order::Written,
        };
        self.has_tried_all_orders = self.order == Order::Written;
        true
    }
}
