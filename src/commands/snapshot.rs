//! `tfmoved snapshot`.

use std::path::PathBuf;

use crate::error::Result;
use crate::report::Snapshots;
use crate::run::Settings;
use crate::run::snapshots::{self, Encrypted};

pub(crate) enum Request {
    List,
    OfFile { state: PathBuf, name: Option<String> },
    OfWorkspaces { name: Option<String>, encrypted: Encrypted },
}

pub(crate) fn run(settings: &Settings<'_>, request: &Request) -> Result<Snapshots> {
    let snapshots = match request {
        Request::List => settings.workdir()?.snapshots()?,
        Request::OfFile { state, name } => {
            vec![snapshots::of_file(settings, state, name.as_deref())?]
        }
        Request::OfWorkspaces { name, encrypted } => {
            snapshots::of_workspaces(settings, name.as_deref(), *encrypted)?
        }
    };
    Ok(Snapshots { taken: !matches!(request, Request::List), snapshots })
}
