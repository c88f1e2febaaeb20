//! What `convert` did with each count.

use std::collections::BTreeMap;

use crate::address::shell_word;
use crate::diagnostic::listed;
use crate::refactor::counts::{Unconverted, Use};
use crate::report::Rewrite;
use crate::report::page::{Page, Tone};

pub(super) fn counts(report: &Rewrite, page: &mut Page) {
    page.list("Converted", Tone::Plain, &report.converted, |block| {
        let (key, lists) = (&block.key, listed(&block.over));
        format!("{} in {}, keyed by {key} of {lists}", block.block, block.file)
    });
    let mut groups: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for Unconverted { block, reason, spread_over } in &report.unconverted {
        groups.entry((*reason, spread_over.as_deref())).or_default().push(block);
    }
    let is_full = page.is_full();
    page.list("Left with count", Tone::Plain, groups, |((reason, list), blocks)| {
        let reason = match (reason, list) {
            (Use::Switch, _) => "a 0-or-1 switch".into(),
            (Use::Number, None) => "a plain number".into(),
            (Use::Number, Some(list)) => {
                format!(
                    "a plain number, spread over a list (--over {} converts it)",
                    shell_word(list)
                )
            }
            (Use::Lookup, _) => "a data source, which has no object to lose".into(),
            (Use::Elsewhere, _) => "inside a module from elsewhere".into(),
        };
        format!("{reason}: {}", if is_full { blocks.join(", ") } else { listed(blocks) })
    });
}
