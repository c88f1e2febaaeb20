//! The file that gets the blocks, and the check that every workspace can live with them.

use std::path::Path;

use foldhash::HashSet;

use super::{Delivery, ModuleShare, OutFile};
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::edit::FileChange;
use crate::emitter::{self, LocalModule, Merged, PlacedBlocks};
use crate::engine::Refresh;
use crate::error::{Error, Result};
use crate::moves::{End, MoveSet, Statement};
use crate::plan::{Action, Change};
use crate::report::Migration;
use crate::run::solution::Solution;
use crate::run::stack;
use crate::semantic::Module;
use crate::syntax::{File, display_path};

impl Delivery<'_> {
    /// The root's own file, and the blocks for the files of modules, which other roots add to.
    pub(super) fn block_files(
        &self,
        solutions: &[Solution],
        blocks: &[Statement],
        handoff: &[String],
        unmarked: &[FileChange],
        report: &mut Migration,
    ) -> Result<(Option<FileChange>, Vec<ModuleShare>)> {
        let Some(out) = &self.out else {
            report.printed = with_handoff(Some(emitter::render(blocks, "\n")), "", handoff);
            return Ok((None, Vec::new()));
        };
        if self.placement.is_empty() {
            return Ok((self.append(out, blocks, handoff, unmarked, report)?, Vec::new()));
        }
        let PlacedBlocks { in_modules, in_root } = self.placement.place(blocks);
        report.blocks = in_root.len() + handoff.len();
        let file = |module: &LocalModule| match &self.destination.out {
            Some(named) => named.clone(),
            None => self.repository.project.blocks_file(module.dir(), module.module()),
        };
        report.notes.extend(
            self.destination
                .out
                .as_deref()
                .and_then(|named| stays_in_root(&in_root, &out.0, named)),
        );
        let changes = solutions.iter().flat_map(|own| own.baseline.live());
        let stored: Vec<_> = changes.filter(|it| it.exists()).map(|it| it.address.path()).collect();
        let share = |module: &LocalModule| {
            let own = in_modules.iter().find(|(own, _)| own.dir() == module.dir());
            let blocks = own.map(|(_, blocks)| blocks.clone()).unwrap_or_default();
            let objects = stored.iter().filter_map(|it| module.inside(it)).collect();
            let targets = in_root.iter().filter_map(|it| module.inside(&it.to)).collect();
            ModuleShare { file: file(module), blocks, objects, targets }
        };
        let shipped = self.placement.modules().iter().map(share).collect();
        Ok((self.append(out, &in_root, handoff, unmarked, report)?, shipped))
    }

    fn append(
        &self,
        (path, text): &OutFile,
        blocks: &[Statement],
        handoff: &[String],
        unmarked: &[FileChange],
        report: &mut Migration,
    ) -> Result<Option<FileChange>> {
        if blocks.is_empty() && handoff.is_empty() {
            return Ok(None);
        }
        let earlier = unmarked.iter().find(|change| change.path == *path);
        let before = earlier.map_or(text, |change| &change.after).clone();
        let file = before.clone().map(|text| File::parse(path.clone(), text)).transpose()?;
        let moved = emitter::append(file.as_ref(), blocks);
        let original = before.as_deref().unwrap_or_default();
        let Some(after) = with_handoff(moved, original, handoff) else { return Ok(None) };
        if let Some((proposal, finding)) = stack::redirect(&self.workdir, path, blocks) {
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
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return false };
        let reads = |module: &Module| {
            let own = module.dir.join(name);
            let hides = |file: &File| file.path != own && file.path == own.with_extension("tofu");
            self.workdir.is_same_path(folder, &module.dir) && !module.files.iter().any(hides)
        };
        path.extension().is_some_and(|extension| extension == "tf" || extension == "tofu")
            && self.config.modules().into_iter().any(|(_, module)| reads(module))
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
            if is_unproved || workspace.state.is_none() || !merged.blocks.iter().any(is_foreign) {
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
            let imported = solution.emission.handed_over();
            let unsaid = disputed.iter().chain(imported).chain(&solution.emission.needs_state_mv);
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

fn stays_in_root(blocks: &[Statement], file: &Path, named: &Path) -> Option<Diagnostic> {
    let sources = listed(blocks.iter().map(|block| &block.from));
    let message = format!(
        "{} cannot ship the moves of {sources}: they depend on this root or its inputs, so they are in {}",
        display_path(named.parent()?),
        display_path(file),
    );
    let help = "a caller outside this repository has to run `tfmoved generate` too";
    (!blocks.is_empty()).then(|| Diagnostic::new(Code::StaysInRoot, message).help(help))
}

/// The new text of a file, given what it is with the `moved` blocks. `None` is no change.
fn with_handoff(moved: Option<String>, original: &str, handoff: &[String]) -> Option<String> {
    if handoff.is_empty() {
        return moved;
    }
    Some(emitter::append_blocks(moved.as_deref().unwrap_or(original), handoff.join("\n")))
}
