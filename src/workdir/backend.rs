//! What `init` has left in a folder: its backend and its selected workspace.

use std::path::{Path, absolute};
use std::{fs, io};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Workdir, entries};
use crate::input::{InputKind, classify};
use crate::project::{LOCK_FILE, Setting};
use crate::syntax::{Dialect, make};

/// In the data folder. Despite its name, it holds the backend's settings and no state.
const RECORD: &str = "terraform.tfstate";

/// The backend as `init` recorded it.
#[derive(Deserialize)]
pub(crate) struct InitialisedBackend {
    #[serde(rename = "type")]
    type_name: String,
    #[serde(default)]
    pub config: Value,
}

impl InitialisedBackend {
    /// Those with a single value, credentials included.
    pub(crate) fn settings(&self) -> Vec<(String, Setting)> {
        let setting = |(name, value): (&String, &Value)| match value {
            Value::String(text) if !text.is_empty() => Some((name.clone(), Setting::of(text))),
            Value::Bool(_) | Value::Number(_) => {
                Some((name.clone(), Setting { code: make::name(value), text: None }))
            }
            _ => None,
        };
        self.config.as_object().into_iter().flatten().filter_map(setting).collect()
    }
}

/// Removes, when dropped, what an `init` has made in a folder that had none.
pub(crate) struct Initialisation(Vec<std::path::PathBuf>);

impl Initialisation {
    pub(crate) fn is_needed(&self) -> bool {
        !self.0.is_empty()
    }

    pub(crate) fn keep_lock_file(&mut self) {
        self.0.retain(|path| !path.ends_with(LOCK_FILE));
    }
}

impl Drop for Initialisation {
    fn drop(&mut self) {
        for path in &self.0 {
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
        }
    }
}

impl Workdir {
    /// For a root that the user did not run the command in, which is left as it was found.
    pub(crate) fn passing_initialisation(&self) -> Initialisation {
        let made = [self.data_dir.clone(), self.root.join(LOCK_FILE)];
        let is_new = |path: &Path| fs::symlink_metadata(path).is_err();
        Initialisation(
            made.into_iter().filter(|path| is_new(path) && is_new(&self.data_dir)).collect(),
        )
    }

    pub(crate) fn initialised_backend(&self) -> Option<InitialisedBackend> {
        #[derive(Deserialize)]
        struct Record {
            backend: InitialisedBackend,
        }
        let json = fs::read(self.data_dir.join(RECORD)).ok()?;
        serde_json::from_slice::<Record>(&json).ok().map(|record| record.backend)
    }

    /// Fills `dir` as a data folder with the same providers and modules, but with the local backend.
    /// The engine takes its backend from the record of `init`, for as long as the hash there is
    /// that of the `backend` block. So the user's files stay as they are.
    pub(crate) fn copy_data_dir_as_local(&self, dir: &Path) -> io::Result<()> {
        let mut record: Value = serde_json::from_slice(&fs::read(self.data_dir.join(RECORD))?)?;
        let hash = record["backend"]["hash"].take();
        let config = json!({ "path": null, "workspace_dir": dir.join("workspaces").to_str() });
        let backend = json!({ "type": "local", "config": config, "hash": hash });
        fs::create_dir(dir)?;
        fs::write(dir.join(RECORD), json!({ "version": 3, "backend": backend }).to_string())?;
        let mut others = entries(&self.data_dir).filter(|entry| entry.file_name() != RECORD);
        others.try_for_each(|entry| link(&absolute(entry.path())?, &dir.join(entry.file_name())))
    }

    /// Such as `s3`, or `cloud` for a `cloud` block. Before `init`, only the files tell.
    pub(crate) fn backend_type(&self) -> Option<String> {
        let declared = || {
            let module = self.root_module(Dialect::OpenTofu).ok()?;
            let settings = module.blocks("terraform").flat_map(|(_, block)| &block.body.blocks);
            let types = settings.filter_map(|block| match (&*block.keyword, &block.labels[..]) {
                ("cloud", _) => Some("cloud".to_owned()),
                ("backend", [label]) => Some(String::from(&**label)),
                _ => None,
            });
            types.last()
        };
        self.initialised_backend().map(|backend| backend.type_name).or_else(declared)
    }

    /// The workspace that `workspace select` chose. Terragrunt keeps that in its cache.
    pub(crate) fn selected_workspace(&self) -> Option<String> {
        const FILE: &str = "environment";
        let in_cache = || {
            let cache = ignore::WalkBuilder::new(self.root.join(".terragrunt-cache"))
                .standard_filters(false)
                .filter_entry(|entry| !entry.path().ends_with(".terraform/modules"))
                .build();
            let files =
                cache.flatten().filter(|e| e.path().ends_with(Path::new(".terraform").join(FILE)));
            files
                .max_by_key(|file| file.metadata().ok()?.modified().ok())
                .map(ignore::DirEntry::into_path)
        };
        let file = in_cache().unwrap_or_else(|| self.data_dir.join(FILE));
        Some(fs::read_to_string(file).ok()?.trim().to_owned()).filter(|name| !name.is_empty())
    }

    /// The local backend's file for a workspace, if OpenTofu has encrypted it.
    pub(crate) fn encrypted_state(&self, workspace: &str) -> Option<String> {
        let backend = self.initialised_backend().filter(|backend| backend.type_name == "local");
        let setting = |name: &str| backend.as_ref()?.config[name].as_str();
        let file = if workspace == "default" {
            self.root.join(setting("path").unwrap_or("terraform.tfstate"))
        } else {
            let dir = self.root.join(setting("workspace_dir").unwrap_or("terraform.tfstate.d"));
            dir.join(workspace).join("terraform.tfstate")
        };
        let text = fs::read_to_string(file).ok()?;
        (text.contains("encrypted_data") && classify(&text) == InputKind::Encrypted).then_some(text)
    }
}

#[cfg(unix)]
fn link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(windows)]
fn link(target: &Path, link: &Path) -> io::Result<()> {
    if target.is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        fs::copy(target, link).map(drop)
    }
}
