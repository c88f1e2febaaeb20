//! One state, with the inputs that it is planned with.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::manifest;
use crate::syntax::display_path;

pub(crate) const DEFAULT_WORKSPACE: &str = "default";

/// What `init -backend-config` is given to reach one of a root's backends.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct BackendConfig {
    pub name: String,
    /// A file from the root's folder, or `KEY=VALUE`.
    pub config: String,
}

/// Which of a root's states is meant.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct StateName {
    pub backend: Option<BackendConfig>,
    pub workspace: String,
}

impl StateName {
    pub(crate) fn new(backend: Option<&BackendConfig>, workspace: &str) -> Self {
        Self { backend: backend.cloned(), workspace: workspace.to_owned() }
    }

    /// Its name within the root, which its variable files and snapshots have too.
    pub(crate) fn label(&self) -> String {
        match &self.backend {
            None => self.workspace.clone(),
            Some(backend) if self.workspace == DEFAULT_WORKSPACE => backend.name.clone(),
            Some(backend) => format!("{}.{}", backend.name, self.workspace),
        }
    }
}

/// Files of variables, from the root's folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum VarFiles {
    /// On the command line, or in `tfmoved.toml`.
    Named(Vec<PathBuf>),
    /// By their names. Empty if no file could be the environment's.
    Found(Vec<PathBuf>),
    /// Any of these may be its own, so the defaults of its variables prove nothing.
    Unknown(Vec<PathBuf>),
}

impl VarFiles {
    pub(crate) fn known(&self) -> Option<&[PathBuf]> {
        match self {
            Self::Named(files) | Self::Found(files) => Some(files),
            Self::Unknown(_) => None,
        }
    }

    /// The files that it reads, or may.
    pub(crate) fn candidates(&self) -> &[PathBuf] {
        let (Self::Named(files) | Self::Found(files) | Self::Unknown(files)) = self;
        files
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Environment {
    /// Such as `envs/prod` or `app:live`.
    pub name: String,
    /// The name of its root: the folder from the top.
    pub root: String,
    /// The same folder, as the project spells it.
    pub dir: PathBuf,
    pub state: StateName,
    pub var_files: VarFiles,
    /// For the engine's process.
    pub env: BTreeMap<String, String>,
}

impl Environment {
    /// Its table for `tfmoved.toml`, with what is known and room for what is not.
    pub(crate) fn as_toml(&self) -> String {
        let StateName { backend, workspace } = &self.state;
        let is_named =
            workspace != DEFAULT_WORKSPACE || (self.name != self.root && backend.is_none());
        let state = [backend.as_ref().map(|it| &*it.config), is_named.then_some(&**workspace)];
        // A pasted table must not turn unknown inputs into none.
        let files = self.var_files.known().map_or_else(
            || vec!["FILE.tfvars".to_owned()],
            |files| files.iter().map(|file| display_path(file)).collect(),
        );
        manifest::table(&self.root, state, Some(&files), &BTreeMap::new())
    }
}
