//! Splits objects into cells by clues, and proposes the pairs that are alone in theirs.

use std::cmp::Reverse;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::clues::{Clue, ClueSource};
use super::compare::{Comparison, Grade, compare};
use super::matching::Matching;
use super::pair::{Basis, Certainty, Pair};
use super::resemblance::NameDistance;
use super::strength::Strength;
use crate::graph::{ObjectId, Side, Sort, narrow};
use crate::values::conventions::{BUILT_IN_TYPE_CHANGE, MAX_COMBINED, MAX_RIVALS};

/// The objects of one kind that share a clue, old before new and grouped by block.
struct ClueCell<'c, 'g> {
    clue: Clue<'g>,
    members: &'c [ObjectId],
}

/// What to do about blocks that fit an object equally well.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ties {
    Wait,
    TakeFirst,
}

/// How far two blocks are from being one, by a pair of their objects. Less is nearer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[expect(clippy::struct_excessive_bools, reason = "a sort key, whose fields are independent")]
struct Distance {
    is_renamed: bool,
    absent: usize,
    changed: usize,
    agreeing: Reverse<usize>,
    rewired: usize,
    is_in_other_module: bool,
    is_untied: bool,
    is_not_given: bool,
    /// Only among guesses.
    names: Option<NameDistance>,
}

impl<'g> Matching<'g, '_> {
    /// The pairs that one clue of the sources singles out, with at least this strength.
    pub(super) fn propose(&self, sources: &[ClueSource], least: Strength, ties: Ties) -> Vec<Pair> {
        let mut proposals = Vec::new();
        self.split(&self.contenders(), sources, &mut |cell| {
            let support = |old, new| self.support(cell.clue, old, new);
            self.resolve(cell.members, &support, least, ties, &mut proposals);
        });
        proposals
    }

    /// The pairs that no clue singles out, while several together do.
    pub(super) fn propose_combined(&self, sources: &[ClueSource]) -> Vec<Pair> {
        let mut proposals = Vec::new();
        self.combine(&self.contenders(), sources, &[], &mut HashSet::default(), &mut proposals);
        proposals
    }

    fn combine(
        &self,
        members: &[ObjectId],
        sources: &[ClueSource],
        clues: &[Clue<'g>],
        seen: &mut HashSet<Vec<ObjectId>>,
        proposals: &mut Vec<Pair>,
    ) {
        let graph = self.graph;
        self.split(members, sources, &mut |cell| {
            let blocks = || cell.members.chunk_by(|a, b| graph[*a].block == graph[*b].block);
            // A clue that all siblings have is no part of what tells them apart.
            let splits = blocks().any(|some| some.len() < graph.block_of(some[0]).members().len());
            let is_amount = matches!(cell.clue, Clue::Value(held) if graph.fact(held.fact).sort == Sort::Amount);
            if !splits || is_amount || (!clues.is_empty() && cell.members.len() == members.len()) {
                return;
            }
            let clues = [clues, &[cell.clue]].concat();
            if clues.len() > 1 {
                self.resolve(cell.members, &|old, new| self.joint_support(&clues, old, new), Strength::Key, Ties::Wait, proposals);
            }
            let is_crowded = blocks().any(|some| some.len() > 1) || cell.members.len() > MAX_RIVALS;
            if is_crowded && clues.len() < MAX_COMBINED && seen.insert(cell.members.to_vec()) {
                self.combine(cell.members, sources, &clues, seen, proposals);
            }
        });
    }

    /// The support of the weakest clue. Values that single a pair out together need not do so alone.
    fn joint_support(
        &self,
        clues: &[Clue<'_>],
        old: ObjectId,
        new: ObjectId,
    ) -> Option<(Strength, Basis)> {
        let support = |&clue: &Clue<'_>| match clue {
            Clue::Value(_) => Some((Strength::Value, Basis::AllValues)),
            _ => self.support(clue, old, new),
        };
        let all: Option<Vec<_>> = clues.iter().map(support).collect();
        all?.into_iter().min_by_key(|(strength, _)| *strength)
    }

    /// The objects that can be paired now, and those whose clues they must not share. A paired
    /// sibling counts, so that nothing is known merely because it is the last one left.
    fn contenders(&self) -> Vec<ObjectId> {
        let members = self.open_blocks().into_iter().flat_map(|block| self.graph[block].members());
        members.filter(|&id| self.certainty() == Certainty::Known || self.is_free(id)).collect()
    }

    /// Visits the cells that have a free object on each side. `objects` are sorted.
    fn split(
        &self,
        objects: &[ObjectId],
        sources: &[ClueSource],
        visit: &mut dyn FnMut(ClueCell<'_, 'g>),
    ) {
        let mut by_kind = objects.to_vec();
        by_kind.sort_by_key(|&id| self.graph[id].kind);
        for objects in by_kind.chunk_by(|a, b| self.graph[*a].kind == self.graph[*b].kind) {
            for &source in sources {
                self.split_kind(objects, source, visit);
            }
        }
    }

    fn split_kind(
        &self,
        objects: &[ObjectId],
        source: ClueSource,
        visit: &mut dyn FnMut(ClueCell<'_, 'g>),
    ) {
        let is_free_on = |side, id: ObjectId| self.graph[id].side == side && self.is_free(id);
        // A clue that no free object of one side has is of no use, so those come first.
        let side = source.sparser_side();
        let (firsts, others): (Vec<_>, Vec<_>) =
            objects.iter().partition(|&&id| is_free_on(side, id));
        let mut clues = IndexSet::<_, RandomState>::default();
        let mut entries = Vec::new();
        for id in firsts {
            self.clues(source, id, &mut |clue| {
                entries.push((narrow(clues.insert_full(clue).0), id));
            });
        }
        for id in others.into_iter().filter(|_| !clues.is_empty()) {
            self.clues(source, id, &mut |clue| {
                entries.extend(clues.get_index_of(&clue).map(|at| (narrow(at), id)));
            });
        }
        entries.sort_unstable();
        entries.dedup();
        let mut members = Vec::new();
        for cell in entries.chunk_by(|a, b| a.0 == b.0) {
            if cell.iter().any(|&(_, id)| is_free_on(side.other(), id)) {
                members.clear();
                members.extend(cell.iter().map(|(_, id)| id));
                visit(ClueCell { clue: clues[cell[0].0 as usize], members: &members });
            }
        }
    }

    /// Pairs the members that are the only ones of their blocks in a cell. Where there are several
    /// blocks, an object goes with the one that is nearest to its own, if that is mutual.
    fn resolve(
        &self,
        members: &[ObjectId],
        support: &dyn Fn(ObjectId, ObjectId) -> Option<(Strength, Basis)>,
        least: Strength,
        ties: Ties,
        proposals: &mut Vec<Pair>,
    ) {
        let graph = self.graph;
        let blocks = members.chunk_by(|a, b| graph[*a].block == graph[*b].block);
        let sole = blocks.filter(|some| some.len() == 1).map(|one| one[0]);
        let sole: Vec<_> = sole.filter(|&id| self.is_free(id)).collect();
        let (olds, news) = sole.split_at(sole.partition_point(|&id| graph[id].side == Side::Old));
        if olds.len().max(news.len()) > MAX_RIVALS {
            return;
        }
        let admit = |old, new| {
            let (strength, basis) = support(old, new).filter(|(strength, _)| *strength >= least)?;
            let comparison = compare(graph, old, new);
            let pair = self.weigh(Pair { old, new, basis, strength }, &comparison)?;
            let is_admitted = pair.strength >= least
                && self.objection((old, new), &comparison, pair.strength).is_none();
            is_admitted.then_some((pair, comparison))
        };
        if let (&[old], &[new]) = (olds, news) {
            // Several clues often single out one couple, and only the strongest counts.
            let latest = proposals.last().filter(|pair| (pair.old, pair.new) == (old, new));
            let adds_nothing = latest.is_some_and(|pair| {
                support(old, new).is_none_or(|(strength, _)| strength <= pair.strength)
            });
            if !adds_nothing {
                proposals.extend(admit(old, new).map(|(pair, _)| pair));
            }
            return;
        }
        let couples = olds.iter().flat_map(|&old| news.iter().map(move |&new| (old, new)));
        let mut admitted: Vec<_> = couples
            .filter_map(|(old, new)| admit(old, new))
            .map(|(pair, comparison)| (self.distance(pair.old, pair.new, &comparison), pair))
            .collect();
        admitted.sort_by_key(|(distance, _)| *distance);
        for &(distance, pair) in &admitted {
            let rivals = |is_rival: &dyn Fn(&Pair) -> bool| {
                admitted
                    .iter()
                    .filter(|(other, rival)| *other <= distance && is_rival(rival))
                    .count()
            };
            let rivals =
                [rivals(&|rival| rival.old == pair.old), rivals(&|rival| rival.new == pair.new)];
            if rivals == [1, 1] {
                proposals.push(pair);
            } else if ties == Ties::TakeFirst && rivals[0] == rivals[1] {
                return proposals.push(Pair {
                    basis: Basis::Twin(narrow(rivals[0])),
                    strength: Strength::Order,
                    ..pair
                });
            }
        }
    }

    /// Lowers the support of a clue where the values of the two objects differ.
    fn weigh(&self, pair: Pair, comparison: &Comparison) -> Option<Pair> {
        let types = [pair.old, pair.new].map(|id| self.graph.type_of(id));
        let limit = match pair.basis {
            _ if types[0] != types[1]
                && <(_, _)>::from(types) != BUILT_IN_TYPE_CHANGE
                && comparison.telling == 0 =>
            {
                return None;
            }
            Basis::Item if self.is_unlike(pair.old, pair.new, comparison) => Strength::Sibling,
            // One rule of a group goes and another comes: both refer to the group.
            Basis::RefersTo(_) if comparison.worst() >= Some(Grade::Own) => Strength::Likeness,
            // A subnet in the same zone with another CIDR may be the same, or its successor.
            Basis::Value(_) | Basis::AllValues
                if pair.strength == Strength::Value
                    && comparison.worst() >= Some(Grade::Distinctive) =>
            {
                Strength::Likeness
            }
            _ => pair.strength,
        };
        Some(Pair { strength: pair.strength.min(limit), ..pair })
    }

    fn distance(&self, old: ObjectId, new: ObjectId, comparison: &Comparison) -> Distance {
        let graph = self.graph;
        let modules = [old, new].map(|id| graph.modules(id).next());
        let is_in_successor = match modules {
            [Some(old), Some(new)] => {
                self.learned.modules(old).iter().any(|(known, _)| *known == new)
            }
            _ => false,
        };
        let given_blocks = graph[old].given.map(|given| graph[given].block);
        Distance {
            is_renamed: graph.block_of(old).label != graph.block_of(new).label,
            absent: comparison.count(&[Grade::Absent]),
            changed: comparison.count(&[
                Grade::Shared,
                Grade::Own,
                Grade::Distinctive,
                Grade::Name,
                Grade::Taken,
            ]),
            agreeing: Reverse(comparison.telling),
            rewired: comparison.count(&[Grade::Wiring]),
            is_in_other_module: !is_in_successor,
            is_untied: !self.are_tied(graph[old].block, graph[new].block),
            is_not_given: given_blocks != Some(graph[new].block),
            names: (self.certainty() == Certainty::Guess)
                .then(|| NameDistance::between(graph[old].address(), graph[new].address())),
        }
    }
}

/// Keeps the strongest proposal for each couple, if neither object has another as strong.
pub(super) fn uncontested(mut proposals: Vec<Pair>) -> Vec<Pair> {
    proposals.sort_by_key(|pair| (pair.old, pair.new, Reverse(pair.strength)));
    proposals.dedup_by_key(|pair| (pair.old, pair.new));
    let mut claims = HashMap::<ObjectId, (Strength, u32)>::default();
    claims.reserve(2 * proposals.len());
    for pair in &proposals {
        for id in [pair.old, pair.new] {
            let claim = claims.entry(id).or_insert((pair.strength, 0));
            *claim = (*claim).max((pair.strength, 0));
            claim.1 += u32::from(claim.0 == pair.strength);
        }
    }
    proposals.retain(|pair| [pair.old, pair.new].iter().all(|id| claims[id] == (pair.strength, 1)));
    proposals
}
