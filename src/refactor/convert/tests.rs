//! Decisions, from the code and its defaults. The engine judges the code in `tests/it/convert.rs`.

use serde_json::json;

use super::{Conversion, Options, convert};
use crate::diagnostic::{Code, Reason};
use crate::plan::Plan;
use crate::project::Project;
use crate::refactor::Baseline;
use crate::refactor::counts::Use;
use crate::refactor::testing::Files;
use crate::semantic::eval::Evaluator;
use crate::values::Secrets;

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
        (over_variable(r#"default = ["a", "a"]"#, ITEM), "duplicates", "leave it"),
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
            over_variable("default = [{ a = \"x\", size = 1 }, { a = \"x\", size = 2 }]", ITEM),
            "pair of fields",
            "=item.size",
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

fn with_key(code: &str, key: &str) -> Conversion {
    let options = Options { keys: vec![key.parse().unwrap()], ..Options::default() };
    run(&Files::main(code).project(), &options)
}

fn reasons(conversion: &Conversion) -> Vec<Option<Reason>> {
    conversion.refusals.iter().map(|refusal| refusal.reason).collect()
}

#[test]
fn lint_asks_for_just_what_convert_does_not_call_right() {
    let counts = [
        "3",
        "var.n",
        "length(var.list)",
        "var.n > 0 ? length(var.list) : 0",
        "min(1, length(var.list))",
        "max(1, length(var.list))",
        "signum(length(var.list))",
        "var.n > 1 ? 1 : var.n > 0 ? 1 : 0",
        "1 - (var.n > 0 ? 1 : 0)",
        "length(var.n > 0 ? [1] : [])",
        "length(var.list) * length(var.zones)",
        "coalesce(var.n, length(var.list))",
    ];
    let reads = ["var.list[count.index]", "element(var.zones, count.index)", "count.index"];
    for (count, read) in counts.iter().flat_map(|count| reads.map(|read| (count, read))) {
        let project = Files::main(&with_count(count, read)).project();
        let findings = crate::lint::check(&[project.config()]);
        let is_flagged = findings.iter().any(|finding| finding.code == Code::CountOverList);
        let is_right = !run(&project, &Options::default()).unconverted.is_empty();
        assert_ne!(is_flagged, is_right, "{count}, {read}");
    }
}

#[test]
fn no_key_is_made_from_a_sensitive_value() {
    const SECRET: &str = "default = [\"s3cret\"]\nsensitive = true";
    let over = |made| module(SECRET, made, "length(local.made)", "local.made[count.index]");
    for made in [
        "[for t in var.list : upper(t)]",
        "[for z in var.zones : \"${z}${var.list[0]}\"]",
        "[for z in var.zones : { name = md5(\"${z}${var.list[0]}\") }]",
        "flatten([for z in var.zones : [{ name = sensitive(z) }]])",
    ] {
        assert_eq!(reasons(&all(&over(made))), [Some(Reason::SensitiveKey)], "{made}");
    }
    let beside = over("[for z in var.zones : { name = z, login = var.list[0] }]");
    assert_eq!(all(&beside).converted[0].key, "item.name");
    let key = "\"${nonsensitive(item.name)}/${item.login}\"";
    assert_eq!(reasons(&with_key(&beside, key)), [Some(Reason::SensitiveKey)]);
}

#[test]
fn a_value_is_sensitive_if_its_caller_s_is() {
    let root = "variable \"t\" {\ndefault = [\"s3cret\"]\nsensitive = true\n}\n\
                module \"m\" {\nsource = \"./m\"\nlist = [for t in var.t : upper(t)]\n}\n";
    let inner = over_variable("", "var.list[count.index]");
    let files = Files::new(&[("main.tf", root), ("m/main.tf", &inner)]);
    assert_eq!(reasons(&run(&files.project(), &Options::default())), [Some(Reason::SensitiveKey)]);
}

#[test]
fn a_field_that_goes_only_into_a_sensitive_attribute_is_no_key() {
    let list = "default = [{ user = \"a\", pin = \"p1\" }, { user = \"a\", pin = \"p2\" }]";
    let project = Files::main(&over_variable(list, "upper(var.list[count.index].pin)")).project();
    let mut baseline = Baseline::of_defaults(project.config());
    baseline.secrets.add_text("P1");
    let conversion = convert(&project, &[baseline], &Options::default());
    let [refusal] = &conversion.refusals[..] else { panic!("not refused once") };
    assert!(!format!("{refusal:?}").contains("item.pin"), "{refusal:?}");
}

#[test]
fn a_key_in_nonsensitive_leaves_the_items_sensitive() {
    let list = "default = [{ name = \"a\", v = 1 }]\nsensitive = true";
    let files = Files::main(&over_variable(list, "var.list[count.index].v"));
    let code = files.text("main.tf");
    let after = files.after(|_| Ok(with_key(code, "nonsensitive(item.name)").change)).unwrap();
    let rows = "[for i in range(nonsensitive(length(var.list))) : var.list[i]]";
    assert!(after.text("main.tf").contains(rows), "{after}");
}

#[test]
fn a_type_joins_a_name_and_an_optional_field_is_never_proposed() {
    let list = |fields: &str| {
        let items = r#"[{ name = "a", type = "A", alias = "x" }, { name = "a", type = "MX" }]"#;
        over_variable(&format!("type = list(object({{ {fields} }}))\ndefault = {items}"), "1")
    };
    let conversion = all(&list("alias = optional(string), name = string, type = string"));
    assert_eq!(conversion.converted[0].key, r#""${item.name}/${item.type}""#);
    let refusals = all(&list(r#"alias = optional(string, "y"), name = string"#)).refusals;
    assert!(!refusals[0].help.as_ref().unwrap().contains("alias"), "{refusals:?}");
}

#[test]
fn a_sibling_that_is_read_by_the_same_index_is_taken_along() {
    let block = |name: &str, value: &str| {
        format!("resource \"x\" \"{name}\" {{\ncount = length(var.list)\nvalue = {value}\n}}\n")
    };
    let code = with_count("length(var.list)", "x.read[count.index].id")
        + &block("read", "var.list[count.index]")
        + &block("apart", "var.list[count.index]");
    let keys = vec!["x.a=upper(item)".parse().unwrap()];
    let options = Options { blocks: vec!["x.a".parse().unwrap()], keys, ..Options::default() };
    let converted = run(&Files::main(&code).project(), &options).converted;
    let converted: Vec<_> = converted.iter().map(|own| (&*own.block, &*own.key)).collect();
    assert_eq!(converted, [("x.a", "upper(item)"), ("x.read", "upper(item)")]);
}

#[test]
fn a_list_behind_a_switch_is_not_worked_out_while_that_is_off() {
    let list = "[for x in var.list : upper(x)]";
    let code =
        with_count(&format!("var.n > 0 ? length({list}) : 0"), &format!("{list}[count.index]"));
    assert!(!rewritten(&code).contains(&format!("= {list}")), "{}", rewritten(&code));
}

#[test]
fn an_address_that_is_mistyped_gets_a_suggestion() {
    let options = Options { blocks: vec!["x.othre".parse().unwrap()], ..Options::default() };
    let refusals = run(&Files::main(&with_count("2", "1")).project(), &options).refusals;
    assert_eq!(refusals[0].help.as_deref(), Some("did you mean x.other?"));
}

#[test]
fn syntax_that_the_model_does_not_know_stops_a_conversion() {
    let code = with_count("length(var.list)", "var.list[count.index]");
    for code in [
        code.replace("  value =", "  lifecycle {\n    skip = [0]\n  }\n  value ="),
        code.clone() + "policy \"p\" {\n  covers = [x.a[0]]\n}\n",
        code.replace("variable \"list\" {", "variable \"list\" {\n  sorted = true"),
    ] {
        let conversion = all(&code);
        assert!(conversion.change.is_empty() && conversion.refusals.len() == 1, "{code}");
    }
}

#[test]
fn fixed_addresses_follow_in_modules_actions_and_other_folders() {
    let call = |source: &str, list: &str| {
        format!("module \"m\" {{\n  source = \"{source}\"\n  list   = {list}\n}}\n")
    };
    let import = |to: &str| format!("import {{\n  to = {to}\n  id = \"i\"\n}}\n");
    let trigger = "  lifecycle {\n    action_trigger {\n      actions = [action.x.b[count.index]]\n    }\n  }\n";
    let inner = over_variable("", "var.list[count.index]")
        .replace("  value =", &format!("{trigger}  value ="))
        + "action \"x\" \"b\" {\n  count = length(var.list)\n}\n";
    let root = call("./m", r#"["p", "q"]"#);
    let example = call("../m", r#"["e"]"#) + &import("module.m.x.a[0]");
    let convert_all = |project: &Project| Ok(run(project, &Options::default()).change);

    let files =
        Files::new(&[("main.tf", &root), ("m/main.tf", &inner), ("example/main.tf", &example)]);
    let after = files.after(convert_all).unwrap();
    assert!(after.text("example/main.tf").contains(r#"to = module.m.x.a["e"]"#), "{after}");
    assert!(after.text("m/main.tf").contains("[action.x.b[each.key]]"), "{after}");

    let files = Files::new(&[("main.tf", &root), ("m/main.tf", &(inner + &import("x.a[1]")))]);
    assert!(files.after(convert_all).unwrap().text("m/main.tf").contains(r#"to = x.a["q"]"#));
}

#[test]
fn an_import_with_for_each_follows_if_it_has_the_same_items() {
    let importing = |for_each: &str| {
        with_count("length(var.list)", "1")
            + &format!("import {{\n  for_each = {for_each}\n  to       = x.a[each.key]\n}}\n")
    };
    assert!(rewritten(&importing("var.list")).contains("x.a[each.value]"));
    assert_eq!(reasons(&all(&importing("var.zones"))), [Some(Reason::NoEquivalent)]);
}

fn naming(addresses: &[&str]) -> Options {
    let blocks = addresses.iter().map(|address| address.parse().unwrap()).collect();
    Options { blocks, ..Options::default() }
}

fn after(files: &Files, options: &Options) -> Files {
    files.after(|project| Ok(run(project, options).change)).unwrap()
}

/// `x.a`, which has `for_each` and more lines, with the variable `list`.
fn with_for_each(for_each: &str, lines: &str) -> String {
    let list =
        r#"default = [{ name = "p", id = 2, zone = "z" }, { name = "q", id = 1, zone = "z" }]"#;
    let code = over_variable(list, "1")
        .replace("count = length(var.list)", &format!("for_each = {for_each}"));
    code.replace("  value = 1\n", &format!("{}\n", lines.replace("; ", "\n")))
}

fn keyed_by(key: &str) -> Options {
    Options { keys: vec![key.parse().unwrap()], ..naming(&["x.a"]) }
}

#[test]
fn any_for_each_takes_other_keys_and_each_key_keeps_its_value() {
    for (for_each, key, new, old_key) in [
        (
            "toset(var.zones)",
            "upper(item)",
            "{ for zone in toset(var.zones) : upper(zone) => zone }",
            "each.value",
        ),
        (
            "{ a = { n = 1 } }",
            "item.n",
            "{ for item in { a = { n = 1 } } : item.n => item }",
            "local.a_old_keys[each.key]",
        ),
        (
            "{ for s in var.list : s.id => s }",
            "item.name",
            "{ for s in var.list : s.name => s }",
            "tostring(each.value.id)",
        ),
        (
            "{ for s in var.list : s.id => { n = s.name } }",
            "item.n",
            "s.name => { n = s.name }",
            "local.a_old_keys[each.key]",
        ),
        (
            "{ for s in var.list : s.id => s.zone }",
            "item.name",
            "{ for s in var.list : s.name => s.zone }",
            "local.a_old_keys[each.key]",
        ),
    ] {
        let code =
            after(&Files::main(&with_for_each(for_each, "  value = each.key")), &keyed_by(key));
        let text = code.text("main.tf");
        assert!(text.contains(new) && text.contains(&format!("= {old_key}\n")), "{text}");
        assert!(run(&code.project(), &keyed_by(key)).change.is_empty(), "{text}");
    }
}

#[test]
fn other_keys_are_refused_where_they_cannot_work() {
    const BY_NAME: &str = "{ for s in var.list : s.name => s }";
    let on_destroy = "provisioner \"p\" {; when = destroy; command = each.key; }";
    let trigger = "lifecycle {; replace_triggered_by = [x.other[each.key]]; }";
    for (lines, key, reason) in [
        ("", "item.zone", Reason::NoKey),
        ("", "item.missing", Reason::NoKey),
        ("", "item.id == 1 ? \"r\" : \"q\"", Reason::NoKey),
        ("", "\"${item.id}${x.other.id}\"", Reason::NoKey),
        ("", "sensitive(item.id)", Reason::SensitiveKey),
        (on_destroy, "item.id", Reason::NoEquivalent),
        (trigger, "item.id", Reason::NoEquivalent),
    ] {
        let conversion =
            run(&Files::main(&with_for_each(BY_NAME, lines)).project(), &keyed_by(key));
        assert_eq!(reasons(&conversion), [Some(reason)], "{lines} {key}");
        assert!(conversion.change.is_empty());
    }
}

#[test]
fn a_zipmap_of_positions_becomes_a_loop_over_its_list() {
    let code = with_for_each("zipmap(range(length(var.zones)), var.zones)", "");
    assert!(rewritten(&code).contains("{ for zone in var.zones : zone => zone }"));
}

#[test]
fn positions_stay_the_keys_of_ids_that_no_plan_knows() {
    let conversion = all(&with_for_each("{ for i, id in [x.other.id] : i => id }", ""));
    assert!(conversion.change.is_empty() && conversion.refusals.is_empty());
    assert_eq!(conversion.change.notes[0].code, Code::ForEachIndexKeys);
}

#[test]
fn fixed_keys_follow_in_imports_and_tests() {
    let code = with_for_each("{ for s in var.list : s.name => s }", "")
        + "import {\n  to = x.a[\"q\"]\n}\n";
    let test = "run \"r\" {\n  variables {\n    list = [{ name = \"q\", id = 7 }]\n  }\n  expect_failures = [x.a[\"q\"]]\n}\n";
    let files =
        after(&Files::new(&[("main.tf", &code), ("a.tftest.hcl", test)]), &keyed_by("item.id"));
    assert!(files.text("main.tf").contains(r#"to = x.a["1"]"#), "{files}");
    assert!(files.text("a.tftest.hcl").contains(r#"[x.a["7"]]"#), "{files}");
}

fn switched(address: &str, condition: &str) -> Options {
    Options { when: Some(condition.parse().unwrap()), ..naming(&[address]) }
}

#[test]
fn a_switch_is_refused_unless_it_is_on_and_its_block_can_be_off() {
    let reader = |lines: &str| {
        with_count("2", "1")
            + &format!("resource \"x\" \"b\" {{\n{}\n}}\n", lines.replace("; ", "\n"))
    };
    for (address, condition, lines, reason) in [
        ("x.other", "var.n > 1", "", Reason::BadRequest),
        ("x.other", "var.zones", "", Reason::BadRequest),
        ("x.other", "var.typo", "", Reason::NotFound),
        ("x.other", "each.key == 1", "", Reason::NotFound),
        ("x.other", "x.b.name == 1", "name = x.other.name", Reason::Cycle),
        ("x.other", "x.b.id != 1", "", Reason::NoKey),
        (
            "x.other",
            "var.n > 0",
            "lifecycle {; replace_triggered_by = [x.other]; }",
            Reason::NoEquivalent,
        ),
        ("x.a", "var.n > 0", "value = x.a[0].id", Reason::NoEquivalent),
    ] {
        let conversion = run(&Files::main(&reader(lines)).project(), &switched(address, condition));
        assert_eq!(reasons(&conversion), [Some(reason)], "{condition} {lines}");
    }
}

#[test]
fn a_switch_is_added_once_and_also_in_json() {
    let json = r#"{"resource": {"x": {"j": {"a": "1"}}}, "output": {"o": {"value": "${x.j.tags[\"k\"]}"}}}"#;
    let code = with_count("2", "1") + "import {\n  to = x.j\n}\n";
    let options = switched("x.j", "var.zones[0] == \"c\"");
    let files = after(&Files::new(&[("main.tf", &code), ("a.tf.json", json)]), &options);
    assert_eq!(
        files.text("a.tf.json"),
        r#"{"resource": {"x": {"j": {"count": "${var.zones[0] == \"c\" ? 1 : 0}", "a": "1"}}}, "output": {"o": {"value": "${one(x.j[*].tags[\"k\"])}"}}}"#
    );
    assert!(files.text("main.tf").contains("to = x.j[0]"));
    assert!(files.text("main.tf").contains("for_each = var.zones[0] == \"c\" ? [1] : []"));
    assert_eq!(files.moved(), ["x.j -> x.j[0]"]);
    assert!(run(&files.project(), &options).change.is_empty());
}

#[test]
fn no_key_is_a_piece_of_what_a_data_source_marks() {
    let code = over_local(r#"split(",", upper(data.x.pins.content))"#) + "data \"x\" \"pins\" {}\n";
    let project = Files::main(&code).project();
    let refused = |is_marked: bool| {
        let read = json!({
            "address": "data.x.pins",
            "mode": "data",
            "values": { "content": "first-pin,other-pin" },
            "sensitive_values": { "content": is_marked },
        });
        let prior_state = json!({ "values": { "root_module": { "resources": [read] } } });
        let plan =
            json!({ "format_version": "1.2", "resource_changes": [], "prior_state": prior_state });
        let plan = Plan::from_json(plan.to_string().into_bytes()).unwrap();
        let baseline = Baseline {
            evaluator: Evaluator::of_plan(&plan, Some(project.config()), &|_| true),
            secrets: Secrets::of(&plan),
            ..Baseline::of_defaults(project.config())
        };
        reasons(&convert(&project, &[baseline], &Options::default()))
    };
    assert_eq!([true, false].map(refused), [vec![Some(Reason::SensitiveKey)], vec![]]);
}
