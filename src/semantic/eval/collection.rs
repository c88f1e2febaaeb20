//! What a `count` or `for_each` ranges over: which collection, and in what order.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::Evaluator;
use super::value::{ListKind, Value};
use crate::address::{Key, Path, Step};
use crate::semantic::{Declaration, Reference};
use crate::syntax::expr::{Access, Expr, Form};

/// The variables and literals that a collection comes from.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Collection(BTreeSet<String>);

impl Collection {
    /// The variable or data source that it comes from, if it is just one.
    pub(crate) fn name(&self) -> Option<&str> {
        let root = self.0.first().filter(|_| self.0.len() == 1)?;
        (root.starts_with("var.") || root.starts_with("data.")).then_some(root)
    }
}

impl Evaluator<'_> {
    /// Equal for blocks that range over the same collection, however indirectly.
    pub(crate) fn collection(&self, path: &[Step]) -> Collection {
        let repetition = self.declaration(path).and_then(Declaration::repetition);
        let Some(((_, module), repetition)) = path.split_last().zip(repetition) else {
            return Collection(path.last().iter().map(|step| step.name.to_string()).collect());
        };
        let mut roots = BTreeSet::new();
        self.add_roots(module, repetition, &mut roots, &mut HashSet::default());
        Collection(roots)
    }

    /// The variables and literals that an expression comes from, through locals, other blocks, and
    /// the inputs and outputs of modules.
    fn add_roots(
        &self,
        module: &[Step],
        expr: &Expr,
        roots: &mut BTreeSet<String>,
        seen: &mut HashSet<String>,
    ) {
        let references = Reference::all_in(expr);
        if references.is_empty() {
            roots.insert(literals(expr));
        }
        for reference in references {
            let Some((root, accesses)) = reference.expr.reference() else { continue };
            let calls = module.iter().map(|call| call.name.to_string());
            let words = std::iter::once(root).chain(accesses.iter().map_while(Access::attribute));
            let spelled = calls.chain(words.map(str::to_owned)).collect::<Vec<_>>().join(".");
            match self.behind(module, &reference) {
                Some((place, inner)) if seen.insert(spelled.clone()) => {
                    self.add_roots(&place, inner, roots, seen);
                }
                Some(_) => {}
                None => drop(roots.insert(spelled)),
            }
        }
    }

    /// The expression that gives a reference its items, and the module that it stands in.
    fn behind(&self, module: &[Step], reference: &Reference<'_>) -> Option<(Path, &Expr)> {
        let code = self.module(module)?;
        if let Some(name) = reference.expr.exactly("local") {
            return Some((module.into(), code.local(name)?));
        }
        if let Some(name) = reference.expr.exactly("var") {
            let (_, caller) = module.split_last()?;
            return Some((caller.into(), self.declaration(module)?.body.value(name)?));
        }
        let name = reference.block()?;
        if let Some(repetition) = code.declaration(name)?.repetition() {
            return Some((module.into(), repetition));
        }
        let callee = Path::join(module, &[Step { name: name.clone(), key: None }]);
        let output = self.module(&callee)?.output(reference.attribute()?)?;
        Some((callee, output))
    }

    /// The order in which the collection behind a block has exactly these keys.
    pub(crate) fn order(&self, path: &[Step], keys: &HashSet<&Key>) -> Option<Vec<Key>> {
        self.budget.renew();
        let (block, module) = path.split_last()?;
        let repetition = self.declaration(path)?.repetition()?;
        let collection = match repetition.call("length") {
            Some([counted]) => self.evaluate(counted, module),
            _ => self.repetition(&self.module_instance(module), &block.name),
        };
        let fits = |found: &Vec<Key>| {
            let mut missing = keys.clone();
            found.iter().all(|key| missing.remove(key)) && missing.is_empty()
        };
        match collection {
            Value::Map(map) => {
                Some(map.entries.keys().map(|key| Key::name(key)).collect()).filter(fits)
            }
            Value::List(list) => {
                let mut orders = spellings(match &list.kind {
                    ListKind::Set(_, given) => given,
                    _ => &list,
                });
                orders.retain(fits);
                orders.dedup();
                orders.pop().filter(|_| orders.is_empty())
            }
            _ => None,
        }
    }
}

/// The ways to make keys of a list: from its items, or from any one field of them.
fn spellings(items: &[Value]) -> Vec<Vec<Key>> {
    let keys = |pick: &dyn Fn(&Value) -> Option<Value>| -> Option<Vec<Key>> {
        items.iter().map(|item| Some(Key::name(&pick(item)?.text()?))).collect()
    };
    match items.first() {
        Some(Value::Map(first)) => {
            let fields = first.entries.keys().map(|name| Value::Text(name.clone()));
            fields.filter_map(|field| keys(&|item| item.element(&field))).collect()
        }
        _ => keys(&|item| Some(item.clone())).into_iter().collect(),
    }
}

fn literals(expr: &Expr) -> String {
    match &expr.form {
        Form::Text(text) => format!("{text:?}"),
        Form::Number(number) => number.digits().to_owned(),
        _ => expr.children().into_iter().map(literals).collect::<Vec<_>>().join(","),
    }
}
