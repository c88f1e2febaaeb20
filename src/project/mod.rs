//! Every module of a repository by its real path, and who reads it.
//!
//! The unit of editing is a module, while the unit of planning is an environment. This is what
//! leads from the one to the other.

mod backend;
mod environment;
mod inputs;
mod load;
mod manifest;
mod mentions;
mod origin;
mod prediction;
mod reach;
mod remote_state;
mod root;
mod scripts;
mod settings_files;
mod terragrunt;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
mod tree;
mod usages;
mod versions;
mod writing;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;

pub(crate) use self::backend::{Backend, LOCAL_PLACES, STATE_SETTINGS, Setting};
pub(crate) use self::environment::{
    BackendConfig, DEFAULT_WORKSPACE, Environment, StateName, VarFiles,
};
pub(crate) use self::load::{Download, Loader, TEMPORARY_PREFIX, every_module, is_passed_over};
pub(crate) use self::manifest::{Entry, MANIFEST, Manifest};
pub(crate) use self::mentions::{Spelling, words_in};
pub(crate) use self::origin::Origin;
pub(crate) use self::prediction::Prediction;
pub(crate) use self::remote_state::{OutputRead, Reads};
pub(crate) use self::root::{LOCK_FILE, Root};
pub(crate) use self::scripts::VarFileFlag;
pub(crate) use self::settings_files::is_automatic;
pub(crate) use self::terragrunt::{Unit, UnitSource};
pub(crate) use self::tree::{Ignored, Overlay, Tree};
pub(crate) use self::usages::{Caller, OutsideUsage};
pub(crate) use self::versions::Succession;
use crate::edit::FileChange;
use crate::semantic::{Config, Declaration, EngineFacts, Module};
use crate::syntax::Dialect;

/// What is known of a repository before any code of it is read.
#[derive(Clone)]
pub(crate) struct Listing {
    pub origin: Origin,
    pub files: BTreeSet<PathBuf>,
    /// Where `init` has put the modules from elsewhere that the command's folder calls, by the
    /// labels of the calls.
    pub installed: BTreeMap<String, PathBuf>,
    pub manifest: Manifest,
    /// What Terragrunt has said of the units whose files do not spell their source out.
    pub unit_sources: BTreeMap<PathBuf, UnitSource>,
    pub facts: Arc<EngineFacts>,
}

impl Listing {
    pub(crate) fn new(origin: Origin, files: BTreeSet<PathBuf>) -> Self {
        let (installed, manifest, unit_sources, facts) = Default::default();
        Self { origin, files, installed, manifest, unit_sources, facts }
    }

    fn under<'l>(&'l self, dir: &'l Path) -> impl Iterator<Item = &'l PathBuf> {
        // A folder above the command's own also holds the paths that do not start with `..`.
        let is_above = self.origin.is_under("".as_ref(), dir);
        let start = if is_above { PathBuf::new() } else { dir.to_owned() };
        let files =
            self.files.range(start..).take_while(move |path| is_above || path.starts_with(dir));
        files.filter(move |path| !is_above || self.origin.is_under(path, dir))
    }

    /// The folders of modules and of Terragrunt units, some more than once.
    fn code_dirs(&self) -> impl Iterator<Item = &Path> {
        let is_code = |path: &&PathBuf| {
            Dialect::needed_by(path).is_some() || path.ends_with("terragrunt.hcl")
        };
        self.files.iter().filter(is_code).filter_map(|path| path.parent())
    }
}

/// A folder as one engine reads it. For a Terragrunt unit that is its source, with the unit's own
/// files laid over it.
#[derive(Clone)]
pub(crate) struct View {
    pub dir: PathBuf,
    pub dialect: Dialect,
    pub config: Arc<Config>,
}

pub(crate) struct Project {
    listing: Arc<Listing>,
    files: Overlay,
    /// What addresses on the command line start from.
    subject: View,
    /// Configurations that an earlier version of the project has read, and that are still right.
    unchanged: Vec<View>,
    // Many commands need no other folder than their own, so these wait for their first use.
    views: OnceLock<Vec<View>>,
    units: OnceLock<BTreeMap<PathBuf, Unit>>,
    outside_users: OnceLock<usages::Index>,
    roots: OnceLock<Vec<Root>>,
    stray_backends: OnceLock<Vec<PathBuf>>,
    var_files: OnceLock<BTreeMap<PathBuf, settings_files::VarFileFacts>>,
}

impl Project {
    pub(crate) fn load(listing: Listing, files: Overlay, dialect: Dialect) -> Self {
        Self::new(Arc::new(listing), files, (Path::new(""), dialect), Vec::new())
    }

    fn new(
        listing: Arc<Listing>,
        files: Overlay,
        (dir, dialect): (&Path, Dialect),
        unchanged: Vec<View>,
    ) -> Self {
        let subject = View::read(&listing, &files, dir, dialect);
        Self::of(listing, files, subject, unchanged)
    }

    fn of(listing: Arc<Listing>, files: Overlay, subject: View, unchanged: Vec<View>) -> Self {
        let (views, units, outside_users, roots, stray_backends, var_files) = Default::default();
        Self {
            listing,
            files,
            subject,
            unchanged,
            views,
            units,
            outside_users,
            roots,
            stray_backends,
            var_files,
        }
    }

    /// The project as it is with some files changed.
    pub(crate) fn with(&self, changes: &[FileChange]) -> Self {
        let paths: Vec<_> = changes.iter().map(|change| self.files.target(change)).collect();
        let views = self.views.get().into_iter().flatten();
        let unchanged = views.filter(|view| !self.is_reached(view, &paths)).cloned().collect();
        let subject = (&*self.subject.dir, self.subject.dialect);
        Self::new(self.listing.clone(), self.files.with(changes), subject, unchanged)
    }

    /// The project as it was read, while some changes to it are on the disk.
    pub(crate) fn without(&self, changes: &[FileChange]) -> Self {
        let undo = |it: &FileChange| FileChange { after: it.before.clone(), ..it.clone() };
        let files = self.files.with(&changes.iter().map(undo).collect::<Vec<_>>());
        Self::of(self.listing.clone(), files, self.subject.clone(), self.views().to_vec())
    }

    pub(crate) fn with_unit_sources(self, sources: Vec<(PathBuf, UnitSource)>) -> Self {
        let listing =
            Listing { unit_sources: sources.into_iter().collect(), ..(*self.listing).clone() };
        Self::load(listing, self.files, self.subject.dialect)
    }

    /// The same files, with addresses that start from another folder or engine.
    pub(crate) fn seen_from(&self, view: &View) -> Self {
        let (listing, files) = (self.listing.clone(), self.files.clone());
        Self::new(listing, files, (&view.dir, view.dialect), self.views().to_vec())
    }

    /// The same folders as another tree has them, such as a commit.
    pub(crate) fn in_version(&self, tree: Arc<dyn Tree + Send + Sync>) -> Self {
        Self::new(
            self.listing.clone(),
            Overlay::over(tree),
            (&self.subject.dir, self.subject.dialect),
            Vec::new(),
        )
    }

    /// Any folder, read by itself.
    pub(crate) fn view_of(&self, dir: &Path) -> View {
        View::read(&self.listing, &self.files, dir, self.subject.dialect)
    }

    pub(crate) fn view_for(&self, dir: &Path, dialect: Dialect) -> Option<&View> {
        self.views()
            .iter()
            .find(|view| view.dir == dir && view.dialect == dialect)
            .or_else(|| self.view(dir))
    }

    /// The files that the command's folder reads from its own repository.
    pub(crate) fn own_files(&self) -> Vec<PathBuf> {
        let unit = Unit::read(&self.listing, &self.files, &self.subject.dir);
        file_paths(self.config())
            .into_iter()
            .chain(unit.into_iter().flat_map(|unit| unit.reads))
            .collect()
    }

    pub(crate) fn with_facts(self, facts: EngineFacts) -> Self {
        Self {
            listing: Arc::new(Listing { facts: facts.into(), ..(*self.listing).clone() }),
            ..self
        }
    }

    pub(crate) fn facts(&self) -> &EngineFacts {
        &self.listing.facts
    }

    pub(crate) fn origin(&self) -> &Origin {
        &self.listing.origin
    }

    pub(crate) fn files(&self) -> &Overlay {
        &self.files
    }

    pub(crate) fn subject(&self) -> &View {
        &self.subject
    }

    /// The module that addresses start from, with those that it calls.
    pub(crate) fn config(&self) -> &Config {
        &self.subject.config
    }

    /// Every folder with code, the subject first. One that the two engines read differently is
    /// there twice.
    pub(crate) fn views(&self) -> &[View] {
        self.views.get_or_init(|| self.load_views())
    }

    /// A folder as the engine of the subject reads it, or else as the other does.
    pub(crate) fn view(&self, dir: &Path) -> Option<&View> {
        if dir == self.subject.dir {
            return Some(&self.subject);
        }
        self.views().iter().find(|view| view.dir == dir)
    }

    /// The Terragrunt units, by their folders.
    pub(crate) fn units(&self) -> &BTreeMap<PathBuf, Unit> {
        self.units.get_or_init(|| Unit::all(&self.listing, &self.files))
    }

    fn load_views(&self) -> Vec<View> {
        let paths = || self.listing.files.iter().chain(self.files.unsaved());
        let code = paths().filter(|path| Dialect::needed_by(path).is_some());
        let units = self.units().keys().map(PathBuf::as_path);
        let dirs: BTreeSet<&Path> = code.filter_map(|path| path.parent()).chain(units).collect();
        let has_twins = paths().any(|path| Dialect::is_for_opentofu_alone(path));
        let mut dialects = vec![self.subject.dialect];
        dialects.extend(has_twins.then(|| self.subject.dialect.other()));

        let mut views = vec![self.subject.clone()];
        let mut seen = HashSet::from_iter([(&*self.subject.dir, file_paths(self.config()))]);
        for dialect in dialects {
            let mut loader = Loader::new(&self.files, dialect, &|_, _| None);
            let known = self.unchanged.iter().filter(|view| view.dialect == dialect);
            known.for_each(|view| loader.remember(&view.dir, &view.config));
            for &dir in &dirs {
                let unit = self.units().get(dir);
                let Some(config) = loader.folder(dir, unit.and_then(Unit::local_source)) else {
                    continue;
                };
                let Module { files, unreadable, .. } = &config.module;
                let has_code = unit.is_some() || !files.is_empty() || !unreadable.is_empty();
                if has_code && seen.insert((dir, file_paths(&config))) {
                    views.push(View { dir: dir.to_owned(), dialect, config });
                }
            }
        }
        views
    }

    /// Whether a folder has configuration files for either engine.
    pub(crate) fn has_code(&self, dir: &Path) -> bool {
        let names = self.files.file_names(&self.files.real_dir(dir.to_owned()));
        names.iter().flatten().any(|name| Dialect::needed_by(name.as_ref()).is_some())
    }

    /// The file itself, if `path` is a link.
    pub(crate) fn real<'p>(&'p self, path: &'p Path) -> &'p Path {
        self.files.real(path)
    }
}

impl View {
    fn read(listing: &Listing, files: &Overlay, dir: &Path, dialect: Dialect) -> Self {
        let installed = |calls: &[&str], _: Declaration<'_>| {
            let found = listing.installed.get(&calls.join(".")).filter(|_| dir == Path::new(""));
            found.cloned().map(Download::In)
        };
        let unit = Unit::read(listing, files, dir);
        let config = Loader::new(files, dialect, &installed)
            .folder(dir, unit.as_ref().and_then(Unit::local_source));
        let empty = || Arc::new(Config::new(Module::new(dir.to_owned(), Vec::new()), Vec::new()));
        Self { dir: dir.to_owned(), dialect, config: config.unwrap_or_else(empty) }
    }
}

/// The files of a module and of the local modules under it.
fn file_paths(config: &Config) -> BTreeSet<PathBuf> {
    let local = config.modules().into_iter().filter(|(calls, _)| config.is_local(calls));
    local.flat_map(|(_, module)| &module.files).map(|file| file.path.clone()).collect()
}
