//! Finds the traps of `count`, `for_each` and `moved` in the text alone. A rule that cannot tell
//! stays quiet: a false alarm teaches people to ignore the true ones.

mod address;
mod blocks;
mod count;
mod for_each;
mod ignore;
mod release;
mod switch;
#[cfg(test)]
mod tests;

use foldhash::HashSet;

use self::ignore::is_ignored;
pub(crate) use self::release::Release;
use crate::address::Path;
use crate::diagnostic::{Code, Diagnostic};
use crate::matcher;
use crate::moves::Move;
use crate::plan::Plan;
use crate::semantic::Config;
use crate::values::Secrets;

/// Every rule's stable name, and what it finds. `docs/lint.md` has a row for each.
pub(crate) const RULES: [(Code, &str); 14] = [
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
    (Code::AddressLost, "with --base, an address of that version which this one would destroy"),
    (Code::NotCompared, "with --base, a changed module whose code is not at hand to compare"),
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
