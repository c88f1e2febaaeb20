//! Recognises an object that was imported under another type, or into another state.
//!
//! Its attributes may have other names there, and its id another form. So it is the same object
//! if no creation attribute differs, the new id comes from the old values, and the new
//! values are largely the old ones. The last tells a bucket's policy from the bucket's ACL, though
//! both have the bucket's name for an id.

use foldhash::{HashMap, HashSet};

use super::Identity;
use crate::json::{Node, Shape};

/// Attributes that say where an object is. One name in two places is two objects.
const PLACES: [&str; 4] = ["region", "location", "project", "account_id"];
/// A value that more objects than this share is no help in finding one of them.
const MOST_SHARED: usize = 128;

/// An object as one state or plan shows it.
pub(crate) struct ObservedObject<'a> {
    type_name: &'a str,
    /// `null` if only the identity was kept.
    attributes: Node<'a>,
    identity: Identity,
}

impl<'a> ObservedObject<'a> {
    pub(crate) fn new(type_name: &'a str, attributes: Node<'a>) -> Self {
        Self { type_name, attributes, identity: Identity::of(attributes) }
    }

    pub(crate) fn recorded(type_name: &'a str, attributes: Node<'a>, identity: &Identity) -> Self {
        Self { type_name, attributes, identity: identity.clone() }
    }

    /// Whether `later` shows the same object.
    pub(crate) fn is_same_as(&self, later: &Self) -> bool {
        if self.identity.handle().is_none() || is_elsewhere(self.attributes, later.attributes) {
            return false;
        }
        let agrees = self.identity.agrees_apart_from_id(&later.identity);
        let is_named = if self.type_name == later.type_name {
            if self.identity.matches(&later.identity) {
                return true;
            }
            // An id that equals a single attribute, such as `vpc_id`, is the id of another object.
            agrees != Some(false) && self.parts_of_id(later) > 1
        } else {
            agrees.unwrap_or_else(|| self.parts_of_id(later) > 0)
        };
        is_named && self.shares_most_values(later) && (agrees.is_some() || !self.is_split_in(later))
    }

    /// Whether `later` has only some items of the lists, as the attachment of one user of several has.
    fn is_split_in(&self, later: &Self) -> bool {
        let theirs = values_in(later.attributes);
        let lists = self.attributes.members().map(|(_, value)| value);
        let mut items = lists.flat_map(Node::items).filter_map(Node::scalar);
        items.clone().any(|item| theirs.contains(item)) && !items.all(|it| theirs.contains(it))
    }

    fn text(&self, attribute: &str) -> Option<&'a str> {
        self.attributes.get(attribute).scalar().filter(|text| !text.is_empty())
    }

    /// How many of this object's values the later id is made of. Zero if the id holds anything else.
    fn parts_of_id(&self, later: &Self) -> usize {
        let Some(mut rest) = later.text("id") else { return 0 };
        let values = values_in(self.attributes);
        let mut parts = Vec::new();
        while rest.contains(char::is_alphanumeric) {
            let starts_it = |value: &&&str| {
                rest.strip_prefix(**value)
                    .is_some_and(|tail| !tail.starts_with(char::is_alphanumeric))
            };
            if let Some(&value) = values.iter().filter(starts_it).max_by_key(|value| value.len()) {
                parts.push(value);
                rest = &rest[value.len()..];
            } else if let Some(tail) = rest.strip_prefix(|c: char| !c.is_alphanumeric()) {
                rest = tail;
            } else {
                return 0;
            }
        }
        // The same values in other roles are another object, such as the way back of a peering.
        let has_other_role = |(name, value): (&str, Node<'_>)| {
            let was = value.scalar().filter(|was| name != "id" && parts.contains(was));
            was.zip(later.text(name)).is_some_and(|(was, now)| was != now)
        };
        if self.attributes.members().any(has_other_role) { 0 } else { parts.len() }
    }

    /// Whether `later` has at least half of this object's values. An import does not read them all.
    fn shares_most_values(&self, later: &Self) -> bool {
        let mut own = values_in(self.attributes);
        for name in ["id", "arn"].iter().chain(&PLACES) {
            for text in [self.text(name), later.text(name)].into_iter().flatten() {
                own.remove(text);
            }
        }
        if own.is_empty() {
            return self.has_attributes_of(later);
        }
        2 * own.intersection(&values_in(later.attributes)).count() >= own.len()
    }

    /// For an object whose settings are all flags: whether the later one has them all too.
    fn has_attributes_of(&self, later: &Self) -> bool {
        let mut flags = self
            .attributes
            .members()
            .filter(|(_, value)| matches!(value.shape(), Shape::Literal(_)));
        flags.all(|(name, _)| !later.attributes.get(name).is_null())
    }

    fn top_level_texts(&self) -> impl Iterator<Item = &'a str> {
        self.attributes.members().filter_map(|(_, value)| match value.shape() {
            Shape::Text(text) if !text.is_empty() => Some(text),
            _ => None,
        })
    }
}

/// Whether two objects say that they are in different places.
pub(crate) fn is_elsewhere(one: Node<'_>, other: Node<'_>) -> bool {
    PLACES.iter().any(|place| {
        let [one, other] =
            [one, other].map(|it| it.get(place).scalar().filter(|it| !it.is_empty()));
        one.zip(other).is_some_and(|(one, other)| one != other)
    })
}

/// The strings and numbers at any depth, apart from those that stand for "not set".
fn values_in(attributes: Node<'_>) -> HashSet<&str> {
    fn add<'a>(node: Node<'a>, values: &mut HashSet<&'a str>) {
        values.extend(node.scalar().filter(|text| !matches!(*text, "" | "0" | "true" | "false")));
        node.each_child(|child| add(child, values));
    }
    let mut values = HashSet::default();
    add(attributes, &mut values);
    values
}

/// For each earlier object, its position in `later`. No position is given out twice.
pub(crate) fn follow(
    earlier: &[ObservedObject<'_>],
    later: &[ObservedObject<'_>],
) -> Vec<Option<usize>> {
    let mut by_text: HashMap<&str, Vec<usize>> = HashMap::default();
    let mut by_mark: HashMap<u64, Vec<usize>> = HashMap::default();
    for (at, object) in later.iter().enumerate() {
        object.top_level_texts().for_each(|text| by_text.entry(text).or_default().push(at));
        object.identity.digests().for_each(|mark| by_mark.entry(mark).or_default().push(at));
    }
    let mut claimed = HashSet::default();
    let find = |object: &ObservedObject<'_>| {
        let alike = object.top_level_texts().filter_map(|text| by_text.get(text));
        let marked = object.identity.digests().filter_map(|mark| by_mark.get(&mark));
        let mut groups: Vec<_> =
            marked.chain(alike).filter(|group| group.len() <= MOST_SHARED).collect();
        groups.sort_by_key(|group| group.len());
        let mut candidates = groups.into_iter().flatten().copied();
        let found =
            candidates.find(|&at| !claimed.contains(&at) && object.is_same_as(&later[at]))?;
        claimed.insert(found);
        Some(found)
    };
    earlier.iter().map(find).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::json::Json;

    fn is_followed((old_type, old): (&str, &Value), (new_type, new): (&str, Value)) -> bool {
        let [old, new] = [old, &new].map(|value| Json::embedded_in(&value.to_string()).unwrap());
        follow(
            &[ObservedObject::new(old_type, old.node())],
            &[ObservedObject::new(new_type, new.node())],
        ) == [Some(0)]
    }

    #[test]
    fn a_successor_may_take_another_old_value_for_its_id() {
        let old =
            json!({"id": "rule-1", "rule_id": "r-a", "group": "g", "port": 443, "ranges": ["n"]});
        let new = |id| json!({"id": id, "rule_id": id, "group": "g", "port": 443, "range": "n"});
        assert!(is_followed(("rule", &old), ("ingress_rule", new("r-a"))));
        assert!(!is_followed(("rule", &old), ("ingress_rule", new("r-b"))));
    }

    #[test]
    fn one_id_is_not_enough_across_types() {
        let old = json!({"id": "site", "bucket": "site", "acl": "private", "region": "r"});
        let other = json!({"id": "site", "bucket": "site", "policy": "p", "region": "r"});
        assert!(is_followed(("acl", &old), ("acl_v2", old.clone())));
        assert!(!is_followed(("acl", &old), ("policy", other.clone())));
        let flags = json!({"id": "site", "bucket": "site", "blocks_acls": true});
        assert!(is_followed(("block", &flags), ("block_v2", flags.clone())));
        assert!(!is_followed(("block", &flags), ("policy", other)));
    }

    #[test]
    fn a_namesake_is_another_object() {
        let object = |region, uid| json!({"id": "n", "region": region, "metadata": [{"uid": uid}]});
        assert!(is_followed(("a", &object("r", "u")), ("a_v1", object("r", "u"))));
        assert!(!is_followed(("a", &object("r", "u")), ("a_v1", object("r", "v"))));
        assert!(!is_followed(("a", &object("r", "u")), ("a", object("s", "u"))));
    }

    #[test]
    fn an_import_may_spell_the_id_from_its_parts() {
        let link = |id, from, to| json!({"id": id, "from": from, "to": to});
        let old = link("a-20240101", "a", "b");
        assert!(is_followed(("link", &old), ("link", link("a/b", "a", "b"))));
        assert!(!is_followed(("link", &old), ("link", link("b/a", "b", "a"))));
        assert!(!is_followed(("link", &old), ("link", link("a", "a", "b"))));
    }

    #[test]
    fn a_share_of_an_object_is_not_the_object() {
        let link = || ("link", json!({"id": "r/p", "policy": "p", "role": "r"}));
        let all =
            |users: &[&str]| json!({"id": "n", "policy": "p", "roles": ["r"], "users": users});
        assert!(is_followed(("links", &all(&[])), link()));
        assert!(!is_followed(("links", &all(&["u"])), link()));
    }

    #[test]
    fn a_placeholder_id_names_nothing() {
        let password = |result| json!({"id": "none", "length": 4, "result": result});
        assert!(!is_followed(("password", &password("s3cr")), ("password", password("none"))));
    }
}
