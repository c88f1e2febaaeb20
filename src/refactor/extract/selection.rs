//! What moves: the blocks that were named, and the locals that only they use.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::address::{Name, Path};
use crate::refactor::Refusal;
use crate::refactor::boundary::names::Names;
use crate::refactor::boundary::native_only;
use crate::refactor::target::{self, Target};
use crate::semantic::{Config, Declaration, Definition, Module, Usage, name_of};
use crate::syntax::File;

pub(super) struct Moving<'c> {
    pub block: Declaration<'c>,
    /// What it is called where it goes.
    pub name: Arc<Name>,
}

pub(super) struct Selection<'c> {
    /// Where they are now.
    pub module: &'c Module,
    pub blocks: IndexMap<Arc<Name>, Moving<'c>>,
    /// Each with the name that it gets.
    pub locals: IndexMap<&'c str, String>,
}

impl<'c> Selection<'c> {
    pub(super) fn new(
        config: &'c Config,
        pairs: &[(Path, Path)],
        destination: &Module,
    ) -> Result<Self, Refusal> {
        let mut selection =
            Self { module: &config.module, blocks: IndexMap::new(), locals: IndexMap::new() };
        for (from, to) in pairs {
            let Target { module, block } = target::find(config, from)?;
            let name = to.last().map_or(block.name, |step| &step.name).clone();
            let moving = Moving { block, name };
            moving.check(from, to, destination)?;
            selection.module = module;
            selection.blocks.insert(block.name.clone(), moving);
        }
        selection.add_locals(destination);
        Ok(selection)
    }

    fn add_locals(&mut self, destination: &Module) {
        let module = self.module;
        let mut names = Names::new(destination.local_names());
        // A local that goes can be the last user of another.
        while let Some(local) = module.local_names().find(|local| self.would_take(local)) {
            self.locals.insert(local, names.take(&[local.to_owned()]));
        }
    }

    fn would_take(&self, local: &str) -> bool {
        let is_plain = |(file, _): (&File, _)| !file.is_json() && !file.is_override();
        if self.locals.contains_key(local)
            || !self.module.local_in_file(local).is_some_and(is_plain)
        {
            return false;
        }
        let usages = self.module.usages(&Definition::Local(local.into()));
        !usages.is_empty() && usages.iter().all(|usage| self.carries(usage))
    }

    /// Whether a usage stands in something that moves.
    pub(super) fn carries(&self, usage: &Usage<'_>) -> bool {
        !usage.file.is_test()
            && match name_of(usage.top) {
                Some(name) => self.blocks.contains_key(&name),
                None => {
                    usage.top.keyword == "locals"
                        && self.locals.contains_key(&*usage.attribute.name)
                }
            }
    }

    /// What a definition is called where it goes. `None` if it stays.
    pub(super) fn renamed(&self, definition: &Definition) -> Option<Definition> {
        match definition {
            Definition::Block(name) => Some(Definition::Block(self.blocks.get(name)?.name.clone())),
            Definition::Local(name) => Some(Definition::Local(self.locals.get(&**name)?.into())),
            _ => None,
        }
    }
}

impl Moving<'_> {
    fn check(&self, from: &Path, to: &Path, destination: &Module) -> Result<(), Refusal> {
        let Self { block, name } = self;
        for (file, layer) in block.body.layers() {
            native_only(file, &layer.span, &block.name.to_string())?;
        }
        let is_top_level = block.file.body.blocks.iter().any(|top| top.span == block.block.span);
        let (message, help) = if from.key().is_some() || to.key().is_some() {
            (format!("{} can only move with all its instances", block.name), "leave the key out")
        } else if (name.kind, &name.type_name) != (block.name.kind, &block.name.type_name) {
            (format!("{from} and {to} are not of one type"), "keep the type, and change the label")
        } else if !is_top_level {
            (format!("{from} belongs to a check block"), "leave it out")
        } else if destination.declaration(name).is_some() {
            (format!("{to} exists already"), "give it another label on the way, with `tfmoved mv`")
        } else {
            return Ok(());
        };
        let location = block.file.locate(block.block.span.clone());
        Err(Refusal::reason(message).at(location).help(help).into())
    }
}
