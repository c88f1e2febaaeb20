//! References to a converted block. It was a list in the order of its indexes and is now a map in
//! the order of its keys, so an index goes through its rows, and each use as a list spells the
//! old order out.

use super::Target;
use super::site::{Outcome, Pick, Site};
use crate::edit::Edit;
use crate::refactor::convert::index::{Overrun, Term};
use crate::refactor::convert::names::loop_variable;
use crate::refactor::convert::snippet::{arm, traversal, without_splat};
use crate::syntax::expr::{Access, Expr, Form, Loop};

impl Target<'_> {
    /// The instance that a row stands for.
    fn instance_of(&self, row: &str) -> String {
        format!("{}[{}]", self.keyed.counted.block.name, self.keyed.key.of(row))
    }
}

impl Site<'_> {
    pub(super) fn instance(&self, target: &Target<'_>, pick: &Pick<'_>) -> Outcome<String> {
        let key = self.key_at(target, pick.index, pick.overrun)?;
        Ok(format!("{}[{key}]", target.keyed.counted.block.name))
    }

    /// The key of the instance that had an index.
    pub(super) fn key_at(
        &self,
        target: &Target<'_>,
        index: &Expr,
        overrun: Overrun,
    ) -> Outcome<String> {
        if let Some(key) = self.key_without_index(target, index, overrun)? {
            return Ok(key);
        }
        let rows = &target.rows;
        let row = match (index.as_index(), overrun) {
            (Some(at @ 0), _) | (Some(at), Overrun::Fails) => format!("{rows}[{at}]"),
            (_, Overrun::Fails) => format!("{rows}[{}]", self.text(index)?),
            (_, Overrun::WrapsAround) => format!("element({rows}, {})", self.text(index)?),
        };
        Ok(target.keyed.key.of(&row))
    }

    /// The key, where the own row gives it, so that it no longer hangs on any order.
    fn key_without_index(
        &self,
        target: &Target<'_>,
        index: &Expr,
        overrun: Overrun,
    ) -> Outcome<Option<String>> {
        let Some(own) = self.own.filter(|_| self.has_own_index(index)) else { return Ok(None) };
        if let Form::Conditional(parts) = &index.bare().form {
            let sites = self.assuming(&parts[0]);
            let is_direct = |at: usize| {
                Ok(!self.has_own_index(&parts[at + 1])
                    || sites[at].key_without_index(target, &parts[at + 1], overrun)?.is_some())
            };
            if !(is_direct(0)? && is_direct(1)?) {
                return Ok(None);
            }
            let key = |at: usize| sites[at].key_at(target, &parts[at + 1], overrun);
            return Ok(Some(format!(
                "{} ? {} : {}",
                self.text(&parts[0])?,
                arm(&key(0)?),
                key(1)?
            )));
        }

        let (ours, theirs) = (own.target.keyed, target.keyed);
        let (index, their_count) =
            (Term::of(self.source, index), theirs.counted.count.term.core(&self.known));
        let is_as_long = their_count == ours.counted.count.term.core(&self.known);
        if index == Term::Index
            && ours.rows == theirs.rows
            && (overrun == Overrun::Fails || is_as_long)
        {
            let is_alike = ours.key == theirs.key;
            return Ok(if is_alike {
                Some("each.key".into())
            } else {
                own.row()?.map(|row| theirs.key.of(row))
            });
        }
        let wraps_like_list = |length: &Term| overrun == Overrun::Fails || their_count == length;
        let theirs_part = theirs
            .rows
            .only_part()
            .filter(|part| part.position == Term::Index && wraps_like_list(&part.length));
        let part = theirs_part.and_then(|part| self.own_part(&part.list, &index, overrun));
        match part {
            Some(_) if ours.rows.only_part().is_some() && ours.key == theirs.key => {
                Ok(Some("each.key".into()))
            }
            Some(part) => Ok(own.item(part)?.map(|item| theirs.key.of(&item))),
            None => Ok(None),
        }
    }

    /// New text for a use of all the instances: bare, with a splat, or for their number.
    pub(super) fn all_instances(&self, expr: &Expr) -> Outcome<Option<String>> {
        if let (Form::Call(..), Some([counted])) = (&expr.form, expr.call("length")) {
            let (base, accesses) = traversal(counted.bare());
            let target = self.whole_target(&without_splat(base, accesses).0);
            return Ok(target.map(|target| format!("length({})", target.keyed.counted.block.name)));
        }
        let Some((target, rest)) = self.target(expr) else { return Ok(None) };
        let (each, after) = Access::split_splat(rest).unwrap_or((&[], rest));
        let (each, after) = (self.accesses(each)?, self.accesses(after)?);
        let name = target.keyed.counted.block.name.to_string();
        let row =
            loop_variable(target.keyed.rows.noun(), &[&each, &name, &target.keyed.key.of("0")]);
        Ok(Some(format!(
            "[for {row} in {} : {}{each}]{after}",
            target.rows,
            target.instance_of(&row)
        )))
    }

    /// A loop over the instances runs over the rows, with the same indexes, and looks each up.
    pub(super) fn loop_over_instances(&self, parts: &Loop) -> Outcome<Option<Vec<Edit>>> {
        let Some(target) = self.whole_target(&parts.collection) else { return Ok(None) };
        let name = parts.value_name.as_str();
        let mut uses: Vec<&Expr> = parts.inside().flat_map(Expr::references).collect();
        uses.retain(|inner| inner.root() == Some(name));
        let ignores_order = parts.key_name.is_none() && parts.new_key.is_some() && !parts.groups;
        let hides_block =
            parts.names().any(|own| own == &*target.keyed.counted.block.name.type_name);

        let (mut inside, mut edits) = (self.clone(), Vec::new());
        if !ignores_order {
            // With several lookups, a loop over a list of the instances reads better.
            if uses.len() > 1 || hides_block {
                return Ok(None);
            }
            let lookup = |inner: &&Expr| {
                Edit::new(inner.span.start..inner.span.start + name.len(), target.instance_of(name))
            };
            inside.lookups.extend(uses.iter().map(lookup));
            edits.push(Edit::new(parts.collection.span.clone(), &target.rows));
        }
        for part in parts.inside() {
            edits.extend(inside.edits(part)?);
        }
        Ok(Some(edits))
    }
}
