//! What the commands share: the repository and its environments, old code, and the proof.

pub(crate) mod across;
mod backends;
pub(crate) mod deliver;
pub(crate) mod environments;
mod inputs;
pub(crate) mod listing;
pub(crate) mod new_root;
pub(crate) mod old_code;
pub(crate) mod other_roots;
pub(crate) mod planner;
pub(crate) mod prediction;
mod recovery;
pub(crate) mod refactoring;
pub(crate) mod repository;
mod saved_plans;
pub(crate) mod schema;
mod script_proof;
pub(crate) mod session;
pub(crate) mod settings;
pub(crate) mod snapshot_policy;
pub(crate) mod snapshots;
pub(crate) mod solution;
pub(crate) mod split;
pub(crate) mod stack;
mod states;
pub(crate) mod type_changes;
pub(crate) mod workspaces;
