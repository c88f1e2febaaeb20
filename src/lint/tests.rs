use super::*;
use crate::testing::config;

const PRELUDE: &str = r#"
variable "list" { type = list(string) }
variable "map" { type = map(string) }
variable "on" {}
variable "other" {}
resource "t" "one" { name = "n" }
resource "t" "many" { for_each = var.map }
resource "t" "switch" { count = var.on ? 1 : 0 }
"#;

fn codes(text: &str) -> Vec<&'static str> {
    check(&[&config(&format!("{PRELUDE}{text}\n"))])
        .iter()
        .map(|finding| finding.code.as_str())
        .collect()
}

fn resource(body: &str) -> String {
    format!("resource \"t\" \"x\" {{\n{}\n}}", body.replace("; ", "\n"))
}

#[test]
fn traps_in_resources_are_found() {
    for (body, rule) in [
        ("count = length(var.list); a = var.list[count.index]", "count-over-list"),
        (
            "count = var.on ? length(var.list) : 0; a = element(var.list, count.index)",
            "count-over-list",
        ),
        ("count = var.other; a = var.list[count.index]", "count-over-list"),
        ("count = nonsensitive(length(var.list)); a = var.list[count.index]", "count-over-list"),
        ("for_each = var.list", "for-each-list"),
        ("for_each = var.on ? [\"a\"] : []", "for-each-list"),
        ("for_each = [for k, v in var.map : k]", "for-each-list"),
        ("for_each = toset([t.one.id])", "for-each-unknown-keys"),
        ("for_each = toset(values(t.many)[*].arn)", "for-each-unknown-keys"),
        ("for_each = { for m in t.many : \"r-${m.id}\" => m }", "for-each-unknown-keys"),
        ("for_each = { for i, v in var.list : i => v }", "for-each-index-keys"),
        ("for_each = { for i in range(length(var.list)) : \"n${i}\" => 1 }", "for-each-index-keys"),
        ("a = t.switch[0].id", "unguarded-switch-index"),
        ("a = var.on ? null : t.switch.0.id", "unguarded-switch-index"),
        ("count = var.other ? 1 : 0; a = t.switch[0].id", "unguarded-switch-index"),
    ] {
        assert_eq!(codes(&resource(body)), [rule], "{body}");
    }
}

#[test]
fn good_uses_raise_no_alarm() {
    for body in [
        "count = 3; a = count.index",
        "count = 3; a = element(var.list, count.index)",
        "count = min(1, length(var.list)); a = var.list[count.index]",
        "count = 3; a = var.map[count.index]; b = var.other[\"n${count.index}\"]",
        "count = var.on ? 1 : 0; a = var.list[count.index]",
        "count = 2; a = element(concat(t.switch[*].id, [\"\"]), count.index)",
        "count = length(var.list) > 0 ? 1 : 0",
        "count = length(t.switch); a = t.switch[count.index].id",
        "for_each = var.on ? toset(var.list) : []",
        "for_each = { a = t.one.id }",
        "for_each = toset([t.one.name])",
        "for_each = { for k, m in t.many : k => m.id }",
        "for_each = { for s in [{ k = \"a\", id = t.one.id }] : s.k => s.id }",
        "for_each = { for i, v in var.list : var.list[i] => i }",
        "for_each = { for k, v in var.map : k => v }",
        "a = try(t.switch[0].id, null); b = one(t.switch[*].id); depends_on = [t.switch[0]]",
        "a = var.on ? t.switch[0].id : null; b = !var.on ? null : t.switch[0].id",
        "a = length(t.switch) > 0 ? t.switch[0].id : null",
        "count = var.on && var.other ? 1 : 0; a = t.switch[0].id",
        "dynamic \"d\" {; for_each = var.on ? [1] : []; content {; a = t.switch[0].id; }; }",
        "# tfmoved:ignore for-each-list; for_each = var.list",
        "for_each = var.list # tfmoved:ignore -- it is a set in truth",
    ] {
        assert_eq!(codes(&resource(body)), [""; 0], "{body}");
    }
    assert_eq!(
        codes(&resource("# tfmoved:ignore count-over-list; for_each = var.list")),
        ["for-each-list"]
    );
}

#[test]
fn blocks_that_cannot_work_are_found() {
    for (blocks, rules) in [
        (&[("t.a", "t.b"), ("t.b", "t.one")][..], &[][..]),
        (&[("t.switch", "t.switch[0]")], &[]),
        (&[("t.a", "t.typo")], &["moved-undeclared-target"]),
        (&[("t.a[0]", "t.many[0]")], &["moved-undeclared-target"]),
        (&[("t.one", "t.many[\"k\"]")], &["moved-still-declared"]),
        (&[("t.a", "t.b"), ("t.b", "t.a")], &["moved-cycle"]),
        (&[("t.a", "t.one"), ("t.b", "t.one")], &["moved-ambiguous"]),
        (&[("t.old", "t.switch")], &["moved-disables-implied"]),
        (&[("t.one[1]", "t.many[\"k\"]")], &["moved-disables-implied"]),
        (&[("t.a[var.on]", "t.one")], &["moved-invalid"]),
    ] {
        let text: Vec<_> = blocks
            .iter()
            .map(|(from, to)| format!("moved {{\nfrom = {from}\nto = {to}\n}}"))
            .collect();
        assert_eq!(codes(&text.join("\n")), rules, "{blocks:?}");
    }
}

#[test]
fn a_block_that_follows_another_by_index_is_flagged_with_it() {
    let follower = resource("count = var.other; a = t.lead[count.index].id");
    let leader = |body| format!("{follower}\nresource \"t\" \"lead\" {{\ncount = 3\n{body}\n}}");
    assert_eq!(codes(&leader("a = var.list[count.index]")), ["count-over-list"; 2]);
    assert_eq!(codes(&leader("a = count.index")), [""; 0]);
}

#[test]
fn a_missing_module_key_is_reported_once_with_the_address_to_paste() {
    let text = "module \"m\" { count = 1 }\nmoved {\nfrom = t.a\nto = module.m.t.a\n}\n\
                moved {\nfrom = t.b\nto = module.m.t.b\n}\n";
    let [only] = &check(&[&config(text)])[..] else { panic!("not one finding") };
    assert!(only.help.as_ref().unwrap().contains("`to = module.m[0].t.a`"), "{only:?}");
}

#[test]
fn a_reusable_module_may_rename_its_switches() {
    let text = "terraform {\nrequired_providers {}\n}\nmoved {\nfrom = t.old\nto = t.switch\n}";
    assert_eq!(codes(text), [""; 0]);
    assert_eq!(codes(&format!("{text}\nprovider \"t\" {{}}")), ["moved-disables-implied"]);
}

#[test]
fn every_rule_is_documented() {
    let page = include_str!("../../docs/lint.md");
    assert!(RULES.iter().all(|(rule, _)| page.contains(&format!("| `{rule}` |"))));
}
