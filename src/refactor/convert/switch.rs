//! `convert --when`: puts blocks behind a switch. While it is on, nothing changes.

use std::str::FromStr;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::OwnModule;
use super::deployments::Deployments;
use super::names::loop_variable;
use crate::address::{Key, Kind, Name, Path, Step};
use crate::diagnostic::{Code, Diagnostic, Reason, listed};
use crate::error::Error;
use crate::project::Project;
use crate::refactor::additions::Additions;
use crate::refactor::{Baseline, Refusal, SourceChange};
use crate::semantic::eval::Value;
use crate::semantic::{
    Declaration, Definition, Module, Reference, Role, Sensitivity, Snippet, Subject, Usage,
    free_names, name_of,
};
use crate::syntax::Attribute;
use crate::syntax::expr::{Access, Expr};
use crate::syntax::make::{self, For, Fragment, SourceText};

/// `--when`: an expression, which is read in the module of each block.
#[derive(Debug, Clone)]
pub(crate) struct WhenOption(Fragment);

impl FromStr for WhenOption {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let condition = Fragment::parse(text.trim()).map(Self);
        condition
            .ok_or_else(|| Error::new("write a condition as the code would, such as var.enabled"))
    }
}

impl WhenOption {
    /// Puts the blocks behind it, all or none.
    pub(super) fn apply<'p>(
        &self,
        project: &Project,
        baselines: &'p [Baseline<'p>],
        modules: &[OwnModule<'_>],
        addresses: &[Path],
    ) -> Result<SourceChange, Refusal> {
        let mut change = SourceChange::default();
        for own in modules {
            let module = &own.config.module;
            let condition = module.snippet(&self.0);
            let is_wanted = |block: &Declaration<'_>| {
                addresses.iter().any(|address| own.is_named(*block, address))
                    && !module.is_behind(*block, &condition.meaning)
            };
            let blocks: Vec<_> = module.declarations().filter(is_wanted).collect();
            if !blocks.is_empty() {
                let switch = Switch { project, own, module, condition, blocks };
                switch.check(&Deployments::new(module, baselines))?;
                switch.write(&mut change)?;
            }
        }
        Ok(change)
    }
}

struct Switch<'c> {
    project: &'c Project,
    own: &'c OwnModule<'c>,
    module: &'c Module,
    condition: Snippet,
    blocks: Vec<Declaration<'c>>,
}

/// What a reference to the one instance of a block becomes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SwitchedRead {
    /// `r[0].id`, where it is read only while the switch is on, or its error is caught.
    First,
    /// `one(r[*].id)`.
    One,
    /// `var.on ? r[0].id : null`. `one` would mark all of a value of which a part is sensitive,
    /// and a splat would wait for every output of a call.
    Conditional,
}

impl<'c> Switch<'c> {
    fn check(&self, deployments: &Deployments<'_>) -> Result<(), Refusal> {
        let refusals: Vec<_> = match self.unfit_condition(deployments) {
            Some(refusal) => vec![refusal],
            None => self.blocks.iter().filter_map(|&block| self.unfit_block(block)).collect(),
        };
        if refusals.is_empty() { Ok(()) } else { Err(Refusal(refusals)) }
    }

    fn unfit_condition(&self, deployments: &Deployments<'_>) -> Option<Diagnostic> {
        let (condition, first) = (&self.condition, self.blocks[0]);
        let refusal =
            |reason, why: String, help| Some(self.own.refusal(first, reason, &why).help(help));
        let is_at_hand = |name: &&Expr| {
            Reference::of(name).is_some_and(|found| match &found.subject {
                Subject::Definition(definition) => self.module.defines(definition),
                other => matches!(other, Subject::Path(_) | Subject::Terraform(_)),
            })
        };
        if let Some(name) =
            free_names(&condition.written).into_iter().find(|name| !is_at_hand(name))
        {
            let name = SourceText::native(condition.code.text()).fragment(name);
            let help = "declare it there first, with a value that keeps the block";
            return refusal(Reason::NotFound, format!("its module has no {name}"), help);
        }
        let needed = self.needed_by(Reference::all_in(&condition.written));
        if let Some(block) =
            self.blocks.iter().find(|own| needed.contains(&Definition::Block(own.name.clone())))
        {
            let why = format!("{condition} depends on {}", block.name);
            return refusal(Reason::Cycle, why, "choose a condition that does not");
        }
        let in_use = deployments.all.iter().filter(|own| {
            own.baseline.declared.iter().any(|address| address.path().starts_with(&own.module))
        });
        in_use.map(|own| own.value(&condition.code)).find_map(|value| {
            match (&value, value.text().as_deref()) {
                (_, Some("true")) => None,
                (Value::Unknown(_), _) => {
                    let why = format!(
                        "{condition} needs {}, which is known only after apply",
                        value.awaited()?
                    );
                    refusal(Reason::NoKey, why, "choose a condition that a plan knows")
                }
                (_, Some("false")) => {
                    let why =
                        format!("{condition} is false today, so its objects would be destroyed");
                    refusal(
                        Reason::BadRequest,
                        why,
                        "make it true everywhere, convert and apply, then switch it off",
                    )
                }
                _ => refusal(
                    Reason::BadRequest,
                    format!("{condition} is neither true nor false"),
                    "write a condition, such as var.enabled",
                ),
            }
        })
    }

    fn unfit_block(&self, block: Declaration<'_>) -> Option<Diagnostic> {
        if let Some(unsupported) = self.own.config.unsupported_in(block) {
            return Some(self.own.unsupported(block, &unsupported));
        }
        let called = self.own.config.descend(&path_to(block, None));
        let called = called.map(|called| called.modules()).unwrap_or_default();
        let is_in_check = !block.file.body.blocks.iter().any(|top| std::ptr::eq(top, block.block));
        let (reason, why) = if block.name.kind == Kind::Action || is_in_check {
            (
                Reason::BadRequest,
                "only a resource, a data source of the module or a call takes a switch",
            )
        } else if block.enabled().is_some() {
            (Reason::BadRequest, "it has `enabled`, which is the place for another condition")
        } else if called.iter().any(|(_, module)| module.configures_providers()) {
            (Reason::NoEquivalent, "its module configures a provider, which rules out count")
        } else if block.repetition().is_some() && block.body.is_overridden() {
            (Reason::Overridden, "an override file changes it")
        } else {
            return None;
        };
        Some(self.own.refusal(block, reason, why))
    }

    /// All that some references wait for, directly or not.
    fn needed_by<'r>(&'r self, mut open: Vec<Reference<'r>>) -> HashSet<Definition> {
        let mut needed = HashSet::default();
        while let Some(reference) = open.pop() {
            match reference.definition().filter(|&definition| needed.insert(definition.clone())) {
                Some(Definition::Local(name)) => {
                    open.extend(self.module.local(name).into_iter().flat_map(Reference::all_in));
                }
                Some(Definition::Block(name)) => {
                    open.extend(self.module.declaration(name).into_iter().flat_map(references_of));
                }
                _ => {}
            }
        }
        needed
    }

    fn write(&self, change: &mut SourceChange) -> Result<(), Refusal> {
        let mut reads: IndexMap<*const Attribute, Vec<(Usage<'c>, SwitchedRead)>> = IndexMap::new();
        for &block in &self.blocks {
            let outside =
                self.project.usages_from_outside(&self.module.dir, block.name).into_iter();
            let own = self.module.usages(&Definition::Block(block.name.clone())).into_iter();
            let own = own.map(|usage| (usage.reference.label_span().end, usage));
            for (label_end, usage) in
                own.chain(outside.map(|found| (found.label_span.end, found.usage)))
            {
                if usage.role == Role::ImportTarget {
                    self.switch_import(block, &usage, change)?;
                }
                match self.reading(block, &usage)? {
                    Some(_) if usage.role != Role::Value => {
                        change.replace(usage.file, label_end..label_end, "[0]");
                    }
                    Some(read) => reads.entry(usage.attribute).or_default().push((usage, read)),
                    None => {}
                }
            }
        }
        change.notes.extend(self.null_note(reads.values().flatten()));
        for &block in &self.blocks {
            let for_repetition = block.body.attribute("count").or(block.body.attribute("for_each"));
            let inside =
                for_repetition.and_then(|(_, own)| reads.shift_remove(&std::ptr::from_ref(own)));
            self.add_switch(block, &inside.unwrap_or_default(), change)?;
            change.done.push(format!("put {} behind {}", self.own.path_of(block), self.condition));
        }
        for reads in reads.values() {
            let Usage { file, attribute, .. } = reads[0].0;
            let rewriter = ReadRewriter::new(SourceText::of(file), &self.condition.code, reads);
            change.edit(
                file,
                match rewriter.replacement(&attribute.value) {
                    Some(whole) => vec![rewriter.text.replace(&attribute.value, None, &whole)],
                    None => rewriter
                        .text
                        .edits_inside(&attribute.value, &mut |part| rewriter.replacement(part)),
                },
            );
        }
        change.depends_on_inputs(self.module);
        Ok(())
    }

    /// An import into a block that is off fails, so it gets the switch too.
    fn switch_import(
        &self,
        block: Declaration<'_>,
        usage: &Usage<'_>,
        change: &mut SourceChange,
    ) -> Result<(), Refusal> {
        let Usage { file, top, .. } = *usage;
        let is_in_scope = self.module.files.iter().any(|own| own.path == file.path);
        if !is_in_scope || file.is_json() || top.body.attribute("for_each").is_some() {
            let reason = self.own.refusal(
                block,
                Reason::NoEquivalent,
                "this import would fail while it is off",
            );
            let help = "apply it, and remove it with `tfmoved prune --imports` first";
            return Err(reason.at(file.locate(usage.reference.span())).help(help).into());
        }
        let once =
            make::conditional(&self.condition.code, &make::list([&make::name(1)]), &make::list([]));
        let first = vec![make::argument("for_each", &once)];
        change.edit(file, Additions { first, ..Additions::default() }.edits(file, top));
        Ok(())
    }

    /// `None` for a usage that stays as it is.
    fn reading(
        &self,
        block: Declaration<'_>,
        usage: &Usage<'_>,
    ) -> Result<Option<SwitchedRead>, Refusal> {
        let refusal = |reason, why: &str| {
            let refusal =
                self.own.refusal(block, reason, why).at(usage.file.locate(usage.reference.span()));
            Refusal::from(refusal.help("name that block too, so that it gets the same switch"))
        };
        if let Some(unsupported) = usage.unsupported() {
            return Err(self.own.unsupported(block, &unsupported).into());
        }
        let (rest, is_repeated) = (usage.reference.rest, block.repetition().is_some());
        let owner = name_of(usage.owner()).filter(|_| usage.file.kind.is_planned());
        let is_on = self
            .blocks
            .iter()
            .any(|own| Some(own.name) == owner.as_ref() && !usage.is_in_repetition())
            || self.module.holds_at(usage, &self.condition.meaning);
        let is_all = rest.first().is_some_and(Access::is_splat);
        let picks_one = !is_all && !rest.is_empty()
            || usage.scope.ancestors.last().is_some_and(|parent| parent.call("element").is_some());
        Ok(match usage.role {
            Role::Moved | Role::Removed | Role::Provider | Role::TestTarget => None,
            Role::ReplaceTriggeredBy if !is_on => {
                return Err(refusal(
                    Reason::NoEquivalent,
                    "replace_triggered_by names it here, and fails on a block that is off",
                ));
            }
            Role::Value if is_repeated && picks_one && !is_on && !usage.is_caught() => {
                return Err(refusal(
                    Reason::NoEquivalent,
                    "one of its instances is read here, which fails while it is off",
                ));
            }
            _ if is_repeated => None,
            Role::DependsOn | Role::ReplaceTriggeredBy | Role::ActionTrigger => {
                (!rest.is_empty()).then_some(SwitchedRead::First)
            }
            Role::ImportTarget => Some(SwitchedRead::First),
            Role::Value if is_all => None,
            Role::Value if is_on || usage.is_caught() => Some(SwitchedRead::First),
            Role::Value if rest.is_empty() || self.needs_exact_read(block, usage, owner) => {
                Some(SwitchedRead::Conditional)
            }
            Role::Value => Some(SwitchedRead::One),
        })
    }

    fn needs_exact_read(
        &self,
        block: Declaration<'_>,
        usage: &Usage<'_>,
        owner: Option<Arc<Name>>,
    ) -> bool {
        let local = || Definition::Local(usage.attribute.name.as_str().into());
        let reader = owner.map(Definition::Block).or((usage.top.keyword == "locals").then(local));
        let feeds_call = |reader| {
            block.name.kind == Kind::Module
                && self.needed_by(references_of(block)).contains(&reader)
        };
        let root = self.project.config();
        let is_sensitive =
            |calls: &Path| root.sensitivity(calls, usage.reference.expr) == Sensitivity::Sensitive;
        reader.is_some_and(feeds_call) || self.own.calls.iter().any(is_sensitive)
    }

    /// `reads` are those in its `count` or `for_each`.
    fn add_switch(
        &self,
        block: Declaration<'_>,
        reads: &[(Usage<'_>, SwitchedRead)],
        change: &mut SourceChange,
    ) -> Result<(), Refusal> {
        let (condition, none) = (&self.condition.code, make::name(0));
        let Some((file, value)) = block.repetition_in_file() else {
            let count = make::conditional(condition, &make::name(1), &none);
            let Declaration { file, block: written, .. } = block;
            if file.is_json() {
                let at = written.body.span.start;
                let members = file.source(&written.body.span);
                let gap = &members[..members.len() - members.trim_start().len()];
                let end = match gap {
                    _ if gap == members => "",
                    "" => ", ",
                    _ => ",",
                };
                change.replace(
                    file,
                    at..at,
                    format!("{gap}\"count\": {}{end}", make::json_template(&count)),
                );
            } else {
                let first = vec![make::argument("count", &count)];
                change.edit(file, Additions { first, ..Additions::default() }.edits(file, written));
            }
            return change.moved(
                self.module,
                path_to(block, None),
                path_to(block, Some(Key::Index(0))),
            );
        };
        let rewriter = ReadRewriter::new(SourceText::of(file), condition, reads);
        let old = rewriter.text.rewritten(value, &mut |part| rewriter.replacement(part));
        let new = if block.count().is_some() {
            make::conditional(condition, &old, &none)
        } else {
            // A conditional would bring the values to one type.
            let [key, value] = ["key", "value"].map(|name| loop_variable(name, [condition]));
            For::new(&format!("{key}, {value}"), &old).filter(condition).object(&key, &value)
        };
        let text = if file.is_json() { make::json_template(&new) } else { new.text().to_owned() };
        change.replace(file, value.span.clone(), text);
        Ok(())
    }

    fn null_note<'u>(
        &self,
        reads: impl Iterator<Item = &'u (Usage<'u>, SwitchedRead)>,
    ) -> Option<Diagnostic> {
        let nullable = reads.filter(|(_, read)| *read != SwitchedRead::First);
        let places: IndexSet<_> = nullable
            .map(|(usage, _)| usage.file.locate(usage.reference.span()).to_string())
            .collect();
        let message = format!(
            "while {} is false, the code at {} reads null",
            self.condition,
            listed(&places)
        );
        let help =
            "before you switch it off, give a default or the same switch to what cannot take null";
        (!places.is_empty()).then(|| Diagnostic::new(Code::NullWhenOff, message).help(help))
    }
}

fn path_to(block: Declaration<'_>, key: Option<Key>) -> Path {
    vec![Step { name: block.name.clone(), key }].into()
}

fn references_of(block: Declaration<'_>) -> Vec<Reference<'_>> {
    block.usages().into_iter().map(|usage| usage.reference).collect()
}

/// Rewrites the reads in one argument.
struct ReadRewriter<'a> {
    text: SourceText<'a>,
    condition: &'a Fragment,
    reads: HashMap<*const Expr, (&'a Reference<'a>, SwitchedRead)>,
}

impl<'a> ReadRewriter<'a> {
    fn new(
        text: SourceText<'a>,
        condition: &'a Fragment,
        reads: &'a [(Usage<'a>, SwitchedRead)],
    ) -> Self {
        let entry = |(usage, read): &'a (Usage<'a>, SwitchedRead)| {
            (std::ptr::from_ref(usage.reference.expr), (&usage.reference, *read))
        };
        Self { text, condition, reads: reads.iter().map(entry).collect() }
    }

    fn replacement(&self, expr: &Expr) -> Option<Fragment> {
        let &(reference, read) = self.reads.get(&std::ptr::from_ref(expr))?;
        let block = make::name(reference.block()?);
        let from = |base: &Fragment| {
            self.text.accessed(base, reference.rest, &mut |key| self.replacement(key))
        };
        let first = || from(&block.index(&make::name(0)));
        Some(match read {
            SwitchedRead::First => first(),
            SwitchedRead::One => make::call("one", [&from(&make::name(block.splat(&[])))]),
            SwitchedRead::Conditional => make::conditional(self.condition, &first(), &make::null()),
        })
    }
}
