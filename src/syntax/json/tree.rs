//! JSON with the span of every value and name, and with repeated names kept in their order.

use std::fmt;
use std::ops::Range;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::syntax::Problem;
use crate::text::BOM;

const MAX_DEPTH: usize = 128;

pub(super) struct SpannedJson<'t> {
    pub span: Range<usize>,
    pub shape: JsonContent<'t>,
}

pub(super) enum JsonContent<'t> {
    Null,
    Bool(bool),
    Number(&'t str),
    Text(JsonString),
    Array(Vec<SpannedJson<'t>>),
    Object(Vec<(JsonString, SpannedJson<'t>)>),
}

/// A decoded string.
pub(super) struct JsonString {
    pub decoded: String,
    /// With the quotes.
    pub span: Range<usize>,
    /// For the end of each escape sequence, its offset in `decoded` and in the file.
    escapes: Vec<(usize, usize)>,
}

impl<'t> SpannedJson<'t> {
    pub(super) fn parse(file: &'t str) -> Result<Self, Problem> {
        let json = file.strip_prefix(BOM).unwrap_or(file);
        let root = serde_json::from_str(json).map_err(|error| problem(file, json, &error))?;
        Self::read(file, root, 0)
    }

    fn read(file: &'t str, value: &'t RawValue, depth: usize) -> Result<Self, Problem> {
        let (raw, span) = (value.get(), span_in(file, value.get()));
        if depth > MAX_DEPTH {
            let message = format!("this is nested deeper than the limit of {MAX_DEPTH} levels");
            return Err(Problem::new(message, span.start));
        }
        let invalid = |error| problem(file, raw, &error);
        let inner = |value| Self::read(file, value, depth + 1);
        let shape = match raw.as_bytes() {
            b"null" => JsonContent::Null,
            b"true" | b"false" => JsonContent::Bool(raw == "true"),
            [b'"', ..] => JsonContent::Text(JsonString::decode(file, value)),
            [b'[', ..] => {
                let items: Vec<&RawValue> = serde_json::from_str(raw).map_err(invalid)?;
                JsonContent::Array(items.into_iter().map(inner).collect::<Result<_, _>>()?)
            }
            [b'{', ..] => {
                let members =
                    serde_json::Deserializer::from_str(raw).deserialize_map(MemberVisitor);
                let member = |(name, value)| Ok((JsonString::decode(file, name), inner(value)?));
                let members = members.map_err(invalid)?.into_iter().map(member);
                JsonContent::Object(members.collect::<Result<_, Problem>>()?)
            }
            _ => JsonContent::Number(raw),
        };
        Ok(Self { span, shape })
    }

    /// The object itself, or the objects of an array, which is how JSON repeats a block.
    pub(super) fn objects(&self) -> impl Iterator<Item = &Self> {
        let items = match &self.shape {
            JsonContent::Array(items) => items,
            _ => std::slice::from_ref(self),
        };
        items.iter().filter(|item| matches!(item.shape, JsonContent::Object(_)))
    }

    /// The members of all of [`Self::objects`].
    pub(super) fn members(&self) -> impl Iterator<Item = &(JsonString, Self)> {
        self.objects().flat_map(|object| match &object.shape {
            JsonContent::Object(members) => &members[..],
            _ => &[],
        })
    }
}

impl JsonString {
    /// `string` is known to be well-formed.
    fn decode(file: &str, string: &RawValue) -> Self {
        let span = span_in(file, string.get());
        let (mut text, mut escapes) = (String::new(), Vec::new());
        let mut rest = &file[span.start + 1..span.end - 1];
        while let Some(at) = rest.find('\\') {
            let (decoded, length) = escape(&rest[at..]);
            text += &rest[..at];
            text.push(decoded);
            rest = &rest[at + length..];
            escapes.push((text.len(), span_in(file, rest).start));
        }
        Self { decoded: text + rest, span, escapes }
    }

    /// Where an offset of the decoded text is in the file.
    pub(super) fn place(&self, offset: usize) -> usize {
        let before = &self.escapes[..self.escapes.partition_point(|&(at, _)| at <= offset)];
        let (decoded, written) = before.last().copied().unwrap_or((0, self.span.start + 1));
        written + offset - decoded
    }
}

/// The character of the escape sequence that a text starts with, and the sequence's length.
fn escape(text: &str) -> (char, usize) {
    let decoded = |length: usize| {
        Some((serde_json::from_str(&format!("\"{}\"", text.get(..length)?)).ok()?, length))
    };
    // `\n`, `\u00e9`, or a surrogate pair. The engines replace half a pair, too.
    [2, 6, 12].into_iter().find_map(decoded).unwrap_or((char::REPLACEMENT_CHARACTER, 6))
}

/// `part` is a slice of `file`.
fn span_in(file: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - file.as_ptr().addr();
    start..start + part.len()
}

fn problem(file: &str, part: &str, error: &serde_json::Error) -> Problem {
    let lines_above = part.split_inclusive('\n').take(error.line().saturating_sub(1));
    let offset = lines_above.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    let offset = file.floor_char_boundary(span_in(file, part).start + offset);
    Problem::new(format!("this is not valid JSON: {error}"), offset)
}

struct MemberVisitor;

impl<'t> Visitor<'t> for MemberVisitor {
    type Value = Vec<(&'t RawValue, &'t RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'t>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
