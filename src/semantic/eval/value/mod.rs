//! Values as the engine has them, any part of which may be unknown.

mod convert;
pub(super) mod number;
pub(super) mod set;
pub(super) mod types;
pub(super) mod unknown;

use std::ops::Deref;
use std::rc::Rc;

use indexmap::IndexMap;
use unicode_normalization::UnicodeNormalization;

pub(super) use self::convert::unified;
use self::types::Type;
use self::unknown::{KnownAfterApply, Unknown};
use crate::address::{Key, Path};

#[derive(Debug, Clone)]
pub(crate) enum Value {
    Null(Type),
    Bool(bool),
    /// Only numbers that print as the engine's own do. Any other is unknown.
    Number(f64),
    Text(Rc<str>),
    /// A tuple, a list or a set.
    List(Rc<List>),
    /// An object or a map.
    Map(Rc<Map>),
    /// A whole instance of a resource or module call.
    Instance(Path),
    Unknown(Rc<Unknown>),
    /// What the engine is sure to reject, and so what `try` passes over.
    Invalid,
}

/// Why an operation has no result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum NoValue {
    /// The engine is sure to fail too.
    Invalid,
    /// An operand is unknown, or there is doubt about what the engine does.
    Unknown,
}

pub(super) type Evaluated<T = Value> = Result<T, NoValue>;

#[derive(Debug)]
pub(crate) struct List {
    pub(super) items: Vec<Value>,
    pub(super) kind: ListKind,
    summary: ValueSummary,
}

#[derive(Debug, Clone)]
pub(super) enum ListKind {
    Tuple,
    List(Type),
    /// With its items in the order in which they were given.
    Set(Type, Rc<[Value]>),
    /// An array of a plan or a state, which could be any of the three.
    Unresolved,
}

#[derive(Debug)]
pub(crate) struct Map {
    /// In the order in which they were made. The engine goes through them sorted.
    pub entries: Entries,
    pub(super) kind: MapKind,
    summary: ValueSummary,
}

pub(crate) type Entries = IndexMap<Rc<str>, Value, foldhash::fast::RandomState>;

#[derive(Debug, Clone)]
pub(super) enum MapKind {
    Object,
    Map(Type),
    Unresolved,
}

/// What a walk through a whole value would find. Parts are shared, so a value that is cheap to
/// make can be far too large to walk.
#[derive(Debug, Clone)]
pub(super) struct ValueSummary {
    pub weight: usize,
    pub depth: usize,
    pub is_known: bool,
    pub awaited: Option<KnownAfterApply>,
}

impl ValueSummary {
    const MAX_WEIGHT: usize = 1 << 23;
    const MAX_DEPTH: usize = 300;

    fn of<'v>(parts: impl IntoIterator<Item = &'v Value>) -> Self {
        let empty = Self { weight: 1, depth: 1, is_known: true, awaited: None };
        parts.into_iter().map(Value::summary).fold(empty, |whole, part| Self {
            weight: whole.weight.saturating_add(part.weight),
            depth: whole.depth.max(part.depth + 1),
            is_known: whole.is_known && part.is_known,
            awaited: KnownAfterApply::surest([whole.awaited, part.awaited]),
        })
    }

    fn is_within_budget(&self) -> bool {
        self.weight <= Self::MAX_WEIGHT && self.depth <= Self::MAX_DEPTH
    }
}

impl Deref for List {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.items
    }
}

impl List {
    pub(crate) fn is_set(&self) -> bool {
        matches!(self.kind, ListKind::Set(..))
    }
}

impl Map {
    pub(super) fn sorted(&self) -> Vec<(&Rc<str>, &Value)> {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_unstable_by_key(|(key, _)| *key);
        entries
    }
}

impl Value {
    /// The longest list that is worked out, five times the instances of the largest states.
    pub(super) const MAX_ITEMS: usize = 1 << 19;
    pub(super) const MAX_TEXT_BYTES: usize = 1 << 24;

    /// The engine keeps every string in Unicode's composed form.
    pub(crate) fn string(text: &str) -> Self {
        match text {
            _ if text.len() > Self::MAX_TEXT_BYTES => Self::opaque(),
            _ if text.is_ascii() => Self::Text(text.into()),
            _ => Self::Text(text.nfc().collect::<String>().into()),
        }
    }

    pub(super) fn count(count: usize) -> Self {
        u32::try_from(count).map_or_else(|_| Self::unrelated(), |count| Self::Number(count.into()))
    }

    pub(crate) fn of_key(key: &Key) -> Self {
        match key {
            Key::Name(name) => Self::Text((**name).into()),
            Key::Index(index) => usize::try_from(*index).map_or(Self::Invalid, Self::count),
        }
    }

    pub(super) fn list(kind: ListKind, items: impl IntoIterator<Item = Self>) -> Self {
        let items: Vec<_> = items.into_iter().collect();
        let summary = ValueSummary::of(&items);
        if items.iter().any(Self::is_invalid) {
            Self::Invalid
        } else if items.len() <= Self::MAX_ITEMS && summary.is_within_budget() {
            Self::List(Rc::new(List { items, kind, summary }))
        } else {
            Self::opaque()
        }
    }

    pub(super) fn tuple(items: impl IntoIterator<Item = Self>) -> Self {
        Self::list(ListKind::Tuple, items)
    }

    pub(super) fn strings<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> Self {
        let items = texts.into_iter().map(|text| Self::string(text.as_ref()));
        Self::list(ListKind::List(Type::String), items)
    }

    pub(super) fn map(kind: MapKind, entries: impl IntoIterator<Item = (Rc<str>, Self)>) -> Self {
        let mut is_invalid = false;
        let entries = entries.into_iter().inspect(|(_, value)| is_invalid |= value.is_invalid());
        let entries: Entries = entries.collect();
        let summary = ValueSummary::of(entries.values());
        if is_invalid {
            Self::Invalid
        } else if summary.is_within_budget() {
            Self::Map(Rc::new(Map { entries, kind, summary }))
        } else {
            Self::opaque()
        }
    }

    pub(super) fn object(entries: impl IntoIterator<Item = (Rc<str>, Self)>) -> Self {
        Self::map(MapKind::Object, entries)
    }

    pub(super) fn summary(&self) -> ValueSummary {
        let leaf = |weight, is_known| ValueSummary { weight, depth: 0, is_known, awaited: None };
        match self {
            Self::Null(_) | Self::Bool(_) | Self::Number(_) => leaf(1, true),
            Self::Text(text) => leaf(1 + text.len() / 32, true),
            Self::List(list) => list.summary.clone(),
            Self::Map(map) => map.summary.clone(),
            Self::Instance(_) | Self::Invalid => leaf(1, false),
            Self::Unknown(unknown) => {
                let parts = ValueSummary::of(unknown.shape.iter().chain(&unknown.encodes));
                let awaited = KnownAfterApply::surest([unknown.awaited.clone(), parts.awaited]);
                ValueSummary { is_known: false, awaited, ..parts }
            }
        }
    }

    /// Whether every part of it is known.
    pub(crate) fn is_known(&self) -> bool {
        self.summary().is_known
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null(_))
    }

    pub(super) fn is_invalid(&self) -> bool {
        matches!(self, Self::Invalid)
    }

    /// A known string, number or boolean as the engine would convert it to a string.
    pub(crate) fn text(&self) -> Option<Rc<str>> {
        self.to_text().ok()
    }

    /// An element of a known list or map.
    pub(crate) fn element(&self, key: &Self) -> Option<Self> {
        self.to_element(key).ok()
    }

    /// Why it cannot serve as some other kind of value.
    pub(super) fn mismatch(&self) -> NoValue {
        match self {
            Self::Unknown(_) | Self::Instance(_) => NoValue::Unknown,
            _ => NoValue::Invalid,
        }
    }

    pub(super) fn to_text(&self) -> Evaluated<Rc<str>> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::Number(number) => Ok(number.to_string().into()),
            Self::Bool(value) => Ok(value.to_string().into()),
            _ => Err(self.mismatch()),
        }
    }

    pub(super) fn to_number(&self) -> Evaluated<f64> {
        match self {
            Self::Number(number) => Ok(*number),
            Self::Text(text) => number::parse(text),
            _ => Err(self.mismatch()),
        }
    }

    pub(super) fn to_integer(&self) -> Evaluated<i64> {
        number::integer(self.to_number()?).ok_or(NoValue::Invalid)
    }

    pub(super) fn to_position(&self) -> Evaluated<usize> {
        usize::try_from(self.to_integer()?).map_err(|_| NoValue::Invalid)
    }

    pub(super) fn to_bool(&self) -> Evaluated<bool> {
        match self {
            Self::Bool(value) => Ok(*value),
            Self::Text(text) if matches!(&**text, "true" | "1") => Ok(true),
            Self::Text(text) if matches!(&**text, "false" | "0") => Ok(false),
            _ => Err(self.mismatch()),
        }
    }

    pub(super) fn to_list(&self) -> Evaluated<&List> {
        match self {
            Self::List(list) => Ok(list),
            _ => Err(self.mismatch()),
        }
    }

    /// A list or a tuple, which a set is not.
    pub(super) fn to_sequence(&self) -> Evaluated<&List> {
        self.to_list().and_then(|list| if list.is_set() { Err(NoValue::Invalid) } else { Ok(list) })
    }

    pub(super) fn to_map(&self) -> Evaluated<&Map> {
        match self {
            Self::Map(map) => Ok(map),
            _ => Err(self.mismatch()),
        }
    }

    pub(super) fn to_element(&self, key: &Self) -> Evaluated {
        let found = match self {
            Self::Map(map) => map.entries.get(&key.to_text()?),
            _ => self.to_sequence()?.get(key.to_position()?),
        };
        found.cloned().ok_or(NoValue::Invalid)
    }

    /// Keys and values as a `for` expression goes through them.
    pub(super) fn to_pairs(&self) -> Evaluated<Vec<(Self, Self)>> {
        if let Self::Map(map) = self {
            let pair = |(key, value): (&Rc<str>, &Self)| (Self::Text(key.clone()), value.clone());
            return Ok(map.sorted().into_iter().map(pair).collect());
        }
        let list = self.to_list()?;
        let may_be_set = matches!(list.kind, ListKind::Unresolved) && set::could_be_one(list);
        let key = |(position, item): (usize, &Self)| match list.kind {
            ListKind::Set(..) => item.clone(),
            _ if may_be_set => Self::unrelated(),
            _ => Self::count(position),
        };
        Ok(list.iter().enumerate().map(key).zip(list.iter().cloned()).collect())
    }

    /// What `==` says.
    pub(super) fn equals(&self, other: &Self) -> Evaluated<bool> {
        if !self.has_content_of(other)? {
            return Ok(false);
        }
        if !matches!(self, Self::List(_) | Self::Map(_)) {
            return Ok(true);
        }
        let (ours, theirs) = (Type::of(self), Type::of(other));
        if ours.is_exact() && theirs.is_exact() {
            Ok(ours == theirs)
        } else {
            Err(NoValue::Unknown)
        }
    }

    /// Equality that does not tell a list from a tuple, or a map from an object.
    pub(super) fn has_content_of(&self, other: &Self) -> Evaluated<bool> {
        fn all<'v>(pairs: impl Iterator<Item = (&'v Value, &'v Value)>) -> Evaluated<bool> {
            let mut verdicts = pairs.map(|(ours, theirs)| ours.has_content_of(theirs));
            verdicts.find(|verdict| *verdict != Ok(true)).unwrap_or(Ok(true))
        }
        match (self, other) {
            (Self::Invalid, _) | (_, Self::Invalid) => Err(NoValue::Invalid),
            (Self::Instance(_), Self::Null(_)) | (Self::Null(_), Self::Instance(_)) => Ok(false),
            (Self::Unknown(_) | Self::Instance(_), _)
            | (_, Self::Unknown(_) | Self::Instance(_)) => Err(NoValue::Unknown),
            (Self::Null(_), Self::Null(_)) => Ok(true),
            (Self::Bool(a), Self::Bool(b)) => Ok(a == b),
            (Self::Number(a), Self::Number(b)) => Ok(a.total_cmp(b).is_eq()),
            (Self::Text(a), Self::Text(b)) => Ok(a == b),
            (Self::List(a), Self::List(b)) if a.len() == b.len() => all(a.iter().zip(b.iter())),
            (Self::Map(a), Self::Map(b))
                if a.entries.len() == b.entries.len()
                    && a.entries.keys().all(|key| b.entries.contains_key(key)) =>
            {
                all(a.entries.iter().map(|(key, value)| (value, &b.entries[key])))
            }
            _ => Ok(false),
        }
    }
}
