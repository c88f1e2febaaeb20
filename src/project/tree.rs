//! Where the files of a project come from: a folder, a commit, or text that is not saved yet.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::edit::FileChange;
use crate::error::{Error, Result};
use crate::semantic::eval::Files;
use crate::syntax::display_path;
use crate::text;

/// Paths are relative to one folder, and may start with `..`.
pub(crate) trait Tree {
    /// The files directly in a folder. `None` if there is no such folder.
    fn file_names(&self, dir: &Path) -> Option<Vec<String>>;

    fn text(&self, path: &Path) -> Result<String>;

    /// The files and links at any depth, without the folders that tools keep for themselves.
    fn files_under(&self, _dir: &Path, _ignored: Ignored) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The one spelling of a folder, whatever links lead to it.
    fn real_dir(&self, dir: PathBuf) -> PathBuf {
        dir
    }
}

/// What becomes of the files that git ignores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ignored {
    Taken,
    Left,
}

/// Unsaved text, laid over another tree.
#[derive(Clone, Default)]
pub(crate) struct Overlay {
    saved: Option<Arc<dyn Tree + Send + Sync>>,
    /// `None` for a file that is deleted.
    unsaved: BTreeMap<PathBuf, Option<String>>,
    /// The file that each link leads to.
    links: Arc<BTreeMap<PathBuf, PathBuf>>,
}

impl Overlay {
    pub(crate) fn over(saved: Arc<dyn Tree + Send + Sync>) -> Self {
        Self { saved: Some(saved), ..Self::default() }
    }

    pub(crate) fn with_links(self, links: BTreeMap<PathBuf, PathBuf>) -> Self {
        Self { links: Arc::new(links), ..self }
    }

    pub(crate) fn with(&self, changes: &[FileChange]) -> Self {
        let mut overlay = self.clone();
        let changes = changes.iter().map(|change| (self.target(change), change.after.clone()));
        overlay.unsaved.extend(changes);
        overlay
    }

    /// The file itself, if `path` is a link.
    pub(super) fn real<'p>(&'p self, path: &'p Path) -> &'p Path {
        self.links.get(path).map_or(path, PathBuf::as_path)
    }

    /// Text is written through a link, while a deletion removes only the link.
    pub(crate) fn target(&self, change: &FileChange) -> PathBuf {
        if change.after.is_some() { self.real(&change.path) } else { &change.path }.to_owned()
    }

    pub(super) fn links(&self) -> impl Iterator<Item = (&PathBuf, &PathBuf)> {
        self.links.iter()
    }

    pub(super) fn unsaved(&self) -> impl Iterator<Item = &PathBuf> {
        self.unsaved.keys()
    }

    /// The text of a file, or `None` if it does not exist.
    pub(crate) fn current(&self, path: &Path) -> Result<Option<String>> {
        self.exists(path).then(|| self.text(path)).transpose()
    }

    pub(crate) fn exists(&self, path: &Path) -> bool {
        let names = path.parent().and_then(|dir| self.file_names(dir)).unwrap_or_default();
        names.iter().any(|name| path.ends_with(name))
    }
}

impl Tree for Overlay {
    fn file_names(&self, dir: &Path) -> Option<Vec<String>> {
        let saved = self.saved.as_ref().and_then(|saved| saved.file_names(dir));
        let mut names: BTreeSet<String> = saved.iter().flatten().cloned().collect();
        let below = self.unsaved.range(dir.to_owned()..);
        let mut exists = saved.is_some();
        for (path, text) in below.take_while(|(path, _)| path.starts_with(dir)) {
            exists |= text.is_some() && path != dir;
            let Some(name) = path.file_name().filter(|_| path.parent() == Some(dir)) else {
                continue;
            };
            let name = name.to_string_lossy().into_owned();
            let _ = if text.is_some() { names.insert(name) } else { names.remove(&name) };
        }
        exists.then(|| names.into_iter().collect())
    }

    fn text(&self, path: &Path) -> Result<String> {
        match (self.unsaved.get(self.real(path)), &self.saved) {
            (Some(Some(text)), _) => Ok(text.clone()),
            (None, Some(saved)) => saved.text(path),
            _ => Err(Error::new(format!("there is no {}", display_path(self.real(path))))),
        }
    }

    fn files_under(&self, dir: &Path, ignored: Ignored) -> Vec<PathBuf> {
        let is_above = dir.iter().all(|part| part == "..");
        let is_new = |path: &&PathBuf| is_above || path.starts_with(dir);
        let saved = self.saved.iter().flat_map(|saved| saved.files_under(dir, ignored));
        let all: BTreeSet<_> = saved.chain(self.unsaved.keys().filter(is_new).cloned()).collect();
        all.into_iter().filter(|path| self.unsaved.get(path) != Some(&None)).collect()
    }

    fn real_dir(&self, dir: PathBuf) -> PathBuf {
        match &self.saved {
            Some(saved) => saved.real_dir(dir),
            None => dir,
        }
    }
}

impl Files for Overlay {
    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        self.text(path).ok().map(|text| text::source_bytes(&text))
    }
}
