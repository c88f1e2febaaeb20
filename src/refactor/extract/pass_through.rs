//! A call that exists has variables and outputs already. A value that would only go through one
//! of them to come straight back is read where it is.

use indexmap::IndexMap;

use super::interface::is_plain;
use super::transfer::{Direction, Transfer};
use crate::address::{Kind, Step};
use crate::refactor::Refusal;
use crate::refactor::additions::Additions;
use crate::refactor::boundary::holds_objects;
use crate::refactor::boundary::substitution::{ValueAtUsages, replace_entry, substitute, tree};
use crate::refactor::text::with_comments;
use crate::semantic::{Definition, Demands, Merged, Role, Usage, Validation, name_of};
use crate::syntax::{Attribute, File};

/// A variable with its argument, or an output with its value.
struct PassThrough<'c> {
    block: Merged<'c>,
    value: (&'c File, &'c Attribute),
    /// On the other side of the call.
    readers: Vec<Usage<'c>>,
}

/// Deals with such usages of the module that is left, and gives back the others.
pub(super) fn bypass_interface<'c>(
    transfer: &mut Transfer<'c>,
    mut usages: Vec<Usage<'c>>,
) -> Result<Vec<Usage<'c>>, Refusal> {
    for pass_through in pass_throughs(transfer) {
        let is_inside = |usage: &Usage<'_>| std::ptr::eq(usage.attribute, pass_through.value.1);
        if is_needless(
            transfer,
            &pass_through,
            &usages.iter().filter(|usage| is_inside(usage)).collect::<Vec<_>>(),
        )? {
            let inside: Vec<_> = usages.extract_if(.., |usage| is_inside(usage)).collect();
            inline_pass_through(transfer, &pass_through, &inside)?;
        }
    }
    let awaited: Vec<_> =
        usages.extract_if(.., |usage| is_awaited_by_call(transfer, usage)).collect();
    keep_order_inside(transfer, &awaited);
    let others = read_directly(transfer, usages)?;
    if transfer.direction == Direction::Out {
        keep_order_outside(transfer);
        drop_unused_variables(transfer);
    }
    Ok(others)
}

/// Those that lead from the module that is left to the one that is entered.
fn pass_throughs<'c>(transfer: &Transfer<'c>) -> Vec<PassThrough<'c>> {
    let boundary = transfer.boundary;
    let (outer, inner) = (&boundary.outer.module, &boundary.inner.module);
    let variable = |(name, block): (&str, Merged<'c>)| {
        let (value, readers) =
            (boundary.argument(name)?, inner.usages(&Definition::Variable(name.into())));
        let is_plain = boundary.passes_unchanged(name)
            && !block.is_overridden()
            && block.nested().next().is_none();
        is_plain.then_some(PassThrough { block, value, readers })
    };
    let output = |name: &str| {
        let block = inner.output_block(name).filter(|block| is_plain(*block))?;
        let mut reads = outer.output_reads(boundary.call?);
        // Whoever takes the call as a whole needs every output.
        reads
            .retain(|read| read.name().map_or(read.usage.role == Role::Value, |read| read == name));
        let readers = reads
            .into_iter()
            .map(|read| read.usage.reference.rest.first()?.fixed_name().map(|_| read.usage));
        Some(PassThrough {
            block,
            value: block.attribute("value")?,
            readers: readers.collect::<Option<_>>()?,
        })
    };
    match transfer.direction {
        Direction::In => inner.variables().filter_map(variable).collect(),
        Direction::Out => inner.output_names().filter_map(output).collect(),
    }
}

/// How many accesses are a part of the name: none in `var.name`, and one in `module.name.output`.
fn taken(usage: &Usage<'_>) -> usize {
    usize::from(usage.reference.block().is_some())
}

/// True if everything that the argument or output refers to is moving, so the variable or output
/// can go.
fn is_needless(
    transfer: &Transfer<'_>,
    pass_through: &PassThrough<'_>,
    inside: &[&Usage<'_>],
) -> Result<bool, Refusal> {
    let moves = |usage: &&Usage<'_>| {
        usage.reference.definition().is_some_and(|own| transfer.selection.renamed(own).is_some())
    };
    let ((file, attribute), (from, to)) = (pass_through.value, transfer.sides());
    // A test may set the variable or read the output, here or from a caller.
    let is_tested = transfer.boundary.inner.module.files.iter().any(File::is_test)
        || !transfer.boundary.other_callers().is_empty();
    if inside.is_empty() || !inside.iter().all(moves) || is_tested {
        return Ok(false);
    }
    let (value, may_fail) =
        (&transfer.excerpts.value(file, &attribute.value)?, from.module.may_fail(&attribute.value));
    let usages: Vec<_> = pass_through.readers.iter().map(|usage| (usage, taken(usage))).collect();
    let is_unread = usages.is_empty() && !may_fail;
    Ok(is_unread || ValueAtUsages { value, may_fail, module: &to.module, usages }.fits_in_place())
}

fn inline_pass_through<'c>(
    transfer: &mut Transfer<'c>,
    pass_through: &PassThrough<'c>,
    inside: &[Usage<'c>],
) -> Result<(), Refusal> {
    for usage in inside {
        let new = usage.reference.definition().and_then(|own| transfer.selection.renamed(own));
        new.inspect(|new| transfer.rename(usage, new));
    }
    let (file, attribute) = pass_through.value;
    let value = transfer.excerpts.value(file, &attribute.value)?;
    for reader in &pass_through.readers {
        let edit = substitute(reader, taken(reader), &value)?;
        transfer.change.edit(reader.file, [edit.clone()]);
        // The reader may itself be the value of a pass-through in the other direction.
        transfer.excerpts.edit(reader.file, [edit]);
    }
    let argument = Some(pass_through.value).filter(|_| transfer.direction == Direction::In);
    remove(transfer, pass_through.block, argument);
    Ok(())
}

fn remove(transfer: &mut Transfer<'_>, block: Merged<'_>, argument: Option<(&File, &Attribute)>) {
    let blocks = block.layers().map(|(file, block)| (file, block.span.clone()));
    for (file, span) in blocks.chain(argument.map(|(file, own)| (file, own.span.clone()))) {
        transfer.change.remove(file, with_comments(file, span));
    }
}

/// Lets what moves read values in the place of the variables or outputs that it used to, and gives
/// back the other usages.
fn read_directly<'c>(
    transfer: &mut Transfer<'c>,
    usages: Vec<Usage<'c>>,
) -> Result<Vec<Usage<'c>>, Refusal> {
    let (boundary, inner) = (transfer.boundary, &transfer.boundary.inner.module);
    let (mut by_name, mut others) = (IndexMap::<String, Vec<_>>::new(), Vec::new());
    for usage in usages {
        let is_call =
            usage.reference.block() == Some(&boundary.name) && transfer.direction == Direction::In;
        let output = usage.reference.rest.first().and_then(|access| access.fixed_name());
        match usage.reference.definition() {
            _ if !transfer.selection.carries(&usage) => others.push(usage),
            Some(Definition::Variable(name)) if transfer.direction == Direction::Out => {
                by_name.entry(name.to_string()).or_default().push(usage);
            }
            _ if is_call && usage.role == Role::DependsOn && output.is_none() => {
                let blocks = inner.declarations().filter(|block| holds_objects(block.name));
                let blocks: Vec<_> = blocks.map(|block| block.name.to_string()).collect();
                transfer.edit(&usage, [replace_entry(&usage, &blocks)]);
            }
            _ if is_call
                && let Some(name) =
                    output.filter(|name| inner.output_block(name).is_some_and(is_plain)) =>
            {
                by_name.entry(name.to_owned()).or_default().push(usage);
            }
            _ => others.push(usage),
        }
    }
    let ((from, to), validation) = (transfer.sides(), Validation::of(boundary.outer));
    let (demands, origin) = (Demands::new(from), transfer.origin());
    for (name, usages) in &by_name {
        let text = |(file, own): (&File, &Attribute)| transfer.excerpts.value(file, &own.value);
        let mut value = match inner.output_block(name).and_then(|output| output.attribute("value"))
        {
            Some(output) if transfer.direction == Direction::In => text(output)?,
            _ => {
                let is_rejected = |usage: &Usage<'_>| {
                    let owner = name_of(usage.top).map(|name| Step { name, key: None });
                    validation
                        .failing_part(&origin, owner.as_ref(), &usage.attribute.value)
                        .is_some()
                };
                let given = boundary.argument(name).map(text).transpose()?;
                transfer.definitions.variable(
                    name,
                    given,
                    demands.of_usages(usages),
                    usages.iter().any(is_rejected),
                )?
            }
        };
        let (may_fail, readers) =
            (to.module.may_fail(&tree(&value)?), usages.iter().map(|usage| (usage, taken(usage))));
        if !(ValueAtUsages {
            value: &value,
            may_fail,
            module: &from.module,
            usages: readers.collect(),
        })
        .fits_in_place()
        {
            value = transfer.definitions.local(name, "", &value);
        }
        for usage in usages {
            transfer.edit(usage, [substitute(usage, taken(usage), &value)?]);
        }
    }
    Ok(others)
}

fn is_awaited_by_call(transfer: &Transfer<'_>, usage: &Usage<'_>) -> bool {
    usage.role == Role::DependsOn
        && transfer.boundary.call.is_some_and(|call| std::ptr::eq(call.block, usage.top))
        && usage.reference.block().is_some_and(|name| transfer.selection.blocks.contains_key(name))
}

/// A call cannot wait for what is inside it, so the blocks that it had do that themselves.
fn keep_order_inside(transfer: &mut Transfer<'_>, awaited: &[Usage<'_>]) {
    let Some(Usage { file, attribute: list, .. }) = awaited.first() else { return };
    if awaited.len() == list.value.children().len() {
        transfer.change.remove(file, list.span.clone());
    } else {
        transfer.change.edit(file, awaited.iter().map(|usage| replace_entry(usage, &[])));
    }
    let renamed = |usage: &Usage<'_>| transfer.selection.renamed(usage.reference.definition()?);
    let entries: Vec<_> = awaited.iter().filter_map(renamed).map(|new| new.to_string()).collect();
    for block in transfer
        .boundary
        .inner
        .module
        .declarations()
        .filter(|block| block.name.kind != Kind::Action)
    {
        let additions = Additions { dependencies: entries.clone(), ..Additions::default() };
        transfer.change.edit(block.file, additions.edits(block.file, block.block));
    }
}

/// Blocks that leave a module still wait for what it waits for, and are still waited for.
fn keep_order_outside(transfer: &mut Transfer<'_>) {
    let boundary = transfer.boundary;
    let mut entries = vec![boundary.name.to_string()];
    for (old, moving) in
        transfer.selection.blocks.iter().filter(|(old, _)| old.kind != Kind::Action)
    {
        transfer.additions.entry(old.clone()).or_default().dependencies = boundary.dependencies();
        entries.push(moving.name.to_string());
    }
    for read in boundary.call.into_iter().flat_map(|call| boundary.outer.module.output_reads(call))
    {
        if read.usage.role == Role::DependsOn && read.output.is_none() {
            transfer.change.edit(read.usage.file, [replace_entry(&read.usage, &entries)]);
        }
    }
}

/// One that rejects null stays for that, and so does one that a test may set.
fn drop_unused_variables(transfer: &mut Transfer<'_>) {
    let (boundary, inner) = (transfer.boundary, &transfer.boundary.inner.module);
    let is_tested = inner.files.iter().any(File::is_test) || !boundary.other_callers().is_empty();
    for (name, block) in inner.variables().filter(|_| !is_tested) {
        let usages = inner.usages(&Definition::Variable(name.into()));
        let is_check = !block.is_nullable() && block.value("default").is_none();
        if !usages.is_empty()
            && !is_check
            && usages.iter().all(|usage| transfer.selection.carries(usage))
        {
            remove(transfer, block, boundary.argument(name));
        }
    }
}
