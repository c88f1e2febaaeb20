//! A group with its keys chosen, and the phrases that its rewrite is made of.

use std::sync::Arc;

use super::Converted;
use super::keys::CustomKey;
use super::select::Group;
use crate::address::{Key, Path};
use crate::syntax::display_path;

#[derive(Debug, Clone)]
pub(super) enum KeyForm {
    Strings,
    Numbers,
    /// An object's field that holds strings.
    Field(String),
    Custom(CustomKey),
}

impl KeyForm {
    /// The key of an item, which must be text that an attribute can follow.
    pub(super) fn of(&self, item: &str) -> String {
        match self {
            Self::Strings | Self::Numbers => item.to_owned(),
            Self::Field(name) => format!("{item}.{name}"),
            Self::Custom(key) => key.of(item),
        }
    }
}

pub(super) struct Family<'g> {
    pub group: &'g Group<'g>,
    pub form: KeyForm,
    /// For each plan and each instance of the module, the keys in the list's order.
    pub keys: Vec<Vec<(Path, Arc<[Key]>)>>,
}

impl Family<'_> {
    pub(super) fn describe(&self) -> impl Iterator<Item = Converted> {
        self.group.members.iter().map(|(block, _)| Converted {
            block: block.name.to_string(),
            file: display_path(&block.file.path),
            key: self.form.of("item"),
        })
    }

    /// The key at an index, if it is the same wherever the module is used.
    pub(super) fn key_at(&self, index: u64) -> Option<&Key> {
        let index = usize::try_from(index).ok()?;
        let mut keys = self.keys.iter().flatten().filter_map(|(_, keys)| keys.get(index));
        keys.next().filter(|first| keys.all(|key| key == *first))
    }
}

/// The parts of one block's `count`, as text that is right at the place of use.
pub(super) struct Phrases<'f> {
    pub form: &'f KeyForm,
    pub list: String,
    /// The list in parentheses, if an index could not follow it otherwise.
    pub indexable: String,
    pub guard: Option<String>,
    /// Whether the list may not even exist unless the guard holds.
    pub guard_protects_list: bool,
    /// A name for one item that hides nothing.
    pub item: String,
}

impl Phrases<'_> {
    /// `for item in LIST : BODY`, with no rounds unless the guard holds.
    fn each_item(&self, body: &str) -> String {
        let Self { list, item, .. } = self;
        match &self.guard {
            None => format!("for {item} in {list} : {body}"),
            Some(guard) if self.guard_protects_list => {
                format!("for {item} in ({guard} ? {list} : []) : {body}")
            }
            Some(guard) => format!("for {item} in {list} : {body} if {guard}"),
        }
    }

    pub(super) fn for_each(&self) -> String {
        let Self { list, item, .. } = self;
        match (self.form, &self.guard) {
            (KeyForm::Strings, None) => format!("toset({list})"),
            (KeyForm::Strings, Some(guard)) => format!("toset({guard} ? {list} : [])"),
            (KeyForm::Numbers, _) => {
                format!("toset([{}])", self.each_item(&format!("tostring({item})")))
            }
            (form, _) => {
                format!("{{ {} }}", self.each_item(&format!("{} => {item}", form.of(item))))
            }
        }
    }

    /// What `LIST[count.index]` was.
    pub(super) fn own_item(&self) -> &'static str {
        if let KeyForm::Numbers = self.form { "tonumber(each.value)" } else { "each.value" }
    }

    /// What `count.index` was.
    pub(super) fn own_index(&self) -> String {
        let Self { list, indexable, item, .. } = self;
        match self.form {
            KeyForm::Strings => format!("index({list}, each.key)"),
            KeyForm::Numbers => format!("index({list}, tonumber(each.key))"),
            KeyForm::Field(name) => format!("index({indexable}[*].{name}, each.key)"),
            KeyForm::Custom(key) => {
                format!("index([for {item} in {list} : {}], each.key)", key.as_string(item))
            }
        }
    }

    pub(super) fn key_at(&self, index: &str) -> String {
        self.form.of(&format!("{}[{index}]", self.indexable))
    }

    /// What `BLOCK[*]` followed by `accesses` was, in the list's order and not the keys'.
    pub(super) fn in_order(&self, block: &str, accesses: &str) -> String {
        format!("[{}]", self.each_item(&format!("{block}[{}]{accesses}", self.form.of(&self.item))))
    }
}
