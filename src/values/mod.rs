//! Attribute values, reduced to what can be compared, searched and kept secret.

pub(crate) mod conventions;
mod ignore;
mod needles;
mod paths;
mod scalars;
mod secrets;
pub(crate) mod text;

use std::hash::{BuildHasher, Hash};

use foldhash::HashSet;

pub(crate) use self::ignore::{IgnoreRule, IgnoreRules};
pub(crate) use self::needles::Needles;
pub(crate) use self::paths::{AttributeRole, PathId, Paths};
pub(crate) use self::scalars::Scalar;
pub(crate) use self::secrets::Secrets;
use crate::address::{Address, Parser};
use crate::json::Node;

/// A hash that is the same in every run, so that results never depend on a seed.
pub(crate) fn digest(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// A digest of items in any order.
fn unordered<T: Hash>(items: impl IntoIterator<Item = T>) -> u64 {
    items.into_iter().fold(0, |sum, item| sum.wrapping_add(digest(item)))
}

/// The same for all instances of one `resource` block, in every instance of its module.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct BlockId(u64);

pub(crate) fn block_of(address: &Address) -> BlockId {
    BlockId(unordered(address.path().iter().map(|step| &step.name).enumerate()))
}

/// The blocks that a `depends_on` list names.
pub(crate) fn blocks_in(depends_on: Node<'_>) -> HashSet<BlockId> {
    let mut parser = Parser::default();
    let addresses = depends_on.items().filter_map(|item| parser.address(item.scalar()?).ok());
    addresses.map(|address| block_of(&address)).collect()
}
