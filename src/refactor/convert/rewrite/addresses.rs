//! The targets of `import` blocks and of tests, in any module of the repository. They name an
//! instance by a fixed key, which becomes the key that this instance gets there.

use super::{Rewritten, Unconvertible};
use crate::address::{Key, Path, Step};
use crate::project::{OutsideUsage, Project};
use crate::refactor::convert::decide::ModuleDecision;
use crate::refactor::convert::new_keys::BlockKeys;
use crate::refactor::{Baseline, SourceChange};
use crate::semantic::eval::{Evaluator, Inputs};
use crate::semantic::{Config, Definition, ModuleText, Role, Snippet, Usage, tested_module};
use crate::syntax::expr::{Expr, Form};
use crate::syntax::make::{self, Fragment};

pub(super) struct FixedAddresses<'a, 'b> {
    pub project: &'a Project,
    pub baselines: &'a [Baseline<'b>],
    pub decision: &'a ModuleDecision<'a>,
}

impl FixedAddresses<'_, '_> {
    pub(super) fn rewrite(&self, change: &mut SourceChange) -> Rewritten<()> {
        let module = &self.decision.module.config.module;
        for keys in self.decision.block_keys() {
            let name = keys.block.name;
            let own = module.usages(&Definition::Block(name.clone())).into_iter().map(|usage| {
                OutsideUsage { step: 0, label_span: usage.reference.label_span(), usage }
            });
            for found in own.chain(self.project.usages_from_outside(&module.dir, name)) {
                if matches!(found.usage.role, Role::ImportTarget | Role::TestTarget) {
                    self.rewrite_one(keys, &found, change)?;
                }
            }
        }
        Ok(())
    }

    fn rewrite_one(
        &self,
        keys: &BlockKeys<'_>,
        OutsideUsage { usage, step, label_span }: &OutsideUsage<'_>,
        change: &mut SourceChange,
    ) -> Rewritten<()> {
        let after_label = usage.reference.rest.iter().find(|by| by.span.start >= label_span.end);
        let Some((access, index)) = after_label.and_then(|by| Some((by, by.as_index()?))) else {
            return Ok(());
        };
        let refuse = |reason: &str| Unconvertible::new(keys, usage, reason);
        if let Some(unsupported) = usage.unsupported() {
            return Err(refuse(&format!("it is named here, and {unsupported}")));
        }
        let Some(old) = keys.old_key(access) else {
            let reason =
                "this names its instances by a computed key, where no key can be looked up";
            let new = self.key_from_each(keys, usage, index).filter(|_| *step == 0);
            change.replace(
                usage.file,
                index.span.clone(),
                new.ok_or_else(|| refuse(reason))?.text(),
            );
            return Ok(());
        };
        let calls = calls_before(usage, *step);
        let reason = "this names one of its instances, whose key is not the same everywhere or could not be worked out";
        let new = self.new_key(keys, usage, &calls, &old).ok_or_else(|| refuse(reason))?;
        change.replace(usage.file, access.span.clone(), new.to_string());
        Ok(())
    }

    /// For an `import` whose `for_each` has the block's own items. Terraform allows nothing but
    /// `each` in its address, not even a function.
    fn key_from_each(
        &self,
        keys: &BlockKeys<'_>,
        usage: &Usage<'_>,
        index: &Expr,
    ) -> Option<Fragment> {
        fn is_allowed(expr: &Expr) -> bool {
            !matches!(expr.form, Form::Call(..))
                && expr.root().is_none_or(|root| root == "each")
                && expr.children().into_iter().all(is_allowed)
        }
        let for_each =
            usage.top.body.value("for_each").filter(|_| index.exactly("each") == Some("key"))?;
        let items =
            ModuleText::of_file(&self.decision.module.config.module, usage.file).snippet(for_each);
        let key =
            self.decision.key_of_items(keys.block.name, &items)?.of(&make::name("each.value"));
        key.expr().as_ref().is_some_and(is_allowed).then_some(key)
    }

    /// An `import` is for the environments that run its module. A test, and a root with no
    /// environment, have only their own variables.
    fn new_key(
        &self,
        keys: &BlockKeys<'_>,
        usage: &Usage<'_>,
        calls: &[Step],
        old: &Key,
    ) -> Option<Key> {
        let start = self.start_of(usage, calls)?;
        let mut meant = keys.today.iter().filter(|today| {
            let module = &today.block[..today.block.len() - 1];
            let outer = module.len().checked_sub(calls.len()).map(|depth| module.split_at(depth));
            outer.is_some_and(|(outer, inner)| {
                let fits = |(ours, theirs): (&Step, &Step)| {
                    ours.name == theirs.name && (ours.key.is_none() || ours.key == theirs.key)
                };
                self.baselines[today.environment].dir_of(outer) == Some(&start.module.dir)
                    && calls.iter().zip(inner).all(fits)
            })
        });
        if usage.role == Role::ImportTarget && meant.clone().next().is_some() {
            let first = meant.next()?.keys.get(old)?;
            return meant.all(|other| other.keys.get(old) == Some(first)).then(|| first.clone());
        }
        let own = self.baselines.iter().find(|own| own.root.module.dir == start.module.dir);
        let inputs = test_inputs(own.map(|own| own.variables.clone()).unwrap_or_default(), usage);
        let code = Snippet::new(self.decision.new_key(keys.block.name, old)?).written;
        Some(Key::name(&Evaluator::new(start).with_inputs(inputs).evaluate(&code, calls).text()?))
    }

    /// The module that an address starts from: that of its file, or one that its test runs.
    fn start_of(&self, usage: &Usage<'_>, calls: &[Step]) -> Option<&Config> {
        let (project, target) = (self.project, &self.decision.module.config.module.dir);
        let holds_file =
            |config: &&Config| config.module.files.iter().any(|file| file.path == usage.file.path);
        let own = project.views().iter().map(|view| &*view.config).find(holds_file)?;
        let tested = |block| {
            Some(&*project.view(&project.source_dir(&own.module, tested_module(block)?))?.config)
        };
        let others = usage.file.body.blocks.iter().filter_map(tested);
        let mut starts = tested(usage.top).into_iter().chain([own]).chain(others);
        starts.find(|start| start.descend(calls).is_some_and(|inner| inner.module.dir == *target))
    }
}

/// The first steps of an address, with their keys as far as those are fixed.
fn calls_before(usage: &Usage<'_>, count: usize) -> Path {
    let step = |(name, label): (_, std::ops::Range<usize>)| {
        let after_label = usage.reference.rest.iter().find(|by| by.span.start >= label.end);
        Step { name, key: after_label.and_then(|by| by.as_index()?.as_key()) }
    };
    usage.reference.steps().into_iter().take(count).map(step).collect()
}

/// A test has variables of its own: those of its file, and over them those of its run.
fn test_inputs(mut inputs: Inputs, usage: &Usage<'_>) -> Inputs {
    let blocks = usage.file.body.blocks("variables").chain(usage.top.body.blocks("variables"));
    for variable in blocks.flat_map(|block| &block.body.attributes) {
        inputs.add_expression(&variable.name, &variable.value);
    }
    inputs
}
