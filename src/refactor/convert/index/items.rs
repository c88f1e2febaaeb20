//! What the code says about the items of a list, whatever the inputs are.

use std::cell::Cell;
use std::collections::BTreeSet;

use super::loops::{BuiltField, Nest, factors, nested};
use crate::refactor::convert::deployments::Deployments;
use crate::semantic::eval::Type;
use crate::semantic::{Content, Merged, Module, ModuleText, Returns, Signature, Snippet};
use crate::syntax::expr::{BinaryOperator, Expr, Form, Loop};

#[derive(Debug, Clone, Default)]
pub(crate) struct ListItems {
    pub shape: ItemShape,
    pub repeats: Repeats,
}

#[derive(Debug, Clone, Default)]
pub(crate) enum ItemShape {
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

impl ListItems {
    pub(crate) fn of(module: &Module, deployments: &Deployments<'_>, list: &Snippet) -> Self {
        let Snippet { code, written, .. } = &Snippet::new(list.code.clone());
        let tracer = Tracer { deployments, steps_left: Tracer::MAX_STEPS.into() };
        let items = tracer.list(ModuleText::of_code(module, code), written);
        let today = deployments.items_of(code);
        match items.shape {
            ItemShape::Unresolved
                if !today.is_empty() && today.iter().all(|item| item.text().is_some()) =>
            {
                Self { shape: ItemShape::Scalars, ..items }
            }
            _ => items,
        }
    }

    pub(crate) fn have_one_type(&self) -> bool {
        matches!(
            self.shape,
            ItemShape::Declared(_) | ItemShape::Known(Type::String) | ItemShape::Scalars
        )
    }

    pub(crate) fn item_type(&self) -> Option<&Type> {
        match &self.shape {
            ItemShape::Declared(ty) | ItemShape::Known(ty) => Some(ty),
            _ => None,
        }
    }

    fn shaped(shape: ItemShape) -> Self {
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
            (ItemShape::Built(mut ours), ItemShape::Built(theirs)) => {
                ours.retain(|own| theirs.iter().any(|f| f.name == own.name && !f.is_unfit));
                ItemShape::Built(ours)
            }
            (
                ItemShape::Declared(a) | ItemShape::Known(a),
                ItemShape::Declared(b) | ItemShape::Known(b),
            ) if a == b => ItemShape::Known(a),
            _ => ItemShape::Unresolved,
        };
        let must_repeat = |repeats: &Repeats| matches!(repeats, Repeats::ByConstruction(_));
        let is_bound_to = must_repeat(&self.repeats) || must_repeat(&other.repeats);
        let repeats = if is_bound_to { Repeats::ByConstruction(None) } else { Repeats::Possibly };
        Self { shape, repeats }
    }
}

struct Tracer<'a, 'p> {
    deployments: &'a Deployments<'p>,
    steps_left: Cell<usize>,
}

impl Tracer<'_, '_> {
    const MAX_STEPS: usize = 200;

    fn list(&self, written: ModuleText<'_>, list: &Expr) -> ListItems {
        if self.steps_left.replace(self.steps_left.get().saturating_sub(1)) == 0 {
            return ListItems::default();
        }
        let (source, list) = written.follow(list);
        let all = |lists: &[Expr]| {
            let is_empty =
                |list: &&Expr| matches!(&list.form, Form::List(items) if items.is_empty());
            let lists =
                lists.iter().filter(|list| !is_empty(list) && !matches!(list.form, Form::Null));
            lists.map(|list| self.list(source, list)).reduce(ListItems::with).unwrap_or_default()
        };
        match &list.form {
            Form::Conditional(parts) => all(&parts[1..]),
            Form::List(items) => literal(items),
            Form::Loop(parts) => self.comprehension(source, list, &[parts]),
            Form::Call(function, arguments) => {
                let signature = Signature::of(function);
                let items = match (function.as_str(), &arguments[..], signature.content) {
                    ("range", [_], _) => {
                        ListItems { shape: ItemShape::Positions, repeats: Repeats::Never }
                    }
                    ("setproduct", ..) => {
                        ListItems::shaped(ItemShape::Built(factors(arguments.len())))
                    }
                    (_, [inner], Content::Leaves) if let Form::Loop(outer) = &inner.bare().form => {
                        self.comprehension(source, list, &nested(outer))
                    }
                    (.., Content::OneArgument | Content::ItemsOfFirst | Content::ItemsOfAll) => {
                        all(signature.passed_on(arguments)).rearranged()
                    }
                    (.., content)
                        if content == Content::Keys || signature.returns == Returns::Strings =>
                    {
                        ListItems::shaped(ItemShape::Known(Type::String))
                    }
                    _ => ListItems::default(),
                };
                if signature.is_distinct {
                    ListItems { repeats: Repeats::Never, ..items }
                } else {
                    items
                }
            }
            _ => variable(source.module, list).unwrap_or_default(),
        }
    }

    /// `whole` is the list that these loops make, the outermost first.
    fn comprehension(&self, source: ModuleText<'_>, whole: &Expr, loops: &[&Loop]) -> ListItems {
        let Some(innermost) = loops.last().filter(|last| last.new_key.is_none()) else {
            return ListItems::default();
        };
        let body = innermost.body.bare();
        let nest = Nest { loops, deployments: self.deployments, source };
        let over = || self.list(source, &innermost.collection);
        let shape = match &body.form {
            Form::Variable(name) if *name == innermost.value_name => match over().shape {
                ItemShape::Declared(ty) => ItemShape::Known(ty),
                other => other,
            },
            Form::Object(_) | Form::Call(..) if let Some(fields) = nest.fields(body) => {
                ItemShape::Built(fields)
            }
            _ if nest.is_position(body) => ItemShape::Positions,
            Form::Template(_) => ItemShape::Known(Type::String),
            _ => ItemShape::Unresolved,
        };
        let repeats = match (nest.idle_loop(body), loops) {
            (Some(idle), [_, _, ..]) if !matches!(shape, ItemShape::Built(_)) => {
                Repeats::ByConstruction(nest.labelled(whole, body, idle))
            }
            (Some(_), _) => Repeats::ByConstruction(None),
            (None, [only]) => match over() {
                items @ ListItems { repeats: Repeats::ByConstruction(_), .. }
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
        ListItems { shape, repeats }
    }
}

fn literal(items: &[Expr]) -> ListItems {
    let texts: Option<BTreeSet<&str>> = items.iter().map(Expr::as_text).collect();
    match texts.filter(|_| !items.is_empty()) {
        Some(texts) => {
            let repeats =
                if texts.len() == items.len() { Repeats::Never } else { Repeats::Possibly };
            ListItems { shape: ItemShape::Known(Type::String), repeats }
        }
        None => ListItems::default(),
    }
}

fn variable(module: &Module, list: &Expr) -> Option<ListItems> {
    let (item, repeats) = match module.declared_type(list)? {
        Type::Set(item) => (item, Repeats::Never),
        Type::List(item) if forbids_repeats(module, list) => (item, Repeats::Never),
        Type::List(item) => (item, Repeats::Possibly),
        _ => return None,
    };
    Some(ListItems { shape: ItemShape::Declared((*item).clone()), repeats })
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
