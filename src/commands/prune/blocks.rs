//! Takes the blocks that every environment has applied out of a file.

use std::path::Path as FilePath;

use super::pending::Pending;
use crate::address::Path;
use crate::diagnostic::{Code, Diagnostic};
use crate::edit::FileChange;
use crate::emitter;
use crate::error::Result;
use crate::moves::{Guess, ImportTarget, Statement};
use crate::project::Project;
use crate::report::{Block, BlockKind, Pruning};
use crate::syntax::expr::Expr;
use crate::syntax::{self, File, display_path};
use crate::text::is_blank;

/// Reports on each block. `path` is the file's real one.
pub(super) fn prune(
    project: &Project,
    (path, file): (&FilePath, &File),
    kinds: &[BlockKind],
    pending: &Pending,
    report: &mut Pruning,
) -> Result<Option<FileChange>> {
    let unchanged =
        FileChange { path: path.to_owned(), before: Some(file.text.clone()), after: None };
    if let Some(cause) = project.why_generated(&unchanged) {
        report
            .notes
            .push(Diagnostic::new(Code::GeneratedUnit, format!("{} {cause}", display_path(path))));
        return Ok(None);
    }
    let mut applied = Vec::new();
    for block in &file.body.blocks {
        let Some(kind) = block.keyword.parse().ok().filter(|kind| kinds.contains(kind)) else {
            continue;
        };
        let Some(entry) = entry(kind, file, block, pending.needed_by(path, block)) else {
            continue;
        };
        if !entry.needed_by.is_empty() {
            report.kept.push(entry);
        } else if file.is_json() {
            let message = format!("the block ({entry}) is applied; JSON files are not edited");
            report.notes.push(Diagnostic::new(Code::JsonFile, message).at(entry.location));
        } else {
            // Left behind, the marker of a guess would mark the next block.
            let start = Guess::above(file, block).map_or(block.span.start, |(_, line)| line.start);
            applied.push(start..block.span.end);
            report.removed.push(entry);
        }
    }
    if applied.is_empty() {
        return Ok(None);
    }
    let rest = emitter::remove(file, &applied)?;
    // Without the file, the links to it would lead nowhere.
    let stays = !is_blank(&rest) || project.is_linked_to(path);
    Ok(Some(FileChange { after: stays.then_some(rest), ..unchanged }))
}

/// `None` for a block that names no address, which is left for the engine to complain of.
fn entry(
    kind: BlockKind,
    file: &File,
    block: &syntax::Block,
    needed_by: Vec<String>,
) -> Option<Block> {
    let (from, to) = match kind {
        BlockKind::Moved => {
            let moved = Statement::read(&Path::default(), file, block)?;
            (Some(moved.from.to_string()), Some(moved.to.to_string()))
        }
        BlockKind::Removed => {
            (Some(block.body.value("from").and_then(Expr::as_path)?.to_string()), None)
        }
        BlockKind::Import => (None, Some(ImportTarget::read(block)?.to_string())),
    };
    Some(Block { kind, from, to, location: Some(file.locate(block.span.clone())), needed_by })
}
