//! Blocks that are still marked as guesses. A clean plan does not turn one into knowledge.

use crate::diagnostic::{Code, Diagnostic};
use crate::moves::{Guess, MoveSet, Statement};
use crate::plan::{Change, Plan};

/// An object that a plan moves by a marked block.
#[derive(Clone, Copy)]
pub(crate) struct Marked<'a> {
    pub change: &'a Change,
    pub block: &'a Statement,
    pub guess: &'a Guess,
}

impl<'a> Marked<'a> {
    /// Guesses rest on each other, so one that is wrong puts all in doubt.
    pub(crate) const START_OVER: &'static str =
        "delete the blocks that are marked as guesses, and run `tfmoved generate` again";

    pub(crate) fn all(plan: &'a Plan, blocks: &'a MoveSet) -> Vec<Self> {
        let mut all = Vec::new();
        if blocks.statements().iter().all(|block| block.guess.is_none()) {
            return all;
        }
        for change in plan.live().filter(|change| change.previous.is_some()) {
            for at in blocks.route(change.origin()).via {
                let block = &blocks.statements()[at];
                all.extend(block.guess.iter().map(|guess| Self { change, block, guess }));
            }
        }
        all
    }

    pub(crate) fn finding(&self) -> Diagnostic {
        let (from, to, guess) = (self.change.origin(), &self.change.address, self.guess);
        let message = format!("that {from} is {to} is only a guess: {guess}");
        Diagnostic::new(Code::UnconfirmedGuess, message.trim_end_matches([':', ' ']))
            .about(from)
            .at(self.block.location.clone())
            .help(format!(
                "if it is right, delete the comment above its block; if not, or for --base to decide, {}",
                Self::START_OVER
            ))
    }
}
