//! Terraform, OpenTofu or Terragrunt, behind one seam. Nothing here applies or writes a state.

mod detect;
mod events;
mod invocation;
mod process;
mod rehearsal;
mod subcommands;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use serde::Deserialize;

pub(crate) use self::detect::prefers_tofu;
pub(crate) use self::events::Message;
pub(crate) use self::process::Interrupts;
pub(crate) use self::rehearsal::Arrival;
pub(crate) use self::subcommands::{PlanRequest, Planned, Refresh};
use crate::error::{Error, Result};
use crate::input;
use crate::values::Secrets;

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
    dir: PathBuf,
    interrupts: Interrupts,
    progress: Progress<'a>,
    terragrunt: Option<OnceLock<Result<TerragruntInfo>>>,
    /// The set-up commands that have been run, or `None` if none may be.
    prepared: Mutex<Option<Vec<&'static str>>>,
    /// Everything seen so far that its messages must not show.
    secrets: Mutex<Secrets>,
    plans: AtomicUsize,
}

impl<'a> Engine<'a> {
    pub(crate) fn find(
        choice: Option<&str>,
        dir: &Path,
        interrupts: Interrupts,
        progress: Progress<'a>,
    ) -> Result<Self> {
        let (name, program) = detect::program(choice, dir)?;
        Ok(Self {
            terragrunt: is_called(&program, "terragrunt").then(OnceLock::new),
            name,
            program,
            dir: dir.to_owned(),
            interrupts,
            progress,
            prepared: Mutex::new(Some(Vec::new())),
            secrets: Mutex::default(),
            plans: AtomicUsize::new(0),
        })
    }

    /// Makes a folder that is not initialised an error, instead of initialising it.
    pub(crate) fn never_initialise(&self) {
        *locked(&self.prepared) = None;
    }

    pub(crate) fn plans_made(&self) -> usize {
        self.plans.load(Ordering::Relaxed)
    }

    pub(crate) fn keep_secret(&self, add: impl FnOnce(&mut Secrets)) {
        add(&mut locked(&self.secrets));
    }

    /// Terragrunt copies the sources on every call, so its calls cannot overlap.
    pub(crate) fn is_terragrunt(&self) -> bool {
        self.terragrunt.is_some()
    }

    fn terragrunt_info(&self) -> Result<Option<&TerragruntInfo>> {
        let ask = || {
            let mut command = Command::new(&self.program);
            command.args(["info", "print", "--non-interactive"]).current_dir(&self.dir);
            let output = self.succeed(&mut command, "info print", None)?;
            input::find(&String::from_utf8_lossy(&output), "Terragrunt's settings", |_| true)
        };
        self.terragrunt
            .as_ref()
            .map(|info| info.get_or_init(ask).as_ref().map_err(Error::clone))
            .transpose()
    }

    /// Where the engine reads the configuration: under Terragrunt, a copy in its cache.
    pub(crate) fn working_dir(&self) -> Result<PathBuf> {
        Ok(self.terragrunt_info()?.map_or(&self.dir, |info| &info.working_dir).clone())
    }

    /// Terraform or OpenTofu itself, as the user would type it.
    pub(crate) fn core(&self) -> Result<&str> {
        Ok(self.terragrunt_info()?.map_or(&self.name, |info| &info.terraform_binary))
    }

    pub(crate) fn reads_tofu_files(&self) -> Result<bool> {
        let core = Path::new(self.core()?);
        if is_called(core, "tofu")
            || is_called(core, "terraform")
            || !detect::has_tofu_files(&self.dir)
        {
            return Ok(is_called(core, "tofu"));
        }
        Ok(self
            .succeed(Command::new(core).arg("version"), "version", None)?
            .starts_with(b"OpenTofu"))
    }

    /// The engine's own words, without secrets.
    pub(crate) fn quote(&self, message: &Message) -> String {
        locked(&self.secrets).redact(&message.to_string())
    }

    pub(crate) fn failure(&self, what: &str, messages: &[Message]) -> Error {
        const SHOWN: usize = 3;
        let mut quotes: Vec<String> =
            messages.iter().take(SHOWN).map(|message| self.quote(message)).collect();
        if messages.len() > SHOWN {
            quotes.push(format!("... and {} more", messages.len() - SHOWN));
        }
        let text = quotes.join("\n\n");
        let error = Error::new(format!("`{} {what}` failed:\n\n{text}", self.name));
        if text.contains("Saving a generated plan") || text.contains("Saved plans not allowed") {
            error.next(
                "this backend cannot save a plan; download the run's JSON plan \
                 (its json-output) and pass it with --plan",
            )
        } else if text.contains("No value for required variable") {
            error.next("pass it with --var NAME=VALUE or --var-file FILE")
        } else if text.contains("Invalid resource type") && text.contains("\"terraform_data\"") {
            error.next("terraform_data, which `convert` also uses, needs Terraform 1.4; with an older one, \
                 write the for_each by hand and run `tfmoved generate`")
        } else if messages.iter().any(Message::rejects_block) {
            error.next("correct that block; if it was applied long ago, `tfmoved prune` removes it")
        } else {
            error
        }
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn is_called(program: &Path, product: &str) -> bool {
    program.file_name().is_some_and(|name| name.to_string_lossy().to_lowercase().contains(product))
}
