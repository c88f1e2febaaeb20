//! Where other modules name a block of this one: in addresses, and in tests.

use std::ops::Range;
use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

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

type Visit<'v, 'c> = &'v mut dyn FnMut(&FilePath, &Arc<Name>, OutsideUsage<'c>);

impl Config {
    /// The usages of a block of the module in `dir` that [`super::Module::usages`] cannot see,
    /// such as `to = module.store.aws_s3_bucket.logs` in a caller's `import` block.
    pub(crate) fn usages_from_outside(&self, dir: &FilePath, name: &Name) -> Vec<OutsideUsage<'_>> {
        // Few names have any, so asking about every block does not read every file each time.
        let used = self.used_from_outside.get_or_init(|| {
            let mut used = HashMap::<PathBuf, HashSet<_>>::default();
            self.visit_outside_usages(&mut |dir, name, _| {
                used.entry(dir.to_owned()).or_default().insert(name.clone());
            });
            used
        });
        let mut found = Vec::new();
        if used.get(dir).is_some_and(|names| names.contains(name)) {
            self.visit_outside_usages(&mut |own_dir, own, usage| {
                found.extend((own_dir == dir && **own == *name).then_some(usage));
            });
        }
        found
    }

    fn visit_outside_usages<'c>(&'c self, visit: Visit<'_, 'c>) {
        let mut seen = HashSet::default();
        for (calls, module) in self.modules() {
            let Some(config) = self.descend(&calls).filter(|_| seen.insert(&module.dir)) else {
                continue;
            };
            for usage in module.all_usages().filter(|usage| usage.role.is_address()) {
                config.visit_steps(&usage, visit);
            }
            for file in module.files.iter().filter(|file| file.is_test()) {
                for run in &file.body.blocks {
                    let Some(source) = tested_module(run) else { continue };
                    let dir = source_dir(&module.dir, source);
                    let tested = self.modules().into_iter().find(|(_, other)| other.dir == dir);
                    let tested = tested.and_then(|(calls, _)| self.descend(&calls));
                    for usage in usages_in(file, run) {
                        if let Some(tested) = tested.filter(|_| usage.role.is_address()) {
                            tested.visit_steps(&usage, visit);
                        }
                        let Some(name) = usage.reference.block().cloned() else { continue };
                        let label_span = usage.reference.label_span();
                        visit(&dir, &name, OutsideUsage { usage, step: 0, label_span });
                    }
                }
            }
        }
    }

    /// Each step of an address after the first, as far as the modules are at hand.
    fn visit_steps<'c>(&self, usage: &Usage<'c>, visit: Visit<'_, 'c>) {
        let mut config = self;
        for (step, (name, label_span)) in usage.reference.steps().into_iter().enumerate() {
            if step > 0 {
                let usage = OutsideUsage { usage: usage.clone(), step, label_span };
                visit(&config.module.dir, &name, usage);
            }
            let Some(inside) = config.descend(&[Step { name, key: None }]) else { return };
            config = inside;
        }
    }
}
