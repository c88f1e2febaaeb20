//! Says a set of moves in the fewest `moved` blocks that are safe, and writes them as text.
//!
//! Blocks go in the root and reach into modules, since each caller's list may differ. `relative`
//! takes those that hold for every caller into the module itself.

mod file;
mod group;
mod handoff;
mod merge;
mod parking;
mod relative;
pub(crate) mod script;
mod spare;
mod stand_in;
#[cfg(test)]
mod tests;

use foldhash::HashSet;

pub(crate) use self::file::{append, append_blocks, remove, render};
pub(crate) use self::handoff::{Removal, import_block, import_blocks};
pub(crate) use self::merge::{Merged, WorkspaceMoves, merge, once_each};
pub(crate) use self::parking::Parking;
pub(crate) use self::relative::{LocalModule, PlacedBlocks, Placement};
use crate::address::{Address, Key, Path};
use crate::diagnostic::{Code, Diagnostic};
use crate::importer::{Adoption, Import, ImportId, ImportRefusal};
use crate::moves::{End, Guesses, Move, MoveSet, Statement};
use crate::plan::{Change, Plan};
use crate::semantic::Config;
use crate::state::State;

/// What the new blocks will meet.
#[derive(Clone, Copy)]
pub(crate) struct EmitInput<'a> {
    /// The plan without the new blocks.
    pub plan: &'a Plan,
    pub files: Option<&'a Config>,
    pub existing: &'a MoveSet,
    /// Unlike the plan, the state shows which data sources occupy a module.
    pub state: Option<&'a State>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grouping {
    Fewest,
    PerInstance,
}

#[derive(Debug, Default)]
pub(crate) struct Emission {
    /// In natural order, and so grouped by resource.
    pub blocks: Vec<Statement>,
    /// The moves that these or existing blocks make.
    pub as_blocks: Vec<Move>,
    /// The moves that no block can make, since the source is still declared or the target taken.
    pub needs_state_mv: Vec<Move>,
    /// The moves that an existing block stands in the way of.
    pub obstacles: Vec<(Move, Diagnostic)>,
    /// Those of `as_blocks` that are made by forgetting and importing, and so are in none of `blocks`.
    pub imports: Vec<Import>,
    /// The imports of what exists with no object of its own in the state.
    pub adoptions: Vec<Adoption>,
    /// What needs such an import, and has none.
    pub unimportable: Vec<(Address, ImportRefusal)>,
    /// From each object that is split or merged to each of its heirs. `removal` forgets it.
    pub regrouped: Vec<Move>,
    pub removal: Removal,
}

impl Emission {
    /// Those that blocks or a script can make.
    pub(crate) fn moves(&self) -> impl Iterator<Item = &Move> {
        self.as_blocks.iter().chain(&self.needs_state_mv)
    }

    /// The `removed` and `import` blocks.
    pub(crate) fn handoff(&self) -> impl Iterator<Item = String> {
        self.removal.blocks(Guesses::Mark).chain(self.import_ids().map(import_block))
    }

    /// The target and the id of each `import` block.
    pub(crate) fn import_ids(&self) -> impl Iterator<Item = (&Address, &ImportId)> {
        let moved = self.imports.iter().map(Import::block);
        moved.chain(self.adoptions.iter().map(|adoption| (&adoption.to, &adoption.id)))
    }

    /// The moves that `removed` and `import` blocks make.
    pub(crate) fn handed_over(&self) -> impl Iterator<Item = &Move> + Clone {
        self.imports.iter().map(|import| &import.pair).chain(&self.regrouped)
    }

    /// Every move that was to be said.
    pub(crate) fn into_moves(self) -> Vec<Move> {
        let obstructed = self.obstacles.into_iter().map(|(pair, _)| pair);
        self.as_blocks.into_iter().chain(self.needs_state_mv).chain(obstructed).collect()
    }

    /// Leaves the obstructed moves to a script, which runs before any block does.
    pub(crate) fn script_obstacles(&mut self) {
        self.needs_state_mv.extend(self.obstacles.drain(..).map(|(pair, _)| pair));
    }
}

pub(crate) fn emit(moves: Vec<Move>, input: EmitInput<'_>, grouping: Grouping) -> Emission {
    let mut emission = Emission::default();
    let in_place: HashSet<&Address> =
        input.plan.live().filter(|c| c.exists() && c.is_declared()).map(|c| &c.address).collect();
    let mut open = moves;
    let is_unsayable = |pair: &mut Move| {
        !input.plan.engine_has_blocks()
            || in_place.contains(&pair.at)
            || in_place.contains(&pair.to)
    };
    emission.needs_state_mv = open.extract_if(.., is_unsayable).collect();
    let mut stated = Vec::new();
    open.retain(|pair| {
        let route = input.existing.route(&pair.from);
        let Some(&last) = route.via.last().filter(|_| route.end != pair.at) else { return true };
        if route.end == pair.to {
            // The block says whether a person has confirmed it.
            let mut blocks = route.via.iter().map(|&at| &input.existing.statements()[at]);
            let guess = blocks.find_map(|block| block.guess.clone());
            stated.push(Move { guess, ..pair.clone() });
        } else {
            let cause = format!("an existing block sends it to {}", route.end);
            emission.obstacles.push(obstacle(pair, &input.existing.statements()[last], &cause));
        }
        false
    });

    let mut grouping = grouping;
    emission.blocks = loop {
        let blocks = blocks_for(&open, input, grouping);
        let clashes = clashes(&blocks, input.existing);
        if clashes.is_empty() {
            break blocks;
        }
        if std::mem::replace(&mut grouping, Grouping::PerInstance) == Grouping::Fewest {
            continue;
        }
        let mut rejected = MoveSet::default();
        rejected.extend(clashes.iter().map(|(new, _)| blocks[*new].clone()));
        let count = open.len();
        open.retain(|pair| {
            let ends =
                [&pair.from, &pair.at].map(|address| rejected.covering(address.path(), End::From));
            let Some(&clash) = ends.iter().flatten().next() else { return true };
            emission.obstacles.push(obstacle(
                pair,
                &clashes[clash].1,
                "its block would clash with another",
            ));
            false
        });
        if open.len() == count {
            // Only the block for an implied move clashes; the engine will say what follows.
            break blocks;
        }
    };
    open.append(&mut stated);
    emission.as_blocks = open;
    emission
}

fn obstacle(pair: &Move, block: &Statement, cause: &str) -> (Move, Diagnostic) {
    let finding = Diagnostic::new(
        Code::BlockInTheWay,
        format!("{} belongs at {}, but {cause}", pair.from, pair.to),
    )
    .about(&pair.from)
    .at(block.location.clone())
    .help(format!(
        "correct or delete {}, from {} to {}",
        block.describe(),
        block.from,
        block.to
    ));
    (pair.clone(), finding)
}

fn blocks_for(moves: &[Move], input: EmitInput<'_>, grouping: Grouping) -> Vec<Statement> {
    let mut blocks = group::blocks(moves, input, grouping);
    for block in &mut blocks {
        aim_at_chain_start(block, input.existing);
    }
    blocks.extend(implied_moves_lost(&blocks, moves, input));
    blocks.sort_unstable_by(|a, b| a.ends().cmp(&b.ends()));
    blocks.dedup_by(|a, b| a.ends() == b.ends());
    blocks
}

/// A target has only one source. If a child module moves `t.a` to `t.b`, aim at `t.a` instead.
fn aim_at_chain_start(block: &mut Statement, existing: &MoveSet) {
    for _ in existing.statements() {
        let claims = existing.ending_at(&block.to, block.is_whole(), End::To);
        let mut claims = claims.into_iter().map(|at| &existing.statements()[at]);
        let Some(child) = claims.find(|statement| !statement.scope.is_empty()) else { return };
        block.to = child.carry(&block.to, End::To);
    }
}

/// Where the engine moved an object unasked: the address up to the key that came or went.
fn implied_move(change: &Change, existing: &MoveSet) -> Option<(Path, Path)> {
    let (from, to) = (change.previous.as_ref()?.path(), change.address.path());
    let depth = from.iter().zip(to.iter()).position(|(a, b)| a != b)?;
    let toggles_count = matches!(
        (&from[depth].key, &to[depth].key),
        (None, Some(Key::Index(0))) | (Some(Key::Index(0)), None)
    );
    let is_implied = toggles_count
        && from.without_keys() == to.without_keys()
        && existing.covering(from, End::From).is_empty();
    is_implied.then(|| (from[..=depth].into(), to[..=depth].into()))
}

/// A block that names a resource switches off the implied move between it and its `[0]`.
fn implied_moves_lost(
    blocks: &[Statement],
    moves: &[Move],
    input: EmitInput<'_>,
) -> Vec<Statement> {
    let implied: Vec<_> =
        input.plan.live().filter_map(|c| Some((c, implied_move(c, input.existing)?))).collect();
    if implied.is_empty() {
        return Vec::new();
    }
    let named: HashSet<Path> =
        blocks.iter().flat_map(|b| [b.from.with_key(None), b.to.with_key(None)]).collect();
    let moving: HashSet<&Address> = moves.iter().map(|pair| &pair.from).collect();
    implied
        .into_iter()
        .filter(|(change, (from, _))| {
            !moving.contains(change.origin()) && named.contains(&from.with_key(None))
        })
        .map(|(_, (from, to))| Statement::in_root(from, to))
        .collect()
}

/// The new blocks that the engine would reject, each with a block that it clashes with.
fn clashes(blocks: &[Statement], existing: &MoveSet) -> Vec<(usize, Statement)> {
    // On their own, the blocks go from distinct undeclared addresses to distinct declared ones.
    let first_new = existing.statements().len();
    if first_new == 0 {
        return Vec::new();
    }
    let mut all = existing.clone();
    all.extend(blocks.iter().cloned());
    let mut clashes = Vec::new();
    for flaw in all.flaws() {
        let (old, new): (Vec<_>, Vec<_>) =
            flaw.statements().into_iter().partition(|&at| at < first_new);
        for &at in &new {
            clashes.push((
                at - first_new,
                all.statements()[old.first().copied().unwrap_or(at)].clone(),
            ));
        }
    }
    clashes
}
