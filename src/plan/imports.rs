//! To forget an object and import the same one is to move it.

use super::{Action, Change};
use crate::state::{Sighting, follow};

impl Change {
    /// The object as the state has it, or as its import has read it.
    pub(crate) fn sighting(&self) -> Sighting<'_> {
        Sighting::new(self.address.type_name(), self.before())
    }
}

/// Makes one moved entry of each such pair. Says whether there were any.
pub(super) fn fold(changes: &mut Vec<Change>) -> bool {
    let select = |is_wanted: fn(&Change) -> bool| -> (Vec<usize>, Vec<Sighting<'_>>) {
        let wanted = changes.iter().enumerate().filter(|(_, c)| is_wanted(c) && c.is_live());
        wanted.map(|(at, change)| (at, change.sighting())).unzip()
    };
    let (imports, read) = select(|change| change.importing);
    if imports.is_empty() {
        return false;
    }
    let (forgets, forgotten) = select(|change| change.action == Action::Forget);
    let found = follow(&forgotten, &read);

    let mut is_folded = vec![false; changes.len()];
    for (forget, found) in forgets.into_iter().zip(found) {
        let Some(import) = found.map(|found| imports[found]) else { continue };
        let (origin, depends_on) = (changes[forget].origin().clone(), changes[forget].depends_on);
        let import = &mut changes[import];
        import.previous = Some(origin).filter(|origin| *origin != import.address);
        import.importing = false;
        import.diff.depends_on = depends_on;
        is_folded[forget] = true;
    }
    let mut flags = is_folded.iter();
    changes.retain(|_| flags.next() == Some(&false));
    is_folded.contains(&true)
}
