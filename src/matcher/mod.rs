//! Decides which old object is which new one. `docs/pairing.md` explains the evidence.
//!
//! Objects that share a clue form a cell, and a pair is made only from a cell in which each is
//! alone among its siblings. Each pair gives its neighbours new clues. An objection vetoes a pair
//! if it is as strong as the clue. When nothing more is known, one choice is made among twins,
//! and that and all that follows is a guess. [`pair`] asks which moves a plan lacks, and [`review`]
//! whether those that it makes are right, by the very same steps.

mod cells;
mod clues;
mod compare;
mod crossings;
mod decide;
mod explain;
mod items;
mod learned;
mod leftovers;
mod matching;
mod moves;
mod new_items;
mod objections;
mod pair;
mod pin;
mod proof;
mod resemblance;
mod resized;
mod review;
mod shifts;
mod stated;
mod strength;
#[cfg(test)]
mod tests;
mod twins;
mod upgrades;

use foldhash::HashSet;

pub(crate) use self::explain::{Couple, Explanation, PairingOutcome};
use self::leftovers::Finder;
pub(crate) use self::leftovers::Leftover;
use self::matching::Matching;
use self::pair::{Basis, Pair};
pub(crate) use self::pin::Pin;
use self::pin::Pins;
pub(crate) use self::proof::ProofFeedback;
pub(crate) use self::resized::resized_blocks;
pub(crate) use self::review::{Contradiction, Review, WrongMove};
pub(crate) use self::shifts::{Shift, shifts};
pub(crate) use self::stated::StatedPair;
use self::strength::Strength;
use crate::address::Address;
use crate::error::Result;
use crate::graph::{AllowedTypeChanges, ExistingMoves, Graph, GraphInput, ObjectId, Origins, Side};
use crate::moves::{Move, MoveSet};
use crate::plan::Plan;
use crate::semantic::Config;
use crate::values::IgnoreRule;

/// Whether a plan will be made with the moves. It can try a change of type, and show references
/// that the code does not.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Proving {
    #[default]
    No,
    Yes,
}

#[derive(Default, Clone)]
pub(crate) struct Options<'a> {
    /// The `.tf` files, if they are at hand.
    pub files: Option<&'a Config>,
    /// Their `moved` blocks. What follows from one that is marked as a guess is a guess too.
    pub blocks: Option<&'a MoveSet>,
    /// The old code and the provider configurations, as far as they are known.
    pub origins: Option<&'a Origins>,
    pub pins: Vec<Pin>,
    pub ignore: &'a [IgnoreRule],
    pub proving: Proving,
    /// An address to explain.
    pub focus: Option<&'a Address>,
}

#[derive(Debug, Default)]
pub(crate) struct Pairing {
    /// In the natural order of `from`.
    pub moves: Vec<Move>,
    /// What the plan still deletes.
    pub leftovers: Vec<Leftover>,
    /// What the plan still creates.
    pub created: Vec<Address>,
    pub explanation: Option<Explanation>,
}

/// The moves that a plan lacks. Fails only for a pin that fits nothing.
pub(crate) fn pair(
    plan: &Plan,
    options: &Options<'_>,
    feedback: &ProofFeedback,
) -> Result<Pairing> {
    pin::check(&options.pins, plan)?;
    Ok(decide(plan, options, feedback, ExistingMoves::Trusted, |matching| {
        let finder = Finder::new(matching);
        Pairing {
            moves: matching.moves(),
            leftovers: finder.leftovers(),
            created: finder.created(),
            explanation: options.focus.and_then(|address| explain::explain(&finder, address)),
        }
    }))
}

/// What the evidence says of the moves that a plan makes, and of the objects that it leaves in place.
pub(crate) fn review(plan: &Plan, options: &Options<'_>) -> Review {
    let mut review =
        decide(plan, options, &ProofFeedback::default(), ExistingMoves::Checked, |matching| {
            matching.review()
        });
    if let Some((config, origins)) = options.files.zip(options.origins) {
        review.unchecked.extend(resized::unchecked(plan, config, origins));
    }
    review
}

fn decide<T>(
    plan: &Plan,
    options: &Options<'_>,
    feedback: &ProofFeedback,
    existing: ExistingMoves,
    read: impl FnOnce(&Matching<'_, '_>) -> T,
) -> T {
    let (pins, nothing_known) = (Pins::new(&options.pins), Origins::default());
    let sources = GraphInput {
        plan,
        proof: feedback.plan.as_ref(),
        files: options.files,
        origins: options.origins.unwrap_or(&nothing_known),
        ignore: options.ignore,
        existing,
        type_changes: match options.proving {
            Proving::No => AllowedTypeChanges::BuiltIn,
            Proving::Yes => AllowedTypeChanges::Any,
        },
        stated: &|change| pins.destination(change),
    };
    Graph::with(sources, |graph| {
        let pinned = |old: ObjectId| {
            let new = graph.new_at(&pins.destination(graph[old].change)?)?;
            Some(Pair { old, new, basis: Basis::Pinned, strength: Strength::Stated })
        };
        let stated: Vec<Pair> = graph.ids(Side::Old).filter_map(pinned).collect();
        let blocks = options
            .blocks
            .filter(|blocks| existing == ExistingMoves::Trusted && blocks.has_guesses());
        let is_marked =
            |old: &ObjectId| blocks.is_some_and(|blocks| blocks.is_guessed(graph[*old].address()));
        let marked: Vec<_> = graph.ids(Side::Old).filter(is_marked).collect();
        let mut withdrawn = HashSet::default();
        loop {
            let mut matching = Matching::new(graph, feedback, options.proving, withdrawn);
            matching.decide(&stated, &marked);
            let unfounded = matching.unfounded();
            if unfounded.is_empty() {
                return read(&matching);
            }
            withdrawn = matching.withdrawn;
            withdrawn.extend(unfounded);
        }
    })
}
