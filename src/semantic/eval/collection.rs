//! What a `count` or `for_each` ranges over: which collection, and in what order.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::Evaluator;
use super::value::{ListKind, Origin, Value};
use crate::address::{Key, Step};
use crate::semantic::{Declaration, Module, Reference};
use crate::syntax::expr::{Access, Expr, Form};

/// The keys of a `for_each` in the order in which its collection is written.
pub(crate) struct Order {
    pub keys: Vec<Key>,
    /// Whether that is a list with a name, as a `count` could have used it before.
    pub is_named_list: bool,
}

/// The variables and literals that a collection comes from.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Collection(BTreeSet<String>);

impl Evaluator<'_> {
    /// Equal for blocks of one module that range over the same collection, however indirectly.
    pub(crate) fn collection(&self, path: &[Step]) -> Collection {
        let module = path.split_last().and_then(|(_, module)| self.module(module));
        let repetition = self.declaration(path).and_then(Declaration::repetition);
        let Some((module, repetition)) = module.zip(repetition) else {
            return Collection(path.last().iter().map(|step| step.name.to_string()).collect());
        };
        let mut roots = BTreeSet::new();
        add_roots(module, repetition, &mut roots, &mut HashSet::default());
        Collection(roots)
    }

    /// The order in which the collection behind a block has exactly these keys.
    pub(crate) fn order(&self, path: &[Step], keys: &HashSet<&Key>) -> Option<Order> {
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
        let (found, origin) = match collection {
            Value::Map(map) => {
                let keys = map.entries.keys().map(|key| Key::name(key)).collect();
                (Some(keys).filter(fits)?, map.origin)
            }
            Value::List(list) => {
                let (given, origin) = match &list.kind {
                    ListKind::Set(_, given, origin) => (&**given, *origin),
                    _ => (&**list, Origin::List),
                };
                let mut orders = spellings(given);
                orders.retain(fits);
                orders.dedup();
                (orders.pop().filter(|_| orders.is_empty())?, origin)
            }
            _ => return None,
        };
        let is_named_list = origin == Origin::List && !Reference::all_in(repetition).is_empty();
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
    let references = Reference::all_in(expr);
    if references.is_empty() {
        roots.insert(literals(expr));
    }
    for reference in references {
        let Some((root, accesses)) = reference.expr.reference() else { continue };
        let words = accesses.iter().map_while(Access::attribute);
        let spelled = std::iter::once(root).chain(words).collect::<Vec<_>>().join(".");
        let local = reference.expr.exactly("local").and_then(|name| module.local(name));
        let block = reference.block().and_then(|name| module.declaration(name)?.repetition());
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
