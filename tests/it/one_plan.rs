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

#[test]
fn a_batch_with_a_conversion_takes_one_plan() {
    let root = Root::new("terraform");
    root.write("main.tf", counted("[]", REPLACING) + DISKS)
        .write("terraform.tfvars", format!("names = {NAMES}\n"));
    root.apply().commit();
    let steps =
        "mv terraform_data.disk terraform_data.volume\nconvert --all\nmv var.names var.servers\n";
    assert_eq!(
        report(root.write("../steps.txt", steps), &["batch", "../steps.txt"], 0)["plans"],
        1
    );
    assert!(is_empty(&root.plan(&[])));
}

#[cfg(unix)]
#[test]
fn fresh_roots_are_initialised_once_and_share_their_downloads() {
    let root = Root::with_providers("terraform");
    let library = root.beside("library");
    library.write("main.tf", "resource \"null_resource\" \"this\" {}\n").commit();
    let call =
        format!("module \"m\" {{\n  source = \"git::file://{}\"\n}}\n", library.dir.display());
    for name in ["a", "b", "c"] {
        let own = root.beside(&format!("root/{name}"));
        own.write("main.tf", &call).apply().run("rm", &["-r", ".terraform"]).exits(0);
    }
    root.commit();
    // After the first `init`, there is nowhere to download from.
    let engine = root.wrapper(
        r#"echo "${PWD##*/} $1" >>../../calls
[ $1 != init ] || { "$real" "$@" && rm -rf ../../library && sed -i 's|path = .*|path = "/none" }|' ../../providers.tfrc; exit; }"#,
    );
    root.tfmoved(&["verify", "--recursive", "--engine", &engine]).exits(0);
    let mut calls: Vec<_> = root.read("../calls").lines().map(str::to_owned).collect();
    calls.sort();
    let each =
        |name| ["init", "plan", "show", "state", "workspace"].map(|call| format!("{name} {call}"));
    assert_eq!(calls, ["a", "b", "c"].map(each).concat());
}
