//! The values of the root module's variables, now and when the old code was applied.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::engine::split_flag;
use crate::error::Result;
use crate::json::{Node, Shape};
use crate::plan::Plan;
use crate::project::Tree;
use crate::run::workspaces::Workspace;
use crate::semantic::Config;
use crate::semantic::eval::{Evaluator, Files, Inputs};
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
}

impl<'a> Variables<'a> {
    pub(super) fn new(workdir: &'a Workdir, workspace: &'a Workspace) -> Self {
        let inherited = env::vars_os().filter_map(|(name, value)| {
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
        }
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Path> {
        self.flags.iter().filter_map(|source| match source {
            VariableSource::File(path) => Some(&**path),
            VariableSource::Text { .. } => None,
        })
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

    /// Those whose value in the plan comes from somewhere else, such as HCP Terraform or Terragrunt.
    pub(super) fn set_elsewhere(&self, config: &Config, plan: &Plan) -> VariableNames {
        let here = Evaluator::new(config).with_inputs(self.current().unwrap_or_default());
        let planned = Inputs::of_plan(plan);
        let given = names(&planned);
        let planned = Evaluator::new(config).with_inputs(planned);
        let differs =
            |name: &String| here.input(name).known_json() != planned.input(name).known_json();
        given.into_iter().filter(differs).collect()
    }

    /// What a revision does not hold may have changed with the refactor, so a list from there is
    /// unknown. A plain setting, such as a switch or the name of the environment, is taken as it is.
    pub(super) fn at(
        &self,
        revision: &Revision,
        plan: &Plan,
        elsewhere: &VariableNames,
    ) -> Result<Inputs> {
        let automatic = automatic_files(&[revision, self.workdir]);
        let (mut inputs, mut outside) = (self.blank(), VariableNames::new());
        for source in self.inherited.iter().chain(&automatic).chain(&self.flags) {
            if matches!(source, VariableSource::File(path) if revision.read(path).is_some()) {
                let held = source.read(revision)?;
                outside = &outside - &names(&held);
                inputs.extend(held);
            } else {
                outside.extend(names(&source.read(self.workdir)?));
            }
        }
        for name in outside.union(elsewhere) {
            match plan.variables.node().get(name).get("value") {
                value if is_plain_setting(value) => {
                    inputs.add_json(name, plan.variables.part(value));
                }
                _ => inputs.add_unknown(name),
            }
        }
        Ok(inputs)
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
                    inputs.add_file(path.clone(), &text::decode(bytes))?;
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

/// Not a collection, and not text that could be split or decoded into one.
fn is_plain_setting(value: Node<'_>) -> bool {
    match value.shape() {
        Shape::Literal(_) => true,
        Shape::Text(text) => !text.contains([',', ';', ' ', '\n', '[', '{']),
        Shape::Null | Shape::Array | Shape::Object => false,
    }
}
