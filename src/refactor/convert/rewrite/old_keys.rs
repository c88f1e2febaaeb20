//! A `for_each` that gets other keys. Whatever knew its instances by the old keys goes on doing so
//! through a local, and so keeps its values and its order.

use std::rc::Rc;

use super::site::ExprSite;
use super::{RekeyTarget, each_key};
use crate::semantic::Subject;
use crate::syntax::expr::{Expr, Form};
use crate::syntax::make::{self, Fragment};

impl<'a> ExprSite<'a> {
    /// The rekeyed block, if the expression is all of its instances and no more.
    pub(super) fn whole_rekeyed(&self, expr: &Expr) -> Option<&'a RekeyTarget<'a>> {
        let whole = self.reference(expr.bare()).filter(|whole| whole.rest.is_empty())?;
        self.rewriter.rekeyed(whole.block()?)
    }

    pub(super) fn is_own_key(&self, expr: &Expr) -> bool {
        self.rekeyed.is_some()
            && expr.exactly("each") == Some("key")
            && self.reference(expr.bare()).is_some()
    }

    /// Whether `each.key` names the same instance of a block as before.
    pub(super) fn shares_keys_with(&self, other: &RekeyTarget<'_>) -> bool {
        self.rekeyed.is_some_and(|own| Rc::ptr_eq(&own.block.family, &other.block.family))
    }

    /// New code for `each.key`, or for a reference to a rekeyed block.
    pub(super) fn by_old_keys(&self, expr: &Expr) -> Option<Fragment> {
        if let (Form::Call(..), Some([counted])) = (&expr.form, expr.call("length")) {
            return self.whole_rekeyed(counted).map(|_| self.source.text.fragment(expr));
        }
        let reference = self.reference(expr)?;
        if reference.subject == Subject::EachKey {
            let own = self.rekeyed?;
            let from_value = own.block.family.old_key.as_ref().filter(|_| !own.block.is_follower);
            let from_value = from_value.map(|key| ExprSite::apart(self.rewriter, key));
            return Some(from_value.unwrap_or_else(|| own.old_keys.index(&each_key())));
        }
        let target = self.rewriter.rekeyed(reference.block()?)?;
        let Some((first, rest)) =
            reference.rest.split_first().filter(|(first, _)| !first.is_splat())
        else {
            // A data source waits for the changes of a resource only if it names that itself.
            let all =
                if self.is_in_data_source { &target.by_old_key_value } else { &target.by_old_key };
            return Some(self.accessed(all, reference.rest));
        };
        let key = match first.as_index() {
            Some(key) if self.is_own_key(key) && self.shares_keys_with(target) => each_key(),
            Some(key) => target.new_keys.index(&self.code(key)),
            None => target.new_keys.index(&make::string(first.attribute()?)),
        };
        Some(self.accessed(&make::name(target.block.keys.block.name).index(&key), rest))
    }
}
