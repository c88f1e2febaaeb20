//! The engine's rules for a set of blocks, shared by the emitter, the verifier and the linter.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{End, MoveSet, Statement};
use crate::diagnostic::{Code, Diagnostic, listed};

/// A reason for the engine to reject the set. Numbers are positions of statements.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    Redundant(usize),
    TwoTargets(usize, usize),
    TwoSources(usize, usize),
    Cycle(Vec<usize>),
}

impl Flaw {
    pub(crate) fn statements(&self) -> Vec<usize> {
        match self {
            Self::Redundant(only) => vec![*only],
            Self::TwoTargets(a, b) | Self::TwoSources(a, b) => vec![*a, *b],
            Self::Cycle(members) => members.clone(),
        }
    }

    pub(crate) fn diagnose(&self, set: &MoveSet) -> Diagnostic {
        let involved: Vec<_> = self.statements().iter().map(|&at| &set.statements[at]).collect();
        let (first, others) = (involved[0], listed(involved[1..].iter().map(|s| s.describe())));
        let (code, message, help) = match self {
            Self::Redundant(_) => {
                (Code::MovedCycle, format!("{} is moved to itself", first.from), "delete the block")
            }
            Self::TwoTargets(..) => (
                Code::MovedAmbiguous,
                format!("{} has a second target in {others}", first.from),
                "keep one of the two blocks",
            ),
            Self::TwoSources(..) => (
                Code::MovedAmbiguous,
                format!("{} has a second source in {others}", first.to),
                "keep one of the two blocks, or chain them",
            ),
            Self::Cycle(_) => (
                Code::MovedCycle,
                format!("the move of {} forms a cycle with {others}", first.from),
                "inside a whole move, use its old name on both sides or its new name on both; \
                 a swap needs `tfmoved generate --script moves.sh`",
            ),
        };
        let location = involved.iter().find_map(|statement| statement.location.clone());
        Diagnostic::new(code, message).at(location).help(help)
    }
}

impl MoveSet {
    /// Specific mistakes come first. A cycle is reported only if nothing else is wrong.
    pub(crate) fn flaws(&self) -> Vec<Flaw> {
        let mut flaws = Vec::new();
        for (position, statement) in self.statements.iter().enumerate() {
            if statement.from == statement.to {
                flaws.push(Flaw::Redundant(position));
            }
            flaws.extend(self.rival(position, End::From).map(|r| Flaw::TwoTargets(position, r)));
            flaws.extend(self.rival(position, End::To).map(|r| Flaw::TwoSources(position, r)));
        }
        if flaws.is_empty() { self.cycles() } else { flaws }
    }

    /// An earlier or deeper block with the same `end` and another opposite end.
    fn rival(&self, position: usize, end: End) -> Option<usize> {
        let statement = &self.statements[position];
        let shared = statement.absolute(end);
        self.ending_at(&shared, statement.is_whole(), end).into_iter().find(|&at| {
            let other = &self.statements[at];
            // A source in a module instance that is gone has no rival inside that module.
            (if other.scope == statement.scope { at < position } else { end == End::To })
                && other.carry(&shared, end) != statement.absolute(end.other())
                && other.scope.len() >= statement.scope.len()
        })
    }

    fn cycles(&self) -> Vec<Flaw> {
        let mut order = DiGraph::<(), (), usize>::default();
        let nodes: Vec<_> = self.statements.iter().map(|_| order.add_node(())).collect();
        for (position, statement) in self.statements.iter().enumerate() {
            for end in [End::From, End::To] {
                let path = statement.absolute(end);
                // In `a -> b` with `b[0] -> b`, only the second `b` is an instance.
                let is_resource = statement.is_whole() && !path.is_module();
                let is_other = |&at: &usize| {
                    let other = &self.statements[at];
                    !other.repeats(statement)
                        && (!is_resource || other.is_whole() || other.from.is_module())
                };
                // A block runs after those that fill its addresses, before those that empty them.
                for filler in self.covering(&path, End::To).into_iter().filter(is_other) {
                    order.add_edge(nodes[filler], nodes[position], ());
                }
                for emptier in self.covering(&path, End::From).into_iter().filter(is_other) {
                    let outer = &self.statements[emptier];
                    if outer.absolute(End::From).len() == path.len() || !outer.rekeys_module() {
                        order.add_edge(nodes[position], nodes[emptier], ());
                    }
                }
            }
        }
        let circles = kosaraju_scc(&order).into_iter().filter(|members| members.len() > 1);
        let sorted = |members: Vec<NodeIndex<usize>>| {
            let mut positions: Vec<_> = members.into_iter().map(NodeIndex::index).collect();
            positions.sort_unstable();
            Flaw::Cycle(positions)
        };
        circles.map(sorted).collect()
    }
}

impl Statement {
    fn repeats(&self, other: &Self) -> bool {
        self.scope == other.scope && self.ends() == other.ends()
    }

    fn rekeys_module(&self) -> bool {
        self.from.is_module() && self.from.with_key(None) == self.to.with_key(None)
    }
}
