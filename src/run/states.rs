//! Reads the states of one root: those that the user has chosen, and then the others.

use std::ffi::OsString;
use std::path::PathBuf;
use std::thread;

use super::backends::RootBackend;
use super::inputs::VariableFlags;
use super::session::Session;
use super::settings::{Purpose, WorkspaceChoice, name_of};
use super::workspaces::Workspace;
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::engine::{StateAccess, WorkspaceList, backend_config, flag, split_flag};
use crate::error::{Error, Result};
use crate::project::{BackendConfig, DEFAULT_WORKSPACE, Environment, StateName, VarFiles};
use crate::state::State;
use crate::syntax::display_path;

/// An environment of a root, as far as it could be read.
#[expect(clippy::large_enum_variant, reason = "most are read, and there are few")]
pub(super) enum Reading {
    Read(Workspace),
    Skipped(Environment),
    Failed(Environment, Error),
}

impl Session<'_> {
    /// The selected workspace, or those that flags name. None if the user's own commands reach no
    /// state while others exist, as in a fresh checkout.
    pub(super) fn chosen(&self) -> Result<Vec<Reading>> {
        let named = self.settings.named()?;
        if named.is_empty() {
            return Ok(Vec::from_iter(self.selected()?));
        }
        let mut places = Vec::new();
        for choice in &named {
            let has_it =
                |own: &&RootBackend| own.config.as_ref().is_some_and(|it| it.name == choice.name);
            let backend =
                self.backends[1..].iter().find(has_it).filter(|_| choice.backend_config.is_some());
            let workspace = match backend {
                Some(_) => self.settings.selected.as_deref().unwrap_or(DEFAULT_WORKSPACE),
                // A backend may create a mistyped workspace on first use, so names are checked first.
                None => self.check_exists(choice).map(|()| &choice.name)?,
            };
            places.push((backend.unwrap_or(&self.backends[0]), workspace, choice));
        }
        self.side_by_side(&places, |&(backend, workspace, choice)| {
            let (environment, access) =
                self.reach(backend, workspace, Choosing::Named(Some(choice)));
            if self.settings.skips(&environment) {
                return Ok(Reading::Skipped(environment));
            }
            self.initialise(backend, &access)
                .map_err(|error| error.about(format!("backend {}", choice.name)))?;
            let state = self.engine.state(&access)?;
            let name = choice.name.clone();
            Ok(Reading::Read(Workspace {
                name,
                state,
                access,
                environment: Some(environment),
                is_chosen: true,
            }))
        })
        .into_iter()
        .collect()
    }

    /// The one that the user's own commands reach. Only the engine knows which that is for sure.
    fn selected(&self) -> Result<Option<Reading>> {
        let backend = &self.backends[0];
        let expected = self.workdir.selected_workspace().unwrap_or(DEFAULT_WORKSPACE.into());
        let (environment, access) = self.reach(backend, &expected, Choosing::Named(None));
        if !backend.is_in_use || self.settings.skips(&environment) {
            return Ok(backend.is_in_use.then_some(Reading::Skipped(environment)));
        }
        let access = StateAccess { workspace: None, ..self.for_reading(&environment, access) };
        let early = thread::scope(|scope| {
            let early =
                (!self.engine.is_terragrunt()).then(|| scope.spawn(|| self.engine.state(&access)));
            let _ = self.list(backend, &access);
            early.and_then(|thread| thread.join().ok())
        });
        let state = early.unwrap_or_else(|| self.engine.state(&access))?;
        let selected = self.list(backend, &access).ok().and_then(|list| list.selected.clone());
        let workspace = selected.unwrap_or(expected);
        if state.is_none() && workspace == DEFAULT_WORKSPACE && self.known_states().len() > 1 {
            let _ = backend.is_default_empty.set(true);
            return Ok(None);
        }
        let (environment, access) = self.reach(backend, &workspace, Choosing::Named(None));
        let access = StateAccess { workspace: None, ..access };
        Ok(Some(Reading::Read(self.workspace(environment, access, state, true))))
    }

    /// Every environment of the root that is `wanted`, apart from the `chosen` ones.
    pub(super) fn others(
        &self,
        chosen: &[&Environment],
        wanted: &(dyn Fn(&Environment) -> bool + Sync),
    ) -> Vec<Reading> {
        let (mut readings, mut places) = (Vec::new(), Vec::new());
        for backend in self.backends.iter().filter(|backend| backend.is_in_use) {
            let first = self.root.declared_workspaces().next().unwrap_or(DEFAULT_WORKSPACE);
            let (environment, access) = self.reach(backend, first, Choosing::Besides(chosen));
            let access = self.for_reading(&environment, access);
            let is_passed_over = backend.config.is_some()
                && (self.settings.skips(&environment) || !wanted(&environment));
            let listed = if is_passed_over {
                Ok(None)
            } else {
                self.initialise(backend, &access)
                    .and_then(|()| self.list(backend, &access).map(Some))
            };
            let names = match listed {
                Ok(Some(list)) if !self.engine.is_remote(&access) => list.names.clone(),
                // A `cloud` block with no `workspaces` lists only the one that it is asked for.
                Ok(Some(list)) => {
                    let declared = self.root.declared_workspaces().map(str::to_owned);
                    list.names
                        .iter()
                        .cloned()
                        .chain(declared)
                        .collect::<indexmap::IndexSet<_>>()
                        .into_iter()
                        .collect()
                }
                Err(error) if self.root.declared_workspaces().next().is_none() => {
                    let is_unlisted =
                        chosen.iter().any(|other| other.state.backend == backend.config);
                    let name = if is_unlisted {
                        format!("{}:*", self.root.name)
                    } else {
                        environment.name.clone()
                    };
                    let environment = Environment { name, ..environment };
                    let is_skipped = self.settings.skips(&environment);
                    readings.extend((!is_skipped).then_some(Reading::Failed(environment, error)));
                    continue;
                }
                _ => self.root.known_workspaces(),
            };
            let is_open = |name: &String| {
                chosen.iter().all(|it| it.state != StateName::new(backend.config.as_ref(), name))
            };
            let has_named = names.iter().any(|name| name != DEFAULT_WORKSPACE);
            places.extend(names.into_iter().filter(is_open).map(|name| (backend, name, has_named)));
        }
        let read = |(backend, workspace, has_named): &(&RootBackend, String, bool)| {
            let (environment, access) = self.reach(backend, workspace, Choosing::Besides(chosen));
            // The default workspace always exists, and is mostly empty where others are in use.
            let is_spare = workspace == DEFAULT_WORKSPACE
                && (*has_named || (backend.config.is_none() && self.backends.len() > 1));
            let is_skipped = self.settings.skips(&environment);
            if !wanted(&environment)
                || (is_spare && (is_skipped || backend.is_default_empty.get() == Some(&true)))
            {
                return None;
            }
            if is_skipped {
                return Some(Reading::Skipped(environment));
            }
            let reading = self.for_reading(&environment, access.clone());
            match self.initialise(backend, &reading).and_then(|()| self.engine.state(&reading)) {
                Ok(None) if is_spare => {
                    let _ = backend.is_default_empty.set(true);
                    None
                }
                Ok(state) => Some(Reading::Read(self.workspace(environment, access, state, false))),
                Err(error) => Some(Reading::Failed(environment, error)),
            }
        };
        readings.extend(self.side_by_side(&places, read).into_iter().flatten());
        if let Some(error) = self.doubt_of_other_backends() {
            let (own, _) =
                self.reach(&self.backends[0], DEFAULT_WORKSPACE, Choosing::Besides(chosen));
            let backend = BackendConfig { name: "*".into(), config: "FILE.tfbackend".into() };
            let state = StateName::new(Some(&backend), DEFAULT_WORKSPACE);
            let others = Environment { name: format!("{}:*", self.root.name), state, ..own };
            readings
                .extend((!self.settings.skips(&others)).then_some(Reading::Failed(others, error)));
        }
        readings
    }

    /// The state that has the name of another root's, not yet read. `None` if there is no backend
    /// of that name. The variables of the other root count where this one's own files give none.
    pub(super) fn namesake(&self, name: &StateName, given: Vec<OsString>) -> Option<Workspace> {
        let has_name = |own: &&RootBackend| {
            own.is_in_use
                && own.config.as_ref().map(|it| &it.name)
                    == name.backend.as_ref().map(|it| &it.name)
        };
        let backend = self.backends.iter().find(has_name)?;
        let (mut environment, mut access) =
            self.reach(backend, &name.workspace, Choosing::Besides(&[]));
        if environment.var_files.known().is_none() && !given.is_empty() {
            environment.var_files = VarFiles::Named(Vec::new());
        }
        let (vars, files): (Vec<_>, Vec<_>) =
            given.into_iter().partition(|it| name_of(it).is_some());
        let files = files.into_iter().filter(|it| !access.variables.contains(it)).collect();
        access.variables = [files, access.variables, vars].concat();
        let name = environment.state.label();
        Some(Workspace {
            name,
            state: None,
            access,
            environment: Some(environment),
            is_chosen: true,
        })
    }

    /// Reads the state of a namesake. Says whether its workspace exists, since to read one that does
    /// not would make it.
    pub(super) fn read_namesake(&self, workspace: &mut Workspace) -> Result<bool> {
        let is_its = |own: &&RootBackend| own.private == workspace.access.backend;
        let backend = self.backends.iter().find(is_its).unwrap_or(&self.backends[0]);
        self.initialise(backend, &workspace.access)?;
        let (names, name) =
            (&self.list(backend, &workspace.access)?.names, workspace.engine_name());
        let exists = name == DEFAULT_WORKSPACE || names.iter().any(|own| own == name);
        workspace.state =
            exists.then(|| self.engine.state(&workspace.access)).transpose()?.flatten();
        Ok(exists)
    }

    /// Where `init` chooses the state, a file that no known state accounts for may be another's.
    fn doubt_of_other_backends(&self) -> Option<Error> {
        let [mut backends, mut var_files] =
            self.repository.project.signs_of_other_backends(&self.root, &self.known_states());
        let record = self.workdir.initialised_backend();
        let is_plain = self.backends.len() == 1
            && !self.root.local_states.is_empty()
            && record.is_none_or(|record| record.config["path"].is_null());
        let choices = &self.settings.workspaces;
        let flags = self.settings.variables(&self.workdir, None).into_iter();
        let typed = flags.filter_map(|word| Some(PathBuf::from(split_flag(word.to_str()?)?.1?)));
        let named = choices.iter().flat_map(|it| {
            it.var_file.clone().into_iter().chain(it.backend_config.iter().map(PathBuf::from))
        });
        let given: Vec<_> = typed.chain(named).map(|path| self.workdir.locate(&path)).collect();
        backends.append(&mut var_files);
        backends.retain(|file| {
            !is_plain && !given.iter().any(|own| self.workdir.is_same_path(own, file))
        });
        let files = listed(backends.iter().map(|file| display_path(file)));
        let cause =
            format!("`init` chooses the state of this root, and {files} may belong to others");
        (!backends.is_empty())
            .then(|| Error::new(cause).next("name each of its backends in tfmoved.toml"))
    }

    /// A note on the root's other states, for a command that answers only for the `checked` ones.
    pub(super) fn unchecked(&self, checked: &[Workspace]) -> Option<Diagnostic> {
        let states = || checked.iter().filter_map(|it| Some(&it.environment.as_ref()?.state));
        let mut others = self.known_states();
        others.retain(|other| states().all(|state| state != other));
        let is_spare = |state: &StateName| {
            let own = &self.backends[0];
            state.workspace == DEFAULT_WORKSPACE && state.backend == own.config && {
                let (environment, access) =
                    self.reach(own, DEFAULT_WORKSPACE, Choosing::Named(None));
                let access = self.for_reading(&environment, access);
                *own.is_default_empty
                    .get_or_init(|| !matches!(self.engine.state(&access), Ok(Some(_))))
            }
        };
        others.retain(|state| !is_spare(state));
        (!others.is_empty()).then(|| {
            let names = listed(others.iter().map(StateName::label));
            let message =
                format!("other workspaces share these blocks and were not checked: {names}");
            Diagnostic::new(Code::UncheckedWorkspaces, message)
                .help("name them with --workspace, or check all with --recursive")
        })
    }

    /// Some credentials may read one workspace and not list the others.
    pub(super) fn may_have_unknown_states(&self) -> bool {
        self.backends.iter().any(|backend| backend.workspaces.get().is_some_and(Result::is_err))
            || self.doubt_of_other_backends().is_some()
    }

    fn workspace(
        &self,
        environment: Environment,
        access: StateAccess,
        state: Option<State>,
        is_chosen: bool,
    ) -> Workspace {
        let is_alone = environment.name == self.root.name;
        let name =
            if is_alone { environment.state.workspace.clone() } else { environment.state.label() };
        Workspace { name, state, access, environment: Some(environment), is_chosen }
    }

    /// As far as they show with no further call of the engine.
    pub(super) fn known_environments(&self) -> Vec<Environment> {
        let states = self.known_states();
        let has_named = states.iter().any(|state| state.workspace != DEFAULT_WORKSPACE);
        let is_spare = |state: &StateName| {
            has_named
                && state.workspace == DEFAULT_WORKSPACE
                && !self.root.local_states.contains_key(DEFAULT_WORKSPACE)
        };
        states
            .iter()
            .filter(|state| !is_spare(state))
            .map(|state| self.root.environment(state, &states))
            .collect()
    }

    /// From the backends, and the lists of workspaces that have been read so far.
    fn known_states(&self) -> Vec<StateName> {
        let of = |backend: &RootBackend| {
            let listed = backend.workspaces.get().and_then(|list| list.as_ref().ok());
            let names =
                listed.map_or_else(|| self.root.known_workspaces(), |list| list.names.clone());
            names
                .iter()
                .map(|name| StateName::new(backend.config.as_ref(), name))
                .collect::<Vec<_>>()
        };
        self.backends.iter().filter(|backend| backend.is_in_use).flat_map(of).collect()
    }

    /// An environment with its inputs, and how the engine gets at it.
    fn reach(
        &self,
        backend: &RootBackend,
        workspace: &str,
        choosing: Choosing<'_>,
    ) -> (Environment, StateAccess) {
        let state = StateName::new(backend.config.as_ref(), workspace);
        let mut environment = self.root.environment(&state, &self.known_states());
        let flags =
            VariableFlags { settings: &self.settings, root: &self.root, workdir: &self.workdir };
        let named = self.settings.workspaces.iter().find(|choice| choice.name == state.label());
        let variables = match choosing {
            Choosing::Named(choice) => flags.of_chosen(&mut environment, choice),
            Choosing::Besides(_) if named.is_some() => flags.of_chosen(&mut environment, named),
            Choosing::Besides(chosen) => flags.of_other(&mut environment, chosen),
        };
        // A file of settings from the user's shell is for the folder's own backend.
        let mut init_flags = self.settings.init_flags.clone();
        init_flags.retain(|flag| {
            backend.private.is_none() || backend_config(flag).is_none_or(|it| it.contains('='))
        });
        let is_plain = matches!(choosing, Choosing::Named(_)) && self.settings.workspaces.len() < 2;
        let access = StateAccess {
            workspace: Some(workspace.to_owned()),
            backend: backend.private.clone(),
            variables,
            init_flags,
            env: environment.env.clone(),
            label: (!is_plain).then(|| environment.name.clone()),
            copy: None,
        };
        (environment, access)
    }

    /// `{name}.tfvars` names a file for the default workspace too, which it lacks if it is not in use.
    fn for_reading(&self, environment: &Environment, mut access: StateAccess) -> StateAccess {
        let files = environment.var_files.candidates().iter().map(|file| self.workdir.locate(file));
        let missing =
            files.filter(|file| environment.state.workspace == DEFAULT_WORKSPACE && !file.exists());
        let missing: Vec<_> = missing.map(|file| flag("var-file", file)).collect();
        access.variables.retain(|word| !missing.contains(word));
        access
    }

    fn initialise(&self, backend: &RootBackend, access: &StateAccess) -> Result<()> {
        let initialise = || {
            let Some(private) = &backend.private else {
                // A plan is sure to need it, and any other call asks for it if it does.
                let is_needed = self.is_passing_through() && self.settings.purpose == Purpose::Plan;
                let initialise = || self.engine.initialise_root(access, &self.repository.downloads);
                return is_needed.then(initialise).unwrap_or(Ok(()));
            };
            // One at a time, since each reuses the downloads of the last, and writes the lock file.
            let mut downloads =
                self.downloads.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
            self.engine.initialise(access, &downloads)?;
            downloads.clone_from(&private.data_dir);
            Ok(())
        };
        backend.initialised.get_or_init(initialise).clone()
    }

    fn list<'b>(
        &self,
        backend: &'b RootBackend,
        access: &StateAccess,
    ) -> Result<&'b WorkspaceList> {
        let is_guess = access.workspace.as_deref() == Some(DEFAULT_WORKSPACE);
        let access = StateAccess {
            workspace: access.workspace.clone().filter(|_| !is_guess),
            ..access.clone()
        };
        backend
            .workspaces
            .get_or_init(|| self.engine.workspaces(&access))
            .as_ref()
            .map_err(Error::clone)
    }

    fn check_exists(&self, choice: &WorkspaceChoice) -> Result<()> {
        let (name, backend) = (&choice.name, &self.backends[0]);
        let (environment, access) = self.reach(backend, name, Choosing::Named(Some(choice)));
        let Ok(WorkspaceList { names: known, .. }) = self.list(backend, &access) else {
            return Ok(());
        };
        let is_unlisted = || {
            self.engine.is_remote(&access)
                && self.engine.workspaces(&access).is_ok_and(|list| list.names.contains(name))
        };
        if known.is_empty()
            || name == DEFAULT_WORKSPACE
            || known.contains(name)
            || self.settings.skips(&environment)
            || is_unlisted()
        {
            return Ok(());
        }
        let step = format!("check --workspace and TF_WORKSPACE; there are {}", listed(known));
        Err(Error::new(format!("there is no workspace {name}")).next(step))
    }
}

#[derive(Clone, Copy)]
enum Choosing<'a> {
    /// By a flag, or by being selected.
    Named(Option<&'a WorkspaceChoice>),
    /// Besides those that were.
    Besides(&'a [&'a Environment]),
}
