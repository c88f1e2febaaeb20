//! Repositories that are only text: what is found in them, and what a change reaches.

mod environments;
mod reach;
mod terragrunt;
mod versions;

use super::Project;
use super::testing::project;

const BACKEND: &str = "terraform {\n  backend \"s3\" {}\n}\n";
const RESOURCE: &str = "resource \"terraform_data\" \"a\" {}\n";

/// A root with a backend, which calls a module.
fn root_calling(source: &str) -> String {
    format!("{BACKEND}{}", call(source))
}

fn call(source: &str) -> String {
    format!("module \"m\" {{\n  source = \"{source}\"\n}}\n")
}

fn at_top(files: &[(&str, &str)]) -> Project {
    project("", files.iter().copied())
}

fn root_names(project: &Project) -> Vec<&str> {
    project.roots().iter().map(|root| &*root.name).collect()
}
