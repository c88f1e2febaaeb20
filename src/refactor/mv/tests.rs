use super::{Request, mv};
use crate::refactor::Baseline;
use crate::refactor::Refusal;
use crate::refactor::testing::Files;

fn renamed(files: &Files, from: &str, to: &str) -> Result<Files, Refusal> {
    files.after(|project| mv(project, &[], &Request::new(from, to).unwrap()))
}

/// In `files`, each `@` is a place that goes from `old` to `new`, and nothing else changes.
#[track_caller]
fn assert_renames(
    files: &[(&str, &str)],
    [old, new]: [&str; 2],
    from: &str,
    to: &str,
) -> Vec<String> {
    let fill = |word| {
        Files(files.iter().map(|(path, text)| (path.into(), text.replace('@', word))).collect())
    };
    let mut after = renamed(&fill(old), from, to).unwrap();
    let blocks = after.moved();
    after.0.retain(|path, _| !path.ends_with("moved.tf"));
    assert_eq!(after.to_string(), fill(new).to_string());
    blocks
}

/// The line of the one reason.
#[track_caller]
fn refused_at(text: &str, from: &str, to: &str) -> usize {
    let Refusal(reasons) = renamed(&Files::main(text), from, to).unwrap_err();
    assert_eq!(reasons.len(), 1);
    reasons[0].location.as_ref().map_or(0, |location| location.line)
}

#[test]
fn references_follow_and_look_alikes_stay() {
    let main = r#"# t.old
resource t "@" {
}
data "t" "old" {}
resource "u" "user" {
  a          = "t.old $${t.old} ${t.@.id} %{for t in t.@}${t.old}%{endfor}"
  b          = [data.t.old.id, t.old_too, local.t.old, resource.t.@[0]]
  depends_on = [t.@]
  dynamic "t" {
    for_each = t.@[*]
    content { c = t.old }
  }
  lifecycle {
    ignore_changes       = [t.old]
    replace_triggered_by = [t.@.id]
  }
}
import {
  to = t.@
  id = "t.old"
}
check "c" {
  assert { condition = t.@.ok }
}
"#;
    let json = r#"{"resource": {"t": {"@": {"a": "t.old"}}}, "locals": {"b": "\"${t.@.id}"}}"#;
    let test = "run \"r\" {\n  expect_failures = [t.@]\n  override_resource { target = t.@ }\n}\n";
    let files = [("main.tf", main), ("override.tf.json", json), ("tests/a.tftest.hcl", test)];
    assert_eq!(assert_renames(&files, ["old", "new"], "t.old", "t.new"), ["t.old -> t.new"]);
}

#[test]
fn a_data_source_gets_no_block() {
    let main = "data \"t\" \"@\" {}\nresource \"t\" \"a\" { x = data.t.@.id }\n";
    assert!(assert_renames(&[("main.tf", main)], ["a", "b"], "data.t.a", "data.t.b").is_empty());
}

#[test]
fn inside_a_module_every_call_and_every_address_follows() {
    let main = r#"module "a" { source = "./m" }
module "b" { source = "./m" }
resource "t" "old" {}
import { to = module.b.t.@ }
"#;
    let files = [("main.tf", main), ("m/main.tf", "resource \"t\" \"@\" {}\n")];
    for [from, to] in [["module.a.t.old", "module.a.t.new"], ["module.*.t.old", "module.*.t.new"]] {
        assert_eq!(assert_renames(&files, ["old", "new"], from, to), ["t.old -> t.new"; 2]);
    }
}

#[test]
fn a_test_of_a_called_module_follows_a_rename_further_in() {
    let test = "run \"app\" {\n  module { source = \"./app\" }\n  override_resource { target = module.db.t.@ }\n}\n";
    let files = [
        ("main.tf", "module \"app\" { source = \"./app\" }\n"),
        ("a.tftest.hcl", test),
        ("app/main.tf", "module \"db\" { source = \"./db\" }\n"),
        ("app/db/main.tf", "resource \"t\" \"@\" {}\n"),
    ];
    let [from, to] = ["module.app.module.db.t.old", "module.app.module.db.t.new"];
    assert_eq!(assert_renames(&files, ["old", "new"], from, to), ["t.old -> t.new"]);
}

#[test]
fn a_name_that_a_caller_removes_is_not_free() {
    let main = "module \"m\" { source = \"./m\" }\nremoved { from = module.m.t.old }\n";
    let files = Files::new(&[("main.tf", main), ("m/main.tf", "resource \"t\" \"a\" {}\n")]);
    assert!(renamed(&files, "module.m.t.a", "module.m.t.old").is_err());
}

#[test]
fn a_name_in_another_module_moves_the_block_there() {
    let main = "module \"m\" {\n  source = \"./m\"\n}\n\nresource \"t\" \"db_a\" {}\n";
    let files = Files::new(&[("main.tf", main), ("m/main.tf", "resource \"t\" \"b\" {}\n")]);
    let inside = renamed(&files, "t.db_*", "module.m.t.*").unwrap();
    assert_eq!(inside.moved(), ["t.db_a -> module.m.t.a"]);
    let back = renamed(&inside, "module.m.t.a", "t.db_a").unwrap();
    assert_eq!(back.moved(), ["module.m.t.a -> t.db_a"]);
    assert_eq!([back.text("main.tf"), back.text("m/main.tf")], [main, files.text("m/main.tf")]);
}

#[test]
fn a_star_stays_within_one_name() {
    let main =
        "resource \"t\" \"@_a\" { x = u.@_b }\nresource \"u\" \"@_b\" {}\ndata \"t\" \"v1_c\" {}\n";
    let blocks = assert_renames(&[("main.tf", main)], ["v1", "v2"], "*.v1_*", "*.v2_*");
    assert_eq!(blocks, ["t.v1_a -> t.v2_a", "u.v1_b -> u.v2_b"]);
    assert!(Request::new("t.a*", "t.b").is_err() && Request::new("t", "t.b").is_err());
}

#[test]
fn a_pending_implied_move_is_spelled_out() {
    let objects = vec!["t.a".parse().unwrap()];
    let after = Files::main("resource \"t\" \"a\" { count = 1 }\n").after(|project| {
        let baseline = Baseline { objects, ..Baseline::of_defaults(project.config()) };
        mv(project, &[baseline], &Request::new("t.a", "t.b").unwrap())
    });
    assert_eq!(after.unwrap().moved(), ["t.a -> t.b", "t.b -> t.b[0]"]);
}

#[test]
fn what_is_no_rename_is_refused() {
    let main = r#"resource "t" "a" {}
resource "t" "b" { count = 0 }
removed { from = t.gone }
module "far" { source = "a/b/c" }
"#;
    for (from, to, line) in [
        ("t.a", "t.b", 2),
        ("t.a", "t.gone", 3),
        ("t.a", "u.a", 1),
        ("t.a", r#"t.a["k"]"#, 1),
        ("t.b[0]", r#"t.b["k"]"#, 2),
        ("t.c", "t.d", 0),
        ("u.*", "u.x*", 0),
        ("module.far.t.a", "module.far.t.b", 4),
    ] {
        assert_eq!(refused_at(main, from, to), line, "{from} {to}");
    }
}

#[test]
fn a_key_changes_in_all_that_shares_it() {
    let main = r#"locals {
  all   = { sites = { @ = 1, b = 2 } }
  names = toset(keys(local.all.sites))
  sizes = { "@" = 1, b = 2 }
  other = { old = local.all.sites.@ }
}
resource "t" "a" {
  for_each = local.all.sites
  size     = local.sizes[each.key]
  is_first = each.key == "@" || contains(["@"], each.key)
  name     = "old"
}
resource "t" "chained" {
  for_each = { for k, v in t.a : k => v.id if k != "@" || var.on }
  parent   = t.a[each.key].id
}
resource "t" "by_index" {
  for_each = toset(["@"])
  parent   = t.a[each.value].id
}
module "by_name" { for_each = local.names }
resource "t" "apart" {
  for_each = local.other
  ids      = [t.a["@"].id, t.a["b"].id, lookup(t.chained, "@"), local.other["old"]]
  seldom   = var.on ? [for k, v in t.a : v.id if k != "@"] : [contains(keys(t.a), "@")]
}
"#;
    let json = r#"{"output": {"o": {"value": "${t.a[\"@\"].id}"}}}"#;
    let files = [("main.tf", main), ("out.tf.json", json)];
    let mut blocks = assert_renames(&files, ["old", "new"], r#"t.a["old"]"#, r#"t.a["new"]"#);
    blocks.sort();
    let names = ["module.by_name", "t.a", "t.by_index", "t.chained"];
    assert_eq!(blocks, names.map(|name| format!(r#"{name}["old"] -> {name}["new"]"#)));
}

#[test]
fn a_key_is_quoted_as_its_place_needs() {
    let json = r#"{"resource": {"t": {"b": {"for_each": {"a": 1}, "x": "${t.a[each.key]}"}}}}"#;
    let main = "resource \"t\" \"a\" { for_each = local.m }\nlocals {\n  m = { a = 1 }\n  n = local.m.a\n}\n";
    let files = Files::new(&[("main.tf", main), ("b.tf.json", json)]);
    let after = renamed(&files, r#"t.a["a"]"#, r#"t.a["x.\"y"]"#).unwrap();
    assert!(after.text("main.tf").contains(r#"{ "x.\"y" = 1 }"#), "{after}");
    assert!(after.text("main.tf").contains(r#"local.m["x.\"y"]"#), "{after}");
    assert!(after.text("b.tf.json").contains(r#"{"x.\"y": 1}"#), "{after}");
}

#[test]
fn a_star_in_a_key_is_a_pattern_unless_the_key_has_it() {
    let main = [("main.tf", "resource \"t\" \"a\" { for_each = toset([\"@.x\", \"@.y\"]) }\n")];
    assert_eq!(assert_renames(&main, ["a", "b"], r#"t.a["a.*"]"#, r#"t.a["b.*"]"#).len(), 2);
    let main = [("main.tf", "resource \"t\" \"a\" { for_each = toset([\"*.@\", \"w.x\"]) }\n")];
    assert_eq!(assert_renames(&main, ["x", "y"], r#"t.a["*.x"]"#, r#"t.a["*.y"]"#).len(), 1);
}

#[test]
fn a_key_that_means_more_than_its_address_is_refused() {
    for (for_each, usage, line) in [
        ("{ a = 1 }", "\"db-${each.key}\"", 3),
        ("toset(concat([\"a\"], [\"c\"]))", "each.value", 3),
        ("{ a = 1 }", "var.sizes[each.key]", 3),
        ("{ a = 1 }", "each.key == var.main", 3),
        ("{ a = 1 }", "each.key == \"b\"", 3),
        ("{ a = 1 }", "t.a[var.pick]", 3),
        ("{ a = 1 }", "contains(keys(t.a), var.pick)", 3),
        ("{ a = 1 }", "[for k, v in t.a : v.id if k == var.pick]", 3),
        ("{ a = 1 }", "[for k in var.picks : t.a[k]]", 3),
        ("{ for k, v in { a = 1 } : k => upper(k) }", "1", 2),
        ("{ a = 1 }", "var.on ? jsonencode(t.a) : null", 3),
        ("{ a = 1 }", "{ all = t.a }", 3),
        ("{ a = 1 }", "merge(t.a, {})[var.pick]", 3),
        ("{ a = 1, aa = 2 }", "values(t.a)[0]", 3),
        ("{ a = 1, aa = 2 }", "[for each_one in t.a : each_one.id]", 3),
        ("{ a = 1, b = 2 }", "1", 2),
        ("{ c = 1 }", "1", 2),
        ("var.sites", "1", 2),
    ] {
        let main = format!("resource \"t\" \"a\" {{\nfor_each = {for_each}\nx = {usage}\n}}\n");
        assert_eq!(refused_at(&main, r#"t.a["a"]"#, r#"t.a["b"]"#), line, "{main}");
    }
}

#[test]
fn a_key_does_not_leave_its_module_unseen() {
    let start = "locals {\nall = { sizes = { a = 1 } }\n}\nresource \"t\" \"a\" { for_each = local.all.sizes }\n";
    for reader in [
        "module \"m\" { sizes = local.all.sizes }",
        "module \"m\" { all = local.all }",
        "output \"o\" { value = t.a }",
        "locals { picked = local.all[var.part] }",
    ] {
        assert_eq!(
            refused_at(&format!("{start}{reader}\n"), r#"t.a["a"]"#, r#"t.a["b"]"#),
            5,
            "{reader}"
        );
    }
}

#[test]
fn actions_queries_and_imports_follow_a_rename() {
    let main = r#"action "a" "@" {}
resource "t" "r" {
  lifecycle {
    action_trigger { actions = [action.a.@] }
  }
}
"#;
    assert!(
        assert_renames(&[("main.tf", main)], ["x", "y"], "action.a.x", "action.a.y").is_empty()
    );
    let main =
        "resource \"t\" \"@\" {}\nimport {\n  for_each = var.all\n  to       = t.@[each.key]\n}\n";
    let files = [("main.tf", main), ("a.tfquery.hcl", "locals { id = t.@.id }\n")];
    assert_eq!(assert_renames(&files, ["x", "y"], "t.x", "t.y"), ["t.x -> t.y"]);
    assert_eq!(refused_at("resource \"t\" \"x\" {}\nlater { of = t.x }\n", "t.x", "t.y"), 2);
}

#[test]
fn the_key_of_a_set_leaves_its_value_behind() {
    let code = "resource \"t\" \"a\" {\n  for_each = toset([\"a\", \"b\"])\n\n  name = \"db-${each.key}\"\n}\n";
    let after = renamed(&Files::main(code), "t.a[\"a\"]", "t.a[\"z\"]").unwrap();
    let map = "{\n    z = \"a\"\n    b = \"b\"\n  }";
    let expected = code.replace("toset([\"a\", \"b\"])", map).replace("each.key", "each.value");
    assert_eq!((after.text("main.tf"), after.moved().len()), (&*expected, 1));
}

#[test]
fn a_key_of_a_set_in_a_local_keeps_its_value_unless_others_read_the_local() {
    let request = || Request::new("t.a[\"x\"]", "t.a[\"y\"]").unwrap();
    for (local, for_each) in [("[\"x\"]", "toset(local.names)"), ("toset([\"x\"])", "local.names")]
    {
        let code = format!(
            "locals {{\n  names = {local}\n}}\nresource \"t\" \"a\" {{\n  for_each = {for_each}\n  name = each.key\n}}\n"
        );
        let after = Files::main(&code).applied(request()).unwrap();
        let parts = ["y = \"x\"", "for_each = local.names\n", "= each.value"];
        assert!(parts.iter().all(|part| after.text("main.tf").contains(part)), "{after}");
        let shared = code + "output \"o\" {\n  value = local.names\n}\n";
        assert!(Files::main(&shared).applied(request()).is_err());
    }
}
