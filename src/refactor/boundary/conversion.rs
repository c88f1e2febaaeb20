//! What a `type` does to a value, written out as an expression where that is exact and short.

use std::collections::BTreeMap;
use std::ptr;
use std::rc::Rc;

use super::Boundary;
use super::literal::{is_nothing, null, to_type, untyped};
use crate::address::Kind;
use crate::semantic::eval::{Evaluator, Field, Type};
use crate::semantic::{CollectionKind, Demand, Marked, Reference, type_of};
use crate::syntax::expr::{BinaryOperator, Expr, Form};
use crate::syntax::make::{self, For, Fragment, SourceText};

/// An object that lacks more optional attributes than this would be mostly filler.
const MAX_FILLED: usize = 6;

/// Converts expressions of the outer module. Each method gives `None` where it has no way to.
#[derive(Clone, Copy)]
pub(super) struct Converter<'a> {
    pub boundary: &'a Boundary<'a>,
    pub demand: Demand,
}

impl Converter<'_> {
    /// `default` takes the place of null, as with `nullable = false` or `optional`.
    pub(super) fn value(
        self,
        value: &Fragment,
        to: &Type,
        default: Option<&Fragment>,
    ) -> Option<Fragment> {
        self.or_default(SourceText::native(value.text()), &value.expr()?, to, default)
    }

    /// The value, or the default if it is null. Unlike a conditional, it changes the type of neither.
    pub(super) fn either(self, value: &Fragment, default: Option<&Fragment>) -> Option<Fragment> {
        let expr = value.expr()?;
        let Some(default) = default.filter(|_| self.may_be_null(&expr)) else {
            return Some(value.clone());
        };
        let position =
            make::conditional(&self.is_null(value, &expr)?, &make::name(1), &make::name(0));
        Some(make::list([value, default]).index(&position))
    }

    /// Whether one marked part would mark all that is worked out from the value as a whole.
    pub(super) fn is_partly_sensitive(self, expr: &Expr) -> bool {
        self.boundary.outer.marked(&[], Some(&self.boundary.name), expr) == Marked::Partly
    }

    fn may_be_null(self, expr: &Expr) -> bool {
        self.boundary.outer.may_be_null(&[], expr)
    }

    fn type_of(self, expr: &Expr) -> Type {
        // One string among the arguments makes strings of them all.
        let mut choices = expr.call("coalesce").into_iter().flatten();
        if choices.any(|choice| self.type_of(choice) == Type::String) {
            return Type::String;
        }
        type_of(self.boundary.outer, Some(&self.boundary.name), expr)
    }

    fn is_null(self, value: &Fragment, expr: &Expr) -> Option<Fragment> {
        let is_safe = self.type_of(expr).is_primitive() || !self.is_partly_sensitive(expr);
        is_safe.then(|| make::binary(value, BinaryOperator::Eq, &make::null()))
    }

    fn asking(self, demand: Demand) -> Self {
        Self { demand: self.demand.max(demand), ..self }
    }

    fn or_default(
        self,
        source: SourceText<'_>,
        expr: &Expr,
        to: &Type,
        default: Option<&Fragment>,
    ) -> Option<Fragment> {
        let value = source.fragment(expr);
        if matches!(expr.bare().form, Form::Null) {
            return default
                .map_or_else(|| null(to, self.demand), |default| self.value(default, to, None));
        }
        let whole = self.whole(source, expr, to, default.is_some() && self.may_be_null(expr));
        let converted =
            whole.clone().or_else(|| self.each_element(&value, to, default.is_some()))?;
        let is_complete = default.is_none() && whole.is_some();
        if is_complete || !self.may_be_null(expr) {
            return (is_complete || whole.is_some() || self.demand < Demand::Exact)
                .then_some(converted);
        }
        let instead = match default {
            None => make::null(),
            Some(_) if *to == Type::Any => return self.either(&value, default),
            // The arms of a conditional are brought to one type, which has to be this one.
            Some(_) if !to.is_exact() => return None,
            Some(default) => {
                let is_typed_by_other =
                    whole.is_some() && is_nothing(&Evaluator::constant(&default.expr()?));
                let is_flat = matches!(to, Type::List(of) | Type::Set(of) | Type::Map(of) if of.is_primitive());
                match (is_typed_by_other, is_flat && self.demand < Demand::Exact) {
                    (true, _) if !matches!(to, Type::Object(_)) => default.clone(),
                    (_, true) => self.asking(Demand::Content).value(default, to, None)?,
                    _ => self.asking(Demand::Exact).value(default, to, None)?,
                }
            }
        };
        Some(make::conditional(&self.is_null(&value, expr)?, &instead, &converted))
    }

    /// A conversion that passes null on. `is_arm` says that it is going to stand in a conditional.
    fn whole(
        self,
        source: SourceText<'_>,
        expr: &Expr,
        to: &Type,
        is_arm: bool,
    ) -> Option<Fragment> {
        let (value, from) = (source.fragment(expr), self.type_of(expr));
        match (&expr.form, to) {
            _ if to.preserves(&from) => Some(value),
            (Form::Number(_) | Form::Bool(_), Type::String) => {
                Some(make::string(&Evaluator::constant(expr).text()?))
            }
            (Form::Text(text), Type::Number) if let Ok(number) = text.parse::<u32>() => {
                Some(make::name(number))
            }
            (Form::Text(text), Type::Bool) if let Ok(flag) = text.parse::<bool>() => {
                Some(make::name(flag))
            }
            (_, Type::String) if self.demand == Demand::Converted => Some(value),
            (_, Type::String | Type::Number | Type::Bool) => Some(to_type(to, &value)),
            (_, Type::List(of) | Type::Set(of) | Type::Map(of)) if **of == Type::Any => {
                let is_empty = expr.children().is_empty() && expr.reference().is_none();
                Some(if is_empty {
                    self.as_collection(to, &value, true)
                } else {
                    to_type(to, &value)
                })
            }
            (Form::List(items), Type::List(of) | Type::Set(of)) => {
                self.elements(source, expr, items.iter().collect(), (to, of))
            }
            (Form::Object(entries), Type::Map(of)) => self.elements(
                source,
                expr,
                entries.iter().map(|(_, item)| item).collect(),
                (to, of),
            ),
            (Form::List(items), Type::Tuple(types)) if items.len() == types.len() => {
                let item = |(item, ty)| Some((item, self.or_default(source, item, ty, None)?));
                Some(replaced(
                    source,
                    expr,
                    &items.iter().zip(types.iter()).map(item).collect::<Option<Vec<_>>>()?,
                ))
            }
            (Form::Object(entries), Type::Object(fields)) => {
                self.attributes(source, expr, entries, fields)
            }
            (_, Type::List(of) | Type::Set(of) | Type::Map(of)) => {
                let kind = CollectionKind::of_type(&from).or(self
                    .boundary
                    .outer
                    .module
                    .collection_kind(expr));
                let is_alike = matches!(to, Type::Map(_)) || kind == CollectionKind::of_type(to);
                let collection = self.as_collection(to, &value, is_alike);
                // `tolist` and a conditional both reject `[true, 7]`, which `list(string)` takes.
                let is_left_to_others = self.demand == Demand::Converted
                    && **of == Type::String
                    && ((collection == value && !is_arm) || is_of_one_type(expr, &from));
                (is_left_to_others || self.has_elements(&from, of)).then_some(collection)
            }
            _ => None,
        }
    }

    fn has_elements(self, collection: &Type, of: &Type) -> bool {
        let all: Vec<&Type> = match collection {
            Type::List(own) | Type::Set(own) | Type::Map(own) => vec![own],
            Type::Tuple(items) => items.iter().collect(),
            Type::Object(fields) => fields.values().map(|field| &field.ty).collect(),
            _ => return false,
        };
        (self.demand < Demand::Exact || !all.is_empty())
            && of.is_exact()
            && all.iter().all(|own| of.preserves(own))
    }

    /// A set is always made one, since it sorts its elements and has no indexes.
    fn as_collection(self, to: &Type, value: &Fragment, is_alike: bool) -> Fragment {
        let stays = is_alike && self.demand < Demand::Exact && !matches!(to, Type::Set(_));
        if stays { value.clone() } else { to_type(to, value) }
    }

    /// Converts the elements of a literal where they stand, which keeps its layout and comments.
    fn elements(
        self,
        source: SourceText<'_>,
        expr: &Expr,
        items: Vec<&Expr>,
        (to, of): (&Type, &Type),
    ) -> Option<Fragment> {
        // Elements that differ in their types would be converted again, or rejected.
        let are_unified = items.len() > 1 && !of.is_primitive();
        let inside = self.asking(if are_unified { Demand::Exact } else { Demand::Converted });
        let has_no_type = items.is_empty() && self.demand == Demand::Exact;
        let items =
            items.into_iter().map(|item| Some((item, inside.or_default(source, item, of, None)?)));
        let value = replaced(source, expr, &items.collect::<Option<Vec<_>>>()?);
        (!has_no_type).then(|| {
            if of.is_exact() { self.as_collection(to, &value, true) } else { to_type(to, &value) }
        })
    }

    fn attributes(
        self,
        source: SourceText<'_>,
        expr: &Expr,
        entries: &[(Expr, Expr)],
        fields: &BTreeMap<Rc<str>, Field>,
    ) -> Option<Fragment> {
        let default =
            |field: &Field| field.default.as_ref().filter(|own| !own.is_null()).and_then(untyped);
        let mut given = Vec::new();
        for (key, item) in entries {
            let field = fields.get(key.as_text()?)?;
            given.push((item, self.or_default(source, item, &field.ty, default(field).as_ref())?));
        }
        let mut missing = Vec::new();
        for (name, field) in fields {
            if entries.iter().all(|(key, _)| key.as_text() != Some(name)) {
                field.default.as_ref()?;
                let value = self.value(&make::null(), &field.ty, default(field).as_ref())?;
                missing.push(make::argument(&make::object_key(name), &value));
            }
        }
        let object = replaced(source, expr, &given);
        let inside = object.text().strip_suffix('}').filter(|_| missing.len() <= MAX_FILLED)?;
        let content = inside.trim_end();
        let comma = if content.ends_with([',', '{']) { "" } else { "," };
        Some(match () {
            () if missing.is_empty() => object.clone(),
            () if inside[content.len()..].contains('\n') => {
                Fragment::term(format!("{content}\n{}\n}}", missing.join("\n")))
            }
            () => Fragment::term(format!("{content}{comma} {} }}", missing.join(", "))),
        })
    }

    /// A loop over a collection of primitives that is not null. It gives an empty one no type, so
    /// it is exact only beside a default that has the type.
    fn each_element(self, value: &Fragment, to: &Type, has_default: bool) -> Option<Fragment> {
        let (Type::List(of) | Type::Set(of) | Type::Map(of)) = to else { return None };
        let item = to_type(of, &make::name("item"));
        let items = match to {
            _ if !of.is_primitive() || (self.demand == Demand::Exact && !has_default) => {
                return None;
            }
            Type::Map(_) => For::new("key, item", value).object(&make::name("key"), &item),
            _ => For::new("item", value).list(&item),
        };
        // The other arm of the conditional makes a collection of it.
        Some(if has_default && !matches!(to, Type::Set(_)) {
            items
        } else {
            self.as_collection(to, &items, true)
        })
    }
}

/// Whether all elements of a collection have the same type, as those from a provider have.
fn is_of_one_type(collection: &Expr, own: &Type) -> bool {
    let block = Reference::of(collection.bare()).and_then(|found| found.block().cloned());
    matches!(own, Type::List(_) | Type::Set(_) | Type::Map(_))
        || block
            .is_some_and(|it| it.kind != Kind::Module && !it.type_name.starts_with("terraform_"))
}

fn replaced(source: SourceText<'_>, whole: &Expr, parts: &[(&Expr, Fragment)]) -> Fragment {
    source.with_parts(whole, &mut |part| {
        Some(parts.iter().find(|(old, _)| ptr::eq(*old, part))?.1.clone())
    })
}
