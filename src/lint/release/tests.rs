use std::sync::Arc;

use super::*;
use crate::semantic::Module;
use crate::syntax::File;

const VARIABLES: &str = "variable \"on\" { default = true }\nvariable \"names\" {}\n";

fn version(dir: &str, text: &str, children: Vec<(&str, Arc<Config>)>) -> Config {
    let file = File::parse("main.tf".into(), VARIABLES.to_owned() + &text.replace("; ", "\n"));
    let children = children.into_iter().map(|(name, child)| (Name::module(name), child));
    Config::new(Module::new(dir.into(), vec![file.unwrap()]), children.collect())
}

fn fixes(old: &str, new: &str) -> Vec<String> {
    let findings = losses(&version("", old, Vec::new()), &version("", new, Vec::new()), "v1");
    findings.into_iter().map(|finding| finding.help.unwrap()).collect()
}

fn resource(name: &str, body: &str) -> String {
    format!("resource \"t\" \"{name}\" {{; {body}; }}; ")
}

fn moved(from: &str, to: &str) -> String {
    format!("moved {{; from = {from}; to = {to}; }}; ")
}

const SWITCH: &str = "count = var.on ? 1 : 0";

#[test]
fn the_suggested_block_is_the_one_that_passes() {
    for (old, name, new, from, to) in [
        ("a = 1", "b", "a = 1", "t.a", "t.b"),
        (SWITCH, "b", SWITCH, "t.a", "t.b"),
        ("for_each = var.names", "b", "for_each = var.names", "t.a", "t.b"),
        ("a = 1", "b", SWITCH, "t.a", "t.b[0]"),
        (SWITCH, "b", "a = 1", "t.a[0]", "t.b"),
        (SWITCH, "a", "for_each = var.names", "t.a[0]", "t.a[\"KEY\"]"),
    ] {
        let (old, new) = (resource("a", old), resource(name, new));
        let [fix] = &fixes(&old, &new)[..] else { panic!("{old} to {new}") };
        assert!(fix.contains(&format!("`from = {from}` and `to = {to}`")), "{fix}");
        assert_eq!(fixes(&old, &(new + &moved(from, to))), [""; 0]);
    }
}

#[test]
fn an_implied_move_counts_until_a_block_switches_it_off() {
    let (plain, switch) = (resource("a", "a = 1"), resource("a", SWITCH));
    assert_eq!(fixes(&plain, &switch), [""; 0]);
    assert_eq!(fixes(&switch, &plain), [""; 0]);
    assert_eq!(fixes(&plain, &(switch + &moved("t.older", "t.a"))).len(), 1);
    assert_eq!(fixes(&resource("a", "count = var.names"), &plain).len(), 1);
}

#[test]
fn other_keys_are_a_loss() {
    let keyed = |keys: &str| resource("a", &format!("for_each = {keys}"));
    let (old, new) = (keyed("toset([\"x\", \"y\"])"), keyed("toset([\"x\", \"z\"])"));
    assert_eq!(fixes(&old, &new).len(), 1);
    assert_eq!(fixes(&old, &(new + &moved("t.a[\"y\"]", "t.a[\"z\"]"))), [""; 0]);
    let by = |field: &str| keyed(&format!("{{ for n in var.names : n.{field} => n }}"));
    assert_eq!(fixes(&by("name"), &by("name")), [""; 0]);
    assert_eq!(fixes(&by("name"), &by("id")).len(), 1);
}

#[test]
fn blocks_cannot_cover_the_indexes_that_callers_choose() {
    let old = resource("a", "count = length(var.names)");
    let new = resource("a", "for_each = toset(var.names)") + &moved("t.a[0]", "t.a[\"x\"]");
    let [fix] = &fixes(&old, &new)[..] else { panic!("not one finding") };
    assert!(fix.contains("tfmoved generate"), "{fix}");
}

#[test]
fn a_module_call_is_checked_without_its_code() {
    let call =
        |name: &str, body: &str| format!("module \"{name}\" {{; source = \"a/b/c\"; {body}; }}; ");
    assert_eq!(fixes(&call("m", "a = 1"), &call("m", "a = 2")), [""; 0]);
    assert!(fixes(&call("m", "a = 1"), &call("m", SWITCH))[0].contains("`to = module.m[0]`"));
    assert!(fixes(&call("m", "a = 1"), &call("n", "a = 1"))[0].contains("`to = module.n`"));
}

#[test]
fn a_loss_in_a_shared_module_is_reported_once_and_relative_to_it() {
    let root = |name: &str| {
        let inner = Arc::new(version("inner", &resource(name, "a = 1"), Vec::new()));
        let calls = "module \"x\" {}; module \"y\" {; count = 2; }";
        version("", calls, vec![("x", inner.clone()), ("y", inner)])
    };
    let [only] = &losses(&root("a"), &root("b"), "v1")[..] else { panic!("not one finding") };
    assert!(only.help.as_ref().unwrap().contains("`from = t.a` and `to = t.b`"), "{only:?}");
}

#[test]
fn one_new_block_is_not_suggested_for_two_that_are_gone() {
    let old = resource("a", "a = 1") + &resource("b", "a = 1");
    let fixes = fixes(&old, &resource("c", "a = 1"));
    assert!(fixes.len() == 2 && fixes.iter().all(|fix| !fix.contains("t.c")), "{fixes:?}");
}
