//! Where the user wants the blocks and the script.

use std::path::{Path, PathBuf};

use crate::emitter::LocalModule;
use crate::error::{Error, Result};
use crate::project::Tree;
use crate::run::script_proof::Route;
use crate::semantic::{Config, Module};
use crate::syntax::File;
use crate::workdir::Workdir;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Write,
    DryRun,
    /// Like a dry run, and missing blocks are a finding.
    Check,
}

pub(crate) struct Destination {
    /// `-` for standard output.
    pub out: Option<PathBuf>,
    pub script: Option<PathBuf>,
    pub mode: Mode,
}

impl Destination {
    pub(crate) fn is_stdout(&self) -> bool {
        self.out.as_deref() == Some(Path::new("-"))
    }

    pub(crate) fn keeps_files(&self) -> bool {
        self.mode == Mode::Write && !self.is_stdout()
    }

    pub(crate) fn route(&self) -> Route {
        if self.script.is_some() { Route::Script } else { Route::Blocks }
    }

    /// The module that `out` lies in, unless that is the root. A module that is not the user's to
    /// edit in place is refused, since the root's addresses would mean nothing there.
    pub(crate) fn module(&self, workdir: &Workdir, config: &Config) -> Result<Option<LocalModule>> {
        let Some(folder) = self.out.as_deref().and_then(Path::parent) else { return Ok(None) };
        if workdir.is_same_folder(folder, Path::new("")) {
            return Ok(None);
        }
        let called = config.modules().into_iter().filter(|(calls, _)| !calls.is_empty());
        let alike: Vec<_> = called.filter(|(_, module)| holds(workdir, folder, module)).collect();
        let mut there =
            alike.iter().filter(|(_, module)| workdir.is_same_folder(folder, &module.dir));
        match (there.find_map(|(_, module)| LocalModule::find(config, &module.dir)), alike.first()) {
            (None, Some((calls, _))) => Err(Error::new(format!(
                "{} has the code of {calls}, but the engine reads a copy of it, so blocks there cannot be proved",
                folder.display()
            ))
            .next("leave out --out, or run it in a root that calls that folder by a local path")),
            (module, _) => Ok(module),
        }
    }
}

/// Whether a folder has the files of a module, with the same text.
fn holds(workdir: &Workdir, folder: &Path, module: &Module) -> bool {
    let is_there = |file: &File| {
        let path = folder.join(file.path.strip_prefix(&module.dir).unwrap_or(&file.path));
        workdir.text(&path).is_ok_and(|text| text == file.text)
    };
    !module.files.is_empty() && module.files.iter().all(is_there)
}
