//! `mv`: a new name for a block or a key, wherever it is used.

mod key;
mod literals;
mod request;
mod set_to_map;
#[cfg(test)]
mod tests;

use std::path::Path as FilePath;

use foldhash::{HashMap, HashSet};

pub(crate) use self::request::Request;
use super::boundary::check_known;
use super::extract::relocate;
use super::target::{self, Target};
use super::{Baseline, Refusal, SourceChange};
use crate::address::{Address, Key, Kind, Name, Path, Quoted, Step, shell_word};
use crate::diagnostic::{Diagnostic, Reason, counted};
use crate::moves::implied_target;
use crate::project::Project;
use crate::semantic::Config;

pub(crate) fn mv(
    project: &Project,
    baselines: &[Baseline<'_>],
    request: &Request,
) -> Result<SourceChange, Refusal> {
    let config = project.config();
    let mut pairs = request.pairs(config)?;
    for (from, to) in &pairs {
        check(config, from, to)?;
    }
    pairs.retain(|(from, to)| from != to);
    if pairs.iter().any(|(from, to)| calls(from) != calls(to)) {
        return relocate(project, &pairs);
    }
    if pairs.iter().any(|(from, _)| from.key().is_some()) {
        return key::rename(project, &pairs);
    }
    rename_blocks(project, baselines, &pairs)
}

fn calls(path: &Path) -> &[Step] {
    &path[..path.len().saturating_sub(1)]
}

/// Refuses a pair that is more than another name, with the command that does the job.
fn check(config: &Config, from: &Path, to: &Path) -> Result<(), Refusal> {
    let Target { block, .. } = target::find(config, from)?;
    let Some(new) = to.last() else { return Ok(()) };
    let (old_block, new_block) = (from.with_key(None), to.with_key(None));
    let (why, help) = match (from.key(), to.key()) {
        _ if block.name.kind != new.name.kind || block.name.type_name != new.name.type_name => {
            ("it would be another type of block", None)
        }
        (None, None) => return Ok(()),
        (Some(Key::Name(_)), Some(Key::Name(_))) if old_block == new_block => return Ok(()),
        (Some(Key::Index(_)), Some(Key::Name(_))) => {
            ("an index has no name to change", Some(format!("run `tfmoved convert {old_block}`")))
        }
        (None, Some(Key::Name(key))) if block.repetition().is_none() => {
            let member = shell_word(&format!("{from}={key}"));
            ("it has no for_each", Some(format!("run `tfmoved merge {member} --into {new_block}`")))
        }
        _ => ("only a whole block, or a key of for_each within its block, can be renamed", None),
    };
    let reason =
        Diagnostic::refusal(Reason::BadRequest, format!("{from} cannot become {to}: {why}"));
    let reason = reason.at(block.file.locate(block.block.span.clone()));
    Err(help.into_iter().fold(reason, Diagnostic::help).into())
}

fn rename_blocks(
    project: &Project,
    baselines: &[Baseline<'_>],
    pairs: &[(Path, Path)],
) -> Result<SourceChange, Refusal> {
    let config = project.config();
    let implied: ByBlock<'_, _> =
        baselines.iter().flat_map(|own| implied_moves(own.root, &own.objects)).collect();
    let mut change = SourceChange::default();
    let (mut renamed, mut taken) = (HashSet::default(), HashSet::default());
    for (from, to) in pairs {
        let (target, Some(new)) = (target::find(config, from)?, to.last()) else { continue };
        let Target { module, block } = target;
        // A pattern meets a block once for each call of its module.
        if !renamed.insert((&module.dir, block.name)) {
            continue;
        }
        target::check_free(project, module, to)?;
        if !taken.insert((&module.dir, &new.name)) {
            let reason = Diagnostic::refusal(
                Reason::BadRequest,
                format!("more than one block would become {to}"),
            );
            return Err(reason.help("narrow the pattern").into());
        }
        let references = relabel(project, target, &new.name.label, &mut change)?;
        let old = Step { name: block.name.clone(), key: None };
        change.moved(module, Path::from(vec![old]), Path::from(vec![new.clone()]))?;
        if let Some([stored, declared]) = implied.get(&(module.dir.as_path(), &**block.name)) {
            let [stored, declared] = [stored, declared].map(|key| vec![new.with_key(key.clone())]);
            change.moved(module, stored.into(), declared.into())?;
        }
        change.done.push(format!("{from} is now {to}, with {}", counted(references, "reference")));
    }
    Ok(change)
}

/// Edits the block's header, those of its overrides, and its references, which it counts.
fn relabel(
    project: &Project,
    target: Target<'_>,
    label: &str,
    change: &mut SourceChange,
) -> Result<usize, Refusal> {
    let mut edited = HashSet::default();
    for (file, block) in target.block.body.layers() {
        let Some(old) = block.labels.last() else { continue };
        if edited.insert((&file.path, &old.span)) {
            change.replace(file, old.span.clone(), Quoted(label).to_string());
        }
    }
    let references = target.references(project);
    for found in &references {
        check_known(&found.usage)?;
        change.replace(found.usage.file, found.label_span.clone(), label);
    }
    Ok(references.len())
}

type ByBlock<'c, T> = HashMap<(&'c FilePath, &'c Name), T>;

/// The resources that have gained or lost `count` since the last apply, with the key before and
/// after. The engine moves those unasked, but only while no block names them.
fn implied_moves<'c>(config: &'c Config, objects: &[Address]) -> ByBlock<'c, [Option<Key>; 2]> {
    let implied = |object: &Address| {
        let (module, goal) = (&config.descend(object.module())?.module, implied_target(object)?);
        let block = module.declaration(&object.resource().name)?;
        let is_pending = block.name.kind == Kind::Managed
            && !block.accepts(object.key())
            && block.accepts(goal.key());
        let keys = [object.key().cloned(), goal.key().cloned()];
        is_pending.then_some(((module.dir.as_path(), &**block.name), keys))
    };
    objects.iter().filter_map(implied).collect()
}

impl super::Refactoring for Request {
    fn change<'b>(
        &self,
        project: &Project,
        baselines: &'b [super::Baseline<'b>],
    ) -> Result<SourceChange, Refusal> {
        mv(project, baselines, self)
    }

    fn wants_engine_facts(&self) -> bool {
        self.may_cross_a_call()
    }
}
