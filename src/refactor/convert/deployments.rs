//! What expressions come to today: in every environment, and in every instance of their module.

use std::collections::BTreeSet;

use crate::address::{Address, Name, Path, Step};
use crate::refactor::Baseline;
use crate::semantic::eval::Value;
use crate::semantic::{CollectionKind, Declaration, Module, Sensitivity, Snippet};
use crate::syntax::make::{self, For, Fragment};

/// One instance of a module, in one environment.
pub(crate) struct Deployment<'a> {
    /// Its position among the baselines.
    pub environment: usize,
    pub baseline: &'a Baseline<'a>,
    pub module: Path,
}

impl Deployment<'_> {
    pub(crate) fn value(&self, code: &Fragment) -> Value {
        self.baseline.evaluator.evaluate(&Snippet::new(code.clone()).written, &self.module)
    }

    /// An attribute whose value is among the plan's secrets counts as marked.
    pub(crate) fn sensitivity(&self, code: &Fragment) -> Sensitivity {
        let Baseline { root, evaluator, secrets, .. } = self.baseline;
        let is_marked = |calls: &[Step], block: Declaration<'_>, attribute: &str| {
            let (all, instance) = (make::name(block.name), make::name("instance"));
            let instances = if block.repetition().is_some() { all } else { make::list([&all]) };
            let values = For::new(instance.text(), &instances).list(&instance.attribute(attribute));
            let values = evaluator.evaluate(&Snippet::new(values).written, calls);
            items(&values).iter().filter_map(Value::text).any(|text| secrets.hides_value(&text))
        };
        root.sensitivity_with(&is_marked, &self.module, &Snippet::new(code.clone()).written)
    }

    /// How many instances a block has: by its `count`, or else by the plan.
    pub(crate) fn count(&self, block: &Name) -> Option<usize> {
        let by_code = self.baseline.evaluator.keys(&self.module, block).map(|keys| keys.len());
        let by_plan = || self.value(&make::call("length", [&make::name(block)]));
        by_code.or_else(|| by_plan().text()?.parse().ok())
    }
}

/// Everywhere that one module is used.
#[derive(Default)]
pub(crate) struct Deployments<'a> {
    pub all: Vec<Deployment<'a>>,
}

impl<'a> Deployments<'a> {
    pub(crate) fn new(module: &Module, baselines: &'a [Baseline<'a>]) -> Self {
        let mut all = Vec::new();
        for (environment, baseline) in baselines.iter().enumerate() {
            let calls = baseline.calls_to(&module.dir);
            let modules = calls.iter().flat_map(|call| instances(&baseline.declared, call));
            all.extend(modules.map(|module| Deployment { environment, baseline, module }));
        }
        Self { all }
    }

    /// The items that a list has in all of them, as far as they are known.
    pub(crate) fn items_of(&self, list: &Fragment) -> Vec<Value> {
        self.all.iter().flat_map(|own| items(&own.value(list)).to_vec()).collect()
    }

    /// By today's value, or else by the code.
    pub(crate) fn kind_of(&self, module: &Module, collection: &Snippet) -> Option<CollectionKind> {
        let seen = |own: &Deployment<'_>| CollectionKind::of_value(&own.value(&collection.code));
        let declared = module.declared_type(&collection.meaning);
        (declared.as_ref().and_then(CollectionKind::of_type))
            .or_else(|| self.all.iter().find_map(seen))
            .or_else(|| module.collection_kind(&collection.meaning))
    }

    /// Whether a collection is sensitive as a whole in any of them.
    pub(crate) fn hide_keys_of(&self, collection: &Snippet) -> bool {
        self.all.iter().any(|own| {
            let found = own.baseline.root.sensitivity_of_keys(&own.module, &collection.written);
            found == Sensitivity::Sensitive
        })
    }

    /// Whether an edit of its list has put a block out of step with any state.
    pub(crate) fn is_shifted(&self, block: &Name) -> bool {
        self.all.iter().any(|own| {
            let mut shifted = own.baseline.shifted.iter().filter_map(|path| path.split_last());
            shifted
                .any(|(last, calls)| *last.name == *block && *calls == *own.module.without_keys())
        })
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
