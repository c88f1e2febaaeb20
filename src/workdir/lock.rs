//! Keeps runs apart. The system releases a lock however a run ends.

use std::fs::{self, TryLockError};

use super::{Workdir, entries, has_prefix, io_error, sweep};
use crate::error::{Error, Result};

/// Proof that no other run is at work in a folder, or none that changes what others read.
pub(crate) struct Lock {
    /// Some network file systems have no locks.
    held: Option<fs::File>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharing {
    WithOtherRoots,
    Exclusive,
}

impl Lock {
    /// Where a lock cannot be had, leftovers may be those of a live run.
    pub(crate) fn is_held(&self) -> bool {
        self.held.is_some()
    }
}

impl Workdir {
    /// For a root module. Also clears away what a killed run left behind.
    pub(crate) fn lock(&self) -> Result<Lock> {
        let lock = self.lock_as(Sharing::Exclusive, "folder")?;
        if lock.is_held() {
            self.clear_leftovers();
        }
        Ok(lock)
    }

    /// `place` is what to call the folder if another run has it.
    pub(crate) fn lock_as(&self, sharing: Sharing, place: &str) -> Result<Lock> {
        // Where a folder can be locked itself, no file is needed, so none can be left.
        let handle = if cfg!(unix) {
            fs::File::open(&self.root)
        } else {
            fs::File::create(self.own_dir()?.join("lock"))
        };
        let handle = handle.map_err(|error| io_error("lock", &self.root, &error))?;
        let attempt = match sharing {
            Sharing::WithOtherRoots => handle.try_lock_shared(),
            Sharing::Exclusive => handle.try_lock(),
        };
        match attempt {
            Ok(()) => Ok(Lock { held: Some(handle) }),
            Err(TryLockError::WouldBlock) => {
                Err(Error::new(format!("another tfmoved is running in this {place}"))
                    .next("wait for it to end, then run this again"))
            }
            Err(TryLockError::Error(_)) => Ok(Lock { held: None }),
        }
    }

    /// Call it only while holding the folder's lock.
    pub(crate) fn clear_leftovers(&self) {
        sweep(&self.root);
        // What cannot be moved still opens, and a remote plan insists before it uploads.
        let _ = self.keep_out_of_uploads();
        sweep(&self.snapshots_dir());
        let prefix = self.scratch_prefix();
        for entry in entries(&std::env::temp_dir()).filter(|entry| has_prefix(entry, &prefix)) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
