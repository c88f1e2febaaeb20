//! The `type` of a variable.

use crate::semantic::eval::Type;
use crate::syntax::expr::{Expr, Form};

/// How a conditional starts that is there for the type of its other arm.
pub(crate) const TYPED_BY_CONDITIONAL: &str = "true ? ";

/// A `type` as it is written, so that the defaults of `optional` keep their text.
pub(super) enum Constraint<'e> {
    Any,
    /// `string`, `number` or `bool`.
    Primitive(&'e str),
    /// `list`, `set` or `map`.
    Collection(&'e str, Box<Self>),
    Tuple(Vec<Self>),
    Object(Vec<Field<'e>>),
}

pub(super) struct Field<'e> {
    pub name: &'e str,
    pub ty: Constraint<'e>,
    pub is_optional: bool,
    pub default: Option<&'e Expr>,
}

impl<'e> Constraint<'e> {
    pub(super) fn of(expr: &'e Expr) -> Self {
        let field = |(name, ty): &'e (Expr, Expr)| {
            let optional = ty.call("optional");
            let ty = Self::of(optional.and_then(<[Expr]>::first).unwrap_or(ty));
            let default = optional.and_then(|arguments| arguments.get(1));
            Some(Field { name: name.as_text()?, ty, is_optional: optional.is_some(), default })
        };
        match &expr.bare().form {
            Form::Variable(name) => match name.as_str() {
                "string" | "number" | "bool" => Self::Primitive(name),
                "list" | "map" => Self::Collection(name, Self::Any.into()),
                _ => Self::Any,
            },
            Form::Call(name, arguments) if let [inner] = &arguments[..] => match &inner.form {
                Form::List(items) => Self::Tuple(items.iter().map(Self::of).collect()),
                Form::Object(fields) => Self::Object(fields.iter().filter_map(field).collect()),
                _ => Self::Collection(name, Self::of(inner).into()),
            },
            _ => Self::Any,
        }
    }

    pub(super) fn is_string(&self) -> bool {
        matches!(self, Self::Primitive("string"))
    }

    /// Whether it leaves every value of a type as it is.
    pub(super) fn holds(&self, ty: &Type) -> bool {
        match (self, ty) {
            (Self::Any, _)
            | (Self::Primitive("string"), Type::String)
            | (Self::Primitive("number"), Type::Number)
            | (Self::Primitive("bool"), Type::Bool) => true,
            (Self::Collection("list", element), Type::List(ty))
            | (Self::Collection("set", element), Type::Set(ty))
            | (Self::Collection("map", element), Type::Map(ty)) => element.holds(ty),
            (Self::Object(fields), Type::Object(types)) => {
                let holds = |field: &Field<'_>| {
                    types.get(field.name).is_some_and(|own| {
                        let is_filled = own.default.as_ref().is_some_and(|value| !value.is_null());
                        field.ty.holds(&own.ty) && (field.default.is_none() || is_filled)
                    })
                };
                fields.len() == types.len() && fields.iter().all(holds)
            }
            _ => false,
        }
    }

    /// Any value of exactly this type, unless the type is partly open.
    fn sample(&self) -> Option<String> {
        Some(match self {
            Self::Any => return None,
            Self::Primitive("string") => "\"\"".into(),
            Self::Primitive("number") => "0".into(),
            Self::Primitive(_) => "false".into(),
            Self::Collection("map", element) => format!("tomap({{ key = {} }})", element.sample()?),
            Self::Collection(kind, element) => format!("to{kind}([{}])", element.sample()?),
            Self::Tuple(items) => {
                format!(
                    "[{}]",
                    items.iter().map(Self::sample).collect::<Option<Vec<_>>>()?.join(", ")
                )
            }
            Self::Object(fields) => {
                let entry =
                    |field: &Field<'_>| Some(format!("{} = {}", field.name, field.ty.sample()?));
                format!(
                    "{{ {} }}",
                    fields.iter().map(entry).collect::<Option<Vec<_>>>()?.join(", ")
                )
            }
        })
    }

    /// Null or an empty collection, which has no element to take its type from. A conditional
    /// gives it that of the other arm.
    pub(super) fn typed(&self, nothing: &str) -> String {
        match (self, self.sample()) {
            (Self::Primitive(name), _) => format!("to{name}({nothing})"),
            (Self::Collection("set", element), Some(_)) if nothing != "null" => {
                format!(
                    "toset({TYPED_BY_CONDITIONAL}[] : [{}])",
                    element.sample().unwrap_or_default()
                )
            }
            (_, Some(sample)) => format!("{TYPED_BY_CONDITIONAL}{nothing} : {sample}"),
            (Self::Collection(kind, _), None) => format!("to{kind}({nothing})"),
            (_, None) => nothing.to_owned(),
        }
    }
}
