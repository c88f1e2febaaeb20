//! Random histories of edits, applies, commits, branches and snapshots never make a wrong pair known.
//!
//! Git is real. The objects hold no value of their own, so the state and the plan are simple enough
//! to be written here, and no engine runs. The one assumption is that whatever is applied is also
//! committed or snapshotted at that time, since nothing could show a version that left no trace.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Root, known_moves};

const CUSTOMERS: [&str; 4] = ["acme", "globex", "initech", "umbrella"];
const GIT: &str = "git -c user.name=test -c user.email=test@example.com";

/// Where the list is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum ListSource {
    Default,
    VariableFile,
    /// Outside the root module's folder.
    DataFile,
    Environment,
}

#[derive(Debug, Clone, Default)]
struct Code {
    customers: Vec<&'static str>,
    /// The numbers of unrelated resources.
    others: Vec<usize>,
}

struct History {
    rng: Rng,
    top: Root,
    source: ListSource,
    code: Code,
    /// The code at the tip of each branch.
    branches: Vec<Code>,
    branch: usize,
    applied: Code,
    serial: usize,
    /// The branch whose history has the applied code, if any has.
    applied_on: Option<usize>,
    steps: Vec<String>,
}

impl History {
    fn new(seed: u64) -> Self {
        use ListSource::{DataFile, Default, Environment, VariableFile};
        let mut rng = Rng::with_seed(seed);
        let source = rng.choice([Default, Default, VariableFile, DataFile, Environment]).unwrap();
        let (top, code) = (
            Root::new("no-engine-is-needed"),
            Code { customers: CUSTOMERS[..2].to_vec(), others: Vec::new() },
        );
        top.write(".gitignore", "*.tfstate\nplan.json\n")
            .run("git", &["init", "-qb", "b0"])
            .exits(0);
        let (branches, applied) = (vec![code.clone()], code.clone());
        let steps = vec![format!("seed {seed}, {source:?}")];
        let mut history = Self {
            rng,
            top,
            source,
            code,
            branches,
            branch: 0,
            applied,
            serial: 0,
            applied_on: None,
            steps,
        };
        history.commit();
        history.apply();
        history
    }

    fn step(&mut self) {
        match self.rng.usize(..9) {
            0 | 1 => self.edit(),
            2 => self.code.others.push(self.steps.len()),
            3 => self.commit(),
            4 | 5 => self.apply(),
            6 => self.switch_branch(),
            // A snapshot of a list that git cannot hold is taken at its word.
            7 if self.source != ListSource::Environment => self.snapshot(),
            _ => {
                self.steps.push("destroy -target".into());
                self.serial += usize::from(self.applied.others.pop().is_some());
            }
        }
    }

    fn edit(&mut self) {
        let Self { rng, code: Code { customers, .. }, .. } = self;
        let absent =
            rng.choice(CUSTOMERS.iter().filter(|it| !customers.contains(it)).collect::<Vec<_>>());
        match (rng.usize(..3), absent) {
            (0, Some(new)) => customers.insert(rng.usize(..=customers.len()), new),
            (1, _) if customers.len() > 2 => drop(customers.remove(rng.usize(..customers.len()))),
            _ => customers.rotate_left(1),
        }
        self.steps.push(format!("edit to {:?}", self.code.customers));
    }

    fn commit(&mut self) {
        self.steps.push("commit".into());
        self.write("count = length");
        self.commit_files();
        self.branches[self.branch] = self.code.clone();
    }

    fn commit_files(&self) {
        self.top
            .run("sh", &["-c", &format!("git add -A && {GIT} commit -q --allow-empty -m change")])
            .exits(0);
    }

    fn apply(&mut self) {
        self.steps.push("apply".into());
        (self.applied, self.serial) = (self.code.clone(), self.serial + 1);
        self.applied_on = Some(self.branch).filter(|_| self.rng.usize(..4) > 0);
        if self.applied_on.is_some() { self.commit() } else { self.snapshot() }
    }

    fn switch_branch(&mut self) {
        self.commit();
        self.branch = self.rng.usize(..=self.branches.len());
        let is_new = self.branch == self.branches.len();
        self.branches.extend(is_new.then(|| self.code.clone()));
        let name = format!("b{}", self.branch);
        self.top.run("git", &["checkout", if is_new { "-qb" } else { "-q" }, &name]).exits(0);
        self.code = self.branches[self.branch].clone();
        self.steps.push(format!("checkout {name}"));
    }

    fn snapshot(&mut self) {
        self.steps.push("snapshot".into());
        self.write("count = length");
        let resource = |name: String, instances: Value| json!({ "mode": "managed", "type": "terraform_data", "name": name, "instances": instances });
        let databases = (0..self.applied.customers.len())
            .map(|at| json!({ "index_key": at, "attributes": object(at) }));
        let others =
            self.applied.others.iter().map(|&n| {
                resource(format!("other{n}"), json!([{ "attributes": object(100 + n) }]))
            });
        let resources: Value = others.chain([resource("db".into(), databases.collect())]).collect();
        let outputs = json!({ "serial": { "value": self.serial, "type": "number" } });
        let state = json!({ "version": 4, "serial": self.serial, "lineage": "l", "outputs": outputs, "resources": resources });
        self.top.write("app/now.tfstate", state.to_string());
        self.top.tfmoved(&["-C", "app", "snapshot", "--state", "now.tfstate"]).exits(0);
    }

    fn write(&mut self, repetition: &str) {
        let list = json!(self.code.customers);
        let (default, read) = match self.source {
            ListSource::Default => (list.to_string(), "var.customers"),
            ListSource::DataFile => ("[]".into(), r#"jsondecode(file("../customers.json"))"#),
            ListSource::VariableFile | ListSource::Environment => {
                (json!(CUSTOMERS[2..]).to_string(), "var.customers")
            }
        };
        match self.source {
            ListSource::Default => {}
            ListSource::VariableFile => {
                self.top.write("app/terraform.tfvars", format!("customers = {list}\n"));
            }
            ListSource::DataFile => _ = self.top.write("customers.json", list.to_string()),
            ListSource::Environment => self.top.env = vec![("TF_VAR_customers", list.to_string())],
        }
        let others = self
            .code
            .others
            .iter()
            .map(|n| format!("resource \"terraform_data\" \"other{n}\" {{}}\n"));
        let main = format!(
            "variable \"customers\" {{\n  type = list(string)\n  default = {default}\n}}\n\
             resource \"terraform_data\" \"db\" {{\n  {repetition}({read})\n}}\n"
        );
        self.top.write("app/main.tf", [main].into_iter().chain(others).collect::<String>());
    }

    /// Switches to `for_each`, and gives the checkout to work in, which may be a poor clone.
    fn refactor(&mut self) -> Root {
        self.write("for_each = toset");
        if self.rng.bool() {
            return self.top.beside("root");
        }
        self.commit_files();
        if self.applied_on != Some(self.branch) {
            return self.top.beside("root");
        }
        let depth = format!("--depth={}", self.rng.choice([1, 2, 3, 50]).unwrap());
        let (clone, origin) =
            (self.top.beside("clone"), format!("file://{}", self.top.dir.display()));
        clone.run("git", &["clone", "-q", &depth, &origin, "."]).exits(0);
        self.steps.push(format!("clone {depth}"));
        clone
    }

    /// With the object at each index moved to the key at that position in `targets`.
    fn plan(&self, targets: &[&str]) -> String {
        let entry = |address: String, action: &str, before: Value| {
            let after = if action == "no-op" { before.clone() } else { Value::Null };
            json!({ "address": address, "change": { "actions": [action], "before": before, "after": after } })
        };
        let stored = (0..self.applied.customers.len()).map(|at| {
            let Some(key) = targets.get(at) else {
                return entry(indexed(at), "delete", object(at));
            };
            let mut moved = entry(keyed(key), "no-op", object(at));
            moved["previous_address"] = json!(indexed(at));
            moved
        });
        let created = self.code.customers.iter().filter(|key| !targets.contains(key));
        let created = created.map(|key| entry(keyed(key), "create", Value::Null));
        let others = self
            .applied
            .others
            .iter()
            .map(|&n| entry(format!("terraform_data.other{n}"), "no-op", object(100 + n)));
        let given =
            if self.source == ListSource::DataFile { &[][..] } else { &self.code.customers };
        json!({
            "format_version": "1.2",
            "variables": { "customers": { "value": given } },
            "resource_changes": stored.chain(created).chain(others).collect::<Value>(),
            "output_changes": { "serial": { "actions": ["no-op"], "before": self.serial, "after": self.serial } },
        })
        .to_string()
    }
}

fn object(number: usize) -> Value {
    json!({ "id": format!("object-{number}-id") })
}

fn indexed(index: usize) -> String {
    format!("terraform_data.db[{index}]")
}

fn keyed(key: &str) -> String {
    format!("terraform_data.db[\"{key}\"]")
}

#[test]
fn no_history_makes_a_wrong_pair_known_or_passes_a_swap() {
    const SEEDS: u64 = 60;
    let mut decided = 0;
    for seed in 0..SEEDS {
        let mut history = History::new(seed);
        (0..history.rng.usize(..9)).for_each(|_| history.step());
        let root = history.refactor();
        let run = |command: &[&str], targets: &[&str]| {
            let flags = ["--plan=plan.json", "--format=json", "--allow-destroy=*"];
            root.write("app/plan.json", history.plan(targets))
                .tfmoved(&[&["-C", "app"], command, &flags].concat())
        };
        let (truth, steps) = (&history.applied.customers, &history.steps);

        let generated = run(&["generate", "--dry-run"], &[]);
        let (report, known) = (generated.json(), known_moves(&generated.json()));
        for (from, to) in &known {
            let is_right = |(at, key): (usize, &&str)| (&indexed(at), &keyed(key)) == (from, to);
            assert!(truth.iter().enumerate().any(is_right), "{from} -> {to} after {steps:#?}");
        }
        assert!(generated.code == 2 || known.len() == report["moves"].as_array().unwrap().len());
        decided += u64::from(!known.is_empty());

        // Only a snapshot could hold such a list, so there may be nothing to check a swap against.
        let is_recorded = history.source != ListSource::Environment;
        if is_recorded && truth.iter().all(|key| history.code.customers.contains(key)) {
            let swapped = [&truth[1..], &truth[..1]].concat();
            assert_eq!(run(&["verify"], &swapped).code, 2, "a swap passes after {steps:#?}");
        }
    }
    assert!(decided > SEEDS / 3, "only {decided} histories were decided");
}
