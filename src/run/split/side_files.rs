//! The files of the other root that are no code: its lock file, and what git is to ignore there.

use std::path::{Path, PathBuf};

use crate::edit::FileChange;
use crate::error::Result;
use crate::project::{Ignored, LOCK_FILE, Tree};
use crate::refactor::split::Split;
use crate::run::repository::Repository;
use crate::syntax::display_path;

/// Gives the lock file as the `init` of a proof has left it, and puts the one from before back. A new
/// root starts from a `copy`, out of which `init` takes the providers that it does not need.
pub(super) fn with_lock_file<T>(
    repository: &Repository<'_>,
    dir: &Path,
    copy: &[FileChange],
    proof: impl FnOnce() -> Result<T>,
) -> Result<(T, Option<FileChange>)> {
    let path = dir.join(LOCK_FILE);
    let before = repository.workdir.current(&path)?;
    repository.apply(copy)?;
    let outcome = proof();
    let after = repository.workdir.current(&path)?;
    let change = Some(FileChange { path, before, after }).filter(|it| it.before != it.after);
    if let Some(FileChange { path, before, after }) = change.clone() {
        repository.top.apply(&repository.within_top(&[FileChange {
            path,
            before: after,
            after: before,
        }]))?;
    }
    Ok((outcome?, change))
}

/// A new root gets the old one's rules, and any root a rule for each copy of a variable file that
/// git ignores. `tracked` are the old root's other files. Call it while the copies are on the disk.
pub(super) fn ignore_file(
    repository: &Repository<'_>,
    split: &Split,
    tracked: &[PathBuf],
) -> Result<Option<FileChange>> {
    const NAME: &str = ".gitignore";
    let (workdir, origin) = (&repository.workdir, repository.project.origin());
    let (path, visible) = (split.into.join(NAME), workdir.files_under(&split.into, Ignored::Left));
    let before = workdir.current(&path)?;
    let inherited = if split.existing.is_none() { workdir.current(NAME.as_ref())? } else { None };
    let exposed = split
        .var_files
        .iter()
        .filter(|it| !tracked.contains(&it.original) && visible.contains(&it.copy));
    let rules =
        exposed.map(|it| format!("/{}", display_path(&origin.seen_from(&split.into, &it.copy))));
    let earlier = before.iter().chain(&inherited).map(|text| text.trim_end().to_owned());
    let lines: Vec<_> = earlier.chain(rules).collect();
    let is_new = lines.len() > usize::from(before.is_some());
    Ok(is_new.then(|| FileChange { path, before, after: Some(lines.join("\n") + "\n") }))
}
