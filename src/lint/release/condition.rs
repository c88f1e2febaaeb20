//! Conditions on a caller's inputs, and whether one follows from another.

use std::hash::{Hash, Hasher};
use std::ops::{BitAnd, BitOr, Not};
use std::rc::Rc;

use foldhash::HashSet;

use crate::values::digest;

/// A condition with more parts is kept whole, as a fact of its own.
const MAX_PARTS: usize = 2000;
const MAX_CASES: usize = 5000;

#[derive(Clone)]
pub(crate) enum Condition {
    Always(bool),
    /// Something about the inputs that may or may not be so, whatever else is.
    Fact(u64),
    /// Not both. Every other operation is made from this one.
    NotBoth(Rc<Pair>),
}

pub(crate) struct Pair {
    sides: [Condition; 2],
    parts: usize,
    id: u64,
}

impl Default for Condition {
    fn default() -> Self {
        Self::Always(true)
    }
}

impl Condition {
    pub(super) fn fact(about: impl Hash) -> Self {
        Self::Fact(digest(about))
    }

    pub(super) fn all(conditions: impl IntoIterator<Item = Self>) -> Self {
        conditions.into_iter().fold(Self::Always(true), BitAnd::bitand)
    }

    pub(super) fn any(conditions: impl IntoIterator<Item = Self>) -> Self {
        conditions.into_iter().fold(Self::Always(false), BitOr::bitor)
    }

    /// Whether `other` holds for every input for which this one does. To give up is to say no.
    pub(super) fn implies(&self, other: &Self) -> bool {
        let mut open =
            Vec::from_iter((self.id() != other.id()).then(|| self.clone() & !other.clone()));
        let mut seen = HashSet::default();
        while let Some(exception) = open.pop() {
            match (exception.first_fact(), &exception) {
                (_, Self::Always(false)) => {}
                (Some(fact), _) if seen.len() < MAX_CASES => {
                    let cases = seen.insert(exception.id()).then_some([true, false]);
                    open.extend(cases.into_iter().flatten().map(|is| exception.given(fact, is)));
                }
                _ => return false,
            }
        }
        true
    }

    /// This condition, where a fact is known not to be so.
    pub(super) fn ruling_out(&self, about: impl Hash) -> Self {
        self.given(digest(about), false)
    }

    fn not_both(a: Self, b: Self) -> Self {
        match (a, b) {
            (Self::Always(false), _) | (_, Self::Always(false)) => Self::Always(true),
            (Self::Always(true), Self::Always(true)) => Self::Always(false),
            (Self::Always(true), other) | (other, Self::Always(true))
                if let Some(inner) = other.negated() =>
            {
                inner
            }
            (a, b) => {
                let (parts, id) = (1 + a.parts() + b.parts(), digest((&a, &b)));
                let pair = Pair { sides: [a, b], parts, id };
                if parts > MAX_PARTS { Self::Fact(id) } else { Self::NotBoth(pair.into()) }
            }
        }
    }

    /// What it is the opposite of.
    fn negated(&self) -> Option<Self> {
        let Self::NotBoth(pair) = self else { return None };
        let ([Self::Always(true), inner] | [inner, Self::Always(true)]) = &pair.sides else {
            return None;
        };
        Some(inner.clone())
    }

    fn given(&self, fact: u64, is: bool) -> Self {
        match self {
            Self::Fact(own) if *own == fact => Self::Always(is),
            Self::NotBoth(pair) => {
                let [a, b] = pair.sides.each_ref().map(|side| side.given(fact, is));
                Self::not_both(a, b)
            }
            _ => self.clone(),
        }
    }

    fn first_fact(&self) -> Option<u64> {
        match self {
            Self::Always(_) => None,
            Self::Fact(fact) => Some(*fact),
            Self::NotBoth(pair) => pair.sides.iter().find_map(Self::first_fact),
        }
    }

    fn parts(&self) -> usize {
        if let Self::NotBoth(pair) = self { pair.parts } else { 1 }
    }

    fn id(&self) -> u64 {
        match self {
            Self::Always(holds) => (*holds).into(),
            Self::Fact(id) => *id,
            Self::NotBoth(pair) => pair.id,
        }
    }
}

impl Hash for Condition {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}

impl Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Self::not_both(self, Self::Always(true))
    }
}

impl BitAnd for Condition {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        !Self::not_both(self, other)
    }
}

impl BitOr for Condition {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self::not_both(!self, !other)
    }
}
