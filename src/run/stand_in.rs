//! States that stand in, during a plan, for those that are not there yet. Merely to read a state
//! that does not exist writes one on several backends.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Map, Value, json};

use crate::engine::{Backend, StateAccess, backend_config};
use crate::error::{Error, Result};
use crate::plan::{Action, Plan};
use crate::syntax::make::{self, Fragment};

/// What a root's outputs are going to be, in the form of a state. `None` if some are not known.
#[derive(Clone, PartialEq)]
pub(super) struct Outputs(pub Option<Map<String, Value>>);

impl Outputs {
    pub(super) fn of(plan: &Plan) -> Self {
        let mut outputs = plan.outputs.iter().filter(|output| output.action != Action::Delete);
        let is_known = !plan.is_partial() && outputs.all(|it| !it.after_unknown().marks_anything());
        Self(is_known.then(|| Self::known_in(plan).collect()))
    }

    /// A state leaves out those that are null.
    pub(super) fn known_in(plan: &Plan) -> impl Iterator<Item = (String, Value)> {
        let all =
            plan.planned_outputs.node().members().filter(|(_, it)| !it.get("value").is_null());
        all.map(|(name, it)| {
            (
                name.into(),
                json!({ "value": it.get("value").to_value(), "type": it.get("type").to_value() }),
            )
        })
    }
}

/// Those of one root, by the name of the workspace that is planned with them.
pub(super) struct StandIns {
    scratch: PathBuf,
    by_workspace: Mutex<BTreeMap<String, ForWorkspace>>,
}

#[derive(Default)]
struct ForWorkspace {
    /// A private backend with nothing in it, in place of its own.
    empty: Option<Backend>,
    /// The override of each `terraform_remote_state`, by its label.
    reads: BTreeMap<String, String>,
}

impl StandIns {
    pub(super) fn new(scratch: &Path) -> Self {
        Self { scratch: scratch.to_owned(), by_workspace: Mutex::default() }
    }

    fn all(&self) -> MutexGuard<'_, BTreeMap<String, ForWorkspace>> {
        self.by_workspace.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn place(&self, name: &str) -> Fragment {
        make::string(&self.scratch.join(name).to_string_lossy())
    }

    /// Whether plans need a file in the folder, and so cannot run side by side.
    pub(super) fn are_in_use(&self) -> bool {
        !self.all().is_empty()
    }

    pub(super) fn is_empty(&self, workspace: &str) -> bool {
        self.all().get(workspace).is_some_and(|own| own.empty.is_some())
    }

    /// Makes the plans of a workspace start from no objects. The backend still needs its `init`.
    pub(super) fn start_empty(&self, workspace: &str) {
        let mut config = OsString::from("path=");
        config.push(self.scratch.join("empty.tfstate"));
        let empty = Backend { config, data_dir: self.scratch.join("empty") };
        self.all().entry(workspace.to_owned()).or_default().empty = Some(empty);
    }

    /// Makes the plans of a workspace read these through the `terraform_remote_state` of that label.
    pub(super) fn lend(&self, workspace: &str, label: &str, outputs: &Outputs) -> Result<()> {
        let state = json!({
            "version": 4, "terraform_version": "1.0.0", "serial": 1, "lineage": "stand-in",
            "outputs": outputs.0.clone().unwrap_or_default(), "resources": [],
        });
        let file = format!("{workspace}.{label}.tfstate");
        std::fs::write(self.scratch.join(&file), state.to_string())
            .map_err(|error| Error::new(format!("cannot write a stand-in state: {error}")))?;
        // An unknown argument puts the read off, so that every output is unknown.
        let name =
            if outputs.0.is_some() { make::string("default") } else { make::call("timestamp", []) };
        let arguments = [
            make::argument("backend", &make::string("local")),
            make::argument("workspace", &name),
            make::argument("config", &make::object([("path", &self.place(&file))])),
        ];
        let block = make::block("data", &["terraform_remote_state", label], arguments);
        self.all().entry(workspace.to_owned()).or_default().reads.insert(label.to_owned(), block);
        Ok(())
    }

    /// How a plan of the workspace gets at its state, and the override file that it needs.
    pub(super) fn apply_to(
        &self,
        workspace: &str,
        access: &StateAccess,
    ) -> (StateAccess, Option<String>) {
        let (all, mut access) = (self.all(), access.clone());
        let Some(ForWorkspace { empty, reads }) = all.get(workspace) else { return (access, None) };
        let mut blocks: Vec<_> = reads.values().cloned().collect();
        if empty.is_some() {
            access.backend.clone_from(empty);
            access.init_flags.retain(|flag| backend_config(flag).is_none());
            let settings = [make::argument("workspace_dir", &self.place("workspaces"))];
            blocks.push(make::block(
                "terraform",
                &[],
                [make::block("backend", &["local"], settings)],
            ));
        }
        (access, Some(blocks.join("\n")))
    }
}
