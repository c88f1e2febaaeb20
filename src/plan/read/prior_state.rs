//! The prior state completes the entries, and shows which objects have none.

use super::PlanReader;
use crate::address::{Address, Kind};
use crate::json::{Scan, ScanError, Scanner, Skipper, ValueId};
use crate::plan::{Change, Unplanned};

pub(super) struct PriorObject {
    address: Address,
    details: Details,
}

#[derive(Default)]
struct Details {
    tainted: bool,
    values: ValueId,
    sensitive: ValueId,
    identity: ValueId,
    depends_on: ValueId,
}

/// For the parts of an object that its entry has too.
#[derive(Default)]
pub(super) struct Skippers {
    values: Skipper,
    sensitive: Skipper,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Root,
    Child,
}

impl Level {
    /// Old engines spell an object's address relative to its module, whose own comes later.
    fn is_absolute(self, address: &Address) -> bool {
        self == Self::Root || !address.module().is_empty()
    }
}

impl PlanReader {
    pub(super) fn read_prior_state(&mut self, scanner: &mut Scanner<'_>) -> Scan<()> {
        scanner.only_member(b"values", |scanner| {
            scanner.only_member(b"root_module", |scanner| self.module(scanner, Level::Root))
        })
    }

    fn module(&mut self, scanner: &mut Scanner<'_>, level: Level) -> Scan<()> {
        let (mut address, mut relative) = (None, Vec::new());
        scanner.object()?;
        while let Some(field) = scanner.member()? {
            match field {
                b"address" => address = scanner.string()?,
                b"resources" => {
                    scanner.array()?;
                    while scanner.has_item()? {
                        relative.extend(self.object(scanner, level)?);
                    }
                }
                b"child_modules" => {
                    scanner.array()?;
                    while scanner.has_item()? {
                        self.module(scanner, Level::Child)?;
                    }
                }
                _ => scanner.skip()?,
            }
        }
        if let Some(address) = address.filter(|_| !relative.is_empty()) {
            let module = self.addresses.path(&address)?;
            for object in &mut relative {
                object.address = Address::new(&module, object.address.resource().clone());
            }
        }
        self.unclaimed.append(&mut relative);
        Ok(())
    }

    /// Gives the object back if its address still lacks the module's.
    fn object(&mut self, scanner: &mut Scanner<'_>, level: Level) -> Scan<Option<PriorObject>> {
        let (mut address, mut entry, mut deposed) = (None, None, false);
        let mut details = Details::default();
        scanner.object()?;
        while let Some(field) = scanner.member()? {
            match field {
                b"address" => {
                    address = self.address(scanner)?;
                    let absolute = address.as_ref().filter(|address| level.is_absolute(address));
                    entry = absolute.and_then(|address| self.entry_of(address));
                }
                b"tainted" => details.tainted = scanner.flag()? == Some(true),
                b"deposed_key" => deposed = scanner.text()?.is_some(),
                b"depends_on" => details.depends_on = self.values.read(scanner)?,
                b"identity" => details.identity = self.values.read(scanner)?,
                // An entry has the same values.
                b"values" if entry.is_none() => details.values = self.values.read(scanner)?,
                b"sensitive_values" if entry.is_none() => {
                    details.sensitive = self.values.read(scanner)?;
                }
                b"values" => self.last_object.of(address.as_ref()).values.skip(scanner)?,
                b"sensitive_values" => {
                    self.last_object.of(address.as_ref()).sensitive.skip(scanner)?;
                }
                _ => scanner.skip()?,
            }
        }
        let object = PriorObject { address: address.ok_or(ScanError::Unexpected)?, details };
        match entry {
            _ if deposed => {}
            Some(position) => self.complete(position, &object.details),
            None if level.is_absolute(&object.address) => self.unclaimed.push(object),
            None => return Ok(Some(object)),
        }
        Ok(None)
    }

    /// Objects mostly come in the order of their entries.
    fn entry_of(&mut self, address: &Address) -> Option<usize> {
        let next = self.last_entry + 1;
        let is_next =
            |change: &Change| change.exists() && !change.deposed && change.address == *address;
        self.last_entry = match self.changes.get(next) {
            _ if !address.is_managed() => return None,
            Some(change) if is_next(change) => next,
            _ => self.index.position(&self.changes, address.path())?,
        };
        Some(self.last_entry)
    }

    fn complete(&mut self, position: usize, details: &Details) {
        let change = &mut self.changes[position];
        if change.exists() {
            change.tainted = details.tainted;
            change.diff.depends_on = details.depends_on;
        }
        change.diff.before_identity = change.diff.before_identity.or(details.identity);
    }

    /// Once all is read: the managed objects that have no entry, and the data sources.
    pub(super) fn sort_out_prior_state(&mut self) -> (Vec<Unplanned>, Vec<Unplanned>) {
        let (mut unplanned, mut data) = (Vec::new(), Vec::new());
        for PriorObject { address, details } in std::mem::take(&mut self.unclaimed) {
            let [values, sensitive] =
                [details.values, details.sensitive].map(|id| self.values.document().keep(id));
            match (address.resource().name.kind, self.entry_of(&address)) {
                (_, Some(position)) => self.complete(position, &details),
                (Kind::Managed, None) => unplanned.push(Unplanned { address, values, sensitive }),
                (Kind::Data, None) => data.push(Unplanned { address, values, sensitive }),
                (Kind::Ephemeral | Kind::Action | Kind::Module, None) => {}
            }
        }
        (unplanned, data)
    }
}
