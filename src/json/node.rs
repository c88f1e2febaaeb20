//! A look at one kept value.

use super::tables::{NO_VALUES, Tables, ValueId, ValueKind};

/// A view of a value. Numbers stay text, so none is too large.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    tables: &'a Tables,
    id: ValueId,
}

pub(crate) enum Shape<'a> {
    Null,
    /// A number, `true` or `false`.
    Literal(&'a str),
    Text(&'a str),
    Array,
    Object,
}

impl<'a> Node<'a> {
    pub(crate) const NULL: Self = Self { tables: &NO_VALUES, id: ValueId::NULL };

    pub(super) fn new(tables: &'a Tables, id: ValueId) -> Self {
        Self { tables, id }
    }

    /// Within one plan or state, two values are equal exactly if their ids are.
    pub(crate) fn id(self) -> ValueId {
        self.id
    }

    #[inline]
    pub(crate) fn shape(self) -> Shape<'a> {
        match self.id.kind() {
            ValueKind::Null => Shape::Null,
            ValueKind::Boolean => Shape::Literal(if self.is_true() { "true" } else { "false" }),
            ValueKind::Number => Shape::Literal(self.tables.text(self.id)),
            ValueKind::Text => Shape::Text(self.tables.text(self.id)),
            ValueKind::Array | ValueKind::Layout => Shape::Array,
            ValueKind::Object => Shape::Object,
        }
    }

    pub(crate) fn to_value(self) -> serde_json::Value {
        match self.shape() {
            Shape::Null => serde_json::Value::Null,
            Shape::Literal(text) => text.parse().unwrap_or_default(),
            Shape::Text(text) => text.into(),
            Shape::Array => self.items().map(Self::to_value).collect(),
            Shape::Object => self.members().map(|(name, it)| (name, it.to_value())).collect(),
        }
    }

    pub(crate) fn is_null(self) -> bool {
        self.id == ValueId::NULL
    }

    pub(crate) fn is_true(self) -> bool {
        self.id == ValueId::TRUE
    }

    /// Whether a mask such as `after_unknown` marks anything at all.
    pub(crate) fn marks_anything(self) -> bool {
        self.id.holds_true()
    }

    /// The text of a string, number or boolean.
    pub(crate) fn scalar(self) -> Option<&'a str> {
        match self.shape() {
            Shape::Literal(text) | Shape::Text(text) => Some(text),
            _ => None,
        }
    }

    fn nodes(self, ids: &'a [ValueId]) -> impl ExactSizeIterator<Item = Self> + Clone {
        ids.iter().map(move |&id| Self { id, ..self })
    }

    /// What a container is stored as.
    pub(super) fn parts(self) -> impl Iterator<Item = Self> {
        self.nodes(self.tables.parts(self.id))
    }

    /// The items of an array. Any other value has none.
    pub(crate) fn items(self) -> impl ExactSizeIterator<Item = Self> + Clone {
        let is_array = matches!(self.id.kind(), ValueKind::Array | ValueKind::Layout);
        self.nodes(if is_array { self.tables.parts(self.id) } else { &[] })
    }

    /// An item of an array.
    pub(crate) fn item(self, index: usize) -> Option<Self> {
        let items = (self.id.kind() == ValueKind::Array).then(|| self.tables.parts(self.id))?;
        items.get(index).map(|&id| Self { id, ..self })
    }

    fn names_and_values(self) -> (&'a [ValueId], &'a [ValueId]) {
        match (self.id.kind() == ValueKind::Object).then(|| self.tables.parts(self.id)) {
            Some([layout, values @ ..]) => (self.tables.parts(*layout), values),
            _ => (&[], &[]),
        }
    }

    /// The members of an object, sorted by name. Any other value has none.
    pub(crate) fn members(self) -> impl ExactSizeIterator<Item = (&'a str, Self)> + Clone {
        self.named_members().map(move |(name, value)| (self.tables.text(name.id), value))
    }

    /// The same, with names that have ids.
    pub(crate) fn named_members(self) -> impl ExactSizeIterator<Item = (Self, Self)> + Clone {
        let (names, values) = self.names_and_values();
        self.nodes(names).zip(self.nodes(values))
    }

    pub(crate) fn each_member(self, mut visit: impl FnMut(&'a str, Self)) {
        self.members().for_each(|(name, value)| visit(name, value));
    }

    pub(crate) fn each_item(self, visit: impl FnMut(Self)) {
        self.items().for_each(visit);
    }

    /// Whether any string in it has the text.
    pub(crate) fn mentions(self, text: &str) -> bool {
        let mut is_found = self.scalar().is_some_and(|own| own.contains(text));
        self.each_child(|child| is_found = is_found || child.mentions(text));
        is_found
    }

    pub(crate) fn each_child(self, visit: impl FnMut(Self)) {
        self.items().chain(self.nodes(self.names_and_values().1)).for_each(visit);
    }

    /// A member of an object, or `null`.
    pub(crate) fn get(self, wanted: &str) -> Self {
        let (names, values) = self.names_and_values();
        let found = names.binary_search_by(|&name| self.tables.bytes(name).cmp(wanted.as_bytes()));
        Self { id: found.map_or(ValueId::NULL, |position| values[position]), ..self }
    }

    /// The names of the members that two objects do not have alike, in order.
    pub(crate) fn differing_members(self, other: Self) -> impl Iterator<Item = &'a str> {
        let (mut ours, mut theirs) = (self.members().peekable(), other.members().peekable());
        let side_by_side = std::iter::from_fn(move || {
            let name = [ours.peek(), theirs.peek()].into_iter().flatten().map(|m| m.0).min()?;
            let members = [&mut ours, &mut theirs].map(|side| side.next_if(|own| own.0 == name));
            Some((name, members.map(|member| member.map_or(Self::NULL, |(_, value)| value))))
        });
        side_by_side.filter(|(_, [ours, theirs])| !ours.same_as(*theirs)).map(|(name, _)| name)
    }

    /// Whether two values are the same, also if they are of different documents.
    pub(crate) fn same_as(self, other: Self) -> bool {
        if std::ptr::eq(self.tables, other.tables) {
            return self.id == other.id;
        }
        self.id.kind() == other.id.kind()
            && match self.shape() {
                Shape::Array | Shape::Object => {
                    self.tables.parts(self.id).len() == other.tables.parts(other.id).len()
                        && self.parts().zip(other.parts()).all(|(a, b)| a.same_as(b))
                }
                _ => self.scalar() == other.scalar(),
            }
    }
}
