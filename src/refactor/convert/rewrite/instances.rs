//! References to a converted block. It was a list in the order of its indexes and is now a map in
//! the order of its keys, so an index goes through its rows, and each use as a list spells the
//! old order out.

use super::site::{ExprSite, Pick, Replacements};
use super::{CountTarget, each_key};
use crate::refactor::convert::index::Overrun;
use crate::refactor::convert::names::loop_variable;
use crate::semantic::{Term, free_names};
use crate::syntax::expr::{Access, Expr, Form, Loop};
use crate::syntax::make::{self, For, Fragment};

impl CountTarget<'_> {
    fn name(&self) -> Fragment {
        make::name(self.converted.counted.block.name)
    }

    /// The instance that a row stands for.
    fn instance_of(&self, row: &Fragment) -> Fragment {
        self.name().index(&self.converted.key.of(row))
    }
}

impl ExprSite<'_> {
    pub(super) fn instance(&self, target: &CountTarget<'_>, pick: &Pick<'_>) -> Fragment {
        target.name().index(&self.key_at(target, pick.index, pick.overrun))
    }

    /// The key of the instance that had an index.
    pub(super) fn key_at(
        &self,
        target: &CountTarget<'_>,
        index: &Expr,
        overrun: Overrun,
    ) -> Fragment {
        self.key_without_index(target, index, overrun).unwrap_or_else(|| {
            let rows = &target.rows;
            target.converted.key.of(&match (index.as_index(), overrun) {
                (Some(at @ 0), _) | (Some(at), Overrun::Fails) => rows.index(&make::name(at)),
                (_, Overrun::Fails) => rows.index(&self.code(index)),
                (_, Overrun::WrapsAround) => make::call("element", [rows, &self.code(index)]),
            })
        })
    }

    /// The key, where the own row gives it, so that it no longer hangs on any order.
    fn key_without_index(
        &self,
        target: &CountTarget<'_>,
        index: &Expr,
        overrun: Overrun,
    ) -> Option<Fragment> {
        let own = self.own.filter(|_| self.has_own_index(index))?;
        if let Form::Conditional(parts) = &index.bare().form {
            let sites = self.assuming(&parts[0]);
            let key = |at: usize| match &parts[at + 1] {
                arm if self.has_own_index(arm) => sites[at].key_without_index(target, arm, overrun),
                arm => Some(sites[at].key_at(target, arm, overrun)),
            };
            let (then, otherwise) = (key(0)?, key(1)?);
            return Some(make::conditional(&self.code(&parts[0]), &then, &otherwise));
        }

        let (ours, theirs) = (own.target.converted, target.converted);
        let (index, their_count) =
            (Term::of(self.source, index), theirs.counted.count.term.core(&self.known));
        let is_as_long = their_count == ours.counted.count.term.core(&self.known);
        if index == Term::Index
            && ours.rows == theirs.rows
            && (overrun == Overrun::Fails || is_as_long)
        {
            return Some(if ours.key == theirs.key {
                each_key()
            } else {
                theirs.key.of(&own.row()?)
            });
        }
        let wraps_like_list = |length: &Term| overrun == Overrun::Fails || their_count == length;
        let their_list = theirs.rows.only_list();
        let their_list = their_list
            .filter(|list| list.position == Term::Index && wraps_like_list(&list.length))?;
        let list = self.own_list(&their_list.list, &index, overrun)?;
        let is_alike = ours.rows.only_list().is_some() && ours.key == theirs.key;
        Some(if is_alike { each_key() } else { theirs.key.of(&own.item(list)?) })
    }

    /// New code for a use of all the instances: bare, with a splat, or for their number.
    pub(super) fn all_instances(&self, expr: &Expr) -> Option<Fragment> {
        if let (Form::Call(..), Some([counted])) = (&expr.form, expr.call("length")) {
            let target = self.whole_target(&counted.bare().without_splat().0)?;
            return Some(make::call("length", [&target.name()]));
        }
        let (target, rest) = self.target(expr)?;
        let (each, after) = Access::split_splat(rest).unwrap_or((&[], rest));
        let item = |row: &Fragment| self.accessed(&target.instance_of(row), each);
        let row = loop_variable(target.converted.rows.noun(), [&item(&make::null())]);
        Some(self.accessed(&For::new(row.text(), &target.rows).list_in_line(&item(&row)), after))
    }

    /// A loop over the instances runs over the rows, with the same indexes, and looks each up.
    /// Gives whether it is such a loop.
    pub(super) fn add_loop_over_instances(&self, parts: &Loop, found: &mut Replacements) -> bool {
        let Some(target) = self.whole_target(&parts.collection) else { return false };
        let name = parts.value_name.as_str();
        let mut uses: Vec<&Expr> = parts.inside().flat_map(free_names).collect();
        uses.retain(|inner| inner.root() == Some(name));
        let instance = target.instance_of(&make::name(name));
        let is_hidden =
            |own: &str| loop_variable(own, [&target.instance_of(&make::null())]).text() != own;

        let mut inside = self.clone();
        if !parts.ignores_order() {
            // With several lookups, a loop over a list of the instances reads better.
            if uses.len() > 1 || parts.names().any(is_hidden) {
                return false;
            }
            inside
                .lookups
                .extend(uses.iter().map(|&used| (std::ptr::from_ref(used), instance.clone())));
            found.insert(&raw const parts.collection, target.rows.clone());
        }
        parts.inside().for_each(|part| inside.add_replacements(part, found));
        true
    }
}
