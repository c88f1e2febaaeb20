//! Lets a plan prove a script: it reads a private copy of the state, with the script's moves made.

use std::{fs, io};

use foldhash::HashMap;
use tempfile::TempDir;

use super::session::Session;
use super::snapshot_policy;
use super::workspaces::Workspace;
use crate::address::Address;
use crate::diagnostic::{Code, Diagnostic};
use crate::engine::{Message, Planned, StateAccess, StateCopy};
use crate::error::Result;
use crate::plan::Plan;
use crate::snapshot::StateStorage;
use crate::state::{Destinations, Identity, Relocation, State};

/// How the moves are made that `moved` blocks cannot say.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Route {
    /// With `removed` and `import` blocks, or not at all.
    #[default]
    Blocks,
    Script,
}

/// Whether a plan shows the moves of a script.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum ScriptProof {
    #[default]
    NotTried,
    Made,
    Prevented(Obstacle),
}

/// Why no plan can read a copy of a state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Obstacle {
    Encrypted,
    Hosted,
    Terragrunt,
    /// It was tried.
    Refused,
}

impl Obstacle {
    pub(crate) fn note(self) -> Diagnostic {
        let cause = match self {
            Self::Encrypted => "the state is encrypted, and a plan would need a copy in clear",
            Self::Hosted => "a hosted workspace plans only with its own state",
            Self::Terragrunt => "Terragrunt would connect a copy of the state to its backend",
            Self::Refused => "the engine did not plan with a copy of the state",
        };
        Diagnostic::new(Code::NotProved, format!("no plan has proved the script: {cause}"))
            .help("run `tfmoved verify` after the script, and before any apply")
    }
}

/// What a script does to one state.
#[derive(Default)]
pub(super) struct ScriptMoves<'a> {
    pub within: Destinations,
    /// From the states of other root modules.
    pub arrivals: Vec<(&'a State, Destinations)>,
}

impl ScriptMoves<'_> {
    fn made_in(&self, state: Option<&State>) -> Result<State> {
        let mut relocation = Relocation::of(state, &self.within)?;
        self.arrivals.iter().try_for_each(|(source, moves)| relocation.bring(source, moves))?;
        relocation.finish()
    }

    fn targets(&self) -> impl Iterator<Item = &Address> {
        self.within.values().chain(self.arrivals.iter().flat_map(|(_, moves)| moves.values()))
    }
}

/// A workspace as a script will leave it.
pub(super) struct AfterScript<'a> {
    pub workspace: Workspace,
    moves: &'a ScriptMoves<'a>,
    _folder: TempDir,
}

impl<'a> AfterScript<'a> {
    /// The outer error ends the run.
    pub(super) fn new(
        session: &Session<'_>,
        workspace: &Workspace,
        moves: &'a ScriptMoves<'a>,
    ) -> Result<Result<Self, Obstacle>> {
        let sources = session.engine.sources_in(&workspace.access);
        let is_local = session.stand_ins.is_empty(&workspace.name)
            || sources.backend_type().is_none_or(|backend| backend == "local");
        if !is_local && session.engine.is_remote(&workspace.access) {
            return Ok(Err(Obstacle::Hosted));
        }
        if session.engine.is_terragrunt() && !is_local {
            return Ok(Err(Obstacle::Terragrunt));
        }
        if let StateStorage::Encrypted(_) = snapshot_policy::copy(session, workspace)? {
            return Ok(Err(Obstacle::Encrypted));
        }

        let state = moves.made_in(workspace.state.as_ref())?;
        let write = || -> io::Result<_> {
            let folder = tempfile::tempdir_in(session.scratch.path())?;
            let file = folder.path().join("copy.tfstate");
            fs::write(&file, state.json())?;
            let data_dir = (!is_local).then(|| folder.path().join("data"));
            data_dir.iter().try_for_each(|dir| sources.copy_data_dir_as_local(dir))?;
            Ok((folder, StateCopy { file, data_dir }))
        };
        let Ok((folder, copy)) = write() else { return Ok(Err(Obstacle::Refused)) };
        let access = StateAccess { copy: Some(copy), ..workspace.access.clone() };
        let workspace = Workspace { state: Some(state), access, ..workspace.clone() };
        Ok(Ok(Self { workspace, moves, _folder: folder }))
    }

    /// Makes a plan of this workspace read as if blocks had made the moves within its state.
    pub(super) fn record_moves(self, mut planned: Planned) -> Result<Planned, Obstacle> {
        match &mut planned.plan {
            Some(plan) if self.was_read_by(plan) => {
                plan.record_moves(self.moves.within.clone().into_iter().collect());
            }
            None if planned.errors.iter().any(Message::rejects_block) => {}
            _ => return Err(Obstacle::Refused),
        }
        Ok(planned)
    }

    /// A backend that is not local ignores `-state` without a word.
    fn was_read_by(&self, plan: &Plan) -> bool {
        let objects = self.workspace.state.iter().flat_map(State::live);
        let stored: HashMap<_, _> = objects.map(|o| (&o.address, o.attributes.node())).collect();
        let planned: HashMap<_, _> =
            plan.live().filter(|c| c.exists()).map(|c| (c.origin(), c.before())).collect();
        self.moves.targets().all(|address| {
            let both = stored.get(address).zip(planned.get(address));
            both.is_some_and(|(&ours, &theirs)| Identity::of(ours).matches(&Identity::of(theirs)))
        })
    }
}
