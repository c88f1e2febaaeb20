//! The snapshots that a user asks for. They keep the code as well as the state.

use std::path::Path;

use super::environments::OpenRoot;
use super::old_code::SnapshotCode;
use super::settings::Settings;
use super::snapshot_policy;
use crate::error::{Error, Result};
use crate::snapshot::{Manifest, SnapshotDraft, StateStorage};
use crate::state::{State, write_list};

/// What becomes of a state that is stored encrypted.
#[derive(Clone, Copy)]
pub(crate) enum Encrypted {
    Keep,
    Decrypt,
}

/// With no engine.
pub(crate) fn of_file(
    settings: &Settings<'_>,
    path: &Path,
    name: Option<&str>,
) -> Result<Manifest> {
    let workdir = settings.workdir()?;
    let [workspace] = &settings.chosen(&workdir)?[..] else {
        return Err(Error::new("one state file is of one workspace").next("run it once for each"));
    };
    let state =
        State::from_json(workdir.read_input(path)?).map_err(|error| error.about(path.display()))?;
    let _lock = workdir.lock()?;
    let workspace = settings.offline_workspace(&workdir, workspace);
    // Code that cannot be read is no reason to keep no copy of the state.
    let kept = settings.files(&workdir).ok().and_then(|config| {
        SnapshotCode::of(&workdir, &config, &workspace, &state, &StateStorage::Clear)
    });
    let draft = SnapshotDraft {
        workspace: &workspace.name,
        engine: None,
        automatic: false,
        list: write_list(&state),
        state: &state,
        code: kept.map(|kept| kept.to_json()).transpose()?,
        copy: StateStorage::Clear,
    };
    workdir.save_snapshot(draft, name)
}

/// One for each workspace.
pub(crate) fn of_workspaces(
    OpenRoot { session, config, workspaces, .. }: &OpenRoot<'_>,
    name: Option<&str>,
    encrypted: Encrypted,
) -> Result<Vec<Manifest>> {
    // Everything that can be refused is, before the first snapshot is written.
    let drafts = workspaces.iter().map(|workspace| {
        workspace.require_state()?;
        let name = name.map(|name| {
            if workspaces.len() > 1 {
                snapshot_policy::name_in(name, &workspace.name)
            } else {
                name.to_owned()
            }
        });
        name.as_deref().map(|name| session.workdir.check_snapshot_name(name)).transpose()?;
        let copy = match encrypted {
            Encrypted::Keep => snapshot_policy::copy(session, workspace)?,
            Encrypted::Decrypt => StateStorage::Clear,
        };
        Ok((name, write_list(workspace.require_state()?), copy))
    });
    let drafts = drafts.collect::<Result<Vec<_>>>()?;
    let (sources, config) = (session.sources()?, Some(config));
    let mut manifests = Vec::new();
    for (workspace, (name, list, copy)) in workspaces.iter().zip(drafts) {
        let state = workspace.require_state()?;
        let kept = config
            .as_ref()
            .and_then(|config| SnapshotCode::of(&sources, config, workspace, state, &copy));
        let draft = SnapshotDraft {
            workspace: &workspace.name,
            engine: Some(session.engine.name.clone()),
            automatic: false,
            list,
            state,
            code: kept.map(|kept| kept.to_json()).transpose()?,
            copy,
        };
        manifests.push(session.workdir.save_snapshot(draft, name.as_deref())?);
    }
    Ok(manifests)
}
