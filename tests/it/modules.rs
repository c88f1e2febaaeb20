//! `extract`, `inline` and a `mv` across a module call, judged by the engine.
//!
//! A file in `testdata/modules` has the code, the `commands` to run on it, and `other inputs` on
//! which the old and the new code have to agree.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{ENGINES, Root, archive, assert_snapshot, project};

fn check(name: &str) {
    let parts = archive(&format!("testdata/modules/{name}.txt"));
    let lines = |part: &str| parts.get(part).into_iter().flat_map(|text| text.lines());
    for engine in ENGINES {
        let root = Root::new(engine);
        for (path, text) in parts.iter().filter(|(path, _)| path.contains('.')) {
            root.write(path, text);
        }
        root.apply();
        let outcomes = || lines("other inputs").map(|input| outcome(&root, input)).collect();
        let before: Vec<_> = outcomes();
        for command in lines("commands") {
            root.tfmoved(&command.split(' ').collect::<Vec<_>>()).exits(0);
        }
        assert_only_moves(&root);
        assert_eq!(outcomes(), before, "{engine}");
        root.tf(&["fmt", "-check", "-recursive"]);
        assert_snapshot!(format!("modules_{name}"), code(&root.dir, &root.dir));
    }
}

/// What the code makes from nothing, whatever the addresses. `None` if it rejects the input.
fn outcome(root: &Root, input: &str) -> Option<Vec<String>> {
    let plan = root.try_plan(&["-state=none.tfstate", "-var", input])?;
    let objects = plan["resource_changes"].as_array().into_iter().flatten();
    let objects = objects.map(|entry| json!([entry["type"], entry["change"]["after"]]));
    let mut made: Vec<_> =
        objects.chain([plan["output_changes"].clone()]).map(|made| made.to_string()).collect();
    made.sort();
    (plan["errored"] != true).then_some(made)
}

#[track_caller]
fn assert_only_moves(root: &Root) {
    let plan = root.plan(&[]);
    let objects = plan["resource_changes"].as_array().unwrap().iter().map(|entry| &entry["change"]);
    let outputs = plan["output_changes"].as_object().into_iter().flat_map(|all| all.values());
    let is_idle = |change: &Value| change["actions"] == json!(["no-op"]);
    assert!(objects.chain(outputs).all(is_idle), "{}", code(&root.dir, &root.dir));
}

/// Every configuration and test file in a folder, under its name.
fn code(dir: &Path, root: &Path) -> String {
    let mut paths: Vec<_> = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut text = String::new();
    for path in paths {
        let name = path.strip_prefix(root).unwrap().to_str().unwrap().replace('\\', "/");
        if path.is_dir() && !name.starts_with('.') {
            text += &code(&path, root);
        } else if [".tf", ".tf.json", ".tftest.hcl"].iter().any(|end| name.ends_with(end)) {
            write!(text, "== {name}\n{}", fs::read_to_string(path).unwrap()).unwrap();
        }
    }
    text
}

macro_rules! cases {
    ($($name:ident)*) => {
        $(#[test] fn $name() { check(stringify!($name)); })*

        #[test]
        fn every_file_is_listed() {
            let files = fs::read_dir(project("testdata/modules")).unwrap();
            assert_eq!(files.count(), [$(stringify!($name)),*].len());
        }
    };
}

cases! {
    extract_a_call_from_a_shared_module
    extract_a_data_source_and_back
    extract_every_kind_of_reference
    extract_into_a_module_that_exists
    inline_a_counted_call_of_a_shared_module
    inline_conversions
    inline_repetition_inside_for_each
    mv_between_two_modules
    mv_into_a_module_and_out_of_one
}

#[test]
fn depends_on_keeps_its_order_around_a_block_that_stays() {
    let block = |name, after| {
        format!("resource \"terraform_data\" \"{name}\" {{\n  depends_on = [{after}]\n}}\n")
    };
    let chain = [("a", ""), ("b", "terraform_data.a"), ("c", "terraform_data.b")];
    let root = Root::applied(ENGINES[0], &chain.map(|(name, after)| block(name, after)).join("\n"));
    let order = || {
        root.tf(&["apply", "-auto-approve", "-state=fresh.tfstate"]);
        let state: Value = serde_json::from_str(&root.read("fresh.tfstate")).unwrap();
        fs::remove_file(root.dir.join("fresh.tfstate")).unwrap();
        let waits = |name| {
            let resource =
                state["resources"].as_array().unwrap().iter().find(|r| r["name"] == name);
            resource.unwrap()["instances"][0]["dependencies"].as_array().map_or(0, Vec::len)
        };
        ["a", "b", "c"].map(waits)
    };
    root.tfmoved(&["extract", "terraform_data.a", "terraform_data.c", "--into", "module.m"])
        .exits(0);
    assert_eq!(order(), [0, 1, 2]);
    root.tfmoved(&["inline", "module.m"]).exits(0);
    assert_eq!(order(), [0, 1, 2]);
}

#[test]
fn a_folder_with_code_is_not_taken_over() {
    let root = Root::applied(ENGINES[0], "resource \"terraform_data\" \"a\" {}\n");
    root.write("modules/m/other.tf", "resource \"terraform_data\" \"b\" {}\n");
    let before = code(&root.dir, &root.dir);
    let run = root.tfmoved(&["extract", "terraform_data.a", "--into=module.m", "--format=json"]);
    assert_eq!(run.exits(2).json()["findings"][0]["code"], "refused");
    assert_eq!(code(&root.dir, &root.dir), before);
}

#[test]
fn extract_then_inline_leaves_the_plan_empty() {
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (main, blocks) = random_root(&mut random);
        let root = Root::applied(ENGINES[usize::from(seed % 2 == 1)], &main);
        let count = random.usize(1..blocks.len());
        let chosen = random.choose_multiple(blocks.iter().map(String::as_str), count);
        root.tfmoved(&[&["extract", "--into", "module.part"], &chosen[..]].concat()).exits(0);
        // The blocks have to suit a state from before and one from between.
        if random.bool() {
            root.apply();
        }
        root.tfmoved(&["inline", "module.part"]).exits(0);
        assert_only_moves(&root);
        root.tf(&["fmt", "-check", "-recursive"]);
        assert!(!root.has("modules"), "seed {seed} left a folder");
    }
}

/// Resources that repeat and refer to the earlier ones in every way, and their addresses.
fn random_root(random: &mut fastrand::Rng) -> (String, Vec<String>) {
    let mut main =
        "variable \"names\" {\n  type    = set(string)\n  default = [\"a\", \"b\"]\n}\n\n\
                    variable \"size\" {\n  default = 2\n}\n"
            .to_owned();
    let mut values =
        ["var.names", "var.size", "path.module", "[1, \"x\"]"].map(String::from).to_vec();
    let mut blocks: Vec<String> = Vec::new();
    for number in 0..6 {
        let (repetition, readings): (_, &[_]) = match random.u8(..4) {
            0 => ("  count = var.size\n\n", &["@[1].id", "@[*].id", "@.*.input", "length(@)"]),
            1 => ("  count = var.size > 0 ? 1 : 0\n\n", &["@[0].id", "try(@[0].input, null)"]),
            2 => ("  for_each = var.names\n\n", &["@[\"a\"].id", "{ for k, v in @ : k => v.id }"]),
            _ => ("", &["@.id", "@.input", "\"${@.id}-${var.size}\""]),
        };
        let [local, first, second] = [(); 3].map(|()| random.choice(&values).unwrap().clone());
        let waits = random.choice(&blocks).filter(|_| random.bool());
        let waits = waits.map(|other| format!("\n  depends_on = [{other}]\n")).unwrap_or_default();
        write!(
            main,
            "\nlocals {{\n  value_{number} = {local}\n}}\n\n# Number {number}.\n\
             resource \"terraform_data\" \"r{number}\" {{\n{repetition}  \
             input = [local.value_{number}, {first}, {second}]\n{waits}}}\n"
        )
        .unwrap();
        let address = format!("terraform_data.r{number}");
        values.extend(readings.iter().map(|reading| reading.replace('@', &address)));
        values.push(format!("local.value_{number}"));
        blocks.push(address);
    }
    write!(main, "\noutput \"last\" {{\n  value = {}\n}}\n", random.choice(&values).unwrap())
        .unwrap();
    (main, blocks)
}

#[test]
fn undoing_an_extraction_before_its_apply_moves_nothing() {
    let root = Root::applied("terraform", "resource \"terraform_data\" \"x\" {}\n");
    root.tfmoved(&["extract", "terraform_data.x", "--into", "module.part"]).exits(0);
    root.tfmoved(&["inline", "module.part"]).exits(0).says("Safe: 0 moved");
}
