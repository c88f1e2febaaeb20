//! One crossing of a module call, and the edits that its steps have made so far.

use std::sync::Arc;

use foldhash::HashMap;

use super::selection::Selection;
use crate::address::{Name, Path};
use crate::edit::Edit;
use crate::refactor::SourceChange;
use crate::refactor::additions::Additions;
use crate::refactor::boundary::{Boundary, Excerpts, NewDefinitions};
use crate::semantic::{Config, Definition, Usage};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    /// From the caller into the module.
    In,
    Out,
}

impl Direction {
    /// The module that is left, and the one that is entered.
    pub(super) fn sides<'c>(self, boundary: &Boundary<'c>) -> (&'c Config, &'c Config) {
        match self {
            Self::In => (boundary.outer, boundary.inner),
            Self::Out => (boundary.inner, boundary.outer),
        }
    }
}

pub(super) struct Transfer<'c> {
    pub boundary: &'c Boundary<'c>,
    pub direction: Direction,
    pub selection: &'c Selection<'c>,
    pub change: SourceChange,
    /// The edits to what moves.
    pub excerpts: Excerpts,
    /// What blocks of the module that is left gain, whether they move or stay.
    pub additions: HashMap<Arc<Name>, Additions>,
    /// Those of the module that is entered.
    pub definitions: NewDefinitions<'c>,
}

impl<'c> Transfer<'c> {
    pub(super) fn new(
        boundary: &'c Boundary<'c>,
        direction: Direction,
        selection: &'c Selection<'c>,
        definitions: NewDefinitions<'c>,
    ) -> Self {
        let (change, excerpts, additions) = Default::default();
        Self { boundary, direction, selection, change, excerpts, additions, definitions }
    }

    pub(super) fn sides(&self) -> (&'c Config, &'c Config) {
        self.direction.sides(self.boundary)
    }

    /// The way from the outer module to the one that is left.
    pub(super) fn origin(&self) -> Path {
        if self.direction == Direction::In { Path::default() } else { self.boundary.path() }
    }

    /// An edit to the module that is left, whether the usage moves or stays.
    pub(super) fn edit(&mut self, usage: &Usage<'_>, edits: impl IntoIterator<Item = Edit>) {
        if self.selection.carries(usage) {
            self.excerpts.edit(usage.file, edits);
        } else {
            self.change.edit(usage.file, edits);
        }
    }

    /// Lets a usage that moves follow a definition that moves too.
    pub(super) fn rename(&mut self, usage: &Usage<'_>, new: &Definition) {
        if usage.reference.definition() != Some(new) {
            self.excerpts.edit(usage.file, [Edit::new(usage.reference.span(), new.to_string())]);
        }
    }
}
