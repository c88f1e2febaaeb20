use std::path::{Path, PathBuf};

use super::{BACKEND, RESOURCE, at_top, call, project, root_calling};
use crate::address::Address;
use crate::edit::FileChange;
use crate::project::Project;

/// The names of the environments that a change to a file reaches.
fn reached(project: &Project, file: &str) -> Vec<String> {
    let reach = project.reach(&[PathBuf::from(file)]);
    let roots = project.roots().iter().filter(|root| reach.has_root(root));
    let of = |root: &crate::project::Root| {
        let own = root.known_environments().into_iter().filter(|own| reach.has(root, own));
        own.map(|own| own.name).collect::<Vec<_>>()
    };
    roots.flat_map(of).collect()
}

#[test]
fn a_change_reaches_the_roots_that_read_it() {
    let template = "locals {\n  a = templatefile(\"${path.module}/scripts/${var.os}.sh\", {})\n}\n";
    let (direct, nested) = (root_calling("../modules/db"), root_calling("../modules/app"));
    let (inner, variable) = (call("../db"), format!("{BACKEND}variable \"a\" {{}}\n"));
    let files = [
        ("direct/main.tf", &*direct),
        ("nested/main.tf", &nested),
        ("linked/main.tf", BACKEND),
        ("linked/shared.tf", "-> common/shared.tf"),
        ("common/shared.tf", RESOURCE),
        ("modules/app/main.tf", &inner),
        ("modules/app/locals.tf", template),
        ("modules/db/main.tf", RESOURCE),
        ("modules/db/tests/a.tftest.hcl", "run \"a\" {}\n"),
        ("unit/terragrunt.hcl", "terraform {\n  source = \"../modules//app\"\n}\n"),
        ("several/main.tf", &variable),
        ("several/dev.tfbackend", ""),
        ("several/prod.tfbackend", ""),
        ("several/dev.tfvars", "a = 1\n"),
        ("several/prod.tfvars", "a = 2\n"),
    ];
    let both = ["several:dev", "several:prod"];
    for here in ["", "direct", "modules/db"] {
        let project = project(here, files);
        for (file, expected) in [
            ("modules/db/main.tf", &["direct", "nested", "unit"][..]),
            ("modules/db/deleted.tf", &["direct", "nested", "unit"]),
            ("modules/app/main.tf", &["nested", "unit"]),
            ("modules/app/scripts/linux.sh", &["nested", "unit"]),
            ("common/shared.tf", &["linked"]),
            ("direct/.terraform.lock.hcl", &["direct"]),
            ("unit/terragrunt.hcl", &["unit"]),
            ("several/prod.tfvars", &["several:prod"]),
            ("several/dev.tfbackend", &["several:dev"]),
            ("several/terraform.tfvars", &both),
            ("several/deleted.tfvars", &both),
            ("modules/db/README.md", &[]),
            ("modules/db/tests/a.tftest.hcl", &[]),
        ] {
            assert_eq!(reached(&project, file), expected, "{file} from {here:?}");
        }
    }
}

#[test]
fn a_file_whose_path_is_computed_reaches_the_roots_that_name_it() {
    let code = format!("{BACKEND}variable \"f\" {{}}\nlocals {{\n  a = file(var.f)\n}}\n");
    let project =
        at_top(&[("app/main.tf", &code), ("app/terraform.tfvars", "f = \"../data/users.json\"")]);
    assert_eq!(reached(&project, "data/users.json"), ["app"]);
    assert!(reached(&project, "docs/plan.json").is_empty());
}

#[test]
fn a_module_that_is_gone_still_reaches_its_callers() {
    let project = at_top(&[("app/main.tf", &root_calling("../gone"))]);
    assert_eq!(reached(&project, "gone/main.tf"), ["app"]);
}

#[test]
fn a_unit_whose_source_is_not_known_may_read_any_module() {
    let project = at_top(&[
        ("unit/terragrunt.hcl", "terraform {\n  source = get_env(\"SOURCE\")\n}\n"),
        ("db/main.tf", RESOURCE),
        ("app/main.tf", BACKEND),
    ]);
    assert_eq!(reached(&project, "db/main.tf"), ["unit"]);
    assert_eq!(reached(&project, "app/main.tf"), ["app"]);
}

#[test]
fn a_module_knows_everything_that_runs_it() {
    let project = at_top(&[
        ("db/main.tf", RESOURCE),
        ("db/examples/basic/main.tf", &call("../..")),
        ("app/main.tf", &root_calling("../db/")),
        ("app/tests/a.tftest.hcl", "run \"a\" {\n  module {\n    source = \"../db\"\n  }\n}\n"),
        ("unit/terragrunt.hcl", "terraform {\n  source = \"../db\"\n}\n"),
    ]);
    let callers = project.callers("db".as_ref()).into_iter();
    let callers: Vec<_> = callers.map(|caller| project.describe(caller).to_string()).collect();
    let expected = [
        "module.m in app",
        "module.m in db/examples/basic",
        "the test app/tests/a.tftest.hcl",
        "the unit unit",
    ];
    assert_eq!(callers, expected);
}

#[test]
fn a_block_is_found_in_the_addresses_of_any_reader() {
    let import = "import {\n  to = module.m.terraform_data.a\n  id = \"1\"\n}\n";
    let test = "run \"a\" {\n  module {\n    source = \"../db\"\n  }\n  assert {\n    \
                condition = terraform_data.a.id != \"\"\n    error_message = \"\"\n  }\n}\n";
    let project = at_top(&[
        ("db/main.tf", RESOURCE),
        ("other/main.tf", RESOURCE),
        ("app/main.tf", &root_calling("../db")),
        ("app/imports.tf", import),
        ("app/a.tftest.hcl", test),
        ("unrelated/main.tf", &root_calling("../other")),
        ("unrelated/imports.tf", import),
    ]);
    let address: Address = "terraform_data.a".parse().unwrap();
    let usages = project.usages_from_outside("db".as_ref(), &address.resource().name);
    let mut files: Vec<_> = usages.iter().map(|found| &*found.usage.file.path).collect();
    files.sort();
    assert_eq!(files, ["app/a.tftest.hcl", "app/imports.tf"].map(Path::new));
}

#[test]
fn a_generated_file_is_told_by_its_folder_or_its_first_comment() {
    let project = at_top(&[]);
    let is_generated = |path: &str, text: &str| {
        let change = FileChange { path: path.into(), before: Some(text.into()), after: None };
        project.why_generated(&change).is_some()
    };
    assert!(is_generated("a.tf", "\u{feff}// TERRAMATE: GENERATED AUTOMATICALLY DO NOT EDIT\r\n"));
    assert!(is_generated("a.tf", "# Licence\n\n# Generated by Terragrunt. Sig: x\n"));
    assert!(is_generated("cdktf.out/stacks/a/cdk.tf.json", "{}"));
    assert!(!is_generated("a.tf", &format!("{RESOURCE}# do not edit this value\n")));
}

#[test]
fn new_blocks_never_go_into_a_file_that_others_read_or_hide() {
    let project = at_top(&[
        ("plain/main.tf", BACKEND),
        ("linked/main.tf", BACKEND),
        ("linked/moved.tf", "-> source/moved.tf"),
        ("source/main.tf", RESOURCE),
        ("source/moved.tf", ""),
        ("unit/terragrunt.hcl", "terraform {\n  source = \"../source\"\n}\n"),
    ]);
    for (dir, name) in [
        ("plain", "moved.tf"),
        ("linked", "moved_local.tf"),
        ("unit", "moved_unit.tf"),
        ("source", "moved_source.tf"),
    ] {
        let dir = Path::new(dir);
        let module = &project.view(dir).unwrap().config.module;
        assert_eq!(project.blocks_file(dir, module), dir.join(name));
    }
}
