//! The rules on `count` and `for_each` themselves.

use foldhash::HashSet;

use super::timing::late_key;
use crate::address::{Kind, Name};
use crate::diagnostic::{Code, Diagnostic};
use crate::semantic::count::{Count, Source};
use crate::semantic::{Config, Declaration, Module};
use crate::syntax::display_path;
use crate::syntax::expr::{Access, Expr, Form, Loop};

pub(super) fn check(config: &Config) -> Vec<Diagnostic> {
    let module = &config.module;
    let indexed = indexed_by_count(module);
    let mut findings = Vec::new();
    for block in module.declarations() {
        let has_objects = matches!(block.name.kind, Kind::Managed | Kind::Module);
        let at = |expr: &Expr| block.file.locate(expr.span.clone());
        if let Some((count, Count::List(listed))) = block.count().zip(module.count_of(block))
            && has_objects
            && (block.uses_count_index() || indexed.contains(&**block.name))
        {
            let message = format!(
                "{} is counted over a list: removing one item shifts all after it",
                block.name
            );
            findings.push(
                Diagnostic::new(Code::CountOverList, message).at(at(count)).help(how_to_convert(
                    module,
                    block,
                    listed.list,
                )),
            );
        }
        let Some(collection) = block.for_each() else { continue };
        if is_list(module, (block.file, collection), 0) == Some(true) {
            let message =
                format!("{} gives for_each a list, which takes only a map or a set", block.name);
            let help =
                "wrap strings in toset(...); key objects with { for x in LIST : x.name => x }";
            findings
                .push(Diagnostic::new(Code::ForEachList, message).at(at(collection)).help(help));
        } else if let Some(attribute) = late_key(config, collection) {
            let message = format!(
                "the keys of {} come from {attribute}, which is known only after apply",
                block.name
            );
            let help = "make keys from names in the configuration; the values may be unknown";
            findings.push(
                Diagnostic::new(Code::ForEachUnknownKeys, message).at(at(collection)).help(help),
            );
        } else if let Some((file, key)) =
            index_key(module, (block.file, collection), 0).filter(|_| has_objects)
        {
            let message = format!(
                "the keys of {} are made from an index, so they shift like count",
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

fn how_to_convert(module: &Module, block: Declaration<'_>, list: Source<'_>) -> String {
    match display_path(&module.dir) {
        _ if is_list(module, list, 0) == Some(false) => {
            "use for_each over it, then run `tfmoved generate`".into()
        }
        dir if dir.is_empty() => format!("run `tfmoved convert {}`", block.name),
        dir => format!(
            "run `tfmoved convert {}` in {dir}, or `tfmoved convert --all` in the root that calls it",
            block.name
        ),
    }
}

/// The blocks that some other counted block reads by its own index.
fn indexed_by_count(module: &Module) -> HashSet<Name> {
    let users =
        module.declarations().filter(|block| block.count().is_some() && block.uses_count_index());
    let references =
        users.flat_map(|block| block.block.body.expressions()).flat_map(Expr::references);
    references.filter_map(|reference| Some((*reference.declared_name()?.0).clone())).collect()
}

/// How far locals are followed, which also ends circular ones.
const MAX_DEPTH: usize = 8;

/// `Some(false)` for a map or set, and `None` if the text does not say.
fn is_list(module: &Module, (file, expr): Source<'_>, depth: usize) -> Option<bool> {
    const MAKE_LISTS: [&str; 15] = [
        "tolist",
        "concat",
        "flatten",
        "keys",
        "values",
        "split",
        "distinct",
        "compact",
        "range",
        "sort",
        "slice",
        "reverse",
        "formatlist",
        "cidrsubnets",
        "coalescelist",
    ];
    let (file, expr) = Some(module.resolve(file, expr)).filter(|_| depth < MAX_DEPTH)?;
    match &expr.form {
        Form::List(_) => Some(true),
        Form::Object(_) => Some(false),
        Form::Loop(parts) => Some(parts.new_key.is_none()),
        Form::Call(name, _) if ["toset", "tomap", "merge", "zipmap"].contains(&name.as_str()) => {
            Some(false)
        }
        Form::Call(name, _) => MAKE_LISTS.contains(&name.as_str()).then_some(true),
        Form::Conditional(parts) => {
            let [then, otherwise] =
                [&parts[1], &parts[2]].map(|part| is_list(module, (file, part), depth + 1));
            then.filter(|_| then == otherwise)
        }
        Form::Traversal(_, accesses) => {
            if let Some(variable) = expr.exactly("var").and_then(|name| module.variable(name)) {
                return match variable.value("type").map(|kind| &kind.form) {
                    Some(Form::Call(kind, _)) => Some(kind == "list" || kind == "tuple"),
                    Some(_) => None,
                    None => variable
                        .value("default")
                        .filter(|default| !default.children().is_empty())
                        .and_then(|d| is_list(module, (file, d), depth + 1)),
                };
            }
            let whole = expr
                .declared_name()
                .filter(|(_, rest)| rest.is_empty())
                .and_then(|(name, _)| module.declaration(&name));
            let ends_in_splat = (0..accesses.len()).any(|at| {
                Access::split_splat(&accesses[at..]).is_some_and(|(_, after)| after.is_empty())
            });
            whole
                .and_then(|block| block.repetition().map(|_| block.count().is_some()))
                .or(ends_in_splat.then_some(true))
        }
        _ => None,
    }
}

/// The expression that makes keys from positions in a list.
fn index_key<'m>(module: &'m Module, (file, expr): Source<'m>, depth: usize) -> Option<Source<'m>> {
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
            .filter(|_| is_list(module, (file, &parts.collection), 0) == Some(true))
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
