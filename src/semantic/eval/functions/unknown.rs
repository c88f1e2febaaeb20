//! What can be said of a call whose result is unknown.

use crate::semantic::Signature;
use crate::semantic::eval::Evaluator;
use crate::semantic::eval::value::Value;
use crate::semantic::eval::value::unknown::{KnownAfterApply, Unknown};

impl Evaluator<'_> {
    pub(super) fn unknown_result(&self, name: &str, arguments: &[Value]) -> Unknown {
        let derived = self.derived(arguments);
        let result = match rearranged(name, arguments) {
            None => derived,
            Some((shape, awaited)) => {
                let takes_part = matches!(name, "element" | "lookup" | "slice");
                let sources =
                    if takes_part { derived.sources.of_some_part() } else { derived.sources };
                let waits_for = arguments.iter().map(Value::awaited_by_keys).chain([awaited]);
                Unknown::shaped_as(&shape).made_from(sources).after(waits_for)
            }
        };
        let encodes = arguments.first().filter(|_| name == "jsonencode").cloned();
        Unknown { encodes, ..result.typed(Signature::of(name).result_type()) }
    }
}

/// For functions that move items around without looking at them, and so need not wait for them:
/// the shape of the result, and anything inside the arguments that it does have to wait for.
fn rearranged(name: &str, arguments: &[Value]) -> Option<(Value, Option<KnownAfterApply>)> {
    let first = arguments.first()?;
    let items = || arguments.iter().flat_map(Value::sample_items);
    let keyed = |item| Value::object([("".into(), item)]);
    let shape = match name {
        "length" | "keys" => Value::unrelated(),
        "element" | "one" => first.sample_item(),
        "lookup" => first.shape().element(arguments.get(1)?).unwrap_or_else(|| first.sample_item()),
        "slice" | "reverse" | "tolist" | "values" => Value::tuple([first.sample_item()]),
        "concat" | "coalescelist" => Value::tuple([Value::latest(items())]),
        "merge" | "tomap" => {
            let maps = arguments.iter().filter_map(|map| map.shape().to_map().ok());
            Value::object(maps.flat_map(|map| map.entries.clone()))
        }
        "coalesce" => Value::latest(arguments.iter().cloned()),
        "setproduct" => Value::tuple([Value::tuple(arguments.iter().map(Value::sample_item))]),
        "zipmap" => return Some((keyed(arguments.get(1)?.sample_item()), first.awaited())),
        "flatten" => {
            let (mut leaves, mut causes) = (Vec::new(), Vec::new());
            add_leaves(first, &mut leaves, &mut causes);
            return Some((Value::tuple([Value::latest(leaves)]), KnownAfterApply::surest(causes)));
        }
        _ => return None,
    };
    Some((shape, None))
}

fn add_leaves(value: &Value, leaves: &mut Vec<Value>, causes: &mut Vec<Option<KnownAfterApply>>) {
    if let Value::List(list) = value.shape() {
        causes.push(value.awaited_by_keys());
        list.iter().for_each(|item| add_leaves(item, leaves, causes));
    } else {
        leaves.push(value.clone());
    }
}
