//! Finds the edits: each `count`, each use of `count.index`, and each reference to a block that
//! converts, in every kind of file.

mod addresses;
mod instances;
mod locals;
mod own_row;
mod repetition;
mod site;

use indexmap::IndexMap;

use self::locals::Locals;
use self::own_row::{EachValue, Own};
use self::site::{Site, Stop};
use super::decide::{Decision, Keyed};
use super::snippet::Source;
use crate::address::{Name, Path};
use crate::diagnostic::{Code, Diagnostic, Location, listed};
use crate::edit::Edit;
use crate::project::Project;
use crate::refactor::Baseline;
use crate::refactor::SourceChange;
use crate::semantic::{Module, Role, Usage, name_of};
use crate::syntax::expr::Expr;
use crate::syntax::{Attribute, Block, File};

/// Something in the code that keeps a block from converting.
pub(super) struct Obstacle {
    pub block: Path,
    pub reason: &'static str,
    pub location: Location,
}

impl Obstacle {
    fn new(block: &Keyed<'_>, usage: &Usage<'_>, reason: &'static str) -> Self {
        let location = usage.file.locate(usage.reference.expr.span.clone());
        Self { block: block.path.clone(), reason, location }
    }
}

type Rewritten<T> = Result<T, Obstacle>;

/// Each with its file, and spelled as that needs it.
type Edits<'a> = Vec<(&'a File, Edit)>;

pub(super) fn all(
    project: &Project,
    decisions: &[Decision<'_>],
    baselines: &[Baseline<'_>],
) -> Rewritten<SourceChange> {
    let mut change = SourceChange::default();
    for decision in decisions {
        let usages = usages(project, decision);
        let mut edits = addresses::fixed(decisions, decision, &usages, baselines)?;
        if !decision.keyed.is_empty() {
            edits.extend(Rewriter::module(decision, &usages, &mut change)?);
        }
        for (file, edit) in edits {
            change.replace(file, edit.range, edit.text);
        }
    }
    Ok(change)
}

/// Those in the module's files, and in the runs of other modules' tests that are about it.
fn usages<'a>(project: &'a Project, decision: &Decision<'a>) -> Vec<Usage<'a>> {
    let module = &decision.module.config.module;
    let names = decision.keyed.iter().map(|keyed| keyed.counted.block.name);
    let outside = names.flat_map(|name| project.usages_from_outside(&module.dir, name));
    module
        .all_usages()
        .chain(outside.filter(|found| found.step == 0).map(|found| found.usage))
        .collect()
}

/// The converted blocks of one module.
struct Rewriter<'a> {
    module: &'a Module,
    targets: Vec<Target<'a>>,
}

/// A converted block, with a reference to its rows.
struct Target<'a> {
    keyed: &'a Keyed<'a>,
    rows: String,
}

impl<'a> Rewriter<'a> {
    fn module(
        decision: &'a Decision<'a>,
        usages: &[Usage<'a>],
        change: &mut SourceChange,
    ) -> Rewritten<Edits<'a>> {
        let module = &decision.module.config.module;
        let mut locals = Locals::new(module);
        let targets = repetition::targets(&decision.keyed, &mut locals)?;
        let rewriter = Self { module, targets };

        let mut by_owner: IndexMap<Option<usize>, Vec<&Usage<'a>>> = IndexMap::new();
        for usage in usages.iter().filter(|usage| rewriter.is_affected(usage)) {
            by_owner.entry(rewriter.owner(usage)).or_default().push(usage);
        }
        let of = |owner| by_owner.get(&owner).map_or(&[][..], Vec::as_slice);
        let mut edits = rewriter.attributes(of(None), None)?.unwrap_or_default();
        let mut needs = Vec::new();
        for (at, target) in rewriter.targets.iter().enumerate() {
            let (each_value, own) = rewriter.block(target, of(Some(at)))?;
            needs.push(each_value);
            edits.extend(own);
        }
        edits.extend(rewriter.for_each_arguments(&needs, &mut locals));
        change.notes.extend(rewriter.order_note(&needs));
        change.notes.extend(usages.iter().filter_map(|usage| rewriter.fixed_key_note(usage)));
        locals.write(&rewriter, &edits, change);
        Ok(edits)
    }

    fn target(&self, name: &Name) -> Option<&Target<'a>> {
        self.targets.iter().find(|target| **target.keyed.counted.block.name == *name)
    }

    /// The converted block that a usage stands in.
    fn owner(&self, usage: &Usage<'_>) -> Option<usize> {
        let name = name_of(usage.owner()).filter(|_| !usage.file.is_test())?;
        self.targets.iter().position(|target| *target.keyed.counted.block.name == name)
    }

    fn is_affected(&self, usage: &Usage<'_>) -> bool {
        let is_own = self.owner(usage).is_some();
        let is_about_target =
            usage.reference.block().is_some_and(|name| self.target(name).is_some());
        match usage.role {
            _ if is_own && usage.is_in_repetition() => false,
            Role::Value => is_about_target || (is_own && usage.is_count_index()),
            Role::DependsOn => is_about_target,
            Role::ReplaceTriggeredBy | Role::ActionTrigger => is_about_target || is_own,
            Role::ImportTarget => {
                is_about_target && usage.reference.key().is_some_and(|key| key.as_key().is_none())
            }
            // Their addresses are history, which the new blocks continue.
            Role::Moved | Role::Removed | Role::Provider | Role::TestTarget => false,
        }
    }

    /// The edits inside a converted block, with the least that its `each.value` has to hold.
    fn block(
        &self,
        target: &Target<'a>,
        usages: &[&Usage<'a>],
    ) -> Rewritten<(EachValue, Edits<'a>)> {
        if let Some(usage) =
            usages.iter().find(|usage| usage.is_count_index() && runs_on_destroy(usage))
        {
            let reason = "a destroy-time provisioner uses count.index, and may not read the list";
            return Err(Obstacle::new(target.keyed, usage, reason));
        }
        for each_value in [EachValue::Unused, EachValue::Row] {
            if let Some(edits) = self.attributes(usages, Some(Own { target, each_value }))? {
                return Ok((each_value, edits));
            }
        }
        let own = Own { target, each_value: EachValue::Index };
        Ok((own.each_value, self.attributes(usages, Some(own))?.unwrap_or_default()))
    }

    /// `None` if they need more of `each.value` than `own` has.
    fn attributes(
        &self,
        usages: &[&Usage<'a>],
        own: Option<Own<'_>>,
    ) -> Rewritten<Option<Edits<'a>>> {
        let mut by_attribute: IndexMap<*const Attribute, Vec<&Usage<'a>>> = IndexMap::new();
        for usage in usages {
            by_attribute.entry(usage.attribute).or_default().push(usage);
        }
        let mut all = Vec::new();
        for usages in by_attribute.values() {
            let file = usages[0].file;
            let edits = match self.attribute(usages, own)? {
                Ok(edits) => edits,
                Err(Stop::NeedsMore) => return Ok(None),
            };
            all.extend(edits.into_iter().map(|edit| (file, edit)));
        }
        Ok(Some(all))
    }

    /// `usages` are those of one attribute, and there is at least one.
    fn attribute(
        &self,
        usages: &[&Usage<'a>],
        own: Option<Own<'_>>,
    ) -> Rewritten<Result<Vec<Edit>, Stop>> {
        const NEEDED: [&str; 3] = ["var", "local", "each"];
        for usage in usages.iter().filter(|usage| NEEDED.iter().any(|name| usage.scope.binds(name)))
        {
            let target = usage.reference.block().and_then(|name| self.target(name));
            if let Some(target) = target.or(own.map(|own| own.target)) {
                return Err(Obstacle::new(
                    target.keyed,
                    usage,
                    "a loop here hides `var`, `local` or `each`",
                ));
            }
        }
        let Usage { file, attribute, .. } = *usages[0];
        let references = usages.iter().map(|usage| usage.reference.expr.span.start).collect();
        let site = Site::new(self, Source::of_file(self.module, file), references, own);
        if usages
            .iter()
            .any(|usage| matches!(usage.role, Role::DependsOn | Role::ReplaceTriggeredBy))
        {
            return addresses::in_lifecycle(&site, usages).map(Ok);
        }
        Ok(site.edits(&attribute.value))
    }

    fn fixed_key_note(&self, usage: &Usage<'_>) -> Option<Diagnostic> {
        let target = self.target(usage.reference.block()?)?;
        let index =
            usage.reference.key()?.as_index().filter(|_| usage.role == Role::ReplaceTriggeredBy)?;
        let message = format!(
            "replace_triggered_by now names the item that is at {}[{index}] today, wherever it moves",
            target.keyed.path
        );
        Some(
            Diagnostic::new(Code::OrderDependent, message)
                .at(usage.file.locate(usage.reference.span())),
        )
    }

    fn order_note(&self, needs: &[EachValue]) -> Option<Diagnostic> {
        let by_index =
            self.targets.iter().zip(needs).filter(|(_, need)| **need == EachValue::Index);
        let blocks: Vec<_> = by_index.map(|(target, _)| target.keyed).collect();
        let location = blocks.first()?.counted.block.locate_repetition();
        let message = format!(
            "in {}, each.value is what count.index was, so what is read or worked out by it still \
             depends on the order of the list",
            listed(blocks.iter().map(|keyed| &keyed.path))
        );
        let help = "edit parallel lists together, and write a computed value into the items before you remove one";
        Some(Diagnostic::new(Code::OrderDependent, message).at(location).help(help))
    }
}

/// Whether only `self`, `count.index` and `each.key` may be used here.
fn runs_on_destroy(usage: &Usage<'_>) -> bool {
    let is_for_destroy =
        |block: &Block| block.body.value("when").and_then(Expr::root) == Some("destroy");
    usage.nested.first().is_some_and(|block| match block.keyword.as_str() {
        "connection" => usage.top.body.blocks("provisioner").any(is_for_destroy),
        keyword => keyword == "provisioner" && is_for_destroy(block),
    })
}
