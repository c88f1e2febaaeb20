//! Where the values of one input are kept, each distinct one once.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::{Interner, Node, Scanner};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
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
    pub(crate) const NULL: Self = Self(Kind::Null as u32);
    pub(super) const FALSE: Self = Self(Kind::Boolean as u32);
    pub(super) const TRUE: Self = Self(Kind::Boolean as u32 | Self::HOLDS_TRUE);

    const HOLDS_TRUE: u32 = 1 << 3;
    const ROW_SHIFT: u32 = 4;

    /// `None` if there are too many rows.
    pub(super) fn new(kind: Kind, row: usize, parts: &[Self]) -> Option<Self> {
        let row = u32::try_from(row).ok()?.checked_mul(1 << Self::ROW_SHIFT)?;
        let holds_true = parts.iter().fold(0, |bits, part| bits | part.0) & Self::HOLDS_TRUE;
        Some(Self(row | holds_true | kind as u32))
    }

    /// This, or `other` in place of `null`.
    pub(crate) fn or(self, other: Self) -> Self {
        if self == Self::NULL { other } else { self }
    }

    pub(super) fn kind(self) -> Kind {
        match self.0 & (Self::HOLDS_TRUE - 1) {
            0 => Kind::Null,
            1 => Kind::Boolean,
            2 => Kind::Number,
            3 => Kind::Text,
            4 => Kind::Array,
            5 => Kind::Object,
            _ => Kind::Layout,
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
    pub(super) fn add_text(&mut self, kind: Kind, text: &str) -> Option<ValueId> {
        let id = ValueId::new(kind, self.text_ends.len(), &[])?;
        self.text_ends.push((self.text.len() + text.len()).try_into().ok()?);
        self.text += text;
        Some(id)
    }

    pub(super) fn add_parts(&mut self, kind: Kind, parts: &[ValueId]) -> Option<ValueId> {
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

/// The values of one input, shared by all that was read from it.
///
/// Handles are given out while the input is read, and [`Interner::finish`] then fills them all.
#[derive(Clone, Default)]
pub(crate) struct Document(Arc<OnceLock<Tables>>);

impl Document {
    pub(super) fn fill(&self, tables: Tables) {
        self.0.get_or_init(|| tables);
    }

    #[inline]
    pub(crate) fn node(&self, id: ValueId) -> Node<'_> {
        self.0.get().map_or(Node::NULL, |tables| Node::new(tables, id))
    }

    pub(crate) fn keep(&self, id: ValueId) -> Json {
        Json { document: self.clone(), id }
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Document {
    // Values can be secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Document").finish_non_exhaustive()
    }
}

/// One value, which keeps its [`Document`] alive. The default is `null`.
#[derive(Debug, Clone, Default)]
pub(crate) struct Json {
    document: Document,
    id: ValueId,
}

impl Json {
    /// The array or object that a string spells, if it spells one.
    pub(crate) fn embedded_in(text: &str) -> Option<Self> {
        let text = Some(text.trim_start()).filter(|text| text.starts_with(['{', '[']))?.trim_end();
        let (mut scanner, mut values) = (Scanner::of_text(text), Interner::default());
        let id = values.read(&mut scanner).ok().filter(|_| scanner.is_at_end())?;
        Some(Self { document: values.finish(), id })
    }

    pub(crate) fn node(&self) -> Node<'_> {
        self.document.node(self.id)
    }

    /// Keeps a value that lies inside this one.
    pub(crate) fn part(&self, inside: Node<'_>) -> Self {
        self.document.keep(inside.id())
    }
}
