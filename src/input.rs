//! Finds the JSON document in a saved file, and says what a wrong file is instead.

use memchr::memmem;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::error::Category;

use crate::error::{Error, Result};
use crate::json;
use crate::text::{BOM, without_colour};

/// How a binary plan starts.
const ZIP: &str = "PK\x03\x04";

/// What a file turned out to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileKind {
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

impl FileKind {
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
}

/// Where a JSON object may begin: at a line that opens one. Wrappers and hooks print around it.
fn candidates(text: &str) -> impl Iterator<Item = usize> {
    let line_starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_bytes()));
    line_starts.filter_map(|start| {
        let mut rest = text[start..].strip_prefix('\n').unwrap_or(&text[start..]);
        loop {
            rest = rest.trim_start_matches([BOM, ' ', '\t', '\r']);
            let Some(colour) = rest.strip_prefix("\x1b[") else { break };
            rest = colour.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
            rest = rest.strip_prefix(['m', 'K'])?;
        }
        let opens_object = rest.strip_prefix('{')?.trim_start().starts_with(['"', '}']);
        opens_object.then(|| text.len() - rest.len())
    })
}

/// How many broken objects are passed over, which bounds the work on a damaged file.
const MAX_BROKEN: usize = 16;

/// The top-level objects of a file, each parsed or not, with the offset at which it starts.
fn objects<'a, T: Deserialize<'a>>(
    text: &'a str,
) -> impl Iterator<Item = (usize, serde_json::Result<T>)> {
    let (mut from, mut broken) = (0, 0);
    std::iter::from_fn(move || {
        let start = from + candidates(&text[from..]).next().filter(|_| broken < MAX_BROKEN)?;
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter();
        let value = values.next()?;
        broken += usize::from(value.is_err());
        from = start + if value.is_ok() { values.byte_offset() } else { 1 };
        Some((start, value))
    })
}

/// The one object of the file that parses as `T` and that `is_wanted`.
pub(crate) fn find<'a, T: Deserialize<'a>>(
    text: &'a str,
    wanted: &str,
    is_wanted: impl Fn(&T) -> bool,
) -> Result<T> {
    let mut found = objects(text).filter_map(|(_, value)| value.ok()).filter(is_wanted);
    match (found.next(), found.next()) {
        (Some(only), None) => Ok(only),
        (Some(_), Some(_)) => Err(Error::new(format!("expected {wanted}, but there are several"))),
        (None, _) => Err(match classify(text) {
            FileKind::Plan | FileKind::State if objects::<T>(text).any(|(_, v)| v.is_err()) => {
                Error::new(format!("expected {wanted}, but a field is missing or of another type"))
            }
            other => other.instead_of(wanted),
        }),
    }
}

/// The fields that tell the engine's JSON files apart.
#[derive(Deserialize)]
struct Telltales {
    #[serde(rename = "@level")]
    level: Option<IgnoredAny>,
    format_version: Option<IgnoredAny>,
    planned_values: Option<IgnoredAny>,
    resource_changes: Option<IgnoredAny>,
    encrypted_data: Option<IgnoredAny>,
    serial: Option<IgnoredAny>,
}

/// Whether a file is a binary or an encrypted plan, which only the engine can read.
pub(crate) fn needs_engine(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(2048)];
    start.starts_with(ZIP.as_bytes())
        || (start.starts_with(b"{\"") && memmem::find(start, b"\"encrypted_data\"").is_some())
}

pub(crate) fn classify(text: &str) -> FileKind {
    if text.starts_with(ZIP) {
        return FileKind::BinaryPlan;
    }
    let mut fallback = None;
    for (start, object) in objects::<Telltales>(text) {
        match object {
            Ok(o) if o.planned_values.or(o.resource_changes).is_some() => return FileKind::Plan,
            Ok(o) if o.encrypted_data.is_some() => return FileKind::Encrypted,
            Ok(o) if o.serial.is_some() => return FileKind::State,
            Ok(o) if o.format_version.is_some() && fallback.is_none() => {
                return FileKind::ShownState;
            }
            Ok(o) if o.level.is_some() => return FileKind::EventLog,
            Ok(_) => {}
            Err(_) if json::is_too_deep(&text[start..]) => return FileKind::TooDeep,
            Err(error) if error.classify() == Category::Eof => return FileKind::CutOff,
            Err(error) => {
                let line = text[..start].matches('\n').count() + error.line();
                fallback = fallback.or(Some(FileKind::Malformed { line }));
            }
        }
    }
    fallback.unwrap_or_else(|| classify_text(text))
}

fn classify_text(text: &str) -> FileKind {
    const PLAN_PHRASES: [&str; 4] =
        ["will perform the following actions", "\nPlan: ", "No changes.", "execution plan"];
    let start = text.trim_start_matches(BOM).trim_start();
    let sample = without_colour(&start[..start.floor_char_boundary(1 << 20)]);
    if start.is_empty() {
        FileKind::Empty
    } else if PLAN_PHRASES.iter().any(|phrase| sample.contains(phrase)) {
        FileKind::PlanText
    } else if json::is_too_deep(start) {
        FileKind::TooDeep
    } else if start.starts_with('[') || candidates(text).next().is_some() {
        FileKind::OtherJson
    } else if start.trim_end() == "{" {
        FileKind::CutOff
    } else {
        FileKind::NotJson
    }
}
