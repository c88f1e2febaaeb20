//! The `moved` blocks out of the call, and the other addresses that reach into it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::repetition::combined_key;
use super::specialise::Specialised;
use super::translation::Translation;
use crate::address::{Key, Name, Path, Step};
use crate::moves::Statement;
use crate::project::OutsideUsage;
use crate::refactor::boundary::addresses::{out_of_reach, readdress, span_of_steps};
use crate::refactor::boundary::{Boundary, path_of};
use crate::refactor::{Baseline, Refusal, SourceChange};
use crate::semantic::{Declaration, Definition, Role, Usage};
use crate::syntax::make::SourceText;

/// By the key of an instance of the call, the instances of the blocks in it.
type InstancesByCall = BTreeMap<Option<Key>, BTreeSet<Step>>;

/// The blocks that are `dropped` have no instance in this call, and so no move.
pub(super) fn write(
    translation: &Translation<'_>,
    call: Declaration<'_>,
    Specialised { dropped, unswitched, .. }: &Specialised,
    baselines: &[Baseline<'_>],
    change: &mut SourceChange,
) -> Result<(), Refusal> {
    let boundary = translation.boundary;
    let (outer, inner) = (&boundary.outer.module, &boundary.inner.module);
    let older = inner
        .blocks("moved")
        .filter_map(|(file, own)| Statement::read(&Path::default(), file, own));
    let older: Vec<_> =
        older.filter(|own| !own.to.first().is_some_and(|to| dropped.contains(&to.name))).collect();
    let moved = if call.repetition().is_some() {
        change.depends_on_inputs(outer);
        SourceChange::moved_instance
    } else {
        SourceChange::moved
    };
    for (key, steps) in instances(boundary, call, baselines) {
        let instance = boundary.path().with_key(key.clone());
        // The module's own blocks no longer apply here, and a state may still need them.
        for Statement { from, to, .. } in &older {
            moved(change, outer, Path::join(&instance, from), Path::join(&instance, to))?;
        }
        for block in inner.declarations() {
            for (from, to) in ends(block, &translation.blocks[block.name], key.as_ref(), &steps) {
                let from = if unswitched.contains(block.name) {
                    from.with_key(Some(Key::Index(0)))
                } else {
                    from
                };
                moved(change, outer, Path::join(&instance, &from), to)?;
            }
        }
    }
    for block in inner.declarations() {
        let (from, to) = (boundary.inside(block.name), &translation.blocks[block.name]);
        change.done.push(format!("Moved {from} to {to}"));
        for (step, found) in reaching_in(boundary, block.name) {
            let has_new_keys = call.repetition().is_some() && block.repetition().is_some();
            let span = span_of_steps(&found.usage.reference, step..found.step + 1)
                .filter(|_| !has_new_keys);
            readdress(change, &found.usage, span, &format!("{to}{}", key_of_call(&found, step)))?;
        }
    }
    let is_whole =
        |usage: &Usage<'_>| usage.role == Role::TestTarget && usage.reference.steps().len() == 1;
    let whole = outer.usages(&Definition::Block(call.name.clone())).into_iter().filter(is_whole);
    let gone =
        dropped.iter().flat_map(|name| reaching_in(boundary, name)).map(|(_, found)| found.usage);
    whole.chain(gone).next().map_or(Ok(()), |usage| Err(out_of_reach(&usage)))
}

/// The moves of one block out of one instance of the call, each from inside that instance.
fn ends(
    block: Declaration<'_>,
    new: &Arc<Name>,
    key: Option<&Key>,
    steps: &BTreeSet<Step>,
) -> Vec<(Path, Path)> {
    let (old, new) = (path_of(block.name), path_of(new));
    let Some(key) = key.filter(|_| block.repetition().is_some()) else {
        return vec![(old, new.with_key(key.cloned()))];
    };
    let own =
        steps.iter().filter(|step| step.name == *block.name && block.accepts(step.key.as_ref()));
    let ends =
        |own: &Key| (old.with_key(Some(own.clone())), new.with_key(Some(combined_key(key, own))));
    own.filter_map(|step| step.key.as_ref()).map(ends).collect()
}

fn instances(
    boundary: &Boundary<'_>,
    call: Declaration<'_>,
    baselines: &[Baseline<'_>],
) -> InstancesByCall {
    if call.repetition().is_none() {
        return [(None, BTreeSet::new())].into();
    }
    let mut instances = InstancesByCall::new();
    let objects =
        baselines.iter().flat_map(|own| own.objects.iter().map(move |at| (own, at.path())));
    for (baseline, steps) in objects {
        // The caller may have callers of its own, and its blocks serve them all.
        for (depth, [step, block]) in steps.array_windows().enumerate() {
            if step.name == *call.name
                && call.accepts(step.key.as_ref())
                && baseline.dir_of(&steps[..depth]) == Some(&boundary.outer.module.dir)
            {
                instances.entry(step.key.clone()).or_default().insert(block.clone());
            }
        }
    }
    instances
}

/// The `import` blocks and tests that name a block through this call, each with the call's step.
fn reaching_in<'c>(boundary: &Boundary<'c>, block: &Name) -> Vec<(usize, OutsideUsage<'c>)> {
    let (project, outer) = (boundary.project, &boundary.outer.module);
    // Another module may call the same code by the same name.
    let own = outer.usages(&Definition::Block(boundary.name.clone())).into_iter();
    let outside = project.usages_from_outside(&outer.dir, &boundary.name).into_iter();
    let of_call: Vec<_> =
        own.map(|usage| (usage, 0)).chain(outside.map(|found| (found.usage, found.step))).collect();
    let through_call = |found: OutsideUsage<'c>| {
        let (usage, step) = (&found.usage, found.step.checked_sub(1)?);
        let is_it = |(other, at): &(Usage<'_>, usize)| {
            *at == step
                && other.file.path == usage.file.path
                && other.reference.span() == usage.reference.span()
        };
        (matches!(usage.role, Role::ImportTarget | Role::TestTarget) && of_call.iter().any(is_it))
            .then_some((step, found))
    };
    project
        .usages_from_outside(&boundary.inner.module.dir, block)
        .into_iter()
        .filter_map(through_call)
        .collect()
}

/// The `[…]` after one step of an address, or nothing.
fn key_of_call(found: &OutsideUsage<'_>, step: usize) -> String {
    let Usage { reference, file, .. } = &found.usage;
    let between = reference.steps()[step].1.end..found.label_span.start;
    let mut keys = reference.rest.iter().filter(|access| access.as_index().is_some());
    let key = keys.find(|access| between.contains(&access.span.start));
    key.map(|key| SourceText::of(file).slice(key.span.clone()).into_owned()).unwrap_or_default()
}
