//! Which item of a collection each instance stands for.
//!
//! An index says nothing by itself. The code says that `db[1]` stands for `"globex"`, and that
//! holds however the list is edited or keyed later.

mod read;
mod seal;
#[cfg(test)]
mod tests;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub(crate) use self::read::ItemReader;
pub(crate) use self::seal::Vocabulary;
use self::seal::sealed;
use crate::address::{Key, Path, Step};
use crate::semantic::eval::Evaluator;

/// A path in an item, and the scalar there as text.
pub(crate) type ItemField = (Box<str>, Box<str>);

/// What one instance of a repeated block stands for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Item {
    pub key: Key,
    /// Each known scalar as text, under its path in the item: `name`, `disk.size`, or the empty
    /// path for an item that is one scalar. Those of the list that is counted come first. A list
    /// that is only read alongside it adds its own under its name, as in `zones` or `disks.size`.
    pub fields: Vec<ItemField>,
}

impl Item {
    fn has(&self, text: &str) -> bool {
        self.fields.iter().any(|(_, own)| **own == *text)
    }
}

/// What the instances of a resource or module call stand for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ItemList {
    /// One item each, in the order in which the collection is written.
    Of(Vec<Item>),
    /// Nothing: there is just a number of them, as with `count = 3` or a switch.
    Plain,
    Unknown,
}

impl ItemList {
    /// `block` is a module instance and a resource or module call in it, whose key is ignored.
    pub(crate) fn read(evaluator: &Evaluator<'_>, block: &[Step]) -> Self {
        let keys = block.split_last().and_then(|(last, module)| evaluator.keys(module, &last.name));
        keys.map_or(Self::Unknown, |keys| ItemReader::new(evaluator).collection(block, &keys))
    }

    pub(crate) fn items(&self) -> &[Item] {
        match self {
            Self::Of(items) => items,
            Self::Plain | Self::Unknown => &[],
        }
    }

    /// Whether an index may stand for another item there. A field that one of them lacks is no sign.
    fn contradicts(&self, other: &Self) -> bool {
        let differs = |(ours, theirs): (&Item, &Item)| {
            let is_other = |(path, text): &ItemField| {
                theirs.fields.iter().any(|field| field.0 == *path && field.1 != *text)
            };
            ours.key.index().is_some() && ours.fields.iter().any(is_other)
        };
        self.items().iter().zip(other.items()).any(differs)
    }
}

/// The collections of the old code, as far as it fits the state.
#[derive(Debug, Clone, Default)]
pub(crate) struct OldItems(HashMap<Path, ItemList>);

impl OldItems {
    /// `block` is a module instance and a resource or module call in it, whose key is ignored.
    pub(crate) fn of(&self, block: &[Step]) -> &ItemList {
        self.0.get(&Path::from(block).with_key(None)).unwrap_or(&ItemList::Unknown)
    }

    /// Forgets the collections about which a rival says something else, and gives their blocks.
    pub(crate) fn forget_disputed(&mut self, rival: &Self) -> Vec<Path> {
        let disputed = self.0.extract_if(|block, own| own.contradicts(rival.of(block)));
        let mut blocks: Vec<_> = disputed.map(|(block, _)| block).collect();
        blocks.sort_unstable();
        blocks
    }
}

impl FromIterator<(Path, ItemList)> for OldItems {
    fn from_iter<I: IntoIterator<Item = (Path, ItemList)>>(blocks: I) -> Self {
        Self(blocks.into_iter().collect())
    }
}
