//! Attributes, indexes and splats.

use super::Evaluator;
use super::scope::EvalScope;
use super::value::types::Type;
use super::value::unknown::Unknown;
use super::value::{ListKind, NoValue, Value};
use crate::syntax::expr::{Access, By};

impl Evaluator<'_> {
    pub(super) fn follow(
        &self,
        mut value: Value,
        mut accesses: &[Access],
        scope: EvalScope<'_>,
    ) -> Value {
        while let Some((access, rest)) = accesses.split_first() {
            (value, accesses) = match (&access.by, Access::split_splat(accesses)) {
                (By::Attribute(name), _) => (self.field(&value, name), rest),
                (By::Index(key), _) => (self.index(&value, &self.eval(key, scope)), rest),
                (_, Some((each, after))) => (self.splat(&value, each, scope), after),
                _ => return Value::opaque(),
            };
        }
        value
    }

    fn field(&self, value: &Value, name: &str) -> Value {
        match value {
            Value::Instance(path) => self.attribute(path, name),
            Value::Map(map) => map.entries.get(name).cloned().unwrap_or(Value::Invalid),
            Value::Unknown(_) => self.index(value, &Value::string(name)),
            _ => Value::Invalid,
        }
    }

    pub(super) fn index(&self, value: &Value, key: &Value) -> Value {
        if let (Value::Instance(path), Some(name)) = (value, key.text()) {
            return self.attribute(path, &name);
        }
        match value.to_element(key) {
            Ok(element) => element,
            Err(NoValue::Unknown) if !key.is_invalid() => self.unknown_element(value, key).into(),
            Err(_) => Value::Invalid,
        }
    }

    fn unknown_element(&self, value: &Value, key: &Value) -> Unknown {
        let sample = match (value.shape(), key.text()) {
            (Value::Instance(path), Some(name)) => self.attribute(path, &name),
            (shape @ Value::Map(_), Some(_)) => {
                shape.element(key).unwrap_or_else(|| shape.sample_item())
            }
            (shape, _) if self.budget.spend(shape.summary().weight) => shape.sample_item(),
            _ => Value::opaque(),
        };
        let ty = match Type::of(value) {
            Type::List(element) | Type::Map(element) => Type::clone(&element),
            Type::Object(fields) => {
                key.text().and_then(|name| Some(fields.get(&name)?.ty.clone())).unwrap_or_default()
            }
            _ => Type::Unresolved,
        };
        let element = self.picked(&sample, [value]).after([value.awaited_by_keys(), key.awaited()]);
        let element = element.typed(if ty.is_exact() { ty } else { Type::Unresolved });
        match value {
            // Any part of what comes from one object comes from that object.
            Value::Unknown(whole) if whole.sources.objects.len() == 1 => {
                element.made_from(whole.sources.clone())
            }
            _ => element,
        }
    }

    fn splat(&self, value: &Value, accesses: &[Access], scope: EvalScope<'_>) -> Value {
        let each = |item: &Value| self.follow(item.clone(), accesses, scope);
        match value {
            Value::Invalid | Value::Null(Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
                Value::Invalid
            }
            Value::Null(Type::Unresolved) => Value::unrelated(),
            Value::Null(_) => Value::tuple([]),
            Value::Unknown(whole) => {
                let shape = Value::tuple([each(&value.sample_item())]);
                Unknown::shaped_as(&shape)
                    .made_from(whole.sources.clone())
                    .after([value.awaited_by_keys()])
                    .into()
            }
            Value::List(list) if !self.budget.spend(list.len()) => Value::opaque(),
            // With no item to try, the engine still checks the accesses against the type.
            Value::List(list)
                if list.is_empty()
                    && !accesses.is_empty()
                    && matches!(&list.kind, ListKind::List(ty) | ListKind::Set(ty, ..) if ty.is_primitive()) =>
            {
                Value::unrelated()
            }
            Value::List(list) => {
                let items: Vec<_> = list.iter().map(each).collect();
                let kind = match list.kind {
                    ListKind::Tuple => ListKind::Tuple,
                    _ => ListKind::List(items.first().map(Type::of).unwrap_or_default()),
                };
                Value::list(kind, items)
            }
            single => Value::tuple([each(single)]),
        }
    }
}
