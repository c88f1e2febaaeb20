//! A tree of modules.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Declaration, Module};
use crate::address::{Name, Path, Step};

/// A module, and the modules that it calls as far as they are at hand.
#[derive(Debug, Default)]
pub(crate) struct Config {
    pub module: Module,
    children: IndexMap<Arc<Name>, Arc<Config>>,
    /// Half a module would mislead, so one with an unreadable file is not at hand.
    incomplete: IndexMap<Arc<Name>, Arc<Config>>,
}

impl Config {
    pub(crate) fn new(module: Module, children: Vec<(Arc<Name>, Arc<Self>)>) -> Self {
        let (children, incomplete) =
            children.into_iter().partition(|(_, child)| child.module.is_complete());
        Self { module, children, incomplete }
    }

    pub(super) fn incomplete_children(&self) -> impl Iterator<Item = (&Arc<Name>, &Module)> {
        self.incomplete.iter().map(|(name, child)| (name, &child.module))
    }

    /// The module that a path of calls leads to. Keys do not matter.
    pub(crate) fn descend(&self, calls: &[Step]) -> Option<&Self> {
        calls.iter().try_fold(self, |config, step| config.children.get(&step.name).map(|c| &**c))
    }

    /// The same as a child that another tree can have too. `None` for no calls.
    pub(crate) fn shared(&self, calls: &[Step]) -> Option<Arc<Self>> {
        let (last, outer) = calls.split_last()?;
        self.descend(outer)?.children.get(&last.name).cloned()
    }

    /// Whether every one of the calls has a local source, so that the code is the user's to edit.
    pub(crate) fn is_local(&self, calls: &[Step]) -> bool {
        (1..=calls.len()).all(|end| {
            self.declaration(&calls[..end]).and_then(Declaration::local_source).is_some()
        })
    }

    /// The block behind the last step of a path.
    pub(crate) fn declaration(&self, path: &[Step]) -> Option<Declaration<'_>> {
        let (last, calls) = path.split_last()?;
        self.descend(calls)?.module.declaration(&last.name)
    }

    /// Every module with the calls that lead to it, this one first.
    pub(crate) fn modules(&self) -> Vec<(Path, &Module)> {
        let mut modules = vec![(Path::default(), &self.module)];
        for (name, child) in &self.children {
            let call = [Step { name: name.clone(), key: None }];
            let inner = child.modules().into_iter();
            modules.extend(inner.map(|(path, module)| (Path::join(&call, &path), module)));
        }
        modules
    }

    /// Whether a path can exist, by names and kinds of key. `None` if a module is not at hand.
    pub(crate) fn allows(&self, path: &[Step]) -> Option<bool> {
        let Some((first, rest)) = path.split_first() else { return Some(true) };
        match self.module.declaration(&first.name) {
            Some(declared) if declared.accepts(first.key.as_ref()) => match rest {
                [] => Some(true),
                _ => self.children.get(&first.name)?.allows(rest),
            },
            _ => self.module.is_complete().then_some(false),
        }
    }
}
