//! `tfmoved generate`: the walk from start to end, its flags, and its use of the engine.

use crate::support::{
    ENGINES, NAMES, REPLACING, RIGHT, Root, blocks, counted, engines, keyed, planned, refactored,
};

#[test]
fn the_whole_migration() {
    for engine in ENGINES {
        let root = Root::applied(engine, &counted(NAMES, REPLACING));
        root.tfmoved(&["snapshot"]).exits(0);
        root.write("main.tf", keyed(NAMES, REPLACING));
        let state = root.read("terraform.tfstate");
        root.tfmoved(&["verify"]).exits(2);
        root.tfmoved(&["generate"]).exits(0).says("3 moved, 0 destroyed, 0 created").says(engine);
        assert_eq!(
            (root.read("moved.tf"), root.read("terraform.tfstate")),
            (blocks(&RIGHT), state)
        );
        root.tf(&["fmt", "-check", "moved.tf"]);
        root.tfmoved(&["verify", "--strict"])
            .exits(0)
            .says("terraform_data.web[0] moved to terraform_data.web[\"c\"]");
        root.apply()
            .tfmoved(&["verify"])
            .exits(0)
            .says("3 before, 3 after: 0 unchanged, 3 moved, 0 dropped");
    }
}

#[test]
fn previews_write_nothing_and_check_fails_until_the_blocks_are_there() {
    let root = refactored("terraform");
    let files = root.files();
    root.tfmoved(&["generate", "--dry-run"]).exits(0).says("+  from = terraform_data.web[0]");
    assert_eq!(root.tfmoved(&["generate", "--out", "-"]).exits(0).stdout, blocks(&RIGHT));
    root.tfmoved(&["generate", "--check"]).exits(2).says("3 blocks missing");
    assert!(root.files() == files && !root.has(".tfmoved"));
    root.tfmoved(&["generate"]).exits(0).says("took snapshot");
    root.tfmoved(&["generate", "--check"]).exits(0);
}

#[test]
fn blocks_in_any_file_count_and_the_users_bytes_stay() {
    let root = refactored("tofu");
    root.write(
        "a.tf.json",
        r#"{"moved": [{"from": "terraform_data.web[0]", "to": "terraform_data.web[\"c\"]"}]}"#,
    );
    root.write("b.tf", blocks(&[("web[2]", "web[\"hidden\"]")]))
        .write("b.tofu", blocks(&RIGHT[1..2]));
    root.write("moved.tf", "\u{feff}# mine\r\n# no line break").tfmoved(&["generate"]).exits(0);
    assert_eq!(
        root.read("moved.tf"),
        format!(
            "\u{feff}# mine\r\n# no line break\r\n\r\n{}",
            blocks(&RIGHT[2..]).replace('\n', "\r\n")
        )
    );
    assert!(planned(&root.plan(&[]), "delete").is_empty());
}

#[test]
fn an_existing_block_is_never_contradicted() {
    let root = refactored("terraform");
    root.write("old.tf", blocks(&[("wbe[0]", "web[\"c\"]")]));
    root.tfmoved(&["generate"]).exits(2).says("old.tf:1").says("terraform_data.web[0] belongs at");
    assert_eq!(root.read("moved.tf"), blocks(&RIGHT[1..]));
}

#[test]
fn it_takes_variables_binary_plans_and_installs_modules() {
    for engine in ENGINES {
        let root = Root::applied(engine, &counted(NAMES, REPLACING));
        root.write("m/main.tf", keyed("[]", REPLACING));
        root.write(
            "main.tf",
            "variable \"names\" {}\nmodule \"m\" {\n  source = \"./m\"\n  names = var.names\n}\n",
        );
        root.tfmoved(&["generate"]).exits(1).says("No value for required variable").says("--var");
        root.write("a.tfvars", format!("names = {NAMES}\n"));
        root.tfmoved(&["generate"]).exits(2).says("may be applied with a.tfvars");
        let elsewhere = root.beside("elsewhere");
        elsewhere
            .tfmoved(&["-C", "../root", "generate", "--dry-run", "--var-file", "a.tfvars"])
            .exits(0)
            .says("3 moved");
        root.tfmoved(&["generate", "--dry-run", "--", "-var-file=a.tfvars"])
            .exits(0)
            .says("3 moved");
        root.plan(&["-var-file=a.tfvars"]);
        root.tfmoved(&["generate", "--plan", "tfplan"])
            .exits(0)
            .says("not proved by a second plan");
        root.tfmoved(&["generate", "--plan", "plan.json"]).exits(0).never_says("Wrote");
    }
}

fn three_disks_become_two() -> Root {
    let disks = |repetition| {
        format!(
            "resource \"terraform_data\" \"disk\" {{\n  {repetition}\n}}\nresource \"terraform_data\" \"mount\" {{\n  {repetition}\n  input = \"m\"\n}}\n"
        )
    };
    let root = Root::applied("terraform", &disks("count = 3"));
    root.write("main.tf", disks("for_each = toset([\"a=b\", \"logs\"])"));
    root
}

#[test]
fn pins_decide_what_the_tool_cannot_and_seed_the_rest() {
    let root = three_disks_become_two();
    root.tfmoved(&["generate"])
        .exits(2)
        .says("nothing tells the candidates apart")
        .never_says("--pair 'terraform_data");
    assert!(!root.has("moved.tf"));
    root.tfmoved(&["generate", "--pair", "terraform_data.disk[7]=terraform_data.disk[\"logs\"]"])
        .exits(1)
        .says("the state has nothing at");
    root.tfmoved(&["generate", "--pair", "terraform_data.disk[0]=terraform_data.disk[\"x\"]"])
        .exits(1)
        .says("the configuration has no");
    let pins = [
        "--pair",
        "terraform_data.disk[2]=terraform_data.disk[\"a=b\"]",
        "--pair",
        "terraform_data.disk[0]=terraform_data.disk[\"logs\"]",
    ];
    root.tfmoved(&[&["generate", "--allow-destroy", "*[1]"], &pins[..]].concat())
        .exits(0)
        .says("4 moved, 2 destroyed");
    assert!(root.read("moved.tf").contains(&blocks(&[("mount[2]", "mount[\"a=b\"]")])));
}

#[test]
fn a_pin_can_name_a_resource_or_a_module() {
    let root = Root::new("terraform");
    let code = |name: &str| {
        format!(
            "module \"{name}\" {{\n  source = \"./m\"\n  name = \"{name}\"\n}}\nresource \"terraform_data\" \"{name}\" {{\n  count = 2\n  input = {{ name = \"{name}${{count.index}}\", a = \"{name}\" }}\n}}\n"
        )
    };
    root.write(
        "m/main.tf",
        "variable \"name\" {}\nresource \"terraform_data\" \"x\" {\n  input = var.name\n}\n",
    )
    .write("main.tf", code("old"))
    .apply();
    root.write("main.tf", code("new"))
        .tfmoved(&[
            "generate",
            "--pair",
            "module.old=module.new",
            "--pair",
            "terraform_data.old=terraform_data.new",
        ])
        .exits(0);
    assert_eq!(root.read("moved.tf").matches("moved {").count(), 2);
}

#[cfg(unix)]
#[test]
fn interactive_asks_on_a_terminal_only() {
    use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

    let root = three_disks_become_two();
    root.tfmoved(&["generate", "--interactive"]).exits(1).says("needs a terminal");
    let keyboard = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
    let terminal =
        std::fs::File::open(ptsname(&keyboard, Vec::new()).unwrap().to_str().unwrap()).unwrap();
    rustix::io::write(&keyboard, b"what\n2\nq\n").unwrap();
    let run: crate::support::Run = root
        .command("tfmoved", &["generate", "--interactive"])
        .stdin(terminal)
        .output()
        .unwrap()
        .into();
    run.exits(2).says("2) terraform_data.disk[\"logs\"]").says("not one of the numbers");
    assert_eq!(
        root.read("moved.tf"),
        blocks(&[("disk[0]", "disk[\"logs\"]"), ("mount[0]", "mount[\"logs\"]")])
    );
}

#[test]
fn tainted_objects_move_and_their_replacement_is_reported() {
    for engine in engines() {
        let root = Root::applied(engine, &counted(NAMES, REPLACING));
        root.tf(&["taint", "terraform_data.web[1]"]);
        root.write("main.tf", keyed(NAMES, REPLACING))
            .tfmoved(&["generate"])
            .exits(2)
            .says("tainted");
        assert_eq!(root.read("moved.tf"), blocks(&RIGHT));
    }
}

#[cfg(unix)]
#[test]
fn two_plans_and_one_refresh_however_deep_the_references_and_one_plan_for_nothing() {
    let link = |n: usize, each: &str, key: &str| {
        let target = if n == 0 { "web".into() } else { format!("n{}", n - 1) };
        format!(
            "resource \"terraform_data\" \"n{n}\" {{\n  {each}(var.names)\n  triggers_replace = terraform_data.{target}[{key}].id\n}}\n"
        )
    };
    let chain = |each, key| (0..12).map(|n| link(n, each, key)).collect::<String>();
    let root = Root::applied(
        "terraform",
        &(counted(NAMES, REPLACING) + &chain("count = length", "count.index")),
    );
    let engine = root.wrapper("echo \"$@\" >>../calls");
    let calls = |arguments: &[&str]| {
        root.write("../calls", "");
        let report = root
            .tfmoved(&[arguments, &["--engine", &engine, "--format", "json"]].concat())
            .exits(0)
            .json();
        let log = root.read("../calls");
        let plans: Vec<_> = log.lines().filter(|call| call.starts_with("plan")).collect();
        assert_eq!(report["plans"], plans.len());
        (
            plans.len(),
            plans.iter().filter(|call| !call.contains("-refresh=false")).count(),
            log.lines().count(),
        )
    };
    assert_eq!(calls(&["generate"]), (1, 0, 4));
    root.write("main.tf", keyed(NAMES, REPLACING) + &chain("for_each = toset", "each.key"));
    assert_eq!(calls(&["generate", "--dry-run", "--no-refresh"]), (2, 0, 6));
    assert_eq!(calls(&["generate"]), (2, 1, 6));
}

#[test]
fn the_engine_is_found_from_the_lock_file_and_usage_errors_exit_1() {
    let mut root = refactored("tofu");
    root.engine = "";
    root.write(
        ".terraform.lock.hcl",
        "# This file is maintained automatically by \"tofu init\".\n",
    );
    root.tfmoved(&["generate"]).exits(0).says("Proved with tofu");
    root.tfmoved(&["generate", "--engine", "missing"]).exits(1).says("cannot find the engine");
    root.tfmoved(&["generate", "--no-such-flag"]).exits(1);
    root.tfmoved(&["--help"]).exits(0);
}
