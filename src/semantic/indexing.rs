//! The collections that a counted block reads by its own index.

use super::{Declaration, Usage};
use crate::syntax::expr::{Access, Expr, Form};

/// One read such as `var.names[count.index]` or `element(local.zones, count.index % 3)`.
#[derive(Debug, Clone)]
pub(crate) struct Indexing<'m> {
    /// Of the `count.index` inside.
    pub usage: Usage<'m>,
    /// The traversal, or the call of `element`.
    pub read: &'m Expr,
    /// The collection is `base`, followed by `accesses`.
    pub base: &'m Expr,
    pub accesses: &'m [Access],
    /// The index, which holds `count.index`.
    pub index: &'m Expr,
}

impl<'m> Indexing<'m> {
    /// The innermost read whose index is computed from this use of `count.index`.
    pub(crate) fn around(usage: Usage<'m>) -> Option<Self> {
        let (read, base, accesses, index) = usage.enclosing().find_map(|(outer, part)| {
            let is_part = |index: &Expr| std::ptr::eq(index, part);
            match &outer.form {
                Form::Traversal(base, accesses) => {
                    let at = accesses.iter().position(|a| a.as_index().is_some_and(is_part))?;
                    Some((outer, &**base, &accesses[..at], part))
                }
                _ => match outer.call("element") {
                    Some([list, index]) if is_part(index) => Some((outer, list, &[][..], part)),
                    _ => None,
                },
            }
        })?;
        Some(Self { usage, read, base, accesses, index })
    }

    /// The collection as an expression of its own, with the span that it has in the file.
    pub(crate) fn collection(&self) -> Expr {
        self.base.followed_by(self.accesses)
    }
}

impl<'m> Declaration<'m> {
    pub(crate) fn indexed_by_count(self) -> Vec<Indexing<'m>> {
        let indexes = self.usages().into_iter().filter(Usage::is_count_index);
        indexes.filter_map(Indexing::around).collect()
    }
}
