//! The stable names of the reasons for which a refactoring is refused.

use serde::Serialize;

/// Prints in kebab case, as in `name-taken`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Reason {
    /// The code has no such block or key.
    NotFound,
    /// The addresses ask for something that the command does not do.
    BadRequest,
    NameTaken,
    /// The code is not the user's to edit, or cannot be read.
    NotEditable,
    WrittenInJson,
    Overridden,
    /// Another call or another instance of the module would change too.
    SharedModule,
    /// Something sets or reads it by its name, in a place that cannot follow.
    NamedElsewhere,
    /// The code uses a part of the language that tfmoved does not know.
    UnknownSyntax,
    /// The language cannot say the same thing in the new place.
    NoEquivalent,
    /// A loop's variable would hide a name.
    Shadowed,
    Cycle,
    /// A data source would be read earlier or later than before.
    ReadTiming,
    /// The key of an instance is used for more than its address.
    KeyInUse,
    /// Blocks differ in something that cannot vary by key.
    CannotVary,
    /// The result would be right, but nobody would want to read it.
    HardToRead,
    /// A `count` is a switch or a plain number.
    RightAsItIs,
    /// Nothing gives keys that are unique, last, and are known at plan time.
    NoKey,
    SensitiveKey,
    /// A list was edited since the last apply, so the indexes in the state are out of step.
    PendingShift,
    /// The result would not load.
    InvalidResult,
}
