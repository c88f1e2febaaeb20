//! Blocks as text. A user's file only gains or loses whole blocks; its other bytes stay.

use std::fmt::Write;
use std::ops::Range;

use foldhash::HashSet;

use crate::address::Path;
use crate::edit::{removal, splice};
use crate::error::Result;
use crate::moves::Statement;
use crate::syntax::File;
use crate::text::{BOM, newline_of};

/// As `terraform fmt` would lay them out.
pub(crate) fn render<'s>(blocks: impl IntoIterator<Item = &'s Statement>, newline: &str) -> String {
    /// Room that stays unused costs no memory, while a text that outgrows its room is copied.
    const USUAL_LENGTH: usize = 256;
    let blocks = Vec::from_iter(blocks);
    let mut text = String::with_capacity(USUAL_LENGTH * blocks.len());
    for Statement { from, to, guess, .. } in blocks {
        let gap = if text.is_empty() { "" } else { newline };
        let comment = guess.as_ref().map(|guess| guess.comment() + newline).unwrap_or_default();
        let _ = write!(
            text,
            "{gap}{comment}moved {{{newline}  from = {from}{newline}  to   = {to}{newline}}}{newline}"
        );
    }
    text
}

/// The text of a file with the blocks that it lacks at its end. `None` if it lacks none.
pub(crate) fn append(file: Option<&File>, blocks: &[Statement]) -> Option<String> {
    let present: HashSet<(Path, Path)> = file
        .into_iter()
        .flat_map(|file| {
            file.body
                .blocks("moved")
                .filter_map(|block| Statement::read(&Path::default(), file, block))
        })
        .map(|statement| (statement.from, statement.to))
        .collect();
    let is_missing = |block: &&Statement| {
        present.is_empty() || !present.contains(&(block.from.clone(), block.to.clone()))
    };
    let text = render(blocks.iter().filter(is_missing), "\n");
    (!text.is_empty()).then(|| append_blocks(file.map_or("", |file| &file.text), text))
}

/// `original` with `blocks` after a blank line, in its own line endings.
pub(crate) fn append_blocks(original: &str, blocks: String) -> String {
    let newline = newline_of(original);
    let content = original.trim_start_matches(BOM);
    let line_breaks = content[content.trim_end().len()..].matches('\n').count();
    let missing = if content.is_empty() { 0 } else { 2_usize.saturating_sub(line_breaks) };
    // The blocks can be many megabytes, so they are not copied.
    let mut text = if newline == "\n" { blocks } else { blocks.replace('\n', newline) };
    text.insert_str(0, &[original, &newline.repeat(missing)].concat());
    text
}

/// The text of a file without the blocks at `spans`. Comments outside those stay.
pub(crate) fn remove(file: &File, spans: &[Range<usize>]) -> Result<String> {
    splice(&file.text, 0..file.text.len(), removal(&file.text, spans.to_vec()))
}
