//! `inline`: the blocks of a local module take the place of its call.
//!
//! [`specialise`] first reduces the module to what it is for this call. The rest moves that code
//! out, with each reference as [`translation`] spells it there.

mod assemble;
mod blocks;
mod check;
mod edits;
mod moves;
mod outputs;
mod repetition;
mod specialise;
#[cfg(test)]
mod tests;
mod translation;
mod variables;

use self::edits::InlineEdits;
use self::outputs::OutputReaders;
use self::repetition::Repetition;
use self::specialise::{Specialised, specialise};
use self::translation::Translation;
use self::variables::BoundVariables;
use super::boundary::{Boundary, Requirements, path_of};
use super::{Baseline, Refusal, SourceChange, order};
use crate::address::Path;
use crate::diagnostic::{counted, listed};
use crate::project::Project;
use crate::semantic::{Declaration, Demands, Module};
use crate::syntax::display_path;

/// The `baselines` give the keys of a call with `count` or `for_each`.
pub(crate) fn inline(
    project: &Project,
    path: &Path,
    baselines: &[Baseline<'_>],
) -> Result<SourceChange, Refusal> {
    let (original, call) = Boundary::find(project, path)?;
    check::module(&original, call)?;
    let specialised = specialise(&original, call)?;
    let boundary = Boundary { inner: &specialised.config, ..original.clone() };
    let names = blocks::new_names(&boundary);
    let mut change = move_out(&boundary, call, &specialised, &names, baselines)
        .map_err(|refusal| check::located_in(&original, refusal))?;
    if !specialised.dropped.is_empty() {
        let count = counted(specialised.dropped.len(), "block");
        let names = listed(&specialised.dropped);
        change.done.push(format!("Dropped {count} that this call does not use: {names}"));
    }
    clear_away(&original, &mut change);
    let destination = |old: &Path| match &old[..] {
        [first, block, inner @ ..] if first.name == *call.name => {
            Some(Path::join(&path_of(names.get(&block.name)?), inner))
        }
        [first] if first.name == *call.name => None,
        _ => Some(old.clone()),
    };
    order::keep(project, &original.calls, change, &destination)
}

fn move_out<'c>(
    boundary: &'c Boundary<'c>,
    call: Declaration<'c>,
    specialised: &Specialised,
    names: &'c translation::NewBlockNames,
    baselines: &[Baseline<'_>],
) -> Result<SourceChange, Refusal> {
    check::blocks(boundary, call)?;
    let demands = Demands::new(boundary.outer).inside(call, boundary.inner);
    let mut edits = InlineEdits::new(boundary, call);
    let local_names = translation::local_names(boundary, &mut edits);
    let repetition = Repetition::of(boundary, call, &mut edits.definitions);
    let readers = OutputReaders::find(boundary, call, repetition.as_ref(), names, &mut edits)?;
    let variables = BoundVariables::bind(
        boundary,
        repetition.as_ref(),
        &demands,
        &specialised.hidden,
        &mut edits,
    )?;
    let translation =
        Translation::new(boundary, repetition.as_ref(), names, &variables, local_names);
    translation.rewrite(&mut edits)?;
    blocks::rewrite(&translation, &variables, &mut edits)?;
    let above = edits.definitions.take_locals();
    readers.redirect(&translation, &demands, &mut edits)?;
    moves::write(&translation, call, specialised, baselines, &mut edits.change)?;
    assemble::replace_call(boundary, call, above, &variables, &mut edits)?;

    let InlineEdits { definitions, mut change, .. } = edits;
    let (outer, inner) = (&boundary.outer.module, &boundary.inner.module);
    let (passed, mut requirements) = (boundary.passed(), Requirements::default());
    requirements.add_all_of(inner, |name| {
        let given = passed.iter().find(|(inside, _)| inside.local_name == name);
        given.and_then(|(_, outside)| outside.split(['.', '[']).next()).unwrap_or(name).into()
    });
    definitions.finish(&mut requirements, &mut change);
    requirements.declare(inner, outer, &mut change)?;
    Ok(change)
}

/// Deletes the module's code, unless something else may need it.
fn clear_away(boundary: &Boundary<'_>, change: &mut SourceChange) {
    let Module { dir, files, unreadable, .. } = &boundary.inner.module;
    let (project, folder, others) = (boundary.project, display_path(dir), boundary.other_callers());
    let line = if !others.is_empty() {
        let others = listed(others.into_iter().map(|caller| project.describe(caller)));
        format!("Left {folder} in place for {others}")
    } else if !project.origin().is_under(dir, &boundary.outer.module.dir) {
        format!("Left {folder} in place, since other configurations may call it")
    } else if files.iter().any(|file| !file.kind.is_planned()) || !unreadable.is_empty() {
        format!("Left {folder} in place, since it has tests or queries")
    } else {
        for file in files {
            change.delete(file);
        }
        format!("Deleted the code in {folder}")
    };
    change.done.push(line);
}

/// The call to inline.
pub(crate) struct Request(pub Path);

impl super::Refactoring for Request {
    fn change<'b>(
        &self,
        project: &Project,
        baselines: &'b [super::Baseline<'b>],
    ) -> Result<SourceChange, Refusal> {
        inline(project, &self.0, baselines)
    }

    fn wants_engine_facts(&self) -> bool {
        true
    }
}
