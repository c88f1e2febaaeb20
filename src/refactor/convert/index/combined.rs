//! Counts that are products or sums, and so run through several lists.

use std::iter::zip;

use super::counted::{Counted, Read};
use super::infer::Inference;
use super::items::{ItemShape, ListItems, Repeats};
use super::rows::{RowLayout, RowList, Rows};
use crate::refactor::convert::names::last_name;
use crate::semantic::eval::Type;
use crate::semantic::{Operands, Snippet, Term};
use crate::syntax::make;

/// More lists than this have too many orders to try.
const MAX_PARTS: usize = 5;

impl<'a> Inference<'a, '_> {
    /// A product or a sum, with its lists in the order that the reads of the index agree with.
    pub(super) fn combined(&self, block: &'a Counted<'a>) -> Option<Rows> {
        let (layout, operands) = match block.count.core() {
            Term::Product(Operands(all)) => (RowLayout::Product, all),
            Term::Sum(Operands(all)) => (RowLayout::Sum, all),
            _ => return None,
        };
        let parts = operands.iter().map(|operand| self.operand(block, operand, &layout));
        let parts = distinctly_named(parts.collect::<Option<_>>()?);
        let reads: Vec<&Read<'_>> = self.siblings(block).flat_map(|own| &own.reads).collect();
        let agrees = |rows: &Rows| {
            let verdicts = rows.lists.iter().filter_map(|part| {
                let mut own =
                    reads.iter().filter(|read| read.length == *part.length.core(&[])).peekable();
                own.peek()?;
                Some(own.any(|read| part.is_at(&read.index, read.overrun)))
            });
            verdicts.reduce(|all, one| all && one) == Some(true)
        };
        let has_list = !block.count.core().measured().is_empty();
        let orders = if has_list && parts.len() <= MAX_PARTS { orders(parts) } else { Vec::new() };
        orders.into_iter().map(|parts| positioned(layout.clone(), parts)).find(agrees)
    }

    fn operand(&self, block: &Counted<'_>, operand: &Term, layout: &RowLayout) -> Option<RowList> {
        let times = match (operand.core(&[]), layout) {
            (Term::Length(measured), _) => {
                let list = self.as_list(block, measured)?;
                return Some(RowList::new(list.clone(), self.items(&list), operand.clone()));
            }
            (Term::Number(number), RowLayout::Product) => make::name(number),
            (Term::Other(number, _) | Term::OneOf(number, _), RowLayout::Product) => {
                number.code.clone()
            }
            _ => return None,
        };
        let items = ListItems { shape: ItemShape::Known(Type::Number), repeats: Repeats::Never };
        let part =
            RowList::new(Snippet::new(make::call("range", [&times])), items, operand.clone());
        Some(RowList { noun: "n".into(), ..part })
    }
}

fn positioned(layout: RowLayout, mut parts: Vec<RowList>) -> Rows {
    let lengths: Vec<Term> = parts.iter().map(|part| part.length.clone()).collect();
    for (at, part) in parts.iter_mut().enumerate() {
        let [before, after] = [&lengths[..at], &lengths[at + 1..]].map(<[_]>::to_vec);
        part.position = match layout {
            RowLayout::Sum => Term::Index.minus(Term::sum(before)),
            _ if at == 0 => Term::Index.divided_by(Term::product(after)),
            _ => Term::Index.divided_by(Term::product(after)).modulo(part.length.clone()),
        };
    }
    Rows { layout, lists: parts, is_sensitive: false }
}

/// `var.admin_users` and `var.guest_users` cannot both have items that are called `user`.
fn distinctly_named(mut parts: Vec<RowList>) -> Vec<RowList> {
    let is_shared = |parts: &[RowList], at: usize| {
        parts.iter().filter(|p| p.noun == parts[at].noun).count() > 1
    };
    let shared: Vec<bool> = (0..parts.len()).map(|at| is_shared(&parts, at)).collect();
    for (part, _) in zip(&mut parts, shared).filter(|(_, is_shared)| *is_shared) {
        let name = last_name(&part.list.written);
        if let Some((stem, _)) = name.as_deref().and_then(|name| name.rsplit_once('_')) {
            part.noun = format!("{stem}_{}", part.noun);
        }
    }
    for at in (0..parts.len()).rev() {
        if is_shared(&parts, at) {
            parts[at].noun += &(at + 1).to_string();
        }
    }
    parts
}

/// Every order of some items, the given one first.
fn orders<T: Clone>(items: Vec<T>) -> Vec<Vec<T>> {
    if items.len() < 2 {
        return vec![items];
    }
    let starting_with = |at: usize| {
        let mut rest = items.clone();
        let first = rest.remove(at);
        orders(rest).into_iter().map(move |rest| [vec![first.clone()], rest].concat())
    };
    (0..items.len()).flat_map(starting_with).collect()
}
