//! The configuration as it was: in a git commit, or in another folder.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::{fmt, fs};

use super::git::{Commit, Repository};
use super::{Workdir, io_error};
use crate::address::{self, Kind, Step};
use crate::error::{Error, Result};
use crate::project::{Download, Loader, Tree, every_module};
use crate::semantic::eval::Files;
use crate::semantic::{Config, Declaration};
use crate::syntax::Dialect;
use crate::text;

/// What `--base` takes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Base {
    None,
    /// A folder if there is one of that name, and otherwise whatever git takes for a commit.
    Named(String),
}

impl FromStr for Base {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(if text == "none" { Self::None } else { Self::Named(text.to_owned()) })
    }
}

/// An earlier version of a root module, and of the files around it.
pub(crate) struct Revision(RevisionKind);

enum RevisionKind {
    Commit(Arc<Repository>, Commit),
    Folder { old: Workdir, name: String, current: PathBuf },
}

impl Workdir {
    /// What [`Base::Named`] names.
    pub(crate) fn revision(&self, name: &str) -> Result<Revision> {
        let old = Self::at(self.locate(Path::new(name)));
        let repository = || Repository::around(&self.root).map(Arc::new);
        let commit = || {
            let repository = repository()?;
            repository.commit(name).map(|commit| Revision(RevisionKind::Commit(repository, commit)))
        };
        // A branch may have the name of a folder that holds something else.
        if let Some(commit) = (!old.has_configuration()).then(commit).flatten() {
            return Ok(commit);
        }
        if old.root.is_dir() && !name.is_empty() {
            let current = self.root.clone();
            return Ok(Revision(RevisionKind::Folder { old, name: name.to_owned(), current }));
        }
        let step = match repository() {
            None => "this is no git repository, so give --base the folder that has the old code",
            Some(repository) if repository.is_shallow() => {
                "this clone is shallow; fetch that commit, or all with `git fetch --unshallow`"
            }
            Some(_) => "check the name; a remote branch may need `git fetch` and its `origin/`",
        };
        Err(Error::new(format!("--base {name} is neither a folder nor a git commit")).next(step))
    }

    pub(crate) fn is_ignored_by_git(&self, path: &Path) -> bool {
        Repository::around(&self.root).is_some_and(|repository| repository.ignores(path))
    }

    /// `HEAD`, then the commit before each of the last `changes` to this folder or to `paths`.
    pub(crate) fn revisions(&self, paths: &[&Path], changes: usize) -> Vec<Revision> {
        let Some(repository) = Repository::around(&self.root).map(Arc::new) else {
            return Vec::new();
        };
        let earlier = repository.before_changes_to(&[paths, &[Path::new("")]].concat(), changes);
        let commits = repository.commit("HEAD").into_iter().chain(earlier);
        commits.map(|commit| Revision(RevisionKind::Commit(repository.clone(), commit))).collect()
    }
}

impl Revision {
    /// Nothing is downloaded. A module from a registry or a repository is at hand only if the
    /// `current` code calls the same source in the same version.
    pub(crate) fn config(&self, dialect: Dialect, current: &Config) -> Result<Config> {
        let downloads = |_: &[&str], call: Declaration<'_>| same_download(current, call);
        let config = Loader::new(self, dialect, &downloads).root();
        config.map_err(|error| error.about(self))
    }

    /// For a commit that has not reached the default branch, the last one before it that has.
    pub(crate) fn last_merged(&self) -> Option<Self> {
        let RevisionKind::Commit(repository, commit) = &self.0 else { return None };
        let fork = repository.fork_point().filter(|fork| !repository.is_ancestor(commit, fork))?;
        Some(Self(RevisionKind::Commit(repository.clone(), fork)))
    }

    /// The configuration of every folder, as [`Workdir::configs`] gives today's.
    pub(crate) fn configs(&self) -> Vec<Arc<Config>> {
        let files = match &self.0 {
            RevisionKind::Commit(repository, commit) => repository.files(commit),
            RevisionKind::Folder { old, .. } => old.files(),
        };
        every_module(self, &files, &|_, _| None)
    }

    pub(crate) fn is_in_shallow_clone(&self) -> bool {
        matches!(&self.0, RevisionKind::Commit(repository, _) if repository.is_shallow())
    }
}

fn same_download(current: &Config, old: Declaration<'_>) -> Option<Download> {
    old.origin()[0]?;
    current.modules().into_iter().find_map(|(calls, module)| {
        let is_same = |call: &Declaration<'_>| {
            call.name.kind == Kind::Module && call.origin() == old.origin()
        };
        let call = Step { name: module.declarations().find(is_same)?.name.clone(), key: None };
        current.shared(&address::Path::join(&calls, &[call])).map(Download::Loaded)
    })
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            RevisionKind::Commit(_, commit) => write!(f, "commit {}", commit.abbreviated()),
            RevisionKind::Folder { name, .. } => write!(f, "folder {name}"),
        }
    }
}

impl Tree for Revision {
    fn file_names(&self, dir: &Path) -> Option<Vec<String>> {
        match &self.0 {
            RevisionKind::Commit(repository, commit) => repository.file_names(commit, dir),
            RevisionKind::Folder { old, .. } => old.file_names(dir),
        }
    }

    fn text(&self, path: &Path) -> Result<String> {
        match &self.0 {
            RevisionKind::Commit(repository, commit) => {
                let bytes = repository.read(commit, path);
                bytes.map(text::decode).map_err(|error| io_error("read", path, &error))
            }
            RevisionKind::Folder { old, .. } => old.text(path),
        }
    }
}

impl Files for Revision {
    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        match &self.0 {
            RevisionKind::Commit(repository, commit) => repository.read(commit, path).ok(),
            RevisionKind::Folder { old, current, .. } => {
                // A path that leads both versions to one file gives the new content.
                let [then, now] =
                    [&old.root, current].map(|root| fs::canonicalize(root.join(path)).ok());
                Files::read(old, path).filter(|_| then != now)
            }
        }
    }
}
