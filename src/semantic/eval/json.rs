//! Values from JSON, and back.

use std::fmt::Write;

use super::value::number;
use super::value::types::Type;
use super::value::{Evaluated, ListKind, MapKind, NoValue, Value};
use crate::json::{Node, Shape};

/// What the arrays, objects and nulls of some JSON stand for.
#[derive(Clone, Copy)]
pub(super) enum Typing {
    /// Tuples and objects, as in `jsondecode` and in the values given for variables.
    Literal,
    /// Whatever a provider's schema says, which is not at hand.
    Schema,
}

impl Value {
    pub(super) fn of_json(node: Node<'_>, typing: Typing) -> Self {
        let (null, list, map) = match typing {
            Typing::Literal => (Type::Any, ListKind::Tuple, MapKind::Object),
            Typing::Schema => (Type::Unresolved, ListKind::Unresolved, MapKind::Unresolved),
        };
        match node.shape() {
            Shape::Null => Self::Null(null),
            Shape::Literal(word @ ("true" | "false")) => Self::Bool(word == "true"),
            Shape::Literal(text) => {
                number::parse(text).map_or_else(|_| Self::unrelated(), Self::Number)
            }
            Shape::Text(text) => Self::string(text),
            Shape::Array => Self::list(list, node.items().map(|item| Self::of_json(item, typing))),
            Shape::Object => {
                let members = node.members().filter_map(|(name, member)| {
                    Some((Self::string(name).text()?, Self::of_json(member, typing)))
                });
                Self::map(map, members)
            }
        }
    }

    /// The value as JSON, with `null` for whatever is not known.
    pub(crate) fn known_json(&self) -> serde_json::Value {
        match self {
            Self::Bool(value) => (*value).into(),
            Self::Number(number) => number.to_string().parse().unwrap_or_default(),
            Self::Text(text) => (**text).into(),
            Self::List(list) => list.iter().map(Self::known_json).collect(),
            Self::Map(map) => {
                map.entries.iter().map(|(name, v)| (name.to_string(), v.known_json())).collect()
            }
            _ => self.encoded().map(Self::known_json).unwrap_or_default(),
        }
    }

    /// What `jsonencode` gives.
    pub(super) fn to_json(&self) -> Evaluated<String> {
        let mut text = String::new();
        self.write_json(&mut text).map(|()| text)
    }

    fn write_json(&self, out: &mut String) -> Evaluated<()> {
        let comma = |position: usize| if position == 0 { "" } else { "," };
        match self {
            Self::Null(_) => out.push_str("null"),
            Self::Bool(_) | Self::Number(_) => out.push_str(&self.to_text()?),
            Self::Text(text) => write_string(text, out)?,
            Self::List(list) => {
                out.push('[');
                for (position, item) in list.iter().enumerate() {
                    out.push_str(comma(position));
                    item.write_json(out)?;
                }
                out.push(']');
            }
            Self::Map(map) => {
                out.push('{');
                for (position, (name, value)) in map.sorted().into_iter().enumerate() {
                    out.push_str(comma(position));
                    write_string(name, out)?;
                    out.push(':');
                    value.write_json(out)?;
                }
                out.push('}');
            }
            _ => return Err(self.mismatch()),
        }
        if out.len() > Self::MAX_TEXT_BYTES { Err(NoValue::Unknown) } else { Ok(()) }
    }
}

/// With Go's escapes, which keep JSON safe inside HTML.
fn write_string(text: &str, out: &mut String) -> Evaluated<()> {
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(c.escape_default()),
            // These two depend on the version of Go.
            '\u{8}' | '\u{c}' => return Err(NoValue::Unknown),
            '\0'..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                let _ = write!(out, "\\u{:04x}", u32::from(c));
            }
            _ => out.push(c),
        }
    }
    out.push('"');
    Ok(())
}
