//! Spells import ids for a resource that has no object in the state, from its own arguments.

use super::template::{Template, TemplatePart, value_at};
use crate::json::{Node, Shape};
use crate::values::conventions::{LABELS, LONGEST_NAME, OWN_PLACES};

/// What providers put between the fields of an id, the likeliest first.
const SEPARATORS: [char; 5] = ['/', ':', ',', '|', '_'];

/// The likeliest first. `anchor` is the attribute that names the object which the resource belongs
/// to, and `errors` are what the provider has said so far.
pub(super) fn templates(values: Node<'_>, anchor: &str, errors: &[String]) -> Vec<Template> {
    let mut arguments = arguments(values);
    arguments.sort_by_key(|argument| argument.name != anchor);
    let forms = errors.iter().flat_map(|error| forms_in(error));
    let mut templates: Vec<_> = forms.filter_map(|form| spell(&form, &arguments)).collect();
    let mut guesses = vec![Template::joining(&[anchor], "")];
    let paths: Vec<&str> = arguments.iter().flat_map(|it| &it.paths).map(String::as_str).collect();
    // More fields have too many orders to be worth a plan each.
    if let [first, second] = paths[..] {
        // A field that holds the separator can only come last.
        let is_last = value_at(values, first).is_some_and(|text| text.contains('/'));
        let backwards = Template::joining(&[second, first], "/");
        guesses.extend(["/", ":", ","].map(|separator| Template::joining(&paths, separator)));
        guesses.insert(if is_last { 0 } else { guesses.len() }, backwards);
    }
    templates.extend(guesses);
    templates
}

struct Argument<'a> {
    name: &'a str,
    /// Its own, or those of its items.
    paths: Vec<String>,
}

/// Those that could be fields of an id.
fn arguments(values: Node<'_>) -> Vec<Argument<'_>> {
    let is_field = |value: Node<'_>| match value.shape() {
        Shape::Text(text) => {
            !text.is_empty() && text.len() <= 2 * LONGEST_NAME && !text.contains('{')
        }
        Shape::Literal(text) => !matches!(text, "true" | "false"),
        _ => false,
    };
    let members = values.members();
    let members = members.filter(|(name, _)| !LABELS.contains(name) && !OWN_PLACES.contains(name));
    let all = members.map(|(name, value)| {
        let items = (0..).zip(value.items()).filter(|(_, item)| is_field(*item));
        let items = items.map(|(index, _): (usize, _)| format!("{name}.{index}"));
        Argument {
            name,
            paths: is_field(value).then(|| name.into()).into_iter().chain(items).collect(),
        }
    });
    all.filter(|argument| !argument.paths.is_empty()).collect()
}

/// The form of an id, with each field in lower-case letters alone.
struct Form {
    fields: Vec<String>,
    separator: char,
}

/// As in `expected <user-name>/<policy_arn>`, `<role name>:<policy name>` or `TABLEID_DESTINATION`.
fn forms_in(error: &str) -> Vec<Form> {
    let mut is_in_brackets = false;
    let words = error.split(|c: char| {
        is_in_brackets = (is_in_brackets || c == '<') && c != '>';
        c.is_whitespace() && !is_in_brackets
    });
    let form = |word: &str| {
        let word = word.split('[').next()?.trim_matches(|c: char| !c.is_alphabetic());
        let separator = SEPARATORS.into_iter().find(|separator| word.contains(*separator))?;
        // In lower case, that is the name of a type or an attribute.
        let is_name = separator == '_' && word.contains(char::is_lowercase);
        (!is_name).then(|| Form { fields: word.split(separator).map(letters).collect(), separator })
    };
    words.filter_map(form).collect()
}

fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphabetic()).flat_map(char::to_lowercase).collect()
}

/// A form counts if there is an argument for each field. The last may stand for a list by any name.
fn spell(form: &Form, arguments: &[Argument<'_>]) -> Option<Template> {
    let mut unused: Vec<&Argument<'_>> = arguments.iter().collect();
    let mut paths = Vec::new();
    for (position, field) in form.fields.iter().enumerate() {
        let nearest =
            (0..unused.len()).filter_map(|at| Some((distance(field, unused[at].name)?, at)));
        let is_last = position > 0 && position + 1 == form.fields.len();
        let list = || unused.iter().position(|it| is_last && it.paths[0] != it.name);
        paths.extend(&unused.remove(nearest.min().map(|(_, at)| at).or_else(list)?).paths);
    }
    let parts = paths.into_iter().flat_map(|path| {
        [TemplatePart::Text(form.separator.into()), TemplatePart::Attribute(path.clone())]
    });
    Some(parts.skip(1).collect())
}

/// How well an attribute suits a field. Less is better.
fn distance(field: &str, attribute: &str) -> Option<usize> {
    let name = letters(attribute);
    let singular = name.strip_suffix('s').unwrap_or(&name);
    let tests = [
        field == name,
        field.strip_prefix(singular).is_some_and(|rest| matches!(rest, "" | "name" | "id" | "arn")),
        !field.is_empty() && name.starts_with(field),
        field.ends_with(&name),
    ];
    tests.iter().position(|&suits| suits)
}
