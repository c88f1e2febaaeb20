//! What becomes of a refactoring that was killed before its proof ended.
//!
//! Taking it back is right only while nothing has happened since: once it is applied, the old
//! code would destroy what it moved. So in any doubt it stays, and either way the user is told.

use std::fmt::Display;
use std::path::Path;

use super::session::Session;
use crate::diagnostic::listed;
use crate::error::{Error, Result};
use crate::state::State;
use crate::syntax::display_path;
use crate::workdir::{Remains, StateVersions, Trial};

pub(super) fn versions<'s>(states: impl Iterator<Item = &'s State>) -> StateVersions {
    states.map(|state| (state.lineage.clone(), state.serial)).collect()
}

fn names(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> String {
    listed(paths.into_iter().map(|path| display_path(path.as_ref())))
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

impl Session<'_> {
    pub(super) fn recover(&self) -> Result<()> {
        let outcome = match self.workdir.unfinished_trial() {
            Ok(None) => return Ok(()),
            Ok(Some(trial)) => self.settle(trial),
            Err(error) => Err(error.next("compare your files with version control")),
        };
        let outcome = outcome.unwrap_or_else(|error| match error.next_step() {
            Some(step) => format!("{error}. Next, {step}."),
            None => format!("{error}."),
        });
        (self.settings.announce)(&format!(
            "an earlier refactoring was killed before it was proved; {outcome}"
        ));
        self.interrupts.check()
    }

    fn settle(&self, trial: Trial<'_>) -> Result<String> {
        let files = names(trial.paths());
        if let Some(path) = trial.edited_file() {
            let cause = format!("{} has been edited since", display_path(&path));
            return Err(left(cause, &trial.leave()));
        }
        let Ok((workspaces, unchecked)) = self.workspaces() else {
            return Ok(format!("its change to {files} stays until the state can be read."));
        };
        if unchecked.is_some() {
            return Err(left("it may have been applied in another workspace", &trial.leave()));
        }
        if versions(workspaces.iter().filter_map(|workspace| workspace.state.as_ref()))
            != *trial.states()
        {
            return Err(left("the state is not what it was then", &trial.leave()));
        }
        trial.undo().map_err(|(cause, remains)| left(cause, &remains))?;
        Ok(format!(
            "its change to {files} is now taken back, and the files are restored. \
             Do not apply a plan that was saved in between."
        ))
    }
}
