//! New resources that repeat what exists: a part of an object, or the heirs of one that is split or
//! merged. They are imported, and an object that they take the place of is forgotten.

use foldhash::HashSet;
use indexmap::IndexMap;

use super::solution::Solution;
use crate::address::Address;
use crate::emitter::{self, Emission, Grouping, Removal};
use crate::engine::{Engine, Planned};
use crate::importer::{AdoptionSearch, Content, Heirs, ImportRule, Regrouping, Sought, parts};
use crate::moves::{Evidence, EvidenceKind, Move, MoveSet, Reason};
use crate::plan::{Action, Change};
use crate::semantic::Config;
use crate::verifier::Policy;

pub(super) struct Adoptions<'a> {
    config: &'a Config,
    search: AdoptionSearch<'a>,
    /// By old object, a move to each of its heirs.
    regrouped: IndexMap<Address, Vec<Move>>,
    /// Whether the other blocks have been proved, so that a failed plan is the fault of an import.
    has_begun: bool,
}

impl<'a> Adoptions<'a> {
    pub(super) fn new(config: &'a Config) -> Self {
        let search = AdoptionSearch::default();
        Self { config, search, regrouped: IndexMap::new(), has_begun: false }
    }

    pub(super) fn with_rules(self, rules: &'a [ImportRule]) -> Self {
        Self { search: AdoptionSearch::new(rules), ..self }
    }

    /// Takes back the pair of an object that has several heirs, or that shares its heir.
    pub(super) fn unpair(&self, solution: &mut Solution, existing: &MoveSet, grouping: Grouping) {
        let heirs = Heirs::new(&solution.baseline, Some(self.config));
        let regrouping = |pair: &Move| {
            let old = solution.baseline.change(pair.at.path()).filter(|it| !it.is_declared())?;
            heirs.of(old).filter(|found| found.created().any(|heir| heir.address == pair.to))
        };
        // With the same type, a `moved` block and an edit make a merge.
        let shares_heir = |pair: &Move| {
            let leftovers = solution.pairing.leftovers.iter();
            let mut others =
                leftovers.filter_map(|it| heirs.of(solution.baseline.change(it.address.path())?));
            pair.changes_type()
                && others.any(|other| other.created().any(|it| it.address == pair.to))
        };
        let is_split = |pair: &&Move| {
            (pair.changes_type() || !pair.edits.is_empty())
                && pair.evidence.kind() != EvidenceKind::Stated
                && regrouping(pair).is_some_and(|found| found.heirs.len() > 1 || shares_heir(pair))
        };
        let mut split: HashSet<Address> =
            solution.emission.as_blocks.iter().filter(is_split).map(|it| it.from.clone()).collect();
        let paired = solution.emission.as_blocks.iter().map(|pair| &pair.from);
        split.extend(paired.filter(|from| self.regrouped.contains_key(*from)).cloned());
        if split.is_empty() {
            return;
        }
        let mut moves = std::mem::take(&mut solution.emission).into_moves();
        for pair in moves.extract_if(.., |pair| split.contains(&pair.from)) {
            solution.pairing.created.push(pair.to);
        }
        solution.emission =
            emitter::emit(moves, solution.emit_input(Some(self.config), existing), grouping);
    }

    /// Adds the imports that are worth a try, and the `removed` blocks that go with them.
    pub(super) fn add_to(&mut self, solution: &mut Solution, existing: &MoveSet, policy: &Policy) {
        self.has_begun |= solution.proof.is_some() || solution.emission.moves().next().is_none();
        if !self.has_begun {
            return;
        }
        self.learn(solution, &policy.for_plan(&solution.baseline));
        let mut offers = self.search.offers(&solution.baseline);
        // An object stays as it is unless all its heirs are imported, and so then do they.
        let mut regrouped: Vec<&Vec<Move>> = self.regrouped.values().collect();
        let mut withheld: HashSet<&Address> = HashSet::default();
        while let Some(at) = regrouped.iter().position(|moves| {
            let mut heirs = moves.iter().map(|pair| &pair.to);
            heirs.any(|to| withheld.contains(to) || offers.get(to).is_some_and(Result::is_err))
        }) {
            withheld.extend(regrouped.remove(at).iter().map(|pair| &pair.to));
        }
        offers.retain(|to, offer| offer.is_err() || !withheld.contains(to));

        let Solution { emission, pairing, .. } = solution;
        for (to, offer) in offers {
            match offer {
                Ok(adoption) => emission.adoptions.push(adoption),
                Err(refusal) => emission.unimportable.push((to, refusal)),
            }
        }
        let adopted: HashSet<_> = emission.adoptions.iter().map(|it| &it.to).collect();
        pairing.created.retain(|address| !adopted.contains(address));
        if regrouped.is_empty() {
            return;
        }
        emission.regrouped = regrouped.iter().copied().flatten().cloned().collect();
        let forgotten: HashSet<_> = emission.regrouped.iter().map(|pair| &pair.from).collect();
        pairing.leftovers.retain(|leftover| !forgotten.contains(&leftover.address));
        let imported = solution.emission.imports.iter().map(|import| &import.pair);
        let leaving = imported.chain(regrouped.iter().filter_map(|moves| moves.first()));
        solution.emission.removal =
            Removal::of(leaving, solution.emit_input(Some(self.config), existing));
    }

    /// Each plan may know more values, but no longer shows what its own imports have settled.
    fn learn(&mut self, solution: &Solution, policy: &Policy) {
        let plan = solution.last_plan();
        let heirs = Heirs::new(plan, Some(self.config));
        let paired: HashSet<_> =
            solution.emission.moves().flat_map(|it| [&it.from, &it.to]).collect();
        let is_open =
            |change: &Change| !paired.contains(change.origin()) && !policy.allows(change.origin());
        for old in plan.live().filter(|change| !change.is_declared() && is_open(change)) {
            let is_due = |found: &Regrouping<'_>| {
                found.uncovered.is_empty()
                    && found.created().all(is_open)
                    && !self.regrouped.contains_key(old.origin())
            };
            let Some(found) = heirs.of(old).filter(is_due) else { continue };
            let mut moves = Vec::new();
            for (heir, content) in found.heirs {
                moves.push(Move::known(old, heir.address.clone(), Evidence(Reason::SameItems)));
                if heir.action == Action::Create {
                    self.seek(heir, old, &anchor(heir, old), content);
                }
            }
            self.regrouped.insert(old.origin().clone(), moves);
        }
        for part in parts(plan, Some(self.config), &solution.evidence.origins.arguments) {
            if is_open(part.new) {
                let mut content = Content::of(part.new.after(), |name| name == part.link);
                content.extend(&part.shared);
                self.seek(part.new, part.holder, part.link, content);
            }
        }
    }

    fn seek(&mut self, new: &Change, holder: &Change, anchor: &str, content: Content) {
        let (new, holder) = (new.clone(), holder.clone());
        self.search.seek(Sought { new, holder, anchor: anchor.into(), content });
    }

    /// Learns from a plan with the blocks of `emission`. Says whether they have to change.
    pub(super) fn review(
        &mut self,
        emission: &Emission,
        planned: &Planned,
        engine: &Engine<'_>,
    ) -> bool {
        let errors = planned.errors.iter().map(|error| engine.quote(&error.without_place()));
        !self.search.review(&emission.adoptions, planned.plan.as_ref(), &errors.collect::<Vec<_>>())
    }
}

/// The attribute of an heir that names the object which it shares with `old`.
fn anchor(heir: &Change, old: &Change) -> String {
    let singles = Content::of(old.before(), |name| old.before().get(name).scalar().is_some());
    let is_shared = |name: &&str| {
        let own = Content::of(heir.after(), |other| other == *name);
        !own.is_empty() && own.is_within(&singles)
    };
    let mut names = heir.after().members().map(|(name, _)| name);
    names.find(is_shared).unwrap_or_default().to_owned()
}
