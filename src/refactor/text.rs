//! Pieces of source text that several refactorings find or build.

use std::ops::Range;
use std::path::PathBuf;

use crate::semantic::Module;
use crate::syntax::File;
use crate::text::is_blank;

/// The file in which a module keeps a kind of block: the usual one if it exists or the module has
/// no such block, or else the first that has one.
pub(super) fn file_for(module: &Module, keyword: &str, usual: &str) -> PathBuf {
    let usual = module.dir.join(usual);
    let holder = module.blocks(keyword).find(|(file, _)| !file.is_json() && !file.is_override());
    match holder {
        Some((file, _)) if module.files.iter().all(|file| file.path != usual) => file.path.clone(),
        _ => usual,
    }
}

/// The comment lines that a file starts with, if they are about its copyright or licence.
pub(super) fn licence_header(file: &File) -> Option<Range<usize>> {
    let first = file.comments.first().filter(|_| !file.is_json())?;
    let header = comment_paragraphs(file).into_iter().next()?;
    let words = file.source(&header).to_lowercase();
    let is_legal = ["copyright", "spdx-", "licensed under"].iter().any(|word| words.contains(word));
    let is_first = is_blank(file.text[..first.start].trim_start_matches(crate::text::BOM));
    (is_legal && is_first).then_some(header)
}

/// The runs of comments that no code and no blank line interrupts.
pub(super) fn comment_paragraphs(file: &File) -> Vec<Range<usize>> {
    let is_next_line = |above: &Range<usize>, below: &Range<usize>| {
        let gap = &file.text[above.end..below.start];
        is_blank(gap) && gap.matches('\n').count() <= 1
    };
    let runs = file.comments.chunk_by(is_next_line);
    runs.map(|run| run[0].start..run[run.len() - 1].end).collect()
}

/// The comments around and inside a block or an argument, a line each, but not those in `value`.
pub(super) fn comments_of(
    file: &File,
    span: &Range<usize>,
    value: Option<&Range<usize>>,
) -> String {
    let comments = comments_in(file, &with_comments(file, span.clone())).iter();
    let comments = comments.filter(|comment| value.is_none_or(|v| !v.contains(&comment.start)));
    comments.flat_map(|comment| [file.source(comment), "\n"]).collect()
}

/// The comments that lie within a span.
pub(super) fn comments_in<'f>(file: &'f File, span: &Range<usize>) -> &'f [Range<usize>] {
    let first = file.comments.partition_point(|comment| comment.start < span.start);
    let count = file.comments[first..].partition_point(|comment| comment.end <= span.end);
    &file.comments[first..first + count]
}

/// A block or an argument with the comments that belong to it: those on the lines right above,
/// and those after it on its last line.
pub(super) fn with_comments(file: &File, span: Range<usize>) -> Range<usize> {
    let own_start = span.start;
    let (text, Range { mut start, mut end }) = (&file.text, span);
    let breaks = |gap: &str| is_blank(gap).then(|| gap.matches('\n').count());
    for comment in comments_in(file, &(0..start)).iter().rev() {
        let starts_line = text[..comment.start].rsplit('\n').next().is_some_and(is_blank);
        if !starts_line || !matches!(breaks(&text[comment.end..start]), Some(0 | 1)) {
            break;
        }
        start = comment.start;
    }
    // A licence belongs to its file, even right above a block.
    if file.comments.first().is_some_and(|first| first.start == start)
        && licence_header(file).is_some()
    {
        start = own_start;
    }
    for comment in comments_in(file, &(end..text.len())) {
        if breaks(&text[end..comment.start]) != Some(0) {
            break;
        }
        end = comment.end;
    }
    start..end
}
