//! A conversion is right if the plan after it is the plan before it, at other addresses.

use foldhash::HashMap;

use super::Renaming;
use crate::address::Path;
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::plan::{Action, Change, Plan};

/// Everything in `after`, outputs included, that was not pending in `before` already.
pub(crate) fn compare(before: &Plan, after: &Plan, renaming: &Renaming) -> Vec<Diagnostic> {
    let entries = |plan| Plan::live(plan).chain(&plan.outputs_as_changes);
    let key = |change: &Change, is_earlier: bool| -> (bool, Path) {
        match (change.exists(), is_earlier) {
            (true, _) => (true, change.origin().path().clone()),
            (false, true) => (false, renaming.apply(change.address.path())),
            (false, false) => (false, change.address.path().clone()),
        }
    };
    let mut earlier: HashMap<_, _> =
        entries(before).map(|change| (key(change, true), change)).collect();
    let mut differences = Vec::new();
    let mut differs = |change: &Change, what: String| {
        differences.push(
            Diagnostic::new(
                Code::NotProved,
                format!("after the rewrite, {} {what}", change.address),
            )
            .about(change.origin()),
        );
    };
    for change in entries(after) {
        let is_same = earlier.remove(&key(change, false)).is_some_and(|was| {
            was.action == change.action
                && (change.action == Action::Keep
                    || (was.after().same_as(change.after())
                        && was.after_unknown().same_as(change.after_unknown())))
        });
        let what = match change.action {
            _ if is_same => continue,
            Action::Keep => "would no longer change as it was going to".into(),
            Action::Create => "would be created".into(),
            Action::Delete | Action::Forget | Action::ForgetAndCreate => {
                "would be destroyed".into()
            }
            Action::Replace => {
                format!("would be replaced, because of {}", listed(change.replaced_by()))
            }
            _ if change.is_output() => "would change".into(),
            _ => format!("would change in {}", listed(change.edited())),
        };
        differs(change, what);
    }
    let mut absent: Vec<&Change> = earlier.into_values().collect();
    absent.sort_by_key(|change| &change.address);
    for change in absent {
        differs(change, "is missing from the plan".into());
    }
    differences
}
