//! What the report says of each count: converted, right as it is, or left for a reason.

use super::keys::KeyProblem;
use super::{Options, OwnModule};
use crate::address::{Path, shell_word};
use crate::diagnostic::{Diagnostic, Reason, listed};
use crate::refactor::counts::{Unconverted, Use};
use crate::refactor::{Refusal, target};
use crate::semantic::{Config, Declaration, Snippet};
use crate::syntax::make::Fragment;

const BY_HAND: &str = "write the for_each yourself, then run `tfmoved generate`";

impl Unconverted {
    pub(super) fn of(
        module: &OwnModule<'_>,
        block: Declaration<'_>,
        reason: Use,
        lists: &[Snippet],
    ) -> Self {
        let spread_over = lists.first().map(ToString::to_string);
        Self { block: module.path_of(block).to_string(), reason, spread_over }
    }

    /// For a block that was asked for by name.
    pub(super) fn refusal(&self, module: &OwnModule<'_>, block: Declaration<'_>) -> Diagnostic {
        match (self.reason, &self.spread_over) {
            (Use::Switch, _) => module
                .refusal(
                    block,
                    Reason::RightAsItIs,
                    "its count is a 0-or-1 switch, which is a good use of count",
                )
                .help("leave it out"),
            (_, None) => module
                .refusal(
                    block,
                    Reason::RightAsItIs,
                    "its count is a plain number, and it reads no list by index",
                )
                .help("leave it out"),
            (_, Some(list)) => module
                .refusal(
                    block,
                    Reason::RightAsItIs,
                    &format!("its count is a plain number, which it spreads over {list}"),
                )
                .help(format!(
                    "if there is to be at most one for each item, add --over {}",
                    shell_word(list)
                )),
        }
    }
}

pub(super) fn choice(
    module: &OwnModule<'_>,
    block: Declaration<'_>,
    lists: &[Snippet],
) -> Diagnostic {
    let names = lists.iter().map(|list| list.code.text());
    let reason = format!(
        "its index runs through {}, and any of them could give the keys",
        listed(names.clone())
    );
    let likeliest = shell_word(names.clone().next().unwrap_or_default());
    module
        .refusal(block, Reason::NoKey, &reason)
        .help(format!("name the one whose items last, as with --over {likeliest}"))
}

pub(super) fn unclear(module: &OwnModule<'_>, block: Declaration<'_>) -> Diagnostic {
    let reason =
        "its count is worked out from lengths, but its index picks no one item, or pair of items";
    module.refusal(block, Reason::NoKey, reason).help(BY_HAND)
}

pub(super) fn shifted(module: &OwnModule<'_>, block: Declaration<'_>) -> Diagnostic {
    let reason = "its list has been edited since the last apply, so the indexes in the state are out of step";
    module
        .refusal(block, Reason::PendingShift, reason)
        .help("undo that edit, convert and apply, then make it again")
}

/// `other_list` is one that the block reads beside `list`, and that could give the keys instead.
pub(super) fn objection(
    module: &OwnModule<'_>,
    block: Declaration<'_>,
    list: &str,
    other_list: Option<&Snippet>,
    objection: &KeyProblem,
) -> Diagnostic {
    let or_else = |step: &str| match other_list {
        Some(other) => {
            format!(
                "take the keys from another list, as with --over {}",
                shell_word(other.code.text())
            )
        }
        None => step.to_owned(),
    };
    let with_key = |example: &Option<_>| match example {
        Some(key) => {
            let option = shell_word(&format!("{}={key}", module.path_of(block)));
            format!("choose the keys, as with --key {option}")
        }
        None => or_else(BY_HAND),
    };
    let (reason, help) = match objection {
        KeyProblem::Repeated => (
            format!("two of its instances would get the same key, since {list} has duplicates"),
            or_else("leave it as it is, or give each item a name of its own"),
        ),
        KeyProblem::BoundToRepeat => (
            format!("{list} is built to repeat its items, even if it does not today"),
            "put every loop variable into the items that it makes, then run this again".into(),
        ),
        KeyProblem::NoKey(example) => (
            format!("the items of {list} have no lasting field, or pair of fields, that tells them apart"),
            with_key(example),
        ),
        KeyProblem::OnlyOptional(example) => (
            format!("the items of {list} have no required field that could be a key"),
            with_key(example),
        ),
        KeyProblem::Taken => (
            "an instance would get the key that another has now, which no moved block can do".into(),
            "choose keys that are all new, or change the for_each yourself and run `tfmoved generate --script`".into(),
        ),
        KeyProblem::Positions => (
            format!("{list} holds positions, so its keys would be the indexes again"),
            or_else("count over the items themselves, or insist with --key item"),
        ),
        KeyProblem::Missing => (
            format!("an item of {list} has no such key, or a null one"),
            or_else("choose another with --key"),
        ),
        KeyProblem::TooFewItems => {
            (format!("it has more instances than {list} has items"), or_else(BY_HAND))
        }
        KeyProblem::Sensitive => (
            format!("keys from {list} would show a sensitive value in every plan"),
            or_else(
                "leave it as it is, or name what may show in an address, as with \
                 --key 'nonsensitive(item.name)'",
            ),
        ),
        KeyProblem::SensitiveSwitch => (
            "its switch is sensitive, which for_each does not allow".into(),
            "keep count, or put nonsensitive() around the condition first".into(),
        ),
        KeyProblem::KnownAfterApply(cause) => {
            let cause = cause
                .as_ref()
                .map(|cause| format!(", since they need {cause}"))
                .unwrap_or_default();
            (
                format!("keys from {list} would be known only after apply{cause}"),
                or_else("give each item a name that is known before"),
            )
        }
        KeyProblem::NotWorkedOut => (
            format!("today's items of {list} could not be worked out from the code and the plan"),
            BY_HAND.into(),
        ),
    };
    let is_secret = matches!(objection, KeyProblem::Sensitive | KeyProblem::SensitiveSwitch);
    let code = if is_secret { Reason::SensitiveKey } else { Reason::NoKey };
    module.refusal(block, code, &reason).help(help)
}

/// The addresses on the command line that name no block which could convert.
pub(super) fn misdirected(config: &Config, options: &Options) -> Vec<Diagnostic> {
    let named = options.blocks.iter().chain(options.keys.iter().flat_map(|key| &key.block));
    let refusals = named.map(|path| match target::find(config, path) {
        Err(Refusal(reasons)) => reasons,
        Ok(found) if found.block.repetition().is_none() && options.when.is_none() => {
            let reason = Diagnostic::refusal(
                Reason::BadRequest,
                format!("{path} is not converted: it has no count"),
            );
            vec![
                reason
                    .at(found.block.locate_repetition())
                    .help("name a block that has count or for_each, or add --when"),
            ]
        }
        Ok(_) => Vec::new(),
    });
    refusals.flatten().collect()
}

/// The lists of `--over` that no block has to do with.
pub(super) fn idle_lists(used: &[Fragment], options: &Options) -> Vec<Diagnostic> {
    let idle = options.over.iter().filter(|over| !used.contains(&over.0)).map(|over| {
        Diagnostic::refusal(
            Reason::BadRequest,
            format!("no counted block takes the length of {}, or reads it by index", over.0),
        )
        .help("write --over as the list is written in the block's own module")
    });
    idle.collect()
}

/// The calls of modules from elsewhere that have counts inside.
pub(super) fn from_elsewhere(config: &Config) -> Vec<Unconverted> {
    let mut calls: Vec<Path> = Vec::new();
    for (path, module) in config.modules() {
        let outermost =
            (1..=path.len()).map(|end| &path[..end]).find(|calls| !config.is_local(calls));
        let has_counts = module.declarations().any(|block| block.count().is_some());
        calls.extend(outermost.filter(|_| has_counts).map(Path::from));
    }
    calls.dedup();
    let entry = |call: Path| Unconverted {
        block: call.to_string(),
        reason: Use::Elsewhere,
        spread_over: None,
    };
    calls.into_iter().map(entry).collect()
}
