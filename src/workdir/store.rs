//! The snapshots of a root module, one folder each. None is ever overwritten.

use std::fs;
use std::path::PathBuf;

use super::write::staged;
use super::{OWN_DIR, TEMPORARY_PREFIX, Workdir, entries, io_error, private_dir};
use crate::error::{Error, Result};
use crate::snapshot::{self, Draft, Manifest, Snapshot};

pub(super) const SNAPSHOTS: &str = "snapshots";

impl Workdir {
    fn snapshot_dir(&self, name: &str) -> PathBuf {
        self.root.join(OWN_DIR).join(SNAPSHOTS).join(name)
    }

    /// Oldest first. One that cannot be read is an error: it may be the one that matters.
    pub(crate) fn snapshots(&self) -> Result<Vec<Manifest>> {
        let mut manifests = Vec::new();
        for entry in entries(&self.snapshot_dir("")).filter(|entry| entry.path().is_dir()) {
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
    pub(crate) fn save_snapshot(&self, draft: Draft<'_>, name: Option<&str>) -> Result<Manifest> {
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

        let parent = self.own_dir()?.join(SNAPSHOTS);
        let write = || {
            let stage = private_dir(&parent, &format!(".{TEMPORARY_PREFIX}"))?;
            for (name, content) in &files {
                staged(stage.path(), content, true)?.persist(stage.path().join(name))?;
            }
            // Fails if another run has taken the name meanwhile.
            fs::rename(stage.path(), &target)
        };
        write().map_err(|error| io_error("write", &target, &error))?;
        Ok(manifest)
    }
}
