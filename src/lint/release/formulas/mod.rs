//! The `count` and `for_each` of blocks, as formulas of the caller's inputs.
//!
//! `toset(var.zones)` and `{ for zone in var.zones : zone => … }` come to the same keys, and
//! `"private/${zone}"` to others. What switches them on is kept apart, as a condition.

mod references;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use foldhash::HashMap;

use super::condition::Condition;
use super::operations::{called, nested, operated, positions};
use super::side::Side;
use super::symbol::choice::{chosen, or_else};
use super::symbol::{Entry, Symbol, is_callers};
use crate::address::{Key, Path, Step};
use crate::semantic::eval::{Evaluator, Inputs, Type, Value};
use crate::semantic::{Definition, Reference, free_names, normalised, reads_a_file};
use crate::syntax::expr::{Access, BinaryOperator, By, Expr, Form, Loop, UnaryOperator};

/// Ends definitions that refer to each other in a circle, and loops that multiply.
const MAX_DEPTH: usize = 200;
const MAX_STEPS: usize = 200_000;

/// The keys of one block.
pub(super) struct KeyFormulas(Vec<Entry>);

impl KeyFormulas {
    /// The keys that the code spells out.
    pub(super) fn literals(&self) -> impl Iterator<Item = Key> {
        self.0.iter().filter_map(|entry| entry.key.as_text()).map(Key::name)
    }

    /// Whether each key that `earlier` makes from an input is still made from that input.
    pub(super) fn covers(&self, earlier: &Self) -> bool {
        earlier.0.iter().filter(|old| old.key.as_text().is_none()).all(|old| {
            let mut same = self.0.iter().filter(|new| new.key.id() == old.key.id());
            same.any(|new| old.filter.implies(&new.filter))
        })
    }
}

pub(super) struct Formulas<'c> {
    side: Side<'c>,
    /// The variables that take their defaults. `None` if nothing is assumed of any.
    left_out: Option<BTreeSet<&'c str>>,
    /// For what those and the constants decide.
    evaluator: Evaluator<'c>,
    known: RefCell<HashMap<(Path, Definition), Symbol>>,
    depth: Cell<usize>,
    steps: Cell<usize>,
}

/// Where an expression stands.
#[derive(Clone, Copy)]
struct Context<'s> {
    /// The calls that lead to the module, without keys.
    calls: &'s [Step],
    /// The names that loops bind, innermost last.
    bound: &'s [(&'s str, Symbol)],
}

impl<'c> Formulas<'c> {
    pub(super) fn new(side: Side<'c>) -> Self {
        let evaluator = side.evaluator().with_inputs(Inputs::unknown());
        let (left_out, known, depth, steps) = Default::default();
        Self { side, left_out, evaluator, known, depth, steps }
    }

    /// For a caller who leaves out some variables, and all that the other version lacks.
    pub(super) fn for_caller(side: Side<'c>, left_out: &BTreeSet<&'c str>) -> Self {
        let Side { config, other, .. } = side;
        let names = config.module.variables().map(|(name, _)| name);
        let (left_out, given): (BTreeSet<_>, BTreeSet<_>) = names
            .partition(|name| left_out.contains(name) || other.module.variable(name).is_none());
        let mut inputs = Inputs::default();
        for name in given {
            inputs.add_unknown(name);
        }
        let evaluator = side.evaluator().with_inputs(inputs);
        Self { left_out: Some(left_out), evaluator, ..Self::new(side) }
    }

    /// When the block at the end of `path` makes that instance. For a key of `for_each`, when it
    /// makes any that could be it: whether it has the same keys is for [`Self::keys`] to say.
    pub(super) fn presence(&self, path: &[Step]) -> Condition {
        let (bare, block) = (Path::from(path).without_keys(), self.side.config.declaration(path));
        let Some(((step, calls), block)) = path.split_last().zip(block) else {
            return Condition::default();
        };
        let here = Context { calls: &bare[..calls.len()], bound: &[] };
        self.steps.set(0);
        match (&step.key, block.count()) {
            (None, _) => block.enabled().map(|it| self.truth(it, here)).unwrap_or_default(),
            (Some(key), _) if let Some(keys) = self.evaluator.keys(calls, &step.name) => {
                Condition::Always(keys.iter().any(|own| own == key || is_callers(key)))
            }
            (Some(index), Some(count)) => self.value(count, here).has_index(index),
            (Some(key), None) => {
                let mut entries = self.keys(path).map(|keys| keys.0).unwrap_or_default();
                let is_spelled = self.spells(path, key);
                entries.retain(|it| {
                    it.key.as_text().map_or(!is_spelled, |own| Key::name(own) == *key)
                });
                Condition::any(entries.into_iter().map(|entry| entry.guard))
            }
        }
    }

    /// Whether all of these callers get the same keys for the block at the end of `path`.
    pub(super) fn has_fixed_keys(&self, path: &[Step]) -> bool {
        path.split_last()
            .is_some_and(|(last, calls)| self.evaluator.keys(calls, &last.name).is_some())
    }

    pub(super) fn spells(&self, path: &[Step], key: &Key) -> bool {
        self.keys(path).is_some_and(|keys| keys.literals().any(|own| own == *key))
    }

    /// `None` unless the block at the end of `path` has `for_each`.
    pub(super) fn keys(&self, path: &[Step]) -> Option<KeyFormulas> {
        let path = Path::from(path).without_keys();
        let ((last, calls), _) =
            path.split_last().zip(self.side.config.declaration(&path)?.for_each())?;
        self.steps.set(0);
        Some(KeyFormulas(self.defined(calls, &Definition::Block(last.name.clone())).entries()))
    }

    fn value(&self, expr: &Expr, context: Context<'_>) -> Symbol {
        if self.depth.get() == MAX_DEPTH || self.steps.replace(self.steps.get() + 1) > MAX_STEPS {
            // Equal to nothing in the other version, so that giving up is never a pass.
            return Symbol::formula(("unread", std::ptr::from_ref(expr).addr()), []);
        }
        self.depth.update(|depth| depth + 1);
        let is_worked_out = matches!(expr.bare().form, Form::Call(..) | Form::Binary(..));
        let decided = is_worked_out.then(|| self.decided(expr, context)).flatten();
        let value = decided.unwrap_or_else(|| self.by_form(expr.bare(), context));
        self.depth.update(|depth| depth - 1);
        value
    }

    fn truth(&self, expr: &Expr, context: Context<'_>) -> Condition {
        self.decided(expr, context).unwrap_or_else(|| self.value(expr, context)).truth()
    }

    /// A flag or a number that comes out the same for all of these callers.
    fn decided(&self, expr: &Expr, context: Context<'_>) -> Option<Symbol> {
        let is_free = free_names(expr)
            .iter()
            .all(|name| context.bound.iter().all(|(own, _)| name.root() != Some(own)));
        let value = is_free.then(|| self.evaluator.evaluate(expr, context.calls))?;
        matches!(value, Value::Bool(_) | Value::Number(_))
            .then(|| value.text())?
            .map(|text| Symbol::text(&text))
    }

    fn by_form(&self, expr: &Expr, context: Context<'_>) -> Symbol {
        let parts = || {
            expr.children().into_iter().map(|part| self.value(part, context)).collect::<Vec<_>>()
        };
        match &expr.form {
            Form::Null => Symbol::null(),
            Form::Bool(flag) => Symbol::text(&flag.to_string()),
            Form::Number(number) => Symbol::text(number.digits()),
            Form::Text(text) => Symbol::text(text),
            Form::Template(_) => Symbol::joined(&parts()),
            Form::List(_) => Symbol::list(parts()),
            Form::Object(_) => Symbol::object(parts().as_chunks().0),
            Form::Conditional(all) => {
                let [test, then, otherwise] = all.each_ref().map(|part| self.value(part, context));
                let truth = self.decided(&all[0], context).as_ref().unwrap_or(&test).truth();
                chosen(Symbol::formula("if", [&test, &then, &otherwise]), &truth, [then, otherwise])
            }
            Form::Loop(parts) => self.looped(parts, context),
            _ if let Some([length]) = expr.call("range")
                && let Some([list]) = length.call("length") =>
            {
                positions(&self.value(list, context))
            }
            Form::Call(function, arguments) => {
                let mut values = parts();
                if let Some(Expr { form: Form::Spread(_), .. }) = arguments.last() {
                    let spread = values.pop().map(|list| list.entries()).unwrap_or_default();
                    values.extend(spread.iter().map(nested));
                }
                match &values[..] {
                    [path, ..]
                        if reads_a_file(function)
                            && let Some(path) = path.as_text() =>
                    {
                        self.side.read_file(function, &normalised(path.as_ref()), &values[1..])
                    }
                    [text]
                        if function.ends_with("decode")
                            && let Some(text) = text.as_text() =>
                    {
                        let call = Form::Call(
                            function.clone(),
                            [Expr::synthetic(Form::Text(text.into()))].into(),
                        );
                        Some(Evaluator::constant(&Expr::synthetic(call)))
                            .filter(Value::is_known)
                            .map_or_else(|| called(function, &values), |it| Symbol::of_value(&it))
                    }
                    [map, key, default @ ..] if &**function == "lookup" => {
                        default.iter().cloned().fold(self.element(map, key), or_else)
                    }
                    _ => called(function, &values),
                }
            }
            Form::Variable(_) | Form::Traversal(..) => self.traversed(expr, context),
            Form::Spread(inner) | Form::Parenthesized(inner) => self.value(inner, context),
            Form::Unary(UnaryOperator::Not, inner) => {
                let inner = self.value(inner, context);
                Symbol::formula("!", [&inner]).true_if(!inner.truth())
            }
            Form::Unary(operator, _) => Symbol::formula(operator.as_str(), &parts()),
            Form::Binary(operator, sides) => {
                let [a, b] = sides.each_ref().map(|side| self.value(side, context));
                let differ = has_other_type(&a, &sides[1]) || has_other_type(&b, &sides[0]);
                match operator {
                    BinaryOperator::Eq if differ => Symbol::text("false"),
                    BinaryOperator::NotEq if differ => Symbol::text("true"),
                    _ => operated(*operator, [&a, &b]),
                }
            }
            Form::Derived(_) => Symbol::formula("derived", &parts()),
        }
    }

    fn looped(&self, parts: &Loop, context: Context<'_>) -> Symbol {
        let collection = self.value(&parts.collection, context);
        let mut entries = Vec::new();
        for mut item in collection.entries() {
            let mut bound = context.bound.to_vec();
            bound.extend(parts.key_name.as_deref().map(|name| (name, item.key.clone())));
            bound.push((&parts.value_name, item.value.clone()));
            let inside = Context { bound: &bound, ..context };
            parts.filter.iter().for_each(|filter| self.add_filters(filter, inside, &mut item));
            let reads_value =
                |key: &Expr| free_names(key).iter().any(|it| it.root() == Some(&parts.value_name));
            if parts.new_key.as_ref().is_some_and(reads_value) {
                item = item.keyed_by_value();
            }
            let key = parts.new_key.as_ref().map(|key| self.value(key, inside)).unwrap_or_default();
            entries.push(Entry::single(key, self.value(&parts.body, inside)).within(&item));
        }
        let operands = entries.iter().flat_map(|entry| [&entry.key, &entry.value]);
        let filters: Vec<_> = entries.iter().map(|entry| &entry.filter).collect();
        let whole = Symbol::formula(("for", filters), operands).varying(collection.varies);
        if parts.new_key.is_some() { whole.with_pairs(entries) } else { whole.with_items(entries) }
    }

    fn add_filters(&self, filter: &Expr, context: Context<'_>, item: &mut Entry) {
        match &filter.bare().form {
            Form::Binary(BinaryOperator::And, both) => {
                both.iter().for_each(|part| self.add_filters(part, context, item));
            }
            _ => match self.value(filter, context) {
                own if own.varies => item.filter = item.filter.clone() & own.truth(),
                _ => item.guard = item.guard.clone() & self.truth(filter, context),
            },
        }
    }

    fn traversed(&self, expr: &Expr, context: Context<'_>) -> Symbol {
        let (start, rest) = match (expr.reference(), &expr.form) {
            (Some((root, accesses)), _) => {
                match (context.bound.iter().rfind(|(name, _)| *name == root), Reference::of(expr)) {
                    (Some((_, value)), _) => (value.clone(), accesses),
                    (None, Some(reference)) => {
                        (self.named(&reference, context.calls), reference.rest)
                    }
                    (None, None) => (Symbol::text(root), accesses),
                }
            }
            (None, Form::Traversal(base, accesses)) => (self.value(base, context), &accesses[..]),
            (None, _) => (Symbol::default(), &[][..]),
        };
        self.accessed(start, rest, context)
    }

    fn accessed(&self, value: Symbol, accesses: &[Access], context: Context<'_>) -> Symbol {
        if let Some((each, rest)) = Access::split_splat(accesses) {
            let item = |entry: Entry| Entry {
                value: self.accessed(entry.value.clone(), each, context),
                ..entry
            };
            let items: Vec<_> = value.entries().into_iter().map(item).collect();
            let list =
                Symbol::formula("splat", items.iter().map(|own| &own.value)).varying(value.varies);
            return self.accessed(list.with_items(items), rest, context);
        }
        let Some((first, rest)) = accesses.split_first() else { return value };
        let key = match &first.by {
            By::Attribute(name) => Symbol::text(name),
            By::Index(index) => self.value(index, context),
            _ => return value,
        };
        self.accessed(self.element(&value, &key), rest, context)
    }
}

/// `==` converts nothing, so a `bool` is never `"true"`.
fn has_other_type(value: &Symbol, literal: &Expr) -> bool {
    let spelled = match literal.bare().form {
        Form::Text(_) => Type::String,
        Form::Bool(_) => Type::Bool,
        Form::Number(_) => Type::Number,
        _ => return false,
    };
    value.declared_type().is_some_and(|own| own.is_primitive() && *own != spelled)
}
