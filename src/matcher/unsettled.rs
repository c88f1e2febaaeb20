//! Objects that may belong at another address although their own is still declared: an index
//! shift, or keys that trade places. They are paired like deletes and creates.

use foldhash::{HashMap, HashSet};

use super::Options;
use super::levels::{block, levels};
use crate::address::{Address, Step};
use crate::plan::{Change, Plan};
use crate::semantic::eval::Evaluator;
use crate::values::{digest, handovers, unordered};

pub(super) fn find(plan: &Plan, options: &Options<'_>) -> HashSet<Address> {
    let is_in_place =
        |change: &Change| change.exists() && change.is_declared() && change.previous.is_none();
    let pinned = options.pins.iter().filter(|pin| pin.ends().iter().any(|end| end.key().is_some()));
    let ends = pinned.flat_map(super::Pin::ends).filter_map(|end| plan.change(end));
    let mut unsettled: HashSet<Address> =
        ends.filter(|change| is_in_place(change)).map(|change| change.address.clone()).collect();

    let shifts = handovers(plan);
    let shifts = shifts.iter().filter(|h| h.taker.previous.is_none() && h.giver.previous.is_none());
    let shifted: Vec<&[Step]> =
        shifts.filter_map(|h| levels(&h.taker.address).next_back()).collect();
    if shifted.is_empty() {
        return unsettled;
    }

    // Whatever ranges over the same collection shifts along, even if no value of its own shows it.
    let mut keys: HashMap<u64, HashSet<_>> = HashMap::default();
    for level in plan.live().filter(|change| change.exists()).flat_map(|c| levels(&c.address)) {
        keys.entry(block(level)).or_default().insert(level.last().map(|step| &step.key));
    }
    let tracer = Evaluator::of_plan(plan, options.files, &|_| false);
    let mut collections = HashMap::default();
    let mut collection = |level: &[Step]| {
        *collections.entry(block(level)).or_insert_with(|| {
            let keys = keys.get(&block(level)).map(unordered);
            digest((&level[..level.len() - 1], tracer.collection(level), keys))
        })
    };
    let shifted: HashSet<u64> = shifted.into_iter().map(&mut collection).collect();
    for change in plan.live().filter(|change| is_in_place(change)) {
        if levels(&change.address).any(|level| shifted.contains(&collection(level))) {
            unsettled.insert(change.address.clone());
        }
    }
    unsettled
}
