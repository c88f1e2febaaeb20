//! One file for several workspaces. Blocks match addresses, not contents, so a block that is
//! right in one workspace can destroy or swap objects in another.

use foldhash::{HashMap, HashSet};

use super::{Emission, Grouping, Scene, emit};
use crate::address::{Address, Path};
use crate::diagnostic::{Diagnostic, listed};
use crate::matcher::Move;
use crate::moves::Statement;

pub(crate) struct Merged {
    pub blocks: Vec<Statement>,
    /// For each workspace, its moves that no shared block may make.
    pub disputed: Vec<Vec<Move>>,
    pub conflicts: Vec<Diagnostic>,
}

/// A workspace's name, what its blocks meet, the moves that they make and those blocks.
pub(crate) type Share<'a> = (&'a str, Scene<'a>, &'a [Move], &'a [Statement]);

pub(crate) fn merge(shares: &[Share<'_>]) -> Merged {
    let ends = |block: &Statement| (block.from.clone(), block.to.clone());
    let mut merged = Merged {
        blocks: Vec::new(),
        disputed: vec![Vec::new(); shares.len()],
        conflicts: Vec::new(),
    };
    let Some(((.., first), others)) = shares.split_first() else { return merged };
    if others.iter().all(|(.., blocks)| blocks.iter().map(ends).eq(first.iter().map(ends))) {
        merged.blocks = first.to_vec();
        return merged;
    }

    let goals: Vec<HashMap<&Address, &Address>> = shares
        .iter()
        .map(|(_, _, moves, _)| moves.iter().map(|pair| (&pair.at, &pair.to)).collect())
        .collect();
    let fates = |at: &Address| -> Vec<(&str, Option<&Address>)> {
        let present = shares
            .iter()
            .zip(&goals)
            .filter(|((_, scene, ..), _)| scene.plan.change(at.path()).is_some());
        present.map(|((name, ..), goals)| (*name, goals.get(at).copied())).collect()
    };
    let is_agreed = |pair: &Move| fates(&pair.at).iter().all(|(_, to)| *to == Some(&pair.to));
    let mut sources: HashMap<&Address, HashSet<&Address>> = HashMap::default();
    for pair in shares.iter().flat_map(|(_, _, moves, _)| *moves).filter(|pair| is_agreed(pair)) {
        sources.entry(&pair.to).or_default().insert(&pair.at);
    }

    let mut reported = HashSet::default();
    let mut written: HashSet<(Path, Path)> = HashSet::default();
    for ((_, scene, moves, _), disputed) in shares.iter().zip(&mut merged.disputed) {
        let is_safe = |pair: &Move| is_agreed(pair) && sources[&pair.to].len() == 1;
        let (safe, unsafe_moves): (Vec<Move>, Vec<Move>) = moves.iter().cloned().partition(is_safe);
        for pair in unsafe_moves.iter().filter(|pair| reported.insert(pair.at.clone())) {
            let message = if is_agreed(pair) {
                format!("{} would have several sources, {} among them", pair.to, pair.at)
            } else {
                let fate = |(name, to): (&str, Option<&Address>)| match to {
                    Some(to) => format!("goes to {to} in {name}"),
                    None => format!("does not move in {name}"),
                };
                format!("{} {}", pair.at, listed(fates(&pair.at).into_iter().map(fate)))
            };
            merged
                .conflicts
                .push(Diagnostic::new("workspaces-disagree", message).about(&pair.from));
        }
        *disputed = unsafe_moves;
        let Emission { blocks, unsayable, obstacles, .. } =
            emit(safe, *scene, Grouping::PerInstance);
        for pair in unsayable.into_iter().chain(obstacles.into_iter().map(|(pair, _)| pair)) {
            let message =
                format!("{} has no block of its own that suits every workspace", pair.from);
            merged
                .conflicts
                .push(Diagnostic::new("workspaces-disagree", message).about(&pair.from));
            disputed.push(pair);
        }
        merged.blocks.extend(blocks.into_iter().filter(|block| written.insert(ends(block))));
    }
    merged.blocks.sort_by(|a, b| a.from.cmp(&b.from));
    merged
}
