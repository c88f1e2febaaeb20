//! `init` with the providers and modules that another data folder has downloaded already.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::access::flag;
use super::invocation::Subcommand;
use super::{Backend, Engine, StateAccess, locked};
use crate::error::Result;

/// Says where each module lies, from the root's folder.
const MODULE_LIST: &str = "modules/modules.json";

/// The data folders of the roots that a run has initialised for itself.
#[derive(Default)]
pub(crate) struct Downloads(Mutex<Vec<PathBuf>>);

impl Engine<'_> {
    /// Initialises a backend in its own data folder. `downloads` is another of the same root, and
    /// is only read.
    pub(crate) fn initialise(&self, access: &StateAccess, downloads: &Path) -> Result<()> {
        let Some(Backend { data_dir, .. }) = &access.backend else { return Ok(()) };
        // The modules stay where they are, so `path.module` keeps its value too.
        let _ = fs::create_dir_all(data_dir.join("modules"))
            .and_then(|()| fs::copy(downloads.join(MODULE_LIST), data_dir.join(MODULE_LIST)));
        self.init_with(access, data_dir, &[downloads.to_owned()])
    }

    /// Initialises a root that has no data folder. The first such root goes alone, so that the
    /// others need not download what it has.
    pub(crate) fn initialise_root(
        &self,
        access: &StateAccess,
        downloads: &Downloads,
    ) -> Result<()> {
        let (data_dir, mut known) = (&self.workdir.data_dir, locked(&downloads.0));
        if let Some(latest) = known.last().cloned() {
            let earlier = known.clone();
            drop(known);
            if link_modules(&latest, data_dir).is_err() {
                let _ = fs::remove_dir_all(data_dir);
            }
            self.init_with(access, data_dir, &earlier)?;
            known = locked(&downloads.0);
        } else {
            self.init_with(access, data_dir, &[])?;
        }
        known.push(data_dir.clone());
        Ok(())
    }

    fn init_with(&self, access: &StateAccess, data_dir: &Path, others: &[PathBuf]) -> Result<()> {
        let folders = others.iter().map(|other| other.join("providers")).filter(|it| it.is_dir());
        let flags: Vec<_> = folders.map(|folder| flag("plugin-dir", folder)).collect();
        let init = |more: &[OsString]| self.set_up(access, Subcommand::Init, more);
        if !flags.is_empty() && init(&flags).is_ok() {
            return Ok(());
        }
        // The engine would remember the folders of providers that have just fallen short.
        let _ = fs::remove_file(data_dir.join("plugin_path"));
        init(&[])
    }
}

/// `init` keeps a module whose call has the same name and source, and whose version fits.
fn link_modules(from: &Path, to: &Path) -> std::io::Result<()> {
    for entry in ignore::WalkBuilder::new(from.join("modules")).standard_filters(false).build() {
        let entry = entry.map_err(std::io::Error::other)?;
        let path = entry.path().strip_prefix(from).map_err(std::io::Error::other)?;
        if entry.file_type().is_some_and(|kind| kind.is_dir()) {
            fs::create_dir_all(to.join(path))?;
        } else if path == Path::new(MODULE_LIST) {
            // The engine writes into this one.
            fs::copy(entry.path(), to.join(path))?;
        } else {
            fs::hard_link(entry.path(), to.join(path))?;
        }
    }
    Ok(())
}
