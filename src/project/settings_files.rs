//! The files that choose a root's backend and variables, told by their names.

use std::path::{Path, PathBuf};

use super::Backend;
use super::environment::BackendConfig;
use super::{Project, Tree, View};
use crate::address::Glob;
use crate::semantic::Module;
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

/// `prod/terraform.tfvars` goes by the name of its folder.
const NAMELESS: [&str; 5] = ["terraform", "variables", "vars", "values", "main"];

/// Whether the engine reads a file of variables unasked, if it lies in the root's own folder.
pub(crate) fn is_automatic(path: &Path) -> bool {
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
        // A folder with code may lie above the settings of others, as the top often does.
        let reads_it = |dir: &PathBuf| {
            let own = project.view(dir).map(|view| &view.config.module);
            file.parent() == Some(dir)
                || variables.iter().all(|name| own.is_some_and(|it| it.variable(name).is_some()))
        };
        let is_elsewhere = owner.as_ref().is_some_and(reads_it) && !is_inside;
        let is_passed_over = (is_automatic(file) && file.parent() == Some(&view.dir))
            || path.starts_with("tests")
            || backends.iter().any(|backend| path == Path::new(&backend.config));
        let sets_one = variables.iter().any(|name| module.variable(name).is_some());
        let name = path.file_name()?.to_str()?.trim_end_matches(".json").strip_suffix(".tfvars");
        let folder = path.parent().and_then(|dir| dir.file_name()?.to_str());
        let name =
            if name.is_some_and(|name| NAMELESS.contains(&name)) { folder.or(name) } else { name };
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
        let own: Vec<_> =
            own.filter(|file| owner(project, file).as_ref() == Some(&view.dir)).collect();
        // Another root's file would name that root's state, unless the code does.
        let is_rival =
            |other: &View| other.dir != view.dir && leaves_state_open(&other.config.module);
        let are_its_own = own.is_empty()
            && leaves_state_open(&view.config.module)
            && (Backend::in_code(&view.dir, &view.config.module).names_its_state()
                || !project.views().iter().any(is_rival));
        if are_its_own { project.stray_backends().iter().collect() } else { own }
            .into_iter()
            .map(seen)
            .collect()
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
    let backend = |(config, name): (&String, &String)| {
        let is_unique = names.iter().filter(|other| *other == name).count() == 1;
        let name = if is_unique { name.clone() } else { file_safe(config) };
        BackendConfig { name, config: config.clone() }
    };
    configs.iter().zip(&names).map(backend).collect()
}

/// Whether `init` has a say in which state a root gets.
pub(super) fn leaves_state_open(module: &Module) -> bool {
    module.has_setting("backend") && !Backend::in_code(&module.dir, module).is_whole()
}

/// The backend files outside every root, if there are several: one alone chooses nothing.
pub(super) fn stray_backends(project: &Project) -> Vec<PathBuf> {
    let is_of_a_root = |file: &PathBuf| {
        let view = owner(project, file).and_then(|dir| project.view(&dir));
        view.is_some_and(|view| view.config.module.has_setting("backend"))
    };
    let is_named_so = |file: &&PathBuf| {
        file.to_string_lossy().contains("backend") && is_backend_file(&project.origin().name(file))
    };
    let is_terragrunt =
        |file: &&PathBuf| project.units().values().any(|unit| unit.reads.contains(*file));
    let files = project.listing.files.iter().filter(is_named_so);
    let files: Vec<_> =
        files.filter(|file| !is_of_a_root(file) && !is_terragrunt(file)).cloned().collect();
    if files.len() > 1 { files } else { Vec::new() }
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
