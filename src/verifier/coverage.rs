//! What a plan or the code leaves out, so that no outcome can be trusted.

use super::VerifyInput;
use crate::diagnostic::{Code, Diagnostic, counted, listed};
use crate::plan::{Action, Change, Plan};

pub(super) fn gaps(input: VerifyInput<'_>) -> Vec<Diagnostic> {
    incompleteness(input.plan).into_iter().chain(in_skipped_modules(input)).collect()
}

/// Changes inside a module whose code could not be read. New objects there put nothing at risk.
fn in_skipped_modules(input: VerifyInput<'_>) -> Vec<Diagnostic> {
    let is_touched = |change: &&Change| {
        let is_quiet = matches!(change.action, Action::Keep | Action::Create);
        change.address.is_managed() && (change.previous.is_some() || !is_quiet)
    };
    let touched = input.plan.changes.iter().filter(is_touched);
    let paths = touched.flat_map(|change| [change.origin().path(), change.address.path()]);
    input.files.map(|files| files.needing_skipped(paths)).unwrap_or_default()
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
