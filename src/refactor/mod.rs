//! The refactorings. Each is a pure function from the configuration to a change of its files.

mod address_map;
mod baseline;
mod boundary;
mod change;
pub(crate) mod convert;
pub(crate) mod extract;
mod history;
pub(crate) mod inline;
pub(crate) mod merge;
pub(crate) mod mv;
mod target;
#[cfg(test)]
mod testing;
mod text;

pub(crate) use self::address_map::{AddressMap, Readdressing};
pub(crate) use self::baseline::Baseline;
pub(crate) use self::change::{Refusal, SourceChange};
