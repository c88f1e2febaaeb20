//! Terraform, OpenTofu or Terragrunt, behind one seam. Nothing here applies or writes a state.

mod detect;
mod events;
mod process;
mod rehearsal;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use serde::Deserialize;

pub(crate) use detect::prefers_tofu;
pub(crate) use events::Message;
pub(crate) use process::Interrupts;
pub(crate) use rehearsal::Arrival;

use crate::error::{Error, Result};
use crate::input;
use crate::plan::Plan;
use crate::state::State;
use crate::values::Secrets;
use process::Output;

/// Tells the user what is taking time.
pub(crate) type Progress<'a> = &'a (dyn Fn(&str) + Sync);

/// What a plan is made with.
pub(crate) struct PlanRequest<'a> {
    pub workspace: &'a str,
    pub arguments: &'a [OsString],
    pub refresh: bool,
    /// A private folder for the plan file.
    pub scratch: &'a Path,
}

/// A plan that failed part way still has its JSON; one that failed early has none.
pub(crate) struct Planned {
    pub plan: Option<Plan>,
    pub errors: Vec<Message>,
}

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

    /// The words that come before a subcommand.
    pub(crate) fn words(&self) -> Vec<String> {
        let wrapper = ["run", "--non-interactive", "--no-color", "--tf-forward-stdout", "--"];
        let wrapper = wrapper.into_iter().filter(|_| self.is_terragrunt()).map(str::to_owned);
        std::iter::once(self.name.clone()).chain(wrapper).collect()
    }

    fn command(&self, workspace: Option<&str>, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.words()[1..]).args(arguments).current_dir(&self.dir);
        // Variables meant for `plan` break other subcommands, or quietly change their answers.
        let subcommand = arguments.first().map(|word| word.as_ref().to_string_lossy());
        let is_ours = |name: &str| match subcommand.as_deref() {
            Some("plan") => name == "TF_CLI_ARGS" || name == "TF_CLI_ARGS_plan",
            other => other == Some("init") && name == "TF_CLI_ARGS_init",
        };
        for (name, _) in std::env::vars_os() {
            if name.to_str().is_some_and(|name| name.starts_with("TF_CLI_ARGS") && !is_ours(name)) {
                command.env_remove(name);
            }
        }
        // The variable leaves the user's selected workspace as it is.
        match workspace {
            Some(workspace) => command.env("TF_WORKSPACE", workspace),
            None => command.env_remove("TF_WORKSPACE"),
        };
        command
    }

    /// Runs a subcommand. If it asks for `get` or `init`, runs that once and tries again.
    fn run(&self, workspace: Option<&str>, arguments: &[impl AsRef<OsStr>]) -> Result<Output> {
        loop {
            let steps_before = locked(&self.prepared).as_ref().map(Vec::len);
            let output =
                process::run(&mut self.command(workspace, arguments), None, &self.interrupts)?;
            let mut prepared = locked(&self.prepared);
            let (Some(done), Some(needs)) = (prepared.as_mut(), needed_setup(&output)) else {
                return Ok(output);
            };
            if Some(done.len()) != steps_before {
                continue;
            }
            let Some(&step) = needs.iter().find(|step| !done.contains(step)) else {
                return Ok(output);
            };
            done.push(step);
            (self.progress)(&format!("Running {} {step}", self.name));
            let flags =
                if step == "init" { &["-no-color", "-input=false"][..] } else { &["-no-color"] };
            self.succeed(&mut self.command(None, &[&[step], flags].concat()), step, None)?;
        }
    }

    fn succeed(&self, command: &mut Command, what: &str, input: Option<&str>) -> Result<Vec<u8>> {
        self.stdout_of(process::run(command, input, &self.interrupts)?, what)
    }

    fn stdout_of(&self, output: Output, what: &str) -> Result<Vec<u8>> {
        if output.succeeded {
            return Ok(output.stdout);
        }
        let error = self.failure(what, &[Message::plain_error(&output.stderr)]);
        Err(match needed_setup(&output) {
            Some(_) => error.next(format!("run `{} init` in this folder first", self.name)),
            None => error,
        })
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
            error.next("this backend cannot save a plan; download the run's JSON plan (its json-output) and pass it with --plan")
        } else if text.contains("No value for required variable") {
            error.next("pass it with --var NAME=VALUE or --var-file FILE")
        } else if messages.iter().any(Message::rejects_block) {
            error.next("correct that block; if it was applied long ago, `tfmoved prune` removes it")
        } else {
            error
        }
    }

    /// `None` if the workspace has no state.
    pub(crate) fn state(&self, workspace: &str) -> Result<Option<State>> {
        (self.progress)(&format!("Reading the state with {}", self.name));
        let json = self.stdout_of(self.run(Some(workspace), &["state", "pull"])?, "state pull")?;
        if memchr::memmem::find(&json, b"\"serial\"").is_none()
            && memchr::memmem::find(&json, b"\"version\"").is_none()
        {
            return Ok(None);
        }
        let state = State::from_json(json)
            .map_err(|error| Error::new(error.to_string()).about("the output of `state pull`"))?;
        self.keep_secret(|secrets| secrets.add_state(&state));
        Ok(Some(state).filter(|state| state.serial > 0 || !state.objects.is_empty()))
    }

    pub(crate) fn state_list(&self, workspace: &str) -> Result<String> {
        let list = self.stdout_of(self.run(Some(workspace), &["state", "list"])?, "state list")?;
        let list = String::from_utf8_lossy(&list);
        let is_kept = |line: &&str| !self.is_terragrunt() || line.parse::<crate::Address>().is_ok();
        Ok(list.split_inclusive('\n').filter(is_kept).collect())
    }

    /// A backend that has no workspaces has just the default one.
    pub(crate) fn workspaces(&self) -> Result<Vec<String>> {
        let output = self.run(None, &["workspace", "list"])?;
        if !output.succeeded && output.stderr.contains("workspaces not supported") {
            return Ok(vec!["default".into()]);
        }
        let list = self.stdout_of(output, "workspace list")?;
        let list = crate::text::without_colour(&String::from_utf8_lossy(&list));
        let names = list
            .lines()
            .filter_map(|line| line.strip_prefix("* ").or_else(|| line.strip_prefix("  ")));
        Ok(names
            .map(str::trim)
            .filter(|name| !name.is_empty() && !name.contains(' '))
            .map(str::to_owned)
            .collect())
    }

    /// Plans without locking the state, and deletes the plan file, which could be applied.
    pub(crate) fn plan(&self, request: &PlanRequest<'_>, purpose: &str) -> Result<Planned> {
        (self.progress)(&format!("Planning with {} {purpose}", self.name));
        // A failed plan leaves an earlier file in place, so each gets a fresh path.
        let file =
            request.scratch.join(format!("{}.tfplan", self.plans.fetch_add(1, Ordering::Relaxed)));
        let mut arguments: Vec<OsString> =
            ["plan", "-json", "-input=false", "-lock=false"].map(Into::into).into();
        arguments.extend(request.arguments.iter().cloned());
        arguments.extend((!request.refresh).then(|| "-refresh=false".into()));
        arguments.push([OsStr::new("-out="), file.as_os_str()].into_iter().collect());
        let output = self.run(Some(request.workspace), &arguments)?;

        let (mut errors, warnings): (Vec<_>, Vec<_>) =
            events::read(&output.stdout).into_iter().partition(Message::is_error);
        if !output.succeeded && errors.is_empty() {
            errors.push(Message::plain_error(&output.stderr));
        }
        let shown = file.exists().then(|| self.show(request.workspace, &file)).transpose();
        let _ = std::fs::remove_file(&file);
        let mut plan = match shown {
            Ok(None) if errors.is_empty() => {
                return Err(Error::new(format!("`{} plan` wrote no plan file", self.name)));
            }
            Err(error) if errors.is_empty() || self.interrupts.check().is_err() => {
                return Err(error);
            }
            shown => shown.unwrap_or_default(),
        };
        if let Some(plan) = &mut plan {
            plan.errored |= !errors.is_empty();
            plan.incomplete |= warnings.iter().any(Message::is_about_targeting);
        }
        Ok(Planned { plan, errors })
    }

    pub(crate) fn show(&self, workspace: &str, file: &Path) -> Result<Plan> {
        let arguments = [OsStr::new("show"), OsStr::new("-json"), file.as_os_str()];
        let json = self.stdout_of(self.run(Some(workspace), &arguments)?, "show -json")?;
        let plan =
            Plan::from_json(json).map_err(|error| error.about("the output of `show -json`"))?;
        self.keep_secret(|secrets| secrets.add_plan(&plan));
        Ok(plan)
    }

    /// HCL as `fmt` lays it out.
    pub(crate) fn format(&self, text: &str) -> Result<String> {
        let mut command = self.offline(&["fmt", "-no-color", "-"], &self.dir)?;
        Ok(String::from_utf8_lossy(&self.succeed(&mut command, "fmt", Some(text))?).into_owned())
    }

    /// The engine itself, with nothing of the user's set-up.
    fn offline(&self, arguments: &[&str], dir: &Path) -> Result<Command> {
        let mut command = Command::new(if self.is_terragrunt() {
            Path::new(self.core()?)
        } else {
            &self.program
        });
        command.args(arguments).current_dir(dir);
        for (name, _) in std::env::vars_os() {
            let settings = ["TF_CLI_ARGS", "TF_WORKSPACE", "TF_DATA_DIR", "TF_ENCRYPTION"];
            if settings.iter().any(|setting| name.to_string_lossy().starts_with(setting)) {
                command.env_remove(name);
            }
        }
        Ok(command)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn is_called(program: &Path, product: &str) -> bool {
    program.file_name().is_some_and(|name| name.to_string_lossy().to_lowercase().contains(product))
}

/// The set-up commands that may cure a failure, the lightest first.
fn needed_setup(output: &Output) -> Option<&'static [&'static str]> {
    if output.succeeded {
        return None;
    }
    let text = format!("{} {}", output.stderr, String::from_utf8_lossy(&output.stdout));
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    if says(&[
        "Module not installed",
        "Module source has changed",
        "Module version requirements have changed",
    ]) {
        Some(&["get", "init"])
    } else {
        says(&["terraform init", "tofu init"]).then_some(&["init"])
    }
}
