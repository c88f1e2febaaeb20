//! What two versions of one list agree on.

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::seal::is_same_text;
use super::{Item, ItemList};
use crate::address::Key;
use crate::values::text::is_amount;

/// How a rival version stands to one field of all items, such as their `name`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Agreement {
    Same,
    /// The rival lacks the field, or has another amount there. The item may be the same.
    Edited,
    Other,
}

impl ItemList {
    /// Forgets whatever `rival`, a version with the same keys, does not bear out. A pair that
    /// follows from the rest is right whichever version was applied. Says whether anything went.
    pub(crate) fn keep_agreed(&mut self, rival: &Self) -> bool {
        let (items, theirs) = match (&mut *self, rival) {
            // A bare number says nothing against a list that replaced it.
            (Self::Unknown, _) | (_, Self::Plain) => return false,
            (Self::Of(items), rival) => (items, rival.items()),
            (Self::Plain, _) => {
                *self = Self::Unknown;
                return true;
            }
        };
        let disputed = disputed_fields(items, theirs);
        for item in items.iter_mut() {
            item.fields.retain(|(path, _)| !disputed.contains(path));
        }
        if items.iter().all(|item| item.key.index().is_some() && item.fields.is_empty()) {
            *self = Self::Unknown;
        }
        !disputed.is_empty()
    }
}

fn disputed_fields(items: &[Item], rivals: &[Item]) -> HashSet<Box<str>> {
    if items == rivals {
        return HashSet::default();
    }
    let rivals: HashMap<&Key, &Item> = rivals.iter().map(|item| (&item.key, item)).collect();
    let paths: IndexSet<&str> =
        items.iter().flat_map(|item| &item.fields).map(|(path, _)| &**path).collect();
    let judged = |path| {
        let of_item = |item: &Item| {
            let (text, rival) = (item.field(path)?, rivals.get(&item.key));
            Some(rival.map_or(Agreement::Other, |rival| agreement(path, text, rival)))
        };
        (path, items.iter().filter_map(of_item).max())
    };
    let fields: Vec<_> = paths.into_iter().map(judged).collect();
    let names_items = |path: &str| {
        let texts = items.iter().filter_map(|item| item.field(path)).filter(|own| !is_amount(own));
        texts.collect::<HashSet<_>>().len() == items.len()
    };
    let are_same_items =
        fields.iter().any(|&(path, found)| found == Some(Agreement::Same) && names_items(path));
    let tolerated = Some(if are_same_items { Agreement::Edited } else { Agreement::Same });
    fields
        .into_iter()
        .filter(|(_, found)| *found > tolerated)
        .map(|(path, _)| path.into())
        .collect()
}

fn agreement(path: &str, text: &str, rival: &Item) -> Agreement {
    match rival.field(path) {
        Some(theirs) if is_same_text(text, theirs) => Agreement::Same,
        Some(theirs) if is_amount(text) && is_amount(theirs) => Agreement::Edited,
        Some(_) => Agreement::Other,
        // `"web"` may have become `{ name = "web" }`.
        None if rival.fields.iter().any(|(_, theirs)| is_same_text(text, theirs)) => {
            Agreement::Same
        }
        None => Agreement::Edited,
    }
}
