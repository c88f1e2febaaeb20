//! The engine's errors and warnings, from the event log of `plan -json` or from plain text.

use std::fmt;

use serde::Deserialize;

use crate::address::{Address, Parser};

/// Its source excerpt is left out, since that shows values.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub(crate) struct Message {
    severity: Severity,
    summary: String,
    #[serde(default)]
    detail: String,
    range: Option<SourceRange>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Severity {
    Warning,
    #[serde(other)]
    Error,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
struct SourceRange {
    filename: String,
    start: Position,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
struct Position {
    line: usize,
}

/// The messages in what the engine printed. Those of a remote run are text even with `-json`.
pub(super) fn read(output: &str) -> Vec<Message> {
    #[derive(Deserialize)]
    struct Event {
        diagnostic: Message,
    }
    let event = |line: &str| serde_json::from_str::<Event>(&line[line.find("{\"@")?..]).ok();
    let mut messages: Vec<_> = output.lines().filter_map(event).map(|e| e.diagnostic).collect();
    let mut lines = output.lines().map(|line| unframed(line).trim_end()).peekable();
    while let Some(line) = lines.next() {
        let Some(mut message) = Message::from_heading(line) else { continue };
        let is_inside =
            |line: &&str| !line.starts_with(['╵', '{']) && Message::from_heading(line).is_none();
        message.read_body(std::iter::from_fn(|| lines.next_if(is_inside)));
        // Terragrunt repeats what the engine said.
        if !messages.contains(&message) {
            messages.push(message);
        }
    }
    messages
}

/// A line without the left edge of the box that the engine draws around a message.
fn unframed(line: &str) -> &str {
    line.strip_prefix('│').map_or(line, |inner| inner.strip_prefix(' ').unwrap_or(inner))
}

impl Message {
    /// Text in no known layout, such as a wrapper's. `None` if it is blank.
    pub(super) fn unstructured(text: &str) -> Option<Self> {
        let text = Some(text.trim()).filter(|text| !text.is_empty())?;
        let (summary, detail) = text.split_once('\n').unwrap_or((text, ""));
        Some(Self { detail: detail.trim().into(), ..Self::new(Severity::Error, summary) })
    }

    fn new(severity: Severity, summary: &str) -> Self {
        Self { severity, summary: summary.into(), detail: String::new(), range: None }
    }

    fn from_heading(line: &str) -> Option<Self> {
        match line.split_once(": ")? {
            ("Error", summary) => Some(Self::new(Severity::Error, summary)),
            ("Warning", summary) => Some(Self::new(Severity::Warning, summary)),
            _ => None,
        }
    }

    /// Undoes the wrapping, which could split an address or a secret.
    fn read_body<'a>(&mut self, lines: impl Iterator<Item = &'a str>) {
        let lines: Vec<_> = lines.collect();
        let mut paragraphs = Vec::new();
        for paragraph in lines.split(|line| line.is_empty()).filter(|lines| !lines.is_empty()) {
            match paragraph.iter().find_map(|line| SourceRange::from_excerpt(line)) {
                Some(range) => self.range = Some(range),
                None => paragraphs
                    .push(paragraph.iter().map(|line| line.trim()).collect::<Vec<_>>().join(" ")),
            }
        }
        self.detail = paragraphs.join("\n");
    }

    /// For a message about a temporary file, whose name would only puzzle.
    pub(crate) fn without_place(&self) -> Self {
        Self { range: None, ..self.clone() }
    }

    pub(super) fn is_error(&self) -> bool {
        self.severity == Severity::Error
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

    /// The object whose key has left its provider's `for_each`.
    pub(crate) fn providerless(&self) -> Option<Address> {
        let words = self.detail.strip_prefix("To work with ");
        let words = words.filter(|_| self.summary == "Provider instance not present")?;
        Parser::default().leading_path(words)?.0.into_address()
    }

    pub(crate) fn lacks_provider(&self) -> bool {
        ["Provider configuration not present", "Provider instance not present"]
            .contains(&&*self.summary)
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

impl SourceRange {
    /// From a line such as `  on main.tf line 2, in resource "a" "b":`.
    fn from_excerpt(line: &str) -> Option<Self> {
        let (filename, rest) = line.strip_prefix("  on ")?.split_once(" line ")?;
        let line = rest.split([',', ':']).next()?.parse().ok()?;
        Some(Self { filename: filename.into(), start: Position { line } })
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

#[cfg(test)]
mod tests {
    use super::*;

    const BOXED: &str = r#"t.a["x y"]: Refreshing state...
╷
│ Error: Instance cannot be destroyed
│
│   on main.tf line 2, in resource "t" "a":
│    2:   input = var.password
│     ├────────────────
│     │ var.password is "hunter22"
│
│ Resource t.a["x
│ y"] has lifecycle.prevent_destroy set.
╵
Operation failed"#;

    #[test]
    fn text_is_read_like_an_event_and_loses_its_excerpt() {
        let plain: Vec<_> = BOXED.lines().take_while(|&line| line != "╵").map(unframed).collect();
        for text in [BOXED, &plain.join("\n")] {
            let [message] = &read(text)[..] else { unreachable!("{text}") };
            assert_eq!(message.protected(), r#"t.a["x y"]"#.parse().ok());
            let shown = message.to_string();
            assert!(shown.contains("(main.tf:2)") && !shown.contains("hunter22"), "{shown}");
        }
    }
}
