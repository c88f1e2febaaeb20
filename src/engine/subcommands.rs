//! The short subcommands, each with its answer read.

use memchr::memmem;

use super::invocation::Subcommand;
use super::{Engine, StateAccess};
use crate::error::{Error, Result};
use crate::project::DEFAULT_WORKSPACE;
use crate::state::State;
use crate::text::without_colour;

/// What `workspace list` prints.
#[derive(Debug, Default)]
pub(crate) struct WorkspaceList {
    pub names: Vec<String>,
    pub selected: Option<String>,
}

impl Engine<'_> {
    /// `None` if there is no state.
    pub(crate) fn state(&self, access: &StateAccess) -> Result<Option<State>> {
        let _step = self.step(access, &format!("Reading the state with {}", self.name));
        let output = self.run(access, Subcommand::StatePull.into())?;
        let json: Vec<u8> = self.stdout_of(output, Subcommand::StatePull)?;
        if memmem::find(&json, b"\"serial\"").is_none()
            && memmem::find(&json, b"\"version\"").is_none()
        {
            return Ok(None);
        }
        let state = State::from_json(json)
            .map_err(|error| Error::new(error.to_string()).about("the output of `state pull`"))?;
        self.keep_secret(|secrets| secrets.add_state(&state));
        Ok(Some(state).filter(|state| state.serial > 0 || !state.objects.is_empty()))
    }

    /// A backend that has no workspaces has just the default one.
    pub(crate) fn workspaces(&self, access: &StateAccess) -> Result<WorkspaceList> {
        let output = self.run::<Vec<u8>>(access, Subcommand::WorkspaceList.into())?;
        if !output.status.success() && output.stderr.contains("workspaces not supported") {
            return Ok(WorkspaceList { names: vec![DEFAULT_WORKSPACE.into()], selected: None });
        }
        let printed = self.stdout_of(output, Subcommand::WorkspaceList)?;
        let mut list = WorkspaceList::default();
        for line in without_colour(&String::from_utf8_lossy(&printed)).lines() {
            let Some((mark @ ("* " | "  "), name)) = line.trim_end().split_at_checked(2) else {
                continue;
            };
            if !name.is_empty() && !name.contains(' ') {
                list.names.push(name.to_owned());
                list.selected = list.selected.or((mark == "* ").then(|| name.to_owned()));
            }
        }
        Ok(list)
    }
}
