//! Cuts the text of a selection out of one module, and adds it to the other.

use std::ops::Range;
use std::path::PathBuf;

use super::selection::Moving;
use super::transfer::{Direction, Transfer};
use crate::diagnostic::{counted, listed};
use crate::edit::Edit;
use crate::refactor::Refusal;
use crate::refactor::boundary::addresses::{readdress, span_of_steps};
use crate::refactor::boundary::{path_of, paths};
use crate::refactor::target::Target;
use crate::refactor::text::{file_for, licence_header, with_comments};
use crate::semantic::{Declaration, Module, name_of};
use crate::syntax::{Block, File};

/// Lets `import` blocks and tests follow.
pub(super) fn readdress_outside(transfer: &mut Transfer<'_>) -> Result<(), Refusal> {
    for moving in transfer.selection.blocks.values() {
        let (from, to) = match transfer.direction {
            Direction::In => (path_of(moving.block.name), transfer.boundary.inside(&moving.name)),
            Direction::Out => (transfer.boundary.inside(moving.block.name), path_of(&moving.name)),
        };
        let target = Target { module: transfer.selection.module, block: moving.block };
        for found in target.references(transfer.boundary.project) {
            let (usage, end) = (&found.usage, found.step + 1);
            let start = end.checked_sub(from.len()).filter(|_| usage.role.is_address());
            let span = start.and_then(|start| span_of_steps(&usage.reference, start..end));
            let is_own = transfer.selection.module.files.iter().any(|f| f.path == usage.file.path);
            if usage.role.is_address() || !is_own {
                readdress(&mut transfer.change, usage, span, &to.to_string())?;
            }
        }
    }
    Ok(())
}

/// The names and sources that are written in what moves.
fn relabel(transfer: &mut Transfer<'_>) {
    let (from, to) = transfer.sides();
    for Moving { block, name } in transfer.selection.blocks.values() {
        transfer.excerpts.relabel(*block, name);
        if let Some((file, edit)) = paths::rebased(*block, &from.module, &to.module) {
            transfer.excerpts.edit(file, [edit]);
        }
    }
    for (old, new) in &transfer.selection.locals {
        if let Some((file, _, local)) = from.module.local_attribute(old) {
            transfer.excerpts.edit(file, [Edit::new(local.name_span.clone(), new)]);
        }
    }
}

/// Gives the block that it leaves in place, for a new call to replace.
pub(super) fn blocks_and_locals<'c>(
    transfer: &mut Transfer<'c>,
) -> Result<Option<Declaration<'c>>, Refusal> {
    relabel(transfer);
    let (from, to) = transfer.sides();
    add_to_blocks(transfer, &from.module);
    // A new call takes the place of the first block.
    let blocks = transfer.selection.blocks.values().map(|moving| moving.block);
    let first = blocks.min_by_key(|block| (&block.file.path, block.block.span.start));
    let first = first.filter(|_| transfer.boundary.call.is_none());
    if let Some(Declaration { file, .. }) =
        transfer.selection.blocks.values().next().map(|own| own.block)
    {
        transfer.change.header = licence_header(file).map(|span| file.source(&span).to_owned());
    }
    let locals = transfer.definitions.take_locals();
    if !locals.is_empty() {
        transfer.change.append(home(transfer, &to.module), locals);
    }
    for file in from.module.files.iter().filter(|file| file.kind.is_planned()) {
        for block in &file.body.blocks {
            let Some((text, spans)) = cut(transfer, file, block)? else { continue };
            let path = destination(transfer, &to.module, file);
            transfer.change.append(path, text);
            if !first.is_some_and(|first| std::ptr::eq(first.block, block)) {
                for span in spans {
                    transfer.change.remove(file, span);
                }
            }
        }
    }
    if !transfer.selection.locals.is_empty() {
        let locals = transfer.selection.locals.keys().map(|name| format!("local.{name}"));
        let count = counted(locals.len(), "local");
        transfer.change.done.push(format!("Took {count} along: {}", listed(locals)));
    }
    Ok(first)
}

fn add_to_blocks(transfer: &mut Transfer<'_>, module: &Module) {
    for (name, additions) in std::mem::take(&mut transfer.additions) {
        let Some(Declaration { file, block, .. }) = module.declaration(&name) else { continue };
        let edits = additions.edits(file, block);
        if transfer.selection.blocks.contains_key(&name) {
            transfer.excerpts.edit(file, edits);
        } else {
            transfer.change.edit(file, edits);
        }
    }
}

/// What moves of a top-level block: its new text, and the spans that it leaves.
fn cut(
    transfer: &mut Transfer<'_>,
    file: &File,
    block: &Block,
) -> Result<Option<CutText>, Refusal> {
    let whole = with_comments(file, block.span.clone());
    let locals = block.body.attributes.iter().filter(|_| block.keyword == "locals");
    let (going, staying): (Vec<_>, Vec<_>) = locals
        .map(|local| (&*local.name, with_comments(file, local.span.clone())))
        .partition(|(name, _)| transfer.selection.locals.contains_key(name));
    let is_selected =
        name_of(block).is_some_and(|name| transfer.selection.blocks.contains_key(&name));
    if is_selected || !going.is_empty() && staying.is_empty() {
        return Ok(Some((transfer.excerpts.text(file, whole.clone())?, vec![whole])));
    }
    let mut text = String::new();
    for (_, span) in &going {
        let above = &file.text[file.text[..span.start].trim_end().len()..span.start];
        let starts_paragraph = !text.is_empty() && above.matches('\n').count() > 1;
        text += if starts_paragraph { "\n\n" } else { "\n" };
        text += &transfer.excerpts.text(file, span.clone())?;
    }
    let spans: Vec<_> = going.into_iter().map(|(_, span)| span).collect();
    Ok((!spans.is_empty()).then(|| (format!("locals {{{text}\n}}"), spans)))
}

/// An override stays one.
fn destination(transfer: &Transfer<'_>, to: &Module, file: &File) -> PathBuf {
    if file.is_override() {
        to.dir.join(file.path.file_name().unwrap_or_default())
    } else {
        home(transfer, to)
    }
}

/// `main.tf`, or the file of the call.
fn home(transfer: &Transfer<'_>, to: &Module) -> PathBuf {
    match (transfer.direction, transfer.boundary.call) {
        (Direction::Out, Some(call)) => call.file.path.clone(),
        _ => file_for(to, "resource", "main.tf"),
    }
}

type CutText = (String, Vec<Range<usize>>);
