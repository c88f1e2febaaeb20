//! The root modules that `--also` names.

use std::path::{Path, PathBuf};

use super::repository::Repository;
use super::session::Session;
use super::settings::Settings;
use super::states::Reading;
use super::workspaces::Workspace;
use crate::engine::{Planned, Refresh};
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::project::Root;
use crate::syntax::display_path;
use crate::workdir::io_error;

/// Where another root module is, and how to run the engine there.
pub(crate) struct OtherSettings<'a> {
    /// As reports and scripts spell it.
    pub dir: String,
    repository: &'a Repository<'a>,
    root: Root,
    settings: Settings<'a>,
}

impl<'a> OtherSettings<'a> {
    /// Variables and plan arguments are for the first root alone: another would reject them.
    pub(crate) fn of(repository: &'a Repository<'a>, dir: &Path) -> Result<Self> {
        let (first, project) = (repository.settings, &repository.project);
        let workdir = first.workdir()?;
        let located = workdir.locate(dir);
        if std::fs::canonicalize(&located).ok() == std::fs::canonicalize(&workdir.root).ok() {
            let error = Error::new("this is the root module itself").about(dir.display());
            return Err(error.next("give --also another one"));
        }
        let shown = display_path(if workdir.root.join(dir).exists() { dir } else { &located });
        let mut settings = Settings {
            dir: located,
            var_files: Vec::new(),
            vars: Vec::new(),
            plan_arguments: Vec::new(),
            ..first.clone()
        };
        settings.workspaces.iter_mut().for_each(|choice| choice.var_file = None);
        // The first root's file would lead to the first root's state.
        let is_foreign = |config: &&String| {
            Path::new(config).is_absolute() || !settings.dir.join(config).is_file()
        };
        if let Some(config) =
            settings.workspaces.iter().flat_map(|it| &it.backend_config).find(is_foreign)
        {
            let error = Error::new(format!("this root module has no {config} of its own"));
            return Err(error
                .about(shown)
                .next("with --also, give --backend a relative path that each root has"));
        }
        let real = std::fs::canonicalize(&settings.dir)
            .map_err(|e| io_error("open the folder", dir, &e).about(&shown))?;
        let root = project.root(&project.view_of(&project.origin().relative(&real)));
        Ok(Self { dir: shown, repository, root, settings })
    }

    pub(super) fn open(&self) -> Result<(Session<'_>, Workspace)> {
        let session = Session::open(self.repository, self.root.clone(), self.settings.clone())?;
        match session.chosen()?.pop() {
            Some(Reading::Read(workspace)) => Ok((session, workspace)),
            _ => Err(Error::new("it has several states, and none is selected")
                .next("name one with --workspace or --backend")),
        }
    }

    /// Its plan as it stands, which is partial if it failed part way.
    pub(crate) fn plan(&self) -> Result<Plan> {
        let plan = || {
            let (session, workspace) = self.open()?;
            let Planned { plan, errors } =
                session.plan(&workspace, &[], Refresh::Yes, &format!("in {}", self.dir))?;
            plan.ok_or_else(|| session.engine.failure("plan", &errors))
        };
        plan().map_err(|error| error.about(&self.dir))
    }
}

/// Each root has a state for each workspace, and only one of each is compared.
pub(crate) fn check_one_workspace(also: &[PathBuf], workspaces: usize) -> Result<()> {
    if also.is_empty() || workspaces == 1 {
        return Ok(());
    }
    Err(Error::new("--also works on one workspace at a time").next("run it once for each"))
}
