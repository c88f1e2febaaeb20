//! Takes the blocks that every workspace has applied out of the root module's files.

use std::collections::BTreeSet;

use super::pending::Pending;
use super::session::Session;
use super::workspaces::Workspace;
use crate::address::Path;
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::edit::FileChange;
use crate::emitter;
use crate::error::{Error, Result};
use crate::moves::{Guess, ImportTarget, MoveSet, Statement};
use crate::report::{Block, BlockKind, Pruning};
use crate::syntax::expr::Expr;
use crate::syntax::{self, File};
use crate::text::is_blank;

/// The report on each block of the given `kinds`, and the changes that remove the applied ones.
pub(crate) fn decide(
    session: &Session<'_>,
    workspaces: &[Workspace],
    kinds: &[BlockKind],
) -> Result<(Pruning, Vec<FileChange>)> {
    if workspaces.iter().all(|workspace| workspace.state.is_none()) {
        return Err(Error::new(
            "no workspace has a state, so nothing shows that any block was applied",
        )
        .next("check the folder and the backend"));
    }
    let config = session.config()?;
    let blocks = MoveSet::of(&config);
    if let Some(finding) = blocks.needing_skipped(&config).pop() {
        return Err(Error::new(finding.message).next(finding.help.unwrap_or_default()));
    }

    for workspace in workspaces {
        super::snapshot_policy::note_applied_moves(&session.workdir, workspace, &blocks);
    }
    let mut pending = Pending::new(session, workspaces, &blocks);
    let mut report = Pruning {
        engine: session.engine.name.clone(),
        workspaces: workspaces.iter().map(|workspace| workspace.name.clone()).collect(),
        notes: config.skipped_files(),
        ..Pruning::default()
    };
    let mut changes = Vec::new();
    // A file of a Terragrunt source has other users, like a child module.
    let is_own = |file: &&File| session.workdir.root.join(&file.path).exists();
    for file in config.module.files.iter().filter(is_own) {
        changes.extend(prune(file, kinds, &mut pending, &mut report)?);
    }
    let in_modules: BTreeSet<String> = blocks
        .statements()
        .iter()
        .filter(|b| !b.scope.is_empty())
        .map(|b| b.scope.to_string())
        .collect();
    if !in_modules.is_empty() {
        report.notes.push(Diagnostic::new(
            Code::ChildModules,
            format!("blocks inside {} stay, since other callers may need them", listed(in_modules)),
        ));
    }
    Ok((report, changes))
}

/// Takes the blocks that no workspace needs out of a file, and reports on each block.
fn prune(
    file: &File,
    kinds: &[BlockKind],
    pending: &mut Pending<'_>,
    report: &mut Pruning,
) -> Result<Option<FileChange>> {
    let mut applied = Vec::new();
    for block in &file.body.blocks {
        let Some(kind) = block.keyword.parse().ok().filter(|kind| kinds.contains(kind)) else {
            continue;
        };
        let Some(entry) = entry(kind, file, block, pending)? else { continue };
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
    Ok(Some(FileChange {
        path: file.path.clone(),
        before: Some(file.text.clone()),
        after: (!is_blank(&rest)).then_some(rest),
    }))
}

/// `None` for a block that names no address, which is left for the engine to complain of.
fn entry(
    kind: BlockKind,
    file: &File,
    block: &syntax::Block,
    pending: &mut Pending<'_>,
) -> Result<Option<Block>> {
    let found = match kind {
        BlockKind::Moved => Statement::read(&Path::default(), file, block).map(|moved| {
            (Some(moved.from.to_string()), Some(moved.to.to_string()), pending.of_move(&moved))
        }),
        BlockKind::Removed => {
            let from = block.body.value("from").and_then(Expr::as_path);
            from.map(|from| {
                (Some(from.to_string()), None, pending.of_removal(&from.without_keys()))
            })
        }
        BlockKind::Import => match ImportTarget::read(block) {
            Some(to) => Some((None, Some(to.to_string()), pending.of_import(&to)?)),
            None => None,
        },
    };
    Ok(found.map(|(from, to, workspaces)| Block {
        kind,
        from,
        to,
        location: Some(file.locate(block.span.clone())),
        needed_by: workspaces.into_iter().map(str::to_owned).collect(),
    }))
}
