//! What the loops that make a list say about its items.

use std::collections::BTreeSet;

use crate::refactor::convert::deployments::Deployments;
use crate::semantic::eval::Value;
use crate::semantic::{CollectionKind, ModuleText, Snippet, free_names};
use crate::syntax::expr::{BinaryOperator, Expr, Form, Loop};
use crate::syntax::make::{self, For, TemplatePart};

/// A field that the code gives to every item.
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

/// Loops inside one another, which together make one flat list.
pub(super) struct Nest<'a, 'p> {
    pub loops: &'a [&'a Loop],
    pub deployments: &'a Deployments<'p>,
    pub source: ModuleText<'a>,
}

impl Nest<'_, '_> {
    pub(super) fn fields(&self, body: &Expr) -> Option<Vec<BuiltField>> {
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
        for reference in free_names(expr) {
            let binds = |own: &&Loop| own.names().any(|name| reference.root() == Some(name));
            let Some(depth) = self.loops.iter().rposition(binds) else { continue };
            let factor = reference.traversal().1.first().and_then(|a| a.as_index()?.as_index());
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
    pub(super) fn is_position(&self, value: &Expr) -> bool {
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
            (self.deployments, |own: &Loop| self.source.snippet(&own.collection));
        if let Some(kind) = values.kind_of(self.source.module, &collection(self.loops[depth])) {
            return kind != CollectionKind::List;
        }
        let keys = self.loops[..=depth].iter().rfold(make::name(key), |inner, own| {
            let names = own.names().collect::<Vec<_>>().join(", ");
            For::new(&names, &collection(own).code).list(&inner)
        });
        matches!(values.items_of(&make::call("flatten", [&keys])).first(), Some(Value::Text(_)))
    }

    /// A loop that can go round with no change in what it gives.
    pub(super) fn idle_loop(&self, body: &Expr) -> Option<&Loop> {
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
    pub(super) fn labelled(&self, whole: &Expr, body: &Expr, idle: &Loop) -> Option<Snippet> {
        let is_text = matches!(body.form, Form::Variable(_) | Form::Traversal(..));
        (is_text && idle.collection.call("range").is_some() && !goes_round(body)).then(|| {
            let (item, round) = (self.source.text.fragment(body), make::name(&idle.value_name));
            let label = make::template([
                TemplatePart::Value(&item),
                TemplatePart::Text("-"),
                TemplatePart::Value(&round),
            ]);
            let mut labelled = |part: &Expr| std::ptr::eq(part, body).then(|| label.clone());
            Snippet::new(self.source.text.rewritten(whole, &mut labelled))
        })
    }
}

/// A loop and those that are its body.
pub(super) fn nested(outer: &Loop) -> Vec<&Loop> {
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
        || body.traversal().1.iter().filter_map(|a| a.as_index()).any(repeats)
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

pub(super) fn factors(count: usize) -> Vec<BuiltField> {
    let factor = |at: u64| BuiltField {
        name: at.to_string(),
        loops: [(0, Some(at))].into(),
        is_unfit: false,
    };
    (0..).take(count).map(factor).collect()
}
