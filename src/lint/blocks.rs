//! `moved` blocks that cannot work.

use std::path::PathBuf;

use foldhash::HashSet;

use crate::address::{Key, Path};
use crate::diagnostic::{Code, Diagnostic};
use crate::moves::{End, MoveSet, Statement};
use crate::semantic::count::Count;
use crate::semantic::{Config, Module};

/// The `from` of every `moved` and `removed` block, relative to each module that it reaches into,
/// with and without its last key. A chain that starts in a module may go on in its caller.
pub(super) type Sources = HashSet<(PathBuf, Path)>;

pub(super) fn sources_in_modules(configs: &[&Config]) -> Sources {
    let mut sources = Sources::default();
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

pub(super) fn check(config: &Config, sources: &Sources) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for (file, block) in config.module.blocks("moved") {
        if Statement::read(&Path::default(), file, block).is_none() {
            let finding = Diagnostic::new(
                Code::MovedInvalid,
                "from and to must both be resource addresses, or both module addresses",
            );
            findings.push(
                finding
                    .at(file.locate(block.span.clone()))
                    .help("write addresses without quotes, and with fixed keys"),
            );
        }
    }
    if config.module.blocks("moved").next().is_none() {
        return findings;
    }
    let set = MoveSet::of(config);
    let is_own = |at: &usize| set.statements()[*at].scope.is_empty();
    let mut flawed = HashSet::default();
    for flaw in set.flaws().iter().filter(|flaw| flaw.statements().iter().any(is_own)) {
        flawed.extend(flaw.statements());
        findings.push(flaw.diagnose(&set));
    }
    let removed: Vec<Path> = config
        .module
        .blocks("removed")
        .filter_map(|(_, b)| b.body.value("from")?.as_path())
        .collect();
    let mut named = HashSet::default();
    for (_, block) in
        set.statements().iter().enumerate().filter(|(at, _)| is_own(at) && !flawed.contains(at))
    {
        let goes_on = || {
            let is_own_source = block.from.with_key(None) == block.to;
            set.covering(&block.to, End::From)
                .iter()
                .any(|&at| !std::ptr::eq(&raw const set.statements()[at], block))
                || (!is_own_source
                    && sources.contains(&(config.module.dir.clone(), block.to.clone())))
                || removed.iter().any(|gone| gone.covers(&block.to.without_keys()))
        };
        let finding = if is_declared(config, block, End::To) == Some(false) && !goes_on() {
            let hint =
                config.declaration(&block.to).map_or("correct its name", |declared| {
                    match (declared.count(), declared.for_each()) {
                        (Some(_), _) => "it has count, so give it an index such as [0]",
                        (_, Some(_)) => "it has for_each, so give it a key in quotes",
                        _ => "it has one instance, so give it no key",
                    }
                });
            Some(
                Diagnostic::new(
                    Code::MovedUndeclaredTarget,
                    format!("{} is not declared, so what moves there is destroyed", block.to),
                )
                .help(hint),
            )
        } else if block.from.iter().all(|step| step.key.is_none())
            && is_declared(config, block, End::From) == Some(true)
        {
            let message =
                format!("{} is still declared, so the engine rejects this block", block.from);
            Some(
                Diagnostic::new(Code::MovedStillDeclared, message)
                    .help("delete the block, or give the new resource another name"),
            )
        } else {
            let lost = lost_implied_move(config, &set, block);
            lost.filter(|(from, _)| named.insert(from.clone())).map(|(from, to)| {
                let message =
                    format!("this block switches off the implied move from {from} to {to}");
                Diagnostic::new(Code::MovedDisablesImplied, message).help(format!(
                    "if a state may still have {from}, add a block from {from} to {to}; \
                     `tfmoved prune` removes applied blocks"
                ))
            })
        };
        findings.extend(finding.map(|finding| finding.at(block.location.clone())));
    }
    findings
}

/// `None` where the module is not at hand.
fn is_declared(config: &Config, block: &Statement, end: End) -> Option<bool> {
    let path = block.end(end);
    let (last, outer) = path.split_last()?;
    if config.module.is_overlay && config.declaration(&path[..1]).is_none() {
        return None;
    }
    if !block.is_whole() {
        return config.allows(path);
    }
    Some(config.allows(outer)? && config.descend(outer)?.module.declaration(&last.name).is_some())
}

/// Such a module puts a switch on nearly everything, so a renamed switch has had `count` all along.
fn is_reusable(module: &Module) -> bool {
    let is_root = module.blocks("provider").next().is_some()
        || ["backend", "cloud"].iter().any(|name| module.has_setting(name));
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
        let has_one = declared.count()?.as_index() == Some(1)
            || (matches!(module.count_of(declared)?, Count::Switch(_))
                && !is_reusable(&config.module));
        return (has_one && !is_said(&plain, End::From) && !is_said(&first, End::To))
            .then_some((plain, first));
    }
    let (plain, first) = both(&block.from);
    let has_lost_count =
        block.from.key()?.index()? > 0 && config.declaration(&plain)?.repetition().is_none();
    (has_lost_count && !is_said(&first, End::From) && !is_said(&plain, End::To))
        .then_some((first, plain))
}
