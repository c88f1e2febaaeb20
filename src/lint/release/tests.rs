use std::sync::Arc;

use super::*;
use crate::edit::FileChange;
use crate::project::Overlay;
use crate::syntax::File;

const VARIABLES: &str = "variable \"on\" { default = true }\nvariable \"names\" {}\n";

fn version(dir: &str, text: &str, children: Vec<(&str, Arc<Config>)>) -> Config {
    let file = File::parse("main.tf".into(), VARIABLES.to_owned() + &text.replace("; ", "\n"));
    let children = children.into_iter().map(|(name, child)| (Name::module(name), child));
    Config::new(Module::new(dir.into(), vec![file.unwrap()]), children.collect())
}

fn losses(earlier: &Config, current: &Config, base: &str) -> Vec<Diagnostic> {
    super::losses([earlier, current], [&Overlay::default(), &Overlay::default()], base)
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

const SWITCH: &str = "count = var.new ? 1 : 0";
const NEW_SWITCH: &str = "variable \"new\" { default = true }; ";

#[test]
fn the_suggested_block_is_the_one_that_passes() {
    for (old, name, new, from, to) in [
        ("a = 1", "b", "a = 1", "t.a", "t.b"),
        (SWITCH, "b", SWITCH, "t.a", "t.b"),
        ("for_each = var.names", "b", "for_each = var.names", "t.a", "t.b"),
        ("a = 1", "b", SWITCH, "t.a", "t.b[0]"),
        (SWITCH, "b", "a = 1", "t.a[0]", "t.b"),
        (SWITCH, "a", "for_each = merge(var.names, { KEY = 1 })", "t.a[0]", "t.a[\"KEY\"]"),
    ] {
        let (old, new) = (resource("a", old), resource(name, new) + NEW_SWITCH);
        let [fix] = &fixes(&old, &new)[..] else { panic!("{old} to {new}") };
        assert!(fix.contains(&format!("`from = {from}` and `to = {to}`")), "{fix}");
        assert_eq!(fixes(&old, &(new + &moved(from, to))), [""; 0]);
    }
}

#[test]
fn an_implied_move_counts_until_a_block_switches_it_off() {
    let (plain, switch) = (resource("a", "a = 1"), resource("a", SWITCH) + NEW_SWITCH);
    assert_eq!(fixes(&plain, &switch), [""; 0]);
    assert_eq!(fixes(&switch, &plain), [""; 0]);
    assert_eq!(fixes(&plain, &(switch + &moved("t.older", "t.a"))).len(), 1);
    assert_eq!(fixes(&resource("a", "count = var.names"), &plain).len(), 1);
}

#[test]
fn a_block_that_is_switched_off_for_a_caller_who_had_it_is_a_loss() {
    let code = |defaults: &[(&str, bool)], condition: &str| {
        let declare = |(name, on): &_| format!("variable \"{name}\" {{ default = {on} }}; ");
        defaults.iter().map(declare).collect::<String>()
            + &resource("a", &format!("count = {condition} ? 1 : 0"))
    };
    let (on, off) = (code(&[("x", true)], "var.x"), code(&[("x", false)], "var.x"));
    for (old, new, losses) in [
        (&on, off.clone(), 1),
        (&off, on.clone(), 0),
        (&resource("a", "a = 1"), resource("a", "lifecycle {; enabled = var.on; }"), 1),
        (&resource("a", "a = 1"), resource("a", "lifecycle {; enabled = !var.on; }"), 1),
        (&resource("a", "a = 1"), off.clone(), 1),
        (&on, code(&[("x", true), ("y", false)], "var.x && var.y"), 1),
        (&off, code(&[("x", false), ("y", false)], "var.x && var.y"), 1),
        (&off, code(&[("x", false), ("y", true)], "var.x && var.y"), 0),
        (&off, code(&[("renamed", false)], "var.renamed"), 0),
    ] {
        assert_eq!(fixes(old, &new).len(), losses, "{old} to {new}");
    }
}

#[test]
fn a_switch_is_compared_for_every_caller() {
    let old_variables = "variable \"a\" { default = false }; variable \"b\" { default = true }; \
                         variable \"mode\" { default = \"x\" }; variable \"list\" { default = [] }; ";
    let added = "variable \"yes\" { default = true }; variable \"more\" { default = [] }; \
                 variable \"unset\" { default = null }; ";
    let is_loss = |old: &str, new: &str| {
        let new = format!("{old_variables}{added}{}", resource("a", new));
        !fixes(&(old_variables.to_owned() + &resource("a", old)), &new).is_empty()
    };
    let switch = |condition: &str| format!("count = {condition} ? 1 : 0");
    for (old, new, expected) in [
        ("var.a", "var.a && var.b", true),
        ("var.a || var.b", "var.b", true),
        ("var.a != var.b", "var.a || !var.b", true),
        ("var.mode != null", "var.mode == \"x\"", true),
        ("var.a", "var.a && length(var.list) > 0", true),
        ("var.mode != null", "(var.a ? var.mode : null) != null", true),
        ("var.a", "var.a && var.unset != null", true),
        ("length(var.list) > 0", "length(var.list) > 1", true),
        ("length(var.list) < 3", "length(var.list) < 2", true),
        ("var.a && var.b", "var.b && var.a", false),
        ("length(var.list) > 1", "length(var.list) > 0", false),
        ("length(var.list) > 2", "2 <= length(var.list)", false),
        ("length(var.list) < 2", "length(var.list) <= 1", false),
        ("var.a && var.b", "!(!var.a || !var.b)", false),
        ("var.a && var.b", "alltrue([var.a, var.b])", false),
        ("var.a", "var.a == true || var.b", false),
        ("var.a", "var.a && var.yes && !contains(var.more, \"a\")", false),
        ("var.a", "coalesce(var.unset, var.a)", false),
        ("var.mode == \"y\"", "contains([\"y\", \"z\"], var.mode)", false),
        ("length(var.list) > 0", "var.list != null && length(var.list) != 0", false),
    ] {
        assert_eq!(is_loss(&switch(old), &switch(new)), expected, "{old} to {new}");
    }
    for (old, new, expected) in [
        ("count = length(var.list)", "count = min(length(var.list), 2)", true),
        ("count = length(var.list)", "count = length(var.names)", true),
        ("count = length(var.list)", "count = var.b ? length(var.list) : 0", true),
        ("count = var.a ? 3 : 1", "count = var.a ? 2 : 1", true),
        ("for_each = var.names", "for_each = var.b ? var.names : {}", true),
        ("for_each = var.names", "for_each = { for k, v in var.names : k => v if var.b }", true),
        ("count = var.a ? 2 : 1", "count = var.a ? 3 : 1", false),
        ("count = length(var.list)", "count = max(length(var.list), length(var.more))", false),
        ("count = length(var.list)", "count = length(var.list) + length(var.more)", false),
        (
            "count = var.a ? length(var.list) : 0",
            "count = (var.a ? 1 : 0) * length(var.list)",
            false,
        ),
        ("for_each = var.names", "for_each = var.yes ? var.names : {}", false),
        ("for_each = var.names", "for_each = length(var.names) > 0 ? var.names : {}", false),
    ] {
        assert_eq!(is_loss(old, new), expected, "{old} to {new}");
    }
}

#[test]
fn types_and_their_defaults_count_for_every_caller() {
    let is_loss = |types: [&str; 2], bodies: [&str; 2]| {
        let [old, new] = [0, 1].map(|at| {
            format!("variable \"p\" {{; type = {}; }}; {}", types[at], resource("a", bodies[at]))
        });
        !fixes(&old, &new).is_empty()
    };
    let (none, required) = ("object({ a = string })", "object({ a = string, on = bool })");
    let [on, off] =
        [true, false].map(|it| format!("object({{ a = string, on = optional(bool, {it}) }})"));
    let (always, switch) = ("count = 1", "count = var.p.on ? 1 : 0");
    let (tried, looked_up) =
        ("count = try(var.p.on, true) ? 1 : 0", "count = lookup(var.p, \"on\", true) ? 1 : 0");
    let filtered = |by: &str| format!("for_each = {{ for k, v in var.p : k => v if {by} }}");
    let [many, many_on, many_off] = [none, &on, &off].map(|it| format!("map({it})"));
    let (each, if_on, if_set) = ("for_each = var.p", &*filtered("v.on"), &*filtered("v != null"));
    let (list, length) = (["list(string)"; 2], "count = length(var.p)");
    let (is_true, is_null) = ("count = var.p == \"true\" ? 1 : 0", "count = var.p == null ? 1 : 0");
    let (text, never_null) =
        ("string; default = \"x\"", "string; default = \"x\"; nullable = false");
    for (types, bodies, expected) in [
        ([&*on, &off], [switch; 2], true),
        ([&off, &on], [switch; 2], false),
        ([none, &on], [always, switch], false),
        ([none, &off], [always, tried], true),
        ([required; 2], [always, tried], true),
        (["any"; 2], [always, tried], false),
        (["any"; 2], ["count = 1; a = var.p.on", tried], true),
        (["any"; 2], [looked_up, tried], false),
        (["any", &on], [tried, switch], false),
        ([&many_on, &many_off], [if_on; 2], true),
        ([&many_off, &many_on], [if_on; 2], false),
        ([&many, &many_on], [each, if_on], false),
        (["map(string)"; 2], [each, if_set], true),
        (list, [length, "count = length(compact(var.p))"], true),
        (list, [length, "count = length(distinct(var.p))"], true),
        (list, [length, "count = try(length(var.p), 0)"], false),
        (list, ["for_each = toset(var.p)", "for_each = toset(compact(var.p))"], false),
        (list, ["for_each = toset(var.p)", "for_each = setsubtract(var.p, [])"], false),
        (["list(string)", "map(string)"], [&*filtered("true"); 2], true),
        (["any", "map(string)"], [each; 2], false),
        (["any"; 2], ["for_each = { for i, v in values(var.p) : i => v }", each], true),
        (["any"; 2], [length, "count = length(keys(var.p))"], false),
        (["map(string)"; 2], [length, "count = length(keys(var.p))"], false),
        (["string", "bool"], [is_true; 2], true),
        ([text, never_null], [is_null; 2], true),
        ([text, never_null], ["for_each = toset([var.p])"; 2], false),
    ] {
        assert_eq!(is_loss(types, bodies), expected, "{types:?}, {bodies:?}");
    }
}

#[test]
fn a_default_that_shrinks_is_a_loss_also_behind_a_switch() {
    let code = |default: &str| {
        format!("variable \"p\" {{ default = {default} }}; variable \"a\" {{ default = false }}; ")
            + &resource("a", "for_each = var.a ? toset(var.p) : []")
    };
    let (one, two) = (code("[\"x\"]"), code("[\"x\", \"y\"]"));
    assert_eq!([fixes(&two, &one).len(), fixes(&one, &two).len()], [1, 0]);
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

const INPUTS: &str = "variable \"zones\" { type = list(string) }; variable \"set\" { type = set(string) }; \
                      variable \"rules\" { type = map(any) }; data \"d\" \"all\" {}; ";

/// Whether going from the first `for_each` to the second is a loss. Each reads through a local.
fn rekeys(old: &str, new: &str) -> bool {
    let code = |keys: &str| {
        format!("{INPUTS}locals {{; keys = {keys}; }}; {}", resource("a", "for_each = local.keys"))
    };
    !fixes(&code(old), &(code(new) + NEW_SWITCH)).is_empty()
}

#[test]
fn keys_that_callers_decide_are_compared_however_they_are_written() {
    let pairs = |key: &str, more: &str| {
        format!(
            "{{ for p in flatten([for k, r in var.rules : [for z in var.zones : \
             {{ name = {key}{more} }}]]) : p.name => p }}"
        )
    };
    for (old, new) in [
        ("toset(var.zones)", "{ for z in var.zones : z => upper(z) }"),
        ("toset(var.zones)", "var.new ? toset(distinct(sort(var.zones))) : []"),
        ("toset(var.zones)", "toset(concat(var.zones, [\"more\"]))"),
        ("toset(var.zones)", "zipmap(var.zones, var.zones)"),
        ("toset(var.zones)", "toset([for zone in var.zones : \"${zone}\" if var.new])"),
        ("var.set", "{ for s in var.set : s => s }"),
        (
            "toset([for z in var.zones : \"a-${z}\"])",
            "toset([for z in var.zones : join(\"-\", [\"a\", z])])",
        ),
        ("toset(var.zones)", "toset([for z in var.zones : \"${var.new ? \"\" : \"x\"}${z}\"])"),
        (
            "var.rules",
            "{ for k, v in var.rules : k => merge(v, { a = 1 }) if try(v.create, true) }",
        ),
        ("var.rules", "toset(keys(var.rules))"),
        ("var.rules", "merge([for k, v in var.rules : { (k) = v }]...)"),
        ("{ for k, v in var.rules : k => v if v.on }", "var.rules"),
        (
            "{ for i, z in var.zones : i => z }",
            "{ for n, z in tolist(var.zones) : tostring(n) => 1 }",
        ),
        ("toset(var.zones)", "{ for i in range(length(var.zones)) : var.zones[i] => i }"),
        (
            "{ for p in setproduct(keys(var.rules), var.zones) : \"${p[0]}-${p[1]}\" => p }",
            &pairs("\"${k}-${z}\"", ""),
        ),
        (
            "merge([for k, r in var.rules : { for z in var.zones : \"${k}-${z}\" => r }]...)",
            &pairs("\"${k}-${z}\"", ""),
        ),
        ("toset(var.names[*].id)", "{ for n in var.names : n.id => n }"),
        (&pairs("\"${k}-${z}\"", ""), &pairs("format(\"%s-%s\", k, z)", ", size = r.size")),
    ] {
        assert!(!rekeys(old, new), "{old} to {new}");
    }
    for (old, new) in [
        ("toset(var.zones)", "toset([for zone in var.zones : \"private/${zone}\"])"),
        ("toset(var.zones)", "toset(formatlist(\"private/%s\", var.zones))"),
        ("toset(var.zones)", "{ for z in var.zones : lower(z) => z }"),
        ("toset(var.zones)", "{ for i, z in var.zones : i => z }"),
        ("toset(var.zones)", "toset(slice(var.zones, 0, 2))"),
        ("toset(var.zones)", "var.set"),
        ("var.rules", "{ for k, v in var.rules : v.name => v }"),
        ("var.rules", "{ for k, v in var.rules : k => v if v.public }"),
        ("{ for i, z in var.zones : i => z }", "{ for i, z in sort(var.zones) : i => z }"),
        ("{ for i, v in values(var.rules) : i => v }", "var.rules"),
        ("{ for i in range(length(var.zones)) : i => i }", "toset(var.zones)"),
        (&pairs("k", ", other = z"), &pairs("z", ", other = k")),
        ("toset(data.d.all.names)", "toset([for z in data.d.all.names : \"x/${z}\"])"),
        ("var.names == null ? {} : { main = 1 }", "var.names == null ? {} : { this = 1 }"),
        (&pairs("\"${k}-${z}\"", ""), &pairs("\"${z}-${k}\"", "")),
    ] {
        assert!(rekeys(old, new), "{old} to {new}");
    }
}

#[test]
fn a_block_that_follows_another_has_its_keys() {
    let code = |keys: &str| {
        INPUTS.to_owned()
            + &resource("a", &format!("for_each = {keys}"))
            + &resource("b", "for_each = t.a")
    };
    assert_eq!(
        fixes(&code("var.rules"), &code("{ for k, v in var.rules : \"x${k}\" => v }")).len(),
        2
    );
}

#[test]
fn other_inputs_are_the_callers_loss_and_no_loss_in_an_example() {
    let caller = |dir: &str, on: bool| {
        let inner =
            Arc::new(version("inner", &resource("a", "for_each = toset(var.names)"), Vec::new()));
        version(
            dir,
            &format!("module \"m\" {{; source = \"./inner\"; names = [\"{on}\"]; }}"),
            vec![("m", inner)],
        )
    };
    let messages = |dir| {
        let (earlier, current, none) = (caller(dir, true), caller(dir, false), Overlay::default());
        let release = Release {
            base: "v1",
            earlier: &[&earlier],
            current: &[&current],
            files: [&none, &none],
        };
        release.findings().into_iter().map(|finding| finding.message).collect::<Vec<_>>()
    };
    assert!(matches!(&messages("wrapper")[..], [only] if only.starts_with("module.m has inputs")));
    assert_eq!(messages("examples/complete"), [""; 0]);
}

#[test]
fn a_module_that_was_not_compared_is_no_pass() {
    let call =
        |name: &str, source: &str| format!("module \"{name}\" {{; source = \"{source}\"; }}; ");
    let fails = |old: &str, new: &str| {
        !uncompared::calls(&version("", old, Vec::new()), &version("", new, Vec::new()), "v1")
            .is_empty()
    };
    assert!(!fails(&call("m", "x?ref=1"), &call("m", "x?ref=1")));
    assert!(fails(&call("m", "x?ref=1"), &call("m", "x?ref=2")));
    assert!(fails(&call("m", "x?ref=1"), &(call("n", "x?ref=2") + &moved("module.m", "module.n"))));
    assert!(fails(&call("m", "./absent"), &call("m", "./absent")));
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

#[test]
fn keys_from_a_file_change_with_the_file() {
    let is_loss = |keys: &str, files: [(&str, &str); 2]| {
        let code = version("", &resource("a", &format!("for_each = {keys}")), Vec::new());
        let [old, new] = files.map(|(path, text)| {
            let file = FileChange { path: path.into(), before: None, after: Some(text.into()) };
            Overlay::default().with(&[file])
        });
        !super::losses([&code; 2], [&old, &new], "v1").is_empty()
    };
    let decoded = "jsondecode(file(\"${path.module}/k\"))";
    assert!(is_loss(decoded, [("k", r#"{"a": 1}"#), ("k", r#"{"b": 1}"#)]));
    assert!(!is_loss(decoded, [("k", r#"{"a": 1}"#), ("k", r#"{"a": 2, "b": 1}"#)]));
    let listed = "fileset(\"${path.module}/p\", \"*.json\")";
    assert!(is_loss(listed, [("p/a.json", ""), ("p/b.json", "")]));
    assert!(!is_loss(listed, [("p/a.json", "1"), ("p/a.json", "2")]));
    for pattern in ["p/**/*.json", "*/q/?.{json,yaml}", "**", "${var.names}/q/*"] {
        let deep = format!("fileset(path.module, \"{pattern}\")");
        assert!(is_loss(&deep, [("p/q/a.json", ""), ("p/q/b.json", "")]), "{pattern}");
        assert!(!is_loss(&deep, [("p/q/a.json", "1"), ("p/q/a.json", "2")]), "{pattern}");
    }
    let rendered = "toset([for x in var.names : templatefile(\"${path.module}/k\", { x = x })])";
    assert!(is_loss(rendered, [("k", "a${x}"), ("k", "b${x}")]));
    assert!(!is_loss(rendered, [("k", "a${x}"), ("k", "a${x}")]));
}

#[test]
fn a_target_has_to_be_free_and_to_exist() {
    let merged = resource("b", "a = 1") + &moved("t.a", "t.b");
    assert_eq!(fixes(&(resource("a", "a = 1") + &resource("b", "a = 1")), &merged).len(), 1);
    let either = resource("a", "count = var.on ? 1 : 0") + &resource("b", "count = var.on ? 0 : 1");
    assert_eq!(fixes(&either, &(resource("b", "count = 1") + &moved("t.a", "t.b"))), [""; 0]);
    let keyed = "variable \"k\" { default = \"y\" }; ".to_owned()
        + &resource("a", "for_each = toset([var.k])");
    for (key, losses) in [("x", 1), ("y", 0)] {
        let new = keyed.clone() + &moved("t.a", &format!("t.a[\"{key}\"]"));
        assert_eq!(fixes(&resource("a", "a = 1"), &new).len(), losses);
    }
}

#[test]
fn keys_from_a_resource_change_with_the_argument_that_gives_them() {
    let is_loss = |repetition: &str, keys: &str, arguments: [&str; 2]| {
        let [old, new] = arguments.map(|own| {
            resource("a", &format!("{repetition}; {own}"))
                + &resource("b", &format!("for_each = {keys}"))
        });
        !fixes(&old, &new).is_empty()
    };
    for (repetition, item, keys) in [
        ("for_each = var.names", "each.key", "{ for k, v in t.a : v.name => k }"),
        ("for_each = var.names", "each.value", "toset(values(t.a)[*].name)"),
        ("for_each = var.names", "each.key", "toset([for v in t.a : lookup(v, \"name\", 1)])"),
        ("count = length(var.names)", "var.names[count.index]", "toset(t.a[*].name)"),
        ("a = 1", "var.names", "toset([t.a.name])"),
    ] {
        let (plain, prefixed) = (format!("name = {item}"), format!("name = \"p-${{{item}}}\""));
        assert!(is_loss(repetition, keys, [&plain, &prefixed]), "{keys}");
        assert!(!is_loss(repetition, keys, [&plain, &format!("{plain}; size = 2")]), "{keys}");
    }
}

#[test]
fn a_block_cannot_count_on_a_key_that_callers_decide() {
    let new = resource("a", "for_each = var.names") + &moved("t.a", "t.a[\"x\"]");
    assert_eq!(fixes(&resource("a", "a = 1"), &new).len(), 1);
    let root = new + "terraform {; backend \"s3\" {}; }";
    assert_eq!(fixes(&resource("a", "a = 1"), &root), [""; 0]);
}

#[test]
fn an_object_keeps_its_item() {
    let list = |items: &[&str]| format!("variable \"p\" {{ default = {items:?} }}; ");
    let counted = |items: &[&str]| {
        list(items) + &resource("a", "count = length(var.p); a = var.p[count.index]")
    };
    assert_eq!(fixes(&counted(&["a", "b"]), &counted(&["x", "a", "b"])).len(), 1);
    assert_eq!(fixes(&counted(&["a", "b"]), &counted(&["b", "a"])).len(), 1);
    assert_eq!(fixes(&counted(&["a", "b"]), &counted(&["a", "b", "x"])), [""; 0]);
    assert_eq!(fixes(&counted(&["1.28", "1.29"]), &counted(&["1.29", "1.30"])), [""; 0]);

    let old = resource("a", "count = 2; a = [\"x\", \"y\"][count.index]");
    for (keys, losses) in [(["x", "y"], 0), (["y", "x"], 1)] {
        let blocks = [0, 1].map(|at| moved(&format!("t.a[{at}]"), &format!("t.a[{:?}]", keys[at])));
        let new = resource("a", "for_each = toset([\"x\", \"y\"])") + &blocks.concat();
        assert_eq!(fixes(&old, &new).len(), losses, "{keys:?}");
    }
}

#[test]
fn a_variable_keeps_its_keys_with_another_name_and_a_type() {
    let code = |name: &str, ty: &str| {
        format!("variable \"{name}\" {{ type = {ty} }}; ")
            + &resource("a", &format!("for_each = var.{name}"))
    };
    assert_eq!(fixes(&code("p", "any"), &code("q", "map(string)")), [""; 0]);
}
