//! One module, several roots: every command answers for each of them.

use serde_json::Value;

use crate::support::{ENGINES, NAMES, REPLACING, Root, counted, engines, is_empty, planned};

const COUNTED: &str = r#"variable "names" {
  type = list(string)
}

resource "terraform_data" "web" {
  count = length(var.names)
  input = var.names[count.index]
}
"#;
const ENVIRONMENTS: [(&str, &str); 2] = [("dev", r#"["a", "b"]"#), ("prod", r#"["c", "a", "d"]"#)];
const CONVERT: [&str; 2] = ["convert", "module.db.terraform_data.web"];

/// `envs/dev` and `envs/prod` call `modules/db`, and are applied and committed.
struct Repository {
    top: Root,
    module: Root,
    dev: Root,
    prod: Root,
}

impl Repository {
    fn new(engine: &'static str) -> Self {
        let top = Root::new(engine);
        let module = top.beside("root/modules/db");
        module.write("main.tf", COUNTED);
        let [dev, prod] = ENVIRONMENTS.map(|(name, names)| {
            let root = top.beside(&format!("root/envs/{name}"));
            let call = format!(
                "variable \"token\" {{\n  default = \"\"\n}}\n\n\
                 module \"db\" {{\n  source = \"../../modules/db\"\n  names  = {names}\n}}\n"
            );
            root.write("main.tf", call).tf(&["init"]);
            root.apply();
            root
        });
        top.commit();
        Self { top, module, dev, prod }
    }

    /// As a missing credential does.
    fn keep_prod_from_planning(&self) {
        self.prod.write("token.tf", "variable \"credential\" {}\n");
    }

    fn assert_nothing_changes(&self) {
        for root in [&self.dev, &self.prod] {
            let plan = root.plan(&["-var=token=x"]);
            assert!(is_empty(&plan), "{}", plan["resource_changes"]);
        }
    }
}

fn standings(report: &Value) -> Vec<String> {
    let all = report["environments"].as_array().unwrap().iter();
    let text = |own: &Value, field: &str| own[field].as_str().unwrap().to_owned();
    all.map(|own| format!("{} {}", text(own, "name"), text(own, "standing"))).collect()
}

#[test]
fn convert_in_one_root_gives_each_root_its_own_blocks() {
    for engine in engines() {
        let repository = Repository::new(engine);
        let report = repository.dev.tfmoved(&[&CONVERT[..], &["--format=json"]].concat()).json();
        assert_eq!(standings(&report), ["envs/dev planned", "envs/prod planned"]);
        assert!(!repository.module.has("moved.tf"));
        repository.assert_nothing_changes();
    }
}

#[test]
fn a_root_that_cannot_be_planned_stops_the_change_until_it_is_skipped() {
    let repository = Repository::new("terraform");
    repository.keep_prod_from_planning();
    let before = repository.top.files();
    let refused = repository.dev.tfmoved(&CONVERT).exits(2);
    refused.says("credential").says("dir = \"envs/prod\"").never_says("Safe");
    assert_eq!(repository.top.files(), before);

    let skipped = repository.dev.tfmoved(&[&CONVERT[..], &["--skip=envs/prod"]].concat());
    skipped.exits(0).says("not proved: envs/prod");
    repository.prod.write("token.tf", "");
    repository.assert_nothing_changes();
}

#[test]
fn the_manifest_supplies_what_a_root_lacks() {
    let repository = Repository::new("terraform");
    repository.keep_prod_from_planning();
    let table = "[[environment]]\ndir = \"envs/prod\"\nenv = { TF_VAR_credential = \"x\" }\n";
    repository.top.write("tfmoved.toml", table);
    repository.module.tfmoved(&["convert", "--all"]).exits(0).says("envs/dev and envs/prod");
}

#[test]
fn a_root_that_is_applied_with_other_variables_gets_no_blocks_from_its_defaults() {
    let repository = Repository::new("terraform");
    let code =
        repository.prod.read("main.tf").replace(ENVIRONMENTS[1].1, "split(\",\", var.token)");
    repository.prod.write("main.tf", code.replace("default = \"\"", "default = \"x,y,z\""));
    repository
        .dev
        .tfmoved(&[&CONVERT[..], &["--base=none"]].concat())
        .exits(2)
        .says("other variables");
}

#[test]
fn a_file_of_variables_for_no_known_state_may_be_that_of_another_backend() {
    let root = Root::new("terraform");
    root.write("main.tf", format!("terraform {{\n  backend \"local\" {{}}\n}}\n{COUNTED}"));
    root.write("dev.tfvars", "names = [\"a\"]\n").write("prod.tfvars", "names = [\"b\"]\n");
    root.tf(&["init", "-backend-config=path=../dev.tfstate"]);
    root.tf(&["apply", "-auto-approve", "-var-file=dev.tfvars"]);
    let convert = ["convert", "--all", "--var-file=dev.tfvars"];
    root.tfmoved(&convert).exits(2).says("prod.tfvars may belong to others");
    root.tfmoved(&[&convert[..], &["--skip=.:*"]].concat()).exits(0);
}

#[test]
fn a_rename_goes_into_the_module_and_needs_no_other_plan() {
    let repository = Repository::new("terraform");
    repository.keep_prod_from_planning();
    let ends = ["module.db.terraform_data.web", "module.db.terraform_data.app"];
    let report = repository.dev.tfmoved(&["mv", ends[0], ends[1], "--format=json"]).exits(0).json();
    assert_eq!(standings(&report), ["envs/dev planned", "envs/prod served"]);
    assert!(repository.module.has("moved.tf") && !repository.dev.has("moved.tf"));
    repository.prod.write("token.tf", "");
    repository.assert_nothing_changes();
}

#[test]
fn generate_follows_an_edit_by_hand_into_every_root() {
    let repository = Repository::new("terraform");
    let keyed = COUNTED.replace("count = length", "for_each = toset");
    repository.module.write("main.tf", keyed.replace("var.names[count.index]", "each.key"));
    repository.dev.tfmoved(&["generate"]).exits(0).says("5 moved");
    repository.assert_nothing_changes();
}

#[test]
fn blocks_in_a_module_are_pruned_only_when_every_caller_has_applied_them() {
    let repository = Repository::new("terraform");
    repository.module.write("main.tf", COUNTED.replace("\"web\"", "\"app\""));
    repository.dev.tfmoved(&["generate"]).exits(0);
    assert!(repository.module.has("moved.tf") && !repository.prod.has("moved.tf"));

    repository.dev.apply().tfmoved(&["prune", "--modules"]).exits(0).says("envs/prod");
    assert!(repository.module.has("moved.tf"));
    repository.prod.apply().tfmoved(&["prune"]).exits(0);
    assert!(repository.module.has("moved.tf"));
    repository.prod.tfmoved(&["prune", "--modules"]).exits(0);
    assert!(!repository.module.has("moved.tf"));
}

#[cfg(unix)]
#[test]
fn the_gate_starts_an_engine_only_where_the_change_reaches() {
    let repository = Repository::new("terraform");
    let Repository { top, module, dev, prod } = &repository;
    let log = top.temp_dir().join("folders");
    let engine = top.wrapper(&format!("pwd >>'{}'", log.display()));
    let gate = || {
        let flags = ["--changed", "--base=HEAD", "--format=json", "--engine", &engine];
        top.tfmoved(&[&["verify", "--recursive"], &flags[..]].concat())
    };
    dev.write("new.tf", "resource \"terraform_data\" \"new\" {}\n");
    assert_eq!(standings(&gate().exits(0).json()), ["envs/dev planned"]);
    assert!(!std::fs::read_to_string(log).unwrap().contains("prod"));

    // As on a fresh checkout.
    std::fs::remove_dir_all(prod.dir.join(".terraform")).unwrap();
    module.write("main.tf", COUNTED.replace("length(var.names)", "min(2, length(var.names))"));
    let report = gate().exits(2).says("module.db.terraform_data.web[2]").json();
    assert_eq!(standings(&report), ["envs/dev planned", "envs/prod planned"]);
    assert!(!prod.has(".terraform"));
    assert!(planned(&dev.plan(&[]), "delete").is_empty());
}

#[test]
fn a_batch_is_proved_in_every_root_with_the_blocks_of_each() {
    let repository = Repository::new("terraform");
    let steps = "\u{feff}# From the module's folder.\r\n\
                 tfmoved mv terraform_data.web terraform_data.interim\r\n\
                 mv var.names var.customers\r\n\r\n\
                 convert terraform_data.interim\r\n\
                 mv terraform_data.interim terraform_data.site # at last\r\n";
    let batch = |steps: &str| repository.module.piped("tfmoved", &["batch", "-"], steps.as_bytes());
    let before = repository.top.files();
    batch(&format!("{steps}mv a.b a.c")).exits(2).says("line 7: the configuration has no a.b");
    batch(&format!("{steps}mv a.b --dry-run")).exits(1).says("line 7").says("--dry-run");
    assert_eq!(repository.top.files(), before);

    batch(steps).exits(0).says("5 moved");
    let texts = repository.top.files().into_values().map(String::from_utf8);
    assert!(texts.flatten().all(|text| !text.contains("interim")));
    repository.assert_nothing_changes();
}

#[cfg(unix)]
#[test]
fn a_folder_moves_with_its_files_as_they_are() {
    let repository = Repository::new("terraform");
    let Repository { top, module, dev, prod } = &repository;
    module.write("run", [0x7f, 0xff, 0, b'\n']).run("chmod", &["+x", "run"]).exits(0);
    top.write("Makefile", "docs:\n\tterraform-docs modules/db\n");
    dev.tfmoved(&["mv", "../../modules/db", "../../lib/db"]).exits(0).says("Makefile:2");
    assert!(!top.has("modules") && top.files()["lib/db/run"] == [0x7f, 0xff, 0, b'\n']);
    top.run("test", &["-x", "lib/db/run"]).exits(0);
    prod.tf(&["init"]);
    repository.assert_nothing_changes();
}

#[test]
fn an_output_of_a_root_keeps_its_value_under_the_new_name() {
    for engine in ENGINES {
        let root = Root::applied(
            engine,
            &format!("{}output \"old\" {{\n  value = 1\n}}\n", counted(NAMES, REPLACING)),
        );
        let report =
            root.tfmoved(&["mv", "output.old", "output.new", "--format=json"]).exits(0).json();
        assert_eq!((&report["plans"], &report["pending"]), (&1.into(), &0.into()));
    }
}

#[test]
fn envs_feeds_a_matrix() {
    let top = Root::new("terraform");
    top.write("app/main.tf", "terraform {\n  backend \"local\" {}\n}\nvariable \"size\" {}\n");
    top.write("app/prod.tfbackend", "path = \"prod.tfstate\"\n");
    top.write("app/dev.tfbackend", "path = \"dev.tfstate\"\n");
    top.write("app/prod.tfvars", "size = 1\n").commit();
    let before = top.files();
    let report = top.tfmoved(&["envs", "--format=json"]).exits(0).json();
    let expected = serde_json::json!({
        "name": "app:prod", "dir": "app", "workspace": null,
        "backend": "prod.tfbackend", "var_files": ["prod.tfvars"],
    });
    assert_eq!(report["environments"][1], expected);
    assert!(top.files() == before && !top.has("app/.terraform"));
}

fn tokens(names: &str, repetition: &str) -> String {
    format!(
        "locals {{\n  names = {names}\n}}\n\nresource \"terraform_data\" \"token\" {{\n  {repetition}\n}}\n"
    )
}

const BY_INDEX: &str = "count = length(local.names)\n  triggers_replace = local.names[count.index]";
const BY_KEY: &str = "for_each = toset(local.names)\n  triggers_replace = each.key";

#[test]
fn keys_that_the_code_spells_are_proved_in_each_workspace() {
    let (root, names) =
        (Root::new("terraform"), r#"terraform.workspace == "live" ? ["a", "b"] : ["b", "a"]"#);
    root.write("main.tf", tokens(names, BY_INDEX)).apply().tf(&["workspace", "new", "live"]);
    root.apply().commit();
    root.write("main.tf", tokens(names, BY_KEY));
    root.tfmoved(&["generate"]).exits(2).never_says("needs no plan");
    assert!(!root.has("moved.tf"));
}

#[test]
fn blocks_for_a_fixed_list_are_not_forced_on_a_root_that_is_behind() {
    for earlier in [r#"["a", "b"]"#, r#"["a"]"#] {
        let repository = Repository::new("terraform");
        repository.module.write("tokens.tf", tokens(earlier, BY_INDEX));
        repository.prod.apply();
        repository.module.write("tokens.tf", tokens(r#"["b"]"#, BY_INDEX));
        repository.dev.apply();
        repository.top.commit();
        repository.module.write("tokens.tf", tokens(r#"["b"]"#, BY_KEY));
        repository.dev.tfmoved(&["generate"]).exits(2).says("the roots disagree");
        assert!(!repository.module.has("moved.tf"));
    }
}

#[test]
fn a_block_does_not_switch_off_an_implied_move_in_another_root() {
    for is_state_at_hand in [true, false] {
        let repository = Repository::new("terraform");
        let Repository { module, dev, prod, top } = &repository;
        if !is_state_at_hand {
            prod.write("backend.tf", "terraform {\n  backend \"local\" {\n    path = \"../../../prod.tfstate\"\n  }\n}\n");
            prod.tf(&["init", "-force-copy"]);
        }
        module.write("one.tf", "resource \"terraform_data\" \"one\" {\n  count = 1\n}\n");
        prod.apply();
        top.commit();
        module.write("one.tf", "resource \"terraform_data\" \"one\" {}\n");
        dev.apply();
        top.commit();
        module.tfmoved(&["extract", "terraform_data.one", "--into=module.inner"]).exits(2);
        module.tfmoved(&["mv", "terraform_data.one", "terraform_data.single"]).exits(0);
        repository.assert_nothing_changes();
    }
}

#[test]
fn prune_keeps_a_block_that_one_of_another_root_leads_into() {
    let repository = Repository::new("terraform");
    repository.module.tfmoved(&["convert", "--all"]).exits(0);
    repository.module.tfmoved(&["mv", "terraform_data.web", "terraform_data.app"]).exits(0);
    repository.dev.apply();
    repository.prod.apply();
    repository.dev.tfmoved(&["prune", "--modules"]).exits(0).says("a block of envs/prod");
    repository.top.tfmoved(&["lint", "--recursive"]).exits(0);
    repository.top.tfmoved(&["prune", "--recursive", "--modules"]).exits(0);
    assert!(!repository.module.has("moved.tf"));
}

#[test]
fn a_rename_by_hand_is_planned_where_a_state_is_behind() {
    let block = |name: &str, body: &str| {
        format!("resource \"terraform_data\" \"{name}\" {{\n  {body}\n}}\n")
    };
    let (own, counted) = ("input = \"db\"", "input = \"db\"\n  count = 1");
    for [in_prod, in_dev, renamed] in [
        [block("a", own), block("a", counted), block("b", counted)],
        [block("a", own) + &block("b", "input = 0"), block("a", own), block("b", own)],
    ] {
        let repository = Repository::new("terraform");
        let Repository { module, dev, prod, top } = &repository;
        for (code, root) in [(in_prod, prod), (in_dev, dev)] {
            module.write("more.tf", code);
            root.apply();
            top.commit();
        }
        module.write("more.tf", renamed);
        dev.tfmoved(&["generate"]).exits(2).never_says("needs no plan");
    }
}

#[test]
fn one_roots_block_in_a_module_does_not_clash_with_anothers_own() {
    let repository = Repository::new("terraform");
    let Repository { module, dev, prod, .. } = &repository;
    module.write("main.tf", COUNTED.replace("\"web\"", "\"app\""));
    prod.write("main.tf", prod.read("main.tf").replace("module \"db\"", "module \"data\""));
    dev.tfmoved(&["generate"]).exits(2).says("the roots disagree");
    assert!(!module.has("moved.tf") && !prod.has("moved.tf"));
}
