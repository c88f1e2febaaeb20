//! Values for any caller. What the code leaves open is a formula, kept as its digest, so that two
//! versions can be asked whether they make the same keys from the same inputs.

use std::hash::Hash;
use std::rc::Rc;

use crate::semantic::eval::Type;
use crate::values::digest;

/// A collection with more entries is kept as a formula.
const MAX_ENTRIES: usize = 1024;

#[derive(Clone, Default)]
pub(super) struct Symbol {
    /// As a string: `"a/${x}"` is a text and a formula. Any other value is one formula.
    pieces: Rc<[Piece]>,
    /// `None` unless the code spells the collection out, or builds it from others.
    entries: Option<Rc<[Entry]>>,
    declared: Option<Rc<Type>>,
    /// Whether the value differs from one item of an input to the next.
    pub varies: bool,
}

#[derive(Clone, Hash)]
enum Piece {
    Text(String),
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
}

impl Entry {
    pub(super) fn single(key: Symbol, value: Symbol) -> Self {
        Self { key, value, domain: 0, filters: Vec::new() }
    }

    /// This entry, for each of the items that `outer` stands for.
    pub(super) fn within(mut self, outer: &Self) -> Self {
        if outer.domain != 0 {
            self.domain =
                if self.domain == 0 { outer.domain } else { digest((outer.domain, self.domain)) };
        }
        self.filters.extend(&outer.filters);
        self
    }
}

impl Symbol {
    pub(super) fn text(text: &str) -> Self {
        Self { pieces: [Piece::Text(text.to_owned())].into(), ..Self::default() }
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
        Self { entries: (entries.len() <= MAX_ENTRIES).then(|| entries.into()), ..self }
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

    pub(super) fn entries(&self) -> Vec<Entry> {
        if let Some(entries) = &self.entries {
            return entries.to_vec();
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
        vec![Entry { key, value, domain, filters }]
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
