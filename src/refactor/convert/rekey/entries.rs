//! Any `for_each` as a loop, `{ for NAMES in COLLECTION : KEY => VALUE }`, in which other keys and
//! values can be put. Its filter and the switches around it stay.

use crate::edit::Edit;
use crate::refactor::convert::names::{loop_variable, noun_of};
use crate::semantic::{Snippet, free_names};
use crate::syntax::expr::{Expr, Form, Loop};
use crate::syntax::make::{self, For, Fragment, SourceText};

pub(super) struct EntryLoop {
    whole: Snippet,
    parts: Loop,
    key: Expr,
}

impl EntryLoop {
    /// `None` unless the code is such a loop as it is written.
    pub(super) fn written(code: &Fragment) -> Option<Self> {
        let whole = Snippet::new(code.clone());
        let (_, parts) = keyed_loop(&whole.written)?;
        Some(Self { key: parts.new_key.clone()?, parts: parts.clone(), whole })
    }

    /// For `toset([for … : KEY])`. The loop fails on a key that repeats, so none may.
    pub(super) fn of_set(code: &Fragment) -> Option<Self> {
        let (tree, text) = (code.expr()?, SourceText::native(code.text()));
        let Form::Loop(parts) = &tree.call("toset")?.first()?.bare().form else { return None };
        let (names, key) =
            (parts.names().collect::<Vec<_>>().join(", "), text.fragment(&parts.body));
        let filter = parts.filter.as_ref().map(|filter| text.fragment(filter));
        let collection = text.fragment(&parts.collection);
        Self::written(&For::new(&names, &collection).filter(filter.as_ref()).object(&key, &key))
    }

    /// For `zipmap(range(length(LIST)), LIST)`.
    pub(super) fn of_zipmap(code: &Fragment) -> Option<Self> {
        let tree = code.expr()?;
        let [positions, list] = tree.call("zipmap")? else { return None };
        counted_up_to_length(positions).filter(|counted| counted.same_as(list))?;
        let (noun, list) = (noun_of(list), SourceText::native(code.text()).fragment(list));
        let [i, item] = ["i", &noun].map(|name| loop_variable(name, [&list]));
        Self::written(&For::new(&format!("{i}, {item}"), &list).object(&i, &item))
    }

    /// A loop through the entries of any map or set.
    pub(super) fn around(collection: &Snippet, is_set: bool) -> Option<Self> {
        let item = loop_variable(&noun_of(&collection.written), [&collection.code]);
        let key = loop_variable("key", [&collection.code, &item]);
        Self::written(&if is_set {
            For::new(item.text(), &collection.code).object(&item, &item)
        } else {
            For::new(&format!("{key}, {item}"), &collection.code).object(&key, &item)
        })
    }

    fn text(&self) -> SourceText<'_> {
        SourceText::native(self.whole.code.text())
    }

    pub(super) fn key(&self) -> Fragment {
        self.text().fragment(&self.key)
    }

    /// What `each.value` is.
    pub(super) fn value(&self) -> Fragment {
        self.text().fragment(&self.parts.body)
    }

    /// The collection that the loop runs through, and its item in one round.
    pub(super) fn items(&self) -> (Fragment, Fragment) {
        let variable = make::name(&self.parts.value_name);
        match counted_up_to_length(&self.parts.collection) {
            Some(list) => (self.text().fragment(list), self.text().fragment(list).index(&variable)),
            None => (self.text().fragment(&self.parts.collection), variable),
        }
    }

    /// Whether `each.value` is the loop's item as it is.
    pub(super) fn passes_items_on(&self) -> bool {
        matches!(&self.parts.body.bare().form, Form::Variable(name) if *name == self.parts.value_name)
    }

    /// The key in terms of `value`, if the value of an entry is all that it takes.
    pub(super) fn key_of_value(&self, value: &Fragment) -> Option<Fragment> {
        let needs_more = self.parts.key_name.as_ref().is_some_and(|name| uses(&self.key, name));
        (self.passes_items_on() && !needs_more)
            .then(|| Snippet::substituted(&self.key(), &[&self.parts.value_name], value))
    }

    /// The same loop, making other entries.
    pub(super) fn with(&self, key: &Fragment, value: &Fragment) -> Fragment {
        let mut entry = |part: &Expr| match &part.span {
            span if *span == self.key.span => Some(key.clone()),
            span => (*span == self.parts.body.span).then(|| value.clone()),
        };
        let code = self.text().rewritten(&self.whole.written, &mut entry);
        without_idle_name(&code).unwrap_or(code)
    }
}

/// `site.name` for `{ name = site.name, port = 1 }.name`.
pub(super) fn simplified(key: &Fragment) -> Fragment {
    let (tree, text) = (Snippet::new(key.clone()).written, SourceText::native(key.text()));
    text.rewritten(&tree, &mut |part| {
        let (Expr { form: Form::Object(fields), .. }, [first, rest @ ..]) = part.traversal() else {
            return None;
        };
        let (_, value) = fields.iter().find(|(name, _)| {
            name.as_text().is_some_and(|name| first.fixed_name() == Some(name))
        })?;
        Some(text.accessed(&text.fragment(value), rest, &mut |_| None))
    })
}

/// `LIST`, for `range(length(LIST))`.
fn counted_up_to_length(positions: &Expr) -> Option<&Expr> {
    let [limit] = positions.call("range")? else { return None };
    limit.call("length")?.first()
}

fn uses(expr: &Expr, name: &str) -> bool {
    free_names(expr).iter().any(|used| used.root() == Some(name))
}

/// The loop in `var.enabled ? { for … } : {}`, or in `tomap({ for … })`.
fn keyed_loop(expr: &Expr) -> Option<(&Expr, &Loop)> {
    let is_empty =
        |arm: &Expr| matches!(&arm.bare().form, Form::Object(entries) if entries.is_empty());
    match &expr.bare().form {
        Form::Loop(parts) if parts.new_key.is_some() && !parts.groups => Some((expr.bare(), parts)),
        Form::Conditional(parts) => match &parts[1..] {
            [empty, other] | [other, empty] if is_empty(empty) => keyed_loop(other),
            _ => None,
        },
        _ => keyed_loop(expr.call("tomap")?.first()?),
    }
}

/// `for cidr in` in place of `for i, cidr in`, if nothing uses `i` any more.
fn without_idle_name(code: &Fragment) -> Option<Fragment> {
    let (tree, text) = (code.expr()?, SourceText::native(code.text()));
    let (whole, parts) = keyed_loop(&tree)?;
    let idle =
        parts.key_name.as_deref().filter(|name| !parts.inside().any(|part| uses(part, name)))?;
    let head = whole.span.start..parts.collection.span.start;
    let written = text.slice(head.clone());
    let (before, after) = written.rsplit_once(',')?;
    let shorter = format!("{}{}", before.trim_end().strip_suffix(idle)?, after.trim_start());
    Fragment::parse(&text.spliced(tree.span.clone(), vec![Edit::new(head, shorter)]))
}
