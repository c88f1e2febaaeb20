//! What a plan or a state says of the objects: which there are, and what they hold.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::json::Typing;
use super::value::Value;
use crate::address::{Address, Key, Path, Step};
use crate::json::{Json, Node};
use crate::plan::{Action, Change, Plan};
use crate::state::State;

pub(super) enum ObjectSource<'a> {
    /// With a test for the objects of which what the provider filled in is to count as unknown.
    Plan(&'a Plan, &'a dyn Fn(&Change) -> bool),
    /// Attributes of managed objects stay unknown and name their object, so they can be traced.
    State(&'a State),
}

/// What there is to say of one attribute, or of an object as a whole.
pub(super) enum ObjectReading {
    Known(Value),
    /// It is unknown until the object is applied, or the data source is read.
    Pending,
    NoSuchObject,
}

/// Whether the configuration sets an attribute.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SetBy {
    Configuration,
    Provider,
}

pub(super) struct RecordedObjects<'a> {
    pub source: ObjectSource<'a>,
    /// By the path of a repeated resource or module call, with no key on its last step.
    keys: OnceCell<HashMap<Path, Vec<Key>>>,
    /// Data sources that a plan has read, or every object of a state.
    values: OnceCell<HashMap<&'a Address, &'a Json>>,
}

impl<'a> RecordedObjects<'a> {
    pub(super) fn new(source: ObjectSource<'a>) -> Self {
        Self { source, keys: OnceCell::new(), values: OnceCell::new() }
    }

    /// The keys of a block's instances, sorted.
    pub(super) fn keys(&self, block: &[Step]) -> &[Key] {
        self.keys.get_or_init(|| self.index_keys()).get(block).map_or(&[], Vec::as_slice)
    }

    fn index_keys(&self) -> HashMap<Path, Vec<Key>> {
        let mut addresses: Vec<&Address> = self.values().keys().copied().collect();
        if let ObjectSource::Plan(plan, _) = self.source {
            addresses.extend(plan.changes.iter().filter(|c| c.is_declared()).map(|c| &c.address));
        }
        let mut keys = HashMap::<_, Vec<&Key>>::default();
        for path in addresses.into_iter().map(Address::path) {
            for (depth, step) in path.iter().enumerate() {
                if let Some(key) = &step.key {
                    keys.entry((&path[..depth], &step.name)).or_default().push(key);
                }
            }
        }
        let sorted = keys.into_iter().map(|((module, name), mut keys)| {
            // A plan has them nearly in order, which a stable sort makes use of.
            keys.sort();
            keys.dedup();
            let keys = keys.into_iter().cloned().collect();
            (Path::join(module, &[Step { name: name.clone(), key: None }]), keys)
        });
        sorted.collect()
    }

    fn values(&self) -> &HashMap<&'a Address, &'a Json> {
        self.values.get_or_init(|| match self.source {
            ObjectSource::Plan(plan, _) => {
                plan.data.iter().map(|read| (&read.address, &read.values)).collect()
            }
            ObjectSource::State(state) => {
                let current = state.objects.iter().filter(|object| !object.deposed);
                current.map(|object| (&object.address, &object.attributes)).collect()
            }
        })
    }

    /// One attribute, or with `None` the whole object, whose content is then left unknown.
    pub(super) fn read(
        &self,
        address: &Address,
        attribute: Option<(&str, SetBy)>,
    ) -> ObjectReading {
        let known = |values: Node<'_>| {
            let member = attribute.and_then(|(name, _)| member(values, name));
            let member = member.map(|member| match self.source {
                ObjectSource::Plan(..) => member,
                ObjectSource::State(_) => without_type(member),
            });
            ObjectReading::Known(
                member.map_or_else(Value::unrelated, |node| Value::of_json(node, Typing::Schema)),
            )
        };
        let stored = || self.values().get(address).map(|values| known(values.node()));
        match self.source {
            ObjectSource::State(_) if address.is_managed() => ObjectReading::Pending,
            ObjectSource::State(_) => stored().unwrap_or(ObjectReading::NoSuchObject),
            ObjectSource::Plan(plan, is_open) => match plan.change(address.path()) {
                None if address.is_managed() => ObjectReading::NoSuchObject,
                None => stored().unwrap_or(ObjectReading::Pending),
                Some(change) if address.is_managed() && is_settled(change, attribute, is_open) => {
                    known(change.after())
                }
                Some(_) => ObjectReading::Pending,
            },
        }
    }
}

fn is_settled(
    change: &Change,
    attribute: Option<(&str, SetBy)>,
    is_open: &dyn Fn(&Change) -> bool,
) -> bool {
    let is_open = change.action == Action::Create || is_open(change);
    match attribute {
        None => !is_open && change.action == Action::Keep,
        Some((name, set_by)) => {
            (!is_open || set_by == SetBy::Configuration)
                && !change.after_unknown().get(name).marks_anything()
        }
    }
}

/// Tells a member that is absent from one that is null.
fn member<'j>(object: Node<'j>, name: &str) -> Option<Node<'j>> {
    let value = object.get(name);
    (!value.is_null() || object.members().any(|(own, _)| own == name)).then_some(value)
}

/// A state wraps an attribute that can have any type, as `{"value": …, "type": …}`.
fn without_type(attribute: Node<'_>) -> Node<'_> {
    let is_wrapped = attribute.members().map(|(name, _)| name).eq(["type", "value"]);
    if is_wrapped { attribute.get("value") } else { attribute }
}
