//! Values for any caller. What the code leaves open is a formula, kept as its digest, so that two
//! versions can be asked whether they make the same keys from the same inputs.

pub(super) mod choice;
mod declared;
mod entry;

use std::hash::Hash;
use std::rc::Rc;

use indexmap::IndexSet;

pub(super) use self::declared::{Declared, FieldNames};
pub(super) use self::entry::Entry;
use super::condition::Condition;
use crate::address::{Key, Path};
use crate::semantic::eval::{Type, Value};
use crate::values::digest;

/// A collection with more entries is kept as a formula.
pub(super) const MAX_ENTRIES: usize = 1024;
/// A number that has an index has the lower ones too. That is known of so many of them.
const MAX_ORDERED: u64 = 16;

/// These stand for whichever key a caller's inputs make.
pub(super) const ANY_INDEX: Key = Key::Index(u64::MAX);
pub(super) const ANY_NAME: &str = "\0";

pub(super) fn is_callers(key: &Key) -> bool {
    *key == ANY_INDEX || *key == Key::name(ANY_NAME)
}

#[derive(Clone, Default)]
pub(crate) struct Symbol {
    /// As a string: `"a/${x}"` is a text and a formula. Any other value is one formula.
    pieces: Rc<[Piece]>,
    /// `None` unless the code spells the collection out, or builds it from others.
    entries: Option<Rc<[Entry]>>,
    /// Without this, it has none of its entries.
    guard: Condition,
    /// As a number, it is the largest of these that holds, or 0. True is 1, and a collection its
    /// length. `None` if that follows from its text or its entries.
    sizes: Option<Rc<[Size]>>,
    /// `None` if that follows from its pieces.
    null: Option<Condition>,
    /// The types that it has been converted to, in order.
    declared: Rc<[Declared]>,
    /// Whether the code builds it as a map or an object.
    is_map: bool,
    /// The resources that it may be an instance of, or hold some of.
    pub resources: Rc<[Path]>,
    /// Whether the value differs from one item of an input to the next.
    pub varies: bool,
}

#[derive(Clone, Hash)]
enum Piece {
    Text(String),
    Formula(u64),
}

#[derive(Clone, Hash)]
pub(super) struct Size {
    pub when: Condition,
    pub amount: Amount,
}

/// At least 1.
#[derive(Clone, Copy, Hash)]
pub(super) enum Amount {
    Exactly(u64),
    Formula(u64),
}

/// What may be wrong with a value.
#[derive(Clone, Copy, Hash)]
pub(super) enum Flaw {
    /// Or an error, to `try`.
    Null,
    Empty,
    Repeated,
}

impl Symbol {
    pub(super) fn text(text: &str) -> Self {
        Self { pieces: [Piece::Text(text.to_owned())].into(), ..Self::default() }
    }

    pub(super) fn null() -> Self {
        Self::formula("null", []).null_if(Condition::default()).with_entries(Vec::new())
    }

    pub(super) fn of_value(value: &Value) -> Self {
        match value {
            Value::Null(_) => Self::null(),
            Value::List(items) => Self::list(items.iter().map(Self::of_value).collect()),
            Value::Map(map) => {
                let pairs =
                    map.entries.iter().map(|(key, it)| [Self::text(key), Self::of_value(it)]);
                Self::object(&pairs.collect::<Vec<_>>())
            }
            _ => value.text().map_or_else(|| Self::formula("constant", []), |it| Self::text(&it)),
        }
    }

    pub(super) fn list(items: Vec<Self>) -> Self {
        let list = Self::formula("list", &items).null_if(Condition::Always(false));
        list.with_items(items.into_iter().map(|it| Entry::single(Self::default(), it)).collect())
    }

    pub(super) fn object(pairs: &[[Self; 2]]) -> Self {
        let entries = pairs.iter().map(|[key, value]| Entry::single(key.clone(), value.clone()));
        let object = Self::formula("object", pairs.as_flattened());
        object.null_if(Condition::Always(false)).with_pairs(entries.collect())
    }

    pub(super) fn formula<'s>(
        operation: impl Hash,
        operands: impl IntoIterator<Item = &'s Self>,
    ) -> Self {
        let operands = Vec::from_iter(operands);
        let ids: Vec<_> = operands.iter().map(|own| own.id()).collect();
        let resources: IndexSet<_> = operands.iter().flat_map(|own| &*own.resources).collect();
        Self {
            pieces: [Piece::Formula(digest((operation, ids)))].into(),
            resources: resources.into_iter().cloned().collect(),
            varies: operands.iter().any(|own| own.varies),
            ..Self::default()
        }
    }

    pub(super) fn joined(parts: &[Self]) -> Self {
        let mut pieces = Vec::new();
        for piece in parts.iter().flat_map(|part| &*part.pieces) {
            match (pieces.last_mut(), piece) {
                (_, Piece::Text(text)) if text.is_empty() => {}
                (Some(Piece::Text(earlier)), Piece::Text(text)) => earlier.push_str(text),
                _ => pieces.push(piece.clone()),
            }
        }
        let weight = |piece: &Piece| if let Piece::Text(text) = piece { text.len() } else { 1 };
        if pieces.iter().map(weight).sum::<usize>() > MAX_ENTRIES {
            return Self::formula("joined", parts);
        }
        Self {
            pieces: pieces.into(),
            varies: parts.iter().any(|part| part.varies),
            ..Self::default()
        }
    }

    pub(super) fn varying(self, varies: bool) -> Self {
        Self { varies, ..self }
    }

    pub(super) fn of_resource(self, resource: Path) -> Self {
        Self { resources: [resource].into(), ..self }
    }

    /// An attribute of a resource, which is what its argument of that name makes it.
    pub(super) fn set_by(self, arguments: &[Self]) -> Self {
        let Self { pieces, .. } = Self::formula("argument", arguments.iter().chain([&self]));
        Self { pieces, resources: [].into(), ..self }
    }

    pub(super) fn typed(self, declared: Declared) -> Self {
        Self { declared: self.declared.iter().cloned().chain([declared]).collect(), ..self }
    }

    pub(super) fn declared_type(&self) -> Option<&Type> {
        self.declared.iter().map(|it| &it.own).rfind(|it| **it != Type::Any)
    }

    /// This value, which makes the same keys as another wherever that makes any.
    pub(super) fn named_as(self, other: &Self) -> Self {
        let is_default = matches!(other.is_null(), Condition::Always(true));
        if is_default { self } else { Self { pieces: other.pieces.clone(), ..self } }
    }

    pub(super) fn null_if(self, when: Condition) -> Self {
        Self { null: Some(when), ..self }
    }

    pub(super) fn with_entries(self, entries: Vec<Entry>) -> Self {
        let entries = (entries.len() <= MAX_ENTRIES).then(|| entries.into());
        Self { entries, guard: Condition::default(), sizes: None, declared: [].into(), ..self }
    }

    /// A map or an object.
    pub(super) fn with_pairs(self, entries: Vec<Entry>) -> Self {
        Self { is_map: true, ..self.with_entries(entries) }
    }

    pub(super) fn with_sizes(self, sizes: Vec<Size>) -> Self {
        Self { sizes: (sizes.len() <= MAX_ENTRIES).then(|| sizes.into()), ..self }
    }

    /// A flag.
    pub(super) fn true_if(self, when: Condition) -> Self {
        self.with_sizes(vec![Size { when, amount: Amount::Exactly(1) }])
    }

    /// This value while a condition holds, and otherwise one with nothing in it.
    pub(super) fn only_if(self, condition: &Condition) -> Self {
        let guarded = |size: Size| Size { when: condition.clone() & size.when, ..size };
        let sizes = self.sizes().into_iter().map(guarded).collect();
        Self { guard: condition.clone() & self.guard, ..self }.with_sizes(sizes)
    }

    /// A list. The position of an item depends on what comes before it, and not on its value.
    pub(super) fn with_items(self, mut items: Vec<Entry>) -> Self {
        let mut before = Vec::new();
        for (position, item) in items.iter_mut().enumerate().take(MAX_ENTRIES) {
            before.push((item.domain, item.filter.clone()));
            let is_fixed = before.iter().all(|(domain, _)| *domain == 0);
            item.key = if is_fixed {
                Self::text(&position.to_string())
            } else {
                Self::of_item("key", &before)
            };
        }
        self.with_entries(items)
    }

    /// A set, whose keys are its values.
    pub(super) fn with_members(self, members: Vec<Entry>) -> Self {
        self.with_entries(
            members
                .into_iter()
                .map(|own| Entry { key: own.value.clone(), ..own }.keyed_by_value())
                .collect(),
        )
    }

    fn of_item(part: &str, domain: impl Hash) -> Self {
        Self { varies: true, ..Self::formula((part, domain), []) }
    }

    fn position_in(domain: u64) -> Self {
        Self::of_item("key", vec![(domain, Condition::default())])
    }

    pub(super) fn id(&self) -> u64 {
        digest(&self.pieces)
    }

    pub(super) fn as_text(&self) -> Option<&str> {
        match &*self.pieces {
            [Piece::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// Whether the value is surely a map or an object.
    pub(super) fn is_map(&self) -> bool {
        self.is_map || self.declared.iter().rev().find_map(Declared::is_map) == Some(true)
    }

    /// Whether the value is surely a collection.
    pub(super) fn has_entries(&self) -> bool {
        self.entries.is_some() || matches!(self.declared_type(), Some(Type::List(_) | Type::Set(_)))
    }

    pub(super) fn is_null(&self) -> Condition {
        let is_spelled = self.pieces.iter().any(|piece| matches!(piece, Piece::Text(_)));
        match &self.null {
            Some(when) => when.clone(),
            None if is_spelled => Condition::Always(false),
            None => self.has(Flaw::Null),
        }
    }

    pub(super) fn has(&self, flaw: Flaw) -> Condition {
        Condition::fact((flaw, self.id()))
    }

    /// Whether it is null, false, 0 or empty for any input.
    pub(super) fn is_nothing(&self) -> bool {
        matches!(self.truth(), Condition::Always(false))
    }

    /// When it is true, more than 0, or not empty.
    pub(super) fn truth(&self) -> Condition {
        Condition::any(self.sizes().into_iter().map(|size| size.when))
    }

    pub(super) fn sizes(&self) -> Vec<Size> {
        let exactly = |amount: u64| {
            let size = Size { when: Condition::default(), amount: Amount::Exactly(amount) };
            Vec::from_iter((amount > 0).then_some(size))
        };
        match (&self.sizes, self.as_text()) {
            (Some(sizes), _) => sizes.to_vec(),
            (_, Some(text)) => {
                exactly(text.parse().unwrap_or(u64::from(!matches!(text, "" | "false"))))
            }
            _ => {
                let entries = self.entries();
                if entries.iter().all(Entry::is_sure) {
                    return exactly(entries.len() as u64);
                }
                let keys: Vec<_> = entries.iter().map(|it| (it.counted_by(), &it.filter)).collect();
                let when = Condition::any(entries.iter().map(Entry::presence));
                vec![Size { when, amount: Amount::Formula(digest(keys)) }]
            }
        }
    }

    /// When a `count` of this value has an index.
    pub(super) fn has_index(&self, index: &Key) -> Condition {
        let has = |Size { when, amount }| {
            when & match (amount, index) {
                (Amount::Exactly(amount), &ANY_INDEX) => {
                    let below = 0..amount.min(MAX_ENTRIES as u64);
                    Condition::any(below.map(|own| Condition::fact(("is", own))))
                }
                (Amount::Exactly(amount), _) => Condition::Always(index.index() < Some(amount)),
                (Amount::Formula(id), &Key::Index(index)) if index <= MAX_ORDERED => {
                    Condition::all((1..=index).map(|own| Condition::fact((id, own))))
                }
                (Amount::Formula(id), _) => Condition::fact((id, index)),
            }
        };
        Condition::any(self.sizes().into_iter().map(has))
    }

    pub(super) fn entries(&self) -> Vec<Entry> {
        let converted = |entry: Entry| {
            let value = self.declared.iter().fold(entry.value, |it, ty| it.typed(ty.element()));
            Entry { value, ..entry }
        };
        self.given_entries().into_iter().map(converted).collect()
    }

    /// As they are before any type is applied.
    fn given_entries(&self) -> Vec<Entry> {
        let guarded = |entry: Entry| Entry { guard: self.guard.clone() & entry.guard, ..entry };
        if let Some(entries) = &self.entries {
            return entries.iter().cloned().map(guarded).collect();
        }
        let (domain, filter) = (self.id(), Condition::default());
        let value = Self { resources: self.resources.clone(), ..Self::of_item("value", domain) };
        let key = match self.declared_type() {
            Some(Type::Set(_)) => value.clone(),
            _ if self.is_map() => Self::of_item("name", domain),
            _ => Self::position_in(domain),
        };
        let guard = Condition::fact(("something", domain)) & !self.has(Flaw::Null);
        vec![guarded(Entry { key, value, domain, filter, guard })]
    }

    /// `self[key]`, or `self.key`. What is surely not there is null.
    pub(super) fn get(&self, key: &Self) -> Self {
        let mut candidates = self.given_entries();
        candidates
            .retain(|it| it.key.id() == key.id() || it.key.as_text().and(key.as_text()).is_none());
        let is_sure =
            |last: &Entry| last.key.id() == key.id() && (candidates.len() == 1 || last.is_sure());
        let given = match candidates.last() {
            None => Self::null(),
            Some(last) if is_sure(last) => last.value.clone(),
            Some(_) => Self::formula("index", [self, key]),
        };
        self.declared.iter().fold(given, |value, declared| match key.as_text() {
            Some(name) if name.parse::<u64>().is_err() => declared.field(name, value),
            _ => value.typed(declared.element()),
        })
    }
}
