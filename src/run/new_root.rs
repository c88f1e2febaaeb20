//! `--allow-empty`: a root that was never applied looks just like one with the wrong backend.

use super::settings::{EmptyState, Settings};
use super::workspaces::Workspace;
use crate::diagnostic::counted;
use crate::error::Result;
use crate::semantic::Config;
use crate::workdir::Workdir;

/// Decides whether an empty state is that of a new root.
pub(crate) struct NewRoot<'a> {
    pub settings: &'a Settings<'a>,
    pub workdir: &'a Workdir,
    pub config: &'a Config,
    pub empty_state: EmptyState,
}

impl NewRoot<'_> {
    pub(crate) fn is_new(&self, workspace: &Workspace) -> Result<bool> {
        Ok(workspace.state.is_none() && self.objection(workspace)?.is_none())
    }

    /// Fails unless the workspace has a state or is new.
    pub(crate) fn require_state(&self, workspace: &Workspace) -> Result<()> {
        let Err(missing) = workspace.require_state() else { return Ok(()) };
        self.objection(workspace)?.map_or(Ok(()), |step| Err(missing.next(step)))
    }

    /// What to do about an empty state, unless it is accepted.
    pub(crate) fn objection(&self, workspace: &Workspace) -> Result<Option<String>> {
        const CHECK: &str =
            "check the folder, the backend, the workspace and your right to read it";
        Ok(match (self.sign_of_objects(workspace)?, self.empty_state) {
            (Some(sign), _) => Some(format!("{sign}, so this root is not new; {CHECK}")),
            (None, EmptyState::AllowIfCertain) if self.has_whole_backend(workspace) => None,
            (None, EmptyState::AllowIfCertain)
                if self.settings.empty_state == EmptyState::Allow =>
            {
                None
            }
            (None, EmptyState::Refuse | EmptyState::AllowIfCertain) => {
                Some(format!("{CHECK}; for a root that was never applied, add --allow-empty"))
            }
            (None, EmptyState::Allow) => None,
        })
    }

    /// `backend "local" {}` with no settings from anywhere leads to an empty state, whatever exists.
    fn has_whole_backend(&self, workspace: &Workspace) -> bool {
        let is_chosen =
            workspace.environment.as_ref().is_some_and(|own| own.state.backend.is_some());
        let mut blocks = self.config.module.settings("backend");
        is_chosen
            || blocks.all(|(_, block)| {
                !block.body.attributes.is_empty() || !block.body.blocks.is_empty()
            })
    }

    /// The blocks of a called module are for all of its callers, so they say nothing of this one.
    fn sign_of_objects(&self, workspace: &Workspace) -> Result<Option<String>> {
        let mut blocks =
            ["moved", "removed"].into_iter().flat_map(|k| self.config.module.blocks(k));
        if let Some((file, block)) = blocks.next() {
            let at = file.locate(block.span.clone());
            return Ok(Some(format!("the {} block at {at} expects an object", block.keyword)));
        }
        // Unless it was named, the workspace itself may be the mistake.
        let is_relevant = |name: &str| {
            (workspace.is_chosen && self.settings.workspaces.is_empty()) || workspace.name == name
        };
        let snapshots = self.workdir.snapshots()?;
        let latest = snapshots.into_iter().rfind(|taken| is_relevant(&taken.workspace));
        Ok(latest.filter(|taken| taken.objects > 0).map(|taken| {
            format!("snapshot {} has {}", taken.name, counted(taken.objects, "object"))
        }))
    }
}
