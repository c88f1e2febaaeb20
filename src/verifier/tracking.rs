//! Finds each object that was there before among the objects of a plan, by its identity.

use foldhash::HashMap;
use indexmap::IndexSet;

use super::Surroundings;
use crate::address::Address;
use crate::json::Node;
use crate::moves::MoveSet;
use crate::plan::{Action, Change, Plan};
use crate::snapshot::{Recorded, Snapshot};
use crate::state::{State, follow, is_stored_as};
use crate::values::conventions::TRIGGERS;

pub(super) struct Tracked<'a> {
    /// `None` for a new or deposed object, and for an object that is newer than the snapshot.
    pub before: Option<&'a Address>,
    pub now: Whereabouts<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Whereabouts<'a> {
    Planned(&'a Change),
    /// In the state, but left out by a partial plan.
    Unplanned,
    /// In the state at this address, but deleted outside the engine.
    Vanished(&'a Address),
    /// In the snapshot alone.
    Missing(&'a Recorded, Absence<'a>),
}

/// What the state has in place of an object that it lacks.
#[derive(Clone, Copy)]
pub(super) enum Absence<'a> {
    Vacant,
    /// Another object, as after an apply that lacked the `moved` block.
    Occupied(&'a Address),
    /// A new object, where no move of the old object can have failed.
    Replaced(&'a Address),
    /// An object that may be the same. Only a secret identifies it, and the snapshot keeps none.
    Unidentified,
}

/// Every entry of the plan and every object of "before", each once.
pub(super) fn track<'a>(
    plan: &'a Plan,
    around: Surroundings<'a>,
    blocks: &MoveSet,
) -> Vec<Tracked<'a>> {
    let is_stored = |change: &&Change| change.is_live() && change.exists();
    let stored = plan.changes.iter().filter(is_stored);
    let stored =
        stored.map(|change| (change.origin(), change.before(), Whereabouts::Planned(change)));
    let unplanned = plan.unplanned.iter();
    let unplanned = unplanned.map(|own| (&own.address, own.values.node(), Whereabouts::Unplanned));
    let present: Vec<Present<'_>> = stored.chain(unplanned).collect();
    let moved_ghosts = plan.live().filter(|c| c.action == Action::Create).flat_map(|c| &c.previous);
    let vanished: IndexSet<&Address> = plan.vanished.iter().chain(moved_ghosts).collect();

    let mut tracked = if let Some(snapshot) = around.snapshot {
        since(snapshot, around.state, plan, &present, vanished, blocks)
    } else {
        let present = present.into_iter().map(|(address, _, now)| (address, now));
        let vanished = vanished.into_iter().map(|at| (at, Whereabouts::Vanished(at)));
        present.chain(vanished).map(|(at, now)| Tracked { before: Some(at), now }).collect()
    };
    let others = plan.changes.iter().filter(|change| !is_stored(change));
    tracked
        .extend(others.map(|change| Tracked { before: None, now: Whereabouts::Planned(change) }));
    tracked
}

/// An object of the present state: its address there, its values, and its place in the plan.
type Present<'a> = (&'a Address, Node<'a>, Whereabouts<'a>);

fn since<'a>(
    snapshot: &'a Snapshot,
    state: Option<&State>,
    plan: &'a Plan,
    present: &[Present<'a>],
    mut vanished: IndexSet<&'a Address>,
    blocks: &MoveSet,
) -> Vec<Tracked<'a>> {
    let record = |&(address, values, now): &Present<'_>| match now {
        Whereabouts::Planned(change) => {
            Recorded::new(address, plan.keep(values)).read_as(&change.address)
        }
        _ => Recorded::new(address, plan.keep(values)),
    };
    let now: Vec<Recorded> = present.iter().map(record).collect();
    let found = Found::new(snapshot, state, &now, blocks);
    let mut tracked = Vec::new();
    for (object, position) in snapshot.objects.iter().zip(&found.positions) {
        let now = if let Some(at) = *position {
            present[at].2
        } else if let Some(at) = expected_at(object, blocks).find_map(|at| vanished.swap_take(&at))
        {
            Whereabouts::Vanished(at)
        } else {
            Whereabouts::Missing(object, found.absence(object, |at| present[at].0))
        };
        tracked.push(Tracked { before: Some(&object.address), now });
    }
    let newer = (0..present.len()).filter(|&at| !found.is_claimed[at]).map(|at| present[at].2);
    let newer = newer.chain(vanished.into_iter().map(Whereabouts::Vanished));
    tracked.extend(newer.map(|now| Tracked { before: None, now }));
    tracked
}

/// What has become of a snapshot's objects in a later state.
pub(crate) struct Progress<'a> {
    /// Not those that were replaced in the usual way since an automatic snapshot.
    pub lost: Vec<&'a Address>,
    /// `(from, to)`.
    pub moved: Vec<(&'a Address, &'a Address)>,
}

impl<'a> Progress<'a> {
    pub(crate) fn since(snapshot: &'a Snapshot, state: &'a State, blocks: &MoveSet) -> Self {
        let (present, addresses): (_, Vec<_>) =
            (Recorded::all(state), state.live().map(|object| &object.address).collect());
        let found = Found::new(snapshot, Some(state), &present, blocks);
        let mut progress = Self { lost: Vec::new(), moved: Vec::new() };
        for (object, position) in snapshot.objects.iter().zip(&found.positions) {
            let now = position.map(|at| addresses[at]).or_else(|| {
                match found.absence(object, |at| addresses[at]) {
                    Absence::Replaced(at) if snapshot.manifest.automatic => Some(at),
                    _ => None,
                }
            });
            match now {
                Some(now) if *now == object.address => {}
                Some(now) => progress.moved.push((&object.address, now)),
                None => progress.lost.push(&object.address),
            }
        }
        progress
    }
}

/// Where an object should be, before and after the blocks are applied.
fn expected_at(object: &Recorded, blocks: &MoveSet) -> impl Iterator<Item = Address> {
    let latest = object.moved_to.as_ref().unwrap_or(&object.address);
    let moved = std::iter::once_with(|| blocks.route(latest).end);
    [latest.clone()].into_iter().chain(moved)
}

/// Where each recorded object is among the present objects.
struct Found<'r> {
    present: &'r [Recorded],
    blocks: &'r MoveSet,
    by_address: HashMap<&'r Address, usize>,
    positions: Vec<Option<usize>>,
    is_claimed: Vec<bool>,
}

impl<'r> Found<'r> {
    fn new(
        snapshot: &Snapshot,
        state: Option<&State>,
        present: &'r [Recorded],
        blocks: &'r MoveSet,
    ) -> Self {
        let Snapshot { manifest, objects: recorded, .. } = snapshot;
        // In either case it makes no difference whether an object was replaced since.
        let trusts_address = manifest.automatic || state.is_some_and(|now| manifest.is_of(now));
        let mut found = Self {
            present,
            blocks,
            by_address: present.iter().map(|object| &object.address).zip(0..).collect(),
            positions: vec![None; recorded.len()],
            is_claimed: vec![false; present.len()],
        };
        // Ids can repeat, so the expected addresses come first.
        found.search_expected(recorded, trusts_address);
        found.search_anywhere(recorded);
        found.search_imported(recorded);
        found
    }

    fn claim(&mut self, object: usize, position: usize) {
        self.positions[object] = Some(position);
        self.is_claimed[position] = true;
    }

    fn unfound(&self) -> Vec<usize> {
        (0..self.positions.len()).filter(|&object| self.positions[object].is_none()).collect()
    }

    fn unclaimed(&self) -> Vec<usize> {
        (0..self.present.len()).filter(|&at| !self.is_claimed[at]).collect()
    }

    /// With `trusts_address`, an object whose identity is withheld is whatever has its address.
    fn search_expected(&mut self, recorded: &[Recorded], trusts_address: bool) {
        for (index, object) in recorded.iter().enumerate() {
            let fits = |&at: &usize| {
                !self.is_claimed[at]
                    && (object.identity.matches(&self.present[at].identity)
                        || (trusts_address && object.identity.is_withheld()))
            };
            let occupants = expected_at(object, self.blocks);
            let mut occupants = occupants.filter_map(|at| self.by_address.get(&at).copied());
            if let Some(at) = occupants.find(fits) {
                self.claim(index, at);
            }
        }
    }

    fn search_anywhere(&mut self, recorded: &[Recorded]) {
        let mut by_digest: HashMap<_, Vec<usize>> = HashMap::default();
        for at in self.unclaimed() {
            let Recorded { address, identity, .. } = &self.present[at];
            for digest in identity.digests() {
                by_digest.entry((address.type_name(), digest)).or_default().push(at);
            }
        }
        for index in self.unfound() {
            let Recorded { address, identity, .. } = &recorded[index];
            let alike =
                identity.handle().and_then(|own| by_digest.get(&(address.type_name(), own)));
            let fits = |&&at: &&usize| {
                !self.is_claimed[at] && identity.matches(&self.present[at].identity)
            };
            if let Some(&at) = alike.into_iter().flatten().find(fits) {
                self.claim(index, at);
            }
        }
    }

    /// An import may have given an object another type, and its id another form.
    fn search_imported(&mut self, recorded: &[Recorded]) {
        let unfound = self.unfound();
        if unfound.is_empty() {
            return;
        }
        let unclaimed = self.unclaimed();
        let sought: Vec<_> = unfound.iter().map(|&index| recorded[index].observed()).collect();
        let offered: Vec<_> = unclaimed.iter().map(|&at| self.present[at].observed()).collect();
        for (index, position) in unfound.into_iter().zip(follow(&sought, &offered)) {
            if let Some(position) = position {
                self.claim(index, unclaimed[position]);
            }
        }
    }

    fn absence<'a>(
        &self,
        object: &Recorded,
        address: impl Fn(usize) -> &'a Address,
    ) -> Absence<'a> {
        let occupants = expected_at(object, self.blocks);
        let Some(at) = occupants.filter_map(|at| self.by_address.get(&at).copied()).last() else {
            return Absence::Vacant;
        };
        let occupant = &self.present[at];
        if self.is_claimed[at] {
            Absence::Occupied(address(at))
        } else if object.identity.is_withheld() {
            Absence::Unidentified
        } else if was_replaced(object, occupant) {
            Absence::Replaced(address(at))
        } else {
            Absence::Occupied(address(at))
        }
    }
}

/// An apply without the `moved` block leaves a new object at the target too. So the object must have
/// been seen there, or have had a new trigger, from which no block would have saved it.
fn was_replaced(object: &Recorded, successor: &Recorded) -> bool {
    let has_new_trigger = |name: &&str| {
        let [was, is] = [object, successor].map(|own| own.attributes().get(name));
        !was.is_null() && !is_stored_as(is, was)
    };
    successor.address == *object.moved_to.as_ref().unwrap_or(&object.address)
        || (object.address.type_name() == successor.address.type_name()
            && object.address.keys().eq(successor.address.keys())
            && TRIGGERS.iter().any(has_new_trigger))
}
