//! Where other modules name a block of this one: in addresses, and in tests.

use std::ops::Range;
use std::path::Path as FilePath;

use foldhash::HashSet;

use super::module::tested_module;
use super::{Config, Usage, source_dir, usages_in};
use crate::address::{Name, Step};

/// A block's name, in a file of another module.
#[derive(Debug, Clone)]
pub(crate) struct OutsideUsage<'c> {
    pub usage: Usage<'c>,
    /// Which of the reference's steps it is.
    pub step: usize,
    pub label_span: Range<usize>,
}

impl Config {
    /// The usages of a block of the module in `dir` that [`super::Module::usages`] cannot see,
    /// such as `to = module.store.aws_s3_bucket.logs` in a caller's `import` block.
    pub(crate) fn usages_from_outside(&self, dir: &FilePath, name: &Name) -> Vec<OutsideUsage<'_>> {
        let (mut found, mut seen) = (Vec::new(), HashSet::default());
        for (calls, module) in self.modules() {
            let Some(config) = self.descend(&calls).filter(|_| seen.insert(&module.dir)) else {
                continue;
            };
            let addresses = module.all_usages().filter(|usage| usage.role.is_address());
            found.extend(addresses.filter_map(|usage| config.reaching(usage, dir, name)));
            for file in module.files.iter().filter(|file| file.is_test()) {
                let is_about_dir = |source| source_dir(&module.dir, source) == dir;
                let runs =
                    file.body.blocks.iter().filter(|b| tested_module(b).is_some_and(is_about_dir));
                let usages = runs.flat_map(|run| usages_in(file, run));
                let named = usages.filter(|u| u.reference.block().is_some_and(|to| **to == *name));
                found.extend(named.map(|usage| OutsideUsage {
                    step: 0,
                    label_span: usage.reference.label_span(),
                    usage,
                }));
            }
        }
        found
    }

    /// The step after the first that names the block, if the address has one.
    fn reaching<'c>(
        &self,
        usage: Usage<'c>,
        dir: &FilePath,
        name: &Name,
    ) -> Option<OutsideUsage<'c>> {
        let mut config = self;
        for (step, (own, label_span)) in usage.reference.steps().into_iter().enumerate() {
            if step > 0 && config.module.dir == dir && *own == *name {
                return Some(OutsideUsage { usage, step, label_span });
            }
            config = config.descend(&[Step { name: own, key: None }])?;
        }
        None
    }
}
