//! The functions and operators that pick and reshape collections. Others need no evaluating:
//! their result just derives from their arguments.

use std::rc::Rc;

use indexmap::IndexSet;

use super::value::{Map, Value};
use crate::syntax::expr::BinaryOperator;

/// `None` if the function is not modelled, or an argument is not known well enough.
pub(super) fn call(name: &str, arguments: &[Value]) -> Option<Value> {
    on_collections(name, arguments).or_else(|| on_scalars(name, arguments))
}

fn on_collections(name: &str, arguments: &[Value]) -> Option<Value> {
    let is_absent =
        |value: &&Value| matches!(value, Value::Null) || value.text().as_deref() == Some("");
    Some(match (name, arguments) {
        ("tomap" | "sensitive" | "nonsensitive", [same]) => same.clone(),
        ("try", _) => arguments.iter().find(|value| !matches!(value, Value::Missing))?.clone(),
        ("can", [value]) if !matches!(value, Value::Unknown(_)) => {
            Value::Bool(!matches!(value, Value::Missing))
        }
        ("coalesce", _) => arguments.iter().find(|value| !is_absent(value))?.clone(),
        ("coalescelist", _) => arguments
            .iter()
            .find(|list| list.items().is_none_or(|items| !items.is_empty()))?
            .clone(),
        ("toset", [Value::Map(_)]) => arguments[0].clone(),
        ("toset", [Value::List(items)]) => {
            let entry = |item: &Value| item.text().map(|text| (text.clone(), Value::Text(text)));
            let entries = items.iter().map(entry).collect::<Option<_>>()?;
            Value::Map(Rc::new(Map { entries, is_set: true, from_list: true }))
        }
        ("tolist" | "values", [collection]) => Value::list(collection.items()?),
        ("keys", [map]) => Value::list(map.entries()?.into_iter().map(|(key, _)| key)),
        ("length", [Value::List(items)]) => Value::count(items.len()),
        ("length", [Value::Map(map)]) => Value::count(map.entries.len()),
        ("one", [collection]) => collection.items()?.pop().unwrap_or(Value::Null),
        ("element", [Value::List(items), index]) => {
            items.get(index.position()?.checked_rem(items.len())?)?.clone()
        }
        ("lookup", [map @ Value::Map(_), key, default @ ..]) if key.text().is_some() => {
            map.element(key).or(default.first().cloned()).unwrap_or(Value::Missing)
        }
        ("index", [list, wanted]) => Value::count(find(list, wanted)?.ok()?),
        ("contains", [list, wanted]) => Value::Bool(find(list, wanted)?.is_ok()),
        ("concat", _) => Value::list(all(arguments, Value::items)?.concat()),
        ("flatten", [list @ Value::List(_)]) => Value::list(flatten(list)),
        ("compact", [list]) => Value::list(list.items()?.iter().filter(|v| !is_absent(v)).cloned()),
        ("reverse", [list]) => Value::list(list.items()?.into_iter().rev()),
        ("slice", [Value::List(items), start, end]) => {
            Value::List(items.get(start.position()?..end.position()?)?.into())
        }
        ("distinct" | "sort", [list]) => {
            let mut texts: IndexSet<_> = all(&list.items()?, Value::text)?.into_iter().collect();
            if name == "sort" {
                texts.sort();
            }
            Value::list(texts.into_iter().map(Value::Text))
        }
        ("range", [limit]) => {
            Value::list((0..limit.position().filter(|&n| n <= 1024)?).map(Value::count))
        }
        ("zipmap", [keys, values]) => {
            Value::map(all(&keys.items()?, Value::text)?.into_iter().zip(values.items()?), true)
        }
        ("merge", _) => {
            let entries = |map: &Value| match map {
                Value::Map(map) => Some(map.entries.clone()),
                Value::Null => Some(Map::default().entries),
                _ => None,
            };
            Value::map(all(arguments, entries)?.into_iter().flatten(), false)
        }
        ("setproduct", [left, right]) => {
            let (left, right) = (left.items()?, right.items()?);
            let pair =
                |a: &Value| right.iter().map(|b| Value::list([a.clone(), b.clone()])).collect();
            (left.len() * right.len() <= 1 << 20).then_some(())?;
            Value::list(left.iter().flat_map::<Vec<_>, _>(pair))
        }
        _ => return None,
    })
}

fn on_scalars(name: &str, arguments: &[Value]) -> Option<Value> {
    if let ("join", [separator, list]) = (name, arguments) {
        return Some(Value::Text(
            all(&list.items()?, Value::text)?.join(&separator.text()?).into(),
        ));
    }
    let texts = all(arguments, Value::text)?;
    let texts: Vec<&str> = texts.iter().map(|text| &**text).collect();
    let text = match (name, &texts[..]) {
        ("tonumber", [number]) => return number.parse().ok().map(Value::Number),
        ("split", [separator, text]) if !separator.is_empty() => {
            return Some(Value::list(text.split(separator).map(|part| Value::Text(part.into()))));
        }
        ("tostring", [text]) => (*text).to_owned(),
        ("lower", [text]) => text.to_lowercase(),
        ("upper", [text]) => text.to_uppercase(),
        ("trimspace", [text]) => text.trim().to_owned(),
        ("trimprefix", [text, prefix]) => text.strip_prefix(prefix).unwrap_or(text).to_owned(),
        ("trimsuffix", [text, suffix]) => text.strip_suffix(suffix).unwrap_or(text).to_owned(),
        ("replace", [text, old, new]) if !old.starts_with('/') => text.replace(old, new),
        ("format", [template, values @ ..]) => format(template, values)?,
        _ => return None,
    };
    Some(Value::Text(text.into()))
}

/// Only plain `%s`, `%d` and `%v`.
fn format(template: &str, values: &[&str]) -> Option<String> {
    let mut parts = template.split('%');
    let mut text = parts.next()?.to_owned();
    for (position, part) in parts.enumerate() {
        text += values.get(position)?;
        text += part.strip_prefix(['s', 'd', 'v'])?;
    }
    Some(text)
}

fn all<T>(values: &[Value], convert: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    values.iter().map(convert).collect()
}

/// The position of a value, or `Err` if it is surely absent.
fn find(list: &Value, wanted: &Value) -> Option<Result<usize, ()>> {
    let equal = all(&list.items()?, |item| item.equals(wanted))?;
    Some(equal.iter().position(|&is_equal| is_equal).ok_or(()))
}

fn flatten(value: &Value) -> Vec<Value> {
    match value {
        Value::List(items) => items.iter().flat_map(flatten).collect(),
        Value::Map(set) if set.is_set => value.items().unwrap_or_default(),
        other => vec![other.clone()],
    }
}

pub(super) fn operate(operator: BinaryOperator, left: &Value, right: &Value) -> Option<Value> {
    use BinaryOperator as Op;
    use Value::{Bool, Number};
    Some(match (operator, left, right) {
        (Op::Eq, ..) => Bool(left.equals(right)?),
        (Op::NotEq, ..) => Bool(!left.equals(right)?),
        (Op::And, Bool(a), Bool(b)) => Bool(*a && *b),
        (Op::Or, Bool(a), Bool(b)) => Bool(*a || *b),
        _ => match (operator, left.number()?, right.number()?) {
            (Op::Less, a, b) => Bool(a < b),
            (Op::LessEq, a, b) => Bool(a <= b),
            (Op::Greater, a, b) => Bool(a > b),
            (Op::GreaterEq, a, b) => Bool(a >= b),
            (Op::Plus, a, b) => Number(a + b),
            (Op::Minus, a, b) => Number(a - b),
            (Op::Mul, a, b) => Number(a * b),
            (Op::Div, a, b) => Number(a / b),
            (Op::Mod, a, b) => Number(a % b),
            _ => return None,
        },
    })
}
