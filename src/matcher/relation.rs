//! What the references of two objects say about their being one, given the pairs so far.

use foldhash::{HashMap, HashSet};

use super::board::{Basis, Board, Placed};
use super::links::Link;
use super::sides::{Id, ObjectKind, Side};
use crate::values::{BlockId, block_of, blocks_in};

/// One place in a pair of objects, with where the old and the new references lead.
pub(super) struct Slot<'l> {
    pub old: Vec<Link>,
    pub new: &'l [Link],
}

/// Worst last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relation {
    /// Neither has references.
    None,
    Confirmed,
    /// The new object has a reference with no visible counterpart.
    Blind,
    /// Both refer to objects that are not paired.
    Pending,
    Conflict,
}

impl<'b> Board<'b> {
    pub(super) fn slots(&self, old: Id, new: Id) -> Vec<Slot<'b>> {
        let groups = self.links.of(new).chunk_by(|a, b| a.path == b.path);
        let mut slots: Vec<_> = groups.map(|new| Slot { old: Vec::new(), new }).collect();
        if !slots.is_empty() {
            for link in self.links.of(old) {
                let mut ancestry = self.sides.paths().ancestry(link.path);
                let found = ancestry
                    .find_map(|path| slots.binary_search_by_key(&path, |s| s.new[0].path).ok());
                if let Some(at) = found {
                    slots[at].old.push(*link);
                }
            }
        }
        slots
    }

    /// The targets of a slot that are not paired with each other, as couples of one kind.
    pub(super) fn mismatches(&self, slot: &Slot<'_>) -> Vec<(Id, Id)> {
        let is_matched = |link: &&Link, others: &[Link]| {
            others.iter().any(|o| self.partner(link.to) == Some(o.to))
        };
        let olds = slot.old.iter().filter(|link| !is_matched(link, slot.new));
        let couples = olds.flat_map(|old| {
            slot.new.iter().filter(|new| !is_matched(new, &slot.old)).map(|new| (old.to, new.to))
        });
        couples.filter(|&(old, new)| self.sides[old].kind == self.sides[new].kind).collect()
    }

    pub(super) fn relation(&self, old: Id, new: Id) -> Relation {
        let of_slot = |slot: &Slot<'_>| {
            let is_confirmed =
                |new: &Link| slot.old.iter().any(|old| self.partner(old.to) == Some(new.to));
            if slot.new.iter().all(is_confirmed) {
                return Relation::Confirmed;
            }
            let couples = self.mismatches(slot);
            if couples.iter().any(|&(old, new)| self.is_free(old) && self.is_free(new)) {
                Relation::Pending
            } else if couples.iter().any(|&(old, new)| self.are_rivals(old, new)) {
                Relation::Conflict
            } else {
                Relation::Blind
            }
        };
        let untraced = if self.links.is_opaque(new) { Relation::Blind } else { Relation::None };
        self.slots(old, new).iter().map(of_slot).fold(untraced, Relation::max)
    }

    /// Whether one of the two is paired with a sibling of the other, or both stand alone.
    fn are_rivals(&self, old: Id, new: Id) -> bool {
        let is_sibling = |a, b: Id| {
            self.partner(a).is_some_and(|p| self.sides[p].family == self.sides[b].family)
        };
        let is_alone = |id| self.sides.family(id).members.len() == 1;
        is_sibling(old, new) || is_sibling(new, old) || (is_alone(old) && is_alone(new))
    }

    /// Whether a paired object that uses one of the two uses a sibling of the other in its place.
    pub(super) fn is_used_otherwise(&self, old: Id, new: Id) -> bool {
        // A consumer with a whole table of references is read once, by the backward pass.
        const MAX_REFERENCES: usize = 64;
        let old_users =
            self.links.to(old).filter_map(|link| Some((link.from, self.partner(link.from)?)));
        let new_users =
            self.links.to(new).filter_map(|link| Some((self.partner(link.from)?, link.from)));
        let sole = |links: &[Link], like: Id| {
            let mut kin =
                links.iter().filter(|link| self.sides[link.to].family == self.sides[like].family);
            kin.next().filter(|first| kin.all(|other| other.to == first.to)).map(|link| link.to)
        };
        let mut users = old_users
            .chain(new_users)
            .filter(|&(_, user)| self.links.of(user).len() <= MAX_REFERENCES);
        users.any(|(old_user, new_user)| {
            self.slots(old_user, new_user).iter().any(|slot| {
                sole(&slot.old, old)
                    .zip(sole(slot.new, new))
                    .is_some_and(|(was, now)| (was == old) != (now == new))
            })
        })
    }

    /// Pairs whose targets or users stayed unpaired to the end: each is probably
    /// the look-alike part of something that was really removed.
    pub(super) fn unfounded(&self) -> Vec<(Id, Id)> {
        if self.links.is_empty() || self.is_done() {
            return Vec::new();
        }
        let id_of = |id: Id| self.sides[id].change.before().get("id").scalar().unwrap_or_default();
        let is_unfounded = |placed: &&Placed| {
            let slots = self.slots(placed.old, placed.new);
            let mut loose = slots.iter().flat_map(|slot| self.mismatches(slot));
            loose.any(|(old, new)| {
                let is_part_of_it =
                    || id_of(old).len() > 4 && id_of(placed.old).contains(id_of(old));
                let is_renamed_hub = self.links.to(old).len() > 1
                    && self.sides[placed.old].block == self.sides[placed.new].block;
                self.is_free(old)
                    && self.is_free(new)
                    && !(self.sides[old].unsettled || self.sides[new].unsettled)
                    && (is_part_of_it() || !(placed.basis.is_name() || is_renamed_hub))
            })
        };
        let inferred = self.placed().iter().filter(|placed| !placed.basis.is_given());
        let abandoned = self.abandoned_blocks();
        let is_abandoned = |placed: &Placed| {
            let was_used = |link: &Link| {
                abandoned.contains(&(
                    self.sides[link.from].kind,
                    block_of(self.sides[placed.old].address()),
                ))
            };
            let users = || {
                self.links.to(placed.new).filter(|link| !self.sides[link.from].change.is_output())
            };
            matches!(placed.basis, Basis::ListOrder | Basis::Interchangeable(_))
                && users().all(|link| self.is_free(link.from))
                && users().any(was_used)
        };
        let unfounded = inferred.filter(|placed| is_unfounded(placed) || is_abandoned(placed));
        unfounded.map(|placed| (placed.old, placed.new)).collect()
    }

    /// The blocks that unpaired old objects depend on, each with the kind of such an object.
    fn abandoned_blocks(&self) -> HashSet<(ObjectKind, BlockId)> {
        let lists: HashMap<_, _> = self
            .free(Side::Old)
            .map(|id| (self.sides[id].kind, self.sides[id].change.depends_on()))
            .map(|(kind, list)| ((kind, list.id()), list))
            .collect();
        lists
            .into_iter()
            .flat_map(|((kind, _), list)| {
                blocks_in(list).into_iter().map(move |block| (kind, block))
            })
            .collect()
    }
}
