//! One module for each command. They join the pure decisions to the engine and the folder, and
//! return a report without printing anything.

mod baseline;
pub(crate) mod convert;
mod deliver;
pub(crate) mod explain;
pub(crate) mod generate;
pub(crate) mod lint;
mod planner;
pub(crate) mod prune;
mod saved_plans;
mod session;
mod settings;
pub(crate) mod snapshot;
mod solution;
pub(crate) mod verify;
mod workspaces;

pub(crate) use self::deliver::{Destination, Mode};
pub(crate) use self::settings::{Settings, WorkspaceChoice};
pub(crate) use self::solution::Answer;
