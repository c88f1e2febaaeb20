//! Fills the report in: what moves, what is left, and what the verifier makes of the result.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Crossing, Delivery};
use crate::address::Address;
use crate::commands::generate::Solution;
use crate::diagnostic::{Diagnostic, counted};
use crate::matcher::{self, Move};
use crate::plan::{Action, Change, Plan};
use crate::report::{Migration, Scoped};
use crate::verifier::{self, Case, Policy, Update};

/// A script settles a disagreement, so with one it is only worth a note.
pub(super) fn conflicts(conflicts: Vec<Diagnostic>, report: &mut Migration) {
    if report.script.is_some() {
        report.notes.extend(conflicts);
    } else {
        let help = "no shared block is safe; add --script moves.sh for `state mv` commands";
        report.findings.extend(conflicts.into_iter().map(|conflict| conflict.help(help).into()));
    }
}

pub(super) fn crossing(crossing: &mut Crossing, report: &mut Migration) {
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
    if report.script.is_none() && !crossing.transfers.is_empty() {
        report.proposals = std::mem::take(&mut crossing.proposals);
        let count =
            counted(crossing.transfers.iter().map(|transfer| transfer.moves.len()).sum(), "object");
        let finding = Diagnostic::new(
            "between-roots",
            format!("{count} would be destroyed in one root module and created in another"),
        );
        let help = "add the proposed blocks and check each import id, which may differ from the state's id; apply the imports first. Or add --script moves.sh";
        report.findings.push(finding.help(help).into());
    }
}

/// Why no block makes these moves, and the ways out.
fn unsayable(moves: &[Move], plan: &Plan, config: &crate::config::Config) -> Vec<Diagnostic> {
    if !plan.engine_has_blocks() && !moves.is_empty() {
        let message = "this engine is older than Terraform 1.1, and has no moved blocks";
        return vec![
            Diagnostic::new("old-engine", message)
                .help("add --script moves.sh for `state mv` commands"),
        ];
    }
    let finding = |shift: matcher::Shift<'_>| {
        let (block, consequence) = (&shift.block, shift.consequence(plan, None));
        let location = config
            .declaration(block)
            .and_then(|d| Some(d.file.locate(d.repetition()?.span.clone())));
        if shift.is_counted {
            let help = format!("no block can say this while it stays on count. Switch to for_each (undo the edit, `tfmoved convert {}`), or add --script moves.sh", block.without_keys());
            Diagnostic::new("index-shift", format!("index shift in {block}: {consequence}")).help(help)
        } else {
            let help = "no block may start from a key that is still declared; add --script moves.sh for `state mv` commands";
            Diagnostic::new("keys-swapped", format!("keys are swapped in {block}: {consequence}")).help(help)
        }
        .at(location)
    };
    matcher::shifts(moves, plan).into_iter().map(finding).collect()
}

impl Delivery<'_> {
    pub(super) fn account(
        &self,
        solution: Solution,
        disputed: Vec<Move>,
        crossing: &Crossing,
        policy: &Policy,
        is_shared: bool,
        report: &mut Migration,
    ) {
        let Solution { workspace, view, pairing, emission, proof, errors } = solution;
        let name: Option<Arc<str>> = is_shared.then(|| workspace.name.as_str().into());
        let scoped = |finding| Scoped::new(name.clone(), finding);
        let (plan, policy) = (proof.as_ref().unwrap_or(&view), policy.for_plan(&view));
        let is_scripted = report.script.is_some();

        // What the plan does to these is not what will happen, or is said in other words.
        let unplanned = emission.said.iter().filter(|_| proof.is_none());
        let handed_over = crossing
            .transfers
            .iter()
            .filter(|transfer| transfer.source == 0)
            .flat_map(|transfer| &transfer.moves);
        let redirected: HashSet<&Address> = unplanned
            .chain(handed_over)
            .chain(&emission.unsayable)
            .map(|pair| &pair.from)
            .collect();
        let taken_over: HashSet<&Address> =
            emission.unsayable.iter().map(|pair| &pair.to).collect();
        let is_redirected = |change: &Change| {
            !change.deposed
                && (redirected.contains(change.origin()) || taken_over.contains(&change.address))
        };
        let is_explained: HashSet<&Address> =
            pairing.leftovers.iter().map(|leftover| &leftover.address).collect();
        let is_obstructed: HashSet<&Address> =
            emission.obstacles.iter().filter_map(|finding| finding.address.as_ref()).collect();
        let handles = |change: &Change| {
            is_redirected(change)
                || (!change.deposed
                    && (is_explained.contains(change.origin())
                        || is_obstructed.contains(change.origin())))
        };
        // `convert` has compared whole plans, and what was pending before is not its doing.
        if self.rewritten.is_empty() {
            let case = Case {
                plan,
                files: Some(self.config),
                blocks: self.existing,
                likely: &HashMap::default(),
            };
            let mut hazards = verifier::hazards(case, &policy, &handles);
            let may_clear = proof.is_none() && !emission.blocks.is_empty() || is_scripted;
            for hazard in hazards.iter_mut().filter(|hazard| may_clear && hazard.code == "replaced")
            {
                hazard.help = Some("the moves may clear this; `tfmoved verify` will tell".into());
            }
            report.findings.extend(hazards.into_iter().map(scoped));
        }
        report.findings.extend(
            self.session.into_iter().flat_map(|session| session.findings(&errors)).map(scoped),
        );
        if !is_scripted {
            report
                .findings
                .extend(unsayable(&emission.unsayable, &view, self.config).into_iter().map(scoped));
        }

        let is_undone = |change: &Change| {
            is_redirected(change) && (is_scripted || emission.unsayable.is_empty())
        };
        let summary = &mut report.summary;
        for change in
            plan.changes.iter().filter(|change| change.address.is_managed() && !is_undone(change))
        {
            summary.moved +=
                usize::from(change.previous.is_some() && change.is_declared() && !change.deposed);
            summary.destroyed += usize::from(matches!(
                change.action,
                Action::Delete | Action::Replace | Action::Forget
            ));
            summary.created += usize::from(change.action == Action::Replace);
        }
        summary.moved += if proof.is_none() { emission.said.len() } else { 0 };
        summary.created += pairing.created.len();
        if is_scripted {
            summary.moved += emission.unsayable.len();
            summary.destroyed += pairing
                .leftovers
                .iter()
                .filter(|leftover| taken_over.contains(&leftover.address))
                .count();
        } else {
            summary.moved = summary.moved.saturating_sub(disputed.len());
            summary.destroyed += disputed.len();
            summary.created += disputed.len();
        }

        let expected = emission
            .said
            .iter()
            .filter(|pair| proof.is_none() && !pair.edits.is_empty())
            .map(|pair| {
                let attributes: indexmap::IndexSet<String> =
                    pair.edits.iter().map(|edit| edit.attribute.to_string()).collect();
                Update { address: pair.to.clone(), attributes: attributes.into_iter().collect() }
            });
        let planned = verifier::updates(plan).into_iter().filter(|update| {
            plan.change(update.address.path()).is_none_or(|change| !is_redirected(change))
        });
        report.updated.extend(expected.chain(planned));
        report.summary.updated = report.updated.len();

        let (allowed, leftovers): (Vec<_>, Vec<_>) =
            pairing.leftovers.into_iter().partition(|leftover| policy.allows(&leftover.address));
        report.allowed.extend(allowed.into_iter().map(|leftover| leftover.address));
        report
            .leftovers
            .extend(leftovers.into_iter().map(|leftover| Scoped::new(name.clone(), leftover)));
        report.created.extend(pairing.created);
        report.findings.extend(emission.obstacles.into_iter().map(scoped));
        let unmade: HashSet<Address> =
            disputed.into_iter().filter(|_| !is_scripted).map(|pair| pair.from).collect();
        let mut moves = emission.said;
        moves.retain(|pair| !unmade.contains(&pair.from));
        moves.extend(emission.unsayable.into_iter().filter(|_| is_scripted));
        moves.sort_by(|a, b| a.from.cmp(&b.from));
        report.moves.extend(moves.into_iter().map(|pair| Scoped::new(name.clone(), pair)));
    }
}
