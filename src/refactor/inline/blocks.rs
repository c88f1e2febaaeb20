//! What each block takes over from the call, and what it is called next to the caller's own.

use std::sync::Arc;

use super::edits::InlineEdits;
use super::repetition::{MetaArgument, Repetition};
use super::translation::{NewBlockNames, Translation};
use super::variables::BoundVariables;
use crate::address::{Kind, Name, Path};
use crate::diagnostic::{Diagnostic, Reason};
use crate::edit::Edit;
use crate::refactor::Refusal;
use crate::refactor::additions::Additions;
use crate::refactor::boundary::names::{Names, is_generic, joined};
use crate::refactor::boundary::{Boundary, paths};
use crate::semantic::eval::Type;
use crate::semantic::{CollectionKind, Declaration, Module, type_of};
use crate::syntax::Block;
use crate::syntax::expr::BinaryOperator;
use crate::syntax::make::{self, Fragment};

/// A block keeps its label if that is free, and otherwise takes the call's with it.
pub(super) fn new_names(boundary: &Boundary<'_>) -> NewBlockNames {
    let (call, inner) = (&boundary.name.label, &boundary.inner.module);
    let mut taken = names_in_use(&boundary.outer.module, &boundary.name);
    let (clashing, free): (Vec<_>, Vec<_>) =
        inner.declarations().map(|block| block.name).partition(|name| taken.contains(name));
    let mut names: NewBlockNames = free.iter().map(|&name| (name.clone(), name.clone())).collect();
    taken.extend(free.into_iter().cloned());
    for old in clashing {
        let siblings =
            taken.iter().filter(|n| (n.kind, &n.type_name) == (old.kind, &old.type_name));
        let short = is_generic(&old.label).then(|| call.to_string());
        let wishes: Vec<_> = short.into_iter().chain([joined(call, &old.label)]).collect();
        let label = Names::new(siblings.map(|name| &*name.label)).take(&wishes);
        let new = Name::new(old.kind, &old.type_name, &label);
        taken.push(new.clone());
        names.insert(old.clone(), new);
    }
    names
}

/// The names that are declared, or that an older block moves or removes. One that went into the
/// call may come back.
fn names_in_use(module: &Module, call: &Arc<Name>) -> Vec<Arc<Name>> {
    let end = |block: &Block, end| block.body.value(end)?.as_path();
    let starts_at_call = |path: Path| path.first().is_some_and(|step| step.name == *call);
    let older = module.blocks("moved").chain(module.blocks("removed")).map(|(_, block)| block);
    let vacated = older.filter(|block| !end(block, "to").is_some_and(starts_at_call));
    let vacated = vacated.filter_map(|block| Some(end(block, "from")?.first()?.name.clone()));
    module.declarations().map(|block| block.name.clone()).chain(vacated).collect()
}

pub(super) fn rewrite(
    translation: &Translation<'_>,
    variables: &BoundVariables<'_>,
    edits: &mut InlineEdits<'_>,
) -> Result<(), Refusal> {
    let boundary = translation.boundary;
    let (outer, inner) = (&boundary.outer.module, &boundary.inner.module);
    for block in inner.declarations() {
        edits.excerpts.relabel(block, &translation.blocks[block.name]);
        if let Some((file, edit)) = paths::rebased(block, inner, outer) {
            edits.excerpts.edit(file, [edit]);
        }
        let (mut additions, mut lifecycle) = (Additions::default(), Additions::default());
        if block.name.kind != Kind::Action {
            additions.dependencies = boundary.dependencies();
        }
        match translation.repetition {
            Some(switch) if switch.by == MetaArgument::Enabled => {
                lifecycle.first.extend(put_behind(boundary, &switch.over, block, edits)?);
            }
            Some(repetition) => additions.first.extend(repeat(repetition, block, edits)?),
            None => {}
        }
        boundary.repoint_outwards(block, &mut edits.excerpts, &mut additions)?;
        lifecycle.last = preconditions(translation, variables, block, edits)?;
        match block.block.body.blocks("lifecycle").next() {
            Some(own) => edits.excerpts.edit(block.file, lifecycle.edits(block.file, own)),
            None if lifecycle.first.is_empty() && lifecycle.last.is_empty() => {}
            None => additions.last.push(make::block(
                "lifecycle",
                &[],
                [lifecycle.first, lifecycle.last].concat(),
            )),
        }
        edits.excerpts.edit(block.file, additions.edits(block.file, block.block));
    }
    for (file, removed) in inner.blocks("removed") {
        let start = removed.body.value("from").map(|from| from.span.start);
        edits.excerpts.edit(file, start.map(|at| Edit::new(at..at, format!("{}.", boundary.name))));
    }
    Ok(())
}

/// Repeats a block as the call was. Gives the argument that it gains, unless its own will do.
fn repeat(
    repetition: &Repetition,
    block: Declaration<'_>,
    edits: &mut InlineEdits<'_>,
) -> Result<Option<String>, Refusal> {
    let own = block.body.attribute("count").or(block.body.attribute("for_each"));
    let Some(((file, own), list)) = own.zip(repetition.list_of(block.name)) else {
        let name = if repetition.by == MetaArgument::Count { "count" } else { "for_each" };
        return Ok(Some(make::argument(name, &repetition.over)));
    };
    let over = edits.excerpts.value(file, &own.value)?;
    edits.definitions.define_local("", list, &repetition.instance_list(block, &over));
    let for_each = make::argument("for_each", &repetition.over_list(block, list));
    edits.excerpts.overwrite(file, Edit::new(own.span.clone(), for_each));
    Ok(None)
}

/// Switches a block with the call's `enabled`. Gives the setting that its `lifecycle` gains.
fn put_behind(
    boundary: &Boundary<'_>,
    switch: &Fragment,
    block: Declaration<'_>,
    edits: &mut InlineEdits<'_>,
) -> Result<Option<String>, Refusal> {
    let own = block.body.attribute("count").or(block.body.attribute("for_each"));
    let Some((file, own)) = own.or(block.body.lifecycle_attribute("enabled")) else {
        return Ok(Some(make::argument("enabled", switch)));
    };
    // A conditional would bring the values of an object to one type.
    let off = match (&*own.name, boundary.inner.module.collection_kind(&own.value)) {
        ("count", _) => make::name(0),
        ("enabled", _) => make::name(false),
        (_, Some(CollectionKind::Set)) => make::list([]),
        _ if matches!(type_of(boundary.inner, None, &own.value), Type::Map(_)) => make::object([]),
        _ => {
            let message = format!(
                "the for_each of {} cannot be put behind the switch of {}",
                block.name, boundary.name
            );
            let reason = Diagnostic::refusal(Reason::NoEquivalent, message)
                .at(file.locate(own.span.clone()));
            return Err(reason
                .help("make it a set, or a variable with the type of a map, first")
                .into());
        }
    };
    let value = make::conditional(switch, &edits.excerpts.value(file, &own.value)?, &off);
    edits.excerpts.overwrite(file, Edit::new(own.value.span.clone(), value.text()));
    Ok(None)
}

/// What a resource checks in the place of variables.
fn preconditions(
    translation: &Translation<'_>,
    variables: &BoundVariables<'_>,
    block: Declaration<'_>,
    edits: &mut InlineEdits<'_>,
) -> Result<Vec<String>, Refusal> {
    let mut preconditions = Vec::new();
    let hosted =
        variables.0.iter().filter(|(_, own)| own.host.is_some_and(|host| host.name == block.name));
    for (name, variable) in hosted {
        if variable.rejects_null {
            let value = variable.replacement.at(&translation.in_block(block.name))?;
            let condition = make::argument(
                "condition",
                &make::binary(&value, BinaryOperator::NotEq, &make::null()),
            );
            let message = make::argument(
                "error_message",
                &make::string(&format!("The {name} must not be null.")),
            );
            preconditions.push(make::block(
                "precondition",
                &[],
                [format!("{condition}\n{message}")],
            ));
        }
        for (file, validation) in variable.block.nested() {
            preconditions.push(format!(
                "precondition {{{}}}",
                edits.excerpts.text(file, validation.body.span.clone())?
            ));
        }
        let host = &translation.blocks[block.name];
        edits.change.done.push(format!("Made the checks of var.{name} preconditions of {host}"));
    }
    Ok(preconditions)
}
