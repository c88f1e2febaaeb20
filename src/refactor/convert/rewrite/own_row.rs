//! Inside a converted block: what was worked out from `count.index` is now in `each`.

use std::ops::Range;

use super::each_value::EachValue;
use super::site::{ExprSite, Pick};
use crate::refactor::convert::index::{Overrun, RowLayout, RowList, Rows};
use crate::semantic::{ModuleText, Snippet, Term, free_names};
use crate::syntax::expr::{BinaryOperator, Expr, Form};
use crate::syntax::make::{self, Fragment};

impl<'a> ExprSite<'a> {
    /// The list of the block's rows whose own item a read of `list` finds.
    pub(super) fn own_list(
        &self,
        list: &Snippet,
        index: &Term,
        overrun: Overrun,
    ) -> Option<&'a RowList> {
        let rows = self.own?.rows();
        let lists = match (&rows.layout, self.possible_lists(rows)) {
            (RowLayout::Sum, possible) if possible.len() == 1 => &rows.lists[possible],
            (RowLayout::Sum, _) => &[],
            _ => &rows.lists[..],
        };
        lists.iter().find(|own| own.list == *list && own.is_at(index, overrun))
    }

    pub(super) fn own_item(&self, pick: &Pick<'_>) -> Option<Fragment> {
        let own = self.own.filter(|_| self.has_own_index(pick.index))?;
        let (list, index) = (self.source.snippet(&pick.list), Term::of(self.source, pick.index));
        if let Some(list) = self.own_list(&list, &index, pick.overrun) {
            return own.item(list);
        }
        // The values of a map are in the order of its keys.
        let [map] = pick.list.call("values")? else { return None };
        let keys = Snippet::new(make::call("keys", [&self.source.text.fragment(map)]));
        let key = own.item(self.own_list(&keys, &index, pick.overrun)?)?;
        Some(self.code(map).index(&key))
    }

    pub(super) fn has_own_index(&self, expr: &Expr) -> bool {
        free_names(expr).iter().any(|name| name.is_count_index() && self.reference(name).is_some())
    }

    /// New code for `count.index`, or for arithmetic on it whose result the row holds.
    pub(super) fn in_own_terms(&self, expr: &Expr) -> Option<Fragment> {
        let own = self.own.filter(|_| self.has_own_index(expr))?;
        let rows = own.rows();
        match (&expr.form, &rows.layout) {
            (Form::Traversal(..), _) if expr.is_count_index() => {
                Some(own.each_value_as(EachValue::Index))
            }
            (Form::Binary(..) | Form::Call(..), RowLayout::Product) => {
                let term = Term::of(self.source, expr);
                let is_it = |list: &&RowList| list.is_range() && list.is_at(&term, Overrun::Fails);
                own.item(rows.lists.iter().find(is_it)?)
            }
            (Form::Binary(..), RowLayout::Sum) => {
                let lists = tested_lists(self.source, expr, rows)?;
                Some(test_of_kind(&own.row()?, rows, lists))
            }
            (Form::Conditional(parts), RowLayout::Sum) => {
                let is_directive = self.source.text.slice(expr.span.clone()).starts_with("%{");
                tested_lists(self.source, &parts[0], rows).filter(|_| !is_directive)?;
                let [then, otherwise] = self.assuming(&parts[0]);
                Some(then.code(&parts[1])).filter(|then| *then == otherwise.code(&parts[2]))
            }
            _ => None,
        }
    }

    /// The lists of a sum that the row can be from, given the conditionals around this place.
    fn possible_lists(&self, rows: &Rows) -> Range<usize> {
        let all = 0..rows.lists.len();
        let known = self.known.iter().filter(|_| rows.layout == RowLayout::Sum);
        known.fold(all.clone(), |possible, guard| {
            let allowed = match tested_lists(self.source, &guard.condition.written, rows) {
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

/// The lists of a sum for which a test such as `count.index < length(var.admins)` holds.
fn tested_lists(source: ModuleText<'_>, test: &Expr, rows: &Rows) -> Option<Range<usize>> {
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
    let first_above = rows.lists.iter().position(|list| list.position == from_limit)?;
    Some(if is_below { 0..first_above } else { first_above..rows.lists.len() })
}

fn test_of_kind(row: &Fragment, rows: &Rows, lists: Range<usize>) -> Fragment {
    let kinds = |wanted: bool| -> Vec<Fragment> {
        let chosen = rows.lists.iter().enumerate().filter(|(at, _)| lists.contains(at) == wanted);
        chosen.map(|(_, list)| make::string(&list.noun)).collect()
    };
    let kind = row.attribute("kind");
    match (&kinds(true)[..], &kinds(false)[..]) {
        ([only], _) => make::binary(&kind, BinaryOperator::Eq, only),
        (_, [other]) => make::binary(&kind, BinaryOperator::NotEq, other),
        (several, _) => make::call("contains", [&make::list(several), &kind]),
    }
}
