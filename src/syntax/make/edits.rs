//! The one buffer of edits to a text.

use std::ops::Range;

use super::SourceText;
use crate::edit::{Edit, removal, splice};
use crate::error::Result;

/// Replacements and removals, in any order. Their ranges refer to the text as it was.
#[derive(Debug, Default, Clone)]
pub(crate) struct Edits {
    replaced: Vec<Edit>,
    removed: Vec<Range<usize>>,
}

impl Edits {
    /// The text is native syntax. It is escaped if it lands inside a string of a JSON file.
    pub(crate) fn push(&mut self, source: SourceText<'_>, edit: Edit) {
        self.replaced.push(source.escape(edit));
    }

    /// An edit that takes the place of those inside it.
    pub(crate) fn overwrite(&mut self, source: SourceText<'_>, edit: Edit) {
        self.replaced.retain(|earlier| !lies_in(&earlier.range, &edit.range));
        self.removed.retain(|earlier| !lies_in(earlier, &edit.range));
        self.push(source, edit);
    }

    /// Takes a block or an argument out, with its lines and a blank line that it leaves over.
    /// Edits inside it are dropped.
    pub(crate) fn remove(&mut self, span: Range<usize>) {
        self.removed.push(span);
    }

    /// The whole text, in which new lines end in `newline`. Edits that overlap are an error.
    pub(crate) fn apply(&self, text: &str, newline: &str) -> Result<String> {
        self.render(text, 0..text.len(), self.removed.clone(), newline)
    }

    /// A part of the text with the edits inside it, even if it is removed as a whole.
    pub(crate) fn excerpt(&self, text: &str, span: Range<usize>) -> Result<String> {
        let removed = self.removed.iter().filter(|part| lies_in(part, &span) && **part != span);
        self.render(text, span.clone(), removed.cloned().collect(), "\n")
    }

    fn render(
        &self,
        text: &str,
        span: Range<usize>,
        removed: Vec<Range<usize>>,
        newline: &str,
    ) -> Result<String> {
        let mut gaps = removal(text, removed);
        for Edit { range, .. } in &mut gaps {
            *range = range.start.max(span.start)..range.end.min(span.end);
        }
        let is_removed = |edit: &Range<usize>| {
            let around = gaps.get(gaps.partition_point(|gap| gap.range.end <= edit.start));
            around.is_some_and(|gap| gap.range.start < edit.end && edit.end <= gap.range.end)
        };
        let kept = self.replaced.iter();
        let kept = kept.filter(|edit| lies_in(&edit.range, &span) && !is_removed(&edit.range));
        let kept =
            kept.map(|edit| Edit::new(edit.range.clone(), with_newline(&edit.text, newline)));
        splice(text, span.clone(), kept.chain(gaps.iter().cloned()).collect())
    }
}

fn lies_in(part: &Range<usize>, whole: &Range<usize>) -> bool {
    whole.start <= part.start && part.end <= whole.end
}

/// New text with the line ends of its file.
pub(crate) fn with_newline(text: &str, newline: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', newline)
}
