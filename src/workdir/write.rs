//! Writes that a full disk, a signal or an editor cannot turn into a broken file.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use super::{TEMPORARY_PREFIX, Workdir, io_error};
use crate::edit::{FileChange, origins};
use crate::error::{Error, Result};
use crate::syntax::FileKind;
use crate::text;

pub(super) fn edited_meanwhile(path: &Path) -> Error {
    Error::new(format!("{} changed while tfmoved was running", path.display())).next("run it again")
}

/// A `.tf` file that the engine reads for one plan. It is deleted when dropped.
pub(crate) struct Temporary {
    _path: TempPath,
}

/// Who may read a new file.
#[derive(Clone, Copy)]
pub(super) enum Readers {
    Owner = 0o600,
    /// As far as the umask allows.
    Everyone = 0o666,
}

pub(super) fn staged(dir: &Path, content: &str, readers: Readers) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(readers as u32));
    #[cfg(not(unix))]
    let _ = readers;
    let mut file = builder.prefix(&hidden_prefix()).tempfile_in(dir)?;
    file.write_all(&text::source_bytes(content))?;
    file.as_file().sync_all()?;
    Ok(file)
}

fn hidden_prefix() -> String {
    format!(".{TEMPORARY_PREFIX}")
}

/// A file's next content, ready to take its place.
pub(super) struct Ready {
    target: PathBuf,
    content: Content,
}

enum Content {
    /// Written beside the file already, so that a full disk cannot stop the rename.
    Beside(TempPath),
    /// For a file whose owner or hard links a rename would lose.
    InPlace(String),
    Absent,
}

impl Ready {
    /// Makes `path` hold `text`. A link stays a link.
    pub(super) fn new(path: &Path, text: Option<&str>) -> io::Result<Self> {
        let Some(text) = text else {
            return Ok(Self { target: path.to_owned(), content: Content::Absent });
        };
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        // Variables may be secrets.
        let readers = if FileKind::of(path) == FileKind::Variables {
            Readers::Owner
        } else {
            Readers::Everyone
        };
        let file = staged(folder_of(&target), text, readers)?;
        let content = match fs::metadata(&target) {
            Ok(old) if old.permissions().readonly() => {
                return Err(io::ErrorKind::PermissionDenied.into());
            }
            Ok(old) if !can_succeed(file.as_file(), &old) => Content::InPlace(text.to_owned()),
            Ok(old) => {
                file.as_file().set_permissions(old.permissions())?;
                Content::Beside(file.into_temp_path())
            }
            Err(_) => Content::Beside(file.into_temp_path()),
        };
        Ok(Self { target, content })
    }

    /// The way back to `before`, the present text. A hard link keeps the very file, with its times.
    fn reverse(&self, before: Option<&str>) -> io::Result<Self> {
        let content = match (before, &self.content) {
            (None, _) => Content::Absent,
            (Some(text), Content::InPlace(_)) => Content::InPlace(text.to_owned()),
            (Some(_), _) => {
                let link = tempfile::Builder::new()
                    .prefix(&hidden_prefix())
                    .make_in(folder_of(&self.target), |link| fs::hard_link(&self.target, link));
                match link {
                    Ok(link) => Content::Beside(link.into_temp_path()),
                    Err(_) => return Self::new(&self.target, before),
                }
            }
        };
        Ok(Self { target: self.target.clone(), content })
    }

    pub(super) fn commit(self) -> io::Result<()> {
        match self.content {
            Content::Beside(file) => file.persist(&self.target).map_err(|failure| failure.error),
            Content::InPlace(text) => {
                // Truncating first would give up the space that the text needs.
                let mut file = fs::OpenOptions::new().write(true).open(&self.target)?;
                let bytes = text::source_bytes(&text);
                file.write_all(&bytes)?;
                file.set_len(bytes.len() as u64)
            }
            Content::Absent => fs::remove_file(&self.target),
        }
    }
}

/// A kill may fall between any two writes. While a `moved` block starts from an address that is
/// still declared, the engine refuses to plan, so blocks and scripts go first and deletions last.
pub(super) fn in_safe_order(changes: &[FileChange]) -> Vec<FileChange> {
    let blocks =
        |text: &Option<String>| text.as_deref().unwrap_or_default().matches("moved").count();
    let mut changes = changes.to_vec();
    changes.sort_by_key(|FileChange { before, after, .. }| {
        (blocks(after) <= blocks(before), after.is_none(), before.is_some())
    });
    changes
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Gives a new file the owner of the old one. Says whether it can then take its place.
#[cfg(unix)]
fn can_succeed(new: &fs::File, old: &fs::Metadata) -> bool {
    use std::os::unix::fs::{MetadataExt, fchown};
    let has_owner =
        new.metadata().is_ok_and(|new| (new.uid(), new.gid()) == (old.uid(), old.gid()));
    old.nlink() == 1 && (has_owner || fchown(new, Some(old.uid()), Some(old.gid())).is_ok())
}

#[cfg(not(unix))]
fn can_succeed(_: &fs::File, _: &fs::Metadata) -> bool {
    true
}

impl Workdir {
    /// `dir` is relative to the root.
    pub(crate) fn temporary(&self, dir: &Path, blocks: &str) -> Result<Temporary> {
        self.temporary_with(".tf", dir, blocks)
    }

    /// Its blocks are merged into those of the root.
    pub(crate) fn temporary_override(&self, blocks: &str) -> Result<Temporary> {
        self.temporary_with("_override.tf", "".as_ref(), blocks)
    }

    fn temporary_with(&self, suffix: &str, dir: &Path, blocks: &str) -> Result<Temporary> {
        let dir = self.root.join(dir);
        let write = || {
            let mut file = tempfile::Builder::new()
                .prefix(TEMPORARY_PREFIX)
                .suffix(suffix)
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
        match fs::read(self.root.join(path)) {
            Ok(bytes) => Ok(Some(text::source(&bytes))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(io_error("read", path, &error)),
        }
    }

    /// Makes every change, or none.
    pub(crate) fn apply(&self, changes: &[FileChange]) -> Result<()> {
        self.swap(&in_safe_order(changes)).map(drop)
    }

    /// Like [`Self::apply`], and returns the way back for each file, which needs no disk space.
    pub(super) fn swap(&self, changes: &[FileChange]) -> Result<Vec<Ready>> {
        let origins = origins(changes);
        let prepare = |FileChange { path, before, after }: &FileChange| {
            let forward = Ready::new(&self.root.join(path), after.as_deref()).and_then(|ready| {
                if let (Content::Beside(file), Some(origin)) =
                    (&ready.content, origins.get(&**path))
                {
                    fs::set_permissions(file, fs::metadata(self.root.join(origin))?.permissions())?;
                }
                Ok(ready)
            });
            forward
                .and_then(|forward| Ok((forward.reverse(before.as_deref())?, forward)))
                .map_err(|error| io_error("write", path, &error))
        };
        let prepared = changes.iter().map(prepare).collect::<Result<Vec<_>>>()?;
        for change in changes {
            if self.current(&change.path)? != change.before {
                return Err(edited_meanwhile(&change.path));
            }
        }
        let mut ways_back = Vec::new();
        for (change, (back, forward)) in changes.iter().zip(prepared) {
            ways_back.push(back);
            if let Err(error) = forward.commit() {
                // The first failure is the one to report.
                for back in ways_back {
                    let _ = back.commit();
                }
                return Err(io_error("write", &change.path, &error));
            }
        }
        Ok(ways_back)
    }
}
