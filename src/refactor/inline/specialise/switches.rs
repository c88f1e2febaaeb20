//! A block whose switch is on for this call needs no `count = 1`, and its readers no `[0]`.

use std::sync::Arc;

use crate::address::Name;
use crate::edit::Edit;
use crate::refactor::boundary::{Boundary, Excerpts};
use crate::semantic::{Declaration, Definition, Module, Role, Subject, Usage};
use crate::syntax::expr::{Expr, Form};
use crate::syntax::make::{self, SourceText};

/// Writes `0` for their `count.index`. In a string it stays, since `${0}` is worse than the `count`.
pub(super) fn without_count_index(boundary: &Boundary<'_>, folded: &Module) -> Excerpts {
    let mut excerpts = Excerpts::default();
    for usage in switched_on(boundary, folded).flat_map(count_indexes) {
        if usage.scope.ancestors.last().is_none_or(|it| !matches!(it.form, Form::Template(_))) {
            excerpts.edit(usage.file, [Edit::new(usage.reference.expr.span.clone(), "0")]);
        }
    }
    excerpts
}

/// After that: the blocks that lose their `count`, and the edits.
pub(super) fn without_count(
    boundary: &Boundary<'_>,
    folded: &Module,
) -> (Vec<Arc<Name>>, Excerpts) {
    let (mut names, mut excerpts) = (Vec::new(), Excerpts::default());
    for block in switched_on(boundary, folded).filter(|it| count_indexes(*it).next().is_none()) {
        let mut readers = folded.usages(&Definition::Block(block.name.clone()));
        readers.retain(|it| {
            let is_order = it.role != Role::Value && it.reference.rest.is_empty();
            it.file.kind.is_planned() && it.role != Role::Moved && !is_order
        });
        let edits: Option<Vec<_>> = readers.iter().map(without_index).collect();
        let Some((edits, (file, count))) = edits.zip(block.body.attribute("count")) else {
            continue;
        };
        excerpts.remove(file, count.span.clone());
        readers.iter().zip(edits).for_each(|(reader, edit)| excerpts.edit(reader.file, [edit]));
        names.push(block.name.clone());
    }
    (names, excerpts)
}

/// An `import` or a test outside the module names the index, and so keeps it.
fn switched_on<'m>(
    boundary: &Boundary<'_>,
    folded: &'m Module,
) -> impl Iterator<Item = Declaration<'m>> {
    let original = &boundary.inner.module;
    let is_single = |block: Declaration<'_>| block.count().and_then(Expr::as_index) == Some(1);
    folded.declarations().filter(move |block| {
        is_single(*block)
            && !block.body.is_overridden()
            && original.declaration(block.name).is_some_and(|own| !is_single(own))
            && boundary.project.usages_from_outside(&original.dir, block.name).is_empty()
    })
}

fn count_indexes(block: Declaration<'_>) -> impl Iterator<Item = Usage<'_>> {
    block.usages().into_iter().filter(|usage| usage.reference.subject == Subject::CountIndex)
}

/// `None` for a reader that needs the list.
fn without_index(usage: &Usage<'_>) -> Option<Edit> {
    let (file, reference) = (usage.file, &usage.reference);
    let (first, rest) = reference.rest.split_first()?;
    if file.is_json() || usage.role.is_address() {
        return None;
    }
    if first.as_index().and_then(Expr::as_index) == Some(0) {
        return Some(Edit::new(first.span.clone(), ""));
    }
    let block = first.is_splat().then(|| make::name(file.source(&reference.span())))?;
    let item = rest.iter().try_fold(block, |item, it| Some(item.attribute(it.attribute()?)))?;
    match usage.scope.ancestors.last().copied() {
        Some(call) if call.call("one").is_some() => Some(Edit::new(call.span.clone(), item.text())),
        Some(call) if call.call("length").is_some() => None,
        parent => Some(SourceText::of(file).replace(reference.expr, parent, &make::list([&item]))),
    }
}
