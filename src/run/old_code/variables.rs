//! The values of the root module's variables, now and when the old code was applied.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::unit::UnitFiles;
use crate::engine::split_flag;
use crate::error::Result;
use crate::plan::Plan;
use crate::project::Tree;
use crate::run::workspaces::Workspace;
use crate::semantic::eval::{Evaluator, Files, Inputs};
use crate::semantic::{Config, Definition};
use crate::text;
use crate::workdir::{Revision, Workdir};

pub(super) type VariableNames = BTreeSet<String>;

/// Where a variable can get its value from.
enum VariableSource {
    /// Relative to the root module, if it was given that way.
    File(PathBuf),
    Text {
        name: String,
        text: String,
    },
}

/// The variables of one workspace, as they are given now.
pub(super) struct Variables<'a> {
    workdir: &'a Workdir,
    workspace: &'a str,
    /// `TF_VAR_` variables, which every file overrides.
    inherited: Vec<VariableSource>,
    /// `-var` and `-var-file`, which override everything before them.
    flags: Vec<VariableSource>,
    /// Those whose value in the plan comes from somewhere else, such as HCP Terraform or Terragrunt.
    set_elsewhere: VariableNames,
    /// A Terragrunt unit, and those of `set_elsewhere` that its `inputs` give as they are written.
    unit: Option<(&'a UnitFiles, VariableNames)>,
    /// Those that today's code reads.
    in_use: VariableNames,
}

impl<'a> Variables<'a> {
    pub(super) fn new(workdir: &'a Workdir, workspace: &'a Workspace) -> Self {
        let declared = workspace.access.env.iter().map(|(name, value)| (name.into(), value.into()));
        let inherited = env::vars_os().chain(declared).filter_map(|(name, value)| {
            let name = name.to_str()?.strip_prefix("TF_VAR_")?.to_owned();
            Some(VariableSource::Text { name, text: value.into_string().ok()? })
        });
        let flag = |word: &OsString| match split_flag(word.to_str()?)? {
            ("var", setting) => {
                let (name, text) = setting?.split_once('=')?;
                Some(VariableSource::Text { name: name.to_owned(), text: text.to_owned() })
            }
            (_, file) => {
                let path = Path::new(file?);
                Some(VariableSource::File(path.strip_prefix(&workdir.root).unwrap_or(path).into()))
            }
        };
        Self {
            workdir,
            workspace: workspace.engine_name(),
            inherited: inherited.collect(),
            flags: workspace.access.variables.iter().filter_map(flag).collect(),
            set_elsewhere: VariableNames::new(),
            unit: None,
            in_use: VariableNames::new(),
        }
    }

    pub(super) fn current(&self) -> Result<Inputs> {
        let automatic = automatic_files(&[self.workdir]);
        let mut inputs = self.blank();
        for source in self.inherited.iter().chain(&automatic).chain(&self.flags) {
            inputs.extend(source.read(self.workdir)?);
        }
        Ok(inputs)
    }

    /// Those that the caller sets, as opposed to the files that the engine reads unasked.
    pub(super) fn set_by_caller(&self) -> VariableNames {
        let sources = self.inherited.iter().chain(&self.flags);
        sources.flat_map(|source| names(&source.read(self.workdir).unwrap_or_default())).collect()
    }

    /// Adds what today's code and its plan show.
    pub(super) fn for_plan(
        self,
        config: &Config,
        plan: &Plan,
        unit: Option<&'a UnitFiles>,
    ) -> Self {
        let here = Evaluator::new(config).with_inputs(self.current().unwrap_or_default());
        let given = names(&Inputs::of_plan(plan));
        let planned = Evaluator::new(config).with_inputs(Inputs::of_plan(plan));
        let differs = |name: &String| !here.shares_input(&planned, name);
        let is_read =
            |name: &&str| !config.module.usages(&Definition::Variable((*name).into())).is_empty();
        let in_use = config.module.variables().map(|(name, _)| name).filter(is_read);
        let mut set_elsewhere: VariableNames = given.into_iter().filter(differs).collect();
        let unit = unit.map(|unit| {
            let written = unit.inputs(&|path| self.workdir.read(path));
            let mut inputs = Inputs::default();
            written.node().each_member(|name, value| inputs.add_json(name, written.part(value)));
            let mut explained = names(&inputs);
            set_elsewhere.extend(explained.iter().cloned());
            let as_written = Evaluator::new(config).with_inputs(inputs);
            explained.retain(|name| as_written.shares_input(&planned, name));
            (unit, &explained - &self.set_by_caller())
        });
        Self { set_elsewhere, unit, in_use: in_use.map(str::to_owned).collect(), ..self }
    }

    /// What a revision holds itself. A value from anywhere else may have changed with the refactor,
    /// so it is unknown.
    pub(super) fn at(&self, revision: &Revision, old: &Config) -> Inputs {
        let automatic = automatic_files(&[revision, self.workdir]);
        let (mut inputs, mut outside) = (self.blank(), VariableNames::new());
        for source in self.inherited.iter().chain(&automatic).chain(&self.flags) {
            let is_held =
                matches!(source, VariableSource::File(path) if revision.read(path).is_some());
            if let Some(held) = is_held.then(|| source.read(revision).ok()).flatten() {
                outside = &outside - &names(&held);
                inputs.extend(held);
            } else {
                outside.extend(names(&source.read(self.workdir).unwrap_or_default()));
            }
        }
        outside.extend(self.set_elsewhere.iter().cloned());
        let declared: VariableNames =
            old.module.variables().map(|(name, _)| name.to_owned()).collect();
        let renamed = self.maybe_renamed(&declared, &outside);
        outside.iter().chain(renamed).for_each(|name| inputs.add_unknown(name));
        if let Some((unit, explained)) = &self.unit {
            let written = unit.inputs(&|path| revision.own_file(path));
            for (name, value) in written.node().members() {
                if explained.contains(name) && !value.is_null() {
                    inputs.add_json(name, written.part(value));
                } else {
                    inputs.add_unknown(name);
                }
            }
        }
        inputs
    }

    /// One of a snapshot's `defaulted` variables that a plan gives a value, under any name.
    pub(super) fn forgotten<'n>(&self, defaulted: &'n VariableNames) -> Option<&'n String> {
        let given = &self.set_elsewhere | &self.set_by_caller();
        let same_name = defaulted.iter().find(|name| given.contains(*name));
        same_name.or_else(|| self.maybe_renamed(defaulted, &given).next())
    }

    /// If `TF_VAR_tenants` sets a variable that is new, `TF_VAR_customers` may have set one that
    /// is no longer used, whatever its default was.
    fn maybe_renamed<'s, 'n>(
        &'s self,
        old: &'n VariableNames,
        given: &VariableNames,
    ) -> impl Iterator<Item = &'n String> + use<'s, 'n> {
        let has_new = given.iter().any(|name| self.in_use.contains(name) && !old.contains(name));
        old.iter().filter(move |name| has_new && !self.in_use.contains(*name))
    }

    fn blank(&self) -> Inputs {
        let mut inputs = Inputs::default();
        inputs.set_workspace(self.workspace);
        inputs
    }
}

impl VariableSource {
    /// A file that is not there sets nothing.
    fn read(&self, files: &dyn Files) -> Result<Inputs> {
        let mut inputs = Inputs::default();
        match self {
            Self::Text { name, text } => inputs.add_text(name, text),
            Self::File(path) => {
                if let Some(bytes) = files.read(path) {
                    inputs.add_file(path.clone(), &text::decode(&bytes))?;
                }
            }
        }
        Ok(inputs)
    }
}

fn names(inputs: &Inputs) -> VariableNames {
    inputs.names().map(str::to_owned).collect()
}

/// The files that the engine reads unasked, in its order.
fn automatic_files(roots: &[&dyn Tree]) -> Vec<VariableSource> {
    let all = roots.iter().filter_map(|root| root.file_names(Path::new(""))).flatten();
    let is_automatic = |name: &String| name.trim_end_matches(".json").ends_with(".auto.tfvars");
    let sorted: BTreeSet<String> = all.filter(is_automatic).collect();
    let first = ["terraform.tfvars", "terraform.tfvars.json"].map(str::to_owned);
    first.into_iter().chain(sorted).map(|name| VariableSource::File(name.into())).collect()
}
