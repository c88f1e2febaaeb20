//! HCP Terraform and Enterprise: the real engine against a loopback mock of the API.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::support::{NAMES, REPLACING, RIGHT, Root, blocks, counted, keyed, project};

const CLOUD: &str = "cloud";
const REMOTE: &str = "backend \"remote\"";
const NAMED: &str = "workspaces { name = \"app\" }";

/// A fresh checkout whose state, applied with `count`, is on the server.
struct Hosted {
    root: Root,
    server: Child,
    host: String,
}

impl Hosted {
    fn new(root: Root, block: &str, workspaces: &str) -> Self {
        let folder = root.beside("server");
        std::fs::rename(root.dir.join("terraform.tfstate"), folder.dir.join("terraform.tfstate"))
            .unwrap();
        let mock = project("testdata/hcp-mock.py");
        let mut command = folder.command("python3", &[mock.to_str().unwrap(), "."]);
        let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let url = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let host = url.trim_start_matches("http://").to_owned();
        let services =
            ["tfe.v2", "tfe.v2.1", "state.v2"].map(|s| format!("{s:?} = \"{url}/api/v2/\""));
        let settings = format!(
            "credentials {host:?} {{ token = \"mock\" }}\nhost {host:?} {{ services = {{ {} }} }}\n",
            services.join(", ")
        );
        root.write("../cli.tfrc", root.read("../cli.tfrc") + &settings);
        let hosted = Self { root, server, host };
        hosted.connect(block, workspaces);
        hosted
    }

    fn refactored(engine: &'static str, block: &str) -> Self {
        Self::new(crate::support::refactored(engine), block, NAMED)
    }

    fn connect(&self, block: &str, workspaces: &str) {
        let host = &self.host;
        let body = format!("hostname = {host:?}\norganization = \"example\"\n{workspaces}");
        self.root.write("backend.tf", format!("terraform {{\n{block} {{\n{body}\n}}\n}}\n"));
    }

    fn switch_on(&self, behaviour: &str) {
        self.root.write(&format!("../server/{behaviour}"), "");
    }

    /// The kind of each run so far.
    fn runs(&self) -> Vec<String> {
        let runs: Vec<Value> =
            serde_json::from_str(&self.root.read("../server/runs.json")).unwrap_or_default();
        runs.iter().map(|run| run["kind"].as_str().unwrap().to_owned()).collect()
    }
}

impl Drop for Hosted {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

#[test]
fn every_run_is_speculative_even_when_the_user_asks_for_a_plan_file() {
    for (engine, block) in [("terraform", CLOUD), ("tofu", CLOUD), ("terraform", REMOTE)] {
        let mut hosted = Hosted::refactored(engine, block);
        hosted.root.env.push(("TF_CLI_ARGS_plan", "-out=mine -detailed-exitcode".into()));
        hosted.root.tfmoved(&["generate"]).exits(0);
        assert_eq!(hosted.root.read("moved.tf"), blocks(&RIGHT));
        assert_eq!(hosted.runs(), ["speculative"; 2]);
    }
}

#[test]
fn a_kill_leaves_no_run_to_confirm() {
    let hosted = Hosted::refactored("terraform", CLOUD);
    hosted.switch_on("stall");
    let engine = hosted.root.wrapper("echo $$ >../engine");
    let mut command = hosted.root.command("tfmoved", &["generate", "--engine", &engine]);
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    while hosted.runs().is_empty() {
        assert!(child.try_wait().unwrap().is_none(), "it ended before its plan");
        std::thread::sleep(Duration::from_millis(50));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    hosted.root.run("sh", &["-c", "kill -KILL $(cat ../engine)"]);
    assert_eq!(hosted.runs(), ["speculative"]);
}

#[test]
fn a_workspace_with_local_execution_is_planned_here() {
    let hosted = Hosted::refactored("terraform", CLOUD);
    hosted.switch_on("local-execution");
    hosted.root.tfmoved(&["generate"]).exits(0);
    assert_eq!((hosted.root.read("moved.tf"), hosted.runs()), (blocks(&RIGHT), Vec::new()));
}

#[test]
fn no_snapshot_is_uploaded_whenever_and_wherever_it_was_taken() {
    let root = Root::applied("terraform", &counted(NAMES, REPLACING));
    root.tfmoved(&[
        "snapshot",
        "--name",
        "early",
        "--workspace",
        "app",
        "--state",
        "terraform.tfstate",
    ])
    .exits(0);
    let hosted = Hosted::new(root, CLOUD, NAMED);
    let root = &hosted.root;
    root.tf(&["init"]);
    root.tf(&["plan"]);
    // As the first release left them, here and in a root module below.
    let script = "mv .tfmoved/.git/snapshots .tfmoved && mkdir inner && cp -r .tfmoved inner";
    root.run("sh", &["-c", script]).exits(0);
    let report = root.tfmoved(&["verify", "--format", "json"]).exits(0).json();
    assert_eq!(report["results"][0]["snapshot"], "early");
    let uploads = root.read("../server/uploads.json");
    assert!(uploads.contains("cv-2") && !uploads.contains("snapshots"), "{uploads}");
}

#[test]
fn a_fresh_checkout_takes_its_workspace_from_the_variable_or_the_flag() {
    let root = Root::applied("terraform", &keyed(NAMES, REPLACING));
    let mut hosted = Hosted::new(root, CLOUD, "");
    hosted.root.tfmoved(&["verify", "--workspace", "app"]).exits(0);
    std::fs::remove_dir_all(hosted.root.dir.join(".terraform")).unwrap();
    hosted.root.env.push(("TF_WORKSPACE", "app".into()));
    let report = hosted.root.tfmoved(&["verify", "--format", "json"]).exits(0).json();
    assert_eq!(report["results"][0]["workspace"], "app");
}

#[test]
fn remote_errors_are_shown_and_understood() {
    let protected =
        |code: String| code.replace("\n\n  tr", "\nlifecycle { prevent_destroy = true }\n  tr");
    let root = Root::applied("terraform", &protected(keyed(NAMES, REPLACING)));
    let hosted = Hosted::new(root, CLOUD, NAMED);
    let root = &hosted.root;
    // Only the error tells which object to park, since its key may still be declared.
    root.write("main.tf", protected(keyed(r#"["c", "a"]"#, REPLACING)));
    let report = root.tfmoved(&["generate", "--format", "json"]).exits(2).json();
    assert_eq!(report["leftovers"][0]["address"], "terraform_data.web[\"b\"]");
    root.write("broken.tf", "output \"o\" { value = var.never_declared }\n");
    root.tfmoved(&["verify"]).exits(1).says("never_declared").says("broken.tf:1");
}

#[test]
fn a_token_without_the_rights_is_told_a_way_out_that_works() {
    let mut hosted = Hosted::refactored("terraform", CLOUD);
    hosted.switch_on("not-admin");
    hosted.root.tfmoved(&["generate"]).exits(1).says("TF_FORCE_LOCAL_BACKEND=1").says("--plan");
    hosted.root.env.push(("TF_FORCE_LOCAL_BACKEND", "1".into()));
    hosted.root.tfmoved(&["generate"]).exits(0);
    assert_eq!(hosted.runs(), ["speculative"]);
}
