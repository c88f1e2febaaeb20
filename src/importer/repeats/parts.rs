//! A part of an object that becomes a resource of its own, such as an inline rule.

use foldhash::{HashMap, HashSet};

use super::content::{Content, is_named_after, nouns, stands_for, stands_for_other};
use super::{NewCode, provider_of};
use crate::address::Path;
use crate::graph::old_code::OldArguments;
use crate::json::{Node, Shape};
use crate::plan::{Action, Change, Plan};
use crate::semantic::Config;
use crate::state::is_placeholder;
use crate::values::conventions::{HANDLES, MAX_RIVALS};

/// The plan creates `new`, though `holder` has it in `attribute` and goes on having it.
#[derive(Clone)]
pub(crate) struct Part<'p> {
    pub new: &'p Change,
    pub holder: &'p Change,
    pub attribute: &'p str,
    /// The attribute of `new` that names the holder.
    pub link: &'p str,
    /// The values that the two have in common.
    pub shared: Content,
    /// Whether the new type is named after the attribute.
    is_namesake: bool,
}

/// In the order of the plan.
pub(crate) fn parts<'p>(
    plan: &'p Plan,
    files: Option<&'p Config>,
    old: &OldArguments,
) -> Vec<Part<'p>> {
    let code = NewCode::new(plan, files);
    let is_convincing = |part: &Part<'_>| {
        let is_telling = part.shared.has_several_values();
        let is_still_set = code.sets(part.holder, part.attribute) == Some(true);
        // A single value that no code has set may be a default, which every such object has.
        match old.sets(part.holder.origin(), part.attribute) {
            Some(true) if !is_still_set => true,
            None if !is_still_set => part.is_namesake || is_telling,
            _ => part.is_namesake && is_telling,
        }
    };
    let mut parts = candidates(&code);
    parts.retain(is_convincing);
    parts.dedup_by_key(|part| &part.new.address);
    parts.retain(|part| !has_own_resource(part, plan));
    parts
}

/// The resources, without keys, whose old code can tell a part from a default.
pub(crate) fn holders(plan: &Plan, files: Option<&Config>) -> HashSet<Path> {
    let parts = candidates(&NewCode::new(plan, files));
    parts.iter().map(|part| part.holder.origin().path().without_keys()).collect()
}

fn candidates<'p>(code: &NewCode<'p>) -> Vec<Part<'p>> {
    let mut created = code.plan.live().filter(|change| change.action == Action::Create).peekable();
    if created.peek().is_none() {
        return Vec::new();
    }
    let mut by_handle: HashMap<&str, Vec<(&Change, &str)>> = HashMap::default();
    for holder in code.plan.live().filter(|change| change.is_kept()) {
        for handle in HANDLES {
            let text = holder.before().get(handle).scalar().filter(|text| !is_placeholder(text));
            if let Some(text) = text {
                by_handle.entry(text).or_default().push((holder, handle));
            }
        }
    }
    let mut parts = Vec::new();
    for new in created {
        let type_name = new.address.type_name();
        let mut links = Vec::new();
        for (link, value) in new.after().members() {
            let named = value.scalar().and_then(|text| by_handle.get(text));
            for &(holder, handle) in named.into_iter().flatten().take(MAX_RIVALS) {
                let theirs = holder.address.type_name();
                let is_plain = is_named_after(link, theirs);
                // Objects of many types share a name.
                if theirs != type_name
                    && provider_of(theirs) == provider_of(type_name)
                    && (is_plain || handle != "name")
                {
                    links.push((is_plain, link, holder));
                }
            }
        }
        // A rule belongs to its `security_group_id`, and not to its `source_security_group_id`.
        let has_plain = links.iter().any(|(is_plain, ..)| *is_plain);
        links.retain(|(is_plain, ..)| *is_plain == has_plain);
        links.dedup_by_key(|(_, link, holder)| (*link, &holder.address));
        let Some(stated) = links.first().and_then(|_| code.stated(new)) else { continue };
        for (_, link, holder) in links {
            parts.extend(held(new, &stated, link, holder));
        }
    }
    parts
}

/// The attributes of `holder` that have what `new` asks for.
fn held<'p>(new: &'p Change, stated: &Content, link: &'p str, holder: &'p Change) -> Vec<Part<'p>> {
    let (type_name, object) = (new.address.type_name(), holder.after());
    let handle = Content::of_attribute(link, new.after().get(link));
    // What it merely copies from the holder, such as a resource group, says nothing.
    let mut own = stated.filtered(|it| {
        it.name != link
            && !Content::of(object, |name| name == it.name && is_scalar(object.get(name)))
                .has(&it.text)
    });
    for setting in own.0.iter_mut().filter(|setting| handle.has(&setting.text)) {
        setting.text = "self".into();
    }
    let is_added = |noun: &str| {
        nouns(type_name).any(|it| it == noun)
            && nouns(holder.address.type_name()).all(|it| it != noun)
    };
    let part = |(attribute, value): (&'p str, Node<'p>)| {
        if HANDLES.contains(&attribute) || stands_for_other((type_name, &own), object, attribute) {
            return None;
        }
        let is_namesake = stands_for(type_name, &own, attribute) || nouns(attribute).any(is_added);
        let own = own.filtered(|it| it.text != attribute);
        let is_repeated = |piece: &Content| {
            !piece.is_empty()
                && !own.is_empty()
                && !own.contradicts(piece)
                && (own.is_within(piece) || (is_namesake && piece.is_within(&own)))
        };
        let piece = pieces(attribute, value).into_iter().find(is_repeated)?;
        let shared = own.shared_with(&piece).filtered(|it| it.text != "self");
        Some(Part { new, holder, attribute, link, shared, is_namesake })
    };
    object.members().filter_map(part).collect()
}

fn is_scalar(value: Node<'_>) -> bool {
    value.scalar().is_some()
}

/// Each item of a list, or else the value as a whole.
fn pieces(attribute: &str, value: Node<'_>) -> Vec<Content> {
    match value.shape() {
        Shape::Array => value.items().map(|it| Content::of_attribute(attribute, it)).collect(),
        _ => vec![Content::of_attribute(attribute, value)],
    }
}

/// A holder also shows what other resources have added to it. If one of those goes, the new one is
/// its successor or its replacement.
fn has_own_resource(part: &Part<'_>, plan: &Plan) -> bool {
    let handle = Content::of_attribute(part.link, part.new.after().get(part.link));
    plan.live().filter(|change| change.action.loses_object()).any(|change| {
        let content = Content::of(change.before(), |_| true);
        handle.is_within(&content) && part.shared.is_within(&content)
    })
}
