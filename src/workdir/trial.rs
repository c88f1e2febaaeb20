//! Changes that are on disk for the engine to judge, and are then kept or taken back whole.
//!
//! The `moved` blocks go on trial with the edits, so a kill leaves a folder that is unproved but
//! not half-done, and a journal from which the next run can tell what happened.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use similar::{TextDiff, TextMerge};

use super::write::{Readers, Ready, edited_meanwhile, in_safe_order, staged};
use super::{
    NEVER_UPLOADED, OWN_DIR, TEMPORARY_PREFIX, Workdir, entries, has_prefix, io_error, sweep,
};
use crate::edit::FileChange;
use crate::error::{Error, Result};
use crate::snapshot::sha256;

const JOURNAL: &str = "unfinished.json";

/// The lineage and serial of each state. An apply changes them.
pub(crate) type StateVersions = BTreeSet<(String, u64)>;

#[derive(Serialize, Deserialize)]
struct Journal {
    changes: Vec<FileChange>,
    /// Those that were made for new files, innermost first.
    new_folders: Vec<PathBuf>,
    watched: Watched,
    /// A digest of each file in the watched folders that does not change.
    others: BTreeMap<PathBuf, String>,
    local_states: BTreeMap<PathBuf, String>,
}

/// What must not change while a change is on trial.
#[derive(Serialize, Deserialize)]
pub(crate) struct Watched {
    /// Those of the configuration.
    pub folders: BTreeSet<PathBuf>,
    /// Those that an engine has read.
    pub states: StateVersions,
    /// The files of the local backend, also in roots where no engine runs.
    pub local_states: BTreeSet<PathBuf>,
    /// The names of the roots that read the change.
    pub roots: BTreeSet<String>,
}

#[must_use = "a trial is kept, undone or left"]
pub(crate) struct Trial<'w> {
    workdir: &'w Workdir,
    journal: Journal,
    /// For each change. Empty for the trial of a run that was killed.
    ways_back: Vec<Ready>,
}

/// What a folder holds of a trial that could not be taken back.
pub(crate) struct Remains {
    /// The files that have the change, with or without later edits.
    pub changed: Vec<PathBuf>,
    pub unchanged: Vec<PathBuf>,
    /// The file that keeps their earlier text.
    pub record: PathBuf,
}

impl Workdir {
    /// Makes the changes.
    pub(crate) fn try_out(
        &self,
        changes: &[FileChange],
        mut watched: Watched,
    ) -> Result<Trial<'_>> {
        let changes = &in_safe_order(changes);
        watched
            .folders
            .extend(changes.iter().filter_map(|change| Some(change.path.parent()?.to_owned())));
        let ancestors = changes.iter().flat_map(|change| change.path.ancestors().skip(1));
        let missing: BTreeSet<&Path> =
            ancestors.filter(|dir| !self.root.join(dir).exists()).collect();
        let journal = Journal {
            changes: changes.clone(),
            new_folders: missing.into_iter().rev().map(Path::to_owned).collect(),
            others: self.digests(&watched.folders, changes),
            local_states: self.digests_of(watched.local_states.iter().cloned()),
            watched,
        };
        let (dir, path) = (self.own_dir()?.join(NEVER_UPLOADED), self.root.join(journal_path()));
        let record = || {
            fs::create_dir_all(&dir)?;
            let file = staged(&dir, &serde_json::to_string(&journal)?, Readers::Owner)?;
            file.persist(&path).map_err(|failure| failure.error)
        };
        record().map_err(|error| io_error("write", &journal_path(), &error))?;

        let trial = Trial { workdir: self, journal, ways_back: Vec::new() };
        let made = trial.journal.new_folders.iter().try_for_each(|dir| {
            fs::create_dir_all(self.root.join(dir)).map_err(|e| io_error("make", dir, &e))
        });
        match made.and_then(|()| self.swap(changes)) {
            Ok(ways_back) => Ok(Trial { ways_back, ..trial }),
            Err(error) => trial.close_undone().and(Err(error)),
        }
    }

    /// Whether a trial is under way here, or was when a run was killed.
    pub(crate) fn has_trial(&self) -> bool {
        self.root.join(journal_path()).exists()
    }

    /// The same for any folder above, since the journal lies at the top of the repository.
    pub(crate) fn is_under_trial(&self) -> bool {
        let root = fs::canonicalize(&self.root).unwrap_or_default();
        root.ancestors().any(|dir| dir.join(journal_path()).exists())
    }

    /// The trial of a run that was killed. Call it only while holding the lock.
    pub(crate) fn unfinished_trial(&self) -> Result<Option<Trial<'_>>> {
        let Ok(json) = fs::read(self.root.join(journal_path())) else { return Ok(None) };
        let journal: Journal = serde_json::from_slice(&json).map_err(|_| {
            let record = self.set_journal_aside();
            Error::new(format!("its record in {} cannot be read", record.display()))
        })?;
        journal.watched.folders.iter().for_each(|dir| sweep(&self.root.join(dir)));
        Ok(Some(Trial { workdir: self, journal, ways_back: Vec::new() }))
    }

    /// No later run acts on it, but it holds the only copy of the earlier text.
    fn set_journal_aside(&self) -> PathBuf {
        let (journal, kept) = (journal_path(), journal_path().with_extension("kept.json"));
        fs::rename(self.root.join(&journal), self.root.join(&kept)).map_or(journal, |()| kept)
    }

    fn digests(
        &self,
        dirs: &BTreeSet<PathBuf>,
        except: &[FileChange],
    ) -> BTreeMap<PathBuf, String> {
        // A link leads to a file that changes.
        let real = |path: &Path| {
            fs::canonicalize(self.root.join(path)).unwrap_or_else(|_| path.to_owned())
        };
        let changed: BTreeSet<PathBuf> = except.iter().map(|change| real(&change.path)).collect();
        let files = dirs.iter().flat_map(|dir| {
            let files = entries(&self.root.join(dir)).filter(|e| !has_prefix(e, TEMPORARY_PREFIX));
            files.map(move |entry| dir.join(entry.file_name()))
        });
        self.digests_of(
            files.filter(|path| is_configuration(path) && !changed.contains(&real(path))),
        )
    }

    fn digests_of(&self, files: impl Iterator<Item = PathBuf>) -> BTreeMap<PathBuf, String> {
        files
            .filter_map(|path| Some((sha256(&fs::read(self.root.join(&path)).ok()?), path)))
            .map(|(digest, path)| (path, digest))
            .collect()
    }
}

fn journal_path() -> PathBuf {
    Path::new(OWN_DIR).join(NEVER_UPLOADED).join(JOURNAL)
}

fn is_configuration(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let extension = name.trim_end_matches(".json").rsplit_once('.').map(|(_, end)| end);
    !name.starts_with('.') && matches!(extension, Some("tf" | "tofu" | "tfvars" | "hcl"))
}

impl Trial<'_> {
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.journal.changes.iter().map(|change| &*change.path)
    }

    pub(crate) fn watched(&self) -> &Watched {
        &self.journal.watched
    }

    pub(crate) fn has_local_state_changed(&self) -> bool {
        self.workdir.digests_of(self.watched().local_states.iter().cloned())
            != self.journal.local_states
    }

    /// Whether every file has been written.
    pub(crate) fn is_whole(&self) -> bool {
        self.check_intact().is_ok()
    }

    /// Fails unless the files are exactly those that the engine was to judge.
    pub(crate) fn check_intact(&self) -> Result<()> {
        self.edited(|change, text| *text == change.after)
            .map_or(Ok(()), |p| Err(edited_meanwhile(&p)))
    }

    /// A file that someone has edited. One that a kill kept from being written is not.
    pub(crate) fn edited_file(&self) -> Option<PathBuf> {
        self.edited(|change, text| *text == change.after || *text == change.before)
    }

    fn edited(&self, is_ours: impl Fn(&FileChange, &Option<String>) -> bool) -> Option<PathBuf> {
        let Journal { changes, watched, others, .. } = &self.journal;
        let is_edited = |change: &&FileChange| {
            !self.workdir.current(&change.path).is_ok_and(|text| is_ours(change, &text))
        };
        let now = self.workdir.digests(&watched.folders, changes);
        let other =
            others.keys().chain(now.keys()).find(|path| others.get(*path) != now.get(*path));
        changes.iter().find(is_edited).map(|change| &change.path).or(other).cloned()
    }

    pub(crate) fn keep(mut self) -> Result<()> {
        self.ways_back.clear();
        for change in self.journal.changes.iter().filter(|change| change.after.is_none()) {
            let folders = change.path.ancestors().skip(1).filter(|dir| dir.file_name().is_some());
            // It ends at the first folder that still holds something.
            let _ = folders.map(|dir| self.workdir.root.join(dir)).try_for_each(fs::remove_dir);
        }
        self.close()
    }

    /// Takes the changes back and keeps what was edited meanwhile, or else changes nothing.
    pub(crate) fn undo(mut self) -> Result<(), (Error, Remains)> {
        let restore = |(path, ready): (PathBuf, Ready)| {
            ready.commit().map_err(|error| io_error("restore", &path, &error))
        };
        let undone = self.prepare_undo().and_then(|steps| steps.into_iter().try_for_each(restore));
        match undone {
            // A journal that stays does no harm: the next run finds nothing left to undo.
            Ok(()) => self.close_undone().or(Ok(())),
            Err(error) => Err((error, self.leave())),
        }
    }

    fn prepare_undo(&mut self) -> Result<Vec<(PathBuf, Ready)>> {
        let (mut steps, mut ways_back) =
            (Vec::new(), std::mem::take(&mut self.ways_back).into_iter());
        for change in &self.journal.changes {
            let (path, prepared) = (&change.path, ways_back.next());
            let current = self.workdir.current(path)?;
            let wanted = without(change, current.as_deref()).ok_or_else(|| {
                Error::new(format!("the same lines of {} were edited meanwhile", path.display()))
            })?;
            let ready = match prepared {
                _ if wanted == current => continue,
                Some(ready) if wanted == change.before => ready,
                _ => Ready::new(&self.workdir.root.join(path), wanted.as_deref())
                    .map_err(|error| io_error("restore", path, &error))?,
            };
            steps.push((path.clone(), ready));
        }
        Ok(steps)
    }

    /// Leaves the files as they are now, for good.
    pub(crate) fn leave(self) -> Remains {
        let has_change = |change: &FileChange| {
            self.workdir.current(&change.path).is_ok_and(|text| holds(change, text.as_deref()))
        };
        let (changed, unchanged): (Vec<_>, Vec<_>) =
            self.journal.changes.into_iter().partition(has_change);
        let paths = |changes: Vec<FileChange>| changes.into_iter().map(|c| c.path).collect();
        let record = self.workdir.set_journal_aside();
        Remains { changed: paths(changed), unchanged: paths(unchanged), record }
    }

    fn close_undone(self) -> Result<()> {
        for dir in &self.journal.new_folders {
            // One that someone has put a file in stays.
            let _ = fs::remove_dir(self.workdir.root.join(dir));
        }
        self.close()
    }

    fn close(self) -> Result<()> {
        fs::remove_file(self.workdir.root.join(journal_path()))
            .map_err(|error| io_error("delete", &journal_path(), &error))
    }
}

/// Whether a file has the change, or is an edit of one that had it.
fn holds(change: &FileChange, current: Option<&str>) -> bool {
    let distance = |text: &Option<String>| {
        let diff = TextDiff::from_words(text.as_deref().unwrap_or(""), current.unwrap_or(""));
        diff.iter_all_changes().filter(|word| word.tag() != similar::ChangeTag::Equal).count()
    };
    distance(&change.after) < distance(&change.before)
}

/// A file without the change, but with any edit made since. `None` if the two are entangled.
#[expect(clippy::option_option, reason = "the inner one is a file that does not exist")]
fn without(change: &FileChange, current: Option<&str>) -> Option<Option<String>> {
    if current == change.after.as_deref() {
        return Some(change.before.clone());
    }
    let Some(text) = current.filter(|_| holds(change, current)) else {
        return Some(current.map(str::to_owned));
    };
    let [before, after] = [&change.before, &change.after].map(|t| t.as_deref().unwrap_or(""));
    let merge = TextMerge::from_lines(after, before, text);
    (!merge.is_conflicted()).then(|| Some(merge.to_string()))
}
