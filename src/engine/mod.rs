//! Terraform, OpenTofu or Terragrunt, behind one seam. Nothing here applies or writes a state.

mod access;
mod detect;
mod failure;
mod interrupts;
mod invocation;
mod message;
mod planning;
mod process;
mod rehearsal;
mod remote;
mod subcommands;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{panic, thread};

use foldhash::{HashMap, HashSet};
use serde::Deserialize;

pub(crate) use self::access::{
    Backend, PLAN_FLAG_VARIABLES, StateAccess, StateCopy, flag, inherited_flags, split_flag,
    split_variables,
};
pub(crate) use self::detect::prefers_tofu;
pub(crate) use self::interrupts::Interrupts;
use self::invocation::Subcommand;
pub(crate) use self::message::Message;
use self::planning::Method;
pub(crate) use self::planning::{PlanRequest, Planned, Refresh};
pub(crate) use self::rehearsal::Arrival;
pub(crate) use self::subcommands::DEFAULT_WORKSPACE;
use crate::error::{Error, Result};
use crate::input;
use crate::syntax::Dialect;
use crate::values::Secrets;
use crate::workdir::Workdir;

/// Tells the user what is taking time.
pub(crate) type Progress<'a> = &'a (dyn Fn(&str) + Sync);

#[derive(Deserialize)]
struct TerragruntInfo {
    terraform_binary: String,
    working_dir: PathBuf,
}

pub(crate) struct Engine<'a> {
    /// As the user would type it.
    pub name: String,
    program: PathBuf,
    workdir: Workdir,
    interrupts: Interrupts,
    progress: Progress<'a>,
    terragrunt: Option<OnceLock<Result<TerragruntInfo>>>,
    /// How often `get` or `init` has been run, or `None` if neither may be.
    set_ups: Mutex<Option<usize>>,
    /// The subcommands that refuse `-var`.
    without_variables: Mutex<HashSet<Subcommand>>,
    /// Where the first way to plan turned out wrong, the right one.
    methods: Mutex<HashMap<StateAccess, Method>>,
    /// Everything seen so far that its messages must not show.
    secrets: Mutex<Secrets>,
    plans: AtomicUsize,
}

impl<'a> Engine<'a> {
    pub(crate) fn find(
        choice: Option<&str>,
        workdir: &Workdir,
        interrupts: Interrupts,
        progress: Progress<'a>,
    ) -> Result<Self> {
        let (name, program) = detect::program(choice, &workdir.root)?;
        let is_terraform = is_called(&program, "terraform");
        let without_variables = is_terraform.then_some(Subcommand::WorkspaceList);
        Ok(Self {
            terragrunt: is_called(&program, "terragrunt").then(OnceLock::new),
            name,
            program,
            workdir: workdir.clone(),
            interrupts,
            progress,
            set_ups: Mutex::new(Some(0)),
            without_variables: Mutex::new(without_variables.into_iter().collect()),
            methods: Mutex::default(),
            secrets: Mutex::default(),
            plans: AtomicUsize::new(0),
        })
    }

    /// Makes a folder that is not initialised an error, instead of initialising it.
    pub(crate) fn never_initialise(&self) {
        *locked(&self.set_ups) = None;
    }

    pub(crate) fn plans_made(&self) -> usize {
        self.plans.load(Ordering::Relaxed)
    }

    pub(crate) fn keep_secret(&self, add: impl FnOnce(&mut Secrets)) {
        add(&mut locked(&self.secrets));
    }

    /// Runs independent calls at once, a few at a time.
    pub(crate) fn side_by_side<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let at_once = if self.is_terragrunt() { 1 } else { 4 };
        let (work, mut results) = (&work, Vec::new());
        for batch in items.chunks(at_once) {
            let outcomes: Vec<_> = thread::scope(|scope| {
                let running: Vec<_> = batch.iter().map(|item| scope.spawn(|| work(item))).collect();
                running.into_iter().map(thread::ScopedJoinHandle::join).collect()
            });
            for outcome in outcomes {
                results.push(outcome.unwrap_or_else(|cause| panic::resume_unwind(cause))?);
            }
        }
        Ok(results)
    }

    /// Terragrunt copies the sources on every call, so its calls cannot overlap.
    pub(crate) fn is_terragrunt(&self) -> bool {
        self.terragrunt.is_some()
    }

    fn terragrunt_info(&self) -> Result<Option<&TerragruntInfo>> {
        let ask = || {
            let mut command = Command::new(&self.program);
            command.args(["info", "print", "--non-interactive"]).current_dir(&self.workdir.root);
            let output = self.succeed(&mut command, "info print", None)?;
            input::find(&String::from_utf8_lossy(&output), "Terragrunt's settings", |_| true)
        };
        self.terragrunt
            .as_ref()
            .map(|info| info.get_or_init(ask).as_ref().map_err(Error::clone))
            .transpose()
    }

    /// Where the engine reads the configuration: under Terragrunt, a copy in its cache.
    pub(crate) fn sources(&self) -> Result<Workdir> {
        let cache = self.terragrunt_info()?.map(|info| Workdir::at(info.working_dir.clone()));
        Ok(cache.unwrap_or_else(|| self.workdir.clone()))
    }

    /// The folder of a Terragrunt unit's source, relative to the unit, if it is a local path.
    pub(crate) fn local_source(&self) -> Result<Option<PathBuf>> {
        if !self.is_terragrunt() {
            return Ok(None);
        }
        let mut command = Command::new(&self.program);
        command.args(["render", "--json", "--non-interactive"]).current_dir(&self.workdir.root);
        let output = self.succeed(&mut command, "render", None)?;
        let unit: serde_json::Value =
            input::find(&String::from_utf8_lossy(&output), "Terragrunt's settings", |_| true)?;
        let source =
            unit["terraform"]["source"].as_str().map(|source| self.workdir.root.join(source));
        let real = |dir: &Path| std::fs::canonicalize(dir).ok();
        let relative = source
            .and_then(|source| pathdiff::diff_paths(real(&source)?, real(&self.workdir.root)?));
        Ok(relative.filter(|path| *path != Path::new("")))
    }

    /// Terraform or OpenTofu itself, as the user would type it.
    pub(crate) fn core(&self) -> Result<&str> {
        Ok(self.terragrunt_info()?.map_or(&self.name, |info| &info.terraform_binary))
    }

    pub(crate) fn dialect(&self) -> Result<Dialect> {
        let core = Path::new(self.core()?);
        let is_unclear =
            !is_called(core, "terraform") && detect::has_tofu_files(&self.workdir.root);
        let version = || self.succeed(Command::new(core).arg("version"), "version", None);
        let is_tofu =
            is_called(core, "tofu") || (is_unclear && version()?.starts_with(b"OpenTofu"));
        Ok(if is_tofu { Dialect::OpenTofu } else { Dialect::Terraform })
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn is_called(program: &Path, product: &str) -> bool {
    program.file_name().is_some_and(|name| name.to_string_lossy().to_lowercase().contains(product))
}
