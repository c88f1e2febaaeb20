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
use crate::values::Secrets;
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
    /// file cannot be read. It is as private as the `storage` of the state.
    pub(crate) fn of(
        sources: &Workdir,
        config: &Config,
        workspace: &Workspace,
        state: &State,
        storage: &StateStorage,
    ) -> Option<Self> {
        config.module.declarations().next()?;
        let variables = Variables::new(sources, workspace);
        let (mut inputs, applied) = (variables.current().ok()?, Applied::of_state(state));
        let declared = || config.module.variables().map(|(name, _)| name);
        let evaluator = if let StateStorage::Clear = storage {
            Evaluator::of_state(config, state)
        } else {
            // What is never evaluated cannot turn up in a digest, however the code disguises it.
            let sensitive = declared().filter(|name| config.module.is_sensitive(name));
            sensitive.for_each(|name| inputs.add_unknown(name));
            Evaluator::new(config)
        };
        let evaluator = evaluator.with_inputs(inputs).with_files(sources);
        let mut code = OldCode::read(config, &evaluator, &applied);
        if let StateStorage::Encrypted(_) = storage {
            let secrets = Secrets::of_state(state);
            code.seal(&|text| secrets.hides_value(text) || secrets.hold(text));
        }
        let valued = declared().filter(|name| evaluator.input(name).is_known());
        let valued: VariableNames = valued.map(str::to_owned).collect();
        Some(Self { code, defaulted: &valued - &variables.set_by_caller() })
    }

    pub(crate) fn to_json(&self) -> Result<String> {
        serde_json::to_string(self).map_err(|_| Error::new("the code cannot be written as JSON"))
    }

    pub(super) fn from_json(json: &[u8]) -> Result<Self> {
        serde_json::from_slice(json).map_err(|_| snapshot::damaged(snapshot::CODE))
    }
}
