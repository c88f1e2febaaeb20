//! The snapshots of a root module, one folder each. None is ever overwritten.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::write::{Readers, staged};
use super::{OWN_DIR, StackUnit, TEMPORARY_PREFIX, Workdir, entries, io_error, private_dir};
use crate::error::{Error, Result};
use crate::snapshot::{self, Manifest, Snapshot, SnapshotDraft};

/// The folder in `.tfmoved` for copies of a state. A remote run uploads the configuration with all
/// that lies around it, and leaves out only folders of this name, wherever the upload starts.
const NEVER_UPLOADED: &str = ".terraform";
const SNAPSHOTS: &str = "snapshots";
/// What a script of `state mv` commands saves.
const BACKUPS: &str = "backups";

impl Workdir {
    pub(super) fn snapshots_dir(&self) -> PathBuf {
        self.store().1
    }

    /// The folder whose `.tfmoved` has the snapshots, and where in that they are. Those of a
    /// stack's unit stay with the stack, since the unit's own folder comes and goes.
    fn store(&self) -> (Self, PathBuf) {
        let private = |dir: &Path| dir.join(OWN_DIR).join(NEVER_UPLOADED);
        match self.stack_unit().as_ref().and_then(StackUnit::home) {
            Some((stack, unit)) => {
                (Self::at(stack.into()), private(stack).join("units").join(unit).join(SNAPSHOTS))
            }
            None => (self.clone(), private(&self.root).join(SNAPSHOTS)),
        }
    }

    /// Where the first release kept them.
    fn earlier_snapshots_dir(&self) -> PathBuf {
        self.root.join(OWN_DIR).join(SNAPSHOTS)
    }

    fn snapshot_dir(&self, name: &str) -> PathBuf {
        let earlier = Some(self.earlier_snapshots_dir().join(name)).filter(|dir| dir.exists());
        earlier.unwrap_or_else(|| self.snapshots_dir().join(name))
    }

    /// Moves the copies of a state that the first release left where an upload would take them.
    pub(super) fn keep_out_of_uploads(&self) -> Result<()> {
        let own = self.root.join(OWN_DIR);
        let (owner, snapshots) = self.store();
        for (kind, to) in
            [(SNAPSHOTS, snapshots), (BACKUPS, own.join(NEVER_UPLOADED).join(BACKUPS))]
        {
            let from = own.join(kind);
            if from.is_dir() {
                owner.own_dir()?;
                move_entries(&from, &to).map_err(|error| io_error("move", &from, &error))?;
            }
        }
        Ok(())
    }

    /// The same for every root module nearby, since an upload can start above this one.
    pub(crate) fn keep_neighbours_out_of_uploads(&self) -> Result<()> {
        let top = self.repository().unwrap_or_else(|| self.root.clone());
        let is_entered = |entry: &ignore::DirEntry| {
            entry.file_type().is_some_and(|kind| kind.is_dir())
                && [".git", NEVER_UPLOADED].iter().all(|name| entry.file_name() != *name)
        };
        let folders =
            ignore::WalkBuilder::new(top).standard_filters(false).filter_entry(is_entered).build();
        let own: Vec<_> = folders.flatten().filter(|entry| entry.file_name() == OWN_DIR).collect();
        let mut roots = own.iter().filter_map(|entry| entry.path().parent());
        roots.try_for_each(|root| Self::at(root.to_owned()).keep_out_of_uploads())
    }

    /// Oldest first. One that cannot be read is an error: it may be the one that matters.
    pub(crate) fn snapshots(&self) -> Result<Vec<Manifest>> {
        let mut manifests = Vec::new();
        let all = entries(&self.snapshots_dir()).chain(entries(&self.earlier_snapshots_dir()));
        for entry in all.filter(|entry| entry.path().is_dir()) {
            let name = entry.file_name().to_string_lossy().into_owned();
            if !name.starts_with('.') {
                let path = entry.path().join(snapshot::MANIFEST);
                let json = fs::read(&path).map_err(|error| io_error("read", &path, &error))?;
                let manifest = Manifest::from_json(json)
                    .map_err(|error| error.about(format!("snapshot {name}")))?;
                manifests.push(Manifest { name, ..manifest });
            }
        }
        manifests.sort_by(|a, b| {
            (&a.created_at, a.serial, &a.name).cmp(&(&b.created_at, b.serial, &b.name))
        });
        Ok(manifests)
    }

    pub(crate) fn open_snapshot(&self, manifest: Manifest) -> Result<Snapshot> {
        let (path, subject) = (
            self.snapshot_dir(&manifest.name).join(manifest.objects_file()),
            format!("snapshot {}", manifest.name),
        );
        let content = fs::read(&path).map_err(|error| io_error("read", &path, &error))?;
        Snapshot::open(manifest, content).map_err(|error| error.about(subject))
    }

    /// The content of its `code.json`.
    pub(crate) fn snapshot_code(&self, manifest: &Manifest) -> Result<Vec<u8>> {
        let path = self.snapshot_dir(&manifest.name).join(snapshot::CODE);
        let content = fs::read(&path).map_err(|error| io_error("read", &path, &error))?;
        if manifest.code_sha256 != Some(snapshot::sha256(&content)) {
            return Err(
                snapshot::damaged(snapshot::CODE).about(format!("snapshot {}", manifest.name))
            );
        }
        Ok(content)
    }

    pub(crate) fn check_snapshot_name(&self, name: &str) -> Result<()> {
        snapshot::check_name(name)?;
        if self.snapshot_dir(name).exists() {
            return Err(Error::new(format!(
                "a snapshot named {name} already exists, and is never overwritten"
            ))
            .next("choose another --name"));
        }
        Ok(())
    }

    /// With no name, it is named after the time.
    pub(crate) fn save_snapshot(
        &self,
        draft: SnapshotDraft<'_>,
        name: Option<&str>,
    ) -> Result<Manifest> {
        let now = jiff::Timestamp::now();
        let stamp = format!("{now:.0}").replace(['-', ':'], "");
        let numbered =
            (1..10_000).map(|n| if n == 1 { stamp.clone() } else { format!("{stamp}-{n}") });
        let name = name
            .map(str::to_owned)
            .or_else(|| numbered.into_iter().find(|name| !self.snapshot_dir(name).exists()));
        let name = name.unwrap_or(stamp);
        self.check_snapshot_name(&name)?;
        let target = self.snapshot_dir(&name);
        let (manifest, files) = draft.finish(name, now)?;

        let (owner, parent) = self.store();
        owner.own_dir()?;
        let write = || {
            fs::create_dir_all(&parent)?;
            let stage = private_dir(&parent, &format!(".{TEMPORARY_PREFIX}"))?;
            for (name, content) in &files {
                staged(stage.path(), content, Readers::Owner)?.persist(stage.path().join(name))?;
            }
            // Fails if another run has taken the name meanwhile.
            fs::rename(stage.path(), &target)
        };
        write().map_err(|error| io_error("write", &target, &error))?;
        Ok(manifest)
    }
}

/// Empties and removes `from`. A name that is taken in `to` gets a number.
fn move_entries(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (mut target, mut number) = (to.join(entry.file_name()), 1);
        while target.exists() {
            number += 1;
            target = to.join(format!("{}-{number}", entry.file_name().display()));
        }
        fs::rename(entry.path(), target)?;
    }
    fs::remove_dir(from)
}
