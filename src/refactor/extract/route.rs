//! A `mv` to a module that is several calls away: up to the module that both are in, then down.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::cross_one_call;
use crate::address::{Name, Path, Step};
use crate::edit::FileChange;
use crate::project::Project;
use crate::refactor::boundary::names::Names;
use crate::refactor::boundary::path_of;
use crate::refactor::{Refusal, SourceChange};
use crate::semantic::Config;

/// How many calls two paths start with together.
pub(super) fn shared_depth(a: &[Step], b: &[Step]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// Takes blocks from the module behind the calls `from` to the one behind `to`.
pub(super) fn follow(
    project: &Project,
    pairs: &[(Path, Path)],
    (from, to): (&[Step], &[Step]),
) -> Result<SourceChange, Refusal> {
    let top = shared_depth(from, to);
    let up = (top..from.len()).rev().map(|depth| &from[..depth]);
    let stops: Vec<_> = up.chain((top + 1..=to.len()).map(|depth| &to[..depth])).collect();
    if stops.len() == 1 {
        return cross_one_call(project, pairs);
    }
    let mut places: Vec<Path> = pairs.iter().map(|(from, _)| from.clone()).collect();
    let (mut files, mut total) = (Vec::new(), SourceChange::default());
    for stop in stops {
        let now = project.with(&files);
        let place = |(old, goal): &(Path, Path)| {
            if stop == to { goal.clone() } else { on_the_way(now.config(), stop, [goal, old]) }
        };
        let next: Vec<_> = pairs.iter().map(place).collect();
        let hop: Vec<_> =
            std::mem::replace(&mut places, next.clone()).into_iter().zip(next).collect();
        let change = cross_one_call(&now, &hop)?;
        files.extend(change.files(|path| now.files().current(path)).map_err(refusal)?);
        total.done.extend(change.done);
        total.notes.extend(change.notes);
    }
    let last = files.into_iter().map(|FileChange { path, after, .. }| (path, after));
    for (path, text) in last.collect::<BTreeMap<_, _>>() {
        match (project.file(&path), text) {
            (Some(file), Some(text)) => total.replace(file, 0..file.text.len(), text),
            (Some(file), None) => total.delete(file),
            (None, Some(text)) => total.append(path, text),
            (None, None) => {}
        }
    }
    Ok(total)
}

/// The address of a block in a module that it only passes through, with the label of either end
/// if one is free there.
fn on_the_way(config: &Config, calls: &[Step], ends: [&Path; 2]) -> Path {
    let names: Vec<_> = ends.iter().filter_map(|end| Some(&end.last()?.name)).collect();
    let Some(name) = names.first() else { return calls.into() };
    let blocks = config.descend(calls).into_iter().flat_map(|own| own.module.declarations());
    let siblings = blocks.filter(|block| block.name.type_name == name.type_name);
    let wishes: Vec<_> = names.iter().map(|name| name.label.to_string()).collect();
    let label = Names::new(siblings.map(|block| &*block.name.label)).take(&wishes);
    Path::join(calls, &path_of(&Name::new(name.kind, &name.type_name, &label)))
}

fn refusal(error: impl Display) -> Refusal {
    let reason = Refusal::reason(format!("the result would not be valid: {error}"));
    reason.help("make this change by hand, then run `tfmoved generate`").into()
}
