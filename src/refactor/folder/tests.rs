use super::*;
use crate::refactor::testing::Files;

const ROOT: &str = "terraform {\n  backend \"s3\" {}\n}\n";

fn moved(files: &Files, from: &str, to: &str) -> Result<Files, Refusal> {
    files.applied(Request::new(from, to).unwrap().unwrap())
}

/// `dir` is the module's folder, and `up` the way from there to the top.
fn repository(dir: &str, up: &str) -> Files {
    let call = |source: &str| format!("module \"m\" {{\n  source = \"{source}\"\n}}\n");
    let read = |path: &str| format!("locals {{\n  a = file(\"{path}\")\n}}\n");
    let unit = |source: &str| format!("terraform {{\n  source = \"{source}\"\n}}\n");
    let files = [
        ("app/main.tf".into(), format!("{ROOT}{}", call(&format!("../{dir}")))),
        ("app/read.tf".into(), read(&format!("../{dir}/init.sh"))),
        (
            "a.tftest.hcl".into(),
            format!("run \"a\" {{\n  module {{\n    source = \"./{dir}\"\n  }}\n}}\n"),
        ),
        ("main.tf.json".into(), format!(r#"{{"module": {{"m": {{"source": "./{dir}"}}}}}}"#)),
        ("shared/main.tf".into(), read(&format!("${{path.module}}/../{dir}/${{var.a}}"))),
        ("unit/terragrunt.hcl".into(), unit(&format!("${{get_repo_root()}}//{dir}"))),
        (format!("{dir}/main.tf"), call(&format!("{up}/shared")) + &read("${path.module}/init.sh")),
        (format!("{dir}/out.tf"), "variable  \"a\"  {}\n".into()),
        (format!("{dir}/examples/a/main.tf"), call("../..")),
        (format!("{dir}/init.sh"), "#!/bin/sh\n".into()),
        (format!("{dir}/.keep"), String::new()),
    ];
    Files(files.into_iter().map(|(path, text): (String, _)| (path.into(), text)).collect())
}

#[test]
fn every_path_follows_the_folder_there_and_back() {
    let [near, far] = [repository("modules/db", "../.."), repository("lib/data/db", "../../..")];
    assert_eq!(moved(&near, "./modules/db", "./lib/data/db").unwrap(), far);
    assert_eq!(moved(&far, "./lib/data/db/", "./modules/db").unwrap(), near);
}

#[test]
fn terragrunt_goes_on_copying_what_it_copied() {
    let files = Files::new(&[
        ("unit/terragrunt.hcl", "terraform {\n  source = \"../modules//db\"\n}\n"),
        ("modules/db/main.tf", "locals {}\n"),
    ]);
    for (to, source) in [("./modules/a/b", "\"../modules//a/b\""), ("./lib/db", "\"..//lib/db\"")] {
        let after = moved(&files, "./modules/db", to).unwrap();
        assert!(after.text("unit/terragrunt.hcl").contains(source), "{after}");
    }
}

#[test]
fn what_cannot_follow_the_folder_is_refused() {
    let read = |path: &str| format!("locals {{\n  a = {path}\n}}\n");
    let unit = "terraform {\n  source = \"../modules//app\"\n}\n";
    for (path, text) in [
        ("modules/db/a.tf", read("file(format(\"%s/../app/a\", path.module))")),
        ("modules/db/a.tf", read("file(join(\"/\", [path.module, \"..\", \"a\"]))")),
        ("modules/db/a.tf", read("file(\"${dirname(path.module)}/a\")")),
        ("main.tf", read("fileset(path.module, \"modules/db/*.sql\")")),
        (".gitignore", "modules/db/main.tf\n".into()),
        (".gitignore", "lib/\n".into()),
        ("unit/terragrunt.hcl", unit.into()),
    ] {
        let files = Files::new(&[
            ("modules/db/main.tf", &read("fileset(path.module, \"*.sql\")")),
            ("modules/app/main.tf", "module \"db\" {\n  source = \"../db\"\n}\n"),
            (path, &text),
        ]);
        let Refusal(reasons) = moved(&files, "./modules/db", "./lib/db").unwrap_err();
        assert_eq!(reasons[0].reason, Some(Reason::NotEditable), "{text}");
    }
}

#[test]
fn only_a_module_moves_and_only_to_a_free_place() {
    let files = repository("modules/db", "../..");
    for (from, to, reason) in [
        ("./modules/dv", "./a", Reason::NotFound),
        ("./app", "./a", Reason::BadRequest),
        ("./modules/db", "./modules/db/inner", Reason::BadRequest),
        ("./modules/db", "../outside", Reason::BadRequest),
        ("./modules/db", "./shared", Reason::NameTaken),
    ] {
        assert_eq!(moved(&files, from, to).unwrap_err().0[0].reason, Some(reason), "{from} {to}");
    }
}
