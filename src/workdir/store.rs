//! The snapshots of a root module, one folder each. None is ever overwritten.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::write::{Readers, staged};
use super::{
    NEVER_UPLOADED, OWN_DIR, StackUnit, TEMPORARY_PREFIX, Workdir, entries, io_error, private_dir,
};
use crate::address::Address;
use crate::error::{Error, Result};
use crate::snapshot::{self, Manifest, Snapshot, SnapshotDraft};
use crate::values::Secrets;

/// Where in `.tfmoved` earlier releases kept those copies.
const EARLIER_PLACES: [&str; 2] = ["", ".terraform"];
const SNAPSHOTS: &str = "snapshots";
/// What a script of `state mv` commands saves.
const BACKUPS: &str = "backups";

impl Workdir {
    pub(super) fn snapshots_dir(&self) -> PathBuf {
        self.store(NEVER_UPLOADED).1
    }

    /// The folder whose `.tfmoved` has the snapshots, and where in that they are. Those of a
    /// stack's unit stay with the stack, since the unit's own folder comes and goes.
    fn store(&self, place: &str) -> (Self, PathBuf) {
        let private = |dir: &Path| dir.join(OWN_DIR).join(place);
        match self.stack_unit().as_ref().and_then(StackUnit::home).filter(|_| !place.is_empty()) {
            Some((stack, unit)) => {
                (Self::at(stack.into()), private(stack).join("units").join(unit).join(SNAPSHOTS))
            }
            None => (self.clone(), private(&self.root).join(SNAPSHOTS)),
        }
    }

    fn earlier_snapshots_dirs(&self) -> [PathBuf; 2] {
        EARLIER_PLACES.map(|place| self.store(place).1)
    }

    fn snapshot_dir(&self, name: &str) -> PathBuf {
        let mut earlier = self.earlier_snapshots_dirs().into_iter().map(|dir| dir.join(name));
        earlier.find(|dir| dir.exists()).unwrap_or_else(|| self.snapshots_dir().join(name))
    }

    /// Moves the copies of a state that earlier releases left to an upload or a clean-up.
    pub(super) fn keep_out_of_uploads(&self) -> Result<()> {
        let (owner, snapshots) = self.store(NEVER_UPLOADED);
        let backups = |place: &str| self.root.join(OWN_DIR).join(place).join(BACKUPS);
        let of_snapshots = self.earlier_snapshots_dirs().map(|from| (from, snapshots.clone()));
        let of_backups = EARLIER_PLACES.map(|place| (backups(place), backups(NEVER_UPLOADED)));
        for (from, to) in of_snapshots.iter().chain(&of_backups).filter(|(from, _)| from.is_dir()) {
            owner.own_dir()?;
            move_entries(from, to).map_err(|error| io_error("move", from, &error))?;
        }
        Ok(())
    }

    /// The same for every root module nearby, since an upload can start above this one.
    pub(crate) fn keep_neighbours_out_of_uploads(&self) -> Result<()> {
        let top = self.repository().unwrap_or_else(|| self.root.clone());
        let is_entered = |entry: &ignore::DirEntry| {
            entry.file_type().is_some_and(|kind| kind.is_dir())
                && [".git", ".terraform"].iter().all(|name| entry.file_name() != *name)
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
        let dirs = [self.snapshots_dir()].into_iter().chain(self.earlier_snapshots_dirs());
        let all = dirs.flat_map(|dir| entries(&dir));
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
        let open = || {
            let mut snapshot = Snapshot::open(manifest, content)?;
            if let Ok(moves) = fs::read(path.with_file_name(snapshot::APPLIED_MOVES)) {
                snapshot.read_applied_moves(&moves)?;
            }
            Ok(snapshot)
        };
        open().map_err(|error: Error| error.about(subject))
    }

    /// Notes beside a snapshot where its objects have been seen since, as `(from, to)`.
    pub(crate) fn save_applied_moves(
        &self,
        manifest: &Manifest,
        moves: &[(&Address, &Address)],
    ) -> Result<()> {
        let dir = self.snapshot_dir(&manifest.name);
        let path = dir.join(snapshot::APPLIED_MOVES);
        let write = || {
            staged(&dir, &serde_json::to_string(moves)?, Readers::Owner)?.persist(&path)?;
            Ok(())
        };
        write().map_err(|error| io_error("write", &path, &error))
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
        let secrets = Secrets::of_state(draft.state);
        let (manifest, files) =
            draft.finish(name, now, &|object, text| secrets.shows_in(object, text))?;

        let (owner, parent) = self.store(NEVER_UPLOADED);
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
