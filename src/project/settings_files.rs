//! The files that choose a root's backend and variables, told by their names.

use std::path::{Path, PathBuf};

use super::environment::BackendConfig;
use super::{Project, Tree, View};
use crate::address::Glob;
use crate::semantic::eval::Inputs;
use crate::syntax::{FileKind, display_path};

/// A file of variables that the engine reads only if it is told to.
#[derive(Clone)]
pub(super) struct VarFile {
    /// From the root's folder.
    pub path: PathBuf,
    /// The workspace or backend that it goes with. `None` for one outside the root's folder.
    pub name: Option<String>,
}

/// Whether the engine reads a file of variables unasked, if it lies in the root's own folder.
pub(super) fn is_automatic(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.trim_end_matches(".json");
    name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
}

/// The files that could set a variable of the root: its own, and those that belong to no module.
pub(super) fn var_files(
    project: &Project,
    view: &View,
    backends: &[BackendConfig],
) -> Vec<VarFile> {
    let (origin, module) = (project.origin(), &view.config.module);
    let var_file = |(file, (owner, variables)): (&PathBuf, &VarFileFacts)| {
        let (path, is_inside) =
            (origin.seen_from(&view.dir, file), owner.as_ref() == Some(&view.dir));
        let is_elsewhere = owner.is_some() && !is_inside;
        let is_passed_over = (is_automatic(file) && file.parent() == Some(&view.dir))
            || path.starts_with("tests")
            || backends.iter().any(|backend| path == Path::new(&backend.config));
        let sets_one = variables.iter().any(|name| module.variable(name).is_some());
        let name = path.file_name()?.to_str()?.trim_end_matches(".json").strip_suffix(".tfvars");
        let name = name.filter(|_| is_inside).map(str::to_owned);
        // An empty `prod.tfvars` still says that prod takes the defaults.
        let is_relevant = sets_one || (is_inside && variables.is_empty());
        (is_relevant && !is_elsewhere && !is_passed_over).then_some(VarFile { path, name })
    };
    project.var_files.get_or_init(|| read_var_files(project)).iter().filter_map(var_file).collect()
}

/// The folder with code that a file belongs to, and the variables that it sets.
pub(super) type VarFileFacts = (Option<PathBuf>, Vec<String>);

fn read_var_files(project: &Project) -> std::collections::BTreeMap<PathBuf, VarFileFacts> {
    let read = |path: &PathBuf| {
        let mut inputs = Inputs::default();
        // One that cannot be read is still found by its name, for the engine to complain of.
        let _ = project.files.text(path).and_then(|text| inputs.add_file(path.clone(), &text));
        (path.clone(), (owner(project, path), inputs.names().map(str::to_owned).collect()))
    };
    let files = project.listing.files.iter();
    files.filter(|path| FileKind::of(path) == FileKind::Variables).map(read).collect()
}

/// The nearest folder above a file that has code.
pub(super) fn owner(project: &Project, file: &Path) -> Option<PathBuf> {
    let origin = project.origin();
    let absolute = origin.absolute(file);
    let inside = absolute.ancestors().skip(1).take_while(|dir| dir.starts_with(&origin.top));
    inside.map(|dir| origin.relative(dir)).find(|dir| project.has_code(dir))
}

/// Those that `tfmoved.toml` has `declared`, or else those that the names of files give.
pub(super) fn backends(project: &Project, view: &View, declared: &[&str]) -> Vec<BackendConfig> {
    let Some((_, block)) = view.config.module.settings("backend").last() else { return Vec::new() };
    let kind = block.labels.first().map_or("", |label| label);
    let seen = |file: &PathBuf| display_path(&project.origin().seen_from(&view.dir, file));
    let configs: Vec<String> = if declared.is_empty() {
        let own = project.listing.under(&view.dir).filter(|file| is_backend_file(&seen(file)));
        own.filter(|file| owner(project, file).as_ref() == Some(&view.dir)).map(seen).collect()
    } else {
        let matching = |pattern: &&str| {
            let pattern = pattern.trim_start_matches("./");
            if !pattern.contains('*') {
                return vec![pattern.to_owned()];
            }
            let glob = Glob::new(pattern);
            project.listing.files.iter().map(seen).filter(|file| glob.matches(file)).collect()
        };
        let all: indexmap::IndexSet<_> = declared.iter().flat_map(matching).collect();
        all.into_iter().collect()
    };
    let names: Vec<_> = configs.iter().map(|config| backend_name(config, kind)).collect();
    let named = |(config, name): (&String, &String)| {
        let is_unique = names.iter().filter(|other| *other == name).count() == 1;
        let name = if is_unique { name.clone() } else { file_safe(config) };
        BackendConfig { name, config: config.clone() }
    };
    configs.iter().zip(&names).map(named).collect()
}

const BACKEND_WORDS: [&str; 2] = ["backend", "backends"];
const SEPARATORS: [char; 4] = ['.', '-', '_', '/'];

/// `prod.tfbackend`, `backend-prod.hcl`, `backends/prod.conf`.
fn is_backend_file(path: &str) -> bool {
    match path.rsplit_once('.') {
        Some((_, "tfbackend")) => true,
        Some((stem, "hcl" | "conf" | "config" | "cfg" | "tfvars")) => {
            let is_test = FileKind::of(path.as_ref()) == FileKind::Test;
            !is_test && stem.split(SEPARATORS).any(|word| BACKEND_WORDS.contains(&word))
        }
        _ => false,
    }
}

/// `prod` for `prod.s3.tfbackend`, `backend-prod.hcl` and `env/prod/backend.hcl`.
fn backend_name(config: &str, kind: &str) -> String {
    let is_filler = |word: &str| word == kind || word == "config" || BACKEND_WORDS.contains(&word);
    let value = config.rsplit_once('=').map_or(config, |(_, value)| value);
    let stem = value.rsplit_once('.').map_or(value, |(stem, _)| stem);
    let trimmed = |mut part: &str| {
        while let Some((_, rest)) = part.split_once(SEPARATORS).filter(|(word, _)| is_filler(word))
        {
            part = rest;
        }
        while let Some((rest, _)) = part.rsplit_once(SEPARATORS).filter(|(_, word)| is_filler(word))
        {
            part = rest;
        }
        (!is_filler(part) && !part.trim_matches('.').is_empty()).then(|| file_safe(part))
    };
    stem.rsplit('/').find_map(trimmed).unwrap_or_else(|| super::DEFAULT_WORKSPACE.to_owned())
}

/// A name becomes part of a folder's name.
fn file_safe(text: &str) -> String {
    text.replace(|c: char| !c.is_alphanumeric() && !matches!(c, '.' | '-' | '_'), "-")
}
