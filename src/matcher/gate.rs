//! The one gate that every proposed pair has to pass: nothing may speak against it.

use super::board::{Basis, Board, Placed};
use super::compare::{Gap, compare, run_at};
use super::links::Link;
use super::relation::Relation;
use super::sides::Id;
use crate::values::Role;

/// Why a proposed pair is not admitted.
#[derive(Debug, Clone, Copy)]
pub(super) enum Refusal {
    Refuted,
    Unfounded,
    OtherType,
    Differs,
    OtherReference,
    OtherModule,
    /// Other resources over the collection put its index at another key.
    OtherKey,
    /// The new object belongs to an item that is new, as this object of it shows.
    NewItem(Id),
    UnpairedTarget,
    /// Only a second plan could tell.
    Unverifiable,
}

impl Board<'_> {
    pub(super) fn admit(&self, pair: &Placed) -> Result<(), Refusal> {
        let Placed { old, new, basis } = *pair;
        let (from, to) = (self.sides[old].address(), self.sides[new].address());
        let unless = |is_wrong: bool, refusal| if is_wrong { Err(refusal) } else { Ok(()) };
        unless(self.lessons.refutes(from, to, basis.is_guess()), Refusal::Refuted)?;
        unless(self.is_banned(old, new), Refusal::Unfounded)?;
        let keeps_type = from.type_name() == to.type_name();
        let may_change_type = to.type_name() != "null_resource"
            && (basis.is_name() || from.type_name() == "null_resource");
        unless(!keeps_type && !may_change_type, Refusal::OtherType)?;

        let comparison = compare(self.sides, old, new);
        unless(comparison.worst() > Some(self.tolerance(pair)), Refusal::Differs)?;
        if basis.is_name() {
            return Ok(());
        }

        let relation = self.relation(old, new);
        unless(
            relation == Relation::Conflict || self.is_used_otherwise(old, new),
            Refusal::OtherReference,
        )?;
        unless(self.survey().contradicts_modules(from, to), Refusal::OtherModule)?;
        if let Some(witness) = self.survey().novelty(self, pair) {
            return Err(Refusal::NewItem(witness));
        }
        let same_block = self.sides[old].block == self.sides[new].block;
        if let Basis::UsedBy(_) = basis {
            // The user may read a copy of the id, from an object that is itself a mere user.
            let gains_links = relation == Relation::Blind
                && !self.links.is_opaque(new)
                && self.links.of(old).is_empty();
            return unless(gains_links && !same_block && !self.will_prove, Refusal::Unverifiable);
        }
        if basis.is_guess() {
            let items = self.levels().innermost(old).zip(self.levels().innermost(new));
            let is_arbitrary = matches!(basis, Basis::Interchangeable(2..));
            let is_disputed =
                items.is_some_and(|(old, new)| self.survey().keys.contradicts(old, new));
            unless(is_arbitrary && is_disputed, Refusal::OtherKey)?;
            unless(relation == Relation::Pending, Refusal::UnpairedTarget)?;
            let has_values = !self.sides[old].leaves.is_empty() || relation == Relation::Blind;
            let has_common_ground =
                comparison.agreeing > 0 || relation == Relation::Confirmed || !has_values;
            let same_label = from.resource().name == to.resource().name;
            unless(!same_block && !same_label && !has_common_ground, Refusal::Unverifiable)?;
            unless(!self.will_prove && self.needs_proof(pair, relation), Refusal::Unverifiable)?;
        }
        Ok(())
    }

    /// The worst difference that a kind of evidence outweighs.
    fn tolerance(&self, &Placed { old, new, basis }: &Placed) -> Gap {
        let same_block = self.sides[old].block == self.sides[new].block;
        let same_label =
            self.sides[old].address().resource().name == self.sides[new].address().resource().name;
        let at = |path| run_at(&self.sides[old].leaves, path);
        match basis {
            Basis::Stays | Basis::Pinned => Gap::Identity,
            Basis::Name(path)
                if self.sides.paths().role(path) == Role::Identity
                    || at(path).iter().any(|l| l.ends_id()) =>
            {
                Gap::Taken
            }
            Basis::Name(_) => Gap::Name,
            Basis::Like(_) | Basis::SpellsKey(_) if same_block || same_label => Gap::Own,
            Basis::Value(path) if same_block || at(path).iter().any(|leaf| leaf.is_network()) => {
                Gap::Label
            }
            Basis::RefersTo(_) | Basis::UsedBy(_) | Basis::SameKey | Basis::Proof
                if same_block || same_label =>
            {
                Gap::Label
            }
            Basis::Interchangeable(_) | Basis::AllValues | Basis::Like(_) if !same_block => {
                Gap::Default
            }
            _ => Gap::Shared,
        }
    }

    /// Whether references exist that could prove a guess wrong, and that could not be compared.
    fn needs_proof(&self, &Placed { old, new, basis }: &Placed, relation: Relation) -> bool {
        if let Basis::Interchangeable(_) | Basis::ListOrder = basis {
            // An output may list them in any order, so it only says that their names matter.
            let is_user = |link: &Link| {
                basis != Basis::ListOrder || !self.sides[link.from].change.is_output()
            };
            let is_watched = || {
                // What a partial plan leaves out may be the very users that tell twins apart.
                self.sides.is_partial
                    || self.links.to(new).chain(self.links.to(old)).any(is_user)
                    || self.survey().has_hidden_users(self.sides, old)
            };
            // Even one look-alike is in doubt if it is the suffix of a name that cannot be seen.
            let is_renamed = self.sides[old].address().resource().name
                != self.sides[new].address().resource().name;
            let is_suffix =
                || self.links.to(old).any(|link| link.hole != 0 && self.is_free(link.from));
            let is_in_doubt = if basis == Basis::Interchangeable(1) {
                is_renamed && is_suffix()
            } else {
                is_watched()
            };
            if relation == Relation::Blind || is_in_doubt {
                return true;
            }
            if basis != Basis::ListOrder {
                return false;
            }
        }
        let is_used_askew = self.links.to(old).any(|link| self.are_askew(old, link.from));
        let shows_alignment = !self.links.of(old).is_empty() && !self.refers_askew(old);
        is_used_askew
            || (relation == Relation::Blind
                && !shows_alignment
                && self.sides.family(old).members.len() > 1)
    }

    /// `[i]` does not always refer to `[i]`, and then the index says little about the key.
    pub(super) fn refers_askew(&self, old: Id) -> bool {
        self.links.of(old).iter().any(|link| self.are_askew(old, link.to))
    }

    fn are_askew(&self, one: Id, other: Id) -> bool {
        let levels = self.levels().innermost(one).zip(self.levels().innermost(other));
        levels.is_some_and(|(a, b)| a.container == b.container && a.item != b.item)
    }
}
