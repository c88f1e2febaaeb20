//! The `removed` and `import` blocks of a run. An import id names one real object, so unlike a
//! `moved` block it is right for one workspace only.

use std::path::PathBuf;

use foldhash::HashSet;

use super::Delivery;
use crate::address::{Address, shell_word};
use crate::diagnostic::{Code, Diagnostic, counted, listed};
use crate::emitter::{Emission, import_blocks};
use crate::importer::{Feature, Heirs, ImportRefusal};
use crate::moves::{Guesses, Move};
use crate::report::{Migration, Proposal, Scope};
use crate::run::solution::Solution;
use crate::semantic::Config;
use crate::syntax::make;
use crate::verifier::Policy;

impl Delivery<'_> {
    /// The blocks that suit every workspace. `None` if there are no such, and so none is written.
    pub(super) fn handoff(
        &self,
        solutions: &[Solution],
        guesses: Guesses,
        report: &mut Migration,
    ) -> Option<Vec<String>> {
        let imports = || solutions.iter().flat_map(|solution| solution.emission.import_ids());
        let has_blocks = |solution: &&Solution| solution.emission.handoff().next().is_some();
        if !solutions.iter().any(|solution| has_blocks(&solution)) {
            return Some(Vec::new());
        }
        let feature = Feature::needed_by(imports().map(|(_, id)| id)).unwrap_or(Feature::Removed);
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

        for solution in solutions.iter().filter(has_blocks) {
            let blocks = solution.emission.handoff().collect::<Vec<_>>().join("\n");
            let dir = format!(". (workspace {} only)", solution.workspace.name);
            report.proposals.push(Proposal { dir, blocks });
        }
        let objects = counted(imports().count().max(1), "object");
        let message = format!(
            "{objects} must be imported, by ids that would be wrong in {elsewhere}, \
             so those blocks were not written"
        );
        report.findings.push(Diagnostic::new(code, message).help(help).into());
        None
    }

    /// Reports the new resources that are imported.
    pub(super) fn adoptions(solution: &Solution, scope: &Scope, report: &mut Migration) {
        let emission = &solution.emission;
        let heirs: HashSet<_> = emission.regrouped.iter().map(|pair| &pair.to).collect();
        let parts = emission.adoptions.iter().filter(|adoption| !heirs.contains(&adoption.to));
        let parts = listed(parts.map(|it| format!("{} (part of {})", it.to, it.holder)));
        if !parts.is_empty() {
            let note =
                Diagnostic::new(Code::Imported, format!("imported, and not made anew: {parts}"));
            report.notes.push(note.in_workspace(scope.label()));
        }
        report.moves.extend(emission.regrouped.iter().map(|pair| scope.of(pair.clone())));
    }
}

/// An object whose destroy would undo a new resource is no leftover, since the verifier has better
/// advice for it.
pub(super) fn leave_heirs_to_verifier(solution: &mut Solution, config: &Config, policy: &Policy) {
    let Solution { pairing, proof, baseline, .. } = solution;
    let heirs = Heirs::new(proof.as_ref().unwrap_or(baseline), Some(config));
    pairing.leftovers.retain(|leftover| {
        let old = baseline.change(leftover.address.path());
        policy.allows(&leftover.address) || old.and_then(|old| heirs.of(old)).is_none()
    });
}

/// Why no import was written, and the way on.
pub(super) fn unimportable(address: &Address, refusal: &ImportRefusal) -> String {
    let way_on = match refusal {
        _ if refusal.wants_template() => format!(
            "look its id up, and give it with --import-id {}",
            shell_word(&format!("{address}=ID"))
        ),
        ImportRefusal::Replaced(_) => "make the new block agree with what exists".into(),
        ImportRefusal::OldEngine => "upgrade the engine".into(),
        _ => format!(
            "keep the old form, or if its provider can create it a second time: --allow-destroy {}",
            address.shell_word()
        ),
    };
    format!("{refusal}; {way_on}")
}

/// Workspaces can share blocks if they differ in nothing but the ids.
fn shared(solutions: &[Solution], guesses: Guesses) -> Option<Vec<String>> {
    let removal = |emission: &Emission| emission.removal.blocks(guesses).collect::<Vec<_>>();
    let ends = |pair: &Move| (pair.at.clone(), pair.to.clone());
    let first = &solutions.first()?.emission;
    let is_alike = |Solution { emission, .. }: &Solution| {
        removal(emission) == removal(first)
            && emission.handed_over().map(ends).eq(first.handed_over().map(ends))
    };
    let imports =
        solutions.iter().map(|it| (it.workspace.engine_name(), it.emission.import_ids().collect()));
    let selector = (solutions.len() > 1).then(|| make::name("terraform.workspace"));
    let imports = import_blocks(&imports.collect::<Vec<_>>(), selector.as_ref())?;
    solutions.iter().all(is_alike).then(|| [removal(first), imports].concat())
}
