//! Whether an expression is a list or a map, as far as its text says.

use crate::semantic::count::Source;
use crate::semantic::{Definition, Module, Reference};
use crate::syntax::expr::{Access, Expr, Form};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Collection {
    List,
    /// Or a set: what `for_each` takes.
    Map,
}

/// How far locals are followed, which also ends circular ones.
pub(super) const MAX_DEPTH: usize = 8;

pub(super) fn collection_kind(module: &Module, source: Source<'_>) -> Option<Collection> {
    kind_within(module, source, MAX_DEPTH)
}

fn kind_within(module: &Module, (file, expr): Source<'_>, depth: usize) -> Option<Collection> {
    let (file, expr) = module.resolve(file, expr);
    let inner = |part| kind_within(module, (file, part), depth.checked_sub(1)?);
    match &expr.form {
        Form::Object(_) => Some(Collection::Map),
        Form::Loop(parts) if parts.new_key.is_some() => Some(Collection::Map),
        Form::List(_) | Form::Loop(_) => Some(Collection::List),
        Form::Call(function, _) => made_by(function),
        Form::Conditional(parts) => inner(&parts[1]).filter(|&then| inner(&parts[2]) == Some(then)),
        Form::Traversal(_, accesses) if ends_in_splat(accesses) => Some(Collection::List),
        Form::Traversal(..) => {
            let reference = Reference::of(expr).filter(|reference| reference.rest.is_empty())?;
            match reference.definition()? {
                Definition::Variable(name) => {
                    let variable = module.variable(name)?;
                    let has_items = |default: &&Expr| !default.children().is_empty();
                    match variable.value("type") {
                        Some(constraint) => allowed_by(constraint),
                        None => inner(variable.value("default").filter(has_items)?),
                    }
                }
                Definition::Block(name) => {
                    let block = module.declaration(name)?;
                    let counted = block.count().map(|_| Collection::List);
                    counted.or(block.for_each().map(|_| Collection::Map))
                }
                _ => None,
            }
        }
        _ => None,
    }
}

fn made_by(function: &str) -> Option<Collection> {
    match function {
        "toset" | "tomap" | "merge" | "zipmap" => Some(Collection::Map),
        "tolist" | "concat" | "flatten" | "keys" | "values" | "split" | "distinct" | "compact"
        | "range" | "sort" | "slice" | "reverse" | "formatlist" | "cidrsubnets"
        | "coalescelist" => Some(Collection::List),
        _ => None,
    }
}

fn allowed_by(constraint: &Expr) -> Option<Collection> {
    match &constraint.form {
        Form::Call(kind, _) if kind == "list" || kind == "tuple" => Some(Collection::List),
        Form::Call(..) => Some(Collection::Map),
        _ => None,
    }
}

fn ends_in_splat(accesses: &[Access]) -> bool {
    (0..accesses.len())
        .any(|at| Access::split_splat(&accesses[at..]).is_some_and(|(_, after)| after.is_empty()))
}
