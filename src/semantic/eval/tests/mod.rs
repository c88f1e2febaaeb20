mod differential;
mod expressions;

use std::path::Path as FilePath;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::{Evaluator, Files, Inputs, PLACEHOLDER, Value};
use crate::address::{Key, Name, Path};
use crate::semantic::Config;
use crate::state::State;
use crate::syntax::parse;
use crate::testing::{config, created, plan};

fn value(evaluator: &Evaluator<'_>, text: &str) -> Value {
    evaluator.evaluate(&parse::expression(text).unwrap(), &[])
}

/// `None` unless every part of the value is known.
fn known(evaluator: &Evaluator<'_>, text: &str) -> Option<Json> {
    Some(value(evaluator, text)).filter(Value::is_known).map(|value| value.known_json())
}

fn path(text: &str) -> Path {
    text.parse().unwrap()
}

fn with_child(root: &str, child: &str) -> Config {
    Config::new(config(root).module, vec![(Name::module("child"), Arc::new(config(child)))])
}

struct OneFile(&'static str, &'static str);

impl Files for OneFile {
    fn read(&self, path: &FilePath) -> Option<Vec<u8>> {
        path.ends_with(self.0).then(|| self.1.into())
    }
}

const VARIABLES: &str = r#"
variable "names" {
  type    = list(string)
  default = ["a"]
}
variable "label" { default = "none" }
variable "size" {
  type     = number
  default  = 1
  nullable = false
}
"#;

#[test]
fn later_inputs_win_and_take_the_declared_type() {
    let config = config(VARIABLES);
    let mut inputs = Inputs::default();
    inputs.add_text("names", r#"["from", "flag"]"#);
    inputs.add_text("label", "[not a list]");
    inputs.add_file("a.tfvars".into(), "names = [1, true]\nsize = 5").unwrap();
    inputs.add_file("b.tfvars.json".into(), r#"{"size": null}"#).unwrap();
    let evaluator = Evaluator::new(&config).with_inputs(inputs);
    let all = known(&evaluator, "[var.names, var.label, var.size]");
    assert_eq!(all, Some(json!([["1", "true"], "[not a list]", 1])));
}

#[test]
fn defaults_say_nothing_of_an_unknown_caller() {
    let config = config(VARIABLES);
    assert_eq!(known(&Evaluator::new(&config), "var.names"), Some(json!(["a"])));
    assert_eq!(known(&Evaluator::new(&config).with_inputs(Inputs::unknown()), "var.names"), None);
}

#[test]
fn values_pass_through_module_inputs_and_outputs() {
    let config = with_child(
        "module \"child\" {\n for_each = toset([\"b\", \"a\"])\n rule = { name = each.key }\n}",
        "variable \"rule\" { type = object({ name = string, port = optional(number, 80) }) }\n\
         output \"text\" { value = \"${var.rule.name}:${var.rule.port}\" }",
    );
    let evaluator = Evaluator::new(&config);
    assert_eq!(known(&evaluator, "values(module.child)[*].text"), Some(json!(["a:80", "b:80"])));
    assert_eq!(evaluator.keys(&[], &Name::module("child")), Some(["a", "b"].map(Key::name).into()));
}

#[test]
fn a_file_that_is_not_at_hand_is_unknown_and_not_an_error() {
    let (config, files) = (config(""), OneFile("users.csv", "name\nann\nbo\n"));
    let evaluator = Evaluator::new(&config).with_files(&files);
    let names = known(&evaluator, r#"csvdecode(file("${path.module}/users.csv"))[*].name"#);
    assert_eq!(names, Some(json!(["ann", "bo"])));
    assert_eq!(known(&evaluator, r#"try(file("other.csv"), "")"#), None);
}

#[test]
fn try_does_not_pass_over_what_may_or_may_not_fail() {
    let config = config("");
    let evaluator = Evaluator::new(&config);
    for text in ["try(uuid(), 1)", "try(length([uuid()]), 0)", "can([uuid(), 1][1])"] {
        assert_eq!(known(&evaluator, text), None, "{text}");
    }
    assert_eq!(known(&evaluator, "try({}.a, [][0], 3)"), Some(json!(3)));
}

#[test]
fn values_that_double_again_and_again_are_unknown() {
    for double in ["concat(X, X)", "[X, X]", "flatten([X, X])", r#"["${X[0]}${X[0]}"]"#] {
        let local =
            |n: usize| format!("l{} = {}\n", n + 1, double.replace('X', &format!("local.l{n}")));
        let locals: String = (0..40).map(local).collect();
        let config = config(&format!("locals {{\nl0 = [\"a\"]\n{locals}}}"));
        let evaluator = Evaluator::new(&config);
        assert!(known(&evaluator, "local.l5").is_some(), "{double}");
        assert!(!value(&evaluator, "local.l40").is_known(), "{double}");
    }
}

#[test]
fn circular_references_are_unknown() {
    let config = config("locals {\n a = local.b\n b = [local.a]\n}");
    assert_eq!(known(&Evaluator::new(&config), "local.a"), None);
}

const SERVERS: &str = r#"
data "zones" "all" {}
resource "a_disk" "data" { count = length(data.zones.all.names) }
resource "a_server" "web" {
  count = length(a_disk.data)
  zone  = element(data.zones.all.names, count.index)
  disk  = "disk/${a_disk.data[count.index].id}"
}
"#;

fn state() -> State {
    let disk = |at: u64| json!({ "index_key": at, "attributes": { "id": format!("d-{at}") } });
    let zones = json!({ "attributes": { "names": { "value": ["b", "a"], "type": "any" } } });
    let resources = json!([
        { "mode": "data", "type": "zones", "name": "all", "instances": [zones] },
        { "mode": "managed", "type": "a_disk", "name": "data", "instances": [disk(0), disk(1)] },
    ]);
    let state = json!({ "version": 4, "serial": 1, "resources": resources });
    State::from_json(state.to_string().into_bytes()).unwrap()
}

#[test]
fn a_loop_over_null_has_no_say_in_the_type_of_a_conditional() {
    let config = config("");
    let chosen =
        value(&Evaluator::new(&config), "jsonencode(false ? [for n in null : n] : [0, 1])");
    assert_eq!(chosen.text().as_deref(), Some("[0,1]"));
}

#[test]
fn a_state_gives_the_values_of_data_sources_only() {
    let (config, state) = (config(SERVERS), state());
    let evaluator = Evaluator::of_state(&config, &state);
    let arguments = evaluator.arguments(&path("a_server.web[1]"), &|_| true);
    let texts: Vec<_> = arguments.iter().map(|(_, value)| value.text()).collect();
    assert_eq!(texts, [Some("a".into()), None]);
}

#[test]
fn references_lead_to_single_instances_in_a_state_and_in_a_plan() {
    let (config, state) = (config(SERVERS), state());
    let disks = ["a_disk.data[0]", "a_disk.data[1]"].map(|disk| created(disk, &json!({}), &[]));
    let plan = plan(&disks, &[]);
    for evaluator in
        [Evaluator::of_state(&config, &state), Evaluator::of_plan(&plan, Some(&config), &|_| false)]
    {
        let arguments = evaluator.arguments(&path("a_server.web[1]"), &|name| name == "disk");
        let sources = evaluator.sources(&arguments[0].1);
        assert_eq!(sources.objects, [("a_disk.data[1]".parse().unwrap(), Some("id".into()))]);
        assert_eq!(sources.text, Some(format!("disk/{PLACEHOLDER}")));
    }
}

#[test]
fn says_which_attribute_keeps_the_keys_from_a_plan() {
    let config = with_child(
        "variable \"names\" {}\n\
         resource \"a_disk\" \"data\" {\n count = length(var.names)\n name = var.names[count.index]\n}\n\
         resource \"a_server\" \"web\" { disk_id = a_disk.data[0].id }\n\
         module \"child\" { ids = a_disk.data[*].id }",
        "variable \"ids\" { type = list(string) }\noutput \"ids\" { value = var.ids }",
    );
    let evaluator = Evaluator::new(&config).with_inputs(Inputs::unknown());
    let cause = |text| value(&evaluator, text).awaited_by_keys().map(|awaited| awaited.to_string());
    for awaited in [
        "toset(a_disk.data[*].id)",
        "toset(module.child.ids)",
        "toset([a_server.web.disk_id])",
        "toset(flatten([var.names, [for disk in a_disk.data : \"x-${disk.id}\"]]))",
        "{ for disk in a_disk.data : disk.id => disk.name }",
        "{ for disk in a_disk.data : disk.name => 1 if disk.id != \"\" }",
        "zipmap(a_disk.data[*].id, var.names)",
    ] {
        assert_eq!(cause(awaited).as_deref(), Some("the id of a_disk.data"), "{awaited}");
    }
    for early in [
        "toset(a_disk.data[*].name)",
        "{ for disk in a_disk.data : disk.name => disk.id }",
        "{ for at, id in module.child.ids : at => id }",
        "merge(var.names, { one = a_disk.data[0].id })",
        "toset(keys(zipmap(var.names, a_disk.data[*].id)))",
        "toset(range(length(a_disk.data[*].id)))",
    ] {
        assert_eq!(cause(early), None, "{early}");
    }
    assert!(!value(&evaluator, "a_server.web.size").awaited().unwrap().is_certain());
}

#[test]
fn the_type_of_an_output_converts_its_value() {
    let child = "output \"all\" {\ntype = set(string)\nvalue = [\"web\", \"api\", 1]\n}";
    let config = with_child("module \"child\" {}", child);
    let all = known(&Evaluator::new(&config), "tolist(module.child.all)");
    assert_eq!(all, Some(json!(["1", "api", "web"])));
}

#[test]
fn a_block_that_is_not_enabled_is_null() {
    let root = "variable \"on\" {}\nmodule \"child\" {\nlifecycle {\nenabled = var.on\n}\n}";
    let config = with_child(root, "output \"name\" { value = \"a\" }");
    let name = |on: Option<&str>| {
        let mut inputs = Inputs::unknown();
        on.inspect(|on| inputs.add_text("on", on));
        known(&Evaluator::new(&config).with_inputs(inputs), "try(module.child.name, \"off\")")
    };
    assert_eq!(
        [Some("true"), Some("false"), None].map(name),
        [Some(json!("a")), Some(json!("off")), None]
    );
}

#[test]
fn what_the_model_does_not_know_makes_a_value_unknown() {
    let root = "variable \"v\" {\ndefault = 1\ntransform = 2\n}\nmodule \"child\" {}\n\
                resource \"t\" \"n\" {\ncount = 2\nlifecycle {\nskip = [0]\n}\n}";
    let config = with_child(root, "output \"o\" {\nvalue = 1\nsorted = true\n}");
    let evaluator = Evaluator::new(&config);
    for text in ["var.v", "module.child.o", "length(t.n)"] {
        assert_eq!(known(&evaluator, text), None, "{text}");
    }
    assert_eq!(evaluator.keys(&[], &path("t.n")[0].name), None);
}

#[test]
fn a_legacy_index_belongs_to_each_element_of_a_legacy_splat() {
    let config = config("locals { a = [{ b = [1, 2] }, { b = [3, 4] }] }");
    let both = known(&Evaluator::new(&config), "[local.a.*.b.0, local.a.*.b[0]]");
    assert_eq!(both, Some(json!([[1, 3], [1, 2]])));
}
