//! Rewrites `count` over lists into `for_each`, so that the same inputs make the same objects.
//!
//! [`index`] works out the row that each index stands for, [`keys`] makes a key of each row,
//! [`decide`] settles every counted block of a module, and [`rewrite`] finds the edits. [`rekey`]
//! gives a `for_each` other keys in the same way, and [`switch`] puts blocks behind a condition.

mod decide;
mod deployments;
mod index;
mod keys;
mod names;
mod new_keys;
mod notes;
mod rekey;
mod report;
mod rewrite;
mod switch;
#[cfg(test)]
mod tests;

use std::str::FromStr;

use foldhash::HashSet;
use indexmap::IndexMap;

use self::decide::ModuleDecision;
use self::deployments::Deployments;
use self::index::{CountPurpose, Counted, Inference};
use self::keys::KeyExpr;
pub(crate) use self::keys::KeyOption;
use self::new_keys::BlockKeys;
pub(crate) use self::switch::WhenOption;
use super::address_map::NewKeys;
use super::counts::{Converted, Counts, Unconverted};
use super::{Baseline, Refactoring, Refusal, SourceChange};
use crate::address::{Path, Step};
use crate::diagnostic::{Diagnostic, Reason};
use crate::error::{Error, Result};
use crate::project::Project;
use crate::semantic::{Config, Declaration, Module, Unsupported};
use crate::syntax::make::Fragment;

#[derive(Default)]
pub(crate) struct Options {
    /// Without keys. Empty for every block that can convert.
    pub blocks: Vec<Path>,
    pub over: Vec<ListOption>,
    pub keys: Vec<KeyOption>,
    pub when: Option<WhenOption>,
}

/// `--over`: an expression, which is read in the module of each block.
#[derive(Debug, Clone)]
pub(crate) struct ListOption(Fragment);

impl FromStr for ListOption {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let list = Fragment::parse(text.trim()).map(Self);
        list.ok_or_else(|| Error::new("write the list as the code does, such as var.zones"))
    }
}

#[derive(Default)]
struct Conversion {
    pub change: SourceChange,
    pub converted: Vec<Converted>,
    /// Counts that are right as they are.
    pub unconverted: Vec<Unconverted>,
    /// Counts that should convert and cannot.
    pub refusals: Vec<Diagnostic>,
}

impl Options {
    /// The last `--key ADDRESS=EXPR` for a block.
    fn own_key(&self, module: &OwnModule<'_>, block: Declaration<'_>) -> Option<&KeyExpr> {
        let is_for_it = |option: &&KeyOption| {
            option.block.as_ref().is_some_and(|to| module.is_named(block, to))
        };
        self.keys.iter().rfind(is_for_it).map(|option| &option.key)
    }

    /// The last `--key EXPR`.
    fn common_key(&self) -> Option<&KeyExpr> {
        self.keys.iter().rfind(|option| option.block.is_none()).map(|option| &option.key)
    }
}

impl Refactoring for Options {
    fn change<'b>(
        &self,
        project: &Project,
        baselines: &'b [Baseline<'b>],
    ) -> Result<SourceChange, Refusal> {
        let Conversion { mut change, mut converted, unconverted, refusals } =
            convert(project, baselines, self);
        // Blocks that were asked for by name convert together or not at all.
        if !self.blocks.is_empty() && !refusals.is_empty() {
            (change, converted) = Default::default();
        }
        change.counts = Counts { converted, unconverted, refusals };
        Ok(change)
    }

    /// Not for counts that are switches, or for a wrong address.
    fn needs_values(&self, project: Option<&Project>) -> bool {
        let Some(project) = project else { return true };
        let config = project.config();
        let has_work = |own @ OwnModule { config, .. }: &OwnModule<'_>| {
            let mut blocks = config.module.declarations();
            blocks.any(|block| {
                let may_have_positions =
                    config.module.positional_key_with(block, &|_, _| true).is_some();
                (block.count().is_some() && !config.module.is_switch(block))
                    || self.rekeys(own, block, may_have_positions)
            })
        };
        report::misdirected(config, self).is_empty()
            && (self.when.is_some() || own_modules(config).iter().any(has_work))
    }
}

/// The blocks whose indexes stand for the items of a list, as far as the code alone shows. Every
/// other `count` is a switch or a plain number, and is right as it is.
pub(crate) fn counted_over_lists(module: &Module) -> Vec<Declaration<'_>> {
    let blocks: Vec<_> = module.declarations().filter_map(|b| Counted::of(module, b)).collect();
    let nowhere = Deployments::default();
    let inference = Inference::new(module, &nowhere, &blocks, &[]);
    // Look-alikes get their identity from a block that reads them by its own index.
    let indexed: HashSet<_> = blocks.iter().flat_map(Counted::indexed_blocks).collect();
    let has_identity =
        |block: &Counted<'_>| block.block.uses_count_index() || indexed.contains(block.block.name);
    let over_lists = blocks.iter().filter(|block| {
        !matches!(inference.purpose(block), CountPurpose::Switch | CountPurpose::Number(_))
    });
    over_lists.filter(|block| has_identity(block)).map(|block| block.block).collect()
}

fn convert<'p>(project: &Project, baselines: &'p [Baseline<'p>], options: &Options) -> Conversion {
    let config = project.config();
    let refusals = report::misdirected(config, options);
    if !refusals.is_empty() {
        return Conversion { refusals, ..Conversion::default() };
    }
    let modules = own_modules(config);
    if let Some(condition) = &options.when {
        return match condition.apply(project, baselines, &modules, &options.blocks) {
            Ok(change) => Conversion { change, ..Conversion::default() },
            Err(Refusal(refusals)) => Conversion { refusals, ..Conversion::default() },
        };
    }
    let decide = |module| ModuleDecision::of(module, baselines, options);
    let mut decisions: Vec<ModuleDecision<'_>> = modules.iter().map(decide).collect();

    // Leaving one block as it is changes the text of the others.
    let mut change = loop {
        match rewrite::all(project, &decisions, baselines) {
            Ok(change) => break change,
            Err(obstacle) => decisions.iter_mut().for_each(|own| own.give_up(&obstacle)),
        }
    };
    change.notes.extend(decisions.iter().flat_map(notes::of));

    let used: Vec<_> = decisions.iter().flat_map(|own| own.used_lists.clone()).collect();
    let mut refusals = report::idle_lists(&used, options);
    refusals.extend(decisions.iter().flat_map(|decision| decision.refusals.clone()));
    let mut unconverted: Vec<_> =
        decisions.iter().flat_map(|own| own.unconverted.clone()).collect();
    if options.blocks.is_empty() {
        unconverted.extend(report::from_elsewhere(config));
    }
    let keys = || decisions.iter().flat_map(ModuleDecision::block_keys);
    for (own, decision) in modules.iter().zip(&decisions) {
        for keys in decision.block_keys() {
            let names = change.addresses.rekeyed.entry(own.config.module.dir.clone()).or_default();
            names.push(keys.block.name.clone());
        }
    }
    if keys().next().is_some() {
        change.addresses.keys = (0..baselines.len()).map(|own| new_keys(keys(), own)).collect();
    }
    let converted = decisions.iter().flat_map(ModuleDecision::summaries).collect();
    Conversion { change, converted, unconverted, refusals }
}

fn new_keys<'k>(blocks: impl Iterator<Item = &'k BlockKeys<'k>>, environment: usize) -> NewKeys {
    let today = blocks.flat_map(|block| &block.today).filter(|own| own.environment == environment);
    NewKeys(today.map(|own| (own.block.clone(), own.keys.clone())).collect())
}

/// A module whose files are the user's to edit.
struct OwnModule<'c> {
    config: &'c Config,
    /// The calls that lead to it. There is at least one, which for the root is empty.
    calls: Vec<Path>,
}

impl OwnModule<'_> {
    /// What a user calls one of its blocks.
    fn path_of(&self, block: Declaration<'_>) -> Path {
        Path::join(&self.calls[0], &[Step { name: block.name.clone(), key: None }])
    }

    /// Whether an address, without keys, means one of its blocks.
    fn is_named(&self, block: Declaration<'_>, address: &Path) -> bool {
        address.split_last().is_some_and(|(last, calls)| {
            last.name == *block.name && self.calls.iter().any(|own| **own == *calls)
        })
    }

    fn unsupported(&self, block: Declaration<'_>, found: &Unsupported<'_>) -> Diagnostic {
        found.refusal(&format!("{} is not converted", self.path_of(block)))
    }

    fn refusal(&self, block: Declaration<'_>, reason: Reason, why: &str) -> Diagnostic {
        Diagnostic::refusal(reason, format!("{} is not converted: {why}", self.path_of(block)))
            .at(block.locate_repetition())
    }
}

fn own_modules(root: &Config) -> Vec<OwnModule<'_>> {
    let mut modules = IndexMap::new();
    for (calls, module) in root.modules() {
        if let Some(config) = root.descend(&calls).filter(|_| root.is_local(&calls)) {
            let own = modules.entry(&module.dir).or_insert(OwnModule { config, calls: Vec::new() });
            own.calls.push(calls);
        }
    }
    modules.into_values().collect()
}
