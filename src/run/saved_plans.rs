//! `--plan`: plans that were made elsewhere.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::settings::{Settings, WorkspaceChoice};
use super::workspaces::Workspace;
use crate::engine::{Engine, Interrupts, Jobs, Shared, StateAccess};
use crate::error::{Error, Result};
use crate::input;
use crate::plan::Plan;
use crate::workdir::Workdir;

impl Settings<'_> {
    /// Each plan with its workspace. Where that is not known, the file lends its name.
    pub(crate) fn saved_plans(
        &self,
        workdir: &Workdir,
        paths: &[PathBuf],
    ) -> Result<Vec<(Workspace, Plan)>> {
        let chosen = self.chosen(workdir)?;
        let are_named = chosen.len() == paths.len();
        if !are_named && !self.workspaces.is_empty() {
            return Err(Error::new("--workspace and --plan are given a different number of times")
                .next("give one --workspace for each --plan, or none"));
        }
        let mut plans = Vec::new();
        for (path, choice) in paths.iter().zip(chosen.iter().cycle()) {
            let name = if are_named { choice.name.clone() } else { path.display().to_string() };
            let workspace = Workspace { name, ..self.offline_workspace(workdir, choice) };
            plans.push((workspace, self.read(workdir, path, choice)?));
        }
        Ok(plans)
    }

    /// A workspace whose state no engine has read.
    pub(crate) fn offline_workspace(
        &self,
        workdir: &Workdir,
        choice: &WorkspaceChoice,
    ) -> Workspace {
        let variables = self.variables(workdir, choice.var_file.as_deref());
        let access = StateAccess { variables, ..StateAccess::default() };
        Workspace {
            name: choice.name.clone(),
            state: None,
            access,
            environment: None,
            is_chosen: true,
        }
    }

    /// [`Self::saved_plans`] for the commands that take one plan.
    pub(crate) fn saved_plan(&self, workdir: &Workdir, path: &Path) -> Result<(Workspace, Plan)> {
        Ok(self.saved_plans(workdir, &[path.to_owned()])?.swap_remove(0))
    }

    fn read(&self, workdir: &Workdir, path: &Path, choice: &WorkspaceChoice) -> Result<Plan> {
        let mut source = workdir.open_input(path)?;
        if path == Path::new("-") {
            return Plan::read(source).map_err(|error| error.about("standard input"));
        }
        let start = input::start_of(&mut source).map_err(|error| error.about(path.display()))?;
        let plan = if input::needs_engine(&start) {
            self.show(workdir, path, choice).map_err(|error| {
                let command = format!("terraform show -json {} > plan.json", path.display());
                error
                    .about("this is a binary plan, which only the engine can read")
                    .next(format!("where it was made, run: {command}"))
            })
        } else {
            Plan::read(start.as_slice().chain(source))
        };
        plan.map_err(|error| error.about(path.display()))
    }

    fn show(&self, workdir: &Workdir, path: &Path, choice: &WorkspaceChoice) -> Result<Plan> {
        let _step = self.progress.start("Reading the plan file");
        // A plan file holds its own state, so any backend that is initialised can show it.
        let is_named = !self.workspaces.is_empty() && choice.backend_config.is_none();
        let access = StateAccess {
            workspace: is_named.then(|| choice.name.clone()),
            variables: self.variables(workdir, choice.var_file.as_deref()),
            init_flags: self.init_flags.clone(),
            ..StateAccess::default()
        };
        let jobs = Jobs::new(self.jobs);
        let shared =
            Shared { interrupts: Interrupts::catch()?, jobs: &jobs, progress: self.progress };
        Engine::find(self.engine.as_deref(), workdir, <_>::default(), shared)?
            .show(&access, &workdir.locate(path))
    }
}
