//! The workspaces of a run: their states, their plan arguments, and which others exist.

use std::ffi::OsString;
use std::thread;

use super::session::Session;
use super::settings::{Settings, WorkspaceChoice};
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::error::{Error, Result};
use crate::state::State;

const DEFAULT: &str = "default";

pub(crate) struct Workspace {
    pub name: String,
    /// `None` if it has none, or if the plan came from a file.
    pub state: Option<State>,
    /// For `plan`.
    pub arguments: Vec<OsString>,
}

impl Workspace {
    pub(crate) fn of_saved_plan(name: String) -> Self {
        Self { name, state: None, arguments: Vec::new() }
    }

    pub(crate) fn require_state(&self) -> Result<&State> {
        self.state.as_ref().ok_or_else(|| {
            let step = "check the folder, the backend and the workspace; \
                        if nothing was ever applied, nothing needs moving";
            Error::new(format!("there is no state in workspace {}", self.name)).next(step)
        })
    }
}

impl Session<'_> {
    /// The chosen workspaces with their states, and a note if others exist.
    pub(crate) fn workspaces(&self) -> Result<(Vec<Workspace>, Option<Diagnostic>)> {
        let chosen = self.settings.chosen(&self.workdir)?;
        // A backend may create a mistyped workspace on first use, so names are checked first.
        let can_load_early =
            chosen.iter().all(|choice| choice.name == DEFAULT) && !self.engine.is_terragrunt();
        let (known, early) = thread::scope(|scope| {
            let early = can_load_early.then(|| scope.spawn(|| self.load(&chosen)));
            (self.engine.workspaces(), early.and_then(|thread| thread.join().ok()))
        });
        // Some credentials may read one workspace and not list the others.
        let known = known.unwrap_or_default();
        let exists = |name: &String| known.is_empty() || name == DEFAULT || known.contains(name);
        if let Some(typo) = chosen.iter().find(|choice| !exists(&choice.name)) {
            let step = format!("check --workspace and TF_WORKSPACE; there are {}", listed(&known));
            return Err(Error::new(format!("there is no workspace {}", typo.name)).next(step));
        }
        let workspaces = early.unwrap_or_else(|| self.load(&chosen))?;
        Ok((workspaces, self.unchecked(known, &chosen)))
    }

    fn unchecked(&self, mut known: Vec<String>, chosen: &[WorkspaceChoice]) -> Option<Diagnostic> {
        known.retain(|name| chosen.iter().all(|choice| choice.name != *name));
        // The default workspace always exists, and is mostly empty where others are in use.
        known.retain(|name| name != DEFAULT || matches!(self.engine.state(name), Ok(Some(_))));
        (!known.is_empty()).then(|| {
            let names = listed(known);
            let message =
                format!("other workspaces share these blocks and were not checked: {names}");
            Diagnostic::new(Code::UncheckedWorkspaces, message)
                .help("add --workspace NAME[=VARFILE] for each")
        })
    }

    pub(crate) fn load(&self, chosen: &[WorkspaceChoice]) -> Result<Vec<Workspace>> {
        self.side_by_side(chosen, |choice| {
            Ok(Workspace {
                name: choice.name.clone(),
                state: self.engine.state(&choice.name)?,
                arguments: self.plan_arguments(choice),
            })
        })
    }

    fn plan_arguments(&self, choice: &WorkspaceChoice) -> Vec<OsString> {
        let Settings { var_files, vars, plan_arguments, .. } = self.settings;
        let files = var_files.iter().chain(&choice.var_file).map(|path| {
            OsString::from_iter(["-var-file=".as_ref(), self.workdir.locate(path).as_os_str()])
        });
        let vars = vars.iter().map(|var| format!("-var={var}").into());
        files.chain(vars).chain(plan_arguments.iter().cloned()).collect()
    }
}
