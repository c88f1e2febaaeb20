//! Reads a configuration as the engine would: the same files, and the modules that they call.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::Tree;
use crate::address::Kind;
use crate::error::Result;
use crate::semantic::{Config, Declaration, Module, Unreadable, source_dir};
use crate::syntax::{Dialect, File, FileKind};

/// Starts the name of every file that tfmoved puts among the user's for the length of a run.
pub(crate) const TEMPORARY_PREFIX: &str = "tfmoved-tmp-";

const MAX_MODULE_DEPTH: usize = 32;

/// Finds the code of a module from a registry or a repository, given the labels of the calls that
/// lead to it, and the last of those calls.
pub(crate) type Downloads<'a> = &'a dyn Fn(&[&str], Declaration<'_>) -> Option<Download>;

pub(crate) enum Download {
    /// A folder of the tree.
    In(PathBuf),
    Loaded(Arc<Config>),
}

/// Whose code a module is. The tests of a download are nobody's concern here.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ownership {
    Own,
    Downloaded,
}

pub(crate) struct Loader<'a> {
    tree: &'a dyn Tree,
    dialect: Dialect,
    downloads: Downloads<'a>,
    /// `None` while a folder is being read, so that a module that calls itself ends.
    loaded: HashMap<PathBuf, Option<Arc<Config>>>,
}

impl<'a> Loader<'a> {
    pub(crate) fn new(tree: &'a dyn Tree, dialect: Dialect, downloads: Downloads<'a>) -> Self {
        Self { tree, dialect, downloads, loaded: HashMap::default() }
    }

    /// Every command needs the root module whole. A child with an unreadable file is skipped.
    pub(crate) fn root(mut self) -> Result<Config> {
        let module = self.root_module()?;
        Ok(self.with_children(module, &[], Ownership::Own))
    }

    /// The root module, without those that it calls.
    pub(crate) fn root_module(&self) -> Result<Module> {
        complete(self.module(Path::new(""), Ownership::Own))
    }

    /// What can be read of a folder, which for a Terragrunt unit lies over its `source`.
    pub(super) fn folder(&mut self, dir: &Path, source: Option<&Path>) -> Option<Arc<Config>> {
        match source {
            None => self.shared(dir, &[], Ownership::Own),
            Some(source) if self.planned(dir).next().is_none() => self.folder(source, None),
            Some(source) => {
                let module = self.laid_over(dir, source);
                Some(Arc::new(self.with_children(module, &[], Ownership::Own)))
            }
        }
    }

    /// Saves reading a folder again.
    pub(super) fn remember(&mut self, dir: &Path, config: &Arc<Config>) {
        if config.module.dir == dir {
            self.loaded.insert(dir.to_owned(), Some(config.clone()));
        }
    }

    /// A unit's file replaces one of the same name in its source.
    fn laid_over(&self, dir: &Path, source: &Path) -> Module {
        let own = self.module(dir, Ownership::Own);
        let Module { mut files, mut unreadable, .. } = self.module(source, Ownership::Own);
        files.retain(|file| {
            own.files.iter().all(|own| own.path.file_name() != file.path.file_name())
        });
        files.extend(own.files);
        unreadable.extend(own.unreadable);
        let mut module = Module::new(source.to_owned(), files);
        module.unreadable = unreadable;
        module
    }

    fn shared(&mut self, dir: &Path, calls: &[&str], ownership: Ownership) -> Option<Arc<Config>> {
        if !self.loaded.contains_key(dir) && self.tree.file_names(dir).is_some() {
            self.loaded.insert(dir.to_owned(), None);
            let config = self.with_children(self.module(dir, ownership), calls, ownership);
            self.loaded.insert(dir.to_owned(), Some(Arc::new(config)));
        }
        self.loaded.get(dir).cloned().flatten()
    }

    fn with_children(&mut self, module: Module, calls: &[&str], ownership: Ownership) -> Config {
        let is_followed = |call: &Declaration<'_>| {
            call.name.kind == Kind::Module && calls.len() < MAX_MODULE_DEPTH
        };
        let child = |call: Declaration<'_>| {
            let calls = [calls, &[&*call.name.label]].concat();
            let child = match call.local_source() {
                Some(source) => {
                    let dir = self.tree.real_dir(source_dir(&module.dir, source));
                    self.shared(&dir, &calls, ownership)?
                }
                None => match (self.downloads)(&calls, call)? {
                    Download::In(dir) => self.shared(&dir, &calls, Ownership::Downloaded)?,
                    Download::Loaded(config) => config,
                },
            };
            Some((call.name.clone(), child))
        };
        let children = module.declarations().filter(is_followed).filter_map(child).collect();
        Config::new(module, children)
    }

    fn module(&self, dir: &Path, ownership: Ownership) -> Module {
        let (mut files, mut unreadable) = (Vec::new(), Vec::new());
        let mut read = |files: &mut Vec<File>, path: PathBuf| match self
            .tree
            .text(&path)
            .and_then(|text| File::parse(path.clone(), text))
        {
            Ok(file) => files.push(file),
            Err(error) => unreadable.push(Unreadable { path, error }),
        };
        self.planned(dir).for_each(|path| read(&mut files, path));
        if ownership == Ownership::Own {
            let usual = [dir.to_owned(), dir.join("tests")];
            usual.iter().flat_map(|dir| self.tests(dir)).for_each(|path| read(&mut files, path));
            let mocks = mock_dirs(dir, &files).into_iter().filter(|dir| !usual.contains(dir));
            mocks.flat_map(|dir| self.tests(&dir)).for_each(|path| read(&mut files, path));
        }
        let mut module = Module::new(dir.to_owned(), files);
        module.unreadable = unreadable;
        module.is_overlay = self.names(dir).iter().any(|name| name == "terragrunt.hcl");
        module
    }

    fn names(&self, dir: &Path) -> Vec<String> {
        let mut names = self.tree.file_names(dir).unwrap_or_default();
        names.retain(|name| !name.starts_with(TEMPORARY_PREFIX));
        names
    }

    fn paths(&self, dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        let dir = dir.to_owned();
        self.dialect.select(self.names(&dir)).into_iter().map(move |name| dir.join(name))
    }

    /// The files of a folder that a plan is made from.
    pub(crate) fn planned(&self, dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        self.paths(dir).filter(|path| FileKind::of(path).is_planned())
    }

    fn tests(&self, dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        self.paths(dir).filter(|path| !FileKind::of(path).is_planned())
    }
}

/// The configuration of each folder of `files`, with what could be read of it.
pub(crate) fn every_module(
    tree: &dyn Tree,
    files: &[PathBuf],
    downloads: Downloads<'_>,
) -> Vec<Arc<Config>> {
    let mut dirs = BTreeMap::<&Path, Dialect>::new();
    for file in files.iter().filter(|file| !file.iter().any(is_passed_over)) {
        if let Some((dir, needed)) = file.parent().zip(Dialect::needed_by(file)) {
            let dialect = dirs.entry(dir).or_insert(needed);
            *dialect = needed.max(*dialect);
        }
    }
    let [mut terraform, mut opentofu] =
        [Dialect::Terraform, Dialect::OpenTofu].map(|each| Loader::new(tree, each, downloads));
    let load = |(dir, dialect)| match dialect {
        Dialect::Terraform => terraform.shared(dir, &[], Ownership::Own),
        Dialect::OpenTofu => opentofu.shared(dir, &[], Ownership::Own),
    };
    dirs.into_iter().filter_map(load).collect()
}

/// Such folders hold downloads and caches.
pub(crate) fn is_passed_over(name: &OsStr) -> bool {
    name == "node_modules" || name.as_encoded_bytes().starts_with(b".")
}

fn complete(module: Module) -> Result<Module> {
    let missing = module.missing().next().map(|file| file.error.clone());
    missing.map_or(Ok(module), Err)
}

/// The folders that a module's tests take mock data from.
fn mock_dirs(module: &Path, files: &[File]) -> BTreeSet<PathBuf> {
    let mocks = files.iter().flat_map(|file| file.body.blocks("mock_provider"));
    let sources = mocks.filter_map(|mock| mock.body.value("source")?.as_text());
    sources.map(|source| source_dir(module, source)).collect()
}
