//! Problems as collected data, so that one run reports them all.

mod code;
mod reason;

use std::fmt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::code::Code;
pub(crate) use self::reason::Reason;
use crate::address::Address;
pub(crate) use crate::location::Location;

/// Something that needs a person, and what they can do about it.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct Diagnostic {
    /// A stable name for the kind of problem.
    #[schemars(with = "String")]
    pub code: Code,
    /// For `refused`, a stable name for why.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub reason: Option<Reason>,
    pub message: String,
    /// The object that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<Address>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Box<Location>>,
    /// The likely fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
}

impl Diagnostic {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { code, reason: None, message, address: None, location: None, help: None }
    }

    /// Why a refactoring is not made. Unless [`Self::help`] has a better way on, it is by hand.
    pub(crate) fn refusal(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason: Some(reason), ..Self::new(Code::Refused, message) }
            .help("make this change by hand, then run `tfmoved generate`")
    }

    pub(crate) fn about(mut self, address: &Address) -> Self {
        self.address = Some(address.clone());
        self
    }

    pub(crate) fn at(mut self, location: impl Into<Option<Location>>) -> Self {
        self.location = location.into().map(Box::new);
        self
    }

    /// For a note, in a report that covers several.
    pub(crate) fn in_workspace(mut self, name: Option<&str>) -> Self {
        if let Some(name) = name {
            self.message = format!("[{name}] {}", self.message);
        }
        self
    }

    /// Spells the file of its location from another folder.
    pub(crate) fn rebase(&mut self, path: &dyn Fn(&Path) -> PathBuf) {
        if let Some(location) = &mut self.location {
            let file = path(location.file.as_ref());
            location.file = file.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        }
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}

/// "1 object", "2 objects".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "a", "a and b", "a, b, c and 4 more".
pub(crate) fn listed(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    const SHOWN: usize = 4;
    let mut items = items.into_iter();
    let mut words: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    if let more @ 1.. = items.count() {
        words.push(format!("{more} more"));
    }
    match words.split_last() {
        Some((last, head @ [_, ..])) => format!("{} and {last}", head.join(", ")),
        _ => words.concat(),
    }
}
