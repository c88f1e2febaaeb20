//! What the matcher finds, and the emitter turns into blocks.

use std::sync::Arc;

use super::{Evidence, Guess};
use crate::address::Address;
use crate::plan::Change;

/// One object, and the address that it belongs at.
#[derive(Debug, Clone, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Move {
    /// Where the state has the object.
    pub from: Address,
    /// Where the configuration wants it.
    pub to: Address,
    /// Why they are the same object.
    pub evidence: Evidence,
    /// Whether the evidence leaves another answer open, so that a person has to confirm it.
    #[serde(serialize_with = "is_some")]
    #[schemars(with = "bool")]
    pub(crate) guess: Option<Guess>,
    /// Where existing blocks leave the object.
    #[serde(skip)]
    pub(crate) at: Address,
    /// The top-level attributes in which the object differs from its new configuration, sorted.
    #[serde(skip)]
    pub(crate) edits: Box<[Arc<str>]>,
}

#[expect(clippy::ref_option, reason = "serde passes the field by reference")]
fn is_some<S: serde::Serializer>(guess: &Option<Guess>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bool(guess.is_some())
}

impl Move {
    /// Whether the evidence leaves another answer open. A guess may plan clean and still be wrong,
    /// so a person has to confirm it.
    #[must_use]
    pub fn is_guess(&self) -> bool {
        self.guess.is_some()
    }

    /// For the object of a plan's entry, with no doubt and no edit.
    pub(crate) fn known(object: &Change, to: Address, evidence: Evidence) -> Self {
        let (from, at) = (object.origin().clone(), object.address.clone());
        Self { from, to, evidence, guess: None, at, edits: Box::default() }
    }

    pub(crate) fn changes_type(&self) -> bool {
        self.at.type_name() != self.to.type_name()
    }
}
