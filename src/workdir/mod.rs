//! The root module's folder: reading it, locking it, and changing it all at once or not at all.

mod backend;
mod changes;
mod disk;
mod git;
mod lock;
mod revision;
mod stack;
mod store;
mod top;
mod trial;
mod write;

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub(crate) use self::backend::Initialisation;
pub(crate) use self::lock::{Lock, Sharing};
pub(crate) use self::revision::{Base, History, Revision, StandIns};
pub(crate) use self::stack::StackUnit;
pub(crate) use self::trial::{Remains, StateVersions, Trial, Watched};
pub(crate) use self::write::Temporary;
use crate::error::{Error, Result};
use crate::project::TEMPORARY_PREFIX;
use crate::{json, snapshot};

const OWN_DIR: &str = ".tfmoved";
/// The folder in it for what may hold secrets. A remote run uploads all that lies around the
/// configuration, except folders called `.terraform` or `.git`, and clean-ups delete the former.
const NEVER_UPLOADED: &str = ".git";

#[derive(Debug, Clone)]
pub(crate) struct Workdir {
    /// Absolute.
    pub root: PathBuf,
    /// Where the engine keeps what `init` made. Absolute.
    pub data_dir: PathBuf,
}

pub(crate) fn io_error(doing: &str, path: &Path, error: &io::Error) -> Error {
    let cause = Error::new(format!("cannot {doing} {}: {error}", path.display()));
    match error.kind() {
        io::ErrorKind::NotFound => cause.next("check the path"),
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
            cause.next("check its permissions")
        }
        io::ErrorKind::StorageFull | io::ErrorKind::FileTooLarge => {
            cause.next("free some disk space, and run it again")
        }
        _ => cause,
    }
}

impl Workdir {
    /// `root` is absolute.
    pub(crate) fn at(root: PathBuf) -> Self {
        let chosen = std::env::var_os("TF_DATA_DIR").filter(|dir| !dir.is_empty());
        Self { data_dir: root.join(chosen.unwrap_or(".terraform".into())), root }
    }

    /// An absolute `TF_DATA_DIR` can serve only the root that the user set it for.
    pub(crate) fn of_another_root(root: PathBuf) -> Self {
        let usual = Self::at(root);
        if usual.data_dir.starts_with(&usual.root) {
            usual
        } else {
            Self { data_dir: usual.root.join(".terraform"), ..usual }
        }
    }

    /// The value of `TF_DATA_DIR` that leads there.
    pub(crate) fn data_dir_setting(&self) -> String {
        self.data_dir
            .strip_prefix(&self.root)
            .unwrap_or(&self.data_dir)
            .to_string_lossy()
            .into_owned()
    }

    pub(crate) fn open(dir: &Path) -> Result<Self> {
        fs::read_dir(dir)
            .and_then(|_| std::path::absolute(dir))
            .map(Self::at)
            .map_err(|e| io_error("open the folder", dir, &e))
    }

    /// The top of the git repository that the root module is in, with links resolved.
    pub(crate) fn repository(&self) -> Option<PathBuf> {
        let root = fs::canonicalize(&self.root).ok()?;
        root.ancestors().find(|dir| dir.join(".git").exists()).map(Path::to_owned)
    }

    /// The way from there to the root module. Empty outside a repository.
    pub(crate) fn path_in_repository(&self) -> PathBuf {
        let path = || {
            Some(fs::canonicalize(&self.root).ok()?.strip_prefix(self.repository()?).ok()?.into())
        };
        path().unwrap_or_default()
    }

    /// Whether two paths from the root lead to one file or folder, however they are spelled.
    pub(crate) fn is_same_path(&self, a: &Path, b: &Path) -> bool {
        let [a, b] = [a, b].map(|dir| fs::canonicalize(self.root.join(dir)).ok());
        a.is_some() && a == b
    }

    /// A path that the user gave: in the root module if it is there, else as their shell sees it.
    pub(crate) fn locate(&self, path: &Path) -> PathBuf {
        let inside = self.root.join(path);
        if inside.exists() || !path.exists() {
            inside
        } else {
            std::path::absolute(path).unwrap_or(inside)
        }
    }

    /// A file that the user named, or standard input for `-`.
    pub(crate) fn open_input(&self, path: &Path) -> Result<Box<dyn Read>> {
        if path == Path::new("-") {
            return Ok(Box::new(io::stdin().lock()));
        }
        let unreadable = |error| io_error("read", path, &error);
        let file = fs::File::open(self.locate(path)).map_err(unreadable)?;
        if file.metadata().map_err(unreadable)?.len() > json::MAX_BYTES.into() {
            return Err(json::too_large().about(path.display()));
        }
        Ok(Box::new(file))
    }

    /// The whole of such a file.
    pub(crate) fn read_input(&self, path: &Path) -> Result<Vec<u8>> {
        let mut source = self.open_input(path)?;
        let mut bytes = Vec::new();
        let unreadable = |error| io_error("read", path, &error);
        // Endless input that is plainly no text is refused before it fills the memory.
        source.by_ref().take(4096).read_to_end(&mut bytes).map_err(unreadable)?;
        if bytes.iter().any(|&byte| byte != 0) {
            source.take(json::MAX_BYTES.into()).read_to_end(&mut bytes).map_err(unreadable)?;
        }
        Ok(bytes)
    }

    fn scratch_prefix(&self) -> String {
        let root = fs::canonicalize(&self.root).unwrap_or_else(|_| self.root.clone());
        format!("tfmoved-{}-", &snapshot::sha256(root.as_os_str().as_encoded_bytes())[..12])
    }

    /// A folder that only this user can read, for plan files. It is deleted when dropped.
    pub(crate) fn scratch(&self) -> Result<tempfile::TempDir> {
        let parent = std::path::absolute(std::env::temp_dir()).unwrap_or_default();
        private_dir(&parent, &self.scratch_prefix())
            .map_err(|error| io_error("make a folder in", &parent, &error))
    }

    /// A private folder in which the engine finds no configuration. It lies inside this one, since
    /// a version manager chooses the engine by the folder.
    pub(crate) fn empty_folder(&self) -> Result<EmptyFolder> {
        let make = || {
            let parent = private_dir(&self.root, &format!(".{TEMPORARY_PREFIX}"))?;
            // A remote run uploads all that does not lie under this name.
            let path = parent.path().join(".terraform");
            fs::create_dir(&path).map(|()| EmptyFolder { path, _parent: parent })
        };
        make().map_err(|error| io_error("make a folder in", &self.root, &error))
    }

    /// `.tfmoved`, which is private and ignores itself in git.
    fn own_dir(&self) -> Result<PathBuf> {
        let dir = self.root.join(OWN_DIR);
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let ignore = dir.join(".gitignore");
        builder
            .recursive(true)
            .create(&dir)
            .and_then(|()| {
                if fs::read(&ignore).is_ok_and(|text| !text.is_empty()) {
                    Ok(())
                } else {
                    fs::write(&ignore, "*\n")
                }
            })
            .map_err(|error| io_error("write to", &dir, &error))?;
        Ok(dir)
    }
}

/// It is deleted when dropped.
pub(crate) struct EmptyFolder {
    path: PathBuf,
    _parent: tempfile::TempDir,
}

impl EmptyFolder {
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }
}

fn private_dir(parent: &Path, prefix: &str) -> io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(prefix).tempdir_in(parent)
}

fn entries(dir: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten()
}

fn has_prefix(entry: &fs::DirEntry, prefix: &str) -> bool {
    entry.file_name().to_string_lossy().trim_start_matches('.').starts_with(prefix)
}

/// Removes temporary files from a folder. Call it only while holding the lock.
pub(crate) fn sweep(dir: &Path) {
    for entry in entries(dir).filter(|entry| has_prefix(entry, TEMPORARY_PREFIX)) {
        let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
    }
}

/// The temporary files that are in a folder.
pub(crate) fn leftovers(dir: &Path) -> Vec<PathBuf> {
    let is_read =
        |entry: &fs::DirEntry| entry.file_name().to_string_lossy().starts_with(TEMPORARY_PREFIX);
    entries(dir).filter(is_read).map(|entry| entry.path()).collect()
}
