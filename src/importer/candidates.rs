//! What an object offers as an import id, the likeliest first.

use std::fmt;

use super::ImportId;
use super::template::{Template, TemplatePart, value_at};
use crate::address::Quoted;
use crate::json::{Node, Shape};
use crate::plan::Change;

/// A way to get an id from an object. A recipe that works for an object works for its siblings.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Recipe {
    Identity,
    Template(Template),
}

impl Recipe {
    pub(super) fn follow(&self, object: &Change) -> Option<ImportId> {
        match self {
            Self::Template(template) => template.fill(object.before()).ok().map(ImportId::Text),
            Self::Identity => identity(object.before_identity()).map(ImportId::Identity),
        }
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Identity => f.write_str("its identity"),
            Self::Template(template) => write!(f, "'{template}'"),
        }
    }
}

/// The attributes that are set, in HCL. `None` if there are none, or one is not a scalar.
fn identity(identity: Node<'_>) -> Option<Vec<(String, String)>> {
    let mut attributes = Vec::new();
    for (name, value) in identity.members() {
        let literal = match value.shape() {
            Shape::Null | Shape::Text("") => continue,
            Shape::Text(text) => Quoted(text).to_string(),
            Shape::Literal(text) => text.to_owned(),
            Shape::Array | Shape::Object => return None,
        };
        attributes.push((name.to_owned(), literal));
    }
    (!attributes.is_empty()).then_some(attributes)
}

/// `hints` are the forms that the provider has asked for so far.
pub(super) fn offered_by(object: &Change, new_type: &str, hints: &[&String]) -> Vec<Recipe> {
    let values = object.before();
    let single = |name: &str| Template::joining(&[name], "");
    let parts = parts_of_name(values);
    let joined = |separator| (parts.len() > 1).then(|| Template::joining(&parts, separator));

    let mut templates = Vec::from_iter(id_under_new_type(object, new_type).map(single));
    templates.push(single("id"));
    templates.extend(hints.iter().filter_map(|hint| from_hint(hint, values)));
    templates.extend(["/", " "].into_iter().filter_map(joined));
    templates.extend(["arn", "name", "self_link"].map(single));
    templates.extend([":", ","].into_iter().filter_map(joined));
    [Recipe::Identity].into_iter().chain(templates.into_iter().map(Recipe::Template)).collect()
}

/// A successor often takes for its id what the old type kept in an attribute that is named after
/// it, such as a rule's `security_group_rule_id`.
fn id_under_new_type<'c>(object: &'c Change, new_type: &str) -> Option<&'c str> {
    let noun = new_type.rsplit('_').next().filter(|_| new_type != object.address.type_name())?;
    let mut names = object.before().members().map(|(name, _)| name);
    names
        .find(|name| name.strip_suffix("_id").is_some_and(|of| of.rsplit('_').next() == Some(noun)))
}

/// The attributes that the id, or else the last field of the ARN, is spelled from, in that order.
fn parts_of_name(values: Node<'_>) -> Vec<&str> {
    let parts_of = |whole: &str| {
        let mut found: Vec<_> = values
            .members()
            .filter_map(|(name, value)| {
                let text = value.scalar().filter(|text| *text != whole && !text.is_empty())?;
                let start = find_word(whole, text).filter(|_| name != "id")?;
                Some((start, std::cmp::Reverse(start + text.len()), name))
            })
            .collect();
        found.sort_unstable();
        found.dedup_by(|(start, ..), (_, end, _)| *start < end.0);
        found.into_iter().map(|(.., name)| name).collect::<Vec<_>>()
    };
    let arn = value_at(values, "arn").and_then(|arn| arn.splitn(6, ':').last());
    let mut names = [value_at(values, "id"), arn].into_iter().flatten().map(parts_of);
    names.find(|parts| parts.len() > 1).unwrap_or_default()
}

fn find_word(text: &str, word: &str) -> Option<usize> {
    text.match_indices(word).map(|(start, _)| start).find(|&start| {
        !text[..start].ends_with(char::is_alphanumeric)
            && !text[start + word.len()..].starts_with(char::is_alphanumeric)
    })
}

/// The words of an error that may be the form of an id, such as `{result},{min},{max}`.
pub(super) fn hints_in(error: &str) -> impl Iterator<Item = String> {
    let words = error.split_whitespace().map(|word| {
        word.replace(['{', '}', '<', '>', '[', ']'], "")
            .trim_matches(|c: char| !c.is_alphabetic())
            .to_lowercase()
            .replace('-', "_")
    });
    words.filter(|word| word.contains(is_separator))
}

fn is_separator(c: char) -> bool {
    matches!(c, '/' | ':' | ',' | '|' | '.' | '@')
}

/// A hint counts if the object has an attribute for each of its fields.
fn from_hint(hint: &str, values: Node<'_>) -> Option<Template> {
    let attribute = |field: &str| {
        let bare = field.trim_end_matches("_name").trim_end_matches("_id");
        let spellings = [field.into(), bare.into(), format!("{bare}_id"), format!("{bare}_name")];
        spellings.into_iter().find(|name: &String| value_at(values, name).is_some())
    };
    let mut parts = Vec::new();
    for piece in hint.split_inclusive(is_separator) {
        let (field, separator) = piece.split_at(piece.trim_end_matches(is_separator).len());
        parts.push(TemplatePart::Attribute(attribute(field)?));
        parts.extend((!separator.is_empty()).then(|| TemplatePart::Text(separator.into())));
    }
    Some(parts.into_iter().collect())
}
