//! Judges a plan, and accounts for every object that was there before. It fails closed:
//! `docs/verify.md` says what a pass does and does not prove.

mod edits;
mod elsewhere;
mod guesses;
mod ledger;
mod lists;
mod losses;
mod swaps;

use foldhash::HashSet;
use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::edits::{Edits, Update, updates};
pub(crate) use self::elsewhere::{OtherRoot, apply_order, departures, is_handed_over};
pub(crate) use self::guesses::Marked;
pub(crate) use self::ledger::{Fate, Ledger, ObjectOutcome, missing};
pub(crate) use self::lists::compare_lists;
use crate::address::{Address, Pattern};
use crate::diagnostic::{Code, Diagnostic, counted, listed};
use crate::matcher::{self, Options, Review};
use crate::moves::{Guesses, MoveSet};
use crate::plan::{Action, Change, Plan};
use crate::semantic::Config;
use crate::snapshot::Recorded;

#[derive(Debug, Clone, Default)]
pub(crate) struct Policy {
    pub allow_destroy: Vec<Pattern>,
    /// Whether edits, creates and output changes fail too.
    pub strict: bool,
    pub guesses: Guesses,
}

impl Policy {
    /// Settles which patterns are exact addresses, given the addresses that exist.
    fn resolved<'a>(&self, existing: impl Iterator<Item = &'a Address>) -> Self {
        let existing: HashSet<_> =
            existing.take_while(|_| !self.allow_destroy.is_empty()).collect();
        let resolve = |pattern: &Pattern| pattern.resolve(|address| existing.contains(address));
        Self {
            allow_destroy: self.allow_destroy.iter().map(resolve).collect(),
            strict: self.strict,
            guesses: self.guesses,
        }
    }

    /// The same, for the objects of a plan.
    pub(crate) fn for_plan(&self, plan: &Plan) -> Self {
        self.resolved(plan.changes.iter().flat_map(|change| [change.origin(), &change.address]))
    }

    pub(crate) fn allows(&self, address: &Address) -> bool {
        self.allow_destroy.iter().any(|pattern| pattern.matches(address))
    }
}

/// What there is to judge.
#[derive(Clone, Copy)]
pub(crate) struct VerifyInput<'a> {
    pub plan: &'a Plan,
    pub files: Option<&'a Config>,
    pub blocks: &'a MoveSet,
    /// What the evidence says of the plan's moves.
    pub review: &'a Review,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub(crate) struct Verdict {
    #[serde(flatten)]
    pub ledger: Ledger,
    /// Whether the plan still has moves to carry out.
    pub moves_pending: bool,
    /// Whether it has anything else to do to an object.
    #[serde(skip)]
    pub changes_pending: bool,
    pub updated: Vec<Update>,
    /// The names of the outputs that change.
    pub outputs: Vec<String>,
    /// Empty if and only if it is safe.
    pub findings: Vec<Diagnostic>,
    /// Worth knowing, and no reason to stop.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default)]
    pub notes: Vec<Diagnostic>,
}

/// With no `recorded` objects, the plan's own prior state is "before".
pub(crate) fn judge(
    plan: &Plan,
    options: &Options<'_>,
    recorded: Option<&[Recorded]>,
    policy: &Policy,
) -> Verdict {
    let none = MoveSet::default();
    let blocks = options.blocks.unwrap_or(&none);
    let case = VerifyInput { plan, files: options.files, blocks, review: &Review::default() };
    let planned = plan.changes.iter().flat_map(|change| [change.origin(), &change.address]);
    let policy = policy
        .resolved(planned.chain(recorded.into_iter().flatten().map(|object| &object.address)));
    let (ledger, lost, consented) = Ledger::of(case, recorded, &policy);
    let review = &review(plan, options, &ledger);
    let case = VerifyInput { review, ..case };
    let may_go =
        |change: &Change| change.action == Action::Delete && consented.contains(change.origin());
    let mut findings = hazards(case, &policy, &may_go);
    ledger.advise_by_recorded_address(&mut findings);
    findings.extend(lost);
    if policy.guesses == Guesses::Mark {
        findings.extend(Marked::all(plan, case.blocks).iter().map(Marked::finding));
    }
    if ledger.before == 0 && !plan.is_partial() {
        let message = "the plan starts from an empty state, so there is nothing to verify";
        findings.push(
            Diagnostic::new(Code::NoState, message)
                .help("check the workspace, the backend and the folder"),
        );
    }
    let changed = plan.outputs.iter().filter(|output| output.action != Action::Keep);
    let mut verdict = Verdict {
        ledger,
        moves_pending: plan.live().any(|change| change.previous.is_some()),
        changes_pending: plan.live().any(|change| change.action != Action::Keep),
        updated: updates(plan),
        outputs: changed.map(|output| output.name.to_string()).collect(),
        findings,
        notes: Vec::new(),
    };
    if policy.strict {
        let created =
            plan.live().filter(|c| !c.exists()).map(|change| &change.address).collect::<Vec<_>>();
        verdict.apply_strictness(&created);
    }
    verdict
}

/// Moves that were made since the snapshot, by an apply or by `state mv`, are reviewed too.
fn review(plan: &Plan, options: &Options<'_>, ledger: &Ledger) -> Review {
    let arrivals =
        ledger.arrivals(plan).into_iter().filter(|(origin, change)| *origin != change.origin());
    let made: Vec<_> =
        arrivals.map(|(origin, change)| (origin.clone(), change.address.clone())).collect();
    if made.is_empty() {
        return matcher::review(plan, options);
    }
    let mut whole = plan.clone();
    whole.record_moves(made);
    // The old code and the providers were read for the addresses that the state has now.
    let mut review = matcher::review(plan, options);
    let earlier = matcher::review(&whole, &Options { origins: None, ..options.clone() });
    let known: HashSet<Address> = review.faults.iter().map(|fault| fault.to.clone()).collect();
    review.faults.extend(earlier.faults.into_iter().filter(|fault| !known.contains(&fault.to)));
    review
}

impl Verdict {
    fn apply_strictness(&mut self, created: &[&Address]) {
        let strict =
            |what: String| Diagnostic::new(Code::Strict, format!("{what}, which --strict forbids"));
        let updated = self
            .updated
            .iter()
            .map(|u| strict(format!("{} changes in place", u.address)).about(&u.address));
        let created =
            created.iter().map(|address| strict(format!("{address} is new")).about(address));
        let outputs = self.outputs.iter().map(|name| strict(format!("output {name} changes")));
        self.findings.extend(updated.chain(created).chain(outputs));
    }
}

/// What applying the plan would lose or mix up, apart from objects that the caller `handles`.
pub(crate) fn hazards(
    case: VerifyInput<'_>,
    policy: &Policy,
    handles: &dyn Fn(&Change) -> bool,
) -> Vec<Diagnostic> {
    let mut findings: Vec<Diagnostic> = incompleteness(case.plan).into_iter().collect();
    findings.extend(in_skipped_modules(case));
    let is_handled =
        |fault: &&matcher::WrongMove| case.plan.change(fault.to.path()).is_some_and(handles);
    let faults = case.review.faults.iter().filter(|fault| !is_handled(fault));
    let mut of_objects: Vec<_> = faults.map(|fault| swaps::finding(case, fault)).collect();
    let swapped: HashSet<_> =
        of_objects.iter().filter_map(|finding| finding.address.clone()).collect();
    let losses = losses::Explainer::new(case);
    for change in case.plan.changes.iter().filter(|change| !handles(change)) {
        let is_allowed = || policy.allows(change.origin()) || policy.allows(&change.address);
        of_objects.extend(match change.action {
            Action::Unknown => Some(losses::unknown_action(change)),
            _ if !change.address.is_managed() => None,
            Action::Replace if swapped.contains(change.origin()) => None,
            action if action.loses_object() && !is_allowed() => Some(losses.explain(change)),
            Action::Update | Action::Keep if !is_allowed() => losses.shifted(change),
            _ => None,
        });
    }
    let moved_ghosts = case
        .plan
        .live()
        .filter(|change| change.action == Action::Create && change.previous.is_some());
    let vanished: IndexSet<_> =
        case.plan.vanished.iter().chain(moved_ghosts.map(Change::origin)).collect();
    of_objects.extend(
        vanished.into_iter().filter(|address| !policy.allows(address)).map(losses::vanished),
    );
    of_objects.sort_by(|a, b| a.address.cmp(&b.address));
    findings.append(&mut of_objects);
    findings
}

/// Changes inside a module whose code could not be read. New objects there put nothing at risk.
fn in_skipped_modules(case: VerifyInput<'_>) -> Vec<Diagnostic> {
    let is_touched = |change: &&Change| {
        let is_quiet = matches!(change.action, Action::Keep | Action::Create);
        change.address.is_managed() && (change.previous.is_some() || !is_quiet)
    };
    let touched = case.plan.changes.iter().filter(is_touched);
    let paths = touched.flat_map(|change| [change.origin().path(), change.address.path()]);
    case.files.map(|files| files.needing_skipped(paths)).unwrap_or_default()
}

fn incompleteness(plan: &Plan) -> Option<Diagnostic> {
    let mut message = match (plan.errored, plan.is_partial()) {
        (true, _) => "the plan failed part way (it is errored), so it proves nothing".to_owned(),
        (false, true) => {
            "the plan is partial (targeted, deferred or refresh-only), so it proves nothing"
                .to_owned()
        }
        (false, false) => return None,
    };
    if !plan.unplanned.is_empty() {
        let left_out = listed(plan.unplanned.iter().map(|object| &object.address));
        message = format!(
            "{message}; it leaves out {}: {left_out}",
            counted(plan.unplanned.len(), "object")
        );
    }
    let help = if plan.errored {
        "fix the engine's error, and plan again"
    } else {
        "make a whole plan, with no -target or -exclude; pending moves need one anyway"
    };
    Some(Diagnostic::new(Code::PartialPlan, message).help(help))
}
