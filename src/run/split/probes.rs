//! The values that are going to cross the cut, as the old code gives them.

use serde_json::{Map, Value, json};

use crate::error::Result;
use crate::plan::Plan;
use crate::refactor::split::{Crossing, Split};
use crate::run::session::Session;
use crate::run::stand_in::Outputs;
use crate::syntax::make::{self, Fragment};
use crate::values::Secrets;
use crate::workdir::Temporary;

const PROBE: &str = "tfmoved_crossing_";

/// Outputs that make the old code give the values which are going to cross. In a list, a null keeps
/// its type.
pub(super) fn add(session: &Session<'_>, split: &Split) -> Result<Temporary> {
    let output = |Crossing { output, value, .. }: &Crossing| {
        make::block(
            "output",
            &[&format!("{PROBE}{output}")],
            [make::argument("value", &make::list([value])), "sensitive = true".into()],
        ) + "\n"
    };
    let outputs: String = split.link.iter().flat_map(|link| &link.values).map(output).collect();
    session.workdir.temporary("".as_ref(), &outputs)
}

/// Whether a provider or a variable has marked any of it, or of what it was made from.
pub(super) fn is_sensitive(crossing: &Crossing, output: &Value, plan: &Plan) -> bool {
    let mut instances = plan.live().filter(|change| {
        change.address.resource().name == crossing.block && change.address.module().is_empty()
    });
    holds_secret(&output["value"], &Secrets::of(plan))
        || instances.any(|change| {
            [change.before_sensitive(), change.after_sensitive()].into_iter().any(|marks| {
                crossing.attribute.as_ref().map_or(marks, |name| marks.get(name)).marks_anything()
            })
        })
}

/// Takes the values out of the plan, where they would pass ids off as secrets. Each has the form of
/// an output in a state.
pub(super) fn take(plan: &mut Plan) -> Map<String, Value> {
    let unwrapped = |(name, list): (String, Value)| {
        let output = json!({ "value": list["value"][0], "type": list["type"][1][0] });
        Some((name.strip_prefix(PROBE)?.to_owned(), output))
    };
    let values = Outputs::known_in(plan).filter_map(unwrapped).collect();
    plan.outputs.retain(|output| !output.name.starts_with(PROBE));
    values
}

/// What stands for an output that is null, unless it is not.
pub(super) fn null_for(output: &Value) -> Option<Fragment> {
    let primitive = output["type"].as_str().filter(|name| *name != "dynamic");
    let typed = primitive.map(|name| make::call(&format!("to{name}"), [&make::null()]));
    output["value"].is_null().then(|| typed.unwrap_or_else(make::null))
}

fn holds_secret(value: &Value, secrets: &Secrets) -> bool {
    match value {
        Value::String(text) => secrets.hides_value(text),
        Value::Array(items) => items.iter().any(|item| holds_secret(item, secrets)),
        Value::Object(members) => members.values().any(|member| holds_secret(member, secrets)),
        _ => false,
    }
}
