//! A plan, shrunk to what pairing and verifying need.

mod change;
mod outline;
mod read;
#[cfg(test)]
mod tests;

use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use hashbrown::HashTable;

pub(crate) use self::change::{Action, Change};
use crate::address::{Address, Step};
use crate::error::Result;
use crate::json::Json;
use crate::semantic::Config;

/// What `terraform show -json PLANFILE` prints.
#[derive(Clone)]
pub struct Plan {
    pub(crate) changes: Vec<Change>,
    /// The root module's outputs, each under the address `output.NAME`.
    pub(crate) outputs: Vec<Change>,
    /// Managed objects of the state that the plan says nothing about.
    pub(crate) unplanned: Vec<Unplanned>,
    /// Data sources that were read while planning.
    pub(crate) data: Vec<(Address, Json)>,
    /// Objects that the refresh found to be gone.
    pub(crate) vanished: Vec<Address>,
    pub(crate) variables: Json,
    /// The configuration, as far as the plan describes it.
    pub(crate) outline: Arc<Config>,
    pub(crate) engine_version: Option<String>,
    pub(crate) errored: bool,
    pub(crate) incomplete: bool,
    /// The positions of the entries that are not deposed.
    by_address: OnceLock<HashTable<u32>>,
}

impl Plan {
    /// Reads a plan from the bytes of a file, in any common encoding, with or without log lines.
    ///
    /// # Errors
    ///
    /// If the file is anything but a plan of a supported format. The error says what it is.
    pub fn from_json(bytes: Vec<u8>) -> Result<Self> {
        read::plan(bytes).map_err(|error| match error.next_step() {
            Some(_) => error,
            None => error.next(
                "make it with: terraform plan -out=tfplan && terraform show -json tfplan > plan.json",
            ),
        })
    }

    /// The entries of managed objects that are not deposed.
    pub(crate) fn live(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.is_live())
    }

    /// The entry for the current object at an address.
    pub(crate) fn change(&self, address: &[Step]) -> Option<&Change> {
        self.position(address).map(|at| &self.changes[at])
    }

    fn position(&self, address: &[Step]) -> Option<usize> {
        let hash = |steps: &[Step]| foldhash::fast::FixedState::default().hash_one(steps);
        let steps = |at: &u32| &**self.changes[*at as usize].address.path();
        let positions = self.by_address.get_or_init(|| {
            let mut table = HashTable::with_capacity(self.changes.len());
            for (at, _) in (0..).zip(&self.changes).filter(|(_, change)| !change.deposed) {
                let is_same = |other: &u32| steps(other) == steps(&at);
                table.entry(hash(steps(&at)), is_same, |other| hash(steps(other))).insert(at);
            }
            table
        });
        positions.find(hash(address), |at| steps(at) == address).map(|&at| at as usize)
    }

    /// Whether the plan fails to say what happens to some object.
    pub(crate) fn is_partial(&self) -> bool {
        self.errored || self.incomplete || !self.unplanned.is_empty()
    }

    /// Terraform has `moved` blocks from 1.1 on.
    pub(crate) fn engine_has_blocks(&self) -> bool {
        !self.engine_version.as_ref().is_some_and(|v| v.starts_with("0.") || v.starts_with("1.0."))
    }

    /// Puts other entries in place of the plan's own.
    pub(crate) fn set_changes(&mut self, changes: Vec<Change>) {
        let planned: HashSet<_> = changes.iter().flat_map(|c| [c.origin(), &c.address]).collect();
        self.unplanned.retain(|object| !planned.contains(&object.address));
        self.changes = changes;
        self.by_address = OnceLock::new();
    }

    /// Records moves `(from, to)` that the plan does not report.
    pub(crate) fn spell_out(&mut self, moves: Vec<(Address, Address)>) {
        let mut changes = self.changes.clone();
        for (from, to) in moves {
            if let Some(at) = self.position(to.path()).filter(|&at| changes[at].exists()) {
                changes[at].previous = Some(from);
            }
        }
        self.set_changes(changes);
    }

    /// Gives objects that were parked for this plan their own addresses back.
    pub(crate) fn unpark(&mut self, home_of: &HashMap<Address, Address>) {
        for change in &mut self.changes {
            if let Some(home) = home_of.get(&change.address) {
                change.address = home.clone();
                change.previous.take_if(|previous| previous == home);
            }
        }
        for object in &mut self.unplanned {
            if let Some(home) = home_of.get(&object.address) {
                object.address = home.clone();
            }
        }
        self.by_address = OnceLock::new();
    }
}

impl std::fmt::Debug for Plan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Plan").field("changes", &self.changes.len()).finish_non_exhaustive()
    }
}

/// An object that a failed or targeted plan never reached.
#[derive(Debug, Clone)]
pub(crate) struct Unplanned {
    pub address: Address,
    pub values: Json,
    pub sensitive: Json,
}
