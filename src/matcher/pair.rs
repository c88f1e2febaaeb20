//! An old and a new object that are taken for the same, and on what grounds.

use super::strength::Strength;
use crate::graph::{ObjectId, Referrer};
use crate::values::PathId;

/// What a pair rests on. Other objects are given by their new side.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Basis {
    /// The plan has the object there, and nothing says otherwise.
    Given,
    Pinned,
    Value(PathId),
    AllValues,
    Item,
    RefersTo(ObjectId),
    UsedBy(Referrer, PathId),
    GoesWith(ObjectId),
    SameKey,
    SimilarKey,
    SameName,
    SpellsKey(PathId),
    ListOrder,
    /// One of so many twins.
    Twin(u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Certainty {
    Known,
    Guess,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Pair {
    pub old: ObjectId,
    pub new: ObjectId,
    pub basis: Basis,
    pub strength: Strength,
}
