//! Values for any caller. What the code leaves open is a formula, kept as its digest, so that two
//! versions can be asked whether they make the same keys from the same inputs.

use std::hash::Hash;
use std::rc::Rc;

use super::condition::Condition;
use crate::address::Key;
use crate::semantic::eval::Type;
use crate::values::digest;

/// A collection with more entries is kept as a formula.
const MAX_ENTRIES: usize = 1024;

/// These stand for whichever key a caller's inputs make.
pub(super) const ANY_INDEX: Key = Key::Index(u64::MAX);
pub(super) const ANY_NAME: &str = "\0";

pub(super) fn is_callers(key: &Key) -> bool {
    *key == ANY_INDEX || *key == Key::name(ANY_NAME)
}

#[derive(Clone, Default)]
pub(super) struct Symbol {
    /// As a string: `"a/${x}"` is a text and a formula. Any other value is one formula.
    pieces: Rc<[Piece]>,
    /// `None` unless the code spells the collection out, or builds it from others.
    entries: Option<Rc<[Entry]>>,
    /// Without this, it has none of its entries.
    guard: Condition,
    /// As a number, it is the largest of these that holds, or 0. True is 1, and a collection its
    /// length. `None` if that follows from its text or its entries.
    sizes: Option<Rc<[Size]>>,
    declared: Option<Rc<Type>>,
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

/// One element of a collection, or one for each item of an input.
#[derive(Clone)]
pub(super) struct Entry {
    pub key: Symbol,
    pub value: Symbol,
    /// The inputs that the entry is repeated over.
    pub domain: u64,
    /// The conditions that an item must meet.
    pub filters: Vec<u64>,
    /// The conditions that are the same for all items.
    pub guard: Condition,
}

impl Entry {
    pub(super) fn single(key: Symbol, value: Symbol) -> Self {
        Self { key, value, domain: 0, filters: Vec::new(), guard: Condition::default() }
    }

    /// When there is such an element.
    fn presence(&self) -> Condition {
        let filters = self.filters.iter().map(|filter| Condition::fact(("met", filter)));
        self.guard.clone() & Condition::all(filters)
    }

    /// This entry, for each of the items that `outer` stands for.
    pub(super) fn within(mut self, outer: &Self) -> Self {
        if outer.domain != 0 {
            self.domain =
                if self.domain == 0 { outer.domain } else { digest((outer.domain, self.domain)) };
        }
        self.filters.extend(&outer.filters);
        Self { guard: outer.guard.clone() & self.guard, ..self }
    }
}

impl Symbol {
    pub(super) fn text(text: &str) -> Self {
        Self { pieces: [Piece::Text(text.to_owned())].into(), ..Self::default() }
    }

    pub(super) fn null() -> Self {
        Self::formula("null", []).with_entries(Vec::new())
    }

    pub(super) fn formula<'s>(
        operation: impl Hash,
        operands: impl IntoIterator<Item = &'s Self>,
    ) -> Self {
        let (ids, varying): (Vec<_>, Vec<_>) =
            operands.into_iter().map(|own| (own.id(), own.varies)).unzip();
        let pieces = [Piece::Formula(digest((operation, ids)))].into();
        Self { pieces, varies: varying.contains(&true), ..Self::default() }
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

    pub(super) fn typed(self, declared: Option<Type>) -> Self {
        Self { declared: declared.map(Rc::new), ..self }
    }

    pub(super) fn with_entries(self, entries: Vec<Entry>) -> Self {
        let entries = (entries.len() <= MAX_ENTRIES).then(|| entries.into());
        Self { entries, guard: Condition::default(), sizes: None, ..self }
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
            before.push((item.domain, item.filters.clone()));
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
            members.into_iter().map(|own| Entry { key: own.value.clone(), ..own }).collect(),
        )
    }

    fn of_item(part: &str, domain: impl Hash) -> Self {
        Self { varies: true, ..Self::formula((part, domain), []) }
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

    /// Whether the value is surely a collection.
    pub(super) fn has_entries(&self) -> bool {
        self.entries.is_some()
            || matches!(self.declared.as_deref(), Some(Type::List(_) | Type::Set(_)))
    }

    pub(super) fn is_null(&self) -> Condition {
        if self.id() == Self::null().id() {
            return Condition::Always(true);
        }
        let is_spelled = self.pieces.iter().any(|piece| matches!(piece, Piece::Text(_)));
        if is_spelled { Condition::Always(false) } else { Condition::fact(("null", self.id())) }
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
                let is_fixed = |it: &Entry| matches!(it.presence(), Condition::Always(true));
                if entries.iter().all(is_fixed) {
                    return exactly(entries.len() as u64);
                }
                let keys: Vec<_> = entries.iter().map(|it| (it.key.id(), &it.filters)).collect();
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
                (Amount::Formula(_), Key::Index(0)) => Condition::default(),
                (Amount::Formula(id), _) => Condition::fact((id, index)),
            }
        };
        Condition::any(self.sizes().into_iter().map(has))
    }

    pub(super) fn entries(&self) -> Vec<Entry> {
        let guarded = |entry: Entry| Entry { guard: self.guard.clone() & entry.guard, ..entry };
        if let Some(entries) = &self.entries {
            return entries.iter().cloned().map(guarded).collect();
        }
        let element = match self.declared.as_deref() {
            Some(Type::List(element) | Type::Set(element) | Type::Map(element)) => {
                Some((**element).clone())
            }
            _ => None,
        };
        let (domain, filters) = (self.id(), Vec::new());
        let value = Self::of_item("value", domain).typed(element);
        let is_set = matches!(self.declared.as_deref(), Some(Type::Set(_)));
        let key =
            if is_set { value.clone() } else { Self::of_item("key", vec![(domain, &filters)]) };
        let guard = Condition::fact(("something", domain)) & !self.is_null();
        vec![guarded(Entry { key, value, domain, filters, guard })]
    }

    /// `self[key]`, or `self.key`.
    pub(super) fn get(&self, key: &Self) -> Self {
        let entries = self.entries();
        let mut found = entries.iter().filter(|entry| entry.key.id() == key.id());
        if let (Some(entry), None) = (found.next(), found.next()) {
            return entry.value.clone();
        }
        let declared = match (self.declared.as_deref(), key.as_text()) {
            (Some(Type::Object(fields)), Some(name)) => {
                fields.get(name).map(|field| field.ty.clone())
            }
            (Some(Type::List(element) | Type::Map(element)), _) => Some((**element).clone()),
            _ => None,
        };
        Self::formula("index", [self, key]).typed(declared)
    }
}
