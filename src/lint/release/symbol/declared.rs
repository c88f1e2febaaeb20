//! What the `type` of a variable does to a value: it drops fields, and fills in `optional` ones.

use std::rc::Rc;

use foldhash::HashSet;

use super::Symbol;
use super::choice::or_else;
use crate::lint::release::condition::Condition;
use crate::semantic::Config;
use crate::semantic::eval::{Field, Type};
use crate::syntax::expr::Expr;

#[derive(Clone)]
pub(crate) struct Declared {
    pub own: Type,
    /// What the other version has in its place.
    pub other: Type,
    /// For a caller's input to the newer version.
    pub earlier_reads: Option<Rc<FieldNames>>,
}

/// The fields that a version reads from any value.
pub(crate) struct FieldNames(HashSet<String>);

impl FieldNames {
    pub(crate) fn of(config: &Config) -> Self {
        let mut names = HashSet::default();
        let files = config.modules().into_iter().flat_map(|(_, module)| &module.files);
        for expr in files.flat_map(|file| file.body.descendants()) {
            let accesses = expr.member_of("var").map_or(expr.traversal().1, |(_, rest)| rest);
            let looked_up = expr.call("lookup").and_then(|it| it.get(1)).and_then(Expr::as_text);
            let read = accesses.iter().filter_map(|it| it.fixed_name()).chain(looked_up);
            names.extend(read.map(str::to_owned));
        }
        Self(names)
    }
}

impl Declared {
    pub(super) fn element(&self) -> Self {
        let element = |ty: &Type| match ty {
            Type::List(element) | Type::Set(element) | Type::Map(element) => (**element).clone(),
            _ => Type::Any,
        };
        Self { own: element(&self.own), other: element(&self.other), ..self.clone() }
    }

    /// `None` unless both versions say, since a variable that only gains a type keeps its keys.
    pub(super) fn is_map(&self) -> Option<bool> {
        let is_typed = self.own != Type::Any && self.other != Type::Any;
        is_typed.then_some(matches!(self.own, Type::Map(_) | Type::Object(_)))
    }

    /// A field, which has the `given` value before the conversion.
    pub(super) fn field(&self, name: &str, given: Symbol) -> Symbol {
        let [own, other] = [&self.own, &self.other].map(|ty| match ty {
            Type::Object(fields) => Some(fields.get(name)),
            _ => None,
        });
        let is_new = self.is_new(name);
        let field = match (own, &self.own) {
            (Some(Some(field)), _) => field,
            (Some(None), _) => return Symbol::null(),
            (None, Type::Any) if is_new => return Symbol::null(),
            (None, _) => return given.typed(self.element()),
        };
        let other = other.flatten();
        let value = match &field.default {
            Some(default) if is_new => Symbol::of_value(default),
            // Every caller has to add it, and so chooses anew.
            None if is_new => given.true_if(Condition::default()),
            Some(default) if other.is_none_or(|it| it.default.is_some()) => {
                or_else(given, Symbol::of_value(default))
            }
            _ => given,
        };
        let other = other.map_or(Type::Any, |Field { ty, .. }| ty.clone());
        value.typed(Self { own: field.ty.clone(), other, ..self.clone() })
    }

    /// Whether the earlier version had no use for a field, so that no caller sets it.
    fn is_new(&self, name: &str) -> bool {
        self.earlier_reads.as_deref().is_some_and(|FieldNames(read)| match &self.other {
            Type::Object(fields) => !fields.contains_key(name),
            Type::Any => !read.contains(name),
            _ => false,
        })
    }
}
