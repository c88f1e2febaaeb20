//! One file for several workspaces. Blocks match addresses, not contents, so a block that is
//! right in one workspace can destroy or swap objects in another.

use foldhash::{HashMap, HashSet};

use super::{Emission, EmitInput, Grouping, emit};
use crate::address::Address;
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::importer::Import;
use crate::moves::{Move, Statement};

pub(crate) struct Merged {
    pub blocks: Vec<Statement>,
    /// For each workspace, its moves that no shared block may make.
    pub disputed: Vec<Vec<Move>>,
    pub conflicts: Vec<Diagnostic>,
}

/// What one workspace would write if it were alone.
pub(crate) struct WorkspaceMoves<'a> {
    pub workspace: &'a str,
    pub input: EmitInput<'a>,
    pub moves: &'a [Move],
    pub blocks: &'a [Statement],
    pub imports: &'a [Import],
}

pub(crate) fn merge(shares: &[WorkspaceMoves<'_>]) -> Merged {
    let mut merged = Merged {
        blocks: Vec::new(),
        disputed: vec![Vec::new(); shares.len()],
        conflicts: Vec::new(),
    };
    let Some((first, others)) = shares.split_first() else { return merged };
    let ends = Statement::ends;
    if others.iter().all(|other| other.blocks.iter().map(ends).eq(first.blocks.iter().map(ends))) {
        let all: Vec<_> = shares.iter().map(|share| share.blocks).collect();
        merged.blocks = once_each(all.concat());
        return merged;
    }

    let poll = Poll::new(shares);
    let mut reported = HashSet::default();
    for (share, disputed) in shares.iter().zip(&mut merged.disputed) {
        let mut conflict = |pair: &Move, message| {
            merged
                .conflicts
                .push(Diagnostic::new(Code::WorkspacesDisagree, message).about(&pair.from));
        };
        let mut safe = Vec::new();
        let imported: HashSet<_> = share.imports.iter().map(|import| &import.pair.from).collect();
        for pair in share.moves.iter().filter(|pair| !imported.contains(&pair.from)) {
            let Some(objection) = poll.objection(pair) else {
                safe.push(pair.clone());
                continue;
            };
            if reported.insert(&pair.at) {
                conflict(pair, objection);
            }
            disputed.push(pair.clone());
        }
        let Emission { blocks, needs_state_mv, obstacles, .. } =
            emit(safe, share.input, Grouping::PerInstance);
        for pair in needs_state_mv.into_iter().chain(obstacles.into_iter().map(|(pair, _)| pair)) {
            let from = &pair.from;
            conflict(&pair, format!("{from} has no block of its own that suits every workspace"));
            disputed.push(pair);
        }
        merged.blocks.extend(blocks);
    }
    merged.blocks = once_each(merged.blocks);
    merged
}

/// A block that is a guess in any workspace is marked.
pub(crate) fn once_each(mut blocks: Vec<Statement>) -> Vec<Statement> {
    blocks
        .sort_unstable_by(|a, b| (a.ends(), a.guess.is_none()).cmp(&(b.ends(), b.guess.is_none())));
    blocks.dedup_by(|a, b| a.ends() == b.ends());
    blocks
}

/// Where each workspace wants each address to go.
struct Poll<'a> {
    goals: Vec<(&'a WorkspaceMoves<'a>, HashMap<&'a Address, &'a Address>)>,
    /// By target, the sources that every workspace agrees on.
    sources: HashMap<&'a Address, HashSet<&'a Address>>,
}

impl<'a> Poll<'a> {
    fn new(shares: &'a [WorkspaceMoves<'a>]) -> Self {
        let goals = |share: &'a WorkspaceMoves<'a>| {
            (share, share.moves.iter().map(|pair| (&pair.at, &pair.to)).collect())
        };
        let mut poll =
            Self { goals: shares.iter().map(goals).collect(), sources: HashMap::default() };
        for pair in shares.iter().flat_map(|share| share.moves) {
            if poll.is_agreed(pair) {
                poll.sources.entry(&pair.to).or_default().insert(&pair.at);
            }
        }
        poll
    }

    /// The workspaces that have an address, each with where it goes there.
    fn fates(&self, at: &Address) -> impl Iterator<Item = (&str, Option<&Address>)> {
        self.goals
            .iter()
            .filter(move |(share, _)| share.input.plan.change(at.path()).is_some())
            .map(move |(share, goals)| (share.workspace, goals.get(at).copied()))
    }

    fn is_agreed(&self, pair: &Move) -> bool {
        self.fates(&pair.at).all(|(_, to)| to == Some(&pair.to))
    }

    /// Why no shared block may make a move.
    fn objection(&self, pair: &Move) -> Option<String> {
        let Move { at, to, .. } = pair;
        if self.is_agreed(pair) {
            return (self.sources[to].len() > 1)
                .then(|| format!("{to} would have several sources, {at} among them"));
        }
        let fates = self.fates(at).map(|(workspace, goal)| match goal {
            Some(goal) => format!("goes to {goal} in {workspace}"),
            None => format!("does not move in {workspace}"),
        });
        Some(format!("{at} {}", listed(fates)))
    }
}
