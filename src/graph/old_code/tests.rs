use foldhash::HashSet;
use serde_json::{Value, json};

use super::*;
use crate::state::State;
use crate::testing::config;

const CODE: &str = r#"
locals {
  names = ["web", "api"]
  pets  = ["cat", "dog"]
}
resource "t" "server" {
  count = length(local.names)
  name  = "${local.names[count.index]}.Example.com"
  image = "v2"
}
resource "t" "disk" { count = length(local.names) }
resource "t" "bowl" { count = length(local.pets) }
"#;

/// The blocks whose items count, given the attributes of the servers.
fn trusted(code: &str, servers: &[Value]) -> Vec<&'static str> {
    let resource = |name: &str, objects: &[Value]| {
        let instance = |(index, values)| json!({ "index_key": index, "attributes": values });
        let instances: Value = objects.iter().enumerate().map(instance).collect();
        json!({ "mode": "managed", "type": "t", "name": name, "instances": instances })
    };
    let blank = [json!({}), json!({})];
    let resources =
        [resource("server", servers), resource("disk", &blank), resource("bowl", &blank)];
    let state = json!({ "version": 4, "serial": 1, "resources": resources });
    let state = State::from_json(state.to_string().into_bytes()).unwrap();

    let (config, applied) = (config(code), Applied::of_state(&state));
    let evaluator = Evaluator::of_state(&config, &state);
    let stored = serde_json::to_string(&OldCode::read(&config, &evaluator, &applied)).unwrap();
    let fit = serde_json::from_str::<OldCode>(&stored).unwrap().fit(&applied, &HashSet::default());
    let counts = |block: &&str| !fit.items.of(&block.parse::<Path>().unwrap()).items().is_empty();
    ["t.server", "t.disk", "t.bowl"].into_iter().filter(counts).collect()
}

fn named(names: &[&str]) -> Vec<Value> {
    names.iter().map(|name| json!({ "name": name, "image": "v1" })).collect()
}

#[test]
fn what_a_provider_rewrites_or_all_siblings_share_contradicts_nothing() {
    let hashes = ["a".repeat(40), "b".repeat(40)];
    for names in [["web.example.com.", "API.example.com."], [&hashes[0], &hashes[1]], ["", ""]] {
        assert_eq!(trusted(CODE, &named(&names)).len(), 3, "{names:?}");
    }
}

#[test]
fn a_list_that_is_wrong_about_one_block_counts_for_none() {
    for names in [&["api", "web"][..], &["web", "db"], &["web"], &["web", "api", "db"]] {
        assert_eq!(trusted(CODE, &named(names)), ["t.bowl"], "{names:?}");
    }
}

#[test]
fn an_ignored_value_contradicts_only_by_being_a_siblings() {
    let code = CODE.replace("image = \"v2\"", "lifecycle { ignore_changes = [name] }");
    assert_eq!(trusted(&code, &named(&["web", "renamed"])).len(), 3);
    assert_eq!(trusted(&code, &named(&["api", "web"])), ["t.bowl"]);
}
