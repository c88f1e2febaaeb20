//! The environments that a run answers for. Each is read, skipped, served with no plan, or in the
//! way, and the report has a line for each.

use std::path::{Path, PathBuf};

use super::new_root::NewRoot;
use super::repository::Repository;
use super::session::Session;
use super::settings::{EmptyState, Extent, Purpose};
use super::states::Reading;
use super::workspaces::Workspace;
use crate::address::shell_word;
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::error::{Error, Result};
use crate::moves::MoveSet;
use crate::project::{Environment, Root, Tree};
use crate::report::{Covered, Scope, Standing};
use crate::semantic::Config;
use crate::syntax::{Dialect, display_path};
use crate::workdir::Base;

/// A root with an engine, and those of its states that have been read.
pub(crate) struct OpenRoot<'a> {
    pub session: Session<'a>,
    /// As the engine reads it, with paths from the root's own folder.
    pub config: Config,
    pub existing: MoveSet,
    pub workspaces: Vec<Workspace>,
}

pub(crate) struct Environments<'a> {
    pub repository: &'a Repository<'a>,
    pub roots: Vec<OpenRoot<'a>>,
    pub skipped: Vec<Environment>,
    /// Those that stop the run, each with the reason.
    pub blocked: Vec<(Environment, Diagnostic)>,
    /// On the folders that `--changed` reaches, and that are no environments.
    pub note: Option<Diagnostic>,
    /// Those that have no objects, and so nothing to lose.
    empty: Vec<Environment>,
    /// The roots of which every environment is accounted for.
    whole: Vec<PathBuf>,
}

/// Picks environments.
type Filter<'f> = &'f (dyn Fn(&Root, &Environment) -> bool + Sync);

impl<'a> Environments<'a> {
    pub(crate) fn new(repository: &'a Repository<'a>) -> Self {
        let (roots, skipped, blocked, note, empty, whole) = Default::default();
        Self { repository, roots, skipped, blocked, note, empty, whole }
    }

    /// Those that the command line asks about: all under the folder with `--recursive`, those that
    /// read the folder if it is a module, and else the selected or named ones.
    pub(crate) fn asked_about(repository: &'a Repository<'a>, named: Named) -> Result<Self> {
        let (mut environments, project) = (Self::new(repository), &repository.project);
        let settings = repository.settings;
        let mut roots: Vec<&Root> = match settings.extent {
            Extent::Folder if repository.is_in_root() || repository.readers().is_empty() => {
                environments.open_own()?;
                return Ok(environments);
            }
            Extent::Folder => repository.readers(),
            Extent::Recursive | Extent::Changed => {
                let under = project
                    .roots()
                    .iter()
                    .filter(|it| project.origin().is_under(it.dir(), "".as_ref()));
                under.collect()
            }
        };
        if roots.is_empty() {
            return Err(Error::new(format!("there is no environment under {}", repository.workdir.root.display()))
                .next("a root has a backend, a `cloud` block, a local state or a terragrunt.hcl; name any other in tfmoved.toml"));
        }
        let changed = (settings.extent == Extent::Changed)
            .then(|| repository.workdir.changed_files(settings.base.as_ref()))
            .transpose()?;
        environments.note = changed
            .as_ref()
            .and_then(|paths| repository.note_on_stateless(&project.respelled(paths)));
        let reach = changed.map(|paths| project.reach(&paths));
        roots.retain(|root| reach.as_ref().is_none_or(|reach| reach.has_root(root)));
        let is_wanted = |root: &Root, environment: &Environment| {
            let choices = &settings.workspaces;
            reach.as_ref().is_none_or(|reach| reach.has(root, environment))
                && (named == Named::OnlySupplyInputs
                    || choices.is_empty()
                    || choices.iter().any(|it| it.name == environment.state.label()))
        };
        environments.open_some(&roots, &is_wanted, settings.empty_state)?;
        let is_unmet = !settings.workspaces.is_empty()
            && reach.is_none()
            && environments.coverage().is_empty();
        if is_unmet {
            return Err(Error::new("no environment has that workspace or backend")
                .next("`tfmoved envs` lists them"));
        }
        Ok(environments)
    }

    /// The selected or named environments of the command's own folder.
    pub(crate) fn open_own(&mut self) -> Result<()> {
        let (repository, root) = (self.repository, self.repository.own_root());
        if repository.settings.skips_root(&root.name) {
            return self.open(&[&root]).map(drop);
        }
        let session = Session::open(repository, root.clone(), repository.settings.clone())?;
        let readings = session.chosen()?;
        let is_unchosen = readings.is_empty();
        self.roots.push(OpenRoot::new(session));
        self.accept(self.roots.len() - 1, readings, EmptyState::Allow)?;
        if is_unchosen {
            self.open_some(&[&root], &|_, _| true, repository.settings.empty_state)?;
        }
        Ok(())
    }

    /// Every environment of some roots that a change reaches. Says whether any root was new.
    pub(crate) fn open(&mut self, roots: &[&Root]) -> Result<bool> {
        let mut roots = roots.to_vec();
        roots.retain(|root| !self.is_whole(root.dir()));
        self.open_some(&roots, &|_, _| true, EmptyState::AllowIfCertain)?;
        Ok(!roots.is_empty())
    }

    pub(crate) fn is_whole(&self, dir: &Path) -> bool {
        self.whole.iter().any(|own| own == dir)
    }

    fn open_some(
        &mut self,
        roots: &[&Root],
        is_wanted: Filter<'_>,
        empty: EmptyState,
    ) -> Result<()> {
        let (repository, settings) = (self.repository, self.repository.settings);
        let mut places = Vec::new();
        for &root in roots {
            let known = root.known_environments();
            let is_whole = known.iter().all(|environment| is_wanted(root, environment));
            self.whole.extend(is_whole.then(|| root.dir().to_owned()));
            if settings.skips_root(&root.name) {
                self.skipped.extend(known.into_iter().filter(|it| is_wanted(root, it)));
            } else if let Some(at) = self.roots.iter().position(|open| open.dir() == root.dir()) {
                places.push(at);
            } else {
                match Session::open(
                    repository,
                    root.clone(),
                    settings.for_root(root, &repository.workdir, !repository.is_in_root()),
                ) {
                    Ok(session) => {
                        places.push(self.roots.len());
                        self.roots.push(OpenRoot::new(session));
                    }
                    Err(error) => known.into_iter().for_each(|it| self.block(it, &error)),
                }
            }
        }
        let read = |&at: &usize| {
            let (session, dir) = (&self.roots[at].session, self.roots[at].dir());
            let seen: Vec<_> = self.all().filter(|environment| environment.dir == dir).collect();
            let chosen = self.roots[at].workspaces.iter().filter(|it| it.is_chosen);
            let chosen: Vec<_> = chosen.filter_map(|it| it.environment.as_ref()).collect();
            session.others(&chosen, &|it| {
                is_wanted(&session.root, it) && seen.iter().all(|own| own.state != it.state)
            })
        };
        let readings = repository.jobs.side_by_side(&places, read);
        repository.interrupts.check()?;
        places
            .into_iter()
            .zip(readings)
            .try_for_each(|(at, readings)| self.accept(at, readings, empty))
    }

    fn accept(&mut self, at: usize, readings: Vec<Reading>, empty: EmptyState) -> Result<()> {
        let has_run = readings.iter().any(|reading| matches!(reading, Reading::Read(_)));
        let loaded = if has_run && self.roots[at].workspaces.is_empty() {
            self.roots[at].load()
        } else {
            Ok(())
        };
        for reading in readings {
            let workspace = match reading {
                Reading::Read(workspace) => workspace,
                Reading::Skipped(environment) => {
                    self.skipped.push(environment);
                    continue;
                }
                Reading::Failed(environment, error) => {
                    self.block(environment, &error);
                    continue;
                }
            };
            let is_empty = workspace.state.is_none() && !workspace.is_chosen;
            let checked = loaded.clone().and_then(|()| {
                if is_empty {
                    self.roots[at].new_root(empty).require_state(&workspace)
                } else {
                    Ok(())
                }
            });
            match checked {
                Ok(()) if is_empty => self.empty.extend(workspace.environment),
                Ok(()) => self.roots[at].workspaces.push(workspace),
                Err(error) => self.fail(&workspace, error)?,
            }
        }
        Ok(())
    }

    /// Sets aside those whose variables are not known, for a run that would depend on them.
    pub(crate) fn require_inputs(&mut self) {
        let is_unknown = |it: &mut Workspace| {
            it.state.is_some()
                && it.environment.as_ref().is_some_and(|own| own.var_files.known().is_none())
        };
        let unknown = self
            .roots
            .iter_mut()
            .flat_map(|root| root.workspaces.extract_if(.., is_unknown).collect::<Vec<_>>());
        let unknown: Vec<_> = unknown.filter_map(|workspace| workspace.environment).collect();
        for environment in unknown {
            self.block_for_inputs(environment);
        }
    }

    /// For a skipped environment that could not be given its blocks.
    pub(crate) fn block_skipped(&mut self, environment: Environment, finding: Diagnostic) {
        self.skipped.retain(|own| own.name != environment.name);
        self.blocked.push((environment, finding));
    }

    pub(crate) fn block_for_inputs(&mut self, environment: Environment) {
        let cause = match environment.var_files.candidates() {
            [] => "those on the command line are meant for another".to_owned(),
            files => format!(
                "it may be applied with {}, or with more",
                listed(files.iter().map(|it| display_path(it)))
            ),
        };
        let name = if environment.name == "." { "the top folder" } else { &environment.name };
        let message = format!("the variables of {name} are not known: {cause}");
        let help = "name its files in tfmoved.toml (`[]` for none), or with --workspace NAME=VARFILE or --var-file";
        self.block_skipped(environment, Diagnostic::new(Code::UnknownInputs, message).help(help));
    }

    /// An environment that the user chose ends the run with the error. Any other stops the change.
    pub(crate) fn fail(&mut self, workspace: &Workspace, error: Error) -> Result<()> {
        self.repository.interrupts.check()?;
        let Some(environment) = workspace.environment.clone().filter(|_| !workspace.is_chosen)
        else {
            return Err(error);
        };
        for root in &mut self.roots {
            root.workspaces.retain(|own| own.title() != environment.name);
        }
        self.block(environment, &error);
        Ok(())
    }

    fn block(&mut self, environment: Environment, error: &Error) {
        let finding = unplannable(&environment, error);
        self.blocked.push((environment, finding));
    }

    pub(crate) fn workspaces(&self) -> impl Iterator<Item = (&OpenRoot<'a>, &Workspace)> {
        self.roots.iter().flat_map(|root| root.workspaces.iter().map(move |own| (root, own)))
    }

    fn all(&self) -> impl Iterator<Item = &Environment> {
        let read = self.workspaces().filter_map(|(_, workspace)| workspace.environment.as_ref());
        read.chain(&self.skipped).chain(&self.empty).chain(self.blocked.iter().map(|(own, _)| own))
    }

    /// Does the work for each state that was read, in the order of [`Self::workspaces`].
    pub(crate) fn side_by_side<R: Send>(
        &self,
        work: impl Fn(&OpenRoot<'a>, &Workspace) -> R + Sync,
    ) -> Vec<R> {
        let in_root = |root: &OpenRoot<'a>| {
            root.session.side_by_side(&root.workspaces, |own| work(root, own))
        };
        self.repository.jobs.side_by_side(&self.roots, in_root).into_iter().flatten().collect()
    }

    /// What a report has to say of where an entry about this workspace belongs.
    pub(crate) fn scope_of(&self, workspace: &Workspace) -> Scope {
        let dir = workspace.environment.as_ref().map(|own| &own.dir);
        let is_among_others = self.all().filter(|other| Some(&other.dir) == dir).nth(1).is_some();
        let spans_roots = self.all().any(|environment| environment.dir != Path::new(""));
        Scope {
            workspace: is_among_others.then(|| workspace.name.as_str().into()),
            environment: spans_roots.then(|| workspace.title().into()),
        }
    }

    pub(crate) fn findings(&self) -> impl Iterator<Item = Diagnostic> {
        self.blocked.iter().map(|(_, finding)| finding.clone())
    }

    /// The engines as the user would type them. `None` if none has run.
    pub(crate) fn engine_name(&self) -> Option<String> {
        let names: indexmap::IndexSet<_> =
            self.roots.iter().map(|root| &root.session.engine.name).collect();
        (!names.is_empty()).then(|| listed(names))
    }

    pub(crate) fn plans_made(&self) -> usize {
        self.roots.iter().map(|root| root.session.engine.plans_made()).sum()
    }

    /// A line for each, in the order of their names. The caller adds what it found in those read.
    pub(crate) fn coverage(&self) -> Vec<Covered> {
        self.coverage_with(&[])
    }

    /// The same, with the environments of roots that blocks in their modules serve.
    pub(crate) fn coverage_with(&self, served: &[&Root]) -> Vec<Covered> {
        let line = |environment: &Environment, standing| Covered::new(&environment.name, standing);
        let mut lines: Vec<_> =
            self.workspaces().map(|(_, own)| Covered::new(own.title(), Standing::Read)).collect();
        lines.extend(self.skipped.iter().map(|own| line(own, Standing::Skipped)));
        lines.extend(self.empty.iter().map(|own| line(own, Standing::Empty)));
        lines.extend(
            self.blocked.iter().map(|(own, _)| Covered {
                toml: Some(own.as_toml()),
                ..line(own, Standing::Blocked)
            }),
        );
        for root in served.iter().filter(|root| !self.is_whole(root.dir())) {
            let open = self.roots.iter().find(|open| open.dir() == root.dir());
            let known = open.map_or_else(
                || root.known_environments(),
                |open| open.session.known_environments(),
            );
            let is_new = |own: &&Environment| {
                self.all().all(|other| other.dir != own.dir || other.state != own.state)
            };
            lines.extend(known.iter().filter(is_new).map(|own| line(own, Standing::Served)));
        }
        lines.sort_by(|a, b| a.name.cmp(&b.name));
        lines
    }
}

/// What `--workspace` and `--backend` mean in a run over several roots.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Named {
    /// For a command that writes, and so answers for all.
    OnlySupplyInputs,
    AreAllThatCount,
}

pub(super) fn unplannable(environment: &Environment, error: &Error) -> Diagnostic {
    let cause = error.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    let step = error.next_step().filter(|step| !step.contains("--var"));
    let help = format!(
        "{}; or go on without proof for it, with --skip {}",
        step.unwrap_or("give it its `var_files` and `env` in tfmoved.toml"),
        shell_word(&environment.name)
    );
    Diagnostic::new(Code::Unplannable, format!("{} cannot be planned: {cause}", environment.name))
        .help(help)
}

impl<'a> OpenRoot<'a> {
    fn new(session: Session<'a>) -> Self {
        Self {
            session,
            config: Config::default(),
            existing: MoveSet::default(),
            workspaces: Vec::new(),
        }
    }

    /// The engine has to have run, since it fetches modules and fills Terragrunt's cache.
    fn load(&mut self) -> Result<()> {
        match self.session.config() {
            Ok(config) => (self.existing, self.config) = (MoveSet::of(&config), config),
            // Code that cannot be read is no reason to keep no copy of the state.
            Err(_) if self.session.settings.purpose == Purpose::Snapshot => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    pub(crate) fn dir(&self) -> &Path {
        self.session.root.dir()
    }

    /// Whether it has environments that are not open.
    pub(crate) fn has_other_states(&self) -> bool {
        self.unchecked().is_some() || self.session.may_have_unknown_states()
    }

    pub(crate) fn has_several_states(&self) -> bool {
        self.workspaces.len() > 1 || self.unchecked().is_some()
    }

    /// A note on those, for a command that answers only for what it is asked about.
    pub(crate) fn unchecked(&self) -> Option<Diagnostic> {
        self.session.unchecked(&self.workspaces)
    }

    /// The old code for this root. One that the branch has added is not in `base`, and a folder is
    /// the old code of the command's own root alone.
    pub(crate) fn base(&self) -> Option<&Base> {
        let has_it = |name: &str| {
            let revision = self.session.repository.top.revision(name);
            let dir = self.session.repository.project.origin().within_top(self.dir());
            revision.is_ok_and(|old| {
                old.file_names(&dir).is_some_and(|names| {
                    names.iter().any(|it| Dialect::needed_by(it.as_ref()).is_some())
                })
            })
        };
        self.session.settings.base.as_ref().filter(|base| match base {
            Base::Named(name) if self.dir() != Path::new("") => has_it(name),
            _ => true,
        })
    }

    pub(crate) fn new_root(&self, empty_state: EmptyState) -> NewRoot<'_> {
        let Session { settings, workdir, .. } = &self.session;
        NewRoot { settings, workdir, config: &self.config, empty_state }
    }
}
