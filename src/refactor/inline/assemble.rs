//! Puts the module's code where the call was.

use std::ops::Range;

use indexmap::IndexSet;

use super::edits::InlineEdits;
use super::variables::BoundVariables;
use crate::diagnostic::Reason;
use crate::refactor::Refusal;
use crate::refactor::boundary::{Boundary, Excerpts};
use crate::refactor::text::{comment_paragraphs, comments_in, licence_header, with_comments};
use crate::semantic::Declaration;
use crate::syntax::{Block, File, layout};
use crate::text::BOM;

/// No line is made longer than this, unless the code has such lines already.
const MAX_LINE: usize = 190;

/// `above` is the block of the locals that the module's code reads.
pub(super) fn replace_call(
    boundary: &Boundary<'_>,
    call: Declaration<'_>,
    above: String,
    variables: &BoundVariables<'_>,
    edits: &mut InlineEdits<'_>,
) -> Result<(), Refusal> {
    let (mut paragraphs, mut headers) = (vec![above], IndexSet::new());
    for file in boundary.inner.module.files.iter().filter(|file| file.kind.is_planned()) {
        let text = what_remains_of(file, &mut edits.excerpts)?;
        headers.extend(
            licence_header(file).filter(|_| !text.is_empty()).map(|span| file.source(&span)),
        );
        match file.path.file_name().filter(|_| file.is_override() && !text.is_empty()) {
            Some(name) => edits.change.append(boundary.outer.module.dir.join(name), text),
            None => paragraphs.push(text),
        }
    }
    paragraphs.push(edits.definitions.take_locals());
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    let code = paragraphs.join("\n\n");
    check_lines(boundary, call, &code, variables)?;

    // No comment of the call is lost, though it may have no line left to stand by.
    let (home, span) = (call.file, with_comments(call.file, call.block.span.clone()));
    let comments = comments_in(home, &span).iter().map(|comment| home.source(comment));
    let comments: Vec<_> = comments.filter(|comment| !code.contains(comment)).collect();
    let top = home.text.len() - home.text.trim_start_matches(BOM).len();
    let is_new = |header: &&str| !home.text.replace('\r', "").contains(&header.replace('\r', ""));
    for header in headers.into_iter().filter(is_new) {
        edits.change.replace(home, top..top, format!("{header}\n\n"));
    }
    match format!("{}\n\n{code}", comments.join("\n")).trim() {
        "" => edits.change.remove(home, span),
        text => edits.change.replace(home, span, text),
    }
    Ok(())
}

/// A file of the module without its interface and settings, and nothing if that is all it has.
fn what_remains_of(file: &File, excerpts: &mut Excerpts) -> Result<String, Refusal> {
    let is_left_behind = |block: &&Block| {
        matches!(&*block.keyword, "variable" | "output" | "terraform" | "provider" | "moved")
    };
    let (gone, kept): (Vec<_>, Vec<_>) = file.body.blocks.iter().partition(is_left_behind);
    if kept.is_empty() {
        return Ok(String::new());
    }
    let gone = gone.into_iter().map(|block| with_comments(file, block.span.clone()));
    for span in gone.chain(licence_header(file)).chain(empty_sections(file, &kept)) {
        excerpts.remove(file, span);
    }
    let text = excerpts.whole(file)?;
    Ok(layout::without_spare_lines(text.trim_start_matches(BOM).trim()))
}

/// From each banner, such as a line of `#`, that has none of the blocks under it, to its last comment.
fn empty_sections(file: &File, blocks: &[&Block]) -> Vec<Range<usize>> {
    let is_banner = |paragraph: &Range<usize>| {
        let first = file.source(paragraph).lines().next().unwrap_or_default().trim_end();
        first.len() >= 10 && first.chars().all(|c| "#/*=- ".contains(c))
    };
    let mut paragraphs = comment_paragraphs(file);
    paragraphs.retain(|paragraph| {
        !file.body.blocks.iter().any(|block| block.span.contains(&paragraph.start))
    });
    let sections = paragraphs.chunk_by(|_, next| !is_banner(next)).collect::<Vec<_>>();
    let ends = sections.iter().skip(1).map(|section| section[0].start).chain([file.text.len()]);
    let is_empty = |(section, end): &(&&[Range<usize>], usize)| {
        is_banner(&section[0])
            && !blocks.iter().any(|block| (section[0].start..*end).contains(&block.span.start))
    };
    sections
        .iter()
        .zip(ends)
        .filter(is_empty)
        .flat_map(|(section, _)| section.iter().cloned())
        .collect()
}

fn check_lines(
    boundary: &Boundary<'_>,
    call: Declaration<'_>,
    code: &str,
    variables: &BoundVariables<'_>,
) -> Result<(), Refusal> {
    let width = |line: &&str| line.split_whitespace().map(|word| word.len() + 1).sum::<usize>();
    let files = boundary.inner.module.files.iter().map(|file| &*file.text);
    let written = files.chain([call.file.source(&call.block.span)]).flat_map(str::lines);
    // A line that is long already may grow by some longer names.
    let is_long_already = |line: &str| {
        let start = line.split_whitespace().next();
        written.clone().any(|old| {
            old.split_whitespace().next() == start && width(&old) * 3 / 2 >= width(&line)
        })
    };
    let Some(line) = code.lines().find(|line| width(line) > MAX_LINE && !is_long_already(line))
    else {
        return Ok(());
    };
    let share = |code: &str| line.matches(code).count() * code.len();
    let cause =
        variables.0.iter().map(|(name, own)| (share(own.replacement.code().text()), name)).max();
    let cause =
        cause.filter(|(share, _)| *share > 0).map(|(_, name)| format!(", mostly for var.{name}"));
    let message = format!(
        "{} would leave a line of {} characters{}",
        call.name,
        width(&line),
        cause.unwrap_or_default()
    );
    Err(boundary
        .refusal(Reason::HardToRead, message)
        .help("break that line up in the module first")
        .into())
}
