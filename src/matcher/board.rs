//! The pairs so far, and the one gate that every new pair has to pass.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};

use super::compare::{Gap, compare};
use super::evidence::{Evidence, Reason};
use super::levels::Levels;
use super::links::{Link, Links};
use super::relation::Relation;
use super::sides::{Id, Side, Sides};
use super::survey::Survey;
use super::{Edited, Lessons, Move, Options};
use crate::trace::Tracer;
use crate::values::{PathId, Role};

/// What a pair rests on, in terms of the board.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Basis {
    Stays,
    Pinned,
    Name(PathId),
    /// A singular value that is no name: a CIDR, a zone.
    Value(PathId),
    AllValues,
    /// With the new object referred to.
    RefersTo(Id),
    UsedBy(Id),
    Like(Id),
    SameKey,
    SpellsKey(PathId),
    Proof,
    ListOrder,
    Interchangeable(usize),
}

impl Basis {
    pub(super) fn is_given(self) -> bool {
        matches!(self, Self::Stays | Self::Pinned)
    }

    pub(super) fn is_name(self) -> bool {
        matches!(self, Self::Name(_))
    }

    fn is_guess(self) -> bool {
        matches!(
            self,
            Self::Like(_)
                | Self::SameKey
                | Self::SpellsKey(_)
                | Self::ListOrder
                | Self::Interchangeable(_)
        )
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Placed {
    pub old: Id,
    pub new: Id,
    pub basis: Basis,
}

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

pub(super) struct Board<'b> {
    pub sides: &'b Sides<'b>,
    pub links: &'b Links,
    pub tracer: &'b Tracer<'b>,
    pub lessons: &'b Lessons,
    pub will_prove: bool,
    partners: Vec<Option<Id>>,
    placed: Vec<Placed>,
    banned: HashSet<(Id, Id)>,
    levels: OnceCell<Levels>,
    /// Of the pairs as they were when the current pass began.
    survey: OnceCell<Survey<'b>>,
}

impl<'b> Board<'b> {
    pub(super) fn new(
        sides: &'b Sides<'b>,
        links: &'b Links,
        tracer: &'b Tracer<'b>,
        options: &Options<'_>,
        lessons: &'b Lessons,
        banned: HashSet<(Id, Id)>,
    ) -> Self {
        let mut board = Self {
            sides,
            links,
            tracer,
            lessons,
            will_prove: options.will_prove,
            partners: vec![None; sides.len()],
            placed: Vec::new(),
            banned,
            levels: OnceCell::new(),
            survey: OnceCell::new(),
        };
        board.place_all(sides.staying.iter().map(|&(old, new)| Placed {
            old,
            new,
            basis: Basis::Stays,
        }));
        board
    }

    pub(super) fn into_banned(self) -> HashSet<(Id, Id)> {
        self.banned
    }

    pub(super) fn partner(&self, id: Id) -> Option<Id> {
        self.partners[id.position()]
    }

    pub(super) fn is_free(&self, id: Id) -> bool {
        self.partner(id).is_none()
    }

    pub(super) fn placed(&self) -> &[Placed] {
        &self.placed
    }

    /// The unpaired objects of one side that could have a partner.
    pub(super) fn free(&self, side: Side) -> impl Iterator<Item = Id> {
        self.sides
            .ids(side)
            .filter(|&id| self.is_free(id) && self.sides.open_kinds.contains(&self.sides[id].kind))
    }

    pub(super) fn is_done(&self) -> bool {
        self.free(Side::Old).next().is_none() || self.free(Side::New).next().is_none()
    }

    pub(super) fn levels(&self) -> &Levels {
        self.levels.get_or_init(|| Levels::new(self.sides, self.tracer))
    }

    pub(super) fn survey(&self) -> &Survey<'b> {
        self.survey.get_or_init(|| Survey::new(self))
    }

    /// Makes pairs without asking, and says whether there were any.
    pub(super) fn place_all(&mut self, pairs: impl IntoIterator<Item = Placed>) -> bool {
        let before = self.placed.len();
        for pair in pairs {
            if self.is_free(pair.old) && self.is_free(pair.new) {
                self.partners[pair.old.position()] = Some(pair.new);
                self.partners[pair.new.position()] = Some(pair.old);
                self.placed.push(pair);
            }
        }
        let grew = self.placed.len() > before;
        if grew {
            self.survey.take();
        }
        grew
    }

    /// Makes the proposed pairs that are admitted and have no rival on either side.
    pub(super) fn place_unique(&mut self, proposals: impl IntoIterator<Item = Placed>) -> bool {
        let is_open = |pair: &Placed| self.is_free(pair.old) && self.is_free(pair.new);
        let mut admitted: Vec<Placed> = proposals.into_iter().filter(is_open).collect();
        admitted.sort_by_key(|pair| (pair.old, pair.new));
        admitted.dedup_by_key(|pair| (pair.old, pair.new));
        admitted.retain(|pair| self.admit(pair).is_ok());
        let mut claims: HashMap<Id, u32> = HashMap::default();
        for id in admitted.iter().flat_map(|pair| [pair.old, pair.new]) {
            *claims.entry(id).or_default() += 1;
        }
        admitted.retain(|pair| claims[&pair.old] == 1 && claims[&pair.new] == 1);
        self.place_all(admitted)
    }

    pub(super) fn admit(&self, pair: &Placed) -> Result<(), Refusal> {
        let Placed { old, new, basis } = *pair;
        let (from, to) = (self.sides[old].address(), self.sides[new].address());
        let unless = |is_wrong: bool, refusal| if is_wrong { Err(refusal) } else { Ok(()) };
        unless(self.lessons.refutes(from, to, basis.is_guess()), Refusal::Refuted)?;
        unless(self.banned.contains(&(old, new)), Refusal::Unfounded)?;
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
        if matches!(basis, Basis::UsedBy(_)) {
            return unless(
                !same_block
                    && relation == Relation::Blind
                    && !self.links.is_opaque(new)
                    && self.links.of(old).is_empty()
                    && !self.will_prove,
                Refusal::Unverifiable,
            );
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
        let at = |path| super::compare::run_at(&self.sides[old].leaves, path);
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
            if relation == Relation::Blind || (basis != Basis::Interchangeable(1) && is_watched()) {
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

    pub(super) fn evidence(&self, basis: Basis) -> Evidence {
        let attribute = |path| self.sides.paths().attribute_name(path).clone();
        let address = |id: Id| self.sides[id].address().clone();
        Evidence(match basis {
            Basis::Stays | Basis::Pinned => Reason::Pinned,
            Basis::Name(path) => Reason::Name(attribute(path)),
            Basis::Value(path) => Reason::Value(attribute(path)),
            Basis::AllValues | Basis::Interchangeable(1) => Reason::AllValues,
            Basis::RefersTo(target) => Reason::RefersTo(address(target)),
            Basis::UsedBy(consumer) => Reason::UsedBy(address(consumer)),
            Basis::Like(other) => Reason::Like(address(other)),
            Basis::SameKey => Reason::SameKey,
            Basis::SpellsKey(path) => Reason::SpellsKey(attribute(path)),
            Basis::Proof => Reason::Proof,
            Basis::ListOrder => Reason::ListOrder,
            Basis::Interchangeable(size) => Reason::Interchangeable(size),
        })
    }

    pub(super) fn moves(&self) -> Vec<Move> {
        let is_move = |pair: &&Placed| {
            !std::ptr::eq(self.sides[pair.old].change, self.sides[pair.new].change)
        };
        let to_move = |&Placed { old, new, basis }: &Placed| {
            let gaps = compare(self.sides, old, new)
                .gaps
                .into_iter()
                .filter(|(_, gap)| *gap > Gap::Default);
            let edit = |(path, gap)| Edited {
                attribute: self.sides.paths().attribute_name(path).clone(),
                is_own: gap > Gap::Shared,
            };
            Move {
                from: self.sides[old].address().clone(),
                at: self.sides[old].change.address.clone(),
                to: self.sides[new].address().clone(),
                evidence: self.evidence(basis),
                edits: gaps.map(edit).collect(),
            }
        };
        let mut moves = Vec::with_capacity(self.placed.len() - self.sides.staying.len());
        moves.extend(self.placed.iter().filter(is_move).map(to_move));
        moves.sort_unstable_by(|a, b| a.from.cmp(&b.from));
        moves
    }
}
