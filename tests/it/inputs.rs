//! Files as people really have them, and the wrong files.

use crate::support::{RIGHT, Root, blocks, project, refactored};

fn example(name: &str) -> String {
    std::fs::read_to_string(project(&format!("testdata/example/{name}"))).unwrap()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}

fn variants(clean: &str) -> Vec<Vec<u8>> {
    let sorted =
        serde_json::to_string_pretty(&serde_json::from_str::<serde_json::Value>(clean).unwrap())
            .unwrap();
    vec![
        format!("\u{feff}{clean}").into(),
        utf16(&sorted),
        format!("[command] terraform show\n{{hook}}\n{{\"level\":\"info\",\"version\":\"1\"}}\n\x1b[0m{clean}\n::debug::exit 0\n").into(),
        clean.replacen('{', "{\"future\": [1e999, 12345678901234567890123],", 1).replace("\"id\":", "\"huge\": 1e999, \"id\":").into(),
    ]
}

#[test]
fn saved_plans_and_states_give_the_same_result_however_they_were_saved() {
    let root = Root::new("no-engine-is-needed");
    let expected = root
        .piped(
            "tfmoved",
            &["generate", "--plan", "-", "--out", "-"],
            example("plan.json").as_bytes(),
        )
        .exits(0)
        .stdout;
    assert_eq!(expected.matches("moved {").count(), 3);
    for bytes in variants(&example("plan.json")) {
        root.write("my plan.txt", bytes);
        assert_eq!(
            root.tfmoved(&["generate", "--plan", "my plan.txt", "--out", "-"]).exits(0).stdout,
            expected
        );
    }
    for bytes in variants(&example("before.tfstate")) {
        root.piped("tfmoved", &["snapshot", "--state", "-"], &bytes).exits(0).says("3 objects");
    }
}

#[test]
fn saved_lists_may_have_colour_blank_lines_and_log_lines() {
    let root = Root::new("no-engine-is-needed");
    root.write("moved.tf", blocks(&RIGHT));
    root.write("before", "Acquiring state lock. This may take a few moments...\n\x1b[1mterraform_data.web[0]\x1b[0m\n\n  terraform_data.web[1]  \ndata.x.y\n");
    root.write("after", utf16("terraform_data.web[\"a\"]\nterraform_data.web[\"c\"]\n"));
    let arguments = ["verify", "--before", "before", "--after", "after"];
    root.tfmoved(&arguments).exits(0).says("2 before, 2 after");
    root.write("before", "terraform_data.web[0]\nterraform_data.web[\"cut of")
        .tfmoved(&arguments)
        .exits(1)
        .says("line 2 is not an address");
    root.write("before", "").tfmoved(&arguments).exits(1).says("no resources");
    root.write("before", example("plan.json")).tfmoved(&arguments).exits(1).says("this is a plan");
}

#[test]
fn slips_on_the_command_line_get_their_next_step() {
    let root = Root::new("no-engine-is-needed");
    root.tfmoved(&["explain", "aws_instance.web[a]"]).exits(1).says("in single quotes");
    root.tfmoved(&["generate", "-var-file=x"])
        .exits(1)
        .says("no flag -var-file")
        .says("two dashes");
    root.tfmoved(&["generate", "--nope", "--", "-lock=false"]).exits(1).says("'--nope'");
    root.tfmoved(&["convert"]).exits(1).says("--all");
    root.tfmoved(&["convert", "--all", "aws_instance.web"]).exits(1).says("cannot be used with");
}

#[test]
fn the_wrong_file_is_named_with_the_command_for_the_right_one() {
    let root = refactored("terraform");
    let plan = example("plan.json");
    for (content, kind) in [
        (root.read("terraform.tfstate"), "a state file"),
        (root.tf(&["show", "-json"]), "a state, as `show -json` prints it"),
        (root.tf(&["plan", "-json"]), "the event log"),
        (root.tf(&["plan"]), "the text that `plan` prints"),
        (plan[..plan.len() / 2].to_owned(), "cut off"),
        (plan.replacen("\"1.2\"", "\"2.0\"", 1), "newer"),
        (String::new(), "an empty file"),
        ("[1, 2]".into(), "some other JSON"),
    ] {
        root.write("wrong", content);
        for command in ["generate", "verify"] {
            root.tfmoved(&[command, "--plan", "wrong"]).exits(1).says(kind).says("show -json");
        }
    }
    root.write("twice", plan.repeat(2))
        .tfmoved(&["verify", "--plan", "twice"])
        .exits(1)
        .says("several");
}

#[test]
fn what_is_past_the_limits_is_refused() {
    let root = Root::new("no-engine-is-needed");
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    root.write("deep", example("plan.json").replace("\"web-a\"", &deep))
        .tfmoved(&["verify", "--plan", "deep"])
        .exits(1)
        .says("256 levels");
    std::fs::File::create(root.dir.join("large")).unwrap().set_len(3 << 30).unwrap();
    root.tfmoved(&["verify", "--plan", "large"]).exits(1).says("2 GiB");
    root.write("main.tf", format!("locals {{\n  a = {deep}\n}}\n"))
        .tfmoved(&["lint"])
        .exits(1)
        .says("main.tf:2");
}
