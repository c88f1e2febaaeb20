//! What becomes of a refactoring that was killed before its proof ended.
//!
//! Taking it back is right only while nothing has happened since: once it is applied, the old
//! code would destroy what it moved. So in any doubt it stays, and either way the user is told.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::Path;

use super::repository::Repository;
use super::session::Session;
use super::settings::Settings;
use super::states::Reading;
use crate::diagnostic::listed;
use crate::engine::Interrupts;
use crate::error::{Error, Result};
use crate::state::State;
use crate::syntax::display_path;
use crate::workdir::{Remains, Sharing, StateVersions, Trial};

pub(super) fn versions<'s>(states: impl Iterator<Item = &'s State>) -> StateVersions {
    states.map(|state| (state.lineage.clone(), state.serial)).collect()
}

fn names(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> String {
    listed(paths.into_iter().map(|path| display_path(path.as_ref())).collect::<BTreeSet<_>>())
}

/// Says why a change could not be taken back, and exactly which files have it.
pub(super) fn left(cause: impl Display, remains: &Remains) -> Error {
    let Remains { changed, unchanged, record } = remains;
    let place = match (&changed[..], &unchanged[..]) {
        ([], _) => "No file has it any more".into(),
        (_, []) => format!("It is still in {}, whole but not proved", names(changed)),
        _ => format!("It is in {}, but NOT in {}", names(changed), names(unchanged)),
    };
    let record = display_path(record);
    Error::new(format!("the change was not taken back, because {cause}. {place}"))
        .next(format!("run `tfmoved verify` before any apply; {record} has the earlier text"))
}

impl<'a> Repository<'a> {
    /// Ready for engines.
    pub(crate) fn open(settings: &'a Settings<'a>, sharing: Sharing) -> Result<Self> {
        Self::read(settings)?.locked(sharing)
    }

    /// Takes the lock, and settles the change of a run that was killed.
    pub(crate) fn locked(mut self, sharing: Sharing) -> Result<Self> {
        self.interrupts = Interrupts::catch()?;
        self.lock(sharing)?;
        if self.top.has_trial() {
            self.lock(Sharing::Exclusive)?;
            self.recover()?;
            self.project = Self::read(self.settings)?.project;
        }
        self.check_skips()?;
        Ok(self)
    }

    fn recover(&self) -> Result<()> {
        let outcome = match self.top.unfinished_trial() {
            Ok(None) => return Ok(()),
            Ok(Some(trial)) => self.settle(trial),
            Err(error) => Err(error.next("compare your files with version control")),
        };
        let outcome = outcome.unwrap_or_else(|error| match error.next_step() {
            Some(step) => format!("{error}. Next, {step}."),
            None => format!("{error}."),
        });
        let news = format!("an earlier refactoring was killed before it was proved; {outcome}");
        self.settings.progress.announce(&news);
        self.interrupts.check()
    }

    fn settle(&self, trial: Trial<'_>) -> Result<String> {
        let files = names(trial.paths());
        if let Some(path) = trial.edited_file() {
            let cause = format!("{} has been edited since", display_path(&path));
            return Err(left(cause, &trial.leave()));
        }
        if trial.has_local_state_changed() {
            return Err(left("the state is not what it was then", &trial.leave()));
        }
        // Its blocks are written first, so the engine rejects a change that is half made.
        if trial.is_whole() {
            let root = self.own_root();
            if trial.watched().roots.iter().any(|name| *name != root.name) {
                return Err(left("it may have been applied in another root", &trial.leave()));
            }
            let Ok(now) = self.versions_of_own_root() else {
                return Ok(format!("its change to {files} stays until the state can be read."));
            };
            if !trial.watched().roots.is_empty() && now != trial.watched().states {
                let cause = if now.is_superset(&trial.watched().states) {
                    "it may have been applied in another workspace"
                } else {
                    "the state is not what it was then"
                };
                return Err(left(cause, &trial.leave()));
            }
        }
        trial.undo().map_err(|(cause, remains)| left(cause, &remains))?;
        Ok(format!(
            "its change to {files} is now taken back, and the files are restored. \
             Do not apply a plan that was saved in between."
        ))
    }

    fn versions_of_own_root(&self) -> Result<StateVersions> {
        let session = Session::open(self, self.own_root(), self.settings.clone())?;
        let mut states = Vec::new();
        for reading in session.others(&[], &|_| true) {
            match reading {
                Reading::Read(workspace) => states.extend(workspace.state),
                Reading::Failed(_, error) => return Err(error),
                Reading::Skipped(environment) => return Err(Error::new(environment.name)),
            }
        }
        Ok(versions(states.iter()))
    }
}
