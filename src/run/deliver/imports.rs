//! The `removed` and `import` blocks of a run. An import id names one real object, so unlike a
//! `moved` block it is right for one workspace only.

use std::path::PathBuf;

use foldhash::HashSet;

use super::Delivery;
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::emitter::{Emission, import_block, import_block_by_workspace};
use crate::importer::{Feature, Import};
use crate::moves::Guesses;
use crate::report::{Migration, Proposal};
use crate::run::solution::Solution;

impl Delivery<'_> {
    /// The blocks that suit every workspace. `None` if there are no such, and so none is written.
    pub(super) fn handoff(
        &self,
        solutions: &[Solution],
        guesses: Guesses,
        report: &mut Migration,
    ) -> Option<Vec<String>> {
        let imports = || solutions.iter().flat_map(|solution| &solution.emission.imports);
        let Some(feature) = Feature::needed_by(imports()) else { return Some(Vec::new()) };
        let message = format!("the `removed` and `import` blocks need {feature}");
        report.notes.push(Diagnostic::new(Code::NeedsEngine, message));
        let is_generated = |(out, _): &(PathBuf, _)| {
            self.workdir.stack_unit().is_some_and(|unit| unit.is_generated(out))
        };
        let (code, elsewhere, help) = if self.out.as_ref().is_some_and(is_generated) {
            let help = "add the proposed blocks to the generated unit, and apply before it is generated again";
            (Code::GeneratedUnit, "another unit of the stack", help)
        } else if self.has_other_states {
            let help =
                "run it for every workspace of the root: with no --skip, or with a --plan for each";
            (Code::WorkspacesDisagree, "another workspace", help)
        } else if let Some(blocks) = shared(solutions, guesses) {
            return Some(blocks);
        } else {
            let help =
                "for one workspace at a time: add its proposed blocks, apply, and delete them";
            (Code::WorkspacesDisagree, "another workspace", help)
        };

        for solution in solutions.iter().filter(|it| !it.emission.imports.is_empty()) {
            let blocks = solution.emission.handoff().collect::<Vec<_>>().join("\n");
            let dir = format!(". (workspace {} only)", solution.workspace.name);
            report.proposals.push(Proposal { dir, blocks });
        }
        let objects = counted(imports().count(), "object");
        let message = format!(
            "{objects} must be imported, by ids that would be wrong in {elsewhere}, \
             so those blocks were not written"
        );
        report.findings.push(Diagnostic::new(code, message).help(help).into());
        None
    }
}

/// Workspaces can share blocks if they differ in nothing but the ids.
fn shared(solutions: &[Solution], guesses: Guesses) -> Option<Vec<String>> {
    let removal = |emission: &Emission| emission.removal.blocks(guesses).collect::<Vec<_>>();
    let ends = |import: &Import| (import.pair.at.clone(), import.pair.to.clone());
    let first = &solutions.first()?.emission;
    let is_alike = |Solution { emission, .. }: &Solution| {
        removal(emission) == removal(first)
            && emission.imports.iter().map(ends).eq(first.imports.iter().map(ends))
    };
    // Backends that `--backend` names have one `terraform.workspace`.
    let names: HashSet<_> = solutions.iter().map(|it| it.workspace.engine_name()).collect();
    if names.len() < solutions.len() || !solutions.iter().all(is_alike) {
        return None;
    }
    let import = |(position, import): (usize, &Import)| {
        let ids = solutions
            .iter()
            .map(|it| (it.workspace.engine_name(), &it.emission.imports[position].id));
        match solutions {
            [_] => Some(import_block(import)),
            _ => import_block_by_workspace(&import.pair.to, &ids.collect::<Vec<_>>()),
        }
    };
    removal(first)
        .into_iter()
        .map(Some)
        .chain(first.imports.iter().enumerate().map(import))
        .collect()
}
