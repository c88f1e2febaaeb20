//! Fills the report in: what moves, what is left, and what the verifier makes of the result.

use std::sync::Arc;

use foldhash::HashSet;

use super::{ADD_SCRIPT, CrossRootMoves, Delivery, no_shared_block};
use crate::address::Address;
use crate::diagnostic::{Code, Diagnostic};
use crate::matcher;
use crate::moves::Move;
use crate::plan::{Action, Change, Plan};
use crate::report::{Covered, Migration, Scope, Scoped, Standing, Summary};
use crate::run::script_proof::ScriptProof;
use crate::run::solution::Solution;
use crate::run::stack;
use crate::semantic::Config;
use crate::verifier::{self, Policy, Update, VerifyInput};

pub(super) fn unproved_script(
    solutions: &[Solution],
    crossing: &CrossRootMoves,
    report: &mut Migration,
) {
    let mut obstacles = solutions.iter().filter_map(|solution| match solution.script_proof {
        ScriptProof::Prevented(obstacle) => Some(obstacle),
        ScriptProof::NotTried | ScriptProof::Made => None,
    });
    if let Some(obstacle) = obstacles.next().or(crossing.obstacle) {
        report.proved = false;
        report.notes.push(obstacle.note());
    }
}

pub(super) fn crossing(crossing: &mut CrossRootMoves, report: &mut Migration) {
    report.findings.extend(crossing.findings.drain(..).map(Scoped::from));
    let dir = |root: usize| {
        Arc::from(root.checked_sub(1).map_or(".", |other| &crossing.roots[other].dir))
    };
    for transfer in &crossing.transfers {
        let roots = [dir(transfer.source), dir(transfer.destination)];
        report.moves.extend(
            transfer
                .moves
                .iter()
                .map(|pair| Scoped { roots: Some(Box::new(roots.clone())), ..pair.clone().into() }),
        );
        report.summary.moved += transfer.moves.len();
    }
    report.summary.moved += crossing.handed_over.len();
    report.proposals.append(&mut crossing.proposals);
    report.notes.append(&mut crossing.notes);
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

/// The objects whose entries in the last plan are not what will happen to them, because blocks
/// that it was made without, or a script, take them elsewhere.
struct Redirected<'s> {
    sources: HashSet<&'s Address>,
    /// The addresses at which a script puts other objects.
    taken_over: HashSet<&'s Address>,
}

impl<'s> Redirected<'s> {
    fn of(solution: &'s Solution, crossing: &'s CrossRootMoves) -> Self {
        let (as_blocks, needs_state_mv) =
            (&solution.emission.as_blocks, solution.unplanned_shifts());
        let unplanned = as_blocks.iter().filter(|_| solution.proof.is_none());
        let leaving = crossing.transfers.iter().filter(|transfer| transfer.source == 0);
        let moves =
            unplanned.chain(leaving.flat_map(|transfer| &transfer.moves)).chain(needs_state_mv);
        Self {
            sources: moves.map(|pair| &pair.from).chain(&crossing.handed_over).collect(),
            taken_over: needs_state_mv.iter().map(|pair| &pair.to).collect(),
        }
    }

    fn contains(&self, change: &Change) -> bool {
        !change.deposed
            && (self.sources.contains(change.origin()) || self.taken_over.contains(&change.address))
    }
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
        let (policy, is_scripted) = (policy.for_plan(&solution.baseline), report.script.is_some());
        let redirected = Redirected::of(&solution, crossing);
        let findings = self.findings(&solution, &redirected, &policy, is_scripted);
        report.findings.extend(findings.into_iter().map(|finding| scope.of(finding)));
        let updates = updates(&solution, &redirected);
        let mut summary = Summary { updated: updates.len(), ..Summary::default() };
        count(&solution, &redirected, disputed.len(), is_scripted, &mut summary);
        report.updated.extend(updates);
        report.summary += summary;
        let line = Covered::new(solution.workspace.title(), Standing::Planned);
        report.environments.push(Covered { summary: Some(summary), ..line });
        drop(redirected);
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

    fn findings(
        &self,
        solution: &Solution,
        redirected: &Redirected<'_>,
        policy: &Policy,
        is_scripted: bool,
    ) -> Vec<Diagnostic> {
        let Solution { pairing, emission, .. } = solution;
        let obstructed = emission.obstacles.iter().map(|(pair, _)| &pair.from);
        let explained: HashSet<_> =
            pairing.leftovers.iter().map(|leftover| &leftover.address).chain(obstructed).collect();
        let handles = |change: &Change| {
            redirected.contains(change) || (!change.deposed && explained.contains(change.origin()))
        };
        let (plan, review) = (solution.last_plan(), &solution.review(self.config));
        let case = VerifyInput { plan, files: Some(self.config), blocks: self.existing, review };
        let mut findings = verifier::hazards(case, policy, &handles);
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

fn count(
    solution: &Solution,
    redirected: &Redirected<'_>,
    disputed: usize,
    is_scripted: bool,
    summary: &mut Summary,
) {
    let Solution { pairing, emission, .. } = solution;
    let unsaid: HashSet<&Address> = emission
        .needs_state_mv
        .iter()
        .filter(|_| !is_scripted)
        .flat_map(|pair| [&pair.at, &pair.to])
        .collect();
    let regrouped: HashSet<&Address> = emission.regrouped.iter().map(|pair| &pair.from).collect();
    let happens =
        |change: &&Change| !redirected.contains(change) || unsaid.contains(&change.address);
    for change in
        solution.last_plan().changes.iter().filter(|c| c.address.is_managed()).filter(happens)
    {
        if !change.deposed && regrouped.contains(change.origin()) {
            summary.moved += 1;
            continue;
        }
        summary.moved +=
            usize::from(change.previous.is_some() && change.is_declared() && !change.deposed);
        summary.destroyed += usize::from(change.action.loses_object());
        summary.created += usize::from(change.action == Action::Replace);
    }
    summary.moved += if solution.proof.is_none() { emission.as_blocks.len() } else { 0 };
    summary.created += pairing.created.len();
    if is_scripted {
        summary.moved += solution.unplanned_shifts().len();
        summary.destroyed +=
            pairing.leftovers.iter().filter(|l| redirected.taken_over.contains(&l.address)).count();
    } else {
        summary.moved = summary.moved.saturating_sub(disputed);
        summary.destroyed += disputed;
        summary.created += disputed;
    }
}

/// With no proof, the differences that pairing saw stand in for the plan's updates.
fn updates(solution: &Solution, redirected: &Redirected<'_>) -> Vec<Update> {
    let plan = solution.last_plan();
    let edited = solution
        .emission
        .as_blocks
        .iter()
        .filter(|pair| solution.proof.is_none() && !pair.edits.is_empty());
    let edits = verifier::Edits::of(plan);
    let expected = edited.filter_map(|pair| {
        let attributes = pair.edits.iter().map(ToString::to_string).collect();
        Some(edits.between(plan.change(pair.at.path())?, plan.change(pair.to.path())?, attributes))
    });
    let stands = |update: &Update| {
        plan.change(update.address.path()).is_none_or(|change| !redirected.contains(change))
    };
    expected.chain(verifier::updates(plan).into_iter().filter(stands)).collect()
}
