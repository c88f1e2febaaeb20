use super::*;
use crate::refactor::Baseline;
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
    let after = inlined("a = 1 + 1\nb = t.s[*].id\nc = \"shop\"\nd = t.s[0]", "", module).unwrap();
    assert_has(&after, r#"[(1 + 1) * 3, (t.s[*].id)[0], "shop-db", [for t in [1] : local.m_d]]"#);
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
