//! A key that is spelled as an expression.

use std::str::FromStr;

use crate::edit::{Edit, splice};
use crate::error::Error;
use crate::syntax::expr::{Expr, Form};
use crate::syntax::parse;

pub(super) const EXAMPLE: &str = r#"'"${item.zone}-${item.tier}"'"#;

/// `--key`: an expression of `item`.
#[derive(Debug, Clone)]
pub(crate) struct CustomKey {
    text: String,
    expr: Expr,
}

impl FromStr for CustomKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let uses_item = |expr: &Expr| {
            expr.references().iter().any(|reference| reference.root() == Some("item"))
        };
        let expr = parse::expression(text).filter(uses_item).ok_or_else(|| {
            Error::new(format!("write an expression of `item`, such as item.name or {EXAMPLE}"))
        })?;
        Ok(Self { text: text.to_owned(), expr })
    }
}

impl CustomKey {
    pub(in crate::refactor::convert) fn of(&self, item: &str) -> String {
        let uses =
            self.expr.references().into_iter().filter(|reference| reference.root() == Some("item"));
        let edits = uses.map(|reference| {
            Edit::new(reference.span.start..reference.span.start + "item".len(), item)
        });
        splice(&self.text, 0..self.text.len(), edits.collect())
            .unwrap_or_else(|_| self.text.clone())
    }

    pub(in crate::refactor::convert) fn as_string(&self, item: &str) -> String {
        if let Form::Template(_) = self.expr.form {
            self.of(item)
        } else {
            format!("tostring({})", self.of(item))
        }
    }
}
