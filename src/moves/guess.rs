//! The comment that marks a block as a guess until a person confirms it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::syntax::{Block, File};
use crate::text::BOM;

/// What makes a pair only likely, in one line that tells a person what to check.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Guess(Arc<str>);

impl Guess {
    /// What a comment starts with, in a configuration file and in a script.
    pub(crate) const MARKER: &str = "# tfmoved:guess";

    pub(crate) fn new(reason: &str) -> Self {
        // A line break would end the comment.
        Self(reason.trim().replace(['\n', '\r'], " ").into())
    }

    /// The comment, without a line ending.
    pub(crate) fn comment(&self) -> String {
        format!("{} {self}", Self::MARKER).trim_end().to_owned()
    }

    /// The marker among the comments above a block, and the span of its whole line.
    pub(crate) fn above(file: &File, block: &Block) -> Option<(Self, Range<usize>)> {
        let mut start = block.span.start;
        for line in file.text.get(..start)?.split_inclusive('\n').rev() {
            let end = start;
            let line = line.trim_start_matches(BOM);
            start -= line.len();
            let text = line.trim();
            let Some(comment) = text.strip_prefix('#').or(text.strip_prefix("//")) else {
                if text.is_empty() {
                    continue;
                }
                break;
            };
            let word = Self::MARKER.trim_start_matches(['#', ' ']);
            if let Some(reason) = comment.trim_start().strip_prefix(word) {
                return Some((Self::new(reason), start..end));
            }
        }
        None
    }
}

impl fmt::Display for Guess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What a run does with guesses.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Guesses {
    /// Each needs a person.
    #[default]
    Mark,
    /// `--accept-guesses` has confirmed them all.
    Accept,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marker_of_last_block(text: &str) -> Option<(String, String)> {
        let file = File::parse("moved.tf".into(), text.into()).unwrap();
        let (guess, line) = Guess::above(&file, file.body.blocks.last().unwrap())?;
        Some((guess.to_string(), text[line].to_owned()))
    }

    #[test]
    fn a_marker_counts_through_other_comments_and_blank_lines() {
        for line in ["# tfmoved:guess order\n", "  //tfmoved:guess order\r\n"] {
            for text in [format!("{BOM}{line}moved {{}}"), format!("{line}# ask\n\n  moved {{}}")] {
                assert_eq!(marker_of_last_block(&text), Some(("order".into(), line.into())));
            }
        }
    }

    #[test]
    fn a_marker_belongs_to_one_block() {
        assert_eq!(marker_of_last_block("# tfmoved:guess order\nmoved {}\n\nmoved {}\n"), None);
        assert_eq!(marker_of_last_block("# was a tfmoved:guess\nmoved {}\n"), None);
    }
}
