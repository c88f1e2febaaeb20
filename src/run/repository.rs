//! What one run has of the whole repository: its project, its lock, and the limit on engines.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError, RwLock};

use super::settings::Settings;
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::edit::FileChange;
use crate::engine::{Downloads, Engine, Interrupts, Jobs, Shared};
use crate::error::{Error, Result};
use crate::project::{Project, Root, UnitSource};
use crate::workdir::{Lock, Sharing, Workdir};

pub(crate) struct Repository<'a> {
    pub settings: &'a Settings<'a>,
    /// The folder that the command runs in, which the paths of `project` start from.
    pub workdir: Workdir,
    /// It has the lock and the journal, so that a run in any root sees them.
    pub top: Workdir,
    pub project: Project,
    pub interrupts: Interrupts,
    pub jobs: Jobs,
    pub(super) downloads: Downloads,
    lock: Mutex<Option<(Sharing, Lock)>>,
    modules: RwLock<()>,
}

impl<'a> Repository<'a> {
    /// Takes no lock, and runs no engine.
    pub(crate) fn read(settings: &'a Settings<'a>) -> Result<Self> {
        let workdir = settings.workdir()?;
        let dialect = settings.dialect(&workdir);
        let project = workdir.project(workdir.origin(dialect)?, dialect)?;
        Ok(Self::of(settings, workdir, project))
    }

    /// For saved plans, which may lie in any folder, such as a home with much below it.
    pub(crate) fn read_if_code(settings: &'a Settings<'a>) -> Result<Self> {
        if settings.workdir()?.has_configuration() {
            Self::read(settings)
        } else {
            Self::alone(settings)
        }
    }

    /// Knows of no other folder than the command's own.
    pub(crate) fn alone(settings: &'a Settings<'a>) -> Result<Self> {
        let workdir = settings.workdir()?;
        let dialect = settings.dialect(&workdir);
        let project = workdir.project_alone(workdir.origin(dialect)?, dialect);
        Ok(Self::of(settings, workdir, project))
    }

    fn of(settings: &'a Settings<'a>, workdir: Workdir, project: Project) -> Self {
        let (top, jobs) = (Workdir::at(project.origin().top.clone()), Jobs::new(settings.jobs));
        Self {
            settings,
            workdir,
            top,
            project,
            jobs,
            interrupts: Interrupts::default(),
            downloads: Downloads::default(),
            lock: Mutex::default(),
            modules: RwLock::default(),
        }
    }

    /// A run that changes only its own root shares the repository, so that pipelines can overlap.
    pub(crate) fn lock(&self, sharing: Sharing) -> Result<()> {
        let mut held = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        if held.as_ref().is_none_or(|(have, _)| *have != sharing && sharing == Sharing::Exclusive) {
            let is_here = self.project.origin().top == self.project.origin().here;
            *held = None;
            *held = Some((
                sharing,
                self.top.lock_as(sharing, if is_here { "folder" } else { "repository" })?,
            ));
        }
        Ok(())
    }

    /// For a command that writes in one root with no engine.
    pub(crate) fn lock_for_root(&self, root: &Root) -> Result<Option<Lock>> {
        self.lock(Sharing::WithOtherRoots)?;
        self.lock_root(root, &self.workdir)
    }

    /// The lock of one root. That of the top serves for a root that is the top.
    pub(super) fn lock_root(&self, root: &Root, workdir: &Workdir) -> Result<Option<Lock>> {
        if self.project.origin().absolute(root.dir()) != self.project.origin().top {
            return workdir.lock().map(Some);
        }
        self.lock(Sharing::Exclusive)?;
        let held = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        if held.as_ref().is_some_and(|(_, lock)| lock.is_held()) {
            workdir.clear_leftovers();
        }
        Ok(None)
    }

    /// A plan with temporary blocks in a module has that module to itself.
    pub(super) fn turn_to_plan(&self, writes_to_modules: bool) -> impl Sized + use<'_> {
        (
            writes_to_modules.then(|| self.modules.write()),
            (!writes_to_modules).then(|| self.modules.read()),
        )
    }

    pub(super) fn check_skips(&self) -> Result<()> {
        let own = self.project.origin().name("".as_ref());
        let names = || self.project.roots().iter().map(|root| &root.name).chain([&own]);
        match self.settings.skip.iter().find(|skip| !names().any(|name| skip.is_about(name))) {
            Some(skip) => Err(Error::new(format!("--skip {skip} names no environment"))
                .next("`tfmoved envs` lists their names")),
            None => Ok(()),
        }
    }

    /// Asks Terragrunt for the sources that a unit's files do not spell out. One that it cannot
    /// tell either stays unknown, and so counts as reached by any module.
    pub(crate) fn with_unit_sources(mut self) -> Self {
        let mut units: Vec<_> = self.project.units().iter().collect();
        units.retain(|(dir, unit)| {
            unit.source == UnitSource::Unknown
                && !self.settings.skips_root(&self.project.origin().name(dir))
        });
        let ask = |(dir, _): &(&PathBuf, _)| {
            let root = self.project.root(self.project.view(dir)?);
            let source = self.engine(&root, &self.workdir_of(dir)).ok()?.local_source().ok()?;
            let source = source.map(|source| self.project.origin().relative(&source));
            Some(((*dir).clone(), source.map_or(UnitSource::Remote, UnitSource::Local)))
        };
        let sources: Vec<_> = self.jobs.side_by_side(&units, ask).into_iter().flatten().collect();
        if !sources.is_empty() {
            self.project = self.project.with_unit_sources(sources);
        }
        self
    }

    /// The command's own folder, taken for a root.
    pub(crate) fn own_root(&self) -> Root {
        self.project.root(self.project.subject())
    }

    /// Whether the command's folder shows a state, or its flags name one.
    pub(crate) fn is_in_root(&self) -> bool {
        self.project.has_state(self.project.subject())
            || (!self.settings.workspaces.is_empty() && self.readers().is_empty())
    }

    /// The other roots that read the module in the command's folder.
    pub(crate) fn readers(&self) -> Vec<&Root> {
        let own = self.project.config().module.files.iter().filter(|file| file.kind.is_planned());
        let files: Vec<_> = own.map(|file| self.project.real(&file.path).to_owned()).collect();
        let mut roots = self.project.roots_reached_by(&files);
        roots.retain(|root| root.dir() != Path::new(""));
        roots
    }

    /// A service that brings its own backend leaves no sign of a state in the code.
    pub(crate) fn note_on_stateless(&self, paths: &[PathBuf]) -> Option<Diagnostic> {
        let project = &self.project;
        let reached = project.stateless().filter(|view| project.is_reached(view, paths));
        let names: BTreeSet<_> = reached.map(|view| project.origin().name(&view.dir)).collect();
        let message = format!("this does not cover {}, where no state shows", listed(&names));
        let help = "if it is applied all the same, give it an [[environment]] in tfmoved.toml";
        (!names.is_empty()).then(|| Diagnostic::new(Code::NoState, message).help(help))
    }

    pub(crate) fn workdir_of(&self, dir: &Path) -> Workdir {
        if dir == Path::new("") {
            return self.workdir.clone();
        }
        Workdir::of_another_root(self.project.origin().absolute(dir))
    }

    pub(crate) fn engine(&self, root: &Root, workdir: &Workdir) -> Result<Engine<'_>> {
        let is_own = root.dir() == Path::new("");
        let mut env = root.shared_env();
        if !is_own {
            env.insert("TF_DATA_DIR".into(), workdir.data_dir_setting());
            env.insert("TF_WORKSPACE".into(), String::new());
        }
        let has_source =
            self.project.units().get(root.dir()).is_some_and(|unit| unit.source != UnitSource::Own);
        let choice = match self.settings.engine.as_deref() {
            // `--engine tofu` in a repository with units says what Terragrunt runs.
            Some(core)
                if root.is_unit && !core.contains("terragrunt") && (!is_own || has_source) =>
            {
                env.entry("TG_TF_PATH".into()).or_insert_with(|| core.to_owned());
                None
            }
            Some(wrapper) if wrapper.contains("terragrunt") && !root.is_unit && !is_own => None,
            choice => choice,
        };
        let Self { interrupts, jobs, settings, .. } = self;
        let shared = Shared { interrupts: interrupts.clone(), jobs, progress: settings.progress };
        Engine::find(choice, workdir, env, shared)
    }

    /// Makes every change, or none.
    pub(crate) fn apply(&self, changes: &[FileChange]) -> Result<()> {
        self.interrupts.check()?;
        self.top.apply(&self.within_top(changes))
    }

    pub(super) fn within_top(&self, changes: &[FileChange]) -> Vec<FileChange> {
        let origin = self.project.origin();
        changes
            .iter()
            .map(|it| FileChange { path: origin.within_top(&it.path), ..it.clone() })
            .collect()
    }
}
