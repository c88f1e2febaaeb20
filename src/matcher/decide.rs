//! The order in which evidence is used: strongest first, and all that is known before any guess.

use foldhash::{HashMap, HashSet};

use super::cells::{Ties, uncontested};
use super::clues::ClueSource;
use super::matching::Matching;
use super::pair::{Basis, Certainty, Pair};
use super::strength::Strength;
use crate::graph::items::ItemList;
use crate::graph::{ObjectId, Referrer, Side};
use crate::plan::Action;
use crate::values::PathId;

/// The sources of clues, each with the least strength at which it is used at that point.
const EVIDENCE: [(&[ClueSource], Strength); 7] = [
    (&[ClueSource::Values], Strength::Name),
    (&[ClueSource::Items], Strength::Item),
    (&[ClueSource::Values], Strength::Value),
    (&[ClueSource::References, ClueSource::Values], Strength::Reference),
    (&[ClueSource::Items, ClueSource::Siblings], Strength::Sibling),
    (&[ClueSource::Keys], Strength::Key),
    (&[ClueSource::SpelledKeys], Strength::Key),
];

const COMBINED: [ClueSource; 6] = [
    ClueSource::Values,
    ClueSource::Items,
    ClueSource::References,
    ClueSource::Siblings,
    ClueSource::Keys,
    ClueSource::Providers,
];

const LIKENESS: [&[ClueSource]; 3] = [
    &[ClueSource::Values, ClueSource::References],
    &[ClueSource::Items, ClueSource::Siblings, ClueSource::Keys],
    &[ClueSource::Likeness],
];

/// What becomes of an object that stays at an index which stands for no item, as with `count = 3`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Indexes {
    Wait,
    AcceptPlain,
}

impl Matching<'_, '_> {
    /// `stated` are the pairs that the user gives, and `marked` the old objects that the plan
    /// moves by a block that is still a guess.
    pub(super) fn decide(&mut self, stated: &[Pair], marked: &[ObjectId]) {
        let graph = self.graph;
        self.add(stated.iter().copied());
        for &old in marked {
            if let Some(new) = graph[old].given.filter(|_| self.is_free(old)) {
                self.reserve([old, new]);
            }
        }
        self.accept_given(|old| !graph[old].is_open);

        self.use_evidence(EVIDENCE[0]);
        self.check_old_code();
        self.use_evidence(EVIDENCE[1]);
        self.use_evidence(EVIDENCE[2]);
        self.accept_undisturbed_keys(Indexes::Wait);
        self.follow_shifted_references();
        self.accept_undisturbed_keys(Indexes::AcceptPlain);
        self.refine();
        while self.choose() {
            self.refine();
        }
        self.find_disputes();

        self.start_guessing();
        self.accept_given(|old| graph[old].is_in_place() || !graph[old].is_open);
        // In `verify`, accept the plan's own moves unless attribute values point to another pairing.
        if self.free(Side::Old).any(|old| graph[old].given.is_some()) {
            self.use_evidence((&[ClueSource::Values], Strength::Likeness));
            self.accept_given(|_| true);
        }
        self.refine();
        while LIKENESS.iter().any(|&sources| self.use_evidence((sources, Strength::Likeness)))
            || self.break_tie()
            || self.choose()
        {
            self.refine();
        }
    }

    /// After any progress the strongest evidence is tried again, so that weak evidence never takes
    /// what strong evidence could have placed.
    fn refine(&mut self) {
        while EVIDENCE.iter().any(|&evidence| self.use_evidence(evidence)) || self.use_combined() {}
    }

    /// Prepares for a look at the clues, and says whether there is anything left to pair.
    fn is_open(&mut self) -> bool {
        let is_open = !self.open_blocks().is_empty();
        if is_open {
            self.learn();
        }
        is_open
    }

    fn use_evidence(&mut self, (sources, least): (&[ClueSource], Strength)) -> bool {
        self.is_open() && self.accept(self.propose(sources, least, Ties::Wait))
    }

    fn use_combined(&mut self) -> bool {
        self.is_open() && self.accept(self.propose_combined(&COMBINED))
    }

    fn choose(&mut self) -> bool {
        self.is_open() && self.add(self.choose_among_twins())
    }

    fn accept(&mut self, proposals: Vec<Pair>) -> bool {
        let mut pairs = uncontested(proposals);
        if !pairs.is_empty() {
            self.drop_crossings(&mut pairs);
            self.drop_repointings(&mut pairs);
        }
        self.add(pairs)
    }

    /// Pairs the first of several old blocks that look alike with the first such new block.
    fn break_tie(&mut self) -> bool {
        let graph = self.graph;
        let blocks = |pair: &Pair| (graph[pair.old].block, graph[pair.new].block);
        let tied = |&(sources, least): &(&[ClueSource], Strength)| {
            Some(self.propose(sources, least, Ties::TakeFirst)).filter(|pairs| !pairs.is_empty())
        };
        let mut pairs = EVIDENCE.iter().find_map(tied).unwrap_or_default();
        let first = pairs.iter().map(blocks).min();
        pairs.retain(|pair| Some(blocks(pair)) == first);
        self.add(uncontested(pairs))
    }

    /// Names and references overrule the old code, which may never have been applied. One
    /// reference alone does not: it may have been pointed elsewhere on purpose.
    fn check_old_code(&mut self) {
        let graph = self.graph;
        while self.items.is_at_hand() && self.is_open() {
            let mut pairs = uncontested(self.propose(
                &[ClueSource::References],
                Strength::Reference,
                Ties::Wait,
            ));
            pairs.retain(|pair| !graph[pair.old].is_in_place());
            let mut counts = HashMap::<_, usize>::default();
            for pair in &pairs {
                *counts.entry(graph[pair.old].block).or_default() += 1;
            }
            pairs.retain(|pair| counts[&graph[pair.old].block] > 1);
            if !self.accept(pairs) {
                break;
            }
        }
        let pairs = self.pairs().to_vec();
        self.items.discard_contradicted(graph, &pairs);
    }

    /// An object that stays under a key of its own is where it belongs, unless values have shown
    /// that some in its collection are not. Only an index into a list has to be borne out.
    fn accept_undisturbed_keys(&mut self, indexes: Indexes) {
        let graph = self.graph;
        let displaced = self
            .pairs()
            .iter()
            .filter(|pair| graph[pair.old].given.is_some_and(|given| given != pair.new));
        let disturbed: HashSet<_> =
            displaced.filter_map(|pair| Some(graph.innermost(pair.old)?.item.collection)).collect();
        let is_own_key = |step| {
            graph.key(step).as_name().is_some()
                || (indexes == Indexes::AcceptPlain && graph.repetition(step).len() == 1)
                || (indexes == Indexes::AcceptPlain && *graph.collection(step) == ItemList::Plain)
        };
        self.accept_given(|old| {
            let (Some(new), true) = (graph[old].given, graph[old].is_in_place()) else {
                return false;
            };
            let mut steps = graph.keyed_steps(old).iter().zip(graph.keyed_steps(new));
            steps.all(|(old, &new)| !disturbed.contains(&old.item.collection) && is_own_key(new))
        });
    }

    /// Moves the objects whose targets are now another index's. This comes before plain indexes are
    /// taken as they are, since `eip[count.index]` has to follow the gateway that holds it.
    fn follow_shifted_references(&mut self) {
        let graph = self.graph;
        let is_edited = |old: ObjectId| {
            graph.is_counted(old)
                && graph[old].is_in_place()
                && graph[old].change.action != Action::Keep
        };
        if !self.free(Side::Old).any(is_edited) || !self.is_open() {
            return;
        }
        let mut pairs =
            uncontested(self.propose(&[ClueSource::References], Strength::Reference, Ties::Wait));
        pairs.retain(|pair| matches!(pair.basis, Basis::RefersTo(_)) && self.is_shift(pair));
        self.accept(pairs);
    }

    /// Whether a pair takes an object to another index of its own block.
    fn is_shift(&self, pair: &Pair) -> bool {
        let graph = self.graph;
        graph.is_counted(pair.old)
            && graph.is_counted(pair.new)
            && graph.block_of(pair.old).name == graph.block_of(pair.new).name
            && graph[pair.old].given != Some(pair.new)
    }

    /// A resource that turns from `t.a[0]` to `t.a[1]` has been pointed elsewhere. That is a shift
    /// only if another object of the block moves too, or if the attribute is named after the item.
    fn drop_repointings(&self, proposals: &mut Vec<Pair>) {
        let graph = self.graph;
        let is_suspect = |pair: &Pair| match pair.basis {
            Basis::UsedBy(_, path) if graph[pair.old].is_in_place() && self.is_shift(pair) => {
                !self.names_item(path, pair.new)
            }
            _ => false,
        };
        if !proposals.iter().any(is_suspect) {
            return;
        }
        let mut shifts = HashMap::<_, usize>::default();
        for pair in self.pairs().iter().chain(&*proposals).filter(|pair| self.is_shift(pair)) {
            *shifts.entry(graph[pair.old].block).or_default() += 1;
        }
        proposals.retain(|pair| !is_suspect(pair) || shifts[&graph[pair.old].block] > 1);
    }

    /// Whether a path such as `passwords.acme` has the name of an object's item in it.
    pub(super) fn names_item(&self, path: PathId, new: ObjectId) -> bool {
        let graph = self.graph;
        let item = graph.innermost(new).and_then(|step| graph.item(step));
        let mut texts = item.into_iter().flat_map(|(_, item)| &item.fields);
        texts.any(|(_, text)| graph.paths.has_key(path, text))
    }

    /// Notes the pairs that only the old code speaks for, and that a reference speaks against.
    fn find_disputes(&mut self) {
        let mut disputed = HashMap::default();
        for user in self.pairs().iter().filter(|_| self.items.is_at_hand()) {
            for (was, now) in self.conflicts(user.old, user.new) {
                let pairs = [self.pair_of(was), self.pair_of(now.target)].into_iter().flatten();
                disputed.extend(
                    pairs.filter(|pair| pair.basis == Basis::Item).map(|pair| (pair.old, user.new)),
                );
            }
        }
        self.disputed = disputed;
    }

    /// Pairs whose targets or users stayed unpaired to the end. Each is probably the look-alike
    /// part of something that was really removed. Also those that a reference would have vetoed,
    /// had its target been paired first.
    pub(super) fn unfounded(&self) -> Vec<(ObjectId, ObjectId)> {
        let graph = self.graph;
        let is_abandoned = |id| {
            let mut users = graph
                .uses(id)
                .filter_map(|reference| match reference.user {
                    Referrer::Object(user) => Some(user),
                    Referrer::Output(_) => None,
                })
                .peekable();
            users.peek().is_some() && users.all(|user| self.is_free(user))
        };
        let is_unfounded = |pair: &&Pair| {
            let overrules = |target: ObjectId| {
                self.pair_of(target).is_some_and(|own| own.strength > pair.strength)
                    && self.certainty_of(target) == Certainty::Known
                    && pair.strength < Strength::Reference
            };
            let is_loose = || {
                self.mismatches(pair.old, pair.new).any(|(was, now)| {
                    let targets = [was, now.target];
                    targets.iter().all(|&id| self.is_free(id)) || targets.into_iter().any(overrules)
                })
            };
            graph[pair.old].given != Some(pair.new)
                && pair.strength < Strength::Item
                && (is_loose()
                    || (!pair.strength.can_settle()
                        && is_abandoned(pair.old)
                        && is_abandoned(pair.new)))
        };
        self.pairs().iter().filter(is_unfounded).map(|pair| (pair.old, pair.new)).collect()
    }
}
