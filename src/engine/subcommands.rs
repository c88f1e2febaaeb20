//! The subcommands that tfmoved runs, each with its answer read.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::atomic::Ordering;

use memchr::memmem;

use super::{Engine, Message, events};
use crate::address::Address;
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::state::State;
use crate::text::without_colour;

/// Whether a plan asks the providers what really exists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Refresh {
    No,
    Yes,
}

/// What a plan is made with.
pub(crate) struct PlanRequest<'a> {
    pub workspace: &'a str,
    pub arguments: &'a [OsString],
    pub refresh: Refresh,
    /// A private folder for the plan file.
    pub scratch: &'a Path,
}

/// A plan that failed part way still has its JSON; one that failed early has none.
pub(crate) struct Planned {
    pub plan: Option<Plan>,
    pub errors: Vec<Message>,
}

impl Engine<'_> {
    /// `None` if the workspace has no state.
    pub(crate) fn state(&self, workspace: &str) -> Result<Option<State>> {
        (self.progress)(&format!("Reading the state with {}", self.name));
        let json = self.stdout_of(self.run(Some(workspace), &["state", "pull"])?, "state pull")?;
        if memmem::find(&json, b"\"serial\"").is_none()
            && memmem::find(&json, b"\"version\"").is_none()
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
        let is_kept = |line: &&str| !self.is_terragrunt() || line.parse::<Address>().is_ok();
        Ok(list.split_inclusive('\n').filter(is_kept).collect())
    }

    /// A backend that has no workspaces has just the default one.
    pub(crate) fn workspaces(&self) -> Result<Vec<String>> {
        let output = self.run(None, &["workspace", "list"])?;
        if !output.succeeded && output.stderr.contains("workspaces not supported") {
            return Ok(vec!["default".into()]);
        }
        let list = self.stdout_of(output, "workspace list")?;
        let list = without_colour(&String::from_utf8_lossy(&list));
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
        arguments.extend((request.refresh == Refresh::No).then(|| "-refresh=false".into()));
        arguments.push([OsStr::new("-out="), file.as_os_str()].into_iter().collect());
        let mut output = self.run(Some(request.workspace), &arguments)?;
        if events::are_unsupported(&output) {
            arguments[1] = "-no-color".into();
            output = self.run(Some(request.workspace), &arguments)?;
        }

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
}
