//! Who calls a module, and where other modules name its blocks: in addresses, and in tests.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::{Project, Tree, View};
use crate::address::{Name, Step};
use crate::semantic::{Config, Declaration, Module, Usage, source_dir, tested_module, usages_in};
use crate::syntax::{Block, File};

/// A block's name, in a file of another module.
#[derive(Debug, Clone)]
pub(crate) struct OutsideUsage<'p> {
    pub usage: Usage<'p>,
    /// Which of the reference's steps it is.
    pub step: usize,
    pub label_span: Range<usize>,
}

/// Something that runs the code of a module.
#[derive(Clone, Copy)]
pub(crate) enum Caller<'p> {
    Call {
        module: &'p Module,
        call: Declaration<'p>,
    },
    /// `run "x" { module { source = "./it" } }`
    Test {
        file: &'p File,
    },
    /// The folder of a Terragrunt unit that has it as its source.
    Unit(&'p Path),
}

/// By the folder of a module and a name in it, the blocks of other modules that use that name.
pub(super) type Index = HashMap<PathBuf, HashMap<Arc<Name>, IndexSet<BlockPosition>>>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct BlockPosition {
    view: usize,
    file: usize,
    block: usize,
}

type Visit<'v, 'p> = &'v mut dyn FnMut(&Path, &Arc<Name>, OutsideUsage<'p>);

impl Project {
    /// Everything in the repository that runs the module in `dir`, each once.
    pub(crate) fn callers(&self, dir: &Path) -> Vec<Caller<'_>> {
        let mut calls = self.calls_of(dir);
        let mut seen = HashSet::default();
        calls.retain(|(module, call)| seen.insert((&module.dir, call.name)));
        let mut callers: Vec<_> =
            calls.into_iter().map(|(module, call)| Caller::Call { module, call }).collect();
        for module in self.views().iter().map(|view| &view.config.module) {
            let leads_there = |source: &str| self.source_dir(module, source) == dir;
            let runs_it =
                |file: &&File| file.body.blocks.iter().filter_map(tested_module).any(leads_there);
            callers.extend(module.files.iter().filter(runs_it).map(|file| Caller::Test { file }));
        }
        let units = self.units().iter().filter(|(_, unit)| unit.local_source() == Some(dir));
        callers.extend(units.map(|(unit, _)| Caller::Unit(unit)));
        callers
    }

    /// The calls of the module in `dir`, once for each way in which their own module is read.
    pub(crate) fn calls_of(&self, dir: &Path) -> Vec<(&Module, Declaration<'_>)> {
        let modules = self.views().iter().map(|view| &view.config.module);
        let blocks =
            modules.flat_map(|module| module.declarations().map(move |call| (module, call)));
        let leads_there = |(module, call): &(&Module, Declaration<'_>)| {
            call.local_source().is_some_and(|source| self.source_dir(module, source) == dir)
        };
        blocks.filter(leads_there).collect()
    }

    /// The configurations at which the addresses in a top-level block of `own` start.
    pub(crate) fn tested_by<'p>(
        &'p self,
        own: &'p Config,
        file: &'p File,
        block: &'p Block,
    ) -> Vec<&'p Config> {
        let tested = |block| self.view(&self.source_dir(&own.module, tested_module(block)?));
        match (tested_module(block), block.keyword.as_str()) {
            (Some(_), _) => Vec::from_iter(tested(block).map(|view| &*view.config)),
            // An override outside a `run` holds for every run of its file.
            (None, keyword) if file.is_test() && keyword != "run" => {
                let others = file.body.blocks.iter().filter_map(tested);
                others.map(|view| &*view.config).chain([own]).collect()
            }
            (None, _) => vec![own],
        }
    }

    /// How a report names a caller.
    pub(crate) fn describe(&self, caller: Caller<'_>) -> impl fmt::Display + use<> {
        let name = |path: &Path| self.origin().name(path);
        match caller {
            Caller::Call { module, call } if module.dir == self.config().module.dir => {
                call.name.to_string()
            }
            Caller::Call { module, call } => format!("{} in {}", call.name, name(&module.dir)),
            Caller::Test { file } => format!("the test {}", name(&file.path)),
            Caller::Unit(dir) => format!("the unit {}", name(dir)),
        }
    }

    /// The folder that a local `source` in a module leads to.
    pub(crate) fn source_dir(&self, module: &Module, source: &str) -> PathBuf {
        self.files.real_dir(source_dir(&module.dir, source))
    }

    /// The usages of a block of the module in `dir` that [`Module::usages`] cannot see, such as
    /// `to = module.store.aws_s3_bucket.logs` in the `import` block of any root.
    pub(crate) fn usages_from_outside(&self, dir: &Path, name: &Name) -> Vec<OutsideUsage<'_>> {
        let index = self.outside_users.get_or_init(|| self.index_outside_users());
        let (mut found, mut seen) = (Vec::new(), HashSet::default());
        for &position in index.get(dir).and_then(|names| names.get(name)).into_iter().flatten() {
            self.visit_outside_usages(position, &mut |own_dir, own, usage| {
                let place = (&usage.usage.file.path, usage.label_span.start);
                if own_dir == dir && **own == *name && seen.insert(place) {
                    found.push(usage);
                }
            });
        }
        found
    }

    fn index_outside_users(&self) -> Index {
        let mut index = Index::default();
        for (view, View { config, .. }) in self.views().iter().enumerate() {
            for (file, own) in config.module.files.iter().enumerate() {
                let blocks = own.body.blocks.iter().enumerate();
                for (block, _) in blocks.filter(|(_, block)| holds_addresses(own, block)) {
                    let position = BlockPosition { view, file, block };
                    self.visit_outside_usages(position, &mut |dir, name, _| {
                        let names = index.entry(dir.into()).or_default();
                        names.entry(name.clone()).or_default().insert(position);
                    });
                }
            }
        }
        index
    }

    fn visit_outside_usages<'p>(&'p self, position: BlockPosition, visit: Visit<'_, 'p>) {
        let own = &*self.views()[position.view].config;
        let file = &own.module.files[position.file];
        let block = &file.body.blocks[position.block];
        let starts = self.tested_by(own, file, block);
        for usage in usages_in(file, block) {
            let steps = usage.reference.steps();
            let count = if usage.role.is_address() { steps.len() } else { 1 };
            for &start in &starts {
                let mut config = start;
                for (step, (name, label_span)) in steps.iter().take(count).cloned().enumerate() {
                    if step > 0 || start.module.dir != own.module.dir {
                        let usage = OutsideUsage { usage: usage.clone(), step, label_span };
                        visit(&config.module.dir, &name, usage);
                    }
                    let Some(inside) = config.descend(&[Step { name, key: None }]) else { break };
                    config = inside;
                }
            }
        }
    }
}

fn holds_addresses(file: &File, block: &Block) -> bool {
    file.is_test() || matches!(block.keyword.as_str(), "import" | "moved" | "removed")
}
