//! The GitHub action against a loopback server, and the recipes of `docs/ci.md`.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Method, Request, Response, Server};

use crate::support::{RIGHT, Root, Run, blocks, program, project, refactored};

const TAG: &str = concat!("v", env!("CARGO_PKG_VERSION"));
const TOKEN: &str = "the-workflow-token";

/// Serves the releases in `../releases`, and the comments of pull request 7.
struct GitHub {
    server: Arc<Server>,
    comments: Arc<Mutex<Vec<Value>>>,
    root: Root,
}

impl GitHub {
    fn new(root: Root) -> Self {
        // The real binary would take long to compress, so the archive holds a way to it.
        let stub = format!(
            "#!/bin/sh\nenv >\"$HOME/seen\"\nexec {:?} \"$@\"\n",
            program("tfmoved").to_str().unwrap()
        );
        let release = "cat >../tfmoved && chmod +x ../tfmoved \
            && bash \"$0\" ../tfmoved x86_64-unknown-linux-musl \"../releases/$1\" \
            && cd \"../releases/$1\" && { sha256sum *.gz || shasum -a 256 *.gz; } >SHA256SUMS";
        let pack = project(".ci/pack");
        root.piped("sh", &["-c", release, pack.to_str().unwrap(), TAG], stub.as_bytes()).exits(0);
        root.write("../event.json", r#"{"pull_request": {"number": 7}}"#).write("../seen", "");

        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let github = Self { server, comments: Arc::default(), root };
        let (server, comments) = (github.server.clone(), github.comments.clone());
        let files = github.root.dir.join("..");
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body = match request.url().strip_prefix("/releases/") {
                    Some(path) => std::fs::read(files.join("releases").join(path)).ok(),
                    None => api(&mut request, &mut comments.lock().unwrap())
                        .map(|json| json.to_string().into_bytes()),
                };
                let status = if body.is_some() { 200 } else { 403 };
                let response = Response::from_data(body.unwrap_or_default());
                request.respond(response.with_status_code(status)).unwrap();
            }
        });
        github
    }

    fn action(&self, inputs: &[(&str, &str)]) -> Run {
        let url = format!("http://{}", self.server.server_addr());
        let script = project(".github/action.py");
        let mut command = self.root.command("python3", &[script.to_str().unwrap()]);
        command.envs([
            ("RUNNER_OS", "Linux"),
            ("RUNNER_ARCH", "X64"),
            ("GITHUB_REPOSITORY", "o/r"),
        ]);
        command.envs([("GITHUB_EVENT_PATH", "../event.json"), ("GITHUB_OUTPUT", "../outputs")]);
        command.env("RUNNER_TEMP", self.root.temp_dir()).env("GITHUB_API_URL", &url);
        command.envs([
            ("INPUT_COMMAND", "verify"),
            ("INPUT_COMMENT", "true"),
            ("INPUT_TOKEN", TOKEN),
        ]);
        command.env("INPUT_RELEASES", format!("{url}/releases")).envs(inputs.iter().copied());
        command.output().unwrap().into()
    }

    /// The text of each comment that the action made.
    fn own_comments(&self) -> Vec<String> {
        let comments = self.comments.lock().unwrap();
        let own = comments.iter().filter(|comment| comment["user"]["type"] == "Bot");
        own.map(|comment| comment["body"].as_str().unwrap().to_owned()).collect()
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn api(request: &mut Request, comments: &mut Vec<Value>) -> Option<Value> {
    request.headers().iter().find(|header| header.value == format!("Bearer {TOKEN}"))?;
    let path = request.url().strip_prefix("/repos/o/r/issues/")?.to_owned();
    let sent: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
    match request.method() {
        Method::Get => {
            let page: usize = path.strip_prefix("7/comments?per_page=100&page=")?.parse().ok()?;
            return Some(comments.iter().skip((page - 1) * 100).take(100).cloned().collect());
        }
        Method::Post if path == "7/comments" => comments
            .push(json!({ "id": comments.len(), "body": sent["body"], "user": { "type": "Bot" } })),
        _ => {
            let id: usize = path.strip_prefix("comments/")?.parse().ok()?;
            comments[id]["body"] = sent["body"].clone();
        }
    }
    Some(json!({}))
}

#[test]
fn one_comment_follows_the_verdict_and_is_never_someone_elses() {
    let github = GitHub::new(refactored("terraform"));
    github.action(&[]).exits(2);
    let first = github.comments.lock().unwrap().pop().unwrap();
    assert!(first["body"].as_str().unwrap().contains("not safe"));
    assert!(github.root.read("../outputs").starts_with("status=2\n"));
    assert!(!github.root.read("../seen").contains(TOKEN));

    // A page and a half of people quote it, marker and all.
    let quote = |id| json!({ "id": id, "body": first["body"], "user": { "type": "User" } });
    github.comments.lock().unwrap().extend((0..150).map(quote));
    github.root.write("moved.tf", blocks(&RIGHT));
    github.action(&[]).exits(0);
    assert!(matches!(&github.own_comments()[..], [only] if only.contains(": safe")));
    github.root.write("moved.tf", "broken {");
    github.action(&[]).exits(1);
    assert!(matches!(&github.own_comments()[..], [only] if only.contains("could not run")));
}

#[test]
fn an_archive_with_the_wrong_checksum_is_never_run() {
    let github = GitHub::new(Root::new("no-engine-is-needed"));
    github.action(&[("INPUT_SHA256", &"0".repeat(64))]).exits(1).says("SHA-256");
    github.action(&[("INPUT_VERSION", "v99.0.0")]).exits(1).says("cannot download");
    github.action(&[("RUNNER_ARCH", "X86")]).exits(1).says("no release");
    let archive = format!("../releases/{TAG}/tfmoved-{TAG}-x86_64-unknown-linux-musl.tar.gz");
    github.root.write(&archive, "damaged on the way");
    github.action(&[]).exits(1).says("SHA-256");
    assert_eq!(github.root.read("../seen"), "");
}

#[test]
fn inputs_stay_text_and_a_token_that_cannot_comment_keeps_the_verdict() {
    const ODD: &str = "-a $(touch x) `touch x`; @team";
    let github = GitHub::new(Root::new("no-engine-is-needed"));
    github.root.write(&format!("{ODD}/main.tf"), "locals {}\n");
    let lint = [("INPUT_COMMAND", "lint"), ("INPUT_DIRECTORY", ODD), ("INPUT_ARGS", "--recursive")];
    github
        .action(&[&lint[..], &[("INPUT_TOKEN", "a fork's")]].concat())
        .exits(0)
        .says("::warning::");
    github.action(&lint).exits(0).says("::stop-commands::");
    assert!(matches!(&github.own_comments()[..], [only] if !only.contains("@team")));
    github.action(&[("INPUT_COMMAND", "lint; touch x")]).exits(1);
    github.action(&[("INPUT_COMMAND", "lint"), ("INPUT_ARGS", "; touch x")]).exits(1);
    assert!(!github.root.has("x"));
}

fn recipe(with: &str) -> String {
    let page = std::fs::read_to_string(project("docs/ci.md")).unwrap();
    let blocks = page.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next());
    blocks.into_iter().find(|code| code.contains(with)).unwrap().to_owned()
}

/// actionlint reads an action only through a workflow of the same repository that uses it.
#[test]
fn the_action_and_its_recipe_pass_actionlint() {
    let root = Root::new("no-engine-is-needed");
    let action = std::fs::read_to_string(project("action.yml")).unwrap();
    let script = action.split("run: |\n").nth(1).unwrap().split("env:").next().unwrap();
    assert!(!script.contains("${{"));
    let workflow = recipe("runs-on").replace("OWNER/tfmoved@VERSION", "./");
    root.write(".git/HEAD", "").write("action.yml", action);
    root.write(".github/workflows/a.yml", &workflow).run("actionlint", &[]).exits(0);
    root.write(".github/workflows/a.yml", workflow + "        with: { no-such-input: x }\n");
    root.run("actionlint", &[]).exits(1).says("no-such-input");
}

#[test]
fn the_atlantis_recipe_passes_a_new_project_and_stops_the_apply_of_a_loss() {
    let recipe = recipe("workflows:");
    let (planning, applying) = recipe.split_once("apply:").unwrap();
    let steps = [planning, applying]
        .map(|stage| stage.lines().find_map(|line| line.trim().strip_prefix("- run: ")).unwrap());
    let new = Root::new("terraform");
    new.write("main.tf", "resource \"terraform_data\" \"a\" {}\n");
    for (mut root, status) in [(new, 0), (refactored("terraform"), 2)] {
        root.plan(&[]);
        root.env.push(("SHOWFILE", "plan.json".into()));
        for step in steps {
            root.run("sh", &["-c", step]).exits(status);
        }
    }
}
