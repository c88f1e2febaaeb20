//! Follows objects between this root module and another, so that a split can end green.

use foldhash::{HashMap, HashSet};

use super::{Fate, Verdict};
use crate::address::Address;
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::plan::{Action, Change, Plan};
use crate::snapshot::Recorded;
use crate::state::{ObservedObject, follow};

/// The root module that `--also` names.
#[derive(Clone, Copy)]
pub(crate) struct OtherRoot<'a> {
    pub dir: &'a str,
    pub plan: &'a Plan,
}

/// The objects that a state has, or is about to import.
fn residents(plan: &Plan) -> (Vec<&Change>, Vec<ObservedObject<'_>>) {
    let present = plan.live().filter(|change| change.exists() || change.importing);
    present.map(|change| (change, change.observed())).unzip()
}

fn is_kept(change: &Change) -> bool {
    matches!(change.action, Action::Keep | Action::Update)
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
    left.action == Action::Forget && is_kept(arrived)
}

/// The imports go first, so that no object is ever in neither state.
pub(crate) fn apply_order(source: &str, destination: &str, objects: usize) -> Diagnostic {
    let objects = counted(objects, "object");
    let message = format!("apply {destination} first, which imports {objects}, and then {source}");
    Diagnostic::new(Code::ApplyOrder, message)
}

impl Verdict {
    /// Counts as moved what has gone to `other`, and adds what either plan would destroy of the
    /// other's.
    pub(crate) fn follow_into(&mut self, other: OtherRoot<'_>, plan: &Plan, recorded: &[Recorded]) {
        let (outgoing, incoming) = (departures(plan, other.plan), departures(other.plan, plan));
        let forgotten = outgoing.iter().filter(|&&both| is_handed_over(both));
        let mut arrivals: Vec<_> = forgotten.map(|&(left, there)| (left.origin(), there)).collect();
        let gone = self.already_in(other.plan, recorded, &outgoing);
        arrivals.extend(gone.iter().filter(|(_, there)| is_kept(there)));
        self.count_as_moved(&arrivals, other.dir);

        let doomed = incoming.iter().filter(|&&(there, _)| there.action != Action::Forget);
        let doomed = doomed.map(|&(there, here)| (&here.address, there));
        for (address, there) in doomed.chain(gone.iter().copied().filter(|(_, it)| !is_kept(it))) {
            self.findings.push(destroyed_there(address, there, other.dir));
        }
        if other.plan.is_partial() {
            let message = format!("the plan of {} is partial, so it proves nothing", other.dir);
            let help = format!("run `tfmoved verify` in {} to see why", other.dir);
            self.findings.push(Diagnostic::new(Code::OtherRoot, message).help(help));
        }
        if !incoming.is_empty() {
            self.findings.retain(|finding| finding.code != Code::NoState);
        }

        let leaving = arrivals.iter().filter(|(_, there)| there.importing).count();
        let arriving = incoming.iter().filter(|(_, here)| here.importing).count();
        let orders = [("this root", other.dir, leaving), (other.dir, "this root", arriving)];
        let pending = orders.into_iter().filter(|&(.., objects)| objects > 0);
        self.notes.extend(pending.map(|(from, to, objects)| apply_order(from, to, objects)));
    }

    /// The recorded objects that this state no longer has and the other does, with their entries.
    fn already_in<'a>(
        &self,
        other: &'a Plan,
        recorded: &'a [Recorded],
        claimed: &[(&Change, &Change)],
    ) -> Vec<(&'a Address, &'a Change)> {
        let dropped = self.ledger.objects.iter().filter(|account| account.fate == Fate::Dropped);
        let lost: HashSet<_> = dropped.filter(|it| it.at.is_none()).map(|it| &it.address).collect();
        let lost: Vec<_> =
            recorded.iter().filter(|object| lost.contains(&object.address)).collect();
        let claimed: HashSet<_> = claimed.iter().map(|(_, there)| &there.address).collect();
        let (entries, objects) = residents(other);
        let is_free = |(entry, _): &(&Change, _)| !claimed.contains(&entry.address);
        let (entries, objects): (Vec<_>, Vec<_>) =
            entries.into_iter().zip(objects).filter(is_free).unzip();
        let found = follow(&lost.iter().map(|it| it.observed()).collect::<Vec<_>>(), &objects);
        lost.into_iter()
            .zip(found)
            .filter_map(|(it, at)| Some((&it.address, entries[at?])))
            .collect()
    }

    /// `arrivals` go by the address in the present state, or else by that in the snapshot.
    fn count_as_moved(&mut self, arrivals: &[(&Address, &Change)], dir: &str) {
        let arrivals: HashMap<_, _> = arrivals.iter().copied().collect();
        for account in self.ledger.objects.iter_mut().filter(|it| it.fate == Fate::Dropped) {
            if let Some(there) = arrivals.get(account.at.as_ref().unwrap_or(&account.address)) {
                self.moves_pending |= account.at.is_some() || there.importing;
                (account.fate, account.allowed) = (Fate::Moved, false);
                (account.to, account.root) = (Some(there.address.clone()), Some(dir.into()));
            }
        }
        self.findings.retain(|finding| {
            !matches!(finding.code, Code::Forgotten | Code::Lost)
                || finding.address.as_ref().is_none_or(|address| !arrivals.contains_key(address))
        });
    }
}

fn destroyed_there(address: &Address, there: &Change, dir: &str) -> Diagnostic {
    let message = format!("{address} is {} in {dir}, whose plan would lose it", there.address);
    Diagnostic::new(Code::OtherRoot, message).about(address).help(format!(
        "the root that gives it up needs a `removed` block with `destroy = false`; \
         `tfmoved verify` in {dir} says more"
    ))
}
