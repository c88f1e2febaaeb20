//! What a conversion changes for inputs other than today's. None of it happens in silence.

use indexmap::{IndexMap, IndexSet};

use super::decide::{ConvertedCount, ModuleDecision};
use super::index::{Need, Overrun};
use super::keys::KeyExpr;
use super::rekey::RekeyedBlock;
use crate::address::Path;
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::semantic::{Term, free_names};
use crate::syntax::expr::{Expr, Form};

/// The most numbers that the engine's `range` gives.
const LONGEST_RANGE: usize = 1024;

pub(super) fn of(decision: &ModuleDecision<'_>) -> Vec<Diagnostic> {
    let counted = |cause: fn(&ConvertedCount<'_>, &NoteWords) -> Option<String>| {
        decision.converted.iter().filter_map(move |block| {
            let words = NoteWords { list: listed(block.rows.names()), key: block.key.to_string() };
            NoteCause::new(&block.keys.path, &words, |words| cause(block, words))
        })
    };
    let rekeyed = decision.rekeyed.iter().filter(|own| !own.is_follower);
    let rekeyed = rekeyed.filter_map(|RekeyedBlock { keys, family, .. }| {
        let words = NoteWords { list: family.over.to_string(), key: family.key.to_string() };
        NoteCause::new(&keys.path, &words, |words| Some(unfit_items(&family.key, words)))
    });
    let rejections = grouped(counted(rejected_inputs).chain(rekeyed)).map(|(inputs, blocks)| {
        let message =
            format!("today's inputs suit {blocks}; from now on, for_each will not take {inputs}");
        Diagnostic::new(Code::NowRejected, message)
    });
    let shared = grouped(counted(shared_instance)).map(|(list, blocks)| {
        let message = format!(
            "where one instance of {blocks} serves all, it has the key of the first item of {list}, \
             and is replaced if another comes first"
        );
        Diagnostic::new(Code::OrderDependent, message)
    });
    rejections.chain(shared).chain(decision.notes.clone()).collect()
}

fn unfit_items(expr: &KeyExpr, NoteWords { list, key }: &NoteWords) -> String {
    if expr.is_whole_item() {
        format!("an item of {list} that repeats, is null, or is known only after apply")
    } else {
        format!("items of {list} whose {key} repeats, is missing, or is known only after apply")
    }
}

/// What a cause calls the list and the key of a block.
struct NoteWords {
    list: String,
    key: String,
}

/// Why one block gets a note: in words that fit any block, and with its own list and key.
struct NoteCause<'b> {
    block: &'b Path,
    general: String,
    own: String,
}

impl<'b> NoteCause<'b> {
    fn new(
        block: &'b Path,
        words: &NoteWords,
        say: impl Fn(&NoteWords) -> Option<String>,
    ) -> Option<Self> {
        let general = say(&NoteWords { list: "the block's list".into(), key: "key".into() })?;
        Some(Self { block, general, own: say(words)? })
    }
}

/// Each kind of cause once, with the blocks that have it. It names their list if they share one.
fn grouped<'b>(
    causes: impl Iterator<Item = NoteCause<'b>>,
) -> impl Iterator<Item = (String, String)> {
    let mut kinds: IndexMap<String, (IndexSet<String>, Vec<&Path>)> = IndexMap::new();
    for NoteCause { block, general, own } in causes {
        let (causes, blocks) = kinds.entry(general).or_default();
        causes.insert(own);
        blocks.push(block);
    }
    kinds.into_iter().map(|(kind, (mut causes, blocks))| {
        (causes.pop().filter(|_| causes.is_empty()).unwrap_or(kind), listed(blocks))
    })
}

/// The inputs that `count` took, and `for_each` does not.
fn rejected_inputs(block: &ConvertedCount<'_>, words: &NoteWords) -> Option<String> {
    let list = &words.list;
    let ConvertedCount { counted, rows, .. } = block;
    let is_literal = rows.lists.iter().all(|part| free_names(&part.list.meaning).is_empty());
    let bad_items = if block.cannot_repeat() {
        format!("an item of {list} that is null, or known only after apply")
    } else {
        unfit_items(&block.key, words)
    };
    let mut cases = Vec::from_iter((!is_literal).then_some(bad_items));
    if !rows.are_all_of(&counted.count) {
        let failed_before = counted.list_reads().any(|(read, how)| {
            *read == rows.lists[0].list && (how.overrun, how.need) == (Overrun::Fails, Need::Always)
        });
        cases.extend((!failed_before).then(|| format!("more instances than {list} has items")));
    }
    if rows.counted_by(&counted.count).expr().as_ref().is_some_and(loops_over_range)
        && !matches!(counted.count.core(), Term::Number(_))
    {
        cases.push(format!("more than {LONGEST_RANGE} instances"));
    }
    (!cases.is_empty()).then(|| cases.join("; or "))
}

fn loops_over_range(expr: &Expr) -> bool {
    matches!(&expr.form, Form::Loop(parts) if parts.collection.call("range").is_some())
        || expr.children().into_iter().any(loops_over_range)
}

/// The list of a block that has one instance for each item, or one for all.
fn shared_instance(block: &ConvertedCount<'_>, words: &NoteWords) -> Option<String> {
    fn can_be_one(count: &Term) -> bool {
        matches!(count, Term::If(_, arms) if arms.iter().any(|arm| *arm == Term::Number(1) || can_be_one(arm)))
    }
    can_be_one(block.counted.count.core()).then(|| words.list.clone())
}
