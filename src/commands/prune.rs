//! `tfmoved prune`.

use crate::error::Result;
use crate::report::{BlockKind, ChangedFile, Pruning};
use crate::run::session::Session;
use crate::run::{Mode, Settings, pruning};

/// Removes the applied blocks of the given `kinds`.
pub(crate) fn run(settings: &Settings<'_>, kinds: &[BlockKind], mode: Mode) -> Result<Pruning> {
    let session = Session::open(settings)?;
    let (workspaces, unchecked) = if settings.workspaces.is_empty() {
        (session.all_workspaces()?, None)
    } else {
        session.workspaces()?
    };
    let (mut report, changes) = pruning::decide(&session, &workspaces, kinds)?;
    report.notes.splice(0..0, unchecked);
    report.is_check = mode == Mode::Check;
    session.interrupts.check()?;
    if mode == Mode::Write {
        session.workdir.apply(&changes)?;
    }
    report.files =
        changes.into_iter().map(|change| ChangedFile::new(change, mode == Mode::Write)).collect();
    Ok(report)
}
