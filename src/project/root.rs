//! The folders that have states, and what the files around each say of its environments.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::environment::{BackendConfig, DEFAULT_WORKSPACE, Environment, StateName, VarFiles};
use super::manifest::{Entry, MANIFEST};
use super::settings_files::{self, VarFile};
use super::{Backend, LOCAL_PLACES, Project, Tree, View};
use crate::address::Glob;
use crate::error::{Error, Result};
use crate::semantic::{Module, normalised};
use crate::syntax::{FileKind, display_path};

pub(crate) const LOCK_FILE: &str = ".terraform.lock.hcl";
const LOCAL_STATE: &str = LOCAL_PLACES[0].1;
const LOCAL_WORKSPACES: &str = LOCAL_PLACES[1].1;

/// A root module or a Terragrunt unit.
#[derive(Clone)]
pub(crate) struct Root {
    pub view: View,
    /// Its folder from the top.
    pub name: String,
    pub is_unit: bool,
    /// Those that files or `tfmoved.toml` name.
    pub backends: Vec<BackendConfig>,
    /// The files of the local backend, by their workspace.
    pub local_states: BTreeMap<String, PathBuf>,
    var_files: Vec<VarFile>,
    /// Its tables in `tfmoved.toml`.
    pub entries: Vec<Entry>,
}

impl Project {
    /// Every folder that has a state, as far as files show, in the order of their names.
    pub(crate) fn roots(&self) -> &[Root] {
        self.roots.get_or_init(|| {
            let mut roots = BTreeMap::new();
            for view in self.views().iter().filter(|view| self.has_state(view)) {
                roots.entry(self.origin().name(&view.dir)).or_insert_with(|| self.root(view));
            }
            roots.into_values().collect()
        })
    }

    /// Whether a folder is a root. Lock files are no sign: large repositories ignore them.
    pub(crate) fn has_state(&self, view: &View) -> bool {
        let (dir, module) = (&view.dir, &view.config.module);
        if self.is_unit(dir) {
            return true;
        }
        if !self.has_code(dir) {
            return false;
        }
        let has = |name: &str| self.listing.files.contains(&dir.join(name));
        if has(LOCAL_STATE) || self.files.file_names(&dir.join(LOCAL_WORKSPACES)).is_some() {
            return true;
        }
        let mut backends = ["backend", "cloud"].into_iter().flat_map(|kind| module.settings(kind));
        // Terragrunt fills in the backend of a source, and roots link to a file that they share.
        let is_for_others = |file: &Path| {
            self.units().values().any(|unit| unit.local_source() == Some(dir))
                || (self.is_linked_to(file)
                    && module.files.iter().all(|own| self.is_linked_to(&own.path)))
        };
        let has_backend = backends.any(|(file, _)| !is_for_others(&file.path));
        let name = self.origin().name(dir);
        let names_it = |entry: &Entry| {
            // A pattern also meets the modules that lie among the roots.
            entry.dir.pattern() == name
                || (entry.dir.matches(&name) && self.callers(dir).is_empty())
        };
        has_backend
            || self.may_hide_backend(module)
            || self.listing.manifest.entries.iter().any(names_it)
    }

    /// A folder outside the repository, or one that is ignored, is not among the units.
    fn is_unit(&self, dir: &Path) -> bool {
        let file = dir.join("terragrunt.hcl");
        self.units().contains_key(dir)
            || (!self.listing.files.contains(&file) && self.files.exists(&file))
    }

    pub(crate) fn is_linked_to(&self, path: &Path) -> bool {
        self.files.links().any(|(_, target)| target == path)
    }

    /// A file that cannot be read must not make a root vanish.
    fn may_hide_backend(&self, module: &Module) -> bool {
        module.missing().filter_map(|file| self.files.text(&file.path).ok()).any(|text| {
            let mut words = text.lines().filter_map(|line| line.split_whitespace().next());
            words.any(|word| matches!(word.trim_matches(['"', ':']), "backend" | "cloud"))
        })
    }

    /// A folder taken for a root, whether or not it shows a sign of a state.
    pub(crate) fn root(&self, view: &View) -> Root {
        let name = self.origin().name(&view.dir);
        let entries = self.listing.manifest.entries.iter();
        let entries: Vec<_> = entries.filter(|entry| entry.dir.matches(&name)).cloned().collect();
        let is_unit = self.is_unit(&view.dir);
        let declared: Vec<_> =
            entries.iter().filter_map(|entry| entry.backend.as_deref()).collect();
        // Terragrunt has its own ways to choose a backend and variables.
        let (backends, var_files) = if is_unit {
            Default::default()
        } else {
            let backends = settings_files::backends(self, view, &declared);
            let var_files = settings_files::var_files(self, view, &backends);
            (backends, var_files)
        };
        let local_states = self.local_states(view);
        Root { view: view.clone(), name, is_unit, backends, local_states, var_files, entries }
    }

    fn local_states(&self, view: &View) -> BTreeMap<String, PathBuf> {
        let backend = Backend::in_code(&view.dir, &view.config.module);
        let Some([default, named]) = backend.local_places(self) else { return BTreeMap::new() };
        let workspace = |file: &PathBuf| {
            let name = file.parent()?.file_name().filter(|_| file.ends_with(LOCAL_STATE))?;
            Some((name.to_str()?.to_owned(), file.clone()))
        };
        let mut states: BTreeMap<_, _> = self.listing.under(&named).filter_map(workspace).collect();
        states.extend(self.files.exists(&default).then(|| (DEFAULT_WORKSPACE.to_owned(), default)));
        states
    }

    pub(super) fn stray_backends(&self) -> &[PathBuf] {
        self.stray_backends.get_or_init(|| settings_files::stray_backends(self))
    }

    /// The files, from a root's folder, that may be those of states which only `init` is told of.
    /// `known` are the states that show.
    pub(crate) fn signs_of_other_backends(
        &self,
        root: &Root,
        known: &[StateName],
    ) -> [Vec<PathBuf>; 2] {
        let is_settled = root.is_unit || root.is_declared() || !root.backends.is_empty();
        if is_settled || !settings_files::leaves_state_open(&root.view.config.module) {
            return Default::default();
        }
        let backends =
            self.stray_backends().iter().map(|file| self.origin().seen_from(root.dir(), file));
        let claimed: Vec<_> =
            known.iter().map(|state| root.found_var_files(state, known)).collect();
        let is_claimed = |file: &PathBuf| {
            claimed.iter().filter_map(VarFiles::known).any(|own| own.contains(file))
        };
        let var_files = root.var_files.iter().map(|file| file.path.clone());
        [backends.collect(), var_files.filter(|file| !is_claimed(file)).collect()]
    }

    /// The folders that look like roots, but show no state: nothing calls them, and they call a module.
    pub(crate) fn stateless(&self) -> impl Iterator<Item = &View> {
        const NOT_APPLIED: [&str; 6] =
            ["example", "test", "fixture", "wrapper", "module", "template"];
        self.views().iter().filter(|view| {
            let name = self.origin().name(&view.dir).to_lowercase();
            view.dir != self.subject().dir
                && view.config.module.declarations().any(|block| block.local_source().is_some())
                && !NOT_APPLIED.iter().any(|word| name.contains(word))
                && !self.has_state(view)
                && self.callers(&view.dir).is_empty()
        })
    }

    /// Every file that is named like one of variables, also in hidden folders.
    pub(crate) fn all_var_files(&self) -> Vec<PathBuf> {
        let all = self.listing.files.iter().cloned().chain(self.tracked_files());
        let all: BTreeSet<_> =
            all.filter(|path| FileKind::of(path) == FileKind::Variables).collect();
        all.into_iter().collect()
    }

    /// The nearest folder above a file that has code.
    pub(crate) fn owner_of(&self, file: &Path) -> Option<PathBuf> {
        settings_files::owner(self, file)
    }

    /// The files of variables that some environment of a root reads, or may. Links are resolved.
    pub(crate) fn var_files_of(&self, root: &Root) -> BTreeSet<PathBuf> {
        self.var_files_among(root, &self.listing.files)
    }

    pub(crate) fn var_files_among<'p>(
        &self,
        root: &Root,
        candidates: impl IntoIterator<Item = &'p PathBuf>,
    ) -> BTreeSet<PathBuf> {
        let unit = self.units().get(root.dir());
        let is_read = |path: &&PathBuf| {
            let is_named = || {
                root.may_read(&self.origin().seen_from(root.dir(), path))
                    || unit.is_some_and(|unit| unit.reads.contains(*path))
            };
            let is_its_own = || {
                let owner = settings_files::owner(self, path);
                // Terragrunt copies a unit's files beside its source.
                path.parent() == Some(root.dir())
                    || owner.as_deref() == Some(root.dir())
                    || (owner.is_none() && !self.listing.files.contains(*path))
            };
            FileKind::of(path) == FileKind::Variables && (is_named() || is_its_own())
        };
        let backends: Vec<_> = root
            .backends
            .iter()
            .map(|it| self.origin().join(root.dir(), it.config.as_ref()))
            .collect();
        let files = candidates.into_iter().filter(is_read).filter(|path| !backends.contains(path));
        files.map(|path| self.real(path).to_owned()).collect()
    }

    /// Fails on a table of `tfmoved.toml` that is about nothing, since that is a typing mistake.
    pub(crate) fn check_manifest(&self) -> Result<()> {
        let folders: BTreeSet<_> =
            self.listing.code_dirs().map(|dir| self.origin().name(dir)).collect();
        let mut patterns = self.listing.manifest.entries.iter().map(|entry| &entry.dir);
        match patterns.find(|dir| !folders.iter().any(|name| dir.matches(name))) {
            Some(dir) => Err(Error::new(format!("no folder with code matches {}", dir.pattern()))
                .about(MANIFEST)
                .next("give `dir` from the top of the repository")),
            None => Ok(()),
        }
    }
}

impl Root {
    pub(crate) fn dir(&self) -> &Path {
        &self.view.dir
    }

    /// The variables of `tfmoved.toml` that hold for all of its states.
    pub(crate) fn shared_env(&self) -> BTreeMap<String, String> {
        let is_shared = |entry: &&Entry| {
            entry.backend.is_none() && entry.workspace.as_deref().is_none_or(|name| name == "*")
        };
        let all = self.entries.iter().filter(is_shared).flat_map(|entry| entry.env.clone());
        all.filter(|(_, value)| !value.contains("{name}")).collect()
    }

    /// Whether its backend keeps workspaces on this disk, or has just one.
    pub(crate) fn has_all_workspaces_in_files(&self) -> bool {
        let module = &self.view.config.module;
        let mut blocks =
            module.settings("backend").chain(module.settings("cloud")).map(|(_, block)| block);
        !self.is_unit
            && blocks.all(|block| {
                block.labels.first().is_some_and(|kind| matches!(&**kind, "local" | "http"))
                    || block.body.blocks("workspaces").any(|own| own.body.value("name").is_some())
            })
    }

    pub(super) fn is_declared(&self) -> bool {
        !self.entries.is_empty()
    }

    /// Whether a file, from its folder, may choose the variables or the backend of some state.
    pub(super) fn may_read(&self, file: &Path) -> bool {
        let declared = self.entries.iter().flat_map(|entry| &entry.var_files).flatten();
        let is_declared = |pattern: &String| {
            Glob::new(&display_path(&normalised(pattern.replace("{name}", "*").as_ref())))
                .matches(&display_path(file))
        };
        self.var_files.iter().any(|own| own.path == file)
            || self.backends.iter().any(|own| normalised(own.config.as_ref()) == file)
            || declared.into_iter().any(is_declared)
    }

    /// The workspaces that `tfmoved.toml` names one by one.
    pub(crate) fn declared_workspaces(&self) -> impl Iterator<Item = &str> {
        let names = self.entries.iter().filter_map(|entry| entry.workspace.as_deref());
        names.filter(|name| !name.contains('*'))
    }

    /// Its workspaces, as far as they show without an engine.
    pub(crate) fn known_workspaces(&self) -> Vec<String> {
        let local = self.local_states.keys().map(String::as_str);
        let names: BTreeSet<_> = local.chain(self.declared_workspaces()).collect();
        let names: Vec<_> = names.into_iter().map(str::to_owned).collect();
        if names.is_empty() { vec![DEFAULT_WORKSPACE.to_owned()] } else { names }
    }

    /// Those that `init` can be given, or just `None`.
    pub(crate) fn backend_choices(&self) -> impl Iterator<Item = Option<&BackendConfig>> {
        self.backends.iter().map(Some).chain(self.backends.is_empty().then_some(None))
    }

    /// Its environments, as far as they show without an engine.
    pub(crate) fn known_environments(&self) -> Vec<Environment> {
        let workspaces = self.known_workspaces();
        let states = self
            .backend_choices()
            .flat_map(|backend| workspaces.iter().map(move |own| StateName::new(backend, own)));
        let states: Vec<_> = states.collect();
        states.iter().map(|state| self.environment(state, &states)).collect()
    }

    /// `all` are the root's states as far as they are known.
    pub(crate) fn environment(&self, state: &StateName, all: &[StateName]) -> Environment {
        let label = state.label();
        let is_alone =
            state.workspace == DEFAULT_WORKSPACE && all.iter().all(|other| other == state);
        let entries = self.entries_of(state);
        let filled = |text: &String| text.replace("{name}", &label);
        let named = entries.iter().rev().find_map(|entry| entry.var_files.as_ref());
        let env = entries.iter().flat_map(|entry| &entry.env);
        Environment {
            name: if is_alone { self.name.clone() } else { format!("{}:{label}", self.name) },
            root: self.name.clone(),
            dir: self.view.dir.clone(),
            state: state.clone(),
            var_files: match named {
                Some(files) => {
                    VarFiles::Named(files.iter().map(|file| filled(file).into()).collect())
                }
                None => self.found_var_files(state, all),
            },
            env: env.map(|(name, value)| (name.clone(), filled(value))).collect(),
        }
    }

    /// The most specific last.
    fn entries_of(&self, state: &StateName) -> Vec<&Entry> {
        let fits = |pattern: &Option<String>, own: Option<&str>| {
            pattern.as_ref().is_none_or(|pattern| {
                own.is_some_and(|own| Glob::new(pattern.trim_start_matches("./")).matches(own))
            })
        };
        let backend = state.backend.as_ref().map(|backend| &*backend.config);
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries
            .retain(|it| fits(&it.workspace, Some(&state.workspace)) && fits(&it.backend, backend));
        entries.sort_by_key(|entry| {
            let parts =
                [entry.workspace.as_deref(), entry.backend.as_deref()].into_iter().flatten();
            (parts.filter(|part| !part.contains('*')).count(), entry.dir.pattern() == self.name)
        });
        entries
    }

    fn found_var_files(&self, state: &StateName, all: &[StateName]) -> VarFiles {
        let is_alone = all.iter().all(|other| other == state);
        let folder =
            self.name.rsplit('/').next().filter(|_| is_alone && state.label() == DEFAULT_WORKSPACE);
        let goes_with = |file: &VarFile, state: &StateName| {
            file.name.as_deref().is_some_and(|name| name == state.label() || Some(name) == folder)
        };
        let paths = |keep: &dyn Fn(&VarFile) -> bool| -> Vec<_> {
            self.var_files.iter().filter(|file| keep(file)).map(|file| file.path.clone()).collect()
        };
        let own = paths(&|file| goes_with(file, state));
        let unclaimed = paths(&|file| !all.iter().any(|other| goes_with(file, other)));
        if own.is_empty() && !unclaimed.is_empty() {
            VarFiles::Unknown(unclaimed)
        } else {
            VarFiles::Found(own)
        }
    }
}
