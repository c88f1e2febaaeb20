//! Looks with one plan, pairs, and proves the pairs with another, until nothing changes.

use super::adoptions::Adoptions;
use super::old_code::OldCodeFinder;
use super::script_proof::{AfterScript, Obstacle, Route, ScriptMoves, ScriptProof};
use super::session::Session;
use super::solution::{Ask, Solution};
use super::type_changes::TypeChanges;
use super::workspaces::Workspace;
use crate::address::{Address, Path};
use crate::emitter::{Grouping, Parking};
use crate::engine::{Message, Planned, Refresh};
use crate::error::{Error, Result};
use crate::importer::ImportRule;
use crate::matcher::{Options, ProofFeedback, Proving};
use crate::moves::{MoveSet, Statement};
use crate::plan::Plan;
use crate::semantic::Config;
use crate::state::Destinations;
use crate::verifier::Policy;

/// Each round learns something or ends the proof, so this is reached only by a fault.
const MAX_ROUNDS: usize = 40;

/// Plans one workspace, getting past what stops a plan with missing moves.
pub(crate) struct Planner<'a> {
    session: &'a Session<'a>,
    parking: Option<Parking<'a>>,
    type_changes: TypeChanges<'a>,
    adoptions: Adoptions<'a>,
    route: Route,
    policy: Policy,
    has_refreshed: bool,
    /// A refreshing plan that was made ahead of the baseline, with its blocks.
    early_proof: Option<(Vec<Statement>, Planned)>,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(
        session: &'a Session<'a>,
        config: &'a Config,
        existing: &MoveSet,
        workspace: &Workspace,
    ) -> Self {
        let parking = workspace.state.as_ref().map(|state| Parking::new(config, existing, state));
        let (type_changes, route) = (TypeChanges::new(config, workspace), Route::default());
        Self {
            session,
            parking,
            type_changes,
            adoptions: Adoptions::new(config),
            route,
            policy: Policy::default(),
            has_refreshed: false,
            early_proof: None,
        }
    }

    pub(crate) fn with_route(self, route: Route) -> Self {
        Self { route, ..self }
    }

    pub(crate) fn with_policy(self, policy: &Policy) -> Self {
        Self { policy: policy.clone(), ..self }
    }

    pub(crate) fn with_import_ids(self, rules: &'a [ImportRule]) -> Self {
        Self {
            type_changes: self.type_changes.with_rules(rules),
            adoptions: self.adoptions.with_rules(rules),
            ..self
        }
    }

    /// Whether its plans need a file in the folder, which rules out running them side by side.
    pub(crate) fn parks(&self) -> bool {
        self.parking.as_ref().is_some_and(|parking| !parking.blocks(&[]).0.is_empty())
    }

    /// Whether a proof of these blocks would be a plan with them and nothing else.
    pub(super) fn needs_only(&self, blocks: &[Statement]) -> bool {
        self.route == Route::Blocks
            && self.parking.as_ref().is_none_or(|parking| parking.blocks(blocks).0.is_empty())
    }

    pub(super) fn remember(&mut self, blocks: Vec<Statement>, planned: Planned) {
        self.early_proof = Some((blocks, planned));
    }

    /// `earlier` is the result of the same plan, if that has been made already.
    fn plan(
        &mut self,
        workspace: &Workspace,
        blocks: &[Statement],
        handoff: &[String],
        mut earlier: Option<Planned>,
    ) -> Result<Planned> {
        let is_look = blocks.is_empty() && handoff.is_empty() && workspace.access.copy.is_none();
        let write = || self.session.workdir.temporary("".as_ref(), &handoff.join("\n"));
        let _handoff_file = (!handoff.is_empty()).then(write).transpose()?;
        let purpose = if is_look { "to see what changes" } else { "to prove the moves" };
        loop {
            let (parked, homes) =
                self.parking.as_ref().map(|parking| parking.blocks(blocks)).unwrap_or_default();
            // Only the first proof refreshes: it is usually the last plan.
            let refresh = if is_look || self.has_refreshed { Refresh::No } else { Refresh::Yes };
            let mut planned = if let Some(planned) = earlier.take() {
                planned
            } else {
                let stand_ins = self.parking.as_ref().and_then(|p| p.stand_ins(&parked));
                let write = |text: String| self.session.workdir.temporary("".as_ref(), &text);
                let _file = stand_ins.map(write).transpose()?;
                self.session.plan(workspace, &[blocks, &parked].concat(), refresh, purpose)?
            };
            self.has_refreshed |= refresh == Refresh::Yes && planned.plan.is_some();
            planned.plan.iter_mut().for_each(|plan| plan.unpark(&homes));
            let Some(parking) = &mut self.parking else { return Ok(planned) };
            let named = |object: fn(&Message) -> Option<Address>| {
                let objects = planned.errors.iter().filter_map(object);
                objects.filter(|at| !homes.contains_key(at)).collect()
            };
            let can_retry = (planned.errors.iter().any(Message::lacks_provider)
                && parking.park_providerless(named(Message::providerless)))
                || (planned.plan.as_ref().is_none_or(Plan::engine_has_blocks)
                    && parking.park_protected(named(Message::protected), planned.plan.as_ref()));
            if !can_retry {
                return Ok(planned);
            }
        }
    }

    /// The plan with `moved` blocks, and with `removed` and `import` blocks.
    pub(super) fn try_blocks(
        &mut self,
        workspace: &Workspace,
        blocks: &[Statement],
        handoff: &[String],
    ) -> Result<Planned> {
        let is_plain =
            handoff.is_empty() && workspace.access.copy.is_none() && self.needs_only(blocks);
        let earlier =
            self.early_proof.take_if(|(tried, _)| is_plain && ends(tried) == ends(blocks));
        self.plan(workspace, blocks, handoff, earlier.map(|(_, planned)| planned))
    }

    /// The same, of the state as a script leaves it. The outer error ends the run.
    pub(super) fn try_script(
        &mut self,
        workspace: &Workspace,
        script: &ScriptMoves<'_>,
        blocks: &[Statement],
        handoff: &[String],
    ) -> Result<Result<Planned, Obstacle>> {
        let after = match AfterScript::new(self.session, workspace, script)? {
            Ok(after) => after,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        let planned = self.try_blocks(&after.workspace, blocks, handoff);
        self.session.interrupts.check()?;
        Ok(planned.map_or(Err(Obstacle::Refused), |planned| after.record_moves(planned)))
    }

    /// The plan without new blocks, and its errors if it failed part way.
    pub(crate) fn plan_baseline(
        &mut self,
        workspace: &Workspace,
        earlier: Option<Planned>,
    ) -> Result<(Plan, Vec<Message>)> {
        let Planned { plan, errors } = self.plan(workspace, &[], &[], earlier)?;
        Ok((plan.ok_or_else(|| self.session.engine.failure("plan", &errors))?, errors))
    }

    /// Starts from what [`Self::plan_baseline`] gave.
    pub(crate) fn solve(
        mut self,
        workspace: Workspace,
        (baseline, errors): (Plan, Vec<Message>),
        finder: &OldCodeFinder<'_>,
        options: &Options<'_>,
        existing: &MoveSet,
        mut ask: Option<Ask<'_>>,
    ) -> Result<Solution> {
        let proving = if baseline.engine_has_blocks() { Proving::Yes } else { Proving::No };
        let mut options = Options { proving, ..options.clone() };
        let mut solution = Solution {
            errors: errors.clone(),
            ..Solution::unproved(workspace, baseline, finder, &options, existing)?
        };
        let has_nothing_to_say = solution.emission.as_blocks.is_empty()
            && solution.emission.needs_state_mv.is_empty()
            && solution.pairing.leftovers.is_empty();
        if !errors.is_empty() && has_nothing_to_say {
            return Err(self.session.engine.failure("plan", &errors));
        }

        let mut proof = Proof {
            feedback: ProofFeedback::default(),
            grouping: Grouping::Fewest,
            tried: Vec::new(),
        };
        for _ in 0..MAX_ROUNDS {
            self.adoptions.unpair(&mut solution, existing, proof.grouping);
            self.type_changes.divert(&mut solution, existing, proof.grouping);
            self.adoptions.add_to(&mut solution, existing, &self.policy);
            if self.route == Route::Script {
                solution.emission.script_obstacles();
            }
            let attempt = Attempt::of(&solution, self.route);
            if attempt.is_empty() {
                solution.keep_proof(None, errors.clone(), ScriptProof::NotTried);
            }
            if attempt.is_empty() || !self.round(attempt, &mut solution, &mut proof)? {
                let consult = |ask| solution.consult(ask, &mut options, &proof.feedback, existing);
                if !ask.take().map_or(Ok(false), consult)? {
                    self.check_without_parking(&mut solution)?;
                    return Ok(solution);
                }
            }
            solution.pair(&options, &proof.feedback, existing, proof.grouping)?;
        }
        Err(Error::new(format!(
            "the proof did not settle in {MAX_ROUNDS} rounds, so nothing was written"
        ))
        .next("state the doubtful pairs with --pair"))
    }

    /// An object that may be destroyed stays parked to the end, but the user's own plan has to get
    /// past it too.
    fn check_without_parking(&self, solution: &mut Solution) -> Result<()> {
        let Solution { workspace, emission, pairing, baseline, errors, .. } = solution;
        let is_parked =
            self.parking.as_ref().is_some_and(|it| !it.blocks(&emission.blocks).0.is_empty());
        let policy = self.policy.for_plan(baseline);
        let would_pass = errors.is_empty()
            && emission.needs_state_mv.is_empty()
            && emission.handoff().next().is_none()
            && pairing.leftovers.iter().all(|leftover| policy.allows(&leftover.address));
        if is_parked && would_pass {
            *errors = self
                .session
                .plan(workspace, &emission.blocks, Refresh::No, "to check what is left")?
                .errors;
        }
        Ok(())
    }

    /// Tries the current blocks. Says whether that taught anything.
    fn round(
        &mut self,
        attempt: Attempt,
        solution: &mut Solution,
        proof: &mut Proof,
    ) -> Result<bool> {
        let Solution { workspace, baseline, emission, .. } = solution;
        let (blocks, moves) = (&emission.blocks, &emission.as_blocks);
        if proof.tried.last() == Some(&attempt) {
            return Ok(proof.feedback.try_another_order(baseline, moves));
        }

        let (planned, script_proof) = if attempt.script.is_empty() {
            (self.try_blocks(workspace, blocks, &attempt.handoff)?, ScriptProof::NotTried)
        } else {
            let script = ScriptMoves { within: attempt.script.clone(), arrivals: Vec::new() };
            match self.try_script(workspace, &script, blocks, &attempt.handoff)? {
                Ok(planned) => (planned, ScriptProof::Made),
                Err(obstacle) => {
                    solution.script_proof = ScriptProof::Prevented(obstacle);
                    self.has_refreshed &= !proof.tried.is_empty();
                    return Ok(true);
                }
            }
        };
        let engine = &self.session.engine;
        if self.adoptions.review(emission, &planned, engine)
            || self.type_changes.review(emission, baseline, &planned, engine)
        {
            // That plan proved nothing, so the next one refreshes in its place.
            self.has_refreshed &= !proof.tried.is_empty();
            return Ok(true);
        }
        let Planned { plan, errors } = planned;
        // The engine skips or rejects a whole move for reasons that no plan shows beforehand.
        let was_skipped = |plan: &Plan| {
            !plan.is_partial()
                && moves.iter().any(|pair| {
                    plan.change(pair.to.path()).is_none_or(|c| *c.origin() != pair.from)
                })
        };
        let is_grouped = blocks.iter().any(|block| block.is_whole() || block.from.is_module());
        if is_grouped
            && proof.grouping == Grouping::Fewest
            && plan.as_ref().map_or(errors.iter().any(Message::rejects_block), was_skipped)
        {
            proof.grouping = Grouping::PerInstance;
            return Ok(true);
        }
        let plan = plan.ok_or_else(|| {
            self.session.engine.failure("plan", &errors).about("with the new blocks")
        })?;
        // Blocks that were tried before have nothing new to show.
        if !proof.tried.contains(&attempt) {
            proof.feedback.review(baseline, moves, &plan);
        }
        proof.tried.push(attempt);
        solution.keep_proof(Some(plan), errors, script_proof);
        Ok(true)
    }
}

/// What the rounds so far have established.
struct Proof {
    feedback: ProofFeedback,
    grouping: Grouping,
    /// The blocks of each plan so far.
    tried: Vec<Attempt>,
}

/// What one plan is made with: blocks, without the comments that mark guesses, and a script.
#[derive(PartialEq)]
struct Attempt {
    ends: Vec<(Path, Path)>,
    handoff: Vec<String>,
    script: Destinations,
}

fn ends(blocks: &[Statement]) -> Vec<(Path, Path)> {
    blocks.iter().map(|block| (block.from.clone(), block.to.clone())).collect()
}

impl Attempt {
    fn of(solution: &Solution, route: Route) -> Self {
        let script = match (route, solution.script_proof) {
            (Route::Blocks, _) | (_, ScriptProof::Prevented(_)) => Destinations::default(),
            (Route::Script, _) => solution.scripted(),
        };
        Self {
            ends: ends(&solution.emission.blocks),
            handoff: solution.emission.handoff().collect(),
            script,
        }
    }

    fn is_empty(&self) -> bool {
        self.ends.is_empty() && self.handoff.is_empty() && self.script.is_empty()
    }
}
