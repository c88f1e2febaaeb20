//! Changes to a user's file, as byte ranges of the original: other bytes cannot change.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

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

/// One file as it is and as it should be. `None` means that it does not exist.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct FileChange {
    /// Relative to the root module, or absolute.
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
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
