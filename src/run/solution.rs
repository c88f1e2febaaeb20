//! The moves of one workspace, and the plans that they rest on.

use foldhash::HashSet;

use super::old_code::{OldCodeEvidence, OldCodeFinder};
use super::script_proof::ScriptProof;
use super::transfers::CrossRootMoves;
use super::workspaces::Workspace;
use crate::address::Address;
use crate::emitter::script::{self, Shift};
use crate::emitter::{self, Emission, EmitInput, Grouping, WorkspaceMoves};
use crate::engine::Message;
use crate::error::{Error, Result};
use crate::importer::pair_reimported;
use crate::matcher::{self, Options, Pairing, Pin, ProofFeedback};
use crate::moves::{Guess, Guesses, Move, MoveSet};
use crate::plan::Plan;
use crate::semantic::Config;
use crate::state::Destinations;
use crate::verifier::Marked;

/// As many as a person will read.
const MAX_CHOICES: usize = 20;

/// Which of the candidates is the object that the state has at an address?
pub(crate) struct Question {
    pub address: Address,
    pub doubt: Doubt,
    pub candidates: Vec<Address>,
}

pub(crate) enum Doubt {
    /// Why it has no partner.
    Unpaired(String),
    /// The guess is the first candidate.
    Guessed(Guess),
}

pub(crate) enum Answer {
    Pair(Address),
    Skip,
    Stop,
}

pub(crate) type Ask<'a> = &'a (dyn Fn(&Question) -> Answer + Sync);

pub(crate) struct Solution {
    pub workspace: Workspace,
    /// The plan without new blocks.
    pub baseline: Plan,
    pub evidence: OldCodeEvidence,
    /// Its moves have gone into `emission`.
    pub pairing: Pairing,
    pub emission: Emission,
    /// The plan with the new blocks, if there are any and an engine to make it.
    pub proof: Option<Plan>,
    /// Whether that plan was of the state as a script leaves it.
    pub script_proof: ScriptProof,
    /// Why the last plan failed part way.
    pub errors: Vec<Message>,
    /// What the user has stated, on the command line or when asked.
    pub pins: Vec<Pin>,
    pub crossing: CrossRootMoves,
}

impl Solution {
    /// With no moves yet.
    pub(crate) fn new(workspace: Workspace, baseline: Plan) -> Self {
        let (evidence, pairing, emission) = Default::default();
        Self {
            workspace,
            baseline,
            evidence,
            pairing,
            emission,
            proof: None,
            script_proof: ScriptProof::NotTried,
            errors: Vec::new(),
            pins: Vec::new(),
            crossing: CrossRootMoves::default(),
        }
    }

    pub(crate) fn last_plan(&self) -> &Plan {
        self.proof.as_ref().unwrap_or(&self.baseline)
    }

    /// What has once prevented the proof of a script does so for good.
    pub(super) fn keep_proof(
        &mut self,
        plan: Option<Plan>,
        errors: Vec<Message>,
        script: ScriptProof,
    ) {
        (self.proof, self.errors) = (plan, errors);
        if !matches!(self.script_proof, ScriptProof::Prevented(_)) {
            self.script_proof = script;
        }
    }

    /// The `state mv` commands for its own unsayable moves, and for `more`.
    pub(super) fn shifts(&self, more: &[Move]) -> Vec<Shift> {
        let moves = [&self.emission.needs_state_mv, more].concat();
        let Some(state) = self.workspace.state.as_ref().filter(|_| !moves.is_empty()) else {
            return Vec::new();
        };
        let planned: Vec<_> = self.baseline.live().map(|change| &change.address).collect();
        script::sequence(&moves, state, &planned)
    }

    /// Where a script would put objects, those that it only gets out of the way included.
    pub(super) fn scripted(&self) -> Destinations {
        script::destinations(&self.shifts(&[]))
    }

    /// The moves that need a script, unless the last plan shows them made.
    pub(super) fn unplanned_shifts(&self) -> &[Move] {
        if self.script_proof == ScriptProof::Made { &[] } else { &self.emission.needs_state_mv }
    }

    /// Pairs and emits from one plan alone.
    pub(crate) fn unproved(
        workspace: Workspace,
        baseline: Plan,
        finder: &OldCodeFinder<'_>,
        options: &Options<'_>,
        existing: &MoveSet,
    ) -> Result<Self> {
        let evidence = finder.evidence(&workspace, &baseline)?;
        let mut solution = Self { evidence, ..Self::new(workspace, baseline) };
        solution.pair(options, &ProofFeedback::default(), existing, Grouping::Fewest)?;
        Ok(solution)
    }

    pub(crate) fn emit_input<'a>(
        &'a self,
        files: Option<&'a Config>,
        existing: &'a MoveSet,
    ) -> EmitInput<'a> {
        EmitInput { plan: &self.baseline, files, existing, state: self.workspace.state.as_ref() }
    }

    pub(crate) fn share<'a>(
        &'a self,
        files: &'a Config,
        existing: &'a MoveSet,
    ) -> WorkspaceMoves<'a> {
        WorkspaceMoves {
            workspace: &self.workspace.name,
            input: self.emit_input(Some(files), existing),
            moves: &self.emission.as_blocks,
            blocks: &self.emission.blocks,
            imports: &self.emission.imports,
        }
    }

    pub(crate) fn pair(
        &mut self,
        options: &Options<'_>,
        feedback: &ProofFeedback,
        existing: &MoveSet,
        grouping: Grouping,
    ) -> Result<()> {
        self.pins.clone_from(&options.pins);
        self.check_pins_against_guesses(existing)?;
        let informed = Options {
            origins: Some(&self.evidence.origins),
            blocks: Some(existing),
            ..options.clone()
        };
        self.pairing = matcher::pair(&self.baseline, &informed, feedback)?;
        let providers = &self.evidence.origins.providers;
        pair_reimported(&mut self.pairing, &self.baseline, &self.pins, providers);
        // These lack a `removed` block and not a partner, which the verifier says.
        let imported = self.baseline.imported_and_destroyed();
        self.pairing.leftovers.retain(|leftover| !imported.contains_key(&leftover.address));
        let moves = std::mem::take(&mut self.pairing.moves);
        self.emission = emitter::emit(moves, self.emit_input(options.files, existing), grouping);
        Ok(())
    }

    /// Going on would take a script to undo a block that is only to be deleted.
    fn check_pins_against_guesses(&self, existing: &MoveSet) -> Result<()> {
        for marked in Marked::all(&self.baseline, existing) {
            let rival = self.pins.iter().find(|pin| pin.target(marked.change.origin()).is_some());
            if let Some(pin) = rival.filter(|_| !self.confirms(&marked, Guesses::Mark)) {
                let cause = format!("it contradicts {}, which is a guess", marked.block.describe());
                return Err(Error::new(cause).about(pin.flag()).next(Marked::START_OVER));
            }
        }
        Ok(())
    }

    /// The evidence that the moves of its plans are held against.
    pub(crate) fn options<'a>(&'a self, files: &'a Config) -> Options<'a> {
        let (files, origins) = (Some(files), Some(&self.evidence.origins));
        Options { files, origins, pins: self.pins.clone(), ..Options::default() }
    }

    /// Whether the user has said that an object belongs where a marked block puts it.
    pub(crate) fn confirms(&self, marked: &Marked<'_>, guesses: Guesses) -> bool {
        let (from, to) = (marked.change.origin(), &marked.change.address);
        guesses == Guesses::Accept
            || self.pins.iter().any(|pin| pin.target(from).as_ref() == Some(to))
    }

    /// Puts each open question to the user, and says whether any pair came of it. An answer may
    /// settle other questions, so it pairs again after each.
    pub(crate) fn consult(
        &mut self,
        ask: Ask<'_>,
        options: &mut Options<'_>,
        feedback: &ProofFeedback,
        existing: &MoveSet,
    ) -> Result<bool> {
        let (mut asked, pins_before) = (HashSet::default(), options.pins.len());
        while let Some(question) = self.next_question(existing, &asked) {
            asked.insert(question.address.clone());
            match ask(&question) {
                Answer::Pair(to) => {
                    options.pins.push(Pin::new(&question.address, &to));
                    self.pair(options, feedback, existing, Grouping::Fewest)?;
                }
                Answer::Skip => {}
                Answer::Stop => break,
            }
        }
        Ok(options.pins.len() > pins_before)
    }

    fn next_question(&self, existing: &MoveSet, asked: &HashSet<Address>) -> Option<Question> {
        let leftover = || {
            let mut open = self.pairing.leftovers.iter().filter(|l| !l.candidates.is_empty());
            let leftover = open.find(|leftover| !asked.contains(&leftover.address))?;
            Some(Question {
                address: leftover.address.clone(),
                doubt: Doubt::Unpaired(leftover.reason.clone()),
                candidates: leftover.candidates.clone(),
            })
        };
        let guess = || {
            let guesses = || self.emission.moves().filter(|pair| pair.is_guess());
            let pair = guesses().find(|pair| !asked.contains(&pair.from))?;
            let others = guesses().map(|other| &other.to).chain(&self.pairing.created);
            let block = pair.to.path().without_keys();
            let rivals = others.filter(|to| **to != pair.to && to.path().without_keys() == block);
            Some(Question {
                address: pair.from.clone(),
                doubt: Doubt::Guessed(pair.guess.clone()?),
                candidates: [&pair.to]
                    .into_iter()
                    .chain(rivals)
                    .take(MAX_CHOICES)
                    .cloned()
                    .collect(),
            })
        };
        let marked = || {
            let is_open = |marked: &Marked<'_>| {
                !asked.contains(marked.change.origin()) && !self.confirms(marked, Guesses::Mark)
            };
            let marked = Marked::all(&self.baseline, existing).into_iter().find(is_open)?;
            Some(Question {
                address: marked.change.origin().clone(),
                doubt: Doubt::Guessed(marked.guess.clone()),
                candidates: vec![marked.change.address.clone()],
            })
        };
        leftover().or_else(guess).or_else(marked)
    }
}
