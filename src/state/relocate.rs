//! A state as it will be after some `state mv` commands.

use foldhash::HashMap;
use indexmap::IndexMap;
use serde_json::value::{RawValue, to_raw_value};

use super::State;
use crate::address::{Address, Key, Path};
use crate::error::{Error, Result};

/// The members of a JSON object, each as it is written, since numbers in a state exceed `f64`.
type RawMembers = IndexMap<String, Box<RawValue>>;

const EMPTY: &str = r#"{"version":4,"serial":1,"resources":[]}"#;

/// Where objects go, by the addresses that they have.
pub(crate) type Destinations = HashMap<Address, Address>;

/// Puts a state together from the objects of others. Deposed objects go along with their instance.
pub(crate) struct Relocation {
    state: RawMembers,
    resources: IndexMap<Path, (RawMembers, Vec<RawMembers>)>,
}

impl Relocation {
    /// Starts with every object of a state, each at its destination if it has one.
    pub(crate) fn of(state: Option<&State>, destinations: &Destinations) -> Result<Self> {
        let members = serde_json::from_str(state.map_or(EMPTY, State::json)).map_err(failed)?;
        let mut relocation = Self { state: members, resources: IndexMap::new() };
        if let Some(state) = state {
            let place = |address| Some(destinations.get(address).unwrap_or(address));
            relocation.add(state, place).map_err(failed)?;
        }
        Ok(relocation)
    }

    /// Adds those objects of another state that have a destination.
    pub(crate) fn bring(&mut self, other: &State, destinations: &Destinations) -> Result<()> {
        self.add(other, |address| destinations.get(address)).map_err(failed)
    }

    fn add<'a>(
        &mut self,
        source: &'a State,
        place: impl Fn(&'a Address) -> Option<&'a Address>,
    ) -> serde_json::Result<()> {
        // The objects were read in the order in which they are written.
        let mut places = source.objects.iter().map(|object| place(&object.address));
        for mut resource in take_list(&mut serde_json::from_str(source.json())?, "resources")? {
            let instances = take_list(&mut resource, "instances")?;
            for (mut instance, address) in instances.into_iter().zip(&mut places) {
                let Some(address) = address else { continue };
                set_key(&mut instance, address.key())?;
                let entry = self.resources.entry(address.path().with_key(None));
                entry.or_insert_with(|| (resource.clone(), Vec::new())).1.push(instance);
            }
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<State> {
        State::from_json(self.into_json().map_err(failed)?)
    }

    fn into_json(mut self) -> serde_json::Result<Vec<u8>> {
        let mut resources = Vec::new();
        for (path, (mut resource, instances)) in self.resources {
            set_name(&mut resource, &path)?;
            resource.insert("instances".into(), to_raw_value(&instances)?);
            resources.push(resource);
        }
        self.state.insert("resources".into(), to_raw_value(&resources)?);
        serde_json::to_vec(&self.state)
    }
}

/// The cause is left out, since it may quote a value.
fn failed(_: serde_json::Error) -> Error {
    Error::new("the state cannot be copied")
}

fn take_list(members: &mut RawMembers, name: &str) -> serde_json::Result<Vec<RawMembers>> {
    members.shift_remove(name).map_or(Ok(Vec::new()), |list| serde_json::from_str(list.get()))
}

fn set_key(instance: &mut RawMembers, key: Option<&Key>) -> serde_json::Result<()> {
    instance.shift_remove("index_key");
    if let Some(key) = key {
        let raw = key.index().map_or_else(|| to_raw_value(&key.text()), |at| to_raw_value(&at))?;
        instance.insert("index_key".into(), raw);
    }
    Ok(())
}

fn set_name(resource: &mut RawMembers, path: &Path) -> serde_json::Result<()> {
    let Some((last, module)) = path.split_last() else { return Ok(()) };
    resource.insert("module".into(), to_raw_value(&Path::from(module).to_string())?);
    resource.insert("name".into(), to_raw_value(&*last.name.label)?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_keep_their_values_at_their_new_addresses() {
        let json = r#"{"version":4,"serial":1,"resources":[{"mode":"managed","type":"t","name":"a",
            "instances":[{"index_key":0,"attributes":{"id":12345678901234567890123}},
                {"index_key":1,"attributes":{"id":1}},
                {"index_key":1,"deposed":"00ff","attributes":{"id":2}},
                {"index_key":2,"attributes":{"id":3}}]}]}"#;
        let moves = [("t.a[0]", r#"module.m["x.y"].t.b"#), ("t.a[1]", "t.a[0]")];
        let moves = moves.map(|(from, to)| (from.parse().unwrap(), to.parse().unwrap()));
        let state = State::from_json(json).unwrap();
        let moves = moves.into_iter().collect();
        let state = Relocation::of(Some(&state), &moves).unwrap().finish().unwrap();
        let shown = |object: &crate::state::StateObject| {
            format!("{} {}", object.address, object.attributes.node().get("id").scalar().unwrap())
        };
        assert_eq!(
            state.objects.iter().map(shown).collect::<Vec<_>>(),
            [r#"module.m["x.y"].t.b 12345678901234567890123"#, "t.a[0] 1", "t.a[0] 2", "t.a[2] 3"]
        );
    }
}
