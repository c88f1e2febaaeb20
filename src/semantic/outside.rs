//! Where other modules name a block of this one: in addresses, and in tests.

use std::ops::Range;
use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::module::User;
use super::{Config, Usage, source_dir};
use crate::address::{Name, Path, Step};

/// A block's name, in a file of another module.
#[derive(Debug, Clone)]
pub(crate) struct OutsideUsage<'c> {
    pub usage: Usage<'c>,
    /// Which of the reference's steps it is.
    pub step: usize,
    pub label_span: Range<usize>,
}

/// By the folder of a module and a name in it, the blocks of other modules that use that name.
pub(super) type OutsideUsers = HashMap<PathBuf, HashMap<Arc<Name>, Vec<OutsideUser>>>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct OutsideUser {
    /// The calls that lead to its own module.
    calls: Path,
    user: User,
    /// For a `run` block, the folder of the module that it tests.
    tested: Option<PathBuf>,
}

type Visit<'v, 'c> = &'v mut dyn FnMut(&FilePath, &Arc<Name>, OutsideUsage<'c>);

impl Config {
    /// The usages of a block of the module in `dir` that [`super::Module::usages`] cannot see,
    /// such as `to = module.store.aws_s3_bucket.logs` in a caller's `import` block.
    pub(crate) fn usages_from_outside(&self, dir: &FilePath, name: &Name) -> Vec<OutsideUsage<'_>> {
        let users = self.outside_users.get_or_init(|| self.index_outside_users());
        let mut found = Vec::new();
        for user in users.get(dir).and_then(|names| names.get(name)).into_iter().flatten() {
            self.visit_outside_usages(user, &mut |own_dir, own, usage| {
                found.extend((own_dir == dir && **own == *name).then_some(usage));
            });
        }
        found
    }

    fn index_outside_users(&self) -> OutsideUsers {
        let (mut index, mut seen) = (OutsideUsers::default(), HashSet::default());
        for (calls, module) in self.modules().into_iter().filter(|(_, own)| seen.insert(&own.dir)) {
            let runs = module.runs_of_others();
            let runs = runs.map(|(user, source)| (user, Some(source_dir(&module.dir, source))));
            for (user, tested) in module.users().map(|user| (user, None)).chain(runs) {
                let user = OutsideUser { calls: calls.clone(), user, tested };
                self.visit_outside_usages(&user, &mut |dir, name, _| {
                    let users =
                        index.entry(dir.into()).or_default().entry(name.clone()).or_default();
                    users.extend((users.last() != Some(&user)).then(|| user.clone()));
                });
            }
        }
        index
    }

    fn visit_outside_usages<'c>(&'c self, user: &OutsideUser, visit: Visit<'_, 'c>) {
        let Some(own) = self.descend(&user.calls) else { return };
        let addressed = user.tested.as_ref().map_or(Some(own), |dir| {
            let (calls, _) = self.modules().into_iter().find(|(_, other)| other.dir == *dir)?;
            self.descend(&calls)
        });
        for usage in own.module.usages_of(user.user) {
            if let Some(config) = addressed.filter(|_| usage.role.is_address()) {
                config.visit_steps(&usage, visit);
            }
            if let (Some(dir), Some(name)) = (&user.tested, usage.reference.block().cloned()) {
                let label_span = usage.reference.label_span();
                visit(dir, &name, OutsideUsage { usage, step: 0, label_span });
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
