//! What a `count` or `for_each` ranges over: which collection, and in what order.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::{FUEL, Tracer, Value};
use crate::address::{Key, Step};
use crate::semantic::{Declaration, Module};
use crate::syntax::expr::{Access, Expr, Form};
use crate::values::digest;

/// The keys of a `for_each` in the order in which its collection is written.
pub(crate) struct Order {
    pub keys: Vec<Key>,
    /// Whether that is a list with a name, as a `count` could have used it before.
    pub is_named_list: bool,
}

impl Tracer<'_> {
    /// Equal for blocks of one module that range over the same collection, however indirectly.
    pub(crate) fn collection(&self, path: &[Step]) -> u64 {
        let module = path.split_last().and_then(|(_, module)| self.module(module));
        let repetition = self.declaration(path).and_then(Declaration::repetition);
        let Some((module, repetition)) = module.zip(repetition) else {
            return digest(path.last().map(|step| &step.name));
        };
        let mut roots = BTreeSet::new();
        add_roots(module, repetition, &mut roots, &mut HashSet::default());
        digest(roots)
    }

    /// The order in which the collection behind a block has exactly these keys.
    pub(crate) fn order(&self, path: &[Step], keys: &HashSet<&Key>) -> Option<Order> {
        self.fuel.set(FUEL);
        let (last, module) = path.split_last()?;
        let repetition = self.declaration(path)?.repetition()?;
        let collection = match repetition.call("length") {
            Some([counted]) => self.evaluate(counted, module),
            _ if self.declaration(path)?.count().is_some() => self.evaluate(repetition, module),
            _ => self.for_each(module, &last.name),
        };
        let fits = |found: &Vec<Key>| {
            let mut missing = keys.clone();
            found.iter().all(|key| missing.remove(key)) && missing.is_empty()
        };
        let (found, from_list) = match collection {
            Value::Map(map) => {
                let keys = map.entries.keys().map(|key| Key::name(key)).collect();
                (Some(keys).filter(fits)?, map.from_list)
            }
            Value::List(items) => {
                let mut orders = spellings(&items);
                orders.retain(fits);
                orders.dedup();
                (orders.pop().filter(|_| orders.is_empty())?, true)
            }
            _ => return None,
        };
        let is_named_list = from_list && !repetition.references().is_empty();
        Some(Order { keys: found, is_named_list })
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

/// The variables and literals that an expression comes from, through locals and other blocks.
fn add_roots(
    module: &Module,
    expr: &Expr,
    roots: &mut BTreeSet<String>,
    seen: &mut HashSet<String>,
) {
    let references = expr.references();
    if references.is_empty() {
        roots.insert(literals(expr));
    }
    for reference in references {
        let Some((root, accesses)) = reference.reference() else { continue };
        let words = accesses.iter().map_while(Access::attribute);
        let spelled = std::iter::once(root).chain(words).collect::<Vec<_>>().join(".");
        let local = reference.exactly("local").and_then(|name| module.local(name));
        let block =
            reference.declared_name().and_then(|(name, _)| module.declaration(&name)?.repetition());
        match local.or(block) {
            Some(inner) if seen.insert(spelled.clone()) => add_roots(module, inner, roots, seen),
            Some(_) => {}
            None => drop(roots.insert(spelled)),
        }
    }
}

fn literals(expr: &Expr) -> String {
    match &expr.form {
        Form::Text(text) => format!("{text:?}"),
        Form::Number(number) => number.digits().to_owned(),
        _ => expr.children().into_iter().map(literals).collect::<Vec<_>>().join(","),
    }
}
