//! Writes that a full disk, a signal or an editor cannot turn into a broken file.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use super::{OWN_DIR, TEMPORARY_PREFIX, Workdir, io_error};
use crate::edit::FileChange;
use crate::error::{Error, Result};

/// Lists changes that are on trial, so that the next run can take them back after a kill.
const JOURNAL: &str = "unfinished.json";

pub(super) fn edited_meanwhile(path: &Path) -> Error {
    Error::new(format!(
        "{} changed while tfmoved was running, so nothing was written",
        path.display()
    ))
    .next("run it again")
}

/// A `.tf` file that the engine reads for one plan. It is deleted when dropped.
pub(crate) struct Temporary {
    _path: TempPath,
}

/// Changes that are taken back when this is dropped, unless they are kept.
pub(crate) struct Trial<'w> {
    workdir: &'w Workdir,
}

impl Trial<'_> {
    pub(crate) fn keep(self) -> Result<()> {
        let journal = self.workdir.journal();
        fs::remove_file(&journal).map_err(|error| io_error("delete", &journal, &error))
    }
}

impl Drop for Trial<'_> {
    fn drop(&mut self) {
        // On failure the journal stays, and the next run tries again and reports it.
        let _ = self.workdir.undo_unfinished();
    }
}

pub(super) fn staged(dir: &Path, content: &str, private: bool) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(if private {
        0o600
    } else {
        0o666
    }));
    #[cfg(not(unix))]
    let _ = private;
    let mut file = builder.prefix(&format!(".{TEMPORARY_PREFIX}")).tempfile_in(dir)?;
    file.write_all(content.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}

impl Workdir {
    /// `dir` is relative to the root.
    pub(crate) fn temporary(&self, dir: &Path, blocks: &str) -> Result<Temporary> {
        let dir = self.root.join(dir);
        let write = || {
            let mut file = tempfile::Builder::new()
                .prefix(TEMPORARY_PREFIX)
                .suffix(".tf")
                .tempfile_in(&dir)?;
            write!(
                file,
                "# tfmoved needs this file for one plan. Never apply it; it is safe to delete.\n\n{blocks}"
            )?;
            Ok(Temporary { _path: file.into_temp_path() })
        };
        write().map_err(|error| io_error("write a temporary file in", &dir, &error))
    }

    /// A file's exact text, or `None` if it does not exist.
    pub(crate) fn current(&self, path: &Path) -> Result<Option<String>> {
        match fs::read(self.root.join(path)).map(String::from_utf8) {
            Ok(Ok(text)) => Ok(Some(text)),
            Ok(Err(_)) => {
                Err(Error::new(format!("{} is not UTF-8, which the engine needs", path.display()))
                    .next("save it as UTF-8"))
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(io_error("read", path, &error)),
        }
    }

    /// Writes every file beside its target first, so that the renames cannot run out of space.
    pub(crate) fn apply(&self, changes: &[FileChange]) -> Result<()> {
        let mut ready = Vec::new();
        for change in changes {
            // A link stays a link.
            let path = self.root.join(&change.path);
            let target = fs::canonicalize(&path).unwrap_or_else(|_| path.clone());
            let stage = |content: &String| {
                let file = staged(target.parent().unwrap_or(&self.root), content, false)?;
                match fs::metadata(&target).map(|metadata| metadata.permissions()) {
                    Ok(permissions) if permissions.readonly() => {
                        Err(io::ErrorKind::PermissionDenied.into())
                    }
                    Ok(permissions) => file.as_file().set_permissions(permissions).map(|()| file),
                    Err(_) => Ok(file),
                }
            };
            let file = change.after.as_ref().map(stage).transpose();
            ready.push((
                file.map_err(|error| io_error("write", &change.path, &error))?,
                target,
                path,
            ));
        }
        for change in changes {
            if self.current(&change.path)? != change.before {
                return Err(edited_meanwhile(&change.path));
            }
        }
        for (file, target, path) in ready {
            let done = match file {
                Some(file) => file.persist(&target).map(drop).map_err(|failure| failure.error),
                None => fs::remove_file(&path),
            };
            done.map_err(|error| io_error("write", &path, &error))?;
        }
        Ok(())
    }

    fn journal(&self) -> PathBuf {
        self.root.join(OWN_DIR).join(JOURNAL)
    }

    /// Makes changes for the engine to judge.
    pub(crate) fn try_out(&self, changes: &[FileChange]) -> Result<Trial<'_>> {
        let (dir, journal) = (self.own_dir()?, self.journal());
        let record = || {
            staged(&dir, &serde_json::to_string(changes)?, true)?
                .persist(&journal)
                .map_err(|failure| failure.error)
        };
        record().map_err(|error| io_error("write", &journal, &error))?;
        let trial = Trial { workdir: self };
        self.apply(changes)?;
        Ok(trial)
    }

    /// Takes back the changes of a trial, except in files that the user has edited since.
    pub(super) fn undo_unfinished(&self) -> Result<()> {
        let journal = self.journal();
        let Ok(json) = fs::read(&journal) else { return Ok(()) };
        let changes: Vec<FileChange> = serde_json::from_slice(&json).map_err(|_| {
            Error::new(format!("{} is damaged", journal.display()))
                .next("compare your files with version control, then delete it")
        })?;
        let mut reversed = Vec::new();
        let mut is_whole = true;
        for FileChange { path, before, after } in changes {
            let current = self.current(&path)?;
            is_whole &= current == before || current == after;
            reversed.extend((current == after).then_some(FileChange {
                path,
                before: after,
                after: before,
            }));
        }
        self.apply(&reversed)?;
        // The only copy of an edited file's earlier text is kept.
        let done = if is_whole {
            fs::remove_file(&journal)
        } else {
            fs::rename(&journal, journal.with_extension("kept.json"))
        };
        done.map_err(|error| io_error("delete", &journal, &error))
    }
}
