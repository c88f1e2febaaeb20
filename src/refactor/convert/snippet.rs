//! Expressions as text that can be written at another place.

use std::ops::Range;
use std::rc::Rc;

use crate::edit::Edit;
use crate::refactor::boundary::phrase::edited;
use crate::semantic::Module;
use crate::syntax::expr::{Access, By, Expr, Form};
use crate::syntax::{File, parse};

/// An expression in native syntax. Two are equal if they mean the same, also through locals.
#[derive(Debug, Clone)]
pub(crate) struct Snippet {
    pub text: Rc<str>,
    /// Without parentheses, and with a local replaced by its value.
    pub meaning: Rc<Expr>,
}

impl PartialEq for Snippet {
    fn eq(&self, other: &Self) -> bool {
        self.meaning.same_as(&other.meaning)
    }
}

/// The text that the spans of some expressions refer to, and their module.
#[derive(Clone, Copy)]
pub(crate) struct Source<'m> {
    pub module: &'m Module,
    text: &'m str,
    syntax: Syntax,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    Native,
    Json,
}

impl<'m> Source<'m> {
    pub(crate) fn of_file(module: &'m Module, file: &'m File) -> Self {
        let syntax = if file.is_json() { Syntax::Json } else { Syntax::Native };
        Self { module, text: &file.text, syntax }
    }

    pub(crate) fn of_text(module: &'m Module, text: &'m str) -> Self {
        Self { module, text, syntax: Syntax::Native }
    }

    /// A part of an expression, without the escapes that it has inside a JSON string.
    pub(crate) fn native(self, span: Range<usize>) -> String {
        let text = self.text.get(span).unwrap_or_default();
        let decoded = || serde_json::from_str(&format!("\"{text}\"")).ok();
        (self.syntax == Syntax::Json).then(decoded).flatten().unwrap_or_else(|| text.to_owned())
    }

    pub(crate) fn snippet(self, expr: &Expr) -> Snippet {
        let text = self.native(expr.bare().span.clone());
        // Only the parentheses that were around it may have allowed its line breaks.
        let needs_them = text.contains('\n') && parse::expression(&text).is_none();
        let text = if needs_them { format!("({text})") } else { text };
        Snippet { text: text.into(), meaning: self.follow(expr).1.clone().into() }
    }

    /// What a local stands for, and where that is written. Any other expression stays.
    pub(crate) fn follow<'e>(self, expr: &'e Expr) -> (Self, &'e Expr)
    where
        'm: 'e,
    {
        match expr.exactly("local").and_then(|name| self.module.local_in_file(name)) {
            Some((file, value)) => {
                let (file, value) = self.module.resolve(file, value);
                (Self::of_file(self.module, file), value)
            }
            None => (self, expr.bare()),
        }
    }
}

impl Snippet {
    /// An expression that was put together here.
    pub(crate) fn composed(text: &str) -> Self {
        let meaning = parse::expression(text).unwrap_or_else(|| Expr::synthetic(Form::Null));
        Self { text: text.into(), meaning: meaning.into() }
    }
}

/// In parentheses, if it could not be the condition or an arm of a conditional otherwise.
pub(crate) fn arm(text: &str) -> String {
    wrapped_unless(text, |expr| !matches!(expr.form, Form::Conditional(_)))
}

/// In parentheses, if it could not stand beside `&&` otherwise.
pub(crate) fn conjunct(text: &str) -> String {
    wrapped_unless(text, |expr| match &expr.form {
        Form::Binary(..) => !text.contains("||"),
        other => !matches!(other, Form::Conditional(_)),
    })
}

fn wrapped_unless(text: &str, stands_alone: impl Fn(&Expr) -> bool) -> String {
    let is_fine = parse::expression(text).is_some_and(|expr| stands_alone(&expr));
    if is_fine { text.to_owned() } else { format!("({text})") }
}

/// `in LIST`, spaced as `fmt` has it.
pub(crate) fn within(list: &str) -> String {
    let list = arm(list);
    if list.starts_with('(') { format!("in{list}") } else { format!("in {list}") }
}

pub(crate) fn is_splat(access: &Access) -> bool {
    matches!(access.by, By::Splat | By::LegacySplat)
}

/// An expression as a base and the accesses on it, of which there may be none.
pub(crate) fn traversal(expr: &Expr) -> (&Expr, &[Access]) {
    match &expr.form {
        Form::Traversal(base, accesses) => (base, accesses),
        _ => (expr, &[]),
    }
}

/// `base` with some of its accesses, as an expression of its own.
pub(crate) fn prefix(base: &Expr, accesses: &[Access]) -> Expr {
    accesses.last().map_or_else(
        || base.clone(),
        |last| Expr {
            span: base.span.start..last.span.end,
            form: Form::Traversal(Box::new(base.clone()), accesses.to_vec()),
        },
    )
}

/// For `LIST[*].a.b`, the list and what is taken from each of its items.
pub(crate) fn without_splat<'e>(base: &Expr, accesses: &'e [Access]) -> (Expr, &'e [Access]) {
    let splat = accesses.iter().position(is_splat);
    match splat.and_then(|at| Some((at, Access::split_splat(&accesses[at..])?))) {
        Some((at, (each, []))) => (prefix(base, &accesses[..at]), each),
        _ => (prefix(base, accesses), &[]),
    }
}

/// An expression with new text for some of its references, or for parts of them.
pub(crate) fn substituted(
    text: &str,
    edit: impl Fn(&Expr) -> Option<(Range<usize>, String)>,
) -> String {
    let Some(expr) = parse::expression(text) else { return text.to_owned() };
    let edits = expr.references().into_iter().filter_map(edit);
    edited(text, edits.map(|(span, text)| Edit::new(span, text)))
}
