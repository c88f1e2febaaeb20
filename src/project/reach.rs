//! Which roots a change reaches: those that read a changed file, through `source`, a link or
//! Terragrunt.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::mentions::is_in_a_path;
use super::settings_files::{is_automatic, owner};
use super::{Environment, LOCK_FILE, MANIFEST, Project, Root, Tree, UnitSource, View};
use crate::semantic::{Config, FileRead, Module};
use crate::syntax::expr::{Expr, Form};
use crate::syntax::{Dialect, File, FileKind, display_path};

/// The environments that some changed files reach.
pub(crate) struct Reach<'p> {
    project: &'p Project,
    paths: Vec<PathBuf>,
    /// The folders of the roots that are reached in every environment.
    whole: HashSet<&'p Path>,
}

impl Reach<'_> {
    /// Whether any of its environments may be reached.
    pub(crate) fn has_root(&self, root: &Root) -> bool {
        let links = self.project.files.links().filter(|(_, target)| self.paths.contains(target));
        let mut paths = self.paths.iter().chain(links.map(|(link, _)| link));
        self.whole.contains(root.dir())
            || paths.any(|path| root.may_read(&self.project.origin().seen_from(root.dir(), path)))
    }

    pub(crate) fn has(&self, root: &Root, environment: &Environment) -> bool {
        self.whole.contains(root.dir()) || self.project.configures(environment, &self.paths)
    }
}

impl Project {
    /// Paths from the top, as the project spells them.
    pub(crate) fn respelled(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        paths.iter().map(|path| self.origin().relative(&self.origin().top.join(path))).collect()
    }

    /// `changed` are files of any kind, from the top.
    pub(crate) fn reach(&self, changed: &[PathBuf]) -> Reach<'_> {
        let mut paths = self.respelled(changed);
        // A submodule or a link to a folder is one path, and stands for every file under it.
        let folders: Vec<_> = paths
            .iter()
            .filter(|path| self.files.file_names(path).is_some())
            .map(|dir| self.files.real_dir(dir.clone()))
            .collect();
        paths.extend(folders.iter().flat_map(|dir| self.listing.under(dir)).cloned());
        let whole =
            self.roots().iter().filter(|root| self.reads(root, &paths)).map(Root::dir).collect();
        Reach { project: self, paths, whole }
    }

    /// Whether a folder has one of the files as code, of its own or in a module that it calls.
    /// A file may be new or gone.
    pub(crate) fn is_reached(&self, view: &View, paths: &[PathBuf]) -> bool {
        self.has_among(view, paths, |_| true)
    }

    /// The roots whose plans read one of these configuration files.
    pub(crate) fn roots_reached_by(&self, paths: &[PathBuf]) -> Vec<&Root> {
        self.roots().iter().filter(|root| self.plans_with(root, paths)).collect()
    }

    /// For either engine, since nothing says which one another root is applied with.
    fn plans_with(&self, root: &Root, paths: &[PathBuf]) -> bool {
        let may_be_its_source = |path: &PathBuf| {
            Dialect::needed_by(path).is_some()
                && self.roots().iter().all(|other| path.parent() != Some(other.dir()))
        };
        let unit = self.units().get(root.dir());
        let mut views = self.views().iter().filter(|view| view.dir == root.dir());
        views.any(|view| self.has_among(view, paths, |file| file.kind.is_planned()))
            || (unit.is_some_and(|unit| unit.source == UnitSource::Unknown)
                && paths.iter().any(may_be_its_source))
    }

    fn has_among(&self, view: &View, paths: &[PathBuf], counts: fn(&File) -> bool) -> bool {
        let modules = all_modules(&view.config);
        let mut dirs: HashSet<PathBuf> = HashSet::from_iter([view.dir.clone()]);
        let mut files = HashSet::default();
        for module in modules {
            // A call whose folder is gone still reads it.
            let sources =
                module.declarations().filter_map(crate::semantic::Declaration::local_source);
            dirs.extend(sources.map(|source| crate::semantic::source_dir(&module.dir, source)));
            dirs.insert(module.dir.clone());
            let read = module.files.iter().filter(|file| counts(file)).map(|file| &file.path);
            let own = read.chain(module.unreadable.iter().map(|file| &file.path));
            files.extend(own.flat_map(|path| [&**path, self.real(path)]));
        }
        paths.iter().any(|path| {
            files.contains(&**path)
                || (Dialect::needed_by(path).is_some()
                    && path.parent().is_some_and(|dir| dirs.contains(dir)))
        })
    }

    /// Whether every environment of a root reads one of the files, as code or as data.
    fn reads(&self, root: &Root, paths: &[PathBuf]) -> bool {
        let (dir, origin) = (root.dir(), self.origin());
        let is_setting = |path: &Path| {
            path.parent() == Some(dir) && (is_automatic(path) || path.ends_with(LOCK_FILE))
        };
        let links = self.files.links().filter(|(link, _)| is_setting(link));
        let linked: HashSet<_> = links.map(|(_, target)| target).collect();
        // Nothing says any more which state such a file was for.
        let is_lost_setting = |path: &Path| {
            let is_setting = FileKind::of(path) == FileKind::Variables
                || path.extension().is_some_and(|it| it == "tfbackend");
            is_setting && owner(self, path).as_deref() == Some(dir) && !self.files.exists(path)
        };
        let unit = self.units().get(dir);
        let (data, are_all_spelled) = self.data_paths(root);
        // A path that is computed still has the name of its file or its folder from somewhere.
        let may_be_computed = |path: &Path| {
            let is_code = |own: &Path| {
                Dialect::needed_by(own).is_some() || FileKind::of(own) != FileKind::Configuration
            };
            let is_prose = path.extension().is_some_and(|extension| extension == "md");
            let folder = path.parent().filter(|dir| !is_prose && !self.has_code(dir));
            let names = [Some(path), folder]
                .into_iter()
                .flatten()
                .filter_map(|it| it.file_name()?.to_str());
            !are_all_spelled
                && !is_code(path)
                && names.into_iter().any(|name| self.spells(root, name))
        };
        self.plans_with(root, paths)
            || paths.iter().any(|path| {
                let spelled = display_path(&origin.absolute(path));
                is_setting(path)
                    || linked.contains(path)
                    || (root.is_declared() && origin.within_top(path) == Path::new(MANIFEST))
                    || is_lost_setting(path)
                    || unit.is_some_and(|unit| unit.reads.contains(path))
                    || data.iter().any(|start| spelled.starts_with(start))
                    || may_be_computed(path)
            })
    }

    /// Whether one of the files chooses the variables or the backend of an environment, or may.
    fn configures(&self, environment: &Environment, paths: &[PathBuf]) -> bool {
        let backend = environment.state.backend.iter().map(|backend| Path::new(&backend.config));
        environment.var_files.candidates().iter().map(PathBuf::as_path).chain(backend).any(|file| {
            let own = self.origin().join(&environment.dir, file);
            paths.iter().any(|path| *path == own || path == self.real(&own))
        })
    }

    /// Whether a string in the code or the inputs of a root has a name as a part of a path.
    fn spells(&self, root: &Root, name: &str) -> bool {
        let unit = self.units().get(root.dir()).into_iter().flat_map(|unit| unit.reads.clone());
        let inputs = self.var_files_of(root).into_iter().chain(unit);
        let mut inputs = inputs.filter_map(|path| self.files.text(&path).ok());
        let mut code = all_modules(&root.view.config).into_iter().flat_map(|module| &module.files);
        code.any(|file| is_in_a_path(&file.text, name))
            || inputs.any(|text| is_in_a_path(&text, name))
    }

    /// How the absolute paths start that `file`, `templatefile` and the like are given, and whether
    /// the code spells all of them out.
    fn data_paths(&self, root: &Root) -> (Vec<String>, bool) {
        let root_dir = self.origin().absolute(&root.view.config.module.dir);
        let (mut starts, mut are_all_spelled) = (Vec::new(), true);
        for module in all_modules(&root.view.config) {
            let module_dir = display_path(&self.origin().absolute(&module.dir));
            let files = module
                .files
                .iter()
                .filter(|file| file.kind.is_planned() && file.text.contains("file"));
            for FileRead { function, path } in files.flat_map(|file| FileRead::all_in(&file.body)) {
                let mut start = String::new();
                let is_whole = spell(path, module, &module_dir, &mut start, 0);
                are_all_spelled &= is_whole;
                let absolute = crate::semantic::normalised(&root_dir.join(&start));
                let is_folder =
                    start.is_empty() || start.ends_with('/') || (is_whole && function == "fileset");
                starts.push(display_path(&absolute) + if is_folder { "/" } else { "" });
            }
        }
        (starts, are_all_spelled)
    }
}

/// Adds as much of a path as is constant, and says whether that is all of it.
fn spell(expr: &Expr, module: &Module, module_dir: &str, text: &mut String, depth: usize) -> bool {
    const MAX_LOCALS: usize = 16;
    let expr = expr.bare();
    let mut inner = |expr| depth < MAX_LOCALS && spell(expr, module, module_dir, text, depth + 1);
    let part = match (&expr.form, expr.exactly("path")) {
        (Form::Text(part), _) => part,
        (_, Some("module")) => module_dir,
        (_, Some(_)) => ".",
        (Form::Template(parts), _) => return parts.iter().all(inner),
        (Form::Call(name, parts), _) if name == "abspath" => return parts.iter().all(inner),
        _ => {
            return expr
                .exactly("local")
                .and_then(|name| module.local(name))
                .is_some_and(&mut inner);
        }
    };
    *text += part;
    true
}

/// Each once, those with an unreadable file included.
pub(super) fn all_modules(config: &Config) -> Vec<&Module> {
    let mut seen = HashSet::default();
    let all = config.modules().into_iter().chain(config.skipped()).map(|(_, module)| module);
    all.filter(|module| seen.insert(&module.dir)).collect()
}
