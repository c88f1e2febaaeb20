//! Blocks in a unit of a Terragrunt stack count only if they survive `stack clean`.

use std::path::Path;

use indexmap::IndexSet;

use crate::diagnostic::{Code, Diagnostic, listed};
use crate::emitter;
use crate::moves::{MoveSet, Statement};
use crate::plan::Plan;
use crate::report::Proposal;
use crate::syntax::display_path;
use crate::workdir::{StackUnit, Workdir};

/// If `out` is generated, the blocks for the unit's source instead, and why.
pub(super) fn redirect(
    workdir: &Workdir,
    out: &Path,
    blocks: &[Statement],
) -> Option<(Proposal, Diagnostic)> {
    let unit = workdir.stack_unit().filter(|unit| unit.is_generated(out))?;
    let message = "this unit is generated from a stack, where the blocks would be lost, \
                   so they were not written";
    let proposal = Proposal { dir: source(&unit), blocks: emitter::render(blocks, "\n") };
    Some((proposal, finding(&unit, message.into())))
}

/// A finding if the plan's moves rest on blocks that only the generated folder has.
pub(crate) fn check(workdir: &Workdir, plan: &Plan, blocks: &MoveSet) -> Option<Diagnostic> {
    let unit = workdir.stack_unit()?;
    let moved = plan.live().filter_map(|change| change.previous.as_ref());
    let used = moved.flat_map(|from| blocks.route(from).via).map(|at| &blocks.statements()[at]);
    let mut files: IndexSet<_> = used.filter_map(|b| Some(&b.location.as_ref()?.file)).collect();
    files.retain(|file| unit.is_generated(file.as_ref()) && unit.would_lose(file.as_ref()));
    (!files.is_empty()).then(|| {
        let files = listed(files);
        finding(&unit, format!("the blocks in {files} are lost when the stack is generated again"))
    })
}

fn source(unit: &StackUnit) -> String {
    let unknown = || "the unit's source, which terragrunt.stack.hcl names".into();
    unit.source.as_deref().map_or_else(unknown, display_path)
}

fn finding(unit: &StackUnit, message: String) -> Diagnostic {
    Diagnostic::new(Code::GeneratedUnit, message).help(format!(
        "put them in a .tf file in {}, run `terragrunt stack generate`, then `tfmoved verify` \
         in every unit that has this source",
        source(unit)
    ))
}
