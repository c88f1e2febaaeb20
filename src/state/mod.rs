//! The state: which objects exist, and which state this is.

mod identity;
mod list;
mod observed;
mod read;
mod relocate;

use std::sync::Arc;

pub(crate) use self::identity::{Identity, is_placeholder};
pub(crate) use self::list::{read_list, write_list};
pub(crate) use self::observed::{ObservedObject, follow, is_elsewhere};
pub(crate) use self::relocate::{Destinations, Relocation};
use crate::address::{Address, ProviderAddress};
use crate::error::Result;
use crate::json::{Json, Node, Shape};
use crate::text;

/// What `state pull` prints.
#[derive(Clone)]
pub(crate) struct State {
    pub lineage: String,
    pub serial: u64,
    pub engine_version: Option<String>,
    /// Data sources and deposed objects too.
    pub objects: Vec<StateObject>,
    pub outputs: Json,
    json: Arc<String>,
}

#[derive(Clone)]
pub(crate) struct StateObject {
    pub address: Address,
    pub deposed: bool,
    pub attributes: Json,
    /// The paths of sensitive attributes.
    pub sensitive: Json,
    /// The resources that it depended on at its last apply.
    pub dependencies: Json,
    pub provider: Option<Arc<ProviderAddress>>,
}

/// Whether a value of a plan is that of a state, which wraps the value of a dynamically typed
/// attribute as `{"type": …, "value": …}`.
pub(crate) fn is_stored_as(planned: Node<'_>, stored: Node<'_>) -> bool {
    let (planned, stored) = (unwrapped(planned), unwrapped(stored));
    match (planned.shape(), stored.shape()) {
        (Shape::Object, Shape::Object) => {
            stored.members().all(|(name, value)| is_stored_as(planned.get(name), value))
                && planned.members().all(|(name, own)| own.is_null() || !stored.get(name).is_null())
        }
        (Shape::Array, Shape::Array) => {
            planned.items().len() == stored.items().len()
                && planned.items().zip(stored.items()).all(|(own, value)| is_stored_as(own, value))
        }
        _ => planned.same_as(stored),
    }
}

/// The value inside `{"type": …, "value": …}`, or any other value as it is.
pub(crate) fn unwrapped(value: Node<'_>) -> Node<'_> {
    let is_wrapped = value.members().map(|(name, _)| name).eq(["type", "value"]);
    if is_wrapped { value.get("value") } else { value }
}

impl State {
    pub(crate) fn from_json(bytes: impl AsRef<[u8]>) -> Result<Self> {
        read::state(text::decode(bytes.as_ref())).map_err(|error| match error.next_step() {
            Some(_) => error,
            None => error.next("make it with: terraform state pull > state.json"),
        })
    }

    /// The state's own JSON, without any log lines that came with it.
    pub(crate) fn json(&self) -> &str {
        &self.json
    }

    /// The managed objects that are not deposed.
    pub(crate) fn live(&self) -> impl Iterator<Item = &StateObject> {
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
