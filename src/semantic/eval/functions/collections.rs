//! Functions that pick from lists and maps, reshape them, or convert types.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashSet;

use super::{all, require, sure};
use crate::semantic::eval::value::types::Type;
use crate::semantic::eval::value::unified;
use crate::semantic::eval::value::{Evaluated, List, ListKind, MapKind, NoValue, Value};

pub(super) fn call(name: &str, arguments: &[Value]) -> Option<Evaluated> {
    let any = || Rc::new(Type::Any);
    Some(match (name, arguments) {
        ("sensitive" | "nonsensitive", [same]) => Ok(same.clone()),
        ("tostring", [value]) => value.convert(&Type::String),
        ("tonumber", [value]) => value.convert(&Type::Number),
        ("tobool", [value]) => value.convert(&Type::Bool),
        ("tolist", [value]) => value.convert(&Type::List(any())),
        ("toset", [value]) => value.convert(&Type::Set(any())),
        ("tomap", [value]) => value.convert(&Type::Map(any())),
        ("length", [value]) => length(value),
        ("element", [list, index]) => element(list, index),
        ("lookup", [map, key]) => map.to_map().and_then(|_| map.to_element(key)),
        ("lookup", [map, key, default]) => lookup(map, key, default),
        ("one", [list]) => one(list),
        ("index", [list, wanted]) => index(list, wanted),
        ("contains", [list, wanted]) => contains(list, wanted),
        ("coalesce", [_, ..]) => coalesce(arguments),
        ("coalescelist", [_, ..]) => coalescelist(arguments),
        ("alltrue", [list]) => booleans(list).map(|all| Value::Bool(!all.contains(&false))),
        ("anytrue", [list]) => booleans(list).map(|all| Value::Bool(all.contains(&true))),
        ("concat", [_, ..]) => concat(arguments),
        ("flatten", [list]) => flatten(list),
        ("compact", [list]) => compact(list),
        ("distinct", [list]) => distinct(list),
        ("sort", [list]) => sort(list),
        ("reverse", [list]) => list.to_list().map(|list| alike(list, list.iter().rev().cloned())),
        ("slice", [list, start, end]) => slice(list, start, end),
        ("chunklist", [list, size]) => chunklist(list, size),
        ("matchkeys", [values, keys, wanted]) => matchkeys(values, keys, wanted),
        ("keys", [map]) => keys(map),
        ("values", [map]) => values(map),
        ("zipmap", [keys, values]) => zipmap(keys, values),
        ("merge", _) => merge(arguments),
        ("transpose", [map]) => transpose(map),
        _ => return None,
    })
}

/// A tuple if `model` is one, and otherwise a list.
fn alike(model: &List, items: impl IntoIterator<Item = Value>) -> Value {
    let kind = match &model.kind {
        ListKind::Tuple => ListKind::Tuple,
        ListKind::List(element) | ListKind::Set(element, ..) => ListKind::List(element.clone()),
        ListKind::Unresolved => ListKind::List(Type::Unresolved),
    };
    Value::list(kind, items)
}

/// An argument that the engine converts to a list before the call.
fn as_list(value: &Value, element: Type) -> Evaluated<Rc<List>> {
    match value.convert(&Type::List(element.into()))? {
        Value::List(list) => Ok(list),
        other => Err(other.mismatch()),
    }
}

fn length(value: &Value) -> Evaluated {
    Ok(Value::count(match value {
        Value::Text(text) => super::simple(text)?.len(),
        Value::Map(map) => map.entries.len(),
        _ => value.to_list()?.len(),
    }))
}

fn element(list: &Value, index: &Value) -> Evaluated {
    let list = list.to_sequence()?;
    // Whether a negative index counts from the end depends on the engine's version.
    sure(index.to_integer()? >= 0)?;
    let position = index.to_position()?.checked_rem(list.len()).ok_or(NoValue::Invalid)?;
    Ok(list[position].clone())
}

fn lookup(map: &Value, key: &Value, default: &Value) -> Evaluated {
    let (map, key) = (map.to_map()?, key.to_text()?);
    let default = match &map.kind {
        MapKind::Object => Ok(default.clone()),
        MapKind::Map(element) => {
            sure(!element.contains(&Type::Any))?;
            Ok(default.convert(element).map_err(|_| NoValue::Unknown)?)
        }
        MapKind::Unresolved => default.convert(&Type::Unresolved),
    };
    map.entries.get(&key).cloned().map_or(default, Ok)
}

fn one(list: &Value) -> Evaluated {
    let list = list.to_list()?;
    match (&list[..], &list.kind) {
        ([only], _) => Ok(only.clone()),
        ([], ListKind::Tuple) => Ok(Value::Null(Type::Any)),
        ([], ListKind::List(ty) | ListKind::Set(ty, ..)) => Ok(Value::Null(ty.clone())),
        ([], ListKind::Unresolved) => Ok(Value::Null(Type::Unresolved)),
        _ => Err(NoValue::Invalid),
    }
}

fn position(list: &List, wanted: &Value) -> Evaluated<Option<usize>> {
    // Engines differ on whether they take a null here.
    sure(!wanted.is_null())?;
    for (position, item) in list.iter().enumerate() {
        if item.equals(wanted)? {
            return Ok(Some(position));
        }
    }
    Ok(None)
}

fn index(list: &Value, wanted: &Value) -> Evaluated {
    position(list.to_sequence()?, wanted)?.map(Value::count).ok_or(NoValue::Invalid)
}

fn contains(list: &Value, wanted: &Value) -> Evaluated {
    sure(!wanted.is_null())?;
    Ok(Value::Bool(position(list.to_list()?, wanted)?.is_some()))
}

fn coalesce(arguments: &[Value]) -> Evaluated {
    let is_absent = |value: &Value| value.is_null() || value.text().as_deref() == Some("");
    let (_, values) = unified(arguments)?;
    match values.into_iter().find(|value| !is_absent(value)) {
        // It may turn out to be null, unless it is made from the ids of objects.
        Some(Value::Unknown(first)) if first.sources.text.is_none() => Err(NoValue::Unknown),
        found => found.ok_or(NoValue::Invalid),
    }
}

fn coalescelist(arguments: &[Value]) -> Evaluated {
    sure(arguments.iter().all(|list| list.to_sequence().is_ok() || !list.is_known()))?;
    for list in arguments {
        if !list.to_sequence()?.is_empty() {
            return Ok(list.clone());
        }
    }
    Err(NoValue::Invalid)
}

fn booleans(list: &Value) -> Evaluated<Vec<bool>> {
    all(&as_list(list, Type::Bool)?, |item| if item.is_null() { Ok(false) } else { item.to_bool() })
}

fn concat(lists: &[Value]) -> Evaluated {
    // Whether it takes a set depends on the arguments around it.
    sure(lists.iter().all(|list| list.to_sequence().is_ok()))?;
    let sequences: Vec<&List> = lists.iter().map(Value::to_sequence).collect::<Evaluated<_>>()?;
    sure(sequences.iter().map(|list| list.len()).sum::<usize>() <= Value::MAX_ITEMS)?;
    let joined = Value::tuple(sequences.iter().flat_map(|list| list.iter().cloned()));
    if sequences.iter().any(|list| matches!(list.kind, ListKind::Tuple)) {
        return Ok(joined);
    }
    let types: Vec<Type> = lists.iter().map(Type::of).collect();
    match Type::unify(&types.iter().collect::<Vec<_>>()).ok_or(NoValue::Unknown)? {
        Type::Unresolved => joined.convert(&Type::List(Type::Unresolved.into())),
        common => joined.convert(&common).map_err(|_| NoValue::Unknown),
    }
}

fn flatten(list: &Value) -> Evaluated {
    fn add(list: &List, flat: &mut Vec<Value>) -> Evaluated<()> {
        for item in list.iter() {
            match (item, Type::of(item)) {
                (Value::List(inner), _) => add(inner, flat)?,
                (Value::Unknown(_) | Value::Null(_), ty) if !is_never_list(&ty) => {
                    return Err(NoValue::Unknown);
                }
                _ => flat.push(item.clone()),
            }
        }
        sure(flat.len() <= Value::MAX_ITEMS)
    }
    fn is_never_list(ty: &Type) -> bool {
        ty.is_primitive() || matches!(ty, Type::Any | Type::Map(_) | Type::Object(_))
    }
    let mut flat = Vec::new();
    add(list.to_list()?, &mut flat)?;
    Ok(Value::tuple(flat))
}

fn compact(list: &Value) -> Evaluated {
    let list = as_list(list, Type::String)?;
    let present = list.iter().filter(|item| !item.is_null());
    let texts = present.map(Value::to_text).collect::<Evaluated<Vec<_>>>()?;
    Ok(Value::strings(texts.iter().filter(|text| !text.is_empty())))
}

fn distinct(list: &Value) -> Evaluated {
    let list = as_list(list, Type::Any)?;
    let spellings = all(&list, Value::to_json)?;
    let mut seen = HashSet::default();
    let firsts = list.iter().zip(&spellings).filter(|(_, spelling)| seen.insert(*spelling));
    Ok(alike(&list, firsts.map(|(item, _)| item.clone())))
}

fn sort(list: &Value) -> Evaluated {
    let mut texts = all(&as_list(list, Type::String)?, Value::to_text)?;
    texts.sort_unstable();
    Ok(Value::strings(texts))
}

fn slice(list: &Value, start: &Value, end: &Value) -> Evaluated {
    let list = list.to_sequence()?;
    let items = list.get(start.to_position()?..end.to_position()?).ok_or(NoValue::Invalid)?;
    Ok(alike(list, items.iter().cloned()))
}

fn chunklist(list: &Value, size: &Value) -> Evaluated {
    let (list, size) = (as_list(list, Type::Any)?, size.to_position()?);
    let size = if size == 0 { list.len().max(1) } else { size };
    let chunks = list.chunks(size).map(|chunk| alike(&list, chunk.iter().cloned()));
    Ok(Value::list(ListKind::List(Type::of(&Value::List(list.clone()))), chunks))
}

fn matchkeys(values: &Value, keys: &Value, wanted: &Value) -> Evaluated {
    let values = as_list(values, Type::Any)?;
    let texts = |list: &Value| {
        let list = as_list(list, Type::Any)?;
        sure(list.iter().all(|item| matches!(item, Value::Text(_))))?;
        all(&list, Value::to_text)
    };
    let (keys, wanted) = (texts(keys)?, texts(wanted)?.into_iter().collect::<HashSet<_>>());
    require(keys.len() == values.len())?;
    let matching = values.iter().zip(keys).filter(|(_, key)| wanted.contains(key));
    Ok(alike(&values, matching.map(|(value, _)| value.clone())))
}

/// What is taken from a map is a list, and from an object a tuple.
fn kind_taken_from(kind: &MapKind, element: impl FnOnce(&Type) -> Type) -> ListKind {
    match kind {
        MapKind::Object => ListKind::Tuple,
        MapKind::Map(ty) => ListKind::List(element(ty)),
        MapKind::Unresolved => ListKind::List(Type::Unresolved),
    }
}

fn keys(map: &Value) -> Evaluated {
    let map = map.to_map()?;
    let keys = map.sorted().into_iter().map(|(key, _)| Value::Text(key.clone()));
    Ok(Value::list(kind_taken_from(&map.kind, |_| Type::String), keys))
}

fn values(map: &Value) -> Evaluated {
    let map = map.to_map()?;
    let values = map.sorted().into_iter().map(|(_, value)| value.clone());
    Ok(Value::list(kind_taken_from(&map.kind, Type::clone), values))
}

fn zipmap(keys: &Value, values: &Value) -> Evaluated {
    let (keys, values) = (as_list(keys, Type::String)?, values.to_sequence()?);
    require(keys.len() == values.len())?;
    let kind = match &values.kind {
        ListKind::Tuple => MapKind::Object,
        ListKind::List(element) => MapKind::Map(element.clone()),
        _ => MapKind::Unresolved,
    };
    let keys = all(&keys, Value::to_text)?;
    Ok(Value::map(kind, keys.into_iter().zip(values.iter().cloned())))
}

fn merge(maps: &[Value]) -> Evaluated {
    let types: Vec<Type> = maps.iter().map(Type::of).collect();
    let is_odd_null = |(map, ty): (&Value, &Type)| {
        map.is_null() && !matches!(ty, Type::Any | Type::Unresolved | Type::Map(_))
    };
    sure(!maps.iter().zip(&types).any(is_odd_null))?;
    let present = maps.iter().filter(|map| !map.is_null());
    let present: Vec<_> =
        present.map(Value::to_map).collect::<Evaluated<_>>().or(Err(NoValue::Unknown))?;
    let kind = match types.first() {
        Some(Type::Map(element)) if types.iter().all(|ty| *ty == types[0]) => {
            MapKind::Map(Type::clone(element))
        }
        _ if types.iter().any(|ty| matches!(ty, Type::Object(_))) => MapKind::Object,
        _ => MapKind::Unresolved,
    };
    let entries = present.iter().flat_map(|map| &map.entries);
    Ok(Value::map(kind, entries.map(|(key, value)| (key.clone(), value.clone()))))
}

fn transpose(map: &Value) -> Evaluated {
    let strings = Type::List(Type::String.into());
    let map = map.convert(&Type::Map(strings.clone().into()))?;
    let mut transposed = BTreeMap::<Rc<str>, Vec<Rc<str>>>::new();
    for (key, list) in map.to_map()?.sorted() {
        for item in all(list.to_list()?, Value::to_text)? {
            transposed.entry(item).or_default().push(key.clone());
        }
    }
    let entries = transposed.into_iter().map(|(key, keys)| (key, Value::strings(keys)));
    Ok(Value::map(MapKind::Map(strings), entries))
}
