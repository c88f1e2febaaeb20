//! Finds the old code: from `--base`, else in a snapshot, else in git. It takes no plan of its own
//! and no engine. `docs/guesses.md` has the rules.

mod candidate;
mod search;
mod snapshot_code;
mod variables;

use std::sync::Arc;

use foldhash::HashMap;

use self::candidate::Candidate;
use self::search::Search;
pub(crate) use self::snapshot_code::SnapshotCode;
use super::session::Session;
use super::workspaces::Workspace;
use crate::address::Address;
use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::graph::Origins;
use crate::graph::old_code::{Applied, Fit};
use crate::graph::providers::{Configuration, ProviderUsage, Providers, address_for};
use crate::moves::Move;
use crate::plan::{Action, Change, Plan};
use crate::semantic::Config;
use crate::semantic::eval::Evaluator;
use crate::syntax::Dialect;
use crate::workdir::{Base, Revision, Workdir};

/// The past of one root module.
pub(crate) struct OldCodeFinder<'a> {
    workdir: &'a Workdir,
    /// Where the engine reads `config`, which under Terragrunt is a copy.
    sources: Workdir,
    config: &'a Config,
    dialect: Dialect,
    choice: Choice,
}

enum Choice {
    None,
    Given(Revision, Box<Config>),
    /// The newest that fits. With a name, no other snapshot is looked at.
    Newest {
        snapshot: Option<String>,
    },
}

/// What is known about the objects of one workspace, and a note that says from where.
#[derive(Default)]
pub(crate) struct OldCodeEvidence {
    pub origins: Origins,
    note: Option<Diagnostic>,
}

impl OldCodeEvidence {
    /// That there is no old code is worth saying only where it would have helped.
    pub(crate) fn note<'m>(&self, moves: impl IntoIterator<Item = &'m Move>) -> Option<Diagnostic> {
        let has_guesses = moves.into_iter().any(Move::is_guess);
        self.note.clone().filter(|note| note.code != Code::OldCodeMissing || has_guesses)
    }
}

impl<'a> OldCodeFinder<'a> {
    pub(crate) fn of_session(
        session: &'a Session<'_>,
        config: &'a Config,
        base: Option<&Base>,
    ) -> Result<Self> {
        let finder = Self::new(&session.workdir, config, session.engine.dialect()?, base)?;
        Ok(Self { sources: session.sources()?, ..finder })
    }

    /// Refuses a `--base` that cannot be read now, before minutes of planning.
    pub(crate) fn new(
        workdir: &'a Workdir,
        config: &'a Config,
        dialect: Dialect,
        base: Option<&Base>,
    ) -> Result<Self> {
        let choice = match base {
            None => Choice::Newest { snapshot: None },
            Some(Base::None) => Choice::None,
            Some(Base::Named(name)) => {
                let revision = workdir.revision(name)?;
                let old = revision.config(dialect, config)?;
                if old.module.files.is_empty() {
                    let cause = format!("{revision} has no .tf files for this root module");
                    return Err(Error::new(cause)
                        .next("give --base the old root module's own folder, or another commit"));
                }
                Choice::Given(revision, Box::new(old))
            }
        };
        Ok(Self { workdir, sources: workdir.clone(), config, dialect, choice })
    }

    pub(crate) fn with_snapshot(mut self, name: Option<&str>) -> Self {
        if let Choice::Newest { snapshot } = &mut self.choice {
            *snapshot = name.map(str::to_owned);
        }
        self
    }

    /// `plan` is the one without new blocks.
    pub(crate) fn evidence(&self, workspace: &Workspace, plan: &Plan) -> Result<OldCodeEvidence> {
        let is_affected = |change: &&Change| {
            change.exists() && (change.action != Action::Keep || change.previous.is_some())
        };
        let affected: Vec<&Address> = plan.live().filter(is_affected).map(Change::origin).collect();
        let files = Some(Arc::new(self.sources.clone()) as Arc<_>);
        if affected.is_empty() && !plan.is_partial() {
            return Ok(OldCodeEvidence {
                origins: Origins { files, ..Origins::default() },
                note: None,
            });
        }
        let applied =
            workspace.state.as_ref().map_or_else(|| Applied::of_plan(plan), Applied::of_state);
        let evaluator =
            Evaluator::of_plan(plan, Some(self.config), &|_| false).with_files(&self.sources);
        let mut search = Search::new(self, workspace, plan, &applied, &affected);
        let note = match &self.choice {
            Choice::None => None,
            Choice::Given(revision, old) => search.given(revision, old)?,
            Choice::Newest { snapshot } => search.newest(snapshot.as_deref(), &evaluator)?,
        };
        let best = search.into_best();
        let note = best.as_ref().map(Candidate::note).or(note);
        let fit = best.map(|candidate| candidate.fit);
        let providers =
            Providers::new(&old_side(&applied, fit.as_ref()), &self.new_side(plan, &evaluator));
        let origins = Origins { old_items: fit.map(|fit| fit.items), providers, files };
        Ok(OldCodeEvidence { origins, note })
    }

    fn new_side(&self, plan: &Plan, evaluator: &Evaluator<'_>) -> ProviderUsage {
        // With a saved plan, the files may not be at hand.
        let has_files = !self.config.module.files.is_empty();
        let mut side = ProviderUsage::new(if has_files {
            Configuration::all(self.config, evaluator)
        } else {
            plan.providers().cloned().map(Configuration::unset).collect()
        });
        for change in plan.live().filter(|change| change.is_declared()) {
            let declared = address_for(&change.address, self.config, evaluator);
            side.add(
                &change.address,
                declared.as_ref().or_else(|| plan.provider_of(&change.address)),
            );
        }
        side
    }
}

/// The state says which configuration each object had. For a saved plan, only the old code can.
fn old_side(applied: &Applied<'_>, fit: Option<&Fit>) -> ProviderUsage {
    let mut side = ProviderUsage::new(fit.map(|fit| fit.providers.clone()).unwrap_or_default());
    let stated: HashMap<_, _> = applied.providers().collect();
    for address in applied.addresses() {
        let declared = || fit?.objects.get(address)?.as_ref();
        side.add(address, stated.get(address).copied().or_else(declared));
    }
    side
}
