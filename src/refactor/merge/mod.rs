//! `merge`: sibling blocks become one, with `for_each` over a map of what differs.

mod check;
mod comments;
mod differences;
mod fold;
mod table;
#[cfg(test)]
mod tests;

use std::str::FromStr;

use self::fold::MergedBlock;
use super::boundary::check_known;
use super::target::{self, Target};
use super::text::with_comments;
use super::{Refusal, SourceChange, order};
use crate::address::{Key, Path, Step, split_assignment};
use crate::diagnostic::{counted, listed};
use crate::error::Error;
use crate::project::Project;
use crate::semantic::{Declaration, Role};

#[derive(Debug)]
pub(crate) struct Request {
    pub members: Vec<Member>,
    pub into: Path,
}

/// `ADDRESS[=KEY]`.
#[derive(Debug, Clone)]
pub(crate) struct Member {
    path: Path,
    key: Option<String>,
}

impl FromStr for Member {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (path, key) = split_assignment(text).map_or((text, None), |(a, b)| (a, Some(b.into())));
        Ok(Self { path: path.parse()?, key })
    }
}

/// A block that is folded in, and the key that it gets.
struct Sibling<'c> {
    path: &'c Path,
    block: Declaration<'c>,
    key: String,
}

pub(crate) fn merge(project: &Project, request: &Request) -> Result<SourceChange, Refusal> {
    let config = project.config();
    let Some((into, calls)) = request.into.split_last() else { return Ok(SourceChange::default()) };
    let module = target::module(config, calls)?;
    let siblings = request.members.iter().map(|Member { path, key }| {
        let block = target::find(config, path)?.block;
        let key = Key::name(key.as_deref().unwrap_or(&block.name.label)).text();
        Ok(Sibling { path, block, key })
    });
    let siblings = siblings.collect::<Result<Vec<_>, Refusal>>()?;
    let Some((first, others)) = siblings.split_first() else { return Ok(SourceChange::default()) };
    let called = config.descend(first.path).map(|called| &called.module);
    let home = config.descend(calls).unwrap_or(config);
    check::check(project, home, called, &siblings, &request.into)?;
    let MergedBlock { text, differences, notes } = fold::fold(home, &siblings, &into.name, called)?;

    let mut change = SourceChange::default();
    let span = |block: Declaration<'_>| with_comments(block.file, block.block.span.clone());
    change.replace(first.block.file, span(first.block), text);
    for other in others {
        change.remove(other.block.file, span(other.block));
    }
    let mut references = 0;
    for Sibling { block, key, .. } in &siblings {
        let instance = into.with_key(Some(Key::name(key)));
        references += redirect(project, Target { module, block: *block }, &instance, &mut change)?;
        let old = Step { name: block.name.clone(), key: None };
        change.moved(module, vec![old].into(), vec![instance].into())?;
    }
    let names = listed(siblings.iter().map(|sibling| sibling.path));
    let references = counted(references, "reference");
    change.done.push(format!("{names} merged into {}, with {references}", request.into));
    if !differences.is_empty() {
        change.done.push(format!("the map of for_each holds {}", listed(differences)));
    }
    change.notes.extend(notes);
    let destination = |path: &Path| {
        let is_merged = siblings.iter().any(|sibling| *sibling.block.name == path[0].name);
        Some(if is_merged {
            Path::join(std::slice::from_ref(into), &path[1..])
        } else {
            path.clone()
        })
    };
    order::keep(project, calls, change, &destination)
}

/// Points the references to a block at an instance, and counts them.
fn redirect(
    project: &Project,
    target: Target<'_>,
    instance: &Step,
    change: &mut SourceChange,
) -> Result<usize, Refusal> {
    let references = target.references(project);
    for found in &references {
        check_known(&found.usage)?;
        // A `removed` block takes no keys.
        let key = instance.key.as_ref().filter(|_| found.usage.role != Role::Removed);
        let text = instance.name.label.to_string() + &key.map(Key::to_string).unwrap_or_default();
        let file = found.usage.file;
        change.replace(file, found.label_span.clone(), text);
    }
    Ok(references.len())
}

impl super::Refactoring for Request {
    fn change<'b>(
        &self,
        project: &Project,
        _: &'b [super::Baseline<'b>],
    ) -> Result<SourceChange, Refusal> {
        merge(project, self)
    }
}
