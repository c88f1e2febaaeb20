//! Rewrites `count` over a list into `for_each`, keeping the meaning and order of every reference.
//!
//! It goes in steps, since the engine supplies the values in between: [`select`] the blocks, put
//! [`probes`] in a plan, and [`decide`] on keys and text.

mod family;
mod keys;
mod rewrite;
mod select;

use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::Serialize;

use self::family::Family;
pub(crate) use self::keys::{CustomKey, probes};
pub(crate) use self::select::{Selection, select};
use super::SourceChange;
use crate::address::{Address, Key, Name, Path, Step};
use crate::diagnostic::Diagnostic;
use crate::error::Result;
use crate::matcher;
use crate::plan::Plan;
use crate::semantic::{Config, Module};

/// A block that now uses `for_each`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct Converted {
    /// Relative to its module.
    pub block: String,
    pub file: String,
    /// What its keys are, with `item` for an element of the list.
    pub key: String,
}

#[derive(Default)]
pub(crate) struct Conversion {
    pub change: SourceChange,
    pub converted: Vec<Converted>,
    pub refusals: Vec<Diagnostic>,
    /// One for each plan.
    pub renamings: Vec<Renaming>,
}

/// The keys that the indexes of each converted block become, in each instance of its module.
#[derive(Default, Clone)]
pub(crate) struct Renaming(HashMap<Path, Arc<[Key]>>);

impl Renaming {
    fn insert(&mut self, module: &[Step], name: &Arc<Name>, keys: Arc<[Key]>) {
        self.0.insert(Path::join(module, &[Step { name: name.clone(), key: None }]), keys);
    }

    /// An index past the end of its list stays: that object was about to be destroyed anyway.
    pub(crate) fn apply(&self, path: &Path) -> Path {
        let step = |(depth, step): (usize, &Step)| {
            let renamed = || {
                let keys = self.0.get(&Path::join(&path[..depth], &[step.with_key(None)]))?;
                keys.get(usize::try_from(step.key.as_ref()?.index()?).ok()?).cloned()
            };
            step.with_key(renamed().or_else(|| step.key.clone()))
        };
        path.iter().enumerate().map(step).collect()
    }
}

/// `plans` are those made with the probes, one for each workspace.
pub(crate) fn decide(
    config: &Config,
    selection: &Selection<'_>,
    plans: &[&Plan],
    custom: Option<&CustomKey>,
) -> Result<Conversion> {
    let mut conversion =
        Conversion { refusals: selection.refusals.clone(), ..Conversion::default() };
    let shifting: HashSet<(PathBuf, Name)> =
        plans.iter().flat_map(|plan| shifting_blocks(config, plan)).collect();
    let mut families: Vec<Family<'_>> = Vec::new();
    for group in &selection.groups {
        let shifted = group.members.iter().find(|(block, _)| {
            shifting.contains(&(group.module.dir.clone(), (**block.name).clone()))
        });
        let family = match shifted {
            Some(_) => {
                let reason = "its list has been edited since the last apply, \
                              so the indexes in the state are out of step";
                Err(group
                    .refuse(reason)
                    .help("undo that edit, convert and apply, then make it again"))
            }
            None => keys::choose(config, group, plans, custom),
        };
        match family {
            Ok(family) => families.push(family),
            Err(refusal) => conversion.refusals.push(refusal),
        }
    }

    // A family lands whole or not at all, and dropping one changes the text of the others.
    let mut modules: Vec<&Module> =
        config.modules().into_iter().map(|(_, module)| module).collect();
    let mut seen: HashSet<&FilePath> = HashSet::default();
    modules.retain(|module| seen.insert(&module.dir));
    loop {
        conversion.renamings = (0..plans.len()).map(|plan| renaming(&families, plan)).collect();
        let mut change = SourceChange::default();
        let rewritten = modules.iter().try_for_each(|module| {
            rewrite::module(module, &families, &conversion.renamings, &mut change)
        });
        match rewritten {
            Ok(()) => {
                conversion.change = change;
                conversion.converted = families.iter().flat_map(Family::describe).collect();
                return Ok(conversion);
            }
            Err(rewrite::Stop::Refused(family, refusal)) => {
                families.retain(|other| other.group.number != family);
                conversion.refusals.push(*refusal);
            }
            Err(rewrite::Stop::Failed(error)) => return Err(error),
        }
    }
}

fn renaming(families: &[Family<'_>], plan: usize) -> Renaming {
    let mut renaming = Renaming::default();
    for family in families {
        for (module, keys) in &family.keys[plan] {
            family
                .group
                .members
                .iter()
                .for_each(|(block, _)| renaming.insert(module, block.name, keys.clone()));
        }
    }
    renaming
}

/// The blocks, by folder and name, in which an index shift is pending.
fn shifting_blocks(config: &Config, plan: &Plan) -> Vec<(PathBuf, Name)> {
    let block = |address: &Address| {
        let depth = address.path().iter().rposition(|step| step.key.is_some())?;
        Some((
            config.descend(&address.path()[..depth])?.module.dir.clone(),
            (*address.path()[depth].name).clone(),
        ))
    };
    let options = matcher::Options { files: Some(config), ..matcher::Options::default() };
    matcher::review(plan, &options).shifted.keys().filter_map(block).collect()
}
