//! What the code alone says of a value, whatever the variables are: its type, and whether it is
//! sensitive. No provider's schema is at hand, so most attributes have no known type.

use std::sync::Arc;

use crate::address::{Kind, Name};
use crate::refactor::text::object_key;
use crate::semantic::eval::{Evaluator, Inputs, Type};
use crate::semantic::{Config, Definition, Module, Reference, Usage};
use crate::syntax::expr::{Access, Expr, Form};

pub(crate) struct Types<'c> {
    pub module: &'c Module,
    evaluator: Evaluator<'c>,
    /// The block whose `each` and `count` are meant.
    block: Arc<Name>,
}

impl<'c> Types<'c> {
    pub(crate) fn new(config: &'c Config, block: &Arc<Name>) -> Self {
        let evaluator = Evaluator::new(config).with_inputs(Inputs::unknown());
        Self { module: &config.module, evaluator, block: block.clone() }
    }

    /// A splat of strings counts as a tuple of one, since its length is not known.
    pub(crate) fn of(&self, expr: &Expr) -> Type {
        let declared = |found: &Reference<'_>| self.module.declaration(found.block()?);
        let read = Reference::of(expr.bare()).filter(|found| {
            declared(found).zip(found.attribute()).is_some_and(|(block, attribute)| {
                is_string(block.name, attribute)
                    && found.rest.len() == 1 + usize::from(block.repetition().is_some())
            })
        });
        match read {
            Some(found) if Access::split_splat(found.rest).is_some() => {
                Type::Tuple([Type::String].into())
            }
            Some(_) => Type::String,
            None => Type::of(&self.evaluator.evaluate_in(expr, &super::path_of(&self.block))),
        }
    }
}

/// A type as a constraint that leaves its values as they are. A tuple is not worth spelling.
pub(crate) fn constraint(ty: &Type) -> Option<String> {
    Some(match ty {
        Type::String => "string".into(),
        Type::Number => "number".into(),
        Type::Bool => "bool".into(),
        Type::List(element) => format!("list({})", constraint(element)?),
        Type::Set(element) => format!("set({})", constraint(element)?),
        Type::Map(element) => format!("map({})", constraint(element)?),
        Type::Object(fields) if !fields.is_empty() => {
            let line = |(name, ty)| Some(format!("{name} = {}\n", constraint(ty)?));
            let is_plain = fields.keys().all(|name| object_key(name) == **name);
            let lines = fields.iter().map(|(name, field)| line((name, &field.ty)));
            format!("object({{\n{}}})", lines.collect::<Option<String>>().filter(|_| is_plain)?)
        }
        _ => return None,
    })
}

/// The list or map that a tuple or an object with one kind of element could be.
pub(crate) fn as_collection(ty: &Type) -> Option<Type> {
    let common = |types: Vec<&Type>| {
        let first = types.first().filter(|first| first.is_primitive())?;
        types.iter().all(|ty| ty == first).then(|| Type::clone(first).into())
    };
    match ty {
        Type::Tuple(items) => common(items.iter().collect()).map(Type::List),
        Type::Object(fields) => common(fields.values().map(|f| &f.ty).collect()).map(Type::Map),
        _ => None,
    }
}

/// Whether a usage cannot tell a tuple from a list, or an object from a map.
pub(crate) fn takes_any_collection(usage: &Usage<'_>) -> bool {
    const BLIND: [&str; 7] = ["element", "length", "join", "toset", "contains", "keys", "compact"];
    let is_blind = usage.enclosing().next().is_some_and(|(around, part)| match &around.form {
        Form::Call(function, _) => BLIND.contains(&function.as_str()),
        Form::Loop(parts) => parts.collection.span == part.span,
        _ => false,
    });
    is_blind || goes_to_a_schema(usage)
}

/// Whether a value goes straight to a provider, which converts it to the type of its schema.
pub(crate) fn goes_to_a_schema(usage: &Usage<'_>) -> bool {
    let takes_any_type = |type_name: &str| {
        matches!(type_name, "terraform_data" | "kubernetes_manifest")
            || type_name.starts_with("azapi_")
    };
    let passes_on = |around: &&Expr| match &around.form {
        Form::Call(function, _) => matches!(function.as_str(), "merge" | "concat"),
        _ => matches!(around.form, Form::List(_) | Form::Object(_) | Form::Parenthesized(_)),
    };
    let owner = usage.owner();
    matches!(owner.keyword.as_str(), "resource" | "data")
        && owner.labels.first().is_some_and(|type_name| !takes_any_type(type_name))
        && !matches!(usage.attribute.name.as_str(), "count" | "for_each")
        && usage.scope.ancestors.iter().all(passes_on)
}

/// Whether an attribute is a string, by the conventions that providers share.
pub(crate) fn is_string(block: &Name, attribute: &str) -> bool {
    const NAMES: [&str; 6] = ["id", "arn", "name", "self_link", "cidr_block", "location"];
    block.kind != Kind::Module
        && (NAMES.contains(&attribute)
            || attribute.ends_with("_arn")
            || is_secret(block, attribute))
}

/// Whether the provider marks an attribute. The engine carries the marks of all others along
/// unasked, while marking one that it does not mark would break what uses it.
pub(crate) fn is_secret(block: &Name, attribute: &str) -> bool {
    match &*block.type_name {
        "random_password" => matches!(attribute, "result" | "bcrypt_hash"),
        "random_bytes" => matches!(attribute, "base64" | "hex"),
        "tls_private_key" => attribute.starts_with("private_key_"),
        "aws_iam_access_key" => attribute == "secret",
        "aws_secretsmanager_secret_version" => attribute == "secret_string",
        _ => false,
    }
}

/// Whether a value is sure to be sensitive as a whole.
pub(crate) fn is_sensitive(module: &Module, expr: &Expr) -> bool {
    let is_marked = |expr: &Expr| {
        expr.call("sensitive").is_some()
            || Reference::of(expr.bare()).is_some_and(|found| match found.definition() {
                Some(Definition::Variable(name)) => module.is_sensitive(name),
                Some(Definition::Block(name)) if Access::split_splat(found.rest).is_none() => {
                    found.attribute().is_some_and(|attribute| is_secret(name, attribute))
                }
                _ => false,
            })
    };
    let expr = expr.exactly("local").and_then(|name| module.local(name)).unwrap_or(expr);
    match &expr.bare().form {
        Form::Template(parts) => parts.iter().any(is_marked),
        _ => is_marked(expr),
    }
}

/// Whether anything that a value is made from is ephemeral.
pub(crate) fn is_ephemeral(module: &Module, expr: &Expr) -> bool {
    module.sources(expr).iter().any(|source| match source.definition() {
        Some(Definition::Block(name)) => name.kind == Kind::Ephemeral,
        Some(Definition::Variable(name)) => {
            module.variable(name).is_some_and(|variable| is_on(variable.value("ephemeral")))
        }
        _ => false,
    })
}

/// Whether a flag such as `sensitive` is set.
pub(crate) fn is_on(flag: Option<&Expr>) -> bool {
    flag.is_some_and(|flag| !matches!(flag.form, Form::Bool(false)))
}
