//! Takes blocks across one module call, and keeps every reference pointing at the same thing.

use std::path::Path as FilePath;

use super::interface::Interface;
use super::selection::Selection;
use super::transfer::{Direction, Transfer};
use super::{carry, pass_through, providers};
use crate::address::{Path, Step};
use crate::diagnostic::{Diagnostic, Reason, listed};
use crate::project::{Caller, Project};
use crate::refactor::boundary::{Boundary, NewDefinitions, Requirements};
use crate::refactor::{Refusal, SourceChange, target};
use crate::semantic::{Config, Module, Role};
use crate::syntax::display_path;

/// Each pair is a block and its new address. `source` is the folder of a call that is new.
pub(super) fn cross(
    project: &Project,
    pairs: &[(Path, Path)],
    source: Option<&str>,
) -> Result<SourceChange, Refusal> {
    let Some((from, to)) =
        pairs.first().map(|(from, to)| (&from[..from.len() - 1], &to[..to.len() - 1]))
    else {
        return Ok(SourceChange::default());
    };
    let Some((call, calls)) = to.split_last().filter(|_| to.len() > from.len()) else {
        return transfer(&sole_call(project, from)?, Direction::Out, pairs);
    };
    let home = target::module(project.config(), calls)?;
    let folder = source.map_or_else(|| format!("modules/{}", call.name.label), str::to_owned);
    let bad_request = |message: String, help: &str| {
        Err(Diagnostic::refusal(Reason::BadRequest, message).help(help).into())
    };
    if FilePath::new(&folder).has_root() {
        return bad_request(
            format!("{folder} is not a relative path"),
            "give --source from the module that has the blocks",
        );
    }
    if pairs.iter().any(|(from, _)| **from == *to) {
        return bad_request(format!("{} cannot move into itself", call.name), "leave it out");
    }
    let new = Config::new(Module::new(project.source_dir(home, &folder), Vec::new()), Vec::new());
    let boundary = match project.config().descend(calls) {
        Some(outer) if home.declaration(&call.name).is_none() && call.key.is_none() => {
            check_free(project, &new.module.dir)?;
            target::check_free(project, home, &Path::from(to))?;
            Boundary {
                project,
                calls: calls.into(),
                outer,
                inner: &new,
                name: call.name.clone(),
                call: None,
            }
        }
        _ => sole_call(project, to)?,
    };
    if source.is_some() && boundary.inner.module.dir != new.module.dir {
        return bad_request(
            format!("{} exists already, with another source", call.name),
            "leave --source out",
        );
    }
    transfer(&boundary, Direction::In, pairs)
}

fn transfer(
    boundary: &Boundary<'_>,
    direction: Direction,
    pairs: &[(Path, Path)],
) -> Result<SourceChange, Refusal> {
    let (from, to) = direction.sides(boundary);
    let mut definitions = NewDefinitions::new(boundary, &to.module);
    let selection = Selection::new(boundary.project, pairs, (from, &to.module), &mut definitions)?;
    let mut transfer = Transfer::new(boundary, direction, &selection, definitions);
    let usages = from
        .module
        .all_usages()
        .filter(|usage| !usage.role.is_address() && usage.role != Role::Provider);
    let usages = pass_through::bypass_interface(&mut transfer, usages.collect())?;
    let mut interface = Interface::connect(&mut transfer, usages)?;
    let mut requirements = Requirements::default();
    interface.providers = providers::keep(&mut transfer, &mut requirements)?;
    carry::readdress_outside(&mut transfer)?;
    let first = carry::blocks_and_locals(&mut transfer)?;
    interface.write(&mut transfer, first);
    let Transfer { definitions, mut change, .. } = transfer;
    definitions.finish(&mut requirements, &mut change);
    requirements.declare(&from.module, &to.module, &mut change)?;
    Ok(change)
}

/// A call that makes the only instance of its module, so that no other gains or loses a block.
fn sole_call<'c>(project: &'c Project, path: &[Step]) -> Result<Boundary<'c>, Refusal> {
    let (boundary, call) = Boundary::find(project, path)?;
    let (name, mut others) = (call.name, boundary.other_callers());
    // A test has no objects to lose.
    others.retain(|caller| !matches!(caller, Caller::Test { .. }));
    let message = if call.repetition().is_some() {
        format!("{name} has count or for_each, so a block in it is one for each of its instances")
    } else if call.enabled().is_some() {
        format!("{name} has `enabled`, so a block in it comes and goes with that switch")
    } else if !others.is_empty() {
        let others = listed(others.into_iter().map(|caller| project.describe(caller)));
        format!("{name} shares its code with {others}, which would change too")
    } else {
        return Ok(boundary);
    };
    Err(boundary.refusal(Reason::SharedModule, message).into())
}

fn check_free(project: &Project, dir: &FilePath) -> Result<(), Refusal> {
    if !project.has_code(dir) {
        return Ok(());
    }
    let dir = if dir.as_os_str().is_empty() { ".".to_owned() } else { display_path(dir) };
    let reason = Diagnostic::refusal(
        Reason::NameTaken,
        format!("{dir} has code already, which a new call would apply"),
    );
    Err(reason.help("choose another folder with --source").into())
}
