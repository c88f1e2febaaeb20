//! Signs in a plan that objects are not where their configuration is: one takes another's
//! values, or a reference turns from one moved object to another.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Flattener, Leaf, Needles, PathId, digest, family_of, unordered};
use crate::address::Address;
use crate::json::Node;
use crate::plan::{Action, Change, Plan};

/// `taker` is to get a value that only `giver` has had, and that `giver` gives up.
pub(crate) struct Handover<'p> {
    pub taker: &'p Change,
    pub giver: &'p Change,
    pub attribute: Arc<str>,
}

struct Member<'p> {
    change: &'p Change,
    before: Vec<Leaf>,
    after: Vec<Leaf>,
}

fn holds(leaves: &[Leaf], leaf: Leaf) -> bool {
    leaves.binary_search_by_key(&(leaf.path, leaf.value), |l| (l.path, l.value)).is_ok()
}

fn is_edited(change: &Change) -> bool {
    matches!(change.action, Action::Update | Action::Replace)
}

/// The circles in which objects can be mixed up: old siblings, new siblings, and all that move.
fn circles(change: &Change) -> impl Iterator<Item = u64> {
    let moved = change.previous.as_ref();
    let circles = [moved.map(family_of), moved.map(|_| digest(change.address.type_name()))];
    std::iter::once(family_of(&change.address)).chain(circles.into_iter().flatten())
}

impl Member<'_> {
    fn gained(&self) -> impl Iterator<Item = Leaf> {
        self.after.iter().copied().filter(|&leaf| !leaf.is_zero() && !holds(&self.before, leaf))
    }

    /// Whether it has a value that names its new key already.
    fn keeps_its_name(&self) -> bool {
        self.change.address.keys().next_back().is_some_and(|key| key.as_name().is_some())
            && self.after.iter().any(|&leaf| leaf.spells_key() && holds(&self.before, leaf))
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
        // Positions and captions are renumbered freely among objects that keep their names.
        let is_telling = |leaf: &Leaf| {
            !taker.keeps_its_name() || (leaf.is_string() && !paths.is_label(leaf.path))
        };
        let whole = combined(taker, &taker.after);
        taker.gained().filter(is_telling).find_map(|leaf| {
            let giver =
                owner(leaf.value).filter(|giver| !holds(&giver.after, leaf)).or_else(|| {
                    owner(whole)
                        .filter(|giver| whole != 0 && combined(giver, &giver.after) != whole)
                })?;
            Some((giver.change.address.clone(), paths.attribute_name(leaf.path).clone()))
        })
    };
    let takers = members.iter().filter(|member| member.change.is_declared());
    takers
        .filter_map(|taker| {
            let (giver, attribute) = handover(taker)?;
            Some(Handover { taker: taker.change, giver: plan.change(giver.path())?, attribute })
        })
        .collect()
}

/// An attribute of `consumer` held an id or secret of `was`, and is to hold that of `now`.
pub(crate) struct Repointing<'p> {
    pub consumer: &'p Change,
    pub attribute: Arc<str>,
    pub was: &'p Change,
    pub now: &'p Change,
}

/// Where `now` has been moved, and `was` is a sibling of it.
pub(crate) fn repointings(plan: &Plan) -> Vec<Repointing<'_>> {
    let consumers: Vec<_> =
        plan.live().chain(&plan.outputs).filter(|change| is_edited(change)).collect();
    let moved = plan.live().filter(|change| change.previous.is_some());
    let active: HashSet<u64> = moved.filter(|_| !consumers.is_empty()).flat_map(circles).collect();
    if active.is_empty() {
        return Vec::new();
    }
    let is_target = |change: &&Change| circles(change).any(|circle| active.contains(&circle));
    let targets: Vec<&Change> = plan.live().filter(|c| c.exists()).filter(is_target).collect();
    let mut flattener = Flattener::default();
    let needles = generated_values(plan, &targets, &mut flattener);

    let mut found = Vec::new();
    for consumer in consumers {
        let mut links = |values: Node<'_>| {
            let mut links = Vec::new();
            for scalar in flattener.scalars(values, |_, _| true) {
                let owners =
                    needles.find(&scalar.text, |&(at, _)| targets[at].address != consumer.address);
                links.extend(owners.into_iter().map(|&(at, source)| (scalar.path, source, at)));
            }
            links.sort_unstable();
            links
        };
        let (before, after) = (links(consumer.before()), links(consumer.after()));
        for link @ &(path, source, now) in &after {
            let first = before.partition_point(|earlier| (earlier.0, earlier.1) < (path, source));
            let mut alike = before[first..].iter().take_while(|l| (l.0, l.1) == (path, source));
            let now = targets[now];
            if now.previous.is_none() || before.binary_search(link).is_ok() {
                continue;
            }
            let is_sibling =
                |was: &Change| circles(was).any(|c| circles(now).any(|other| c == other));
            let dropped =
                alike.find(|l| after.binary_search(l).is_err() && is_sibling(targets[l.2]));
            if let Some(&(_, _, was)) = dropped {
                // The keys of an output are no schema's, and may be secret.
                let attribute = if consumer.is_output() {
                    "value".into()
                } else {
                    flattener.paths.attribute_name(path).clone()
                };
                found.push(Repointing { consumer, attribute, was: targets[was], now });
            }
        }
    }
    // An output may be pointed at another object on purpose. Entries that trade objects are not.
    let gained: HashSet<_> =
        found.iter().map(|turn| (&turn.consumer.address, &turn.now.address)).collect();
    found.retain(|turn| {
        !turn.consumer.is_output() || gained.contains(&(&turn.consumer.address, &turn.was.address))
    });
    found
}

/// The values that providers made up for each target, with the path that holds them.
fn generated_values(
    plan: &Plan,
    targets: &[&Change],
    flattener: &mut Flattener<'_>,
) -> Needles<(usize, PathId)> {
    let mut values = Vec::new();
    for (position, target) in targets.iter().enumerate() {
        let declaration = plan.outline.declaration(target.address.path());
        let is_argument = |name: &str| declaration.is_some_and(|d| d.sets(name));
        let edited = target.edited();
        // An attribute that the plan changes or forgets is no fixed trait of the object.
        let is_fixed = |name: &str| {
            !edited.iter().any(|edited| edited == name)
                && (target.action != Action::Update || !target.after_unknown().get(name).is_true())
        };
        for scalar in flattener.scalars(target.before(), |_, _| true) {
            let name = flattener.paths.attribute_name(scalar.path);
            if scalar.is_string && scalar.text.len() >= 6 && !is_argument(name) && is_fixed(name) {
                values.push((scalar.text, (position, scalar.path)));
            }
        }
    }
    let mut needles: Needles<_> = values.into_iter().collect();
    let origin = |at: usize| -> &Address { targets[at].origin() };
    needles.prune(|owners| {
        let mut holders: HashMap<(u64, PathId), usize> = HashMap::default();
        let keys: Vec<_> =
            owners.iter().map(|&(_, (at, path))| (family_of(origin(at)), path)).collect();
        for key in &keys {
            *holders.entry(*key).or_default() += 1;
        }
        keys.iter().map(|key| holders[key] == 1 && holders.len() <= 16).collect()
    });
    needles
}
