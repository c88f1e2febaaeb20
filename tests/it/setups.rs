//! Variables, backends, Terragrunt, new roots, and engines that die or will not stop.

use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::{
    NAMES, REPLACING, RIGHT, Root, Run, blocks, counted, engines, keyed, planned, refactored,
};

/// The codes of the findings in a report, wherever they stand.
fn codes(report: &Value) -> Vec<&str> {
    let parts = report["results"].as_array().map_or(std::slice::from_ref(report), Vec::as_slice);
    let findings = parts.iter().flat_map(|part| part["findings"].as_array().unwrap());
    findings.map(|finding| finding["code"].as_str().unwrap()).collect()
}

const ENCRYPTED: &str = r#"variable "passphrase" {}
terraform {
  encryption {
    key_provider "pbkdf2" "k" {
      passphrase = var.passphrase
      iterations = 200000
      hash_function = "sha256"
    }
    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
    state { method = method.aes_gcm.m }
    plan { method = method.aes_gcm.m }
  }
}
"#;

#[test]
fn a_passphrase_reaches_every_call_from_every_source_and_stays_out_of_a_script() {
    const VARIABLE: &str = "passphrase=a-long-test-phrase";
    let mut root = Root::new("tofu");
    root.write("main.tf", counted(NAMES, REPLACING)).write("encryption.tf", ENCRYPTED);
    root.write("secret.tfvars", "passphrase = \"a-long-test-phrase\"\n");
    root.tf(&["apply", "-auto-approve", "-var", VARIABLE]);
    root.tfmoved(&["snapshot", "--", "-var", VARIABLE]).exits(0);
    root.tf(&["plan", "-out=tfplan", "-var", VARIABLE]);
    root.tfmoved(&["verify", "--plan", "tfplan", "--var", VARIABLE]).exits(0);

    root.write("main.tf", counted(r#"["c", "b"]"#, REPLACING));
    root.tfmoved(&["generate", "--script", "moves.sh", "--var", VARIABLE]).exits(2);
    assert!(!root.read("moves.sh").contains("a-long"));
    root.run("sh", &["moves.sh"]).exits(1).says("TF_VAR_passphrase");
    root.tfmoved(&["generate", "--script", "moves.sh", "--var-file", "secret.tfvars"]).exits(2);
    root.run("sh", &["moves.sh"]).exits(0);
    root.env.push(("TF_CLI_ARGS_plan", "-var-file secret.tfvars".into()));
    root.tfmoved(&["verify", "--allow-destroy", "terraform_data.web[1]"]).exits(0);
}

/// Terraform allows that from 1.15 on.
#[test]
fn a_variable_in_a_module_source_works_on_a_fresh_checkout() {
    for (engine, setting) in [("terraform", "const = true"), ("tofu", "")] {
        let root = Root::new(engine);
        let call = "module \"app\" { source = \"./${var.size}\" }";
        root.write("main.tf", format!("variable \"size\" {{ {setting} }}\n{call}\n"));
        root.write("small/main.tf", counted(NAMES, REPLACING));
        root.tf(&["init", "-var=size=small"]);
        root.tf(&["apply", "-auto-approve", "-var=size=small"]);
        std::fs::remove_dir_all(root.dir.join(".terraform")).unwrap();
        root.write("small/main.tf", keyed(NAMES, REPLACING));
        let report = root.tfmoved(&["generate", "--var", "size=small", "--format", "json"]);
        assert_eq!(report.exits(0).json()["summary"]["moved"], 3);
    }
}

/// Releases of Terraform before 1.15 take variables only on `init` and `plan`.
#[test]
fn a_call_that_refuses_variables_is_made_without_them() {
    let root = refactored("terraform");
    let engine = root.wrapper(
        r#"case "$1 $*" in plan*) ;; *-var=*) echo "flag provided but not defined: -var" >&2; exit 1 ;; esac"#,
    );
    root.write("site.tf", "variable \"site\" {}\n");
    root.tfmoved(&["generate", "--engine", &engine, "--var", "site=dublin"]).exits(0);
}

#[test]
fn backends_are_treated_like_workspaces_and_leave_the_users_own_alone() {
    const BOTH: [&str; 4] =
        ["--backend", "dev=dev.hcl,dev.tfvars", "--backend", "prod=path=prod.tfstate,prod.tfvars"];
    for engine in engines() {
        let root = Root::new(engine);
        root.write("backend.tf", "terraform {\n  backend \"local\" {}\n}\n");
        root.write("main.tf", counted("[]", REPLACING));
        for (name, names) in [("dev", NAMES), ("prod", r#"["c", "b"]"#)] {
            root.write(&format!("{name}.hcl"), format!("path = \"{name}.tfstate\"\n"));
            root.write(&format!("{name}.tfvars"), format!("names = {names}\n"));
            root.tf(&["init", "-reconfigure", &format!("-backend-config={name}.hcl")]);
            root.tf(&["apply", "-auto-approve", &format!("-var-file={name}.tfvars")]);
        }
        let own = root.read(".terraform/terraform.tfstate");
        let both = |arguments: &[&str]| root.tfmoved(&[arguments, &BOTH].concat());
        both(&["snapshot", "--name", "s"]).exits(0);
        root.write("main.tf", keyed("[]", REPLACING));
        both(&["generate", "--script", "moves.sh"]).exits(2);
        assert_eq!(root.read("moved.tf"), blocks(&[RIGHT[0], RIGHT[2]]));
        root.run("sh", &["moves.sh"]).exits(0);
        let report = both(&["verify", "--strict", "--format", "json"]).exits(0).json();
        let snapshots = [0, 1].map(|at| report["results"][at]["snapshot"].as_str());
        assert_eq!(snapshots, [Some("s.dev"), Some("s.prod")]);
        assert_eq!(root.read(".terraform/terraform.tfstate"), own);
        root.tfmoved(&["verify", "--backend", "dev=missing.hcl"]).exits(1).says("missing.hcl");
    }
}

#[test]
fn a_new_root_passes_only_when_allowed_and_when_nothing_says_that_it_had_objects() {
    let root = Root::new("terraform");
    let verify = |arguments: &[&str]| {
        root.tfmoved(&[&["verify", "--allow-empty", "--format", "json"], arguments].concat())
    };
    // A module's own blocks say nothing about this caller.
    let module = format!("resource \"terraform_data\" \"b\" {{}}\n{}", blocks(&[("a", "b")]));
    root.write("m/main.tf", module).write("main.tf", "module \"m\" { source = \"./m\" }\n");
    root.tfmoved(&["verify"]).exits(1);
    verify(&[]).exits(0);
    root.tfmoved(&["generate", "--check", "--allow-empty"]).exits(0);
    root.plan(&[]);
    verify(&["--plan", "plan.json"]).exits(0);

    root.write("moved.tf", "moved {\n  from = module.old\n  to = module.m\n}\n");
    assert_eq!(codes(&verify(&["--plan", "plan.json"]).exits(2).json()), ["no-state"]);
    root.tfmoved(&["generate", "--allow-empty"]).exits(1);
    root.write("moved.tf", "").apply().tfmoved(&["snapshot"]).exits(0);
    std::fs::remove_file(root.dir.join("terraform.tfstate")).unwrap();
    verify(&[]).exits(2);
    root.tfmoved(&["generate", "--allow-empty"]).exits(1);
}

#[test]
fn objects_migrate_to_a_provider_with_for_each_and_between_its_keys() {
    let server = |name: &str, more: &str, provider: &str, site: &str| {
        format!(
            "resource \"terraform_data\" \"{name}\" {{\n{more}\nprovider = terraform.{provider}\ninput = {site}\n}}\n"
        )
    };
    let aliased = [("a", "\"dublin\""), ("b", "\"tokyo\"")].map(|(name, site)| {
        format!("provider \"terraform\" {{ alias = \"{name}\" }}\n") + &server(name, "", name, site)
    });
    let keyed = |sites: &str| {
        format!(
            "locals {{ sites = {sites} }}\nprovider \"terraform\" {{\nalias = \"site\"\nfor_each = local.sites\n}}\n"
        ) + &server("all", "for_each = merge(local.sites)", "site[each.key]", "each.value")
    };
    let root = Root::applied("tofu", &aliased.concat());
    let steps: [(_, &[_]); 2] = [
        (r#"{ a = "dublin", b = "tokyo" }"#, &["generate"]),
        (
            r#"{ eu = "dublin", b = "tokyo" }"#,
            &["generate", "--pair", r#"terraform_data.all["a"]=terraform_data.all["eu"]"#],
        ),
    ];
    for (sites, command) in steps {
        root.write("main.tf", keyed(sites)).tfmoved(command).exits(0);
        assert!(planned(&root.plan(&[]), "delete").is_empty());
        root.apply();
    }
}

const LOCAL_STATE: &str = r#"remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_env("HOME")}/unit.tfstate" }
}
"#;

#[test]
fn terragrunt_is_checked_in_its_selected_workspace_whatever_it_adds_to_the_plan() {
    let root = Root::new("terragrunt");
    let code = "resource \"terraform_data\" \"db\" {\n  count = terraform.workspace == \"prod\" ? 1 : 0\n}\n";
    let unit = r#"terraform {
  source = "../source"
  extra_arguments "ci" {
    commands  = ["plan"]
    arguments = ["-detailed-exitcode"]
  }
}
"#;
    root.write("../source/main.tf", code).write("terragrunt.hcl", unit);
    root.tf(&["run", "--", "workspace", "new", "prod"]);
    root.tf(&["apply", "-auto-approve"]);
    root.write("../source/main.tf", code.replace("\"db\"", "\"database\""));
    let report = root.tfmoved(&["verify", "--format", "json"]).exits(2).json();
    assert_eq!(
        (codes(&report), &report["results"][0]["workspace"]),
        (vec!["destroyed"], &"prod".into())
    );
    // A relative path would lie in the cache.
    let saved = root.dir.join("tfplan").into_os_string().into_string().unwrap();
    root.run("terragrunt", &["plan", &format!("-out={saved}")]).exits(2);
    root.write("plan.json", root.tf(&["show", "-json", &saved]));
    let report = root.tfmoved(&["verify", "--plan", "plan.json", "--format", "json"]).json();
    assert_eq!(report["results"][0]["workspace"], "prod");
}

#[test]
fn blocks_for_a_unit_of_a_stack_are_safe_only_in_its_source() {
    let stack = Root::new("terragrunt");
    let unit = stack.beside("root/.terragrunt-stack/app");
    let regenerate = || ["clean", "generate"].map(|step| stack.tf(&["stack", step]));
    stack.write(
        "terragrunt.stack.hcl",
        "unit \"app\" {\n  source = \"../unit\"\n  path = \"app\"\n}\n",
    );
    stack
        .write("../unit/terragrunt.hcl", LOCAL_STATE)
        .write("../unit/main.tf", counted(NAMES, REPLACING));
    regenerate();
    unit.tf(&["apply", "-auto-approve"]);
    unit.tfmoved(&["snapshot", "--name", "s"]).exits(0);
    stack.write("../unit/main.tf", keyed(NAMES, REPLACING));
    regenerate();

    let report = unit.tfmoved(&["generate", "--format", "json"]).exits(2).json();
    assert_eq!((codes(&report), unit.has("moved.tf")), (vec!["generated-unit"], false));
    assert_eq!(report["proposals"][0]["dir"], "../../../unit");
    unit.write("moved.tf", report["proposals"][0]["blocks"].as_str().unwrap());
    assert_eq!(codes(&unit.tfmoved(&["verify", "--format", "json"]).json()), ["generated-unit"]);

    stack.write("../unit/moved.tf", unit.read("moved.tf"));
    regenerate();
    let report = unit.tfmoved(&["verify", "--format", "json"]).exits(0).json();
    assert_eq!(report["results"][0]["snapshot"], "s");
}

#[test]
fn blocks_in_a_generated_unit_are_lost_if_its_remote_source_lacks_them() {
    let stack = Root::new("terragrunt");
    let (unit, source) = (stack.beside("root/.terragrunt-stack/app"), stack.beside("source"));
    let url = format!("git::file://{}//unit", source.dir.display());
    stack.write(
        "terragrunt.stack.hcl",
        format!("unit \"app\" {{\n  source = \"{url}\"\n  path = \"app\"\n}}\n"),
    );
    let release = |file: &str, text: String| {
        source.write(file, text).commit();
        ["clean", "generate"].map(|step| stack.tf(&["stack", step]))
    };
    source.write("unit/terragrunt.hcl", LOCAL_STATE);
    release("unit/main.tf", counted(NAMES, REPLACING));
    unit.tf(&["apply", "-auto-approve"]);
    release("unit/main.tf", keyed(NAMES, REPLACING));
    unit.write("moved.tf", blocks(&RIGHT))
        .run("touch", &["-t", "209901010000", "moved.tf"])
        .exits(0);
    assert_eq!(codes(&unit.tfmoved(&["verify", "--format", "json"]).json()), ["generated-unit"]);
    release("unit/moved.tf", blocks(&RIGHT));
    unit.tfmoved(&["verify"]).exits(0);
}

#[test]
fn an_engine_that_dies_or_says_nothing_is_an_error_with_a_reason() {
    let root = refactored("terraform");
    for (subcommand, death, reason) in [
        ("plan", "\"$real\" \"$@\"; kill -SEGV $$", "SIGSEGV"),
        ("plan", "sleep 600 & kill -KILL $$", "SIGKILL"),
        ("plan", "exit 137", "SIGKILL"),
        ("plan", "exit 3", "status: 3"),
        ("show", "kill -TERM $$", "SIGTERM"),
        ("state", "exit 1", "status: 1"),
    ] {
        let engine = root.wrapper(&format!("if [ $1 = {subcommand} ]; then {death}; fi"));
        root.tfmoved(&["verify", "--engine", &engine]).exits(1).says(reason);
    }
}

#[test]
fn a_second_interrupt_ends_an_engine_that_ignores_the_first() {
    let root = refactored("terraform");
    let files = root.files();
    let engine = root.wrapper(
        r#"if [ "$1" = plan ]; then
  trap 'touch ../told' INT
  echo $$ >../pid; touch ../started
  for _ in $(seq 1200); do sleep 0.05; done
  touch ../survived
fi"#,
    );
    let mut command = root.command("tfmoved", &["generate", "--engine", &engine]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    for sign in ["../started", "../told"] {
        while !root.has(sign) {
            assert!(child.try_wait().unwrap().is_none(), "it ended too early");
            std::thread::sleep(Duration::from_millis(20));
        }
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    }
    Run::from(child.wait_with_output().unwrap()).exits(1).says("interrupted");
    assert!(!root.has("../survived") && root.files() == files);
    assert_ne!(root.run("sh", &["-c", "kill -0 $(cat ../pid)"]).code, 0);
}

#[test]
fn every_sarif_result_has_a_rule_and_a_path_from_the_top_of_the_repository() {
    let root = Root::new("no-engine-is-needed");
    root.write(".git/HEAD", "").write("my infra/broken/main.tf", "a = \n");
    root.write("my infra/app/main.tf", blocks(&[("old", "missing")]));
    let run = root.tfmoved(&["-C", "my infra/app/..", "lint", "--recursive", "--format", "sarif"]);
    let log: Value = serde_json::from_str(&run.exits(2).stdout).unwrap();
    let rules = log["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap();
    let mut uris = Vec::new();
    for result in log["runs"][0]["results"].as_array().unwrap() {
        assert!(rules.iter().any(|rule| rule["id"] == result["ruleId"]));
        uris.push(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].as_str());
    }
    uris.sort();
    assert_eq!(uris, [Some("my%20infra/app/main.tf"), Some("my%20infra/broken/main.tf")]);
}

/// With a cloud provider, these calls are nearly all of the time that a command takes.
#[test]
fn each_command_calls_the_engine_no_more_than_it_must() {
    let root = Root::applied("terraform", &counted(NAMES, REPLACING));
    let engine = root.wrapper("echo $1 >>../calls");
    let calls = |arguments: &[&str]| {
        root.write("../calls", "").tfmoved(&[arguments, &["--engine", &engine]].concat()).exits(0);
        let mut calls: Vec<_> = root.read("../calls").lines().map(str::to_owned).collect();
        calls.sort();
        calls.join(" ")
    };
    let (one_plan, two_plans) =
        ("plan show state workspace", "plan plan show show state workspace");
    assert_eq!(calls(&["snapshot"]), "state workspace");
    assert_eq!(calls(&["generate"]), one_plan);
    assert_eq!(calls(&["convert", "--all"]), one_plan);
    root.write("moved.tf", "");
    assert_eq!(calls(&["explain", "terraform_data.web[0]"]), two_plans);
    assert_eq!(calls(&["generate"]), one_plan);
    root.write("moved.tf", "");
    assert_eq!(calls(&["generate", "--base=none"]), two_plans);
    assert_eq!(calls(&["verify"]), one_plan);
    root.apply().plan(&[]);
    assert_eq!(calls(&["verify", "--plan", "plan.json"]), "");
    assert_eq!(calls(&["lint"]), "");
    assert_eq!(calls(&["prune"]), "state workspace");

    root.write(
        "pair.tf",
        ["left", "right"]
            .map(|name| format!("resource \"terraform_data\" \"{name}\" {{}}\n"))
            .concat(),
    );
    for refactoring in [
        "mv terraform_data.web terraform_data.app",
        "extract terraform_data.app --into module.app",
        "inline module.app",
        "merge terraform_data.left terraform_data.right --into terraform_data.side",
    ] {
        root.apply();
        let calls = calls(&refactoring.split(' ').collect::<Vec<_>>());
        let expected = match refactoring.split(' ').next() {
            Some("extract") => "get plan show state version workspace",
            Some("inline") => "plan show state version workspace",
            _ => one_plan,
        };
        assert_eq!(calls, expected, "{refactoring}");
    }
}
