//! Which item of a collection each instance stands for.
//!
//! An index says nothing by itself. The code says that `db[1]` stands for `"globex"`, and that
//! holds however the list is edited or keyed later.

mod agreement;
mod read;
mod seal;
#[cfg(test)]
mod tests;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

pub(crate) use self::read::ItemReader;
pub(crate) use self::seal::Vocabulary;
use self::seal::sealed;
use crate::address::{Key, Path, Step};
use crate::semantic::eval::Evaluator;
use crate::values::text::is_later_version;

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
    pub(crate) fn field(&self, path: &str) -> Option<&str> {
        self.fields.iter().find(|(own, _)| **own == *path).map(|(_, text)| &**text)
    }

    /// Whether it differs from `old` in nothing but higher versions.
    pub(crate) fn is_upgrade_of(&self, old: &Self) -> bool {
        let follows = |was: &str, now: &str| was == now || is_later_version(was, now);
        self.fields.iter().all(|(path, now)| old.field(path).is_some_and(|was| follows(was, now)))
    }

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

    /// Whether an index now stands for an item that had another index before.
    pub(crate) fn is_shifted_from(&self, old: &Self) -> bool {
        self.mixed_up(old, self.items().iter().map(|it| [&it.key; 2])).next().is_some()
    }

    /// Of `moves` from an index of `old` to a key of this list, those that end at an item which had
    /// another index: the item that the object had, and the one that it gets.
    pub(crate) fn mixed_up<'l>(
        &'l self,
        old: &'l Self,
        moves: impl Iterator<Item = [&'l Key; 2]>,
    ) -> impl Iterator<Item = [&'l Item; 2]> {
        let [before, now] = [old, self]
            .map(|list| list.items().iter().map(|it| (&it.key, it)).collect::<HashMap<_, _>>());
        let known: HashSet<_> = old.items().iter().map(|it| &it.fields).collect();
        moves
            .filter(|[from, _]| from.position().is_some())
            .filter_map(move |[from, to]| Some([*before.get(from)?, *now.get(to)?]))
            .filter(move |[had, gets]| had.fields != gets.fields && known.contains(&gets.fields))
    }

    pub(crate) fn items(&self) -> &[Item] {
        match self {
            Self::Of(items) => items,
            Self::Plain | Self::Unknown => &[],
        }
    }
}

/// The collections of the old code, as far as it fits the state.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct OldItems(HashMap<Path, ItemList>);

impl OldItems {
    /// `block` is a module instance and a resource or module call in it, whose key is ignored.
    pub(crate) fn of(&self, block: &[Step]) -> &ItemList {
        self.0.get(&Path::from(block).with_key(None)).unwrap_or(&ItemList::Unknown)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Path, &ItemList)> {
        self.0.iter()
    }

    /// `block` has no key.
    pub(crate) fn get(&self, block: &Path) -> Option<&ItemList> {
        self.0.get(block)
    }
}

impl FromIterator<(Path, ItemList)> for OldItems {
    fn from_iter<I: IntoIterator<Item = (Path, ItemList)>>(blocks: I) -> Self {
        Self(blocks.into_iter().collect())
    }
}

impl IntoIterator for OldItems {
    type Item = (Path, ItemList);
    type IntoIter = std::collections::hash_map::IntoIter<Path, ItemList>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
