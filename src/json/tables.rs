//! The tables that hold each distinct value once, and the ids that point into them.

use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ValueKind {
    Null,
    Boolean,
    Number,
    Text,
    Array,
    /// Its layout, then its values.
    Object,
    /// The names of an object's members, sorted.
    Layout,
}

/// A value of one [`Document`]. There, two values are equal exactly if their ids are.
///
/// Three bits are the kind, one says whether `true` is in it, and the rest is a row of a table.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ValueId(u32);

impl ValueId {
    pub(crate) const NULL: Self = Self(ValueKind::Null as u32);
    pub(super) const FALSE: Self = Self(ValueKind::Boolean as u32);
    pub(super) const TRUE: Self = Self(ValueKind::Boolean as u32 | Self::HOLDS_TRUE);

    const HOLDS_TRUE: u32 = 1 << 3;
    const ROW_SHIFT: u32 = 4;

    /// `None` if there are too many rows.
    pub(super) fn new(kind: ValueKind, row: usize, parts: &[Self]) -> Option<Self> {
        let row = u32::try_from(row).ok()?.checked_mul(1 << Self::ROW_SHIFT)?;
        let holds_true = parts.iter().fold(0, |bits, part| bits | part.0) & Self::HOLDS_TRUE;
        Some(Self(row | holds_true | kind as u32))
    }

    /// This, or `other` in place of `null`.
    pub(crate) fn or(self, other: Self) -> Self {
        if self == Self::NULL { other } else { self }
    }

    pub(super) fn kind(self) -> ValueKind {
        match self.0 & (Self::HOLDS_TRUE - 1) {
            0 => ValueKind::Null,
            1 => ValueKind::Boolean,
            2 => ValueKind::Number,
            3 => ValueKind::Text,
            4 => ValueKind::Array,
            5 => ValueKind::Object,
            _ => ValueKind::Layout,
        }
    }

    pub(super) fn holds_true(self) -> bool {
        self.0 & Self::HOLDS_TRUE != 0
    }

    fn row(self) -> usize {
        (self.0 >> Self::ROW_SHIFT) as usize
    }
}

/// Rows of any length, laid end to end.
#[derive(Default)]
pub(super) struct Tables {
    /// Strings and numbers.
    text: String,
    text_ends: Vec<u32>,
    /// Arrays, objects and layouts.
    parts: Vec<ValueId>,
    part_ends: Vec<u32>,
}

pub(super) static NO_VALUES: Tables =
    Tables { text: String::new(), text_ends: Vec::new(), parts: Vec::new(), part_ends: Vec::new() };

impl Tables {
    #[inline]
    pub(super) fn text(&self, id: ValueId) -> &str {
        &self.text[range(&self.text_ends, id)]
    }

    #[inline]
    pub(super) fn bytes(&self, id: ValueId) -> &[u8] {
        &self.text.as_bytes()[range(&self.text_ends, id)]
    }

    #[inline]
    pub(super) fn parts(&self, id: ValueId) -> &[ValueId] {
        &self.parts[range(&self.part_ends, id)]
    }

    /// `None` if the table is full.
    pub(super) fn add_text(&mut self, kind: ValueKind, text: &str) -> Option<ValueId> {
        let id = ValueId::new(kind, self.text_ends.len(), &[])?;
        self.text_ends.push((self.text.len() + text.len()).try_into().ok()?);
        self.text += text;
        Some(id)
    }

    pub(super) fn add_parts(&mut self, kind: ValueKind, parts: &[ValueId]) -> Option<ValueId> {
        let id = ValueId::new(kind, self.part_ends.len(), parts)?;
        self.part_ends.push((self.parts.len() + parts.len()).try_into().ok()?);
        self.parts.extend(parts);
        Some(id)
    }
}

#[inline]
fn range(ends: &[u32], id: ValueId) -> Range<usize> {
    let start = id.row().checked_sub(1).map_or(0, |previous| ends[previous]);
    start as usize..ends[id.row()] as usize
}
