//! Keeps secrets out of keys, which every plan, report and `moved` block shows.
//!
//! A value is secret if the code marks it, if the plan has it as a sensitive value, or if all that
//! the module does with it is to put it into sensitive attributes. `nonsensitive()` lifts all three.

use super::KeyExpr;
use crate::address::{Key, Path, Step};
use crate::refactor::convert::deployments::{Deployment, items};
use crate::semantic::eval::Value;
use crate::semantic::{Declaration, Sensitivity};
use crate::syntax::Attribute;
use crate::syntax::make::{self, For, Fragment};

/// An argument that is made from each item of a list, or from one field of each.
#[derive(Clone)]
pub(crate) struct FieldUse<'c> {
    /// From the row to what is read. Empty for the whole row.
    pub path: Vec<String>,
    pub block: Declaration<'c>,
    pub argument: &'c Attribute,
}

/// Whether the keys of some rows would show a secret.
pub(super) fn is_shown(
    deployment: &Deployment<'_>,
    rows: &Fragment,
    key: &KeyExpr,
    uses: &[FieldUse<'_>],
) -> bool {
    let all = |key: &KeyExpr| For::new("item", rows).list(key.code());
    let is_secret = |key: &KeyExpr| holds_secret(deployment, &deployment.value(&all(key)));
    let of_one = |key: &KeyExpr| key.of(&rows.index(&make::name(0)));
    let sensitivity = deployment.sensitivity(&of_one(key));
    let mut parts = key.guarded_parts();
    parts.retain(|part| deployment.sensitivity(&of_one(part)) != Sensitivity::Released);
    let is_secret_today = match sensitivity {
        Sensitivity::Sensitive => return true,
        Sensitivity::Released => parts.iter().any(is_secret),
        Sensitivity::Unmarked => is_secret(key),
    };
    // It may get there by way of other lists, where no use of it shows.
    let is_only_in_secret = |part: &KeyExpr| {
        let is_plain = |used: &FieldUse<'_>| {
            part.path().starts_with(&used.path) && used.is_hidden(deployment) == Some(false)
        };
        let is_held =
            |it: &Value| it.text().is_some_and(|text| deployment.baseline.secrets.hold(&text));
        items(&deployment.value(&all(part))).iter().any(is_held) && !uses.iter().any(is_plain)
    };
    is_secret_today
        || parts.iter().any(is_only_in_secret)
        || parts.iter().any(|part| is_only_used_in_secret(deployment, &part.path(), uses))
}

fn holds_secret(deployment: &Deployment<'_>, value: &Value) -> bool {
    match value {
        Value::List(items) => items.iter().any(|item| holds_secret(deployment, item)),
        Value::Map(map) => map.entries.values().any(|item| holds_secret(deployment, item)),
        _ => value.text().is_some_and(|text| deployment.baseline.secrets.hides_value(&text)),
    }
}

/// Whether some of a part of the rows goes into a sensitive attribute, and into no plain one.
fn is_only_used_in_secret(
    deployment: &Deployment<'_>,
    part: &[String],
    uses: &[FieldUse<'_>],
) -> bool {
    let overlaps =
        |used: &&FieldUse<'_>| used.path.starts_with(part) || part.starts_with(&used.path);
    let mut hidden =
        uses.iter().filter(overlaps).filter(|used| used.is_hidden(deployment) == Some(true));
    hidden.any(|hidden| {
        let secret = std::cmp::max_by_key(part, &hidden.path[..], |path| path.len());
        let mut others = uses.iter().filter(|other| secret.starts_with(&other.path));
        !others.any(|other| other.is_hidden(deployment) == Some(false))
    })
}

impl FieldUse<'_> {
    /// Whether the argument is sensitive in itself. `None` if that does not show, as when it is
    /// sensitive only for the sake of another value in it.
    fn is_hidden(&self, deployment: &Deployment<'_>) -> Option<bool> {
        let (baseline, module) = (deployment.baseline, &deployment.module);
        let key = baseline
            .evaluator
            .keys(module, self.block.name)
            .and_then(|keys| keys.into_iter().next());
        let step = Step { name: self.block.name.clone(), key: key.or(Some(Key::Index(0))) };
        let instance = Path::join(module, &[step]);
        if baseline
            .root
            .descend(&instance)
            .is_some_and(|called| called.module.is_sensitive(&self.argument.name))
        {
            return Some(true);
        }
        if baseline.root.sensitivity(module, &self.argument.value) == Sensitivity::Sensitive {
            return None;
        }
        let value = baseline.evaluator.evaluate_in(&self.argument.value, &instance);
        let is_hidden = holds_secret(deployment, &value);
        (is_hidden || value.is_known()).then_some(is_hidden)
    }
}
