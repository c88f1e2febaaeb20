//! What expressions come to today: in every workspace, and in every instance of their module.

use std::collections::BTreeSet;

use super::snippet::Snippet;
use crate::address::{Address, Name, Path, Step};
use crate::refactor::Baseline;
use crate::semantic::Module;
use crate::semantic::eval::{Type, Value};
use crate::syntax::parse;

/// One instance of a module, in one workspace.
pub(crate) struct Place<'a> {
    /// Its position among the baselines.
    pub workspace: usize,
    pub baseline: &'a Baseline<'a>,
    pub module: Path,
}

impl Place<'_> {
    pub(crate) fn value(&self, text: &str) -> Value {
        let expr = parse::expression(text);
        expr.map_or(Value::Invalid, |expr| self.baseline.evaluator.evaluate(&expr, &self.module))
    }

    /// How many instances a block has: by its `count`, or else by the plan.
    pub(crate) fn count(&self, block: &Name) -> Option<usize> {
        let by_code = self.baseline.evaluator.keys(&self.module, block).map(|keys| keys.len());
        by_code.or_else(|| self.value(&format!("length({block})")).text()?.parse().ok())
    }
}

/// The places where one module is used.
pub(crate) struct Values<'a> {
    pub places: Vec<Place<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CollectionKind {
    List,
    Set,
    Map,
    /// `length` takes a string too.
    Text,
}

impl<'a> Values<'a> {
    pub(crate) fn new(module: &Module, baselines: &'a [Baseline<'a>]) -> Self {
        let mut places = Vec::new();
        for (workspace, baseline) in baselines.iter().enumerate() {
            let calls = baseline.calls_to(&module.dir);
            let modules = calls.iter().flat_map(|call| instances(&baseline.declared, call));
            places.extend(modules.map(|module| Place { workspace, baseline, module }));
        }
        Self { places }
    }

    /// The items that a list has in all the places, as far as they are known.
    pub(crate) fn items_of(&self, list: &Snippet) -> Vec<Value> {
        self.places.iter().flat_map(|place| items(&place.value(&list.text)).to_vec()).collect()
    }

    pub(crate) fn kind_of(&self, module: &Module, collection: &Snippet) -> Option<CollectionKind> {
        let declared = || match Type::of_reference(module, &collection.meaning)? {
            Type::List(_) | Type::Tuple(_) => Some(CollectionKind::List),
            Type::Set(_) => Some(CollectionKind::Set),
            Type::Map(_) | Type::Object(_) => Some(CollectionKind::Map),
            Type::String => Some(CollectionKind::Text),
            _ => None,
        };
        let seen = |place: &Place<'_>| match place.value(&collection.text) {
            Value::List(list) if list.is_set() => Some(CollectionKind::Set),
            Value::List(_) => Some(CollectionKind::List),
            Value::Map(_) => Some(CollectionKind::Map),
            Value::Text(_) => Some(CollectionKind::Text),
            _ => None,
        };
        declared().or_else(|| self.places.iter().find_map(seen))
    }
}

pub(crate) fn items(list: &Value) -> &[Value] {
    match list {
        Value::List(list) => list,
        _ => &[],
    }
}

/// The instances of a call that have objects. If none has, the call itself stands for any.
fn instances(declared: &[Address], call: &Path) -> Vec<Path> {
    let is_instance =
        |steps: &&[Step]| steps.iter().zip(call.iter()).all(|(a, b)| a.name == b.name);
    let modules = declared.iter().filter_map(|address| address.module().get(..call.len()));
    let found: BTreeSet<&[Step]> = modules.filter(is_instance).collect();
    if found.is_empty() { vec![call.clone()] } else { found.into_iter().map(Path::from).collect() }
}
