//! The configuration as it was: in a git commit, or in another folder.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, OnceLock};
use std::{fmt, fs};

use super::Workdir;
use super::git::{Branches, Commit, Repository};
use crate::address::{self, Kind, Step};
use crate::error::{Error, Result};
use crate::project::{Download, Ignored, Loader, Tree, every_module};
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
#[derive(Clone)]
pub(crate) struct Revision {
    kind: RevisionKind,
    /// The local `source` of a Terragrunt unit, over which the unit's own files lie.
    source: Option<PathBuf>,
    /// The first thing that git could not read. A folder or file is then missing, and not absent.
    failure: OnceLock<Error>,
}

#[derive(Clone)]
enum RevisionKind {
    Commit(Arc<Repository>, Commit),
    Folder { old: Workdir, name: String, current: PathBuf },
}

/// Which of today's downloads may stand in for the old code's, since nothing is downloaded.
#[derive(Clone, Copy)]
pub(crate) enum StandIns {
    SameVersion,
    /// Good enough to doubt another version of the code, never to believe this one.
    SameSource,
}

/// The commits that change a root module, or anything that its [`Revision`]s have read.
pub(crate) struct History {
    repository: Arc<Repository>,
    head: Commit,
    source: Option<PathBuf>,
}

impl Workdir {
    /// What [`Base::Named`] names.
    pub(crate) fn revision(&self, name: &str) -> Result<Revision> {
        let old = Self::at(self.locate(Path::new(name)));
        let repository = Repository::around(&self.root).map(|found| found.map(Arc::new));
        // A branch may have the name of a folder that holds something else.
        if let Ok(Some(repository)) = &repository
            && !old.has_configuration()
            && let Some(commit) = repository.commit(name)
        {
            return Ok(Revision::of(RevisionKind::Commit(repository.clone(), commit)));
        }
        if old.root.is_dir() && !name.is_empty() {
            let current = self.root.clone();
            return Ok(Revision::of(RevisionKind::Folder { old, name: name.to_owned(), current }));
        }
        let step = match repository.map_err(|error| error.about(format!("--base {name}")))? {
            None => "this is no git repository, so give --base the folder that has the old code",
            Some(repository) if repository.is_shallow() => {
                "this clone is shallow; fetch that commit, or all with `git fetch --unshallow`"
            }
            Some(_) => "check the name; a remote branch may need `git fetch` and its `origin/`",
        };
        Err(Error::new(format!("--base {name} is neither a folder nor a git commit")).next(step))
    }

    /// `None` outside a repository, and before its first commit. `source` is that of a unit.
    pub(crate) fn history(&self, source: Option<&Path>) -> Result<Option<History>> {
        let Some(repository) = Repository::around(&self.root)? else { return Ok(None) };
        source.into_iter().chain([Path::new("")]).for_each(|dir| repository.watch_folder(dir));
        let source = source.map(Path::to_owned);
        Ok(repository.commit("HEAD").map(|head| History {
            repository: repository.into(),
            head,
            source,
        }))
    }
}

impl History {
    pub(crate) fn head(&self) -> Revision {
        self.revision(self.head.clone())
    }

    /// Newest first.
    pub(crate) fn of_current_branch(&self, limit: usize) -> Result<Vec<Revision>> {
        self.log(Branches::Current, limit)
    }

    pub(crate) fn of_other_branches(&self, limit: usize) -> Result<Vec<Revision>> {
        self.log(Branches::Others, limit)
    }

    pub(crate) fn lacks_branches(&self) -> bool {
        self.repository.lacks_branches()
    }

    fn log(&self, branches: Branches, limit: usize) -> Result<Vec<Revision>> {
        Ok(self.repository.log(branches, limit)?.into_iter().map(|id| self.revision(id)).collect())
    }

    fn revision(&self, commit: Commit) -> Revision {
        Revision::of(RevisionKind::Commit(self.repository.clone(), commit))
            .laid_over(self.source.as_deref())
    }

    /// Grows when a revision reads a folder or file that no other has, whose changes then count.
    pub(crate) fn breadth(&self) -> usize {
        self.repository.watched()
    }
}

impl Revision {
    fn of(kind: RevisionKind) -> Self {
        Self { kind, source: None, failure: OnceLock::new() }
    }

    /// Reads a Terragrunt unit as the engine would, given the way to its local `source`.
    pub(crate) fn laid_over(self, source: Option<&Path>) -> Self {
        // A copy of just the unit leads to today's source.
        let is_old = |source: &&Path| !self.is_todays(source);
        Self { source: source.filter(is_old).map(Path::to_owned), ..self }
    }

    /// Whether a path leads both versions to the same place.
    fn is_todays(&self, path: &Path) -> bool {
        let RevisionKind::Folder { old, current, .. } = &self.kind else { return false };
        let [then, now] = [&old.root, current].map(|root| fs::canonicalize(root.join(path)).ok());
        then == now
    }

    /// Where to look for a path of the configuration, in this order.
    fn places(&self, path: &Path) -> impl Iterator<Item = PathBuf> {
        let own = Some(path).filter(|path| self.source.is_none() || !path.starts_with(".."));
        own.map(Path::to_owned)
            .into_iter()
            .chain(self.source.as_ref().map(|source| source.join(path)))
    }

    /// A file by its path from the folder itself, whatever that lies over.
    pub(crate) fn own_file(&self, path: &Path) -> Option<Vec<u8>> {
        match &self.kind {
            RevisionKind::Commit(repository, commit) => {
                repository.watch_file(path);
                self.noting_failure(repository.read(commit, path))
            }
            RevisionKind::Folder { old, .. } => {
                Files::read(old, path).filter(|_| !self.is_todays(path))
            }
        }
    }

    /// A module from a registry or a repository is at hand only if the `current` code calls the
    /// same source in the same version.
    pub(crate) fn config(&self, dialect: Dialect, current: &Config) -> Result<Config> {
        self.config_with(dialect, current, StandIns::SameVersion)
    }

    pub(crate) fn config_with(
        &self,
        dialect: Dialect,
        current: &Config,
        stand_ins: StandIns,
    ) -> Result<Config> {
        let downloads = |_: &[&str], call: Declaration<'_>| download(current, call, stand_ins);
        let config = Loader::new(self, dialect, &downloads).root();
        self.check_read()?;
        config.map_err(|error| error.about(self))
    }

    /// The configuration of every folder, as [`Workdir::configs`] gives today's.
    pub(crate) fn configs(&self) -> Result<Vec<Arc<Config>>> {
        let files = match &self.kind {
            RevisionKind::Commit(repository, commit) => repository.files(commit, "".as_ref())?,
            RevisionKind::Folder { old, .. } => old.files(),
        };
        let configs = every_module(self, &files, &|_, _| None);
        self.check_read().map(|()| configs)
    }

    /// Fails if git could not give something that was asked for so far.
    pub(crate) fn check_read(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Whether a shallow clone lacks the commits before this one.
    pub(crate) fn is_cut_off(&self) -> Result<bool> {
        match &self.kind {
            RevisionKind::Commit(repository, commit) => repository.is_cut_off_at(commit),
            RevisionKind::Folder { .. } => Ok(false),
        }
    }

    /// Whether the root module came from another folder in this commit.
    pub(crate) fn is_moved(&self) -> Result<bool> {
        match &self.kind {
            RevisionKind::Commit(repository, commit) => repository.is_moved_at(commit),
            RevisionKind::Folder { .. } => Ok(false),
        }
    }

    fn noting_failure<T>(&self, answer: Result<Option<T>>) -> Option<T> {
        answer.map_err(|error| self.failure.set(error)).ok()?
    }
}

fn download(current: &Config, old: Declaration<'_>, stand_ins: StandIns) -> Option<Download> {
    // The version of a module from a repository is in its source, as in `?ref=v1`.
    fn unversioned(call: Declaration<'_>) -> Option<&str> {
        call.origin()[0]?.split('?').next()
    }
    old.origin()[0]?;
    let is_same = |call: &Declaration<'_>| match stand_ins {
        _ if call.name.kind != Kind::Module => false,
        StandIns::SameVersion => call.origin() == old.origin(),
        StandIns::SameSource => unversioned(*call) == unversioned(old),
    };
    current.modules().into_iter().find_map(|(calls, module)| {
        let call = Step { name: module.declarations().find(is_same)?.name.clone(), key: None };
        current.shared(&address::Path::join(&calls, &[call])).map(Download::Loaded)
    })
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            RevisionKind::Commit(_, commit) => write!(f, "commit {}", commit.abbreviated()),
            RevisionKind::Folder { name, .. } => write!(f, "folder {name}"),
        }
    }
}

impl Tree for Revision {
    fn file_names(&self, dir: &Path) -> Option<Vec<String>> {
        let names = |dir: PathBuf| match &self.kind {
            RevisionKind::Commit(repository, commit) => {
                self.noting_failure(repository.file_names(commit, &dir))
            }
            RevisionKind::Folder { old, .. } => old.file_names(&dir),
        };
        let mut all = self.places(dir).filter_map(names).reduce(|a, b| [a, b].concat())?;
        all.sort_unstable();
        all.dedup();
        Some(all)
    }

    fn files_under(&self, dir: &Path, ignored: Ignored) -> Vec<PathBuf> {
        match &self.kind {
            RevisionKind::Commit(repository, commit) => {
                self.noting_failure(repository.files(commit, dir).map(Some)).unwrap_or_default()
            }
            RevisionKind::Folder { old, .. } => old.files_under(dir, ignored),
        }
    }

    fn text(&self, path: &Path) -> Result<String> {
        let text = |path: PathBuf| match &self.kind {
            RevisionKind::Commit(repository, commit) => self
                .noting_failure(repository.read(commit, &path))
                .map(|bytes| Ok(text::source(&bytes))),
            RevisionKind::Folder { old, .. } => {
                old.root.join(&path).exists().then(|| old.text(&path))
            }
        };
        let unreadable = || Err(Error::new(format!("cannot read {}", path.display())));
        self.places(path).find_map(text).unwrap_or_else(unreadable)
    }
}

impl Files for Revision {
    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        self.places(path).find_map(|path| self.own_file(&path))
    }
}
