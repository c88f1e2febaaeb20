//! The `moved` blocks out of the call, and the other addresses that reach into it.

use std::collections::{BTreeMap, BTreeSet};

use super::Inlining;
use super::repetition::combined_key;
use crate::address::{Key, Path, Step};
use crate::moves::Statement;
use crate::project::{OutsideUsage, Project};
use crate::refactor::boundary::addresses::{readdress, span_of_steps};
use crate::refactor::boundary::path_of;
use crate::refactor::{Baseline, Refusal, SourceChange};
use crate::semantic::{Declaration, Definition, Role, Usage};

/// By the key of an instance of the call, the instances of the blocks in it.
type Instances = BTreeMap<Option<Key>, BTreeSet<Step>>;

impl Inlining<'_> {
    pub(super) fn write_moves(
        &mut self,
        project: &Project,
        baselines: &[Baseline<'_>],
    ) -> Result<(), Refusal> {
        let (outer, inner) = (&self.boundary.outer.module, &self.boundary.inner.module);
        let older = inner.blocks("moved");
        let older: Vec<_> =
            older.filter_map(|(file, own)| Statement::read(&Path::default(), file, own)).collect();
        let moved = if self.repetition.is_some() {
            self.change.depends_on_inputs(outer);
            SourceChange::moved_instance
        } else {
            SourceChange::moved
        };
        for (key, steps) in self.instances(baselines) {
            let instance = path_of(self.call.name).with_key(key.clone());
            // The module's own blocks no longer apply here, and a state may still need them.
            for Statement { from, to, .. } in &older {
                moved(
                    &mut self.change,
                    outer,
                    Path::join(&instance, from),
                    Path::join(&instance, to),
                )?;
            }
            for block in inner.declarations() {
                for (from, to) in self.ends(block, key.as_ref(), &steps) {
                    moved(&mut self.change, outer, Path::join(&instance, &from), to)?;
                }
            }
        }
        for block in inner.declarations() {
            let (from, to) = (self.boundary.inside(block.name), &self.blocks[block.name]);
            self.change.done.push(format!("Moved {from} to {to}"));
            for found in project.usages_from_outside(&inner.dir, block.name) {
                self.readdress(block, &found)?;
            }
        }
        let usages = outer.usages(&Definition::Block(self.call.name.clone()));
        let is_whole = |usage: &&Usage<'_>| {
            usage.role == Role::TestTarget && usage.reference.steps().len() == 1
        };
        usages
            .iter()
            .filter(is_whole)
            .try_for_each(|usage| readdress(&mut self.change, usage, None, ""))
    }

    /// The moves of one block out of one instance of the call, each from inside that instance.
    fn ends(
        &self,
        block: Declaration<'_>,
        key: Option<&Key>,
        steps: &BTreeSet<Step>,
    ) -> Vec<(Path, Path)> {
        let (old, new) = (path_of(block.name), path_of(&self.blocks[block.name]));
        let Some(key) = key.filter(|_| block.repetition().is_some()) else {
            return vec![(old, new.with_key(key.cloned()))];
        };
        let own = steps
            .iter()
            .filter(|step| step.name == *block.name && block.accepts(step.key.as_ref()));
        let ends = |own: &Key| {
            (old.with_key(Some(own.clone())), new.with_key(Some(combined_key(key, own))))
        };
        own.filter_map(|step| step.key.as_ref()).map(ends).collect()
    }

    fn instances(&self, baselines: &[Baseline<'_>]) -> Instances {
        if self.repetition.is_none() {
            return [(None, BTreeSet::new())].into();
        }
        let mut instances = Instances::new();
        let objects =
            baselines.iter().flat_map(|own| own.objects.iter().map(move |at| (own, at.path())));
        for (baseline, steps) in objects {
            // The caller may have callers of its own, and its blocks serve them all.
            for (depth, [call, block]) in steps.array_windows().enumerate() {
                if call.name == *self.call.name
                    && self.call.accepts(call.key.as_ref())
                    && baseline.dir_of(&steps[..depth]) == Some(&self.boundary.outer.module.dir)
                {
                    instances.entry(call.key.clone()).or_default().insert(block.clone());
                }
            }
        }
        instances
    }

    /// Lets an `import` block or a test follow a block out of the call.
    fn readdress(
        &mut self,
        block: Declaration<'_>,
        found: &OutsideUsage<'_>,
    ) -> Result<(), Refusal> {
        let (usage, steps) = (&found.usage, found.usage.reference.steps());
        let call = found.step.checked_sub(1).filter(|&step| steps[step].0 == *self.call.name);
        let Some(call) =
            call.filter(|_| matches!(usage.role, Role::ImportTarget | Role::TestTarget))
        else {
            return Ok(());
        };
        let span = span_of_steps(&usage.reference, call..found.step + 1);
        let span = span.filter(|_| !self.instance_lists.contains_key(block.name));
        let mut accesses = usage.reference.rest.iter().filter(|access| access.as_index().is_some());
        let between = steps[call].1.end..found.label_span.start;
        let key = accesses.find(|access| between.contains(&access.span.start));
        let key = key.map(|access| usage.file.source(&access.span).replace("\\\"", "\""));
        let address = format!("{}{}", self.blocks[block.name], key.unwrap_or_default());
        readdress(&mut self.change, usage, span, &address)
    }
}
