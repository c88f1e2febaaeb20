//! How a subcommand is started: its words, its environment, and the set-up that it may ask for.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::Ordering;

use super::access::flag;
use super::process::{self, Output, Stdout};
use super::terragrunt::{UnitSettings, lacks_outputs};
use super::{Engine, StateAccess, locked};
use crate::error::Result;

/// The subcommands that work on the user's backend.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Subcommand {
    Get,
    Init,
    Plan,
    Show,
    #[strum(serialize = "state pull")]
    StatePull,
    #[strum(serialize = "workspace list")]
    WorkspaceList,
}

/// A subcommand with its arguments. The variables go between the two lists.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub subcommand: Subcommand,
    pub flags: &'a [&'a str],
    pub last: &'a [OsString],
}

impl From<Subcommand> for Call<'_> {
    fn from(subcommand: Subcommand) -> Self {
        Self { subcommand, flags: &[], last: &[] }
    }
}

impl Engine<'_> {
    /// The words that come before a subcommand.
    pub(crate) fn words(&self) -> Vec<String> {
        let wrapper = ["run", "--non-interactive", "--no-color", "--tf-forward-stdout", "--"];
        let wrapper = wrapper.into_iter().filter(|_| self.is_terragrunt()).map(str::to_owned);
        std::iter::once(self.name.clone()).chain(wrapper).collect()
    }

    /// Whether `state` commands take variables, as far as has been seen.
    pub(crate) fn state_takes_variables(&self) -> bool {
        self.takes_variables(Subcommand::StatePull)
    }

    fn takes_variables(&self, subcommand: Subcommand) -> bool {
        !locked(&self.without_variables).contains(&subcommand)
    }

    fn command(&self, access: &StateAccess, call: Call<'_>) -> Command {
        let mut command = if let Some(cache) = self.cache_to_run_in(call.subcommand) {
            let mut command = Command::new(&cache.terraform_binary);
            command.current_dir(&cache.working_dir);
            command
        } else {
            let mut command = Command::new(&self.program);
            command.current_dir(&self.workdir.root).args(&self.words()[1..]);
            command
        };
        command.args(<&str>::from(call.subcommand).split(' ')).args(call.flags);
        if self.takes_variables(call.subcommand) {
            command.args(&access.variables);
        }
        command.args(call.last);
        // Flags meant for `plan` break other subcommands, so the caller passes on those that fit.
        remove_variables(&mut command, |name| name.starts_with("TF_CLI_ARGS"));
        // Terragrunt runs `init` inside any other call.
        let init_flags = shlex::try_join(access.init_flags.iter().map(String::as_str));
        command.env("TF_CLI_ARGS_init", init_flags.unwrap_or_default());
        command.envs(&self.env).envs(&access.env);
        // The variable leaves the user's selected workspace as it is. Most backends create a
        // mistyped one in `init`, while HCP Terraform may not be reached without it.
        let is_set_up = matches!(call.subcommand, Subcommand::Init | Subcommand::WorkspaceList);
        if let Some(workspace) = &access.workspace {
            if is_set_up && self.remote_backend(access).is_none() {
                command.env_remove("TF_WORKSPACE");
            } else {
                command.env("TF_WORKSPACE", workspace);
            }
        }
        let of_copy = access.copy.as_ref().and_then(|copy| copy.data_dir.as_ref());
        if let Some(data_dir) = of_copy.or(access.backend.as_ref().map(|b| &b.data_dir)) {
            command.env("TF_DATA_DIR", data_dir);
        }
        command
    }

    fn cache_to_run_in(&self, subcommand: Subcommand) -> Option<&UnitSettings> {
        let only_plans = self.terragrunt.as_ref()?.only_plans.load(Ordering::Relaxed);
        (only_plans && subcommand != Subcommand::Plan).then(|| self.unit_settings().ok()?)?
    }

    /// Has Terragrunt fill and initialise its cache through the one command that it will run.
    fn get_past_mock_outputs(&self, access: &StateAccess) -> Result<bool> {
        let Some(terragrunt) = &self.terragrunt else { return Ok(false) };
        let call = Call { subcommand: Subcommand::Plan, flags: &["-help"], last: &[] };
        let output = self.execute::<Vec<u8>>(&mut self.command(access, call), None)?;
        let works = !lacks_outputs(&output.stderr);
        terragrunt.only_plans.store(works, Ordering::Relaxed);
        Ok(works)
    }

    pub(super) fn execute<T: Stdout>(
        &self,
        command: &mut Command,
        input: Option<&str>,
    ) -> Result<Output<T>> {
        self.jobs.run(|| process::run(command, input, &self.interrupts))
    }

    /// The engine itself, with nothing of the user's set-up.
    pub(super) fn offline(&self, arguments: &[impl AsRef<OsStr>], dir: &Path) -> Result<Command> {
        let program = if self.is_terragrunt() { Path::new(self.core()?) } else { &self.program };
        let mut command = Command::new(program);
        command.args(arguments).current_dir(dir);
        remove_variables(&mut command, |name| {
            let settings = ["TF_CLI_ARGS", "TF_WORKSPACE", "TF_DATA_DIR", "TF_ENCRYPTION"];
            settings.iter().any(|setting| name.starts_with(setting))
        });
        Ok(command)
    }

    /// Runs a subcommand. If it asks for `get` or `init`, runs that and tries again.
    pub(super) fn run<T: Stdout>(&self, access: &StateAccess, call: Call<'_>) -> Result<Output<T>> {
        if access.copy.is_some() {
            // To `init`, the copy would be a state to migrate.
            return self.run_as_is(access, call);
        }
        let mut tried = Vec::new();
        loop {
            let set_ups_before = *locked(&self.set_ups);
            let output = self.run_as_is(access, call)?;
            let mut set_ups = locked(&self.set_ups);
            let (Some(count), needs @ [_, ..]) = (set_ups.as_mut(), needed_set_up(&output)) else {
                return Ok(output);
            };
            // A call on another thread may have run it meanwhile.
            if Some(*count) == set_ups_before {
                let Some(&step) = needs.iter().find(|step| !tried.contains(*step)) else {
                    return Ok(output);
                };
                tried.push(step);
                self.set_up(access, step, &[])?;
                *count += 1;
            }
        }
    }

    /// Which subcommands take variables differs by product and release, so the engine is let say.
    fn run_as_is<T: Stdout>(&self, access: &StateAccess, call: Call<'_>) -> Result<Output<T>> {
        let run = || self.execute(&mut self.command(access, call), None);
        let mut output = run()?;
        if !output.status.success()
            && lacks_outputs(&output.stderr)
            && self.get_past_mock_outputs(access)?
        {
            output = run()?;
        }
        if output.status.success() || !output.stderr.contains("not defined: -var") {
            return Ok(output);
        }
        locked(&self.without_variables).insert(call.subcommand);
        run()
    }

    pub(super) fn set_up(
        &self,
        access: &StateAccess,
        step: Subcommand,
        more: &[OsString],
    ) -> Result<()> {
        let _step = self.step(access, &format!("Running {} {step}", self.name));
        let (mut flags, mut last) = (vec!["-no-color"], more.to_vec());
        if step == Subcommand::Init {
            flags.push("-input=false");
            last.extend(access.backend.iter().map(|b| flag("backend-config", &b.config)));
        }
        let call = Call { subcommand: step, flags: &flags, last: &last };
        let output = self.run_as_is::<Vec<u8>>(access, call)?;
        if output.status.success() { Ok(()) } else { Err(self.failure_of(step, &output)) }
    }

    /// Makes new module calls known to the engine.
    pub(crate) fn get(&self, access: &StateAccess) -> Result<()> {
        self.set_up(access, Subcommand::Get, &[])
    }

    pub(super) fn succeed(
        &self,
        command: &mut Command,
        what: &str,
        input: Option<&str>,
    ) -> Result<Vec<u8>> {
        self.stdout_of(self.execute(command, input)?, what)
    }

    pub(super) fn stdout_of<T: Stdout>(
        &self,
        output: Output<T>,
        what: impl std::fmt::Display,
    ) -> Result<T> {
        if output.status.success() {
            return Ok(output.stdout);
        }
        let error = self.failure_of(what, &output);
        Err(match needed_set_up(&output) {
            [] => error,
            _ => error.next(format!("run `{} init` in this folder first", self.name)),
        })
    }
}

fn remove_variables(command: &mut Command, is_unwanted: impl Fn(&str) -> bool) {
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(&is_unwanted)) {
        command.env_remove(name);
    }
}

/// The set-up commands that may cure a failure, the lightest first.
fn needed_set_up<T: Stdout>(output: &Output<T>) -> &'static [Subcommand] {
    const STALE_MODULES: [&str; 3] = [
        "Module not installed",
        "Module source has changed",
        "Module version requirements have changed",
    ];
    if output.status.success() {
        return &[];
    }
    let words =
        [&output.stderr, output.stdout.messages().unwrap_or_default()].map(str::split_whitespace);
    let text =
        words.into_iter().flatten().filter(|&word| word != "│").collect::<Vec<_>>().join(" ");
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    if says(&STALE_MODULES) {
        &[Subcommand::Get, Subcommand::Init]
    } else if says(&["terraform init", "tofu init", "Required plugins are not installed"]) {
        &[Subcommand::Init]
    } else {
        &[]
    }
}
