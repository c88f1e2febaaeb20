//! Words what is wrong with a plan that creates what exists, or destroys what a new resource holds.

use indexmap::IndexMap;

use super::policy::allow;
use super::{Intent, Policy, VerifyInput};
use crate::address::Address;
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::graph::old_code::OldArguments;
use crate::importer::{Part, Regrouping, parts};
use crate::plan::{Action, Change};

/// A finding for each new resource that another object has inline.
pub(super) fn duplicates(
    input: VerifyInput<'_>,
    old: &OldArguments,
    intent: Option<&Intent<'_>>,
    policy: &Policy,
) -> Vec<Diagnostic> {
    let unimportable = intent.iter().flat_map(|intent| &intent.unimportable);
    let mut refusals: IndexMap<_, _> = unimportable.map(|(at, help)| (*at, help)).collect();
    let needs_import = |address: &Address, place: &str, help: &str| {
        let message = format!("{address} exists already,{place} and needs an import");
        Diagnostic::new(Code::NeedsImport, message).about(address).help(help)
    };
    let finding = |Part { new, holder, attribute, .. }: Part<'_>| {
        let help = refusals.shift_remove(&new.address).cloned().unwrap_or_else(|| {
            format!(
                "`tfmoved generate` seeks its id, or write the `import` block yourself; \
                 if its provider can create it a second time: --allow-destroy {}",
                new.address.shell_word()
            )
        });
        needs_import(&new.address, &format!(" as `{attribute}` of {},", holder.address), &help)
    };
    let is_at_stake = |Part { new, .. }: &Part<'_>| {
        !policy.allows(&new.address) && intent.is_none_or(|it| it.created.contains(&new.address))
    };
    let parts = parts(input.plan, input.files, old).into_iter();
    let mut findings: Vec<_> = parts.filter(is_at_stake).map(finding).collect();
    findings.extend(refusals.into_iter().map(|(address, help)| needs_import(address, "", help)));
    findings
}

/// For an object that goes, while other resources hold what it held.
pub(super) fn regrouping(old: &Change, found: &Regrouping<'_>) -> Diagnostic {
    let address = old.origin();
    let heirs = listed(found.heirs.iter().map(|(heir, _)| &heir.address));
    let created: Vec<&Address> = found.created().map(|heir| &heir.address).collect();
    let mut steps = Vec::new();
    if !found.uncovered.is_empty() {
        let lists = listed(found.uncovered.iter().map(|list| format!("`{list}`")));
        steps.push(format!(
            "no new resource has the rest of its {lists}, so first apply that removal in the old form"
        ));
    }
    let (code, message) = if old.action == Action::Delete {
        steps.push("it needs a `removed` block with `destroy = false`".into());
        (Code::Destroyed, format!("{address} would be destroyed, which undoes {heirs}"))
    } else if created.is_empty() {
        steps.push(allow(address));
        (Code::Forgotten, format!("{address} would be DROPPED, and only part of it is in {heirs}"))
    } else {
        (Code::NeedsImport, format!("what {address} holds exists already, and needs an import"))
    };
    if !created.is_empty() {
        steps.push(format!("add an `import` block for {}", listed(created)));
    }
    if found.uncovered.is_empty() {
        steps.push("`tfmoved generate` writes the blocks if it finds the ids".into());
    }
    Diagnostic::new(code, message).about(address).help(steps.join("; "))
}
