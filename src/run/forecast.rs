//! The plan that the code, the variables and the state lead one to expect. It lets a run choose its
//! blocks before it has a plan, and counts for nothing until a real plan bears it out.

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use serde_json::{Map, Value as JsonValue, json};

use super::environments::OpenRoot;
use super::workspaces::Workspace;
use crate::address::Address;
use crate::json::Node;
use crate::moves::implied_target;
use crate::plan::{Action, Change, Plan};
use crate::project::Prediction;
use crate::semantic::Config;
use crate::semantic::eval::{Evaluator, Inputs, Value};
use crate::state::{State, StateObject, unwrapped};
use crate::workdir::Workdir;

/// What becomes of the objects of one state, as far as addresses go.
pub(super) struct Forecast<'a> {
    config: &'a Config,
    state: &'a State,
    evaluator: Evaluator<'a>,
    /// Each object with the address that the existing blocks give it.
    kept: Vec<(&'a StateObject, Address)>,
    destroyed: Vec<(&'a StateObject, Address)>,
    created: IndexSet<Address>,
}

impl<'a> Forecast<'a> {
    /// `None` if only a plan can tell. `sources` is where the engine reads the root.
    pub(super) fn new(
        root: &'a OpenRoot<'_>,
        workspace: &'a Workspace,
        sources: &'a Workdir,
    ) -> Option<Self> {
        let (OpenRoot { session, config, existing, .. }, state) = (root, workspace.state.as_ref()?);
        if session.engine.is_terragrunt() || hands_over_objects(config) {
            return None;
        }
        let inputs = session.inputs(workspace)?;
        let evaluator = Evaluator::new(config).with_inputs(inputs).with_files(sources);
        let Prediction { instances, unknown } = Prediction::of(config, &evaluator);
        let is_known = |(name, _)| evaluator.input(name).is_known();
        if !unknown.is_empty() || !config.module.variables().all(is_known) {
            return None;
        }

        let mut vacant: HashSet<_> = instances.iter().filter(|it| it.is_managed()).collect();
        let (mut kept, mut destroyed) = (Vec::new(), Vec::new());
        for object in state.live() {
            let at = existing.route(&object.address).end;
            let is_unnamed = existing.naming_resource_of(&object.address).is_none();
            let implied = implied_target(&at).filter(|_| is_unnamed);
            match vacant.take(&at).or_else(|| vacant.take(&implied?)) {
                Some(home) => kept.push((object, home.clone())),
                None => destroyed.push((object, at)),
            }
        }
        let created = instances.iter().filter(|it| vacant.contains(it)).cloned().collect();
        Some(Self { config, state, evaluator, kept, destroyed, created })
    }

    /// How many objects it destroys, and how many it creates.
    pub(super) fn turnover(&self) -> (usize, usize) {
        (self.destroyed.len(), self.created.len())
    }

    /// `None` for an engine that has no `moved` blocks to try.
    pub(super) fn plan(&self) -> Option<Plan> {
        let objects = || self.kept.iter().chain(&self.destroyed);
        let samples: HashMap<_, _> =
            objects().map(|(object, at)| (at.type_name(), object.attributes.node())).collect();
        let kept = self.kept.iter().map(|(object, at)| entry(object, at, self.keep(object, at)));
        let destroyed = self.destroyed.iter().map(|(object, at)| {
            entry(object, at, json!({ "actions": ["delete"], "before": attributes(object) }))
        });
        let created = self.created.iter().map(|at| {
            let sample = samples.get(at.type_name()).copied().unwrap_or(Node::NULL);
            json!({ "address": at, "change": self.create(at, sample) })
        });
        let prior = objects().map(|(object, at)| {
            let depends_on = object.dependencies.node().to_value();
            json!({ "address": at, "mode": "managed", "depends_on": depends_on })
        });
        let module = &self.config.module;
        let variables = |describe: &dyn Fn(&str) -> JsonValue| -> Map<_, _> {
            module.variables().map(|(name, _)| (name.to_owned(), describe(name))).collect()
        };
        let declared = variables(&|name| json!({ "sensitive": module.is_sensitive(name) }));
        let plan = json!({
            "format_version": "1.2",
            "terraform_version": self.state.engine_version,
            "variables": variables(&|name| json!({ "value": self.evaluator.input(name).known_json() })),
            "resource_changes": kept.chain(destroyed).chain(created).collect::<Vec<_>>(),
            "prior_state": { "values": { "root_module": { "resources": prior.collect::<Vec<_>>() } } },
            "configuration": { "root_module": { "variables": declared } },
        });
        Plan::from_json(plan.to_string().into_bytes()).ok().filter(Plan::engine_has_blocks)
    }

    /// It stays as it is, but for the arguments that wait for a new object.
    fn keep(&self, object: &StateObject, at: &Address) -> JsonValue {
        let (before, mut unknown) = (attributes(object), Map::new());
        let mut after = before.clone();
        let block = self.config.declaration(at.path());
        let may_wait = |name: &str| {
            !self.created.is_empty() && !block.is_some_and(|it| it.ignores_changes_to(name))
        };
        for (name, value) in self.evaluator.arguments(at.path(), &may_wait) {
            let sources = self.evaluator.sources(&value);
            if sources.opaque || sources.objects.iter().any(|(it, _)| self.created.contains(it)) {
                after.insert(name.to_string(), value.known_json());
                unknown.insert(name.to_string(), unknown_parts(&value));
            }
        }
        let action = if unknown.is_empty() { "no-op" } else { "update" };
        json!({ "actions": [action], "before": before, "after": after, "after_unknown": unknown })
    }

    /// The provider may fill in any attribute that `sample`, an object of its type, has.
    fn create(&self, at: &Address, sample: Node<'_>) -> JsonValue {
        let filled = sample.members().filter(|(_, value)| !value.is_null());
        let mut unknown: Map<_, _> = filled.map(|(name, _)| (name.into(), true.into())).collect();
        let mut after = Map::new();
        for (name, value) in self.evaluator.arguments(at.path(), &|_| true) {
            if !value.is_null() {
                after.insert(name.to_string(), value.known_json());
                unknown.insert(name.to_string(), unknown_parts(&value));
            }
        }
        json!({ "actions": ["create"], "after": after, "after_unknown": unknown })
    }
}

/// Whether a real plan has the variables and the objects of a forecast, and at most moves them.
/// `given` are its variables, by the names that they have in `config`.
pub(super) fn bears_out((real, given): (&Plan, Inputs), forecast: &Plan, config: &Config) -> bool {
    let [given, assumed] =
        [given, Inputs::of_plan(forecast)].map(|inputs| Evaluator::new(config).with_inputs(inputs));
    let agrees = |(name, _)| given.shares_input(&assumed, name);
    let [found, expected] = [real, forecast].map(|plan| -> HashSet<_> {
        plan.live().filter(|change| change.exists()).map(Change::origin).collect()
    });
    let actions = real.changes.iter().map(|change| change.action);
    let mut actions = actions.chain(real.outputs.iter().map(|output| output.action));
    !real.is_partial()
        && actions.all(|action| action == Action::Keep)
        && found == expected
        && config.module.variables().all(agrees)
}

/// With these blocks, an object that the code no longer declares may not have moved at all.
fn hands_over_objects(config: &Config) -> bool {
    let mut files = config.modules().into_iter().flat_map(|(_, module)| module.files.iter());
    files.any(|file| file.body.blocks("removed").chain(file.body.blocks("import")).next().is_some())
}

fn entry(object: &StateObject, at: &Address, change: JsonValue) -> JsonValue {
    let mut entry = json!({ "address": at });
    entry["change"] = change;
    if object.address != *at {
        entry["previous_address"] = json!(object.address);
    }
    entry
}

/// As a plan spells them.
fn attributes(object: &StateObject) -> Map<String, JsonValue> {
    let members = object.attributes.node().members();
    members.map(|(name, value)| (name.to_owned(), unwrapped(value).to_value())).collect()
}

/// A plan's `after_unknown` for a value.
fn unknown_parts(value: &Value) -> JsonValue {
    match value {
        _ if value.is_known() => false.into(),
        Value::List(list) => list.iter().map(unknown_parts).collect(),
        Value::Map(map) => {
            map.entries.iter().map(|(name, it)| (name.to_string(), unknown_parts(it))).collect()
        }
        _ => true.into(),
    }
}
