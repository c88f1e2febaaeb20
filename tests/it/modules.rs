//! `extract`, `inline` and a `mv` across a module call, judged by the engine.

use std::fmt::Write;
use std::fs;

use serde_json::Value;

use crate::support::{ENGINES, Root, is_empty};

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
    let before = root.files();
    let run = root.tfmoved(&["extract", "terraform_data.a", "--into=module.m", "--format=json"]);
    assert_eq!(run.exits(2).json()["findings"][0]["code"], "refused");
    assert!(root.files() == before);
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
        assert!(is_empty(&root.plan(&[])), "seed {seed}:\n{}", root.read("main.tf"));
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
