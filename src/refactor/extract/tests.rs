use super::*;
use crate::refactor::testing::Files;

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
