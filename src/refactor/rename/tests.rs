use super::Request;
use crate::diagnostic::Reason;
use crate::refactor::Refusal;
use crate::refactor::testing::Files;
use crate::syntax::layout;

const BACKEND: &str = "terraform {\n  backend \"s3\" {}\n}\n";

fn renamed(files: &Files, from: &str, to: &str) -> Result<Files, Refusal> {
    files.applied(Request::new(from, to).unwrap().unwrap())
}

/// In the files, `OLD` is where the name has to change, and `old` where it must not.
#[track_caller]
fn assert_follows(definition: &str, files: &[(&str, &str)]) {
    let with = |name: &str| {
        let texts = files.iter().map(|(path, text)| (path.into(), text.replace("OLD", name)));
        Files(texts.collect())
    };
    let [from, to] = ["old", "new"].map(|name| format!("{definition}.{name}"));
    let after = renamed(&with("old"), &from, &to).unwrap();
    assert_eq!(after, with("new"));
    assert_eq!(renamed(&after, &to, &from).unwrap(), with("old"));
}

#[track_caller]
fn assert_refused(definition: &str, files: &[(&str, &str)], reason: Reason, file: &str) {
    let [from, to] = ["old", "new"].map(|name| format!("{definition}.{name}"));
    let Refusal(reasons) = renamed(&Files::new(files), &from, &to).unwrap_err();
    assert_eq!(reasons[0].reason, Some(reason), "{reasons:?}");
    assert_eq!(reasons[0].location.as_ref().map_or("", |place| &place.file), file);
}

fn call(arguments: &str) -> String {
    format!("module \"db\" {{\n  source = \"./db\"\n{arguments}}}\n")
}

#[test]
fn only_the_last_word_may_differ() {
    for (from, to) in
        [("var.a", "local.a"), ("var.a", "module.m.var.a"), ("var.a", "var.1"), ("a.b", "var.a")]
    {
        assert!(Request::new(from, to).unwrap().is_err(), "{from} {to}");
    }
    assert!(Request::new("module.var.a.b", "module.var.a.c").is_none());
}

#[test]
fn a_local_is_renamed_in_overrides_json_and_tests() {
    let test = "run \"a\" {\n  assert {\n    condition = local.OLD\n  }\n}\n";
    assert_follows(
        "local",
        &[
            (
                "main.tf",
                "locals {\n  OLD = [for old in [] : old] # old\n  a   = { old = local.OLD }\n}\n",
            ),
            ("override.tf", "locals {\r\n  OLD = \"old\"\r\n}\r\n"),
            ("b.tf.json", r#"{"output": {"old": {"value": "old ${local.OLD}"}}}"#),
            ("tests/a.tftest.hcl", test),
        ],
    );
}

#[test]
fn a_variable_is_renamed_in_every_caller_and_test() {
    let test = "variables {\n  OLD = 1\n}\nrun \"a\" {\n  expect_failures = [var.OLD]\n}\n";
    let outside = "run \"own\" {\n  variables {\n    old = 1\n  }\n}\n\
                   run \"db\" {\n  module {\n    source = \"./db\"\n  }\n  variables {\n    OLD = 1\n  }\n}\n";
    assert_follows(
        "module.db.var",
        &[
            ("main.tf", &format!("variable \"old\" {{}}\n{}", call("\n  OLD = var.old\n"))),
            ("terraform.tfvars", "old = 1\n"),
            ("a.tftest.hcl", outside),
            (
                "db/main.tf",
                "variable \"OLD\" {\n  validation {\n    condition = var.OLD > 0\n  }\n}\n",
            ),
            ("db/tests/a.tftest.hcl", test),
            (
                "db/examples/a/main.tf.json",
                r#"{"module": {"m": {"source": "../..", "OLD": "old"}}}"#,
            ),
            ("db/examples/b/main.tofu", "module \"m\" {\n  source = \"../..\"\n\n  OLD = 1\n}\n"),
            (
                "unit/terragrunt.hcl",
                "terraform {\n  source = \"../db\"\n}\nlocals {\n  old = 1\n}\ninputs = merge({}, { \"OLD\" = local.old })\n",
            ),
        ],
    );
}

#[test]
fn a_variable_of_a_root_is_renamed_in_its_files_alone() {
    let variable = "variable \"OLD\" {}\n";
    assert_follows(
        "var",
        &[
            ("main.tf", &format!("{BACKEND}{variable}")),
            ("a.auto.tfvars", "\u{feff}OLD = { old = 1 }\n"),
            ("env/prod.tfvars.json", r#"{"OLD": {"old": 1}}"#),
            ("other/main.tf", &format!("{BACKEND}variable \"old\" {{}}\n")),
            ("other/other.tfvars", "old = 1\n"),
        ],
    );
}

#[test]
fn a_variable_whose_value_would_be_lost_is_refused() {
    let root = &*format!("{BACKEND}variable \"old\" {{\n  default = 1\n}}\n");
    let named = |path, text| {
        assert_refused("var", &[("main.tf", root), (path, text)], Reason::NamedElsewhere, path);
    };
    named(".github/workflows/apply.yml", "env:\n  TF_VAR_old: 3\n");
    named("Makefile", "apply:\n\ttofu apply --var 'old=3'\n");
    named("tfmoved.toml", "[[environment]]\ndir = \".\"\nenv = { TF_VAR_old = \"3\" }\n");
    assert!(
        renamed(
            &Files::new(&[("main.tf", root), ("run.sh", "TF_VAR_older=1")]),
            "var.old",
            "var.new"
        )
        .is_ok()
    );

    let manifest = "[[environment]]\ndir = \"other\"\nvar_files = [\"../all.tfvars\"]\n";
    let shared = [
        ("main.tf", root),
        ("other/main.tf", root),
        ("all.tfvars", "old = 2\n"),
        ("tfmoved.toml", manifest),
    ];
    assert_refused("var", &shared, Reason::SharedModule, "all.tfvars");
    assert_refused(
        "var",
        &[("main.tf", root), ("a.tfvars", "new = 2\n")],
        Reason::NameTaken,
        "a.tfvars",
    );

    let unit = "terraform {\n  source = \"..\"\n}\ninputs = yamldecode(file(\"a.yml\"))\n";
    let computed = [("main.tf", root), ("unit/terragrunt.hcl", unit), ("unit/a.yml", "old: 2\n")];
    assert_refused("var", &computed, Reason::NamedElsewhere, "unit/a.yml");
}

const OUTPUT: (&str, &str) = ("db/main.tf", "output \"OLD\" {\n  value = 1\n}\n");

#[test]
fn an_output_is_followed_through_whatever_holds_it() {
    let keyed = call("\n  for_each = var.all\n");
    for reader in [
        "locals {\n  a = module.db[\"old\"].OLD.old\n}\n",
        "locals {\n  a = values(module.db)[*].OLD\n}\n",
        "locals {\n  a = { for old, db in module.db : old => db[\"OLD\"] if db.OLD != null }\n}\n",
        "locals {\n  a = [for db in module.db : [for db in var.all : db.old]]\n}\n",
        "locals {\n  a = { old = module.db }\n  b = local.a.old[var.key].OLD\n}\n",
        "locals {\n  a = lookup(try(module.db[\"a\"], {}), \"OLD\", length(module.db))\n}\n",
        "resource \"a_b\" \"c\" {\n  for_each = module.db\n\n  old = each.value.OLD\n}\n",
        "resource \"a_b\" \"c\" {\n  dynamic \"d\" {\n    for_each = module.db\n    content {\n      old = d.value.OLD\n    }\n  }\n}\n",
        "resource \"a_b\" \"c\" {\n  depends_on = [module.db]\n}\n",
    ] {
        assert_follows("module.db.output", &[("main.tf", &format!("{keyed}{reader}")), OUTPUT]);
    }
}

#[test]
fn an_output_is_followed_through_other_modules_and_tests() {
    let test = "override_module {\n  target  = module.db\n  outputs = { OLD = 1 }\n}\n\
                run \"a\" {\n  module {\n    source = \"./db\"\n  }\n  assert {\n    condition = output.OLD\n  }\n}\n\
                run \"b\" {\n  variables {\n    old = run.a.OLD\n  }\n}\n";
    assert_follows(
        "module.db.output",
        &[
            (
                "main.tf",
                &(call("\n  count = 1\n") + "output \"db\" {\n  value = one(module.db)\n}\n"),
            ),
            ("a.tftest.hcl", test),
            (
                "app/main.tf",
                "module \"m\" {\n  source = \"../\"\n}\noutput \"old\" {\n  value = module.m.db.OLD\n}\n",
            ),
            OUTPUT,
        ],
    );
}

#[test]
fn an_output_that_cannot_be_followed_is_refused() {
    let output = OUTPUT.1.replace("OLD", "old");
    for reader in [
        "locals {\n  a = module.db[var.name]\n}\n",
        "locals {\n  a = jsonencode(module.db)\n}\n",
        "locals {\n  a = (var.on ? module.db : var.other).old\n}\n",
        "resource \"a_b\" \"c\" {\n  d = module.db\n}\n",
        &format!("{BACKEND}output \"all\" {{\n  value = module.db\n}}\n"),
    ] {
        let files = [("main.tf", &*(call("") + reader)), (OUTPUT.0, &output)];
        assert_refused("module.db.output", &files, Reason::NamedElsewhere, "main.tf");
    }
}

#[test]
fn an_output_that_another_root_reads_is_refused() {
    let root = "terraform {\n  backend \"s3\" {\n    key = \"a\"\n  }\n}\noutput \"OLD\" {\n  value = 1\n}\n";
    let reader = |key: &str| {
        format!(
            "data \"terraform_remote_state\" \"a\" {{\n  config = {{ key = {key} }}\n}}\n\
             locals {{\n  a = data.terraform_remote_state.a.outputs.old\n}}\n"
        )
    };
    assert_follows("output", &[("main.tf", root), ("app/main.tf", &reader("\"b\""))]);
    let root = root.replace("OLD", "old");
    for key in ["\"a\"", "var.key"] {
        let files = [("main.tf", &*root), ("app/main.tf", &reader(key))];
        assert_refused("output", &files, Reason::NamedElsewhere, "app/main.tf");
    }
    let unit = "dependency \"a\" {\n  config_path = \"..\"\n}\ninputs = { a = dependency.a.outputs.old }\n";
    let files = [("main.tf", &*root), ("terragrunt.hcl", ""), ("app/terragrunt.hcl", unit)];
    assert_refused("output", &files, Reason::NamedElsewhere, "app/terragrunt.hcl");
}

#[test]
fn an_alias_is_renamed_on_its_own_side_of_a_call() {
    let files = |outer: &str, inner: &str| {
        let provider = format!("provider \"aws\" {{\n  alias = \"{outer}\"\n}}\n");
        let root =
            provider.clone() + &call(&format!("\n  providers = {{ aws.{inner} = aws.{outer} }}\n"));
        let module = format!(
            "terraform {{\n  required_providers {{\n    aws = {{ configuration_aliases = [aws.{inner}] }}\n  }}\n}}\n\
             resource \"aws_vpc\" \"old\" {{\n  provider = aws.{inner}\n}}\n"
        );
        [root, module, format!("mock_{provider}run \"a\" {{}}\n")]
    };
    for (definition, [root, module, test]) in
        [("provider.aws", files("OLD", "old")), ("module.db.provider.aws", files("old", "OLD"))]
    {
        assert_follows(
            definition,
            &[("main.tf", &root), ("db/main.tf", &module), ("a.tftest.hcl", &test)],
        );
    }
}

/// Code in which any name may be used in any place, laid out as `fmt` would or not at all.
fn random_files(random: &mut fastrand::Rng) -> Files {
    const NAMES: [&str; 3] = ["old", "older", "a"];
    let mut value = || {
        let reference = format!(
            "{}.{}",
            ["var", "local", "module.db"][random.usize(..3)],
            NAMES[random.usize(..3)]
        );
        let forms = [
            "@",
            "\"old ${@}\"",
            "[for old in @ : old]",
            "{ old = @ } # var.old",
            "<<-EOT\n    ${@}\n  EOT",
        ];
        forms[random.usize(..forms.len())].replace('@', &reference)
    };
    let entries = |value: &mut dyn FnMut() -> String| {
        NAMES.map(|name| format!("{name} = {}\n", value())).concat()
    };
    let blocks = |keyword: &str, body: &str| {
        NAMES.map(|name| format!("{keyword} \"{name}\" {{\n{body}}}\n")).concat()
    };
    let (variables, outputs) = (blocks("variable", ""), blocks("output", "value = var.old\n"));
    let main =
        format!("{variables}locals {{\n{}}}\n{}", entries(&mut value), call(&entries(&mut value)));
    let files = [
        ("main.tf", main),
        ("db/main.tf", variables + &outputs),
        ("terraform.tfvars", entries(&mut || "1".into())),
    ];
    let (is_tidy, newline) = (random.bool(), ["\n", "\r\n"][random.usize(..2)]);
    let saved = |text: String| {
        if is_tidy { layout::tidy(&text) } else { text.replace(" = ", "  =  ") }
            .replace('\n', newline)
    };
    Files(files.into_iter().map(|(path, text)| (path.into(), saved(text))).collect())
}

#[test]
fn a_rename_and_its_reverse_give_the_same_bytes() {
    for seed in 0..40 {
        let files = random_files(&mut fastrand::Rng::with_seed(seed));
        for kind in ["var", "local", "module.db.var", "module.db.output"] {
            let [old, new] = ["old", "much_longer"].map(|name| format!("{kind}.{name}"));
            let there = renamed(&files, &old, &new).unwrap();
            assert_ne!(there, files);
            assert_eq!(renamed(&there, &new, &old).unwrap(), files, "seed {seed}, {kind}");
        }
    }
}

const ROOT: (&str, &str) =
    ("main.tf", "terraform {\n  backend \"s3\" {}\n}\nvariable \"OLD\" {\n  default = 1\n}\n");

#[test]
fn only_the_files_that_the_engine_may_get_follow_a_variable() {
    assert_follows(
        "var",
        &[
            ROOT,
            ("deploy.sh", "terraform apply -var-file=\"env/$1.vars\"\n# -var old=1\n"),
            ("env/prod.vars", "OLD = 2\n"),
            (".config/prod.tfvars", "OLD = 2\n"),
            ("tests/a.auto.tfvars", "OLD = 2\n"),
            ("app/settings.py", "old = 2\n"),
            ("app/c.json", "{\"old\": 2}"),
            ("README.md", "terraform apply -var old=1\n"),
        ],
    );
    let unit = "terraform {\n  source = \"../db\"\n}\n";
    let module = ("db/main.tf", "variable \"OLD\" {}\n");
    let files = [
        module,
        ("live/terragrunt.hcl", unit),
        ("live/terraform.tfvars", "OLD = 2\n"),
        ("main.tf", &call("  OLD    = 1\n")),
    ];
    assert_follows("module.db.var", &files);
}

#[test]
fn a_script_that_sets_a_variable_is_found_however_it_is_written() {
    let root = ROOT.1.replace("OLD", "old");
    for (name, text) in [
        ("a.sh", "terraform apply -var \\\n  old=3\n"),
        ("a.py", "run([\"terraform\",\"-var\",\"old=3\"])\n"),
        ("a.yaml", "args:\n - -var\n - old=3\n"),
        ("a.yaml", "uses: terraform-apply\nvariables: |\n  old = 3\n"),
        ("a.sh", "echo \"old = 3\" >ci.auto.tfvars\n"),
        ("prod.tfvars.tpl", "old = ${SIZE}\n"),
    ] {
        assert_refused("var", &[("main.tf", &root), (name, text)], Reason::NamedElsewhere, name);
    }
    let other = [
        ("main.tf", &*root),
        ("prod.tfvars", "old = 2\n"),
        ("b/main.tf", &root),
        ("b/a.sh", "terraform apply -var-file=../prod.tfvars\n"),
    ];
    assert_refused("var", &other, Reason::SharedModule, "prod.tfvars");
}

#[test]
fn an_output_does_not_take_a_name_that_a_caller_tries() {
    let caller = call("") + "locals {\n  a = try(module.db.new, 0)\n}\n";
    let files = [("db/main.tf", "output \"old\" {\n  value = 1\n}\n"), ("main.tf", &*caller)];
    assert_refused("module.db.output", &files, Reason::NameTaken, "main.tf");
}
