//! A known value, or a type, as code.

use crate::semantic::Demand;
use crate::semantic::eval::{Type, Value};
use crate::syntax::make::{self, Fragment};

/// A value with as much of its type as is asked for. `None` if no literal has that type, as for an
/// empty `list(string)`.
pub(crate) fn literal(value: &Value, demand: Demand) -> Option<Fragment> {
    let ty = Type::of(value);
    let (element, size) = match (&ty, value) {
        (_, Value::Null(ty)) => return null(ty, demand),
        (Type::List(of) | Type::Set(of), Value::List(items)) => (Some(&**of), items.len()),
        (Type::Map(of), Value::Map(map)) => (Some(&**of), map.entries.len()),
        _ => (None, 0),
    };
    // Elements that differ in their types would be converted again, or rejected.
    let are_unified = size > 1 && element.is_some_and(|of| !of.is_primitive());
    let inside = if are_unified { Demand::Exact } else { demand };
    let parts = with_parts(value, &|part| literal(part, inside))?;
    match (&ty, demand) {
        (Type::Unresolved, Demand::Exact) => None,
        (_, Demand::Exact) if size == 0 && element.is_some_and(|of| *of != Type::Any) => None,
        (Type::Set(_), Demand::Content)
        | (Type::List(_) | Type::Set(_) | Type::Map(_), Demand::Exact) => {
            Some(to_type(&ty, &parts))
        }
        _ => Some(parts),
    }
}

/// A value without its type and without calls, as the `default` of a variable has it.
pub(crate) fn untyped(value: &Value) -> Option<Fragment> {
    with_parts(value, &untyped)
}

fn with_parts(value: &Value, part: &dyn Fn(&Value) -> Option<Fragment>) -> Option<Fragment> {
    match value {
        Value::Null(_) => Some(make::null()),
        Value::Text(text) => Some(make::string(text)),
        Value::Bool(_) | Value::Number(_) => Fragment::parse(&value.text()?),
        Value::List(items) => {
            Some(make::list(&items.iter().map(part).collect::<Option<Vec<_>>>()?))
        }
        Value::Map(map) => {
            let values = map.entries.values().map(part).collect::<Option<Vec<_>>>()?;
            Some(make::object(map.entries.keys().map(|key| &**key).zip(&values)))
        }
        Value::Instance(_) | Value::Unknown(_) | Value::Invalid => None,
    }
}

pub(crate) fn null(ty: &Type, demand: Demand) -> Option<Fragment> {
    match ty {
        _ if demand < Demand::Exact || *ty == Type::Any => Some(make::null()),
        _ => ty.is_primitive().then(|| to_type(ty, &make::null())),
    }
}

/// `tostring(…)`, `tolist(…)` and the like. There is no such function for an object or a tuple.
pub(crate) fn to_type(ty: &Type, value: &Fragment) -> Fragment {
    keyword(ty).map_or_else(|| value.clone(), |name| make::call(&format!("to{name}"), [value]))
}

/// A primitive type or a collection of such. The type of an object would drop any attribute that
/// is added later.
pub(crate) fn constraint(ty: &Type) -> Option<Fragment> {
    match ty {
        Type::List(of) | Type::Set(of) | Type::Map(of) => {
            Some(make::call(keyword(ty)?, [&constraint(of)?]))
        }
        _ => keyword(ty).map(make::name),
    }
}

fn keyword(ty: &Type) -> Option<&'static str> {
    Some(match ty {
        Type::String => "string",
        Type::Number => "number",
        Type::Bool => "bool",
        Type::List(_) => "list",
        Type::Set(_) => "set",
        Type::Map(_) => "map",
        _ => return None,
    })
}

/// Null, or an empty collection.
pub(crate) fn is_nothing(value: &Value) -> bool {
    match value {
        Value::List(items) => items.is_empty(),
        Value::Map(map) => map.entries.is_empty(),
        _ => value.is_null(),
    }
}
