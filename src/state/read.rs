//! Reads the JSON of a state. Its fields may come in any order.

use std::sync::Arc;

use foldhash::HashMap;

use super::{State, StateObject};
use crate::address::{Address, Key, Kind, Name, Parser, Path, ProviderAddress, Step};
use crate::error::{Error, Result};
use crate::input::{self, InputKind};
use crate::json::{Interner, Scan, ScanError, Scanner, Shape, ValueId};

pub(super) fn state(mut text: String) -> Result<State> {
    let (reader, span) = input::read::<StateReader>(text.as_bytes(), InputKind::State, "a state")?;
    text.truncate(span.end);
    text.drain(..span.start);
    Ok(State {
        lineage: reader.lineage.unwrap_or_default(),
        serial: reader.serial.unwrap_or_default(),
        engine_version: reader.engine_version,
        objects: reader.objects,
        outputs: reader.values.finish().keep(reader.outputs),
        json: Arc::new(text),
    })
}

#[derive(strum::EnumString)]
#[strum(serialize_all = "snake_case")]
enum StateField {
    Version,
    Serial,
    Lineage,
    TerraformVersion,
    Outputs,
    Resources,
}

#[derive(Default)]
struct StateReader {
    values: Interner,
    addresses: Parser,
    providers: HashMap<ValueId, Option<Arc<ProviderAddress>>>,
    version: Option<u64>,
    serial: Option<u64>,
    lineage: Option<String>,
    engine_version: Option<String>,
    outputs: ValueId,
    objects: Vec<StateObject>,
}

#[derive(Default)]
struct StoredInstance {
    key: Option<Key>,
    deposed: bool,
    attributes: ValueId,
    flat_attributes: ValueId,
    sensitive: ValueId,
    dependencies: ValueId,
    provider: ValueId,
}

impl input::FieldReader for StateReader {
    type Field = StateField;

    fn read(&mut self, field: StateField, scanner: &mut Scanner<'_>) -> Scan<()> {
        match field {
            StateField::Version => self.version = Some(whole_number(scanner)?),
            StateField::Serial => self.serial = Some(whole_number(scanner)?),
            StateField::Lineage => self.lineage = scanner.string()?,
            StateField::TerraformVersion => self.engine_version = scanner.string()?,
            StateField::Outputs => self.outputs = self.values.read(scanner)?,
            StateField::Resources => {
                scanner.array()?;
                while scanner.has_item()? {
                    self.resource(scanner)?;
                }
            }
        }
        Ok(())
    }

    fn check_version(&self) -> Result<()> {
        match (self.serial, self.version) {
            (None, _) | (_, Some(4)) => Ok(()),
            (_, None) => Err(Error::new("the state has no version")),
            (_, Some(..4)) => Err(Error::new("the state is from before Terraform 0.12")),
            (_, Some(newer)) => {
                let cause = format!("the state has version {newer}, newer than the 4 it can read");
                Err(Error::new(cause).next("upgrade tfmoved"))
            }
        }
    }
}

impl StateReader {
    fn resource(&mut self, scanner: &mut Scanner<'_>) -> Scan<()> {
        let (mut module, mut kind, mut type_name, mut label) = (Path::default(), None, None, None);
        let (mut provider, mut instances) = (ValueId::NULL, Vec::new());
        scanner.object()?;
        while let Some(field) = scanner.member()? {
            match field {
                b"module" => module = self.module(scanner)?,
                b"mode" => kind = Some(mode(scanner)?),
                b"type" => type_name = scanner.string()?,
                b"name" => label = scanner.string()?,
                b"provider" => provider = self.values.read(scanner)?,
                b"instances" => {
                    scanner.array()?;
                    while scanner.has_item()? {
                        instances.push(self.instance(scanner)?);
                    }
                }
                _ => scanner.skip()?,
            }
        }
        let (Some(kind), Some(type_name), Some(label)) = (kind, type_name, label) else {
            return Err(ScanError::Unexpected);
        };
        let name = Name::new(kind, &type_name, &label);
        for instance in instances {
            let provider = self.provider(instance.provider.or(provider));
            let keep = |id| self.values.document().keep(id);
            self.objects.push(StateObject {
                address: Address::new(&module, Step { name: name.clone(), key: instance.key }),
                deposed: instance.deposed,
                attributes: keep(instance.attributes.or(instance.flat_attributes)),
                sensitive: keep(instance.sensitive),
                dependencies: keep(instance.dependencies),
                provider,
            });
        }
        Ok(())
    }

    fn module(&mut self, scanner: &mut Scanner<'_>) -> Scan<Path> {
        let Some(text) = scanner.string()?.filter(|text| !text.is_empty()) else {
            return Ok(Path::default());
        };
        self.addresses.path(&text).ok().filter(Path::is_module).ok_or_else(|| unreadable("module"))
    }

    fn instance(&mut self, scanner: &mut Scanner<'_>) -> Scan<StoredInstance> {
        let mut instance = StoredInstance::default();
        scanner.object()?;
        while let Some(field) = scanner.member()? {
            match field {
                b"index_key" => instance.key = self.key(scanner)?,
                b"deposed" => instance.deposed = scanner.text()?.is_some_and(|key| !key.is_empty()),
                b"attributes" => instance.attributes = self.values.read(scanner)?,
                b"attributes_flat" => instance.flat_attributes = self.values.read(scanner)?,
                b"sensitive_attributes" => instance.sensitive = self.values.read(scanner)?,
                b"dependencies" => instance.dependencies = self.values.read(scanner)?,
                b"provider" => instance.provider = self.values.read(scanner)?,
                _ => scanner.skip()?,
            }
        }
        Ok(instance)
    }

    fn key(&mut self, scanner: &mut Scanner<'_>) -> Scan<Option<Key>> {
        let key = self.values.read(scanner)?;
        match self.values.node(key).shape() {
            Shape::Null => Ok(None),
            Shape::Text(text) => Ok(Some(Key::name(text))),
            Shape::Literal(number) => {
                number.parse().map(|index| Some(Key::Index(index))).map_err(|_| unreadable("index"))
            }
            Shape::Array | Shape::Object => Err(unreadable("index")),
        }
    }

    fn provider(&mut self, text: ValueId) -> Option<Arc<ProviderAddress>> {
        let parse = || ProviderAddress::parse(self.values.node(text).scalar()?).map(Arc::new);
        self.providers.entry(text).or_insert_with(parse).clone()
    }
}

fn mode(scanner: &mut Scanner<'_>) -> Scan<Kind> {
    match scanner.text()? {
        Some(b"managed") => Ok(Kind::Managed),
        Some(b"data") => Ok(Kind::Data),
        Some(b"ephemeral") => Ok(Kind::Ephemeral),
        _ => Err(unreadable("resource mode")),
    }
}

fn whole_number(scanner: &mut Scanner<'_>) -> Scan<u64> {
    str::from_utf8(scanner.number()?).ok().and_then(|n| n.parse().ok()).ok_or(ScanError::Unexpected)
}

fn unreadable(what: &str) -> ScanError {
    Error::new(format!("the state has an unreadable {what}")).into()
}
