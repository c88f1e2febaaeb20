//! The ways to make keys of a list's items, best first.

use super::probe::Reading;
use crate::json::{Node, Shape};
use crate::refactor::convert::family::KeyForm;
use crate::refactor::convert::select::Group;
use crate::syntax::expr::{Expr, Form};

/// Fields that name their object, best first.
const NAMES: [&str; 5] = ["name", "key", "slug", "identifier", "id"];
/// Words in the name of a field that tends to last, best first.
const LASTING: [&str; 11] =
    ["name", "domain", "host", "email", "user", "path", "cidr", "zone", "az", "region", "port"];
/// Words in the name of a field that gets edited, which would make its object a new one.
#[rustfmt::skip]
const VOLATILE: [&str; 12] = [
    "description", "comment", "size", "type", "class", "version", "image", "ami", "count", "ttl",
    "password", "value",
];

pub(super) fn candidates(group: &Group<'_>, readings: &[Reading<'_>]) -> Vec<KeyForm> {
    let items: Vec<_> = readings.iter().flat_map(Reading::items).collect();
    let all = |test: &dyn Fn(Shape<'_>) -> bool| {
        items.iter().all(|item| item.unknown.is_true() || test(item.value.shape()))
    };
    let custom = |text: &str| text.parse().ok().map(KeyForm::Custom);
    let Some(first) = items.first() else { return declared_form(group).into_iter().collect() };
    if all(&|shape| matches!(shape, Shape::Text(_) | Shape::Null)) {
        return vec![KeyForm::Strings];
    }
    if all(&|shape| matches!(shape, Shape::Literal(number) if number.parse::<f64>().is_ok())) {
        return vec![KeyForm::Numbers];
    }
    if all(&|shape| matches!(shape, Shape::Text(_) | Shape::Literal(_))) {
        return custom("item").into_iter().collect();
    }
    let mut fields = Vec::new();
    first.value.each_member(|name, value| {
        let is_text = matches!(value.shape(), Shape::Text(_));
        fields.extend(rank(name, value).map(|rank| (rank, name.to_owned(), is_text)));
    });
    fields.sort();
    let form = |(_, name, is_text): (_, String, bool)| {
        if is_text { Some(KeyForm::Field(name)) } else { custom(&format!("item.{name}")) }
    };
    fields.into_iter().filter_map(form).collect()
}

/// How good a key a field makes, lowest best, if it makes one at all.
fn rank(name: &str, value: Node<'_>) -> Option<usize> {
    value.scalar().and(hcl_edit::Ident::try_new(name).ok())?;
    let name = name.to_lowercase();
    let has = |word: &&str| {
        name.split(['_', '-']).any(|part| part == *word)
            || (*word == "name" && name.ends_with(word))
    };
    match (NAMES.iter().position(|word| *word == name), LASTING.iter().position(has)) {
        (Some(rank), _) => Some(rank),
        _ if VOLATILE.iter().any(has) => None,
        (_, Some(rank)) => Some(NAMES.len() + rank),
        _ => matches!(value.shape(), Shape::Text(_)).then_some(usize::MAX),
    }
}

/// For an empty list, what the variable's type says.
fn declared_form(group: &Group<'_>) -> Option<KeyForm> {
    let (file, list) = group.list();
    let variable = group.module.variable(group.module.resolve(file, list).1.exactly("var")?)?;
    let element = variable.value("type")?.call("list")?.first()?;
    match (element.root(), element.call("object")) {
        (Some("string"), _) => Some(KeyForm::Strings),
        (Some("number"), _) => Some(KeyForm::Numbers),
        (_, Some([Expr { form: Form::Object(fields), .. }])) => {
            let is_name = |(name, kind): &(Expr, Expr)| {
                name.as_text() == Some("name") && kind.root() == Some("string")
            };
            fields.iter().any(is_name).then(|| KeyForm::Field("name".into()))
        }
        _ => None,
    }
}
