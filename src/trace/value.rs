//! Values that may be only partly known, and that remember which objects they come from.

use std::rc::Rc;

use indexmap::IndexMap;

use crate::address::{Address, Key, Path};
use crate::json::{Node, Shape};

/// Stands for an unknown part of a string.
pub(crate) const HOLE: char = '\0';

/// A value that draws on more objects than this says nothing about any one of them.
pub(crate) const MAX_SOURCES: usize = 16;

#[derive(Debug, Clone)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    Number(f64),
    Text(Rc<str>),
    List(Rc<[Value]>),
    Map(Rc<Map>),
    /// A whole instance of a resource or module call.
    Instance(Path),
    Unknown(Sources),
    /// What an invalid lookup gives, for `try` to pass over.
    Missing,
}

/// A map, an object or a set of strings. Entries stay in the order in which they were made.
#[derive(Debug, Default)]
pub(crate) struct Map {
    pub entries: IndexMap<Rc<str>, Value, foldhash::fast::RandomState>,
    pub is_set: bool,
    /// Whether that order is the order of a list.
    pub from_list: bool,
}

/// The attributes of other objects that an unknown value is made from.
#[derive(Debug, Clone, Default)]
pub(crate) struct Sources {
    /// Each with the attribute that is read, if that is known.
    pub objects: Vec<(Address, Option<Rc<str>>)>,
    /// Whether there may be others, which could not be traced.
    pub opaque: bool,
    /// For a string that is put together from text and these objects: that text, with a [`HOLE`]
    /// for each of them in turn.
    pub text: Option<String>,
}

impl Sources {
    pub(super) fn add(&mut self, other: Self) {
        self.opaque |= other.opaque;
        for object in other.objects {
            if !self.objects.contains(&object) {
                self.objects.push(object);
            }
        }
    }
}

impl Value {
    pub(super) fn opaque() -> Self {
        Self::Unknown(Sources { opaque: true, ..Sources::default() })
    }

    /// Unknown here, but made from no object.
    pub(super) fn unrelated() -> Self {
        Self::Unknown(Sources::default())
    }

    pub(super) fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(items.into_iter().collect())
    }

    pub(super) fn map(entries: impl IntoIterator<Item = (Rc<str>, Self)>, from_list: bool) -> Self {
        Self::Map(Rc::new(Map { entries: entries.into_iter().collect(), is_set: false, from_list }))
    }

    pub(super) fn count(count: usize) -> Self {
        u32::try_from(count).map_or_else(|_| Self::unrelated(), |count| Self::Number(count.into()))
    }

    pub(super) fn of_key(key: &Key) -> Self {
        match key {
            Key::Name(name) => Self::Text((**name).into()),
            Key::Index(index) => usize::try_from(*index).map_or(Self::Missing, Self::count),
        }
    }

    pub(super) fn of_json(node: Node<'_>) -> Self {
        match node.shape() {
            Shape::Null => Self::Null,
            Shape::Literal(word @ ("true" | "false")) => Self::Bool(word == "true"),
            Shape::Literal(number) => number.parse().map_or(Self::Missing, Self::Number),
            Shape::Text(text) => Self::Text(text.into()),
            Shape::Array => Self::list(node.items().map(Self::of_json)),
            Shape::Object => {
                Self::map(node.members().map(|(k, v)| (k.into(), Self::of_json(v))), false)
            }
        }
    }

    /// A known string, number or boolean as the engine would convert it to a string.
    pub(crate) fn text(&self) -> Option<Rc<str>> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::Number(number) => Some(number.to_string().into()),
            Self::Bool(value) => Some(value.to_string().into()),
            _ => None,
        }
    }

    pub(super) fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            other => other.text()?.parse().ok(),
        }
    }

    pub(super) fn position(&self) -> Option<usize> {
        self.text()?.parse().ok()
    }

    /// Keys and values in the order of a `for` expression: maps and sets sorted by key.
    pub(super) fn entries(&self) -> Option<Vec<(Self, Self)>> {
        match self {
            Self::List(items) => Some((0..).map(Self::count).zip(items.iter().cloned()).collect()),
            Self::Map(map) => {
                let mut entries: Vec<_> = map.entries.iter().collect();
                entries.sort_by_key(|(key, _)| *key);
                Some(entries.into_iter().map(|(k, v)| (Self::Text(k.clone()), v.clone())).collect())
            }
            _ => None,
        }
    }

    pub(super) fn items(&self) -> Option<Vec<Self>> {
        Some(self.entries()?.into_iter().map(|(_, item)| item).collect())
    }

    /// An element of a known collection.
    pub(crate) fn element(&self, key: &Self) -> Option<Self> {
        match self {
            Self::List(items) => items.get(key.position()?).cloned(),
            Self::Map(map) => map.entries.get(&key.text()?).cloned(),
            _ => None,
        }
    }

    /// Whether both are equal, if that can be told.
    pub(super) fn equals(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Unknown(_) | Self::Missing, _) | (_, Self::Unknown(_) | Self::Missing) => None,
            (Self::Null, other) | (other, Self::Null) => Some(matches!(other, Self::Null)),
            _ => {
                let same_type = std::mem::discriminant(self) == std::mem::discriminant(other);
                Some(self.text()? == other.text()? && same_type)
            }
        }
    }

    /// The value as JSON, with `null` for whatever is not known.
    pub(crate) fn known_json(&self) -> serde_json::Value {
        match self {
            Self::Bool(value) => (*value).into(),
            Self::Number(number) => number.to_string().parse().unwrap_or_default(),
            Self::Text(text) => (**text).into(),
            Self::Map(map) if !map.is_set => map
                .entries
                .iter()
                .map(|(name, value)| (name.to_string(), value.known_json()))
                .collect(),
            other => other
                .items()
                .map(|items| items.iter().map(Self::known_json).collect())
                .unwrap_or_default(),
        }
    }
}
