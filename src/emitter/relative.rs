//! Blocks for a local module's own file, where they serve every caller of that module.

use std::path::Path as FilePath;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use crate::address::{Key, Path, Step};
use crate::moves::{MoveSet, Statement};
use crate::semantic::{Config, Declaration, Definition, Module, Reference};
use crate::syntax::expr::Expr;

/// The modules that get the blocks which suit any input, innermost first.
#[derive(Debug, Clone, Default)]
pub(crate) struct Placement(Vec<LocalModule>);

pub(crate) struct PlacedBlocks<'p> {
    /// Each relative to its module. None is empty.
    pub in_modules: Vec<(&'p LocalModule, Vec<Statement>)>,
    pub in_root: Vec<Statement>,
}

impl Placement {
    pub(crate) fn new(mut modules: Vec<LocalModule>) -> Self {
        modules.sort_by_key(|module| {
            std::cmp::Reverse(module.calls.iter().map(|calls| calls.len()).max())
        });
        Self(modules)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn modules(&self) -> &[LocalModule] {
        &self.0
    }

    pub(crate) fn place(&self, blocks: &[Statement]) -> PlacedBlocks<'_> {
        let mut placed = PlacedBlocks { in_modules: Vec::new(), in_root: blocks.to_vec() };
        for module in &self.0 {
            let Placed { inside, in_root } = module.place(&placed.in_root);
            placed.in_root = in_root;
            placed.in_modules.extend((!inside.is_empty()).then_some((module, inside)));
        }
        placed
    }
}

/// A module whose files are the user's to edit, as one root reaches it.
#[derive(Debug, Clone)]
pub(crate) struct LocalModule {
    config: Arc<Config>,
    /// Every path of calls that leads to it, without keys.
    calls: Vec<Path>,
}

#[derive(Debug)]
struct Placed {
    /// Relative to the module.
    inside: Vec<Statement>,
    /// Moves across its boundary or elsewhere, and those that depend on a caller's inputs.
    in_root: Vec<Statement>,
}

impl LocalModule {
    /// `None` unless the root calls the module in `dir` through local sources alone.
    pub(crate) fn find(root: &Arc<Config>, dir: &FilePath) -> Option<Self> {
        let modules = root.modules().into_iter();
        let leading_there =
            modules.filter(|(calls, module)| module.dir == dir && root.is_local(calls));
        let calls: Vec<Path> = leading_there.map(|(calls, _)| calls).collect();
        Some(Self { config: root.shared(calls.first()?).unwrap_or_else(|| root.clone()), calls })
    }

    pub(crate) fn dir(&self) -> &FilePath {
        &self.config.module.dir
    }

    pub(crate) fn module(&self) -> &Module {
        &self.config.module
    }

    pub(crate) fn config(&self) -> &Config {
        &self.config
    }

    /// Whether an address from the root lies inside it.
    pub(crate) fn holds(&self, path: &Path) -> bool {
        self.depth_in(path).is_some()
    }

    /// An address from the root, as the module would say it.
    pub(crate) fn inside(&self, path: &Path) -> Option<Path> {
        Some(Path::from(&path[self.depth_in(path)?..]))
    }

    /// How many steps of an address lead to it.
    fn depth_in(&self, path: &Path) -> Option<usize> {
        let is_inside = |calls: &&Path| {
            path.len() > calls.len() && calls.iter().zip(path.iter()).all(|(a, b)| a.name == b.name)
        };
        self.calls.iter().find(is_inside).map(|calls| calls.len())
    }

    /// Sorts blocks for the root into those that the module can ship and those that it cannot.
    fn place(&self, blocks: &[Statement]) -> Placed {
        let relative: Vec<_> = blocks.iter().map(|block| self.for_any_caller(block)).collect();
        let disputed = disputed(relative.iter().flatten());
        let (mut inside, mut in_root) = (IndexMap::new(), Vec::new());
        for (block, relative) in blocks.iter().zip(&relative) {
            match relative {
                Some(relative) if !disputed.contains(&relative.from.with_key(None)) => {
                    let shipped = inside.entry(relative.ends()).or_insert_with(|| relative.clone());
                    shipped.guess = shipped.guess.take().or_else(|| relative.guess.clone());
                }
                _ => in_root.push(block.clone()),
            }
        }
        let inside: Vec<Statement> = inside.into_values().collect();
        let mut shipped = MoveSet::default();
        for scope in &self.calls {
            shipped
                .extend(inside.iter().map(|own| Statement { scope: scope.clone(), ..own.clone() }));
        }
        for block in &mut in_root {
            super::aim_at_chain_start(block, &shipped);
        }
        Placed { inside, in_root }
    }

    /// The block as the module would say it, if it holds whatever a caller's inputs are.
    fn for_any_caller(&self, block: &Statement) -> Option<Statement> {
        let stays_inside =
            |&depth: &usize| block.to.len() > depth && block.to.starts_with(&block.from[..depth]);
        let depth = self.depth_in(&block.from).filter(stays_inside)?;
        let (mut from, mut to) = (Path::from(&block.from[depth..]), Path::from(&block.to[depth..]));
        if from.key() == to.key() && self.config.declaration(&from).is_none() {
            (from, to) = (from.with_key(None), to.with_key(None));
        }
        // Nothing shows where an old name came from, unless it gives way to a fixed name.
        let has_name = |path: &Path| path.iter().any(|step| matches!(step.key, Some(Key::Name(_))));
        let is_parking = to.iter().any(|step| step.name.is_temporary());
        let is_by_position = from.iter().any(|step| matches!(step.key, Some(Key::Index(_))));
        let is_fixed = !is_parking
            && has_fixed_keys(&self.config, &to, is_by_position)
            && (!has_name(&from) || has_name(&to));
        is_fixed.then(|| Statement { from, to, ..block.clone() })
    }
}

/// Whether the code of a module decides every key of a path in it, and no input does.
fn has_fixed_keys(config: &Config, path: &[Step], is_by_position: bool) -> bool {
    path.iter().enumerate().all(|(at, step)| {
        let Some(key) = &step.key else { return true };
        let inside = config.descend(&path[..at]).map(|inside| &inside.module);
        inside.is_some_and(|module| {
            module
                .declaration(&step.name)
                .is_some_and(|block| is_fixed(module, block, key, is_by_position))
        })
    })
}

/// Whether the module itself decides what the instance with this key is. Its position may depend on
/// an input even so, as in `concat(var.more, ["a"])`.
fn is_fixed(module: &Module, block: Declaration<'_>, key: &Key, is_by_position: bool) -> bool {
    let Some(repetition) = block.repetition() else { return false };
    module.sources(repetition).is_empty()
        || match key {
            Key::Index(_) => module.is_switch(block),
            Key::Name(name) => !is_by_position && spells(module, repetition, name),
        }
}

/// Whether an expression, or a local that it uses, has the text in it.
fn spells(module: &Module, expr: &Expr, text: &str) -> bool {
    let (mut open, mut seen) = (vec![expr], HashSet::default());
    while let Some(expr) = open.pop() {
        if expr.as_text() == Some(text) {
            return true;
        }
        if let Some(Definition::Local(name)) =
            Reference::of(expr).as_ref().and_then(Reference::definition)
            && seen.insert(name.clone())
        {
            open.extend(module.local(name));
        }
        open.extend(expr.children());
    }
    false
}

/// The sources, without their keys, of moves on which the module's instances disagree.
fn disputed<'s>(blocks: impl Iterator<Item = &'s Statement> + Clone) -> HashSet<Path> {
    let mut targets = HashMap::<&Path, HashSet<&Path>>::default();
    let mut sources = HashMap::<&Path, HashSet<&Path>>::default();
    for block in blocks.clone() {
        targets.entry(&block.from).or_default().insert(&block.to);
        sources.entry(&block.to).or_default().insert(&block.from);
    }
    let has_rival =
        |block: &&Statement| targets[&block.from].len() > 1 || sources[&block.to].len() > 1;
    blocks.filter(has_rival).map(|block| block.from.with_key(None)).collect()
}
