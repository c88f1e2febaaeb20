//! One state of a root, and how the engine gets at it.

use crate::engine::StateAccess;
use crate::error::{Error, Result};
use crate::project::{Environment, StateName};
use crate::state::State;

/// An environment with its state. One of a backend counts as a workspace too.
#[derive(Clone)]
pub(crate) struct Workspace {
    /// Within its root. Snapshots have this name.
    pub name: String,
    /// `None` if it has none, or if the plan came from a file.
    pub state: Option<State>,
    pub access: StateAccess,
    /// `None` if the plan came from a file.
    pub environment: Option<Environment>,
    /// Whether the user has selected or named it. If it fails, the command could not run.
    pub is_chosen: bool,
}

impl Workspace {
    /// One that no engine has read.
    pub(crate) fn unread(environment: Environment) -> Self {
        let files = environment.var_files.known().unwrap_or_default().iter();
        let variables = files.map(|file| crate::engine::flag("var-file", file)).collect();
        let (name, access) =
            (environment.state.label(), StateAccess { variables, ..StateAccess::default() });
        Self { name, state: None, access, environment: Some(environment), is_chosen: false }
    }

    /// Its name in the repository.
    pub(crate) fn title(&self) -> &str {
        self.environment.as_ref().map_or(&self.name, |environment| &environment.name)
    }

    /// The engine's own name for it, which for a backend is not [`Self::name`].
    pub(crate) fn engine_name(&self) -> &str {
        self.environment.as_ref().map_or(&self.name, |environment| &environment.state.workspace)
    }

    pub(crate) fn state_name(&self) -> StateName {
        self.environment
            .as_ref()
            .map_or_else(|| StateName::new(None, &self.name), |it| it.state.clone())
    }

    pub(crate) fn require_state(&self) -> Result<&State> {
        self.state.as_ref().ok_or_else(|| {
            let kind = if self.name == self.engine_name() { "workspace" } else { "backend" };
            let step = "check the folder, the backend, the workspace and your right to read it; \
                        if nothing was ever applied, nothing needs moving";
            Error::new(format!("there is no state in {kind} {}", self.name)).next(step)
        })
    }
}
