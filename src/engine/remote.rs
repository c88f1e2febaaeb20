//! HCP Terraform and Terraform Enterprise, where a plan is a run on a server.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use serde_json::json;

use super::access::flag;
use super::{Engine, StateAccess};
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::workdir::{Workdir, io_error};

/// The backends that can plan remotely.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum RemoteBackend {
    Cloud,
    Remote,
}

/// A run, by the parts of its URL.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct RemoteRun<'a> {
    url: &'a str,
    hostname: &'a str,
    organization: &'a str,
    workspace: &'a str,
    id: &'a str,
}

impl<'a> RemoteRun<'a> {
    /// Whether a plan's output shows any sign that it went to a server.
    pub(super) fn is_mentioned_in(output: &str) -> bool {
        ["Running plan in", "remote plan", "/runs/run-"].iter().any(|sign| output.contains(sign))
    }

    /// The run whose URL the engine printed as it started.
    pub(super) fn announced_in(output: &'a str) -> Option<Self> {
        let (_, rest) = output.split_once("To view this run in a browser")?;
        let url = rest.split_whitespace().find(|word| word.starts_with("https://"))?;
        match url.split('/').collect::<Vec<_>>()[..] {
            [_, _, hostname, .., organization, workspace, "runs", id] => {
                Some(Self { url, hostname, organization, workspace, id })
            }
            _ => None,
        }
    }
}

impl Engine<'_> {
    /// The folders that the engine works with in an environment.
    pub(crate) fn sources_in(&self, access: &StateAccess) -> Workdir {
        let mut sources = self.sources().unwrap_or_else(|_| self.workdir.clone());
        if let Some(backend) = &access.backend {
            sources.data_dir.clone_from(&backend.data_dir);
        }
        sources
    }

    pub(super) fn remote_backend(&self, access: &StateAccess) -> Option<RemoteBackend> {
        match &*self.sources_in(access).backend_type()? {
            "cloud" => Some(RemoteBackend::Cloud),
            "remote" => Some(RemoteBackend::Remote),
            _ => None,
        }
    }

    /// Whether the list of workspaces may depend on which one is asked for.
    pub(crate) fn is_remote(&self, access: &StateAccess) -> bool {
        self.remote_backend(access).is_some()
    }

    /// Fetches a run's plan with `show`, which takes the bookmark that `-out` would have left.
    /// The engine then finds the server and the token as it always does.
    pub(super) fn show_remote(
        &self,
        access: &StateAccess,
        run: &RemoteRun<'_>,
        scratch: &Path,
    ) -> Result<Result<Plan>> {
        let bookmark = scratch.join("run.json");
        write(
            &bookmark,
            &json!({ "remote_plan_format": 1, "run_id": run.id, "hostname": run.hostname }),
        )?;
        let shown = match self.remote_backend(access) {
            Some(RemoteBackend::Remote) => self.show_from_cloud_block(
                access,
                run,
                &bookmark,
                self.workdir.empty_folder()?.path(),
            )?,
            _ => self.try_show(access, &bookmark)?,
        };
        Ok(shown.map_err(|error| {
            error.about(format!("cannot fetch the plan of {}", run.url)).next(
                "that takes the token of a workspace admin, and Terraform 1.6 or OpenTofu. \
                 Or plan on this machine with TF_FORCE_LOCAL_BACKEND=1, or have an admin \
                 download the run's JSON plan (its json-output) and pass it with --plan",
            )
        }))
    }

    /// The `remote` backend cannot show a run, so an empty root with a `cloud` block does.
    fn show_from_cloud_block(
        &self,
        access: &StateAccess,
        run: &RemoteRun<'_>,
        bookmark: &Path,
        root: &Path,
    ) -> Result<Result<Plan>> {
        let sources = self.sources_in(access);
        let cloud = json!({
            "hostname": run.hostname,
            "organization": run.organization,
            "token": sources.initialised_backend().map(|backend| backend.config["token"].clone()),
            "workspaces": { "name": run.workspace },
        });
        write(&root.join("main.tf.json"), &json!({ "terraform": { "cloud": cloud } }))?;
        // `init` goes on to fetch the providers of the state, which `show` does not need. With
        // none on offer it downloads nothing, and if it fails there, the backend is ready.
        let init: [OsString; 4] = [
            "init".into(),
            "-input=false".into(),
            "-ignore-remote-version".into(),
            flag("plugin-dir", root),
        ];
        self.execute::<Vec<u8>>(&mut self.offline(&init, root)?, None)?;
        let mut show =
            self.offline(&["show".as_ref(), "-json".as_ref(), bookmark.as_os_str()], root)?;
        Ok(self.shown(self.execute(&mut show, None)?))
    }
}

fn write(path: &Path, content: &serde_json::Value) -> Result<(), Error> {
    fs::write(path, content.to_string()).map_err(|error| io_error("write", path, &error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_the_one_that_the_engine_announces() {
        let output = "a hook saw https://a.example/app/x/y/runs/run-0\n\
                      To view this run in a browser, visit:\n\
                      https://tfe.example:8443/app/org/prod/runs/run-Ab1\n";
        let run = RemoteRun::announced_in(output).unwrap();
        assert_eq!(
            (run.hostname, run.organization, run.workspace, run.id),
            ("tfe.example:8443", "org", "prod", "run-Ab1")
        );
        assert_eq!(RemoteRun::announced_in(output.lines().next().unwrap()), None);
    }
}
