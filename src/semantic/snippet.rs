//! Expressions that are kept apart from their file, to be compared and written at another place.

use std::ops::Range;
use std::rc::Rc;

use super::Module;
use crate::syntax::expr::Expr;
use crate::syntax::{File, parse};

/// An expression in native syntax. Two are equal if they mean the same, also through locals.
#[derive(Debug, Clone)]
pub(crate) struct Snippet {
    pub text: Rc<str>,
    /// Without parentheses.
    pub written: Rc<Expr>,
    /// The same, with a local replaced by its value.
    pub meaning: Rc<Expr>,
}

impl PartialEq for Snippet {
    fn eq(&self, other: &Self) -> bool {
        self.meaning.same_as(&other.meaning)
    }
}

/// The text that the spans of some expressions refer to, and their module.
#[derive(Clone, Copy)]
pub(crate) struct ModuleText<'m> {
    pub module: &'m Module,
    text: &'m str,
    is_json: bool,
}

impl<'m> ModuleText<'m> {
    pub(crate) fn of_file(module: &'m Module, file: &'m File) -> Self {
        Self { module, text: &file.text, is_json: file.is_json() }
    }

    pub(crate) fn of_text(module: &'m Module, text: &'m str) -> Self {
        Self { module, text, is_json: false }
    }

    /// A part of an expression, without the escapes that it has inside a JSON string.
    pub(crate) fn native(self, span: Range<usize>) -> String {
        let text = self.text.get(span).unwrap_or_default();
        let decoded = || serde_json::from_str(&format!("\"{text}\"")).ok();
        self.is_json.then(decoded).flatten().unwrap_or_else(|| text.to_owned())
    }

    pub(crate) fn snippet(self, expr: &Expr) -> Snippet {
        let text = self.native(expr.bare().span.clone());
        // Only the parentheses that were around it may have allowed its line breaks.
        let needs_them = text.contains('\n') && parse::expression(&text).is_none();
        let text = if needs_them { format!("({text})") } else { text };
        let written = Rc::new(expr.bare().clone());
        let meaning = match expr.exactly("local") {
            Some(_) => self.module.follow(expr).clone().into(),
            None => written.clone(),
        };
        Snippet { text: text.into(), written, meaning }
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
