//! Runs Terraform, OpenTofu or Terragrunt. Nothing here applies or writes a state.

mod access;
mod detect;
mod downloads;
mod failure;
mod interrupts;
mod invocation;
mod jobs;
mod message;
mod planning;
mod process;
mod rehearsal;
mod remote;
mod schema;
mod subcommands;
mod terragrunt;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::{HashMap, HashSet};

pub(crate) use self::access::{
    Backend, PLAN_FLAG_VARIABLES, StateAccess, StateCopy, backend_config, flag, inherited_flags,
    inherited_init_flags, split_flag, split_variables,
};
pub(crate) use self::detect::prefers_tofu;
pub(crate) use self::downloads::Downloads;
pub(crate) use self::interrupts::Interrupts;
use self::invocation::Subcommand;
pub(crate) use self::jobs::Jobs;
pub(crate) use self::message::Message;
use self::planning::Method;
pub(crate) use self::planning::{PlanRequest, Planned, Refresh};
pub(crate) use self::rehearsal::Arrival;
pub(crate) use self::subcommands::WorkspaceList;
use self::terragrunt::Terragrunt;
use crate::error::Result;
use crate::syntax::Dialect;
use crate::values::Secrets;
use crate::workdir::Workdir;

/// Tells the user what is going on.
pub(crate) trait Progress: Sync {
    /// A step that takes time. It ends when the result is dropped.
    fn start(&self, step: &str) -> Box<dyn Send>;

    /// Something that has to stay on the screen.
    fn announce(&self, news: &str);
}

/// What all the engines of a run share.
pub(crate) struct Shared<'a> {
    pub interrupts: Interrupts,
    pub jobs: &'a Jobs,
    pub progress: &'a dyn Progress,
}

pub(crate) struct Engine<'a> {
    /// As the user would type it.
    pub name: String,
    program: PathBuf,
    workdir: Workdir,
    interrupts: Interrupts,
    jobs: &'a Jobs,
    progress: &'a dyn Progress,
    /// For every call, whichever state it is about.
    env: BTreeMap<String, String>,
    terragrunt: Option<Terragrunt>,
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
        env: BTreeMap<String, String>,
        Shared { interrupts, jobs, progress }: Shared<'a>,
    ) -> Result<Self> {
        let (name, program) = detect::program(choice, &workdir.root)?;
        let is_terraform = is_called(&program, "terraform");
        let without_variables = is_terraform.then_some(Subcommand::WorkspaceList);
        Ok(Self {
            terragrunt: is_called(&program, "terragrunt").then(Terragrunt::default),
            name,
            program,
            workdir: workdir.clone(),
            interrupts,
            jobs,
            progress,
            env,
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

    /// Shows a step for as long as the result is kept.
    fn step(&self, access: &StateAccess, step: &str) -> Box<dyn Send> {
        match &access.label {
            Some(label) => self.progress.start(&format!("{label}: {step}")),
            None => self.progress.start(step),
        }
    }

    /// Where the engine reads the configuration: under Terragrunt, a copy in its cache.
    pub(crate) fn sources(&self) -> Result<Workdir> {
        let cache = self.unit_settings()?.map(|info| Workdir::at(info.working_dir.clone()));
        Ok(cache.unwrap_or_else(|| self.workdir.clone()))
    }

    /// Terraform or OpenTofu itself, as the user would type it.
    pub(crate) fn core(&self) -> Result<&str> {
        Ok(self.unit_settings()?.map_or(&self.name, |info| &info.terraform_binary))
    }

    pub(crate) fn dialect(&self) -> Result<Dialect> {
        let core = Path::new(self.core()?);
        let is_unclear =
            !is_called(core, "terraform") && detect::has_tofu_files(&self.workdir.root);
        let version = || {
            self.succeed(
                Command::new(core).arg("version").current_dir(&self.workdir.root),
                "version",
                None,
            )
        };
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
