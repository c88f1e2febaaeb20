//! Reads plan JSON in one pass, keeping only what is needed. Its fields may come in any order.

mod entries;
mod prior_state;

use std::io::Read;
use std::sync::Arc;

use foldhash::HashMap;
use smol_str::SmolStr;

use self::entries::Precedents;
use self::prior_state::{PriorObject, Skippers};
use super::index::Index;
use super::{Action, Change, DeclaredProviders, OutputChange, Plan, imports};
use crate::address::{Address, Parser};
use crate::error::{Error, Result};
use crate::input::{self, InputKind};
use crate::json::{Interner, Scan, ScanError, Scanner, ValueId};
use crate::text;

pub(super) fn plan(source: impl Read) -> Result<Plan> {
    let source = text::decoding(source);
    let (reader, _) = input::read::<PlanReader>(source, InputKind::Plan, "a plan in JSON")?;
    Ok(reader.finish())
}

#[derive(strum::EnumString)]
#[strum(serialize_all = "snake_case")]
enum PlanSection {
    FormatVersion,
    TerraformVersion,
    Variables,
    ResourceChanges,
    ResourceDrift,
    DeferredChanges,
    OutputChanges,
    /// Only for its outputs. The rest repeats the entries.
    PlannedValues,
    PriorState,
    Configuration,
    Errored,
    Complete,
}

/// Objects of one type are much alike, and the instances of a module interleave their types.
#[derive(Default)]
struct ByType<T>(HashMap<SmolStr, T>);

impl<T: Default> ByType<T> {
    /// Entries whose address is not read yet share a precedent.
    fn of(&mut self, address: Option<&Address>) -> &mut T {
        let type_name = address.map(|address| address.resource().name.type_name.clone());
        self.0.entry(type_name.unwrap_or_default()).or_default()
    }
}

#[derive(Default)]
struct PlanReader {
    values: Interner,
    last_change: ByType<Precedents>,
    last_object: ByType<Skippers>,
    /// The position of the entry of the prior state's last object.
    last_entry: usize,
    addresses: Parser,
    format_version: Option<String>,
    engine_version: Option<String>,
    variables: ValueId,
    configuration: ValueId,
    planned_outputs: ValueId,
    changes: Vec<Change>,
    index: Index,
    outputs: Vec<OutputChange>,
    vanished: Vec<Address>,
    /// The objects of the prior state that no entry has claimed so far.
    unclaimed: Vec<PriorObject>,
    errored: bool,
    incomplete: bool,
}

impl input::FieldReader for PlanReader {
    type Field = PlanSection;

    fn read(&mut self, section: PlanSection, scanner: &mut Scanner<'_>) -> Scan<()> {
        match section {
            PlanSection::FormatVersion => self.format_version = scanner.string()?,
            PlanSection::TerraformVersion => self.engine_version = scanner.string()?,
            PlanSection::Variables => self.variables = self.values.read(scanner)?,
            PlanSection::Configuration => self.configuration = self.values.read(scanner)?,
            PlanSection::Errored => self.errored |= scanner.flag()? == Some(true),
            PlanSection::Complete => self.incomplete |= scanner.flag()? == Some(false),
            PlanSection::ResourceChanges => self.read_changes(scanner)?,
            PlanSection::ResourceDrift => self.read_drift(scanner)?,
            PlanSection::OutputChanges => self.read_outputs(scanner)?,
            PlanSection::PlannedValues => scanner.only_member(b"outputs", |scanner| {
                self.values.read(scanner).map(|outputs| self.planned_outputs = outputs)
            })?,
            PlanSection::PriorState => self.read_prior_state(scanner)?,
            PlanSection::DeferredChanges => {
                scanner.array()?;
                while scanner.has_item()? {
                    self.incomplete = true;
                    scanner.skip()?;
                }
            }
        }
        Ok(())
    }

    fn check_version(&self) -> Result<()> {
        let version = self.format_version.as_ref();
        let version = version.ok_or_else(|| Error::new("the plan has no format_version"))?;
        match version.split('.').next().map(str::parse::<u32>) {
            Some(Ok(0 | 1)) => Ok(()),
            Some(Ok(major)) => Err(Error::new(format!(
                "the plan has format_version {major}.x, which is newer than the 1.x that tfmoved reads"
            ))
            .next("upgrade tfmoved, or run `terraform show -json tfplan` with an older engine")),
            _ => Err(Error::new("the plan's format_version is not a version number")),
        }
    }
}

impl PlanReader {
    fn read_changes(&mut self, scanner: &mut Scanner<'_>) -> Scan<()> {
        scanner.array()?;
        while scanner.has_item()? {
            let change = self.entry(scanner)?;
            self.changes.push(change);
        }
        self.changes.shrink_to_fit();
        self.index = Index::default();
        Ok(())
    }

    fn read_drift(&mut self, scanner: &mut Scanner<'_>) -> Scan<()> {
        scanner.array()?;
        while scanner.has_item()? {
            let change = self.entry(scanner)?;
            if change.action == Action::Delete && change.is_live() {
                self.vanished.push(change.origin().clone());
            }
        }
        Ok(())
    }

    fn read_outputs(&mut self, scanner: &mut Scanner<'_>) -> Scan<()> {
        scanner.object()?;
        while let Some(name) = scanner.member()? {
            let name = String::from_utf8_lossy(name).into();
            let (action, diff) = self.change(scanner, None)?;
            self.outputs.push(OutputChange { name, action, diff });
        }
        Ok(())
    }

    /// `null` and `""` are `None`.
    fn address(&mut self, scanner: &mut Scanner<'_>) -> Scan<Option<Address>> {
        let text = scanner.text()?.filter(|text| !text.is_empty()).map(String::from_utf8_lossy);
        let address = text.map(|text| self.addresses.address(&text)).transpose();
        // The parser's next step is for an address that the user typed.
        address.map_err(|error| ScanError::from(Error::new(error.to_string())))
    }

    fn finish(mut self) -> Plan {
        let (unplanned, data) = self.sort_out_prior_state();
        let document = self.values.finish();
        if imports::fold(&mut self.changes) {
            self.index = Index::default();
        }
        let configuration = document.keep(self.configuration);
        Plan {
            changes: self.changes,
            index: self.index,
            outputs: self.outputs,
            planned_outputs: document.keep(self.planned_outputs),
            unplanned,
            data,
            vanished: self.vanished,
            variables: document.keep(self.variables),
            providers: Arc::new(DeclaredProviders::read(&configuration)),
            configuration,
            engine_version: self.engine_version,
            errored: self.errored,
            incomplete: self.incomplete,
            document,
        }
    }
}
