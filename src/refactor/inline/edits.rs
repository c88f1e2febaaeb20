//! What the steps of `inline` write to.

use crate::edit::Edit;
use crate::refactor::SourceChange;
use crate::refactor::boundary::{Boundary, Excerpts, NewDefinitions};
use crate::semantic::{Declaration, Usage};

pub(super) struct InlineEdits<'c> {
    call: Declaration<'c>,
    /// The module's own text, and the call's arguments.
    pub excerpts: Excerpts,
    pub definitions: NewDefinitions<'c>,
    pub change: SourceChange,
}

impl<'c> InlineEdits<'c> {
    pub(super) fn new(boundary: &'c Boundary<'c>, call: Declaration<'c>) -> Self {
        let definitions = NewDefinitions::new(boundary, &boundary.outer.module);
        Self { call, excerpts: Excerpts::default(), definitions, change: SourceChange::default() }
    }

    /// A call may read its own outputs.
    pub(super) fn is_in_call(&self, usage: &Usage<'_>) -> bool {
        std::ptr::eq(usage.top, self.call.block)
    }

    /// Edits a usage in the caller.
    pub(super) fn edit_reader(&mut self, usage: &Usage<'_>, edits: impl IntoIterator<Item = Edit>) {
        if self.is_in_call(usage) {
            self.excerpts.edit(usage.file, edits);
        } else {
            self.change.edit(usage.file, edits);
        }
    }
}
