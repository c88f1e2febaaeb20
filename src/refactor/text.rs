//! Pieces of source text that several refactorings find or build.

use std::ops::Range;

use crate::address::Quoted;
use crate::syntax::File;
use crate::text::is_blank;

pub(super) fn is_identifier(text: &str) -> bool {
    let mut chars = text.chars();
    chars.next().is_some_and(|first| first == '_' || unicode_ident::is_xid_start(first))
        && chars.all(|c| c == '-' || unicode_ident::is_xid_continue(c))
}

/// The key of an object's entry, in quotes only if it needs them.
pub(super) fn object_key(key: &str) -> String {
    // As the first key, `for` would start a loop.
    let is_plain = is_identifier(key) && !matches!(key, "for" | "null" | "true" | "false");
    if is_plain { key.to_owned() } else { Quoted(key).to_string() }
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
    let (text, Range { mut start, mut end }) = (&file.text, span);
    let breaks = |gap: &str| is_blank(gap).then(|| gap.matches('\n').count());
    for comment in comments_in(file, &(0..start)).iter().rev() {
        let starts_line = text[..comment.start].rsplit('\n').next().is_some_and(is_blank);
        if !starts_line || !matches!(breaks(&text[comment.end..start]), Some(0 | 1)) {
            break;
        }
        start = comment.start;
    }
    for comment in comments_in(file, &(end..text.len())) {
        if breaks(&text[end..comment.start]) != Some(0) {
            break;
        }
        end = comment.end;
    }
    start..end
}
