//! A scratch root module, with a real engine and the real binary.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

/// For a test of something in which the engines may differ. Every run tries both.
pub const ENGINES: [&str; 2] = ["terraform", "tofu"];

/// For any other test: the first engine, and both if `TFMOVED_TEST_ALL_ENGINES` is set.
pub fn engines() -> Vec<&'static str> {
    let all = std::env::var_os("TFMOVED_TEST_ALL_ENGINES").is_some();
    ENGINES[..if all { ENGINES.len() } else { 1 }].to_vec()
}

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The binary under test, then what `.ci/engines` installed, then the user's PATH.
fn search_path() -> OsString {
    let binary = Path::new(env!("CARGO_BIN_EXE_tfmoved")).parent().unwrap().to_owned();
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let dirs = [binary, project("target/engines/bin")]
        .into_iter()
        .chain(std::env::split_paths(&inherited));
    std::env::join_paths(dirs).unwrap()
}

pub fn program(name: &str) -> PathBuf {
    which::which_in(name, Some(search_path()), ".").unwrap_or_else(|_| {
        panic!("{name} is missing; run the tests with .ci/test, which installs it")
    })
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Run {
    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.output());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.output().contains(text), "expected {text:?} in:\n{}", self.output());
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.output().contains(text), "did not expect {text:?} in:\n{}", self.output());
        self
    }

    /// The report, which has to fit the published schema.
    #[track_caller]
    pub fn json(&self) -> Value {
        static SCHEMA: std::sync::LazyLock<jsonschema::Validator> =
            std::sync::LazyLock::new(|| {
                let text = fs::read_to_string(project("docs/report.schema.json")).unwrap();
                jsonschema::validator_for(&serde_json::from_str(&text).unwrap()).unwrap()
            });
        let report: Value = serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("no JSON in:\n{}", self.output()));
        assert!(SCHEMA.is_valid(&report), "does not fit the schema: {report}");
        assert_eq!(report["safe"], self.code == 0);
        report
    }
}

pub type Moves = BTreeMap<String, String>;

pub fn moves_in(entries: &Value, from: &str, to: &str) -> Moves {
    let pair =
        |entry: &Value| Some((entry[from].as_str()?.to_owned(), entry[to].as_str()?.to_owned()));
    entries.as_array().into_iter().flatten().filter_map(pair).collect()
}

/// The moves of a JSON report that are no guesses.
pub fn known_moves(report: &Value) -> Moves {
    let all = report["moves"].as_array().unwrap().iter();
    moves_in(&all.filter(|pair| pair["guess"] == false).cloned().collect(), "from", "to")
}

/// The bytes of each file, by its path.
pub type Files = BTreeMap<String, Vec<u8>>;

pub struct Root {
    home: std::sync::Arc<tempfile::TempDir>,
    pub dir: PathBuf,
    pub engine: &'static str,
    pub env: Vec<(&'static str, String)>,
}

impl Root {
    pub fn new(engine: &'static str) -> Self {
        let home = tempfile::tempdir().unwrap();
        // No update check, and no registry: the tests use only the built-in provider.
        let mirror = home.path().join("tmp");
        fs::create_dir(&mirror).unwrap();
        let settings = format!(
            "disable_checkpoint = true\nprovider_installation {{\n  filesystem_mirror {{ path = {:?} }}\n}}\n",
            mirror.to_str().unwrap()
        );
        fs::write(home.path().join("cli.tfrc"), settings).unwrap();
        Self { dir: PathBuf::new(), home: home.into(), engine, env: Vec::new() }.beside("root")
    }

    /// Another folder next to this one.
    pub fn beside(&self, name: &str) -> Self {
        let dir = self.home.path().join(name);
        fs::create_dir_all(&dir).unwrap();
        Self { home: self.home.clone(), dir, engine: self.engine, env: self.env.clone() }
    }

    /// With `main` applied.
    pub fn applied(engine: &'static str, main: &str) -> Self {
        let root = Self::new(engine);
        root.write("main.tf", main).apply();
        root
    }

    pub fn temp_dir(&self) -> PathBuf {
        self.home.path().join("tmp")
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn has(&self, path: &str) -> bool {
        self.dir.join(path).exists()
    }

    /// Every file at any depth, but for those in the folders that tools keep for themselves.
    pub fn files(&self) -> Files {
        const TOOLS: [&str; 4] = [".git", ".terraform", ".terragrunt-cache", ".tfmoved"];
        let mut walk = ignore::WalkBuilder::new(&self.dir);
        walk.standard_filters(false)
            .filter_entry(|entry| TOOLS.iter().all(|name| entry.file_name() != *name));
        let paths = walk.build().map(|entry| entry.unwrap().into_path());
        let file = |path: PathBuf| {
            let name = path.strip_prefix(&self.dir).unwrap().to_str().unwrap().replace('\\', "/");
            (name, fs::read(path).unwrap())
        };
        paths.filter(|path| path.is_file()).map(file).collect()
    }

    /// A command that inherits nothing of the user's set-up.
    pub fn command(&self, name: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program(name));
        command.args(arguments).current_dir(&self.dir).env_clear().stdin(Stdio::null());
        command
            .env("PATH", search_path())
            .env("HOME", self.home.path())
            .env("TMPDIR", self.temp_dir());
        command
            .env("TF_CLI_CONFIG_FILE", self.home.path().join("cli.tfrc"))
            .env("CHECKPOINT_DISABLE", "1");
        command.env("AWS_EC2_METADATA_DISABLED", "true");
        // An engine's call is nearly all start-up, to which collections and more threads only add.
        command.env("GOGC", "400").env("GOMAXPROCS", "1");
        command.env("TFMOVED_ENGINE", self.engine).envs(self.env.iter().cloned());
        command
    }

    pub fn run(&self, name: &str, arguments: &[&str]) -> Run {
        self.command(name, arguments).output().unwrap().into()
    }

    #[must_use = "a run that nothing looks at checks nothing"]
    pub fn tfmoved(&self, arguments: &[&str]) -> Run {
        self.run("tfmoved", arguments)
    }

    pub fn piped(&self, name: &str, arguments: &[&str], input: &[u8]) -> Run {
        let mut command = self.command(name, arguments);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap().into()
    }

    #[track_caller]
    pub fn tf(&self, arguments: &[&str]) -> String {
        self.run(self.engine, arguments).exits(0).stdout
    }

    /// Initialises only if the engine asks for that, as most tests have nothing to install.
    #[track_caller]
    pub fn apply(&self) -> &Self {
        let apply = ["apply", "-auto-approve", "-no-color"];
        let run = self.run(self.engine, &apply);
        if run.code != 0 && run.stderr.contains("init") {
            self.tf(&["init", "-no-color"]);
            self.tf(&apply);
        } else {
            run.exits(0);
        }
        self
    }

    /// Commits the code, in a new repository if need be, and gives the commit's short name.
    pub fn commit(&self) -> String {
        let script = "git rev-parse --git-dir >/dev/null 2>&1 || git init -q; \
                      git add -A -- . ':!*.tfstate*' ':!*.terraform/*' && \
                      git -c user.name=test -c user.email=test@example.com commit -qm code && \
                      git rev-parse --short HEAD";
        self.run("sh", &["-c", script]).exits(0).stdout.trim().to_owned()
    }

    /// Saves the plan as `plan.json`, if the engine gets far enough to write one.
    pub fn try_plan(&self, arguments: &[&str]) -> Option<Value> {
        let _ = fs::remove_file(self.dir.join("tfplan"));
        self.run(self.engine, &[&["plan", "-out=tfplan"], arguments].concat());
        let json = self.has("tfplan").then(|| self.tf(&["show", "-json", "tfplan"]))?;
        self.write("plan.json", &json);
        Some(serde_json::from_str(&json).unwrap())
    }

    #[track_caller]
    pub fn plan(&self, arguments: &[&str]) -> Value {
        let plan = self.try_plan(arguments).filter(|plan| plan["errored"] != true);
        plan.unwrap_or_else(|| {
            panic!(
                "{}",
                self.run(self.engine, &[&["plan", "-no-color"], arguments].concat()).output()
            )
        })
    }

    /// A stand-in for the engine, for failures that a real one cannot stage. `$real` is the engine.
    #[cfg(unix)]
    pub fn wrapper(&self, body: &str) -> String {
        let path = self.home.path().join(format!("wrapped-{}", self.engine));
        let script = format!(
            "#!/bin/sh\nreal={:?}\n{body}\nexec \"$real\" \"$@\"\n",
            program(self.engine).to_str().unwrap()
        );
        // Written by another process, since a file that any thread of this one has open cannot run.
        self.piped(
            "sh",
            &["-c", "cat >\"$0\" && chmod +x \"$0\"", path.to_str().unwrap()],
            script.as_bytes(),
        )
        .exits(0);
        path.into_os_string().into_string().unwrap()
    }
}

/// The addresses whose planned actions include `action`.
pub fn planned(plan: &Value, action: &str) -> Vec<String> {
    let changes = plan["resource_changes"].as_array().into_iter().flatten();
    let matching = changes
        .filter(|change| change["change"]["actions"].as_array().unwrap().contains(&action.into()));
    let mut addresses: Vec<_> =
        matching.map(|change| change["address"].as_str().unwrap().to_owned()).collect();
    addresses.sort();
    addresses
}

/// Whether a plan changes no object and no output. It may move objects.
pub fn is_empty(plan: &Value) -> bool {
    let objects = plan["resource_changes"].as_array().unwrap().iter().map(|entry| &entry["change"]);
    let outputs = plan["output_changes"].as_object().into_iter().flat_map(|all| all.values());
    objects.chain(outputs).all(|change| change["actions"] == serde_json::json!(["no-op"]))
}

/// The fenced blocks of some Markdown, each with the words after its opening fence.
pub fn code_blocks(text: &str) -> Vec<(String, String)> {
    let parts = text.split("\n```").skip(1).step_by(2).map(|part| part.split_once('\n').unwrap());
    parts.map(|(info, code)| (info.into(), format!("{code}\n"))).collect()
}

/// `terraform_data.web`, with one instance for each name. `argument` holds the name.
pub fn counted(names: &str, argument: &str) -> String {
    format!(
        "variable \"names\" {{\n  default = {names}\n}}\n\nresource \"terraform_data\" \"web\" {{\n  count = length(var.names)\n\n  {argument} = var.names[count.index]\n}}\n"
    )
}

pub fn keyed(names: &str, argument: &str) -> String {
    counted(names, argument)
        .replace("count = length", "for_each = toset")
        .replace("var.names[count.index]", "each.key")
}

pub const NAMES: &str = r#"["c", "a", "b"]"#;
pub const REPLACING: &str = "triggers_replace";

/// Three servers applied with `count`, whose code now uses `for_each`.
pub fn refactored(engine: &'static str) -> Root {
    let root = Root::applied(engine, &counted(NAMES, REPLACING));
    root.write("main.tf", keyed(NAMES, REPLACING));
    root
}

/// `moved` blocks for `terraform_data`, from pairs such as `("web[0]", "web[\"c\"]")`.
pub fn blocks(pairs: &[(&str, &str)]) -> String {
    let block = |(from, to): &(&str, &str)| {
        format!("moved {{\n  from = terraform_data.{from}\n  to   = terraform_data.{to}\n}}\n")
    };
    pairs.iter().map(block).collect::<Vec<_>>().join("\n")
}

pub const RIGHT: [(&str, &str); 3] =
    [("web[0]", "web[\"c\"]"), ("web[1]", "web[\"a\"]"), ("web[2]", "web[\"b\"]")];

/// Compares with a file under `snapshots/`.
macro_rules! assert_snapshot {
    ($name:expr, $text:expr) => {
        insta::with_settings!({
            snapshot_path => concat!(env!("CARGO_MANIFEST_DIR"), "/snapshots"),
            prepend_module_to_snapshot => false,
            omit_expression => true,
        }, { insta::assert_snapshot!($name, $text) })
    };
}
pub(crate) use assert_snapshot;
