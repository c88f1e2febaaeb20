//! Expressions as text: putting one inside another without changing what either means.

use std::ops::Range;

use indexmap::IndexSet;

use crate::address::{Kind, Quoted};
use crate::edit::{Edit, splice};
use crate::refactor::Refusal;
use crate::semantic::{Reference, Role, Usage};
use crate::syntax::expr::{By, Expr, Form};
use crate::syntax::{File, parse};

/// Reads an expression that was cut out or put together, whose heredoc may lack its line end.
pub(crate) fn read(text: &str) -> Option<Expr> {
    parse::expression(text).or_else(|| parse::expression(&format!("{text}\n")))
}

/// A constant or a type in the native syntax, whichever syntax its file has.
pub(crate) fn native(file: &File, expr: &Expr) -> String {
    let source = file.source(&expr.span);
    match expr.as_text() {
        _ if !file.is_json() => source.to_owned(),
        Some(text) => Quoted(text).to_string(),
        None => source.replace(r#"\""#, "\""),
    }
}

/// An expression that more may follow on the same line, which a heredoc does not allow.
pub(crate) fn closed(text: &str) -> String {
    if text.starts_with("<<") { format!("{text}\n") } else { text.to_owned() }
}

pub(crate) fn call(function: &str, argument: &str) -> String {
    format!("{function}({})", closed(argument))
}

/// An expression that an attribute, an index or an operator may follow.
pub(crate) fn operand(text: &str) -> String {
    let is_tight = |expr: Expr| match &expr.form {
        Form::Traversal(_, accesses) => {
            accesses.iter().all(|access| !matches!(access.by, By::Splat | By::LegacySplat))
        }
        _ => !is_operation(&expr) && !text.starts_with("<<"),
    };
    if read(text).is_some_and(is_tight) { text.to_owned() } else { call("", text) }
}

fn is_operation(expr: &Expr) -> bool {
    matches!(expr.form, Form::Unary(..) | Form::Binary(..) | Form::Conditional(_))
}

/// Text with some of its parts replaced. Parts that overlap leave it as it is.
pub(crate) fn edited(text: &str, edits: impl IntoIterator<Item = Edit>) -> String {
    splice(text, 0..text.len(), edits.into_iter().collect()).unwrap_or_else(|_| text.to_owned())
}

/// Puts an expression in the place of `span`, with which a reference starts.
pub(crate) fn substitute(
    usage: &Usage<'_>,
    span: Range<usize>,
    text: &str,
) -> Result<Edit, Refusal> {
    check_unshadowed(usage, text)?;
    if usage.role == Role::DependsOn {
        return Ok(replace_entry(usage, &dependencies_of(text)));
    }
    let is_whole = span == usage.reference.expr.span;
    if let Some(merged) = merge_into_template(usage, text).filter(|_| is_whole) {
        return Ok(merged);
    }
    let is_operand = usage.scope.ancestors.last().is_some_and(|parent| is_operation(parent));
    let is_loose = !is_whole || is_operand && read(text).is_some_and(|expr| is_operation(&expr));
    Ok(Edit::new(span, if is_loose { operand(text) } else { text.to_owned() }))
}

/// Refuses text that a loop around the usage would give another meaning.
pub(crate) fn check_unshadowed(usage: &Usage<'_>, text: &str) -> Result<(), Refusal> {
    let Some(expr) = read(text) else { return Ok(()) };
    let mut roots = Reference::all_in(&expr).into_iter().filter_map(|found| found.expr.root());
    let Some(root) = roots.find(|root| usage.scope.binds(root)) else { return Ok(()) };
    let reason =
        Refusal::reason(format!("a loop here calls its element `{root}`, which hides {text}"));
    let location = usage.file.locate(usage.reference.span());
    Err(reason.at(location).help("give the element another name first").into())
}

/// `"${var.name}-db"` becomes `"shop-db"`, and not `"${"shop"}-db"`.
fn merge_into_template(usage: &Usage<'_>, text: &str) -> Option<Edit> {
    let Range { start, end } = usage.reference.expr.span;
    let (file, content) = (usage.file, text.strip_prefix('"')?.strip_suffix('"')?);
    let is_string = match read(text)?.form {
        Form::Text(_) => true,
        Form::Template(parts) => parts.len() > 1,
        _ => false,
    };
    let is_part = matches!(usage.scope.ancestors.last()?.form, Form::Template(_));
    let before = file.text[..start].strip_suffix("${")?;
    // Escapes differ in heredocs and JSON, and the others could join into a new `${`.
    let is_plain = !content.contains(['\\', '"', '~'])
        && !content.ends_with(['$', '%'])
        && !before.ends_with(['$', '%'])
        && content.trim() == content
        && !content.is_empty();
    let fits = is_string && is_part && is_plain && file.text[end..].starts_with('}');
    fits.then(|| Edit::new(before.len()..end + 1, content))
}

/// What waiting for an expression comes to, as entries of `depends_on`.
fn dependencies_of(text: &str) -> Vec<String> {
    let Some(expr) = read(text) else { return Vec::new() };
    let entry = |reference: Reference<'_>| {
        let is_call = reference.block().is_some_and(|name| name.kind == Kind::Module);
        Some(match reference.rest.first().and_then(|access| access.attribute()) {
            Some(output) if is_call => format!("{}.{output}", reference.definition()?),
            _ => reference.definition()?.to_string(),
        })
    };
    let entries: IndexSet<_> = Reference::all_in(&expr).into_iter().filter_map(entry).collect();
    entries.into_iter().collect()
}

/// Puts any number of addresses in the place of one entry of `depends_on`.
pub(crate) fn replace_entry(usage: &Usage<'_>, entries: &[String]) -> Edit {
    let (text, Range { start, end }) = (&usage.file.text, usage.reference.expr.span.clone());
    let quote = if usage.file.is_json() { "\"" } else { "" };
    let (start, end) = (start - quote.len(), end + quote.len());
    if entries.is_empty() {
        let rest = text[end..].trim_start().strip_prefix(',').map(|r| r.trim_start_matches(' '));
        return Edit::new(start..rest.map_or(end, |rest| text.len() - rest.len()), "");
    }
    let starts_line = text[..start].trim_end_matches([' ', '\t']).ends_with('\n');
    let separator = if starts_line && quote.is_empty() { ",\n" } else { ", " };
    let separator = format!("{quote}{separator}{quote}");
    Edit::new(start..end, format!("{quote}{}{quote}", entries.join(&separator)))
}
