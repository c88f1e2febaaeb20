//! What a change would break in any folder that reads it. No plan covers examples, tests, the
//! other engine's files or a root that is served without credentials, so this has to.

use std::path::PathBuf;

use foldhash::HashSet;

use super::AddressMap;
use crate::address::{Kind, Step};
use crate::diagnostic::{Diagnostic, Location, Reason, listed};
use crate::edit::FileChange;
use crate::moves::MoveSet;
use crate::project::{Project, Succession, View};
use crate::semantic::{Config, Declaration, Definition, Role, Unreadable, Usage, tested_module};
use crate::syntax::{Dialect, File, display_path};

/// The reasons not to make a change.
pub(super) fn find(
    [before, after]: [&Project; 2],
    files: &[FileChange],
    addresses: &AddressMap,
) -> Vec<Diagnostic> {
    let paths: Vec<PathBuf> = files.iter().map(|file| file.path.clone()).collect();
    let mut reasons: Vec<_> = files.iter().filter_map(|file| unwritable(before, file)).collect();
    for old in before.views().iter().filter(|view| before.is_reached(view, &paths)) {
        // They may hold usages.
        reasons.extend(old.config.module.unreadable.iter().map(Unreadable::finding));
        let Some(new) = after.view_for(&old.dir, old.dialect) else { continue };
        let known: HashSet<_> = faults(before, &old.config).into_iter().map(|it| it.0).collect();
        let fresh = faults(after, &new.config).into_iter().filter(|it| !known.contains(&it.0));
        reasons.extend(fresh.map(|(fault, location)| {
            let message = format!("{} would break: {fault}", describe(before, old));
            Diagnostic::refusal(Reason::InvalidResult, message).at(location)
        }));
        if before.has_state(old) && !addresses.depends_on_inputs(&old.config) {
            reasons.extend(other_objects(before, [old, new], addresses));
        }
    }
    let mut seen = HashSet::default();
    reasons.retain(|reason| seen.insert(reason.message.clone()));
    reasons
}

/// Whether a root and its local modules name only what exists.
pub(crate) fn loads(project: &Project, root: &Config) -> bool {
    let modules = root.modules().into_iter().filter(|(calls, _)| root.is_local(calls));
    modules.filter_map(|(calls, _)| root.descend(&calls)).all(|own| faults(project, own).is_empty())
}

fn describe(project: &Project, view: &View) -> String {
    let name = project.origin().name(&view.dir);
    let name = if name == "." { "the top folder".to_owned() } else { name };
    match view.dialect {
        dialect if dialect == project.subject().dialect => name,
        Dialect::Terraform => format!("{name}, as Terraform reads it,"),
        Dialect::OpenTofu => format!("{name}, as OpenTofu reads it,"),
    }
}

fn unwritable(project: &Project, file: &FileChange) -> Option<Diagnostic> {
    let cause = project.why_generated(file)?;
    let reason =
        Diagnostic::refusal(Reason::NotEditable, format!("{} {cause}", display_path(&file.path)));
    Some(
        reason.help("make the change where that code comes from, then run `tfmoved generate` here"),
    )
}

fn other_objects(
    project: &Project,
    [old, new]: [&View; 2],
    addresses: &AddressMap,
) -> Option<Diagnostic> {
    let moves = addresses.in_environment(&old.config, None);
    let succession = Succession::new(&old.config, &new.config, moves.statements());
    let effect = match (succession.lost().next(), &succession.gained()[..]) {
        (Some(_), _) => format!("destroy {}", listed(succession.lost())),
        (None, []) => return None,
        (None, gained) => format!("create {}", listed(gained)),
    };
    let message = format!("{} reads the same code, and would {effect}", describe(project, old));
    Some(Diagnostic::refusal(Reason::SharedModule, message))
}

/// What the engine would reject in one module, as far as names show.
fn faults(project: &Project, config: &Config) -> Vec<(String, Option<Location>)> {
    let module = &config.module;
    let mut faults: Vec<_> =
        module.unreadable.iter().map(|it| (it.error.to_string(), None)).collect();
    for usage in module.all_usages() {
        let location = || Some(usage.file.locate(usage.reference.span()));
        faults.extend(
            undeclared(config, &usage).map(|name| (format!("there is no {name}"), location())),
        );
    }
    for call in module.declarations().filter(|block| block.name.kind == Kind::Module) {
        let location = Some(call.file.locate(call.block.span.clone()));
        faults.extend(misfits(project, config, call).into_iter().map(|it| (it, location.clone())));
    }
    let blocks = MoveSet::of(config);
    for flaw in blocks.flaws() {
        let clashing = flaw.statements().into_iter().map(|at| &blocks.statements()[at]);
        let ends = listed(clashing.map(|block| format!("{} -> {}", block.from, block.to)));
        faults.push((format!("the engine would reject the moved blocks {ends}"), None));
    }
    for file in module.files.iter().filter(|file| File::is_test(file)) {
        let runs = file.body.blocks.iter().filter_map(|block| Some((block, tested_module(block)?)));
        for (block, source) in runs.filter(|(_, source)| source.starts_with('.')) {
            let is_gone = !project.has_code(&project.source_dir(module, source));
            let location = Some(file.locate(block.span.clone()));
            faults.extend(
                is_gone.then(|| (format!("a test runs {source}, which has no code"), location)),
            );
        }
    }
    faults
}

fn undeclared(config: &Config, usage: &Usage<'_>) -> Option<String> {
    let (module, definition) = (&config.module, usage.reference.definition()?);
    let is_declared = match definition {
        _ if matches!(usage.role, Role::Moved | Role::Removed) => true,
        Definition::Block(_) if usage.role.is_address() => {
            let steps = usage.reference.steps().into_iter();
            let path: Vec<_> = steps.map(|(name, _)| Step { name, key: None }).collect();
            let is_at_hand = config.descend(&path[..path.len().saturating_sub(1)]).is_some();
            module.declaration(&path.first()?.name).is_some()
                && (!is_at_hand || config.declaration(&path).is_some())
        }
        Definition::Block(name) => {
            let called = config.descend(&[Step { name: name.clone(), key: None }]);
            let output = called.zip(usage.reference.attribute());
            let is_single = module.declaration(name).is_some_and(|it| it.repetition().is_none());
            if let Some((called, output)) =
                output.filter(|_| is_single || usage.reference.key().is_some())
                && called.module.output_block(output).is_none()
            {
                return Some(format!("output {output} of {name}"));
            }
            module.declaration(name).is_some()
        }
        Definition::Variable(name) => module.variable(name).is_some(),
        Definition::Local(name) => module.local(name).is_some(),
        Definition::Output(name) => module.output_block(name).is_some(),
        Definition::Provider(_) => true,
    };
    (!is_declared).then(|| definition.to_string())
}

/// How a call and its local module fail to agree.
fn misfits(project: &Project, config: &Config, call: Declaration<'_>) -> Vec<String> {
    let Some(source) = call.local_source() else { return Vec::new() };
    if !project.has_code(&project.source_dir(&config.module, source)) {
        return vec![format!("{} calls {source}, which has no code", call.name)];
    }
    let step = Step { name: call.name.clone(), key: None };
    let Some(called) = config.descend(&[step]).map(|called| &called.module) else {
        return Vec::new();
    };
    let given =
        call.body.layers().flat_map(|(_, block)| &block.body.attributes).map(|it| &*it.name);
    let unknown = given.filter(|name| {
        *name != "source" && Declaration::is_argument(name) && called.variable(name).is_none()
    });
    let missing = called.variables().filter(|(name, variable)| {
        variable.value("default").is_none() && call.body.attribute(name).is_none()
    });
    let unknown = unknown.map(|name| format!("{} has no variable {name}", call.name));
    unknown.chain(missing.map(|(name, _)| format!("{} is not given {name}", call.name))).collect()
}
