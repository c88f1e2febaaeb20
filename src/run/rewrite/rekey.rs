//! Changes that give instances new keys. Those differ between workspaces and between the calls of
//! a module, so the blocks come from each workspace's plan, and go in the root.

use super::proof::{Expectation, planned_moves};
use super::{Candidate, Runner};
use crate::diagnostic::Diagnostic;
use crate::emitter::{self, Grouping, Merged};
use crate::error::Result;
use crate::moves::Statement;
use crate::moves::{Guesses, Move};
use crate::plan::{Action, Plan};
use crate::refactor::Readdressing;
use crate::refactor::SourceChange;
use crate::report::Rewrite;
use crate::run::deliver::{
    ADD_SCRIPT, CrossRootMoves, Delivery, Destination, default_file, no_shared_block,
};
use crate::run::solution::Solution;
use crate::run::workspaces::Workspace;
use crate::syntax::display_path;

impl Runner<'_> {
    /// `baselines` and `renamings` have an entry for each workspace.
    pub(crate) fn rekey(
        &self,
        mut change: SourceChange,
        baselines: &[Plan],
        destination: &Destination,
    ) -> Result<Rewrite> {
        let addresses = change.addresses.clone();
        let renamings: Vec<_> = (0..baselines.len())
            .map(|at| addresses.in_environment(&self.config, Some(at)))
            .collect();
        let each = || self.workspaces.iter().zip(baselines).zip(&renamings);
        let solutions: Vec<_> = each().map(|((w, plan), keys)| self.solve(w, plan, keys)).collect();
        let shares: Vec<_> =
            solutions.iter().map(|s| s.share(&self.config, &self.existing)).collect();
        let Merged { blocks, disputed, conflicts } = emitter::merge(&shares);
        let mut obstacles: Vec<Diagnostic> = solutions
            .iter()
            .flat_map(|s| &s.emission.obstacles)
            .map(|(_, why)| why.clone())
            .collect();
        if destination.script.is_some() {
            change.notes.extend(conflicts);
        } else {
            let help = no_shared_block(ADD_SCRIPT);
            obstacles.extend(conflicts.into_iter().map(|c| c.help(&help)));
        }
        if !obstacles.is_empty() {
            return Ok(self.refuse(obstacles));
        }

        let (session, workdir) = (self.session, &self.session.workdir);
        let mut files = self.sources.files(&change)?;
        self.sources.add_blocks(&mut files, default_file(workdir, &self.config).into(), &blocks)?;
        let script =
            Delivery::new(workdir, Some(session), &self.config, &self.existing, destination)?
                .script(&solutions, &disputed, &CrossRootMoves::default(), Guesses::Mark)?;
        let script_path = script.as_ref().map(|script| display_path(&script.path));
        files.extend(script);

        let expectations =
            each().zip(&disputed).map(|(((workspace, baseline), keys), disputed)| {
                let mut expectation =
                    Expectation::new(workspace, Box::new(|path| keys.apply(path)));
                expectation.baseline = Some(baseline);
                expectation.scripted =
                    disputed.iter().map(|pair| stand_in(pair, &blocks)).collect();
                expectation
            });
        let candidate = Candidate { change, files, blocks: blocks.len() };
        let mut report = self.land(candidate, expectations.collect(), destination.mode)?;
        report.migration.script = script_path.filter(|_| report.changes_files());
        Ok(report)
    }

    fn solve(
        &self,
        workspace: &Workspace,
        baseline: &Plan,
        renaming: &Readdressing<'_>,
    ) -> Solution {
        let mut solution = Solution::new(workspace.clone(), without_blocks(baseline, renaming));
        let moves = planned_moves(baseline, &|path| renaming.apply(path));
        let input = solution.emit_input(Some(&self.config), &self.existing);
        solution.emission = emitter::emit(moves, input, Grouping::Fewest);
        solution
    }
}

/// A block for a move that the script makes. A target has only one source, so if a shared block
/// ends there, this one leads into it.
fn stand_in(pair: &Move, shared: &[Statement]) -> Statement {
    let rival = shared.iter().find(|block| block.to == *pair.to.path());
    Statement::in_root(pair.at.path().clone(), rival.map_or(pair.to.path(), |b| &b.from).clone())
}

/// The plan as it would be after the change with no new blocks, as far as the emitter looks.
fn without_blocks(plan: &Plan, renaming: &Readdressing<'_>) -> Plan {
    let mut changes = plan.changes.clone();
    changes.retain(|change| change.exists() && change.address.is_managed());
    for change in &mut changes {
        if renaming.apply(change.address.path()) != *change.address.path() {
            change.action = Action::Delete;
        }
    }
    let mut plan = plan.clone();
    plan.set_changes(changes);
    plan
}
