//! Which item of a collection each instance stands for.
//!
//! An index says nothing by itself. The code says that `db[1]` stands for `"globex"`, and that
//! holds however the list is edited or keyed later.

use foldhash::HashMap;

use crate::address::{Key, Path, Step};

/// What one instance of a repeated block stands for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Item {
    pub key: Key,
    /// Each known scalar as text, under its path in the item: `name`, `disk.size`, or the empty
    /// path for an item that is one scalar. Those of the list that is counted come first. A list
    /// that is only read alongside it adds its own under its name, as in `zones` or `disks.size`.
    pub fields: Vec<(Box<str>, Box<str>)>,
}

/// What the instances of a resource or module call stand for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Collection {
    /// One item each, in the order in which the collection is written.
    Of(Vec<Item>),
    /// Nothing: there is just a number of them, as with `count = 3` or a switch.
    Plain,
    Unknown,
}

/// The collections of the old code, as far as it fits the state.
#[derive(Debug, Default)]
pub(crate) struct Items(HashMap<Path, Collection>);

impl Items {
    /// `block` is a module instance and a resource or module call in it, whose key is ignored.
    pub(crate) fn of(&self, block: &[Step]) -> &Collection {
        self.0.get(&Path::from(block).with_key(None)).unwrap_or(&Collection::Unknown)
    }
}

impl FromIterator<(Path, Collection)> for Items {
    fn from_iter<I: IntoIterator<Item = (Path, Collection)>>(blocks: I) -> Self {
        Self(blocks.into_iter().collect())
    }
}
