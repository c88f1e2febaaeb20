//! The addresses that a root module's code and variables give, where no state can be read.

use crate::address::{Address, Kind, Path, Step};
use crate::semantic::Config;
use crate::semantic::eval::Evaluator;

#[derive(Default)]
pub(crate) struct Prediction {
    pub instances: Vec<Address>,
    /// The blocks whose `count` or `for_each` only a plan can tell.
    pub unknown: Vec<Path>,
}

impl Prediction {
    pub(crate) fn of(root: &Config, evaluator: &Evaluator<'_>) -> Self {
        let mut prediction = Self::default();
        prediction.add(root, &[], evaluator);
        prediction
    }

    fn add(&mut self, config: &Config, module: &[Step], evaluator: &Evaluator<'_>) {
        for block in config.module.declarations() {
            let step = Step { name: block.name.clone(), key: None };
            let keys = match block.repetition().map(|_| evaluator.keys(module, block.name)) {
                None => vec![None],
                Some(Some(keys)) => keys.into_iter().map(Some).collect(),
                Some(None) => {
                    self.unknown.push(Path::join(module, &[step]));
                    continue;
                }
            };
            for key in keys {
                let path = Path::join(module, &[step.with_key(key)]);
                match config.descend(std::slice::from_ref(&step)) {
                    Some(inside) => self.add(inside, &path, evaluator),
                    None if block.name.kind == Kind::Module => self.unknown.push(path),
                    None => self.instances.extend(path.into_address()),
                }
            }
        }
    }
}
