//! Finds the traps of `count`, `for_each` and `moved` in the text alone. A rule that cannot tell
//! stays quiet: a false alarm teaches people to ignore the true ones.

mod address;
mod blocks;
mod collection;
mod count;
mod for_each;
mod switch;
#[cfg(test)]
mod tests;

use foldhash::HashSet;

use crate::address::Path;
use crate::diagnostic::{Code, Diagnostic};
use crate::matcher;
use crate::moves::Move;
use crate::plan::Plan;
use crate::semantic::Config;
use crate::syntax::{File, display_path};
use crate::values::Secrets;

/// Every rule's stable name, and what it finds. `docs/lint.md` has a row for each.
pub(crate) const RULES: [(Code, &str); 12] = [
    (Code::CountOverList, "count over a list, where removing one item shifts the rest"),
    (Code::ForEachList, "a list given to for_each without toset"),
    (Code::ForEachUnknownKeys, "for_each keys that are known only after apply"),
    (Code::ForEachIndexKeys, "for_each keys made from an index, which bring the shift back"),
    (Code::UnguardedSwitchIndex, "[0] on a 0-or-1 switch with no one(), try() or guard"),
    (Code::MovedInvalid, "a moved block whose from or to is not an address"),
    (Code::MovedUndeclaredTarget, "a moved block whose target is not declared"),
    (Code::MovedStillDeclared, "a moved block whose source is still declared"),
    (Code::MovedCycle, "moved blocks that form a cycle"),
    (Code::MovedAmbiguous, "moved blocks with two sources or two targets"),
    (Code::MovedDisablesImplied, "a stale moved block that switches off an implied move"),
    (Code::IndexShift, "with --plan, an index shift that is about to happen"),
];

/// Checks the top module of each configuration. The others are there to be referred to.
pub(crate) fn check(configs: &[&Config]) -> Vec<Diagnostic> {
    let continued = blocks::sources_in_modules(configs);
    let mut findings = Vec::new();
    for config in configs {
        let mut own = count::check(&config.module);
        own.extend(for_each::check(config));
        own.extend(switch::check(&config.module));
        own.extend(blocks::check(config, &continued));
        own.retain(|finding| !is_ignored(config, finding));
        own.sort_by_cached_key(|finding| {
            finding.location.as_ref().map(|at| (at.file.clone(), at.line, at.column))
        });
        findings.append(&mut own);
    }
    findings
}

/// `moves` are those of the plan that no block can make.
pub(crate) fn check_plan(moves: &[Move], plan: &Plan, config: &Config) -> Vec<Diagnostic> {
    let secrets = Secrets::of(plan);
    let mut seen = HashSet::default();
    let shifts = matcher::shifts(moves, plan)
        .into_iter()
        .filter(|shift| shift.is_counted && seen.insert(shift.block.clone()));
    let finding = |shift: matcher::Shift<'_>| {
        let declared = config
            .declaration(&shift.block)
            .and_then(|block| Some(block.file.locate(block.count()?.span.clone())));
        let (block, consequence) = (&shift.block, shift.consequence(plan, Some(&secrets)));
        let help = format!(
            "undo the edit and run `tfmoved convert {}` first, \
             or run `tfmoved generate --script moves.sh`",
            Path::without_keys(block)
        );
        Diagnostic::new(Code::IndexShift, format!("in {block}, {consequence}"))
            .at(declared)
            .help(help)
    };
    shifts.map(finding).filter(|finding| !is_ignored(config, finding)).collect()
}

/// `# tfmoved:ignore RULE` on the line, among the comments right above it, or above its block.
fn is_ignored(config: &Config, finding: &Diagnostic) -> bool {
    let Some(at) = &finding.location else { return false };
    let Some(file) = config.module.files.iter().find(|file| display_path(&file.path) == at.file)
    else {
        return false;
    };
    if !file.text.contains("tfmoved") {
        return false;
    }
    let starts =
        file.body.blocks.partition_point(|block| file.locate(block.span.clone()).line <= at.line);
    let header =
        starts.checked_sub(1).map(|block| file.locate(file.body.blocks[block].span.clone()).line);
    [Some(at.line), header]
        .into_iter()
        .flatten()
        .any(|line| comments_at(file, line).any(|text| ignores(text, finding.code.as_str())))
}

fn comments_at(file: &File, line: usize) -> impl Iterator<Item = &str> {
    let is_comment = |text: &&str| {
        ["#", "//", "/*"]
            .iter()
            .any(|mark| text.trim_start_matches(['\u{feff}', ' ', '\t']).starts_with(mark))
    };
    std::iter::once(file.line(line))
        .chain((1..line).rev().map(|above| file.line(above)).take_while(is_comment))
}

/// With no rule named, the comment covers all of them.
fn ignores(line: &str, rule: &str) -> bool {
    let Some((_, rest)) = line.split_once("tfmoved") else { return false };
    let Some(rest) = rest.trim_start_matches([':', '-', ' ']).strip_prefix("ignore") else {
        return false;
    };
    let words = rest.split(|c: char| !c.is_alphanumeric() && c != '-');
    let mut named = words
        .filter(|word| !word.is_empty())
        .take_while(|word| word.trim_matches('-').contains('-'))
        .peekable();
    named.peek().is_none() || named.any(|word| word == rule)
}
