//! Holds the evaluator against both engines, each of which gets every expression in one run.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use super::expressions::{self, FILES, VARIABLES};
use super::value;
use crate::semantic::eval::{Evaluator, Files, Value};
use crate::testing::config;

struct Samples;

impl Files for Samples {
    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        FILES.iter().find(|(name, _)| path.ends_with(name)).map(|(_, text)| text.as_bytes().into())
    }
}

/// What `jsonencode` gives for each expression, or `None` where the engine rejects it.
fn engine_answers(engine: &str, expressions: &[&str]) -> Vec<Option<String>> {
    let dir = tempfile::tempdir().unwrap();
    let mut main = format!("{VARIABLES}\noutput \"answers\" {{\n  value = [\n");
    for expression in expressions {
        writeln!(main, "try(jsonencode({expression}), null),").unwrap();
    }
    main += "]\n}\n";
    for (name, text) in FILES.into_iter().chain([("main.tf", &*main), ("cli.tfrc", "")]) {
        fs::write(dir.path().join(name), text).unwrap();
    }
    let installed = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/engines/bin");
    let program = which::which(engine).or_else(|_| which::which(installed.join(engine)));
    let run =
        Command::new(program.expect("run the tests with .ci/test, which installs the engines"))
            .args(["apply", "-auto-approve", "-no-color"])
            .current_dir(&dir)
            .env_clear()
            .env("HOME", dir.path())
            .env("TF_CLI_CONFIG_FILE", dir.path().join("cli.tfrc"))
            .env("CHECKPOINT_DISABLE", "1")
            .output()
            .unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    let state = fs::read(dir.path().join("terraform.tfstate")).unwrap();
    let mut state: serde_json::Value = serde_json::from_slice(&state).unwrap();
    serde_json::from_value(state["outputs"]["answers"]["value"].take()).unwrap()
}

#[test]
fn whatever_is_known_is_what_the_engines_say() {
    let seed = env::var("TFMOVED_TEST_SEED").map_or(7, |seed| seed.parse().unwrap());
    let config = config(VARIABLES);
    let evaluator = Evaluator::new(&config).with_files(&Samples);
    let mut values_by_form = BTreeMap::<&str, usize>::new();
    let mut claims = BTreeMap::new();
    for (form, expression) in expressions::generate(seed) {
        let claim = match value(&evaluator, &format!("jsonencode({expression})")) {
            Value::Text(json) => Some(Some(json.to_string())),
            Value::Invalid => Some(None),
            _ => None,
        };
        *values_by_form.entry(form).or_default() += usize::from(matches!(claim, Some(Some(_))));
        // An argument that is not needed, as in `coalesce`, may be unknown and so may be an error.
        let may_fail = !value(&evaluator, &format!("can({expression})")).is_known();
        claims.extend(claim.map(|claim| (expression, (claim, may_fail))));
    }
    values_by_form.retain(|_, values| *values == 0);
    assert!(values_by_form.is_empty(), "these never gave a value: {values_by_form:?}");

    let expressions: Vec<&str> = claims.keys().map(String::as_str).collect();
    let mut wrong = String::new();
    for engine in ["terraform", "tofu"] {
        for ((expression, (ours, may_fail)), theirs) in
            claims.iter().zip(engine_answers(engine, &expressions))
        {
            if *ours != theirs && !(*may_fail && theirs.is_none()) {
                writeln!(wrong, "{expression}\n    ours: {ours:?}; {engine}: {theirs:?}").unwrap();
            }
        }
    }
    assert!(wrong.is_empty(), "of {} expressions:\n{wrong}", claims.len());
}
