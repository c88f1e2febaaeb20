//! The provider configurations that a call has to pass for the blocks that move.

use std::collections::{BTreeMap, BTreeSet};

use super::transfer::{Direction, Transfer};
use crate::address::Kind;
use crate::diagnostic::{Diagnostic, Reason};
use crate::refactor::Refusal;
use crate::refactor::boundary::Requirements;
use crate::refactor::boundary::names::Names;
use crate::refactor::boundary::providers::{self, used_by};
use crate::semantic::{Declaration, ProviderName, Role};

/// Gives the `providers` argument of the call, if that needs one and has none.
pub(super) fn keep(
    transfer: &mut Transfer<'_>,
    required: &mut Requirements,
) -> Result<Option<String>, Refusal> {
    blocks(transfer).try_for_each(check_keyless)?;
    let from = transfer.sides().0;
    let used: BTreeSet<ProviderName> = blocks(transfer).flat_map(used_by).collect();
    let argument = match transfer.direction {
        Direction::In => pass_in(transfer, &used, required),
        Direction::Out => {
            for block in blocks(transfer) {
                let additions = transfer.additions.entry(block.name.clone()).or_default();
                transfer.boundary.repoint_outwards(block, &mut transfer.excerpts, additions)?;
            }
            for name in &used {
                required.add(&default_of(name));
            }
            None
        }
    };
    let layers = blocks(transfer).flat_map(|block| block.body.layers());
    let locals = transfer.selection.locals.keys().filter_map(|name| from.module.local(name));
    for expr in layers.flat_map(|(_, block)| block.body.expressions()).chain(locals) {
        required.add_functions(expr);
    }
    Ok(argument)
}

fn blocks<'c>(transfer: &Transfer<'c>) -> impl Iterator<Item = Declaration<'c>> + use<'c> {
    transfer.selection.blocks.values().map(|moving| moving.block)
}

fn pass_in(
    transfer: &mut Transfer<'_>,
    used: &BTreeSet<ProviderName>,
    required: &mut Requirements,
) -> Option<String> {
    let before = transfer.boundary.passed();
    let (mut passed, mut inside) = (before.clone(), BTreeMap::new());
    for outside in used.iter().filter(|name| name.local_name != "terraform") {
        let known = passed.iter().find(|(_, given)| **given == outside.to_string());
        let name = known.map(|(name, _)| name.clone());
        let name = name.unwrap_or_else(|| name_inside(transfer, outside, used, &passed));
        required.add(&if before.contains_key(&name) { default_of(&name) } else { name.clone() });
        passed.entry(name.clone()).or_insert(outside.to_string());
        inside.insert(outside, name);
    }
    let rename = |name: &ProviderName| inside.get(name).unwrap_or(name).to_string();
    for block in blocks(transfer) {
        let additions = transfer.additions.entry(block.name.clone()).or_default();
        providers::repoint(block, &rename, &mut transfer.excerpts, additions);
    }
    let is_inherited =
        |(name, given): (&ProviderName, &String)| name.alias.is_none() && name.local_name == given;
    match transfer.boundary.argument("providers") {
        Some((file, old)) if passed != before => {
            transfer.change.replace(file, old.span.clone(), providers::argument(passed.iter()));
            None
        }
        None if !passed.iter().all(is_inherited) => Some(providers::argument(passed.iter())),
        _ => None,
    }
}

/// A configuration is the module's default one if nothing else there needs that name.
fn name_inside(
    transfer: &Transfer<'_>,
    outside: &ProviderName,
    used: &BTreeSet<ProviderName>,
    passed: &BTreeMap<ProviderName, String>,
) -> ProviderName {
    let (default, inner) = (default_of(outside), &transfer.boundary.inner.module);
    let is_free = !passed.contains_key(&default) && inner.provider(&default).is_none();
    let is_alone = transfer.boundary.call.is_none()
        && used.iter().filter(|name| name.local_name == outside.local_name).count() == 1
        && blocks(transfer).all(|block| block.name.kind != Kind::Module);
    if is_free && (outside.alias.is_none() || is_alone) {
        return default;
    }
    let mut taken = Names::new(passed.keys().filter_map(|name| name.alias.as_deref()));
    let alias = taken.take(&[outside.alias.as_deref().unwrap_or("default").to_owned()]);
    ProviderName { alias: Some(alias.into()), ..default }
}

fn default_of(name: &ProviderName) -> ProviderName {
    ProviderName { local_name: name.local_name.clone(), alias: None }
}

/// OpenTofu passes a module one instance of a provider, and never all of them.
fn check_keyless(block: Declaration<'_>) -> Result<(), Refusal> {
    let mut usages = block.usages().into_iter();
    let keyed =
        usages.find(|usage| usage.role == Role::Provider && usage.reference.key().is_some());
    let Some(usage) = keyed else { return Ok(()) };
    let reason = Diagnostic::refusal(
        Reason::NoEquivalent,
        "a provider with for_each cannot be passed to a module as a whole",
    );
    let help = "write a module for one instance, call it with for_each, and run `tfmoved generate`";
    Err(reason.at(usage.file.locate(usage.reference.expr.span.clone())).help(help).into())
}
