//! What a conversion changes for inputs other than today's. None of it happens in silence.

use indexmap::{IndexMap, IndexSet};

use super::decide::{Decision, Keyed};
use super::index::{Need, Overrun, Term};
use crate::address::Path;
use crate::diagnostic::{Code, Diagnostic, listed};

/// The most numbers that the engine's `range` gives.
const LONGEST_RANGE: usize = 1024;

pub(super) fn of(decision: &Decision<'_>) -> Vec<Diagnostic> {
    let rejections = by_cause(decision, rejected_inputs).map(|(inputs, blocks)| {
        Diagnostic::new(Code::NowRejected, format!("now an error for {blocks}: {inputs}"))
    });
    let shared = by_cause(decision, shared_instance).map(|(list, blocks)| {
        let message = format!(
            "where one instance of {blocks} serves all, it has the key of the first item of {list}, \
             and is replaced if another comes first"
        );
        Diagnostic::new(Code::OrderDependent, message)
    });
    rejections.chain(shared).collect()
}

/// What a cause calls the list and the key of a block.
struct Words {
    list: String,
    key: String,
}

/// Each kind of cause once, with the blocks that have it. It names their list if they share one.
fn by_cause(
    decision: &Decision<'_>,
    cause: fn(&Keyed<'_>, &Words) -> Option<String>,
) -> impl Iterator<Item = (String, String)> {
    let general = Words { list: "the block's list".into(), key: "key".into() };
    let mut kinds: IndexMap<String, (IndexSet<String>, Vec<Path>)> = IndexMap::new();
    for keyed in &decision.keyed {
        let own = Words { list: listed(keyed.rows.lists()), key: keyed.key.to_string() };
        if let Some((kind, own)) = cause(keyed, &general).zip(cause(keyed, &own)) {
            let (causes, blocks) = kinds.entry(kind).or_default();
            causes.insert(own);
            blocks.push(keyed.path.clone());
        }
    }
    kinds.into_iter().map(|(kind, (mut causes, blocks))| {
        (causes.pop().filter(|_| causes.is_empty()).unwrap_or(kind), listed(blocks))
    })
}

/// The inputs that `count` took, and `for_each` does not.
fn rejected_inputs(keyed: &Keyed<'_>, Words { list, key }: &Words) -> Option<String> {
    let Keyed { counted, rows, .. } = keyed;
    let is_literal = rows.parts.iter().all(|part| part.list.meaning.references().is_empty());
    let bad_items = if keyed.cannot_repeat() {
        format!("an item of {list} that is null, or known only after apply")
    } else if keyed.key.is_whole_item() {
        format!("an item of {list} that repeats, is null, or is known only after apply")
    } else {
        format!("items of {list} whose {key} repeats, is missing, or is known only after apply")
    };
    let mut cases = Vec::from_iter((!is_literal).then_some(bad_items));
    if !rows.are_all_of(&counted.count) {
        let failed_before = counted.list_reads().any(|(read, how)| {
            *read == rows.parts[0].list && (how.overrun, how.need) == (Overrun::Fails, Need::Always)
        });
        cases.extend((!failed_before).then(|| format!("more instances than {list} has items")));
    }
    if rows.spelled(&counted.count).contains(" in range(")
        && !matches!(counted.count.core(), Term::Number(_))
    {
        cases.push(format!("more than {LONGEST_RANGE} instances"));
    }
    (!cases.is_empty()).then(|| cases.join("; "))
}

/// The list of a block that has one instance for each item, or one for all.
fn shared_instance(keyed: &Keyed<'_>, words: &Words) -> Option<String> {
    fn can_be_one(count: &Term) -> bool {
        matches!(count, Term::If(_, arms) if arms.iter().any(|arm| *arm == Term::Number(1) || can_be_one(arm)))
    }
    can_be_one(keyed.counted.count.core()).then(|| words.list.clone())
}
