//! A sign in a plan that objects are not where their configuration is: one takes another's values.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Flattener, Leaf, PathId, digest, family_of, unordered};
use crate::plan::{Action, Change, Plan};

/// `taker` is to get a value that only `giver` has had, and that `giver` gives up.
pub(crate) struct Handover<'p> {
    pub taker: &'p Change,
    pub giver: &'p Change,
    pub attribute: Arc<str>,
    /// Whether a name shows `taker` to be in its place, so that the mix-up is in what it uses.
    pub is_upstream: bool,
}

struct Member<'p> {
    change: &'p Change,
    before: Vec<Leaf>,
    after: Vec<Leaf>,
}

fn holds(leaves: &[Leaf], leaf: Leaf) -> bool {
    leaves.binary_search_by_key(&(leaf.path, leaf.value), |l| (l.path, l.value)).is_ok()
}

pub(super) fn is_edited(change: &Change) -> bool {
    matches!(change.action, Action::Update | Action::Replace)
}

/// The circles in which objects can be mixed up: old siblings, new siblings, and all that move.
pub(super) fn circles(change: &Change) -> impl Iterator<Item = u64> {
    let moved = change.previous.as_ref();
    let circles = [moved.map(family_of), moved.map(|_| digest(change.address.type_name()))];
    std::iter::once(family_of(&change.address)).chain(circles.into_iter().flatten())
}

impl Member<'_> {
    fn gained(&self) -> impl Iterator<Item = Leaf> {
        self.after.iter().copied().filter(|&leaf| !leaf.is_zero() && !holds(&self.before, leaf))
    }

    /// Whether it has a value that names its new key already, and that `rival` lacks.
    fn keeps_its_name(&self, rival: &Self) -> bool {
        let is_name = |&leaf: &Leaf| {
            leaf.spells_key() && holds(&self.before, leaf) && !holds(&rival.before, leaf)
        };
        self.change.address.innermost_key().is_some_and(|key| key.as_name().is_some())
            && self.after.iter().any(is_name)
    }
}

pub(crate) fn handovers(plan: &Plan) -> Vec<Handover<'_>> {
    let active: HashSet<u64> = plan.live().filter(|c| is_edited(c)).flat_map(circles).collect();
    if active.is_empty() {
        return Vec::new();
    }
    let mut flattener = Flattener::default();
    let members: Vec<Member<'_>> = plan
        .live()
        .filter(|change| circles(change).any(|circle| active.contains(&circle)))
        .map(|change| Member {
            change,
            before: flattener.leaves(change.before(), change.origin(), |_, _| true).0,
            after: flattener.leaves(change.after(), &change.address, |_, _| true).0,
        })
        .collect();

    // No single value may tell an object apart, while the edited ones together do.
    let edited_paths: HashSet<(&str, PathId)> = members
        .iter()
        .filter(|member| is_edited(member.change))
        .flat_map(|m| m.gained().map(|leaf| (m.change.address.type_name(), leaf.path)))
        .collect();
    let is_edited_path = |member: &Member<'_>, leaf: &Leaf| {
        !leaf.is_zero() && edited_paths.contains(&(member.change.address.type_name(), leaf.path))
    };
    let combined = |member: &Member<'_>, leaves: &[Leaf]| {
        unordered(leaves.iter().filter(|leaf| is_edited_path(member, leaf)).map(|leaf| leaf.value))
    };

    let mut sole_owner: HashMap<(u64, u64), Option<&Member<'_>>> = HashMap::default();
    for member in members.iter().filter(|member| member.change.exists()) {
        let own = member.before.iter().filter(|leaf| is_edited_path(member, leaf));
        let values: HashSet<u64> =
            own.map(|l| l.value).chain([combined(member, &member.before)]).collect();
        for circle in circles(member.change).collect::<HashSet<_>>() {
            for &value in &values {
                sole_owner.entry((circle, value)).and_modify(|o| *o = None).or_insert(Some(member));
            }
        }
    }

    let paths = &flattener.paths;
    let handover = |taker: &Member<'_>| {
        let owner = |value| {
            let giver =
                circles(taker.change).find_map(|circle| *sole_owner.get(&(circle, value))?)?;
            let is_other = giver.change.address != taker.change.address;
            (is_other && (is_edited(taker.change) || is_edited(giver.change))).then_some(giver)
        };
        let whole = combined(taker, &taker.after);
        taker.gained().find_map(|leaf| {
            let giver =
                owner(leaf.value).filter(|giver| !holds(&giver.after, leaf)).or_else(|| {
                    owner(whole)
                        .filter(|giver| whole != 0 && combined(giver, &giver.after) != whole)
                })?;
            // Objects that keep their names trade positions, captions and sizes freely. Only a
            // text that may be made from another object says anything.
            let is_upstream = taker.keeps_its_name(giver);
            let may_be_derived = || {
                leaf.is_string()
                    && !paths.is_label(leaf.path)
                    && taker.change.depends_on().items().len() > 0
            };
            let attribute = paths.attribute_name(leaf.path).clone();
            (!is_upstream || may_be_derived())
                .then(|| (giver.change.address.clone(), attribute, is_upstream))
        })
    };
    let takers = members.iter().filter(|member| member.change.is_declared());
    takers
        .filter_map(|taker| {
            let (giver, attribute, is_upstream) = handover(taker)?;
            Some(Handover {
                taker: taker.change,
                giver: plan.change(giver.path())?,
                attribute,
                is_upstream,
            })
        })
        .collect()
}
