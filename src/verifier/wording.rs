//! Turns the problem of each object into a finding.

use super::VerifyInput;
use super::edits::Update;
use super::elsewhere::Elsewhere;
use super::guesses::Marked;
use super::losses::{Explainer, SCRIPT};
use super::outcome::{Ending, Outcome, Problem};
use super::policy::allow;
use crate::address::Address;
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::matcher::{Contradiction, Pin, WrongMove};
use crate::plan::{Action, Change};

/// In the order of the objects' addresses.
pub(super) fn findings(input: VerifyInput<'_>, outcomes: &[Outcome<'_>]) -> Vec<Diagnostic> {
    let losses = Explainer::new(input);
    let finding = |outcome: &Outcome<'_>| {
        Some(match outcome.problem? {
            Problem::Dropped(change) => losses.explain(change, outcome.before),
            Problem::Vanished(address) => vanished(address),
            Problem::Lost(address, occupant) => lost(address, occupant),
            Problem::RenamedOrLost(address, at) => renamed_or_lost(address, at),
            Problem::Unidentified(address) => unidentified(address),
            Problem::LostElsewhere(address, there) => lost_elsewhere(address, there),
            Problem::UnknownAction(change) => unknown_action(change),
            Problem::WrongMove(fault) => wrong_move(input, fault),
            Problem::StandsInFor(change, other) if change.action == Action::Keep => {
                shifted(change, &format!("would stand in for {other}"))
            }
            Problem::StandsInFor(change, other) => {
                shifted(change, &format!("would be rewritten with the values of {other}"))
            }
            Problem::LeftBehind(change, home) => shifted(change, &format!("belongs at {home}")),
            Problem::Guessed(marked) => marked.finding(),
            Problem::Unchecked(change, doubt) => unchecked(input, change, doubt),
        })
    };
    let mut findings: Vec<_> = outcomes.iter().filter_map(finding).collect();
    findings.sort_by(|a, b| a.address.cmp(&b.address));
    findings
}

/// A note that names the objects which an automatic snapshot no longer answers for.
pub(super) fn replaced_since(outcomes: &[Outcome<'_>]) -> Option<Diagnostic> {
    let replaced = outcomes.iter().filter(|own| matches!(own.ending, Ending::ReplacedSince));
    let addresses = listed(replaced.filter_map(|outcome| outcome.before));
    let message = format!("replaced since the automatic snapshot, and not by a move: {addresses}");
    (!addresses.is_empty()).then(|| Diagnostic::new(Code::EarlierLoss, message))
}

pub(super) fn strict<'a>(
    updated: &[Update],
    created: impl Iterator<Item = &'a Address>,
    outputs: &[String],
) -> Vec<Diagnostic> {
    let strict =
        |what: String| Diagnostic::new(Code::Strict, format!("{what}, which --strict forbids"));
    let updated = updated
        .iter()
        .map(|Update { address, .. }| strict(format!("{address} changes in place")).about(address));
    let created = created.map(|address| strict(format!("{address} is new")).about(address));
    let outputs = outputs.iter().map(|name| strict(format!("output {name} changes")));
    updated.chain(created).chain(outputs).collect()
}

fn vanished(address: &Address) -> Diagnostic {
    let message = format!("{address} is DROPPED: it was deleted outside the engine");
    Diagnostic::new(Code::Vanished, message).about(address).help(allow(address))
}

fn lost(address: &Address, occupant: Option<&Address>) -> Diagnostic {
    let message = match occupant {
        Some(at) => format!("{address} is DROPPED: what is at {at} now is not the same object"),
        None => format!("{address} is DROPPED: the state no longer has this object"),
    };
    Diagnostic::new(Code::Lost, message).about(address).help(format!(
        "if another root module has it, add --also DIR; {}, or take a new snapshot",
        allow(address)
    ))
}

fn renamed_or_lost(address: &Address, at: &Address) -> Diagnostic {
    let message = format!(
        "what is at {at} has another name than {address} had, and nothing shows whether it was \
         renamed in place or made anew"
    );
    Diagnostic::new(Code::Lost, message)
        .about(address)
        .help("if it was renamed, take a new snapshot")
}

fn unidentified(address: &Address) -> Diagnostic {
    let message = format!(
        "nothing shows that {address} is still the same object: only a secret identifies it, and \
         the snapshot of an encrypted state keeps none"
    );
    Diagnostic::new(Code::Lost, message)
        .about(address)
        .help("check the object, and take a new snapshot")
}

fn lost_elsewhere(address: &Address, Elsewhere { dir, change }: Elsewhere<'_>) -> Diagnostic {
    let message = format!("{address} is {} in {dir}, whose plan would lose it", change.address);
    Diagnostic::new(Code::OtherRoot, message).about(address).help(format!(
        "the root that gives it up needs a `removed` block with `destroy = false`; \
         `tfmoved verify` in {dir} says more"
    ))
}

fn unknown_action(change: &Change) -> Diagnostic {
    let message =
        format!("{} has an action that this version of tfmoved does not know", change.address);
    Diagnostic::new(Code::UnknownAction, message)
        .about(change.origin())
        .help("read the plan yourself, and upgrade tfmoved")
}

fn shifted(Change { address, .. }: &Change, effect: &str) -> Diagnostic {
    Diagnostic::new(Code::IndexShift, format!("{address} {effect}: the indexes have shifted"))
        .about(address)
        .help(format!("{SCRIPT}; {}", allow(address)))
}

fn unchecked(input: VerifyInput<'_>, change: &Change, doubt: &str) -> Diagnostic {
    let (from, to) = (change.origin(), &change.address);
    let claim = if from == to {
        "keeps its item in a list of another length".into()
    } else {
        format!("is {to}")
    };
    let message = format!("only the old code could show that {from} {claim}, but {doubt}");
    Diagnostic::new(Code::UncheckedMove, message)
        .about(from)
        .at(input.blocks.last_block(from).and_then(|block| block.location.clone()))
        .help("give --base the code that was last applied, or `--base none` if there is none")
}

/// The counts agree and nothing need be destroyed, yet a name would stand for another's object.
fn wrong_move(input: VerifyInput<'_>, WrongMove { from, to, cause }: &WrongMove) -> Diagnostic {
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
    let fix = if input.blocks.is_guessed(from) { Marked::START_OVER } else { fix };
    Diagnostic::new(code, format!("{from} is moved to {to}, but {objection}"))
        .about(from)
        .at(input.blocks.last_block(from).and_then(|block| block.location.clone()))
        .help(format!("{fix}; if the move is right, add {}", Pin::new(from, to).flag()))
}
