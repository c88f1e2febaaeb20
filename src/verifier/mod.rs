//! Judges a plan, and accounts for every object that was there before. It fails closed:
//! `docs/verify.md` says what a pass does and does not prove.
//!
//! `tracking` finds each object in the plan, and `outcome` gives each one outcome. The findings
//! (`wording`) and the counts (`ledger`) follow from the outcomes, and are never revised.

mod coverage;
mod edits;
mod elsewhere;
mod guesses;
mod intent;
mod ledger;
mod lists;
mod losses;
mod outcome;
mod policy;
mod repeats;
#[cfg(test)]
mod tests;
mod tracking;
mod wording;

use foldhash::HashSet;
use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::edits::{Edits, Update, updates};
use self::elsewhere::Handovers;
pub(crate) use self::elsewhere::{OtherRoot, apply_order, departures, is_handed_over};
pub(crate) use self::guesses::Marked;
pub(crate) use self::intent::{Intent, Prospect};
pub(crate) use self::ledger::{Effects, Fate, Ledger, ObjectOutcome};
pub(crate) use self::lists::compare_lists;
use self::outcome::{Judge, Outcome};
pub(crate) use self::policy::Policy;
pub(crate) use self::tracking::Progress;
use self::tracking::{Tracked, Whereabouts};
use crate::address::Address;
use crate::diagnostic::{Code, Diagnostic};
use crate::graph::old_code::OldArguments;
use crate::matcher::{self, Options, Review};
use crate::moves::MoveSet;
use crate::plan::{Action, Plan};
use crate::semantic::Config;
use crate::snapshot::Snapshot;
use crate::state::State;

/// A plan, with the code and the evidence that it is held against.
#[derive(Clone, Copy)]
struct VerifyInput<'a> {
    pub plan: &'a Plan,
    pub files: Option<&'a Config>,
    pub blocks: &'a MoveSet,
    /// What the evidence says of the plan's moves.
    pub review: &'a Review,
}

/// What is known apart from the plan. By default, the plan's own prior state is "before".
#[derive(Clone, Copy, Default)]
pub(crate) struct Surroundings<'a> {
    pub snapshot: Option<&'a Snapshot>,
    /// The state that the plan starts from, unless the plan is a saved one.
    pub state: Option<&'a State>,
    pub other_roots: &'a [OtherRoot<'a>],
    pub if_empty: IfEmpty<'a>,
    /// `None` unless this run has paired the plan's objects.
    pub intent: Option<&'a Intent<'a>>,
}

/// What to make of a plan that starts from no objects.
#[derive(Clone, Copy)]
pub(crate) enum IfEmpty<'a> {
    /// The root was never applied.
    Pass,
    Fail {
        help: &'a str,
    },
}

impl Default for IfEmpty<'_> {
    fn default() -> Self {
        Self::Fail { help: "check the workspace, the backend and the folder" }
    }
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub(crate) struct Verdict {
    #[serde(flatten)]
    pub ledger: Ledger,
    /// Whether the plan still has moves to carry out.
    pub moves_pending: bool,
    /// Whether the plan has anything else to do to an object.
    #[serde(skip)]
    pub changes_pending: bool,
    #[serde(skip)]
    pub effects: Effects,
    pub updated: Vec<Update>,
    /// The names of the outputs that change.
    pub outputs: Vec<String>,
    /// Empty if and only if the plan is safe.
    pub findings: Vec<Diagnostic>,
    /// Worth knowing, and no reason to stop.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default)]
    pub notes: Vec<Diagnostic>,
}

pub(crate) fn judge(
    plan: &Plan,
    options: &Options<'_>,
    around: Surroundings<'_>,
    policy: &Policy,
) -> Verdict {
    let no_blocks = MoveSet::default();
    let blocks = options.blocks.unwrap_or(&no_blocks);
    let tracked = tracking::track(plan, around, blocks);
    // Pairing has looked at the objects that stay in place.
    let is_reviewed = around.intent.is_some() && plan.live().all(|it| it.previous.is_none());
    let review = &if is_reviewed { Review::default() } else { review(plan, options, &tracked) };
    let input = VerifyInput { plan, files: options.files, blocks, review };
    let handovers = Handovers::new(plan, &tracked, around.other_roots);

    let planned = plan.changes.iter().flat_map(|change| [change.origin(), &change.address]);
    let policy = policy.resolved(planned.chain(tracked.iter().filter_map(|object| object.before)));
    let judge = Judge::new(input, around, &handovers, &policy);
    let outcomes: Vec<_> = tracked.iter().map(|object| judge.outcome(object)).collect();

    let declared = plan.live().filter(|change| change.is_declared()).map(|change| &change.address);
    let after = declared.chain(plan.unplanned.iter().map(|object| &object.address));
    // A report that lists the pairs has no use for a ledger, which is large.
    let ledger = match around.intent {
        Some(_) => Ledger::default(),
        None => Ledger::new(outcomes.iter().filter_map(Outcome::entry).collect(), after),
    };
    let mut updated = updates(plan);
    updated.retain(|update| {
        let change = plan.change(update.address.path());
        around.intent.zip(change).is_none_or(|(intent, change)| intent.prospect(change).is_none())
    });
    let changed = plan.outputs.iter().filter(|output| output.action != Action::Keep);
    let outputs: Vec<_> = changed.map(|output| output.name.to_string()).collect();

    let mut findings = coverage::gaps(input);
    findings.extend(wording::findings(input, &outcomes));
    let unknown = OldArguments::default();
    let arguments = options.origins.map_or(&unknown, |origins| &origins.arguments);
    findings.extend(repeats::duplicates(input, arguments, around.intent, &policy));
    findings.extend(around.other_roots.iter().filter_map(OtherRoot::gap));
    findings.extend(
        around.other_roots.iter().filter_map(|other| handovers.other_losses(other, &policy)),
    );
    if let IfEmpty::Fail { help } = around.if_empty
        && ledger.before == 0
        && !plan.is_partial()
        && !handovers.has_incoming()
    {
        let message = "the plan starts from an empty state, so there is nothing to verify";
        findings.push(Diagnostic::new(Code::NoState, message).help(help));
    }
    if policy.strict {
        let created = plan.live().filter(|change| !change.exists()).map(|change| &change.address);
        findings.extend(wording::strict(&updated, created, &outputs));
    }
    let mut notes = handovers.apply_orders();
    notes.extend(wording::replaced_since(&outcomes));
    Verdict {
        ledger,
        moves_pending: outcomes.iter().any(Outcome::has_move_pending),
        changes_pending: plan.live().any(|change| change.action != Action::Keep),
        effects: outcomes.iter().map(Outcome::effects).sum(),
        updated,
        outputs,
        findings,
        notes,
    }
}

/// Moves that were made since the snapshot, by an apply or by `state mv`, are reviewed too.
fn review(plan: &Plan, options: &Options<'_>, tracked: &[Tracked<'_>]) -> Review {
    let made = |object: &Tracked<'_>| match (object.before, &object.now) {
        (Some(before), Whereabouts::Planned(change))
            if before != change.origin() && *before != change.address && change.is_kept() =>
        {
            Some((before.clone(), change.address.clone()))
        }
        _ => None,
    };
    let made: Vec<_> = tracked.iter().filter_map(made).collect();
    let mut review = matcher::review(plan, options);
    if made.is_empty() {
        return review;
    }
    let mut whole = plan.clone();
    whole.record_moves(made);
    // The old code and the providers were read for the addresses that the state has now.
    let earlier = matcher::review(&whole, &Options { origins: None, ..options.clone() });
    let known: HashSet<Address> = review.faults.iter().map(|fault| fault.to.clone()).collect();
    review.faults.extend(earlier.faults.into_iter().filter(|fault| !known.contains(&fault.to)));
    review
}
