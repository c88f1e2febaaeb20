//! Tries `state mv` commands on a private copy of a state.

use foldhash::HashMap;
use serde_json::{Value, json};

use super::Engine;
use crate::address::Address;
use crate::error::{Error, Result};
use crate::state::State;

impl Engine<'_> {
    /// Fails unless the engine takes every step and each object ends where the steps say. With
    /// `into`, the steps lead to another state, which may not exist yet.
    pub(crate) fn rehearse(
        &self,
        state: &State,
        into: Option<Arrival<'_>>,
        steps: &[(&Address, &Address)],
    ) -> Result<()> {
        let _step = self.progress.start("Rehearsing the script on a copy of the state");
        let unwritable =
            |error| Error::new(format!("cannot copy the state for a rehearsal: {error}"));
        let folder = self.workdir.empty_folder()?;
        let copy = |state, name| {
            std::fs::write(folder.path().join(name), understudy(state)?).map_err(unwritable)
        };
        let numbers = |name| -> Result<HashMap<Address, String>> {
            let state =
                State::from_json(std::fs::read(folder.path().join(name)).map_err(unwritable)?)?;
            Ok(state
                .live()
                .map(|object| {
                    (
                        object.address.clone(),
                        object.attributes.node().get("id").scalar().unwrap_or_default().to_owned(),
                    )
                })
                .collect())
        };
        copy(state, "source")?;
        if let Some(Arrival(Some(destination))) = into {
            copy(destination, "destination")?;
        }
        let last = if into.is_some() { "destination" } else { "source" };

        let (mut waiting, mut expected) = (numbers("source")?, HashMap::default());
        for &(from, to) in steps {
            let arguments = [
                "state",
                "mv",
                "-state=source",
                &format!("-state-out={last}"),
                &from.to_string(),
                &to.to_string(),
            ];
            let arguments: Vec<_> =
                arguments.into_iter().filter(|word| *word != "-state-out=source").collect();
            self.succeed(&mut self.offline(&arguments, folder.path())?, "state mv", None)
                .map_err(|error| error.about("rehearsing the script"))?;
            let number = into
                .map_or_else(|| expected.remove(from), |_| None)
                .or_else(|| waiting.remove(from));
            expected.extend(number.map(|number| (to, number)));
        }
        let found = numbers(last)?;
        if expected.iter().any(|(&address, number)| found.get(address) != Some(number)) {
            return Err(Error::new(
                "in the rehearsal, `state mv` left objects at other addresses than planned",
            )
            .next("no script was written; move these objects by hand"));
        }
        Ok(())
    }
}

/// The state of another root module, if it has one.
#[derive(Clone, Copy)]
pub(crate) struct Arrival<'a>(pub Option<&'a State>);

/// The state with a number in place of each object's values, so that no secret is copied.
fn understudy(state: &State) -> Result<String> {
    let mut copy: Value = serde_json::from_str(state.json())
        .map_err(|_| Error::new("cannot copy the state for a rehearsal"))?;
    copy["outputs"] = json!({});
    copy["check_results"] = Value::Null;
    let resources = copy["resources"].as_array_mut().into_iter().flatten();
    let instances =
        resources.filter_map(|resource| resource.get_mut("instances")?.as_array_mut()).flatten();
    for (number, instance) in instances.filter_map(Value::as_object_mut).enumerate() {
        instance.retain(|field, _| {
            ["index_key", "status", "deposed", "schema_version", "provider"]
                .contains(&field.as_str())
        });
        instance.insert("attributes".into(), json!({ "id": number.to_string() }));
    }
    Ok(copy.to_string())
}
