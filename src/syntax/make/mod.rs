//! The one place that builds code.
//!
//! A [`Fragment`] is an expression in the native syntax that knows how tightly it binds, so it gets
//! parentheses exactly where it needs them. [`SourceText`] cuts fragments out of a file of either
//! syntax, and [`Edits`] puts text back. Nothing here is indented: that is for [`super::layout`].

mod edits;
mod fragment;
mod source;
#[cfg(test)]
mod tests;

use std::fmt::Display;

pub(crate) use self::edits::{Edits, with_newline};
pub(crate) use self::fragment::{Fragment, Precedence};
pub(crate) use self::source::SourceText;
use super::expr::BinaryOperator;
use crate::address::Quoted;

/// A list, an object or a `for` expression that is longer than this is broken into lines.
const ONE_LINE: usize = 80;

/// A keyword, a whole number, or a name such as `local.tags`.
pub(crate) fn name(name: impl Display) -> Fragment {
    Fragment::term(name.to_string())
}

pub(crate) fn null() -> Fragment {
    name("null")
}

pub(crate) fn string(text: &str) -> Fragment {
    name(Quoted(text))
}

/// A part of a quoted template.
pub(crate) enum TemplatePart<'a> {
    Text(&'a str),
    Value(&'a Fragment),
}

/// `"${a}-b"`.
pub(crate) fn template<'a>(pieces: impl IntoIterator<Item = TemplatePart<'a>>) -> Fragment {
    let mut content = String::new();
    for piece in pieces {
        match piece {
            TemplatePart::Text(text) => content += &escaped(text),
            TemplatePart::Value(value) => {
                // `$${` would be an escape.
                if content.ends_with('$') {
                    content.pop();
                    content += r#"${"$"}"#;
                }
                content.extend(["${", &value.to_string(), "}"]);
            }
        }
    }
    Fragment::term(format!("\"{content}\""))
}

/// Text as it stands between quotes.
fn escaped(text: &str) -> String {
    let quoted = Quoted(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

pub(crate) fn call<'a>(
    function: &str,
    arguments: impl IntoIterator<Item = &'a Fragment>,
) -> Fragment {
    let arguments: Vec<_> = arguments.into_iter().map(Fragment::to_string).collect();
    Fragment::term(format!("{function}({})", arguments.join(", ")))
}

/// A call with a line for each argument.
pub(crate) fn tall_call(function: &str, arguments: &[Fragment]) -> Fragment {
    let lines: String = arguments.iter().flat_map(|own| [own.to_string(), ",\n".into()]).collect();
    Fragment::term(format!("{function}(\n{lines})"))
}

pub(crate) fn list<'a>(items: impl IntoIterator<Item = &'a Fragment>) -> Fragment {
    let items: Vec<_> = items.into_iter().map(Fragment::to_string).collect();
    let line = items.join(", ");
    Fragment::term(if fits_on_a_line(&line) {
        format!("[{line}]")
    } else {
        format!("[\n{},\n]", items.join(",\n"))
    })
}

/// An object, on one line if it is short.
pub(crate) fn object<'a>(entries: impl IntoIterator<Item = (&'a str, &'a Fragment)>) -> Fragment {
    let entries: Vec<_> = entries.into_iter().collect();
    let line: Vec<_> = entries.iter().map(|(key, value)| entry(key, value)).collect();
    match line.join(", ") {
        line if !line.is_empty() && fits_on_a_line(&line) => {
            Fragment::term(format!("{{ {line} }}"))
        }
        _ => tall_object(entries),
    }
}

/// An object with a line for each entry.
pub(crate) fn tall_object<'a>(
    entries: impl IntoIterator<Item = (&'a str, &'a Fragment)>,
) -> Fragment {
    let lines: String = entries.into_iter().map(|(key, value)| entry(key, value) + "\n").collect();
    Fragment::term(if lines.is_empty() { "{}".into() } else { format!("{{\n{lines}}}") })
}

fn entry(key: &str, value: &Fragment) -> String {
    argument(&object_key(key), value)
}

/// The key of an object's entry, in quotes only if it needs them.
pub(crate) fn object_key(key: &str) -> String {
    // As the first key, `for` would start a loop.
    let is_plain = is_identifier(key) && !matches!(key, "for" | "null" | "true" | "false");
    if is_plain { key.to_owned() } else { Quoted(key).to_string() }
}

pub(crate) fn is_identifier(text: &str) -> bool {
    let mut chars = text.chars();
    chars.next().is_some_and(|first| first == '_' || unicode_ident::is_xid_start(first))
        && chars.all(|c| c == '-' || unicode_ident::is_xid_continue(c))
}

pub(crate) fn not(operand: &Fragment) -> Fragment {
    Fragment::new(format!("!{}", operand.at(Precedence::Splat)), Precedence::Unary)
}

pub(crate) fn binary(left: &Fragment, operator: BinaryOperator, right: &Fragment) -> Fragment {
    let own = Precedence::of_operator(operator);
    let (left, right) = (left.at(own), right.at(own.next()));
    Fragment::new(format!("{left} {} {right}", operator.as_str()), own)
}

pub(crate) fn conditional(condition: &Fragment, then: &Fragment, otherwise: &Fragment) -> Fragment {
    let [condition, then, otherwise] = [condition, then, otherwise].map(|x| x.at(Precedence::Or));
    Fragment::new(format!("{condition} ? {then} : {otherwise}"), Precedence::Conditional)
}

/// `for NAMES in COLLECTION : … if FILTER`.
pub(crate) struct For<'a> {
    names: &'a str,
    collection: &'a Fragment,
    filter: Option<&'a Fragment>,
}

impl<'a> For<'a> {
    /// `names` is `item`, or `key, item`.
    pub(crate) fn new(names: &'a str, collection: &'a Fragment) -> Self {
        Self { names, collection, filter: None }
    }

    pub(crate) fn filter(self, filter: impl Into<Option<&'a Fragment>>) -> Self {
        Self { filter: filter.into(), ..self }
    }

    pub(crate) fn list(&self, item: &Fragment) -> Fragment {
        let inside = self.around(&item.to_string());
        let gap = if fits_on_a_line(&inside) { "" } else { "\n" };
        Fragment::term(format!("[{gap}{inside}{gap}]"))
    }

    /// For the middle of a line that exists, where line breaks would be hard to follow.
    pub(crate) fn list_in_line(&self, item: &Fragment) -> Fragment {
        Fragment::term(format!("[{}]", self.around(&item.to_string())))
    }

    pub(crate) fn object(&self, key: &Fragment, value: &Fragment) -> Fragment {
        let inside = self.around(&format!("{} => {value}", key.at(Precedence::Or)));
        let gap = if fits_on_a_line(&inside) { " " } else { "\n" };
        Fragment::term(format!("{{{gap}{inside}{gap}}}"))
    }

    fn around(&self, body: &str) -> String {
        let after = |keyword: &str, text: String| {
            format!(" {keyword}{}{text}", if hugs(keyword, &text) { "" } else { " " })
        };
        let collection = after("in", self.collection.at(Precedence::Or).to_string());
        let filter = self.filter.map(|filter| after("if", filter.to_string()));
        format!("for {}{collection} : {body}{}", self.names, filter.unwrap_or_default())
    }
}

/// Whether `fmt` leaves no space between a keyword and what follows it, as in `in(a ? b : c)`.
fn hugs(keyword: &str, text: &str) -> bool {
    text.starts_with('(') || (keyword == "if" && text.starts_with('['))
}

fn fits_on_a_line(text: &str) -> bool {
    text.len() <= ONE_LINE && !text.contains('\n')
}

/// An expression as a whole value of a JSON file: `"${…}"`.
pub(crate) fn json_template(expression: &impl Display) -> String {
    serde_json::Value::from(format!("${{{expression}}}")).to_string()
}

/// `name = value`, with nothing after it on its line.
pub(crate) fn argument(name: &str, value: &Fragment) -> String {
    format!("{name} = {}", value.text())
}

/// A block, with a blank line between the paragraphs that are not empty.
pub(crate) fn block(
    keyword: &str,
    labels: &[&str],
    paragraphs: impl IntoIterator<Item = impl AsRef<str>>,
) -> String {
    let labels: String =
        labels.iter().flat_map(|label| [" ".into(), Quoted(label).to_string()]).collect();
    let paragraphs: Vec<_> = paragraphs.into_iter().collect();
    let body: Vec<_> = paragraphs.iter().map(AsRef::as_ref).filter(|p| !p.is_empty()).collect();
    match body.join("\n\n") {
        body if body.is_empty() => format!("{keyword}{labels} {{}}"),
        body => format!("{keyword}{labels} {{\n{body}\n}}"),
    }
}
