//! Which entries of a plan have a part in the graph, and whose address is in question.

use foldhash::{HashMap, HashSet};

use super::ids::KindId;
use super::{AllowedTypeChanges, ExistingMoves, GraphInput};
use crate::json::ValueId;
use crate::plan::{Action, Change};
use crate::values::conventions::BUILT_IN_TYPE_CHANGE;
use crate::values::{block_of, blocks_in};

pub(super) struct PlanSelection<'p> {
    existing: ExistingMoves,
    /// The types of which something goes, comes, moves or changes.
    active_types: HashSet<&'p str>,
    /// The `depends_on` lists that name such a block.
    dependent: HashSet<ValueId>,
    /// Whether indexes may have shifted, which takes along objects that show no change.
    indexes_may_shift: bool,
}

fn is_active(change: &Change) -> bool {
    change.action != Action::Keep || change.previous.is_some()
}

fn is_counted(change: &Change) -> bool {
    change.address.keys().any(|key| key.position().is_some())
}

/// Whether the state has an object for the entry, which the graph can pair.
pub(super) fn has_old(change: &Change) -> bool {
    change.exists() && change.action != Action::Unknown
}

/// Whether the configuration wants an object for the entry, and no import brings one.
pub(super) fn has_new(change: &Change) -> bool {
    let has_vanished = change.action == Action::Create && change.previous.is_some();
    change.is_declared() && !change.importing && !has_vanished && change.action != Action::Unknown
}

impl<'p> PlanSelection<'p> {
    pub(super) fn new(sources: &GraphInput<'p>) -> Self {
        let plan = sources.plan;
        let active = || plan.live().filter(|change| is_active(change));
        let blocks: HashSet<_> =
            active().flat_map(|change| [change.origin(), &change.address]).map(block_of).collect();
        let mut dependent: HashSet<_> = plan.live().map(|c| c.depends_on().id()).collect();
        dependent.retain(|&list| !blocks_in(plan.value(list)).is_disjoint(&blocks));
        Self {
            existing: sources.existing,
            active_types: active().map(|change| change.address.type_name()).collect(),
            dependent,
            indexes_may_shift: sources.origins.old_items.is_some()
                // The only sign of a shift may be in a single resource or output that reads the list.
                || active().any(|change| is_counted(change) || (change.exists() && change.is_declared()))
                || plan.outputs.iter().any(|output| output.action == Action::Update),
        }
    }

    pub(super) fn includes(&self, change: &Change) -> bool {
        self.active_types.contains(change.address.type_name())
            || self.dependent.contains(&change.depends_on().id())
            || (self.indexes_may_shift && is_counted(change))
    }

    /// Whether the object that the plan keeps at this address may belong at another.
    pub(super) fn is_open(&self, change: &Change) -> bool {
        let may_be_misplaced = match change.previous {
            Some(_) => self.existing == ExistingMoves::Checked,
            None => change.address.keys().next().is_some(),
        };
        may_be_misplaced && has_old(change) && has_new(change) && self.includes(change)
    }
}

/// The kind of each type. A type that only goes and one that only comes share a kind if they are
/// of one provider, so that evidence can lead from one to the other.
pub(super) fn kinds<'p>(
    entries: &[&'p Change],
    changes: AllowedTypeChanges,
) -> HashMap<&'p str, KindId> {
    let types = |is_wanted: fn(&Change) -> bool| -> HashSet<&str> {
        entries.iter().filter(|c| is_wanted(c)).map(|change| change.address.type_name()).collect()
    };
    let (going, coming) = (types(|c| !c.is_declared()), types(|c| !c.exists()));
    let (from, to) = BUILT_IN_TYPE_CHANGE;
    let is_built_in = going.contains(from) && coming.contains(to);
    let mut names: HashMap<String, KindId> = HashMap::default();
    let mut kinds = HashMap::default();
    for type_name in entries.iter().map(|change| change.address.type_name()) {
        kinds.entry(type_name).or_insert_with(|| {
            let is_one_sided = going.contains(type_name) != coming.contains(type_name);
            let name = match changes {
                _ if is_built_in && [from, to].contains(&type_name) => to.to_owned(),
                AllowedTypeChanges::Any if is_one_sided => {
                    type_name.split_once('_').map_or(type_name, |(provider, _)| provider).to_owned()
                }
                _ => type_name.to_owned(),
            };
            let next = KindId::at(names.len());
            *names.entry(name).or_insert(next)
        });
    }
    kinds
}
