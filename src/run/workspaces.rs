//! The workspaces of a run, with their states, and which others exist. A backend that `--backend`
//! names counts as one.

use std::path::Path;
use std::thread;

use super::settings::{Settings, WorkspaceChoice};
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::engine::{DEFAULT_WORKSPACE, Engine, StateAccess};
use crate::error::{Error, Result};
use crate::state::State;
use crate::workdir::Workdir;

#[derive(Clone)]
pub(crate) struct Workspace {
    /// What reports and snapshots call it.
    pub name: String,
    /// `None` if it has none, or if the plan came from a file.
    pub state: Option<State>,
    pub access: StateAccess,
}

impl Workspace {
    /// The engine's own name for it, which for a backend is not [`Self::name`].
    pub(crate) fn engine_name(&self) -> &str {
        let unnamed = if self.access.backend.is_some() { DEFAULT_WORKSPACE } else { &self.name };
        self.access.workspace.as_deref().unwrap_or(unnamed)
    }

    pub(crate) fn require_state(&self) -> Result<&State> {
        self.state.as_ref().ok_or_else(|| {
            let kind = if self.access.backend.is_some() { "backend" } else { "workspace" };
            let step = "check the folder, the backend, the workspace and your right to read it; \
                        if nothing was ever applied, nothing needs moving";
            Error::new(format!("there is no state in {kind} {}", self.name)).next(step)
        })
    }
}

/// Reads the states of a root module.
pub(super) struct Reader<'a> {
    pub engine: &'a Engine<'a>,
    pub settings: &'a Settings<'a>,
    pub workdir: &'a Workdir,
    /// A private folder that lasts as long as the workspaces are used.
    pub scratch: &'a Path,
}

impl Reader<'_> {
    /// The chosen workspaces, and a note if others exist.
    pub(super) fn chosen(&self) -> Result<(Vec<Workspace>, Option<Diagnostic>)> {
        let named = self.settings.named()?;
        if named.is_empty() {
            return self.selected();
        }
        let chosen = self.environments(&named)?;
        // A backend may create a mistyped workspace on first use, so names are checked first.
        let own = || chosen.iter().filter(|(_, access)| access.backend.is_none());
        let known = own().next().map(|(_, first)| self.names(first)).unwrap_or_default();
        own().try_for_each(|(name, access)| self.check_exists(name, access, &known))?;
        let mut downloads = self.workdir.data_dir.clone();
        for (name, access) in &chosen {
            let Some(backend) = &access.backend else { continue };
            let initialised = self.engine.initialise(access, &downloads);
            initialised.map_err(|error| error.about(format!("backend {name}")))?;
            downloads.clone_from(&backend.data_dir);
        }
        let workspaces = self.load(&chosen)?;
        let note = self.unchecked(known, &workspaces);
        Ok((workspaces, note))
    }

    /// Every workspace of the folder's own backend.
    pub(super) fn all(&self) -> Result<Vec<Workspace>> {
        let mut access = self.settings.access(self.workdir);
        access.workspace = self.settings.named()?.pop().map(|choice| choice.name);
        let names = self.engine.workspaces(&access)?.names;
        let choices: Vec<_> = names.into_iter().map(WorkspaceChoice::named).collect();
        self.load(&self.environments(&choices)?)
    }

    /// The one that the user's own commands reach. Only the engine knows which that is for sure.
    fn selected(&self) -> Result<(Vec<Workspace>, Option<Diagnostic>)> {
        let access = self.settings.access(self.workdir);
        let (list, early) = thread::scope(|scope| {
            let pull = || self.engine.state(&access);
            let early = (!self.engine.is_terragrunt()).then(|| scope.spawn(pull));
            (self.engine.workspaces(&access), early.and_then(|thread| thread.join().ok()))
        });
        let state = early.unwrap_or_else(|| self.engine.state(&access))?;
        // Some credentials may read one workspace and not list the others.
        let list = list.unwrap_or_default();
        let name = list.selected.or_else(|| self.workdir.selected_workspace());
        let name = name.unwrap_or(DEFAULT_WORKSPACE.into());
        let workspaces = vec![Workspace { name, state, access }];
        let note = self.unchecked(list.names, &workspaces);
        Ok((workspaces, note))
    }

    fn environments(&self, choices: &[WorkspaceChoice]) -> Result<Vec<(String, StateAccess)>> {
        let access = |choice| self.settings.environment_of(choice, self.workdir, self.scratch);
        choices.iter().map(|choice| Ok((choice.name.clone(), access(choice)?))).collect()
    }

    fn load(&self, chosen: &[(String, StateAccess)]) -> Result<Vec<Workspace>> {
        self.engine.side_by_side(chosen, |(name, access)| {
            let state = self.engine.state(access)?;
            Ok(Workspace { name: name.clone(), state, access: access.clone() })
        })
    }

    /// Empty if they cannot be listed.
    fn names(&self, access: &StateAccess) -> Vec<String> {
        self.engine.workspaces(access).unwrap_or_default().names
    }

    fn check_exists(&self, name: &str, access: &StateAccess, known: &[String]) -> Result<()> {
        let has = |names: &[String]| names.iter().any(|known| known == name);
        // A `cloud` block with no `workspaces` lists only the one that it is asked for.
        let is_unlisted = || self.engine.is_remote(access) && has(&self.names(access));
        if known.is_empty() || name == DEFAULT_WORKSPACE || has(known) || is_unlisted() {
            return Ok(());
        }
        let step = format!("check --workspace and TF_WORKSPACE; there are {}", listed(known));
        Err(Error::new(format!("there is no workspace {name}")).next(step))
    }

    fn unchecked(&self, mut known: Vec<String>, checked: &[Workspace]) -> Option<Diagnostic> {
        known.retain(|name| checked.iter().all(|workspace| workspace.name != *name));
        // The default workspace always exists, and is mostly empty where others are in use.
        let own = &checked.iter().find(|workspace| workspace.access.backend.is_none())?.access;
        let default = StateAccess { workspace: Some(DEFAULT_WORKSPACE.into()), ..own.clone() };
        known.retain(|name| {
            name != DEFAULT_WORKSPACE || matches!(self.engine.state(&default), Ok(Some(_)))
        });
        (!known.is_empty()).then(|| {
            let names = listed(known);
            let message =
                format!("other workspaces share these blocks and were not checked: {names}");
            Diagnostic::new(Code::UncheckedWorkspaces, message)
                .help("add --workspace NAME[=VARFILE] for each")
        })
    }
}
