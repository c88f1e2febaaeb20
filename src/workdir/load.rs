//! Reads a configuration as the engine would: the same files, and the modules that they call.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use serde::Deserialize;

use super::{TEMPORARY_PREFIX, Workdir, entries, io_error};
use crate::error::{Error, Result};
use crate::semantic::{Config, Module};
use crate::syntax::File;
use crate::text;

/// Far above any file that a person or a generator writes.
const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_MODULE_DEPTH: usize = 32;

impl Workdir {
    /// With `tofu`, `.tofu` files count, and hide `.tf` files of the same name.
    pub(crate) fn config(&self, tofu: bool) -> Result<Config> {
        self.loader(tofu).load(Path::new(""), &[])
    }

    /// The configuration of every folder at or under the root. Each folder is read once.
    pub(crate) fn configs(&self) -> Vec<(PathBuf, Result<Arc<Config>>)> {
        let mut loaders = [false, true].map(|tofu| self.loader(tofu));
        let load = |(dir, has_tofu): (PathBuf, bool)| {
            let config = loaders[usize::from(has_tofu)].shared(&dir, &[]).transpose()?;
            Some((dir, config))
        };
        module_dirs(self).into_iter().filter_map(load).collect()
    }

    pub(crate) fn has_configuration(&self) -> bool {
        !self.file_names(Path::new(""), true).is_empty()
    }

    fn loader(&self, tofu: bool) -> Loader<'_> {
        Loader {
            workdir: self,
            tofu,
            installed: self.installed_modules(),
            loaded: HashMap::default(),
        }
    }

    /// The files of one folder, given relative to the root.
    pub(crate) fn module(&self, dir: &Path, tofu: bool) -> Result<Module> {
        let files = self.file_names(dir, tofu).into_iter().map(|name| self.file(&dir.join(name)));
        let mut module = Module::new(dir.to_owned(), files.collect::<Result<_>>()?);
        module.is_overlay = self.root.join(dir).join("terragrunt.hcl").is_file();
        Ok(module)
    }

    pub(crate) fn file(&self, path: &Path) -> Result<File> {
        File::parse(path.to_owned(), self.text(path)?)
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

    /// Fails if a file was edited, added or deleted since `config` was read.
    pub(crate) fn check_unchanged(&self, config: &Config, tofu: bool) -> Result<()> {
        for (_, module) in config.modules() {
            let names = self.file_names(&module.dir, tofu);
            let is_same = |file: &&File| self.text(&file.path).is_ok_and(|text| text == file.text);
            let edited =
                module.files.iter().find(|file| !is_same(file)).map(|file| file.path.clone());
            let mut paths = names.iter().map(|name| module.dir.join(name));
            if let Some(path) = edited
                .or_else(|| paths.find(|path| module.files.iter().all(|file| file.path != *path)))
            {
                return Err(super::write::edited_meanwhile(&path));
            }
        }
        Ok(())
    }

    fn file_names(&self, dir: &Path, tofu: bool) -> Vec<String> {
        let files = entries(&self.root.join(dir)).filter(|entry| entry.path().is_file());
        let mut names: Vec<String> =
            files.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        let is_read = |name: &&String| match split_extension(name) {
            _ if name.starts_with('.') || name.starts_with(TEMPORARY_PREFIX) => false,
            Some((stem, "tf", json)) => {
                !tofu || names.binary_search(&format!("{stem}.tofu{json}")).is_err()
            }
            Some(_) => tofu,
            None => false,
        };
        names.iter().filter(is_read).cloned().collect()
    }

    /// The folders of modules from registries and repositories, by their path of calls.
    fn installed_modules(&self) -> HashMap<String, PathBuf> {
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
}

/// The stem, `tf` or `tofu`, and `.json` or nothing.
fn split_extension(name: &str) -> Option<(&str, &str, &str)> {
    let (rest, json) = name.strip_suffix(".json").map_or((name, ""), |rest| (rest, ".json"));
    let (stem, extension) = rest.rsplit_once('.')?;
    matches!(extension, "tf" | "tofu").then_some((stem, extension, json))
}

struct Loader<'w> {
    workdir: &'w Workdir,
    tofu: bool,
    installed: HashMap<String, PathBuf>,
    /// `None` while a folder is being read, so that a module that calls itself ends.
    loaded: HashMap<PathBuf, Option<Arc<Config>>>,
}

impl Loader<'_> {
    fn load(&mut self, dir: &Path, calls: &[&str]) -> Result<Config> {
        let module = self.workdir.module(dir, self.tofu)?;
        let mut children = Vec::new();
        for call in module
            .declarations()
            .filter(|d| d.block.keyword == "module" && calls.len() < MAX_MODULE_DEPTH)
        {
            let calls = [calls, &[&*call.name.label]].concat();
            let local = call.local_source().map(|source| normalised(&dir.join(source)));
            let Some(dir) = local.or_else(|| self.installed.get(&calls.join(".")).cloned()) else {
                continue;
            };
            children.extend(self.shared(&dir, &calls)?.map(|child| (call.name.clone(), child)));
        }
        Ok(Config::new(module, children))
    }

    fn shared(&mut self, dir: &Path, calls: &[&str]) -> Result<Option<Arc<Config>>> {
        if !self.loaded.contains_key(dir) && self.workdir.root.join(dir).is_dir() {
            self.loaded.insert(dir.to_owned(), None);
            let config = self.load(dir, calls).inspect_err(|_| drop(self.loaded.remove(dir)))?;
            self.loaded.insert(dir.to_owned(), Some(Arc::new(config)));
        }
        Ok(self.loaded.get(dir).cloned().flatten())
    }
}

/// Resolves `.` and `..` by spelling, as the engine does for a module's source.
pub(crate) fn normalised(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if result.file_name().is_some() => drop(result.pop()),
            other => result.push(other),
        }
    }
    result
}

/// Every folder at or under the root that has configuration files, and whether any is `.tofu`.
fn module_dirs(workdir: &Workdir) -> Vec<(PathBuf, bool)> {
    let (mut found, mut open) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(dir) = open.pop() {
        let mut has_tofu = None;
        for entry in entries(&workdir.root.join(&dir)) {
            let name = entry.file_name().to_string_lossy().into_owned();
            // Hidden folders hold downloaded modules and caches. Links are not followed.
            if !name.starts_with('.') && name != "node_modules" {
                has_tofu = has_tofu
                    .max(split_extension(&name).map(|(_, extension, _)| extension == "tofu"));
                open.extend(
                    entry
                        .file_type()
                        .is_ok_and(|kind| kind.is_dir())
                        .then(|| dir.join(entry.file_name())),
                );
            }
        }
        found.extend(has_tofu.map(|has_tofu| (dir, has_tofu)));
    }
    found.sort();
    found
}
