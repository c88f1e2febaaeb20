//! `tfmoved snapshot`.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::migration::baseline;
use crate::migration::history::Kept;
use crate::migration::session::Session;
use crate::migration::settings::Settings;
use crate::report::Snapshots;
use crate::snapshot::{Copy, Draft, Manifest};
use crate::state::{State, write_list};

pub(crate) struct Request {
    pub name: Option<String>,
    pub state: Option<PathBuf>,
    pub list: bool,
    /// Whether to keep a copy in clear of an encrypted state.
    pub decrypt: bool,
}

pub(crate) fn run(settings: &Settings<'_>, request: &Request) -> Result<Snapshots> {
    let snapshots = match &request.state {
        _ if request.list => settings.workdir()?.snapshots()?,
        Some(path) => vec![from_file(settings, path, request.name.as_deref())?],
        None => from_engine(settings, request)?,
    };
    Ok(Snapshots { taken: !request.list, snapshots })
}

fn from_file(settings: &Settings<'_>, path: &Path, name: Option<&str>) -> Result<Manifest> {
    let workdir = settings.workdir()?;
    let [workspace] = &settings.chosen(&workdir)?[..] else {
        return Err(Error::new("one state file is of one workspace").next("run it once for each"));
    };
    let state =
        State::from_json(workdir.read_input(path)?).map_err(|error| error.about(path.display()))?;
    let _lock = workdir.lock()?;
    let workspace = settings.offline_workspace(&workdir, workspace);
    // Code that cannot be read is no reason to keep no copy of the state.
    let kept = settings
        .files(&workdir)
        .ok()
        .and_then(|config| Kept::of(&workdir, &config, &workspace, &state));
    let draft = Draft {
        workspace: &workspace.name,
        engine: None,
        automatic: false,
        list: write_list(&state),
        state: &state,
        code: kept.map(|kept| kept.into_json(&Copy::Clear)).transpose()?,
        copy: Copy::Clear,
    };
    workdir.save_snapshot(draft, name)
}

fn from_engine(settings: &Settings<'_>, request: &Request) -> Result<Vec<Manifest>> {
    let session = Session::open(settings)?;
    session.engine.never_initialise();
    let (workspaces, _) = session.workspaces()?;
    // Everything that can be refused is, before the first snapshot is written.
    let drafts = session.side_by_side(&workspaces, |workspace| {
        workspace.require_state()?;
        let name = request.name.as_ref().map(|name| {
            if workspaces.len() > 1 {
                baseline::name_in(name, &workspace.name)
            } else {
                name.clone()
            }
        });
        name.as_deref().map(|name| session.workdir.check_snapshot_name(name)).transpose()?;
        let copy = if request.decrypt { Copy::Clear } else { baseline::copy(&session, workspace)? };
        Ok((name, write_list(workspace.require_state()?), copy))
    })?;
    let (sources, config) = (session.sources()?, session.config().ok());
    let mut manifests = Vec::new();
    for (workspace, (name, list, copy)) in workspaces.iter().zip(drafts) {
        let state = workspace.require_state()?;
        let kept = config.as_ref().and_then(|config| Kept::of(&sources, config, workspace, state));
        let draft = Draft {
            workspace: &workspace.name,
            engine: Some(session.engine.name.clone()),
            automatic: false,
            list,
            state,
            code: kept.map(|kept| kept.into_json(&copy)).transpose()?,
            copy,
        };
        manifests.push(session.workdir.save_snapshot(draft, name.as_deref())?);
    }
    Ok(manifests)
}
