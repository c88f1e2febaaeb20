//! `split`, through the applies of both roots.

use crate::providers::Moto;
use crate::support::{ENGINES, Root, is_empty, planned};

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

#[test]
fn each_backend_is_split_into_its_namesake() {
    for flags in [&[][..], &["--script=split.sh"]] {
        let top = Root::new("terraform");
        let (app, network) = (top.beside("root/app"), top.beside("root/network"));
        app.write("main.tf", SERVERS)
            .write("backend.tf", "terraform {\n  backend \"local\" {}\n}\n");
        let select = |root: &Root, name: &str| {
            root.tf(&["init", "-reconfigure", &format!("-backend-config={name}.tfbackend")]);
            format!("-var-file={name}.tfvars")
        };
        let before = ["dev", "prod"].map(|name| {
            app.write(
                &format!("{name}.tfbackend"),
                format!("path = \"../states/{name}/app.tfstate\"\n"),
            );
            app.write(&format!("{name}.tfvars"), "zones = [\"a\"]\n");
            app.tf(&["apply", "-auto-approve", &select(&app, name)]);
            (name, ids(&[&app]))
        });
        top.commit();
        let split = [&["split", "terraform_data.subnet", "--into=../network"], flags].concat();
        app.tfmoved(&split).exits(if flags.is_empty() { 0 } else { 2 }).says("2 moved");
        assert!(!top.has("states/dev/network.tfstate"));
        if !flags.is_empty() {
            app.run("sh", &["split.sh"]).exits(0);
        }
        for (name, before) in before {
            for root in [&network, &app] {
                let file = select(root, name);
                let plan = root.plan(&[&file]);
                assert!(planned(&plan, "create").is_empty() && planned(&plan, "delete").is_empty());
                root.tf(&["apply", "tfplan"]);
            }
            assert_eq!(ids(&[&app, &network]), before);
        }
        top.tfmoved(&["verify", "--recursive", "--allow-destroy=terraform_data.subnet*"])
            .exits(0)
            .says("network:prod");
    }
}

#[test]
fn a_value_crosses_with_its_type_and_may_be_null() {
    let top = Root::new("terraform");
    let (app, network) = (top.beside("root/app"), top.beside("root/network"));
    let code = r#"module "zones" {
  source = "./zones"
}

resource "terraform_data" "server" {
  for_each = module.zones.names
  input    = [module.zones.spare]
}
"#;
    let zones = "resource \"terraform_data\" \"this\" {}\n\
                 output \"names\" { value = toset([\"a\"]) }\noutput \"spare\" { value = null }\n";
    app.write("main.tf", code).write("zones/main.tf", zones).apply();
    top.commit();
    app.tfmoved(&["split", "module.zones", "--into=../network"]).exits(0);
    apply_in_order(&[&network, &app]);
    assert!(is_empty(&app.plan(&[])));
}

const ON_S3: &str = r#"terraform {
  backend "s3" {
    bucket                      = "states"
    key                         = "shop/app.tfstate"
    region                      = "us-east-1"
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
  }
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_security_group" "web" {
  name   = "web"
  vpc_id = aws_vpc.main.id
}
"#;

#[test]
fn a_root_on_s3_is_split_and_its_proof_writes_no_state() {
    let top = Root::with_providers("terraform");
    let mut app = top.beside("root/app");
    let _moto = Moto::serve(&mut app);
    let request = |method: &str| {
        let script = "import os, sys, urllib.request as web; \
                      print(web.urlopen(web.Request(os.environ['AWS_ENDPOINT_URL'] + '/states', method=sys.argv[1])).read())";
        app.run("python3", &["-c", script, method]).exits(0).stdout
    };
    request("PUT");
    app.write("main.tf", ON_S3).apply();
    top.commit();
    let (before, objects) = (ids(&[&app]), request("GET"));

    let split = ["split", "aws_vpc.main", "--into=../network"];
    let taken = [&split[..], &["--backend-config=key=shop/app.tfstate"]].concat();
    app.tfmoved(&taken).exits(2).says("would get the state of app");
    app.tfmoved(&split).exits(0).says("apply network first");
    assert_eq!(request("GET"), objects);
    let network = app.beside("root/network");
    apply_in_order(&[&network, &app]);
    assert!(request("GET").contains("<Key>shop/network.tfstate</Key>"));
    assert_eq!(ids(&[&app, &network]), before);
    assert!(is_empty(&app.plan(&[])));
}

const NETWORK: &str = r#"resource "terraform_data" "vpc" {}

output "vpc_id" {
  value = terraform_data.vpc.id
}
"#;

/// `app` reads the state of `network`. Both are applied.
fn reader_and_network() -> (Root, Root) {
    let top = Root::new("terraform");
    let (app, network) = (top.beside("root/app"), top.beside("root/network"));
    network.write("main.tf", NETWORK).apply();
    let reader = r#"data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "../network/terraform.tfstate" }
}

resource "terraform_data" "server" {
  input = data.terraform_remote_state.network.outputs.vpc_id
}
"#;
    app.write("main.tf", reader).apply();
    top.commit();
    (app, network)
}

#[test]
fn a_reader_joins_the_root_that_it_reads() {
    let (app, network) = reader_and_network();
    let before = ids(&[&app, &network]);
    app.tfmoved(&["split", "terraform_data.server", "--into=../network"]).exits(0);
    apply_in_order(&[&network, &app]);
    assert_eq!(ids(&[&network]), before);
    assert!(!network.read("main.tf").contains("terraform_remote_state"));
}

#[test]
fn a_join_leaves_no_read_of_an_output_that_is_gone() {
    let (app, network) = reader_and_network();
    let all = "data.terraform_remote_state.network.outputs";
    let code = app.read("main.tf").replace(all, "local.net");
    app.write("main.tf", format!("{code}\nlocals {{\n  net = {all}\n}}\n"));
    network.tfmoved(&["split", "terraform_data.vpc", "--into=../app"]).exits(0);
    apply_in_order(&[&app, &network]);
    assert!(is_empty(&app.plan(&[])) && !app.read("main.tf").contains("local.net.vpc_id"));
}

#[test]
fn a_counted_reader_is_not_left_to_wait_for_itself() {
    let (app, network) = reader_and_network();
    let code = app.read("main.tf").replace("network.outputs", "network[0].outputs");
    app.write("main.tf", code.replace("  backend", "  count = 1\n  backend")).apply();
    network.tfmoved(&["split", "terraform_data.vpc", "--into=../app"]).exits(2).says("vpc_id");
}

#[test]
fn a_secret_in_a_variable_file_is_neither_shown_nor_left_for_git() {
    let (app, network) = app_and_network("terraform");
    let code = "variable \"pw\" {\n  sensitive = true\n}\n\nresource \"terraform_data\" \"db\" {\n  input = var.pw\n}\n";
    app.write("db.tf", code).write("terraform.tfvars", "pw = \"HUNTER2\"\n");
    app.write(".gitignore", "terraform.tfvars\n").apply();
    let split = ["split", "terraform_data.db", "--into=../network"];
    app.tfmoved(&[&split[..], &["--dry-run"]].concat()).exits(0).never_says("HUNTER2");
    app.tfmoved(&split).exits(0).never_says("HUNTER2");
    assert!(network.read("terraform.tfvars").contains("HUNTER2"));
    network.run("git", &["check-ignore", "terraform.tfvars"]).exits(0);
}

#[test]
fn paths_keep_their_meaning_however_they_are_built() {
    let (app, network) = app_and_network("terraform");
    let code = r#"variable "name" {
  default = "x"
}

resource "terraform_data" "script" {
  input = [file("${path.module}/${var.name}"), file(var.name)]

  provisioner "local-exec" {
    when    = destroy
    command = "cat x"
  }
}
"#;
    app.write("x", "text").write("script.tf", code).apply();
    app.tfmoved(&["split", "terraform_data.script", "--into=../network"]).exits(0);
    apply_in_order(&[&network, &app]);
    assert!(network.tf(&["destroy", "-auto-approve", "-no-color"]).contains("(local-exec): text"));
}
