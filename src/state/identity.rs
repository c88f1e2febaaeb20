//! Recognises an object across states, whatever its address.

use serde::{Deserialize, Serialize};

use crate::json::{Node, Shape};
use crate::text::fingerprint;

/// Attributes that are fixed when an object is created, by the conventions of providers. Where the id is
/// a name, these show that an object of that name was made anew.
const CREATION_ATTRIBUTES: [&str; 14] = [
    "id",
    "arn",
    "uid",
    "unique_id",
    "instance_id",
    "resource_id",
    "self_link",
    "create_date",
    "create_time",
    "created_at",
    "created_date",
    "created_time",
    "creation_date",
    "creation_timestamp",
];
/// Creation attributes that are as often a reference to some other object, unless `id` is the name.
const AMBIGUOUS: [&str; 2] = ["instance_id", "resource_id"];
/// Creation attributes that no two objects share, and that outlast a new name.
const UNIQUE: [&str; 3] = ["uid", "unique_id", "metadata.uid"];
/// The mark of an ARN that is built from a name while the id is not. A rename changes only the ARN.
const ARN_OF_NAME: &str = "arn_of_name";
/// What tells objects apart where there is no id.
const WITHOUT_ID: [&str; 3] = ["result", "base64", "name"];

/// Attributes that hold random bytes, such as the salt of a password's hash. Nobody can guess so
/// many, so a digest of these identifies an object and tells nothing of its secret.
const RANDOM: [&str; 2] = ["bcrypt_hash", "base64"];
/// 128 bits in Base64.
const SHORTEST_RANDOM: usize = 22;
/// The mark of such an attribute.
const SALTED: &str = "salted";
/// The only mark of an object that nothing but secrets identify.
const WITHHELD: &str = "withheld";

/// Digests of the attributes that identify an object, each under the name of its attribute.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Identity(Vec<(String, u64)>);

/// Whether an id is what providers store for an object that has no id.
pub(crate) fn is_placeholder(id: &str) -> bool {
    matches!(id, "" | "none" | "-" | "id-attribute-not-set")
}

impl Identity {
    pub(crate) fn of(attributes: Node<'_>) -> Self {
        let values = scalars(attributes);
        let value = |name: &str| values.iter().find(|(n, _)| *n == name).map(|(_, value)| value);
        let is_named = value("id").is_some() && value("id") == value("name");
        let pick = |names: &[&str]| {
            let present = names.iter().filter(|name| is_named || !AMBIGUOUS.contains(name));
            present.filter_map(|&name| Some((name.to_owned(), fingerprint(value(name)?)))).collect()
        };
        let mut marks: Vec<(String, u64)> = pick(&CREATION_ATTRIBUTES);
        if value("id").zip(value("arn")).is_some_and(|(id, arn)| !arn.contains(id))
            && let Some((name, _)) = marks.iter_mut().find(|(name, _)| name == "arn")
        {
            ARN_OF_NAME.clone_into(name);
        }
        marks.extend(in_metadata(attributes));
        if marks.is_empty() {
            marks = pick(&WITHOUT_ID);
            let random = RANDOM.iter().find_map(|name| value(name));
            let random = random.filter(|text| text.len() >= SHORTEST_RANDOM && !marks.is_empty());
            marks.extend(
                random.map(|text| (SALTED.into(), fingerprint(&format!("{SALTED} {text}")))),
            );
        }
        if marks.is_empty() {
            marks =
                values.iter().map(|(name, text)| ((*name).to_owned(), fingerprint(text))).collect();
            marks.sort();
        }
        Self(marks)
    }

    /// Whether only its name identifies an object, so that a rename looks like a replacement.
    pub(crate) fn is_only_name(attributes: Node<'_>) -> bool {
        let id = attributes.get("id").scalar();
        id.is_some() && id == attributes.get("name").scalar() && Self::of(attributes).0.len() == 1
    }

    /// The same without any digest against which a guess at a secret could be tested.
    pub(crate) fn without_secrets(attributes: Node<'_>, is_secret: impl Fn(&str) -> bool) -> Self {
        let Self(mut marks) = Self::of(attributes);
        marks.retain(|(name, _)| {
            let attribute = if name == ARN_OF_NAME { "arn" } else { name };
            let is_public = CREATION_ATTRIBUTES.contains(&attribute)
                || name == "name"
                || name.starts_with("metadata.");
            name == SALTED
                || (is_public && !attributes.get(attribute).scalar().is_some_and(&is_secret))
        });
        if marks.is_empty() {
            marks.push((WITHHELD.to_owned(), 0));
        }
        Self(marks)
    }

    /// Whether only secrets identify the object, so that this matches no other identity.
    pub(crate) fn is_withheld(&self) -> bool {
        self.mark(WITHHELD).is_some()
    }

    /// The strongest mark, by which to look an object up.
    pub(crate) fn handle(&self) -> Option<u64> {
        self.digests().next().filter(|_| !self.is_withheld())
    }

    /// Whether the marks that both have agree, leaving out the id, whose form depends on the type.
    /// `None` if they have no other in common.
    pub(super) fn agrees_apart_from_id(&self, other: &Self) -> Option<bool> {
        let others = self.0.iter().filter(|(name, _)| name != "id" && name != SALTED);
        let theirs = |name: &str| match name {
            "arn" | ARN_OF_NAME => other.mark("arn").or(other.mark(ARN_OF_NAME)),
            _ => other.mark(name),
        };
        let shared = others.filter_map(|(name, ours)| Some(theirs(name)? == *ours));
        shared.reduce(|all, agrees| all && agrees)
    }

    pub(crate) fn digests(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|&(_, digest)| digest)
    }

    fn mark(&self, name: &str) -> Option<u64> {
        self.0.iter().find(|(own, _)| own == name).map(|&(_, digest)| digest)
    }

    /// Whether both can be one object. A provider upgrade may have added or dropped a mark.
    pub(crate) fn matches(&self, other: &Self) -> bool {
        let agrees = |name: &str| Some(self.mark(name)? == other.mark(name)?);
        if let Some(is_same) = UNIQUE.into_iter().find_map(agrees) {
            return is_same;
        }
        // An ARN that holds the id outlasts a rename, so the other cannot be its new form.
        let is_unlike = |a: &Self, b: &Self| {
            a.mark("arn").zip(b.mark(ARN_OF_NAME)).is_some_and(|(a, b)| a != b)
        };
        if is_unlike(self, other) || is_unlike(other, self) {
            return false;
        }
        // A provider may salt a password anew, so that mark counts only where no other is left.
        let lasting = self.0.iter().filter(|(name, _)| name != ARN_OF_NAME && name != SALTED);
        let mut shared = lasting.filter_map(|(name, _)| agrees(name));
        match shared.next() {
            Some(first) => first && shared.all(|agrees| agrees),
            None => agrees(SALTED).unwrap_or(self.0.is_empty() && other.0.is_empty()),
        }
    }
}

/// Creation attributes in `metadata`, where Kubernetes has them. Any other nested block may describe
/// a part that is replaced, or an object that is referred to, while this object stays.
fn in_metadata(attributes: Node<'_>) -> Vec<(String, u64)> {
    let metadata = attributes.get("metadata");
    let metadata = metadata.item(0).unwrap_or(metadata);
    let mark = |name: &&str| {
        let text = metadata.get(name).scalar().filter(|text| !text.is_empty())?;
        Some((format!("metadata.{name}"), fingerprint(text)))
    };
    ["uid", "creation_timestamp"].iter().filter_map(mark).collect()
}

/// The top-level strings that say something.
fn scalars(attributes: Node<'_>) -> Vec<(&str, &str)> {
    let mut scalars = Vec::new();
    attributes.each_member(|name, value| {
        let text = match value.shape() {
            Shape::Text(text) => text,
            Shape::Literal(number) if name == "id" => number,
            _ => return,
        };
        if !(text.is_empty() || (name == "id" && is_placeholder(text))) {
            scalars.push((name, text));
        }
    });
    scalars
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(a: &str, b: &str) -> bool {
        let identity = |json| Identity::of(crate::json::Json::embedded_in(json).unwrap().node());
        identity(a).matches(&identity(b))
    }

    #[test]
    fn an_edit_keeps_the_identity() {
        assert!(same(r#"{"id":"i-1","size":"s"}"#, r#"{"size":"l","id":"i-1","arn":"new"}"#));
        assert!(same(r#"{"id":"e","instance_id":"i-1"}"#, r#"{"id":"e","instance_id":"i-2"}"#));
    }

    #[test]
    fn a_rename_in_place_keeps_the_identity() {
        assert!(same(r#"{"id":"db-A1","arn":"db:orders"}"#, r#"{"id":"db-A1","arn":"db:shop"}"#));
        assert!(same(r#"{"id":"ann","unique_id":"A"}"#, r#"{"id":"anne","unique_id":"A"}"#));
        assert!(!same(r#"{"id":"web","arn":"1/web"}"#, r#"{"id":"web","arn":"2/web"}"#));
    }

    #[test]
    fn without_secrets_a_password_is_known_by_its_salt_and_a_pin_by_nothing() {
        let json = |text: &str| crate::json::Json::embedded_in(text).unwrap();
        let sealed =
            |text: &str| Identity::without_secrets(json(text).node(), |text| text == "1234");
        let password = |salt: &str| {
            format!(r#"{{"id":"none","result":"1234","bcrypt_hash":"{}"}}"#, salt.repeat(60))
        };
        let kept = sealed(&password("a"));
        assert!(kept.digests().all(|digest| digest != fingerprint("1234")));
        assert!(kept.matches(&Identity::of(json(&password("a")).node())));
        assert!(!kept.matches(&Identity::of(json(&password("b")).node())));
        assert!(same(&password("a"), &password("b")), "in clear, the result decides");
        for pin in [r#"{"id":"1234"}"#, r#"{"id":"none","result":"5678"}"#, r#"{"code":"5678"}"#] {
            assert!(sealed(pin).is_withheld(), "{pin}");
        }
        assert!(!sealed(r#"{"id":"1234","arn":"door"}"#).is_withheld());
    }

    #[test]
    fn an_object_made_anew_has_another() {
        assert!(!same(r#"{"id":"i-1"}"#, r#"{"id":"i-2"}"#));
        assert!(!same(r#"{"id":"r","unique_id":"A"}"#, r#"{"id":"r","unique_id":"B"}"#));
        assert!(!same(r#"{"id":"none","result":"a"}"#, r#"{"id":"none","result":"b"}"#));
        assert!(!same(r#"{"id":"i-1"}"#, "{}"));
        let named = |uid| format!(r#"{{"id":"web/key","metadata":[{{"uid":"{uid}"}}]}}"#);
        assert!(!same(&named("a"), &named("b")));
        assert!(same(r#"{"id":"web/key"}"#, &named("b")), "older snapshots lack the mark");
    }
}
