//! The pairs so far.

use std::cell::OnceCell;

use foldhash::{HashMap, HashMapExt, HashSet};

use super::compare::{Gap, compare};
use super::evidence::{Evidence, Reason};
use super::levels::Levels;
use super::links::Links;
use super::sides::{Id, Side, Sides};
use super::survey::Survey;
use super::{Edited, Lessons, Move, Options};
use crate::semantic::eval::Evaluator;
use crate::values::PathId;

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

    pub(super) fn is_guess(self) -> bool {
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

pub(super) struct Board<'b> {
    pub sides: &'b Sides<'b>,
    pub links: &'b Links,
    pub tracer: &'b Evaluator<'b>,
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
        tracer: &'b Evaluator<'b>,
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

    pub(super) fn is_banned(&self, old: Id, new: Id) -> bool {
        self.banned.contains(&(old, new))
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
        let mut claims: HashMap<Id, u32> = HashMap::with_capacity(2 * admitted.len());
        for id in admitted.iter().flat_map(|pair| [pair.old, pair.new]) {
            *claims.entry(id).or_default() += 1;
        }
        admitted.retain(|pair| claims[&pair.old] == 1 && claims[&pair.new] == 1);
        self.place_all(admitted)
    }

    pub(super) fn evidence(&self, basis: Basis) -> Evidence {
        let attribute = |path| self.sides.paths().attribute_name(path).clone();
        let address = |id: Id| self.sides[id].address().clone();
        Evidence(match basis {
            Basis::Stays | Basis::Pinned => Reason::Pinned,
            Basis::Name(path) => Reason::Name(attribute(path)),
            Basis::Value(path) => Reason::Value(attribute(path)),
            Basis::AllValues => Reason::AllValues,
            Basis::Interchangeable(1) => Reason::OnlyLookAlike,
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
            let evidence = self.evidence(basis);
            Move {
                guess: evidence.doubt(),
                from: self.sides[old].address().clone(),
                at: self.sides[old].change.address.clone(),
                to: self.sides[new].address().clone(),
                evidence,
                edits: gaps.map(edit).collect(),
            }
        };
        // Ids are in the order of addresses, which leaves the last sort little to do.
        let mut pairs: Vec<&Placed> = self.placed.iter().filter(is_move).collect();
        pairs.sort_unstable_by_key(|pair| pair.old);
        let mut moves: Vec<Move> = pairs.into_iter().map(to_move).collect();
        moves.sort_unstable_by(|a, b| a.from.cmp(&b.from));
        moves
    }
}
