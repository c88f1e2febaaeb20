//! The kinds of input, so that an error can say which kind was given by mistake.

use memchr::memmem;

use crate::error::Error;
use crate::json::{self, ScanError, Scanner};
use crate::text::{BOM, without_colour};

/// How a binary plan starts.
const ZIP: &[u8] = b"PK\x03\x04";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum InputKind {
    Empty,
    Plan,
    BinaryPlan,
    PlanText,
    EventLog,
    State,
    ShownState,
    Encrypted,
    OtherJson,
    CutOff,
    Malformed { line: usize },
    TooDeep,
    NotJson,
}

impl InputKind {
    /// The error for finding this kind of file where `wanted` was needed.
    pub(crate) fn instead_of(self, wanted: &str) -> Error {
        let found = match self {
            Self::TooDeep => return json::too_deep(),
            Self::Empty => "an empty file",
            Self::Plan => "a plan",
            Self::BinaryPlan => "a binary plan file",
            Self::PlanText => "the text that `plan` prints",
            Self::EventLog => "the event log of `plan -json`, which holds no values",
            Self::State => "a state file",
            Self::ShownState => "a state, as `show -json` prints it with no plan file",
            Self::Encrypted => "an encrypted OpenTofu file",
            Self::OtherJson => "some other JSON",
            Self::CutOff => "JSON that is cut off before its end (truncated)",
            Self::Malformed { line } => &format!("JSON that is malformed at line {line}"),
            Self::NotJson => "text that is not JSON",
        };
        Error::new(format!("expected {wanted}, but this is {found}"))
    }

    /// What an object is if it has this field. Of several, [`Self::or`] picks.
    pub(super) fn told_by(field: &str) -> Option<Self> {
        match field {
            "planned_values" | "resource_changes" => Some(Self::Plan),
            "encrypted_data" => Some(Self::Encrypted),
            "serial" => Some(Self::State),
            "format_version" => Some(Self::ShownState),
            "@level" => Some(Self::EventLog),
            _ => None,
        }
    }

    /// The more telling of two signs in one object: an encrypted state has a `serial` too.
    pub(super) fn or(self, other: Self) -> Self {
        [Self::Plan, Self::Encrypted, Self::State, Self::ShownState, Self::EventLog]
            .into_iter()
            .find(|&kind| kind == self || kind == other)
            .unwrap_or(self)
    }

    /// What a file is, given what its objects turned out to be and how it starts.
    pub(super) fn of_file(objects: &[Self], start: &[u8]) -> Self {
        if start.starts_with(ZIP) {
            return Self::BinaryPlan;
        }
        let mut malformed = None;
        for &kind in objects {
            match kind {
                Self::OtherJson => {}
                Self::Malformed { .. } => malformed = malformed.or(Some(kind)),
                // A damaged plan has a state inside it.
                Self::ShownState if malformed.is_some() => {}
                _ => return kind,
            }
        }
        malformed.unwrap_or_else(|| match Self::of_text(&String::from_utf8_lossy(start)) {
            Self::Empty | Self::NotJson if !objects.is_empty() => Self::OtherJson,
            kind => kind,
        })
    }

    fn of_text(text: &str) -> Self {
        const PLAN_PHRASES: [&str; 4] =
            ["will perform the following actions", "\nPlan: ", "No changes.", "execution plan"];
        let text = text.trim_start_matches(BOM).trim();
        let plain = without_colour(text);
        if text.is_empty() {
            Self::Empty
        } else if PLAN_PHRASES.iter().any(|phrase| plain.contains(phrase)) {
            Self::PlanText
        } else if matches!(Scanner::of_text(text).skip(), Err(ScanError::TooDeep)) {
            Self::TooDeep
        } else if text.starts_with('[') {
            Self::OtherJson
        } else if text == "{" {
            Self::CutOff
        } else {
            Self::NotJson
        }
    }
}

/// Whether a file that starts so is a binary or an encrypted plan, which only the engine can read.
pub(crate) fn needs_engine(start: &[u8]) -> bool {
    let start = &start[..start.len().min(2048)];
    start.starts_with(ZIP)
        || (start.starts_with(b"{\"") && memmem::find(start, b"\"encrypted_data\"").is_some())
}
