use super::*;
use crate::diagnostic::Reason;
use crate::refactor::testing::Files;

/// The root module with `module.m` inlined. `call` and `rest` are the root's code.
fn inlined(call: &str, rest: &str, module: &str) -> Result<Files, Refusal> {
    let main = format!("module \"m\" {{\n  source = \"./m\"\n{call}\n}}\n\n{rest}");
    let files = Files::new(&[("main.tf", &main), ("m/main.tf", module)]);
    files.after(|project| {
        inline(project, &"module.m".parse().unwrap(), &[Baseline::of_defaults(project.config())])
    })
}

#[track_caller]
fn assert_has(files: &Files, wanted: &str) {
    assert!(files.text("main.tf").contains(wanted), "no {wanted} in\n{files}");
}

#[test]
fn a_value_keeps_its_meaning_where_it_is_put() {
    let module = r#"variable "a" {}
variable "b" {}
variable "c" {}
variable "d" {}
resource "t" "r" { x = [var.a * 3, var.b[0], "${var.c}-db", [for t in [1] : var.d]] }
"#;
    let after =
        inlined("a = var.n + 1\nb = t.s[*].id\nc = \"shop\"\nd = t.s[0]", "", module).unwrap();
    assert_has(
        &after,
        r#"[(var.n + 1) * 3, (t.s[*].id)[0], "shop-db", [for t in [1] : local.m_d]]"#,
    );
}

#[test]
fn a_conversion_that_the_provider_makes_anyway_is_left_to_it() {
    let module = r#"variable "tags" { type = map(string) }
resource "aws_vpc" "this" { tags = merge(var.tags, { a = 1 }) }
"#;
    assert_has(&inlined("tags = local.tags", "", module).unwrap(), "merge(local.tags, { a = 1 })");
}

#[test]
fn blocks_keep_the_providers_that_the_call_passed() {
    let module = r#"terraform {
  required_providers {
    aws = { source = "hashicorp/aws", configuration_aliases = [aws.peer] }
  }
}

resource "aws_vpc" "near" {}

resource "aws_vpc" "far" {
  provider = aws.peer
}

module "inner" {
  source = "acme/inner/aws"
}
"#;
    let after = inlined("providers = { aws = aws.west, aws.peer = aws }", "", module).unwrap();
    assert_has(&after, "\"near\" {\n  provider = aws.west\n}");
    assert_has(&after, "\"far\" {\n}");
    assert_has(&after, "providers = {\n    aws = aws.west\n  }");
    assert!(after.text("versions.tf").contains("aws = {\n      source = \"hashicorp/aws\"\n    }"));
}

#[test]
fn imports_and_removals_follow() {
    let import = "import {\n  to = module.m[\"a\"].t.r\n  id = 1\n}\n";
    let module = "resource \"t\" \"r\" {}\n\nremoved {\n  from = t.old\n}\n";
    let after = inlined("for_each = toset([\"a\"])", import, module).unwrap();
    assert_has(&after, "to = t.r[\"a\"]");
    assert_has(&after, "from = module.m.t.old");
    assert_eq!(after.moved(), [r#"module.m["a"].t.r -> t.r["a"]"#]);
}

#[test]
fn a_name_that_an_older_block_left_is_not_used_again() {
    let older = "moved {\n  from = t.r\n  to   = t.s\n}\n";
    let after = inlined("", older, "resource \"t\" \"r\" {}\n").unwrap();
    assert_eq!(after.moved(), ["t.r -> t.s", "module.m.t.r -> t.m_r"]);
}

#[test]
fn what_would_be_lost_is_refused() {
    let resource = "resource \"t\" \"r\" {}\n";
    for (call, module) in [
        ("", "output \"o\" {\nvalue = 1\nprecondition { condition = t.r.ok }\n}"),
        ("", "provider \"t\" { region = 1 }"),
        ("count = 2", "check \"c\" {}"),
        ("v = t.s.id", "variable \"v\" {\nvalidation { condition = var.v }\n}"),
        ("", "variable \"v\" {}\nlocals { l = var.v }"),
    ] {
        assert!(inlined(call, "", &format!("{resource}{module}\n")).is_err(), "{module}");
    }
}

#[track_caller]
fn assert_lacks(files: &Files, unwanted: &str) {
    assert!(!files.text("main.tf").contains(unwanted), "{unwanted} in\n{files}");
}

#[track_caller]
fn reason(call: &str, rest: &str, module: &str) -> Reason {
    inlined(call, rest, module).unwrap_err().0[0].reason.unwrap()
}

const CONSTANTS: &str = r#"variable "on" { default = true }
variable "off" { default = false }
variable "none" {
  type    = string
  default = null
}
variable "empty" {
  type    = map(string)
  default = {}
}
variable "list" { default = ["a"] }
variable "open" {}
resource "t" "dead" { count = var.off ? 1 : 0 }
"#;

#[test]
fn constants_are_folded() {
    for (code, wanted) in [
        ("var.on ? var.open : t.dead[0].id", "var.x"),
        ("length(var.list) + 1", "2"),
        ("var.on && !var.off && var.open", "var.x"),
        ("try(t.dead[0].id, var.empty[var.open], var.open)", "var.x"),
        ("merge(var.empty, { a = var.open })", "{ a = var.x }"),
        ("concat(t.dead[*].id, [var.open])", "[var.x]"),
        ("coalesce(var.none, \"a-${var.open}\")", "\"a-${var.x}\""),
        ("lookup(var.empty, var.open, 5)", "5"),
        ("[for v in var.open : upper(v) if var.on]", "[for v in var.x : upper(v)]"),
        ("[for v in var.open : v if var.off]", "[]"),
        ("\"${var.on}-${var.open}\"", "\"true-${var.x}\""),
        ("[for var in var.open : var.on]", "[for var in var.x : var.on]"),
        ("var.on ? var.open : sensitive(1)", "sensitive(var.x)"),
        ("var.off && fileexists(\"${path.module}/a\")", "false"),
        ("compact([var.none, var.open])", "compact([var.x])"),
        ("60 * 60 + var.open", "60 * 60 + var.x"),
    ] {
        let module = format!("{CONSTANTS}resource \"t\" \"r\" {{\n  x = {code}\n}}\n");
        let after = inlined("open = var.x", "", &module).unwrap();
        assert_has(&after, &format!("x = {wanted}\n"));
        assert_lacks(&after, "dead");
    }
}

#[test]
fn the_arm_that_is_not_taken_still_converts_the_other() {
    let input = |code| {
        let module = format!("{CONSTANTS}resource \"terraform_data\" \"r\" {{ input = {code} }}\n");
        inlined("open = var.x", "", &module).unwrap()
    };
    assert_has(&input("var.on ? var.open : \"\""), "input = tostring(var.x)");
    assert_has(&input("var.on ? var.open : { a = 1 }"), "input = local.m_on ? var.x : { a = 1 }");
    let after = input("[var.none, var.empty]");
    assert_has(&after, "[tostring(null), var.m_empty]");
    assert!(after.text("variables.tf").contains("type    = map(string)\n  default = {}"));
}

#[test]
fn what_has_no_effect_in_this_call_goes() {
    let code = r#"##########
# Logging
##########

resource "t" "log" {
  for_each = var.empty
  name     = local.only_for_logs
}

locals {
  only_for_logs = upper(var.open)
}

##########
# Server
##########

resource "t" "r" {
  count = var.on && length(var.list) > 0 ? 1 : 0

  name = var.open
  key  = var.none

  dynamic "never" {
    for_each = var.empty
    content {}
  }

  dynamic "once" {
    for_each = var.on ? [1] : []

    content {
      size = 1
    }
  }

  depends_on = [t.dead, t.log]
}
"#;
    let after =
        inlined("open = var.x", "", &format!("# Copyright us\n\n{CONSTANTS}\n{code}")).unwrap();
    let wanted = "# Copyright us\n\n##########\n# Server\n##########\n\nresource \"t\" \"r\" {\n  \
                  name = var.x\n\n  once {\n    size = 1\n  }\n}";
    assert_eq!(after.text("main.tf").trim_end(), wanted);
    assert_eq!(after.moved(), ["module.m.t.r[0] -> t.r"]);
}

#[test]
fn a_constant_that_would_fail_in_a_block_that_may_be_off_stays_a_variable() {
    let module =
        format!("{CONSTANTS}resource \"t\" \"r\" {{\ncount = var.open\nx = upper(var.none)\n}}\n");
    assert_has(&inlined("open = var.x", "", &module).unwrap(), "upper(var.m_none)");
    let rest = "locals { none = null }";
    assert_eq!(reason("open = var.x\nnone = local.none", rest, &module), Reason::InvalidResult);
}

#[test]
fn an_argument_is_evaluated_exactly_when_it_was() {
    let module = |code| {
        format!("variable \"v\" {{}}\nlocals {{ l = 1 }}\nresource \"t\" \"r\" {{\n{code}\n}}\n")
    };
    for code in ["x = try(var.v, 1)", "x = t.r.ok ? var.v : 1", "count = 0\nx = var.v"] {
        let after = inlined(
            "v = var.all[var.key]",
            "",
            &module(code).replace("t.r.ok", "terraform.workspace"),
        )
        .unwrap();
        assert_has(&after, "m_v = var.all[var.key]");
    }
    let after = inlined("count = var.n\nv = t.s[0].id", "", &module("x = try(var.v, 1)")).unwrap();
    assert_has(&after, "m_v = [for m_index in range(var.n) : t.s[0].id]");
}

#[test]
fn order_that_folding_would_lose_is_written_out() {
    let module = format!(
        "{CONSTANTS}resource \"t\" \"first\" {{}}\nresource \"t\" \"r\" {{ x = var.on ? 1 : t.first.id }}\n"
    );
    assert_has(&inlined("open = 1", "", &module).unwrap(), "depends_on = [t.first]");
    let rest = "resource \"t\" \"first\" {}\nresource \"t\" \"last\" { x = module.m.o }";
    let after = inlined("depends_on = [t.first]", rest, "output \"o\" { value = 1 }").unwrap();
    assert_has(&after, "depends_on = [t.first]");
}

#[test]
fn a_read_waits_for_what_it_did() {
    let module = "resource \"t\" \"r\" {}\noutput \"o\" { value = t.r.id }\n";
    let rest =
        "data \"t\" \"a\" { x = module.m.o }\ndata \"t\" \"b\" { depends_on = [module.m] }\n";
    let after = inlined("", rest, module).unwrap();
    assert_has(&after, "x = local.m_o");
    assert_has(&after, "depends_on = [local.m_ready]");
    let module = "resource \"t\" \"r\" {}\ndata \"t\" \"d\" { x = t.r.id }\n";
    assert_eq!(reason("for_each = var.all", "", module), Reason::ReadTiming);
}

#[test]
fn the_switch_of_a_call_goes_to_each_block() {
    let module = "resource \"t\" \"a\" {}\nresource \"t\" \"b\" { count = 2 }\nlocals { id = t.a.id }\n\
                  output \"o\" { value = local.id }\n";
    let rest = "output \"o\" { value = try(module.m.o, 0) }";
    let after = inlined("lifecycle { enabled = var.on }", rest, module).unwrap();
    for wanted in [
        "enabled = var.on",
        "count = var.on ? 2 : 0",
        "id = var.on ? t.a.id : null",
        "try(local.m.o, 0)",
    ] {
        assert_has(&after, wanted);
    }
    let module = "resource \"t\" \"a\" {\nlifecycle { enabled = false }\n}\n";
    assert_eq!(reason("count = 2", "", module), Reason::NoEquivalent);
}

#[test]
fn the_type_of_an_output_still_applies() {
    let module =
        "resource \"t\" \"r\" {}\noutput \"o\" {\ntype = set(string)\nvalue = [\"b\", t.r.id]\n}\n";
    let after = inlined("", "output \"o\" { value = module.m.o }", module).unwrap();
    assert_has(&after, "toset([\"b\", ");
}

#[test]
fn actions_and_imports_follow_their_blocks() {
    let module = "action \"a\" \"x\" {}\nresource \"t\" \"r\" {\nlifecycle {\naction_trigger { actions = [action.a.x] }\n}\n}\n";
    let import = "import {\nto = t.r\nid = 1\n}\n";
    let after =
        inlined("", "action \"a\" \"x\" {}\nresource \"t\" \"r\" {}", &format!("{module}{import}"))
            .unwrap();
    assert_has(&after, "[action.a.m_x]");
    assert_has(&after, "to = t.m_r");
    assert_has(&inlined("for_each = var.all", "", module).unwrap(), "[action.a.x[each.key]]");
    assert_eq!(reason("count = 1", "", &format!("{module}{import}")), Reason::NoEquivalent);
}

#[test]
fn what_the_model_does_not_know_is_refused() {
    for (call, rest, module) in [
        ("later = 1", "", ""),
        ("lifecycle { later = 1 }", "", ""),
        ("", "", "later \"x\" {}"),
        ("", "", "variable \"v\" { later = 1 }"),
        ("", "", "output \"o\" { later = 1 }"),
        ("", "", "resource \"t\" \"r\" {\nlifecycle { later = 1 }\n}"),
        ("", "later { x = module.m.o }", "output \"o\" { value = 1 }"),
    ] {
        assert_eq!(
            reason(call, rest, &format!("{module}\n")),
            Reason::UnknownSyntax,
            "{call}{module}"
        );
    }
}

#[test]
fn a_conversion_that_nobody_could_read_names_its_variable() {
    let module = "variable \"rules\" { type = list(object({ port = optional(number, 80) })) }\n\
                  resource \"terraform_data\" \"r\" { input = var.rules }\n";
    let Refusal(reasons) = inlined("rules = var.any", "", module).unwrap_err();
    assert!(
        reasons[0].reason == Some(Reason::HardToRead) && reasons[0].message.contains("var.rules")
    );
}

#[test]
fn a_switch_that_is_on_for_the_call_leaves_no_count() {
    let module = r#"variable "create" { default = true }
resource "t" "a" {
  count = var.create ? 1 : 0
}
resource "t" "b" {
  count = var.create ? 1 : 0
  x     = [t.a[count.index].id, t.a[*].id, one(t.a[*].id)]
}
resource "t" "c" {
  count = var.create ? 1 : 0
  x     = "c-${count.index}"
}
"#;
    let once = inlined("", "", module).unwrap();
    assert_has(&once, "x = [t.a.id, [t.a.id], t.a.id]");
    assert_eq!(once.text("main.tf").matches("count = 1").count(), 1, "{once}");
    let repeated = inlined("for_each = { k = 1 }", "", module).unwrap();
    assert_has(&repeated, "x = [t.a[each.key].id, [t.a[each.key].id], t.a[each.key].id]");
}

#[test]
fn an_inner_call_is_not_given_its_own_defaults() {
    let variables = |size: u8| {
        let variable = |(name, default)| {
            format!("variable \"{name}\" {{\n  type = number\n  default = {default}\n}}\n")
        };
        [("same", 1), ("given", 1), ("other", size)].map(variable).concat()
    };
    let call = "module \"db\" {\n  source = \"../db\"\n\n  same  = var.same\n  given = var.given\n  other = var.other\n}\n";
    let main = "module \"m\" {\n  source = \"./m\"\n  given  = 1\n}\n";
    let files =
        [("main.tf", main), ("m/main.tf", &(variables(2) + call)), ("db/main.tf", &variables(3))];
    let after = Files::new(&files).applied(Request("module.m".parse().unwrap())).unwrap();
    assert_has(&after, "\"./db\"\n\n  given = 1\n  other = 2\n}");
}

#[test]
fn elements_that_may_differ_in_type_are_never_unified_before_they_are_converted() {
    for (declared, empty, wanted) in [
        ("list", "[]", "[for item in var.any : tostring(item)]"),
        ("set", "[]", "toset([for item in var.any : tostring(item)])"),
        ("map", "{}", "key => tostring(item)"),
    ] {
        let module = format!(
            "variable \"a\" {{\n  type = {declared}(string)\n  default = {empty}\n  nullable = false\n}}\n\
             resource \"aws_x\" \"r\" {{ x = var.a }}\n"
        );
        assert_has(&inlined("a = var.any", "variable \"any\" {}", &module).unwrap(), wanted);
    }
}
