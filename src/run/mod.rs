//! What the commands share: a run in one root module, from its first plan to its last write.

pub(crate) mod across;
pub(crate) mod deliver;
pub(crate) mod explanation;
pub(crate) mod generation;
pub(crate) mod new_root;
pub(crate) mod old_code;
pub(crate) mod other_roots;
mod pending;
pub(crate) mod planner;
pub(crate) mod pruning;
mod recovery;
pub(crate) mod rewrite;
mod saved_plans;
pub(crate) mod script_proof;
pub(crate) mod session;
pub(crate) mod settings;
pub(crate) mod snapshot_policy;
pub(crate) mod snapshots;
pub(crate) mod solution;
mod stack;
pub(crate) mod type_changes;
pub(crate) mod verification;
pub(crate) mod workspaces;

pub(crate) use self::deliver::{Destination, Mode};
pub(crate) use self::settings::{EmptyState, Settings, WorkspaceChoice};
pub(crate) use self::solution::{Answer, Doubt, Question};
pub(crate) use crate::engine::Refresh;
