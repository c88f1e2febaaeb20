//! Finds the id that imports an object, for moves that no `moved` block can make.
//!
//! No schema says what a provider takes for an import id, so an [`IdSearch`] offers a candidate for
//! each object, reads what a plan made of them all, and offers the next where one failed. An
//! [`AdoptionSearch`] does the same for what `repeats` finds to exist with no object of its own.

mod adoption;
mod candidates;
mod reading;
mod refusal;
mod renames;
mod repeats;
mod search;
mod spelling;
mod template;
#[cfg(test)]
mod tests;

use std::fmt;

pub(crate) use self::adoption::{Adoption, AdoptionSearch, Sought};
pub(crate) use self::refusal::ImportRefusal;
pub(crate) use self::renames::pair_reimported;
pub(crate) use self::repeats::{Content, Heirs, Part, Regrouping, holders, parts};
pub(crate) use self::search::IdSearch;
pub(crate) use self::template::ImportRule;
use crate::address::Address;
use crate::moves::Move;

/// A move that is made by forgetting the object, and importing it at its new address.
#[derive(Debug, Clone)]
pub(crate) struct Import {
    pub pair: Move,
    pub id: ImportId,
}

impl Import {
    /// The target and the id of its `import` block.
    pub(crate) fn block(&self) -> (&Address, &ImportId) {
        (&self.pair.to, &self.id)
    }
}

/// What an `import` block finds its object by.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum ImportId {
    Text(String),
    /// The attributes of a resource identity, each with its value in HCL.
    Identity(Vec<(String, String)>),
}

/// What the blocks ask of the engine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Feature {
    Removed,
    Identity,
}

impl Feature {
    pub(crate) fn needed_by<'i>(ids: impl IntoIterator<Item = &'i ImportId>) -> Option<Self> {
        let feature = |id: &ImportId| match id {
            ImportId::Text(_) => Self::Removed,
            ImportId::Identity(_) => Self::Identity,
        };
        ids.into_iter().map(feature).max()
    }

    /// The first version of either engine with this feature.
    fn since(self) -> (u32, u32) {
        match self {
            Self::Removed => (1, 7),
            Self::Identity => (1, 12),
        }
    }
}

/// Prints the engine versions that the feature needs.
impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Removed => "Terraform 1.7 or OpenTofu 1.10",
            Self::Identity => "Terraform 1.12 or OpenTofu 1.12",
        })
    }
}
