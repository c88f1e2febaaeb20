//! For tests: a repository that is only text.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Ignored, Listing, MANIFEST, Manifest, Origin, Overlay, Project, Tree};
use crate::edit::FileChange;
use crate::error::Result;
use crate::syntax::Dialect;

/// A text that starts with this is a link, to the path that follows it.
const LINK: &str = "-> ";

struct Memory(Overlay, Origin);

impl Tree for Memory {
    fn file_names(&self, dir: &Path) -> Option<Vec<String>> {
        self.0.file_names(dir)
    }

    fn text(&self, path: &Path) -> Result<String> {
        self.0.text(path)
    }

    fn files_under(&self, dir: &Path, ignored: Ignored) -> Vec<PathBuf> {
        self.0.files_under(dir, ignored)
    }

    fn real_dir(&self, dir: PathBuf) -> PathBuf {
        self.1.join(&dir, "".as_ref())
    }
}

/// The project of a command that runs in the folder `here`. All paths are from the top.
pub(crate) fn project<P: AsRef<Path>, T: AsRef<str>>(
    here: &str,
    files: impl IntoIterator<Item = (P, T)>,
) -> Project {
    let top = PathBuf::from("/top");
    let origin = Origin { here: top.join(here), top };
    let relative =
        |path: &Path| origin.relative(&crate::semantic::normalised(&origin.top.join(path)));
    let relative_manifest = relative(MANIFEST.as_ref());
    let (mut changes, mut links) = (Vec::new(), BTreeMap::new());
    for (path, text) in files {
        let (path, text) = (relative(path.as_ref()), text.as_ref());
        links.extend(text.strip_prefix(LINK).map(|to| (path.clone(), relative(to.as_ref()))));
        changes.push(FileChange { path, before: None, after: Some(text.to_owned()) });
    }
    let saved = Overlay::default().with(&changes).with_links(links.clone());
    let tree = Overlay::over(Arc::new(Memory(saved, origin.clone()))).with_links(links);
    let files = changes.into_iter().map(|change| change.path).collect();
    let manifest =
        tree.current(&relative_manifest).unwrap().map(|text| Manifest::parse(&text).unwrap());
    let listing = Listing { manifest: manifest.unwrap_or_default(), ..Listing::new(origin, files) };
    Project::load(listing, tree, Dialect::Terraform)
}
