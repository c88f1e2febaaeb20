use super::*;
use crate::refactor::testing::Files;
use crate::semantic::{EngineFacts, Schemas};

fn extracted(files: &Files, blocks: &[&str]) -> Result<Files, Refusal> {
    let blocks = blocks.iter().map(|block| block.parse().unwrap()).collect();
    let request = Request { blocks, into: "module.m".parse().unwrap(), source: None };
    files.after(|project| extract(project, &request))
}

fn relocated(files: &Files, from: &str, to: &str) -> Result<Files, Refusal> {
    let pair = (from.parse().unwrap(), to.parse().unwrap());
    files.after(|project| relocate(project, &[pair]))
}

#[track_caller]
fn assert_has(files: &Files, path: &str, wanted: &str) {
    assert!(files.text(path).contains(wanted), "no {wanted} in {path} of\n{files}");
}

const PROVIDERS: &str = r#"terraform {
  required_version = ">= 1.5"

  required_providers {
    aws  = { source = "hashicorp/aws", version = "~> 6.0" }
    time = { source = "hashicorp/time" }
  }
}

resource "aws_vpc" "home" {
  tags = { year = provider::time::rfc3339_parse("2020-01-01T00:00:00Z").year }
}

resource "aws_vpc" "far" {
  provider = aws.west

  cidr_block = "10.1.0.0/16"
}
"#;

#[test]
fn the_only_alias_becomes_the_default_configuration() {
    let after = extracted(&Files::main(PROVIDERS), &["aws_vpc.far"]).unwrap();
    assert_has(&after, "main.tf", "providers = {\n    aws = aws.west\n  }");
    assert_has(&after, "modules/m/main.tf", "\"far\" {\n  cidr_block");
    assert_has(&after, "modules/m/versions.tf", "version = \"~> 6.0\"");
    assert_has(&after, "modules/m/versions.tf", "required_version = \">= 1.5\"");
}

#[test]
fn an_alias_beside_the_default_is_declared_and_passed() {
    let after = extracted(&Files::main(PROVIDERS), &["aws_vpc.home", "aws_vpc.far"]).unwrap();
    assert_has(&after, "main.tf", "aws      = aws\n    aws.west = aws.west\n");
    assert_has(&after, "modules/m/main.tf", "provider = aws.west");
    assert_has(&after, "modules/m/versions.tf", "configuration_aliases = [aws.west]");
    assert_has(&after, "modules/m/versions.tf", "hashicorp/time");
}

#[test]
fn a_block_keeps_its_provider_in_a_module_whose_default_is_another() {
    let far = extracted(&Files::main(PROVIDERS), &["aws_vpc.far"]).unwrap();
    let both = extracted(&far, &["aws_vpc.home"]).unwrap();
    assert_has(&both, "main.tf", "aws         = aws.west\n    aws.default = aws\n");
    assert_has(&both, "modules/m/main.tf", "\"home\" {\n  provider = aws.default\n");
    assert_has(&both, "modules/m/versions.tf", "configuration_aliases = [aws.default]");

    let back = relocated(&both, "module.m.aws_vpc.far", "aws_vpc.far").unwrap();
    assert_has(&back, "main.tf", "\"far\" {\n  provider = aws.west\n");
}

#[test]
fn only_what_is_sure_to_be_sensitive_or_ephemeral_is_marked() {
    let files = Files::main(
        r#"ephemeral "random_password" "once" {}
resource "random_password" "db" { length = ephemeral.random_password.once.length }
resource "t" "user" { a = [random_password.db.result, random_password.db.length] }
"#,
    );
    let after = extracted(&files, &["random_password.db"]).unwrap();
    assert_has(&after, "modules/m/outputs.tf", "db.result\n  sensitive   = true\n}");
    assert_has(&after, "modules/m/outputs.tf", "db.length\n}");
    assert_has(&after, "modules/m/variables.tf", "ephemeral   = true");
}

#[test]
fn line_ends_and_other_bytes_stay() {
    let stays = "resource \"t\" \"b\" {\r\n\tx=1\r\n}\r\n";
    let files = Files::main(&format!("{stays}\r\n# Goes.\r\nresource \"t\" \"a\" {{\r\n}}\r\n"));
    let after = extracted(&files, &["t.a"]).unwrap();
    let call = "module \"m\" {\r\n  source = \"./modules/m\"\r\n}\r\n";
    assert_eq!(after.text("main.tf"), format!("{stays}\r\n{call}"));
    assert_eq!(after.text("modules/m/main.tf"), "# Goes.\r\nresource \"t\" \"a\" {\r\n}\r\n");
}

#[test]
fn what_a_module_cannot_express_is_refused() {
    let a = "resource \"t\" \"a\" {}\n";
    let call = |name, more| format!("module \"{name}\" {{\nsource = \"./m\"\n{more}\n}}\n");
    for (rest, block) in [
        ("resource \"t\" \"b\" {\nlifecycle { replace_triggered_by = [t.a] }\n}", "t.a"),
        ("resource \"t\" \"b\" { provider = t.each[\"x\"] }", "t.b"),
        ("output \"o\" { value = [for module in [1] : t.a.id] }", "t.a"),
        ("check \"c\" {\ndata \"t\" \"d\" {}\n}", "data.t.d"),
        ("", "t.a[0]"),
        ("", "t.missing"),
        (&*call("m", "count = 2"), "t.a"),
        (&*(call("m", "") + &call("n", "")), "t.a"),
        (&*call("m", ""), "module.m"),
        (&*(call("m", "") + "resource \"t\" \"taken\" {}"), "t.taken"),
    ] {
        let main = format!("{a}{rest}\n");
        let files =
            Files::new(&[("main.tf", &main), ("m/main.tf", "resource \"t\" \"taken\" {}\n")]);
        assert!(extracted(&files, &[block]).is_err(), "{rest}");
    }
    let json = Files::new(&[("main.tf.json", r#"{"resource": {"t": {"a": {}}}}"#)]);
    assert!(extracted(&json, &["t.a"]).is_err());
}

#[track_caller]
fn reason(main: &str, blocks: &[&str]) -> Reason {
    extracted(&Files::main(main), blocks).unwrap_err().0[0].reason.unwrap()
}

#[test]
fn a_new_module_has_the_licence_and_no_empty_file() {
    let main = "# Copyright us\nresource \"t\" \"db_a\" {}\nresource \"t\" \"db_b\" {}\n\
                terraform {\n  provider_meta \"t\" {}\n}\n";
    let after = extracted(&Files::main(main), &["t.db_*"]).unwrap();
    assert_eq!(after.moved(), ["t.db_a -> module.m.t.db_a", "t.db_b -> module.m.t.db_b"]);
    let paths = ["main.tf", "modules/m/main.tf", "modules/m/versions.tf"];
    assert!(paths.iter().all(|path| after.text(path).starts_with("# Copyright us\n")), "{after}");
    assert_has(&after, "modules/m/versions.tf", "provider_meta");
    assert_eq!(after.0.len(), paths.len() + 1);
}

#[test]
fn a_variable_gets_the_type_that_loses_nothing() {
    let main = r#"locals {
  tags  = { a = "x" }
  mixed = { a = "x", b = 1 }
}
resource "t" "other" { x = [local.tags, local.mixed] }
module "far" { source = "a/b/c" }
resource "t" "r" {
  tags  = local.tags
  mixed = local.mixed
  ports = t.other.ports
  zone  = module.far.zone
}
"#;
    let schema = r#"{"provider_schemas": {"t": {"resource_schemas": {"t": {"block": {"attributes":
        {"ports": {"type": ["set", "number"]}, "zone": {"type": "string"}}}}}}}}"#;
    let facts =
        EngineFacts { schemas: Schemas::read(schema.as_bytes()).unwrap(), has_convert: false };
    let request = Request {
        blocks: vec!["t.r".parse().unwrap()],
        into: "module.m".parse().unwrap(),
        source: None,
    };
    let files = Files::main(main);
    let after = files.after(|_| extract(&files.project().with_facts(facts), &request)).unwrap();
    let types = after
        .text("modules/m/variables.tf")
        .lines()
        .filter_map(|line| line.strip_prefix("  type        = "));
    assert_eq!(types.collect::<Vec<_>>(), ["map(string)", "any", "set(number)", "string"]);
    assert_has(&after, "modules/m/variables.tf", "The tags of t.r.");
}

#[test]
fn a_missing_instance_is_null_only_where_nothing_reads_it() {
    let main = |count| {
        format!(
            "resource \"t\" \"a\" {{ count = var.on ? 1 : 0 }}\nresource \"t\" \"b\" {{\ncount = {count}\nx = t.a[0].id\n}}\n"
        )
    };
    let guarded = extracted(&Files::main(&main("var.on && var.more ? 1 : 0")), &["t.b"]).unwrap();
    assert_has(&guarded, "main.tf", "one(t.a[*].id)");
    let unguarded = extracted(&Files::main(&main("var.more ? 1 : 0")), &["t.b"]).unwrap();
    assert_has(&unguarded, "modules/m/main.tf", "_ids[0]");
}

#[test]
fn a_read_is_neither_earlier_nor_later() {
    let main = "resource \"t\" \"up\" {}\nresource \"t\" \"a\" { x = t.up.id }\ndata \"t\" \"d\" { x = t.a.id }\n";
    assert_has(
        &extracted(&Files::main(main), &["data.t.d"]).unwrap(),
        "main.tf",
        "depends_on = [t.a]",
    );
    assert_eq!(reason(main, &["t.a"]), Reason::ReadTiming);
    assert!(extracted(&Files::main(main), &["t.a", "data.t.d"]).is_ok());
    let computed = main.replace("data \"t\"", "data \"aws_iam_policy_document\"");
    assert!(extracted(&Files::main(&computed), &["t.a"]).is_ok());
}

#[test]
fn a_call_that_would_wait_for_itself_is_refused() {
    let main = "resource \"t\" \"a\" {}\nresource \"t\" \"b\" { x = t.a.id }\n\
                module \"m\" {\nsource = \"./m\"\ndepends_on = [t.b]\n}\n";
    let files = Files::new(&[("main.tf", main), ("m/main.tf", "resource \"t\" \"c\" {}\n")]);
    assert_eq!(extracted(&files, &["t.a"]).unwrap_err().0[0].reason, Some(Reason::Cycle));
}

#[test]
fn an_action_goes_with_the_resources_that_trigger_it() {
    let resource = |name| {
        format!(
            "resource \"t\" \"{name}\" {{\nlifecycle {{\naction_trigger {{ actions = [action.a.x] }}\n}}\n}}\n"
        )
    };
    let main = format!("action \"a\" \"x\" {{}}\n{}", resource("a"));
    assert_has(
        &extracted(&Files::main(&main), &["t.a"]).unwrap(),
        "modules/m/main.tf",
        "action \"a\"",
    );
    assert_eq!(reason(&(main + &resource("b")), &["t.a"]), Reason::NoEquivalent);
}

#[test]
fn queries_and_imports_keep_what_they_name() {
    let main = "locals { l = 1 }\nresource \"t\" \"a\" { x = local.l }\n\
                import {\nfor_each = var.all\nto = t.a[each.key]\n}\n";
    let files =
        Files::new(&[("main.tf", main), ("a.tfquery.hcl", "locals { q = [local.l, t.a.id] }\n")]);
    let after = extracted(&files, &["t.a"]).unwrap();
    assert_has(&after, "a.tfquery.hcl", "[local.l, module.m.");
    assert_has(&after, "main.tf", "locals { l = 1 }");
    assert_has(&after, "main.tf", "module.m.t.a[each.key]");
}

#[test]
fn what_the_model_does_not_know_does_not_cross() {
    for main in [
        "resource \"t\" \"a\" {\nlifecycle { later = 1 }\n}\n",
        "resource \"t\" \"a\" { x = var.v }\nvariable \"v\" { later = 1 }\n",
        "resource \"t\" \"a\" {}\nlater { x = t.a.id }\n",
    ] {
        assert_eq!(reason(main, &["t.a"]), Reason::UnknownSyntax, "{main}");
    }
    let main = "locals { l = { a = 1, b = ephemeral.e.e.id } }\nresource \"t\" \"a\" { x = local.l.a }\n\
                output \"o\" { value = local.l.a }\n";
    assert_eq!(reason(main, &["t.a"]), Reason::NoEquivalent);
}
