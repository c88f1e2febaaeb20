//! When a dry run of a refactoring that needs values can do without an engine: the files give every
//! value that it reads, and nothing at hand suggests that they are not what was applied.

use foldhash::HashSet;

use crate::graph::items::{ItemList, OldItems};
use crate::graph::old_code::{Applied, OldCode};
use crate::plan::Plan;
use crate::project::Root;
use crate::refactor::Baseline;
use crate::run::old_code::OldCodeFinder;
use crate::run::prediction::Predicted;
use crate::run::repository::Repository;
use crate::run::workspaces::Workspace;
use crate::semantic::Sensitivity;
use crate::semantic::eval::Value;
use crate::state::State;
use crate::syntax::Block;
use crate::values::Secrets;
use crate::values::conventions::{LABELS, TRIGGERS};

/// Whether files and flags give the variables of each of a root's environments.
pub(super) fn has_inputs_at_hand(repository: &Repository<'_>, root: &Root) -> bool {
    let (settings, module) = (repository.settings, &root.view.config.module);
    let environments = root.known_environments();
    let is_remote =
        |(_, block): (_, &Block)| block.labels.first().is_some_and(|kind| kind.text == "remote");
    let may_run_remotely = module.has_setting("cloud") || module.settings("backend").any(is_remote);
    let takes_flags = root.dir().as_os_str().is_empty() && environments.len() == 1;
    !root.is_unit
        && !may_run_remotely
        && settings.workspaces.is_empty()
        && (takes_flags || settings.typed_inputs(&repository.workdir).is_ok_and(|it| it.is_empty()))
        && environments.iter().all(|it| it.var_files.known().is_some() && !settings.skips(it))
}

/// Whether the code gives every key, and agrees with the local state and with the old code.
pub(super) fn seems_applied(repository: &Repository<'_>, predicted: &Predicted) -> bool {
    let Predicted { root, environment, config, sources, .. } = predicted;
    let (evaluator, prediction) = (predicted.evaluator(), predicted.addresses());
    let read = |file| State::from_json(repository.workdir.read_input(file).ok()?).ok();
    let state = root.local_states.get(&environment.state.workspace).and_then(|file| read(file));
    let fits = |state: &State| {
        let applied = Applied::of_state(state);
        let code = OldCode::read(config, &evaluator, &applied);
        code.fit(&applied, &HashSet::default()).misfits.is_empty()
    };
    let is_elsewhere = root.local_states.is_empty() && config.module.has_setting("backend");
    if !prediction.unknown.is_empty() || !state.as_ref().map_or(is_elsewhere, fits) {
        return false;
    }
    let old_code = || {
        let objects = prediction.instances.iter().filter(|it| it.is_managed());
        let plan = Plan::of_addresses(objects.map(|at| (Some(at), Some(at))))?;
        let workspace = Workspace { state, ..Workspace::unread(environment.clone()) };
        OldCodeFinder::new(sources, config, root.view.dialect, repository.settings.base.as_ref())?
            .all_evidence(&workspace, &plan)
    };
    old_code().is_ok_and(|evidence| {
        let mut lists = evidence.origins.old_items.iter().flat_map(OldItems::iter);
        evidence.origins.doubts.lists.is_empty()
            && lists.all(|(block, old)| {
                old.items().is_empty() || *old == ItemList::read(&evaluator, block)
            })
    })
}

/// Whatever a plan might mark as sensitive. Only a provider knows which of its arguments are, so
/// this has all but those that name or describe an object.
pub(super) fn possible_secrets(baseline: &Baseline<'_>) -> Secrets {
    let (Baseline { root, evaluator, .. }, mut secrets) = (baseline, Secrets::default());
    for (name, _) in root.module.variables().filter(|(name, _)| root.module.is_sensitive(name)) {
        add_texts(&evaluator.input(name), &mut secrets);
    }
    let is_hidden =
        |name: &&str| root.module.output_block(name).is_some_and(|it| it.is_on("sensitive"));
    for name in root.module.output_names().filter(is_hidden) {
        add_texts(&evaluator.output(&[], name), &mut secrets);
    }
    for at in &baseline.declared {
        let is_marked = |name: &str| {
            let written = root.declaration(at.path()).and_then(|block| block.body.value(name));
            written.is_some_and(|it| root.sensitivity(at.module(), it) == Sensitivity::Sensitive)
        };
        let is_public = |name: &str| {
            at.type_name() == "terraform_data"
                || [&PUBLIC[..], &LABELS, &TRIGGERS].iter().any(|names| names.contains(&name))
        };
        let may_be_hidden = |name: &str| !is_public(name) || is_marked(name);
        for (_, value) in evaluator.arguments(at.path(), &may_be_hidden) {
            add_texts(&value, &mut secrets);
        }
    }
    secrets
}

/// Arguments that name or place an object, which providers show.
const PUBLIC: [&str; 9] = [
    "name",
    "prefix",
    "bucket",
    "filename",
    "region",
    "location",
    "zone",
    "availability_zone",
    "cidr_block",
];

fn add_texts(value: &Value, secrets: &mut Secrets) {
    match value.encoded().unwrap_or(value) {
        Value::List(items) => items.iter().for_each(|item| add_texts(item, secrets)),
        Value::Map(map) => map.entries.values().for_each(|item| add_texts(item, secrets)),
        Value::Bool(_) => {}
        scalar => scalar.text().iter().for_each(|text| secrets.add_text(text)),
    }
}
