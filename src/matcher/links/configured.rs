//! The references of new objects, which the configuration spells out.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Link, Links};
use crate::matcher::sides::{Id, Side, Sides};
use crate::matcher::skeletons::Skeleton;
use crate::plan::{Action, Change};
use crate::semantic::eval::{Evaluator, MAX_SOURCES, Sources, Value};
use crate::values::{PathId, Paths};

impl Links {
    /// Returns the objects whose configuration is not at hand.
    pub(super) fn add_configured(
        &mut self,
        sides: &mut Sides<'_>,
        tracer: &Evaluator<'_>,
    ) -> Vec<Id> {
        let mut undeclared = Vec::new();
        let mut arguments_by_shape = HashMap::default();
        for id in sides.ids(Side::New).collect::<Vec<_>>() {
            let change = sides[id].change;
            let arguments = arguments_by_shape
                .entry((sides[id].block, sides[id].mask))
                .or_insert_with(|| unknown_arguments(sides, tracer, id));
            let Some(arguments) = arguments else {
                undeclared.push(id);
                continue;
            };
            // What an unchanged object is to refer to shows nowhere, because of `ignore_changes`.
            let ignores_changes = sides[id].is_dependent && change.action == Action::Keep;
            if arguments.is_empty() && !ignores_changes {
                continue;
            }
            let is_unknown = |name: &str| {
                ignores_changes || arguments.iter().any(|argument| **argument == *name)
            };
            for (path, sources) in trace(change, tracer, &mut sides.flattener.paths, &is_unknown) {
                if sources.opaque && !change.is_output() && !ignores_changes {
                    self.opaque.insert(id);
                }
                self.add_sources(sides, id, path, sources);
            }
        }
        undeclared
    }

    fn add_sources(&mut self, sides: &mut Sides<'_>, from: Id, path: PathId, sources: Sources) {
        let skeleton = sources.text.and_then(|text| Skeleton::new(from, path, text));
        for (ordinal, (target, attribute)) in sources.objects.into_iter().enumerate() {
            let hole = skeleton.as_ref().map_or(0, |skeleton| skeleton.hole(ordinal));
            let source = attribute.map(|name| sides.flattener.paths.child(Paths::ROOT, &name));
            self.all.extend(sides.new_at(&target).map(|to| Link { from, path, to, source, hole }));
        }
        self.skeletons.extend(skeleton);
    }
}

/// The arguments that are set but not known yet, or nothing if the block is not at hand.
fn unknown_arguments(sides: &Sides<'_>, tracer: &Evaluator<'_>, id: Id) -> Option<Vec<Arc<str>>> {
    let change = sides[id].change;
    if change.is_output() {
        return Some(vec!["value".into()]);
    }
    let declared = tracer.declaration(change.address.path())?;
    let names = sides.mask(id).unknown.iter().map(|&path| sides.paths().attribute_name(path));
    Some(names.filter(|name| declared.sets(name)).cloned().collect())
}

/// What each part of the `wanted` arguments is made from.
pub(in crate::matcher) fn trace(
    change: &Change,
    tracer: &Evaluator<'_>,
    paths: &mut Paths,
    wanted: &dyn Fn(&str) -> bool,
) -> Vec<(PathId, Sources)> {
    let mut found = Vec::new();
    let arguments = if change.is_output() {
        vec![("value".into(), tracer.output(&[], &change.address.resource().name.label))]
    } else {
        tracer.arguments(change.address.path(), wanted)
    };
    let arguments = arguments.into_iter();
    let mut open: Vec<_> =
        arguments.map(|(name, value)| (paths.child(Paths::ROOT, &name), value)).collect();
    while let Some((path, value)) = open.pop() {
        match value.encoded().unwrap_or(&value) {
            Value::List(items) if items.len() <= MAX_SOURCES => {
                open.extend(items.iter().map(|item| (path, item.clone())));
            }
            Value::Map(map) => {
                open.extend(
                    map.entries
                        .iter()
                        .map(|(name, inner)| (paths.child(path, name), inner.clone())),
                );
            }
            other => found.push((path, tracer.sources(other))),
        }
    }
    found
}
