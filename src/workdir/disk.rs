//! The configuration as it is on disk now.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::{DirEntry, WalkBuilder};
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::project::{Download, Ignored, Loader, Tree, every_module, is_passed_over};
use crate::semantic::eval::Files;
use crate::semantic::{Config, Declaration, Module, normalised};
use crate::syntax::{Dialect, File};
use crate::text;
use crate::workdir::write::edited_meanwhile;
use crate::workdir::{OWN_DIR, Workdir, io_error};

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
        let bytes = fs::read(full).map_err(|error| io_error("read", path, &error))?;
        Ok(text::source(&bytes))
    }

    fn files_under(&self, dir: &Path, ignored: Ignored) -> Vec<PathBuf> {
        const OF_TOOLS: [&str; 5] =
            [".git", ".terraform", ".terragrunt-cache", OWN_DIR, "node_modules"];
        let mut walk = WalkBuilder::new(normalised(&self.root.join(dir)));
        walk.standard_filters(ignored == Ignored::Left).hidden(false).require_git(false);
        walk.filter_entry(|entry| OF_TOOLS.iter().all(|name| entry.file_name() != *name));
        let is_file = |entry: &DirEntry| entry.file_type().is_some_and(|kind| !kind.is_dir());
        let files = walk.build().flatten().filter(is_file);
        files.filter_map(|entry| pathdiff::diff_paths(entry.path(), &self.root)).collect()
    }

    fn real_dir(&self, dir: PathBuf) -> PathBuf {
        let real = || {
            let root = fs::canonicalize(&self.root).ok()?;
            let full = normalised(&root.join(&dir));
            // A new folder is as real as the one that it is going to be in.
            let (known, real) =
                full.ancestors().find_map(|known| Some((known, fs::canonicalize(known).ok()?)))?;
            pathdiff::diff_paths(real.join(full.strip_prefix(known).ok()?), root)
        };
        real().unwrap_or(dir)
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
        self.local_loader(dialect).root_module()
    }

    pub(crate) fn has_configuration(&self) -> bool {
        self.local_loader(Dialect::OpenTofu).planned(Path::new("")).next().is_some()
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

    fn downloads(&self) -> impl Fn(&[&str], Declaration<'_>) -> Option<Download> {
        let dirs = self.installed_modules();
        move |calls, _| dirs.get(&calls.join(".")).cloned().map(Download::In)
    }

    /// Where `init` has put the modules from registries and repositories.
    pub(super) fn installed_modules(&self) -> BTreeMap<String, PathBuf> {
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
        modules.into_iter().flatten().map(|module| (module.key, module.dir)).collect()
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
