//! The configuration as it is on disk now.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use ignore::{DirEntry, WalkBuilder};
use serde::Deserialize;

use super::{Download, Loader, Origin, Tree, complete, every_module, is_passed_over};
use crate::error::{Error, Result};
use crate::semantic::eval::Files;
use crate::semantic::{Config, Declaration, Module};
use crate::syntax::{Dialect, File};
use crate::text;
use crate::workdir::write::edited_meanwhile;
use crate::workdir::{Workdir, io_error};

/// Far above any file that a person or a generator writes.
const MAX_FILE_BYTES: u64 = 64 << 20;

impl Tree for Workdir {
    fn file_names(&self, dir: &Path) -> Option<Vec<String>> {
        let entries = fs::read_dir(self.root.join(dir)).ok()?.flatten();
        let files = entries.filter(|entry| entry.path().is_file());
        Some(files.filter_map(|entry| entry.file_name().into_string().ok()).collect())
    }

    fn text(&self, path: &Path) -> Result<String> {
        let full = self.root.join(path);
        if fs::metadata(&full).is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES) {
            return Err(Error::new("the file is larger than the limit of 64 MiB")
                .about(path.display())
                .next("split it"));
        }
        fs::read(full).map(text::decode).map_err(|error| io_error("read", path, &error))
    }
}

impl Files for Workdir {
    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        let full = self.root.join(path);
        let metadata = fs::metadata(&full).ok()?;
        (metadata.is_file() && metadata.len() <= MAX_FILE_BYTES).then(|| fs::read(full).ok())?
    }
}

impl Workdir {
    pub(crate) fn config(&self, dialect: Dialect) -> Result<Config> {
        Loader::new(self, dialect, &self.downloads()).root()
    }

    /// The configuration of every folder at or under the root, each with what could be read of it.
    pub(crate) fn configs(&self) -> Vec<Arc<Config>> {
        every_module(self, &self.files(), &self.downloads())
    }

    /// The root module, without those that it calls.
    pub(crate) fn root_module(&self, dialect: Dialect) -> Result<Module> {
        complete(self.local_loader(dialect).module(Path::new(""), Origin::Own))
    }

    pub(crate) fn has_configuration(&self) -> bool {
        self.has_configuration_in(Path::new(""))
    }

    pub(crate) fn has_configuration_in(&self, dir: &Path) -> bool {
        self.local_loader(Dialect::OpenTofu).planned(dir).next().is_some()
    }

    /// Fails if a file was edited, added or deleted since `config` was read.
    pub(crate) fn check_unchanged(&self, config: &Config, dialect: Dialect) -> Result<()> {
        let loader = self.local_loader(dialect);
        let is_edited = |file: &&File| !self.text(&file.path).is_ok_and(|text| text == file.text);
        let mut changed = config.modules().into_iter().filter_map(|(_, module)| {
            let is_new = |path: &PathBuf| module.files.iter().all(|file| file.path != *path);
            let edited = module.files.iter().find(is_edited).map(|file| file.path.clone());
            edited.or_else(|| loader.planned(&module.dir).find(is_new))
        });
        changed.next().map_or(Ok(()), |path| Err(edited_meanwhile(&path)))
    }

    fn local_loader(&self, dialect: Dialect) -> Loader<'_> {
        Loader::new(self, dialect, &|_, _| None)
    }

    /// Where `init` has put the modules from registries and repositories.
    fn downloads(&self) -> impl Fn(&[&str], Declaration<'_>) -> Option<Download> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Manifest {
            modules: Vec<Installed>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Installed {
            key: String,
            dir: PathBuf,
        }
        let json = fs::read(self.data_dir.join("modules/modules.json")).unwrap_or_default();
        let modules = serde_json::from_slice::<Manifest>(&json).map(|manifest| manifest.modules);
        let dirs: HashMap<String, PathBuf> =
            modules.into_iter().flatten().map(|module| (module.key, module.dir)).collect();
        move |calls, _| dirs.get(&calls.join(".")).cloned().map(Download::In)
    }

    /// The files at or under the root, without those of folders that hold no module.
    pub(in crate::workdir) fn files(&self) -> Vec<PathBuf> {
        // The engine knows nothing of `.gitignore`.
        let walk = WalkBuilder::new(&self.root)
            .standard_filters(false)
            .filter_entry(|entry| !is_passed_over(entry.file_name()))
            .build();
        let relative = |entry: DirEntry| Some(entry.path().strip_prefix(&self.root).ok()?.into());
        walk.flatten().filter_map(relative).collect()
    }
}
