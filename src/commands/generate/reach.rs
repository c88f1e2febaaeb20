//! Which other environments an edit by hand reaches, and which of them the new blocks serve as
//! they are. The old code says what was edited. Without it, the moves do, and none is served.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::request::Request;
use crate::address::{Address, Path};
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::emitter::{self, LocalModule, Placement};
use crate::error::Result;
use crate::moves::{MoveSet, Statement};
use crate::plan::Change;
use crate::project::{Project, Root, Succession};
use crate::refactor;
use crate::run::environments::{Environments, OpenRoot};
use crate::run::lag::Lag;
use crate::run::other_roots::OtherRoot;
use crate::run::repository::Repository;
use crate::run::solution::Solution;
use crate::semantic::{Config, Module};
use crate::workdir::{Base, Revision};

/// Code that was last applied longer ago than this is for `--base` to name.
const MAX_COMMITS: usize = 30;

#[derive(Default)]
pub(super) struct Reached {
    pub to_plan: Vec<Root>,
    pub served: Vec<Root>,
    /// The edited files of modules.
    pub edited: Vec<PathBuf>,
}

pub(super) fn find(
    environments: &Environments<'_>,
    solutions: &BTreeMap<PathBuf, Vec<Solution>>,
    (request, others): (&Request<'_>, &[OtherRoot<'_>]),
) -> Result<Reached> {
    let (repository, mut reached) = (environments.repository, Reached::default());
    let (project, mut lag) = (&repository.project, Lag::new(repository));
    for open in &environments.roots {
        let (Some(own), root) = (solutions.get(open.dir()), &open.session.root) else { continue };
        let is_unread = |other: &&Root| {
            other.dir() != root.dir()
                && !environments.is_whole(other.dir())
                && others.iter().all(|it| it.session.root.dir() != other.dir())
        };
        let has_other_states = !environments.is_whole(root.dir()) && open.has_other_states();
        let has_other_readers = project.roots().iter().any(|other| is_unread(&other))
            || project.stateless().next().is_some();
        if !has_other_states && !has_other_readers {
            continue;
        }
        let edit = Edit::new(repository, open, own, request)?;
        if has_other_states {
            if edit.serves_other_states() && edit.serves(root, &edit.in_root, &mut lag) {
                &mut reached.served
            } else {
                &mut reached.to_plan
            }
            .push(root.clone());
        }
        let config = &root.view.config;
        let dirs: BTreeSet<_> =
            config.modules().into_iter().map(|(_, module)| &module.dir).collect();
        for module in dirs.into_iter().filter_map(|dir| LocalModule::find(config, dir)) {
            let edited = edit.edited_files(&module);
            let mut readers = project.roots_reached_by(&edited);
            reached.edited.extend(edited);
            readers.retain(is_unread);
            let is_served = !readers.is_empty()
                && module.dir() != root.dir()
                && edit.serves_callers_of(&module);
            for reader in readers {
                // One that only links to a file of the module does not get its blocks.
                let calls_it = LocalModule::find(&reader.view.config, module.dir()).is_some();
                if is_served
                    && calls_it
                    && refactor::loads(project, &reader.view.config)
                    && edit.keeps_module_in(reader, &module)
                    && edit.serves(reader, &[], &mut lag)
                {
                    &mut reached.served
                } else {
                    &mut reached.to_plan
                }
                .push(reader.clone());
            }
        }
    }
    for roots in [&mut reached.to_plan, &mut reached.served] {
        roots.sort_by(|a, b| a.name.cmp(&b.name));
        roots.dedup_by(|a, b| a.name == b.name);
    }
    Ok(reached)
}

/// The user's edit, as one root has met it.
struct Edit<'a> {
    project: &'a Project,
    root: &'a Root,
    old: Option<Project>,
    /// The new blocks that suit any input, relative to their modules.
    in_modules: BTreeMap<PathBuf, Vec<Statement>>,
    in_root: Vec<Statement>,
    /// The objects that no `moved` block takes care of.
    unsettled: Vec<&'a Address>,
    /// All that move, or might have to.
    affected: Vec<&'a Address>,
}

impl<'a> Edit<'a> {
    fn new(
        repository: &'a Repository<'_>,
        open: &'a OpenRoot<'_>,
        solutions: &'a [Solution],
        request: &Request<'_>,
    ) -> Result<Self> {
        let root = &open.session.root;
        let blocks = emitter::once_each(
            solutions.iter().flat_map(|own| own.emission.blocks.clone()).collect(),
        );
        let placement = request.destination.placement(
            repository,
            root,
            &open.config,
            open.has_several_states(),
        )?;
        let placed = placement.place(&blocks);
        let unsettled = solutions.iter().flat_map(|Solution { emission, pairing, .. }| {
            let obstructed = emission.obstacles.iter().map(|(pair, _)| pair);
            let imported = emission.handed_over();
            let moves = emission.needs_state_mv.iter().chain(obstructed).chain(imported);
            moves.map(|pair| &pair.from).chain(pairing.leftovers.iter().map(|own| &own.address))
        });
        let changes = solutions.iter().flat_map(|own| own.baseline.live());
        let affected =
            changes.filter(|it| it.previous.is_some() || !it.is_declared()).map(Change::origin);
        let affected: Vec<_> = affected.chain(unsettled.clone()).collect();
        Ok(Self {
            project: &repository.project,
            root,
            old: old_code(repository, Some((root, &affected)))?,
            in_modules: placed
                .in_modules
                .into_iter()
                .map(|(module, own)| (module.dir().to_owned(), own))
                .collect(),
            in_root: placed.in_root,
            unsettled: unsettled.collect(),
            affected,
        })
    }

    /// With links resolved.
    fn edited_files(&self, module: &LocalModule) -> Vec<PathBuf> {
        let planned = |module: &Module| -> BTreeMap<PathBuf, String> {
            let files = module.files.iter().filter(|file| file.kind.is_planned());
            // Git may convert line ends on the way out.
            files.map(|file| (file.path.clone(), file.text.replace('\r', ""))).collect()
        };
        let now = planned(module.module());
        let then = match &self.old {
            Some(old) => planned(&old.view_of(module.dir()).config.module),
            None if self.affected.iter().any(|address| module.holds(address.path())) => {
                BTreeMap::new()
            }
            None => return Vec::new(),
        };
        let differing =
            now.keys().chain(then.keys()).filter(|path| now.get(*path) != then.get(*path));
        differing.map(|path| self.project.real(path).to_owned()).collect()
    }

    fn serves_callers_of(&self, module: &LocalModule) -> bool {
        let ends = self.in_root.iter().flat_map(|block| [&block.from, &block.to]);
        let mut open = ends.chain(self.unsettled.iter().map(|address| address.path()));
        !open.any(|path| module.holds(path))
            && self.keeps_every_instance(module.dir(), module.config(), &[])
    }

    /// With nothing to move here, nothing says that another state has nothing to move either.
    fn serves_other_states(&self) -> bool {
        let config = &self.root.view.config;
        let whole = Placement::new(Vec::from_iter(LocalModule::find(config, &config.module.dir)));
        !self.affected.is_empty()
            && self.unsettled.is_empty()
            && whole.place(&self.in_root).in_root.is_empty()
            && self.keeps_every_instance(self.root.dir(), config, &self.in_root)
    }

    fn old_config(&self, dir: &std::path::Path) -> Option<Arc<Config>> {
        Some(self.old.as_ref()?.view_of(dir).config)
    }

    /// Those that a configuration has, its share of the new ones, and `more`.
    fn all_blocks(&self, config: &Config, more: &[Statement]) -> MoveSet {
        let mut blocks = MoveSet::of(config);
        blocks.extend(more.iter().cloned());
        for (scope, module) in config.modules() {
            let own = self.in_modules.get(&module.dir).into_iter().flatten();
            blocks.extend(own.map(|block| Statement { scope: scope.clone(), ..block.clone() }));
        }
        blocks
    }

    /// Whether another root still has a place for each object of the module. It may be edited too.
    fn keeps_module_in(&self, reader: &Root, module: &LocalModule) -> bool {
        let Some(old) = self.old_config(reader.dir()) else {
            return false;
        };
        let (new, then) = (&reader.view.config, LocalModule::find(&old, module.dir()));
        let succession = Succession::new(&old, new, &self.all_blocks(new, &[]));
        then.is_none_or(|then| !succession.lost().any(|path| then.holds(path)))
    }

    /// Whether the blocks suit the states of a root, however far behind those are.
    fn serves(&self, root: &Root, more: &[Statement], lag: &mut Lag<'_>) -> bool {
        let Some(old) = self.old_config(root.dir()) else {
            return false;
        };
        let blocks = self.all_blocks(&root.view.config, more);
        let moved = |path: &Path| {
            path.clone()
                .into_address()
                .map_or(path.clone(), |at| blocks.route(&at).end.path().clone())
        };
        !lag.may_hold_back(root, &old, &moved)
    }

    /// Whether the blocks in and under a module take every old instance to a new one, whatever the
    /// inputs are.
    fn keeps_every_instance(
        &self,
        dir: &std::path::Path,
        new: &Config,
        more: &[Statement],
    ) -> bool {
        let Some(old) = self.old_config(dir) else { return false };
        let blocks = self.all_blocks(new, more);
        let was_there = !old.module.files.is_empty();
        was_there && Succession::new(&old, new, &blocks).doubtful().next().is_none()
    }
}

/// The repository before the edit: at `--base`, or else in the first commit, from where the branch
/// left the default one, in which a root has the objects that now move.
pub(super) fn old_code(
    repository: &Repository<'_>,
    witness: Option<(&Root, &[&Address])>,
) -> Result<Option<Project>> {
    let (workdir, project) = (&repository.workdir, &repository.project);
    let version = |revision: Revision| project.in_version(Arc::new(revision));
    let commits = match &repository.settings.base {
        Some(Base::Named(name)) => return Ok(Some(version(workdir.revision(name)?))),
        Some(Base::None) => return Ok(None),
        None => workdir.fork_point().into_iter().chain(workdir.recent_commits(MAX_COMMITS)),
    };
    let fits = |old: &Project| {
        witness.is_none_or(|(root, objects)| {
            let config = old.view_of(root.dir()).config;
            objects.iter().all(|object| config.allows(object.path()) != Some(false))
        })
    };
    Ok(commits.filter_map(|id| workdir.revision(&id).ok()).map(version).find(fits))
}

/// Saved plans of some states of a root say nothing of its others, which share the file.
pub(super) fn beyond_saved_plans(root: &Root, solutions: &[Solution]) -> Option<Diagnostic> {
    let (states, config) = (root.known_environments(), &root.view.config);
    if states.len() <= solutions.len() {
        return None;
    }
    let blocks: Vec<_> = solutions.iter().flat_map(|own| own.emission.blocks.clone()).collect();
    let whole = Placement::new(Vec::from_iter(LocalModule::find(config, &config.module.dir)));
    let names = listed(states.iter().map(|own| own.state.label()));
    let message = format!(
        "these blocks depend on inputs, and {names} would share them, so nothing was written"
    );
    let finding = Diagnostic::new(Code::UncheckedWorkspaces, message)
        .help("give a --plan for each, or run this without --plan");
    (!whole.place(&blocks).in_root.is_empty()).then_some(finding)
}
