//! Where the user wants the blocks and the script.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::emitter::script::SIGNATURE;
use crate::emitter::{LocalModule, Placement};
use crate::error::{Error, Result};
use crate::project::{Root, Tree};
use crate::run::repository::Repository;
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

    /// Refuses an unusable file now, before minutes of planning.
    pub(crate) fn check(&self, workdir: &Workdir) -> Result<()> {
        if let Some(out) = &self.out
            && File::parse(out.clone(), String::new()).ok().is_none_or(|empty| empty.is_override())
        {
            return Err(Error::new(format!("blocks cannot go into {}", out.display()))
                .next("name a plain .tf file with --out"));
        }
        let Some(path) = &self.script else { return Ok(()) };
        if workdir.current(path)?.is_some_and(|text| !text.is_empty() && !text.contains(SIGNATURE))
        {
            let cause = format!("{} exists, and is not a script of tfmoved", path.display());
            return Err(Error::new(cause).next("give --script another name"));
        }
        Ok(())
    }

    /// The module that `out` lies in, unless that is the root. A module that is not the user's to
    /// edit in place is refused, since the root's addresses would mean nothing there.
    fn module(
        &self,
        repository: &Repository<'_>,
        root: &Root,
        config: &Config,
    ) -> Result<Option<LocalModule>> {
        let Some(folder) = self.out.as_deref().and_then(Path::parent) else { return Ok(None) };
        let (workdir, dir) =
            (&repository.workdir, repository.project.files().real_dir(folder.to_owned()));
        if dir == root.dir() || self.is_stdout() {
            return Ok(None);
        }
        let mut called = config.modules().into_iter().filter(|(calls, _)| !calls.is_empty());
        match (LocalModule::find(&root.view.config, &dir), called.find(|(_, module)| holds(workdir, folder, module))) {
            (None, Some((calls, _))) => Err(Error::new(format!(
                "{} has the code of {calls}, but the engine reads a copy of it, so blocks there cannot be proved",
                folder.display()
            ))
            .next("leave out --out, or run it in a root that calls that folder by a local path")),
            (module, _) => Ok(module),
        }
    }

    /// The modules that get a root's blocks where those suit any input: the one of `--out`, or else
    /// all that another environment reads too.
    pub(crate) fn placement(
        &self,
        repository: &Repository<'_>,
        root: &Root,
        config: &Config,
        has_other_states: bool,
    ) -> Result<Placement> {
        if self.out.is_some() {
            return Ok(Placement::new(Vec::from_iter(self.module(repository, root, config)?)));
        }
        let (project, view) = (&repository.project, &root.view.config);
        let is_shared = |module: &LocalModule| {
            let file = [project.blocks_file(module.dir(), module.module())];
            let is_read_elsewhere =
                || project.roots_reached_by(&file).iter().any(|other| other.dir() != root.dir());
            project.is_editable(&file[0]) && (has_other_states || is_read_elsewhere())
        };
        let dirs: BTreeSet<_> = view.modules().into_iter().map(|(_, module)| &module.dir).collect();
        let modules = dirs
            .into_iter()
            .filter(|dir| *dir != root.dir())
            .filter_map(|dir| LocalModule::find(view, dir));
        Ok(Placement::new(modules.filter(is_shared).collect()))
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
