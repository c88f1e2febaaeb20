//! The top of the repository around a folder, and the project that lies under it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::{DirEntry, WalkBuilder};

use super::{Workdir, io_error};
use crate::error::{Error, Result};
use crate::project::{Listing, MANIFEST, Manifest, Origin, Overlay, Project, Tree, is_passed_over};
use crate::syntax::Dialect;
use crate::text;

impl Workdir {
    /// The top is git's, or else the folder with `tfmoved.toml`, or else the lowest folder that
    /// holds all that this one reads.
    pub(crate) fn origin(&self, dialect: Dialect) -> Result<Origin> {
        let here = fs::canonicalize(&self.root).map_err(|e| io_error("open", &self.root, &e))?;
        let declared = here.ancestors().find(|dir| dir.join(MANIFEST).is_file());
        let top = match (self.repository(), declared) {
            (Some(top), Some(dir)) if dir != top && dir.starts_with(&top) => {
                let cause =
                    format!("{} is not at the top of the repository", dir.join(MANIFEST).display());
                return Err(Error::new(cause).next(format!(
                    "move it to {}, and give its folders from there",
                    top.display()
                )));
            }
            (Some(top), _) => top,
            (None, Some(dir)) => dir.to_owned(),
            (None, None) => self.lowest_common_folder(&here, dialect),
        };
        Ok(Origin { top, here })
    }

    fn lowest_common_folder(&self, here: &Path, dialect: Dialect) -> PathBuf {
        let origin = Origin { top: here.to_owned(), here: here.to_owned() };
        let project = self.project_of(origin, Manifest::default(), Vec::new(), dialect);
        let files = project.own_files().into_iter().flat_map(|file| {
            let path = project.origin().absolute(&file);
            [fs::canonicalize(&path).ok(), Some(path)].into_iter().flatten()
        });
        let files: Vec<_> = files.collect();
        let holds_all = |dir: &&Path| files.iter().all(|file| file.starts_with(dir));
        here.ancestors().find(holds_all).unwrap_or(here).to_owned()
    }

    /// Paths start at this folder.
    pub(crate) fn project(&self, origin: Origin, dialect: Dialect) -> Result<Project> {
        let manifest = match fs::read(origin.top.join(MANIFEST)) {
            Ok(bytes) => Manifest::parse(&text::decode(&bytes))?,
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Manifest::default(),
            Err(error) => return Err(io_error("read", MANIFEST.as_ref(), &error)),
        };
        let mut entries = walk(&origin.top);
        // It may lie in a folder that is passed over.
        if origin.within_top("".as_ref()).iter().any(is_passed_over) {
            entries.extend(walk(&origin.here));
        }
        entries.retain(|entry| {
            let is_own = entry.path().parent() == Some(&origin.here);
            is_own
                || !entry.path().strip_prefix(&origin.top).is_ok_and(|path| manifest.ignores(path))
        });
        let project = self.project_of(origin, manifest, entries, dialect);
        project.check_manifest()?;
        Ok(project)
    }

    /// A project that knows of no other folder than this one and the modules that it calls.
    pub(crate) fn project_alone(&self, origin: Origin, dialect: Dialect) -> Project {
        self.project_of(origin, Manifest::default(), Vec::new(), dialect)
    }

    fn project_of(
        &self,
        origin: Origin,
        manifest: Manifest,
        entries: Vec<DirEntry>,
        dialect: Dialect,
    ) -> Project {
        let (mut files, mut links) = (BTreeSet::new(), BTreeMap::new());
        for entry in entries {
            let path = origin.relative(entry.path());
            if entry.path_is_symlink() {
                let target = fs::canonicalize(entry.path()).ok().filter(|target| target.is_file());
                let Some(target) = target else { continue };
                links.insert(path.clone(), origin.relative(&target));
            }
            files.insert(path);
        }
        let tree: Arc<dyn Tree + Send + Sync> =
            Arc::new(Self { root: origin.here.clone(), data_dir: self.data_dir.clone() });
        let listing = Listing {
            manifest,
            installed: self.installed_modules(),
            ..Listing::new(origin, files)
        };
        Project::load(listing, Overlay::over(tree).with_links(links), dialect)
    }
}

/// The files and links. The engine knows nothing of `.gitignore`, and an ignored root has a state
/// like any other, as has the generated unit of a stack.
fn walk(top: &Path) -> Vec<DirEntry> {
    let is_dir = |entry: &DirEntry| entry.file_type().is_some_and(|kind| kind.is_dir());
    let is_entered = move |entry: &DirEntry| {
        let is_cache = || entry.path().join("CACHEDIR.TAG").exists();
        !is_dir(entry)
            || entry.file_name() == ".terragrunt-stack"
            || !(is_passed_over(entry.file_name()) || is_cache())
    };
    let mut walk = WalkBuilder::new(top);
    walk.standard_filters(false).same_file_system(true).filter_entry(is_entered);
    walk.build().flatten().filter(|entry| !is_dir(entry)).collect()
}
