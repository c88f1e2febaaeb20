//! Which environments have yet to apply a `moved`, `removed` or `import` block.

use std::collections::BTreeSet;
use std::path::PathBuf;

use foldhash::{HashMap, HashSet};

use crate::address::{Address, Path};
use crate::engine::Refresh;
use crate::error::{Error, Result};
use crate::moves::{ImportTarget, MoveSet, Statement};
use crate::project::{Project, Root};
use crate::report::BlockKind;
use crate::run::environments::{Environments, OpenRoot};
use crate::run::snapshot_policy;
use crate::run::workspaces::Workspace;
use crate::semantic::Config;
use crate::syntax::expr::Expr;
use crate::syntax::{Block, File};

/// A block, by the real path of its file and where it starts there.
type BlockId = (PathBuf, usize);

pub(super) struct Pending {
    needed_by: HashMap<BlockId, BTreeSet<String>>,
    spans_roots: bool,
}

/// A block in one call of its module.
struct Call<'c> {
    id: BlockId,
    kind: BlockKind,
    scope: Path,
    file: &'c File,
    block: &'c Block,
}

impl Pending {
    /// The blocks of the `asked` roots go too, and those of other roots stay.
    pub(super) fn of(
        environments: &Environments<'_>,
        asked: &[Root],
        kinds: &[BlockKind],
    ) -> Result<Self> {
        let project = &environments.repository.project;
        let spans_roots = environments.roots.iter().any(|root| !root.dir().as_os_str().is_empty());
        let mut pending = Self { needed_by: HashMap::default(), spans_roots };
        for (root, workspace) in environments.workspaces() {
            if let Some(finding) = root.existing.needing_skipped(&root.config).pop() {
                return Err(Error::new(finding.message).next(finding.help.unwrap_or_default()));
            }
            snapshot_policy::note_applied_moves(&root.session.workdir, workspace, &root.existing);
            let (mut progress, name) = (Progress::of(root, workspace), pending.name_of(workspace));
            for call in calls(project, &root.session.root.view.config, kinds) {
                if progress.needs(&call)? {
                    pending.needed_by.entry(call.id).or_default().insert(name.clone());
                }
            }
        }
        for root in
            environments.roots.iter().filter(|it| asked.iter().all(|own| own.dir() != it.dir()))
        {
            let (continued, name) = (continued(&root.existing), &root.session.root.name);
            for call in calls(project, &root.session.root.view.config, &[BlockKind::Moved]) {
                let moved = Statement::read(&call.scope, call.file, call.block);
                if moved.is_some_and(|it| continued.contains(&(it.scope, it.from))) {
                    pending
                        .needed_by
                        .entry(call.id)
                        .or_default()
                        .insert(format!("a block of {name}"));
                }
            }
        }
        // Nothing shows what a skipped environment has applied.
        for environment in &environments.skipped {
            let root = project.view(&environment.dir).map(|view| project.root(view));
            for call in root.iter().flat_map(|root: &Root| calls(project, &root.view.config, kinds))
            {
                pending
                    .needed_by
                    .entry(call.id)
                    .or_default()
                    .insert(format!("{} (skipped)", environment.name));
            }
        }
        Ok(pending)
    }

    pub(super) fn name_of(&self, workspace: &Workspace) -> String {
        if self.spans_roots { workspace.title() } else { &workspace.name }.to_owned()
    }

    pub(super) fn needed_by(&self, real_path: &std::path::Path, block: &Block) -> Vec<String> {
        self.needed_by
            .get(&(real_path.to_owned(), block.span.start))
            .into_iter()
            .flatten()
            .cloned()
            .collect()
    }
}

/// The scope and the source of each block that goes on from where one of the root's ends.
fn continued(blocks: &MoveSet) -> HashSet<(Path, Path)> {
    let own = blocks.statements().iter().filter(|block| block.scope.is_empty());
    let onwards =
        own.filter_map(|it| it.to.clone().into_address()).flat_map(|it| blocks.route(&it).via);
    onwards
        .map(|at| &blocks.statements()[at])
        .map(|it| (it.scope.clone(), it.from.clone()))
        .collect()
}

fn calls<'c>(project: &Project, config: &'c Config, kinds: &[BlockKind]) -> Vec<Call<'c>> {
    let mut calls = Vec::new();
    for (scope, module) in config.modules() {
        for (file, block) in
            module.files.iter().flat_map(|file| file.body.blocks.iter().map(move |own| (file, own)))
        {
            let Some(kind) = block.keyword.parse().ok().filter(|kind| kinds.contains(kind)) else {
                continue;
            };
            let id = (project.real(&file.path).to_owned(), block.span.start);
            calls.push(Call { id, kind, scope: scope.clone(), file, block });
        }
    }
    calls
}

/// How far one state has come.
struct Progress<'a> {
    root: &'a OpenRoot<'a>,
    workspace: &'a Workspace,
    /// The scope and the two ends of each `moved` block that an object has yet to pass.
    ahead: HashSet<(&'a Path, &'a Path, &'a Path)>,
    /// The resources and modules, without keys, that have objects once those blocks have acted.
    inhabited: HashSet<Path>,
    stored: HashSet<&'a Address>,
    /// The resources that a plan imports into, once a block has called for one.
    importing: Option<HashSet<Path>>,
}

impl<'a> Progress<'a> {
    fn of(root: &'a OpenRoot<'a>, workspace: &'a Workspace) -> Self {
        let (ahead, inhabited, stored) = Default::default();
        let mut progress = Self { root, workspace, ahead, inhabited, stored, importing: None };
        let blocks: &MoveSet = &root.existing;
        let objects = workspace.state.iter().flat_map(|state| &state.objects);
        for address in objects.map(|object| &object.address).filter(|address| address.is_managed())
        {
            let route = blocks.route(address);
            let passed = route.via.iter().map(|&at| &blocks.statements()[at]);
            progress.ahead.extend(passed.map(|block| (&block.scope, &block.from, &block.to)));
            let block = route.end.path().without_keys();
            progress.inhabited.extend((1..=block.len()).map(|length| Path::from(&block[..length])));
            progress.stored.insert(address);
        }
        progress
    }

    /// A block that names no address is needed, for the engine to complain of.
    fn needs(&mut self, Call { kind, scope, file, block, .. }: &Call<'_>) -> Result<bool> {
        Ok(match kind {
            BlockKind::Moved => Statement::read(scope, file, block).is_none_or(|moved| {
                let ahead: &HashSet<(&Path, &Path, &Path)> = &self.ahead;
                ahead.contains(&(scope, &moved.from, &moved.to))
            }),
            BlockKind::Removed => {
                let from = block.body.value("from").and_then(Expr::as_path);
                from.is_none_or(|from| {
                    self.inhabited.contains(&Path::join(scope, &from).without_keys())
                })
            }
            BlockKind::Import => match ImportTarget::read(block) {
                Some(ImportTarget::Instance(to)) if scope.is_empty() => !self.stored.contains(&to),
                Some(ImportTarget::Instance(to)) => {
                    self.imports_into(&Path::join(scope, to.path()))?
                }
                Some(ImportTarget::Computed(resource)) => {
                    self.imports_into(&Path::join(scope, &resource))?
                }
                None => true,
            },
        })
    }

    /// Where expressions choose the target, only a plan can tell.
    fn imports_into(&mut self, resource: &Path) -> Result<bool> {
        if self.workspace.environment.as_ref().is_some_and(|own| own.var_files.known().is_none()) {
            return Ok(true);
        }
        if self.importing.is_none() {
            let session = &self.root.session;
            session.settings.check_plan_is_whole()?;
            let plan = session.clean_plan(
                self.workspace,
                &[],
                Refresh::No,
                "to see which imports are pending",
            )?;
            let imported = plan.live().filter(|change| change.has_import());
            self.importing =
                Some(imported.map(|change| change.address.path().without_keys()).collect());
        }
        Ok(self.importing.iter().any(|all| all.contains(&resource.without_keys())))
    }
}
