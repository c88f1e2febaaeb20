//! References that a plan turns from one moved object to another.

use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::handover::{circles, is_edited};
use super::{Flattener, Needles, PathId, digest, family_of};
use crate::address::Address;
use crate::json::Node;
use crate::plan::{Action, Change, Plan};

/// An attribute of `consumer` held an id or secret of `was`, and is to hold that of `now`.
pub(crate) struct Repointing<'p> {
    pub consumer: &'p Change,
    pub attribute: Arc<str>,
    pub was: &'p Change,
    pub now: &'p Change,
}

/// Where a consumer holds a value of a target.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    path: PathId,
    /// The target's own path for the value.
    source: PathId,
    /// Which of the values in one labelled text it is. With `None`, order means nothing.
    hole: Option<u64>,
}

/// Where `now` has been moved, and `was` is a sibling of it.
pub(crate) fn repointings(plan: &Plan) -> Vec<Repointing<'_>> {
    let consumers: Vec<_> =
        plan.live().chain(&plan.outputs_as_changes).filter(|change| is_edited(change)).collect();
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
                let held = needles
                    .locate(&scalar.text, |&(at, _)| targets[at].address != consumer.address);
                let form = labelled_form(&scalar.text, held.iter().map(|(span, _)| span.clone()));
                for (hole, alike) in held.chunk_by(|a, b| a.0 == b.0).enumerate() {
                    let labelled = form.map(|form| digest((form, hole)));
                    for &(_, &(at, source)) in alike {
                        let place = |hole| Place { path: scalar.path, source, hole };
                        links.push((place(None), at));
                        links.extend(labelled.map(|_| (place(labelled), at)));
                    }
                }
            }
            links.sort_unstable();
            links
        };
        let (before, after) = (links(consumer.before()), links(consumer.after()));
        for link @ &(place, now) in &after {
            let first = before.partition_point(|earlier| earlier.0 < place);
            let mut alike = before[first..].iter().take_while(|earlier| earlier.0 == place);
            let now = targets[now];
            if now.previous.is_none() || before.binary_search(link).is_ok() {
                continue;
            }
            let is_sibling =
                |was: &Change| circles(was).any(|c| circles(now).any(|other| c == other));
            let dropped =
                alike.find(|l| after.binary_search(l).is_err() && is_sibling(targets[l.1]));
            if let Some(&(_, was)) = dropped {
                // The keys of an output are no schema's, and may be secret.
                let attribute = if consumer.is_output() {
                    "value".into()
                } else {
                    flattener.paths.attribute_name(place.path).clone()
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

/// A digest of a text without the values at `spans`, if words between them give each a role, as in
/// `web=A api=B`. In a plain list, `values(...)` changes the order and no harm is done.
fn labelled_form(text: &str, spans: impl Iterator<Item = Range<usize>>) -> Option<u64> {
    let (mut gaps, mut end) = (Vec::new(), 0);
    for span in spans {
        gaps.extend(text.get(end..span.start));
        end = span.end;
    }
    gaps.extend(text.get(end..));
    let [first, inner @ .., last] = &gaps[..] else { return None };
    let outer: HashSet<&str> = words(first).chain(words(last)).collect();
    inner.iter().flat_map(|gap| words(gap)).any(|word| !outer.contains(word)).then(|| digest(&gaps))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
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
