//! The state: which objects exist, and which state this is.

mod identity;
mod list;

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

pub(crate) use self::identity::Identity;
pub(crate) use self::list::{read_list, write_list};
use crate::address::{Address, Key, Kind, Name, Parser, Path, Step};
use crate::error::{Error, Result};
use crate::json::{Document, Json, Shape, or_default};
use crate::{input, text};

/// What `state pull` prints.
#[derive(Clone)]
pub(crate) struct State {
    pub lineage: String,
    pub serial: u64,
    pub engine_version: Option<String>,
    /// Data sources and deposed objects too.
    pub objects: Vec<Object>,
    pub outputs: Json,
    json: Json,
}

#[derive(Clone)]
pub(crate) struct Object {
    pub address: Address,
    pub deposed: bool,
    pub attributes: Json,
    /// The paths of sensitive attributes.
    pub sensitive: Json,
    /// The provider configuration, such as `module.a.provider["…"].alias`.
    pub provider: Json,
}

#[derive(Deserialize)]
struct Header {
    version: Option<u64>,
    serial: Option<u64>,
}

#[derive(Deserialize)]
struct RawState<'a> {
    lineage: Option<String>,
    serial: u64,
    terraform_version: Option<String>,
    #[serde(borrow)]
    outputs: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "or_default")]
    resources: Vec<RawResource<'a>>,
}

#[derive(Deserialize)]
struct RawResource<'a> {
    module: Option<String>,
    mode: Cow<'a, str>,
    #[serde(rename = "type")]
    type_name: Cow<'a, str>,
    name: Cow<'a, str>,
    #[serde(borrow)]
    provider: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "or_default")]
    instances: Vec<RawInstance<'a>>,
}

#[derive(Deserialize)]
struct RawInstance<'a> {
    #[serde(borrow)]
    index_key: Option<&'a RawValue>,
    deposed: Option<String>,
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
    #[serde(borrow)]
    attributes_flat: Option<&'a RawValue>,
    #[serde(borrow)]
    sensitive_attributes: Option<&'a RawValue>,
    #[serde(borrow)]
    provider: Option<&'a RawValue>,
}

impl State {
    pub(crate) fn from_json(bytes: Vec<u8>) -> Result<Self> {
        let document = Document::new(text::decode(bytes))?;
        Self::read(&document).map_err(|error| match error.next_step() {
            Some(_) => error,
            None => error.next("make it with: terraform state pull > state.json"),
        })
    }

    fn read(document: &Document) -> Result<Self> {
        let header = |raw: &RawValue| serde_json::from_str::<Header>(raw.get()).ok();
        let whole: &RawValue = input::find(document.text(), "a state", |raw: &&RawValue| {
            header(raw).is_some_and(|header| header.version.and(header.serial).is_some())
        })?;
        match header(whole).and_then(|header| header.version) {
            Some(4) => {}
            Some(newer @ 5..) => {
                let cause = format!("the state has version {newer}, newer than the 4 it can read");
                return Err(Error::new(cause).next("upgrade tfmoved"));
            }
            _ => return Err(Error::new("the state is from before Terraform 0.12")),
        }
        let raw: RawState<'_> = serde_json::from_str(whole.get()).map_err(|error| {
            Error::new(format!("the state has a missing or odd field at line {}", error.line()))
        })?;

        let mut parser = Parser::default();
        let mut objects = Vec::new();
        for resource in &raw.resources {
            resource.add_objects(document, &mut parser, &mut objects)?;
        }
        Ok(Self {
            lineage: raw.lineage.unwrap_or_default(),
            serial: raw.serial,
            engine_version: raw.terraform_version,
            objects,
            outputs: document.keep(raw.outputs)?,
            json: document.keep(Some(whole))?,
        })
    }

    /// The state's own JSON, without any log lines that came with it.
    pub(crate) fn json(&self) -> &str {
        self.json.node().raw()
    }

    /// The managed objects that are not deposed.
    pub(crate) fn live(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(|object| !object.deposed && object.address.is_managed())
    }

    /// Every address in use, once each.
    pub(crate) fn addresses(&self) -> Vec<Address> {
        let mut addresses: Vec<_> = self.objects.iter().map(|o| o.address.clone()).collect();
        addresses.sort_unstable();
        addresses.dedup();
        addresses
    }
}

impl RawResource<'_> {
    fn add_objects(
        &self,
        document: &Document,
        parser: &mut Parser,
        objects: &mut Vec<Object>,
    ) -> Result<()> {
        let unreadable = |what: &str| Error::new(format!("the state has an unreadable {what}"));
        let module = match self.module.as_deref() {
            None | Some("") => Path::default(),
            Some(text) => parser
                .path(text)
                .ok()
                .filter(Path::is_module)
                .ok_or_else(|| unreadable("module"))?,
        };
        let kind = match &*self.mode {
            "managed" => Kind::Managed,
            "data" => Kind::Data,
            "ephemeral" => Kind::Ephemeral,
            _ => return Err(unreadable("resource mode")),
        };
        let name = Name::new(kind, &self.type_name, &self.name);
        for instance in &self.instances {
            let key = match document.keep(instance.index_key)?.node().shape() {
                Shape::Null => None,
                Shape::Text(text) => Some(Key::name(&text)),
                Shape::Literal(number) => {
                    Some(Key::Index(number.parse().map_err(|_| unreadable("index"))?))
                }
                _ => return Err(unreadable("index")),
            };
            objects.push(Object {
                address: Address::new(&module, Step { name: name.clone(), key }),
                deposed: instance.deposed.as_ref().is_some_and(|key| !key.is_empty()),
                attributes: document.keep(instance.attributes.or(instance.attributes_flat))?,
                sensitive: document.keep(instance.sensitive_attributes)?,
                provider: document.keep(instance.provider.or(self.provider))?,
            });
        }
        Ok(())
    }
}
