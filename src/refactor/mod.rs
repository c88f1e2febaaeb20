//! The refactorings. Each is a pure function from a project to a change of its files.

mod additions;
mod address_map;
mod apply;
mod baseline;
mod batch;
mod boundary;
mod breakage;
mod change;
pub(crate) mod convert;
pub(crate) mod counts;
pub(crate) mod extract;
pub(crate) mod folder;
mod history;
pub(crate) mod inline;
pub(crate) mod merge;
pub(crate) mod mv;
mod order;
mod pattern;
pub(crate) mod rename;
pub(crate) mod split;
mod target;
#[cfg(test)]
mod testing;
mod text;

pub(crate) use self::address_map::{AddressMap, Readdressing};
pub(crate) use self::apply::{Account, Refactoring, add_blocks};
pub(crate) use self::baseline::Baseline;
pub(crate) use self::batch::{AddressMaps, AddressRoute, Batch, BatchResult, Step};
pub(crate) use self::breakage::loads;
pub(crate) use self::change::{Refusal, SourceChange};
