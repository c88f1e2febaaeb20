//! Reads what the configuration asks of a new object, whichever object the plan has there now.
//!
//! For an object that exists, a plan mixes three things: what is configured, what the provider
//! filled in long ago, and what other objects happen to hold at their addresses. Only the first
//! is a fact about the address. The last is a reference.

use std::rc::Rc;

use foldhash::HashMap;

use super::facts::Mask;
use crate::json::{Json, Node, Shape, ValueId};
use crate::plan::{Change, Diff, OutputChange, Plan};
use crate::semantic::eval::{Evaluator, MAX_SOURCES, Sources, Value};
use crate::values::{PathId, Paths, Scalar};

/// A part of an argument that is, or may be, made from other objects.
pub(super) struct Derived<'p> {
    pub path: PathId,
    pub sources: Sources,
    /// The value in a plan that had objects at the addresses of the sources.
    pub shown: Vec<Scalar<'p>>,
}

#[derive(Default)]
pub(super) struct Wanted<'p> {
    pub scalars: Vec<Scalar<'p>>,
    pub mask: Mask,
    pub derived: Vec<Derived<'p>>,
}

/// The parts of the arguments of one object.
#[derive(Default)]
struct Parts<'p> {
    /// Sorted.
    configured: Vec<PathId>,
    derived: Vec<Derived<'p>>,
}

/// Whether the known values of a plan can come from objects that may be in the wrong place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum KnownValues {
    Reliable,
    InDoubt,
}

pub(super) struct ArgumentReader<'p> {
    proof: Option<&'p Plan>,
    known_values: KnownValues,
    marked: HashMap<ValueId, Rc<[PathId]>>,
}

impl<'p> ArgumentReader<'p> {
    pub(super) fn new(proof: Option<&'p Plan>, known_values: KnownValues) -> Self {
        Self { proof, known_values, marked: HashMap::default() }
    }

    pub(super) fn object(
        &mut self,
        change: &'p Change,
        code: &Evaluator<'_>,
        paths: &mut Paths,
    ) -> Wanted<'p> {
        let mask = change.after_unknown();
        let marked =
            self.marked.entry(mask.id()).or_insert_with(|| paths.marked(mask).into()).clone();
        let is_traced = |name: &str| {
            change.exists()
                || self.known_values == KnownValues::InDoubt
                || mask.get(name).marks_anything()
        };
        let mut arguments = code.arguments(change.address.path(), &is_traced);
        if change.exists() && code.declaration_in_files(change.address.path()).is_none() {
            arguments.retain(|(name, value)| !looks_ignored(change, name, value, paths));
        }
        let mut parts = take_apart(code, arguments, paths);
        let mut wanted = Wanted::default();
        wanted.mask.unknown.extend(&*marked);
        for scalar in paths.scalars(change.after(), |_| true) {
            let is_own = !change.exists() || is_configured(code, change, &scalar, &parts, paths);
            if is_own && (self.known_values == KnownValues::Reliable || parts.keeps(&scalar, paths))
            {
                wanted.scalars.push(scalar);
            } else {
                wanted.mask.unknown.push(scalar.path);
            }
        }
        if change.exists() {
            wanted.scalars.extend(ignored(code, change, paths));
        }
        if let Some(proved) = self.proof.and_then(|proof| proof.change(change.address.path())) {
            add_proved(code, proved, &marked, &mut parts, &mut wanted, paths);
        }
        if code.declaration(change.address.path()).is_none() {
            // With no configuration at all, anything that is unknown may be a reference.
            let opaque = Sources { opaque: true, ..Sources::default() };
            let unknown = marked.iter().filter(|&&path| &**paths.attribute_name(path) != "id");
            parts.derived.extend(unknown.map(|&path| Derived {
                path,
                sources: opaque.clone(),
                shown: Vec::new(),
            }));
        }
        let is_empty_list =
            |value: Node<'_>| matches!(value.shape(), Shape::Array) && value.items().len() == 0;
        let empty = change.after().members().filter(|(_, value)| is_empty_list(*value));
        wanted.mask.defaulted = empty.map(|(name, _)| paths.child(Paths::ROOT, name)).collect();
        for paths in [&mut wanted.mask.unknown, &mut wanted.mask.defaulted] {
            paths.sort_unstable();
            paths.dedup();
        }
        wanted.derived = parts.derived;
        wanted
    }

    pub(super) fn output(
        &self,
        output: &'p OutputChange,
        code: &Evaluator<'_>,
        paths: &mut Paths,
    ) -> Vec<Derived<'p>> {
        let mut parts =
            take_apart(code, vec![("value".into(), code.output(&[], &output.name))], paths);
        let proved =
            self.proof.and_then(|proof| proof.outputs.iter().find(|o| o.name == output.name));
        let (latest, path): (&Diff, _) =
            (proved.unwrap_or(output), paths.child(Paths::ROOT, "value"));
        for scalar in paths.scalars_at(latest.after(), path) {
            parts.keeps(&scalar, paths);
        }
        parts.derived
    }
}

/// Whether a value of an object that exists is there because the configuration says so.
fn is_configured(
    code: &Evaluator<'_>,
    change: &Change,
    scalar: &Scalar<'_>,
    parts: &Parts<'_>,
    paths: &Paths,
) -> bool {
    let (address, attribute) = (change.address.path(), &**paths.attribute_name(scalar.path));
    match (code.declaration_in_files(address), code.declaration(address)) {
        (Some(block), _) if block.ignores_changes_to(attribute) => false,
        (_, Some(_)) => paths.is_within(scalar.path, &parts.configured),
        (_, None) => !matches!(attribute, "id" | "arn"),
    }
}

/// A plan does not show `ignore_changes`. But an argument that is made from a text, and stays
/// as it is though it lacks that text, may well be ignored.
fn looks_ignored(change: &Change, name: &str, value: &Value, paths: &mut Paths) -> bool {
    let (Value::Text(text), planned) = (value, change.after().get(name)) else { return false };
    let path = paths.child(Paths::ROOT, name);
    planned.same_as(change.before().get(name))
        && !paths.scalars_at(planned, path).iter().any(|scalar| scalar.text.contains(&**text))
}

/// What the configuration says of the arguments that `ignore_changes` keeps out of the plan.
fn ignored<'p>(code: &Evaluator<'_>, change: &Change, paths: &mut Paths) -> Vec<Scalar<'p>> {
    let address = change.address.path();
    let Some(block) = code.declaration_in_files(address) else { return Vec::new() };
    let arguments = code.arguments(address, &|name| block.ignores_changes_to(name));
    if arguments.is_empty() {
        return Vec::new();
    }
    let known = arguments.iter().map(|(name, value)| (name.to_string(), value.known_json()));
    let json = Json::embedded_in(&serde_json::Value::Object(known.collect()).to_string());
    let scalars = json.iter().flat_map(|json| paths.scalars(json.node(), |_| true));
    scalars.map(Scalar::into_owned).collect()
}

/// Adds what a plan with candidate moves shows: references, and what was unknown until then.
fn add_proved<'p>(
    code: &Evaluator<'_>,
    proved: &'p Change,
    unknown: &[PathId],
    parts: &mut Parts<'p>,
    wanted: &mut Wanted<'p>,
    paths: &mut Paths,
) {
    // An id names the address that its object has in the same plan, and a script changes that.
    for derived in &mut parts.derived {
        derived.shown.clear();
    }
    for scalar in paths.scalars(proved.after(), |_| true) {
        if is_configured(code, proved, &scalar, parts, paths) {
            match parts.derived_at(scalar.path, paths) {
                Some(derived) => derived.shown.push(scalar),
                None if paths.is_within(scalar.path, unknown) => wanted.scalars.push(scalar),
                None => {}
            }
        }
    }
}

fn take_apart<'p>(
    code: &Evaluator<'_>,
    arguments: Vec<(Rc<str>, Value)>,
    paths: &mut Paths,
) -> Parts<'p> {
    let mut parts = Parts::default();
    let mut open: Vec<_> = arguments
        .into_iter()
        .map(|(name, value)| (paths.child(Paths::ROOT, &name), value))
        .collect();
    while let Some((path, value)) = open.pop() {
        match value.encoded().unwrap_or(&value) {
            Value::Null(_) => {}
            Value::List(items) if items.len() <= MAX_SOURCES => {
                open.extend(items.iter().map(|item| (path, item.clone())));
            }
            Value::Map(map) => {
                let entries = map.entries.iter();
                open.extend(entries.map(|(name, inner)| (paths.child(path, name), inner.clone())));
            }
            other => {
                parts.configured.push(path);
                let sources = code.sources(other);
                if sources.opaque || !sources.objects.is_empty() {
                    parts.derived.push(Derived { path, sources, shown: Vec::new() });
                }
            }
        }
    }
    parts.configured.sort_unstable();
    parts.derived.sort_by_key(|derived| derived.path);
    parts
}

impl<'p> Parts<'p> {
    fn derived_at(&mut self, path: PathId, paths: &Paths) -> Option<&mut Derived<'p>> {
        let position = paths.ancestry(path).find_map(|path| {
            let first = self.derived.partition_point(|derived| derived.path < path);
            self.derived.get(first).filter(|derived| derived.path == path).map(|_| first)
        });
        self.derived.get_mut(position?)
    }

    /// Notes a known value as shown, and says whether it is still a fact about its address. It is
    /// not if it is sure to be made from other objects.
    fn keeps(&mut self, scalar: &Scalar<'p>, paths: &Paths) -> bool {
        self.derived_at(scalar.path, paths).is_none_or(|derived| {
            derived.shown.push(scalar.clone());
            derived.path != scalar.path || derived.sources.objects.is_empty()
        })
    }
}
