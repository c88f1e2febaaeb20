//! Random refactors with known answers, on a real engine. An object is its role and its item, so
//! the truth depends on no address.

use std::fmt::Write;

use fastrand::Rng;
use serde_json::Value;

use crate::support::{ENGINES, Moves, Root, known_moves};

const NAMES: [&str; 6] = ["amber", "birch", "cedar", "delta", "ember", "fjord"];
/// The ways in which one object holds the id of another.
const LINKS: [&str; 4] = ["ID", r#""ref/${ID}/x""#, "jsonencode({ to = ID })", "md5(ID)"];

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Count,
    Set,
    Prefixed,
}

/// A resource with one instance for each item.
#[derive(Clone)]
struct Role {
    label: String,
    is_named: bool,
    /// An earlier role, and how this one holds its id.
    link: Option<(usize, &'static str)>,
}

#[derive(Clone)]
struct Code {
    items: Vec<&'static str>,
    shape: Shape,
    roles: Vec<Role>,
    /// This many of the last roles are in a module.
    in_module: usize,
}

impl Code {
    fn random(rng: &mut Rng) -> Self {
        let mut items = NAMES[1..].to_vec();
        rng.shuffle(&mut items);
        items.truncate(rng.usize(3..=4));
        let roles = (0..rng.usize(1..=4)).map(|at| Role {
            label: format!("old{at}"),
            is_named: rng.u8(..4) == 0,
            link: (at > 0 && rng.bool())
                .then(|| (rng.usize(..at), LINKS[rng.usize(..LINKS.len())])),
        });
        Self { roles: roles.collect(), items, shape: Shape::Count, in_module: 0 }
    }

    fn refactored(&self, rng: &mut Rng) -> Self {
        let mut code = self.clone();
        code.shape = if rng.bool() { Shape::Set } else { Shape::Prefixed };
        code.in_module = rng.usize(..=code.roles.len());
        for role in code.roles.iter_mut().filter(|_| rng.bool()) {
            role.label = role.label.replace("old", "new");
        }
        rng.shuffle(&mut code.items);
        code.items.truncate(code.items.len() - rng.usize(..=1));
        code.items.extend(rng.bool().then_some(NAMES[0]));
        code
    }

    fn is_in_module(&self, role: usize) -> bool {
        role + self.in_module >= self.roles.len()
    }

    fn address(&self, role: usize, item: &str) -> Option<String> {
        let index = self.items.iter().position(|own| *own == item)?;
        let key = match self.shape {
            Shape::Count => index.to_string(),
            Shape::Set => format!("\"{item}\""),
            Shape::Prefixed => format!("\"k-{item}\""),
        };
        let module = if self.is_in_module(role) { "module.m." } else { "" };
        Some(format!("{module}terraform_data.{}[{key}]", self.roles[role].label))
    }

    fn write(&self, root: &Root) {
        let (repetition, key, item) = match self.shape {
            Shape::Count => ("count = length(var.items)", "count.index", "var.items[count.index]"),
            Shape::Set => ("for_each = toset(var.items)", "each.key", "each.key"),
            Shape::Prefixed => {
                (r#"for_each = { for x in var.items : "k-${x}" => x }"#, "each.key", "each.value")
            }
        };
        let mut main = format!("variable \"items\" {{ default = {:?} }}\n", self.items);
        let (mut module, mut passed) =
            (String::from("variable \"items\" {}\nvariable \"outer\" {}\n"), String::new());
        for (at, Role { label, is_named, link }) in self.roles.iter().enumerate() {
            let name = if *is_named { item } else { "null" };
            let link = link.map_or_else(
                || "null".into(),
                |(target, form)| {
                    let is_passed = self.is_in_module(at) && !self.is_in_module(target);
                    let all = if is_passed { "var.outer" } else { "terraform_data" };
                    form.replace("ID", &format!("{all}.{}[{key}].id", self.roles[target].label))
                },
            );
            let file = if self.is_in_module(at) { &mut module } else { &mut main };
            let arguments =
                format!("triggers_replace = {name}\ninput = {{ role = \"r{at}\", link = {link} }}");
            writeln!(
                file,
                "resource \"terraform_data\" \"{label}\" {{\n{repetition}\n{arguments}\n}}"
            )
            .unwrap();
            if !self.is_in_module(at) {
                writeln!(passed, "{label} = terraform_data.{label}").unwrap();
            }
        }
        writeln!(
            main,
            "module \"m\" {{\nsource = \"./m\"\nitems = var.items\nouter = {{\n{passed}}}\n}}"
        )
        .unwrap();
        root.write("main.tf", main);
        root.write("m/main.tf", module);
    }
}

fn play(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let before = Code::random(&mut rng);
    let after = before.refactored(&mut rng);
    let objects = (0..before.roles.len()).flat_map(|role| NAMES.map(|item| (role, item)));
    let truth: Moves = objects
        .filter_map(|(role, item)| before.address(role, item).zip(after.address(role, item)))
        .collect();

    let root = Root::new(ENGINES[0]);
    before.write(&root);
    before.write(&root.beside("old"));
    root.apply();
    after.write(&root);
    root.plan(&[]);
    let run = |command: &[&str], base| {
        let flags =
            ["--plan", "plan.json", "--allow-destroy", "*", "--format", "json", "--base", base];
        root.tfmoved(&[command, &flags].concat())
    };

    let informed = run(&["generate", "--dry-run"], "../old").exits(0).json();
    assert_eq!(known_moves(&informed), truth, "seed {seed}, with the old code");
    let blind = run(&["generate", "--dry-run"], "none").json();
    let has_names = before.roles.iter().any(|role| role.is_named);
    assert_eq!(
        known_moves(&blind),
        if has_names { truth.clone() } else { Moves::new() },
        "seed {seed}"
    );
    assert!(
        has_names || blind["moves"] == Value::Array(Vec::new()) || blind["safe"] == false,
        "seed {seed}"
    );

    let role = rng.usize(..before.roles.len());
    let mut kept = before.items.iter().filter_map(|item| after.address(role, item));
    let (one, other) = (kept.next().unwrap(), kept.next().unwrap());
    let mut blocks = String::new();
    for (from, to) in &truth {
        let to = if *to == one {
            &other
        } else if *to == other {
            &one
        } else {
            to
        };
        writeln!(blocks, "moved {{\nfrom = {from}\nto = {to}\n}}").unwrap();
    }
    root.write("moved.tf", blocks);
    root.plan(&[]);
    for base in ["../old"].into_iter().chain(has_names.then_some("none")) {
        let report = run(&["verify"], base).json();
        assert!(report.to_string().contains("\"swapped\""), "seed {seed}, {base}: {report}");
    }
}

#[test]
fn what_is_called_known_is_right_and_a_planted_swap_is_found() {
    (1..=12).for_each(play);
}
