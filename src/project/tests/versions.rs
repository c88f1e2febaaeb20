use super::at_top;
use crate::moves::MoveSet;
use crate::project::Succession;

fn resource(name: &str, body: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\n  {body}\n}}\n")
}

fn moved(from: &str, to: &str) -> String {
    format!("moved {{\n  from = terraform_data.{from}\n  to = terraform_data.{to}\n}}\n")
}

/// The old blocks for which only a plan can say that no object is lost.
fn doubtful(old: &[&str], new: &[&str]) -> Vec<String> {
    let [old, new] = [old, new].map(|parts| at_top(&[("main.tf", &parts.concat())]));
    let succession = Succession::new(old.config(), new.config(), &MoveSet::of(new.config()));
    succession.doubtful().map(ToString::to_string).collect()
}

#[test]
fn a_rename_with_its_block_needs_no_plan() {
    let counted = |name| resource(name, "count = length(var.names)");
    let follower = |of: &str| resource("z", &format!("count = length(terraform_data.{of})"));
    let old = [&*counted("a"), &follower("a")];
    let chain = [&*counted("c"), &follower("c"), &moved("a", "b"), &moved("b", "c")];
    assert!(doubtful(&old, &chain).is_empty());
    assert_eq!(doubtful(&old, &chain[..3]), ["terraform_data.a", "terraform_data.z"]);
}

#[test]
fn whatever_decides_the_instances_is_part_of_a_block() {
    let block = resource("a", "count = local.n");
    let code = |local: &str, default: &str| {
        format!(
            "{block}locals {{\n  n = {local}\n}}\nvariable \"n\" {{\n  default = {default}\n}}\n"
        )
    };
    let old = code("var.n + 1", "2");
    assert!(doubtful(&[&old], &[&code("var.n+1", "2")]).is_empty());
    assert_eq!(doubtful(&[&old], &[&code("var.n", "2")]), ["terraform_data.a"]);
    assert_eq!(doubtful(&[&old], &[&code("var.n + 1", "1")]), ["terraform_data.a"]);
}

#[test]
fn blocks_with_keys_settle_nothing() {
    let old = resource("a", "count = length(var.names)");
    let new = resource("a", "for_each = toset(var.names)");
    assert_eq!(doubtful(&[&old], &[&new, &moved("a[0]", "a[\"x\"]")]), ["terraform_data.a"]);
}

#[test]
fn a_block_that_follows_another_one_now_is_in_doubt() {
    let (a, b) = (resource("a", "for_each = var.a"), resource("b", "for_each = var.b"));
    let follower = |of: &str| resource("z", &format!("for_each = terraform_data.{of}"));
    assert_eq!(
        doubtful(&[&a, &b, &follower("a")], &[&a, &b, &follower("b")]),
        ["terraform_data.z"]
    );
}

#[test]
fn a_block_that_moves_has_to_keep_its_arguments() {
    let (old, edited) = (resource("a", "input = var.a"), "input = lower(var.a)");
    assert!(doubtful(&[&old], &[&resource("a", edited)]).is_empty());
    assert_eq!(
        doubtful(&[&old], &[&resource("b", edited), &moved("a", "b")]),
        ["terraform_data.a"]
    );
}
