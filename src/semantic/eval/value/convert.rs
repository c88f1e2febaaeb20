//! Type conversion, as a variable's `type` and the arms of a conditional ask for it.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::set;
use super::types::{Field, Type};
use super::unknown::Unknown;
use super::{Evaluated, List, ListKind, Map, MapKind, NoValue, Value};

impl Value {
    pub(in crate::semantic::eval) fn convert(&self, ty: &Type) -> Evaluated {
        match (self, ty) {
            (_, Type::Any) => Ok(self.clone()),
            (_, Type::Unresolved) => self.convert_blindly(),
            (Self::Null(from), _) if !may_convert(from, ty) => Err(NoValue::Unknown),
            (Self::Null(_), _) if ty.contains(&Type::Any) => Ok(Self::Null(Type::Unresolved)),
            (Self::Null(_), _) => Ok(Self::Null(ty.clone())),
            (Self::Unknown(unknown), _) if unknown.ty == *ty => Ok(self.clone()),
            (Self::Unknown(unknown), _) if !matches!(ty, Type::Set(_)) => {
                let ty = if ty.is_exact() { ty.clone() } else { Type::Unresolved };
                Ok(Unknown::clone(unknown).typed(ty).into())
            }
            (_, Type::String) => self.to_text().map(Self::Text),
            (_, Type::Number) => self.to_number().map(Self::Number),
            (_, Type::Bool) => self.to_bool().map(Self::Bool),
            (_, Type::List(element)) => {
                let (element, items) = elements(self.to_list()?, self, element)?;
                Ok(Self::list(ListKind::List(element), items))
            }
            (Self::List(list), Type::Set(element)) => to_set(list, self, element),
            (_, Type::Map(element)) => {
                let map = self.to_map()?;
                let values: Vec<_> = map.entries.values().cloned().collect();
                let (element, values) = elements(&values, self, element)?;
                let entries = map.entries.keys().cloned().zip(values);
                Ok(Self::map(MapKind::Map(element), entries))
            }
            (Self::List(list), Type::Tuple(types))
                if list.len() == types.len()
                    && matches!(list.kind, ListKind::Tuple | ListKind::Unresolved) =>
            {
                let items = list.iter().zip(types.iter()).map(|(item, ty)| item.convert(ty));
                Ok(Self::tuple(items.collect::<Evaluated<Vec<_>>>()?))
            }
            (_, Type::Tuple(_)) => Err(NoValue::Unknown),
            (_, Type::Object(fields)) => to_object(self.to_map()?, fields),
            (_, Type::Set(_)) => Err(self.mismatch()),
        }
    }

    /// What survives a conversion to a type that is not known: numbers may turn into strings,
    /// and tuples into sets.
    fn convert_blindly(&self) -> Evaluated {
        let part = |part: &Self| part.convert_blindly().unwrap_or_else(|_| Self::opaque());
        Ok(match self {
            Self::Null(_) => Self::Null(Type::Unresolved),
            Self::Bool(_) | Self::Number(_) => Self::unrelated(),
            Self::List(list) => match list.kind {
                ListKind::Tuple if list.len() > 1 => return Err(NoValue::Unknown),
                ListKind::List(_) => {
                    Self::list(ListKind::List(Type::Unresolved), list.iter().map(part))
                }
                _ => Self::list(ListKind::Unresolved, list.iter().map(part)),
            },
            Self::Map(map) => {
                let entries = map.entries.iter().map(|(key, value)| (key.clone(), part(value)));
                Self::map(MapKind::Unresolved, entries)
            }
            _ => self.clone(),
        })
    }
}

/// The engine looks at the types even where there is no value to convert.
fn may_convert(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::Any | Type::Unresolved, _)
        | (_, Type::Any | Type::Unresolved)
        | (Type::Object(_), Type::Object(_)) => true,
        (Type::List(from) | Type::Set(from), Type::List(to) | Type::Set(to))
        | (Type::Map(from), Type::Map(to)) => may_convert(from, to),
        (Type::String, other) | (other, Type::String) => other.is_primitive(),
        _ => from == to,
    }
}

/// The items of `collection` converted to one type, which is `wanted` with each `any` filled in.
fn elements(items: &[Value], collection: &Value, wanted: &Type) -> Evaluated<(Type, Vec<Value>)> {
    let convert = |items: &[Value], ty: &Type| -> Evaluated<Vec<Value>> {
        items.iter().map(|item| item.convert(ty)).collect()
    };
    if items.is_empty() {
        let element = match Type::of(collection) {
            Type::List(own) | Type::Set(own) | Type::Map(own) => match wanted {
                Type::Any => Type::clone(&own),
                _ if !may_convert(&own, wanted) => return Err(NoValue::Unknown),
                _ => wanted.clone(),
            },
            Type::Unresolved if !wanted.is_exact() => Type::Unresolved,
            _ => wanted.clone(),
        };
        return Ok((element, Vec::new()));
    }
    let items = convert(items, wanted)?;
    if wanted.contains(&Type::Any) { unified(&items) } else { Ok((wanted.clone(), items)) }
}

/// Values converted to the one type that they agree on.
pub(in crate::semantic::eval) fn unified(items: &[Value]) -> Evaluated<(Type, Vec<Value>)> {
    let types: Vec<Type> = items.iter().map(Type::of).collect();
    let types: Vec<&Type> = types.iter().collect();
    let common = Type::unify(&types).filter(|common| !common.hides_differences(&types));
    let common = common.ok_or(NoValue::Unknown)?;
    if common.is_exact() && types.iter().all(|ty| **ty == common) {
        return Ok((common, items.to_vec()));
    }
    let items = items.iter().map(|item| item.convert(&common)).collect::<Evaluated<_>>();
    Ok((common, items.map_err(|_| NoValue::Unknown)?))
}

fn to_set(list: &List, whole: &Value, wanted: &Type) -> Evaluated {
    let given: &[Value] = match &list.kind {
        ListKind::Set(_, given) => given,
        _ => list,
    };
    let (element, items) = elements(given, whole, wanted)?;
    set::of(element, &items)
}

fn to_object(map: &Map, fields: &BTreeMap<Rc<str>, Field>) -> Evaluated {
    let field = |(name, field): (&Rc<str>, &Field)| {
        let value = match (map.entries.get(name), &field.default) {
            (None | Some(Value::Null(_)), Some(default)) => default,
            (Some(given), _) => given,
            (None, None) => return Err(NoValue::Invalid),
        };
        Ok((name.clone(), value.convert(&field.ty)?))
    };
    Ok(Value::object(fields.iter().map(field).collect::<Evaluated<Vec<_>>>()?))
}
