//! The page of `explain`.

use crate::diagnostic::counted;
use crate::matcher::{Couple, Explanation, PairingOutcome, Pin};
use crate::report::Explained;
use crate::report::page::{Item, Page, Tone};

pub(super) fn explanation(report: &Explained, mut page: Page) -> Page {
    let Explanation { address, outcome } = &report.explanation;
    let comparison = |couple: &Couple| match &couple.differing[..] {
        [] => format!("{} the same, and none differs", counted(couple.agreeing, "known value")),
        paths => format!(
            "{} the same; differs in {}",
            counted(couple.agreeing, "known value"),
            paths.join(", ")
        ),
    };
    let mut nearest = |candidates: &[Couple], likeliest: &Option<Pin>| {
        page.list("Nearest candidates", Tone::Plain, candidates, |couple| {
            let other = if couple.from == *address { &couple.to } else { &couple.from };
            Item { line: other.to_string(), paste: None, below: vec![comparison(couple)] }
        });
        likeliest.as_ref().map(|pin| format!("if the first is the same object, add {}", pin.flag()))
    };
    let (verdict, summary, next) = match outcome {
        PairingOutcome::Settled { from, to } if from == to => {
            (("Stays", Tone::Good), format!("{address} keeps its address."), None)
        }
        PairingOutcome::Settled { from, to } => (
            ("Moved", Tone::Good),
            format!("{from} goes to {to} already, with no new block."),
            None,
        ),
        PairingOutcome::Deleted { reason, candidates, likeliest } => (
            ("Not paired", Tone::Bad),
            format!("{address} would be destroyed: {reason}."),
            nearest(candidates, likeliest),
        ),
        PairingOutcome::Created { candidates, likeliest } => (
            ("Not paired", Tone::Caution),
            format!("{address} would be created."),
            nearest(candidates, likeliest),
        ),
        PairingOutcome::Paired { evidence, pair } => {
            page.list(
                format!("Evidence: {}", evidence.kind()),
                Tone::Plain,
                [evidence.to_string(), comparison(pair)],
                |line| line,
            );
            let ends = format!("{} -> {}", pair.from, pair.to);
            match &report.guess {
                Some(guess) => {
                    let next =
                        format!("if it is right, add {}", Pin::new(&pair.from, &pair.to).flag());
                    (("Guessed", Tone::Caution), format!("{ends}: {guess}."), Some(next))
                }
                None => (("Paired", Tone::Good), ends, None),
            }
        }
    };
    page.note(&report.notes);
    (page.verdict, page.summary, page.next) = (verdict, summary, next);
    page
}
