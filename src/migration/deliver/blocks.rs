//! The file that gets the blocks, and the check that every workspace can live with them.

use std::path::Path;

use foldhash::HashSet;

use super::Delivery;
use crate::diagnostic::{Code, Diagnostic};
use crate::edit::FileChange;
use crate::emitter::{self, Merged};
use crate::engine::Refresh;
use crate::error::{Error, Result};
use crate::migration::solution::Solution;
use crate::migration::stack;
use crate::moves::{End, MoveSet, Statement};
use crate::plan::{Action, Change};
use crate::report::Migration;
use crate::semantic::Config;
use crate::syntax::{File, display_path};
use crate::workdir::Workdir;

impl Delivery<'_> {
    pub(super) fn blocks_file(
        &self,
        blocks: &[Statement],
        handoff: &[String],
        unmarked: &[FileChange],
        report: &mut Migration,
    ) -> Result<Option<FileChange>> {
        let Some((path, text)) = &self.out else {
            let moved = Some(emitter::render(blocks, "\n"));
            report.printed = with_handoff(moved, "", handoff);
            return Ok(None);
        };
        if blocks.is_empty() && handoff.is_empty() {
            return Ok(None);
        }
        let earlier = unmarked.iter().find(|change| change.path == *path);
        let before = earlier.map_or(text, |change| &change.after).clone();
        let file = before.clone().map(|text| File::parse(path.clone(), text)).transpose()?;
        let moved = emitter::append(file.as_ref(), blocks);
        let original = before.as_deref().unwrap_or_default();
        let Some(after) = with_handoff(moved, original, handoff) else { return Ok(None) };
        if let Some((proposal, finding)) = stack::redirect(self.workdir, path, blocks) {
            report.proposals.push(proposal);
            report.findings.push(finding.into());
            return Ok(None);
        }
        if !self.is_read_by_engine(path) {
            let file = display_path(path);
            let message =
                format!("the engine does not read {file}, so the blocks have no effect there");
            let note = Diagnostic::new(Code::UnreadFile, message);
            report.notes.push(note.help("move them into a .tf file of the root module"));
        }
        Ok(Some(FileChange { path: path.clone(), before, after: Some(after) }))
    }

    fn is_read_by_engine(&self, path: &Path) -> bool {
        let hides = |file: &File| file.path != path && file.path == path.with_extension("tofu");
        self.workdir.root.join(path).parent() == Some(&self.workdir.root)
            && path.extension().is_some_and(|extension| extension == "tf" || extension == "tofu")
            && !self.config.module.files.iter().any(hides)
    }

    /// A workspace was proved with its own blocks. If the file has others too, it is planned again.
    pub(super) fn check_shared_blocks(
        &self,
        solutions: &[Solution],
        merged: &Merged,
        report: &mut Migration,
    ) -> Result<()> {
        let Some(session) = self.session.filter(|_| solutions.len() > 1) else { return Ok(()) };
        for (solution, disputed) in solutions.iter().zip(&merged.disputed) {
            let (workspace, name) = (&solution.workspace, &solution.workspace.name);
            let mut own = MoveSet::default();
            own.extend(solution.emission.blocks.iter().cloned());
            let is_foreign = |block: &Statement| own.covering(&block.from, End::From).is_empty();
            let is_unproved = solution.proof.is_none() && !solution.emission.blocks.is_empty();
            if is_unproved || !merged.blocks.iter().any(is_foreign) {
                continue;
            }
            let planned = session.plan(
                workspace,
                &merged.blocks,
                Refresh::No,
                "to check the shared blocks",
            )?;
            let plan = planned.plan.ok_or_else(|| {
                session
                    .engine
                    .failure("plan", &planned.errors)
                    .about(format!("in workspace {name}"))
            })?;
            let is_delete = |change: &&Change| change.action == Action::Delete;
            let doomed = solution.last_plan().live().filter(is_delete).map(Change::origin);
            let imported = solution.emission.imports.iter().map(|import| &import.pair);
            let unsaid = disputed.iter().chain(imported).chain(&solution.emission.unsayable);
            let expected: HashSet<_> = doomed.chain(unsaid.map(|pair| &pair.from)).collect();
            let mut deleted = plan.live().filter(is_delete).map(Change::origin);
            if let Some(lost) = deleted.find(|address| !expected.contains(address)) {
                let cause = format!(
                    "the blocks of other workspaces would destroy {lost} in {name}, \
                     so nothing was written"
                );
                return Err(Error::new(cause)
                    .next("run it for that workspace alone first, and apply there"));
            }
            report.proved &= !plan.is_partial() || !disputed.is_empty();
        }
        Ok(())
    }
}

/// The new text of a file, given what it is with the `moved` blocks. `None` is no change.
fn with_handoff(moved: Option<String>, original: &str, handoff: &[String]) -> Option<String> {
    if handoff.is_empty() {
        return moved;
    }
    Some(emitter::append_blocks(moved.as_deref().unwrap_or(original), &handoff.join("\n")))
}

/// `moved.tf`, unless another file would hide it or it would hide another.
pub(crate) fn default_file(workdir: &Workdir, config: &Config) -> &'static str {
    let is_read = |name: &str| config.module.files.iter().any(|file| file.path == Path::new(name));
    if is_read("moved.tofu") && workdir.root.join("moved.tofu").exists() {
        "moved.tofu"
    } else if (is_read("moved.tf") || is_read("moved.tofu"))
        && !workdir.root.join("moved.tf").exists()
    {
        // Terragrunt lays a unit's files over those of its source.
        "moved_unit.tf"
    } else {
        "moved.tf"
    }
}
