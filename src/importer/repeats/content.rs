//! The values of an object or a block, in a form that can be compared across resource types.

use crate::json::{Node, Shape};
use crate::values::conventions::{LABELS, OWN_PLACES, TRIGGERS};

/// Words of names that say what form a value or a resource has, and not what it is about.
const FORMS: [&str; 10] = [
    "arn",
    "association",
    "attachment",
    "block",
    "configuration",
    "id",
    "link",
    "name",
    "rule",
    "url",
];
/// Words that agree for so many letters have one stem, as `accelerate` and `acceleration` do.
const STEM: usize = 7;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Setting {
    /// Of the innermost attribute.
    pub name: String,
    pub text: String,
}

/// Leaves out what is unset, and labels and places, which tell no two parts of one object apart.
#[derive(Debug, Clone, Default)]
pub(crate) struct Content(pub(super) Vec<Setting>);

impl Content {
    pub(crate) fn of(object: Node<'_>, is_wanted: impl Fn(&str) -> bool) -> Self {
        let mut content = Self::default();
        for (name, value) in object.members().filter(|(name, _)| is_wanted(name)) {
            content.add(name, value);
        }
        content
    }

    pub(super) fn of_attribute(name: &str, value: Node<'_>) -> Self {
        let mut content = Self::default();
        content.add(name, value);
        content
    }

    fn add(&mut self, name: &str, value: Node<'_>) {
        if LABELS.contains(&name) || OWN_PLACES.contains(&name) || TRIGGERS.contains(&name) {
            return;
        }
        let text = match value.shape() {
            Shape::Array => return value.each_item(|item| self.add(name, item)),
            Shape::Object => return value.each_member(|name, inner| self.add(name, inner)),
            Shape::Null | Shape::Literal("false" | "0") => return,
            // `enabled = true` becomes `status = "Enabled"`.
            Shape::Literal("true") => name.to_lowercase(),
            Shape::Literal(text) | Shape::Text(text) => comparable(text),
        };
        if text.contains(char::is_alphanumeric) {
            self.0.push(Setting { name: name.into(), text });
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn has(&self, text: &str) -> bool {
        self.0.iter().any(|own| own.text == text)
    }

    pub(crate) fn is_within(&self, other: &Self) -> bool {
        self.0.iter().all(|own| other.has(&own.text))
    }

    pub(super) fn filtered(&self, keeps: impl Fn(&Setting) -> bool) -> Self {
        Self(self.0.iter().filter(|own| keeps(own)).cloned().collect())
    }

    pub(crate) fn shared_with(&self, other: &Self) -> Self {
        self.filtered(|own| other.has(&own.text))
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    pub(super) fn has_several_values(&self) -> bool {
        self.0.iter().any(|own| own.text != self.0[0].text)
    }

    /// Whether both have an attribute of one name, with no value in common.
    pub(super) fn contradicts(&self, other: &Self) -> bool {
        let agrees =
            |name: &str| self.0.iter().any(|own| own.name == name && other.0.contains(own));
        self.0.iter().any(|own| other.0.iter().any(|it| it.name == own.name) && !agrees(&own.name))
    }
}

/// Providers change the case of a value, and lay a JSON document out anew.
pub(super) fn comparable(text: &str) -> String {
    let document = text.trim_start().starts_with('{').then(|| serde_json::from_str(text).ok());
    match document.flatten() {
        Some(mut document) => {
            serde_json::Value::sort_all_objects(&mut document);
            document.to_string().to_lowercase()
        }
        None => text.to_lowercase(),
    }
}

/// What a name is about, in the singular.
pub(super) fn nouns(name: &str) -> impl Iterator<Item = &str> {
    let words = name.split('_').map(|word| word.strip_suffix('s').unwrap_or(word));
    words.filter(|word| !FORMS.contains(word)).map(|word| word.get(..STEM).unwrap_or(word))
}

/// As `users` and `user_name` are.
pub(super) fn are_akin(one: &str, other: &str) -> bool {
    one == other || nouns(one).any(|noun| nouns(other).any(|theirs| theirs == noun))
}

/// As `route_table_id` is for an `aws_route_table`, and `target_bucket` is not for a bucket.
pub(super) fn is_named_after(attribute: &str, type_name: &str) -> bool {
    nouns(attribute).next().is_some()
        && nouns(attribute).all(|noun| nouns(type_name).any(|theirs| theirs == noun))
}

/// Whether a resource says that it stands for an attribute: an `egress_rule`, or a rule with
/// `type = "egress"`, stands for `egress`.
pub(super) fn stands_for(type_name: &str, content: &Content, attribute: &str) -> bool {
    type_name.split('_').any(|word| word == attribute) || content.has(attribute)
}

/// Whether a resource stands for another list of `object` than `attribute`.
pub(super) fn stands_for_other(
    (type_name, content): (&str, &Content),
    object: Node<'_>,
    attribute: &str,
) -> bool {
    let mut lists = object.members().filter(|(_, value)| matches!(value.shape(), Shape::Array));
    !stands_for(type_name, content, attribute)
        && lists.any(|(name, _)| stands_for(type_name, content, name))
}
