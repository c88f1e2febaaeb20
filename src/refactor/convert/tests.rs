//! Decisions, from the code and its defaults. The engine judges the code in `tests/it/convert.rs`.

use super::{Conversion, Options, Use, convert};
use crate::diagnostic::Code;
use crate::project::Project;
use crate::refactor::Baseline;
use crate::refactor::testing::Files;

fn run(project: &Project, options: &Options) -> Conversion {
    convert(project, &[Baseline::of_defaults(project.config())], options)
}

fn all(code: &str) -> Conversion {
    run(&Files::main(code).project(), &Options::default())
}

fn rewritten(code: &str) -> String {
    let after = Files::main(code).after(|project| Ok(run(project, &Options::default()).change));
    after.unwrap().text("main.tf").to_owned()
}

/// `x.a`, which has `count` and one argument, with the variable `list` and the local `made`.
fn module(list: &str, made: &str, count: &str, argument: &str) -> String {
    format!(
        "variable \"list\" {{\n  {list}\n}}\nvariable \"n\" {{\n  default = 1\n}}\n\
         variable \"zones\" {{\n  default = [\"c\", \"a\"]\n}}\nlocals {{\n  made = {made}\n}}\n\
         resource \"x\" \"other\" {{}}\n\
         resource \"x\" \"a\" {{\n  count = {count}\n  value = {argument}\n}}\n"
    )
}

fn over_variable(list: &str, argument: &str) -> String {
    module(list, "[]", "length(var.list)", argument)
}

fn over_local(made: &str) -> String {
    module("default = []", made, "length(local.made)", "local.made[count.index]")
}

fn with_count(count: &str, argument: &str) -> String {
    module(r#"default = ["p", "q"]"#, "[]", count, argument)
}

#[test]
fn each_refusal_has_its_own_reason_and_next_step() {
    const ITEM: &str = "var.list[count.index]";
    const BOTH: &str = "[element(var.list, count.index), element(var.zones, count.index)]";
    for (code, reason, step) in [
        (over_variable(r#"default = ["a", "a"]"#, ITEM), "duplicates", "keep count"),
        (over_variable(r#"default = ["a", "a"]"#, BOTH), "duplicates", "--over var.zones"),
        (over_variable("default = [0, 1]", ITEM), "positions", "--key item"),
        (over_variable(r#"default = ["a", null]"#, ITEM), "null", "--key"),
        (over_variable("default = [\"a\"]\nsensitive = true", ITEM), "sensitive", "nonsensitive"),
        (
            over_variable(
                "type = list(map(string))\ndefault = [{ name = 1 }]",
                &format!("lookup({ITEM}, \"name\", 0)"),
            ),
            "no required field",
            "values(item)",
        ),
        (
            over_variable("default = [{ a = \"x\", b = \"y\" }, { a = \"x\", b = \"y\" }]", ITEM),
            "no two",
            "${item.a}/${item.b}",
        ),
        (over_local("[x.other.id]"), "the id of x.other", "known before"),
        (over_local("[for i in range(var.n) : element(var.zones, i)]"), "built to repeat", "loop"),
        (
            over_local("[for p in setproduct(var.zones, range(var.n)) : p[0]]"),
            "built to repeat",
            "loop",
        ),
        (
            over_local("flatten([for z in var.zones : [for n in range(var.n) : { zone = z }]])"),
            "built to repeat",
            "loop",
        ),
        (over_local("[for i, z in var.zones : \"web-${i}\"]"), "positions", "--key item"),
        (
            with_count("max(length(var.list), length(var.zones))", BOTH),
            "any of them",
            "--over var.zones",
        ),
        (
            with_count("length(var.list) + 1", "element(var.list, count.index)"),
            "more instances",
            "generate",
        ),
        (with_count("length(var.list) * 2", "count.index"), "no one item", "generate"),
    ] {
        let conversion = all(&code);
        let [refusal] = &conversion.refusals[..] else { panic!("not refused once:\n{code}") };
        assert!(conversion.change.is_empty() && refusal.code == Code::Refused);
        assert!(refusal.message.contains(reason), "{}\n{code}", refusal.message);
        assert!(refusal.help.as_ref().unwrap().contains(step), "{:?}\n{code}", refusal.help);
    }
}

#[test]
fn switches_and_plain_numbers_are_accounted_for() {
    for (count, argument, reason, spread_over) in [
        ("var.n > 0 ? 1 : 0", "var.list[count.index]", Use::Switch, None),
        ("min(1, length(var.list))", "1", Use::Switch, None),
        ("3", "count.index", Use::Number, None),
        ("var.n", "element(var.zones, count.index)", Use::Number, Some("var.zones")),
        ("var.n", "var.zones[count.index % 2]", Use::Number, None),
    ] {
        let conversion = all(&with_count(count, argument));
        let [stays] = &conversion.unconverted[..] else { panic!("{count} does not stay") };
        assert_eq!((stays.reason, stays.spread_over.as_deref()), (reason, spread_over), "{count}");
        assert!(conversion.change.is_empty() && conversion.refusals.is_empty());
    }
}

#[test]
fn keys_come_from_fields_that_every_item_has() {
    let declared = |fields: &str| format!("type = list(object({{ {fields} }}))\ndefault = []");
    for (list, argument, key) in [
        (declared("zone = string, name = string"), "1", "item.name"),
        (declared("cidr = string, name = optional(string, \"x\")"), "1", "item.cidr"),
        (declared("role = string, member = string"), "1", r#""${item.member}/${item.role}""#),
        (declared("vpc_id = string, path = string"), "1", "item.path"),
        (
            "default = [{ name = \"a\", host = \"h\" }]".into(),
            "[try(var.list[count.index].name, 0), var.list[count.index].host]",
            "item.host",
        ),
    ] {
        assert_eq!(all(&over_variable(&list, argument)).converted[0].key, key, "{list}");
    }
}

#[test]
fn only_a_list_that_cannot_repeat_becomes_a_set() {
    let is_set = |code: String| rewritten(&code).contains("toset(");
    assert!(is_set(over_local(r#"["b", "a"]"#)));
    assert!(is_set(over_local(r#"distinct(split(",", "b,a"))"#)));
    assert!(!is_set(over_local(r#"concat(["b"], ["a"])"#)));
    assert!(!is_set(over_variable("type = list(string)\ndefault = [\"a\"]", "1")));
}

#[test]
fn the_report_names_the_inputs_that_are_now_rejected() {
    let conversion =
        all(&with_count("var.n > 0 ? 1 : length(var.list)", "element(var.list, count.index)"));
    let codes: Vec<Code> = conversion.change.notes.iter().map(|note| note.code).collect();
    assert_eq!(codes, [Code::NowRejected, Code::OrderDependent]);
    assert!(all(&over_local(r#"["b", "a"]"#)).change.notes.is_empty());
}

#[test]
fn a_nested_block_named_resource_keeps_its_own_count() {
    let nested = "  resource \"x\" \"a\" {\n    count = 3\n  }\n  data {\n    count = 4\n  }\n";
    let code = over_local(r#"["b", "a"]"#).replace("  value =", &format!("{nested}  value ="));
    let after = rewritten(&code);
    assert!(after.contains(nested) && after.matches("for_each").count() == 1, "{after}");
}

#[test]
fn a_list_that_no_block_has_to_do_with_is_refused() {
    let options = Options { over: vec!["var.zone".parse().unwrap()], ..Options::default() };
    assert_eq!(run(&Files::main(&with_count("2", "1")).project(), &options).refusals.len(), 1);
}

#[test]
fn locals_in_a_circle_or_that_double_come_to_an_end() {
    let doubling = (1..60).map(|n| format!("l{n} = local.l{0} + local.l{0}\n", n - 1));
    let locals = format!("locals {{\nl0 = local.l59\n{}}}\n", doubling.collect::<String>());
    assert!(all(&(locals + &with_count("local.l59", "1"))).change.is_empty());
}
