//! What a branch has changed.

use std::path::{Path, PathBuf};

use super::git::text_of;
use super::{Base, Workdir};
use crate::error::{Error, Result};

/// The branch that a pull request goes into, as CI services name it, and then the usual names.
fn default_branches() -> impl Iterator<Item = String> {
    const TARGETS: [&str; 3] =
        ["GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "CI_DEFAULT_BRANCH"];
    let named = TARGETS.into_iter().filter_map(|name| std::env::var(name).ok());
    let usual = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];
    named
        .filter(|name| !name.is_empty())
        .map(|name| format!("origin/{name}"))
        .chain(usual.map(str::to_owned))
}

impl Workdir {
    /// The commit at which this branch left the default one.
    pub(crate) fn fork_point(&self) -> Option<String> {
        default_branches().find_map(|branch| self.merge_base(&branch))
    }

    /// Newest first.
    pub(crate) fn recent_commits(&self, limit: usize) -> Vec<String> {
        let log = text_of(
            &self.root,
            &["rev-list", "--first-parent", &format!("--max-count={limit}"), "HEAD", "--"],
        );
        log.unwrap_or_default().lines().map(str::to_owned).collect()
    }

    fn merge_base(&self, other: &str) -> Option<String> {
        let id = text_of(&self.root, &["merge-base", "--end-of-options", "HEAD", other]).ok()?;
        Some(id.trim().to_owned())
    }

    /// The files that differ from where this branch left `base`, committed or not, with paths from
    /// the top of the repository.
    pub(crate) fn changed_files(&self, base: Option<&Base>) -> Result<Vec<PathBuf>> {
        let top = self.repository().ok_or_else(|| {
            Error::new("--changed needs a git repository")
                .next("leave it out, and every environment is checked")
        })?;
        let start = match base {
            // A shallow clone may have the commit, and not the history that joins it to this one.
            Some(Base::Named(name)) => self.merge_base(name).unwrap_or_else(|| name.clone()),
            _ => self.fork_point().ok_or_else(|| {
                Error::new("cannot tell where this branch left the default one")
                    .next("name that branch with --base; a shallow clone needs `git fetch --unshallow` first")
            })?,
        };
        let commit = format!("{start}^{{commit}}");
        let tracked = text_of(
            &top,
            &[
                "diff",
                "--name-only",
                "--no-renames",
                "--no-relative",
                "-z",
                "--end-of-options",
                &commit,
                "--",
            ],
        )
        .map_err(|_| {
            Error::new(format!("--changed needs a git commit, and {start} is none here"))
                .next("check the name; a shallow clone or a remote branch may need `git fetch`")
        })?;
        let new = text_of(&top, &["ls-files", "--others", "--exclude-standard", "-z"])?;
        Ok(tracked
            .split_terminator('\0')
            .chain(new.split_terminator('\0'))
            .map(Path::new)
            .map(Path::to_owned)
            .collect())
    }
}
