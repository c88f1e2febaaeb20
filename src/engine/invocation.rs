//! How a subcommand is started: its words, its environment, and the set-up that it may ask for.

use std::env;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use super::process::{self, Output};
use super::{Engine, Message, locked};
use crate::error::Result;

impl Engine<'_> {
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
        for (name, _) in env::vars_os() {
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

    /// The engine itself, with nothing of the user's set-up.
    pub(super) fn offline(&self, arguments: &[&str], dir: &Path) -> Result<Command> {
        let mut command = Command::new(if self.is_terragrunt() {
            Path::new(self.core()?)
        } else {
            &self.program
        });
        command.args(arguments).current_dir(dir);
        for (name, _) in env::vars_os() {
            let settings = ["TF_CLI_ARGS", "TF_WORKSPACE", "TF_DATA_DIR", "TF_ENCRYPTION"];
            if settings.iter().any(|setting| name.to_string_lossy().starts_with(setting)) {
                command.env_remove(name);
            }
        }
        Ok(command)
    }

    /// Runs a subcommand. If it asks for `get` or `init`, runs that once and tries again.
    pub(super) fn run(
        &self,
        workspace: Option<&str>,
        arguments: &[impl AsRef<OsStr>],
    ) -> Result<Output> {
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

    pub(super) fn succeed(
        &self,
        command: &mut Command,
        what: &str,
        input: Option<&str>,
    ) -> Result<Vec<u8>> {
        self.stdout_of(process::run(command, input, &self.interrupts)?, what)
    }

    pub(super) fn stdout_of(&self, output: Output, what: &str) -> Result<Vec<u8>> {
        if output.succeeded {
            return Ok(output.stdout);
        }
        let error = self.failure(what, &[Message::plain_error(&output.stderr)]);
        Err(match needed_setup(&output) {
            Some(_) => error.next(format!("run `{} init` in this folder first", self.name)),
            None => error,
        })
    }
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
