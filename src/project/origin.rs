//! Where a command runs in its repository.

use std::path::{Path, PathBuf};

use crate::semantic::normalised;
use crate::syntax::display_path;

/// Two absolute folders with links resolved. The paths of a project are relative to `here`, as
/// reports show them, and its names are relative to `top`.
#[derive(Debug, Clone)]
pub(crate) struct Origin {
    pub top: PathBuf,
    pub here: PathBuf,
}

impl Origin {
    pub(crate) fn absolute(&self, path: &Path) -> PathBuf {
        normalised(&self.here.join(path))
    }

    pub(crate) fn relative(&self, absolute: &Path) -> PathBuf {
        way(&self.here, absolute)
    }

    pub(crate) fn within_top(&self, path: &Path) -> PathBuf {
        way(&self.top, &self.absolute(path))
    }

    /// Such as `envs/prod`, wherever the command runs. The top itself is `.`.
    pub(crate) fn name(&self, path: &Path) -> String {
        Some(display_path(&self.within_top(path)))
            .filter(|name| !name.is_empty())
            .unwrap_or(".".into())
    }

    /// `path`, which is relative to the folder `dir`, as the project spells it.
    pub(crate) fn join(&self, dir: &Path, path: &Path) -> PathBuf {
        self.relative(&normalised(&self.absolute(dir).join(path)))
    }

    /// `path` as the folder `dir` spells it.
    pub(crate) fn seen_from(&self, dir: &Path, path: &Path) -> PathBuf {
        way(&self.absolute(dir), &self.absolute(path))
    }

    pub(crate) fn is_under(&self, path: &Path, dir: &Path) -> bool {
        self.absolute(path).starts_with(self.absolute(dir))
    }
}

fn way(from: &Path, to: &Path) -> PathBuf {
    pathdiff::diff_paths(to, from).unwrap_or_else(|| to.to_owned())
}
