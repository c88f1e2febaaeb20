//! Dense ids: positions in the lists that the graph keeps. They are stored from one, so that an
//! `Option` of one takes no more room.

use std::num::NonZeroU32;

/// Inputs are limited in size, and hold far fewer things than a `u32` counts.
pub(crate) fn narrow(position: usize) -> u32 {
    u32::try_from(position).unwrap_or(u32::MAX)
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(NonZeroU32);

        impl Default for $name {
            fn default() -> Self {
                Self::at(0)
            }
        }

        impl $name {
            pub(super) fn at(position: usize) -> Self {
                Self(NonZeroU32::MIN.saturating_add(narrow(position)))
            }
        }
    )*};
}

/// For those that index lists. The others are only compared.
macro_rules! positions {
    ($($name:ident)*) => {$(
        impl $name {
            pub(crate) fn position(self) -> usize {
                self.0.get() as usize - 1
            }
        }
    )*};
}

ids! {
    /// An object on one side. Old ones come first, and those of one block stand together.
    ObjectId
    /// A `resource` block on one side.
    BlockId
    /// The names that lead to a block, whichever side it is on.
    BlockNameId
    /// Resource types between which an object can move.
    KindId
    /// A value at a path of objects of one kind.
    FactId
    /// A module instance on one side.
    ModuleId
    /// A resource or module call with keys, in one instance of its module.
    RepetitionId
    /// What repetitions range over.
    CollectionId
}

positions!(ObjectId BlockId BlockNameId FactId ModuleId RepetitionId);
