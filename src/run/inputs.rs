//! Which variables each environment is planned with. A flag that was typed for one environment
//! must not stand in for the inputs of another.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::settings::{Settings, WorkspaceChoice, name_of};
use crate::engine::{flag, split_flag};
use crate::project::{Environment, Root, Tree, VarFiles};
use crate::semantic::eval::Inputs;
use crate::workdir::Workdir;

/// The flags of a run, as one root gets them.
pub(super) struct VariableFlags<'a> {
    pub settings: &'a Settings<'a>,
    pub root: &'a Root,
    pub workdir: &'a Workdir,
}

impl VariableFlags<'_> {
    /// For an environment that the user has selected or named: what they typed comes last.
    pub(super) fn of_chosen(
        &self,
        environment: &mut Environment,
        choice: Option<&WorkspaceChoice>,
    ) -> Vec<OsString> {
        let own_file = choice.and_then(|choice| choice.var_file.as_deref());
        let typed = self.settings.variables(self.workdir, own_file);
        if let Some(file) = own_file {
            environment.var_files = VarFiles::Named(vec![file.to_owned()]);
            return typed;
        }
        if environment.var_files.known().is_none() && !typed.is_empty() {
            environment.var_files = VarFiles::Named(Vec::new());
        }
        let mut flags = self.flags_of(environment);
        flags.retain(|own| !typed.iter().any(|other| self.is_same_file(own, other)));
        flags.extend(typed);
        flags
    }

    /// For another environment of the root. Its own files come last, and it gets a typed flag only
    /// if that is meant for all. One that may or may not be leaves its inputs unknown.
    pub(super) fn of_other(
        &self,
        environment: &mut Environment,
        chosen: &[&Environment],
    ) -> Vec<OsString> {
        let own = self.flags_of(environment);
        let own_names: Vec<_> = own.iter().flat_map(|flag| self.names_set_by(flag)).collect();
        let theirs: Vec<_> = chosen.iter().flat_map(|other| self.flags_of(other)).collect();
        let module = &self.root.view.config.module;
        // No key is made from a secret.
        let matters = |name: &String| {
            module.variable(name).is_some()
                && !module.is_sensitive(name)
                && !own_names.contains(name)
        };
        let mut flags = Vec::new();
        for typed in self.settings.variables(self.workdir, None) {
            let is_common = chosen.is_empty() || (file_of(&typed).is_some() && !theirs.is_empty());
            if theirs.iter().chain(&own).any(|other| self.is_same_file(&typed, other)) {
                continue;
            }
            if is_common || !self.names_set_by(&typed).iter().any(matters) {
                flags.push(typed);
            } else if let VarFiles::Found(files) = &environment.var_files {
                environment.var_files = VarFiles::Unknown(files.clone());
            }
        }
        flags.extend(own);
        flags
    }

    fn flags_of(&self, environment: &Environment) -> Vec<OsString> {
        let files = environment.var_files.known().unwrap_or_default().iter();
        files.map(|file| flag("var-file", self.workdir.locate(file))).collect()
    }

    fn is_same_file(&self, a: &OsString, b: &OsString) -> bool {
        file_of(a).zip(file_of(b)).is_some_and(|(a, b)| self.workdir.is_same_path(&a, &b))
    }

    fn names_set_by(&self, flag: &OsString) -> Vec<String> {
        let Some(file) = file_of(flag) else { return Vec::from_iter(name_of(flag)) };
        let mut inputs = Inputs::default();
        // The engine says what is wrong with a file.
        let _ = self.workdir.text(&file).and_then(|text| inputs.add_file(file, &text));
        inputs.names().map(str::to_owned).collect()
    }
}

fn file_of(flag: &OsString) -> Option<PathBuf> {
    match split_flag(flag.to_str()?)? {
        ("var-file", file) => file.map(Path::new).map(Path::to_owned),
        _ => None,
    }
}
