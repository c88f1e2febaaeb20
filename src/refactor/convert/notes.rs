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
    let rejections =
        by_cause(decision, rejected_inputs).map(|(inputs, blocks)| not_taken(&blocks, &inputs));
    let shared = by_cause(decision, shared_instance).map(|(list, blocks)| {
        let message = format!(
            "where one instance of {blocks} serves all, it has the key of the first item of {list}, \
             and is replaced if another comes first"
        );
        Diagnostic::new(Code::OrderDependent, message)
    });
    let leaders =
        decision.rekeyed.iter().filter(|own| own.keys.block.name == own.family.leader.name);
    let rekeyed = leaders.map(|RekeyedBlock { keys, family, .. }| {
        let words = NoteWords { list: family.over.to_string(), key: family.key.to_string() };
        not_taken(&keys.path.to_string(), &unfit_items(&family.key, &words))
    });
    rejections.chain(rekeyed).chain(shared).chain(decision.notes.clone()).collect()
}

fn not_taken(blocks: &str, inputs: &str) -> Diagnostic {
    let message =
        format!("today's inputs suit {blocks}; from now on, for_each will not take {inputs}");
    Diagnostic::new(Code::NowRejected, message)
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

/// Each kind of cause once, with the blocks that have it. It names their list if they share one.
fn by_cause(
    decision: &ModuleDecision<'_>,
    cause: fn(&ConvertedCount<'_>, &NoteWords) -> Option<String>,
) -> impl Iterator<Item = (String, String)> {
    let general = NoteWords { list: "the block's list".into(), key: "key".into() };
    let mut kinds: IndexMap<String, (IndexSet<String>, Vec<Path>)> = IndexMap::new();
    for block in &decision.converted {
        let own = NoteWords { list: listed(block.rows.names()), key: block.key.to_string() };
        if let Some((kind, own)) = cause(block, &general).zip(cause(block, &own)) {
            let (causes, blocks) = kinds.entry(kind).or_default();
            causes.insert(own);
            blocks.push(block.keys.path.clone());
        }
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
