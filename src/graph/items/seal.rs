//! Items with nothing in clear, for the snapshot of an encrypted state.
//!
//! An old item matters only where the new code spells it again. So digests are enough to keep:
//! the new code gives back the text of those that matter, and the others equal nothing.

use foldhash::HashMap;

use super::ItemList;
use crate::text::fingerprint;

pub(super) fn sealed(text: &str) -> Box<str> {
    format!("sha256:{:012x}", fingerprint(text)).into()
}

/// Texts by their sealed forms.
#[derive(Default)]
pub(crate) struct Vocabulary(HashMap<Box<str>, Box<str>>);

impl Vocabulary {
    /// Learns a text and each run of its words, since a key such as `prod-db-1` may hold an item.
    pub(crate) fn learn(&mut self, text: &str) {
        const MAX_SEPARATORS: usize = 8;
        let separators = || text.match_indices(|c: char| !c.is_alphanumeric()).take(MAX_SEPARATORS);
        for start in separators().map(|(at, mark)| at + mark.len()).chain([0]) {
            for end in separators().map(|(at, _)| at).chain([text.len()]) {
                if let Some(run) = text.get(start..end) {
                    self.0.entry(sealed(run)).or_insert_with(|| run.into());
                }
            }
        }
    }

    pub(crate) fn learn_items(&mut self, collection: &ItemList) {
        for (path, text) in collection.items().iter().flat_map(|item| &item.fields) {
            self.learn(path);
            self.learn(text);
        }
    }
}

impl ItemList {
    /// The keys stay, since they are part of the addresses.
    pub(crate) fn seal(&mut self) {
        self.texts().for_each(|text| *text = sealed(text));
    }

    pub(crate) fn unseal(&mut self, vocabulary: &Vocabulary) {
        for text in self.texts() {
            if let Some(clear) = vocabulary.0.get(text) {
                text.clone_from(clear);
            }
        }
    }

    fn texts(&mut self) -> impl Iterator<Item = &mut Box<str>> {
        let items = match self {
            Self::Of(items) => &mut items[..],
            Self::Plain | Self::Unknown => &mut [],
        };
        let fields = items.iter_mut().flat_map(|item| &mut item.fields);
        fields.flat_map(|(path, text)| [path, text]).filter(|text| !text.is_empty())
    }
}
