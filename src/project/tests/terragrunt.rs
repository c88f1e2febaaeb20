use std::path::Path;

use super::{RESOURCE, at_top, root_names};
use crate::project::UnitSource;

fn source(text: &str) -> String {
    format!("terraform {{\n  source = {text}\n}}\n")
}

/// The source of the unit in `live/prod/db`, under a `root.hcl`.
fn source_of(unit: &str, root: &str) -> UnitSource {
    let project = at_top(&[
        ("live/prod/db/terragrunt.hcl", unit),
        ("live/root.hcl", root),
        (
            "live/prod/env.hcl",
            "locals {\n  modules = \"${get_terragrunt_dir()}/../../modules\"\n}\n",
        ),
        ("modules/db/main.tf", RESOURCE),
    ]);
    project.units()[Path::new("live/prod/db")].source.clone()
}

const INCLUDE: &str =
    "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n  expose = true\n}\n";

#[test]
fn a_local_source_is_found_however_it_is_spelled() {
    let db = UnitSource::Local("modules/db".into());
    let base = "locals {\n  base = \"${get_repo_root()}/modules\"\n}\n";
    for text in [
        r#""../../../modules/db""#,
        r#""../../../modules//db""#,
        r#""${get_repo_root()}/modules//${basename(get_terragrunt_dir())}""#,
        r#""${get_path_to_repo_root()}//modules/db""#,
        r#""${get_parent_terragrunt_dir()}/../modules/db""#,
        r#""${dirname(find_in_parent_folders("root.hcl"))}/../modules/db""#,
        r#""${include.root.locals.base}/db""#,
        r#""${read_terragrunt_config(find_in_parent_folders("env.hcl")).locals.modules}/db""#,
    ] {
        assert_eq!(source_of(&format!("{INCLUDE}{}", source(text)), base), db, "{text}");
    }
    let inherited = source(r#""${path_relative_from_include()}/../modules/db""#);
    assert_eq!(source_of(INCLUDE, &inherited), db);
}

#[test]
fn a_source_that_the_files_do_not_give_is_not_guessed() {
    for (text, expected) in [
        (r#""git::https://example.com/m.git?ref=${get_env("V")}""#, UnitSource::Remote),
        (r#""tfr:///a/b/c?version=1""#, UnitSource::Remote),
        (r#"".""#, UnitSource::Own),
        (r#""../../../modules/${get_env("M")}""#, UnitSource::Unknown),
        (r#"run_cmd("echo", "x")"#, UnitSource::Unknown),
    ] {
        assert_eq!(source_of(&source(text), ""), expected, "{text}");
    }
    assert_eq!(source_of(INCLUDE, "broken {"), UnitSource::Unknown);
    let circle = format!("locals {{\n  a = local.a\n}}\n{}", source("local.a"));
    assert_eq!(source_of(&circle, ""), UnitSource::Unknown);
}

#[test]
fn a_file_that_units_include_is_no_unit() {
    let project = at_top(&[
        ("live/terragrunt.hcl", ""),
        ("live/db/terragrunt.hcl", "include {\n  path = find_in_parent_folders()\n}\n"),
    ]);
    assert_eq!(root_names(&project), ["live/db"]);
}
