//! An edit to a list is told from a shift of its indexes, with the old code and without.

use crate::support::Root;

/// The status of `verify` once `list` has gone from `old` to `new`: by the plan alone, and with the
/// old code. `code` has `; ` for line breaks.
fn statuses(code: &str, old: &str, new: &str) -> [i32; 2] {
    let main = |list: &str| format!("locals {{ list = {list} }}\n{}\n", code.replace("; ", "\n"));
    let root = Root::applied("terraform", &main(old));
    root.beside("old").write("main.tf", main(old));
    root.write("main.tf", main(new)).plan(&[]);
    ["--base=none", "--base=../old"].map(|base| {
        let run = root.tfmoved(&["verify", "--plan=plan.json", base]);
        assert_eq!(
            run.code == 2,
            run.stdout.contains("the indexes have shifted"),
            "{}",
            run.output()
        );
        run.code
    })
}

const NAMELESS: &str = r#"resource "terraform_data" "db" { count = length(local.list) }; "#;
const BY_NAME: &str = "{ for i, name in local.list : name => terraform_data.db[i].id }";

#[test]
fn a_single_resource_or_output_that_reads_the_list_shows_a_shift() {
    for reader in [
        format!(r#"resource "terraform_data" "all" {{ input = {BY_NAME} }}"#),
        format!(r#"output "all" {{ value = {BY_NAME} }}"#),
    ] {
        let code = format!("{NAMELESS}{reader}");
        assert_eq!(statuses(&code, r#"["a", "b"]"#, r#"["b", "a"]"#), [2, 2], "{reader}");
        assert_eq!(statuses(&code, r#"["a"]"#, r#"["z", "a"]"#), [2, 2], "{reader}");
        assert_eq!(statuses(&code, r#"["a", "b"]"#, r#"["a", "b", "c"]"#), [0, 0], "{reader}");
    }
}

#[test]
fn only_the_old_code_shows_an_item_put_in_front_of_nameless_objects() {
    assert_eq!(statuses(NAMELESS, r#"["a", "b"]"#, r#"["z", "a", "b"]"#), [0, 2]);
}

#[test]
fn a_reader_that_turns_to_another_instance_is_no_shift() {
    let code = r#"variable "names" { default = ["a", "b"] }
        resource "terraform_data" "db" { count = length(var.names) }
        resource "terraform_data" "proxy" { input = terraform_data.db[local.list].id }"#;
    assert_eq!(statuses(code, "0", "1"), [0, 0]);
}

#[test]
fn keys_that_are_positions_shift_like_indexes() {
    let code = r#"resource "terraform_data" "db" {; for_each = { for i, x in local.list : i => x }; input = each.value; }"#;
    assert_eq!(statuses(code, r#"["web", "api"]"#, r#"["api", "web"]"#), [2, 2]);
}

#[test]
fn versions_that_rise_are_no_shift_but_names_that_do_are() {
    let pool = |input: &str| {
        format!(
            r#"{NAMELESS}resource "terraform_data" "pool" {{; count = length(local.list); input = {{ {input} }}; }}"#
        )
    };
    let (version, image) = (
        pool("version = local.list[count.index]"),
        pool(r#"image = "app:${local.list[count.index]}""#),
    );
    assert_eq!(statuses(&version, r#"["1.28", "1.29"]"#, r#"["1.29", "1.30"]"#), [0, 0]);
    assert_eq!(statuses(&image, r#"["v1", "v2"]"#, r#"["v2", "v3"]"#), [0, 0]);
    assert_eq!(statuses(&image, r#"["web-1", "web-2"]"#, r#"["web-2", "web-3"]"#), [2, 2]);
}

#[test]
fn a_dry_run_of_convert_sees_an_edit_that_no_plan_shows() {
    let root = Root::applied("terraform", &passwords(IN_ORDER, "count = length"));
    root.commit();
    root.write("main.tf", passwords(REVERSED, "count = length"));
    for flags in [&["convert", "--all", "--dry-run"][..], &["convert", "--all"]] {
        root.tfmoved(flags).exits(2).says("has been edited since the last apply");
    }
}

fn passwords(list: &str, repetition: &str) -> String {
    format!(
        "locals {{\n  list = {list}\n}}\nresource \"terraform_data\" \"db\" {{\n  {repetition}(local.list)\n}}\n"
    )
}

const IN_ORDER: &str = r#"["a", "b"]"#;
const REVERSED: &str = r#"["b", "a"]"#;

#[test]
fn convert_does_not_take_a_new_item_for_the_last_one() {
    let root = Root::applied("terraform", &passwords(IN_ORDER, "count = length"));
    root.write("main.tf", passwords(r#"["new", "a", "b"]"#, "count = length"));
    root.tfmoved(&["convert", "--all"]).exits(2).says("another length");
    root.tfmoved(&["convert", "--all", "--base=none"]).exits(0);
}

#[test]
fn a_version_that_no_branch_of_the_clone_has_still_counts() {
    for hide in [
        "git commit -qa --amend -m other",
        "git tag applied && git commit -qa --amend -m other && git reflog expire --expire=all --all",
        "git commit -qam other && git mv app moved && git commit -qm moved && ln -s moved app",
        "git commit -qa --amend -m other && git reflog expire --expire=all --all \
         && git remote add -t main origin ../elsewhere",
    ] {
        let top = Root::new("terraform");
        let app = top.beside("root/app");
        app.write("main.tf", passwords(IN_ORDER, "count = length")).apply();
        top.commit();
        app.write("main.tf", passwords(REVERSED, "count = length"));
        let identity = "git config user.name a && git config user.email a@example.com";
        top.run("sh", &["-c", &format!("{identity} && {hide}")]).exits(0);
        app.write("main.tf", passwords(REVERSED, "for_each = toset"));
        app.tfmoved(&["generate"]).exits(2).says("guess");
    }
}

#[test]
fn positions_in_a_variable_without_a_type_are_mended() {
    let root = Root::new("terraform");
    let block = |name: &str| {
        format!(
            "variable \"{name}\" {{}}\nresource \"terraform_data\" \"{name}\" {{\n  for_each = {{ for i, x in var.{name} : i => x }}\n  input = each.value\n}}\n"
        )
    };
    root.write("main.tf", block("listed") + &block("mapped"));
    root.write("terraform.tfvars", "listed = [\"b\", \"a\"]\nmapped = { k = \"v\" }\n").apply();
    root.tfmoved(&["convert", "--all"]).exits(0).says("listed[\"b\"]").says("2 moved");
}

#[test]
fn a_longer_list_of_nameless_objects_is_no_pass_in_a_shallow_clone() {
    let root = Root::applied("terraform", &passwords(IN_ORDER, "count = length"));
    root.commit();
    root.write("main.tf", passwords(r#"["a", "b", "last"]"#, "count = length")).commit();
    root.tfmoved(&["verify"]).exits(0);
    let clone =
        "git clone -q --depth 1 \"file://$PWD\" ../shallow && cp terraform.tfstate ../shallow";
    root.run("sh", &["-c", clone]).exits(0);
    let shallow = root.beside("shallow");
    shallow.tfmoved(&["verify"]).exits(2).says("a list of another length");
    shallow.tfmoved(&["verify", "--base=none"]).exits(0);
}
