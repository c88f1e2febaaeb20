//! Reports the objects that go from one root to another, and proposes the blocks for them.

use std::sync::Arc;

use crate::emitter::import_blocks;
use crate::importer::Import;
use crate::project::DEFAULT_WORKSPACE;
use crate::report::{Migration, Proposal, Scope, Scoped};
use crate::run::solution::Solution;
use crate::run::transfers::{CrossRootMoves, Handover};
use crate::syntax::make;

pub(super) fn add(crossing: &CrossRootMoves, scope: &Scope, report: &mut Migration) {
    report.findings.extend(crossing.findings.iter().map(|finding| scope.of(finding.clone())));
    for transfer in &crossing.transfers {
        let roots =
            [transfer.source, transfer.destination].map(|at| Arc::from(&*crossing.dirs[at]));
        let scoped = |pair| Scoped { roots: Some(Box::new(roots.clone())), ..scope.of(pair) };
        report.moves.extend(transfer.moves.iter().cloned().map(scoped));
        // Those that leave this root are counted with its other objects.
        report.summary.moved += if transfer.source == 0 { 0 } else { transfer.moves.len() };
    }
    report.notes.extend(crossing.notes.iter().map(|note| note.clone().in_workspace(scope.label())));
}

/// Blocks that suit every workspace, or else those of each.
pub(super) fn proposals(solutions: &[Solution], has_other_states: bool) -> Vec<Proposal> {
    let Some(CrossRootMoves { dirs, handovers, .. }) = solutions.first().map(|it| &it.crossing)
    else {
        return Vec::new();
    };
    let of_all = |at: usize| {
        let all = solutions.iter().map(|it| it.crossing.handovers.get(at));
        blocks(dirs, &all.collect::<Option<Vec<_>>>()?, has_other_states)
    };
    let are_as_many = solutions.iter().all(|it| it.crossing.handovers.len() == handovers.len());
    let shared: Option<Vec<_>> = (0..handovers.len()).map(of_all).collect();
    if let Some(shared) = shared.filter(|_| are_as_many) {
        return shared.into_iter().flatten().collect();
    }
    let of_one = |Solution { workspace, crossing, .. }: &Solution| {
        let own = crossing.handovers.iter().filter_map(|it| blocks(&crossing.dirs, &[it], false));
        let named = |it: Proposal| Proposal {
            dir: format!("{} (workspace {} only)", it.dir, workspace.name),
            ..it
        };
        own.flatten().map(named).collect::<Vec<_>>()
    };
    solutions.iter().flat_map(of_one).collect()
}

/// For one source and one destination. `None` if the workspaces differ in more than the ids.
fn blocks(dirs: &[String], all: &[&Handover], has_other_states: bool) -> Option<Vec<Proposal>> {
    let first = all.first()?;
    let is_plain = all.len() == 1 && first.workspace == DEFAULT_WORKSPACE && !has_other_states;
    let states =
        all.iter().map(|it| (&*it.workspace, it.imports.iter().map(Import::block).collect()));
    let selector = (!is_plain).then(|| make::name("terraform.workspace"));
    let imports = import_blocks(&states.collect::<Vec<_>>(), selector.as_ref())?;
    let sides =
        first.roots.into_iter().zip([&first.removal, &imports]).filter(|(_, it)| !it.is_empty());
    let proposals =
        sides.map(|(root, blocks)| Proposal { dir: dirs[root].clone(), blocks: blocks.join("\n") });
    all.iter()
        .all(|it| (it.roots, &it.removal) == (first.roots, &first.removal))
        .then(|| proposals.collect())
}
