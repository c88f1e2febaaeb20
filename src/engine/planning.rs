//! `plan` and `show`: a plan as JSON, with nothing left behind that could be applied.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::atomic::Ordering;

use super::access::flag;
use super::invocation::{Call, Subcommand};
use super::process::{Output, Stdout};
use super::remote::{RemoteBackend, RemoteRun};
use super::{Engine, Message, StateAccess, locked, message};
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::text::without_colour;

/// Whether a plan asks the providers what really exists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Refresh {
    No,
    Yes,
}

/// What a plan is made with.
pub(crate) struct PlanRequest<'a> {
    pub access: &'a StateAccess,
    pub arguments: &'a [OsString],
    pub refresh: Refresh,
    /// A private folder for the plan file.
    pub scratch: &'a Path,
}

/// A plan that failed part way still has its JSON; one that failed early has none.
pub(crate) struct Planned {
    pub plan: Option<Plan>,
    /// Empty only if the plan succeeded.
    pub errors: Vec<Message>,
}

/// How a plan is got hold of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    /// With `-out`. On HCP Terraform that would leave a run which someone could confirm.
    Saved,
    /// Without it, from a remote run that can never be applied.
    Speculative,
}

impl Engine<'_> {
    /// Plans without locking the state. A failure that the engine does not explain is an error.
    pub(crate) fn plan(&self, request: &PlanRequest<'_>, purpose: &str) -> Result<Planned> {
        let _step = self.step(request.access, &format!("Planning with {} {purpose}", self.name));
        // A failed plan leaves an earlier file in place, so each gets a fresh folder.
        let folder = tempfile::tempdir_in(request.scratch)
            .map_err(|error| Error::new(format!("cannot make a folder for the plan: {error}")))?;
        let file = folder.path().join("tfplan");
        let output = self.run_plan_as_allowed(request, &file)?;

        let printed = [&output.stdout.text, &output.stderr].map(|text| message::read(text));
        let (mut errors, warnings): (Vec<_>, Vec<_>) =
            printed.into_iter().flatten().partition(Message::is_error);
        if output.status.success() {
            errors.clear();
        } else if errors.is_empty() {
            return Err(self.failure_of(Subcommand::Plan, &output));
        }
        let shown = match RemoteRun::announced_in(&output.stdout.text) {
            Some(run) => self.show_remote(request.access, &run, folder.path())?,
            None if file.exists() => self.try_show(request.access, &file)?,
            None => Err(Error::new(format!("`{} plan` left no plan to read", self.name))
                .next("make a JSON plan by hand, and pass it with --plan")),
        };
        let mut plan = if errors.is_empty() { Some(shown?) } else { shown.ok() };
        if let Some(plan) = &mut plan {
            plan.errored |= !errors.is_empty();
            plan.incomplete |= warnings.iter().any(Message::is_about_targeting);
        }
        Ok(Planned { plan, errors })
    }

    /// Only the server knows where a workspace plans, so the method that is harmless on the
    /// backend comes first: the `remote` backend refuses `-out` before it starts a run.
    fn run_plan_as_allowed(&self, request: &PlanRequest<'_>, file: &Path) -> Result<Output<Log>> {
        let access = request.access;
        let backend = self.remote_backend(access);
        if backend.is_some() {
            self.workdir.keep_neighbours_out_of_uploads()?;
        }
        let is_forced_local =
            std::env::var_os("TF_FORCE_LOCAL_BACKEND").is_some_and(|v| !v.is_empty());
        let first = match (locked(&self.methods).get(access), backend) {
            (Some(&known), _) => known,
            (None, Some(RemoteBackend::Cloud)) if !is_forced_local => Method::Speculative,
            (None, _) => Method::Saved,
        };
        let output = self.run_plan(request, first, file)?;
        let second = match first {
            Method::Saved if output.stdout.text.contains("Saving a generated plan") => {
                Method::Speculative
            }
            Method::Speculative if output.stdout.was_made_here() => Method::Saved,
            _ => {
                self.plans.fetch_add(1, Ordering::Relaxed);
                return Ok(output);
            }
        };
        self.plans.fetch_add(1 + usize::from(first == Method::Speculative), Ordering::Relaxed);
        locked(&self.methods).insert(access.clone(), second);
        self.run_plan(request, second, file)
    }

    fn run_plan(
        &self,
        request: &PlanRequest<'_>,
        method: Method,
        file: &Path,
    ) -> Result<Output<Log>> {
        // These come last, to overrule the user's own. An empty `-out` saves nothing.
        let mut last = request.arguments.to_vec();
        last.extend((request.refresh == Refresh::No).then(|| flag("refresh", "false")));
        last.extend(request.access.copy.iter().map(|copy| flag("state", &copy.file)));
        last.extend(["input", "lock", "detailed-exitcode"].map(|name| flag(name, "false")));
        last.push(flag("out", if method == Method::Saved { file } else { Path::new("") }));
        let run = |flags| {
            self.run(request.access, Call { subcommand: Subcommand::Plan, flags, last: &last })
        };
        let output = run(&["-json", "-no-color"])?;
        // `plan -json` came with Terraform 0.15.3.
        let refusals = ["Usage: terraform plan", "not defined: -json"];
        if !output.status.success() && refusals.iter().any(|text| output.stderr.contains(text)) {
            return run(&["-no-color"]);
        }
        Ok(output)
    }

    pub(crate) fn show(&self, access: &StateAccess, file: &Path) -> Result<Plan> {
        self.try_show(access, file)?
    }

    /// The outer error ends the run. The inner one says that the engine would not show this file.
    pub(super) fn try_show(&self, access: &StateAccess, file: &Path) -> Result<Result<Plan>> {
        let call = Call { subcommand: Subcommand::Show, flags: &["-json"], last: &[file.into()] };
        Ok(self.shown(self.run(access, call)?))
    }

    pub(super) fn shown(&self, output: Output<Result<Plan>>) -> Result<Plan> {
        let plan = self.stdout_of(output, "show -json")?;
        let plan = plan.map_err(|error| error.about("the output of `show -json`"))?;
        self.keep_secret(|secrets| secrets.add_plan(&plan));
        Ok(plan)
    }
}

impl Stdout for Result<Plan> {
    fn read(pipe: &mut dyn Read) -> io::Result<Self> {
        Ok(Plan::read(pipe))
    }
}

/// What `plan -json` prints, without its line for each object.
#[derive(Default)]
struct Log {
    /// Diagnostics, and the lines that are not events.
    text: String,
    has_progress_events: bool,
}

impl Log {
    /// It takes proof, since planning again with `-out` is harmless only on this machine.
    fn was_made_here(&self) -> bool {
        self.has_progress_events && !RemoteRun::is_mentioned_in(&self.text)
    }
}

impl Stdout for Log {
    fn read(pipe: &mut dyn Read) -> io::Result<Self> {
        let mut log = Self::default();
        for line in BufReader::new(pipe).split(b'\n') {
            let line = line?;
            let line = String::from_utf8_lossy(&line);
            if !line.starts_with("{\"@level\"") || line.contains("\"type\":\"diagnostic\"") {
                log.text.extend([&without_colour(&line), "\n"]);
            } else {
                let kinds = ["\"refresh_start\"", "\"planned_change\"", "\"change_summary\""];
                log.has_progress_events =
                    log.has_progress_events || kinds.iter().any(|kind| line.contains(kind));
            }
        }
        Ok(log)
    }

    fn messages(&self) -> Option<&str> {
        Some(&self.text)
    }
}
