//! What the report says of each count: converted, right as it is, or left for a reason.

use schemars::JsonSchema;
use serde::Serialize;

use super::decide::{Decision, Keyed};
use super::index::{Counted, Rows};
use super::keys::Objection;
use super::snippet::Snippet;
use super::{Options, OwnModule};
use crate::address::{Path, shell_word};
use crate::diagnostic::{Diagnostic, listed};
use crate::refactor::Refusal;
use crate::semantic::{Config, Declaration};
use crate::syntax::display_path;

const BY_HAND: &str = "write the for_each yourself, then run `tfmoved generate`";

/// A block that now uses `for_each`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct Converted {
    /// Relative to its module.
    pub block: String,
    pub file: String,
    /// The lists that its indexes stood for.
    pub over: Vec<String>,
    /// What its keys are, with `item` for an element of the list.
    pub key: String,
}

impl Converted {
    pub(super) fn of(keyed: &Keyed<'_>) -> Self {
        let block = keyed.counted.block;
        Self {
            block: block.name.to_string(),
            file: display_path(&block.file.path),
            over: keyed.rows.lists().map(str::to_owned).collect(),
            key: keyed.key.to_string(),
        }
    }
}

/// A block that keeps its `count`, and needs nothing else.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct Unconverted {
    /// From the root module, without keys.
    pub block: String,
    pub reason: Use,
    /// A list that its instances are spread over. With `--over`, it converts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spread_over: Option<String>,
}

/// What a `count` that stays is used for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Use {
    /// It is 0 or 1.
    Switch,
    /// Its instances stand for no items.
    Number,
    /// It is that of a data source, which has no object to lose.
    Lookup,
    /// The block is a call of a module from elsewhere, which has counts.
    Elsewhere,
}

impl Unconverted {
    pub(super) fn of(
        module: &OwnModule<'_>,
        block: Declaration<'_>,
        reason: Use,
        lists: &[Snippet],
    ) -> Self {
        let spread_over = lists.first().map(|list| list.text.to_string());
        Self { block: module.path_of(block).to_string(), reason, spread_over }
    }

    /// For a block that was asked for by name.
    pub(super) fn refusal(&self, module: &OwnModule<'_>, block: Declaration<'_>) -> Diagnostic {
        match (self.reason, &self.spread_over) {
            (Use::Switch, _) => {
                module.refusal(block, "its count is a 0-or-1 switch, which is a good use of count")
            }
            (_, None) => {
                module.refusal(block, "its count is a plain number, and it reads no list by index")
            }
            (_, Some(list)) => module
                .refusal(
                    block,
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
    let names = lists.iter().map(|list| &*list.text);
    let reason = format!(
        "its index runs through {}, and any of them could give the keys",
        listed(names.clone())
    );
    let likeliest = shell_word(names.clone().next().unwrap_or_default());
    module
        .refusal(block, &reason)
        .help(format!("name the one whose items last, as with --over {likeliest}"))
}

pub(super) fn unclear(module: &OwnModule<'_>, block: Declaration<'_>) -> Diagnostic {
    let reason =
        "its count is worked out from lengths, but its index picks no one item, or pair of items";
    module.refusal(block, reason).help(BY_HAND)
}

pub(super) fn shifted(module: &OwnModule<'_>, block: Declaration<'_>) -> Diagnostic {
    let reason = "its list has been edited since the last apply, so the indexes in the state are out of step";
    module.refusal(block, reason).help("undo that edit, convert and apply, then make it again")
}

pub(super) fn objection(
    module: &OwnModule<'_>,
    block: &Counted<'_>,
    rows: &Rows,
    objection: &Objection,
) -> Diagnostic {
    let list = listed(rows.lists());
    let other_list = block.list_reads().find(|(other, read)| {
        read.index.is_own_index() && rows.parts.iter().all(|part| part.name != other.text)
    });
    let or_else = |step: &str| match other_list.filter(|_| rows.only_part().is_some()) {
        Some((other, _)) => {
            format!("take the keys from another list, as with --over {}", shell_word(&other.text))
        }
        None => step.to_owned(),
    };
    let with_key = |example: &Option<_>| match example {
        Some(key) => {
            let option = shell_word(&format!("{}={key}", module.path_of(block.block)));
            format!("choose the keys, as with --key {option}")
        }
        None => or_else(BY_HAND),
    };
    let (reason, help) = match objection {
        Objection::Repeated => (
            format!("two of its instances would get the same key, since {list} has duplicates"),
            or_else("keep count, or give each item a name of its own"),
        ),
        Objection::BoundToRepeat => (
            format!("{list} is built to repeat its items, even if it does not today"),
            "put every loop variable into the items that it makes, then run this again".into(),
        ),
        Objection::NoKey(example) => (
            format!("no field that lasts, and no two, tell the items of {list} apart"),
            with_key(example),
        ),
        Objection::OnlyOptional(example) => (
            format!("the items of {list} have no required field that could be a key"),
            with_key(example),
        ),
        Objection::Positions => (
            format!("{list} holds positions, so its keys would be the indexes again"),
            or_else("count over the items themselves, or insist with --key item"),
        ),
        Objection::Missing => (
            format!("an item of {list} has no such key, or a null one"),
            or_else("choose another with --key"),
        ),
        Objection::TooFewItems => {
            (format!("it has more instances than {list} has items"), or_else(BY_HAND))
        }
        Objection::Sensitive => (
            "its keys or its switch would be sensitive, which for_each does not allow".into(),
            or_else("keep count, or use nonsensitive() on what may show in an address"),
        ),
        Objection::Late(cause) => {
            let cause = cause
                .as_ref()
                .map(|cause| format!(", since they need {cause}"))
                .unwrap_or_default();
            (
                format!("keys from {list} would be known only after apply{cause}"),
                or_else("give each item a name that is known before"),
            )
        }
        Objection::NotWorkedOut => (
            format!("today's items of {list} could not be worked out from the code and the plan"),
            BY_HAND.into(),
        ),
    };
    module.refusal(block.block, &reason).help(help)
}

/// What was asked for, and is not there to convert.
pub(super) fn misdirected(
    config: &Config,
    decisions: &[Decision<'_>],
    options: &Options,
) -> Vec<Diagnostic> {
    let blocks = options.blocks.iter().filter_map(|path| {
        let block = config.declaration(path)?;
        let reason = match block.repetition() {
            _ if !config.is_local(path.split_last()?.1) => {
                "it is inside a module from elsewhere, which is not yours to edit"
            }
            None => "it has no count",
            Some(_) => return None,
        };
        Some(
            Refusal::reason(format!("{path} is not converted: {reason}"))
                .at(block.locate_repetition()),
        )
    });
    let used = || decisions.iter().flat_map(|decision| &decision.used_lists);
    let idle = options.over.iter().filter(|over| used().all(|list| *list != over.0)).map(|over| {
        Refusal::reason(format!(
            "no counted block takes the length of {}, or reads it by index",
            over.0
        ))
        .help("write --over as the list is written in the block's own module")
    });
    blocks.chain(idle).collect()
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
