//! One root with its engine: its lock, its backends, and speculative plans.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use foldhash::HashSet;

use super::backends::RootBackend;
use super::provider_sources::SourceChange;
use super::repository::Repository;
use super::settings::{Purpose, Settings, inherited_inputs, inputs_of_flags};
use super::stand_in::StandIns;
use super::workspaces::Workspace;
use crate::address::Address;
use crate::diagnostic::{Code, Diagnostic};
use crate::emitter::{PlacedBlocks, Placement, render};
use crate::engine::{Engine, Interrupts, Message, PlanRequest, Planned, Refresh};
use crate::error::{Error, Result};
use crate::moves::{Statement, implied_target};
use crate::plan::Plan;
use crate::project::Root;
use crate::semantic::Config;
use crate::semantic::eval::Inputs;
use crate::state::State;
use crate::workdir::{Initialisation, Lock, Temporary, Workdir, sweep};

pub(crate) struct Session<'a> {
    pub repository: &'a Repository<'a>,
    pub root: Root,
    pub settings: Settings<'a>,
    pub workdir: Workdir,
    pub engine: Engine<'a>,
    pub interrupts: Interrupts,
    pub scratch: tempfile::TempDir,
    pub(super) stand_ins: StandIns,
    pub(super) backends: Vec<RootBackend>,
    /// The data folder whose providers and modules the next backend reuses.
    pub(super) downloads: Mutex<PathBuf>,
    /// The modules that get the blocks which they can ship, so that plans prove them in place.
    pub placement: Placement,
    initialisation: Option<Initialisation>,
    _lock: Option<Lock>,
}

impl<'a> Session<'a> {
    pub(crate) fn open(
        repository: &'a Repository<'a>,
        root: Root,
        settings: Settings<'a>,
    ) -> Result<Self> {
        let (workdir, is_own) = (repository.workdir_of(root.dir()), root.dir() == Path::new(""));
        let engine = repository.engine(&root, &workdir)?;
        let lock = repository.lock_root(&root, &workdir)?;
        if settings.purpose == Purpose::Plan
            && !engine.is_terragrunt()
            && !workdir.has_configuration()
        {
            let cause = format!("there are no .tf files in {}", workdir.root.display());
            let step = "run it in a root module, name one with -C DIR, add --recursive, or pass a saved --plan";
            return Err(Error::new(cause).next(step));
        }
        if settings.purpose == Purpose::Snapshot && is_own {
            engine.never_initialise();
        }
        // A killed run may have left blocks in a module too.
        for (_, module) in root.view.config.modules().iter().filter(|(calls, _)| !calls.is_empty())
        {
            sweep(&repository.workdir.root.join(&module.dir));
        }
        let scratch = workdir.scratch()?;
        Ok(Self {
            backends: RootBackend::all(&root, &settings, &workdir, scratch.path())?,
            stand_ins: StandIns::new(scratch.path()),
            downloads: Mutex::new(workdir.data_dir.clone()),
            initialisation: (!is_own).then(|| workdir.passing_initialisation()),
            interrupts: repository.interrupts.clone(),
            placement: Placement::default(),
            _lock: lock,
            repository,
            root,
            settings,
            workdir,
            engine,
            scratch,
        })
    }

    /// Leaves the lock file to the caller, who is going to put it back.
    pub(super) fn leave_lock_file(&mut self) {
        self.initialisation.iter_mut().for_each(Initialisation::keep_lock_file);
    }

    /// Whether the folder is initialised for this run alone.
    pub(super) fn is_passing_through(&self) -> bool {
        !self.engine.is_terragrunt()
            && self.initialisation.as_ref().is_some_and(Initialisation::is_needed)
    }

    /// Runs independent engine calls at once.
    pub(crate) fn side_by_side<'t, T: Sync, R: Send>(
        &self,
        items: &'t [T],
        work: impl Fn(&'t T) -> R + Sync,
    ) -> Vec<R> {
        if self.engine.is_terragrunt() || self.stand_ins.are_in_use() {
            return items.iter().map(work).collect();
        }
        self.repository.jobs.side_by_side(items, work)
    }

    /// Where the engine reads the configuration: under Terragrunt, a copy in its cache.
    pub(crate) fn sources(&self) -> Result<Workdir> {
        let mut sources = self.engine.sources()?;
        let is_ready =
            |backend: &&RootBackend| backend.initialised.get().is_some_and(Result::is_ok);
        if let Some(private) =
            self.backends.iter().filter(is_ready).find_map(|it| it.private.as_ref())
        {
            sources.data_dir.clone_from(&private.data_dir);
        }
        Ok(sources)
    }

    /// The configuration as the engine sees it. Call it after the engine has run once.
    pub(crate) fn config(&self) -> Result<Config> {
        let config = self.sources()?.config(self.engine.dialect()?)?;
        self.hide_sensitive_variables(&config);
        Ok(config)
    }

    /// The values of a workspace's variables, as far as files, flags and the shell give them.
    pub(super) fn inputs(&self, workspace: &Workspace) -> Option<Inputs> {
        let mut inputs = self.repository.project.inputs(workspace.environment.as_ref()?).ok()?;
        inputs.add_missing(inherited_inputs());
        inputs.extend(inputs_of_flags(&workspace.access.variables, &self.workdir).ok()?);
        Some(inputs)
    }

    /// A plan that fails early leaves nothing else to learn these secrets from.
    fn hide_sensitive_variables(&self, config: &Config) {
        let hide = |name: &str, value: &str| {
            if config.module.is_sensitive(name) {
                self.engine.keep_secret(|secrets| secrets.add_text(value));
            }
        };
        for (name, value) in self.settings.vars.iter().filter_map(|var| var.split_once('=')) {
            hide(name, value);
        }
        for (name, value) in self.root.known_environments().iter().flat_map(|own| &own.env) {
            name.strip_prefix("TF_VAR_").into_iter().for_each(|name| hide(name, value));
        }
        for (name, value) in env::vars_os() {
            if let Some(name) = name.to_string_lossy().strip_prefix("TF_VAR_") {
                hide(name, &value.to_string_lossy());
            }
        }
    }

    /// Fails if the user edited the configuration after it was planned.
    pub(crate) fn check_unchanged(&self, config: &Config) -> Result<()> {
        self.interrupts.check()?;
        self.sources()?.check_unchanged(config, self.engine.dialect()?)
    }

    /// Plans in the real folder, with `blocks` in a temporary file.
    pub(crate) fn plan(
        &self,
        workspace: &Workspace,
        blocks: &[Statement],
        refresh: Refresh,
        purpose: &str,
    ) -> Result<Planned> {
        let placed = self.placement.place(blocks);
        let _turn = self.repository.turn_to_plan(!placed.in_modules.is_empty());
        let candidates = self.temporary_files(&placed)?;
        let (access, overrides) = self.stand_ins.apply_to(&workspace.name, &workspace.access);
        let _overrides =
            overrides.map(|text| self.workdir.temporary_override(&text)).transpose()?;
        let refresh = refresh.min(self.settings.refresh);
        let request = PlanRequest {
            access: &access,
            arguments: &self.settings.other_plan_arguments(),
            refresh,
            scratch: self.scratch.path(),
        };
        let planned = self.engine.plan(&request, purpose);
        if self.engine.is_terragrunt() {
            sweep(&self.engine.sources()?.root);
        }
        drop(candidates);
        let mut planned = planned.map_err(|failure| {
            SourceChange::explain(failure, workspace.state.as_ref(), &self.root.view.config)
        })?;
        if let (Some(plan), Some(state)) = (&mut planned.plan, &workspace.state)
            && !plan.engine_has_blocks()
        {
            plan.record_moves(silent_moves(plan, state));
        }
        Ok(planned)
    }

    /// Makes the plans of a workspace start from no objects, and leave its backend alone.
    pub(super) fn start_empty(&self, workspace: &Workspace) -> Result<()> {
        self.stand_ins.start_empty(&workspace.name);
        let (access, overrides) = self.stand_ins.apply_to(&workspace.name, &workspace.access);
        let _overrides = self.workdir.temporary_override(&overrides.unwrap_or_default())?;
        self.engine.initialise(&access, &self.sources()?.data_dir)
    }

    fn temporary_files(&self, placed: &PlacedBlocks<'_>) -> Result<Vec<Temporary>> {
        let in_modules = placed.in_modules.iter().map(|(module, blocks)| (module.dir(), blocks));
        let all = in_modules.chain([(self.root.dir(), &placed.in_root)]);
        let all = all.filter(|(_, blocks)| !blocks.is_empty());
        all.map(|(dir, blocks)| self.repository.workdir.temporary(dir, &render(blocks, "\n")))
            .collect()
    }

    /// A plan that has to succeed.
    pub(crate) fn clean_plan(
        &self,
        workspace: &Workspace,
        blocks: &[Statement],
        refresh: Refresh,
        purpose: &str,
    ) -> Result<Plan> {
        let Planned { plan, errors } = self.plan(workspace, blocks, refresh, purpose)?;
        plan.filter(|_| errors.is_empty()).ok_or_else(|| self.engine.failure("plan", &errors))
    }

    /// The engine's errors from a plan that failed part way, as findings.
    pub(crate) fn findings(&self, errors: &[Message]) -> Vec<Diagnostic> {
        errors
            .iter()
            .take(3)
            .map(|error| Diagnostic::new(Code::EngineError, self.engine.quote(error)))
            .collect()
    }
}

/// An engine without blocks drops or adds `[0]` unasked too, but has no field to report it in.
fn silent_moves(plan: &Plan, state: &State) -> Vec<(Address, Address)> {
    let stored: HashSet<_> = state.live().map(|object| &object.address).collect();
    let implied = stored.iter().filter_map(|&from| Some((from.clone(), implied_target(from)?)));
    implied
        .filter(|(from, to)| !stored.contains(to) && plan.change(from.path()).is_none())
        .collect()
}
