//! Objects that go to another root module by `removed` and `import`, and `verify --also`.

use serde_json::Value;

use crate::imports::id_of;
use crate::support::{ENGINES, NAMES, Root, engines, keyed, planned};

const ALSO: [&str; 4] = ["--also", "../new", "--format", "json"];

fn run(root: &Root, command: &str, status: i32) -> Value {
    root.tfmoved(&[&[command], &ALSO[..]].concat()).exits(status).json()
}

fn paste_proposals(report: &Value, roots: [&Root; 2]) {
    for (root, proposal) in roots.into_iter().zip(report["proposals"].as_array().unwrap()) {
        root.write("proposed.tf", proposal["blocks"].as_str().unwrap());
    }
}

fn codes(diagnostics: &Value) -> Vec<&str> {
    diagnostics.as_array().into_iter().flatten().map(|it| it["code"].as_str().unwrap()).collect()
}

#[test]
fn a_split_by_blocks_is_green_at_every_step() {
    for engine in engines() {
        let old = Root::applied(engine, &keyed(NAMES, "input"));
        let new = old.beside("new");
        old.tfmoved(&["snapshot"]).exits(0);
        old.write("main.tf", keyed(r#"["c", "b"]"#, "input"));
        new.write("main.tf", keyed(r#"["a"]"#, "input"));
        run(&old, "verify", 2);

        let report = run(&old, "generate", 2);
        assert!(codes(&report["notes"]).contains(&"apply-order"));
        paste_proposals(&report, [&old, &new]);
        run(&old, "generate", 0);
        old.tfmoved(&["verify"]).exits(2);
        assert_eq!(codes(&run(&old, "verify", 0)["results"][0]["notes"]), ["apply-order"]);
        for root in [&new, &old] {
            root.apply();
            assert!(codes(&run(&old, "verify", 0)["results"][0]["notes"]).is_empty());
        }

        new.write("proposed.tf", "").write("main.tf", keyed("[]", "input"));
        assert!(codes(&run(&old, "verify", 2)["results"][0]["findings"]).contains(&"other-root"));
    }
}

#[test]
fn an_import_of_another_object_is_no_arrival() {
    let old = Root::applied("terraform", &keyed(r#"["a", "b"]"#, "input"));
    let new = old.beside("new");
    let id = id_of(&old, "terraform_data.web[\"a\"]");
    old.write("main.tf", keyed(r#"["b"]"#, "input"));
    new.write("main.tf", keyed(r#"["a"]"#, "input"));
    paste_proposals(&run(&old, "generate", 2), [&old, &new]);
    new.write("proposed.tf", new.read("proposed.tf").replace(&id, "another"));
    assert_eq!(codes(&run(&old, "verify", 2)["results"][0]["findings"]), ["forgotten"]);
}

#[test]
fn each_id_is_found_by_trial_and_a_password_is_left_to_the_script() {
    let code = r#"resource "random_password" "db" {
  length = 24
}
resource "random_integer" "port" {
  min = 20000
  max = 29999
}
resource "terraform_data" "job" {
  triggers_replace = "nightly"
}
"#;
    let stays = "resource \"terraform_data\" \"stays\" {}\n";
    let old = Root::with_providers("terraform");
    old.write("main.tf", format!("{code}{stays}")).apply();
    let (new, port) = (old.beside("new"), id_of(&old, "random_integer.port"));
    old.write("main.tf", stays);
    new.write("main.tf", code);

    let report = run(&old, "generate", 2);
    let imports =
        format!("import {{\n  to = random_integer.port\n  id = \"{port},20000,29999\"\n}}\n");
    assert_eq!(report["proposals"][1]["blocks"], imports);
    let findings = report["findings"].as_array().unwrap().iter();
    let mut refused: Vec<_> = findings
        .filter(|finding| finding["code"] == "not-importable")
        .inspect(|finding| assert!(finding["help"].as_str().unwrap().contains("--script")))
        .map(|finding| finding["address"].as_str().unwrap())
        .collect();
    refused.sort_unstable();
    assert_eq!(refused, ["random_password.db", "terraform_data.job"]);
}

const SERVERS: &str = r#"variable "zones" {
  default = ["a", "b"]
}

resource "terraform_data" "subnet" {
  for_each = toset(var.zones)
  input    = each.key
}

resource "terraform_data" "server" {
  input = terraform_data.subnet["a"].id
}
"#;

/// An applied root in a repository, with the folder beside it.
fn app_and_network(engine: &'static str) -> (Root, Root) {
    let top = Root::new(engine);
    let (app, network) = (top.beside("root/app"), top.beside("root/network"));
    app.write("main.tf", SERVERS).apply();
    top.commit();
    (app, network)
}

/// Applies each in turn, and no plan may create or destroy.
fn apply_in_order(roots: &[&Root]) {
    for root in roots {
        root.tf(&["init"]);
        let plan = root.plan(&[]);
        assert!(planned(&plan, "create").is_empty() && planned(&plan, "delete").is_empty());
        root.apply();
    }
}

fn ids(roots: &[&Root]) -> Vec<String> {
    let states = roots.iter().map(|root| root.tf(&["state", "pull"]));
    let states: Vec<serde_json::Value> =
        states.map(|json| serde_json::from_str(&json).unwrap()).collect();
    let resources = states.iter().flat_map(|state| state["resources"].as_array().unwrap());
    let objects = resources
        .filter(|it| it["mode"] == "managed")
        .flat_map(|it| it["instances"].as_array().unwrap());
    let mut ids: Vec<_> = objects.map(|object| object["attributes"]["id"].to_string()).collect();
    ids.sort();
    ids
}

#[test]
fn a_root_is_split_and_joined_again_with_the_same_objects() {
    for engine in ENGINES {
        let (app, network) = app_and_network(engine);
        let before = ids(&[&app]);
        app.tfmoved(&["split", "terraform_data.subnet", "--into=../network"])
            .exits(0)
            .says("apply network first");
        assert!(!network.has("terraform.tfstate") && !network.has(".terraform"));
        apply_in_order(&[&network, &app]);
        assert_eq!(ids(&[&app, &network]), before);

        app.tfmoved(&["prune", "--imports"]).exits(0);
        network.tfmoved(&["prune", "--imports"]).exits(0);
        network.tfmoved(&["split", "terraform_data.subnet", "--into=../app"]).exits(0);
        apply_in_order(&[&app, &network]);
        assert_eq!(ids(&[&app]), before);
        assert!(app.read("main.tf").contains(r#"terraform_data.subnet["a"].id"#));
    }
}

#[test]
fn a_new_root_that_reads_the_old_one_gets_its_outputs_first() {
    let (app, servers) = app_and_network("terraform");
    let before = ids(&[&app]);
    app.tfmoved(&["split", "terraform_data.server", "--into=../network"])
        .exits(0)
        .says("-refresh-only");
    app.tf(&["apply", "-refresh-only", "-auto-approve"]);
    assert_eq!(ids(&[&app]), before);
    apply_in_order(&[&servers, &app]);
    assert_eq!(ids(&[&app, &servers]), before);
}

#[test]
fn each_workspace_is_split_into_its_namesake() {
    for flags in [&[][..], &["--script=split.sh"]] {
        let (mut app, mut network) = app_and_network("terraform");
        app.tf(&["workspace", "new", "live"]);
        let before = ids(&[app.apply()]);
        app.tf(&["workspace", "select", "default"]);
        let split = [&["split", "terraform_data.subnet", "--into=../network"], flags].concat();
        app.tfmoved(&split).exits(if flags.is_empty() { 0 } else { 2 }).says("4 moved");
        if !flags.is_empty() {
            app.run("sh", &["split.sh"]).exits(0);
        }
        for root in [&mut app, &mut network] {
            root.env.push(("TF_WORKSPACE", "live".into()));
        }
        apply_in_order(&[&network, &app]);
        assert_eq!(ids(&[&app, &network]), before);
    }
}
