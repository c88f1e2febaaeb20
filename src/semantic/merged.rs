//! A block as the engine reads it: with the blocks of override files laid over it.

use crate::syntax::expr::{Expr, Form};
use crate::syntax::{Attribute, Block, File};

/// Where a block stands among the files of its module.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct BlockLocator {
    pub file: usize,
    pub block: usize,
    /// For a data source inside a `check` block.
    pub nested: Option<usize>,
}

impl BlockLocator {
    pub(super) fn find(self, files: &[File]) -> (&File, &Block) {
        let file = &files[self.file];
        let top = &file.body.blocks[self.block];
        (file, self.nested.map_or(top, |nested| &top.body.blocks[nested]))
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Merged<'m> {
    files: &'m [File],
    /// The block itself, then its overrides in the order of their files. Never empty.
    layers: &'m [BlockLocator],
}

impl<'m> Merged<'m> {
    pub(super) fn new(files: &'m [File], layers: &'m [BlockLocator]) -> Self {
        Self { files, layers }
    }

    /// The block that the overrides apply to.
    pub(crate) fn base(self) -> (&'m File, &'m Block) {
        self.layers[0].find(self.files)
    }

    /// The block itself, then its overrides.
    pub(crate) fn layers(self) -> impl DoubleEndedIterator<Item = (&'m File, &'m Block)> {
        self.layers.iter().map(move |position| position.find(self.files))
    }

    pub(crate) fn is_overridden(self) -> bool {
        self.layers.len() > 1
    }

    /// The attribute that counts, and the file that it stands in.
    pub(crate) fn attribute(self, name: &str) -> Option<(&'m File, &'m Attribute)> {
        self.layers().rev().find_map(|(file, block)| Some((file, block.body.attribute(name)?)))
    }

    pub(crate) fn value(self, name: &str) -> Option<&'m Expr> {
        self.attribute(name).map(|(_, attribute)| &attribute.value)
    }

    /// Whether a flag such as `sensitive` or `ephemeral` is set, or may be.
    pub(crate) fn is_on(self, flag: &str) -> bool {
        may_hold(self.value(flag))
    }

    /// Whether a variable takes null as it is, and does not fall back on its default.
    pub(crate) fn is_nullable(self) -> bool {
        self.value("nullable").is_none() || self.is_on("nullable")
    }

    /// The same as [`Self::is_on`] for a flag of `lifecycle`.
    pub(crate) fn is_on_in_lifecycle(self, flag: &str) -> bool {
        may_hold(self.lifecycle(flag))
    }

    /// The attributes that no override replaces.
    pub(crate) fn attributes(self) -> impl Iterator<Item = (&'m File, &'m Attribute)> {
        self.layers().enumerate().flat_map(move |(layer, (file, block))| {
            let counts = move |own: &&Attribute| !self.is_set_after(layer, &own.name);
            block.body.attributes.iter().filter(counts).map(move |own| (file, own))
        })
    }

    /// The nested blocks that no override replaces. One block in an override replaces all of its
    /// type, except `lifecycle`, which merges: ask [`Self::lifecycle`] for what it says.
    pub(crate) fn nested(self) -> impl Iterator<Item = (&'m File, &'m Block)> {
        self.layers().enumerate().flat_map(move |(layer, (file, block))| {
            let counts = move |own: &&Block| {
                own.keyword == "lifecycle" || !self.is_set_after(layer, own.fills())
            };
            block.body.blocks.iter().filter(counts).map(move |own| (file, own))
        })
    }

    /// A setting of `lifecycle`.
    pub(crate) fn lifecycle(self, setting: &str) -> Option<&'m Expr> {
        self.lifecycle_attribute(setting).map(|(_, attribute)| &attribute.value)
    }

    pub(crate) fn lifecycle_attribute(self, setting: &str) -> Option<(&'m File, &'m Attribute)> {
        self.layers().rev().find_map(|(file, block)| {
            let found =
                block.body.blocks("lifecycle").find_map(|own| own.body.attribute(setting))?;
            // To the engine, an empty list in an override is the same as none.
            let is_empty = matches!(&found.value.form, Form::List(items) if items.is_empty());
            (!is_empty).then_some((file, found))
        })
    }

    fn is_set_after(self, layer: usize, name: &str) -> bool {
        self.layers().skip(layer + 1).any(|(_, later)| {
            later.body.attribute(name).is_some()
                || later.body.blocks.iter().any(|block| block.fills() == name)
        })
    }
}

fn may_hold(flag: Option<&Expr>) -> bool {
    flag.is_some_and(|flag| flag.as_bool() != Some(false))
}
