//! Pairs what a plan deletes with what it creates. `docs/pairing.md` explains the evidence.
//!
//! Small passes share one [`Board`]. They only propose; the board admits a pair if nothing speaks
//! against it, and only when the choice is unique on both sides. After any progress the strongest
//! pass runs again, so weak evidence never takes what strong evidence could have placed.

mod board;
mod census;
mod compare;
mod evidence;
mod explain;
mod gate;
mod leftovers;
mod levels;
mod links;
mod long_forms;
mod pairs;
mod passes;
mod pin;
mod pools;
mod proof;
mod relation;
mod shifts;
mod sides;
mod skeletons;
mod survey;
#[cfg(test)]
mod tests;
mod type_changes;
mod unsettled;

use std::sync::Arc;

use foldhash::HashSet;

use self::board::Board;
pub(crate) use self::evidence::Reason;
pub use self::evidence::{Evidence, EvidenceKind};
pub(crate) use self::explain::{Couple, Explanation, Outcome};
pub(crate) use self::leftovers::Leftover;
use self::links::Links;
pub(crate) use self::pairs::StatedPair;
pub(crate) use self::pin::Pin;
pub(crate) use self::proof::Lessons;
pub(crate) use self::shifts::{Shift, shifts};
use self::sides::Sides;
use crate::address::Address;
use crate::error::Result;
use crate::graph::Origins;
use crate::moves::Guess;
use crate::plan::{Action, Change, Plan};
use crate::semantic::Config;
use crate::semantic::eval::Evaluator;
use crate::values::IgnoreRule;

#[derive(Default, Clone)]
pub(crate) struct Options<'a> {
    /// The `.tf` files, if they are at hand.
    pub files: Option<&'a Config>,
    pub origins: Option<&'a Origins>,
    pub pins: Vec<Pin>,
    pub ignore: &'a [IgnoreRule],
    /// Whether a second plan will check the pairs, which makes a guess worth trying.
    pub will_prove: bool,
    /// An address to explain.
    pub focus: Option<&'a Address>,
}

/// One object, and the address that it belongs at.
#[derive(Debug, Clone, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Move {
    /// Where the state has the object.
    pub from: Address,
    /// Where the configuration wants it.
    pub to: Address,
    /// Why they are the same object.
    pub evidence: Evidence,
    /// Whether the evidence leaves another answer open, so that a person has to confirm it.
    #[serde(serialize_with = "is_some")]
    #[schemars(with = "bool")]
    pub(crate) guess: Option<Guess>,
    /// Where existing blocks leave it.
    #[serde(skip)]
    pub(crate) at: Address,
    #[serde(skip)]
    pub(crate) edits: Box<[Edited]>,
}

#[expect(clippy::ref_option, reason = "serde passes the field by reference")]
fn is_some<S: serde::Serializer>(guess: &Option<Guess>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bool(guess.is_some())
}

impl Move {
    /// Whether the evidence leaves another answer open. A guess may plan clean and still be wrong,
    /// so a person has to confirm it.
    #[must_use]
    pub fn is_guess(&self) -> bool {
        self.guess.is_some()
    }

    pub(crate) fn changes_type(&self) -> bool {
        self.at.type_name() != self.to.type_name()
    }
}

/// An attribute in which an object differs from its new configuration.
#[derive(Debug, Clone)]
pub(crate) struct Edited {
    pub attribute: Arc<str>,
    /// Whether the edit is its own, rather than one that its siblings share.
    pub is_own: bool,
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

/// Fails only for a pin that fits nothing.
pub(crate) fn pair(plan: &Plan, options: &Options<'_>, lessons: &Lessons) -> Result<Pairing> {
    pin::check(&options.pins, plan)?;
    let unsettled = unsettled::find(plan, options);
    let is_quiet =
        unsettled.is_empty() && plan.live().all(|change| change.action != Action::Delete);
    if is_quiet && options.focus.is_none() {
        let creates = plan.live().filter(|change| change.action == Action::Create);
        return Ok(Pairing {
            created: creates.map(|c| c.address.clone()).collect(),
            ..Pairing::default()
        });
    }
    let is_doubtful = |change: &Change| {
        unsettled.contains(&change.address) || lessons.guessed.contains(&change.address)
    };
    let tracer = Evaluator::of_plan(plan, options.files, &is_doubtful);
    let mut sides = Sides::new(plan, options, &tracer, &unsettled, lessons);
    let mut links = Links::new(&mut sides, &tracer, lessons);
    let revealed = skeletons::leaves(&mut sides, &std::mem::take(&mut links.skeletons));
    sides.finish(revealed);
    tracer.release();

    let mut banned = HashSet::default();
    let board = loop {
        let mut board = Board::new(&sides, &links, &tracer, options, lessons, banned);
        passes::run(&mut board);
        let unfounded = board.unfounded();
        if unfounded.is_empty() {
            break board;
        }
        banned = board.into_banned();
        banned.extend(unfounded);
    };
    let leftovers = leftovers::Finder::new(&board, plan);
    Ok(Pairing {
        moves: board.moves(),
        created: leftovers.created(),
        explanation: options.focus.and_then(|address| explain::explain(&leftovers, address)),
        leftovers: leftovers.all(),
    })
}
