//! One module for each command. They join the pure decisions to the engine and the folder, and
//! return a report without printing anything.

mod baseline;
pub(crate) mod convert;
mod deliver;
pub(crate) mod explain;
pub(crate) mod generate;
pub(crate) mod lint;
pub(crate) mod prune;
mod session;
pub(crate) mod snapshot;
pub(crate) mod verify;

pub(crate) use deliver::{Destination, Mode};
pub(crate) use session::{Settings, WorkspaceChoice};
