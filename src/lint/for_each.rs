//! The rules on `for_each`.

use crate::address::Kind;
use crate::diagnostic::{Code, Diagnostic};
use crate::semantic::eval::{Evaluator, Inputs, KnownAfterApply};
use crate::semantic::{CollectionKind, Config, Module};
use crate::syntax::File;
use crate::syntax::expr::{Expr, Form, Loop};

pub(super) fn check(config: &Config) -> Vec<Diagnostic> {
    let module = &config.module;
    let evaluator = Evaluator::new(config).with_inputs(Inputs::unknown());
    let awaited =
        |keys| evaluator.evaluate(keys, &[]).awaited_by_keys().filter(KnownAfterApply::is_certain);
    let mut findings = Vec::new();
    for block in module.declarations() {
        let has_objects = matches!(block.name.kind, Kind::Managed | Kind::Module);
        let Some((file, attribute)) = block.body.attribute("for_each") else { continue };
        let collection = &attribute.value;
        if module.collection_kind(collection) == Some(CollectionKind::List) {
            let message =
                format!("{} gives for_each a list, which takes only a map or a set", block.name);
            let help =
                "wrap strings in toset(...); key objects with { for x in LIST : x.name => x }";
            findings.push(
                Diagnostic::new(Code::ForEachList, message)
                    .at(block.locate_repetition())
                    .help(help),
            );
        } else if let Some(attribute) = awaited(collection) {
            let message = format!(
                "the keys of {} come from {attribute}, which is known only after apply",
                block.name
            );
            let help = "make keys from names in the configuration; the values may be unknown";
            findings.push(
                Diagnostic::new(Code::ForEachUnknownKeys, message)
                    .at(block.locate_repetition())
                    .help(help),
            );
        } else if let Some((file, key)) =
            index_key(module, (file, collection), 0).filter(|_| has_objects)
        {
            let message = format!(
                "the keys of {} are made from an index, so they shift shape count",
                block.name
            );
            let help = "make keys from the items themselves, then run `tfmoved generate`";
            findings.push(
                Diagnostic::new(Code::ForEachIndexKeys, message)
                    .at(file.locate(key.span.clone()))
                    .help(help),
            );
        }
    }
    findings
}

/// The expression that makes keys from positions in a list.
fn index_key<'m>(
    module: &'m Module,
    (file, expr): (&'m File, &'m Expr),
    depth: usize,
) -> Option<(&'m File, &'m Expr)> {
    const MAX_DEPTH: usize = 8;
    let (file, expr) = Some(module.resolve(file, expr)).filter(|_| depth < MAX_DEPTH)?;
    let is_positions = |list: &Expr| {
        module
            .resolve(file, list)
            .1
            .call("range")
            .and_then(<[_]>::last)
            .is_some_and(|limit| module.resolve(file, limit).1.call("length").is_some())
    };
    let position = |parts: &'m Loop| {
        if is_positions(&parts.collection) {
            return Some(parts.value_name.as_str());
        }
        parts
            .key_name
            .as_deref()
            .filter(|_| module.collection_kind(&parts.collection) == Some(CollectionKind::List))
    };
    match &expr.form {
        Form::Loop(parts) => {
            let key = parts.new_key.as_ref().unwrap_or(&parts.body);
            shows(key, position(parts)?).then_some((file, key))
        }
        Form::Conditional(parts) => {
            parts[1..].iter().find_map(|part| index_key(module, (file, part), depth + 1))
        }
        Form::Call(name, arguments)
            if name == "zipmap" && arguments.first().is_some_and(is_positions) =>
        {
            Some((file, expr))
        }
        Form::Call(name, arguments) if name == "zipmap" => {
            index_key(module, (file, arguments.first()?), depth + 1)
        }
        Form::Call(name, arguments) if ["toset", "tomap", "merge"].contains(&name.as_str()) => {
            arguments.iter().find_map(|argument| index_key(module, (file, argument), depth + 1))
        }
        _ => None,
    }
}

/// Whether a variable's value always ends up in the result, rather than picking an element or
/// standing in as a fallback.
fn shows(expr: &Expr, variable: &str) -> bool {
    match &expr.form {
        Form::Variable(name) => name == variable,
        Form::Call(name, arguments)
            if ["element", "lookup", "try", "coalesce"].contains(&name.as_str()) =>
        {
            arguments.first().is_some_and(|first| shows(first, variable))
        }
        Form::Traversal(..) | Form::Conditional(_) | Form::Loop(_) => false,
        _ => expr.children().into_iter().any(|child| shows(child, variable)),
    }
}
