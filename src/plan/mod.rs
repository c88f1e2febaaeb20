//! A plan, shrunk to what pairing and verifying need.

mod outline;
mod read;
#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use crate::address::{Address, Step};
use crate::config::Config;
use crate::error::Result;
use crate::json::{Json, Node};

const OUTPUT: &str = "output";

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
    by_address: OnceLock<HashMap<Address, usize>>,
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
        let positions = self.by_address.get_or_init(|| {
            let current = self.changes.iter().enumerate().filter(|(_, change)| !change.deposed);
            current.map(|(position, change)| (change.address.clone(), position)).collect()
        });
        positions.get(address).map(|&position| &self.changes[position])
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
        let planned: foldhash::HashSet<_> =
            changes.iter().flat_map(|c| [c.origin(), &c.address]).collect();
        self.unplanned.retain(|object| !planned.contains(&object.address));
        self.changes = changes;
        self.by_address = OnceLock::new();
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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Keep,
    Create,
    Update,
    Replace,
    Delete,
    /// Dropped from the state, whether or not a new object takes its place.
    Forget,
    /// What data sources and ephemeral resources do.
    Read,
    /// From a newer engine, and so never safe.
    Unknown,
}

/// What the plan does with one object.
#[derive(Debug, Clone)]
pub(crate) struct Change {
    pub address: Address,
    /// Where the state has it, if a block or an implied move brings it here.
    pub previous: Option<Address>,
    pub action: Action,
    pub deposed: bool,
    pub tainted: bool,
    /// Being imported, so not in the state yet.
    pub importing: bool,
    pub before: Json,
    pub after: Json,
    pub after_unknown: Json,
    pub before_sensitive: Json,
    pub after_sensitive: Json,
    pub replace_paths: Json,
    /// The resources that it depended on when it was last applied.
    pub depends_on: Json,
}

impl Change {
    /// The object's address in the state.
    pub(crate) fn origin(&self) -> &Address {
        self.previous.as_ref().unwrap_or(&self.address)
    }

    pub(crate) fn is_output(&self) -> bool {
        self.address.type_name() == OUTPUT
    }

    pub(crate) fn is_live(&self) -> bool {
        !self.deposed && self.address.is_managed()
    }

    /// Whether the state holds an object for this entry.
    pub(crate) fn exists(&self) -> bool {
        self.action != Action::Create && !self.importing
    }

    /// Whether the configuration declares the address.
    pub(crate) fn is_declared(&self) -> bool {
        !matches!(self.action, Action::Delete | Action::Forget)
    }

    /// The top-level attributes whose change forces a replacement.
    pub(crate) fn replaced_by(&self) -> Vec<String> {
        let paths = self.replace_paths.node().items();
        let first = |path: Node<'_>| Some(path.items().first()?.scalar()?.into_owned());
        let mut attributes: Vec<String> = paths.into_iter().filter_map(first).collect();
        attributes.dedup();
        attributes
    }

    /// The top-level attributes that get another value, as far as the plan knows values.
    pub(crate) fn edited(&self) -> Vec<String> {
        let before: HashMap<_, _> = self.before.node().members().into_iter().collect();
        let mut edited = Vec::new();
        self.after.node().each_member(|name, after| {
            if !after.same_as(before.get(&name).copied().unwrap_or(Node::NULL)) {
                edited.push(name.into_owned());
            }
        });
        edited
    }
}

/// An object that a failed or targeted plan never reached.
#[derive(Debug, Clone)]
pub(crate) struct Unplanned {
    pub address: Address,
    pub values: Json,
    pub sensitive: Json,
}
