//! What the unit tests share.

use proptest::test_runner::{Config as Settings, RngSeed};
use serde_json::{Value, json};

use crate::plan::Plan;
use crate::semantic::{Config, Module};
use crate::syntax::File;

/// The same cases in every run.
pub(crate) fn seeded(cases: u32) -> Settings {
    Settings {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Settings::default()
    }
}

pub(crate) fn config(text: &str) -> Config {
    let file = File::parse("main.tf".into(), text.to_owned()).unwrap();
    Config::new(Module::new("".into(), vec![file]), Vec::new())
}

pub(crate) fn deleted(address: &str, before: &Value) -> Value {
    json!({ "address": address, "change": { "actions": ["delete"], "before": before } })
}

/// `id` and the attributes in `unknown` are known only after apply.
pub(crate) fn created(address: &str, after: &Value, unknown: &[&str]) -> Value {
    let unknown: Value =
        unknown.iter().chain(&["id"]).map(|name| ((*name).to_owned(), json!(true))).collect();
    json!({ "address": address, "change": { "actions": ["create"], "after": after, "after_unknown": unknown } })
}

/// `resources` are those of the `configuration` section.
pub(crate) fn plan(changes: &[Value], resources: &[Value]) -> Plan {
    let configuration = json!({ "root_module": { "resources": resources } });
    let json = json!({ "format_version": "1.2", "resource_changes": changes, "configuration": configuration });
    Plan::from_json(json.to_string().into_bytes()).unwrap()
}
