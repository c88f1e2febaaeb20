//! Attribute paths, numbered. List positions are left out, since sets have no order.

use std::sync::Arc;

use foldhash::HashMap;

use super::Secrets;
use super::conventions::{LABELS, NUMBERED, SIZES, TRIGGERS};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PathId(u32);

/// What a path is for, by conventions that hold across providers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum AttributeRole {
    /// The object's own `name`.
    Name,
    /// A replacement trigger, or the `name` in one.
    Trigger,
    /// A name that can be edited: `tags.Name`, `metadata.name`.
    Caption,
    /// Free text about the object: tags, labels, descriptions.
    Label,
    /// A number that says which object it is, such as a port.
    Number,
    Setting,
    Size,
}

impl AttributeRole {
    /// Whether another value here means another object.
    pub(crate) fn is_identity(self) -> bool {
        matches!(self, Self::Name | Self::Trigger)
    }
}

struct Entry {
    name: Arc<str>,
    parent: PathId,
    attribute: PathId,
    role: AttributeRole,
    is_label: bool,
    /// Inside a string that holds JSON.
    is_embedded: bool,
    children: HashMap<Arc<str>, PathId>,
    template: Option<PathId>,
}

pub(crate) struct Paths(Vec<Entry>);

impl Default for Paths {
    fn default() -> Self {
        Self(vec![Entry {
            name: "".into(),
            parent: Self::ROOT,
            attribute: Self::ROOT,
            role: AttributeRole::Setting,
            is_label: false,
            is_embedded: false,
            children: HashMap::default(),
            template: None,
        }])
    }
}

impl Paths {
    pub(crate) const ROOT: PathId = PathId(0);

    fn entry(&self, path: PathId) -> &Entry {
        &self.0[path.0 as usize]
    }

    fn entry_mut(&mut self, path: PathId) -> &mut Entry {
        &mut self.0[path.0 as usize]
    }

    fn next_id(&self) -> PathId {
        // Inputs are limited in size, and every name takes some bytes of them.
        PathId(u32::try_from(self.0.len()).unwrap_or(u32::MAX))
    }

    pub(crate) fn child(&mut self, parent: PathId, name: &str) -> PathId {
        if let Some(&known) = self.entry(parent).children.get(name) {
            return known;
        }
        let (id, above, name) = (self.next_id(), self.entry(parent), Arc::<str>::from(name));
        let entry = Entry {
            role: self.role_of(parent, &name),
            attribute: if parent == Self::ROOT { id } else { above.attribute },
            is_label: above.is_label || LABELS.contains(&&*name),
            name: name.clone(),
            parent,
            is_embedded: false,
            children: HashMap::default(),
            template: None,
        };
        self.0.push(entry);
        self.entry_mut(parent).children.insert(name, id);
        id
    }

    fn role_of(&self, parent: PathId, name: &str) -> AttributeRole {
        let above = self.entry(parent);
        let (is_top, is_second) = (parent == Self::ROOT, above.parent == Self::ROOT);
        let is_name = name.eq_ignore_ascii_case("name");
        let last_word = name.rsplit('_').next().unwrap_or(name).to_ascii_lowercase();
        match above.role {
            _ if is_top && is_name => AttributeRole::Name,
            _ if is_top && TRIGGERS.contains(&name) => AttributeRole::Trigger,
            AttributeRole::Trigger if is_name => AttributeRole::Trigger,
            AttributeRole::Size => AttributeRole::Size,
            _ if is_name && (is_second || above.is_label) => AttributeRole::Caption,
            _ if SIZES.contains(&&*last_word) => AttributeRole::Size,
            _ if above.is_label || LABELS.contains(&name) => AttributeRole::Label,
            _ if NUMBERED.contains(&&*last_word) => AttributeRole::Number,
            _ => AttributeRole::Setting,
        }
    }

    pub(super) fn mark_embedded(&mut self, path: PathId) {
        self.entry_mut(path).is_embedded = true;
    }

    /// Where the fixed text around the references in a value goes. A plan calls the value
    /// unknown, but not this.
    pub(crate) fn template_of(&mut self, path: PathId) -> PathId {
        if let Some(known) = self.entry(path).template {
            return known;
        }
        let (id, name) = (self.next_id(), self.attribute_name(path).clone());
        let children = HashMap::default();
        self.0.push(Entry { name, parent: Self::ROOT, children, ..*self.entry(path) });
        *self.entry_mut(path).template.insert(id)
    }

    /// Reads one top-level attribute as another, for a change of type that renames it.
    pub(crate) fn alias(&mut self, old_name: &str, new_name: &str) {
        let path = self.child(Self::ROOT, new_name);
        self.entry_mut(Self::ROOT).children.insert(old_name.into(), path);
    }

    pub(crate) fn role(&self, path: PathId) -> AttributeRole {
        self.entry(path).role
    }

    /// Whether a path lies in a replacement trigger, which no provider fills in or tidies.
    pub(crate) fn is_in_trigger(&self, path: PathId) -> bool {
        self.role(self.attribute(path)) == AttributeRole::Trigger
    }

    /// Whether the path is a label, or a caption among the labels.
    pub(crate) fn is_label(&self, path: PathId) -> bool {
        self.entry(path).is_label
    }

    /// The top-level attribute that a path lies in.
    pub(crate) fn attribute(&self, path: PathId) -> PathId {
        self.entry(path).attribute
    }

    /// The name of the top-level attribute, which comes from a schema and so is never secret.
    pub(crate) fn attribute_name(&self, path: PathId) -> &Arc<str> {
        &self.entry(self.attribute(path)).name
    }

    /// `a.b.c`, then `a.b`, then `a`.
    pub(crate) fn ancestry(&self, path: PathId) -> impl Iterator<Item = PathId> {
        let parent = |&path: &PathId| Some(self.entry(path).parent).filter(|&p| p != Self::ROOT);
        std::iter::successors(Some(path), parent)
    }

    /// Whether the path is, or lies in, one of the sorted `roots`.
    pub(crate) fn is_within(&self, path: PathId, roots: &[PathId]) -> bool {
        !roots.is_empty() && self.ancestry(path).any(|at| roots.binary_search(&at).is_ok())
    }

    /// Whether a step of the path, below its top-level attribute, is `key`.
    pub(crate) fn has_key(&self, path: PathId, key: &str) -> bool {
        self.entries_down_to(path).skip(1).any(|entry| *entry.name == *key)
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
            entry.parent == Self::ROOT || !(entry.is_embedded || secrets.hides_key(&entry.name))
        };
        let names = self.entries_down_to(path).take_while(is_public).map(|entry| &*entry.name);
        names.collect::<Vec<_>>().join(".")
    }
}
