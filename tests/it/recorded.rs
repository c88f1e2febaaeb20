//! Pairing from the recorded plans in `testdata/plans` alone, with no engine or configuration.

use serde_json::Value;

use crate::support::{Root, assert_snapshot, moves_in, planned, project};

fn read(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(project(&format!("testdata/plans/{name}"))).unwrap())
        .unwrap()
}

fn generate(case: &str, arguments: &[&str]) -> crate::support::Run {
    let plan = project(&format!("testdata/plans/{case}.json"));
    Root::new("no-engine-is-needed")
        .tfmoved(&[arguments, &["--plan", plan.to_str().unwrap()]].concat())
}

#[test]
fn no_pair_is_wrong_and_nine_in_ten_aws_pairs_are_found() {
    let (mut found_aws, mut listed_aws) = (0, 0);
    for entry in std::fs::read_dir(project("testdata/plans")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let Some(case) = name.strip_suffix(".answer.json") else { continue };
        let (answer, created) = (read(&name), planned(&read(&format!("{case}.json")), "create"));
        let found = moves_in(
            &generate(case, &["generate", "--format", "json"]).json()["moves"],
            "from",
            "to",
        );
        for (from, to) in &found {
            let groups = answer["interchangeable"]
                .as_array()
                .unwrap()
                .iter()
                .map(|group| group.as_array().unwrap());
            let twins = groups
                .filter(|group| group.contains(&from.as_str().into()))
                .flatten()
                .map(|twin| twin.as_str().unwrap());
            assert!(
                twins.chain([from.as_str()]).any(|old| answer["moves"][old] == *to),
                "{case}: {from} -> {to}"
            );
        }
        let listed = answer["moves"]
            .as_object()
            .unwrap()
            .values()
            .filter(|to| created.iter().any(|new| new == *to))
            .count();
        if case.starts_with("aws-") {
            (found_aws, listed_aws) = (found_aws + found.len(), listed_aws + listed);
        } else {
            assert_eq!(found.len(), listed, "{case}");
        }
    }
    assert!(listed_aws > 100 && found_aws * 10 >= listed_aws * 9, "{found_aws} of {listed_aws}");
}

#[test]
fn what_people_read() {
    assert_snapshot!("generate", generate("core-list-to-set", &["generate"]).exits(0).stdout);
    assert_snapshot!(
        "odd_keys",
        generate("core-odd-keys", &["generate", "--out", "-"]).exits(0).stdout
    );
    assert_snapshot!(
        "leftovers",
        generate("aws-remove-and-add", &["generate", "--out", "-"]).exits(2).stderr
    );
    assert_snapshot!("index_shift", generate("core-index-shift", &["generate"]).exits(2).stdout);
    assert_snapshot!(
        "markdown",
        generate("core-remove-and-add", &["generate", "--format", "markdown"]).exits(2).stdout
    );
    assert_snapshot!("verify", generate("core-remove-and-add", &["verify"]).exits(2).stdout);
    assert_snapshot!(
        "explain",
        generate("core-remove-and-add", &["explain", "terraform_data.web[1]"]).exits(2).stdout
    );
}

#[test]
fn evidence_is_labelled_for_what_it_is() {
    for (case, kind) in [
        ("core-list-to-set", "values"),
        ("core-chain", "reference"),
        ("core-twins-told-by-list-order", "list_order"),
        ("core-twins-interchangeable", "interchangeable"),
    ] {
        let report = generate(case, &["generate", "--format", "json"]).json();
        assert_eq!(report["moves"][0]["evidence"]["kind"], kind, "{case}");
        assert_eq!(report["proved"], false);
    }
    generate("aws-vpc-azs", &["explain", "aws_eip.nat[0]", "--format", "json"])
        .exits(0)
        .says("used by aws_nat_gateway.this")
        .json();
}

#[test]
fn a_change_of_type_is_paired_and_whole_modules_take_one_block() {
    generate("core-type-changes-too", &["generate"])
        .says("null_resource.first -> terraform_data.step[\"seed\"]");
    assert_eq!(
        generate("core-module-count", &["generate", "--format", "json"]).json()["blocks"],
        3
    );
}
