//! Rewrites `count` over lists into `for_each`, so that the same inputs make the same objects.
//!
//! [`index`] works out the row that each index stands for, [`keys`] makes a key of each row,
//! [`decide`] settles every counted block of a module, and [`rewrite`] finds the edits.

mod account;
mod decide;
mod index;
mod keys;
mod names;
mod notes;
mod rewrite;
mod snippet;
#[cfg(test)]
mod tests;
mod values;

use std::str::FromStr;

use indexmap::IndexMap;

pub(crate) use self::account::{Converted, Unconverted, Use};
use self::decide::{Decision, Keyed};
use self::index::Counted;
pub(crate) use self::keys::KeyOption;
use super::address_map::NewKeys;
use super::{Baseline, Refusal, SourceChange};
use crate::address::{Path, Step};
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::semantic::{Config, Declaration};
use crate::syntax::parse;

#[derive(Default)]
pub(crate) struct Options {
    /// Without keys. Empty for every block that can convert.
    pub blocks: Vec<Path>,
    pub over: Vec<ListOption>,
    pub keys: Vec<KeyOption>,
}

/// `--over`: an expression, which is read in the module of each block.
#[derive(Debug, Clone)]
pub(crate) struct ListOption(String);

impl FromStr for ListOption {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let list = parse::expression(text.trim()).map(|_| Self(text.trim().to_owned()));
        list.ok_or_else(|| Error::new("write the list as the code does, such as var.zones"))
    }
}

#[derive(Default)]
pub(crate) struct Conversion {
    pub change: SourceChange,
    pub converted: Vec<Converted>,
    /// Counts that are right as they are.
    pub unconverted: Vec<Unconverted>,
    /// Counts that should convert and cannot.
    pub refusals: Vec<Diagnostic>,
}

impl Options {
    /// Fails on an address that the configuration does not have.
    pub(crate) fn check(&self, config: &Config) -> Result<()> {
        let mut named = self.blocks.iter().chain(self.keys.iter().flat_map(|key| &key.block));
        named.find(|path| config.declaration(path).is_none()).map_or(Ok(()), |path| {
            Err(Error::new(format!("the configuration has no {path}")).next(
                "name a resource or module call, such as aws_instance.web; \
                 `tfmoved lint` lists those to convert",
            ))
        })
    }
}

/// Whether any count is more than a switch. If none is, [`convert`] needs no baselines.
pub(crate) fn needs_values(config: &Config) -> bool {
    own_modules(config).iter().any(|OwnModule { config, .. }| {
        let mut blocks =
            config.module.declarations().filter_map(|b| Counted::of(&config.module, b));
        blocks.any(|block| !block.count.term.is_switch())
    })
}

pub(crate) fn convert<'p>(
    project: &Project,
    baselines: &'p [Baseline<'p>],
    options: &Options,
) -> Conversion {
    let config = project.config();
    let modules = own_modules(config);
    let decide = |module| Decision::of(module, baselines, options);
    let mut decisions: Vec<Decision<'_>> = modules.iter().map(decide).collect();

    // Leaving one block as it is changes the text of the others.
    let mut change = loop {
        match rewrite::all(project, &decisions, baselines) {
            Ok(change) => break change,
            Err(obstacle) => decisions.iter_mut().for_each(|own| own.give_up(&obstacle)),
        }
    };
    change.notes.extend(decisions.iter().flat_map(notes::of));

    let mut refusals = account::misdirected(config, &decisions, options);
    refusals.extend(decisions.iter().flat_map(|decision| decision.refusals.clone()));
    let mut unconverted: Vec<_> =
        decisions.iter().flat_map(|own| own.unconverted.clone()).collect();
    if options.blocks.is_empty() {
        unconverted.extend(account::from_elsewhere(config));
    }
    let keyed = || decisions.iter().flat_map(|decision| &decision.keyed);
    if keyed().next().is_some() {
        change.addresses.keys = (0..baselines.len()).map(|own| new_keys(keyed(), own)).collect();
    }
    Conversion { change, converted: keyed().map(Converted::of).collect(), unconverted, refusals }
}

fn new_keys<'k>(keyed: impl Iterator<Item = &'k Keyed<'k>>, workspace: usize) -> NewKeys {
    let today = keyed.flat_map(|block| &block.today).filter(|own| own.workspace == workspace);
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

    fn refusal(&self, block: Declaration<'_>, reason: &str) -> Diagnostic {
        Refusal::reason(format!("{} is not converted: {reason}", self.path_of(block)))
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
