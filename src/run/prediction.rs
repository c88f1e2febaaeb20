//! An environment as its code and its variable files give it, where no engine may read its state.

use std::path::Path;

use super::repository::Repository;
use crate::error::{Error, Result};
use crate::project::{Environment, Prediction, Root};
use crate::refactor::Baseline;
use crate::semantic::Config;
use crate::semantic::eval::{Evaluator, Inputs};
use crate::workdir::Workdir;

pub(crate) struct Predicted {
    pub root: Root,
    pub environment: Environment,
    /// The folder of the root module, which `file` and `path.root` start from.
    pub sources: Workdir,
    /// With paths from `sources`.
    pub config: Config,
    pub variables: Inputs,
}

impl Predicted {
    pub(crate) fn new(repository: &Repository<'_>, environment: Environment) -> Result<Self> {
        let project = &repository.project;
        let gone = || Error::new(format!("{} has no code", environment.root));
        let root = project.root(project.view(&environment.dir).ok_or_else(gone)?);
        let sources = repository.workdir_of(&root.view.config.module.dir);
        let mut variables = project.inputs(&environment)?;
        if environment.dir == Path::new("") && root.known_environments().len() == 1 {
            variables.extend(repository.settings.typed_inputs(&repository.workdir)?);
        }
        Ok(Self {
            config: sources.config(root.view.dialect)?,
            root,
            environment,
            sources,
            variables,
        })
    }

    pub(super) fn evaluator(&self) -> Evaluator<'_> {
        Evaluator::new(&self.config).with_files(&self.sources).with_inputs(self.variables.clone())
    }

    pub(crate) fn baseline(&self) -> Baseline<'_> {
        Baseline::predicted(&self.root.view.config, self.evaluator(), self.variables.clone())
    }

    pub(crate) fn addresses(&self) -> Prediction {
        Prediction::of(&self.config, &self.evaluator())
    }
}
