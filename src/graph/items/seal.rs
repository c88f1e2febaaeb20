//! Items with nothing in clear, for the snapshot of an encrypted state.
//!
//! An old item matters only where the new code spells it again. So digests are enough to keep:
//! the new code gives back the text of those that matter, and the others equal nothing.

use foldhash::{HashMap, HashSet};

use super::ItemList;
use crate::text::fingerprint;

const SEAL: &str = "sha256:";

pub(super) fn sealed(text: &str) -> Box<str> {
    format!("{SEAL}{:012x}", fingerprint(text)).into()
}

/// Either text may be sealed.
pub(super) fn is_same_text(a: &str, b: &str) -> bool {
    let seals = |digest: &str, text| digest.starts_with(SEAL) && *sealed(text) == *digest;
    a == b || seals(a, b) || seals(b, a)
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
    /// The keys stay, since they are part of the addresses. A field that is secret in any item goes
    /// from all, since a guess could be tested against its digest.
    pub(crate) fn seal(&mut self, is_secret: &dyn Fn(&str) -> bool) {
        if let Self::Of(items) = self {
            let fields = items.iter().flat_map(|item| &item.fields);
            let secret = fields.filter(|(_, text)| text.starts_with(SEAL) || is_secret(text));
            let secret: HashSet<_> = secret.map(|(path, _)| path.clone()).collect();
            for item in items {
                item.fields.retain(|(path, _)| !secret.contains(path));
            }
        }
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
