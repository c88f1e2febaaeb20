//! Words what is wrong with a plan that creates what exists, or destroys what a new resource holds.

use super::Policy;
use super::policy::allow;
use crate::address::Address;
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::graph::old_code::OldArguments;
use crate::importer::{Part, Regrouping, parts};
use crate::plan::{Action, Change, Plan};
use crate::semantic::Config;

/// A finding for each new resource that another object has inline.
pub(crate) fn duplicates(
    plan: &Plan,
    files: Option<&Config>,
    old: &OldArguments,
    policy: &Policy,
) -> Vec<Diagnostic> {
    let finding = |Part { new, holder, attribute, .. }: Part<'_>| {
        let (address, holder) = (&new.address, &holder.address);
        let message =
            format!("{address} exists already, as `{attribute}` of {holder}, and needs an import");
        let help = format!(
            "`tfmoved generate` seeks its id, or write the `import` block yourself; \
             if its provider can create it a second time: --allow-destroy {}",
            address.shell_word()
        );
        Diagnostic::new(Code::NeedsImport, message).about(address).help(help)
    };
    let parts = parts(plan, files, old).into_iter();
    parts.filter(|part| !policy.allows(&part.new.address)).map(finding).collect()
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
