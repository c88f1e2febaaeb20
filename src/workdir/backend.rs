//! What `init` has left in a folder: its backend and its selected workspace.

use std::fs;
use std::path::Path;

use serde::Deserialize;

use super::Workdir;
use crate::input::{FileKind, classify};
use crate::syntax::Dialect;

/// The backend as `init` recorded it.
#[derive(Deserialize)]
pub(crate) struct InitialisedBackend {
    #[serde(rename = "type")]
    type_name: String,
    #[serde(default)]
    pub config: serde_json::Value,
}

impl Workdir {
    pub(crate) fn initialised_backend(&self) -> Option<InitialisedBackend> {
        #[derive(Deserialize)]
        struct Record {
            backend: InitialisedBackend,
        }
        let json = fs::read(self.data_dir.join("terraform.tfstate")).ok()?;
        serde_json::from_slice::<Record>(&json).ok().map(|record| record.backend)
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
        (text.contains("encrypted_data") && classify(&text) == FileKind::Encrypted).then_some(text)
    }
}
