//! A refactoring is right if the plan after it is the plan before it, at other addresses.

use std::collections::BTreeMap;

use super::clock::Clock;
use crate::address::Path;
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::moves::Move;
use crate::plan::{Action, Change, Diff, OutputChange, Plan};
use crate::verifier::Edits;

/// Whether a plan at most moves objects.
pub(super) fn is_empty(plan: &Plan) -> bool {
    let outputs = plan.outputs.iter().map(|output| output.action);
    let mut actions = plan.live().map(|change| change.action).chain(outputs);
    !plan.is_partial() && actions.all(|action| action == Action::Keep)
}

/// Everything in `after`, outputs included, that was not pending in `before` already.
pub(super) fn differences(
    before: &Plan,
    after: &Plan,
    rename: &dyn Fn(&Path) -> Path,
    clock: Clock,
) -> Vec<Diagnostic> {
    let mut found = objects(before, after, rename, clock);
    found.extend(outputs(before, after, clock));
    if found.is_empty() && after.is_partial() {
        found.push(Diagnostic::new(
            Code::PartialPlan,
            "the plan leaves objects out, so it proves nothing",
        ));
    }
    found
}

/// A plan that never saw the change, as under `TG_SOURCE`, is as empty as one that proves it.
pub(super) fn missing_moves(plan: &Plan, moves: &[Move]) -> Vec<Diagnostic> {
    let is_made = |pair: &&Move| {
        plan.change(pair.to.path())
            .is_some_and(|change| change.exists() && *change.origin() == pair.from)
    };
    let finding = |Move { from, to, .. }: &Move| {
        Diagnostic::new(
            Code::NotProved,
            format!("after the change, the plan does not move {from} to {to}"),
        )
        .about(from)
    };
    moves.iter().filter(|pair| !is_made(pair)).map(finding).collect()
}

/// What makes an entry of one plan the same as an entry of the other.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identity {
    /// By its address in the state.
    Stored(Path),
    /// By its address after the refactoring.
    New(Path),
}

fn objects(
    before: &Plan,
    after: &Plan,
    rename: &dyn Fn(&Path) -> Path,
    clock: Clock,
) -> Vec<Diagnostic> {
    let identity = |change: &Change, address: Path| {
        if change.exists() {
            Identity::Stored(change.origin().path().clone())
        } else {
            Identity::New(address)
        }
    };
    let mut earlier: BTreeMap<_, _> =
        before.live().map(|was| (identity(was, rename(was.address.path())), was)).collect();
    let (mut found, edits) = (Vec::new(), Edits::of(after));
    let mut report = |change: &Change, what: &str| {
        let message = format!("after the change, {} {what}", change.address);
        found.push(Diagnostic::new(Code::NotProved, message).about(change.origin()));
    };
    for change in after.live() {
        match earlier.remove(&identity(change, change.address.path().clone())) {
            Some(was) if !does_the_same(was, change, clock) => {
                report(change, &effect(change, &edits));
            }
            Some(was)
                if was.is_declared() && rename(was.address.path()) != *change.address.path() =>
            {
                report(change, &format!("would be the object that is now {}", was.address));
            }
            Some(_) => {}
            None => report(change, &effect(change, &edits)),
        }
    }
    for was in earlier.into_values() {
        report(was, "is missing from the plan");
    }
    found
}

fn does_the_same(was: &Change, is: &Change, clock: Clock) -> bool {
    was.action == is.action && (is.action == Action::Keep || gives_the_same(was, is, clock))
}

fn gives_the_same(was: &Diff, is: &Diff, clock: Clock) -> bool {
    clock.gives_same(was.before(), was.after(), is.after())
        && was.after_unknown().same_as(is.after_unknown())
}

pub(in crate::run) fn effect(change: &Change, edits: &Edits<'_>) -> String {
    match (change.action, edits.in_place(change).paths) {
        (Action::Keep, _) => "would no longer change as it was going to".into(),
        (Action::Create, _) => "would be created".into(),
        (Action::Replace, _) => format!("would be replaced{}", edits.because_of(change)),
        (action, _) if action.loses_object() => "would be destroyed".into(),
        (_, edited) if edited.is_empty() => "would change".into(),
        (_, edited) => format!("would change in {}", listed(edited)),
    }
}

fn outputs(before: &Plan, after: &Plan, clock: Clock) -> Vec<Diagnostic> {
    let mut pairs: BTreeMap<&str, [Option<&OutputChange>; 2]> = BTreeMap::new();
    for (side, plan) in [before, after].into_iter().enumerate() {
        for output in &plan.outputs {
            pairs.entry(&output.name).or_default()[side] = Some(output);
        }
    }
    pairs.retain(|_, pair| match pair {
        [Some(was), Some(is)] => was.action != is.action || !gives_the_same(was, is, clock),
        _ => true,
    });
    let differs = |name| format!("after the change, output.{name} would change");
    pairs.into_keys().map(|name| Diagnostic::new(Code::NotProved, differs(name))).collect()
}
