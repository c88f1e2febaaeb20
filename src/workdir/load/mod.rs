//! Reads a configuration as the engine would: the same files, and the modules that they call.

mod disk;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::TEMPORARY_PREFIX;
use crate::address::Kind;
use crate::error::Result;
use crate::semantic::{Config, Declaration, Module, Unreadable, source_dir};
use crate::syntax::{Dialect, File, FileKind};

const MAX_MODULE_DEPTH: usize = 32;

/// Where files come from. Paths are relative to the root module, and may start with `..`.
pub(crate) trait Tree {
    /// The files directly in a folder. `None` if there is no such folder.
    fn file_names(&self, dir: &Path) -> Option<Vec<String>>;

    fn text(&self, path: &Path) -> Result<String>;
}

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
enum Origin {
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
        let module = complete(self.module(Path::new(""), Origin::Own))?;
        Ok(self.with_children(module, &[], Origin::Own))
    }

    fn shared(&mut self, dir: &Path, calls: &[&str], origin: Origin) -> Option<Arc<Config>> {
        if !self.loaded.contains_key(dir) && self.tree.file_names(dir).is_some() {
            self.loaded.insert(dir.to_owned(), None);
            let config = self.with_children(self.module(dir, origin), calls, origin);
            self.loaded.insert(dir.to_owned(), Some(Arc::new(config)));
        }
        self.loaded.get(dir).cloned().flatten()
    }

    fn with_children(&mut self, module: Module, calls: &[&str], origin: Origin) -> Config {
        let is_followed = |call: &Declaration<'_>| {
            call.name.kind == Kind::Module && calls.len() < MAX_MODULE_DEPTH
        };
        let child = |call: Declaration<'_>| {
            let calls = [calls, &[&*call.name.label]].concat();
            let child = match call.local_source() {
                Some(source) => self.shared(&source_dir(&module.dir, source), &calls, origin)?,
                None => match (self.downloads)(&calls, call)? {
                    Download::In(dir) => self.shared(&dir, &calls, Origin::Downloaded)?,
                    Download::Loaded(config) => config,
                },
            };
            Some((call.name.clone(), child))
        };
        let children = module.declarations().filter(is_followed).filter_map(child).collect();
        Config::new(module, children)
    }

    fn module(&self, dir: &Path, origin: Origin) -> Module {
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
        if origin == Origin::Own {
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
    fn planned(&self, dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        self.paths(dir).filter(|path| FileKind::of(path) != FileKind::Test)
    }

    fn tests(&self, dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        self.paths(dir).filter(|path| FileKind::of(path) == FileKind::Test)
    }
}

/// The configuration of each folder of `files`, with what could be read of it.
pub(super) fn every_module(
    tree: &dyn Tree,
    files: &[PathBuf],
    downloads: Downloads<'_>,
) -> Vec<Arc<Config>> {
    let mut dirs = BTreeMap::<&Path, Dialect>::new();
    for file in files.iter().filter(|file| !file.iter().any(is_passed_over)) {
        let needed = file.file_name().and_then(OsStr::to_str).and_then(Dialect::needed_for);
        if let Some((dir, needed)) = file.parent().zip(needed) {
            let dialect = dirs.entry(dir).or_insert(needed);
            *dialect = needed.max(*dialect);
        }
    }
    let [mut terraform, mut opentofu] =
        [Dialect::Terraform, Dialect::OpenTofu].map(|each| Loader::new(tree, each, downloads));
    let load = |(dir, dialect)| match dialect {
        Dialect::Terraform => terraform.shared(dir, &[], Origin::Own),
        Dialect::OpenTofu => opentofu.shared(dir, &[], Origin::Own),
    };
    dirs.into_iter().filter_map(load).collect()
}

/// Such folders hold downloads and caches.
fn is_passed_over(name: &OsStr) -> bool {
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
