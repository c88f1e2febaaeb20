//! What a refactoring is told of each environment. Which ones it needs shows only from its change,
//! so it is applied again until that reaches none that it was not told of.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::unplanned;
use crate::address::{self, Address};
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::edit::FileChange;
use crate::engine::Refresh;
use crate::error::Result;
use crate::graph::items::{ItemList, OldItems};
use crate::matcher;
use crate::moves::MoveSet;
use crate::plan::Plan;
use crate::project::{Environment, Root};
use crate::refactor::{Baseline, Batch, BatchResult, Refusal};
use crate::run::environments::{Environments, OpenRoot};
use crate::run::forecast::{Forecast, bears_out};
use crate::run::lag::Lag;
use crate::run::old_code::OldCodeFinder;
use crate::run::prediction::Predicted;
use crate::run::settings::inherited_inputs;
use crate::run::workspaces::Workspace;
use crate::semantic::Definition;
use crate::semantic::eval::{Evaluator, Inputs};
use crate::state::State;
use crate::values::Secrets;
use crate::workdir::Workdir;

/// Baselines come in this order: the states that were read, the predicted environments, and the
/// local states of roots that need no plan.
pub(super) struct Knowledge<'a> {
    pub environments: Environments<'a>,
    /// Skipped environments, and in a dry run that needs no engine all of them.
    pub predicted: Vec<Predicted>,
    /// By the name of the environment. Only for a refactoring that needs values.
    plans: HashMap<String, BaselinePlan>,
    local_states: Vec<(Root, State)>,
    asks_engine: bool,
    needs_values: bool,
    source: ValueSource,
    /// Whether the files alone have fallen short, so that a dry run needs the engine.
    lacks_engine: bool,
}

/// Where a refactoring that needs values gets them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ValueSource {
    /// The code and the variable files, for a dry run with no engine.
    Files,
    /// A forecast for each state in which nothing seems pending, which the proof has to bear out.
    Forecasts,
    Plans,
}

#[derive(Clone)]
struct BaselinePlan {
    plan: Plan,
    sources: Workdir,
    secrets: Secrets,
    shifted: Vec<address::Path>,
    is_forecast: bool,
}

impl<'a> Knowledge<'a> {
    pub(super) fn new(
        environments: Environments<'a>,
        writes: bool,
        values: Option<ValueSource>,
    ) -> Result<Self> {
        let (needs_values, source) = (values.is_some(), values.unwrap_or(ValueSource::Plans));
        let repository = environments.repository;
        let asks_engine = writes || (needs_values && source != ValueSource::Files);
        let (predicted, plans, local_states) = Default::default();
        let mut knowledge = Self {
            environments,
            predicted,
            plans,
            local_states,
            asks_engine,
            needs_values,
            source,
            lacks_engine: false,
        };
        if repository.is_in_root() && asks_engine {
            knowledge.environments.open_own()?;
        }
        if needs_values {
            let own = repository.own_root();
            knowledge.learn(&if repository.is_in_root() {
                vec![&own]
            } else {
                repository.readers()
            })?;
        }
        Ok(knowledge)
    }

    /// Whether a plan may yet say otherwise, so that no refusal is final.
    pub(super) fn is_provisional(&self) -> bool {
        self.source == ValueSource::Files || self.plans.values().any(|own| own.is_forecast)
    }

    /// Whether values were needed, and came from the files alone.
    pub(super) fn is_from_files(&self) -> bool {
        self.source == ValueSource::Files
    }

    /// Replaces the forecasts with plans.
    pub(super) fn plan_instead(&mut self) -> Result<()> {
        self.source = ValueSource::Plans;
        self.plans.retain(|_, own| !own.is_forecast);
        if self.environments.blocked.is_empty() { self.plan_baselines() } else { Ok(()) }
    }

    /// Whether no plan could have led to another change than the files alone did.
    pub(super) fn files_suffice(&self, batch: &Batch, change: &BatchResult) -> bool {
        let repository = self.environments.repository;
        let is_sure = |predicted: &Predicted| {
            change.addresses.in_environment(&predicted.root.view, 0).only_step().is_some()
                && unplanned::seems_applied(repository, predicted)
        };
        if self.lacks_engine || !self.predicted.iter().all(is_sure) {
            return false;
        }
        let mut baselines = self.baselines();
        for (baseline, predicted) in baselines.iter_mut().zip(&self.predicted) {
            baseline.secrets = unplanned::possible_secrets(&predicted.baseline());
        }
        batch.apply(&repository.project, &baselines).is_ok_and(|warier| {
            self.is_same_change(&warier, change)
                && (self.predicted.is_empty()
                    || !baselines.iter().any(|own| own.evaluator.has_lacked_plan()))
        })
    }

    /// The change again, with the secrets and the data that only the proofs show. `None` unless
    /// they bear out every forecast, and it comes out the same.
    pub(super) fn confirm<'p>(
        &self,
        batch: &Batch,
        (change, on_trial): (&BatchResult, &[FileChange]),
        proof_of: impl Fn(&Workspace) -> Option<&'p Plan>,
    ) -> Option<BatchResult> {
        let mut plans = HashMap::default();
        for (root, workspace) in self.environments.workspaces() {
            let Some(mut own) = self.plans.get(workspace.title()).cloned() else { continue };
            if own.is_forecast {
                let (proof, route) = (
                    proof_of(workspace)?,
                    change.addresses.in_environment(&root.session.root.view, 0),
                );
                let mut given = Inputs::of_plan(proof);
                for (old, new) in route.renamed().collect::<Vec<_>>().into_iter().rev() {
                    if let Definition::Variable(old) = old {
                        given.rename(new, old);
                    }
                }
                bears_out((proof, given), &own.plan, &root.config).then_some(())?;
                own.plan.data.clone_from(&proof.data);
                own.secrets = Secrets::of(proof);
            }
            plans.insert(workspace.title().to_owned(), own);
        }
        let again = batch.apply(
            &self.environments.repository.project.without(on_trial),
            &self.baselines_of(&plans),
        );
        again.ok().filter(|again| self.is_same_change(again, change))
    }

    fn is_same_change(&self, a: &BatchResult, b: &BatchResult) -> bool {
        let read = self.environments.workspaces().map(|(root, _)| &root.session.root);
        let roots = read.chain(self.predicted.iter().map(|predicted| &predicted.root));
        a.files == b.files
            && a.account.counts.refusals.len() == b.account.counts.refusals.len()
            && roots.zip(self.baselines()).enumerate().all(|(position, (root, baseline))| {
                let [a, b] = [a, b].map(|it| it.addresses.in_environment(&root.view, position));
                baseline.declared.iter().all(|at| a.apply(at.path()) == b.apply(at.path()))
            })
    }

    /// The change, and the roots that it reaches.
    pub(super) fn settle(
        &mut self,
        batch: &Batch,
    ) -> Result<Result<(BatchResult, Vec<Root>), Refusal>> {
        let (repository, project) =
            (self.environments.repository, &self.environments.repository.project);
        let mut lag = Lag::new(repository);
        loop {
            if !self.environments.blocked.is_empty() {
                return Ok(Err(Refusal(Vec::new())));
            }
            let refactored = match batch.apply(project, &self.baselines()) {
                Ok(refactored) => refactored,
                Err(refusal) => return Ok(Err(refusal)),
            };
            let paths: Vec<PathBuf> =
                refactored.files.iter().map(|file| file.path.clone()).collect();
            let others =
                project.roots_reached_by(&paths).into_iter().filter(|it| it.dir() != Path::new(""));
            let own = (repository.is_in_root() && !paths.is_empty()).then(|| repository.own_root());
            let reached: Vec<Root> = own.into_iter().chain(others.cloned()).collect();
            let addresses = &refactored.addresses;
            let (dependent, served): (Vec<_>, Vec<_>) = reached.iter().partition(|root| {
                let route = addresses.in_environment(&root.view, 0);
                addresses.depends_on_inputs(&root.view)
                    || (self.asks_engine
                        && !self.environments.is_whole(root.dir())
                        && lag.may_hold_back(root, &root.view.config, &|path| route.apply(path)))
            });
            if !(self.learn(&dependent)? | self.read_local_states(&served)) {
                let unknown = self.unpredictable(&refactored);
                return Ok(if unknown.is_empty() {
                    Ok((refactored, reached))
                } else {
                    Err(Refusal(unknown))
                });
            }
        }
    }

    /// Says whether any of the roots was new.
    fn learn(&mut self, roots: &[&Root]) -> Result<bool> {
        let repository = self.environments.repository;
        if roots.is_empty() {
            return Ok(false);
        }
        let (is_new, wanted): (bool, Vec<Environment>) = if self.asks_engine {
            let is_new = self.environments.open(roots)?;
            self.environments.require_inputs();
            (is_new, self.environments.skipped.clone())
        } else if self.is_from_files()
            && !roots.iter().all(|root| unplanned::has_inputs_at_hand(repository, root))
        {
            self.lacks_engine = true;
            return Ok(false);
        } else {
            (false, roots.iter().flat_map(|root| root.known_environments()).collect())
        };
        let count = self.predicted.len();
        for environment in wanted {
            if self.predicted.iter().any(|own| own.environment.name == environment.name) {
                continue;
            }
            if self.asks_engine && environment.var_files.known().is_none() {
                self.environments.block_for_inputs(environment);
            } else {
                let mut predicted = Predicted::new(repository, environment)?;
                if self.is_from_files() {
                    predicted.variables.add_missing(inherited_inputs());
                }
                self.predicted.push(predicted);
            }
        }
        if self.needs_values && self.environments.blocked.is_empty() {
            self.plan_baselines()?;
        }
        Ok(is_new || self.predicted.len() > count || !self.environments.blocked.is_empty())
    }

    fn plan_baselines(&mut self) -> Result<()> {
        let planned = self.environments.side_by_side(|root, workspace| {
            let is_new = !self.plans.contains_key(workspace.title());
            let baseline = || {
                let may_forecast = self.source == ValueSource::Forecasts;
                let forecast = may_forecast.then(|| BaselinePlan::forecast(root, workspace));
                forecast.flatten().map_or_else(|| BaselinePlan::of(root, workspace), Ok)
            };
            is_new.then(|| (workspace.clone(), baseline()))
        });
        for (workspace, outcome) in planned.into_iter().flatten() {
            match outcome {
                Ok(plan) => drop(self.plans.insert(workspace.title().to_owned(), plan)),
                Err(error) => self.environments.fail(&workspace, error)?,
            }
        }
        Ok(())
    }

    /// A root that needs no plan may still have a move pending that a new block would switch off.
    fn read_local_states(&mut self, roots: &[&Root]) -> bool {
        let (count, workdir) = (self.local_states.len(), &self.environments.repository.workdir);
        let is_new =
            |root: &&&Root| self.local_states.iter().all(|(own, _)| own.dir() != root.dir());
        for root in roots.iter().filter(is_new).collect::<Vec<_>>() {
            let read = |file: &PathBuf| State::from_json(workdir.read_input(file).ok()?).ok();
            let states = root.local_states.values().filter_map(read);
            self.local_states.extend(states.map(|state| ((*root).clone(), state)));
        }
        self.local_states.len() > count
    }

    /// A skipped environment whose code does not give the keys would get no blocks.
    fn unpredictable(&self, refactored: &BatchResult) -> Vec<Diagnostic> {
        let finding = |predicted: &Predicted| {
            let mut blocks = predicted.addresses().unknown;
            blocks.retain(|block| refactored.addresses.concerns(&predicted.root.view, block));
            let name = &predicted.environment.name;
            let message = format!(
                "{name} is skipped, and its code and variable files do not give the keys of {}",
                listed(&blocks)
            );
            let help =
                "give it its `var_files` in tfmoved.toml, or have someone who can plan it run this";
            (!blocks.is_empty()).then(|| Diagnostic::new(Code::UnknownInputs, message).help(help))
        };
        self.predicted.iter().filter(|_| self.asks_engine).filter_map(finding).collect()
    }

    pub(super) fn plan_of(&self, workspace: &Workspace) -> Option<&Plan> {
        self.plans.get(workspace.title()).map(|baseline| &baseline.plan)
    }

    pub(super) fn is_forecast(&self, workspace: &Workspace) -> bool {
        self.plans.get(workspace.title()).is_some_and(|baseline| baseline.is_forecast)
    }

    pub(super) fn has_objects(&self) -> bool {
        !self.predicted.is_empty()
            || self.environments.workspaces().any(|(_, own)| own.state.is_some())
    }

    fn baselines(&self) -> Vec<Baseline<'_>> {
        self.baselines_of(&self.plans)
    }

    fn baselines_of<'k>(&'k self, plans: &'k HashMap<String, BaselinePlan>) -> Vec<Baseline<'k>> {
        let read = self.environments.workspaces();
        let read = read.map(|(root, own)| Self::baseline(root, own, plans.get(own.title())));
        let local = self.local_states.iter().map(|(root, state)| {
            let config = &root.view.config;
            Baseline::of_objects(config, objects(Some(state), &MoveSet::of(config)))
        });
        let local = local.filter(|_| !self.needs_values);
        let mut all: Vec<_> =
            read.chain(self.predicted.iter().map(Predicted::baseline)).chain(local).collect();
        if all.is_empty() {
            all.push(Baseline::of_defaults(self.environments.repository.project.config()));
        }
        all
    }

    fn baseline<'k>(
        root: &'k OpenRoot<'_>,
        workspace: &Workspace,
        plan: Option<&'k BaselinePlan>,
    ) -> Baseline<'k> {
        let stored = Baseline::of_objects(
            &root.session.root.view.config,
            objects(workspace.state.as_ref(), &root.existing),
        );
        let Some(BaselinePlan { plan, sources, secrets, shifted, .. }) = plan else {
            return stored;
        };
        let mut variables = Inputs::of_plan(plan);
        variables.set_workspace(workspace.engine_name());
        let evaluator = Evaluator::of_plan(plan, Some(&root.config), &|_| true);
        let declared = plan.live().filter(|change| change.is_declared());
        Baseline {
            declared: declared.map(|change| change.address.clone()).collect(),
            evaluator: evaluator.with_inputs(variables.clone()).with_files(sources),
            variables,
            secrets: secrets.clone(),
            shifted: shifted.clone(),
            ..stored
        }
    }
}

/// The managed objects of a state, where the existing blocks put them.
pub(super) fn objects(state: Option<&State>, existing: &MoveSet) -> Vec<Address> {
    state
        .into_iter()
        .flat_map(State::live)
        .map(|object| existing.route(&object.address).end)
        .collect()
}

impl BaselinePlan {
    fn of(root: &OpenRoot<'_>, workspace: &Workspace) -> Result<Self> {
        let OpenRoot { session, config, .. } = root;
        let plan = session.clean_plan(workspace, &[], Refresh::No, "to read the lists")?;
        let evidence = OldCodeFinder::of_session(session, config, root.base())?
            .all_evidence(workspace, &plan)?;
        let options = matcher::Options {
            files: Some(config),
            origins: Some(&evidence.origins),
            ..matcher::Options::default()
        };
        let mut shifted: Vec<_> = matcher::review(&plan, &options)
            .shifted
            .keys()
            .filter_map(|it| Some(it.repeated_block()?.without_keys()))
            .collect();
        let (sources, secrets) = (session.sources()?, Secrets::of(&plan));
        let evaluator = Evaluator::of_plan(&plan, Some(config), &|_| true).with_files(&sources);
        for (block, old) in evidence.origins.old_items.iter().flat_map(OldItems::iter) {
            let is_shifted = ItemList::read(&evaluator, block).is_shifted_from(old);
            shifted.extend(is_shifted.then(|| block.without_keys()));
        }
        drop(evaluator);
        Ok(Self { plan, sources, secrets, shifted, is_forecast: false })
    }

    /// `None` unless the code declares just the objects that the state has.
    fn forecast(root: &OpenRoot<'_>, workspace: &Workspace) -> Option<Self> {
        let sources = root.session.sources().ok()?;
        let forecast =
            Forecast::new(root, workspace, &sources).filter(|it| it.turnover() == (0, 0));
        let (plan, mut secrets) = (forecast?.plan()?, Secrets::of_state(workspace.state.as_ref()?));
        secrets.add_plan(&plan);
        Some(Self { plan, sources, secrets, shifted: Vec::new(), is_forecast: true })
    }
}
