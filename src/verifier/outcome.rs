//! What becomes of each object, and what speaks against that.

use foldhash::HashMap;

use super::elsewhere::{Elsewhere, Handovers};
use super::guesses::Marked;
use super::intent::Prospect;
use super::ledger::{Effects, Fate, ObjectOutcome};
use super::policy::Policy;
use super::tracking::{Absence, Tracked, Whereabouts};
use super::{Surroundings, VerifyInput};
use crate::address::Address;
use crate::importer::Heirs;
use crate::matcher::WrongMove;
use crate::moves::Guesses;
use crate::plan::{Action, Change};
use crate::snapshot::Recorded;
use crate::state::Identity;

pub(super) struct Outcome<'a> {
    /// `None` for an object that "before" does not count.
    pub before: Option<&'a Address>,
    pub ending: Ending<'a>,
    /// Each problem becomes one finding.
    pub problem: Option<Problem<'a>>,
}

#[derive(Clone, Copy)]
pub(super) enum Ending<'a> {
    /// The plan keeps, moves or creates the object.
    Stays(&'a Change),
    /// Another root module has or imports the object. This root forgets it, or has done so.
    HandedOver(Option<&'a Change>, Elsewhere<'a>),
    /// The object is split or merged, and other resources hold all that it held. This is the first.
    Regrouped {
        heir: &'a Change,
        is_pending: bool,
    },
    /// Something that the plan does not show moves the object.
    Promised,
    /// The plan keeps the object only by a move that is not going to be made.
    Abandoned {
        is_made_anew: bool,
    },
    /// The plan destroys, replaces or forgets the object.
    Dropped {
        change: &'a Change,
        is_allowed: bool,
    },
    /// The object is gone already.
    Gone {
        is_allowed: bool,
    },
    /// The object was replaced in the usual way since an automatic snapshot.
    ReplacedSince,
    Unknown,
}

#[derive(Clone, Copy)]
pub(super) enum Problem<'a> {
    Dropped(&'a Change),
    Vanished(&'a Address),
    /// The state lacks an object of the snapshot, and may have another object in its place.
    Lost(&'a Address, Option<&'a Address>),
    /// Only a name identifies the object at the second address, and the name has changed.
    RenamedOrLost(&'a Address, &'a Address),
    /// Only a secret identifies the object, and the snapshot keeps no secrets.
    Unidentified(&'a Address),
    LostElsewhere(&'a Address, Elsewhere<'a>),
    UnknownAction(&'a Change),
    WrongMove(&'a WrongMove),
    /// The object keeps an index that now stands for this other object's item.
    StandsInFor(&'a Change, &'a Address),
    /// The object keeps its index, while its item now has this address.
    LeftBehind(&'a Change, &'a Address),
    Guessed(Marked<'a>),
    /// Only the old code could check the move, and that code is in doubt for this reason.
    Unchecked(&'a Change, &'a str),
}

impl Outcome<'_> {
    /// The line in the ledger, for an object of "before".
    pub(super) fn entry(&self) -> Option<ObjectOutcome> {
        let address = self.before?;
        Some(match self.ending {
            Ending::Stays(change) | Ending::Regrouped { heir: change, .. } => {
                ObjectOutcome::surviving(address, &change.address)
            }
            Ending::HandedOver(_, there) => ObjectOutcome {
                fate: Fate::Moved,
                to: Some(there.change.address.clone()),
                root: Some(there.dir.into()),
                ..ObjectOutcome::dropped(address, false)
            },
            Ending::Dropped { change, is_allowed } => ObjectOutcome {
                at: Some(change.origin().clone()),
                ..ObjectOutcome::dropped(address, is_allowed)
            },
            Ending::Gone { is_allowed } => ObjectOutcome::dropped(address, is_allowed),
            Ending::Promised => {
                ObjectOutcome { fate: Fate::Moved, ..ObjectOutcome::dropped(address, false) }
            }
            Ending::Abandoned { .. } => ObjectOutcome::dropped(address, false),
            Ending::ReplacedSince => ObjectOutcome::dropped(address, true),
            Ending::Unknown => {
                ObjectOutcome { fate: Fate::Unknown, ..ObjectOutcome::dropped(address, false) }
            }
        })
    }

    pub(super) fn has_move_pending(&self) -> bool {
        match self.ending {
            Ending::Stays(change) | Ending::Dropped { change, .. } => {
                change.is_live() && change.previous.is_some()
            }
            Ending::HandedOver(here, there) => here.is_some() || there.change.importing,
            Ending::Regrouped { is_pending, .. } => is_pending,
            Ending::Promised => true,
            Ending::Abandoned { .. }
            | Ending::Gone { .. }
            | Ending::ReplacedSince
            | Ending::Unknown => false,
        }
    }

    pub(super) fn effects(&self) -> Effects {
        let (moves, is_destroyed, is_replaced) = match self.ending {
            Ending::Dropped { change, .. } => (
                self.has_move_pending() && change.is_declared(),
                true,
                change.action == Action::Replace,
            ),
            Ending::Abandoned { is_made_anew } => (false, true, is_made_anew),
            Ending::Stays(change) if !change.address.is_managed() => (false, false, false),
            _ => (self.has_move_pending(), false, false),
        };
        Effects {
            moved: moves.into(),
            destroyed: is_destroyed.into(),
            replaced: is_replaced.into(),
        }
    }
}

pub(super) struct Judge<'a> {
    input: VerifyInput<'a>,
    around: Surroundings<'a>,
    handovers: &'a Handovers<'a>,
    policy: &'a Policy,
    heirs: Heirs<'a>,
    /// By target.
    wrong_moves: HashMap<&'a Address, &'a WrongMove>,
    /// For an address, the object that belongs there and stays elsewhere.
    claimants: HashMap<&'a Address, &'a Address>,
    /// By the object's address in the state.
    marked: HashMap<&'a Address, Marked<'a>>,
}

impl<'a> Judge<'a> {
    pub(super) fn new(
        input: VerifyInput<'a>,
        around: Surroundings<'a>,
        handovers: &'a Handovers<'a>,
        policy: &'a Policy,
    ) -> Self {
        let marked = Marked::all(input.plan, input.blocks).into_iter().rev();
        Self {
            input,
            around,
            handovers,
            policy,
            heirs: Heirs::new(input.plan, input.files),
            wrong_moves: input.review.faults.iter().map(|fault| (&fault.to, fault)).collect(),
            claimants: input.review.shifted.iter().map(|(from, to)| (to, from)).collect(),
            marked: marked.map(|marked| (marked.change.origin(), marked)).collect(),
        }
    }

    pub(super) fn outcome(&self, &Tracked { before, now }: &Tracked<'a>) -> Outcome<'a> {
        let (ending, problem) = match now {
            Whereabouts::Planned(change) => {
                match self.around.intent.and_then(|intent| intent.prospect(change)) {
                    None => self.planned(before, change),
                    Some(Prospect::IsExplained) => (self.planned(before, change).0, None),
                    Some(Prospect::Moves) => (Ending::Promised, None),
                    Some(Prospect::IsLost { is_made_anew }) => {
                        (Ending::Abandoned { is_made_anew }, None)
                    }
                }
            }
            Whereabouts::Unplanned => (Ending::Unknown, None),
            Whereabouts::Vanished(at) => {
                let is_allowed = self.allows(before.into_iter().chain([at]));
                (Ending::Gone { is_allowed }, (!is_allowed).then_some(Problem::Vanished(at)))
            }
            Whereabouts::Missing(object, absence) => self.missing(object, absence),
        };
        Outcome { before, ending, problem }
    }

    fn allows<'x>(&self, addresses: impl IntoIterator<Item = &'x Address>) -> bool {
        addresses.into_iter().any(|address| self.policy.allows(address))
    }

    fn planned(
        &self,
        before: Option<&'a Address>,
        change: &'a Change,
    ) -> (Ending<'a>, Option<Problem<'a>>) {
        if change.action == Action::Unknown {
            return (Ending::Unknown, Some(Problem::UnknownAction(change)));
        }
        if !change.address.is_managed() {
            return (Ending::Stays(change), None);
        }
        if !change.action.loses_object() {
            let problem = self.wrong_move(change).or_else(|| self.lost_elsewhere(change));
            let problem = problem.or_else(|| self.shift(change)).or_else(|| self.doubt(change));
            return (Ending::Stays(change), problem);
        }
        if let Some(there) = self.handovers.of_forgotten(change) {
            return (Ending::HandedOver(Some(change), there), self.doubt(change));
        }
        let forgotten = Some(change).filter(|change| change.action == Action::Forget);
        if let Some(heir) = forgotten.and_then(|old| self.heirs.of(old)?.settled()) {
            return (Ending::Regrouped { heir, is_pending: true }, self.doubt(change));
        }
        let is_allowed = self.allows(before.into_iter().chain([change.origin(), &change.address]));
        // A wrong move is the likely cause of a replacement, so it is the better thing to say.
        let problem = self.wrong_move(change).or((!is_allowed).then_some(Problem::Dropped(change)));
        (Ending::Dropped { change, is_allowed }, problem.or_else(|| self.doubt(change)))
    }

    fn missing(
        &self,
        object: &'a Recorded,
        absence: Absence<'a>,
    ) -> (Ending<'a>, Option<Problem<'a>>) {
        let address = &object.address;
        if let Some(there) = self.handovers.of_missing(address) {
            let lost = Some(Problem::LostElsewhere(address, there));
            return if there.change.is_kept() {
                (Ending::HandedOver(None, there), None)
            } else {
                (Ending::Gone { is_allowed: false }, lost)
            };
        }
        let heirs = self.heirs.of_values(address.type_name(), object.attributes());
        if let Some(heir) = heirs.and_then(|found| found.settled()) {
            return (Ending::Regrouped { heir, is_pending: false }, None);
        }
        let is_automatic = self.around.snapshot.is_some_and(|own| own.manifest.automatic);
        match absence {
            _ if self.allows([address, &self.input.blocks.route(address).end]) => {
                (Ending::Gone { is_allowed: true }, None)
            }
            Absence::Replaced(_) if is_automatic => (Ending::ReplacedSince, None),
            Absence::Unidentified => (Ending::Unknown, Some(Problem::Unidentified(address))),
            Absence::Occupied(at) | Absence::Replaced(at) if self.has_only_name(at) => {
                (Ending::Unknown, Some(Problem::RenamedOrLost(address, at)))
            }
            Absence::Occupied(at) | Absence::Replaced(at) => {
                (Ending::Gone { is_allowed: false }, Some(Problem::Lost(address, Some(at))))
            }
            Absence::Vacant => {
                (Ending::Gone { is_allowed: false }, Some(Problem::Lost(address, None)))
            }
        }
    }

    /// `at` is an address in the state.
    fn has_only_name(&self, at: &Address) -> bool {
        let planned = self.input.plan.change(self.input.blocks.route(at).end.path());
        planned.is_some_and(|change| Identity::is_only_name(change.before()))
    }

    fn wrong_move(&self, change: &Change) -> Option<Problem<'a>> {
        let fault = self.wrong_moves.get(&change.address).filter(|_| !change.deposed)?;
        Some(Problem::WrongMove(fault))
    }

    fn lost_elsewhere(&self, change: &'a Change) -> Option<Problem<'a>> {
        Some(Problem::LostElsewhere(&change.address, self.handovers.destroying(change)?))
    }

    fn shift(&self, change: &'a Change) -> Option<Problem<'a>> {
        let address = &change.address;
        let problem = match self.claimants.get(address) {
            Some(other) => Problem::StandsInFor(change, other),
            None => Problem::LeftBehind(change, self.input.review.shifted.get(address)?),
        };
        let stays = change.is_kept() && change.previous.is_none();
        let is_positional = address.keys().any(|key| key.position().is_some());
        (stays && is_positional && !self.policy.allows(address)).then_some(problem)
    }

    fn doubt(&self, change: &'a Change) -> Option<Problem<'a>> {
        if self.policy.guesses == Guesses::Accept || change.deposed {
            return None;
        }
        let unchecked = || self.input.review.unchecked.get(change.origin());
        let guessed = self
            .marked
            .get(change.origin())
            .filter(|_| change.previous.is_some())
            .copied()
            .map(Problem::Guessed);
        guessed.or_else(|| Some(Problem::Unchecked(change, unchecked()?)))
    }
}
