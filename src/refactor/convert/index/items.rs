//! What the code says about the items of a list, whatever the inputs are.

use std::collections::BTreeSet;

use crate::refactor::convert::snippet::{Snippet, Source, traversal};
use crate::refactor::convert::values::{CollectionKind, Values};
use crate::semantic::eval::{Type, Value};
use crate::semantic::{Merged, Module};
use crate::syntax::expr::{BinaryOperator, Expr, Form, Loop};

#[derive(Debug, Clone, Default)]
pub(crate) struct Items {
    pub shape: Shape,
    pub repeats: Repeats,
}

#[derive(Debug, Clone, Default)]
pub(crate) enum Shape {
    #[default]
    Untold,
    /// The code does not say, and today's items are strings or numbers.
    Scalars,
    /// The type that a variable gives all its items.
    Declared(Type),
    /// The type that an expression is sure to give.
    Known(Type),
    /// Objects or tuples that the code makes, with the fields that it gives each of them.
    Built(Vec<BuiltField>),
    /// Indexes of some list.
    Positions,
}

#[derive(Debug, Clone)]
pub(crate) struct BuiltField {
    pub name: String,
    /// The loops around it whose variables it is made from.
    pub loops: BTreeSet<LoopId>,
    /// Whether it holds a position or has a default, and so may not be a key.
    pub is_unfit: bool,
}

/// The depth of a loop and, if it runs over a `setproduct`, one of the factors.
pub(crate) type LoopId = (usize, Option<u64>);

#[derive(Debug, Clone, Default)]
pub(crate) enum Repeats {
    Never,
    #[default]
    Possibly,
    /// For some inputs it has to. It may come with a list of labels that tell the items apart.
    ByConstruction(Option<Snippet>),
}

impl Items {
    pub(crate) fn of(module: &Module, values: &Values<'_>, list: &Snippet) -> Self {
        let Some(expr) = crate::syntax::parse::expression(&list.text) else {
            return Self::default();
        };
        let tracer = Tracer { values, steps_left: Tracer::MAX_STEPS.into() };
        let items = tracer.list(Source::of_text(module, &list.text), &expr);
        let today = values.items_of(list);
        match items.shape {
            Shape::Untold
                if !today.is_empty() && today.iter().all(|item| item.text().is_some()) =>
            {
                Self { shape: Shape::Scalars, ..items }
            }
            _ => items,
        }
    }

    pub(crate) fn have_one_type(&self) -> bool {
        matches!(self.shape, Shape::Declared(_) | Shape::Known(Type::String) | Shape::Scalars)
    }

    pub(crate) fn item_type(&self) -> Option<&Type> {
        match &self.shape {
            Shape::Declared(ty) | Shape::Known(ty) => Some(ty),
            _ => None,
        }
    }

    fn shaped(shape: Shape) -> Self {
        Self { shape, repeats: Repeats::Possibly }
    }

    /// For a list that has some of these items, or others as well.
    fn rearranged(self) -> Self {
        let repeats = match self.repeats {
            Repeats::ByConstruction(_) => Repeats::ByConstruction(None),
            other => other,
        };
        Self { repeats, ..self }
    }

    /// For a list that has items of both.
    fn with(self, other: Self) -> Self {
        let shape = match (self.shape, other.shape) {
            (Shape::Built(mut ours), Shape::Built(theirs)) => {
                ours.retain(|own| theirs.iter().any(|f| f.name == own.name && !f.is_unfit));
                Shape::Built(ours)
            }
            (Shape::Declared(a) | Shape::Known(a), Shape::Declared(b) | Shape::Known(b))
                if a == b =>
            {
                Shape::Known(a)
            }
            _ => Shape::Untold,
        };
        let must_repeat = |repeats: &Repeats| matches!(repeats, Repeats::ByConstruction(_));
        let is_bound_to = must_repeat(&self.repeats) || must_repeat(&other.repeats);
        let repeats = if is_bound_to { Repeats::ByConstruction(None) } else { Repeats::Possibly };
        Self { shape, repeats }
    }
}

struct Tracer<'a, 'p> {
    values: &'a Values<'p>,
    steps_left: std::cell::Cell<usize>,
}

impl Tracer<'_, '_> {
    const MAX_STEPS: usize = 200;

    fn list(&self, written: Source<'_>, list: &Expr) -> Items {
        if self.steps_left.replace(self.steps_left.get().saturating_sub(1)) == 0 {
            return Items::default();
        }
        let (source, list) = written.follow(list);
        let all = |lists: &[Expr]| {
            let is_empty =
                |list: &&Expr| matches!(&list.form, Form::List(items) if items.is_empty());
            let lists =
                lists.iter().filter(|list| !is_empty(list) && !matches!(list.form, Form::Null));
            lists.map(|list| self.list(source, list)).reduce(Items::with).unwrap_or_default()
        };
        match &list.form {
            Form::Conditional(parts) => all(&parts[1..]),
            Form::List(items) => literal(items),
            Form::Loop(parts) => self.comprehension(source, list, &[parts]),
            Form::Call(function, arguments) => match (function.as_str(), &arguments[..]) {
                ("keys", _) => Items { shape: Shape::Known(Type::String), repeats: Repeats::Never },
                ("distinct" | "toset", _) => Items { repeats: Repeats::Never, ..all(arguments) },
                ("sort" | "tolist" | "compact" | "reverse" | "slice", [inner, ..]) => {
                    self.list(source, inner).rearranged()
                }
                ("concat" | "coalescelist" | "coalesce" | "try", _) => all(arguments).rearranged(),
                ("split", _) => Items::shaped(Shape::Known(Type::String)),
                ("range", [_]) => Items { shape: Shape::Positions, repeats: Repeats::Never },
                ("setproduct", _) => Items::shaped(Shape::Built(factors(arguments.len()))),
                ("flatten", [inner]) if let Form::Loop(outer) = &inner.bare().form => {
                    self.comprehension(source, list, &nested(outer))
                }
                _ => Items::default(),
            },
            _ => variable(source.module, list).unwrap_or_default(),
        }
    }

    /// `whole` is the list that these loops make, the outermost first.
    fn comprehension(&self, source: Source<'_>, whole: &Expr, loops: &[&Loop]) -> Items {
        let Some(innermost) = loops.last().filter(|last| last.new_key.is_none()) else {
            return Items::default();
        };
        let body = innermost.body.bare();
        let nest = Nest { loops, tracer: self, source };
        let over = || self.list(source, &innermost.collection);
        let shape = match &body.form {
            Form::Variable(name) if *name == innermost.value_name => match over().shape {
                Shape::Declared(ty) => Shape::Known(ty),
                other => other,
            },
            Form::Object(_) | Form::Call(..) if let Some(fields) = nest.fields(body) => {
                Shape::Built(fields)
            }
            _ if nest.is_position(body) => Shape::Positions,
            Form::Template(_) => Shape::Known(Type::String),
            _ => Shape::Untold,
        };
        let repeats = match (nest.idle_loop(body), loops) {
            (Some(idle), [_, _, ..]) if !matches!(shape, Shape::Built(_)) => {
                Repeats::ByConstruction(nest.labelled(whole, body, idle))
            }
            (Some(_), _) => Repeats::ByConstruction(None),
            (None, [only]) => match over() {
                items @ Items { repeats: Repeats::ByConstruction(_), .. }
                    if only.key_name.is_none() =>
                {
                    if only.filter.is_none() {
                        items.repeats
                    } else {
                        items.rearranged().repeats
                    }
                }
                _ => Repeats::Possibly,
            },
            (None, _) => Repeats::Possibly,
        };
        Items { shape, repeats }
    }
}

/// Loops inside one another, which together make one flat list.
struct Nest<'a, 'p> {
    loops: &'a [&'a Loop],
    tracer: &'a Tracer<'a, 'p>,
    source: Source<'a>,
}

impl Nest<'_, '_> {
    fn fields(&self, body: &Expr) -> Option<Vec<BuiltField>> {
        let objects = body.call("merge").unwrap_or(std::slice::from_ref(body));
        let entries = objects.iter().flat_map(|object| match &object.bare().form {
            Form::Object(entries) => &entries[..],
            _ => &[],
        });
        let field = |(name, value): &(Expr, Expr)| {
            let is_unfit = has_default(value) || self.is_position(value);
            Some(BuiltField {
                name: name.as_text()?.to_owned(),
                loops: self.loops_in(value),
                is_unfit,
            })
        };
        Some(entries.filter_map(field).collect::<Vec<_>>()).filter(|fields| !fields.is_empty())
    }

    fn loops_in(&self, expr: &Expr) -> BTreeSet<LoopId> {
        let mut found = BTreeSet::new();
        for reference in expr.references() {
            let binds = |own: &&Loop| own.names().any(|name| reference.root() == Some(name));
            let Some(depth) = self.loops.iter().rposition(binds) else { continue };
            let factor = traversal(reference).1.first().and_then(|a| a.as_index()?.as_index());
            match (self.factors_of(depth), factor) {
                (0, _) => drop(found.insert((depth, None))),
                (_, Some(factor)) => drop(found.insert((depth, Some(factor)))),
                (all, None) => found.extend((0..).take(all).map(|factor| (depth, Some(factor)))),
            }
        }
        found
    }

    fn factors_of(&self, depth: usize) -> usize {
        self.source.follow(&self.loops[depth].collection).1.call("setproduct").map_or(0, <[_]>::len)
    }

    /// Whether a value is made from the index that a loop over a list has reached.
    fn is_position(&self, value: &Expr) -> bool {
        let is_index_of = |depth: usize, name: &str| {
            let own = self.loops[depth];
            let counts_up = self.loops.len() == 1 && own.collection.call("range").is_some();
            (own.key_name.as_deref() == Some(name) && !self.has_named_keys(depth, name))
                || (counts_up && own.value_name == name)
        };
        let mut names = used_as_values(value).into_iter();
        names.any(|name| (0..self.loops.len()).any(|depth| is_index_of(depth, name)))
    }

    /// Whether a loop is known to run over a map or a set, so that its `key` is no index.
    fn has_named_keys(&self, depth: usize, key: &str) -> bool {
        let (values, collection) =
            (self.tracer.values, |own: &Loop| self.source.snippet(&own.collection));
        if let Some(kind) = values.kind_of(self.source.module, &collection(self.loops[depth])) {
            return kind != CollectionKind::List;
        }
        let keys = self.loops[..=depth].iter().rfold(key.to_owned(), |inner, own| {
            let names = own.names().collect::<Vec<_>>().join(", ");
            format!("[for {names} in ({}) : {inner}]", collection(own).text)
        });
        matches!(
            values.items_of(&Snippet::composed(&format!("flatten({keys})"))).first(),
            Some(Value::Text(_))
        )
    }

    /// A loop that can go round with no change in what it gives.
    fn idle_loop(&self, body: &Expr) -> Option<&Loop> {
        let used = self.loops_in(body);
        let is_idle = |&(depth, own): &(usize, &&Loop)| {
            let in_body = used.iter().filter(|(used, _)| *used == depth).count();
            let feeds =
                |inner: &&Loop| self.loops_in(&inner.collection).iter().any(|id| id.0 == depth);
            let counts = own.collection.call("range").is_some();
            match in_body {
                0 => counts || !self.loops[depth + 1..].iter().any(feeds),
                _ => in_body < self.factors_of(depth) || (counts && goes_round(body)),
            }
        };
        self.loops.iter().enumerate().find(is_idle).map(|(_, own)| *own)
    }

    /// The same list with the round of the idle loop added to each item.
    fn labelled(&self, whole: &Expr, body: &Expr, idle: &Loop) -> Option<Snippet> {
        let is_text = matches!(body.form, Form::Variable(_) | Form::Traversal(..));
        (is_text && idle.collection.call("range").is_some() && !goes_round(body)).then(|| {
            let [head, item, tail] = [
                whole.span.start..body.span.start,
                body.span.clone(),
                body.span.end..whole.span.end,
            ]
            .map(|span| self.source.native(span));
            Snippet::composed(&format!("{head}\"${{{item}}}-${{{}}}\"{tail}", idle.value_name))
        })
    }
}

/// A loop and those that are its body.
fn nested(outer: &Loop) -> Vec<&Loop> {
    std::iter::successors(Some(outer), |own| inner_loop(own)).collect()
}

fn inner_loop(outer: &Loop) -> Option<&Loop> {
    let body = outer.body.bare();
    match &body.call("flatten").and_then(<[_]>::first).unwrap_or(body).bare().form {
        Form::Loop(inner) if inner.new_key.is_none() => Some(inner),
        _ => None,
    }
}

/// Whether it picks items of a list in turn, and so some of them more than once.
fn goes_round(body: &Expr) -> bool {
    let repeats = |index: &Expr| {
        index.call("floor").is_some()
            || matches!(index.bare().form, Form::Binary(BinaryOperator::Mod, _))
    };
    body.call("element").is_some()
        || traversal(body).1.iter().filter_map(|a| a.as_index()).any(repeats)
}

/// The bare names in an expression, except those that only pick an item of something.
fn used_as_values(expr: &Expr) -> Vec<&str> {
    match (&expr.form, expr.call("element")) {
        (Form::Variable(name), _) => vec![name],
        (Form::Traversal(..), _) | (_, Some(_)) => Vec::new(),
        _ => expr.children().into_iter().flat_map(used_as_values).collect(),
    }
}

fn has_default(value: &Expr) -> bool {
    let is_null = |arm: &Expr| matches!(arm.form, Form::Null);
    value.call("try").is_some()
        || matches!(value.call("lookup"), Some([_, _, _]))
        || matches!(&value.bare().form, Form::Conditional(parts) if parts.iter().any(is_null))
}

fn factors(count: usize) -> Vec<BuiltField> {
    let factor = |at: u64| BuiltField {
        name: at.to_string(),
        loops: [(0, Some(at))].into(),
        is_unfit: false,
    };
    (0..).take(count).map(factor).collect()
}

fn literal(items: &[Expr]) -> Items {
    let texts: Option<BTreeSet<&str>> = items.iter().map(Expr::as_text).collect();
    match texts.filter(|_| !items.is_empty()) {
        Some(texts) => {
            let repeats =
                if texts.len() == items.len() { Repeats::Never } else { Repeats::Possibly };
            Items { shape: Shape::Known(Type::String), repeats }
        }
        None => Items::default(),
    }
}

fn variable(module: &Module, list: &Expr) -> Option<Items> {
    let (item, repeats) = match Type::of_reference(module, list)? {
        Type::Set(item) => (item, Repeats::Never),
        Type::List(item) if forbids_repeats(module, list) => (item, Repeats::Never),
        Type::List(item) => (item, Repeats::Possibly),
        _ => return None,
    };
    Some(Items { shape: Shape::Declared((*item).clone()), repeats })
}

/// Whether a variable is validated by `length(distinct(var.x)) == length(var.x)`.
fn forbids_repeats(module: &Module, list: &Expr) -> bool {
    let is_length = |side: &Expr| matches!(side.call("length"), Some([of]) if of.same_as(list));
    let is_distinct_length = |side: &Expr| {
        let inner = side.call("length").and_then(<[_]>::first);
        let distinct = inner.and_then(|inner| inner.call("distinct").or(inner.call("toset")));
        matches!(distinct, Some([of]) if of.same_as(list))
    };
    let forbids = |condition: &Expr| {
        matches!(&condition.bare().form, Form::Binary(BinaryOperator::Eq, sides)
            if sides.iter().any(is_length) && sides.iter().any(is_distinct_length))
    };
    let variable = list.exactly("var").and_then(|name| module.variable(name));
    let mut rules = variable.into_iter().flat_map(Merged::nested);
    rules.any(|(_, rule)| rule.body.value("condition").is_some_and(forbids))
}
