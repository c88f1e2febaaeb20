//! `split`: blocks go to another root, with all that they need. References across the cut go one
//! way, through the outputs of one root and a `terraform_remote_state` in the other.

mod backend;
mod carry;
mod cut;
mod environments;
mod link;
mod paths;
mod readers;
#[cfg(test)]
mod tests;
mod var_files;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use self::cut::Cut;
pub(crate) use self::cut::Side;
pub(crate) use self::environments::BackendVariable;
pub(crate) use self::link::{Crossing, Link};
use super::boundary::{Excerpts, holds_objects, path_of};
use super::extract::BlockPattern;
use super::{Baseline, Refactoring, Refusal, SourceChange};
use crate::address::Name;
use crate::diagnostic::{Code, Diagnostic, Reason, listed};
use crate::emitter::Removal;
use crate::moves::Guesses;
use crate::project::{Caller, Project, Root, Setting};
use crate::syntax::File;
use crate::syntax::make::Fragment;

#[derive(Clone, Default)]
pub(crate) struct Request {
    pub blocks: Vec<BlockPattern>,
    /// From the old root's folder.
    pub into: PathBuf,
    /// Settings for the backend of a new root.
    pub backend_config: Vec<(String, String)>,
    /// The variables that flags set, which the old root has to go on declaring.
    pub given: Vec<String>,
    /// Whether a script takes the objects, so that there are no imports.
    pub is_scripted: bool,
    /// By the folder of a root, the settings of its backend as `init` has recorded them.
    pub initialised: BTreeMap<PathBuf, Vec<(String, Setting)>>,
    /// Whether the roots have other workspaces than the default one.
    pub has_workspaces: bool,
    /// The crossing values that a plan has shown to be sensitive, by their outputs.
    pub sensitive: HashSet<String>,
    /// Those that are null in some environment, each with a null of its type.
    pub null: HashMap<String, Fragment>,
}

/// What the objects and the proof need to know of a split.
pub(crate) struct Split {
    pub into: PathBuf,
    /// `None` if the root is new.
    pub existing: Option<Root>,
    /// The resources and calls that go.
    pub leaving: Vec<Arc<Name>>,
    /// Those of them that take their own `import` blocks along.
    pub imported: Vec<Arc<Name>>,
    pub link: Option<Link>,
    /// The label of the `terraform_remote_state` by which the other root goes on reading the old one.
    pub kept_link: Option<String>,
    pub var_files: Vec<VarFileCopy>,
    pub backend_variable: Option<BackendVariable>,
}

/// A variable file of the old root, and the one that the other reads in its place. One outside
/// the root may serve others too, and so is its own copy.
pub(crate) struct VarFileCopy {
    pub original: PathBuf,
    pub copy: PathBuf,
}

impl Refactoring for Request {
    fn change(&self, project: &Project, _: &[Baseline<'_>]) -> Result<SourceChange, Refusal> {
        Ok(self.work_out(project)?.0)
    }
}

/// The edits so far, to the files where they are and to the text that goes.
#[derive(Default)]
struct Edits {
    change: SourceChange,
    excerpts: Excerpts,
    /// The variable files that an environment names, and that have no entry so far.
    without_values: BTreeSet<PathBuf>,
}

impl Request {
    pub(crate) fn work_out(&self, project: &Project) -> Result<(SourceChange, Split), Refusal> {
        let (old, into) =
            (project.root(project.subject()), project.origin().join("".as_ref(), &self.into));
        let existing = project.view(&into).map(|view| project.root(view));
        check_roots(project, &old, &into, existing.as_ref())?;
        let cut = Cut::new(project, self, &old, existing.as_ref(), into.clone())?;
        let mut edits = Edits::default();
        let backend = backend::of_new_root(&cut, self, &mut edits)?;
        let mut backend_variable = BackendVariable::new(&cut);
        let selector = backend_variable.as_ref().map(BackendVariable::reference);
        let link = link::connect(&cut, self, (backend.as_ref(), selector.as_ref()), &mut edits)?;
        paths::keep(&cut, &mut edits.excerpts);
        carry::all(&cut, &mut edits)?;
        let var_files = var_files::divide(&cut, &mut edits)?;
        let leaving: Vec<_> =
            cut.leaving.iter().filter(|name| holds_objects(name)).cloned().collect();
        if let Some(variable) = &mut backend_variable {
            let reader =
                link.as_ref().map(|it| it.reader).filter(|&it| cut.existing_link(it).is_none());
            let importer = (!self.is_scripted && !leaving.is_empty()).then_some(Side::New);
            for side in reader.into_iter().chain(importer.filter(|_| importer != reader)) {
                variable.declare(&cut, side, &mut edits);
            }
        }
        var_files::keep_blank_ones(&mut edits);
        environments::declare(&cut, &var_files, backend_variable.as_ref(), &mut edits);

        let Edits { mut change, .. } = edits;
        let removal =
            Removal { asides: Vec::new(), removed: leaving.iter().map(path_of).collect() };
        removal.blocks(Guesses::Mark).for_each(|block| change.append("removed.tf", block));
        // Both roots gain or lose objects by design, which only their plans can judge.
        for root in [Some(&old), existing.as_ref()].into_iter().flatten() {
            change.depends_on_inputs(&root.view.config.module);
        }
        let name = project.origin().name(&into);
        change.done.insert(0, format!("Moved {} to {name}", listed(&cut.leaving)));
        if link.as_ref().is_some_and(|link| link.values.iter().any(|value| value.is_sensitive)) {
            let message =
                "a sensitive value crosses, so whoever plans the reading root can read it";
            change.notes.push(Diagnostic::new(Code::OtherState, message));
        }
        let imported = cut.imported();
        let kept_link = cut.existing_link(Side::New).filter(|_| cut.keeps_reading());
        let kept_link = kept_link.map(|(_, data)| data.name.label.to_string());
        Ok((
            change,
            Split {
                into,
                existing,
                leaving,
                imported,
                link,
                kept_link,
                var_files,
                backend_variable,
            },
        ))
    }
}

fn check_roots(
    project: &Project,
    old: &Root,
    into: &Path,
    existing: Option<&Root>,
) -> Result<(), Refusal> {
    const BY_HAND: &str = "move the code by hand, then run `tfmoved generate --also`";
    let refusal = |message: String, help: &str| {
        Err(Diagnostic::refusal(Reason::BadRequest, message).help(help).into())
    };
    if into == old.dir() || !project.is_editable(into) {
        return refusal(
            format!("{} is no other folder of the repository", project.origin().name(into)),
            "name one with --into, such as ../network",
        );
    }
    for root in [Some(old), existing].into_iter().flatten() {
        let (name, module) = (&root.name, &root.view.config.module);
        let is_linked =
            |file: &File| project.real(&file.path) != file.path || project.is_linked_to(&file.path);
        if root.is_unit {
            let help = "move the blocks to the other unit's source, pass values with `dependency` and `inputs`, \
                        give that dependency today's values as `mock_outputs`, then run `tfmoved generate --also`";
            return refusal(
                format!("{name} is a Terragrunt unit, which has no backend in its code"),
                help,
            );
        } else if project.callers(root.dir()).iter().any(|it| !matches!(it, Caller::Test { .. })) {
            return refusal(
                format!("{name} is a module that others call"),
                "`tfmoved extract` moves blocks into a module",
            );
        } else if module.has_setting("encryption") {
            return refusal(
                format!(
                    "the state of {name} is encrypted, and a proof would need its values in clear"
                ),
                BY_HAND,
            );
        } else if module.files.iter().filter(|file| is_linked(file)).any(|file| {
            file.body.blocks.iter().any(|it| {
                matches!(
                    &*it.keyword,
                    "variable" | "locals" | "output" | "resource" | "module" | "data"
                )
            })
        }) {
            return refusal(
                format!("{name} shares its code with another folder, through a link"),
                BY_HAND,
            );
        }
    }
    Ok(())
}
