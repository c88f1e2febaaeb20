//! The errors and warnings in the event log of `plan -json`.

use std::fmt;

use serde::Deserialize;

use super::process::Output;
use crate::address::{Address, Parser};

/// Its source excerpt is left out, since that shows values.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Message {
    severity: String,
    summary: String,
    #[serde(default)]
    detail: String,
    range: Option<SourceRange>,
}

#[derive(Debug, Clone, Deserialize)]
struct SourceRange {
    filename: String,
    start: Position,
}

#[derive(Debug, Clone, Deserialize)]
struct Position {
    line: usize,
}

/// Whether `plan` refused `-json`, which came with Terraform 0.15.3.
pub(super) fn are_unsupported(output: &Output) -> bool {
    let refusals = ["Usage: terraform plan", "not defined: -json"];
    !output.succeeded && refusals.iter().any(|refusal| output.stderr.contains(refusal))
}

pub(super) fn read(log: &[u8]) -> Vec<Message> {
    #[derive(Deserialize)]
    struct Event {
        diagnostic: Message,
    }
    let log = String::from_utf8_lossy(log);
    let lines = log.lines().filter(|line| line.contains("\"diagnostic\""));
    lines
        .filter_map(|line| serde_json::from_str::<Event>(&line[line.find('{')?..]).ok())
        .map(|e| e.diagnostic)
        .collect()
}

impl Message {
    pub(super) fn plain_error(text: &str) -> Self {
        let text = text.trim().trim_start_matches("Error: ");
        let (summary, detail) = text.split_once('\n').unwrap_or((text, ""));
        Self {
            severity: "error".into(),
            summary: summary.into(),
            detail: detail.trim().into(),
            range: None,
        }
    }

    pub(super) fn is_error(&self) -> bool {
        self.severity == "error"
    }

    pub(super) fn is_about_targeting(&self) -> bool {
        self.summary.contains("targeting is in effect")
    }

    /// The object that `prevent_destroy` stopped the plan for.
    pub(crate) fn protected(&self) -> Option<Address> {
        let words = self
            .detail
            .strip_prefix("Resource ")
            .filter(|_| self.summary.ends_with("cannot be destroyed"))?;
        let words = words.strip_prefix("instance ").unwrap_or(words);
        Parser::default().leading_path(words)?.0.into_address()
    }

    pub(crate) fn lacks_provider(&self) -> bool {
        self.summary == "Provider configuration not present"
    }

    /// Whether a block between two types was refused.
    pub(crate) fn refuses_type_change(&self) -> bool {
        let summary = self.summary.to_lowercase();
        [
            "type mismatch",
            "across resource types",
            "move resource state",
            "for move operation",
            "move not supported",
        ]
        .iter()
        .any(|phrase| summary.contains(phrase))
    }

    /// Whether a `moved` block was rejected.
    pub(crate) fn rejects_block(&self) -> bool {
        ["Moved object still exists", "move statement"]
            .iter()
            .any(|phrase| self.summary.contains(phrase))
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary)?;
        if let Some(SourceRange { filename, start }) = &self.range {
            write!(f, " ({filename}:{})", start.line)?;
        }
        self.detail
            .lines()
            .filter(|line| !line.trim().is_empty())
            .try_for_each(|line| write!(f, "\n  {line}"))
    }
}
