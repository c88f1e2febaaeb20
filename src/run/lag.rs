//! A state that is some applies behind the code. No block suits it if it has yet to make the implied
//! move of a resource that gained or lost `count`, since a block switches that move off. Nor does one
//! whose target it still has objects at. Such a state needs a plan.

use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::repository::Repository;
use crate::address::{Address, Key, Kind, Path, Step};
use crate::moves::{End, MoveSet, implied_target};
use crate::project::Root;
use crate::semantic::Config;
use crate::state::State;
use crate::workdir::Base;

/// A state is taken to have caught up with older changes.
const MAX_COMMITS: usize = 30;

pub(crate) struct Lag<'a> {
    repository: &'a Repository<'a>,
    /// By folder, the versions of a module that a state elsewhere may have been applied with.
    versions: HashMap<PathBuf, Vec<Arc<Config>>>,
}

/// Where a state must have no object. The calls in each have no keys.
enum Hazard {
    Instance(Address),
    Block(Path),
}

impl Hazard {
    fn path(&self) -> &Path {
        match self {
            Self::Instance(address) => address.path(),
            Self::Block(path) => path,
        }
    }

    fn is_met_by(&self, object: &Address) -> bool {
        let block = object.path().without_keys();
        match self {
            Self::Instance(own) => *own.path() == block.with_key(object.key().cloned()),
            Self::Block(own) => block.starts_with(own),
        }
    }

    fn is_declared_in(&self, version: &Config) -> bool {
        let block = self.path().last().and_then(|last| version.module.declaration(&last.name));
        block.is_some_and(|it| matches!(self, Self::Block(_)) || it.accepts(self.path().key()))
    }
}

impl<'a> Lag<'a> {
    pub(crate) fn new(repository: &'a Repository<'a>) -> Self {
        Self { repository, versions: HashMap::default() }
    }

    /// Whether new blocks may harm a state of the root. `before` is its code without the change,
    /// and `moved` gives the address after it.
    pub(crate) fn may_hold_back(
        &mut self,
        root: &Root,
        before: &Config,
        moved: &dyn Fn(&Path) -> Path,
    ) -> bool {
        let existing = MoveSet::of(before);
        let hazards = hazards(before, &existing, moved);
        if hazards.is_empty() {
            return false;
        }
        if root.local_states.is_empty() {
            return hazards.iter().any(|hazard| {
                let inside =
                    hazard.path().split_last().and_then(|(_, calls)| before.descend(calls));
                let versions = inside.map(|it| self.versions(&it.module.dir)).unwrap_or_default();
                versions.iter().any(|version| hazard.is_declared_in(version))
            });
        }
        let read = |file| State::from_json(self.repository.workdir.read_input(file).ok()?).ok();
        let is_behind = |state: State| {
            let mut objects = state.live().map(|object| existing.route(&object.address).end);
            objects.any(|at| hazards.iter().any(|hazard| hazard.is_met_by(&at)))
        };
        root.local_states.values().any(|file| read(file).is_none_or(is_behind))
    }

    fn versions(&mut self, dir: &FilePath) -> &[Arc<Config>] {
        let Repository { workdir, project, settings, .. } = self.repository;
        self.versions.entry(dir.to_owned()).or_insert_with(|| {
            let names = match &settings.base {
                Some(Base::Named(name)) => vec![name.clone()],
                Some(Base::None) => Vec::new(),
                None => workdir.recent_commits(MAX_COMMITS),
            };
            let revisions = names.iter().filter_map(|name| workdir.revision(name).ok());
            revisions.map(|it| project.in_version(Arc::new(it)).view_of(dir).config).collect()
        })
    }
}

fn hazards(before: &Config, existing: &MoveSet, moved: &dyn Fn(&Path) -> Path) -> Vec<Hazard> {
    let mut hazards = Vec::new();
    for (calls, module) in before.modules() {
        for block in module.declarations().filter(|it| it.name.kind == Kind::Managed) {
            let key = block.count().map(|_| Key::Index(0));
            let at = Address::new(&calls, Step { name: block.name.clone(), key });
            let goal = moved(at.path());
            if goal == *at.path() {
                continue;
            }
            if block.for_each().is_none() && existing.naming_resource_of(&at).is_none() {
                hazards.extend(implied_target(&at).map(Hazard::Instance));
            }
            let goal = goal.without_keys();
            let mut targets = (1..=goal.len()).map(|depth| Path::from(&goal[..depth]));
            let new = targets.find(|path| before.declaration(path).is_none());
            hazards.extend(
                new.filter(|it| existing.covering(it, End::From).is_empty()).map(Hazard::Block),
            );
        }
    }
    hazards
}
