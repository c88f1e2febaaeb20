//! Attribute paths, numbered. List positions are left out, since sets have no order.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Secrets, digest};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PathId(u32);

/// What a path is for, by conventions that hold across providers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    /// Another value here means another object: `name`, or a replacement trigger.
    Identity,
    /// A name that is often just a caption: `tags.Name`, `metadata.name`.
    Caption,
    /// Free text about the object: tags, labels, descriptions.
    Label,
    Setting,
}

const TRIGGERS: [&str; 3] = ["triggers", "triggers_replace", "keepers"];
const LABELS: [&str; 8] = [
    "tags",
    "tags_all",
    "labels",
    "effective_labels",
    "terraform_labels",
    "annotations",
    "description",
    "comment",
];

struct Entry {
    name: Arc<str>,
    parent: PathId,
    attribute: PathId,
    role: Role,
    is_label: bool,
    /// Inside a string that holds JSON.
    embedded: bool,
}

pub(crate) struct Paths {
    entries: Vec<Entry>,
    children: HashMap<(PathId, u64), PathId>,
}

impl Default for Paths {
    fn default() -> Self {
        let root = Entry {
            name: "".into(),
            parent: Self::ROOT,
            attribute: Self::ROOT,
            role: Role::Setting,
            is_label: false,
            embedded: false,
        };
        Self { entries: vec![root], children: HashMap::default() }
    }
}

impl Paths {
    pub(crate) const ROOT: PathId = PathId(0);

    fn entry(&self, path: PathId) -> &Entry {
        &self.entries[path.0 as usize]
    }

    pub(crate) fn child(&mut self, parent: PathId, name: &str) -> PathId {
        self.child_within(parent, name, false)
    }

    pub(crate) fn find(&self, parent: PathId, name: &str) -> Option<PathId> {
        self.children.get(&(parent, digest(name))).copied()
    }

    pub(super) fn child_within(&mut self, parent: PathId, name: &str, embedded: bool) -> PathId {
        let key = (parent, digest(name));
        if let Some(&known) = self.children.get(&key) {
            self.entries[known.0 as usize].embedded |= embedded;
            return known;
        }
        // Inputs are limited to 2 GiB, and every name takes some bytes of them.
        let id = PathId(u32::try_from(self.entries.len()).unwrap_or(u32::MAX));
        let above = self.entry(parent);
        let is_label = above.is_label || LABELS.contains(&name);
        let (is_top, is_second) = (parent == Self::ROOT, above.parent == Self::ROOT);
        let is_name = name.eq_ignore_ascii_case("name");
        let role = if (is_top && TRIGGERS.contains(&name))
            || (is_name && (is_top || above.role == Role::Identity))
        {
            Role::Identity
        } else if is_name && (is_second || is_label) {
            Role::Caption
        } else if is_label {
            Role::Label
        } else {
            Role::Setting
        };
        let attribute = if is_top { id } else { above.attribute };
        self.entries.push(Entry { name: name.into(), parent, attribute, role, is_label, embedded });
        self.children.insert(key, id);
        id
    }

    /// A twin of a path for what is known of its value, which no mask of unknown values covers.
    pub(crate) fn known_part_of(&mut self, path: PathId) -> PathId {
        let next = PathId(u32::try_from(self.entries.len()).unwrap_or(u32::MAX));
        let twin = *self.children.entry((path, digest(path))).or_insert(next);
        if twin == next {
            let entry = Entry {
                name: self.attribute_name(path).clone(),
                parent: Self::ROOT,
                ..*self.entry(path)
            };
            self.entries.push(entry);
        }
        twin
    }

    /// Reads one top-level attribute as another, for a change of type that renames it.
    pub(crate) fn alias(&mut self, old_name: &str, new_name: &str) {
        let path = self.child(Self::ROOT, new_name);
        self.children.insert((Self::ROOT, digest(old_name)), path);
    }

    pub(crate) fn role(&self, path: PathId) -> Role {
        self.entry(path).role
    }

    /// Whether the path is a label, or a caption among the labels.
    pub(crate) fn is_label(&self, path: PathId) -> bool {
        self.entry(path).is_label
    }

    /// The top-level attribute that a path lies in.
    pub(crate) fn attribute(&self, path: PathId) -> PathId {
        self.entry(path).attribute
    }

    /// The name of that attribute. It comes from a schema, so it is never secret.
    pub(crate) fn attribute_name(&self, path: PathId) -> &Arc<str> {
        &self.entry(self.attribute(path)).name
    }

    /// The path itself, then each one that it lies in.
    pub(crate) fn ancestry(&self, path: PathId) -> impl Iterator<Item = PathId> {
        let parent = |&path: &PathId| Some(self.entry(path).parent).filter(|&p| p != Self::ROOT);
        std::iter::successors(Some(path), parent)
    }

    /// Whether the path is, or lies in, one of the sorted `roots`.
    pub(crate) fn is_within(&self, path: PathId, roots: &[PathId]) -> bool {
        !roots.is_empty() && self.ancestry(path).any(|at| roots.binary_search(&at).is_ok())
    }

    fn entries_down_to(&self, path: PathId) -> impl Iterator<Item = &Entry> {
        let ancestry: Vec<_> = self.ancestry(path).collect();
        ancestry.into_iter().rev().map(|at| self.entry(at))
    }

    pub(super) fn spell(&self, path: PathId) -> String {
        self.entries_down_to(path).map(|entry| &*entry.name).collect::<Vec<_>>().join(".")
    }

    /// The path as far as it can be shown: the keys of a secret map are secret too.
    pub(crate) fn show(&self, path: PathId, secrets: &Secrets) -> String {
        let is_public = |entry: &&Entry| {
            entry.parent == Self::ROOT || !(entry.embedded || secrets.hides_key(&entry.name))
        };
        let names = self.entries_down_to(path).take_while(is_public).map(|entry| &*entry.name);
        names.collect::<Vec<_>>().join(".")
    }
}
