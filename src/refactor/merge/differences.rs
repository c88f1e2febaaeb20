//! The smallest parts in which the values of one argument differ, as far as those have names.

use crate::edit::{Edit, splice};
use crate::syntax::expr::{Expr, Form};
use crate::syntax::parse;

/// One place in each of the values.
pub(super) struct DifferingPart<'e> {
    /// The argument, and the keys of the objects that lead there.
    pub names: Vec<&'e str>,
    pub values: Vec<&'e Expr>,
}

/// Whether two expressions say the same, whatever the order of an object's entries.
pub(super) fn same(a: &Expr, b: &Expr) -> bool {
    differences("", vec![a, b]).is_empty()
}

pub(super) fn differences<'e>(name: &'e str, values: Vec<&'e Expr>) -> Vec<DifferingPart<'e>> {
    let names = vec![name];
    inside(&names, &values).unwrap_or_else(|| vec![DifferingPart { names, values }])
}

/// `None` if the values differ as a whole.
fn inside<'e>(names: &[&'e str], values: &[&'e Expr]) -> Option<Vec<DifferingPart<'e>>> {
    let first = *values.first()?;
    if values.iter().all(|value| value.same_as(first)) {
        return Some(Vec::new());
    }
    let mut found = Vec::new();
    if let Form::Object(entries) = &first.form {
        for (key, _) in entries {
            let values = values.iter().map(|value| member(value, key, entries.len()));
            let (names, values) =
                ([names, &[key.as_text()?]].concat(), values.collect::<Option<Vec<_>>>()?);
            found.extend(
                inside(&names, &values).unwrap_or_else(|| vec![DifferingPart { names, values }]),
            );
        }
        return (!entries.is_empty()).then_some(found);
    }
    let (function, own) = parts(first)?;
    let others = values.iter().map(|value| parts(value).filter(|it| it.0 == function));
    let others: Vec<_> = others.collect::<Option<_>>()?;
    if others.iter().any(|(_, parts)| parts.len() != own.len()) {
        return None;
    }
    for at in 0..own.len() {
        found.extend(inside(
            names,
            &others.iter().map(|(_, parts)| &parts[at]).collect::<Vec<_>>(),
        )?);
    }
    Some(found)
}

fn member<'e>(object: &'e Expr, key: &Expr, count: usize) -> Option<&'e Expr> {
    let Form::Object(entries) = &object.form else { return None };
    let (_, value) = entries.iter().find(|(own, _)| own.same_as(key))?;
    (entries.len() == count).then_some(value)
}

/// The items of a list, or a function and its arguments. The map evaluates all that it holds, so
/// nothing is taken out of a function that catches errors or allows its arguments secrets.
fn parts(expr: &Expr) -> Option<(Option<&str>, &[Expr])> {
    match &expr.form {
        Form::List(items) => Some((None, items)),
        Form::Call(name, _) if matches!(name.as_str(), "try" | "can" | "ephemeralasnull") => None,
        Form::Call(name, arguments) => Some((Some(name), arguments)),
        _ => None,
    }
}

/// The one expression of `each.key` that gives each of these strings from its key, if there is one.
pub(super) fn in_terms_of_key<'t>(
    strings: impl IntoIterator<Item = (&'t str, &'t str)>,
) -> Option<String> {
    let mut texts = strings.into_iter().map(|(source, key)| generalised(source, key));
    let first = texts.next()??;
    texts.all(|text| text.as_ref() == Some(&first)).then_some(first)
}

/// A quoted string with `each.key` wherever it has the key as a word.
fn generalised(source: &str, key: &str) -> Option<String> {
    let is_plain = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    if !source.starts_with('"') || key.is_empty() || !key.chars().all(is_plain) {
        return None;
    }
    if source.trim_matches('"') == key {
        return Some("each.key".into());
    }
    let places = source.match_indices(key).map(|(at, _)| at..at + key.len());
    let words = places.filter(|word| {
        !source[..word.start].ends_with(|c: char| c.is_alphanumeric() || r"\$%".contains(c))
            && !source[word.end..].starts_with(char::is_alphanumeric)
    });
    let edits: Vec<_> = words.map(|word| Edit::new(word, "${each.key}")).collect();
    let count = edits.len();
    let text = splice(source, 0..source.len(), edits).ok()?;
    // Inside an interpolation, the word is no text.
    let Form::Template(parts) = parse::expression(&text)?.form else { return None };
    let uses = parts.iter().filter(|part| part.exactly("each") == Some("key"));
    (uses.count() == count).then_some(text)
}
