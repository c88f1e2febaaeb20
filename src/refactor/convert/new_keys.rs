//! The keys that the instances of a block get today, and what can keep it from getting them.

use std::sync::Arc;

use foldhash::HashMap;

use super::deployments::Deployments;
use super::index::field_name;
use crate::address::{Key, Path, Step};
use crate::diagnostic::Location;
use crate::semantic::{Declaration, Usage};
use crate::syntax::expr::Access;

pub(super) struct BlockKeys<'c> {
    pub block: Declaration<'c>,
    /// What a user calls it.
    pub path: Path,
    pub today: Vec<DeployedKeys>,
}

/// Those in one instance of the block's module.
pub(super) struct DeployedKeys {
    pub environment: usize,
    pub block: Path,
    /// By the old key.
    pub keys: Arc<HashMap<Key, Key>>,
}

impl<'c> BlockKeys<'c> {
    /// `keys` has an entry for each deployment.
    pub(super) fn new(
        block: Declaration<'c>,
        path: Path,
        deployments: &Deployments<'_>,
        keys: impl IntoIterator<Item = Arc<HashMap<Key, Key>>>,
    ) -> Self {
        let step = [Step { name: block.name.clone(), key: None }];
        let today = deployments.all.iter().zip(keys).map(|(own, keys)| DeployedKeys {
            environment: own.environment,
            block: Path::join(&own.module, &step),
            keys,
        });
        Self { block, path, today: today.collect() }
    }

    /// The key that a fixed access names. The engine takes `[0]` and `["0"]` for one another.
    pub(super) fn old_key(&self, access: &Access) -> Option<Key> {
        let text = field_name(access)?;
        if self.block.count().is_some() {
            text.parse().ok().map(Key::Index)
        } else {
            Some(Key::name(&text))
        }
    }

    /// The new key for an old one, if it is the same wherever the module is used.
    pub(super) fn everywhere(&self, old: &Key) -> Option<&Key> {
        let mut keys = self.today.iter().filter_map(|today| today.keys.get(old));
        keys.next().filter(|first| keys.all(|key| key == *first))
    }
}

/// Something in the code that keeps a block from converting.
pub(super) struct Unconvertible {
    pub block: Path,
    pub reason: String,
    pub location: Location,
}

impl Unconvertible {
    pub(super) fn new(block: &BlockKeys<'_>, usage: &Usage<'_>, reason: &str) -> Self {
        let location = usage.file.locate(usage.reference.expr.span.clone());
        Self { block: block.path.clone(), reason: reason.into(), location }
    }
}
