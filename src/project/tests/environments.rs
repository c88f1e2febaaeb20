use super::{BACKEND, RESOURCE, at_top, call, project, root_calling, root_names};
use crate::project::{Manifest, VarFiles};
use crate::syntax::display_path;

const WITH_VARIABLE: &str = "terraform {\n  backend \"s3\" {}\n}\nvariable \"names\" {}\n";
const VALUES: &str = "names = []\n";

/// Each as `name: files`, with `?` before files that only may be its own.
fn environments(files: &[(&str, &str)]) -> Vec<String> {
    let project = at_top(files);
    let all = project.roots().iter().flat_map(crate::project::Root::known_environments);
    all.map(|environment| {
        let mark = if matches!(environment.var_files, VarFiles::Unknown(_)) { "?" } else { "" };
        let files = environment.var_files.candidates().iter().map(|file| display_path(file));
        format!("{}: {mark}{}", environment.name, files.collect::<Vec<_>>().join(" "))
    })
    .collect()
}

#[test]
fn a_root_is_a_folder_with_a_sign_of_a_state() {
    let project = at_top(&[
        ("backend/main.tf", BACKEND),
        ("cloud/main.tf", "terraform {\n  cloud {}\n}\n"),
        ("json/main.tf.json", r#"{"terraform": {"backend": {"s3": {}}}}"#),
        ("local/main.tf", RESOURCE),
        ("local/terraform.tfstate", "{}"),
        ("tofu/main.tofu", BACKEND),
        ("unit/terragrunt.hcl", ""),
        ("workspaces/main.tf", RESOURCE),
        ("workspaces/terraform.tfstate.d/live/terraform.tfstate", "{}"),
        ("locked/main.tf", RESOURCE),
        ("locked/.terraform.lock.hcl", ""),
        ("module/main.tf", RESOURCE),
        ("stray/terraform.tfstate", "{}"),
    ]);
    let roots = ["backend", "cloud", "json", "local", "tofu", "unit", "workspaces"];
    assert_eq!(root_names(&project), roots);
}

#[test]
fn a_syntax_error_does_not_hide_a_root() {
    let broken = format!("{BACKEND}resource \"a\" {{\n");
    assert_eq!(root_names(&at_top(&[("app/main.tf", &broken)])), ["app"]);
}

#[test]
fn a_backend_that_is_there_for_others_makes_no_root() {
    let project = at_top(&[
        ("common/backend.tf", BACKEND),
        ("app/backend.tf", "-> common/backend.tf"),
        ("source/main.tf", BACKEND),
        ("unit/terragrunt.hcl", "terraform {\n  source = \"../source\"\n}\n"),
    ]);
    assert_eq!(root_names(&project), ["app", "unit"]);
}

#[test]
fn roots_have_the_same_names_from_any_folder() {
    let root = root_calling("../../modules/db");
    let files =
        [("envs/dev/main.tf", &*root), ("envs/prod/main.tf", &root), ("modules/db/a.tf", RESOURCE)];
    for here in ["", "envs", "envs/dev", "modules/db"] {
        assert_eq!(root_names(&project(here, files)), ["envs/dev", "envs/prod"], "from {here}");
    }
}

#[test]
fn backends_are_named_by_their_files() {
    for (file, name) in [
        ("prod.tfbackend", "prod"),
        ("prod.s3.tfbackend", "prod"),
        ("backend-prod.hcl", "prod"),
        ("backends/eu-west.conf", "eu-west"),
        ("env/prod/backend.hcl", "prod"),
        ("prod.backend.tfvars", "prod"),
    ] {
        let found = environments(&[
            ("app/main.tf", BACKEND),
            (&format!("app/{file}"), ""),
            ("app/z.tfbackend", ""),
        ]);
        assert_eq!(found, [format!("app:{name}: "), "app:z: ".into()], "{file}");
    }
}

#[test]
fn a_file_of_variables_goes_with_the_state_of_its_name() {
    let found = environments(&[
        ("app/main.tf", WITH_VARIABLE),
        ("app/dev.tfbackend", ""),
        ("app/prod.tfbackend", ""),
        ("app/vars/dev.tfvars", VALUES),
        ("app/prod.tfvars.json", r#"{"names": []}"#),
        ("app/terraform.tfvars", VALUES),
        ("live/main.tf", WITH_VARIABLE),
        ("live/live.tfvars", VALUES),
    ]);
    assert_eq!(
        found,
        ["app:dev: vars/dev.tfvars", "app:prod: prod.tfvars.json", "live: live.tfvars"]
    );
}

#[test]
fn the_settings_of_a_state_may_have_a_folder_of_their_own() {
    let found = environments(&[
        ("app/main.tf", WITH_VARIABLE),
        ("app/env/dev/backend.tfvars", ""),
        ("app/env/dev/terraform.tfvars", VALUES),
        ("app/env/prod/backend.tfvars", ""),
        ("app/env/prod/terraform.tfvars", VALUES),
    ]);
    assert_eq!(found, ["app:dev: env/dev/terraform.tfvars", "app:prod: env/prod/terraform.tfvars"]);
}

#[test]
fn backend_files_beside_the_roots_are_taken_where_they_can_be_no_others() {
    let files = [
        ("app/main.tf", BACKEND),
        ("backends/dev.hcl", ""),
        ("backends/prod.hcl", ""),
        ("db/main.tf", BACKEND),
    ];
    assert_eq!(environments(&files[..3]), ["app:dev: ", "app:prod: "]);
    assert_eq!(environments(&files), ["app: ", "db: "]);
    let project = at_top(&files);
    assert_eq!(project.signs_of_other_backends(&project.roots()[0], &[])[0].len(), 2);
}

#[test]
fn a_file_that_nobody_claims_makes_inputs_unknown() {
    let with = |path, text| environments(&[("app/main.tf", WITH_VARIABLE), (path, text)]);
    assert_eq!(with("app/production.tfvars", VALUES), ["app: ?production.tfvars"]);
    assert_eq!(with("settings/app.tfvars", VALUES), ["app: ?../settings/app.tfvars"]);
    assert_eq!(with("settings/app.tfvars", "other = 1\n"), ["app: "]);
    assert_eq!(with("app/a.auto.tfvars", VALUES), ["app: "]);
    assert_eq!(with("app/tests/case.tfvars", VALUES), ["app: "]);
}

#[test]
fn the_most_specific_table_gives_the_files() {
    let manifest = r#"
        [[environment]]
        dir = "app"
        workspace = "live"
        var_files = ["../settings/production.tfvars"]

        [[environment]]
        dir = "*"
        workspace = "*"
        var_files = ["../settings/{name}.tfvars"]

        [[environment]]
        dir = "app"
        workspace = "test"
    "#;
    let found = environments(&[("app/main.tf", WITH_VARIABLE), ("tfmoved.toml", manifest)]);
    assert_eq!(
        found,
        ["app:live: ../settings/production.tfvars", "app:test: ../settings/test.tfvars"]
    );
}

#[test]
fn a_table_makes_a_root_of_a_folder_that_nothing_calls() {
    let project = at_top(&[
        ("stacks/app/main.tf", &call("../shared")),
        ("stacks/shared/main.tf", RESOURCE),
        ("tfmoved.toml", "[[environment]]\ndir = \"stacks/*\"\n"),
    ]);
    assert_eq!(root_names(&project), ["stacks/app"]);
}

#[test]
fn a_typing_mistake_in_the_manifest_is_an_error() {
    let error = |text| Manifest::parse(text).err().unwrap().to_string();
    let misspelled = error("[[environment]]\ndir = \"app\"\nvar_file = []\n");
    assert!(
        misspelled.contains("tfmoved.toml:3") && misspelled.contains("var_file"),
        "{misspelled}"
    );
    assert!(error("[[environment]]\nworkspace = \"a\"\n").contains("dir"));

    let project =
        at_top(&[("app/main.tf", BACKEND), ("tfmoved.toml", "[[environment]]\ndir = \"ap\"\n")]);
    assert!(project.check_manifest().unwrap_err().to_string().contains("matches ap"));
}

#[test]
fn the_table_that_is_offered_never_says_that_unknown_inputs_are_none() {
    let project = at_top(&[("my \"app\"/main.tf", WITH_VARIABLE), ("x.tfvars", VALUES)]);
    let table = project.roots()[0].known_environments()[0].as_toml();
    assert_eq!(table, "[[environment]]\ndir = \"my \\\"app\\\"\"\nvar_files = [\"FILE.tfvars\"]\n");
    assert!(Manifest::parse(&table).is_ok());
}
