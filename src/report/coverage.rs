//! The part of a report that says which environments it speaks for.

use std::ops::AddAssign;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

/// An environment that a run answers for.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Covered {
    /// The root's folder from the top of the repository, then `:` and the workspace or backend.
    pub name: String,
    pub standing: Standing,
    /// What its next apply does, where that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
    /// For one that is blocked, its table for `tfmoved.toml`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toml: Option<String>,
}

impl Covered {
    pub(crate) fn new(name: &str, standing: Standing) -> Self {
        Self { name: name.to_owned(), standing, summary: None, toml: None }
    }
}

/// How much a run knows of an environment.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Standing {
    /// The engine has planned it.
    Planned,
    /// Its state was read.
    Read,
    /// A dry run has not looked at its state.
    Unread,
    /// It needs no plan, since the blocks suit any input.
    Served,
    /// `--skip` names it, so nothing is proved for it.
    Skipped,
    /// It has no objects.
    Empty,
    /// It cannot be planned, or its inputs are not known.
    Blocked,
}

/// What the next apply does, once the blocks are written and the script is run.
#[derive(Default, Clone, Copy, Serialize, JsonSchema)]
pub(crate) struct Summary {
    pub moved: usize,
    /// Replaced objects count here, and as created.
    pub destroyed: usize,
    pub created: usize,
    pub updated: usize,
}

impl AddAssign for Summary {
    fn add_assign(&mut self, other: Self) {
        self.moved += other.moved;
        self.destroyed += other.destroyed;
        self.created += other.created;
        self.updated += other.updated;
    }
}

/// Where an entry belongs, if a run covers several states.
#[derive(Default, Clone, Serialize, JsonSchema)]
pub(crate) struct Scope {
    /// If the run covers several workspaces or backends of the entry's root.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub workspace: Option<Arc<str>>,
    /// If the run covers other roots than the one that it was started in.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub environment: Option<Arc<str>>,
}

impl Scope {
    pub(crate) fn label(&self) -> Option<&str> {
        self.environment.as_deref().or(self.workspace.as_deref())
    }

    pub(crate) fn of<T>(&self, entry: T) -> Scoped<T> {
        Scoped { entry, scope: self.clone(), roots: None }
    }
}

/// An entry, with where it belongs.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Scoped{T}")]
pub(crate) struct Scoped<T> {
    #[serde(flatten)]
    pub entry: T,
    #[serde(flatten)]
    pub scope: Scope,
    /// For a move between root modules, the folders that it goes from and to.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<[String; 2]>")]
    pub roots: Option<Box<[Arc<str>; 2]>>,
}

impl<T> From<T> for Scoped<T> {
    fn from(entry: T) -> Self {
        Scope::default().of(entry)
    }
}
