//! Changes to a user's file, as byte ranges of the original: other bytes cannot change.

use std::ops::Range;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::text::is_blank;

#[derive(Debug, Clone)]
pub(crate) struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

impl Edit {
    pub(crate) fn new(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { range, text: text.into() }
    }
}

/// The part `within` of `original`, with every edit made. Overlapping edits are an error.
pub(crate) fn splice(original: &str, within: Range<usize>, mut edits: Vec<Edit>) -> Result<String> {
    let clash = || Error::new("two edits to one file overlap, so neither was made");
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    let mut result = String::with_capacity(within.len());
    let mut done = within.start;
    for Edit { range, text } in edits {
        result += original.get(done..range.start).ok_or_else(clash)?;
        result += &text;
        done = range.end;
    }
    result += original.get(done..within.end).ok_or_else(clash)?;
    Ok(result)
}

/// The edits, in order, that take blocks or arguments out of a text with their lines, and with a
/// blank line that they would leave over.
pub(crate) fn removal(text: &str, mut spans: Vec<Range<usize>>) -> Vec<Edit> {
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, run| {
        let is_adjacent = text.get(run.end..next.start).is_none_or(is_blank);
        run.end = if is_adjacent { run.end.max(next.end) } else { run.end };
        is_adjacent
    });
    spans.into_iter().map(|span| Edit::new(with_its_lines(text, span), "")).collect()
}

fn with_its_lines(text: &str, span: Range<usize>) -> Range<usize> {
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |at| at + 1);
    let line_end = |at: usize| text[at..].find('\n').map_or(text.len(), |end| at + end + 1);
    let (start, end) = (text[..span.start].trim_end_matches([' ', '\t']).len(), line_end(span.end));
    if !is_blank(&text[line_start(start)..start]) || !is_blank(&text[span.end..end]) {
        return start..span.end;
    }
    let above = &text[line_start(line_start(start).saturating_sub(1))..start];
    let below = &text[end..line_end(end)];
    if is_blank(&text[end..]) || below.trim_start().starts_with('}') {
        let last_line = text[..start].trim_end().len();
        (if is_blank(&text[..start]) { start } else { line_end(last_line) })..end
    } else if is_blank(below) && (is_blank(above) || above.trim_end().ends_with('{')) {
        start..line_end(end)
    } else {
        start..end
    }
}

/// One file as it is and as it should be. `None` means that it does not exist.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileChange {
    /// Relative to the root module, or absolute.
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// For each new file that is a deleted one in another folder, where it was.
pub(crate) fn origins<'c>(
    changes: impl IntoIterator<Item = &'c FileChange>,
) -> HashMap<&'c Path, &'c Path> {
    let mut ends = HashMap::<_, [Vec<&Path>; 2]>::default();
    for FileChange { path, before, after } in changes {
        if let (Some(text), None) | (None, Some(text)) = (before, after) {
            ends.entry((path.file_name(), text)).or_default()[usize::from(after.is_some())]
                .push(path);
        }
    }
    ends.into_values().flat_map(|[old, new]| new.into_iter().zip(old)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_land_in_any_order() {
        let edits = vec![Edit::new(4..5, "E"), Edit::new(1..3, "")];
        assert_eq!(splice("abcdef", 0..6, edits).unwrap(), "adEf");
    }

    #[test]
    fn overlap_is_an_error() {
        assert!(splice("abcdef", 0..6, vec![Edit::new(1..4, ""), Edit::new(3..5, "")]).is_err());
    }
}
