//! Moves that the evidence speaks against. The counts agree and nothing need be destroyed, yet a
//! name would stand for somebody else's object.

use super::{Marked, VerifyInput};
use crate::diagnostic::{Code, Diagnostic};
use crate::matcher::{Contradiction, Pin, WrongMove};

pub(super) fn finding(
    case: VerifyInput<'_>,
    WrongMove { from, to, cause }: &WrongMove,
) -> Diagnostic {
    let (code, objection, fix) = match cause {
        Contradiction::OtherProvider { was, now } => (
            Code::OtherProvider,
            format!("it is managed by {was}, and that address by {now}"),
            "correct the target, or the provider of its block",
        ),
        Contradiction::BelongsAt(home, evidence) => (
            Code::Swapped,
            format!("it belongs at {home} ({evidence})"),
            "the targets look swapped",
        ),
        Contradiction::TakesPlaceOf(other, evidence) => (
            Code::Swapped,
            format!("{other} belongs there ({evidence})"),
            "the targets look swapped",
        ),
        Contradiction::ReferenceSwap { user, attribute, was, now } => (
            Code::Swapped,
            format!("{attribute} of {user} would then turn from {was} to {now}"),
            "the targets look swapped",
        ),
    };
    let fix = if case.blocks.is_guessed(from) { Marked::START_OVER } else { fix };
    Diagnostic::new(code, format!("{from} is moved to {to}, but {objection}"))
        .about(from)
        .at(case.blocks.last_block(from).and_then(|block| block.location.clone()))
        .help(format!("{fix}; if the move is right, add {}", Pin::new(from, to).flag()))
}
