//! A resource that is renamed along with its applied `import` block.
//!
//! The plan then imports the object once more and destroys it at its old address. With a `moved`
//! block the engine skips the import.

use crate::graph::providers::Providers;
use crate::matcher::{Pairing, Pin};
use crate::moves::{Evidence, Move, Reason};
use crate::plan::{Action, Change, Plan};

/// Pairs each object that is destroyed with the import of its own type that reads it, or that the
/// user has stated for it.
pub(crate) fn pair_reimported(
    pairing: &mut Pairing,
    plan: &Plan,
    pins: &[Pin],
    providers: &Providers,
) {
    if !plan.live().any(|change| change.importing) {
        return;
    }
    let imported = plan.imported_and_destroyed();
    let pair = |old: &Change| {
        let from = old.origin();
        let (to, reason) = if let Some(stated) = pins.iter().find_map(|pin| pin.target(from)) {
            (stated, Reason::Pinned)
        } else {
            let to = *imported.get(from)?;
            let places = providers.applied(from).zip(providers.planned(to));
            places.is_none_or(|(was, now)| was == now).then_some(())?;
            (to.clone(), Reason::Imported)
        };
        let is_import = plan.change(to.path()).is_some_and(|new| new.importing);
        (is_import && to.type_name() == from.type_name())
            .then(|| Move::known(old, to, Evidence(reason)))
    };
    let destroyed = plan.live().filter(|change| change.action == Action::Delete);
    for pair in destroyed.filter_map(pair).collect::<Vec<_>>() {
        let displaced = pairing.moves.extract_if(.., |other| other.from == pair.from);
        pairing.created.extend(displaced.map(|other| other.to));
        pairing.leftovers.retain(|leftover| leftover.address != pair.from);
        pairing.created.retain(|address| *address != pair.to);
        pairing.moves.push(pair);
    }
    pairing.moves.sort_by(|a, b| a.from.cmp(&b.from));
}
