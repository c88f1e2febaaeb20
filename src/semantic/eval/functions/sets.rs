//! Functions on sets.

use foldhash::HashSet;

use super::{all, sure};
use crate::semantic::eval::value::set;
use crate::semantic::eval::value::types::Type;
use crate::semantic::eval::value::{Evaluated, ListKind, NoValue, Value};

pub(super) fn call(name: &str, arguments: &[Value]) -> Option<Evaluated> {
    Some(match (name, arguments) {
        ("setunion", [_, ..]) => combine(arguments, |is_in| is_in.contains(&true)),
        ("setintersection", [_, ..]) => combine(arguments, |is_in| !is_in.contains(&false)),
        ("setsubtract", [_, _]) => combine(arguments, |is_in| is_in == [true, false]),
        ("setproduct", [_, _, ..]) => product(arguments),
        _ => return None,
    })
}

/// The items that `keep` picks, given which of the sets have them.
fn combine(arguments: &[Value], keep: fn(&[bool]) -> bool) -> Evaluated {
    let sets = all(arguments, |set| set.convert(&Type::Set(Type::Any.into())))?;
    let mut types = Vec::new();
    for set in &sets {
        match (set.to_list()?.is_empty(), Type::of(set)) {
            (true, Type::Set(element)) if *element == Type::Any => {}
            (_, Type::Set(element)) => types.push(Type::clone(&element)),
            _ => return Err(NoValue::Unknown),
        }
    }
    let element = Type::unify(&types.iter().collect::<Vec<_>>()).ok_or(NoValue::Unknown)?;
    sure(types.is_empty() || element.is_exact())?;
    let (mut items, mut members) = (Vec::new(), Vec::new());
    for set in &sets {
        let own = all(set.to_list()?, |item| item.convert(&element)).or(Err(NoValue::Unknown))?;
        let spellings = all(&own, Value::to_json)?;
        members.push(spellings.iter().cloned().collect::<HashSet<_>>());
        items.extend(own.into_iter().zip(spellings));
    }
    items.retain(|(_, spelling)| {
        keep(&members.iter().map(|set| set.contains(spelling)).collect::<Vec<_>>())
    });
    let items: Vec<_> = items.into_iter().map(|(item, _)| item).collect();
    set::of(element, &items)
}

/// A list of tuples if every argument is a list or a tuple, and otherwise a set of them.
fn product(arguments: &[Value]) -> Evaluated {
    let (mut rows, mut types, mut is_set) = (vec![Vec::new()], Vec::new(), false);
    for argument in arguments {
        let list = argument.to_list()?;
        sure(!matches!(list.kind, ListKind::Unresolved) || !set::could_be_one(list))?;
        is_set |= list.is_set();
        let factor = argument.convert(&Type::List(Type::Any.into()))?;
        let Type::List(element) = Type::of(&factor) else { return Err(NoValue::Unknown) };
        types.push(Type::clone(&element));
        let factor = factor.to_list()?;
        sure(
            rows.len().saturating_mul(factor.len()).saturating_mul(types.len()) <= Value::MAX_ITEMS,
        )?;
        let extended = |row: &Vec<Value>| -> Vec<Vec<Value>> {
            factor.iter().map(|item| row.iter().chain([item]).cloned().collect()).collect()
        };
        rows = rows.iter().flat_map(extended).collect();
    }
    let rows: Vec<_> = rows.into_iter().map(Value::tuple).collect();
    let element = Type::Tuple(types.into());
    if is_set { set::of(element, &rows) } else { Ok(Value::list(ListKind::List(element), rows)) }
}
