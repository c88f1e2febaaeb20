//! `moved` blocks, and where the engine takes an address under them.

mod check;
mod correction;
mod evidence;
mod guess;
mod imports;
mod pair;
#[cfg(test)]
mod tests;

use foldhash::HashMap;

pub(crate) use self::check::Flaw;
pub(crate) use self::evidence::Reason;
pub use self::evidence::{Evidence, EvidenceKind};
pub(crate) use self::guess::{Guess, Guesses};
pub(crate) use self::imports::ImportTarget;
pub use self::pair::Move;
use crate::address::{Address, Key, Path, Step};
use crate::diagnostic::{Diagnostic, Location};
use crate::semantic::Config;
use crate::syntax::{Block, File};

/// One `moved` block.
#[derive(Debug, Clone)]
pub(crate) struct Statement {
    /// The calls that lead to the block's module. It applies in every instance of them.
    pub scope: Path,
    /// Relative to the scope, like `to`.
    pub from: Path,
    pub to: Path,
    /// `None` for a block that is not written yet.
    pub location: Option<Location>,
    /// The reason in the block's `# tfmoved:guess` comment.
    pub guess: Option<Guess>,
}

impl Statement {
    /// A block for the root module, where relative and absolute addresses are the same.
    pub(crate) fn in_root(from: Path, to: Path) -> Self {
        Self { scope: Path::default(), from, to, location: None, guess: None }
    }

    /// `None` if the block lacks an address, or mixes a module with a resource.
    pub(crate) fn read(scope: &Path, file: &File, block: &Block) -> Option<Self> {
        let end = |name| block.body.value(name)?.as_path();
        let (from, to) = (end("from")?, end("to")?);
        let location = Some(file.locate(block.span.clone()));
        (from.is_module() == to.is_module()).then(|| Self {
            scope: scope.clone(),
            from,
            to,
            location,
            guess: Guess::above(file, block).map(|(guess, _)| guess),
        })
    }

    /// With no key on either side, a block moves every instance and keeps the keys.
    pub(crate) fn is_whole(&self) -> bool {
        self.from.key().is_none() && self.to.key().is_none()
    }

    /// `from` and `to`.
    pub(crate) fn ends(&self) -> (&Path, &Path) {
        (&self.from, &self.to)
    }

    pub(crate) fn end(&self, end: End) -> &Path {
        match end {
            End::From => &self.from,
            End::To => &self.to,
        }
    }

    /// One end as seen from the root, with no keys on the scope.
    pub(crate) fn absolute(&self, end: End) -> Path {
        Path::join(&self.scope, self.end(end))
    }

    /// Where a block of the root module takes an address. `None` if the block does not cover it.
    pub(crate) fn apply(&self, address: &Address) -> Option<Address> {
        let steps = address.path();
        let applies =
            if self.is_whole() { self.from.covers(steps) } else { steps.starts_with(&self.from) };
        applies.then(|| self.carry(steps, End::From))?.into_address()
    }

    /// Takes `steps`, which lie at or inside one end, to the other end.
    pub(crate) fn carry(&self, steps: &[Step], start: End) -> Path {
        let (outside, rest) = steps.split_at(self.scope.len());
        let (matched, inside) = rest.split_at(self.end(start).len());
        let mut goal = self.end(start.other()).clone();
        if self.is_whole() {
            goal = goal.with_key(matched.last().and_then(|step| step.key.clone()));
        }
        outside.iter().chain(goal.iter()).chain(inside).cloned().collect()
    }

    /// "the block at moved.tf:3", or its addresses if it has no place yet.
    pub(crate) fn describe(&self) -> String {
        match &self.location {
            Some(location) => format!("the block at {location}"),
            None => format!("the new block from {} to {}", self.from, self.to),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum End {
    From,
    To,
}

impl End {
    fn other(self) -> Self {
        match self {
            Self::From => Self::To,
            Self::To => Self::From,
        }
    }
}

/// The blocks of a whole configuration, indexed by both ends.
#[derive(Debug, Clone, Default)]
pub(crate) struct MoveSet {
    statements: Vec<Statement>,
    /// By end and scope, then by that end's relative path.
    index: HashMap<(End, Path), HashMap<Path, Vec<usize>>>,
    /// The first block with an end at some key of a path, by scope and that path without the key.
    naming: HashMap<(Path, Path), usize>,
}

/// Where an address ends up, and the blocks that take it there.
#[derive(Debug)]
pub(crate) struct Route {
    pub end: Address,
    /// Positions in [`MoveSet::statements`].
    pub via: Vec<usize>,
}

impl MoveSet {
    /// A finding for each skipped module that a block of the root reaches into, since that
    /// module's own blocks may continue it.
    pub(crate) fn needing_skipped(&self, config: &Config) -> Vec<Diagnostic> {
        let own = self.statements().iter().filter(|block| block.scope.is_empty());
        config.needing_skipped(own.flat_map(|block| [&block.from, &block.to]))
    }

    pub(crate) fn of(config: &Config) -> Self {
        let modules = config.modules();
        let statements = modules.iter().flat_map(|(scope, module)| {
            module
                .blocks("moved")
                .filter_map(move |(file, block)| Statement::read(scope, file, block))
        });
        let mut set = Self::default();
        set.extend(statements);
        set
    }

    pub(crate) fn extend(&mut self, statements: impl IntoIterator<Item = Statement>) {
        for statement in statements {
            for end in [End::From, End::To] {
                let in_scope = self.index.entry((end, statement.scope.clone())).or_default();
                in_scope.entry(statement.end(end).clone()).or_default().push(self.statements.len());
                let named = (statement.scope.clone(), statement.end(end).with_key(None));
                self.naming.entry(named).or_insert(self.statements.len());
            }
            self.statements.push(statement);
        }
    }

    pub(crate) fn statements(&self) -> &[Statement] {
        &self.statements
    }

    /// The blocks with an end that `steps` lie at or inside, the most specific first.
    pub(crate) fn covering(&self, steps: &[Step], end: End) -> Vec<usize> {
        let mut found = Vec::new();
        if self.statements.is_empty() {
            return found;
        }
        let scopes: Vec<_> = (0..steps.len())
            .map(|depth| self.index.get(&(end, Path::from(&steps[..depth]).without_keys())))
            .collect();
        for length in (1..=steps.len()).rev() {
            for (depth, in_scope) in scopes[..length].iter().enumerate() {
                let Some(in_scope) = in_scope else { continue };
                let relative = &steps[depth..length];
                found.extend(in_scope.get(relative).into_iter().flatten());
                if steps[length - 1].key.is_some() {
                    let keyless = in_scope.get(&Path::from(relative).with_key(None));
                    let whole = |at: &&usize| self.statements[**at].is_whole();
                    found.extend(keyless.into_iter().flatten().filter(whole));
                }
            }
        }
        found
    }

    /// The blocks whose end is exactly `path`, at the same level: whole, or one instance.
    pub(crate) fn ending_at(&self, path: &Path, whole: bool, end: End) -> Vec<usize> {
        let mut found = self.covering(path, end);
        found.retain(|&at| {
            let statement = &self.statements[at];
            statement.is_whole() == whole
                && statement.scope.len() + statement.end(end).len() == path.len()
        });
        found
    }

    /// Follows the chain of blocks from an address, as if no target were occupied.
    pub(crate) fn route(&self, start: &Address) -> Route {
        let mut route = Route { end: start.clone(), via: Vec::new() };
        loop {
            let mut candidates = self.covering(route.end.path(), End::From).into_iter();
            let Some(next) = candidates.find(|at| !route.via.contains(at)) else { return route };
            match self.statements[next].carry(route.end.path(), End::From).into_address() {
                Some(moved) => route.end = moved,
                None => return route,
            }
            route.via.push(next);
        }
    }

    pub(crate) fn has_guesses(&self) -> bool {
        self.statements.iter().any(|block| block.guess.is_some())
    }

    /// Whether a block that is marked as a guess is on an object's route.
    pub(crate) fn is_guessed(&self, start: &Address) -> bool {
        self.route(start).via.iter().any(|&at| self.statements[at].guess.is_some())
    }

    /// The block that brings an object to the end of its route.
    pub(crate) fn last_block(&self, start: &Address) -> Option<&Statement> {
        self.route(start).via.last().map(|&at| &self.statements[at])
    }

    /// Whether a block names the resource of `address`, which switches its implied move off.
    pub(crate) fn naming_resource_of(&self, address: &Address) -> Option<&Statement> {
        let resource = address.path().with_key(None);
        let in_scope = |depth| {
            let (scope, rest) = resource.split_at(depth);
            self.naming.get(&(Path::from(scope).without_keys(), rest.into()))
        };
        (0..resource.len()).filter_map(in_scope).min().map(|&at| &self.statements[at])
    }
}

/// Where the engine moves an object unasked when `count` is added or removed.
pub(crate) fn implied_target(address: &Address) -> Option<Address> {
    let key = match address.key() {
        None => Some(Key::Index(0)),
        Some(Key::Index(0)) => None,
        Some(_) => return None,
    };
    address.path().with_key(key).into_address()
}
