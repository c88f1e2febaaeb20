//! What tells the environments of the two roots apart: a variable for the backend's name, and the
//! tables of `tfmoved.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::backend::file_for;
use super::cut::{Cut, Side};
use super::{Edits, VarFileCopy};
use crate::address::Glob;
use crate::project::{Entry, Environment, MANIFEST, Root};
use crate::refactor::boundary::names::Names;
use crate::refactor::text;
use crate::syntax::display_path;
use crate::syntax::make::{self, Fragment};

/// Code can read `terraform.workspace`, but not which backend `init` was given. So each backend's
/// file of variables says that.
pub(crate) struct BackendVariable {
    name: String,
    /// By the folder of a root and the name of its state, the file that sets it.
    pub files: BTreeMap<(PathBuf, String), PathBuf>,
}

impl BackendVariable {
    /// `None` unless the root has several backends.
    pub(super) fn new(cut: &Cut<'_>) -> Option<Self> {
        let roots = [cut.old].into_iter().chain(cut.existing);
        let taken =
            roots.flat_map(|root| root.view.config.module.variables()).map(|(name, _)| name);
        let name = Names::of_variables(taken).take(&["backend".into(), "backend_name".into()]);
        (cut.old.backends.len() > 1).then(|| Self { name, files: BTreeMap::new() })
    }

    pub(crate) fn reference(&self) -> Fragment {
        make::name("var").attribute(&self.name)
    }

    pub(super) fn declare(&mut self, cut: &Cut<'_>, side: Side, edits: &mut Edits) {
        let root = if side == Side::Old { Some(cut.old) } else { cut.existing };
        let dir = root.map_or(&*cut.into, Root::dir);
        let lines = [
            make::argument(
                "description",
                &make::string("The name of the backend that `init` was given"),
            ),
            make::argument("type", &make::name("string")),
        ];
        let home =
            root.map(|root| text::file_for(&root.view.config.module, "variable", "variables.tf"));
        let block = make::block("variable", &[&self.name], [lines.join("\n")]);
        edits.change.append(home.unwrap_or_else(|| dir.join("variables.tf")), block);

        let (origin, environments) =
            (cut.project.origin(), root.unwrap_or(cut.old).known_environments());
        for environment in &environments {
            let Some(backend) = &environment.state.backend else { continue };
            let label = environment.state.label();
            let file = match own_file(environment, &environments) {
                Some(file) if file.starts_with("..") => origin.join(&environment.dir, file),
                Some(file) => dir.join(file),
                None => dir.join(format!("{label}.tfvars")),
            };
            if !self.files.values().any(|known| *known == file) {
                edits.without_values.remove(&file);
                edits
                    .change
                    .append(&file, make::argument(&self.name, &make::string(&backend.name)));
            }
            self.files.insert((dir.to_owned(), label), file);
        }
        let root = origin.name(dir);
        edits.change.done.push(format!(
            "{root} learns its backend from var.{}, so plan it with the -var-file of that backend",
            self.name
        ));
    }
}

/// A file in the native syntax that no environment of another backend reads.
fn own_file<'e>(environment: &'e Environment, all: &[Environment]) -> Option<&'e Path> {
    let is_own = |file: &&PathBuf| {
        let mut others =
            all.iter().filter(|other| other.state.backend != environment.state.backend);
        file.extension().is_some_and(|it| it != "json")
            && others.all(|it| !it.var_files.candidates().contains(file))
    };
    environment.var_files.known()?.iter().rfind(is_own).map(PathBuf::as_path)
}

/// Gives a new root the tables that the old one has in `tfmoved.toml`.
pub(super) fn declare(
    cut: &Cut<'_>,
    copies: &[VarFileCopy],
    variable: Option<&BackendVariable>,
    edits: &mut Edits,
) {
    let (origin, name) = (cut.project.origin(), cut.project.origin().name(&cut.into));
    let with_variable =
        variable.into_iter().flat_map(|it| &it.files).filter(|((dir, _), _)| *dir == cut.into);
    let files: Vec<_> =
        copies.iter().map(|it| &it.copy).chain(with_variable.map(|(_, file)| file)).collect();
    let var_file = |pattern: &String| {
        let is_outside = pattern.starts_with("..");
        let path = if is_outside {
            origin.join(cut.old.dir(), pattern.as_ref())
        } else {
            origin.join(&cut.into, pattern.as_ref())
        };
        let renamed =
            copies.iter().find(|it| it.original == Path::new(pattern)).map(|it| it.copy.clone());
        let path = renamed.unwrap_or(path);
        let glob = Glob::new(&display_path(&path).replace("{name}", "*"));
        let is_needed = files.iter().any(|file| glob.matches(&display_path(file)));
        is_needed.then(|| display_path(&origin.seen_from(&cut.into, &path)))
    };
    for entry in cut.old.entries.iter().filter(|it| cut.existing.is_none() && !it.is_about(&name)) {
        let mut own: Entry = entry.clone();
        own.var_files =
            entry.var_files.as_ref().map(|all| all.iter().filter_map(var_file).collect());
        let backends = cut.old.backends.iter().filter(|it| {
            entry
                .backend
                .as_ref()
                .is_some_and(|own| Glob::new(own.trim_start_matches("./")).matches(&it.config))
        });
        let mut backends: Vec<_> = backends.map(|it| Some(display_path(&file_for(it)))).collect();
        backends.extend(entry.backend.is_none().then_some(None));
        for backend in backends {
            own.backend = backend;
            edits.change.append(origin.relative(&origin.top.join(MANIFEST)), own.as_toml(&name));
        }
    }
}
