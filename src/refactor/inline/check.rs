//! What has no equal outside a module.

use std::ops::Range;

use crate::address::Kind;
use crate::diagnostic::{Diagnostic, Location, Reason};
use crate::refactor::Refusal;
use crate::refactor::boundary::{Boundary, check_fixed_source, native_only};
use crate::semantic::{Declaration, Merged, Role, Subject, Usage, name_of, reads_the_world};
use crate::syntax::expr::Expr;
use crate::syntax::{Block, File, display_path};

fn no_equivalent(message: impl Into<String>, file: &File, span: &Range<usize>) -> Diagnostic {
    Diagnostic::refusal(Reason::NoEquivalent, message).at(file.locate(span.clone()))
}

/// The module as it is written.
pub(super) fn module(boundary: &Boundary<'_>, call: Declaration<'_>) -> Result<(), Refusal> {
    let (outer, inner) = (&boundary.outer.module, &boundary.inner.module);
    for file in inner.files.iter().filter(|file| file.kind.is_planned()) {
        native_only(file, &(0..0), &format!("part of {}", call.name))?;
    }
    let mut preconditions = inner.blocks("output").flat_map(|(file, output)| {
        output.body.blocks("precondition").map(move |condition| (file, condition))
    });
    if let Some((file, condition)) = preconditions.next() {
        let reason =
            no_equivalent("the precondition of an output would be lost", file, &condition.span);
        return Err(reason.help("make it a precondition of a resource first, or delete it").into());
    }
    for (file, check) in inner.blocks("check") {
        let label = |block: &Block| block.labels.first().map(|label| label.text.clone());
        if outer.blocks("check").any(|(_, own)| label(own) == label(check)) {
            let reason =
                Diagnostic::refusal(Reason::NameTaken, "the caller has a check of this name");
            return Err(reason
                .at(file.locate(check.span.clone()))
                .help("rename one of them first")
                .into());
        }
    }
    // Only a variable or an output can make a value ephemeral, and this function tells.
    let outputs = inner.output_names().filter_map(|name| inner.output_block(name));
    let mut interface = inner.variables().map(|(_, variable)| variable).chain(outputs);
    let shows_mark = |usage: Usage<'_>| {
        usage.scope.ancestors.iter().any(|around| around.call("ephemeralasnull").is_some())
    };
    if let Some((file, block)) = interface.find(|own| own.is_on("ephemeral")).map(Merged::base)
        && inner.all_usages().chain(outer.all_usages()).any(shows_mark)
    {
        return Err(no_equivalent(
            "the value may no longer be ephemeral, which ephemeralasnull would show",
            file,
            &block.span,
        )
        .into());
    }
    Ok(())
}

/// The blocks that are left for this call.
pub(super) fn blocks(boundary: &Boundary<'_>, call: Declaration<'_>) -> Result<(), Refusal> {
    let inner = &boundary.inner.module;
    for block in inner.declarations() {
        check_fixed_source(block)?;
        if let Some(unknown) = boundary.inner.unsupported_in(block) {
            return Err(unknown.refusal(&format!("{} cannot be inlined", call.name)).into());
        }
    }
    if call.repetition().or(call.enabled()).is_none() {
        return Ok(());
    }
    for keyword in ["check", "import"] {
        if let Some((file, block)) = inner.blocks(keyword).next() {
            let message = format!(
                "this {keyword} block cannot come and go with the instances of {}",
                call.name
            );
            return Err(no_equivalent(message, file, &block.span)
                .help("move it out of the module first")
                .into());
        }
    }
    for block in inner.declarations() {
        let overrides = block.body.layers().skip(1).flat_map(|(_, layer)| &layer.body.attributes);
        let why = match () {
            () if overrides.into_iter().any(|own| matches!(&*own.name, "count" | "for_each")) => {
                "an override file repeats it"
            }
            () if call.repetition().is_some() && block.enabled().is_some() => "it has `enabled`",
            () if call.enabled().is_some() && block.name.kind == Kind::Action => {
                "an action has no `enabled`"
            }
            () => continue,
        };
        let message =
            format!("{} cannot take over the instances of {}: {why}", block.name, call.name);
        return Err(no_equivalent(message, block.file, &block.block.span).into());
    }
    let mut usages = inner
        .all_usages()
        .filter(|usage| usage.file.kind.is_planned() && call.repetition().is_some());
    usages.try_for_each(|usage| repeated_usage(boundary, call, &usage))
}

/// A block that repeats inside a call that repeats has its own key only in `each.value`.
fn repeated_usage(
    boundary: &Boundary<'_>,
    call: Declaration<'_>,
    usage: &Usage<'_>,
) -> Result<(), Refusal> {
    let inner = &boundary.inner.module;
    let repeats = |name: &_| {
        inner.declaration(name).and_then(Declaration::repetition).map(Expr::bare).is_some()
    };
    let (Some(user), named) = (name_of(usage.top), usage.reference.block()) else { return Ok(()) };
    let is_trigger = matches!(usage.role, Role::ReplaceTriggeredBy | Role::ActionTrigger);
    let is_own_key = matches!(usage.reference.subject, Subject::EachKey | Subject::CountIndex);
    let (reason, why) = match () {
        () if is_trigger && (repeats(&user) || named.is_some_and(|named| repeats(named))) => {
            (Reason::NoEquivalent, "a trigger takes only `each.key` or `count.index` for a key")
        }
        () if is_own_key && usage.runs_on_destroy() => {
            (Reason::NoEquivalent, "a provisioner that runs on destroy cannot read `each.value`")
        }
        () if reads_the_world(&user)
            && named.is_some_and(|named| named.kind == Kind::Managed)
            && !boundary.outer.module.is_switch(call) =>
        {
            (
                Reason::ReadTiming,
                "each would be read after a change to any instance of this resource",
            )
        }
        () => return Ok(()),
    };
    let message = format!("{user} cannot take over the instances of {}: {why}", call.name);
    Err(Diagnostic::refusal(reason, message).at(usage.file.locate(usage.reference.span())).into())
}

/// A refusal about the specialised module, pointing into the files as they are.
pub(super) fn located_in(original: &Boundary<'_>, Refusal(mut reasons): Refusal) -> Refusal {
    for reason in &mut reasons {
        let Some(Location { file, excerpt: (line, marked), .. }) = reason.location.as_deref()
        else {
            continue;
        };
        let Some(file) =
            original.inner.module.files.iter().find(|own| display_path(&own.path) == *file)
        else {
            continue;
        };
        let start = file.text.find(line.as_str()).map(|at| at + marked.start);
        let start = start.or_else(|| file.text.find(&line[marked.clone()]));
        reason.location = start.map(|start| file.locate(start..start + marked.len()).into());
    }
    Refusal(reasons)
}
