//! Turns pairs into moves, and words what each rests on.

use super::compare::{Comparison, compare};
use super::matching::Matching;
use super::pair::{Basis, Certainty, Pair};
use crate::graph::providers::ProviderDoubt;
use crate::graph::{ObjectId, Referrer, Side};
use crate::moves::{Evidence, Guess, Move, Reason};

impl Matching<'_, '_> {
    /// The pairs that the plan does not make, in the natural order of their old addresses.
    pub(super) fn moves(&self) -> Vec<Move> {
        let graph = self.graph;
        let to_move = |pair: &Pair| {
            let is_edited = graph.held(pair.old) != graph.held(pair.new);
            let comparison = is_edited.then(|| compare(graph, pair.old, pair.new));
            let paths = comparison.iter().flat_map(Comparison::edits);
            let mut edits: Vec<_> =
                paths.map(|(path, _)| graph.paths.attribute_name(path).clone()).collect();
            edits.sort_unstable();
            edits.dedup();
            Move {
                from: graph[pair.old].address().clone(),
                at: graph[pair.old].change.address.clone(),
                to: graph[pair.new].address().clone(),
                evidence: self.evidence(pair),
                guess: self.doubt(pair).map(|doubt| Guess::new(&doubt)),
                edits: edits.into(),
            }
        };
        // Ids are nearly in the order of addresses, which leaves the last sort little to do.
        let pairs = graph.ids(Side::Old).filter_map(|old| self.pair_of(old));
        let mut moves = Vec::with_capacity(self.pairs().len());
        moves.extend(pairs.filter(|pair| graph[pair.old].given != Some(pair.new)).map(to_move));
        moves.sort_unstable_by(|a, b| a.from.cmp(&b.from));
        moves
    }

    pub(super) fn evidence(&self, pair: &Pair) -> Evidence {
        let graph = self.graph;
        let attribute = |path| graph.paths.attribute_name(path).clone();
        let address = |id: ObjectId| graph[id].address().clone();
        let is_lone =
            !graph.block_of(pair.old).has_siblings() && !graph.block_of(pair.new).has_siblings();
        Evidence(match pair.basis {
            Basis::Given | Basis::Pinned => Reason::Pinned,
            Basis::Value(_) | Basis::AllValues if is_lone && !pair.strength.can_settle() => {
                Reason::OnlyLookAlike
            }
            Basis::Twin(1) if self.certainty_of(pair.old) == Certainty::Guess => {
                Reason::OnlyLookAlike
            }
            Basis::Value(path) => Reason::Value(attribute(path)),
            Basis::AllValues => Reason::AllValues,
            Basis::Item => Reason::Item,
            Basis::RefersTo(target) => Reason::RefersTo(address(target)),
            Basis::UsedBy(Referrer::Object(user), _) => Reason::UsedBy(address(user)),
            Basis::UsedBy(Referrer::Output(position), _) => {
                Reason::UsedByOutput(graph.output_name(position).into())
            }
            Basis::GoesWith(other) => Reason::GoesWith(address(other)),
            Basis::SameKey => Reason::SameKey,
            Basis::SimilarKey => Reason::SimilarKey,
            Basis::SameName => Reason::SameName,
            Basis::SpellsKey(path) => Reason::SpellsKey(attribute(path)),
            Basis::ListOrder => Reason::ListOrder,
            Basis::Twin(size) => Reason::Interchangeable(size),
        })
    }

    /// What a person has to check, if the pair is a guess.
    fn doubt(&self, pair: &Pair) -> Option<String> {
        let graph = self.graph;
        if pair.basis == Basis::Pinned {
            return None;
        }
        if let Some(&user) = self.disputed.get(&pair.old) {
            return Some(format!(
                "the old code says so, but {} would use another object",
                graph[user].address()
            ));
        }
        match self.provider_doubt(pair) {
            Some(ProviderDoubt::UnknownSettings) => {
                return Some(
                    "nothing shows that its new provider configuration has the old one's settings"
                        .into(),
                );
            }
            Some(ProviderDoubt::UnknownConfiguration) => {
                return Some(
                    "a saved plan does not say which provider configuration it had".into(),
                );
            }
            None if self.certainty_of(pair.old) == Certainty::Known => return None,
            None => {}
        }
        let is_guess = |id: ObjectId| self.certainty_of(id) == Certainty::Guess;
        let is_unmoved = |id: ObjectId| {
            self.pair_of(id).is_some_and(|pair| pair.basis == Basis::Given)
                && graph[id].is_in_place()
        };
        let evidence = self.evidence(pair);
        Some(match (&evidence.0, pair.basis) {
            (Reason::ListOrder, _) => {
                format!("only the order of {} suggests this", self.list_of(pair.new))
            }
            (Reason::Interchangeable(size), _) => {
                format!("it is one of {size} that nothing tells apart")
            }
            (Reason::OnlyLookAlike, _) => "it is the only look-alike, and no value names it".into(),
            (
                _,
                Basis::RefersTo(other)
                | Basis::UsedBy(Referrer::Object(other), _)
                | Basis::GoesWith(other),
            ) if is_guess(other) => {
                let rest = if is_unmoved(other) {
                    "whose index may stand for another item now"
                } else {
                    "which is a guess"
                };
                format!("it follows {}, {rest}", graph[other].address())
            }
            _ => format!("only this suggests it: {evidence}"),
        })
    }

    fn list_of(&self, new: ObjectId) -> String {
        let graph = self.graph;
        let source =
            graph.innermost(new).map(|step| graph.code.collection(graph.repetition(step).path));
        source.as_ref().and_then(|source| source.name()).unwrap_or("the list").to_owned()
    }
}
