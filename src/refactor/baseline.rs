//! What a refactoring knows of an environment.

use std::path::Path as FilePath;

use crate::address::{Address, Path, Step};
use crate::project::Prediction;
use crate::semantic::Config;
use crate::semantic::eval::{Evaluator, Inputs};
use crate::values::Secrets;

/// One environment as it is before the change.
pub(crate) struct Baseline<'a> {
    /// Its root module as the project has it, which says by which calls it reaches a module.
    pub root: &'a Config,
    /// Its managed objects, where the existing blocks put them.
    pub objects: Vec<Address>,
    /// The instances that its code declares, whether they exist or not.
    pub declared: Vec<Address>,
    /// The values of the root module's variables.
    pub variables: Inputs,
    /// It takes whatever a provider fills in for unknown: a key has to be known on the day that
    /// its object is created too.
    pub evaluator: Evaluator<'a>,
    pub secrets: Secrets,
    /// The blocks that an edit of their list has put out of step with the state.
    pub shifted: Vec<Path>,
}

impl<'a> Baseline<'a> {
    /// From the code and the variables alone, as if all that they declare had been applied.
    pub(crate) fn predicted(root: &'a Config, evaluator: Evaluator<'a>, variables: Inputs) -> Self {
        let evaluator = evaluator.with_inputs(variables.clone());
        let declared = Prediction::of(root, &evaluator).instances;
        let objects = declared.iter().filter(|address| address.is_managed()).cloned().collect();
        let (secrets, shifted) = Default::default();
        Self { root, objects, declared, variables, evaluator, secrets, shifted }
    }

    /// From a state alone.
    pub(crate) fn of_objects(root: &'a Config, objects: Vec<Address>) -> Self {
        let (variables, secrets, shifted) = (Inputs::unknown(), Secrets::default(), Vec::new());
        let evaluator = Evaluator::new(root).with_inputs(variables.clone());
        Self { root, declared: objects.clone(), objects, variables, evaluator, secrets, shifted }
    }

    pub(crate) fn of_defaults(root: &'a Config) -> Self {
        Self::predicted(root, Evaluator::new(root), Inputs::default())
    }

    /// The paths of calls, without keys, that lead from its root to the module in `dir`.
    pub(crate) fn calls_to(&self, dir: &FilePath) -> Vec<Path> {
        let modules = self.root.modules().into_iter();
        modules.filter(|(_, module)| module.dir == dir).map(|(calls, _)| calls).collect()
    }

    /// The folder of the module that a path of calls leads to.
    pub(crate) fn dir_of(&self, calls: &[Step]) -> Option<&'a FilePath> {
        Some(&self.root.descend(calls)?.module.dir)
    }
}
