//! One run in one root module, with an engine: the lock, and speculative plans.

use std::env;
use std::path::Path;

use foldhash::HashSet;

use super::settings::Settings;
use super::workspaces::{Reader, Workspace};
use crate::address::Address;
use crate::diagnostic::{Code, Diagnostic};
use crate::emitter::{LocalModule, Placed, render};
use crate::engine::{Engine, Interrupts, Message, PlanRequest, Planned, Refresh};
use crate::error::{Error, Result};
use crate::moves::{Statement, implied_target};
use crate::plan::Plan;
use crate::semantic::Config;
use crate::state::State;
use crate::workdir::{Lock, Temporary, Workdir, sweep};

pub(crate) struct Session<'a> {
    pub workdir: Workdir,
    pub engine: Engine<'a>,
    pub interrupts: Interrupts,
    pub scratch: tempfile::TempDir,
    pub settings: &'a Settings<'a>,
    /// The module that gets the blocks which it can ship, so that plans prove them in place.
    module_for_blocks: Option<LocalModule>,
    _lock: Lock,
}

impl<'a> Session<'a> {
    pub(crate) fn open(settings: &'a Settings<'a>) -> Result<Self> {
        let workdir = settings.workdir()?;
        let interrupts = Interrupts::catch()?;
        let engine = Engine::find(
            settings.engine.as_deref(),
            &workdir,
            interrupts.clone(),
            settings.progress,
        )?;
        let lock = workdir.lock()?;
        let session = Self {
            scratch: workdir.scratch()?,
            workdir,
            engine,
            interrupts,
            settings,
            module_for_blocks: None,
            _lock: lock,
        };
        session.recover()?;
        Ok(session)
    }

    /// For the commands that plan.
    pub(crate) fn open_for_planning(settings: &'a Settings<'a>) -> Result<Self> {
        settings.check_plan_is_whole()?;
        let session = Self::open(settings)?;
        if !session.engine.is_terragrunt() && !session.workdir.has_configuration() {
            let cause = format!("there are no .tf files in {}", session.workdir.root.display());
            let step = "run it in a root module, name one with -C DIR, or pass a saved --plan";
            return Err(Error::new(cause).next(step));
        }
        Ok(session)
    }

    pub(crate) fn with_blocks_in(self, module_for_blocks: Option<LocalModule>) -> Self {
        Self { module_for_blocks, ..self }
    }

    /// Runs independent engine calls at once, a few at a time.
    pub(crate) fn side_by_side<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.engine.side_by_side(items, work)
    }

    /// The chosen workspaces with their states, and a note if others exist.
    pub(crate) fn workspaces(&self) -> Result<(Vec<Workspace>, Option<Diagnostic>)> {
        self.reader().chosen()
    }

    pub(crate) fn all_workspaces(&self) -> Result<Vec<Workspace>> {
        self.reader().all()
    }

    fn reader(&self) -> Reader<'_> {
        let Self { engine, settings, workdir, scratch, .. } = self;
        Reader { engine, settings, workdir, scratch: scratch.path() }
    }

    /// Where the engine reads the configuration: under Terragrunt, a copy in its cache.
    pub(crate) fn sources(&self) -> Result<Workdir> {
        let mut sources = self.engine.sources()?;
        let first = self.settings.workspaces.first();
        if let Some(data_dir) = first.and_then(|choice| choice.data_dir(self.scratch.path())) {
            sources.data_dir = data_dir;
        }
        Ok(sources)
    }

    /// The configuration as the engine sees it. Call it after the engine has run once.
    pub(crate) fn config(&self) -> Result<Config> {
        let config = self.sources()?.config(self.engine.dialect()?)?;
        self.hide_sensitive_variables(&config);
        for (_, module) in config.modules() {
            sweep(&self.workdir.root.join(&module.dir));
        }
        Ok(config)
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
        let candidates = self.temporary_files(blocks)?;
        let refresh = refresh.min(self.settings.refresh);
        let request = PlanRequest {
            access: &workspace.access,
            arguments: &self.settings.other_plan_arguments(),
            refresh,
            scratch: self.scratch.path(),
        };
        let planned = self.engine.plan(&request, purpose);
        if self.engine.is_terragrunt() {
            sweep(&self.engine.sources()?.root);
        }
        drop(candidates);
        let mut planned = planned?;
        if let (Some(plan), Some(state)) = (&mut planned.plan, &workspace.state)
            && !plan.engine_has_blocks()
        {
            plan.record_moves(silent_moves(plan, state));
        }
        Ok(planned)
    }

    fn temporary_files(&self, blocks: &[Statement]) -> Result<Vec<Temporary>> {
        let write = |dir: &Path, blocks: &[Statement]| {
            (!blocks.is_empty()).then(|| self.workdir.temporary(dir, &render(blocks, "\n")))
        };
        let Some(module) = &self.module_for_blocks else {
            return write(Path::new(""), blocks).into_iter().collect();
        };
        let Placed { inside, in_root } = module.place(blocks);
        write(module.dir(), &inside).into_iter().chain(write(Path::new(""), &in_root)).collect()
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
