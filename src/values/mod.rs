//! Attribute values, reduced to what can be compared, searched and kept secret.

mod handover;
mod ignore;
mod leaves;
mod needles;
mod paths;
mod repointing;
mod secrets;

use std::hash::{BuildHasher, Hash};

use foldhash::HashSet;

pub(crate) use self::handover::{Handover, handovers};
pub(crate) use self::ignore::IgnoreRule;
pub(crate) use self::leaves::{Flattener, Leaf, Scalar};
pub(crate) use self::needles::{Needles, longest_key_in};
pub(crate) use self::paths::{PathId, Paths, Role};
pub(crate) use self::repointing::repointings;
pub(crate) use self::secrets::Secrets;
use crate::address::{Address, Parser};
use crate::json::Node;

/// A hash that is the same in every run, so that results never depend on a seed.
pub(crate) fn digest(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// A digest of items in any order.
pub(crate) fn unordered<T: Hash>(items: impl IntoIterator<Item = T>) -> u64 {
    items.into_iter().fold(0, |sum, item| sum.wrapping_add(digest(item)))
}

/// The same for siblings: instances whose addresses differ only in the innermost key.
pub(crate) fn family_of(address: &Address) -> u64 {
    let steps = address.path();
    let innermost = steps.iter().rposition(|step| step.key.is_some());
    let keys = steps.iter().enumerate().filter(|(at, _)| Some(*at) != innermost);
    let outer_keys = keys.filter_map(|(at, step)| Some((at, step.key.as_ref()?)));
    digest((block_of(address), unordered(outer_keys)))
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
