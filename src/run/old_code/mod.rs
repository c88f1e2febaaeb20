//! Finds the old code: the version that `--base` names, or else every version in snapshots and in
//! git. `belief` decides what of it counts. It takes no plan of its own and no engine.

mod belief;
mod commits;
mod reading;
mod snapshot_code;
mod snapshots;
mod unit;
mod variables;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use self::belief::{Belief, Standing, Versions, Witness};
use self::commits::Commits;
use self::reading::RevisionReader;
pub(crate) use self::snapshot_code::SnapshotCode;
use self::snapshots::Snapshots;
use self::unit::UnitFiles;
use self::variables::Variables;
use super::session::Session;
use super::workspaces::Workspace;
use crate::address::Path;
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::error::{Error, Result};
use crate::graph::Origins;
use crate::graph::old_code::{Applied, Fit};
use crate::graph::providers::{Configuration, ProviderUsage, Providers, address_for};
use crate::importer;
use crate::moves::Move;
use crate::plan::{Action, Change, Plan};
use crate::semantic::Config;
use crate::semantic::eval::Evaluator;
use crate::syntax::Dialect;
use crate::workdir::{Base, Revision, Workdir};

/// Finds the old code of one root module.
pub(crate) struct OldCodeFinder<'a> {
    workdir: &'a Workdir,
    /// Where the engine reads `config`, which under Terragrunt is a copy.
    sources: Workdir,
    config: &'a Config,
    dialect: Dialect,
    unit: Option<UnitFiles>,
    choice: Choice,
}

enum Choice {
    None,
    Given(Revision, Box<Config>),
    /// With a name, no other snapshot is looked at.
    Search {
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
        let (dialect, unit) = (session.engine.dialect()?, UnitFiles::of(session));
        let finder = Self::with_unit(&session.workdir, config, dialect, base, unit)?;
        Ok(Self { sources: session.sources()?, ..finder })
    }

    /// Refuses a `--base` that cannot be read now, before minutes of planning.
    pub(crate) fn new(
        workdir: &'a Workdir,
        config: &'a Config,
        dialect: Dialect,
        base: Option<&Base>,
    ) -> Result<Self> {
        Self::with_unit(workdir, config, dialect, base, None)
    }

    fn with_unit(
        workdir: &'a Workdir,
        config: &'a Config,
        dialect: Dialect,
        base: Option<&Base>,
        unit: Option<UnitFiles>,
    ) -> Result<Self> {
        let choice = match base {
            None => Choice::Search { snapshot: None },
            Some(Base::None) => Choice::None,
            Some(Base::Named(name)) => {
                let revision = workdir.revision(name)?;
                let source = unit.as_ref().filter(|unit| unit.has_same_source(&revision));
                let revision = revision.laid_over(source.and_then(|unit| unit.source.as_deref()));
                let old = revision.config(dialect, config)?;
                if old.module.files.is_empty() {
                    let cause = format!("{revision} has no .tf files for this root module");
                    return Err(Error::new(cause)
                        .next("give --base the old root module's own folder, or another commit"));
                }
                Choice::Given(revision, Box::new(old))
            }
        };
        Ok(Self { workdir, sources: workdir.clone(), config, dialect, unit, choice })
    }

    pub(crate) fn with_snapshot(mut self, name: Option<&str>) -> Self {
        if let Choice::Search { snapshot } = &mut self.choice {
            *snapshot = name.map(str::to_owned);
        }
        self
    }

    /// `plan` is the one without new blocks.
    pub(crate) fn evidence(&self, workspace: &Workspace, plan: &Plan) -> Result<OldCodeEvidence> {
        self.evidence_on(workspace, plan, in_question)
    }

    /// The same for every list, since an edit of one need not show in a plan.
    pub(crate) fn all_evidence(
        &self,
        workspace: &Workspace,
        plan: &Plan,
    ) -> Result<OldCodeEvidence> {
        self.evidence_on(workspace, plan, |_, applied| {
            applied.addresses().map(|address| address.path().without_keys()).collect()
        })
    }

    fn evidence_on(
        &self,
        workspace: &Workspace,
        plan: &Plan,
        resources: fn(&Plan, &Applied<'_>) -> HashSet<Path>,
    ) -> Result<OldCodeEvidence> {
        let files = Some(Arc::new(self.sources.clone()) as Arc<_>);
        let applied =
            workspace.state.as_ref().map_or_else(|| Applied::of_plan(plan), Applied::of_state);
        let mut wanted = resources(plan, &applied);
        wanted.extend(importer::holders(plan, Some(self.config)));
        if wanted.is_empty() {
            let origins = Origins { files, ..Origins::default() };
            return Ok(OldCodeEvidence { origins, note: None });
        }
        let evaluator =
            Evaluator::of_plan(plan, Some(self.config), &|_| false).with_files(&self.sources);
        let variables =
            Variables::new(self.workdir, workspace).for_plan(self.config, plan, self.unit.as_ref());
        let reader = RevisionReader {
            config: self.config,
            dialect: self.dialect,
            unit: self.unit.as_ref(),
            state: workspace.state.as_ref(),
            applied: &applied,
            variables: &variables,
        };
        let mut versions = Versions::default();
        let if_none_fits = match &self.choice {
            Choice::None => None,
            Choice::Given(revision, old) => Some(given(&mut versions, &reader, revision, old)?),
            Choice::Search { snapshot } => {
                let snapshots = Snapshots::new(self.workdir, workspace, plan, snapshot.as_deref())?;
                let passed_over =
                    snapshots.add_to(&mut versions, &applied, &variables, &evaluator)?;
                self.search_git(&mut versions, &reader, &wanted, &snapshots)?;
                Some(none_found(passed_over.iter().chain(&versions.gap)))
            }
        };
        let Belief { items, doubts, best, note } = versions.belief();
        let providers =
            Providers::new(&old_side(&applied, best.as_ref()), &self.new_side(plan, &evaluator));
        let (old_items, arguments) = best.map(|fit| (items, fit.arguments)).unzip();
        let arguments = arguments.unwrap_or_default();
        let origins = Origins { old_items, doubts, providers, arguments, files };
        Ok(OldCodeEvidence { origins, note: note.or(if_none_fits) })
    }

    /// What git cannot read is a gap in the evidence, which matters only where the evidence does.
    fn search_git(
        &self,
        versions: &mut Versions,
        reader: &RevisionReader<'_>,
        wanted: &HashSet<Path>,
        snapshots: &Snapshots<'_>,
    ) -> Result<()> {
        let searched = match self
            .workdir
            .history(self.unit.as_ref().and_then(|unit| unit.source.as_deref()))
        {
            Ok(Some(history)) => {
                let displaced = snapshots.displaced(reader.applied)?;
                Commits::new(reader).add_to(versions, &history, wanted, &displaced)
            }
            other => other.map(drop),
        };
        if let Err(error) = searched {
            versions.gap = Some(error.to_string());
        }
        Ok(())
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
            side.locate(&change.address, change.after());
        }
        side
    }
}

/// The resources of the state, without keys, that old code could say something of use about.
fn in_question(plan: &Plan, applied: &Applied<'_>) -> HashSet<Path> {
    let is_active = |change: &&Change| change.action != Action::Keep || change.previous.is_some();
    let active: Vec<&Change> = plan.live().filter(is_active).collect();
    let mut wanted: HashSet<Path> =
        active.iter().map(|it| it.origin().path().without_keys()).collect();
    // A shift can show in a mere output, or in a resource that reads the shifted objects.
    let may_show_shift = active.iter().any(|change| change.exists())
        || plan.outputs.iter().any(|output| output.action == Action::Update);
    let mut in_state = HashSet::default();
    for address in applied.addresses() {
        let resource = address.path().without_keys();
        let is_counted = address.keys().any(|key| key.position().is_some());
        // A plan that stopped early does not show what it affects.
        if plan.is_partial() || (may_show_shift && is_counted) {
            wanted.insert(resource.clone());
        }
        in_state.insert(resource);
    }
    &wanted & &in_state
}

/// Gives what to say if the version does not fit.
fn given(
    versions: &mut Versions,
    reader: &RevisionReader<'_>,
    revision: &Revision,
    old: &Config,
) -> Result<Diagnostic> {
    let fit = reader.fit(revision, old, &HashSet::default())?;
    let misfit = format!("{revision} does not fit the state at {}", listed(&fit.misfits));
    versions.gap = (!fit.misfits.is_empty()).then_some(misfit);
    versions.add_witness(Witness { name: revision.to_string(), standing: Standing::Stated, fit });
    let silent = || format!("{revision} says nothing about the objects that change");
    Ok(Diagnostic::new(Code::BaseUnused, versions.gap.clone().unwrap_or_else(silent))
        .help("give --base the code as it was last applied"))
}

fn none_found<'r>(reasons: impl Iterator<Item = &'r String>) -> Diagnostic {
    let step = "give --base the commit or the folder that was last applied";
    let help: Vec<&str> = reasons.map(String::as_str).chain([step]).collect();
    let message = "found no old code that fits the state, in a snapshot or in git";
    Diagnostic::new(Code::OldCodeMissing, message).help(help.join("; "))
}

/// The state says which configuration each object had. For a saved plan, only the old code can.
fn old_side(applied: &Applied<'_>, fit: Option<&Fit>) -> ProviderUsage {
    let mut side = ProviderUsage::new(fit.map(|fit| fit.providers.clone()).unwrap_or_default());
    let stated: HashMap<_, _> = applied.providers().collect();
    for (address, attributes) in applied.objects() {
        side.locate(address, attributes);
        let declared = || fit?.objects.get(address)?.as_ref();
        side.add(address, stated.get(address).copied().or_else(declared));
    }
    side
}
