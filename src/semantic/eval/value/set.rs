//! Sets, and the order in which the engine goes through one.

use std::cmp::Ordering;
use std::fmt::Write;

use super::number;
use super::types::Type;
use super::{Evaluated, ListKind, NoValue, Value};

/// The set of `items`, which already have the type `element`.
pub(in crate::semantic::eval) fn of(element: Type, items: &[Value]) -> Evaluated {
    let ranks: Vec<SetOrder> = items.iter().map(SetOrder::of).collect::<Evaluated<_>>()?;
    let mut positions: Vec<usize> = (0..items.len()).collect();
    positions.sort_by(|&a, &b| ranks[a].partial_cmp(&ranks[b]).unwrap_or(Ordering::Equal));
    positions.dedup_by(|a, b| ranks[*a] == ranks[*b]);
    let sorted: Vec<Value> = positions.iter().map(|&at| items[at].clone()).collect();
    positions.sort_unstable();
    let given = positions.iter().map(|&at| items[at].clone()).collect();
    Ok(Value::list(ListKind::Set(element, given), sorted))
}

/// Whether a set could have these items in this order.
pub(in crate::semantic::eval) fn could_be_one(items: &[Value]) -> bool {
    let ranks = items.iter().map(SetOrder::of).collect::<Evaluated<Vec<_>>>();
    ranks.map_or(true, |ranks| ranks.is_sorted_by(|a, b| a < b))
}

#[derive(PartialEq, PartialOrd)]
enum SetOrder {
    Bool(bool),
    Number(f64),
    Text(String),
    /// The engine orders collections by the text that it hashes.
    Hashed(String),
    Null,
}

impl SetOrder {
    fn of(item: &Value) -> Evaluated<Self> {
        Ok(match item {
            Value::Null(_) => Self::Null,
            Value::Bool(value) => Self::Bool(*value),
            Value::Number(number) => Self::Number(*number),
            Value::Text(text) => Self::Text(text.to_string()),
            _ => {
                let mut text = String::new();
                write_hashed(item, &mut text)?;
                Self::Hashed(text)
            }
        })
    }
}

fn write_hashed(value: &Value, out: &mut String) -> Evaluated<()> {
    let part = |value: &Value, end: char, out: &mut String| {
        write_hashed(value, out).map(|()| out.push(end))
    };
    match value {
        Value::Null(_) => out.push('~'),
        Value::Bool(value) => out.push(if *value { 'T' } else { 'F' }),
        // Longer numbers are hashed rounded, and other text is hashed with Go's escapes.
        Value::Number(n) if number::integer(*n).is_some() && n.abs() < 1e10 => {
            let _ = write!(out, "{n}");
        }
        Value::Text(text) if text.chars().all(|c| matches!(c, ' '..='~' | '\n' | '\t')) => {
            let _ = write!(out, "{text:?}");
        }
        Value::List(list) => {
            let (open, close) = match list.kind {
                ListKind::Tuple => ('<', '>'),
                ListKind::Unresolved => return Err(NoValue::Unknown),
                _ => ('[', ']'),
            };
            out.push(open);
            list.iter().try_for_each(|item| part(item, ';', out))?;
            out.push(close);
        }
        Value::Map(map) => {
            let is_object = match Type::of(value) {
                Type::Object(_) => true,
                Type::Map(_) => false,
                _ => return Err(NoValue::Unknown),
            };
            out.push(if is_object { '<' } else { '{' });
            for (key, inner) in map.sorted() {
                if !is_object {
                    part(&Value::Text(key.clone()), ':', out)?;
                }
                part(inner, ';', out)?;
            }
            out.push(if is_object { '>' } else { '}' });
        }
        _ => return Err(NoValue::Unknown),
    }
    Ok(())
}
