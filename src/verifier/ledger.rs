//! Accounts for every object that was there before: unchanged, moved, or dropped.

use std::collections::BTreeMap;
use std::iter::Sum;

use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::Serialize;

use crate::address::{Address, Path};
use crate::values::block_of;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fate {
    Unchanged,
    Moved,
    /// Destroyed, forgotten or replaced, by the plan or already.
    Dropped,
    /// A partial plan does not say, or a rename cannot be told from a replacement.
    Unknown,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct ObjectOutcome {
    /// The address that the object had before.
    pub address: Address,
    pub fate: Fate,
    /// Where the object is moved to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Address>,
    /// The folder of the root module that `to` is in, if that is another one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<Box<str>>,
    /// Where the state has a dropped object, if it still does.
    #[serde(skip)]
    pub at: Option<Address>,
    /// Whether the drop passes: `--allow-destroy` covers it, or it was an ordinary replacement
    /// after an automatic snapshot.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schemars(default)]
    pub allowed: bool,
}

impl ObjectOutcome {
    pub(super) fn surviving(address: &Address, at: &Address) -> Self {
        let to = Some(at).filter(|at| *at != address).cloned();
        let fate = if to.is_some() { Fate::Moved } else { Fate::Unchanged };
        Self { fate, to, ..Self::dropped(address, false) }
    }

    pub(super) fn dropped(address: &Address, allowed: bool) -> Self {
        Self {
            address: address.clone(),
            fate: Fate::Dropped,
            to: None,
            root: None,
            at: None,
            allowed,
        }
    }
}

/// What an apply would do. An object that is moved and replaced counts in each.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Effects {
    pub moved: usize,
    pub destroyed: usize,
    /// Those of the destroyed that are made anew.
    pub replaced: usize,
}

impl Sum for Effects {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, one| Self {
            moved: sum.moved + one.moved,
            destroyed: sum.destroyed + one.destroyed,
            replaced: sum.replaced + one.replaced,
        })
    }
}

/// The instances of one `resource` block.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct ResourceCount {
    pub resource: String,
    pub before: usize,
    pub after: usize,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub(crate) struct Ledger {
    /// Managed objects before the refactor. Data sources are not objects.
    pub before: usize,
    /// Managed objects once the plan is applied.
    pub after: usize,
    pub resources: Vec<ResourceCount>,
    /// One entry for each object of "before".
    pub objects: Vec<ObjectOutcome>,
    /// Objects that "before" did not have.
    pub created: Vec<Address>,
}

impl Ledger {
    pub(super) fn new<'a>(
        mut objects: Vec<ObjectOutcome>,
        after: impl Iterator<Item = &'a Address>,
    ) -> Self {
        objects.sort_by(|a, b| a.address.cmp(&b.address));
        let mut counts: HashMap<_, (&Address, [usize; 2])> = HashMap::default();
        let surviving = objects.iter().filter(|entry| entry.fate != Fate::Dropped);
        let surviving: HashSet<&Address> =
            surviving.map(|entry| entry.to.as_ref().unwrap_or(&entry.address)).collect();
        let after: Vec<&Address> = after.collect();
        let sides = objects
            .iter()
            .map(|entry| (0, &entry.address))
            .chain(after.iter().map(|&address| (1, address)));
        for (side, address) in sides {
            counts.entry(block_of(address)).or_insert((address, [0; 2])).1[side] += 1;
        }
        let counts: BTreeMap<Path, _> =
            counts.into_values().map(|(address, n)| (address.path().without_keys(), n)).collect();
        let mut created: Vec<Address> = after
            .iter()
            .filter(|address| !surviving.contains(*address))
            .map(|&a| a.clone())
            .collect();
        created.sort();
        let resources = counts.into_iter().map(|(block, [before, after])| ResourceCount {
            resource: block.to_string(),
            before,
            after,
        });
        Self {
            before: objects.len(),
            after: after.len(),
            resources: resources.collect(),
            created,
            objects,
        }
    }

    pub(crate) fn count(&self, fate: Fate) -> usize {
        self.objects.iter().filter(|entry| entry.fate == fate).count()
    }
}
