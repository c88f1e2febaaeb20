//! Expressions that stand in no configuration file. Their spans are offsets in the text given.

use super::expr::Expr;
use super::native;

pub(crate) fn expression(text: &str) -> Option<Expr> {
    native::expression(text, &|at| at).ok()
}

/// The content of a template file.
pub(crate) fn template(text: &str) -> Option<Expr> {
    native::template(text, &|at| at).ok()
}
