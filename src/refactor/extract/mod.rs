//! `extract`, and a `mv` to another module: blocks cross one module call at a time.

mod interface;
mod ports;
mod providers;
mod route;
mod selection;
mod shortcuts;

#[cfg(test)]
mod tests;
mod transfer;

use std::path::Path as FilePath;

use indexmap::IndexSet;

use self::selection::Selection;
use self::transfer::{Direction, Transfer};
use super::boundary::Boundary;
use super::{Refusal, SourceChange, target};
use crate::address::{Kind, Path, Step};
use crate::diagnostic::listed;
use crate::project::{Caller, Project};
use crate::semantic::{Config, Module};
use crate::syntax::display_path;

pub(crate) struct Request {
    /// All in one module.
    pub blocks: Vec<Path>,
    /// A call in that module, with or without the calls that lead to it.
    pub into: Path,
    /// The folder of a new module, from the module that has the blocks.
    pub source: Option<String>,
}

/// Moves blocks into a module that their own module calls, or is going to call.
pub(crate) fn extract(project: &Project, request: &Request) -> Result<SourceChange, Refusal> {
    let calls = shared_calls(&request.blocks)?;
    let into = match request.into.split_last() {
        Some((call, above))
            if call.name.kind == Kind::Module && (above.is_empty() || above == calls) =>
        {
            Path::join(calls, std::slice::from_ref(call))
        }
        _ => {
            let reason =
                Refusal::reason(format!("{} is not a module next to the blocks", request.into));
            return Err(reason.help("name a module call, such as --into module.network").into());
        }
    };
    let pair = |from: &Path| (from.clone(), Path::join(&into, &from[calls.len()..]));
    let pairs: Vec<_> = request.blocks.iter().map(pair).collect();
    let change = move_in(project, &pairs, &into, request.source.as_deref())?;
    with_moves(change, target::module(project.config(), calls)?, calls.len(), &pairs)
}

/// Moves blocks of one module to another local one, each to the address that it is paired with.
pub(crate) fn relocate(project: &Project, pairs: &[(Path, Path)]) -> Result<SourceChange, Refusal> {
    let (from, to) = ends(pairs)?;
    let change = route::follow(project, pairs, (from, to))?;
    let depth = route::shared_depth(from, to);
    with_moves(change, target::module(project.config(), &from[..depth])?, depth, pairs)
}

/// Adds the `moved` blocks to the module that has both ends, which is `depth` calls down.
fn with_moves(
    mut change: SourceChange,
    module: &Module,
    depth: usize,
    pairs: &[(Path, Path)],
) -> Result<SourceChange, Refusal> {
    let mut lines = Vec::new();
    for (from, to) in pairs.iter().collect::<IndexSet<_>>() {
        change.moved(module, from[depth..].into(), to[depth..].into())?;
        lines.push(format!("Moved {from} to {to}"));
    }
    change.done.splice(..0, lines);
    Ok(change)
}

fn cross_one_call(project: &Project, pairs: &[(Path, Path)]) -> Result<SourceChange, Refusal> {
    let (from, to) = ends(pairs)?;
    if to.len() > from.len() {
        return move_in(project, pairs, to, None);
    }
    let boundary = sole_call(project, from)?;
    let selection = Selection::new(project.config(), pairs, &boundary.outer.module)?;
    Transfer::new(project, &boundary, Direction::Out, &selection).run()
}

fn move_in(
    project: &Project,
    pairs: &[(Path, Path)],
    into: &[Step],
    source: Option<&str>,
) -> Result<SourceChange, Refusal> {
    let no_module = || Refusal::reason(format!("{} is not a module call", Path::from(into)));
    let (call, calls) =
        into.split_last().filter(|(call, _)| call.key.is_none()).ok_or_else(no_module)?;
    let home = target::module(project.config(), calls)?;
    let folder = source.map_or_else(|| format!("modules/{}", call.name.label), str::to_owned);
    if FilePath::new(&folder).has_root() {
        let reason = Refusal::reason(format!("{folder} is not a relative path"));
        return Err(reason.help("give --source from the module that has the blocks").into());
    }
    let new = Config::new(Module::new(project.source_dir(home, &folder), Vec::new()), Vec::new());
    let boundary = if home.declaration(&call.name).is_some() {
        sole_call(project, into)?
    } else {
        check_free(project, &new.module.dir)?;
        let outer = project.config().descend(calls).ok_or_else(no_module)?;
        Boundary { outer, inner: &new, name: call.name.clone(), call: None }
    };
    if source.is_some() && boundary.inner.module.dir != new.module.dir {
        let message = format!("{} exists already, with another source", boundary.name);
        return Err(boundary.refusal(message).help("leave --source out").into());
    }
    if pairs.iter().any(|(from, _)| **from == *into) {
        return Err(boundary.refusal(format!("{} cannot move into itself", boundary.name)).into());
    }
    let selection = Selection::new(project.config(), pairs, &boundary.inner.module)?;
    Transfer::new(project, &boundary, Direction::In, &selection).run()
}

/// The calls that lead to the module that is left, and to the one that is entered.
fn ends(pairs: &[(Path, Path)]) -> Result<(&[Step], &[Step]), Refusal> {
    let from = shared_calls(pairs.iter().map(|(from, _)| from))?;
    Ok((from, shared_calls(pairs.iter().map(|(_, to)| to))?))
}

/// The calls that lead to the one module that all of the blocks are in.
fn shared_calls<'p>(blocks: impl IntoIterator<Item = &'p Path>) -> Result<&'p [Step], Refusal> {
    let mut modules = blocks.into_iter().filter_map(|path| Some(path.split_last()?.1));
    let first = modules.next().unwrap_or_default();
    if modules.all(|calls| calls == first) {
        return Ok(first);
    }
    let reason = Refusal::reason("the blocks are not all in one module");
    Err(reason.help("move those of one module at a time").into())
}

/// A call that makes the only instance of its module, so that no other gains or loses a block.
fn sole_call<'c>(project: &'c Project, path: &[Step]) -> Result<Boundary<'c>, Refusal> {
    let boundary = Boundary::find(project.config(), path)?;
    let (name, mut others) = (&boundary.name, boundary.other_callers(project));
    // A test has no objects to lose.
    others.retain(|caller| !matches!(caller, Caller::Test { .. }));
    let others: Vec<_> = others.into_iter().map(|caller| project.describe(caller)).collect();
    let message = if boundary.call.is_some_and(|call| call.repetition().is_some()) {
        format!("{name} has count or for_each, so a block in it is one for each of its instances")
    } else if !others.is_empty() {
        format!("{name} shares its code with {}, which would change too", listed(others))
    } else {
        return Ok(boundary);
    };
    let help = "use a module that is called once, or edit the code and run `tfmoved generate`";
    Err(boundary.refusal(message).help(help).into())
}

fn check_free(project: &Project, dir: &FilePath) -> Result<(), Refusal> {
    if !project.has_code(dir) {
        return Ok(());
    }
    let dir = if dir.as_os_str().is_empty() { ".".to_owned() } else { display_path(dir) };
    let reason = Refusal::reason(format!("{dir} has code already, which a new call would apply"));
    Err(reason.help("choose another folder with --source").into())
}

impl super::Refactoring for Request {
    fn change<'b>(
        &self,
        project: &Project,
        _: &'b [super::Baseline<'b>],
    ) -> Result<SourceChange, Refusal> {
        extract(project, self)
    }
}
