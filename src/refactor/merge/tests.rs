use super::{Request, merge};
use crate::refactor::Refusal;
use crate::refactor::testing::Files;

fn merged(files: &Files, members: &[&str], into: &str) -> Result<Files, Refusal> {
    let members = members.iter().map(|member| member.parse().unwrap()).collect();
    files.after(|project| merge(project, &Request { members, into: into.parse().unwrap() }))
}

/// `t.a` and `t.b` with these bodies, in which `; ` is a line break.
fn pair(a: &str, b: &str) -> Result<Files, Refusal> {
    let text = format!("resource \"t\" \"a\" {{; {a}; }}; resource \"t\" \"b\" {{; {b}; }}; ");
    merged(&Files::main(&text.replace("; ", "\n")), &["t.a", "t.b"], "t.all")
}

#[test]
fn only_what_differs_goes_into_the_map() {
    let main = r#"# Faces the internet.
resource "t" "api" {
  name = "${var.env}-api"
  # Shared by all.
  zone = var.zone
  size = 2 # enough so far

  tags = merge(var.tags, {
    # Who pays.
    CostCentre = "sales" # since March
    Size       = "small"
    Team       = "web"
  })
  depends_on = [u.net]
}

resource "u" "net" {}

# Drains the queue.
resource "t" "worker" {
  name = "${var.env}-worker"
  # Shared by all.
  zone = var.zone # never another
  # Resizes images.
  size = 8
  script = <<-EOT
    run
  EOT

  tags = merge(var.tags, {
    Team = "web"
    # Who pays.
    CostCentre = "media"
    Size       = "large"
  })
  depends_on = [u.disk]
}

output "ids" {
  value      = "${t.api.id} ${t.worker[*].id[0]}"
  depends_on = [t.api]
}
"#;
    let json = r#"{"locals": {"id": "${t.api.id}"}}"#;
    let files = Files::new(&[("main.tf", main), ("more.tf.json", json)]);
    merged(&files, &["t.api", "t.worker"], "t.app").unwrap().assert_snapshot("merge_arguments");
}

#[test]
fn nested_blocks_that_differ_in_number_become_dynamic() {
    let a = "disk {; size = 1; kind = \"ssd\"; }
        # Plain.
        rule {; port = 80; cidr = var.all; }
        rule {; port = 443; cidr = var.all; log {; to = \"x\"; }; }
        path {; at = path.module; }
        dynamic \"env\" {; for_each = var.env; content {; name = env.key; }; }";
    let b = "disk {; size = 2; kind = \"ssd\"; }; rule {; port = 22; cidr = var.all; }";
    pair(a, b).unwrap().assert_snapshot("merge_nested_blocks");
}

#[test]
fn a_call_that_leaves_an_input_out_keeps_its_default() {
    let main = r#"module "eu" {
  source = "./m"
  region = "eu"
  size   = 9
  label  = "main"
}

module "us_east" {
  source = "./m/"
  region = "us"
}
"#;
    let inputs = "variable \"region\" {}
        variable \"size\" { default = 3 }
        variable \"label\" {\ndefault = \"x\"\nnullable = false\n}\n";
    let files = Files::new(&[("main.tf", main), ("m/main.tf", inputs)]);
    let mut after = merged(&files, &["module.eu", "module.us_east=us"], "module.site").unwrap();
    after.0.retain(|path, _| !path.starts_with("m"));
    after.assert_snapshot("merge_module_calls");
}

#[test]
fn blocks_that_differ_only_by_their_key_repeat_over_a_set() {
    let after = pair("x = \"a\"; y = \"${var.a}-a\"", "x = \"b\"; y = \"${var.a}-b\"").unwrap();
    assert!(after.text("main.tf").contains("for_each = {"), "`var.a` is no use of the key");
    let after = pair("x = \"a\"; y = \"${var.p}-a\"", "x = \"b\"; y = \"${var.p}-b\"").unwrap();
    let expected = "resource \"t\" \"all\" {\n  for_each = toset([\"a\", \"b\"])\n\n  \
                    x = each.key\n  y = \"${var.p}-${each.key}\"\n}\n";
    assert_eq!(after.text("main.tf"), expected);
    assert_eq!(after.moved(), [r#"t.a -> t.all["a"]"#, r#"t.b -> t.all["b"]"#]);
}

#[test]
fn nothing_is_taken_out_of_what_may_not_be_evaluated() {
    let after = pair("x = try({ k = var.p.q }, null)", "x = try({ k = var.p.r }, null)").unwrap();
    assert!(after.text("main.tf").contains("x = each.value.x"), "{after}");
}

#[test]
fn settings_may_be_spelled_in_another_order() {
    let a = "provider = t; lifecycle {; ignore_changes = [x, y]; prevent_destroy = true; }";
    let after = pair(a, "lifecycle {; prevent_destroy = true; ignore_changes = [y, x]; }").unwrap();
    assert!(!after.text("main.tf").contains("each.value"), "{after}");
}

#[test]
fn what_cannot_vary_by_key_is_refused() {
    let provisioner = |body: &str| format!("provisioner \"p\" {{; {body}; }}");
    let dynamic = |value: &str| {
        format!("dynamic \"d\" {{; for_each = var.d; content {{; x = {value}; }}; }}")
    };
    for (a, b) in [
        ("lifecycle {; prevent_destroy = true; }", ""),
        ("lifecycle {; ignore_changes = [x]; }", "lifecycle {; ignore_changes = [x, y]; }"),
        ("provider = t.west", ""),
        ("count = 1", "count = 1"),
        ("", "x = t.a.id"),
        ("x = local.far; }; locals {; far = u.c.id; }; resource \"u\" \"c\" {; x = t.b.id", ""),
        ("x = []", "x {}"),
        (&provisioner("x = 1"), ""),
        (&provisioner("x = self.a"), &provisioner("x = self.b")),
        (&provisioner("when = destroy; x = 1"), &provisioner("when = destroy; x = 2")),
        (&provisioner("on_failure = continue"), &provisioner("")),
        (&dynamic("d.key"), &dynamic("d.value")),
        ("lifecycle {; enabled = var.on; }", "lifecycle {; enabled = var.on; }"),
        ("lifecycle {; later = true; }", "lifecycle {; later = true; }"),
        ("x = ephemeral.e.a.id", "x = ephemeral.e.b.id"),
        ("name = 1; a = 1; b = 1; c = 1; d = 1", "name = 2"),
        ("}; data \"d\" \"reader\" {; id = t.a.id", ""),
        (
            &format!("connection {{; host = 1; }}; {}", provisioner("when = destroy")),
            &format!("connection {{; host = 2; }}; {}", provisioner("when = destroy")),
        ),
    ] {
        assert!(pair(a, b).is_err(), "{a} | {b}");
    }
}

#[test]
fn a_request_that_names_no_siblings_is_refused() {
    let main = "resource \"t\" \"a\" {}\nresource \"t\" \"b\" {}\nresource \"u\" \"c\" {}
        module \"m\" { source = \"x/y/z\" }\nmodule \"n\" { source = \"x/y/w\" }
        module \"o\" {\nsource = \"x/y/z\"\ninput = 1\n}\n";
    let files = Files::main(main);
    for (members, into) in [
        (&["t.a", "u.c"][..], "t.all"),
        (&["t.a", "t.a=k"], "t.all"),
        (&["t.a", "t.b=a"], "t.all"),
        (&["t.a"], "t.b"),
        (&["t.a"], "t.all[0]"),
        (&["t.a", "t.z"], "t.all"),
        (&["module.m", "module.n"], "module.all"),
        (&["module.m", "module.o"], "module.all"),
    ] {
        assert!(merged(&files, members, into).is_err(), "{members:?}");
    }
    assert_eq!(merged(&files, &["t.a", "t.b"], "t.a").unwrap().moved()[0], r#"t.a -> t.a["a"]"#);
}
