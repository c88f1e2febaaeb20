//! Inside a converted block: what was worked out from `count.index` is now in `each`.

use std::ops::Range;

use super::Target;
use super::site::{Outcome, Pick, Site, Stop};
use crate::address::Quoted;
use crate::refactor::boundary::phrase::operand;
use crate::refactor::convert::index::{Layout, Overrun, Part, Rows, Term};
use crate::refactor::convert::snippet::{Snippet, Source};
use crate::syntax::expr::{BinaryOperator, Expr, Form};
use crate::syntax::parse;

/// What a block's `each.value` holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum EachValue {
    /// The block needs only `each.key`.
    Unused,
    Row,
    /// What `count.index` was.
    Index,
}

#[derive(Clone, Copy)]
pub(super) struct Own<'a> {
    pub target: &'a Target<'a>,
    pub each_value: EachValue,
}

impl<'a> Own<'a> {
    pub(super) fn rows(self) -> &'a Rows {
        &self.target.keyed.rows
    }

    /// `None` if `each.value` is the index, by which the code can go on reading the lists.
    pub(super) fn row(self) -> Outcome<Option<&'static str>> {
        match self.each_value {
            _ if self.target.keyed.is_keyed_by_itself() => Ok(Some("each.key")),
            EachValue::Unused => Err(Stop::NeedsMore),
            EachValue::Row => Ok(Some("each.value")),
            EachValue::Index => Ok(None),
        }
    }

    pub(super) fn item(self, part: &Part) -> Outcome<Option<String>> {
        Ok(self.row()?.map(|row| format!("{row}{}", self.rows().path_to(part))))
    }
}

impl<'a> Site<'a> {
    /// The part of the block's rows whose own item a read of `list` finds.
    pub(super) fn own_part(
        &self,
        list: &Snippet,
        index: &Term,
        overrun: Overrun,
    ) -> Option<&'a Part> {
        let rows = self.own?.rows();
        let parts = match (&rows.layout, self.possible_parts(rows)) {
            (Layout::Sum, possible) if possible.len() == 1 => &rows.parts[possible],
            (Layout::Sum, _) => &[],
            _ => &rows.parts[..],
        };
        parts.iter().find(|part| part.list == *list && part.is_at(index, overrun))
    }

    pub(super) fn own_item(&self, pick: &Pick<'_>) -> Outcome<Option<String>> {
        let Some(own) = self.own.filter(|_| self.has_own_index(pick.index)) else {
            return Ok(None);
        };
        let (list, index) = (self.source.snippet(&pick.list), Term::of(self.source, pick.index));
        if let Some(part) = self.own_part(&list, &index, pick.overrun) {
            return own.item(part);
        }
        // The values of a map are in the order of its keys.
        let Some([map]) = pick.list.call("values") else { return Ok(None) };
        let map = self.text(map)?;
        let part = self.own_part(&Snippet::composed(&format!("keys({map})")), &index, pick.overrun);
        let key = part.map(|part| own.item(part)).transpose()?.flatten();
        Ok(key.map(|key| format!("{}[{key}]", operand(&map))))
    }

    pub(super) fn has_own_index(&self, expr: &Expr) -> bool {
        expr.references().iter().any(|inner| inner.is_count_index() && self.is_reference(inner))
    }

    /// New text for `count.index`, or for arithmetic on it whose result the row holds.
    pub(super) fn in_own_terms(&self, expr: &Expr) -> Outcome<Option<String>> {
        let Some(own) = self.own.filter(|_| self.has_own_index(expr)) else { return Ok(None) };
        let rows = own.rows();
        match (&expr.form, &rows.layout) {
            (Form::Traversal(..), _) if expr.is_count_index() => match own.each_value {
                EachValue::Index => Ok(Some("each.value".into())),
                EachValue::Unused | EachValue::Row => Err(Stop::NeedsMore),
            },
            (Form::Binary(..) | Form::Call(..), Layout::Product) => {
                let term = Term::of(self.source, expr);
                let part = rows
                    .parts
                    .iter()
                    .find(|part| part.is_range() && part.is_at(&term, Overrun::Fails));
                part.map_or(Ok(None), |part| own.item(part))
            }
            (Form::Binary(..), Layout::Sum)
                if let Some(parts) = tested_parts(self.source, expr, rows) =>
            {
                Ok(own.row()?.map(|row| test_of_kind(row, rows, parts)))
            }
            (Form::Conditional(parts), Layout::Sum)
                if tested_parts(self.source, &parts[0], rows).is_some() =>
            {
                let [then, otherwise] = self.assuming(&parts[0]);
                let is_directive = self.source.native(expr.span.clone()).starts_with("%{");
                let (then, otherwise) = (then.text(&parts[1])?, otherwise.text(&parts[2])?);
                Ok((then == otherwise && !is_directive).then_some(then))
            }
            _ => Ok(None),
        }
    }

    /// The parts of a sum that the row can be from, given the conditionals around this place.
    fn possible_parts(&self, rows: &Rows) -> Range<usize> {
        let all = 0..rows.parts.len();
        self.known.iter().fold(all.clone(), |possible, guard| {
            let written = &*guard.condition.text;
            let test = parse::expression(written).filter(|_| rows.layout == Layout::Sum);
            let tested = test.and_then(|test| {
                tested_parts(Source::of_text(self.source.module, written), &test, rows)
            });
            let allowed = match tested {
                Some(tested) if guard.holds => tested,
                Some(tested) if tested.start == 0 => tested.end..all.end,
                Some(tested) => 0..tested.start,
                None => all.clone(),
            };
            let start = possible.start.max(allowed.start);
            start..possible.end.min(allowed.end).max(start)
        })
    }
}

/// The parts of a sum for which a test such as `count.index < length(var.admins)` holds.
fn tested_parts(source: Source<'_>, test: &Expr, rows: &Rows) -> Option<Range<usize>> {
    use BinaryOperator as Op;
    let Form::Binary(operator, sides) = &test.bare().form else { return None };
    let (is_below, limit) = match (sides.each_ref().map(|side| Term::of(source, side)), operator) {
        ([Term::Index, limit], Op::Less) | ([limit, Term::Index], Op::Greater) => (true, limit),
        ([Term::Index, limit], Op::GreaterEq) | ([limit, Term::Index], Op::LessEq) => {
            (false, limit)
        }
        _ => return None,
    };
    let from_limit = Term::Index.minus(limit);
    let first_above = rows.parts.iter().position(|part| part.position == from_limit)?;
    Some(if is_below { 0..first_above } else { first_above..rows.parts.len() })
}

fn test_of_kind(row: &str, rows: &Rows, parts: Range<usize>) -> String {
    let kinds = |wanted: bool| -> Vec<String> {
        let chosen = rows.parts.iter().enumerate().filter(|(at, _)| parts.contains(at) == wanted);
        chosen.map(|(_, part)| Quoted(&part.noun).to_string()).collect()
    };
    match (&kinds(true)[..], &kinds(false)[..]) {
        ([only], _) => format!("{row}.kind == {only}"),
        (_, [other]) => format!("{row}.kind != {other}"),
        (several, _) => format!("contains([{}], {row}.kind)", several.join(", ")),
    }
}
