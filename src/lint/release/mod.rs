//! A module author's release check: which addresses of an earlier version would this one lose?
//!
//! With no state at hand, it works out the addresses that the earlier code could make, and follows
//! each through today's `moved` blocks as the engine would.

mod advice;
mod condition;
mod formulas;
mod instances;
mod operations;
mod side;
mod successors;
mod switches;
mod symbol;
#[cfg(test)]
mod tests;
mod uncompared;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexMap;

use self::instances::Version;
use self::side::{Side, Sources};
use self::successors::Successors;
use self::switches::Switches;
use super::address::Misfit;
use super::blocks;
use super::ignore::{ignoring, is_ignored};
use crate::address::{Address, Name, Path};
use crate::diagnostic::{Code, Diagnostic};
use crate::moves::{MoveSet, implied_target};
use crate::semantic::{Config, Module};

/// An address of the earlier version that this one has no place for.
struct Loss {
    from: Address,
    /// Where today's blocks leave it.
    at: Address,
    /// The first step of that which is not there any more.
    step: usize,
    cause: LossCause,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum LossCause {
    /// The block was renamed or deleted.
    Undeclared,
    /// The block gained, lost or changed `count` or `for_each`.
    OtherRepetition,
    /// The block has other keys than it had.
    OtherKeys,
    /// Only some callers' inputs make the key that a block takes the object to.
    CallersKey,
    /// The key stands for the item of another object.
    OtherItem,
    /// The block makes nothing for a caller who had the object.
    SwitchedOff,
    /// A block takes it to an address that has another object.
    Occupied,
}

/// Two versions of some modules.
pub(crate) struct Release<'a> {
    /// Names the earlier version in messages.
    pub base: &'a str,
    pub earlier: &'a [&'a Config],
    pub current: &'a [&'a Config],
    /// Of the earlier version, and of the current one.
    pub files: [&'a dyn Sources; 2],
}

impl Release<'_> {
    /// What would be lost, and the `moved` blocks that cannot work.
    pub(crate) fn findings(&self) -> Vec<Diagnostic> {
        let continued = blocks::sources_in_modules(self.current);
        let mut findings = Vec::new();
        for current in self.current {
            let mut own = blocks::check(current, &continued);
            // That rule guesses at what the earlier version had, which is known here.
            own.retain(|finding| finding.code != Code::MovedDisablesImplied);
            findings.extend(own.into_iter().filter(|finding| !is_ignored(current, finding)));
            if let Some(earlier) = in_folder_of(current, self.earlier)
                && !is_example(&current.module)
            {
                findings.extend(self.compare(earlier, current));
            }
        }
        once_each(findings)
    }

    fn compare(&self, earlier: &Config, current: &Config) -> Vec<Diagnostic> {
        let mut findings = Vec::from_iter(uncompared::unreadable(earlier, self.base));
        findings.extend(uncompared::calls(earlier, current, self.base));
        findings.extend(losses([earlier, current], self.files, self.base));
        // A comment that the earlier version has too was about an earlier release.
        let is_new = |comment: &str| {
            let mut files = earlier.modules().into_iter().flat_map(|(_, it)| &it.files);
            !files.any(|file| file.text.contains(comment.trim()))
        };
        findings.retain(|it| !ignoring(current, it).into_iter().any(is_new));
        findings
    }

    /// The modules that have no counterpart to be compared with.
    pub(crate) fn notes(&self) -> Vec<Diagnostic> {
        let modules = self.earlier.iter().filter(|earlier| !earlier.module.files.is_empty());
        let (kept, gone): (Vec<&&Config>, Vec<_>) =
            modules.partition(|earlier| in_folder_of(earlier, self.current).is_some());
        let gone: Vec<_> =
            gone.iter().map(|own| &own.module).filter(|own| !is_example(own)).collect();
        let nothing = kept.is_empty().then(|| uncompared::nothing(self.base));
        uncompared::folders(&gone, self.base).into_iter().chain(nothing).collect()
    }
}

/// Nobody upgrades an example or the fixture of a test, so it has nothing to lose.
fn is_example(module: &Module) -> bool {
    let is_named = |folder: &OsStr| {
        ["example", "examples", "fixtures", "tests"].iter().any(|name| folder == *name)
    };
    !module.has_own_state() && (module.dir.iter().any(is_named) || module.dir.starts_with("test"))
}

fn in_folder_of<'c>(config: &Config, others: &[&'c Config]) -> Option<&'c Config> {
    others.iter().copied().find(|other| other.module.dir == config.module.dir)
}

/// A module is checked on its own, and again through each of its callers.
fn once_each(mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut seen = HashSet::default();
    diagnostics.retain(|one| {
        seen.insert((one.message.clone(), one.location.as_ref().map(ToString::to_string)))
    });
    diagnostics
}

fn losses(versions: [&Config; 2], files: [&dyn Sources; 2], base: &str) -> Vec<Diagnostic> {
    let ([earlier, current], sides) = (versions, Side::both(versions, files));
    let [old, new] = sides.clone().map(Version::new);
    let (blocks, switches) = (MoveSet::of(current), Switches::new(sides));
    let removed = removed(current);
    // A module that is called twice loses its address for one reason.
    let mut losses = IndexMap::<(PathBuf, Arc<Name>), Vec<Loss>>::new();
    let mut kept = HashSet::default();
    let addresses = old.addresses(&switches);
    let staying: HashSet<_> =
        addresses.iter().filter(|it| blocks.route(it).via.is_empty()).cloned().collect();
    for from in addresses {
        let at = destination(&from, &blocks, current);
        if removed.iter().any(|gone| gone.covers(&at.path().without_keys())) {
            continue;
        }
        let is_occupied =
            at != from && staying.contains(&at) && switches.had_both([from.path(), at.path()]);
        let occupied = is_occupied.then(|| (at.path().len() - 1, LossCause::Occupied));
        let Some((step, cause)) =
            occupied.or_else(|| obstacle([&old, &new], &switches, &from, &at))
        else {
            let path = at.path().without_keys();
            kept.extend((1..=path.len()).map(|end| Path::from(&path[..end])));
            continue;
        };
        let module = current.descend(&at.path()[..step]).map(|inside| inside.module.dir.clone());
        let block = (module.unwrap_or_default(), at.path()[step].name.clone());
        losses.entry(block).or_default().push(Loss { from, at, step, cause });
    }
    let first_losses = losses.values().filter_map(|same_block| same_block.first());
    let successors = Successors::new(earlier, current, &kept, first_losses);
    let advisor = advice::Advisor { earlier, current, base, successors: &successors };
    losses.values().filter_map(|same_cause| advisor.finding(same_cause)).collect()
}

/// What `removed` blocks let go of on purpose.
fn removed(config: &Config) -> Vec<Path> {
    let modules = config.modules();
    let in_modules = modules.iter().flat_map(|(calls, module)| {
        let blocks = module.blocks("removed");
        blocks.filter_map(|(_, gone)| Some(Path::join(calls, &gone.body.value("from")?.as_path()?)))
    });
    in_modules.collect()
}

/// Where the engine takes an object: along the blocks, or else by an implied move.
fn destination(from: &Address, blocks: &MoveSet, config: &Config) -> Address {
    let end = blocks.route(from).end;
    let is_implied = |to: &Address| {
        end == *from
            && blocks.naming_resource_of(from).is_none()
            && Misfit::of(config, to.path()).is_none()
    };
    implied_target(&end).filter(is_implied).unwrap_or(end)
}

fn obstacle<'c>(
    [old, new]: [&Version<'c>; 2],
    switches: &Switches<'c>,
    from: &Address,
    at: &Address,
) -> Option<(usize, LossCause)> {
    let path = at.path();
    // Inside a module that is not at hand, only the call can be checked.
    let steps = path.len() - usize::from(at.resource().name.is_temporary());
    match Misfit::of(new.config, &path[..steps]) {
        Some(Misfit::Undeclared(step)) => Some((step, LossCause::Undeclared)),
        Some(Misfit::WrongKey(step, _)) => Some((step, LossCause::OtherRepetition)),
        None => {
            let (from, path) = (from.path(), &path[..steps]);
            let with = |cause| move |step| (step, cause);
            // The author of a root knows its inputs.
            let has_callers = !new.config.module.has_own_state();
            let callers_key = || switches.key_left_to_callers(from, path).filter(|_| has_callers);
            (0..steps)
                .find(|&step| new.lacks_key(&path[..=step], old, from, switches))
                .map(with(LossCause::OtherKeys))
                .or_else(|| switches.switched_off(from, path).map(with(LossCause::SwitchedOff)))
                .or_else(|| callers_key().map(with(LossCause::CallersKey)))
                .or_else(|| new.other_item(at.path(), old, from).map(with(LossCause::OtherItem)))
        }
    }
}
