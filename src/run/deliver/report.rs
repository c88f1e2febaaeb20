//! Fills the report in: what moves, what is left, and what the verifier makes of the result.

use foldhash::HashSet;

use super::imports::unimportable;
use super::{ADD_SCRIPT, Delivery, no_shared_block};
use crate::address::Address;
use crate::diagnostic::{Code, Diagnostic};
use crate::matcher::{self, Options};
use crate::moves::{Guesses, Move};
use crate::plan::{Change, Plan};
use crate::report::{Covered, Migration, Scope, Standing, Summary};
use crate::run::script_proof::ScriptProof;
use crate::run::solution::Solution;
use crate::run::stack;
use crate::run::transfers::CrossRootMoves;
use crate::semantic::Config;
use crate::verifier::{self, IfEmpty, Intent, Policy, Prospect, Surroundings, Update, Verdict};

pub(super) fn unproved_script(solutions: &[Solution], report: &mut Migration) {
    let mut obstacles = solutions.iter().filter_map(|solution| match solution.script_proof {
        ScriptProof::Prevented(obstacle) => Some(obstacle),
        ScriptProof::NotTried | ScriptProof::Made => solution.crossing.obstacle,
    });
    if let Some(obstacle) = obstacles.next() {
        report.proved = false;
        report.notes.push(obstacle.note());
    }
}

/// Why no block makes these moves, and the ways out.
fn needs_state_mv(moves: &[Move], plan: &Plan, config: &Config, script: &str) -> Vec<Diagnostic> {
    if !plan.engine_has_blocks() && !moves.is_empty() {
        let message = "this engine is older than Terraform 1.1, and has no moved blocks";
        return vec![
            Diagnostic::new(Code::OldEngine, message)
                .help(format!("{script} for `state mv` commands")),
        ];
    }
    let finding = |shift: matcher::Shift<'_>| {
        let (block, consequence) = (&shift.block, shift.consequence(plan, None));
        let location = config
            .declaration(block)
            .and_then(|d| Some(d.file.locate(d.repetition()?.span.clone())));
        if shift.is_counted {
            let help = format!(
                "no block can say this while it stays on count. Switch to for_each \
                 (undo the edit, `tfmoved convert {}`), or {script}",
                block.without_keys()
            );
            Diagnostic::new(Code::IndexShift, format!("index shift in {block}: {consequence}"))
                .help(help)
        } else {
            let help = format!(
                "no block may start from a key that is still declared; \
                 {script} for `state mv` commands"
            );
            Diagnostic::new(
                Code::KeysSwapped,
                format!("keys are swapped in {block}: {consequence}"),
            )
            .help(help)
        }
        .at(location)
    };
    matcher::shifts(moves, plan).into_iter().map(finding).collect()
}

/// What is going to happen to the objects for which the last plan is not the last word.
fn intent<'s>(
    solution: &'s Solution,
    disputed: &'s [Move],
    crossing: &'s CrossRootMoves,
    is_scripted: bool,
) -> Intent<'s> {
    let (Solution { pairing, emission, .. }, shifts) = (solution, solution.unplanned_shifts());
    let mut intent = Intent { created: pairing.created.iter().collect(), ..Intent::default() };
    let mut expect = |prospect, objects: &mut dyn Iterator<Item = &'s Address>| {
        intent.prospects.extend(objects.map(|address| (address, prospect)));
    };
    let leftovers = pairing.leftovers.iter().map(|leftover| &leftover.address);
    let obstructed = emission.obstacles.iter().map(|(pair, _)| &pair.from);
    expect(Prospect::IsExplained, &mut leftovers.chain(obstructed));

    let occupant = |pair: &Move| solution.last_plan().change(pair.to.path());
    let mut occupants =
        shifts.iter().filter_map(occupant).filter(|it| it.exists()).map(Change::origin);
    let mut shifted = shifts.iter().map(|pair| &pair.from);
    if is_scripted {
        expect(Prospect::IsLost { is_made_anew: false }, &mut occupants);
        expect(Prospect::Moves, &mut shifted);
    } else {
        expect(Prospect::IsExplained, &mut occupants.chain(shifted));
    }

    let unplanned = emission.as_blocks.iter().filter(|_| solution.proof.is_none());
    let leaving = crossing.transfers.iter().filter(|it| it.source == 0).flat_map(|it| &it.moves);
    let moves = unplanned.chain(leaving).map(|pair| &pair.from);
    expect(Prospect::Moves, &mut moves.chain(&crossing.handed_over));
    let mut unwritten = disputed.iter().filter(|_| !is_scripted).map(|pair| &pair.from);
    expect(Prospect::IsLost { is_made_anew: true }, &mut unwritten);

    let refusals = emission.unimportable.iter();
    intent.unimportable = refusals.map(|(at, refusal)| (at, unimportable(at, refusal))).collect();
    intent
}

impl Delivery<'_> {
    /// A script settles a disagreement, so with one it is only worth a note.
    pub(super) fn conflicts(&self, conflicts: Vec<Diagnostic>, report: &mut Migration) {
        let root = (self.root.dir() != std::path::Path::new("")).then_some(&*self.root.name);
        let conflicts = conflicts.into_iter().map(|conflict| conflict.in_workspace(root));
        if report.script.is_some() {
            report.notes.extend(conflicts);
        } else {
            let help = no_shared_block(self.way_to_script());
            report.findings.extend(conflicts.map(|c| c.help(&help).into()));
        }
    }

    /// A script needs the state, which a saved plan does not bring.
    fn way_to_script(&self) -> &'static str {
        self.session.map_or("use --script moves.sh in place of --plan", |_| ADD_SCRIPT)
    }

    pub(super) fn account(
        &self,
        solution: Solution,
        disputed: &[Move],
        crossing: &CrossRootMoves,
        policy: &Policy,
        scope: &Scope,
        report: &mut Migration,
    ) {
        let is_scripted = report.script.is_some();
        let Verdict { findings, effects, updated, .. } =
            self.verdict(&solution, &intent(&solution, disputed, crossing, is_scripted), policy);
        let findings = self.with_obstacles(findings, &solution, policy, is_scripted);
        report.findings.extend(findings.into_iter().map(|finding| scope.of(finding)));
        let updates: Vec<_> = expected_updates(&solution).chain(updated).collect();
        let summary = Summary {
            moved: effects.moved,
            destroyed: effects.destroyed,
            created: effects.replaced + solution.pairing.created.len(),
            updated: updates.len(),
        };
        report.updated.extend(updates);
        report.summary += summary;
        let line = Covered::new(solution.workspace.title(), Standing::Planned);
        report.environments.push(Covered { summary: Some(summary), ..line });
        let note = solution.evidence.note(solution.emission.moves());
        report.notes.extend(note.map(|note| note.in_workspace(scope.label())));

        let Solution { pairing, emission, baseline, proof, .. } = solution;
        // The report's list of moves can then take their memory.
        drop((baseline, proof, emission.blocks));
        for leftover in pairing.leftovers {
            if policy.allows(&leftover.address) {
                report.allowed.push(leftover.address);
            } else {
                report.leftovers.push(scope.of(leftover));
            }
        }
        report.created.extend(pairing.created);
        let unmade: HashSet<&Address> =
            disputed.iter().filter(|_| !is_scripted).map(|pair| &pair.from).collect();
        let mut moves = emission.as_blocks;
        moves.retain(|pair| !unmade.contains(&pair.from));
        moves.extend(emission.needs_state_mv.into_iter().filter(|_| is_scripted));
        moves.sort_unstable_by(|a, b| a.from.cmp(&b.from));
        report.moves.extend(moves.into_iter().map(|pair| scope.of(pair)));
    }

    fn verdict(&self, solution: &Solution, intent: &Intent<'_>, policy: &Policy) -> Verdict {
        let options = Options { blocks: Some(self.existing), ..solution.options(self.config) };
        let around = Surroundings {
            if_empty: IfEmpty::Pass,
            intent: Some(intent),
            ..Surroundings::default()
        };
        // This run may confirm some guesses, and reports the others with its own.
        let policy = Policy { guesses: Guesses::Accept, ..policy.clone() };
        verifier::judge(solution.last_plan(), &options, around, &policy)
    }

    /// Adds what keeps a block from being written, or from counting.
    fn with_obstacles(
        &self,
        mut findings: Vec<Diagnostic>,
        solution: &Solution,
        policy: &Policy,
        is_scripted: bool,
    ) -> Vec<Diagnostic> {
        let emission = &solution.emission;
        findings.extend(self.still_marked(solution, policy.guesses));
        let lacks_script = is_scripted && solution.script_proof != ScriptProof::Made;
        if lacks_script || (solution.proof.is_none() && !emission.blocks.is_empty()) {
            for finding in findings.iter_mut().filter(|finding| finding.code == Code::Replaced) {
                finding.help = Some("the moves may clear this; `tfmoved verify` will tell".into());
            }
        }
        findings.extend(
            self.session.into_iter().flat_map(|session| session.findings(&solution.errors)),
        );
        if !is_scripted {
            findings.extend(needs_state_mv(
                &emission.needs_state_mv,
                &solution.baseline,
                self.config,
                self.way_to_script(),
            ));
        }
        findings.extend(stack::check(&self.workdir, &solution.baseline, self.existing));
        findings.extend(emission.obstacles.iter().map(|(_, finding)| finding.clone()));
        findings
    }
}

/// With no proof, the differences that pairing saw stand in for the plan's updates.
fn expected_updates(solution: &Solution) -> impl Iterator<Item = Update> {
    let (plan, moves) = (solution.last_plan(), solution.emission.as_blocks.iter());
    let edits = verifier::Edits::of(plan);
    moves.filter(|pair| solution.proof.is_none() && !pair.edits.is_empty()).filter_map(
        move |pair| {
            let attributes = pair.edits.iter().map(ToString::to_string).collect();
            Some(edits.between(
                plan.change(pair.at.path())?,
                plan.change(pair.to.path())?,
                attributes,
            ))
        },
    )
}
