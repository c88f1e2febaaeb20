//! Addresses as values: parsed at the edge, printed through `Display`, never split as text.

mod key;
mod parse;
mod path;
mod pattern;
mod provider;
mod stored;
#[cfg(test)]
mod tests;

use std::borrow::{Borrow, Cow};
use std::cmp::Ordering;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use smol_str::SmolStr;

pub(crate) use self::key::{Key, Quoted, is_printable};
pub(crate) use self::parse::Parser;
pub(crate) use self::path::Path;
pub(crate) use self::pattern::{Glob, Pattern, Rewrite, split_assignment};
pub(crate) use self::provider::ProviderAddress;
use crate::error::Error;

const TEMPORARY: &str = "tfmoved_";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Managed,
    Data,
    Ephemeral,
    Action,
    Module,
}

/// What a module calls one of its blocks: `aws_instance.web`, `data.x.y` or `module.net`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::struct_field_names, reason = "`type` is a keyword")]
pub(crate) struct Name {
    pub kind: Kind,
    /// Empty for a module call. An empty `Box<str>` points nowhere, which makes `memcmp` slow.
    pub type_name: SmolStr,
    pub label: SmolStr,
    /// Of the fields above. Every look-up of an address hashes its names.
    digest: u64,
}

impl Name {
    pub(crate) fn new(kind: Kind, type_name: &str, label: &str) -> Arc<Self> {
        let digest = foldhash::quality::FixedState::default().hash_one((kind, type_name, label));
        Arc::new(Self { kind, type_name: type_name.into(), label: label.into(), digest })
    }

    /// A name for a block that exists for one plan only.
    pub(crate) fn temporary(type_name: &str, purpose: &str, number: usize) -> Arc<Self> {
        Self::new(Kind::Managed, type_name, &format!("{TEMPORARY}{purpose}_{number}"))
    }

    pub(crate) fn is_temporary(&self) -> bool {
        self.label.starts_with(TEMPORARY)
    }

    pub(crate) fn module(label: &str) -> Arc<Self> {
        Self::new(Kind::Module, "", label)
    }
}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.digest);
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        // The instances of a block share one name, and sorting them is most of the comparing.
        if std::ptr::eq(self, other) {
            return Ordering::Equal;
        }
        (self.kind, &self.type_name, &self.label).cmp(&(other.kind, &other.type_name, &other.label))
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.kind {
            Kind::Managed => "",
            Kind::Data => "data.",
            Kind::Ephemeral => "ephemeral.",
            Kind::Action => "action.",
            Kind::Module => "module",
        };
        [prefix, &self.type_name, ".", &self.label].iter().try_for_each(|part| f.write_str(part))
    }
}

/// One level of an address: a module call or a resource, with its key if it has one.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Step {
    pub name: Arc<Name>,
    pub key: Option<Key>,
}

impl Step {
    pub(crate) fn with_key(&self, key: Option<Key>) -> Self {
        Self { name: self.name.clone(), key }
    }
}

/// The absolute address of one resource instance, such as `module.net.aws_subnet.this["a"]`.
///
/// Addresses compare by their decoded keys, sort naturally (`[2]` before `[10]`) and print as
/// the engine does.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(Path);

impl Address {
    /// The innermost block that has a key, in its module instance and without that key.
    pub(crate) fn repeated_block(&self) -> Option<Path> {
        let depth = self.path().iter().rposition(|step| step.key.is_some())?;
        Some(Path::from(&self.path()[..=depth]).with_key(None))
    }

    pub(crate) fn new(module: &[Step], resource: Step) -> Self {
        debug_assert_ne!(resource.name.kind, Kind::Module);
        Self(Path::join(module, &[resource]))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn module(&self) -> &[Step] {
        &self.0[..self.0.len() - 1]
    }

    pub(crate) fn resource(&self) -> &Step {
        &self.0[self.0.len() - 1]
    }

    pub(crate) fn type_name(&self) -> &str {
        &self.resource().name.type_name
    }

    pub(crate) fn key(&self) -> Option<&Key> {
        self.0.key()
    }

    /// The keys of every level, outermost first.
    pub(crate) fn keys(&self) -> impl DoubleEndedIterator<Item = &Key> {
        self.0.iter().filter_map(|step| step.key.as_ref())
    }

    /// The key that tells it from its siblings: its own, or else its nearest module's.
    pub(crate) fn innermost_key(&self) -> Option<&Key> {
        self.keys().next_back()
    }

    pub(crate) fn is_managed(&self) -> bool {
        self.resource().name.kind == Kind::Managed
    }

    /// The address as one word of a POSIX shell command.
    pub(crate) fn shell_word(&self) -> String {
        shell_word(&self.to_string())
    }
}

/// Quotes text for a POSIX shell. Single quotes read best around the double quotes of a key.
pub(crate) fn shell_word(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./=".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

impl Borrow<[Step]> for Address {
    fn borrow(&self) -> &[Step] {
        &self.0
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Parser::default().address(text.trim())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl serde::Serialize for Path {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl serde::Serialize for Address {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl schemars::JsonSchema for Address {
    fn schema_name() -> Cow<'static, str> {
        "Address".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "type": "string",
            "description": "An absolute address, spelled as `state list` spells it."
        })
    }
}
