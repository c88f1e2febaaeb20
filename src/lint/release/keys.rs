//! The keys of a `for_each` as formulas of the caller's inputs.
//!
//! `toset(var.zones)` and `{ for zone in var.zones : zone => … }` come to the same formula, and
//! `"private/${zone}"` to another. Switches are left out, since they are the caller's to set.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use super::symbol::{Entry, Symbol};
use crate::address::{Key, Kind, Name, Path, Step};
use crate::semantic::eval::Type;
use crate::semantic::{
    Config, Content, Declaration, Definition, Reference, Returns, Signature, Subject,
};
use crate::syntax::expr::{Access, BinaryOperator, By, Expr, Form, Loop};
use crate::values::digest;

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
            same.any(|new| new.filters.iter().all(|filter| old.filters.contains(filter)))
        })
    }
}

pub(super) struct KeyReader<'c> {
    config: &'c Config,
    /// The other version. A variable that only one version has may have been renamed.
    other: &'c Config,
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

impl<'c> KeyReader<'c> {
    pub(super) fn new(config: &'c Config, other: &'c Config) -> Self {
        Self { config, other, known: RefCell::default(), depth: Cell::new(0), steps: Cell::new(0) }
    }

    /// `None` unless the block at the end of `path` has `for_each`.
    pub(super) fn keys(&self, path: &[Step]) -> Option<KeyFormulas> {
        let path = Path::from(path).without_keys();
        let ((last, calls), _) =
            path.split_last().zip(self.config.declaration(&path)?.for_each())?;
        self.steps.set(0);
        Some(KeyFormulas(self.defined(calls, &Definition::Block(last.name.clone())).entries()))
    }

    fn value(&self, expr: &Expr, context: Context<'_>) -> Symbol {
        if self.depth.get() == MAX_DEPTH || self.steps.replace(self.steps.get() + 1) > MAX_STEPS {
            // Equal to nothing in the other version, so that giving up is never a pass.
            return Symbol::formula(("unread", std::ptr::from_ref(expr).addr()), []);
        }
        self.depth.update(|depth| depth + 1);
        let value = self.by_form(expr.bare(), context);
        self.depth.update(|depth| depth - 1);
        value
    }

    fn by_form(&self, expr: &Expr, context: Context<'_>) -> Symbol {
        let parts = || {
            expr.children().into_iter().map(|part| self.value(part, context)).collect::<Vec<_>>()
        };
        match &expr.form {
            Form::Null => Symbol::formula("null", []).with_entries(Vec::new()),
            Form::Bool(flag) => Symbol::text(&flag.to_string()),
            Form::Number(number) => Symbol::text(number.digits()),
            Form::Text(text) => Symbol::text(text),
            Form::Template(_) => Symbol::joined(&parts()),
            Form::List(_) => {
                let items = parts();
                let list = Symbol::formula("list", &items);
                list.with_items(
                    items.into_iter().map(|item| Entry::single(Symbol::default(), item)).collect(),
                )
            }
            Form::Object(_) => {
                let parts = parts();
                let entries = parts
                    .as_chunks()
                    .0
                    .iter()
                    .map(|[key, value]| Entry::single(key.clone(), value.clone()));
                Symbol::formula("object", &parts).with_entries(entries.collect())
            }
            Form::Conditional(_) => {
                let parts = parts();
                either(Symbol::formula("if", &parts), &parts[1..])
            }
            Form::Loop(parts) => self.looped(parts, context),
            Form::Call(function, arguments) => {
                let mut values = parts();
                if let Some(Expr { form: Form::Spread(_), .. }) = arguments.last() {
                    let spread = values.pop().map(|list| list.entries()).unwrap_or_default();
                    values.extend(spread.iter().map(nested));
                }
                called(function, &values)
            }
            Form::Variable(_) | Form::Traversal(..) => self.traversed(expr, context),
            Form::Spread(inner) | Form::Parenthesized(inner) => self.value(inner, context),
            Form::Unary(operator, _) => Symbol::formula(operator.as_str(), &parts()),
            Form::Binary(operator, _) => Symbol::formula(operator.as_str(), &parts()),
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
            parts
                .filter
                .iter()
                .for_each(|filter| self.add_filters(filter, inside, &mut item.filters));
            let key = parts.new_key.as_ref().map(|key| self.value(key, inside)).unwrap_or_default();
            entries.push(Entry::single(key, self.value(&parts.body, inside)).within(&item));
        }
        let operands = entries.iter().flat_map(|entry| [&entry.key, &entry.value]);
        let filters: Vec<_> = entries.iter().map(|entry| &entry.filters).collect();
        let whole = Symbol::formula(("for", filters), operands).varying(collection.varies);
        if parts.new_key.is_some() {
            whole.with_entries(entries)
        } else {
            whole.with_items(entries)
        }
    }

    /// The conditions that some items meet and others do not. `try(item.create, true)` is a switch
    /// that no earlier caller has set, and a null item had no object.
    fn add_filters(&self, filter: &Expr, context: Context<'_>, filters: &mut Vec<u64>) {
        let is_true = |arguments: &[Expr]| arguments.last().and_then(Expr::as_bool) == Some(true);
        match &filter.bare().form {
            Form::Binary(BinaryOperator::And, both) => {
                both.iter().for_each(|part| self.add_filters(part, context, filters));
            }
            Form::Binary(BinaryOperator::NotEq, both)
                if matches!((&both[0].form, &both[1].form), (Form::Variable(_), Form::Null)) => {}
            Form::Call(function, arguments)
                if matches!(&**function, "try" | "lookup" | "coalesce") && is_true(arguments) => {}
            _ => filters.extend(
                Some(self.value(filter, context)).filter(|own| own.varies).map(|own| own.id()),
            ),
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
        match accesses.split_first().map(|(first, rest)| (&first.by, rest)) {
            Some((By::Attribute(name), rest)) => {
                self.accessed(value.get(&Symbol::text(name)), rest, context)
            }
            Some((By::Index(index), rest)) => {
                self.accessed(value.get(&self.value(index, context)), rest, context)
            }
            _ => value,
        }
    }

    fn named(&self, reference: &Reference<'_>, calls: &[Step]) -> Symbol {
        match &reference.subject {
            Subject::Definition(definition) => self.defined(calls, definition),
            other => Symbol::formula(other, []),
        }
    }

    fn defined(&self, calls: &[Step], definition: &Definition) -> Symbol {
        let key = (Path::from(calls), definition.clone());
        if let Some(known) = self.known.borrow().get(&key) {
            return known.clone();
        }
        let value = self.read(calls, definition).unwrap_or_else(|| Symbol::formula(definition, []));
        self.known.borrow_mut().insert(key, value.clone());
        value
    }

    fn read(&self, calls: &[Step], definition: &Definition) -> Option<Symbol> {
        let (module, here) = (&self.config.descend(calls)?.module, Context { calls, bound: &[] });
        match (definition, calls.split_last()) {
            (Definition::Local(name), _) => Some(self.value(module.local(name)?, here)),
            (Definition::Output(name), _) => Some(self.value(module.output(name)?, here)),
            (Definition::Variable(name), None) => {
                let name_in_both = self.other.module.variable(name).map(|_| name);
                Some(
                    Symbol::formula(("var", name_in_both), [])
                        .typed(module.variable(name)?.declared_type()),
                )
            }
            (Definition::Variable(name), Some((_, caller))) => {
                let declared = module.variable(name)?;
                let value = match self.config.declaration(calls)?.body.value(name) {
                    Some(argument) => self.value(argument, Context { calls: caller, bound: &[] }),
                    None => self.value(declared.value("default")?, here),
                };
                Some(match declared.declared_type() {
                    Some(Type::Set(_)) => value.clone().with_members(value.entries()),
                    _ => value,
                })
            }
            (Definition::Block(name), _) => Some(self.instances(module.declaration(name)?, here)),
            (Definition::Provider(_), _) => None,
        }
    }

    /// A block stands for its type and, if it only reads, its arguments. Its label may change.
    fn instances(&self, block: Declaration<'_>, here: Context<'_>) -> Symbol {
        let Name { kind, type_name, .. } = &**block.name;
        let arguments = block.body.attributes().filter(|_| *kind == Kind::Data);
        let arguments: Vec<_> = arguments.map(|(_, own)| self.value(&own.value, here)).collect();
        let instance = Symbol::formula((kind, type_name), &arguments);
        if let Some(for_each) = block.for_each() {
            let keyed = |entry: Entry| Entry {
                value: Symbol::formula("instance", [&instance, &entry.key]),
                ..entry
            };
            let entries = self.value(for_each, here).entries().into_iter().map(keyed).collect();
            return Symbol::formula("instances", [&instance]).with_entries(entries);
        }
        let inside = Path::join(here.calls, &[Step { name: block.name.clone(), key: None }]);
        let Some(called) = self.config.descend(&inside).filter(|_| block.count().is_none()) else {
            return instance;
        };
        let output = |name: &str| {
            Entry::single(
                Symbol::text(name),
                self.defined(&inside, &Definition::Output(name.into())),
            )
        };
        instance.with_entries(called.module.output_names().map(output).collect())
    }
}

/// A value that is one of the `choices`, and so may have the entries of each.
fn either(whole: Symbol, choices: &[Symbol]) -> Symbol {
    let is_empty = |choice: &&Symbol| choice.has_entries() && choice.entries().is_empty();
    match choices.iter().filter(|choice| !is_empty(choice)).collect::<Vec<_>>()[..] {
        [only] => only.clone(),
        _ => whole.with_entries(choices.iter().flat_map(Symbol::entries).collect()),
    }
}

/// The collection in an entry, once for each item that the entry stands for.
fn nested(outer: &Entry) -> Symbol {
    let entries = outer.value.entries().into_iter().map(|inner| inner.within(outer));
    outer.value.clone().with_entries(entries.collect())
}

fn leaves(list: &Symbol) -> Vec<Entry> {
    let of_entry = |entry: Entry| {
        if entry.value.has_entries() { leaves(&nested(&entry)) } else { vec![entry] }
    };
    list.entries().into_iter().flat_map(of_entry).collect()
}

fn called(function: &str, arguments: &[Symbol]) -> Symbol {
    let (whole, signature) = (Symbol::formula(function, arguments), Signature::of(function));
    let entries = match (function, signature.content, arguments) {
        ("tostring", _, [text]) => return text.clone(),
        ("format", _, [pattern, values @ ..]) => {
            return formatted(pattern, values).unwrap_or(whole);
        }
        ("lookup", _, [map, key, default @ ..]) => {
            return either(whole, &[&[map.get(key)], default].concat());
        }
        ("zipmap", _, [keys, _]) => {
            let value = whole.clone().varying(true);
            let entry = |own: Entry| Entry { key: own.value.clone(), value: value.clone(), ..own };
            keys.entries().into_iter().map(entry).collect()
        }
        (_, Content::OneArgument, _) => return either(whole, arguments),
        ("setintersection", ..) => return whole,
        (_, Content::ItemsOfAll, _) => arguments.iter().flat_map(Symbol::entries).collect(),
        (_, Content::ItemsOfFirst, [first, limits @ ..]) => {
            let mut entries = first.entries();
            for entry in &mut entries {
                entry.filters.extend(limits.iter().map(Symbol::id));
            }
            entries
        }
        (_, Content::Leaves, [list]) => leaves(list),
        (_, Content::Values, [map]) => map.entries(),
        (_, Content::Keys, [map]) => {
            map.entries().into_iter().map(|own| Entry { value: own.key.clone(), ..own }).collect()
        }
        _ => return whole,
    };
    match signature.returns {
        Returns::Set => whole.with_members(entries),
        Returns::Map => whole.with_entries(entries),
        // Another order gives the items other positions.
        _ if matches!(function, "sort" | "reverse") => {
            let reordered = |own: Entry| Entry { domain: digest((function, own.domain)), ..own };
            whole.with_items(entries.into_iter().map(reordered).collect())
        }
        _ => whole.with_items(entries),
    }
}

/// `format("%s-%s", a, b)` is `"${a}-${b}"`.
fn formatted(pattern: &Symbol, values: &[Symbol]) -> Option<Symbol> {
    let pattern = pattern.as_text()?.replace("%v", "%s").replace("%d", "%s");
    let texts: Vec<_> = pattern.split("%s").collect();
    let is_plain = texts.len() == values.len() + 1 && texts.iter().all(|text| !text.contains('%'));
    let values = values.iter().cloned().chain([Symbol::text("")]);
    let parts: Vec<_> =
        texts.into_iter().map(Symbol::text).zip(values).flat_map(<[_; 2]>::from).collect();
    is_plain.then(|| Symbol::joined(&parts))
}
