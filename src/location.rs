//! Where in a file a problem or an error is.

use std::fmt;
use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;

/// A place in a configuration file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub(crate) struct Location {
    /// Relative to the folder that the command ran in, with `/` between the parts.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// The text of the line, and the part of it that is meant.
    #[serde(skip)]
    pub excerpt: (String, Range<usize>),
}

impl Location {
    /// For a file whose text is not at hand.
    pub(crate) fn start_of(file: String) -> Self {
        Self { file, line: 1, column: 1, excerpt: Default::default() }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
