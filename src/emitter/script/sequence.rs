//! The order of `state mv` commands, with detours for targets that are taken.

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use crate::address::{Address, Key, Name, Path, Step};
use crate::moves::{Guess, Move};
use crate::state::{Destinations, State};

/// One `state mv`.
#[derive(Debug, Clone)]
pub(crate) struct Shift {
    pub from: Address,
    pub to: Address,
    pub purpose: Purpose,
    pub guess: Option<Guess>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Place,
    /// Out of the way for good: the next plan destroys it there.
    Retire,
    /// Out of the way until its own target is free.
    Wait,
}

/// Orders moves so that each target is free in its turn, which `state mv` insists on. Nothing
/// is retired to an address of the `planned` ones, where it would live on as another item.
pub(crate) fn sequence(moves: &[Move], state: &State, planned: &[&Address]) -> Vec<Shift> {
    let mut occupied: HashSet<Address> = state.addresses().into_iter().collect();
    let mut pending: HashMap<&Address, &Move> =
        moves.iter().map(|pair| (&pair.from, pair)).collect();
    let declared = planned.iter().copied();
    let mut lot = Lot::new(occupied.iter().chain(declared).chain(moves.iter().map(|m| &m.to)));
    let mut shifts = Vec::new();
    for first in moves {
        // Each move in a chain waits for the one whose source is its target.
        let mut chain: Vec<(Address, &Move)> = Vec::new();
        let mut next = pending.remove(&first.from);
        while let Some(pair) = next {
            chain.push((pair.from.clone(), pair));
            next = pending.remove(&pair.to);
        }
        if let Some(&(_, last)) = chain.last().filter(|(_, last)| occupied.contains(&last.to)) {
            let spot = lot.spot(last);
            let purpose = if last.to == first.from { Purpose::Wait } else { Purpose::Retire };
            if purpose == Purpose::Wait {
                chain[0].0 = spot.clone();
            }
            shifts.push(Shift { from: last.to.clone(), to: spot, purpose, guess: None });
        }
        for (from, pair) in chain.into_iter().rev() {
            occupied.remove(&from);
            occupied.insert(pair.to.clone());
            let (to, guess) = (pair.to.clone(), pair.guess.clone());
            shifts.push(Shift { from, to, purpose: Purpose::Place, guess });
        }
    }
    shifts
}

/// Where each object that the steps touch ends up, by its address before them.
pub(crate) fn destinations(shifts: &[Shift]) -> Destinations {
    let mut origins = HashMap::default();
    for Shift { from, to, .. } in shifts {
        let origin = origins.remove(from).unwrap_or(from);
        origins.insert(to, origin);
    }
    origins.into_iter().map(|(end, origin)| (origin.clone(), end.clone())).collect()
}

/// Hands out addresses that nothing has or wants.
struct Lot {
    /// Past every index in use.
    first_free_index: u64,
    /// For each block, the items that are parked in it.
    spots: HashMap<Path, IndexSet<Option<Key>>>,
}

impl Lot {
    fn new<'a>(taken: impl Iterator<Item = &'a Address>) -> Self {
        let highest = taken.flat_map(Address::keys).filter_map(Key::index).max();
        Self {
            first_free_index: highest.map_or(0, |index| index.saturating_add(1)),
            spots: HashMap::default(),
        }
    }

    /// For the occupant of a move's target: the same address with a spare key, so that
    /// `prevent_destroy` still guards it.
    fn spot(&mut self, pair: &Move) -> Address {
        let steps = pair.to.path();
        let differs = |&depth: &usize| pair.from.path().get(depth) != steps.get(depth);
        let mut keyed = (0..steps.len()).filter(|&depth| steps[depth].key.is_some());
        let depth = keyed.clone().find(differs).or(keyed.next_back()).unwrap_or(steps.len() - 1);
        let parked = self.spots.entry(Path::from(&steps[..=depth]).with_key(None)).or_default();
        let number = u64::try_from(parked.insert_full(steps[depth].key.clone()).0).unwrap_or(0);
        let mut steps = steps.to_vec();
        let Step { name, key } = &mut steps[depth];
        match key {
            Some(Key::Index(index)) => *index = self.first_free_index.saturating_add(number),
            Some(key) => *key = Key::name(&format!("tfmoved-parked-{number}")),
            None => {
                *name = Name::new(name.kind, &name.type_name, &format!("{}_parked", name.label));
            }
        }
        Path::from(steps).into_address().unwrap_or_else(|| pair.to.clone())
    }
}
