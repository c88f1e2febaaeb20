//! The GitHub action against a loopback server, and the recipes of `docs/ci.md`.

use std::io::Write;
use std::sync::{Arc, Mutex};

use regex_lite::Regex;
use serde_json::{Value, json};
use tiny_http::{Header, Method, Request, Response, Server};

use crate::support::{
    NAMES, REPLACING, RIGHT, Root, Run, blocks, code_blocks, counted, keyed, program, project,
    refactored,
};

const TAG: &str = concat!("v", env!("CARGO_PKG_VERSION"));
const TOKEN: &str = "the-workflow-token";
const PERSONAL_TOKEN: &str = "the-token-of-robin";
const ONE_ROOT: (&str, &str) = ("INPUT_DIRECTORY", ".");
/// What a stand-in for tfmoved does when all is well.
const SAFE: &str = "echo '### tfmoved verify: safe'; exit 0";

#[derive(Clone, Copy)]
enum Trouble {
    RateLimit,
    CutOff,
}

#[derive(Default)]
struct Service {
    comments: Vec<Value>,
    /// Each befalls the next request whose method and URL contain the text.
    troubles: Vec<(&'static str, Trouble)>,
}

/// Serves the releases in `../releases`, and the comments of pull request 7.
struct GitHub {
    server: Arc<Server>,
    service: Arc<Mutex<Service>>,
    root: Root,
}

impl GitHub {
    fn new(root: Root) -> Self {
        // The real binary would take long to compress, so the archive holds a way to it.
        let stub = format!(
            "#!/bin/sh\n{{ echo \"$@\"; env; }} >\"$HOME/seen\"\n. \"$HOME/instead\"\nexec {:?} \"$@\"\n",
            program("tfmoved").to_str().unwrap()
        );
        let release = "cat >../tfmoved && chmod +x ../tfmoved \
            && bash \"$0\" ../tfmoved x86_64-unknown-linux-musl \"../releases/$1\" \
            && cd \"../releases/$1\" && { sha256sum *.gz || shasum -a 256 *.gz; } >SHA256SUMS";
        root.write("../instead", "");
        let pack = project(".ci/pack");
        root.piped("sh", &["-c", release, pack.to_str().unwrap(), TAG], stub.as_bytes()).exits(0);
        root.write("../seen", "");

        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let github = Self { server, service: Arc::default(), root };
        github.pull_request("base", "head");
        let (server, service) = (github.server.clone(), github.service.clone());
        let files = github.root.dir.join("..");
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                service.lock().unwrap().answer(request, &files);
            }
        });
        github
    }

    /// With a shell command in place of tfmoved, for what depends on no plan.
    fn with_stand_in(command: &str) -> Self {
        let github = Self::new(Root::new("no-engine-is-needed"));
        github.root.write("../instead", command);
        github
    }

    fn pull_request(&self, base: &str, head: &str) {
        let pull =
            json!({ "number": 7, "base": { "ref": "main", "sha": base }, "head": { "sha": head } });
        self.root.write("../event.json", json!({ "pull_request": pull }).to_string());
    }

    fn trouble(&self, request: &'static str, trouble: Trouble, times: usize) {
        self.service.lock().unwrap().troubles.extend(vec![(request, trouble); times]);
    }

    /// What tfmoved was last started with.
    fn arguments(&self) -> String {
        self.root.read("../seen").lines().next().unwrap().into()
    }

    fn action(&self, inputs: &[(&str, &str)]) -> Run {
        let url = format!("http://{}", self.server.server_addr());
        let script = project(".github/action.py");
        let mut command = self.root.command("python3", &["-B", script.to_str().unwrap()]);
        self.root.write("../outputs", "");
        command.envs([
            ("RUNNER_OS", "Linux"),
            ("RUNNER_ARCH", "X64"),
            ("GITHUB_REPOSITORY", "o/r"),
        ]);
        command.envs([("GITHUB_EVENT_PATH", "../event.json"), ("GITHUB_OUTPUT", "../outputs")]);
        command.env("RUNNER_TEMP", self.root.temp_dir()).env("GITHUB_API_URL", &url);
        command.envs(default_inputs()).env("INPUT_TOKEN", TOKEN);
        command.env("INPUT_RELEASES", format!("{url}/releases")).envs(inputs.iter().copied());
        command.output().unwrap().into()
    }

    /// The text of each comment that the action made.
    fn own_comments(&self) -> Vec<String> {
        let service = self.service.lock().unwrap();
        let own = service.comments.iter().filter(|comment| comment["user"]["login"] != "mallory");
        own.map(|comment| comment["body"].as_str().unwrap().to_owned()).collect()
    }

    /// That the action has one comment for each of these texts, and no other.
    #[track_caller]
    fn shows(&self, texts: &[&str]) {
        let own = self.own_comments();
        let fits = own.iter().zip(texts).all(|(comment, text)| comment.contains(text));
        assert!(own.len() == texts.len() && fits, "expected {texts:?} in {own:#?}");
    }
}

/// The inputs of `action.yml` with their defaults, as the script is given them.
fn default_inputs() -> Vec<(String, String)> {
    let action = std::fs::read_to_string(project("action.yml")).unwrap();
    let input = Regex::new(r#"  (\w+):\n    description: .*\n    default: "?([^"\n]*)"#).unwrap();
    let inputs = input.captures_iter(&action).map(|found| {
        let variable = format!("INPUT_{}", found[1].to_uppercase());
        assert!(action.contains(&format!("{variable}: ${{{{ inputs.{}", &found[1])), "{variable}");
        (variable, found[2].to_owned())
    });
    inputs.collect()
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl Service {
    fn answer(&mut self, mut request: Request, files: &std::path::Path) {
        let asked = format!("{} {}", request.method(), request.url());
        let trouble = self.troubles.iter().position(|(text, _)| asked.contains(text));
        let body = match trouble.map(|at| self.troubles.remove(at).1) {
            Some(Trouble::RateLimit) => {
                let wait = Header::from_bytes("Retry-After", "0").unwrap();
                return request.respond(Response::empty(403).with_header(wait)).unwrap();
            }
            Some(Trouble::CutOff) => {
                let start = b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n[";
                let mut stream = request.into_writer();
                return stream.write_all(start).and_then(|()| stream.flush()).unwrap();
            }
            None => match request.url().strip_prefix("/releases/") {
                Some(path) => std::fs::read(files.join("releases").join(path)).ok(),
                None => self.api(&mut request).map(|json| json.to_string().into_bytes()),
            },
        };
        let status = if body.is_some() { 200 } else { 403 };
        let response = Response::from_data(body.unwrap_or_default());
        request.respond(response.with_status_code(status)).unwrap();
    }

    /// `None` for whatever GitHub refuses.
    fn api(&mut self, request: &mut Request) -> Option<Value> {
        let mut headers = request.headers().iter();
        let user = match headers.find_map(|header| header.value.as_str().strip_prefix("Bearer "))? {
            TOKEN => json!({ "type": "Bot", "login": "github-actions[bot]" }),
            PERSONAL_TOKEN => json!({ "type": "User", "login": "robin" }),
            _ => return None,
        };
        if request.url() == "/user" {
            return Some(user).filter(|user| user["type"] == "User");
        }
        let path = request.url().strip_prefix("/repos/o/r/issues/")?.to_owned();
        let comments = &mut self.comments;
        if *request.method() == Method::Get {
            let page: usize = path.strip_prefix("7/comments?per_page=100&page=")?.parse().ok()?;
            return Some(comments.iter().skip((page - 1) * 100).take(100).cloned().collect());
        }
        let sent: Value = serde_json::from_reader(request.as_reader()).ok()?;
        let body = sent["body"].as_str().filter(|body| body.chars().count() <= 65_536)?;
        if *request.method() == Method::Post && path == "7/comments" {
            comments.push(json!({ "id": comments.len(), "body": body, "user": user }));
        } else {
            let id: usize = path.strip_prefix("comments/")?.parse().ok()?;
            comments[id]["body"] = body.into();
        }
        Some(json!({}))
    }
}

#[test]
fn one_comment_follows_the_verdict_and_is_never_someone_elses() {
    let github = GitHub::new(refactored("terraform"));
    github.action(&[ONE_ROOT]).exits(2);
    github.shows(&["not safe"]);
    assert!(github.root.read("../outputs").starts_with("status=2\n"));
    assert!(!github.root.read("../seen").contains(TOKEN));

    // A page and a half of people quote it, marker and all.
    let first = github.service.lock().unwrap().comments.pop().unwrap();
    let user = json!({ "type": "User", "login": "mallory" });
    let quote = |id| json!({ "id": id, "body": first["body"], "user": user });
    github.service.lock().unwrap().comments.extend((0..150).map(quote));
    github.root.write("moved.tf", blocks(&RIGHT));
    github.action(&[ONE_ROOT]).exits(0);
    github.shows(&[": safe"]);
    github.root.write("moved.tf", "broken {");
    github.action(&[ONE_ROOT]).exits(1);
    github.shows(&["could not run"]);
    assert_eq!(
        github.service.lock().unwrap().comments[..150],
        (0..150).map(quote).collect::<Vec<_>>()
    );
}

#[test]
fn no_failure_leaves_an_earlier_safe_standing() {
    const UNSAFE: &str = "echo '### tfmoved verify: not safe'; exit 2";
    const TOO_LONG: &str = "echo '### not safe'; yes '* é' | head -n 30000; exit 2";
    let github = GitHub::with_stand_in(SAFE);
    github.action(&[ONE_ROOT]).exits(0);
    github.shows(&[": safe"]);
    let safe = github.service.lock().unwrap().comments.clone();
    for (stand_in, trouble, status, text) in [
        (SAFE, Some((".tar.gz", Trouble::CutOff, 1)), 1, "could not run"),
        (SAFE, Some(("SHA256SUMS", Trouble::RateLimit, 3)), 1, "could not run"),
        ("kill -SEGV $$", None, 1, "could not run"),
        ("exit 0", None, 1, "could not run"),
        ("kill -KILL $PPID; exit", None, -1, "no verdict"),
        (TOO_LONG, None, 2, "cut short"),
        (UNSAFE, Some(("PATCH", Trouble::RateLimit, 5)), 2, "not safe"),
        (UNSAFE, Some(("comments?", Trouble::CutOff, 1)), 2, "not safe"),
    ] {
        github.service.lock().unwrap().comments.clone_from(&safe);
        trouble.inspect(|&(request, trouble, times)| github.trouble(request, trouble, times));
        github.root.write("../instead", stand_in);
        github.action(&[ONE_ROOT]).exits(status);
        github.shows(&[text]);
        assert!(github.service.lock().unwrap().troubles.is_empty(), "{stand_in}");
    }

    // Even an error that the action does not foresee.
    github.service.lock().unwrap().comments = safe;
    github.action(&[ONE_ROOT, ("GITHUB_PATH", ".")]).exits(1).says("IsADirectoryError");
    github.shows(&["could not run"]);
}

#[test]
fn a_rate_limit_does_not_make_a_personal_token_forget_its_comment() {
    let (github, personal) = (GitHub::with_stand_in(SAFE), ("INPUT_TOKEN", PERSONAL_TOKEN));
    github.action(&[ONE_ROOT, personal]).exits(0);
    github.trouble("/user", Trouble::RateLimit, 4);
    github.root.write("../instead", "exit 1");
    github.action(&[ONE_ROOT, personal]).exits(1).says("run the job again");
    github.shows(&["could not run"]);
}

#[test]
fn jobs_keep_their_comments_apart_and_a_new_run_withdraws_them_all() {
    let github = GitHub::with_stand_in(r#"echo "verdict of $GITHUB_RUN_NUMBER"; exit 0"#);
    let run = |number, job| github.action(&[ONE_ROOT, ("GITHUB_RUN_NUMBER", number), job]).exits(0);
    let (dev, prod) =
        (("INPUT_MATRIX", r#"{"env": "dev"}"#), ("INPUT_MATRIX", r#"{"env": "prod"}"#));
    for job in [dev, prod, ("GITHUB_JOB", "other"), ("GITHUB_WORKFLOW_REF", "o/r/other.yml@ref")] {
        run("1", job);
    }
    github.shows(&["<code>dev</code> head", "<code>prod</code> head", "of 1", "of 1"]);
    run("3", dev);
    github.shows(&["of 3", "no verdict", "no verdict", "of 1"]);
    run("2", dev);
    github.shows(&["of 3", "no verdict", "no verdict", "of 1"]);
}

/// Runs a script in a folder with git set up, and gives its last line.
#[track_caller]
fn git(root: &Root, script: &str) -> String {
    root.write("../.gitconfig", "[user]\nname = ci\nemail = ci@example.com\n");
    let output = root.run("sh", &["-ec", script]).exits(0).stdout;
    output.lines().last().unwrap_or_default().into()
}

/// As actions/checkout leaves it by default: one commit, and no branch.
fn check_out(root: &Root, reference: &str) {
    let remote = "git remote add origin \"file://$HOME/origin\"";
    let fetch = format!("git fetch -q --depth=1 origin {reference}; git checkout -qf FETCH_HEAD");
    git(root, &format!("rm -rf .git; git init -q; {remote}; {fetch}"));
}

#[test]
fn the_base_is_where_the_checkout_left_it_and_is_fetched_if_need_be() {
    let github = GitHub::with_stand_in(SAFE);
    let (root, origin) = (&github.root, github.root.beside("origin"));
    let commit = |before: &str| {
        git(
            &origin,
            &format!("{before}; git commit -q --allow-empty -m \"{before}\"; git rev-parse HEAD"),
        )
    };
    let first = commit("git init -qb main");
    let fork = commit("true");
    let head = commit("git checkout -qb feature");
    let merged_with = commit("git checkout -q main");
    git(
        &origin,
        "git checkout -q --detach; git merge -q --no-ff feature; git update-ref refs/pull/7/merge HEAD",
    );
    commit("git checkout -q main");
    github.pull_request(&fork, &head);

    github.action(&[]).exits(1).says("run actions/checkout first");
    for (reference, base) in [("refs/pull/7/merge", &merged_with), ("feature", &fork)] {
        check_out(root, reference);
        github.action(&[]).exits(0);
        assert!(
            github.arguments().ends_with(&format!("verify --base={base} --recursive --changed"))
        );
        assert_eq!(git(root, "git rev-list HEAD"), first);
    }
    github.action(&[("INPUT_ARGS", "--recursive --changed --base v1")]).exits(0);
    assert!(github.arguments().ends_with("verify --recursive --changed --base v1"));

    // Nothing differs from the base in a checkout of the base, and that is not "safe".
    check_out(root, "main");
    github.action(&[]).exits(1).says("check out the pull request");
    git(&origin, "git merge -q --no-ff feature");
    check_out(root, "main");
    github.action(&[]).exits(0);
    assert!(github.arguments().contains(&fork));

    check_out(root, "feature");
    git(root, "git remote set-url origin ../gone");
    github.action(&[]).exits(1).says("fetch-depth: 0");
}

#[test]
fn only_a_step_that_names_nothing_takes_in_the_whole_repository() {
    let github = GitHub::with_stand_in(SAFE);
    for (input, arguments) in [
        (("INPUT_DIRECTORY", "app"), "-C=app --format=markdown verify"),
        (("INPUT_ARGS", "--allow-empty"), "-C=. --format=markdown verify --allow-empty"),
        (("INPUT_COMMAND", "lint"), "-C=. --format=markdown lint"),
    ] {
        github.action(&[input]).exits(0);
        assert_eq!(github.arguments(), arguments);
    }
    github.root.write("../event.json", "{}");
    github.action(&[]).exits(0);
    assert_eq!(github.arguments(), "-C=. --format=markdown verify --recursive");

    let listed = r#"{"environments": [{"dir": "b"}, {"dir": "a"}, {"dir": "b"}]}"#;
    github.root.write("../instead", format!("echo '{listed}'; exit 0"));
    github.action(&[("INPUT_COMMAND", "envs")]).exits(0);
    assert_eq!(github.arguments(), "-C=. --format=json envs");
    assert!(github.root.read("../outputs").contains(r#"directories=["a", "b"]"#));
}

#[test]
fn a_repository_is_gated_by_one_step_by_a_matrix_and_on_gitlab() {
    let mut github = GitHub::new(Root::new("terraform"));
    let origin = github.root.beside("origin");
    origin.write(".gitignore", ".terraform\n").write("web/main.tf", counted(NAMES, REPLACING));
    let call = "module \"web\" {\n  source = \"../web\"\n}\n";
    for (name, code) in [("dev", call), ("prod", call), ("tools", &counted(NAMES, REPLACING))] {
        let state = origin.dir.with_file_name(format!("{name}.tfstate"));
        let path = format!("path = \"{}\"", state.display());
        let backend = format!("terraform {{\n  backend \"local\" {{ {path} }}\n}}\n");
        origin.beside(&format!("origin/{name}")).write("main.tf", backend + code).apply();
    }
    let commit = "git add -A; git commit -qm code; git rev-parse HEAD";
    let base = git(&origin, &format!("git init -qb main; {commit}"));
    origin.write("web/main.tf", keyed(NAMES, REPLACING));
    origin.write("dev/moved.tf", blocks(&RIGHT).replace("terraform_", "module.web.terraform_"));
    github.pull_request(&base, &git(&origin, &format!("git checkout -qb feature; {commit}")));
    check_out(&github.root, "feature");

    github.action(&[]).exits(2).says("prod").never_says("tools");
    github.shows(&["not safe"]);

    github.action(&[("INPUT_COMMAND", "envs")]).exits(0);
    assert!(github.root.read("../outputs").contains(r#"directories=["dev", "prod"]"#));
    for (folder, status) in [("dev", 0), ("prod", 2)] {
        let job = [("INPUT_DIRECTORY", folder), ("INPUT_ARGS", "--recursive --changed")];
        github.action(&job).exits(status);
    }
    github.shows(&["not safe", ": safe", "not safe"]);

    let job = recipe("GIT_DEPTH");
    let script = job.lines().last().unwrap().trim_start_matches([' ', '-']);
    github.root.env.push(("CI_MERGE_REQUEST_DIFF_BASE_SHA", base));
    github.root.run("sh", &["-c", script]).exits(2).says("prod").never_says("tools");
}

#[test]
fn an_archive_with_the_wrong_checksum_is_never_run() {
    let github = GitHub::new(Root::new("no-engine-is-needed"));
    github.action(&[ONE_ROOT, ("INPUT_SHA256", &"0".repeat(64))]).exits(1).says("SHA-256");
    github.action(&[ONE_ROOT, ("INPUT_VERSION", "v99.0.0")]).exits(1).says("cannot download");
    github.action(&[ONE_ROOT, ("RUNNER_ARCH", "X86")]).exits(1).says("no release");
    let archive = format!("../releases/{TAG}/tfmoved-{TAG}-x86_64-unknown-linux-musl.tar.gz");
    github.root.write(&archive, "damaged on the way");
    github.action(&[ONE_ROOT]).exits(1).says("SHA-256");
    github.shows(&["could not run"]);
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
    root.write(".github/workflows/b.yml", recipe("matrix").replace("OWNER/tfmoved@VERSION", "./"));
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

#[cfg(target_os = "linux")]
#[test]
fn the_step_of_the_dockerfile_installs_only_an_archive_that_fits_its_checksum() {
    let github = GitHub::with_stand_in(SAFE);
    let (root, release) = (&github.root, format!("../releases/{TAG}"));
    let (_, dockerfile) =
        code_blocks(&std::fs::read_to_string(project("docs/ci-image.md")).unwrap()).remove(0);
    let step = dockerfile.split_once("RUN ").unwrap().1.split_once("\nENTRYPOINT").unwrap().0;
    let step =
        step.replace("/tmp/release", &release).replace("/usr/local", root.dir.to_str().unwrap());
    let run = || root.run("sh", &["-c", &format!("TARGET=x86_64-unknown-linux-musl; {step}")]);
    let sums = root.read(&format!("{release}/SHA256SUMS"));
    root.write(&format!("{release}/SHA256SUMS"), "0".repeat(64) + &sums[64..]);
    assert!(run().code != 0 && !root.has("bin/tfmoved"));
    root.write(&format!("{release}/SHA256SUMS"), sums);
    assert!(run().code == 0 && root.has("bin/tfmoved"));
}
