//! One resource that becomes many, and many that become one.
//!
//! An attachment with `users = [a, b]` and two attachments with a `user` each are the same links
//! between the same objects. To destroy the old form undoes the new one.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::content::{Content, are_akin, is_named_after, stands_for, stands_for_other};
use super::{NewCode, provider_of};
use crate::json::{Node, Shape};
use crate::plan::{Action, Change, Plan};
use crate::semantic::Config;
use crate::state::is_elsewhere;
use crate::values::conventions::{HANDLES, MAX_RIVALS};
use crate::values::digest;

/// An object that has one of these is more than a link between others, and is never split.
const MARKS_OF_OBJECT: [&str; 3] = ["arn", "self_link", "uid"];

/// The resources of the new code that hold what an old object held.
pub(crate) struct Regrouping<'p> {
    /// Each with the values that it has from the old object. There is at least one.
    pub heirs: Vec<(&'p Change, Content)>,
    /// The lists of the old object with an item that no heir has.
    pub uncovered: Vec<String>,
}

impl<'p> Regrouping<'p> {
    /// The heirs that the plan would make anew.
    pub(crate) fn created(&self) -> impl Iterator<Item = &'p Change> {
        self.heirs.iter().map(|(heir, _)| *heir).filter(|heir| heir.action == Action::Create)
    }

    /// The first heir, if the old object can be forgotten and leaves nothing unmanaged.
    pub(crate) fn settled(&self) -> Option<&'p Change> {
        let is_whole = self.uncovered.is_empty() && self.created().next().is_none();
        self.heirs.first().map(|(heir, _)| *heir).filter(|_| is_whole)
    }
}

pub(crate) struct Heirs<'p> {
    code: NewCode<'p>,
    /// The declared objects, by the digest of each value and of the name of each list.
    by_value: OnceCell<HashMap<u64, Vec<&'p Change>>>,
}

impl<'p> Heirs<'p> {
    pub(crate) fn new(plan: &'p Plan, files: Option<&'p Config>) -> Self {
        Self { code: NewCode::new(plan, files), by_value: OnceCell::new() }
    }

    pub(crate) fn of(&self, old: &Change) -> Option<Regrouping<'p>> {
        self.of_values(old.address.type_name(), old.before()).filter(|_| old.is_live())
    }

    pub(crate) fn of_values(&self, type_name: &str, values: Node<'_>) -> Option<Regrouping<'p>> {
        let is_own = |name: &str| !is_generated(name, type_name, values);
        let old = Bundle::new(type_name, values, &is_own, &is_own);
        if old.scalars.is_empty() {
            return None;
        }
        self.merged(&old).or_else(|| self.split(&old))
    }

    fn split(&self, old: &Bundle<'_>) -> Option<Regrouping<'p>> {
        if MARKS_OF_OBJECT.iter().any(|mark| !old.values.get(mark).is_null()) {
            return None;
        }
        let settings = old.items.iter().flat_map(|(_, item)| &item.0);
        let groups = settings.map(|it| self.holding(&it.text)).filter(|it| it.len() <= MAX_RIVALS);
        let mut candidates: Vec<_> = groups.flatten().copied().collect();
        candidates.sort_by_key(|change| &change.address);
        candidates.dedup_by_key(|change| &change.address);
        let heir = |new: &'p Change| {
            let stated = self.code.stated(new)?;
            let is_part = old.has_part(new.address.type_name(), new.after(), &stated);
            is_part.then(|| (new, stated.shared_with(&old.content())))
        };
        let heirs: Vec<_> = candidates.into_iter().filter_map(heir).collect();
        let is_covered =
            |item: &Content| item.0.iter().all(|it| heirs.iter().any(|(_, own)| own.has(&it.text)));
        let uncovered = old.items.iter().filter(|(_, item)| !is_covered(item));
        let mut uncovered: Vec<_> = uncovered.map(|(list, _)| (*list).to_owned()).collect();
        uncovered.dedup();
        (!heirs.is_empty()).then_some(Regrouping { heirs, uncovered })
    }

    fn merged(&self, old: &Bundle<'_>) -> Option<Regrouping<'p>> {
        let content = old.content();
        let rarest = content.0.iter().map(|it| self.holding(&it.text)).min_by_key(|it| it.len())?;
        let has_it = |new: &&&'p Change| {
            let is_stated = |name: &str| self.code.sets(new, name) != Some(false);
            let whole = Bundle::new(new.address.type_name(), new.after(), &|_| true, &is_stated);
            whole.has_part(old.type_name, old.values, &content)
        };
        let heirs = rarest.iter().take(MAX_RIVALS).filter(has_it);
        let heir = *heirs.min_by_key(|heir| heir.action == Action::Create)?;
        let shared = content.shared_with(&Content::of(heir.after(), |_| true));
        Some(Regrouping { heirs: vec![(heir, shared)], uncovered: Vec::new() })
    }

    fn holding(&self, text: &str) -> &[&'p Change] {
        let by_value = self.by_value.get_or_init(|| {
            let mut by_value: HashMap<u64, Vec<&Change>> = HashMap::default();
            let stays = |change: &&Change| change.is_kept() || change.action == Action::Create;
            for change in self.code.plan.live().filter(stays) {
                let content = Content::of(change.after(), |_| true);
                let lists = change.after().members().filter(|(_, value)| value.item(0).is_some());
                let texts = content.0.iter().map(|it| &*it.text).chain(lists.map(|(name, _)| name));
                for text in texts {
                    let holders = by_value.entry(digest(text)).or_default();
                    if holders.last().is_none_or(|last| last.address != change.address) {
                        holders.push(change);
                    }
                }
            }
            by_value
        });
        by_value.get(&digest(text)).map_or(&[], Vec::as_slice)
    }
}

/// Whether an attribute names the object itself, so that no heir has it. Whatever does have it
/// refers to the object, and cannot take its place.
fn is_generated(attribute: &str, type_name: &str, values: Node<'_>) -> bool {
    match attribute {
        "name" => values.get("name").same_as(values.get("id")),
        _ => {
            HANDLES.contains(&attribute)
                || attribute
                    .strip_suffix("_id")
                    .is_some_and(|noun| noun.rsplit('_').next() == type_name.rsplit('_').next())
        }
    }
}

/// An object as its single values, and the items of its lists.
struct Bundle<'a> {
    type_name: &'a str,
    values: Node<'a>,
    scalars: Content,
    /// Each with the name of its list.
    items: Vec<(&'a str, Content)>,
}

impl<'a> Bundle<'a> {
    fn new(
        type_name: &'a str,
        values: Node<'a>,
        wants_scalar: &dyn Fn(&str) -> bool,
        wants_list: &dyn Fn(&str) -> bool,
    ) -> Self {
        let is_list = |name: &str| matches!(values.get(name).shape(), Shape::Array);
        let lists = values.members().filter(|(name, _)| is_list(name) && wants_list(name));
        let items = lists.flat_map(|(name, list)| {
            list.items().map(move |item| (name, Content::of_attribute(name, item)))
        });
        let items = items.filter(|(_, item)| !item.is_empty()).collect();
        let scalars = Content::of(values, |name| !is_list(name) && wants_scalar(name));
        Self { type_name, values, scalars, items }
    }

    fn content(&self) -> Content {
        let mut content = self.scalars.clone();
        self.items.iter().for_each(|(_, item)| content.extend(item));
        content
    }

    /// Whether another resource is about the same object as this one, and has some of its items
    /// and nothing else.
    fn has_part(&self, type_name: &str, values: Node<'_>, part: &Content) -> bool {
        let is_anchor = |name: &str, text: &str| {
            let is_same_role = |own: &str| {
                are_akin(own, name)
                    || (HANDLES.contains(&own) && is_named_after(name, self.type_name))
            };
            text.contains(char::is_alphabetic)
                && self.scalars.0.iter().any(|own| own.text == text && is_same_role(&own.name))
        };
        let single = part.filtered(|it| values.get(&it.name).scalar().is_some());
        let rest =
            part.filtered(|it| !is_anchor(&it.name, &it.text) && !self.scalars.0.contains(it));
        let is_held = |(list, item): &&(&str, Content)| {
            let rest = rest.filtered(|it| it.text != *list);
            let has_same_role = |name: &str| {
                are_akin(name, list) || item.0.iter().any(|own| are_akin(&own.name, name))
            };
            !stands_for_other((type_name, part), self.values, list)
                && !item.contradicts(&rest)
                && (item.is_within(&rest) || rest.is_within(item))
                && (stands_for(type_name, part, list)
                    || rest.shared_with(item).0.iter().any(|it| has_same_role(&it.name)))
        };
        let held: Vec<_> = self.items.iter().filter(is_held).collect();
        let is_in_item =
            |text: &str| held.iter().any(|(list, item)| item.has(text) || text == *list);
        provider_of(type_name) == provider_of(self.type_name)
            && !rest.is_empty()
            && rest.0.iter().all(|it| is_in_item(&it.text))
            && single.0.iter().any(|it| is_anchor(&it.name, &it.text))
            && !is_elsewhere(self.values, values)
            // With the same type and the same items, it is simply the object under another name.
            && (type_name != self.type_name || held.len() < self.items.len())
    }
}
