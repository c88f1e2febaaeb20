//! Why two addresses are one object.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::address::Address;

/// The kinds of evidence, strongest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EvidenceKind {
    /// The user said so, or `convert` made the key itself.
    Stated,
    /// Attribute values single the pair out.
    Values,
    /// The old code shows which item of a collection the object stood for.
    Item,
    /// A reference leads to or from an object that is paired already.
    Reference,
    /// The key or name is kept, or other pairs showed which key the index or old key became.
    KeyMap,
    /// The object's index in the list behind `count` and `for_each`.
    ListOrder,
    /// Nothing tells the members of its group apart. Unless it is a guess, any pairing is right.
    Interchangeable,
}

impl fmt::Display for EvidenceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stated => "stated",
            Self::Values => "values",
            Self::Item => "item",
            Self::Reference => "reference",
            Self::KeyMap => "key map",
            Self::ListOrder => "list order",
            Self::Interchangeable => "interchangeable",
        })
    }
}

/// Why a pair was made. It prints as one line, which names attributes and never their values.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Evidence(pub(crate) Reason);

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Reason {
    Pinned,
    Refactored,
    Value(Arc<str>),
    AllValues,
    /// An `import` block at the new address reads the object.
    Imported,
    /// One of them has the other for an item of a list.
    SameItems,
    /// No value names either, but nothing else goes or comes that looks like them.
    OnlyLookAlike,
    Item,
    RefersTo(Address),
    UsedBy(Address),
    UsedByOutput(Arc<str>),
    GoesWith(Address),
    SameKey,
    SimilarKey,
    SameName,
    SpellsKey(Arc<str>),
    ListOrder,
    Interchangeable(u32),
}

impl Evidence {
    /// The kind of evidence, for a program to act on.
    #[must_use]
    pub fn kind(&self) -> EvidenceKind {
        match self.0 {
            Reason::Pinned | Reason::Refactored => EvidenceKind::Stated,
            Reason::Value(_)
            | Reason::AllValues
            | Reason::Imported
            | Reason::SameItems
            | Reason::OnlyLookAlike => EvidenceKind::Values,
            Reason::Item => EvidenceKind::Item,
            Reason::RefersTo(_) | Reason::UsedBy(_) | Reason::UsedByOutput(_) => {
                EvidenceKind::Reference
            }
            Reason::GoesWith(_)
            | Reason::SameKey
            | Reason::SimilarKey
            | Reason::SameName
            | Reason::SpellsKey(_) => EvidenceKind::KeyMap,
            Reason::ListOrder => EvidenceKind::ListOrder,
            Reason::Interchangeable(_) => EvidenceKind::Interchangeable,
        }
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Reason::Pinned => f.write_str("stated with --pair"),
            Reason::Refactored => f.write_str("stated by the refactoring"),
            Reason::Value(attribute) => write!(f, "same {attribute}"),
            Reason::Imported => f.write_str("its import block reads the same object"),
            Reason::SameItems => f.write_str("holds the same items, grouped another way"),
            Reason::AllValues => f.write_str("all known values agree, and fit no other"),
            Reason::OnlyLookAlike => f.write_str("the only look-alike, though no value names it"),
            Reason::RefersTo(target) => write!(f, "refers to {target}"),
            Reason::UsedBy(consumer) => write!(f, "used by {consumer}"),
            Reason::UsedByOutput(name) => write!(f, "used by output {name}"),
            Reason::Item => f.write_str("the same item in the old code"),
            Reason::GoesWith(other) => write!(f, "goes with {other}"),
            Reason::SameKey => f.write_str("same key"),
            Reason::SpellsKey(attribute) => write!(f, "its {attribute} spells the new key"),
            Reason::SimilarKey => f.write_str("one name is a part of the other"),
            Reason::SameName => f.write_str("same name"),
            Reason::ListOrder => f.write_str("list order alone"),
            Reason::Interchangeable(size) => write!(f, "interchangeable: one of {size} alike"),
        }
    }
}

/// Why a pair was made.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Evidence")]
struct PublishedEvidence {
    kind: EvidenceKind,
    /// For people; the wording may change.
    detail: String,
}

impl Serialize for Evidence {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        PublishedEvidence { kind: self.kind(), detail: self.to_string() }.serialize(serializer)
    }
}

impl JsonSchema for Evidence {
    fn schema_name() -> Cow<'static, str> {
        PublishedEvidence::schema_name()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        PublishedEvidence::json_schema(generator)
    }
}
