//! HCL's native syntax: hcl-edit parses it, and [`stand_in`] makes up for what hcl-edit lacks.

mod literal;
mod lower;
mod stand_in;
#[cfg(test)]
mod tests;

use std::ops::Range;

use self::lower::Lowering;
pub(super) use self::stand_in::Mark;
use self::stand_in::{Goal, StandIn};
use super::expr::Expr;
use super::{Body, Problem};

/// A whole file: its body, and the spans of its comments.
pub(super) fn file(text: &str) -> Result<(Body, Vec<Range<usize>>), Problem> {
    let stand_in = StandIn::of(text, Goal::File)?;
    let parsed = hcl_edit::parser::parse_body(stand_in.text()).map_err(|e| stand_in.problem(&e))?;
    let body = Lowering { stand_in: &stand_in, place: &|at| at }.body(&parsed, 0..text.len());
    Ok((body, stand_in.comments))
}

/// What gives a file its layout, with the offset of each. `None` if a string or comment is open.
pub(super) fn marks(text: &str) -> Option<Vec<(Mark, usize)>> {
    stand_in::marks(text, Goal::File)
}

pub(super) fn expression_marks(text: &str) -> Option<Vec<(Mark, usize)>> {
    stand_in::marks(text, Goal::Expression)
}

/// `place` turns an offset in `text` into one in the file that `text` was decoded from.
pub(super) fn expression(text: &str, place: &dyn Fn(usize) -> usize) -> Result<Expr, Problem> {
    fragment(text, Goal::Expression, place)
}

/// Text that is a template from its first byte to its last, with no quotes around it.
pub(super) fn template(text: &str, place: &dyn Fn(usize) -> usize) -> Result<Expr, Problem> {
    fragment(text, Goal::Template, place)
}

fn fragment(text: &str, goal: Goal, place: &dyn Fn(usize) -> usize) -> Result<Expr, Problem> {
    let stand_in = StandIn::of(text, goal)?;
    let parsed = hcl_edit::parser::parse_expr(stand_in.text()).map_err(|e| stand_in.problem(&e))?;
    Ok(Lowering { stand_in: &stand_in, place }.expr(&parsed))
}
