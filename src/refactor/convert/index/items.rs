//! What the code says about the items of a list, whatever the inputs are.

use std::cell::Cell;
use std::collections::BTreeSet;

use super::loops::{BuiltField, Nest, factors, nested};
use crate::refactor::convert::snippet::{Snippet, Source};
use crate::refactor::convert::values::Values;
use crate::semantic::eval::Type;
use crate::semantic::{Merged, Module};
use crate::syntax::expr::{BinaryOperator, Expr, Form, Loop};
use crate::syntax::parse;

#[derive(Debug, Clone, Default)]
pub(crate) struct Items {
    pub shape: Shape,
    pub repeats: Repeats,
}

#[derive(Debug, Clone, Default)]
pub(crate) enum Shape {
    #[default]
    Unresolved,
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
        let Some(expr) = parse::expression(&list.text) else {
            return Self::default();
        };
        let tracer = Tracer { values, steps_left: Tracer::MAX_STEPS.into() };
        let items = tracer.list(Source::of_text(module, &list.text), &expr);
        let today = values.items_of(list);
        match items.shape {
            Shape::Unresolved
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
            _ => Shape::Unresolved,
        };
        let must_repeat = |repeats: &Repeats| matches!(repeats, Repeats::ByConstruction(_));
        let is_bound_to = must_repeat(&self.repeats) || must_repeat(&other.repeats);
        let repeats = if is_bound_to { Repeats::ByConstruction(None) } else { Repeats::Possibly };
        Self { shape, repeats }
    }
}

struct Tracer<'a, 'p> {
    values: &'a Values<'p>,
    steps_left: Cell<usize>,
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
        let nest = Nest { loops, values: self.values, source };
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
            _ => Shape::Unresolved,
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
