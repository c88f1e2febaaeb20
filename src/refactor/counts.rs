//! What the report says of each `count` that a refactoring has looked at.

use schemars::JsonSchema;
use serde::Serialize;

use crate::diagnostic::Diagnostic;

#[derive(Debug, Default)]
pub(crate) struct Counts {
    pub converted: Vec<Converted>,
    /// Those that are right as they are.
    pub unconverted: Vec<Unconverted>,
    /// Those that should convert and cannot.
    pub refusals: Vec<Diagnostic>,
}

/// A block that now uses `for_each`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct Converted {
    /// Relative to its module.
    pub block: String,
    pub file: String,
    /// The lists that its indexes stood for.
    pub over: Vec<String>,
    /// What its keys are, with `item` for an element of the list.
    pub key: String,
}

/// A block that keeps its `count`, and needs nothing else.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct Unconverted {
    /// From the root module, without keys.
    pub block: String,
    pub reason: Use,
    /// A list that its instances are spread over. With `--over`, it converts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spread_over: Option<String>,
}

/// What a `count` that stays is used for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Use {
    /// It is 0 or 1.
    Switch,
    /// Its instances stand for no items.
    Number,
    /// It is that of a data source, which has no object to lose.
    Lookup,
    /// The block is a call of a module from elsewhere, which has counts.
    Elsewhere,
}
