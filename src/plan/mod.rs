//! A plan, shrunk to what pairing and verifying need.

mod change;
mod imports;
mod index;
mod outline;
mod predicted;
mod providers;
mod read;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

pub(crate) use self::change::{Action, Change, Diff, OutputChange};
use self::index::Index;
pub(crate) use self::outline::Outline;
use self::providers::DeclaredProviders;
use crate::address::{Address, ProviderAddress, Step};
use crate::error::Result;
use crate::json::{Document, Interner, Json, Node, Scan, ValueId};

/// What `terraform show -json PLANFILE` prints.
#[derive(Clone)]
pub struct Plan {
    pub(crate) changes: Vec<Change>,
    pub(crate) outputs: Vec<OutputChange>,
    /// The `value` and `type` of each, by name, as a state has them.
    pub(crate) planned_outputs: Json,
    /// Managed objects of the state that the plan says nothing about.
    pub(crate) unplanned: Vec<Unplanned>,
    /// Data sources that were read while planning.
    pub(crate) data: Vec<Unplanned>,
    /// Objects that the refresh found to be gone.
    pub(crate) vanished: Vec<Address>,
    pub(crate) variables: Json,
    pub(crate) engine_version: Option<String>,
    pub(crate) errored: bool,
    pub(crate) incomplete: bool,
    configuration: Json,
    providers: Arc<DeclaredProviders>,
    /// Holds the values of all entries, so that their ids can be compared.
    document: Document,
    index: Index,
}

impl Plan {
    /// Reads a plan from the bytes of a file, in any common encoding, with or without log lines.
    ///
    /// # Errors
    ///
    /// If the file is anything but a plan of a supported format. The error says what it is.
    pub fn from_json(bytes: Vec<u8>) -> Result<Self> {
        Self::read(std::io::Cursor::new(bytes))
    }

    /// The same from a file or a pipe, without ever holding its text. It needs no `BufReader`.
    ///
    /// # Errors
    ///
    /// As for [`Self::from_json`], and if reading fails.
    pub fn read(source: impl Read) -> Result<Self> {
        read::plan(source).map_err(|error| match error.next_step() {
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
        self.index.position(&self.changes, address)
    }

    /// The value behind an id from any entry of this plan.
    pub(crate) fn value(&self, id: ValueId) -> Node<'_> {
        self.document.node(id)
    }

    /// Keeps a value of an entry beyond the life of the plan.
    pub(crate) fn keep(&self, value: Node<'_>) -> Json {
        self.document.keep(value.id())
    }

    /// The configuration as blocks, as far as the plan describes it.
    pub(crate) fn outline(&self) -> Outline {
        Outline::of_module(self.configuration.node().get("root_module"))
    }

    /// Whether the root module declares a variable as sensitive.
    pub(crate) fn is_sensitive(&self, variable: &str) -> bool {
        let variables = self.configuration.node().get("root_module").get("variables");
        variables.get(variable).get("sensitive").is_true()
    }

    /// Every provider configuration of the code.
    pub(crate) fn providers(&self) -> impl Iterator<Item = &ProviderAddress> {
        self.providers.declared.iter().map(|provider| &**provider)
    }

    /// The provider configuration of the block that declares an address.
    pub(crate) fn provider_of(&self, address: &Address) -> Option<&ProviderAddress> {
        self.providers.of(address.path())
    }

    /// Whether the plan fails to say what happens to some object.
    pub(crate) fn is_partial(&self) -> bool {
        self.errored || self.incomplete || !self.unplanned.is_empty()
    }

    /// Terraform has `moved` blocks from 1.1 on.
    pub(crate) fn engine_has_blocks(&self) -> bool {
        self.engine_is_at_least((1, 1))
    }

    /// By major and minor version. An engine that does not say is taken to be new.
    pub(crate) fn engine_is_at_least(&self, wanted: (u32, u32)) -> bool {
        let mut numbers =
            self.engine_version.iter().flat_map(|v| v.split('.')).flat_map(str::parse);
        numbers.next().zip(numbers.next()).is_none_or(|version| version >= wanted)
    }

    /// Puts other entries in place of the plan's own. They may come from other plans.
    pub(crate) fn set_changes(&mut self, changes: Vec<Change>) {
        let planned: HashSet<_> = changes.iter().flat_map(|c| [c.origin(), &c.address]).collect();
        self.unplanned.retain(|object| !planned.contains(&object.address));
        self.changes = changes;
        self.index = Index::default();
        if !self.changes.iter().all(|change| change.diff.document.is(&self.document)) {
            // Values that do not fit in one document are missing, as in any partial plan.
            self.incomplete |= self.gather_values().is_err();
        }
    }

    /// Copies every value to one new document.
    fn gather_values(&mut self) -> Scan<()> {
        let mut values = Interner::default();
        let changes = self.changes.iter_mut();
        let outputs = self.outputs.iter_mut().map(|output| &mut output.diff);
        for diff in changes.map(|change| &mut change.diff).chain(outputs) {
            diff.copy_to(&mut values)?;
        }
        let objects = self.unplanned.iter_mut().chain(&mut self.data);
        for json in
            objects.flat_map(|o| [&mut o.values, &mut o.sensitive]).chain([&mut self.variables])
        {
            let copy = values.copy(json.node())?;
            *json = values.document().keep(copy);
        }
        self.document = values.finish();
        Ok(())
    }

    /// Records moves `(from, to)` that came before those which the plan reports.
    pub(crate) fn record_moves(&mut self, moves: Vec<(Address, Address)>) {
        let source_of: HashMap<_, _> = moves.into_iter().map(|(from, to)| (to, from)).collect();
        let mut changes = self.changes.clone();
        for change in changes.iter_mut().filter(|change| change.exists()) {
            if let Some(from) = source_of.get(change.origin()) {
                change.previous = Some(from.clone()).filter(|from| *from != change.address);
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
        self.index = Index::default();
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
