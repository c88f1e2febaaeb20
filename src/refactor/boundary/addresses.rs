//! Addresses that reach into modules: the targets of `import` blocks and of tests.

use std::ops::Range;

use super::check_known;
use crate::address::Kind;
use crate::diagnostic::{Diagnostic, Reason};
use crate::refactor::{Refusal, SourceChange};
use crate::semantic::{Reference, Role, Usage};

/// From the first word of one step of an address to the label of another.
pub(crate) fn span_of_steps(
    reference: &Reference<'_>,
    steps: Range<usize>,
) -> Option<Range<usize>> {
    let (all, (_, accesses)) = (reference.steps(), reference.expr.reference()?);
    let ((first, label), (_, last_label)) = (all.get(steps.start)?, all.get(steps.end - 1)?);
    let words_before = if matches!(first.kind, Kind::Managed | Kind::Module) { 1 } else { 2 };
    let position = accesses.iter().position(|access| access.name_span == *label)?;
    let start = match position.checked_sub(words_before).filter(|_| steps.start > 0) {
        Some(word) => accesses[word].name_span.start,
        None => reference.expr.span.start,
    };
    Some(start..last_label.end)
}

pub(crate) fn out_of_reach(usage: &Usage<'_>) -> Refusal {
    let user = if usage.role == Role::ImportTarget { "import block" } else { "test" };
    let message = format!("this {user} names a block that it could no longer reach");
    let location = usage.file.locate(usage.reference.expr.span.clone());
    let help = format!("take that part out of the {user} first");
    Diagnostic::refusal(Reason::NoEquivalent, message).at(location).help(help).into()
}

/// Writes `address` in the place of `span`, which is `None` if the usage cannot follow its block.
pub(crate) fn readdress(
    change: &mut SourceChange,
    usage: &Usage<'_>,
    span: Option<Range<usize>>,
    address: &str,
) -> Result<(), Refusal> {
    check_known(usage)?;
    // The engine expects failures only of what the tested module declares itself.
    let Some(span) = span.filter(|_| usage.attribute.name != "expect_failures") else {
        return Err(out_of_reach(usage));
    };
    change.replace(usage.file, span, address);
    // The block names its provider itself, by a name that the `import` may not know.
    let provider = usage.top.body.attribute("provider").filter(|_| !usage.file.is_json());
    if let Some(provider) = provider.filter(|_| usage.role == Role::ImportTarget) {
        change.remove(usage.file, provider.span.clone());
    }
    Ok(())
}
