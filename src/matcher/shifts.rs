//! Names moves that no block can make for what they are: an index shift, or keys that trade places.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use crate::address::{Address, Path};
use crate::diagnostic::listed;
use crate::moves::Move;
use crate::plan::{Action, Change, Plan};
use crate::semantic::Config;
use crate::values::{Paths, Secrets};

/// The moves among the instances of one resource or module call.
pub(crate) struct Shift<'a> {
    /// The block, without the key that changes.
    pub block: Path,
    pub is_counted: bool,
    pub moves: Vec<&'a Move>,
    /// Objects whose address is taken over and that get no other.
    pub displaced: Vec<&'a Address>,
}

pub(crate) fn shifts<'a>(moves: &'a [Move], plan: &Plan) -> Vec<Shift<'a>> {
    let moving: HashSet<&Address> = moves.iter().map(|pair| &pair.at).collect();
    let mut shifts: IndexMap<Path, Shift<'_>> = IndexMap::new();
    for pair in moves {
        let steps = pair.at.path();
        let keyed = (0..steps.len()).filter(|&depth| steps[depth].key.is_some());
        let changed =
            keyed.map(|depth| &steps[..=depth]).find(|level| !pair.to.path().starts_with(level));
        let level = changed.unwrap_or(pair.at.path());
        let shift =
            shifts.entry(Path::from(level).with_key(None)).or_insert_with_key(|block| Shift {
                block: block.clone(),
                is_counted: level.last().and_then(|step| step.key.as_ref()?.position()).is_some(),
                moves: Vec::new(),
                displaced: Vec::new(),
            });
        shift.moves.push(pair);
        let is_occupied = plan.change(pair.to.path()).is_some_and(Change::exists);
        shift.displaced.extend((is_occupied && !moving.contains(&pair.to)).then_some(&pair.to));
    }
    shifts.into_values().collect()
}

impl Shift<'_> {
    /// "removing b also rebuilds c and d". With `secrets`, objects go by their own names where
    /// those may be shown, and otherwise by their addresses.
    pub(crate) fn consequence(&self, plan: &Plan, secrets: Option<&Secrets>) -> String {
        let sources = || self.moves.iter().map(|pair| &pair.at);
        let names = secrets.map(|secrets| self.names(plan, secrets)).unwrap_or_default();
        let name =
            |address: &Address| names.get(address).cloned().unwrap_or_else(|| address.to_string());
        let is_rebuilt = self
            .moves
            .iter()
            .any(|pair| plan.change(pair.to.path()).is_some_and(|c| c.action == Action::Replace));
        let effect = format!(
            "{} {}",
            if is_rebuilt { "rebuilds" } else { "rewrites or destroys" },
            listed(sources().map(name))
        );
        let grows = self
            .moves
            .iter()
            .any(|pair| plan.change(pair.to.path()).is_some_and(|change| !change.exists()));
        match &self.displaced[..] {
            [] if grows && self.is_counted => format!("inserting an item also {effect}"),
            [] if self.is_counted => format!("reordering the list {effect}"),
            [] => format!("giving the keys each other's values {effect}"),
            removed => format!(
                "removing {} also {effect}",
                listed(removed.iter().map(|address| name(address)))
            ),
        }
    }

    /// For each object, its value at the first configured path that tells them all apart.
    fn names(&self, plan: &Plan, secrets: &Secrets) -> HashMap<Address, String> {
        // Only the first few of each list are shown.
        let objects: Vec<&Address> = self
            .displaced
            .iter()
            .copied()
            .take(4)
            .chain(self.moves.iter().take(4).map(|pair| &pair.at))
            .collect();
        let (mut paths, outline) = (Paths::default(), Config::of_plan(plan));
        let mut columns: IndexMap<_, HashMap<Address, String>> = IndexMap::new();
        for change in objects.iter().filter_map(|address| plan.change(address.path())) {
            let declared = outline.declaration(change.address.path());
            for scalar in paths.scalars(change.before(), |_| true) {
                let is_set = declared
                    .is_some_and(|declared| declared.sets(paths.attribute_name(scalar.path)));
                if is_set
                    && scalar.is_string
                    && scalar.text.len() <= 40
                    && !secrets.hides_value(&scalar.text)
                {
                    columns
                        .entry(scalar.path)
                        .or_default()
                        .insert(change.address.clone(), scalar.text.into_owned());
                }
            }
        }
        columns.retain(|_, names| names.values().collect::<HashSet<_>>().len() == objects.len());
        let best = columns.into_iter().min_by_key(|(path, _)| paths.role(*path));
        best.map(|(_, names)| names).unwrap_or_default()
    }
}
