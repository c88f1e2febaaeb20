//! Evaluates expressions as far as they can be known before the apply.

use std::rc::Rc;

use super::value::{MAX_SOURCES, Sources, Value};
use super::{Tracer, functions};
use crate::address::{Kind, Path, Step};
use crate::syntax::Body;
use crate::syntax::expr::{Access, By, Expr, Form, Loop, UnaryOperator};

/// Where an expression stands.
#[derive(Clone, Copy)]
pub(super) struct Scope<'s> {
    /// The module instance.
    pub module: &'s [Step],
    /// The instance that `each` and `count` speak of.
    pub instance: Option<&'s Step>,
    bound: Option<&'s Binding<'s>>,
}

struct Binding<'s> {
    name: &'s str,
    value: Value,
    outer: Option<&'s Binding<'s>>,
}

impl<'s> Scope<'s> {
    pub(super) fn new(module: &'s [Step], instance: Option<&'s Step>) -> Self {
        Self { module, instance, bound: None }
    }

    fn with<T>(self, name: &str, value: Value, inside: impl FnOnce(Scope<'_>) -> T) -> T {
        inside(Scope { bound: Some(&Binding { name, value, outer: self.bound }), ..self })
    }

    fn lookup(self, name: &str) -> Option<Value> {
        let mut bindings = std::iter::successors(self.bound, |binding| binding.outer);
        bindings.find(|binding| binding.name == name).map(|binding| binding.value.clone())
    }
}

impl Tracer<'_> {
    pub(super) fn eval(&self, expr: &Expr, scope: Scope<'_>) -> Value {
        // Ends circular references, which only the engine can reject.
        const MAX_DEPTH: usize = 200;
        if self.depth.get() == MAX_DEPTH || self.fuel.get() == 0 {
            return Value::opaque();
        }
        self.fuel.update(|fuel| fuel - 1);
        self.depth.update(|depth| depth + 1);
        let value = self.eval_form(expr, scope);
        self.depth.update(|depth| depth - 1);
        value
    }

    fn eval_form(&self, expr: &Expr, scope: Scope<'_>) -> Value {
        let eval = |inner| self.eval(inner, scope);
        match &expr.form {
            Form::Null => Value::Null,
            Form::Bool(value) => Value::Bool(*value),
            Form::Number(number) => number.as_f64().map_or_else(Value::opaque, Value::Number),
            Form::Text(text) => Value::Text(text.as_str().into()),
            Form::List(items) => Value::list(items.iter().map(eval)),
            Form::Object(items) => self
                .object(items.iter().map(|(key, value)| (eval(key), eval(value))).collect(), false),
            Form::Template(parts) => match &parts[..] {
                [only] if !matches!(only.form, Form::Loop(_)) => eval(only),
                _ => self
                    .apply("join", &[Value::Text("".into()), Value::list(parts.iter().map(eval))]),
            },
            Form::Variable(name) => scope.lookup(name).unwrap_or_else(Value::opaque),
            Form::Traversal(base, accesses) => {
                let is_global = expr.root().is_some_and(|root| scope.lookup(root).is_none());
                let (value, rest) =
                    if is_global { self.global(expr, scope) } else { (eval(base), &accesses[..]) };
                self.follow(value, rest, scope)
            }
            Form::Call(name, arguments) => {
                let spread = |argument: &Expr| {
                    let value = self.eval(argument, scope);
                    let is_spread = matches!(argument.form, Form::Spread(_));
                    value.items().filter(|_| is_spread).unwrap_or_else(|| vec![value])
                };
                let is_spread =
                    matches!(arguments.last(), Some(Expr { form: Form::Spread(_), .. }));
                let values: Vec<_> = if is_spread {
                    arguments.iter().flat_map(spread).collect()
                } else {
                    arguments.iter().map(eval).collect()
                };
                self.apply(name, &values)
            }
            Form::Spread(inner) | Form::Parenthesized(inner) => eval(inner),
            Form::Conditional(parts) => match eval(&parts[0]) {
                Value::Bool(holds) => eval(&parts[if holds { 1 } else { 2 }]),
                _ => self.one_of(&[eval(&parts[1]), eval(&parts[2])]),
            },
            Form::Unary(operator, inner) => match (operator, eval(inner)) {
                (UnaryOperator::Not, Value::Bool(value)) => Value::Bool(!value),
                (UnaryOperator::Neg, Value::Number(number)) => Value::Number(-number),
                (_, other) => self.derived(&[other]),
            },
            Form::Binary(operator, parts) => {
                let values = [eval(&parts[0]), eval(&parts[1])];
                functions::operate(*operator, &values[0], &values[1])
                    .unwrap_or_else(|| self.derived(&values))
            }
            Form::Loop(parts) => self.run_loop(parts, scope),
            Form::Derived(parts) => self.infer(parts, scope),
        }
    }

    fn apply(&self, function: &str, arguments: &[Value]) -> Value {
        match (function, arguments) {
            // JSON text is compared by its structure, so that structure is kept.
            ("jsonencode", [value]) => value.clone(),
            ("lookup", [instance @ Value::Instance(_), name, ..]) => self.index(instance, name),
            _ => functions::call(function, arguments).unwrap_or_else(|| match function {
                "element" | "lookup" | "slice" => self.one_of(arguments),
                "join" => self.joined(arguments).unwrap_or_else(|| self.derived(arguments)),
                _ => self.derived(arguments),
            }),
        }
    }

    /// A string whose unknown parts are all attributes of objects.
    fn joined(&self, arguments: &[Value]) -> Option<Value> {
        let [separator, Value::List(parts)] = arguments else { return None };
        let (mut objects, mut texts) = (Vec::new(), Vec::new());
        for part in parts.iter() {
            let sources = self.sources(part);
            texts.push(part.text().map(|text| text.to_string()).or(sources.text)?);
            objects.extend(sources.objects);
        }
        let text = Some(texts.join(&separator.text()?));
        (objects.len() <= MAX_SOURCES).then_some(Value::Unknown(Sources {
            objects,
            opaque: false,
            text,
        }))
    }

    fn object(&self, items: Vec<(Value, Value)>, from_list: bool) -> Value {
        let entries = items.iter().map(|(key, value)| Some((key.text()?, value.clone())));
        match entries.collect::<Option<Vec<_>>>() {
            Some(entries) => Value::map(entries, from_list),
            None => self.one_of(&items.into_iter().flat_map(<[_; 2]>::from).collect::<Vec<_>>()),
        }
    }

    /// An unknown value that is made from all of these.
    pub(super) fn derived(&self, values: &[Value]) -> Value {
        let mut sources = Sources::default();
        for value in values {
            sources.add(self.sources(value));
            if sources.objects.len() > MAX_SOURCES {
                return Value::opaque();
            }
        }
        Value::Unknown(sources)
    }

    /// An unknown value that is some part of these. Naming them all would be a false trail.
    fn one_of(&self, values: &[Value]) -> Value {
        let is_unrelated = |value| {
            let sources = self.sources(value);
            sources.objects.is_empty() && !sources.opaque
        };
        if values.iter().all(is_unrelated) { Value::unrelated() } else { Value::opaque() }
    }

    pub(crate) fn sources(&self, value: &Value) -> Sources {
        let merged = match value {
            Value::Unknown(sources) => return sources.clone(),
            Value::Missing => Value::opaque(),
            Value::List(items) => self.derived(items),
            Value::Map(map) if map.entries.len() > 4 * MAX_SOURCES => Value::opaque(),
            Value::Map(map) => self.derived(&map.entries.values().cloned().collect::<Vec<_>>()),
            Value::Instance(path) => self.whole(path),
            _ => return Sources::default(),
        };
        self.sources(&merged)
    }

    fn follow(&self, mut value: Value, mut accesses: &[Access], scope: Scope<'_>) -> Value {
        while let Some((access, rest)) = accesses.split_first() {
            (value, accesses) = match (&access.by, Access::split_splat(accesses)) {
                (By::Attribute(name), _) => {
                    (self.index(&value, &Value::Text(name.as_str().into())), rest)
                }
                (By::Index(key), _) => (self.index(&value, &self.eval(key, scope)), rest),
                (_, Some((each, after))) => {
                    let items = match &value {
                        Value::Unknown(_) | Value::Missing => return value,
                        Value::Null => Vec::new(),
                        Value::List(items) => items.to_vec(),
                        Value::Map(set) if set.is_set => value.items().unwrap_or_default(),
                        single => vec![single.clone()],
                    };
                    (
                        Value::list(items.into_iter().map(|item| self.follow(item, each, scope))),
                        after,
                    )
                }
                _ => return Value::opaque(),
            };
        }
        value
    }

    fn index(&self, value: &Value, key: &Value) -> Value {
        match (value, key.text()) {
            (Value::Instance(path), Some(name)) => self.attribute(path, &name),
            (Value::Unknown(sources), _) if sources.objects.len() <= 1 => value.clone(),
            (Value::Unknown(_), _) | (_, None) => self.one_of(std::slice::from_ref(value)),
            (_, Some(_)) => value.element(key).unwrap_or(Value::Missing),
        }
    }

    fn run_loop(&self, parts: &Loop, scope: Scope<'_>) -> Value {
        let collection = self.eval(&parts.collection, scope);
        let step = |key: Value, item: Value| {
            scope.with(parts.key_name.as_deref().unwrap_or(""), key, |scope| {
                scope.with(&parts.value_name, item, |scope| {
                    let eval =
                        |part: &Option<Expr>| part.as_ref().map(|part| self.eval(part, scope));
                    let kept = eval(&parts.filter).unwrap_or(Value::Bool(true));
                    if matches!(kept, Value::Bool(false)) {
                        return None;
                    }
                    Some((
                        kept,
                        eval(&parts.new_key).unwrap_or(Value::Null),
                        self.eval(&parts.body, scope),
                    ))
                })
            })
        };
        let entries = collection.entries();
        let is_known = entries.is_some();
        let entries = entries.unwrap_or_else(|| vec![(collection.clone(), collection.clone())]);
        let rows: Vec<_> = entries.into_iter().filter_map(|(key, item)| step(key, item)).collect();
        let is_sure = is_known && rows.iter().all(|(kept, ..)| matches!(kept, Value::Bool(_)));
        let rows = rows.into_iter().map(|(_, key, value)| (key, value));
        if !is_sure || parts.groups {
            self.one_of(&rows.flat_map(<[_; 2]>::from).collect::<Vec<_>>())
        } else if parts.new_key.is_some() {
            self.object(rows.collect(), matches!(collection, Value::List(_)))
        } else {
            Value::list(rows.map(|(_, value)| value))
        }
    }

    /// Guesses an expression from its references alone: `a.b[each.key].id` arrives as `a.b` and
    /// `each.key`. With a table or a local in the mix, the index could be anything.
    fn infer(&self, parts: &[Expr], scope: Scope<'_>) -> Value {
        let mut values: Vec<Value> = parts.iter().map(|part| self.eval(part, scope)).collect();
        if let [only] = &values[..] {
            return only.clone();
        }
        let is_own = |part: &Expr| matches!(part.root(), Some("each" | "count"));
        let is_collection = |value: &Value| matches!(value, Value::List(_) | Value::Map(_));
        let is_repeated = |(part, value): (&Expr, &Value)| {
            is_collection(value) && part.declared_name().is_some_and(|(_, rest)| rest.is_empty())
        };
        let has_table = parts.iter().zip(&values).any(|(part, value)| match value {
            Value::Unknown(sources) => sources.opaque,
            _ => is_collection(value) && !is_repeated((part, value)),
        });
        let keys: Vec<Value> = parts
            .iter()
            .zip(&values)
            .filter(|(part, _)| is_own(part))
            .map(|(_, v)| v.clone())
            .collect();
        for (part, value) in parts.iter().zip(&mut values) {
            if is_repeated((part, value)) {
                let mut fitting: Vec<_> =
                    keys.iter().filter(|key| value.element(key).is_some()).collect();
                fitting.dedup_by_key(|key| key.text());
                *value = match fitting[..] {
                    [key] if !has_table && self.lines_up(value, scope) => self.index(value, key),
                    _ => Value::opaque(),
                };
            }
        }
        self.derived(&values)
    }

    /// A counted resource of another length is probably indexed with an offset.
    fn lines_up(&self, target: &Value, scope: Scope<'_>) -> bool {
        match (target, scope.instance) {
            (Value::List(theirs), Some(own)) => {
                let ours = self.instances(scope.module, &own.name);
                matches!(ours, Value::List(ours) if ours.len() == theirs.len())
            }
            _ => true,
        }
    }

    /// The arguments of a block, with nested blocks as lists of objects.
    pub(super) fn eval_body(
        &self,
        body: &Body,
        scope: Scope<'_>,
        wanted: &dyn Fn(&str) -> bool,
    ) -> Vec<(Rc<str>, Value)> {
        let attributes = body.attributes.iter().filter(|attribute| wanted(&attribute.name));
        let mut arguments: Vec<(Rc<str>, Value)> =
            attributes.map(|a| (a.name.as_str().into(), self.eval(&a.value, scope))).collect();
        let content =
            |body, scope: Scope<'_>| Value::map(self.eval_body(body, scope, &|_| true), false);
        for block in body.blocks.iter().filter(|block| wanted(block.fills())) {
            let repeated = block.body.value("for_each").zip(block.body.blocks("content").next());
            let mut items = match block.iterator().zip(repeated) {
                None => vec![content(&block.body, scope)],
                Some((iterator, (collection, inner))) => {
                    let collection = self.eval(collection, scope);
                    let unknown = || vec![(collection.clone(), collection.clone())];
                    let each = |(key, value)| {
                        let item =
                            Value::map([("key".into(), key), ("value".into(), value)], false);
                        scope.with(iterator, item, |scope| content(&inner.body, scope))
                    };
                    collection.entries().unwrap_or_else(unknown).into_iter().map(each).collect()
                }
            };
            if let Some(earlier) = arguments.iter().position(|(name, _)| &**name == block.fills()) {
                items.splice(0..0, arguments.remove(earlier).1.items().unwrap_or_default());
            }
            arguments.push((block.fills().into(), Value::list(items)));
        }
        arguments
    }

    /// An instance used as a whole: a resource is itself the source, and others pass theirs on.
    fn whole(&self, path: &Path) -> Value {
        match path.last().map(|step| step.name.kind) {
            Some(Kind::Module) => {
                let names =
                    self.module(path).into_iter().flat_map(crate::semantic::Module::output_names);
                self.derived(&names.map(|name| self.attribute(path, name)).collect::<Vec<_>>())
            }
            _ => self.resource_attribute(path, None),
        }
    }
}
