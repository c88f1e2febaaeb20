//! Addresses that nothing uses, for an object to stop at on its way.

use foldhash::HashSet;

use super::EmitInput;
use crate::address::{Address, Name, Path, Step};

pub(super) struct SpareNames {
    /// Resources, without keys.
    taken: HashSet<Path>,
}

impl SpareNames {
    pub(super) fn new(input: EmitInput<'_>) -> Self {
        let planned = input.plan.changes.iter().map(|change| change.address.path());
        let named = input.existing.statements().iter().flat_map(|block| [&block.from, &block.to]);
        Self { taken: planned.chain(named).map(Path::without_keys).collect() }
    }

    /// A resource of the root module that is called like `like`, with `suffix` added.
    pub(super) fn take(&mut self, like: &Address, suffix: &str) -> Path {
        let Name { kind, type_name, label, .. } = &*like.resource().name;
        let suffix = suffix.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let mut label = format!("{label}_{suffix}");
        loop {
            let name = Name::new(*kind, type_name, &label);
            let path = Path::from(vec![Step { name, key: None }]);
            if self.taken.insert(path.clone()) {
                return path;
            }
            label.push('_');
        }
    }
}
