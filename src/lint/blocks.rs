//! `moved` blocks that cannot work.

use std::path::PathBuf;

use foldhash::HashSet;
use indexmap::IndexMap;

use super::address::{Misfit, repetition_of, with_fitting_keys};
use crate::address::{Key, Path};
use crate::diagnostic::{Code, Diagnostic, Location, listed};
use crate::moves::{End, MoveSet, Statement};
use crate::semantic::{Config, Module};
use crate::syntax::{Block, File};

/// The `from` of every `moved` and `removed` block, relative to each module that it reaches into,
/// with and without its last key. A chain that starts in a module may go on in its caller.
pub(super) type ChainStarts = HashSet<(PathBuf, Path)>;

pub(super) fn sources_in_modules(configs: &[&Config]) -> ChainStarts {
    let mut sources = ChainStarts::default();
    for config in configs {
        let blocks = config.module.blocks("moved").chain(config.module.blocks("removed"));
        for from in blocks.filter_map(|(_, block)| block.body.value("from")?.as_path()) {
            for start in 0..from.len() {
                let Some(inside) = config.descend(&from[..start]) else { break };
                for end in start + 1..=from.len() {
                    let relative = Path::from(&from[start..end]);
                    sources.extend(
                        [relative.with_key(None), relative]
                            .map(|path| (inside.module.dir.clone(), path)),
                    );
                }
            }
        }
    }
    sources
}

pub(super) fn check(config: &Config, sources: &ChainStarts) -> Vec<Diagnostic> {
    if config.module.blocks("moved").next().is_none() {
        return Vec::new();
    }
    let mut findings = invalid(&config.module);
    let set = MoveSet::of(config);
    let is_own = |at: &usize| set.statements()[*at].scope.is_empty();
    let mut flawed = HashSet::default();
    // Many blocks may clash with one other.
    let mut clashes = IndexMap::<String, Vec<Diagnostic>>::new();
    for flaw in set.flaws().iter().filter(|flaw| flaw.statements().iter().any(is_own)) {
        flawed.extend(flaw.statements());
        let finding = flaw.diagnose(&set);
        clashes.entry(finding.message.clone()).or_default().push(finding);
    }
    findings.extend(clashes.values().filter_map(|same| {
        let (first, others) = same.split_first()?;
        let help =
            likewise(first.help.clone()?, others.iter().map(|other| other.location.as_deref()));
        Some(first.clone().help(help))
    }));

    // By the start of the target that is wrong, since one slip is often in many blocks.
    let mut misfits = IndexMap::<Path, Vec<(&Statement, Misfit<'_>)>>::new();
    let mut named = HashSet::default();
    let sound = (0..set.statements().len()).filter(|at| is_own(at) && !flawed.contains(at));
    for block in sound.map(|at| &set.statements()[at]) {
        let misfit = misfit(config, block, End::To);
        if let Some(misfit) = misfit.filter(|_| !goes_on(config, &set, sources, block)) {
            let cause = Path::from(&block.to[..=misfit.step()]).with_key(None);
            misfits.entry(cause).or_default().push((block, misfit));
        } else if is_still_declared(config, block) {
            findings.push(still_declared(block));
        } else if let Some((from, to)) = lost_implied_move(config, &set, block)
            && named.insert(from.clone())
        {
            findings.push(disables_implied(block, &from, &to));
        }
    }
    findings.extend(misfits.values().filter_map(|blocks| undeclared_target(config, blocks)));
    findings
}

fn invalid(module: &Module) -> Vec<Diagnostic> {
    let message = "from and to must both be resource addresses, or both module addresses";
    let is_invalid =
        |(file, block): &(&File, &Block)| Statement::read(&Path::default(), file, block).is_none();
    let finding = |(file, block): (&File, &Block)| {
        Diagnostic::new(Code::MovedInvalid, message)
            .at(file.locate(block.span.clone()))
            .help("write addresses without quotes, and with fixed keys")
    };
    module.blocks("moved").filter(is_invalid).map(finding).collect()
}

/// Whether another block, here or in a caller, takes over from this one's target.
fn goes_on(config: &Config, set: &MoveSet, sources: &ChainStarts, block: &Statement) -> bool {
    let is_other = |&at: &usize| !std::ptr::eq(&raw const set.statements()[at], block);
    let is_own_source = block.from.with_key(None) == block.to;
    let mut removed =
        config.module.blocks("removed").filter_map(|(_, gone)| gone.body.value("from")?.as_path());
    set.covering(&block.to, End::From).iter().any(is_other)
        || (!is_own_source && sources.contains(&(config.module.dir.clone(), block.to.clone())))
        || removed.any(|gone| gone.covers(&block.to.without_keys()))
}

fn misfit<'c>(config: &'c Config, block: &Statement, end: End) -> Option<Misfit<'c>> {
    let path = block.end(end);
    Misfit::of(config, path).filter(|misfit| match *misfit {
        Misfit::Undeclared(at) => at > 0 || !config.module.is_overlay,
        // A whole move has no key at its end.
        Misfit::WrongKey(at, _) => at + 1 < path.len() || !block.is_whole(),
    })
}

fn is_still_declared(config: &Config, block: &Statement) -> bool {
    block.from.iter().all(|step| step.key.is_none())
        && config.declaration(&block.from).is_some()
        && misfit(config, block, End::From).is_none()
}

fn undeclared_target(config: &Config, blocks: &[(&Statement, Misfit<'_>)]) -> Option<Diagnostic> {
    let (&(block, misfit), others) = blocks.split_first()?;
    let wrong = Path::from(&block.to[..=misfit.step()]).with_key(None);
    let help = match misfit {
        Misfit::Undeclared(_) => format!("nothing is named {wrong}; correct the name"),
        Misfit::WrongKey(_, declared) => {
            let mut fitting = with_fitting_keys(config, &block.to);
            if block.is_whole() {
                fitting = fitting.with_key(None);
            }
            format!("{wrong} {}, so write `to = {fitting}`", repetition_of(declared))
        }
    };
    let help = likewise(help, others.iter().map(|(other, _)| other.location.as_ref()));
    let message = format!("{} is not declared, so what moves there is destroyed", block.to);
    Some(
        Diagnostic::new(Code::MovedUndeclaredTarget, message).at(block.location.clone()).help(help),
    )
}

fn likewise<'l>(help: String, places: impl Iterator<Item = Option<&'l Location>>) -> String {
    let places: Vec<_> = places.flatten().collect();
    if places.is_empty() { help } else { format!("{help}, and likewise at {}", listed(places)) }
}

fn still_declared(block: &Statement) -> Diagnostic {
    let message = format!("{} is still declared, so the engine rejects this block", block.from);
    Diagnostic::new(Code::MovedStillDeclared, message)
        .at(block.location.clone())
        .help("delete the block, or give the new resource another name")
}

fn disables_implied(block: &Statement, from: &Path, to: &Path) -> Diagnostic {
    let message = format!("this block switches off the implied move from {from} to {to}");
    Diagnostic::new(Code::MovedDisablesImplied, message).at(block.location.clone()).help(format!(
        "if a state may still have {from}, add a block from {from} to {to}; \
         `tfmoved prune` removes applied blocks"
    ))
}

/// Such a module puts a switch on nearly everything, so a renamed switch has had `count` all along.
fn is_reusable(module: &Module) -> bool {
    let is_root = module.blocks("provider").next().is_some() || module.has_own_state();
    module.has_setting("required_providers") && !is_root
}

fn lost_implied_move(config: &Config, set: &MoveSet, block: &Statement) -> Option<(Path, Path)> {
    let both = |path: &Path| (path.with_key(None), path.with_key(Some(Key::Index(0))));
    let is_said = |path: &Path, end| !set.ending_at(path, false, end).is_empty();
    if block.from.is_module() {
        return None;
    }
    if block.is_whole() {
        let (plain, first) = both(&block.to);
        let (module, declared) =
            (&config.descend(&plain[..plain.len() - 1])?.module, config.declaration(&plain)?);
        let has_one = match declared.count()?.as_index() {
            Some(fixed) => fixed == 1,
            None => module.is_switch(declared) && !is_reusable(&config.module),
        };
        return (has_one && !is_said(&plain, End::From) && !is_said(&first, End::To))
            .then_some((plain, first));
    }
    let (plain, first) = both(&block.from);
    let has_lost_count =
        block.from.key()?.index()? > 0 && config.declaration(&plain)?.repetition().is_none();
    (has_lost_count && !is_said(&first, End::From) && !is_said(&plain, End::To))
        .then_some((first, plain))
}
