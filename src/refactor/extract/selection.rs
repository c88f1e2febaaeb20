//! What moves: the blocks that were named, the actions that they trigger, and the locals that only
//! they use.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::address::{Name, Path};
use crate::diagnostic::{Diagnostic, Reason};
use crate::project::Project;
use crate::refactor::boundary::{
    NewDefinitions, check_fixed_source, check_supported, native_only, path_of,
};
use crate::refactor::{Refusal, target};
use crate::semantic::{Config, Declaration, Definition, Module, Reference, Role, Usage, name_of};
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
        project: &'c Project,
        pairs: &[(Path, Path)],
        (from, destination): (&'c Config, &Module),
        definitions: &mut NewDefinitions<'_>,
    ) -> Result<Self, Refusal> {
        let module = &from.module;
        let mut selection = Self { module, blocks: IndexMap::new(), locals: IndexMap::new() };
        for (old, new) in pairs {
            let block = target::find(project.config(), old)?.block;
            let moving =
                Moving { block, name: new.last().map_or(block.name, |step| &step.name).clone() };
            moving.check(from, (old, new))?;
            target::check_free(project, destination, new)?;
            selection.blocks.insert(block.name.clone(), moving);
        }
        for action in selection.triggered_actions() {
            let (moving, path) =
                (Moving { block: action, name: action.name.clone() }, path_of(action.name));
            moving.check(from, (&path, &path))?;
            target::check_free(project, destination, &path)?;
            selection.blocks.entry(action.name.clone()).or_insert(moving);
        }
        // A local that goes can be the last user of another.
        let locals: IndexSet<_> = module.local_names().collect();
        let mut open: BTreeSet<_> = (0..locals.len()).collect();
        while let Some(local) = open.pop_first().map(|position| locals[position]) {
            if selection.would_take(local) {
                selection.locals.insert(local, definitions.rename_local(local));
                let read = module.local(local).into_iter().flat_map(Reference::all_in);
                open.extend(
                    read.filter_map(|it| locals.get_index_of(it.expr.member_of("local")?.0)),
                );
            }
        }
        Ok(selection)
    }

    /// An action has to be in the module of the resources that trigger it.
    fn triggered_actions(&self) -> Vec<Declaration<'c>> {
        let usages = self.blocks.values().flat_map(|moving| moving.block.usages());
        let triggers = usages.filter(|usage| usage.role == Role::ActionTrigger);
        triggers.filter_map(|usage| self.module.declaration(usage.reference.block()?)).collect()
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
        usage.file.kind.is_planned()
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
    fn check(&self, config: &Config, (from, to): (&Path, &Path)) -> Result<(), Refusal> {
        let Self { block, name } = self;
        check_movable(config, *block, from)?;
        let (message, help) = if from.key().is_some() || to.key().is_some() {
            (format!("{} can only move with all its instances", block.name), "leave the key out")
        } else if (name.kind, &name.type_name) != (block.name.kind, &block.name.type_name) {
            (format!("{from} and {to} are not of one type"), "keep the type, and change the label")
        } else {
            return Ok(());
        };
        let location = block.file.locate(block.block.span.clone());
        Err(Diagnostic::refusal(Reason::BadRequest, message).at(location).help(help).into())
    }
}

/// Refuses a block that cannot leave its module, wherever it would go.
pub(in crate::refactor) fn check_movable(
    config: &Config,
    block: Declaration<'_>,
    path: &Path,
) -> Result<(), Refusal> {
    for (file, layer) in block.body.layers() {
        native_only(file, &layer.span, &block.name.to_string())?;
    }
    check_supported(config.unsupported_in(block), &format!("{path} cannot move"))?;
    check_fixed_source(block)?;
    if block.file.body.blocks.iter().any(|top| top.span == block.block.span) {
        return Ok(());
    }
    let reason =
        Diagnostic::refusal(Reason::BadRequest, format!("{path} belongs to a check block"));
    Err(reason.at(block.file.locate(block.block.span.clone())).help("leave it out").into())
}
