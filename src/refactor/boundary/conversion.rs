//! What a variable does to the value that it is given, written out as an expression: its default,
//! the conversion to its type, `optional()`, `nullable` and `sensitive`.

use super::constraint::{Constraint, Field};
use super::phrase::{self, call, closed, operand};
use super::typing::{self, Types};
use super::{Boundary, native_only};
use crate::address::Quoted;
use crate::edit::Edit;
use crate::refactor::Refusal;
use crate::semantic::eval::Type;
use crate::semantic::{Definition, Merged, Reference, Role, Usage};
use crate::syntax::File;
use crate::syntax::expr::{Access, Expr, Form};

impl Boundary<'_> {
    /// The value of a variable of the inner module, for code in the outer one. `given` is the text
    /// of the call's argument.
    pub(crate) fn value_of(&self, name: &str, given: Option<&str>) -> Result<String, Refusal> {
        let missing = || self.refusal(format!("{} has no value for var.{name}", self.name));
        let variable = self.inner.module.variable(name).ok_or_else(missing)?;
        for (file, block) in variable.layers() {
            native_only(file, &block.span, &format!("var.{name}"))?;
        }
        let default = variable.attribute("default").map(|(file, own)| file.source(&own.value.span));
        let given = given.or(default).ok_or_else(missing)?;
        let fallback = default.filter(|_| !is_nullable(variable));

        let types = &Types::new(self.outer, &self.name);
        let usages = self.inner.module.usages(&Definition::Variable(name.into()));
        let (file, ty) = match variable.attribute("type") {
            Some((file, ty)) if !is_implied(types, given, &ty.value, &usages) => {
                (file, Constraint::of(&ty.value))
            }
            _ => (variable.base().0, Constraint::Any),
        };
        let value = Converter { types, file }.or_default(given, None, &ty, fallback);
        let is_marked =
            phrase::read(&value).is_some_and(|v| typing::is_sensitive(types.module, &v));
        let needs_mark = self.inner.module.is_sensitive(name) && !is_marked;
        Ok(if needs_mark { call("sensitive", &value) } else { value })
    }

    /// Whether a variable has exactly the value that it is given, whatever uses it.
    pub(crate) fn passes_unchanged(&self, name: &str, given: &str) -> bool {
        let types = Types::new(self.outer, &self.name);
        let ty = self.inner.module.variable(name).and_then(|variable| variable.value("type"));
        let fits = |(ty, given): (&Expr, Expr)| {
            has_declared(&types, &given, ty) || Constraint::of(ty).holds(&types.of(&given))
        };
        ty.zip(phrase::read(given)).is_none_or(fits)
            && self.value_of(name, Some(given)).is_ok_and(|value| value == given)
    }
}

fn is_nullable(variable: Merged<'_>) -> bool {
    variable.value("nullable").is_none_or(|flag| typing::is_on(Some(flag)))
}

/// Whether a value is a variable that is declared with the same type.
fn has_declared(types: &Types<'_>, value: &Expr, ty: &Expr) -> bool {
    let declared = value.exactly("var").and_then(|name| types.module.variable(name)?.value("type"));
    declared.is_some_and(|declared| declared.same_as(ty))
}

/// Whether a conversion would change nothing: it was made before, or each usage makes it anyway.
fn is_implied(types: &Types<'_>, given: &str, ty: &Expr, usages: &[Usage<'_>]) -> bool {
    let Some(given) = phrase::read(given) else { return false };
    let mut values = usages.iter().filter(|usage| usage.role == Role::Value);
    let is_interpolated = |usage: &Usage<'_>| {
        let around = usage.scope.ancestors.last().map(|around| &around.form);
        matches!(around, Some(Form::Template(parts)) if parts.len() > 1)
    };
    has_declared(types, &given, ty)
        || match Constraint::of(ty) {
            Constraint::Primitive("string") => {
                values.all(|usage| is_interpolated(usage) || typing::goes_to_a_schema(usage))
            }
            Constraint::Collection("list" | "map", element) if element.is_string() => {
                let has_strings = typing::as_collection(&types.of(&given)).is_some_and(
                    |ty| matches!(ty, Type::List(of) | Type::Map(of) if *of == Type::String),
                );
                let is_blind = |usage: &Usage<'_>| {
                    !usage.reference.rest.is_empty() || typing::takes_any_collection(usage)
                };
                // A set given for a list can be neither indexed nor concatenated.
                let is_handed_on = |usage: &Usage<'_>| {
                    usage.reference.rest.is_empty()
                        && usage
                            .scope
                            .ancestors
                            .iter()
                            .all(|around| around.call("concat").is_none())
                        && typing::goes_to_a_schema(usage)
                };
                values.all(|usage| if has_strings { is_blind(usage) } else { is_handed_on(usage) })
            }
            _ => false,
        }
}

struct Converter<'a> {
    types: &'a Types<'a>,
    /// Where the type is written.
    file: &'a File,
}

impl Converter<'_> {
    /// A value converted, with a default in the place of null. `known` is its type, where that
    /// cannot be told from its text.
    fn or_default(
        &self,
        value: &str,
        known: Option<&Type>,
        to: &Constraint<'_>,
        default: Option<&str>,
    ) -> String {
        let Some(expr) = phrase::read(value) else { return value.to_owned() };
        let default = default.map(|default| self.or_default(default, None, to, None));
        if matches!(expr.bare().form, Form::Null) {
            return default.unwrap_or_else(|| to.typed("null"));
        }
        let from = known.cloned().unwrap_or_else(|| self.types.of(&expr));
        let converted = match self.in_place(value, &expr, to) {
            _ if to.holds(&from) => value.to_owned(),
            Some(converted) => converted,
            None => self.computed(value, &from, to),
        };
        // Only `for` and an attribute fail on null. The `to…` functions pass it on.
        let is_taken_apart = converted != value && converted != Self::wrapped(value, to);
        match default.or_else(|| is_taken_apart.then(|| "null".to_owned())) {
            Some(default) if self.may_be_null(&expr) => {
                format!("{} == null ? {} : {converted}", operand(value), operand(&default))
            }
            _ => converted,
        }
    }

    fn wrapped(value: &str, to: &Constraint<'_>) -> String {
        match to {
            Constraint::Primitive(kind) | Constraint::Collection(kind, _) => {
                call(&format!("to{kind}"), value)
            }
            _ => value.to_owned(),
        }
    }

    fn may_be_null(&self, expr: &Expr) -> bool {
        let variable = expr.exactly("var").and_then(|name| self.types.module.variable(name));
        let is_splat = |found: Reference<'_>| Access::split_splat(found.rest).is_some();
        match &expr.bare().form {
            Form::Traversal(..) if expr.exactly("each") == Some("key") => false,
            Form::Traversal(..) => {
                variable.is_none_or(is_nullable)
                    && !Reference::of(expr.bare()).is_some_and(is_splat)
            }
            Form::Conditional(_) => true,
            Form::Call(name, _) => {
                matches!(name.as_str(), "try" | "lookup" | "one" | "element" | "sensitive")
                    || name.starts_with("to")
                    || name.ends_with("decode")
            }
            _ => false,
        }
    }

    /// Converts the parts of a literal where they stand, which keeps its layout and comments.
    fn in_place(&self, value: &str, expr: &Expr, to: &Constraint<'_>) -> Option<String> {
        let part = |part: &Expr, to, default: Option<&Expr>| {
            let default = default.map(|default| self.file.source(&default.span));
            Edit::new(
                part.span.clone(),
                self.or_default(&value[part.span.clone()], None, to, default),
            )
        };
        let edits: Vec<Edit> = match (&expr.form, to) {
            (Form::Number(number), Constraint::Primitive("string")) => {
                return Some(Quoted(&number.as_u64()?.to_string()).to_string());
            }
            (Form::Text(text), Constraint::Primitive("number")) => {
                return Some(text.parse::<u64>().ok()?.to_string());
            }
            (Form::List(_) | Form::Object(_), Constraint::Collection(..))
                if expr.children().is_empty() =>
            {
                return Some(to.typed(value));
            }
            (Form::List(items), Constraint::Collection(_, element)) => {
                items.iter().map(|item| part(item, element, None)).collect()
            }
            (Form::Object(entries), Constraint::Collection(_, element)) => {
                entries.iter().map(|(_, item)| part(item, element, None)).collect()
            }
            (Form::Loop(parts), Constraint::Collection(_, element)) if !parts.groups => {
                vec![part(&parts.body, element, None)]
            }
            (Form::List(items), Constraint::Tuple(types)) => {
                items.iter().zip(types).map(|(item, ty)| part(item, ty, None)).collect()
            }
            (Form::Object(entries), Constraint::Object(fields)) => {
                let converted = |(key, item): &(Expr, Expr)| {
                    let field = fields.iter().find(|field| key.as_text() == Some(field.name))?;
                    Some(part(item, &field.ty, field.default))
                };
                let edits = entries.iter().map(converted).collect::<Option<Vec<_>>>()?;
                [edits, Vec::from_iter(self.left_out(value, entries, fields))].concat()
            }
            _ => return None,
        };
        Some(Self::wrapped(&phrase::edited(value, edits), to))
    }

    /// Adds the optional attributes that an object literal does not set.
    fn left_out(
        &self,
        value: &str,
        entries: &[(Expr, Expr)],
        fields: &[Field<'_>],
    ) -> Option<Edit> {
        let is_set =
            |field: &Field<'_>| entries.iter().any(|(k, _)| k.as_text() == Some(field.name));
        let missing = fields.iter().filter(|field| !is_set(field));
        let missing: Vec<_> = missing.map(|field| self.entry(field, "null", None)).collect();
        let content = value.strip_suffix('}').filter(|_| !missing.is_empty())?.trim_end();
        let text = if value[content.len()..].contains('\n') {
            format!("\n{}\n", missing.join("\n"))
        } else {
            let comma = if content.ends_with([',', '{']) { "" } else { "," };
            format!("{comma} {} ", missing.join(", "))
        };
        Some(Edit::new(content.len()..value.len() - 1, text))
    }

    fn entry(&self, field: &Field<'_>, value: &str, known: Option<&Type>) -> String {
        let default = field.default.map(|default| self.file.source(&default.span));
        format!("{} = {}", field.name, self.or_default(value, known, &field.ty, default))
    }

    /// An attribute that an object of unknown type may not have.
    fn optional_entry(&self, field: &Field<'_>, object: &str) -> String {
        let Field { name, ty, default, .. } = field;
        let found = format!("lookup({object}, \"{name}\", null)");
        if default.is_none() && matches!(ty, Constraint::Any | Constraint::Primitive(_)) {
            return format!("{name} = {}", Self::wrapped(&found, ty));
        }
        let default = default.map_or_else(
            || "null".to_owned(),
            |default| self.or_default(self.file.source(&default.span), None, ty, None),
        );
        let given = self.computed(&format!("{}.{name}", operand(object)), &Type::Unresolved, ty);
        format!("{name} = {found} == null ? {} : {given}", operand(&default))
    }

    /// Converts a value that is not null, and whose parts do not show in its text.
    fn computed(&self, value: &str, from: &Type, to: &Constraint<'_>) -> String {
        match to {
            Constraint::Any | Constraint::Primitive(_) => Self::wrapped(value, to),
            Constraint::Collection(kind, element) => {
                let known = match typing::as_collection(from).as_ref().unwrap_or(from) {
                    Type::List(ty) | Type::Set(ty) | Type::Map(ty) => Type::clone(ty),
                    _ => Type::Unresolved,
                };
                let (items, item) =
                    (closed(value), self.or_default("item", Some(&known), element, None));
                let items = match *kind {
                    _ if item == "item" => value.to_owned(),
                    "map" => format!("{{ for key, item in {items} : key => {item} }}"),
                    _ => format!("[for item in {items} : {item}]"),
                };
                Self::wrapped(&items, to)
            }
            Constraint::Tuple(types) => {
                let item = |(at, ty)| {
                    self.or_default(&format!("{}[{at}]", operand(value)), None, ty, None)
                };
                format!("[{}]", types.iter().enumerate().map(item).collect::<Vec<_>>().join(", "))
            }
            Constraint::Object(fields) => {
                let entry = |field: &Field<'_>| {
                    let attribute = format!("{}.{}", operand(value), field.name);
                    let (value, ty) = match from {
                        Type::Object(own) => match own.get(field.name) {
                            Some(own) => (attribute, &own.ty),
                            None => ("null".to_owned(), &Type::Any),
                        },
                        _ if field.is_optional => return self.optional_entry(field, value),
                        _ => (attribute, &Type::Unresolved),
                    };
                    self.entry(field, &value, Some(ty))
                };
                format!("{{\n{}\n}}", fields.iter().map(entry).collect::<Vec<_>>().join("\n"))
            }
        }
    }
}
