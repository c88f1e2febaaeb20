//! Holds a change against the engine's graph. No plan shows that a block has stopped waiting for
//! another, or that a data source is read at another time once something changes.

use std::collections::BTreeMap;

use foldhash::HashSet;
use indexmap::IndexSet;

use super::additions::Additions;
use super::{Refusal, SourceChange};
use crate::address::{Kind, Path, Step};
use crate::diagnostic::{Diagnostic, Reason, listed};
use crate::project::Project;
use crate::semantic::eval::{Evaluator, Inputs};
use crate::semantic::{Config, Definition, Dependencies, Merged, Vertex, reads_the_world};

/// From the path of a block before the change to its path afterwards. `None` if it is dropped.
pub(super) type NewPath<'d> = &'d dyn Fn(&Path) -> Option<Path>;

/// Adds the `depends_on` that keeps the order of the objects, and refuses what cannot be kept.
/// All of the change lies in the module that `calls` lead to or below it, and paths start there.
pub(super) fn keep(
    project: &Project,
    calls: &[Step],
    mut change: SourceChange,
    destination: NewPath<'_>,
) -> Result<SourceChange, Refusal> {
    let old = module(project, calls)?;
    let is_called = !project.callers(&old.module.dir).is_empty();
    let before = Before { graph: Dependencies::of(old), destination, is_called };
    let mut changed = change.preview(project)?;
    let mut additions = SourceChange::default();
    {
        let new = module(&changed, calls)?;
        for (user, entries) in before.lost_order(new) {
            add_dependencies(new, &user, entries, &mut additions);
        }
    }
    if !additions.done.is_empty() {
        change.continue_with(project, &changed, additions)?;
        changed = change.preview(project)?;
    }
    let after = Dependencies::of(module(&changed, calls)?);
    if let Some(cycle) = after.cycle().filter(|_| before.graph.cycle().is_none()) {
        let names: IndexSet<_> = cycle.iter().map(ToString::to_string).collect();
        let message = format!("{} would wait for each other", listed(names));
        return Err(Diagnostic::refusal(Reason::Cycle, message).into());
    }
    before.check_reads(old, &after)?;
    Ok(change)
}

fn module<'p>(project: &'p Project, calls: &[Step]) -> Result<&'p Config, Refusal> {
    let config = project.config().descend(calls).filter(|config| config.module.is_complete());
    config.ok_or_else(|| Refusal::invalid("a changed file would not parse"))
}

struct Before<'c> {
    graph: Dependencies<'c>,
    destination: NewPath<'c>,
    /// Whether other code passes things to the module's variables, and waits for its outputs.
    is_called: bool,
}

impl Before<'_> {
    fn afterwards(&self, vertex: &Vertex) -> Option<Vertex> {
        vertex
            .block()
            .map_or(Some(vertex.clone()), |path| (self.destination)(path).map(Vertex::Block))
    }

    /// By each block or output of the top module, the blocks there that it has to gain.
    fn lost_order(&self, config: &Config) -> BTreeMap<Definition, IndexSet<String>> {
        let after = Dependencies::of(config);
        let evaluator = Evaluator::new(config).with_inputs(Inputs::unknown());
        let is_off = |vertex: &Vertex| {
            let mut steps = vertex
                .block()
                .into_iter()
                .flat_map(|path| (0..path.len()).map(move |end| path.split_at(end)));
            steps.any(|(calls, rest)| {
                evaluator.keys(calls, &rest[0].name).is_some_and(|keys| keys.is_empty())
            })
        };
        let mut lost = BTreeMap::<_, IndexSet<_>>::new();
        for old in self.graph.vertices() {
            let Some(new) = self.afterwards(old) else { continue };
            let (user, is_own) = match &new {
                Vertex::Block(path) if self.graph.makes_objects(old) => {
                    (Definition::Block(path[0].name.clone()), path[0].name.kind != Kind::Module)
                }
                Vertex::Value(calls, output @ Definition::Output(_))
                    if calls.is_empty() && self.is_called =>
                {
                    (output.clone(), false)
                }
                _ => continue,
            };
            // A dropped block made no objects, but a resource may have relied on what that waited for.
            let stops = |vertex: &Vertex| {
                let is_dropped = vertex.block().is_some() && self.afterwards(vertex).is_none();
                if is_dropped { !is_own } else { self.graph.makes_objects(vertex) }
            };
            let mut nearest = self.graph.awaited(old, stops);
            nearest.retain(|vertex| self.graph.makes_objects(vertex));
            let mut missing: Vec<_> =
                nearest.into_iter().filter_map(|v| self.afterwards(v)).collect();
            for is_quick in [true, false] {
                if !missing.is_empty() {
                    let kept =
                        after.awaited(&new, |vertex| is_quick && after.makes_objects(vertex));
                    missing.retain(|vertex| *vertex != new && !kept.contains(vertex));
                }
            }
            missing.retain(|vertex| !is_off(vertex) && !is_off(&new));
            let implied: HashSet<_> =
                missing.iter().flat_map(|v| after.awaited(v, |_| false)).collect();
            for path in missing.iter().filter(|v| !implied.contains(v)).filter_map(Vertex::block) {
                lost.entry(user.clone()).or_default().insert(path[0].name.to_string());
            }
        }
        lost
    }

    fn check_reads(&self, config: &Config, after: &Dependencies<'_>) -> Result<(), Refusal> {
        let can_change = |vertex: &&Vertex| match vertex {
            Vertex::Value(calls, Definition::Variable(_)) => calls.is_empty() && self.is_called,
            _ => self.graph.makes_objects(vertex),
        };
        let causes = self.graph.vertices().filter(can_change);
        let causes: Vec<_> = causes.filter_map(|old| Some((old, self.afterwards(old)?))).collect();
        let readers = self.graph.vertices().filter(|vertex| self.graph.may_read(vertex));
        for old in readers.filter_map(Vertex::block) {
            let Some(new) = (self.destination)(old) else { continue };
            let (was, is) = (self.graph.deferring(old), after.deferring(&new));
            // What is worked out from its arguments alone may be read earlier. Later, all that
            // reads it would be unknown in the plan.
            let may_be_earlier = old
                .last()
                .is_some_and(|last| last.name.kind == Kind::Data && !reads_the_world(&last.name));
            let differs =
                |(old, new): &&(&Vertex, Vertex)| match (was.contains(old), is.contains(new)) {
                    (true, false) => !may_be_earlier,
                    (was, is) => was != is,
                };
            let Some((cause, _)) = causes.iter().find(differs) else { continue };
            let reader = if old.is_module() {
                format!("the data sources of {old}")
            } else {
                old.to_string()
            };
            let (now, then) =
                if was.contains(cause) { ("before", "after") } else { ("after", "before") };
            let message = format!(
                "{reader} would be read {now} a change to {cause} is applied, and not {then}"
            );
            let declared = config.declaration(&old[..1]);
            let location = declared.map(|block| block.file.locate(block.block.span.clone()));
            let help = "keep it in one module with the resources that it names, or make this change by hand";
            return Err(Diagnostic::refusal(Reason::ReadTiming, message)
                .at(location)
                .help(help)
                .into());
        }
        Ok(())
    }
}

fn add_dependencies(
    config: &Config,
    user: &Definition,
    entries: IndexSet<String>,
    change: &mut SourceChange,
) {
    let block = match user {
        Definition::Block(name) => config.module.declaration(name).map(|block| block.body),
        Definition::Output(name) => config.module.output_block(name),
        _ => None,
    };
    let Some((file, block)) = block.map(Merged::base) else { return };
    change
        .done
        .push(format!("Gave {user} a depends_on, so that it still waits for {}", listed(&entries)));
    let additions = Additions { dependencies: Vec::from_iter(entries), ..Additions::default() };
    change.edit(file, additions.edits(file, block));
}
