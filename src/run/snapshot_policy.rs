//! Which snapshot is "before", and when one is taken unasked.

use indexmap::IndexSet;

use super::session::Session;
use super::workspaces::Workspace;
use crate::diagnostic::{Code, Diagnostic, counted, listed};
use crate::error::{Error, Result};
use crate::moves::MoveSet;
use crate::snapshot::{Manifest, Snapshot, SnapshotDraft, StateStorage};
use crate::state::write_list;
use crate::syntax::Dialect;
use crate::verifier::Progress;
use crate::workdir::Workdir;

/// With several workspaces, one name stands for a snapshot of each.
pub(crate) fn name_in(name: &str, workspace: &str) -> String {
    format!("{name}.{workspace}")
}

/// The named snapshot, or else the latest of the workspace. `None` only if there is none at all.
pub(crate) fn select(
    workdir: &Workdir,
    name: Option<&str>,
    own: &Workspace,
) -> Result<Option<Snapshot>> {
    let workspace = own.name.as_str();
    // Before the backend had a name, its snapshots had that of its workspace.
    let is_same_state = |manifest: &Manifest| {
        manifest.workspace == own.engine_name()
            && own.state.as_ref().is_some_and(|state| state.lineage == manifest.lineage)
    };
    let mut all = workdir.snapshots()?;
    let position = match name {
        Some(name) => [name_in(name, workspace), name.to_owned()]
            .iter()
            .find_map(|name| all.iter().position(|m| m.name == *name)),
        None => all
            .iter()
            .rposition(|manifest| manifest.workspace == workspace || is_same_state(manifest)),
    };
    match (position, name) {
        (Some(position), _) => workdir.open_snapshot(all.swap_remove(position)).map(Some),
        (None, Some(name)) => Err(Error::new(format!("there is no snapshot named {name}"))
            .next("`tfmoved snapshot --list` shows those there are")),
        (None, None) if all.is_empty() || !own.is_chosen => Ok(None),
        (None, None) => {
            let others: IndexSet<_> = all.iter().map(|manifest| &manifest.workspace).collect();
            Err(Error::new(format!(
                "there are snapshots of workspace {}, but none of workspace {workspace}",
                listed(others)
            ))
            .next("check the workspace; if it is the right one, run `tfmoved snapshot` in it"))
        }
    }
}

/// Why a snapshot cannot be "before" for this workspace, if it cannot.
pub(crate) fn mismatch(snapshot: &Manifest, workspace: &Workspace) -> Option<Diagnostic> {
    let name = &snapshot.name;
    let message = if snapshot.workspace != workspace.name
        && snapshot.workspace != workspace.engine_name()
    {
        format!("snapshot {name} is of workspace {}, not {}", snapshot.workspace, workspace.name)
    } else if workspace.state.as_ref()?.lineage != snapshot.lineage {
        format!("snapshot {name} is of another state: its lineage differs")
    } else {
        return None;
    };
    let help = "check the backend and the workspace; if they are right, run `tfmoved snapshot`";
    Some(Diagnostic::new(Code::OtherState, message).help(help))
}

/// How a state may be copied: `state pull` prints an encrypted one in clear.
pub(crate) fn copy(session: &Session<'_>, workspace: &Workspace) -> Result<StateStorage> {
    storage(&session.engine.sources_in(&workspace.access), session.engine.dialect()?, workspace)
}

/// In doubt, it is.
pub(crate) fn may_be_encrypted(session: &Session<'_>, workspace: &Workspace) -> bool {
    !matches!(copy(session, workspace), Ok(StateStorage::Clear))
}

fn storage(workdir: &Workdir, dialect: Dialect, workspace: &Workspace) -> Result<StateStorage> {
    let local = workdir.encrypted_state(workspace.engine_name());
    let is_configured = std::env::var_os("TF_ENCRYPTION")
        .is_some_and(|setting| !setting.is_empty())
        || workdir.root_module(dialect)?.has_setting("encryption");
    Ok(if local.is_some() || is_configured {
        StateStorage::Encrypted(local)
    } else {
        StateStorage::Clear
    })
}

/// Remembers which moves have been applied since an automatic snapshot. A later replacement at the
/// new address is then known to be no failed move, even once the blocks are pruned.
/// If the note cannot be written, such a replacement counts as a loss, which is the safe side.
pub(crate) fn note_applied_moves(workdir: &Workdir, workspace: &Workspace, blocks: &MoveSet) {
    let note = || {
        let latest =
            workdir.snapshots().ok()?.into_iter().rfind(|own| own.workspace == workspace.name)?;
        let state = workspace.state.as_ref().filter(|now| {
            latest.automatic && now.lineage == latest.lineage && !latest.is_of(now)
        })?;
        let snapshot = workdir.open_snapshot(latest).ok()?;
        let moved =
            Some(Progress::since(&snapshot, state, blocks).moved).filter(|all| !all.is_empty())?;
        workdir.save_applied_moves(&snapshot.manifest, &moved).ok()
    };
    note();
}

/// Takes a snapshot if the latest does not cover the state, but never one that would hide a loss.
pub(crate) fn ensure(
    session: &Session<'_>,
    workspace: &Workspace,
    blocks: &MoveSet,
) -> Result<Option<Diagnostic>> {
    let Some(state) = &workspace.state else { return Ok(None) };
    let latest = session
        .workdir
        .snapshots()?
        .into_iter()
        .rfind(|manifest| manifest.workspace == workspace.name);
    if let Some(latest) = latest {
        if let Some(mismatch) = mismatch(&latest, workspace) {
            return Ok(Some(mismatch));
        }
        if latest.serial == state.serial {
            return Ok(None);
        }
        let snapshot = session.workdir.open_snapshot(latest)?;
        let Progress { lost, .. } = Progress::since(&snapshot, state, blocks);
        if !lost.is_empty() {
            let message = format!(
                "{} of snapshot {} no longer in the state: {}",
                counted(lost.len(), "object"),
                snapshot.manifest.name,
                listed(lost)
            );
            return Ok(Some(
                Diagnostic::new(Code::EarlierLoss, message)
                    .help("`tfmoved verify` fails until you accept that with `tfmoved snapshot`"),
            ));
        }
        if snapshot.objects.len() == state.live().count() {
            note_applied_moves(&session.workdir, workspace, blocks);
            return Ok(None);
        }
    }
    let (engine, copy) = (Some(session.engine.name.clone()), copy(session, workspace)?);
    let draft = SnapshotDraft {
        workspace: &workspace.name,
        engine,
        automatic: true,
        list: write_list(state),
        state,
        copy,
        // It is taken after the edit, and new code can fit the state as well as the old.
        code: None,
    };
    let taken = session.workdir.save_snapshot(draft, None)?;
    Ok(Some(Diagnostic::new(
        Code::SnapshotTaken,
        format!("took snapshot {} of {}", taken.name, counted(taken.objects, "object")),
    )))
}

/// One note in place of that of each environment on its snapshot.
pub(crate) fn summed_up(mut notes: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let is_taken = |note: &Diagnostic| note.code == Code::SnapshotTaken;
    if let taken @ 2.. = notes.iter().filter(|note| is_taken(note)).count() {
        notes.retain(|note| !is_taken(note));
        notes.push(Diagnostic::new(
            Code::SnapshotTaken,
            format!("took a snapshot of each of {taken} environments"),
        ));
    }
    notes
}
