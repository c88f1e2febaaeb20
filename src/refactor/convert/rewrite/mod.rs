//! Finds the edits: each `count`, each use of `count.index`, and each reference to a block that
//! converts, in every kind of file.

mod addresses;
mod each_value;
mod instances;
mod locals;
mod old_keys;
mod own_row;
mod repetition;
mod site;
mod triggers;

use std::cell::Cell;

use indexmap::{IndexMap, IndexSet};

use self::addresses::FixedAddresses;
use self::each_value::{EachValue, OwnBlock};
use self::locals::NewLocals;
use self::site::ExprSite;
use super::decide::{ConvertedCount, ModuleDecision};
use super::new_keys::{BlockKeys, Unconvertible};
use super::rekey::RekeyedBlock;
use crate::address::Name;
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::edit::Edit;
use crate::project::Project;
use crate::refactor::{Baseline, SourceChange};
use crate::semantic::{Module, ModuleText, Role, Subject, Usage, name_of};
use crate::syntax::make::{self, Fragment};
use crate::syntax::{Attribute, File};

type Rewritten<T> = Result<T, Unconvertible>;

fn each_key() -> Fragment {
    make::name("each.key")
}

/// Edits to the files of a module, and the code that they write.
#[derive(Default)]
struct ModuleEdits<'a> {
    edits: Vec<(&'a File, Edit)>,
    written: Vec<Fragment>,
}

impl ModuleEdits<'_> {
    fn append(&mut self, mut other: Self) {
        self.edits.append(&mut other.edits);
        self.written.append(&mut other.written);
    }
}

pub(super) fn all(
    project: &Project,
    decisions: &[ModuleDecision<'_>],
    baselines: &[Baseline<'_>],
) -> Rewritten<SourceChange> {
    let mut change = SourceChange::default();
    for decision in decisions.iter().filter(|decision| decision.block_keys().next().is_some()) {
        FixedAddresses { project, baselines, decision }.rewrite(&mut change)?;
        for (file, edit) in Rewriter::module(decision, &usages(project, decision), &mut change)? {
            change.replace(file, edit.range, edit.text);
        }
    }
    Ok(change)
}

/// Those in the module's files, and in the runs of other modules' tests that are about it.
fn usages<'a>(project: &'a Project, decision: &ModuleDecision<'a>) -> Vec<Usage<'a>> {
    let module = &decision.module.config.module;
    let names = decision.block_keys().map(|keys| keys.block.name);
    let outside = names.flat_map(|name| project.usages_from_outside(&module.dir, name));
    let in_tests = outside.filter(|found| found.step == 0).map(|found| found.usage);
    module.all_usages().chain(in_tests).collect()
}

/// The converted blocks of one module.
struct Rewriter<'a> {
    module: &'a Module,
    targets: Vec<CountTarget<'a>>,
    rekeyed: Vec<RekeyTarget<'a>>,
}

/// A block that had `count`, with a reference to its rows.
struct CountTarget<'a> {
    converted: &'a ConvertedCount<'a>,
    rows: Fragment,
}

/// A block that had other keys, with references to locals that are written only if they are used.
struct RekeyTarget<'a> {
    block: &'a RekeyedBlock<'a>,
    /// Each by the old key.
    new_keys: Fragment,
    /// Each by the new key.
    old_keys: Fragment,
    /// The instances, as the block itself used to be.
    by_old_key: Fragment,
    /// The value of that local.
    by_old_key_value: Fragment,
}

impl<'a> Rewriter<'a> {
    fn module(
        decision: &'a ModuleDecision<'a>,
        usages: &[Usage<'a>],
        change: &mut SourceChange,
    ) -> Rewritten<Vec<(&'a File, Edit)>> {
        let module = &decision.module.config.module;
        let mut locals = NewLocals::new(module);
        let targets = repetition::targets(&decision.converted, &mut locals)?;
        let rekeyed = decision.rekeyed.iter().map(|block| RekeyTarget::new(block, &mut locals));
        let rewriter = Self { module, targets, rekeyed: rekeyed.collect() };

        let mut by_owner: IndexMap<Option<usize>, Vec<&Usage<'a>>> = IndexMap::new();
        for usage in usages.iter().filter(|usage| rewriter.is_affected(usage)) {
            rewriter.check(usage)?;
            let owner = rewriter.owner(usage).map(|keys| keys.block.name);
            let at = rewriter
                .targets
                .iter()
                .position(|own| Some(own.converted.keys.block.name) == owner);
            by_owner.entry(at).or_default().push(usage);
        }
        let of = |owner| by_owner.get(&owner).map_or(&[][..], Vec::as_slice);
        let mut all = rewriter.arguments(of(None), None)?;
        let mut needs = Vec::new();
        for (at, target) in rewriter.targets.iter().enumerate() {
            let (each_value, own) = rewriter.block(target, of(Some(at)))?;
            needs.push(each_value);
            all.append(own);
        }
        all.append(rewriter.for_each_arguments(&needs, &mut locals));
        all.append(rewriter.rekeyed_arguments());
        change.notes.extend(rewriter.order_note(&needs));
        change.notes.extend(rewriter.position_note(&all));
        change.notes.extend(usages.iter().filter_map(|usage| rewriter.fixed_key_note(usage)));
        locals.write(&rewriter, &all, change);
        Ok(all.edits)
    }

    fn target(&self, name: &Name) -> Option<&CountTarget<'a>> {
        self.targets.iter().find(|target| **target.converted.keys.block.name == *name)
    }

    fn keys_of(&self, name: &Name) -> Option<&'a BlockKeys<'a>> {
        let counted = self.target(name).map(|target| &target.converted.keys);
        counted.or(self.rekeyed(name).map(|target| &target.block.keys))
    }

    fn rekeyed(&self, name: &Name) -> Option<&RekeyTarget<'a>> {
        self.rekeyed.iter().find(|target| **target.block.keys.block.name == *name)
    }

    /// The converted block that a usage stands in.
    fn owner(&self, usage: &Usage<'_>) -> Option<&'a BlockKeys<'a>> {
        self.keys_of(&*name_of(usage.owner()).filter(|_| usage.file.kind.is_planned())?)
    }

    fn is_affected(&self, usage: &Usage<'_>) -> bool {
        let is_own = self.owner(usage).is_some();
        let is_about_target =
            usage.reference.block().is_some_and(|name| self.keys_of(name).is_some());
        match usage.role {
            _ if is_own && usage.is_in_repetition() => false,
            Role::Value => {
                is_about_target
                    || (is_own
                        && matches!(
                            usage.reference.subject,
                            Subject::CountIndex | Subject::EachKey
                        ))
            }
            Role::DependsOn => is_about_target,
            Role::ReplaceTriggeredBy | Role::ActionTrigger => is_about_target || is_own,
            // Those of `moved` and `removed` are history, and `addresses` sees to the others.
            Role::Moved
            | Role::Removed
            | Role::Provider
            | Role::ImportTarget
            | Role::TestTarget => false,
        }
    }

    /// Whether a usage that has to change can.
    fn check(&self, usage: &Usage<'_>) -> Rewritten<()> {
        let about = usage.reference.block().and_then(|name| self.keys_of(name));
        let Some(keys) = about.or(self.owner(usage)) else { return Ok(()) };
        let reason = if let Some(unsupported) = usage.unsupported() {
            format!("it is read here, and {unsupported}")
        } else if ["var", "local", "each"].iter().any(|name| usage.scope.binds(name)) {
            "a loop here hides `var`, `local` or `each`".into()
        } else if about.is_none() && usage.runs_on_destroy() {
            let name = usage.file.source(&usage.reference.span());
            format!("a destroy-time provisioner uses {name}, and may not look it up")
        } else {
            return Ok(());
        };
        Err(Unconvertible::new(keys, usage, &reason))
    }

    /// The edits inside a converted block, with the least that its `each.value` has to hold.
    fn block(
        &self,
        target: &CountTarget<'a>,
        usages: &[&Usage<'a>],
    ) -> Rewritten<(EachValue, ModuleEdits<'a>)> {
        let each_value = Cell::new(EachValue::Unused);
        let own = Some(OwnBlock { target, each_value: &each_value });
        let mut edits = self.arguments(usages, own)?;
        // What was written before the index was asked for took `each.value` for the row.
        if each_value.get() == EachValue::Index {
            edits = self.arguments(usages, own)?;
        }
        Ok((each_value.get(), edits))
    }

    fn arguments(
        &self,
        usages: &[&Usage<'a>],
        own: Option<OwnBlock<'_>>,
    ) -> Rewritten<ModuleEdits<'a>> {
        let mut by_argument: IndexMap<*const Attribute, Vec<&Usage<'a>>> = IndexMap::new();
        for usage in usages {
            by_argument.entry(usage.attribute).or_default().push(usage);
        }
        let mut all = ModuleEdits::default();
        for usages in by_argument.values() {
            let Usage { file, attribute, .. } = *usages[0];
            let references = usages.iter().map(|usage| usage.reference.expr.span.start).collect();
            let mut site =
                ExprSite::new(self, ModuleText::of_file(self.module, file), references, own);
            site.is_in_data_source = usages[0].owner().keyword == "data";
            site.rekeyed = self.owner(usages[0]).and_then(|keys| self.rekeyed(keys.block.name));
            let (edits, written) = if usages.iter().any(|usage| triggers::is_entry(usage)) {
                (triggers::edits(&site, usages)?, Vec::new())
            } else {
                site.edits(&attribute.value)
            };
            all.append(ModuleEdits {
                edits: edits.into_iter().map(|edit| (file, edit)).collect(),
                written,
            });
        }
        Ok(all)
    }

    fn fixed_key_note(&self, usage: &Usage<'_>) -> Option<Diagnostic> {
        let keys = self.keys_of(usage.reference.block()?)?;
        let is_trigger = triggers::is_entry(usage) && usage.role != Role::DependsOn;
        let old = usage.reference.key()?.as_key().filter(|_| is_trigger)?;
        let message = format!(
            "{} now names the item that is at {}{old} today, wherever it moves",
            usage.attribute.name, keys.path
        );
        let location = usage.file.locate(usage.reference.span());
        Some(Diagnostic::new(Code::OrderDependent, message).at(location))
    }

    fn position_note(&self, edits: &ModuleEdits<'_>) -> Option<Diagnostic> {
        let by_position = self.rekeyed.iter().filter(|target| {
            let old_key = target.old_keys.index(&each_key());
            target.block.family.had_positions && edits.written.contains(&old_key)
        });
        let blocks: Vec<_> = by_position.map(|target| &target.block.family.leader).collect();
        let location = blocks.first()?.locate_repetition();
        let message = format!(
            "what was worked out from each.key of {} keeps its value, so it still depends on the order of the list",
            listed(blocks.iter().map(|block| block.name).collect::<IndexSet<_>>())
        );
        let help = "write such a value into the items before you remove one";
        Some(Diagnostic::new(Code::OrderDependent, message).at(location).help(help))
    }

    fn order_note(&self, needs: &[EachValue]) -> Option<Diagnostic> {
        let by_index =
            self.targets.iter().zip(needs).filter(|(_, need)| **need == EachValue::Index);
        let blocks: Vec<_> = by_index.map(|(target, _)| &target.converted.keys).collect();
        let location = blocks.first()?.block.locate_repetition();
        let message = format!(
            "in {}, each.value is what count.index was, so what is read or worked out by it still \
             depends on the order of the list",
            listed(blocks.iter().map(|keys| &keys.path))
        );
        let help = "edit parallel lists together, and write a computed value into the items before you remove one";
        Some(Diagnostic::new(Code::OrderDependent, message).at(location).help(help))
    }
}
