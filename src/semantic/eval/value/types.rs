//! Types: those that variables declare, those of values, and the one that several agree on.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{ListKind, MapKind, Value};
use crate::semantic::eval::Evaluator;
use crate::syntax::expr::{Expr, Form};

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) enum Type {
    /// The engine knows it, and the evaluator does not.
    #[default]
    Unresolved,
    Any,
    String,
    Number,
    Bool,
    List(Rc<Type>),
    Set(Rc<Type>),
    Map(Rc<Type>),
    Tuple(Rc<[Type]>),
    Object(Rc<BTreeMap<Rc<str>, Field>>),
}

#[derive(Debug, Clone)]
pub(crate) struct Field {
    pub ty: Type,
    /// What an `optional` field is when it is left out or null.
    pub default: Option<Value>,
}

impl PartialEq for Field {
    fn eq(&self, other: &Self) -> bool {
        self.ty == other.ty
    }
}

impl Type {
    /// Reads the `type` of a variable or an output. One that is not understood is unresolved.
    pub(crate) fn of_constraint(expr: &Expr) -> Self {
        Self::declared(expr).unwrap_or_default()
    }

    fn declared(expr: &Expr) -> Option<Self> {
        let inner = Self::declared;
        let field = |(name, expr): &(Expr, Expr)| {
            let (ty, default) = match expr.call("optional") {
                None => (expr, None),
                Some([ty]) => (ty, Some(Value::Null(Self::Any))),
                Some([ty, default]) => (ty, Some(Evaluator::constant(default))),
                Some(_) => return None,
            };
            Some((name.as_text()?.into(), Field { ty: inner(ty)?, default }))
        };
        Some(match &expr.bare().form {
            Form::Variable(name) => match name.as_str() {
                "any" => Self::Any,
                "string" => Self::String,
                "number" => Self::Number,
                "bool" => Self::Bool,
                "list" => Self::List(Self::Any.into()),
                "map" => Self::Map(Self::Any.into()),
                _ => return None,
            },
            Form::Call(name, arguments) => match (name.as_str(), &arguments.first()?.form) {
                ("list", _) => Self::List(inner(&arguments[0])?.into()),
                ("set", _) => Self::Set(inner(&arguments[0])?.into()),
                ("map", _) => Self::Map(inner(&arguments[0])?.into()),
                ("tuple", Form::List(items)) => {
                    Self::Tuple(items.iter().map(inner).collect::<Option<_>>()?)
                }
                ("object", Form::Object(fields)) => {
                    Self::Object(Rc::new(fields.iter().map(field).collect::<Option<_>>()?))
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    /// Whether converting to this type leaves every value of type `given` as it is.
    pub(crate) fn preserves(&self, given: &Self) -> bool {
        match (self, given) {
            (Self::Any, _) => true,
            (Self::List(ours), Self::List(theirs))
            | (Self::Set(ours), Self::Set(theirs))
            | (Self::Map(ours), Self::Map(theirs)) => ours.preserves(theirs),
            (Self::Tuple(ours), Self::Tuple(theirs)) => {
                ours.len() == theirs.len()
                    && ours.iter().zip(theirs.iter()).all(|(ours, theirs)| ours.preserves(theirs))
            }
            (Self::Object(ours), Self::Object(theirs)) => {
                let is_filled =
                    |field: &Field| field.default.as_ref().is_some_and(|v| !v.is_null());
                ours.keys().eq(theirs.keys())
                    && ours.values().zip(theirs.values()).all(|(ours, theirs)| {
                        ours.ty.preserves(&theirs.ty) && (!is_filled(ours) || is_filled(theirs))
                    })
            }
            _ => self.is_primitive() && self == given,
        }
    }

    pub(crate) fn of(value: &Value) -> Self {
        match value {
            Value::Null(ty) => ty.clone(),
            Value::Bool(_) => Self::Bool,
            Value::Number(_) => Self::Number,
            Value::Text(_) => Self::String,
            Value::List(list) => match &list.kind {
                ListKind::Tuple => Self::Tuple(list.iter().map(Self::of).collect()),
                ListKind::List(element) => Self::List(element.clone().into()),
                ListKind::Set(element, ..) => Self::Set(element.clone().into()),
                ListKind::Unresolved => Self::Unresolved,
            },
            Value::Map(map) => match &map.kind {
                MapKind::Object => {
                    Self::object(map.entries.iter().map(|(name, v)| (name.clone(), Self::of(v))))
                }
                MapKind::Map(element) => Self::Map(element.clone().into()),
                MapKind::Unresolved => Self::Unresolved,
            },
            Value::Unknown(unknown) => unknown.ty.clone(),
            Value::Instance(_) | Value::Invalid => Self::Unresolved,
        }
    }

    fn object(fields: impl IntoIterator<Item = (Rc<str>, Self)>) -> Self {
        let fields = fields.into_iter().map(|(name, ty)| (name, Field { ty, default: None }));
        Self::Object(Rc::new(fields.collect()))
    }

    /// The types directly inside it.
    fn parts(&self) -> Vec<&Self> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => vec![element],
            Self::Tuple(items) => items.iter().collect(),
            Self::Object(fields) => fields.values().map(|field| &field.ty).collect(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn is_primitive(&self) -> bool {
        matches!(self, Self::String | Self::Number | Self::Bool)
    }

    pub(in crate::semantic::eval) fn contains(&self, part: &Self) -> bool {
        self == part || self.parts().iter().any(|inner| inner.contains(part))
    }

    /// Whether nothing in it is left open.
    pub(crate) fn is_exact(&self) -> bool {
        !self.contains(&Self::Unresolved) && !self.contains(&Self::Any)
    }

    /// The type that the engine converts values of all these types to. `None` if it may find none.
    pub(in crate::semantic::eval) fn unify(types: &[&Self]) -> Option<Self> {
        let Some(&first) = types.first() else { return Some(Self::Any) };
        if types.iter().all(|ty| *ty == first) {
            return Some(first.clone());
        }
        let has = |test: fn(&Self) -> bool| types.iter().any(|ty| test(ty));
        let all = |test: fn(&Self) -> bool| types.iter().all(|ty| test(ty));
        let elements = || {
            let parts: Vec<_> = types.iter().flat_map(|ty| ty.parts()).collect();
            Self::unify(&parts).filter(|ty| !ty.hides_differences(&parts)).map(Rc::new)
        };
        if has(|ty| *ty == Self::Unresolved) {
            Some(if has(|ty| *ty == Self::String) { Self::String } else { Self::Unresolved })
        } else if all(|ty| ty.is_primitive() || *ty == Self::Any) {
            match (has(|ty| *ty == Self::Number), has(|ty| *ty == Self::Bool)) {
                _ if has(|ty| *ty == Self::String) => Some(Self::String),
                (true, false) => Some(Self::Number),
                (false, true) => Some(Self::Bool),
                _ => None,
            }
        } else if has(|ty| *ty == Self::Any) {
            let others: Vec<_> = types.iter().copied().filter(|ty| **ty != Self::Any).collect();
            others.iter().all(|ty| *ty == others[0]).then_some(Self::Any)
        } else if types.iter().all(|ty| ty.has_layout_of(first)) {
            Self::unify_by_position(types)
        } else if all(|ty| matches!(ty, Self::List(_) | Self::Tuple(_))) {
            elements().map(Self::List)
        } else if all(|ty| matches!(ty, Self::Map(_) | Self::Object(_))) {
            elements().map(Self::Map)
        } else if all(|ty| matches!(ty, Self::List(_) | Self::Tuple(_) | Self::Set(_))) {
            // With sets among them, the engine picks one of the types as it is.
            let mut picks = types.iter().filter(|ty| matches!(ty, Self::List(_) | Self::Set(_)));
            let pick = picks.clone().find(|ty| matches!(ty, Self::List(_))).or(picks.next())?;
            let fits = |part: &Self| pick.parts() == [part];
            types.iter().flat_map(|ty| ty.parts()).all(fits).then(|| (*pick).clone())
        } else {
            None
        }
    }

    /// Whether it covers `parts` only by leaving something open, which a collection cannot do.
    pub(in crate::semantic::eval) fn hides_differences(&self, parts: &[&Self]) -> bool {
        self.contains(&Self::Any) && parts.iter().any(|part| *part != self)
    }

    /// Whether both are tuples of one length, objects with the same names, or sets.
    fn has_layout_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Tuple(a), Self::Tuple(b)) => a.len() == b.len(),
            (Self::Object(a), Self::Object(b)) => a.keys().eq(b.keys()),
            (Self::Set(_), Self::Set(_)) => true,
            _ => false,
        }
    }

    fn unify_by_position(types: &[&Self]) -> Option<Self> {
        let rows: Vec<_> = types.iter().map(|ty| ty.parts()).collect();
        let column = |at: usize| Self::unify(&rows.iter().map(|row| row[at]).collect::<Vec<_>>());
        let mut parts = (0..rows.first()?.len()).map(column).collect::<Option<Vec<_>>>()?;
        Some(match types.first()? {
            Self::Object(fields) => Self::object(fields.keys().cloned().zip(parts)),
            Self::Set(_) => Self::Set(parts.pop().filter(|ty| !ty.contains(&Self::Any))?.into()),
            _ => Self::Tuple(parts.into()),
        })
    }
}
