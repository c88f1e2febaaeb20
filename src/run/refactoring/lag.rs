//! A resource that has gained or lost `count` moves unasked, but only while no block names it. So
//! no block for it suits a state that has yet to make that move, and such a state needs a plan.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;

use crate::address::{Address, Key, Kind, Path, Step};
use crate::moves::{MoveSet, implied_target};
use crate::project::Root;
use crate::refactor::AddressMaps;
use crate::run::repository::Repository;
use crate::semantic::Config;
use crate::state::State;
use crate::workdir::Base;

/// A state is taken to have caught up with older changes.
const MAX_COMMITS: usize = 30;

pub(super) struct Lag<'a> {
    repository: &'a Repository<'a>,
    /// By folder, the versions of a module that a state elsewhere may have been applied with.
    versions: HashMap<PathBuf, Vec<Arc<Config>>>,
}

impl<'a> Lag<'a> {
    pub(super) fn new(repository: &'a Repository<'a>) -> Self {
        Self { repository, versions: HashMap::default() }
    }

    /// Whether a state of the root may have such a move pending for a resource that gets a block.
    pub(super) fn may_hold_back(&mut self, root: &Root, addresses: &AddressMaps) -> bool {
        let (config, existing) = (&root.view.config, MoveSet::of(&root.view.config));
        let (route, mut earlier) = (addresses.in_environment(&root.view, 0), Vec::new());
        for (calls, module) in config.modules() {
            for block in module.declarations().filter(|it| it.name.kind == Kind::Managed) {
                let key = block.count().map(|_| Key::Index(0));
                let path = Path::join(&calls, &[Step { name: block.name.clone(), key }]);
                let is_moved = block.for_each().is_none() && route.apply(&path) != path;
                let today = path.into_address().filter(|_| is_moved);
                let unnamed = today.filter(|it| existing.naming_resource_of(it).is_none());
                earlier.extend(unnamed.and_then(|it| Some((module, implied_target(&it)?))));
            }
        }
        if earlier.is_empty() {
            return false;
        }
        if root.local_states.is_empty() {
            let had = |old: &Arc<Config>, at: &Address| {
                old.module.declaration(&at.resource().name).is_some_and(|it| it.accepts(at.key()))
            };
            return earlier
                .iter()
                .any(|(module, at)| self.versions(&module.dir).iter().any(|old| had(old, at)));
        }
        let read = |file| State::from_json(self.repository.workdir.read_input(file).ok()?).ok();
        let is_behind = |state: State| {
            state.live().any(|object| {
                let at =
                    object.address.path().without_keys().with_key(object.address.key().cloned());
                earlier.iter().any(|(_, it)| *it.path() == at)
            })
        };
        root.local_states.values().any(|file| read(file).is_none_or(is_behind))
    }

    fn versions(&mut self, dir: &std::path::Path) -> &[Arc<Config>] {
        let Repository { workdir, project, settings, .. } = self.repository;
        self.versions.entry(dir.to_owned()).or_insert_with(|| {
            let names = match &settings.base {
                Some(Base::Named(name)) => vec![name.clone()],
                Some(Base::None) => Vec::new(),
                None => workdir.recent_commits(MAX_COMMITS),
            };
            let revisions = names.iter().filter_map(|name| workdir.revision(name).ok());
            revisions
                .map(|revision| project.in_version(Arc::new(revision)).view_of(dir).config)
                .collect()
        })
    }
}
