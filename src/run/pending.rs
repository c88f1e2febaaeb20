//! Which workspaces have yet to apply a `moved`, `removed` or `import` block.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::session::Session;
use super::workspaces::Workspace;
use crate::address::{Address, Path, Step};
use crate::engine::{DEFAULT_WORKSPACE, Refresh};
use crate::error::Result;
use crate::moves::{ImportTarget, MoveSet, Statement};

pub(crate) type Names<'a> = BTreeSet<&'a str>;

pub(crate) struct Pending<'a> {
    session: &'a Session<'a>,
    workspaces: &'a [Workspace],
    /// By the two ends of a `moved` block.
    moves: HashMap<(&'a Path, &'a Path), Names<'a>>,
    /// The resources and modules, without keys, that have objects once those blocks have acted.
    inhabited: HashMap<Path, Names<'a>>,
    stored: HashSet<(&'a str, &'a Address)>,
    /// The resources that a plan imports into, once a block has called for one.
    importing: Option<HashMap<Path, Names<'a>>>,
}

impl<'a> Pending<'a> {
    pub(crate) fn new(
        session: &'a Session<'a>,
        workspaces: &'a [Workspace],
        blocks: &'a MoveSet,
    ) -> Self {
        let (moves, inhabited, stored) = Default::default();
        let mut pending = Self { session, workspaces, moves, inhabited, stored, importing: None };
        for Workspace { name, state, .. } in workspaces {
            let objects = state.iter().flat_map(|state| &state.objects);
            for object in objects.filter(|object| object.address.is_managed()) {
                let route = blocks.route(&object.address);
                for at in route.via {
                    pending.moves.entry(blocks.statements()[at].ends()).or_default().insert(name);
                }
                let block = route.end.path().without_keys();
                for outer in (1..=block.len()).map(|length| Path::from(&block[..length])) {
                    pending.inhabited.entry(outer).or_default().insert(name);
                }
                pending.stored.insert((name, &object.address));
            }
        }
        pending
    }

    pub(crate) fn of_move(&self, block: &Statement) -> Names<'a> {
        let moves: &HashMap<(&Path, &Path), Names<'a>> = &self.moves;
        moves.get(&block.ends()).cloned().unwrap_or_default()
    }

    pub(crate) fn of_removal(&self, from: &[Step]) -> Names<'a> {
        self.inhabited.get(from).cloned().unwrap_or_default()
    }

    /// Where expressions choose the target, only a plan can tell.
    pub(crate) fn of_import(&mut self, target: &ImportTarget) -> Result<Names<'a>> {
        let resource = match target {
            ImportTarget::Instance(to) => {
                let lacks_it = |name: &&str| !self.stored.contains(&(*name, to));
                return Ok(self.in_use().map(|it| it.name.as_str()).filter(lacks_it).collect());
            }
            ImportTarget::Computed(resource) => resource,
        };
        if self.importing.is_none() {
            self.importing = Some(self.plan_imports()?);
        }
        Ok(self.importing.iter().filter_map(|it| it.get(resource)).flatten().copied().collect())
    }

    /// The default workspace always exists, and is mostly empty where others are in use.
    fn in_use(&self) -> impl Iterator<Item = &'a Workspace> + use<'a> {
        self.workspaces.iter().filter(|it| it.state.is_some() || it.name != DEFAULT_WORKSPACE)
    }

    fn plan_imports(&self) -> Result<HashMap<Path, Names<'a>>> {
        self.session.settings.check_plan_is_whole()?;
        let mut importing: HashMap<_, Names<'_>> = HashMap::default();
        for workspace in self.in_use() {
            let purpose = "to see which imports are pending";
            let plan = self.session.clean_plan(workspace, &[], Refresh::No, purpose)?;
            for change in plan.live().filter(|change| change.has_import()) {
                let resource = change.address.path().without_keys();
                importing.entry(resource).or_default().insert(&workspace.name);
            }
        }
        Ok(importing)
    }
}
