//! Where the code says what moves, the first plan is the proof, and a dry run needs none.

use serde_json::Value;

use crate::support::{NAMES, REPLACING, Root, counted, is_empty, keyed};

const DISKS: &str = r#"resource "terraform_data" "disk" {
  count = length(var.names)
  input = terraform_data.web[count.index].id
}
"#;
const PENDING: &str = "output \"new\" {\n  value = 1\n}\n";

fn report(root: &Root, arguments: &[&str], code: i32) -> Value {
    root.tfmoved(&[arguments, &["--format", "json"]].concat()).exits(code).json()
}

fn committed() -> Root {
    let root = Root::applied("terraform", &(counted(NAMES, REPLACING) + DISKS));
    root.commit();
    root
}

#[test]
fn generate_takes_a_second_plan_only_without_old_code_or_with_other_changes() {
    let root = committed();
    let disks = DISKS.replace("count = length", "for_each = toset");
    root.write("main.tf", keyed(NAMES, REPLACING) + &disks.replace("count.index", "each.key"));
    let predicted = report(&root, &["generate", "--dry-run"], 0);
    let looked = report(&root, &["generate", "--dry-run", "--base", "none"], 0);
    assert_eq!((&predicted["plans"], &looked["plans"]), (&1.into(), &2.into()));
    assert_eq!(predicted["moves"], looked["moves"]);

    let pending = report(root.write("more.tf", PENDING), &["generate"], 0);
    assert_eq!((&pending["plans"], &pending["moves"]), (&2.into(), &looked["moves"]));
    assert!(is_empty(&root.write("more.tf", "").plan(&[])));
}

#[test]
fn convert_takes_a_second_plan_only_if_something_is_pending() {
    for (more, plans) in [("", 1), (PENDING, 2)] {
        let root = committed();
        let dry = report(root.write("more.tf", more), &["convert", "--all", "--dry-run"], 0);
        let real = report(&root, &["convert", "--all"], 0);
        assert_eq!((&dry["plans"], &real["plans"]), (&0.into(), &plans.into()));
        assert_eq!(dry["moves"], real["moves"]);
        assert!(is_empty(&root.write("more.tf", "").plan(&[])));
    }
}

#[test]
fn an_edited_list_is_refused_though_it_is_as_long_as_before() {
    let root = committed();
    let edited = counted(r#"["a", "c", "b"]"#, REPLACING) + DISKS;
    root.write("main.tf", &edited);
    for flags in [&["--dry-run"][..], &[]] {
        report(&root, &[&["convert", "--all"], flags].concat(), 2);
        assert!(root.read("main.tf") == edited && !root.has("moved.tf"));
    }
}
