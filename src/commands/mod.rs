//! One module for each command. They join the pure decisions to the engine and the folder, and
//! return a report without printing anything.

pub(crate) mod convert;
pub(crate) mod explain;
pub(crate) mod extract;
pub(crate) mod generate;
pub(crate) mod inline;
pub(crate) mod lint;
pub(crate) mod merge;
pub(crate) mod mv;
pub(crate) mod prune;
pub(crate) mod snapshot;
pub(crate) mod verify;
