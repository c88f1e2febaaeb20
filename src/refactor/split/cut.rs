//! Which root has what. A resource or a call is on one side. A variable, a local, a data source or
//! a provider is on each side that needs it.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexSet;

use super::Request;
use crate::address::{Kind, Name, Step};
use crate::diagnostic::{Diagnostic, Reason};
use crate::project::{Project, Root};
use crate::refactor::boundary::{holds_objects, providers};
use crate::refactor::extract::check_movable;
use crate::refactor::{Refusal, target};
use crate::semantic::{Declaration, Definition, Module, ProviderName, Usage, name_of};
use crate::syntax::expr::Expr;
use crate::syntax::{Block, File};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Old,
    New,
}

/// A read of an output through remote state, which becomes a plain reference.
pub(super) struct Joined<'c> {
    pub usage: Usage<'c>,
    pub output: &'c str,
    /// The position of the access that names the output.
    pub at: usize,
}

pub(super) struct Cut<'c> {
    pub project: &'c Project,
    pub module: &'c Module,
    pub old: &'c Root,
    pub existing: Option<&'c Root>,
    pub into: PathBuf,
    /// The blocks that were named.
    pub leaving: IndexSet<Arc<Name>>,
    /// Where the other root reads an output whose value is now its own.
    pub joined: Vec<Joined<'c>>,
    /// Where what leaves reads an output of the root that it goes to.
    pub arriving: Vec<Joined<'c>>,
    /// What each side has.
    sides: [IndexSet<Definition>; 2],
    /// By what they stand in. Checks, tests and settings are `None`, and stay.
    usages: HashMap<Option<Definition>, Vec<Usage<'c>>>,
}

impl<'c> Cut<'c> {
    pub(super) fn new(
        project: &'c Project,
        request: &Request,
        old: &'c Root,
        existing: Option<&'c Root>,
        into: PathBuf,
    ) -> Result<Self, Refusal> {
        let (config, module) = (project.config(), &project.config().module);
        let (leaving, joined, arriving, sides, usages) = Default::default();
        let mut cut =
            Self { project, module, old, existing, into, leaving, joined, arriving, sides, usages };
        for pattern in &request.blocks {
            for path in pattern.blocks(config)? {
                let block = target::find(config, &path)?.block;
                if path.len() > 1 || path.key().is_some() {
                    let message = format!("{path} is not a whole block of the root");
                    let help = "name a resource or a module call; `tfmoved mv` takes a block out of a module";
                    return Err(Diagnostic::refusal(Reason::BadRequest, message).help(help).into());
                }
                check_movable(config, block, &path)?;
                cut.leaving.insert(block.name.clone());
            }
        }
        for usage in module.all_usages() {
            let owner = cut.owner(usage.file, usage.top, &usage.attribute.name);
            cut.usages.entry(owner).or_default().push(usage);
        }
        cut.divide(request)?;
        cut.arrive()?;
        cut.check_one_way()?;
        Ok(cut)
    }

    /// What a top-level block defines, or belongs to. `attribute` tells one local from another.
    pub(super) fn owner(&self, file: &File, block: &Block, attribute: &str) -> Option<Definition> {
        let label = block.labels.first().map(|label| label.text.as_str().into());
        match block.keyword.as_str() {
            _ if !file.kind.is_planned() => None,
            "variable" => label.map(Definition::Variable),
            "output" => label.map(Definition::Output),
            "locals" => Some(Definition::Local(attribute.into())),
            "provider" => {
                let alias = block.body.value("alias").and_then(Expr::as_text).map(Into::into);
                label.map(|local_name| Definition::Provider(ProviderName { local_name, alias }))
            }
            "import" | "moved" => self.end_of(block).map(Definition::Block),
            _ => name_of(block).map(Definition::Block),
        }
    }

    /// The block that an `import` or a chain of `moved` blocks leads to.
    fn end_of(&self, block: &Block) -> Option<Arc<Name>> {
        let first = |block: &Block, end| {
            crate::semantic::Reference::of(block.body.value(end)?.bare())?.block().cloned()
        };
        let onwards = |name: &Arc<Name>| {
            let mut later = self.module.blocks("moved").map(|(_, block)| block);
            first(later.find(|block| first(block, "from").as_ref() == Some(name))?, "to")
        };
        let names = std::iter::successors(first(block, "to"), onwards);
        names
            .take(self.module.blocks("moved").count() + 1)
            .find(|name| self.module.declaration(name).is_some())
    }

    pub(super) fn imported(&self) -> Vec<Arc<Name>> {
        let is_own = |(_, block): &(_, &Block)| {
            block.body.value("to").and_then(Expr::root) != Some("module")
        };
        self.module
            .blocks("import")
            .filter(is_own)
            .filter_map(|(_, block)| self.end_of(block))
            .collect()
    }

    /// The side of a block that can be on only one.
    pub(super) fn side_of(&self, name: &Arc<Name>) -> Option<Side> {
        if self.leaving.contains(name) {
            Some(Side::New)
        } else {
            holds_objects(name).then_some(Side::Old)
        }
    }

    pub(super) fn has(&self, side: Side, definition: &Definition) -> bool {
        self.sides[side as usize].contains(definition)
    }

    /// Those in the code of a side.
    pub(super) fn usages(&self, side: Side) -> impl Iterator<Item = &Usage<'c>> {
        let owners = self.sides[side as usize].iter().cloned().map(Some);
        let owners = owners.chain((side == Side::Old).then_some(None));
        owners
            .filter_map(|owner| self.usages.get(&owner))
            .flatten()
            .filter(|it| !it.role.is_address() || it.file.is_test())
    }

    /// Those that name a block of the other side.
    pub(super) fn crossing(&self, side: Side) -> impl Iterator<Item = &Usage<'c>> {
        self.usages(side).filter(move |usage| {
            usage
                .reference
                .block()
                .and_then(|name| self.side_of(name))
                .is_some_and(|own| own != side)
        })
    }

    /// Some definitions with all that they need, up to the blocks that are on one side.
    fn with_needs(
        &self,
        starts: impl IntoIterator<Item = Option<Definition>>,
    ) -> IndexSet<Option<Definition>> {
        let mut found: IndexSet<_> = starts.into_iter().collect();
        let mut next = 0;
        while let Some(owner) = found.get_index(next).cloned() {
            let usages =
                self.usages.get(&owner).into_iter().flatten().filter(|it| !it.role.is_address());
            let is_shared = |own: &&Definition| !matches!(own, Definition::Block(name) if self.side_of(name).is_some());
            found.extend(
                usages
                    .filter_map(|it| it.reference.definition())
                    .filter(is_shared)
                    .cloned()
                    .map(Some),
            );
            if let Some(Definition::Block(name)) = &owner {
                let providers = self.module.declaration(name).map(|block| self.providers_of(block));
                found.extend(
                    providers.into_iter().flatten().map(|name| Some(Definition::Provider(name))),
                );
            }
            next += 1;
        }
        found
    }

    /// A call inherits the default configurations that its module may use.
    fn providers_of(&self, block: Declaration<'_>) -> Vec<ProviderName> {
        let mut names = providers::used_by(block);
        if block.name.kind == Kind::Module && names.is_empty() {
            let called =
                self.project.config().descend(&[Step { name: block.name.clone(), key: None }]);
            let modules = called.map(|called| called.modules()).unwrap_or_default();
            let inside = || modules.iter().flat_map(|(_, module)| module.declarations());
            let is_at_hand = called.is_some()
                && inside().all(|it| it.name.kind != Kind::Module || it.local_source().is_some());
            let required = self.module.required_providers().map(|(_, entry)| entry.name.as_str());
            let all = required.chain(self.module.providers().map(|(name, _)| &*name.local_name));
            let used = all.filter(|name| {
                !is_at_hand || inside().any(|it| it.provider().0.local_name == *name)
            });
            names.extend(used.map(|name| ProviderName { local_name: name.into(), alias: None }));
        }
        names
    }

    pub(super) fn add(&mut self, side: Side, starts: impl IntoIterator<Item = Option<Definition>>) {
        let all = self.with_needs(starts);
        self.sides[side as usize].extend(all.into_iter().flatten());
    }

    /// For what the other root has no more use for.
    pub(super) fn leave_behind(&mut self, definition: &Definition) {
        self.sides[Side::New as usize].shift_remove(definition);
    }

    pub(super) fn reads_leaving(&self, definition: &Definition) -> bool {
        let owners = self.with_needs([Some(definition.clone())]).into_iter();
        let owners = owners.filter(|owner| !matches!(owner, Some(Definition::Provider(_))));
        let mut usages = owners.filter_map(|owner| self.usages.get(&owner)).flatten();
        usages.any(|usage| usage.reference.block().is_some_and(|name| self.leaving.contains(name)))
    }

    fn divide(&mut self, request: &Request) -> Result<(), Refusal> {
        let module = self.module;
        let blocks = || module.declarations().map(|block| block.name.clone());
        for side in [Side::Old, Side::New] {
            let own: Vec<_> = blocks().filter(|name| self.side_of(name) == Some(side)).collect();
            self.add(side, own.into_iter().map(|name| Some(Definition::Block(name))));
        }
        // The old root needs its providers to forget the objects.
        let providers = module.providers().map(|(name, _)| Definition::Provider(name.clone()));
        let given = request.given.iter().map(|name| Definition::Variable(name.into()));
        self.add(Side::Old, providers.chain(given).map(Some).chain([None]));
        // OpenTofu lets the backend, of which a new root gets a copy, read variables and locals.
        let settings =
            self.usages.get(&None).into_iter().flatten().filter(|it| it.top.keyword == "terraform");
        let read: Vec<_> =
            settings.filter_map(|it| it.reference.definition().cloned()).map(Some).collect();
        self.add(
            Side::New,
            read.into_iter().filter(|_| self.existing.is_none()).collect::<Vec<_>>(),
        );
        self.divide_outputs()?;

        let locals = module.local_names().map(|name| Definition::Local(name.into()));
        let variables = module.variables().map(|(name, _)| Definition::Variable(name.into()));
        for unused in blocks().map(Definition::Block).chain(locals).chain(variables) {
            if !self.has(Side::Old, &unused) && !self.has(Side::New, &unused) {
                let side = if self.reads_leaving(&unused) { Side::New } else { Side::Old };
                self.add(side, [Some(unused)]);
            }
        }
        Ok(())
    }

    /// The configurations that the other root needs, whether a block declares them or not.
    pub(super) fn providers(&self) -> impl Iterator<Item = &ProviderName> {
        self.sides[Side::New as usize].iter().filter_map(|own| match own {
            Definition::Provider(name) => Some(name),
            _ => None,
        })
    }
}
