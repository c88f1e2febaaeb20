//! `extract`, and a `mv` to another module: blocks cross one module call at a time.

mod carry;
mod hop;
mod interface;
mod pass_through;
mod port_type;
mod ports;
mod providers;
mod selection;
#[cfg(test)]
mod tests;
mod transfer;

use indexmap::IndexSet;

pub(super) use self::ports::{Port, Ports};
pub(super) use self::selection::check_movable;
use super::boundary::names::Names;
use super::boundary::path_of;
pub(crate) use super::pattern::BlockPattern;
use super::{Refusal, SourceChange, order, target};
use crate::address::{Kind, Name, Path, Step};
use crate::diagnostic::{Diagnostic, Reason};
use crate::project::Project;
use crate::semantic::Config;

pub(crate) struct Request {
    /// All in one module.
    pub blocks: Vec<BlockPattern>,
    /// A call in that module, with or without the calls that lead to it.
    pub into: Path,
    /// The folder of a new module, from the module that has the blocks.
    pub source: Option<String>,
}

/// Moves blocks into a module that their own module calls, or is going to call.
pub(crate) fn extract(project: &Project, request: &Request) -> Result<SourceChange, Refusal> {
    let mut blocks = IndexSet::new();
    for pattern in &request.blocks {
        let is_other =
            |path: &Path| pattern.exact().is_some() || path.last() != request.into.last();
        blocks.extend(pattern.blocks(project.config())?.into_iter().filter(is_other));
    }
    let calls = shared_calls(&blocks)?;
    let is_beside = |(call, above): &(&Step, &[Step])| {
        call.name.kind == Kind::Module
            && call.key.is_none()
            && (above.is_empty() || *above == calls)
    };
    let Some((call, _)) =
        request.into.split_last().filter(is_beside).filter(|_| !blocks.is_empty())
    else {
        let message = format!("{} is not a module next to the blocks", request.into);
        let help = "name a module call, such as --into module.network";
        return Err(Diagnostic::refusal(Reason::BadRequest, message).help(help).into());
    };
    let into = Path::join(calls, std::slice::from_ref(call));
    let pair = |from: &Path| (from.clone(), Path::join(&into, &from[calls.len()..]));
    let pairs: Vec<_> = blocks.iter().map(pair).collect();
    travel(project, &pairs, request.source.as_deref())
}

/// Moves blocks of one module to another local one, each to the address that it is paired with.
pub(crate) fn relocate(project: &Project, pairs: &[(Path, Path)]) -> Result<SourceChange, Refusal> {
    travel(project, pairs, None)
}

/// Up to the module that has both ends, which gets the `moved` blocks, and then down.
fn travel(
    project: &Project,
    pairs: &[(Path, Path)],
    source: Option<&str>,
) -> Result<SourceChange, Refusal> {
    let from = shared_calls(pairs.iter().map(|(from, _)| from))?;
    let to = shared_calls(pairs.iter().map(|(_, to)| to))?;
    let top = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let (home, mut change) =
        (target::module(project.config(), &from[..top])?, SourceChange::default());
    let moves: IndexSet<(Path, Path)> =
        pairs.iter().map(|(from, to)| (from[top..].into(), to[top..].into())).collect();
    for (old, new) in &moves {
        change.moved(home, old.clone(), new.clone())?;
        let [old, new] = [old, new].map(|end| Path::join(&from[..top], end));
        change.done.push(format!("Moved {old} to {new}"));
    }

    let up = (top..from.len()).rev().map(|depth| &from[..depth]);
    let mut places: Vec<Path> = pairs.iter().map(|(from, _)| from.clone()).collect();
    for stop in up.chain((top + 1..=to.len()).map(|depth| &to[..depth])) {
        let now = change.preview(project)?;
        let place = |(old, goal): &(Path, Path)| {
            if stop == to { goal.clone() } else { on_the_way(now.config(), stop, [goal, old]) }
        };
        let next: Vec<_> = pairs.iter().map(place).collect();
        let hop: Vec<_> =
            std::mem::replace(&mut places, next.clone()).into_iter().zip(next).collect();
        change.continue_with(project, &now, hop::cross(&now, &hop, source)?)?;
    }
    let destination = |path: &Path| {
        let arrival =
            moves.iter().find_map(|(old, new)| Some(Path::join(new, path.strip_prefix(&**old)?)));
        Some(arrival.unwrap_or_else(|| path.clone()))
    };
    order::keep(project, &from[..top], change, &destination)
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

/// The calls that lead to the one module that all of the blocks are in.
fn shared_calls<'p>(blocks: impl IntoIterator<Item = &'p Path>) -> Result<&'p [Step], Refusal> {
    let mut modules = blocks.into_iter().filter_map(|path| Some(path.split_last()?.1));
    let first = modules.next().unwrap_or_default();
    if modules.all(|calls| calls == first) {
        return Ok(first);
    }
    let reason = Diagnostic::refusal(Reason::BadRequest, "the blocks are not all in one module");
    Err(reason.help("move those of one module at a time").into())
}

impl super::Refactoring for Request {
    fn change<'b>(
        &self,
        project: &Project,
        _: &'b [super::Baseline<'b>],
    ) -> Result<SourceChange, Refusal> {
        extract(project, self)
    }

    fn wants_engine_facts(&self) -> bool {
        true
    }
}
