//! JSON that stays as text until it is needed, so a large plan is held in memory only once.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::error::{Error, Result};

/// The deepest attribute value that is accepted. Real ones stay under twenty levels.
pub(crate) const MAX_DEPTH: usize = 256;
/// The largest input that is accepted.
pub(crate) const MAX_BYTES: u32 = 2 << 30;

/// A whole input file, which the values taken from it share.
#[derive(Clone)]
pub(crate) struct Document(Arc<String>);

impl Document {
    pub(crate) fn new(text: String) -> Result<Self> {
        if text.len() > MAX_BYTES as usize {
            return Err(too_large());
        }
        Ok(Self(Arc::new(text)))
    }

    pub(crate) fn text(&self) -> &str {
        &self.0
    }

    /// Keeps a value that was parsed from this document. A missing one is `null`.
    pub(crate) fn keep(&self, value: Option<&RawValue>) -> Result<Json> {
        Ok(Json { document: self.clone(), span: self.locate(value)? })
    }

    /// The same, for a holder of many values that keeps the document once.
    pub(crate) fn locate(&self, value: Option<&RawValue>) -> Result<Span> {
        let text = value.map_or(&self.0[..0], RawValue::get);
        if is_too_deep(text) {
            return Err(too_deep());
        }
        let start = text.as_ptr().addr() - self.0.as_ptr().addr();
        let offset = |at: usize| u32::try_from(at).map_err(|_| too_large());
        Ok(Span { start: offset(start)?, end: offset(start + text.len())? })
    }

    pub(crate) fn node(&self, span: Span) -> Node<'_> {
        Node(&self.0[span.start as usize..span.end as usize])
    }
}

impl fmt::Debug for Document {
    // Values can be secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{} bytes of JSON>", self.0.len())
    }
}

/// Where a [`Document`] has a value. The default is `null`.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

pub(crate) fn too_large() -> Error {
    Error::new("the file is larger than the limit of 2 GiB")
        .next("check that it is the right file; a plan of 100,000 instances is under 0.5 GiB")
}

pub(crate) fn too_deep() -> Error {
    Error::new(format!("a value is nested deeper than the limit of {MAX_DEPTH} levels"))
        .next("check that it is the right file; no engine writes such a value")
}

pub(crate) fn is_too_deep(text: &str) -> bool {
    if memchr::memchr2_iter(b'[', b'{', text.as_bytes()).nth(MAX_DEPTH).is_none() {
        return false;
    }
    let (mut depth, mut in_string) = (0_usize, false);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'\\', true) => drop(bytes.next()),
            (b'"', _) => in_string = !in_string,
            (b'[' | b'{', false) if depth == MAX_DEPTH => return true,
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}

/// One well-formed value of a [`Document`].
#[derive(Debug, Clone)]
pub(crate) struct Json {
    document: Document,
    span: Span,
}

impl Json {
    pub(crate) fn node(&self) -> Node<'_> {
        self.document.node(self.span)
    }
}

/// A view of a value, parsed one level at a time. Numbers stay text, so none is too large.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a>(&'a str);

pub(crate) enum Shape<'a> {
    Null,
    /// A number, `true` or `false`.
    Literal(&'a str),
    Text(Cow<'a, str>),
    Array,
    Object,
}

impl<'a> Node<'a> {
    pub(crate) const NULL: Self = Self("");

    /// The array or object that a string spells, if it spells one.
    pub(crate) fn embedded_in(text: &'a str) -> Option<Self> {
        let text = text.trim();
        let is_container = text.starts_with(['{', '[']) && !is_too_deep(text);
        (is_container && serde_json::from_str::<&RawValue>(text).is_ok()).then_some(Self(text))
    }

    pub(crate) fn raw(self) -> &'a str {
        self.0
    }

    pub(crate) fn shape(self) -> Shape<'a> {
        match self.0.as_bytes().first() {
            None | Some(b'n') => Shape::Null,
            Some(b'{') => Shape::Object,
            Some(b'[') => Shape::Array,
            Some(b'"') => {
                let inside = &self.0[1..self.0.len() - 1];
                let unescaped = inside.contains('\\').then(|| serde_json::from_str(self.0).ok());
                Shape::Text(unescaped.flatten().map_or(Cow::Borrowed(inside), Cow::Owned))
            }
            Some(_) => Shape::Literal(self.0),
        }
    }

    pub(crate) fn is_null(self) -> bool {
        self.0.is_empty() || self.0 == "null"
    }

    pub(crate) fn is_true(self) -> bool {
        self.0 == "true"
    }

    /// Whether a mask such as `after_unknown` marks anything at all.
    pub(crate) fn marks_anything(self) -> bool {
        let mut marked = self.is_true();
        if !marked && self.0.contains("true") {
            self.each_child(|child| marked = marked || child.marks_anything());
        }
        marked
    }

    /// The text of a string, number or boolean.
    pub(crate) fn scalar(self) -> Option<Cow<'a, str>> {
        match self.shape() {
            Shape::Literal(text) => Some(text.into()),
            Shape::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Visits the members of an object. Any other value has none.
    pub(crate) fn each_member(self, visit: impl FnMut(Cow<'a, str>, Self)) {
        if self.0.starts_with('{') {
            // The text was checked when its document was read.
            let _ = serde_json::Deserializer::from_str(self.0).deserialize_map(Members(visit));
        }
    }

    /// Visits the items of an array. Any other value has none.
    pub(crate) fn each_item(self, visit: impl FnMut(Self)) {
        if self.0.starts_with('[') {
            let _ = serde_json::Deserializer::from_str(self.0).deserialize_seq(Items(visit));
        }
    }

    pub(crate) fn each_child(self, mut visit: impl FnMut(Self)) {
        self.each_item(&mut visit);
        self.each_member(|_, member| visit(member));
    }

    pub(crate) fn members(self) -> Vec<(Cow<'a, str>, Self)> {
        let mut members = Vec::new();
        self.each_member(|name, value| members.push((name, value)));
        members
    }

    pub(crate) fn items(self) -> Vec<Self> {
        let mut items = Vec::new();
        self.each_item(|item| items.push(item));
        items
    }

    /// A member of an object, or `null`.
    pub(crate) fn get(self, wanted: &str) -> Self {
        let mut found = Self::NULL;
        self.each_member(|name, value| {
            if name == wanted {
                found = value;
            }
        });
        found
    }

    /// Whether two values are the same, however they are laid out.
    pub(crate) fn same_as(self, other: Self) -> bool {
        let sorted = |node: Self| {
            let mut members = node.members();
            members.sort_by(|a, b| a.0.cmp(&b.0));
            members
        };
        self.0 == other.0
            || match (self.shape(), other.shape()) {
                (Shape::Null, Shape::Null) => true,
                (Shape::Text(a), Shape::Text(b)) => a == b,
                (Shape::Array, Shape::Array) => {
                    let (a, b) = (self.items(), other.items());
                    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.same_as(b))
                }
                (Shape::Object, Shape::Object) => {
                    let (a, b) = (sorted(self), sorted(other));
                    a.len() == b.len()
                        && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && a.1.same_as(b.1))
                }
                _ => false,
            }
    }
}

/// A string that borrows from the input unless it has escapes.
#[derive(Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

struct Members<F>(F);

impl<'a, F: FnMut(Cow<'a, str>, Node<'a>)> Visitor<'a> for Members<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some((Borrowed(name), value)) = map.next_entry::<_, &RawValue>()? {
            (self.0)(name, Node(value.get()));
        }
        Ok(())
    }
}

struct Items<F>(F);

impl<'a, F: FnMut(Node<'a>)> Visitor<'a> for Items<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<&RawValue>()? {
            (self.0)(Node(item.get()));
        }
        Ok(())
    }
}

/// Reads `null` as the type's default, as Go writes an empty list or map.
pub(crate) fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}
