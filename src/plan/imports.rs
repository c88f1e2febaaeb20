//! A `removed` and an `import` block for the same object count as a move.

use foldhash::HashMap;

use super::{Action, Change, Plan};
use crate::address::Address;
use crate::state::{ObservedObject, follow};

impl Change {
    /// The object as the state has it, or as its import has read it.
    pub(crate) fn observed(&self) -> ObservedObject<'_> {
        ObservedObject::new(self.address.type_name(), self.before())
    }
}

impl Plan {
    /// The objects that are imported and yet destroyed, as old address and new address.
    pub(crate) fn imported_and_destroyed(&self) -> HashMap<&Address, &Address> {
        let ends = |(old, import): (usize, usize)| {
            (self.changes[old].origin(), &self.changes[import].address)
        };
        imported(&self.changes, Action::Delete).into_iter().map(ends).collect()
    }
}

/// The positions of each entry with `action` whose object is imported, and of that import.
fn imported(changes: &[Change], action: Action) -> Vec<(usize, usize)> {
    let select = |is_wanted: &dyn Fn(&Change) -> bool| -> (Vec<usize>, Vec<ObservedObject<'_>>) {
        let wanted = changes.iter().enumerate().filter(|(_, c)| is_wanted(c) && c.is_live());
        wanted.map(|(at, change)| (at, change.observed())).unzip()
    };
    let (imports, read) = select(&|change| change.importing);
    if imports.is_empty() {
        return Vec::new();
    }
    let (entries, objects) = select(&|change| change.action == action);
    let found = entries.into_iter().zip(follow(&objects, &read));
    found.filter_map(|(entry, found)| Some((entry, imports[found?]))).collect()
}

/// Makes one moved entry of each forget and import of one object. Says whether there were any.
pub(super) fn fold(changes: &mut Vec<Change>) -> bool {
    let pairs = imported(changes, Action::Forget);
    if pairs.is_empty() {
        return false;
    }
    let mut is_folded = vec![false; changes.len()];
    for (forget, import) in pairs {
        let (origin, depends_on) = (changes[forget].origin().clone(), changes[forget].depends_on);
        let import = &mut changes[import];
        import.previous = Some(origin).filter(|origin| *origin != import.address);
        import.importing = false;
        import.diff.depends_on = depends_on;
        is_folded[forget] = true;
    }
    let mut flags = is_folded.iter();
    changes.retain(|_| flags.next() == Some(&false));
    true
}
