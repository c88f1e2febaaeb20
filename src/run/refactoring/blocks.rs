//! The blocks that depend on inputs. They differ between environments and between the calls of a
//! module, so each root gets its own, from the objects that its states have.

use std::path::{Path as FilePath, PathBuf};

use foldhash::HashSet;
use indexmap::{IndexMap, IndexSet};

use super::baselines::{Knowledge, objects};
use crate::address::{Address, Key, Path};
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::edit::FileChange;
use crate::emitter::script::Site;
use crate::emitter::{self, Grouping, Merged};
use crate::error::Result;
use crate::moves::{Evidence, Guesses, Move, MoveSet, Reason, Statement};
use crate::plan::{Action, Change, Plan};
use crate::project::Root;
use crate::refactor::{AddressMaps, AddressRoute, Refusal, add_blocks};
use crate::run::deliver::{ADD_SCRIPT, Destination, no_shared_block, script};
use crate::run::environments::OpenRoot;
use crate::run::solution::Solution;
use crate::run::workspaces::Workspace;
use crate::semantic::Config;
use crate::state::State;
use crate::syntax::display_path;

/// What a change should do in one environment, and the plan that shows whether it does.
pub(super) struct Expectation<'k> {
    pub root: &'k Root,
    /// `None` for a predicted environment, which no plan proves.
    pub open: Option<&'k OpenRoot<'k>>,
    pub workspace: Workspace,
    /// Where the existing blocks put its objects.
    objects: Vec<Address>,
    pub addresses: AddressRoute<'k>,
    pub moves: Vec<Move>,
    /// The plan without the change, if the refactoring needed one.
    pub baseline: Option<&'k Plan>,
    /// Whether that is only a forecast, which no proof can be compared with.
    pub is_forecast: bool,
    /// Blocks that stand in for a script during the proof.
    pub scripted: Vec<Statement>,
    pub proof: Option<Plan>,
}

pub(super) struct Placed<'k> {
    pub expectations: Vec<Expectation<'k>>,
    /// How many blocks the roots gain.
    pub count: usize,
    pub script: Option<String>,
    pub notes: Vec<Diagnostic>,
}

/// Adds the blocks of each root, and the script if one is needed, to `files`.
pub(super) fn place<'k>(
    knowledge: &'k Knowledge<'k>,
    addresses: &'k AddressMaps,
    destination: &Destination,
    files: &mut Vec<FileChange>,
) -> Result<Result<Placed<'k>, Refusal>> {
    let repository = knowledge.environments.repository;
    let mut by_root: IndexMap<PathBuf, Vec<Expectation<'k>>> = IndexMap::new();
    for expectation in expectations(knowledge, addresses) {
        by_root.entry(expectation.root.dir().to_owned()).or_default().push(expectation);
    }
    let (mut count, mut sites, mut notes, mut obstacles) = (0, Vec::new(), Vec::new(), Vec::new());
    for (dir, group) in &mut by_root {
        let (root, open) = (group[0].root, group[0].open);
        let config = open.map_or(&*root.view.config, |open| &open.config);
        obstacles.extend(group.iter().filter_map(|own| own.doubt_of_inputs(addresses)));
        let only_step = group[0].addresses.only_step();
        let blocks = if let Some(step) = only_step.filter(|step| !step.has_new_keys()) {
            step.instance_blocks(group.iter().flat_map(|own| &own.objects))
        } else if addresses.depends_on_inputs(&root.view) {
            // The other steps of a batch have added blocks, from whose ends these go on.
            let after = only_step.is_none().then(|| repository.project.with(files));
            let after = after.as_ref().and_then(|project| project.view(dir));
            let rekeyed = rekey(group, after.map_or(config, |view| &view.config), destination)?;
            sites.extend(rekeyed.sites);
            let named = |finding: Diagnostic| {
                finding.in_workspace((dir != FilePath::new("")).then_some(&root.name))
            };
            notes.extend(rekeyed.settled.into_iter().map(named));
            obstacles.extend(rekeyed.obstacles.into_iter().map(named));
            rekeyed.blocks
        } else {
            Vec::new()
        };
        count += blocks.len();
        let path = repository.project.blocks_file(dir, &config.module);
        add_blocks(&repository.project, files, &path, &blocks)?;
        let cause = files
            .iter()
            .find(|file| file.path == path)
            .and_then(|file| repository.project.why_generated(file));
        obstacles.extend(cause.map(|cause| {
            let message = format!(
                "{} needs blocks of its own, but {} {cause}",
                root.name,
                display_path(&path)
            );
            Diagnostic::new(Code::GeneratedUnit, message)
                .help("make the change by hand, then run `tfmoved generate` there")
        }));
    }
    if !obstacles.is_empty() {
        return Ok(Err(Refusal(obstacles)));
    }
    let script = script::file(repository, destination, sites, &[], Guesses::Mark)?;
    let name = script.as_ref().map(|script| display_path(&script.path));
    files.extend(script);
    Ok(Ok(Placed {
        expectations: by_root.into_values().flatten().collect(),
        count,
        script: name,
        notes,
    }))
}

impl Expectation<'_> {
    /// In an environment that the user is not looking at, a plan that would already change the items
    /// may well have been made with other variables than its applies are.
    fn doubt_of_inputs(&self, addresses: &AddressMaps) -> Option<Diagnostic> {
        let plan = self.baseline.filter(|_| !self.workspace.is_chosen)?;
        let has_other_item = |change: &Change| {
            let new = self.addresses.apply(change.address.path());
            let mut keys =
                new.iter().zip(change.address.path().iter()).filter(|(new, old)| new != old);
            keys.any(|(step, _)| matches!(&step.key, Some(Key::Name(key)) if change.after().mentions(key) && !change.before().mentions(key)))
        };
        let is_doubtful = |change: &&Change| {
            let blocks = (1..=change.address.path().len())
                .map(|depth| Path::from(&change.address.path()[..depth]));
            let mut blocks =
                blocks.filter(|block| block.key().is_some()).map(|block| block.without_keys());
            (change.action.loses_object()
                || (change.action == Action::Update && has_other_item(change)))
                && blocks.any(|block| addresses.concerns(&self.root.view, &block))
        };
        let objects: Vec<_> = plan.live().filter(is_doubtful).map(Change::origin).collect();
        let name = self.workspace.title();
        let message = format!(
            "{name} would already lose {}, or give it another item, so it may be applied with other variables",
            listed(&objects)
        );
        let help = "give it its `var_files` and `env` in tfmoved.toml, or apply what is pending there first";
        (!objects.is_empty()).then(|| Diagnostic::new(Code::UnknownInputs, message).help(help))
    }
}

/// In the order of the baselines.
fn expectations<'k>(
    knowledge: &'k Knowledge<'k>,
    addresses: &'k AddressMaps,
) -> Vec<Expectation<'k>> {
    let read = knowledge.environments.workspaces().map(|(open, workspace)| {
        let stored =
            workspace.state.iter().flat_map(State::live).map(|object| object.address.clone());
        let routed = objects(workspace.state.as_ref(), &open.existing);
        let baseline = knowledge.plan_of(workspace);
        // A plan also knows the moves that the engine makes unasked.
        let places: Vec<_> = match baseline {
            Some(plan) => plan
                .live()
                .filter(|it| it.exists())
                .map(|it| (it.origin().clone(), it.address.clone()))
                .collect(),
            None => stored.zip(routed).collect(),
        };
        (&open.session.root, Some(open), workspace.clone(), places, baseline)
    });
    let predicted = knowledge.predicted.iter().map(|predicted| {
        let places = predicted.baseline().objects.into_iter().map(|at| (at.clone(), at)).collect();
        (&predicted.root, None, Workspace::unread(predicted.environment.clone()), places, None)
    });
    let all = read.chain(predicted).enumerate();
    all.map(|(position, (root, open, workspace, places, baseline))| {
        let addresses = addresses.in_environment(&root.view, position);
        let moves = moves(&places, &addresses);
        let objects = places.into_iter().map(|(_, at)| at).collect();
        Expectation {
            root,
            open,
            is_forecast: knowledge.is_forecast(&workspace),
            workspace,
            objects,
            addresses,
            moves,
            baseline,
            scripted: Vec::new(),
            proof: None,
        }
    })
    .collect()
}

/// Each object is given by its address in the state, and where the existing blocks put it.
fn moves(objects: &[(Address, Address)], addresses: &AddressRoute<'_>) -> Vec<Move> {
    let renamed = |(from, at): &(Address, Address)| {
        let to = addresses.apply(at.path()).into_address().filter(|to| to != at)?;
        let evidence = Evidence(Reason::Refactored);
        Some(Move {
            from: from.clone(),
            at: at.clone(),
            to,
            evidence,
            guess: None,
            edits: Box::default(),
        })
    };
    let mut moves: Vec<Move> = objects.iter().filter_map(renamed).collect();
    moves.sort_by(|a, b| a.from.cmp(&b.from));
    moves
}

struct Rekeyed {
    blocks: Vec<Statement>,
    sites: Vec<Site>,
    /// The disagreements that the script settles.
    settled: Vec<Diagnostic>,
    obstacles: Vec<Diagnostic>,
}

/// The environments of one root share a file, so it gets only the blocks that suit them all.
fn rekey(
    group: &mut [Expectation<'_>],
    config: &Config,
    destination: &Destination,
) -> Result<Rekeyed> {
    let existing = MoveSet::of(config);
    let solutions =
        group.iter().map(|own| solve(own, config, &existing)).collect::<Result<Vec<_>>>()?;
    let shares: Vec<_> = solutions.iter().map(|own| own.share(config, &existing)).collect();
    let Merged { blocks, disputed, conflicts } = emitter::merge(&shares);
    let obstacles = solutions.iter().flat_map(|own| &own.emission.obstacles);
    let mut rekeyed = Rekeyed {
        obstacles: obstacles.map(|(_, why)| why.clone()).collect(),
        blocks,
        sites: Vec::new(),
        settled: Vec::new(),
    };
    let unread =
        group.iter().zip(&disputed).filter(|(own, moves)| own.open.is_none() && !moves.is_empty());
    let unread: IndexSet<_> = unread.map(|(own, _)| own.workspace.title()).collect();
    if destination.script.is_none() || !unread.is_empty() {
        let help = match unread.first() {
            Some(name) => format!(
                "no shared block is safe, and a script needs the state of {name}, which is skipped"
            ),
            None => no_shared_block(ADD_SCRIPT),
        };
        rekeyed.obstacles.extend(conflicts.into_iter().map(|conflict| conflict.help(&help)));
        return Ok(rekeyed);
    }
    rekeyed.settled = conflicts;
    for ((own, solution), disputed) in group.iter_mut().zip(&solutions).zip(&disputed) {
        let Some(open) = own.open else { continue };
        rekeyed.sites.extend(script::rehearsed_site(&open.session, config, solution, disputed)?);
        own.scripted = disputed.iter().map(|pair| stand_in(pair, &rekeyed.blocks)).collect();
    }
    Ok(rekeyed)
}

fn solve(expectation: &Expectation<'_>, config: &Config, existing: &MoveSet) -> Result<Solution> {
    let onwards = |at: &Address| existing.route(at).end;
    let moves = expectation.moves.iter().map(|pair| Move { at: onwards(&pair.at), ..pair.clone() });
    let moves: Vec<_> = moves.filter(|pair| pair.at != pair.to).collect();
    let of_objects = || {
        let objects: Vec<_> = expectation.objects.iter().map(onwards).collect();
        Plan::of_addresses(objects.iter().map(|at| (Some(at), Some(at))))
    };
    let baseline = expectation.baseline.filter(|_| expectation.addresses.only_step().is_some());
    let plan = baseline.cloned().map_or_else(of_objects, Ok)?;
    let plan = without_blocks(plan, &moves.iter().map(|pair| &pair.at).collect());
    let mut solution = Solution::new(expectation.workspace.clone(), plan);
    let input = solution.emit_input(Some(config), existing);
    solution.emission = emitter::emit(moves, input, Grouping::Fewest);
    Ok(solution)
}

/// A block for a move that the script makes. A target has only one source, so if a shared block
/// ends there, this one leads into it.
fn stand_in(pair: &Move, shared: &[Statement]) -> Statement {
    let rival = shared.iter().find(|block| block.to == *pair.to.path());
    Statement::in_root(pair.at.path().clone(), rival.map_or(pair.to.path(), |b| &b.from).clone())
}

/// The plan as it would be after the change with no new blocks, as far as the emitter looks.
fn without_blocks(mut plan: Plan, moving: &HashSet<&Address>) -> Plan {
    let mut changes = std::mem::take(&mut plan.changes);
    changes.retain(|change| change.exists() && change.address.is_managed());
    for change in &mut changes {
        if moving.contains(&change.address) {
            change.action = Action::Delete;
        }
    }
    plan.set_changes(changes);
    plan
}
