//! `depends_on`, `replace_triggered_by` and the `actions` of a trigger. Only a fixed key or
//! `each.key` may stand there, so a key cannot be looked up.

use super::site::ExprSite;
use super::{Rewritten, Unconvertible, each_key};
use crate::edit::Edit;
use crate::refactor::convert::index::Overrun;
use crate::semantic::{Role, Usage};

pub(super) fn is_entry(usage: &Usage<'_>) -> bool {
    matches!(usage.role, Role::DependsOn | Role::ReplaceTriggeredBy | Role::ActionTrigger)
}

/// `usages` are those of one such argument.
pub(super) fn edits(site: &ExprSite<'_>, usages: &[&Usage<'_>]) -> Rewritten<Vec<Edit>> {
    let mut edits = Vec::new();
    for usage in usages.iter().filter(|usage| is_entry(usage)) {
        let reference = &usage.reference;
        let Some(access) = reference.rest.first() else { continue };
        let index = access.as_index();
        let refuse =
            |keys| Unconvertible::new(keys, usage, "only a fixed key or each.key may stand here");
        let Some((name, keys)) =
            reference.block().and_then(|name| Some((name, site.rewriter.keys_of(name)?)))
        else {
            let is_own = |index| site.has_own_index(index) || site.is_own_key(index);
            match site.rewriter.owner(usage).filter(|_| index.is_some_and(is_own)) {
                Some(own) => return Err(refuse(own)),
                None => continue,
            }
        };
        let is_own_key = |index| match (site.rewriter.target(name), site.rewriter.rekeyed(name)) {
            (Some(target), _) => site.key_at(target, index, Overrun::Fails) == each_key(),
            (_, target) => {
                site.is_own_key(index) && target.is_some_and(|it| site.shares_keys_with(it))
            }
        };
        let key = match keys.old_key(access) {
            // A dependency on one instance has always been one on the whole block.
            _ if usage.role == Role::DependsOn && reference.rest.len() == 1 => Some(String::new()),
            Some(old) => keys.everywhere(&old).map(ToString::to_string),
            None => index.is_some_and(is_own_key).then(|| format!("[{}]", each_key())),
        };
        edits.push(Edit::new(access.span.clone(), key.ok_or_else(|| refuse(keys))?));
    }
    Ok(edits)
}
