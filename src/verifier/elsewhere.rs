//! Follows objects between this root module and another, so that a split can end green.

use foldhash::{HashMap, HashSet};

use super::policy::Policy;
use super::tracking::{Tracked, Whereabouts};
use crate::address::Address;
use crate::diagnostic::{Code, Diagnostic, counted, listed};
use crate::plan::{Action, Change, Plan};
use crate::state::{ObservedObject, follow};

/// The root module that `--also` names.
#[derive(Clone, Copy)]
pub(crate) struct OtherRoot<'a> {
    pub dir: &'a str,
    pub plan: &'a Plan,
}

impl OtherRoot<'_> {
    /// A finding if the plan of this root is partial.
    pub(super) fn gap(&self) -> Option<Diagnostic> {
        self.plan.is_partial().then(|| {
            let message = format!("the plan of {} is partial, so it proves nothing", self.dir);
            let help = format!("run `tfmoved verify` in {} to see why", self.dir);
            Diagnostic::new(Code::OtherRoot, message).help(help)
        })
    }
}

/// An object's entry in the plan of another root module.
#[derive(Clone, Copy)]
pub(super) struct Elsewhere<'a> {
    pub dir: &'a str,
    pub change: &'a Change,
}

/// The objects that a state has, or is about to import.
fn residents(plan: &Plan) -> (Vec<&Change>, Vec<ObservedObject<'_>>) {
    let present = plan.live().filter(|change| change.exists() || change.importing);
    present.map(|change| (change, change.observed())).unzip()
}

/// Each object that `source` lets go of and that `destination` has too, with its entry in both.
pub(crate) fn departures<'p>(
    source: &'p Plan,
    destination: &'p Plan,
) -> Vec<(&'p Change, &'p Change)> {
    let leaving: Vec<_> = source.live().filter(|change| change.action.loses_object()).collect();
    if leaving.is_empty() {
        return Vec::new();
    }
    let (entries, objects) = residents(destination);
    let found =
        follow(&leaving.iter().map(|change| change.observed()).collect::<Vec<_>>(), &objects);
    leaving.into_iter().zip(found).filter_map(|(left, at)| Some((left, entries[at?]))).collect()
}

/// Whether one plan forgets an object and the other keeps it.
pub(crate) fn is_handed_over((left, arrived): (&Change, &Change)) -> bool {
    left.action == Action::Forget && arrived.is_kept()
}

/// The imports go first, so that no object is ever in neither state.
pub(crate) fn apply_order(source: &str, destination: &str, objects: usize) -> Diagnostic {
    let objects = counted(objects, "object");
    let message = format!("apply {destination} first, which imports {objects}, and then {source}");
    Diagnostic::new(Code::ApplyOrder, message)
}

/// The objects that this root module has in common with others.
#[derive(Default)]
pub(super) struct Handovers<'a> {
    /// Those that this plan forgets and another keeps, by their address in this state.
    forgotten: HashMap<&'a Address, Elsewhere<'a>>,
    /// Those that this state no longer has, by their address in the snapshot.
    missing: HashMap<&'a Address, Elsewhere<'a>>,
    /// Those that another plan lets go of, by their address in this plan.
    incoming: HashMap<&'a Address, Elsewhere<'a>>,
    /// The source, the destination and the number of objects of the imports still to be applied.
    imports: Vec<(&'a str, &'a str, usize)>,
}

impl<'a> Handovers<'a> {
    pub(super) fn new(plan: &'a Plan, tracked: &[Tracked<'a>], others: &[OtherRoot<'a>]) -> Self {
        let mut handovers = Self::default();
        for &other in others {
            handovers.add(plan, tracked, other);
        }
        handovers
    }

    fn add(&mut self, plan: &'a Plan, tracked: &[Tracked<'a>], other: OtherRoot<'a>) {
        const HERE: &str = "this root";
        let elsewhere = |change| Elsewhere { dir: other.dir, change };
        let (outgoing, incoming) = (departures(plan, other.plan), departures(other.plan, plan));
        let missing = self.search_missing(tracked, other.plan, &outgoing);
        let forgotten = outgoing.into_iter().filter(|&both| is_handed_over(both));
        let forgotten: Vec<_> = forgotten.map(|(here, there)| (here.origin(), there)).collect();

        let arrivals = forgotten.iter().chain(&missing).map(|(_, there)| there);
        let leaving = arrivals.filter(|there| there.importing && there.is_kept()).count();
        let arriving = incoming.iter().filter(|(_, here)| here.importing).count();
        self.imports.extend([(HERE, other.dir, leaving), (other.dir, HERE, arriving)]);
        self.forgotten.extend(forgotten.into_iter().map(|(at, there)| (at, elsewhere(there))));
        self.missing.extend(missing.into_iter().map(|(at, there)| (at, elsewhere(there))));
        self.incoming
            .extend(incoming.iter().map(|(there, here)| (&here.address, elsewhere(there))));
    }

    /// The objects of the snapshot that only the `other` plan has, each with its entry there.
    fn search_missing(
        &self,
        tracked: &[Tracked<'a>],
        other: &'a Plan,
        claimed: &[(&Change, &Change)],
    ) -> Vec<(&'a Address, &'a Change)> {
        let sought = |object: &Tracked<'a>| match object.now {
            Whereabouts::Missing(own, _) if !self.missing.contains_key(&own.address) => {
                Some((&own.address, own.observed()))
            }
            _ => None,
        };
        let (addresses, sought): (Vec<_>, Vec<_>) = tracked.iter().filter_map(sought).unzip();
        let claimed: HashSet<_> = claimed.iter().map(|(_, there)| &there.address).collect();
        let (entries, objects) = residents(other);
        let is_free = |(entry, _): &(&Change, _)| !claimed.contains(&entry.address);
        let (entries, objects): (Vec<_>, Vec<_>) =
            entries.into_iter().zip(objects).filter(is_free).unzip();
        let found = addresses.into_iter().zip(follow(&sought, &objects));
        found.filter_map(|(address, at)| Some((address, entries[at?]))).collect()
    }

    pub(super) fn of_forgotten(&self, change: &Change) -> Option<Elsewhere<'a>> {
        self.forgotten.get(change.origin()).copied().filter(|_| !change.deposed)
    }

    pub(super) fn of_missing(&self, recorded: &Address) -> Option<Elsewhere<'a>> {
        self.missing.get(recorded).copied()
    }

    /// The entry by which another plan would destroy an object that this plan keeps.
    pub(super) fn destroying(&self, change: &Change) -> Option<Elsewhere<'a>> {
        let there = self.incoming.get(&change.address).copied();
        there.filter(|there| there.change.action != Action::Forget)
    }

    /// A finding if another root loses objects that have nothing to do with this one.
    pub(super) fn other_losses(
        &self,
        other: &OtherRoot<'_>,
        policy: &Policy,
    ) -> Option<Diagnostic> {
        let followed =
            self.incoming.values().chain(self.missing.values()).filter(|it| it.dir == other.dir);
        let followed: HashSet<_> = followed.map(|there| &there.change.address).collect();
        let lost = other
            .plan
            .live()
            .filter(|it| it.action.loses_object() && !followed.contains(&it.address));
        let lost: Vec<_> =
            lost.map(Change::origin).filter(|address| !policy.allows(address)).collect();
        let message = format!("the plan of {} loses {}", other.dir, listed(&lost));
        let help = format!("run `tfmoved verify` in {}, or add --allow-destroy", other.dir);
        (!lost.is_empty()).then(|| Diagnostic::new(Code::OtherRoot, message).help(help))
    }

    pub(super) fn has_incoming(&self) -> bool {
        !self.incoming.is_empty()
    }

    pub(super) fn apply_orders(&self) -> Vec<Diagnostic> {
        let pending = self.imports.iter().filter(|&&(.., objects)| objects > 0);
        pending.map(|&(from, to, objects)| apply_order(from, to, objects)).collect()
    }
}
