//! Small stand-ins for things that the passes compare and hash all the time.

use crate::values::digest;

/// Declares a position in one of the lists that [`Sides`](super::Sides) keeps.
macro_rules! position {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(in crate::matcher) struct $name(u32);

        impl $name {
            /// A 2 GiB input holds far fewer things than a `u32` counts.
            pub(in crate::matcher) fn at(position: usize) -> Self {
                Self(u32::try_from(position).unwrap_or(u32::MAX))
            }

            pub(in crate::matcher) fn position(self) -> usize {
                self.0 as usize
            }
        }
    };
}

position! {
    /// An object on one side.
    Id
}
position! {
    /// Siblings on one side.
    FamilyId
}
position! {
    /// The default is the mask that hides nothing.
    MaskId
}
position! {
    /// A set of paths that hold `false` or `0`. The default is the empty one.
    ZerosId
}

/// The same for resource types between which an object can move.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::matcher) struct ObjectKind(u64);

impl ObjectKind {
    pub(super) fn of(type_name: &str) -> Self {
        Self(digest(type_name))
    }

    /// One digest for a value as objects of this kind hold it.
    pub(in crate::matcher) fn holding(self, value: u64) -> u64 {
        self.0 ^ value
    }
}
