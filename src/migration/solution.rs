//! The moves of one workspace, and the plans that they rest on.

use foldhash::HashSet;

use super::workspaces::Workspace;
use crate::address::Address;
use crate::emitter::{self, Emission, Grouping, Scene, Share};
use crate::engine::Message;
use crate::error::Result;
use crate::matcher::{self, Leftover, Lessons, Options, Pairing, Pin};
use crate::moves::MoveSet;
use crate::plan::Plan;
use crate::semantic::Config;

/// What a person says about a leftover.
pub(crate) enum Answer {
    Pair(Address),
    Skip,
    Stop,
}

pub(crate) type Ask<'a> = &'a dyn Fn(&Leftover) -> Answer;

pub(crate) struct Solution {
    pub workspace: Workspace,
    /// The plan without new blocks.
    pub view: Plan,
    /// Its moves have gone into `emission`.
    pub pairing: Pairing,
    pub emission: Emission,
    /// The plan with the new blocks, if there are any and an engine to make it.
    pub proof: Option<Plan>,
    /// Why the last plan failed part way.
    pub errors: Vec<Message>,
}

impl Solution {
    /// With no moves yet.
    pub(crate) fn new(workspace: Workspace, view: Plan) -> Self {
        let (pairing, emission) = Default::default();
        Self { workspace, view, pairing, emission, proof: None, errors: Vec::new() }
    }

    pub(crate) fn last_plan(&self) -> &Plan {
        self.proof.as_ref().unwrap_or(&self.view)
    }

    /// Pairs and emits from one plan alone.
    pub(crate) fn unproved(
        workspace: Workspace,
        view: Plan,
        options: &Options<'_>,
        existing: &MoveSet,
    ) -> Result<Self> {
        let mut solution = Self::new(workspace, view);
        solution.pair(options, &Lessons::default(), existing, Grouping::Fewest)?;
        Ok(solution)
    }

    pub(crate) fn scene<'a>(
        &'a self,
        files: Option<&'a Config>,
        existing: &'a MoveSet,
    ) -> Scene<'a> {
        Scene { plan: &self.view, files, existing, state: self.workspace.state.as_ref() }
    }

    pub(crate) fn share<'a>(&'a self, files: &'a Config, existing: &'a MoveSet) -> Share<'a> {
        Share {
            workspace: &self.workspace.name,
            scene: self.scene(Some(files), existing),
            moves: &self.emission.said,
            blocks: &self.emission.blocks,
        }
    }

    pub(crate) fn pair(
        &mut self,
        options: &Options<'_>,
        lessons: &Lessons,
        existing: &MoveSet,
        grouping: Grouping,
    ) -> Result<()> {
        self.pairing = matcher::pair(&self.view, options, lessons)?;
        let moves = std::mem::take(&mut self.pairing.moves);
        self.emission = emitter::emit(moves, self.scene(options.files, existing), grouping);
        Ok(())
    }

    /// Puts each open question to the user, and says whether any pair came of it. An answer may
    /// settle other questions, so it pairs again after each.
    pub(crate) fn consult(
        &mut self,
        ask: Ask<'_>,
        options: &mut Options<'_>,
        lessons: &Lessons,
        existing: &MoveSet,
    ) -> Result<bool> {
        let (mut asked, pins_before) = (HashSet::default(), options.pins.len());
        loop {
            let mut questions = self.pairing.leftovers.iter().filter(|l| !l.candidates.is_empty());
            let Some(leftover) = questions.find(|l| asked.insert(l.address.clone())) else { break };
            match ask(leftover) {
                Answer::Pair(to) => {
                    options.pins.push(Pin::new(&leftover.address, &to));
                    self.pair(options, lessons, existing, Grouping::Fewest)?;
                }
                Answer::Skip => {}
                Answer::Stop => break,
            }
        }
        Ok(options.pins.len() > pins_before)
    }
}
