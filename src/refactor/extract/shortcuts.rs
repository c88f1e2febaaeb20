//! A call that exists has variables and outputs already. A value that would only go through one
//! of them to come straight back is read where it is.

use std::ops::Range;

use super::interface::is_plain;
use super::transfer::{Direction, Transfer};
use crate::edit::Edit;
use crate::refactor::Refusal;
use crate::refactor::boundary::{Additions, holds_objects, phrase};
use crate::refactor::text::with_comments;
use crate::semantic::{Definition, Merged, Role, Usage};
use crate::syntax::{Attribute, File};

/// A variable with its argument, or an output with its value.
struct Passage<'c> {
    block: Merged<'c>,
    value: (&'c File, &'c Attribute),
    /// On the other side of the call.
    readers: Vec<Usage<'c>>,
}

impl<'c> Transfer<'c> {
    /// Deals with such usages of the module that is left, and gives back the others.
    pub(super) fn take_shortcuts(
        &mut self,
        mut usages: Vec<Usage<'c>>,
    ) -> Result<Vec<Usage<'c>>, Refusal> {
        for passage in self.passages() {
            let is_inside = |usage: &Usage<'_>| std::ptr::eq(usage.attribute, passage.value.1);
            if self.is_needless(&passage, usages.iter().filter(|usage| is_inside(usage))) {
                let inside: Vec<_> = usages.extract_if(.., |usage| is_inside(usage)).collect();
                self.dissolve(&passage, &inside)?;
            }
        }
        let is_awaited = |usage: &mut Usage<'_>| self.is_awaited_by_call(usage);
        let awaited: Vec<_> = usages.extract_if(.., is_awaited).collect();
        self.keep_order_inside(&awaited);
        let mut others = Vec::new();
        for usage in usages {
            match self.read_directly(&usage)? {
                Some(edit) => self.edit(&usage, vec![edit]),
                None => others.push(usage),
            }
        }
        if self.direction == Direction::Out {
            self.keep_order_outside();
            self.drop_unused_variables();
        }
        Ok(others)
    }

    /// Those that lead from the module that is left to the one that is entered.
    fn passages(&self) -> Vec<Passage<'c>> {
        let (boundary, inner) = (self.boundary, &self.boundary.inner.module);
        let variable = |(name, block): (&str, Merged<'c>)| {
            let (file, argument) = boundary.argument(name)?;
            let readers = inner.usages(&Definition::Variable(name.into()));
            let is_plain = boundary.passes_unchanged(name, file.source(&argument.value.span));
            let is_plain = is_plain && !block.is_overridden() && block.nested().next().is_none();
            is_plain.then_some(Passage { block, value: (file, argument), readers })
        };
        let output = |name: &str| {
            let block = inner.output_block(name).filter(|block| is_plain(*block))?;
            let mut readers = self.usages_of_call();
            // Whoever takes the call as a whole needs every output.
            readers.retain(|usage| match usage.reference.attribute() {
                Some(read) => read == name,
                None => usage.role == Role::Value,
            });
            let is_named = readers.iter().all(|usage| usage.reference.attribute().is_some());
            is_named.then_some(Passage { block, value: block.attribute("value")?, readers })
        };
        match self.direction {
            Direction::In => inner.variables().filter_map(variable).collect(),
            Direction::Out => inner.output_names().filter_map(output).collect(),
        }
    }

    fn usages_of_call(&self) -> Vec<Usage<'c>> {
        let call = Definition::Block(self.boundary.name.clone());
        let mut usages = self.boundary.outer.module.usages(&call);
        usages.retain(|usage| !usage.role.is_address());
        usages
    }

    /// Whether all that a passage carries is going to its readers' side.
    fn is_needless<'u>(
        &self,
        passage: &Passage<'_>,
        inside: impl Iterator<Item = &'u Usage<'u>>,
    ) -> bool {
        let moves = |usage: &Usage<'_>| {
            usage.reference.definition().is_some_and(|own| self.selection.renamed(own).is_some())
        };
        let (file, attribute) = passage.value;
        let mut inside = inside.peekable();
        inside.peek().is_some()
            && inside.all(moves)
            && !file.source(&attribute.value.span).contains('\n')
            && passage.readers.iter().all(|reader| !reader.file.is_test())
    }

    fn dissolve(&mut self, passage: &Passage<'c>, inside: &[Usage<'c>]) -> Result<(), Refusal> {
        for usage in inside {
            let new = usage.reference.definition().and_then(|own| self.selection.renamed(own));
            new.inspect(|new| self.rename(usage, new));
        }
        let (file, attribute) = passage.value;
        let value = self.excerpts.text(file, attribute.value.span.clone())?;
        for reader in &passage.readers {
            let edit = phrase::substitute(reader, span_read(reader), &value)?;
            self.change.edit(reader.file, [edit.clone()]);
            // The reader may itself be the value of a passage in the other direction.
            self.excerpts.edit(reader.file, [edit]);
        }
        self.remove(passage.block, Some(passage.value).filter(|_| self.direction == Direction::In));
        Ok(())
    }

    fn remove(&mut self, block: Merged<'_>, argument: Option<(&File, &Attribute)>) {
        let blocks = block.layers().map(|(file, block)| (file, block.span.clone()));
        for (file, span) in blocks.chain(argument.map(|(file, own)| (file, own.span.clone()))) {
            self.change.remove(file, with_comments(file, span));
        }
    }

    /// What a block that moves reads in place of the variable or output that it used to.
    fn read_directly(&self, usage: &Usage<'c>) -> Result<Option<Edit>, Refusal> {
        let (boundary, inner) = (self.boundary, &self.boundary.inner.module);
        let text =
            |(file, own): (&File, &Attribute)| self.excerpts.text(file, own.value.span.clone());
        let value = match (self.direction, usage.reference.definition()) {
            _ if !self.selection.carries(usage) => None,
            (Direction::Out, Some(Definition::Variable(name))) => {
                let given = boundary.argument(name).map(text).transpose()?;
                Some(boundary.value_of(name, given.as_deref())?)
            }
            (Direction::In, Some(Definition::Block(name))) if *name == boundary.name => {
                if usage.role == Role::DependsOn && usage.reference.rest.is_empty() {
                    let blocks = inner.declarations().filter(|block| holds_objects(block.name));
                    let blocks: Vec<_> = blocks.map(|block| block.name.to_string()).collect();
                    return Ok(Some(phrase::replace_entry(usage, &blocks)));
                }
                let output = usage.reference.attribute().and_then(|name| inner.output_block(name));
                let value =
                    output.filter(|own| is_plain(*own)).and_then(|own| own.attribute("value"));
                value.map(text).transpose()?
            }
            _ => None,
        };
        value
            .map(|value| phrase::substitute(usage, span_read(usage), &phrase::closed(&value)))
            .transpose()
    }

    fn is_awaited_by_call(&self, usage: &Usage<'_>) -> bool {
        usage.role == Role::DependsOn
            && self.boundary.call.is_some_and(|call| std::ptr::eq(call.block, usage.top))
            && usage.reference.block().is_some_and(|name| self.selection.blocks.contains_key(name))
    }

    /// A call cannot wait for what is inside it, so the blocks that it had do that themselves.
    fn keep_order_inside(&mut self, awaited: &[Usage<'_>]) {
        let Some(Usage { file, attribute: list, .. }) = awaited.first() else { return };
        if awaited.len() == list.value.children().len() {
            self.change.remove(file, list.span.clone());
        } else {
            self.change.edit(file, awaited.iter().map(|usage| phrase::replace_entry(usage, &[])));
        }
        let renamed = |usage: &Usage<'_>| self.selection.renamed(usage.reference.definition()?);
        let entries: Vec<_> =
            awaited.iter().filter_map(renamed).map(|new| new.to_string()).collect();
        for block in self.boundary.inner.module.declarations() {
            let additions = Additions { dependencies: entries.clone(), ..Additions::default() };
            self.change.edit(block.file, additions.edits(block.file, block.block));
        }
    }

    /// Blocks that leave a module still wait for what it waits for, and are still waited for.
    fn keep_order_outside(&mut self) {
        let mut entries = vec![self.boundary.name.to_string()];
        for (old, moving) in &self.selection.blocks {
            self.additions.entry(old.clone()).or_default().dependencies =
                self.boundary.dependencies();
            entries.push(moving.name.to_string());
        }
        for usage in self.usages_of_call() {
            if usage.role == Role::DependsOn && usage.reference.rest.is_empty() {
                self.change.edit(usage.file, [phrase::replace_entry(&usage, &entries)]);
            }
        }
    }

    fn drop_unused_variables(&mut self) {
        let inner = &self.boundary.inner.module;
        for (name, block) in inner.variables() {
            let usages = inner.usages(&Definition::Variable(name.into()));
            if !usages.is_empty() && usages.iter().all(|usage| self.selection.carries(usage)) {
                self.remove(block, self.boundary.argument(name));
            }
        }
    }
}

/// `var.name`, or `module.name.output`.
fn span_read(usage: &Usage<'_>) -> Range<usize> {
    let span = usage.reference.span();
    let output = usage.reference.rest.first().filter(|_| usage.reference.block().is_some());
    span.start..output.map_or(span.end, |output| output.span.end)
}
