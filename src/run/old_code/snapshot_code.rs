//! The old code in a snapshot: its `code.json`.

use serde::{Deserialize, Serialize};

use super::variables::{VariableNames, Variables};
use crate::error::{Error, Result};
use crate::graph::old_code::{Applied, OldCode};
use crate::run::workspaces::Workspace;
use crate::semantic::Config;
use crate::semantic::eval::Evaluator;
use crate::snapshot::{self, StateStorage};
use crate::state::State;
use crate::workdir::Workdir;

#[derive(Serialize, Deserialize)]
pub(crate) struct SnapshotCode {
    #[serde(flatten)]
    pub(super) code: OldCode,
    /// The variables that had a value though the caller gave none. If a later run gives one, the
    /// snapshot was probably taken without it by mistake.
    pub(super) defaulted: VariableNames,
}

impl SnapshotCode {
    /// The configuration in `sources` as it is now, evaluated with the workspace's variables, its
    /// data files and the data sources of its state. `None` if there is none, or if a variable
    /// file cannot be read.
    pub(crate) fn of(
        sources: &Workdir,
        config: &Config,
        workspace: &Workspace,
        state: &State,
    ) -> Option<Self> {
        config.module.declarations().next()?;
        let variables = Variables::new(sources, workspace);
        let evaluator = Evaluator::of_state(config, state)
            .with_inputs(variables.current().ok()?)
            .with_files(sources);
        let declared = config.module.variables().map(|(name, _)| name.to_owned());
        let valued: VariableNames = declared.filter(|n| evaluator.input(n).is_known()).collect();
        Some(Self {
            code: OldCode::read(config, &evaluator, &Applied::of_state(state)),
            defaulted: &valued - &variables.set_by_caller(),
        })
    }

    /// As private as that copy of the state.
    pub(crate) fn into_json(mut self, copy: &StateStorage) -> Result<String> {
        if let StateStorage::Encrypted(_) = copy {
            self.code.seal();
        }
        serde_json::to_string(&self).map_err(|_| Error::new("the code cannot be written as JSON"))
    }

    pub(super) fn from_json(json: &[u8]) -> Result<Self> {
        serde_json::from_slice(json).map_err(|_| snapshot::damaged(snapshot::CODE))
    }
}
