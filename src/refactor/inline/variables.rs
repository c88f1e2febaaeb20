//! A variable becomes the value that the call gives it, and what it rejects a precondition.

use foldhash::HashSet;
use indexmap::IndexMap;
use smol_str::SmolStr;

use super::edits::InlineEdits;
use super::repetition::{CallInstance, Repetition, names_instance};
use crate::address::Kind;
use crate::diagnostic::{Code, Diagnostic, Reason};
use crate::refactor::Refusal;
use crate::refactor::boundary::Boundary;
use crate::refactor::boundary::substitution::{ValueAtUsages, tree};
use crate::refactor::text::comments_of;
use crate::semantic::{Declaration, Definition, Demands, Merged, Reference, Role, Usage};
use crate::syntax::expr::Expr;
use crate::syntax::make::Fragment;

/// What stands for a variable or a local of the module.
pub(super) enum Replacement {
    /// The same for every instance of the call, and safe to evaluate while it has none.
    Shared(Fragment),
    /// An argument of the call, which may speak of its `each` or `count`.
    Argument(Fragment),
    /// A local with a value for each instance.
    OfEach(Fragment),
}

impl Replacement {
    pub(super) fn is_shared(&self) -> bool {
        matches!(self, Self::Shared(_))
    }

    pub(super) fn code(&self) -> &Fragment {
        let (Self::Shared(code) | Self::Argument(code) | Self::OfEach(code)) = self;
        code
    }

    pub(super) fn at(&self, instance: &CallInstance) -> Result<Fragment, Refusal> {
        match self {
            Self::Shared(value) => Ok(value.clone()),
            Self::Argument(value) => instance.bind(value),
            Self::OfEach(all) => Ok(instance.pick(all)),
        }
    }
}

pub(super) struct BoundVariable<'c> {
    pub block: Merged<'c>,
    pub replacement: Replacement,
    /// The resource that takes over its `validation` blocks and its `nullable = false`.
    pub host: Option<Declaration<'c>>,
    pub rejects_null: bool,
}

/// Those that anything still needs.
pub(super) struct BoundVariables<'c>(pub IndexMap<&'c str, BoundVariable<'c>>);

impl<'c> BoundVariables<'c> {
    /// The constants in `hidden` stay variables, so that `validate` does not see them.
    pub(super) fn bind(
        boundary: &'c Boundary<'c>,
        repetition: Option<&Repetition>,
        demands: &Demands<'_>,
        hidden: &HashSet<SmolStr>,
        edits: &mut InlineEdits<'_>,
    ) -> Result<Self, Refusal> {
        let (outer, inner) = (boundary.outer, &boundary.inner.module);
        let mut bound = IndexMap::new();
        for (name, block) in inner.variables() {
            let (own, argument) = (Definition::Variable(name.into()), boundary.argument(name));
            let mut usages = inner.usages(&own);
            usages.retain(is_carried);
            let rejects_null = !block.is_nullable()
                && block.value("default").is_none()
                && argument.is_some_and(|(_, given)| outer.may_be_null(&[], &given.value));
            if usages.is_empty() && !rejects_null {
                let dropped = argument.filter(|(_, given)| outer.module.may_fail(&given.value));
                edits.change.notes.extend(dropped.map(|(file, given)| {
                    let message = format!("nothing reads {own} in this call, so an input for which this argument fails is no longer rejected");
                    Diagnostic::new(Code::NowAccepted, message).at(file.locate(given.span.clone()))
                }));
                continue;
            }
            let given = argument
                .map(|(file, given)| edits.excerpts.value(file, &given.value))
                .transpose()?;
            let value = edits.definitions.variable(
                name,
                given,
                demands.of_usages(&usages),
                hidden.contains(name),
            )?;
            let expr = tree(&value)?;
            let is_checked = rejects_null || block.nested().next().is_some();
            let host =
                is_checked.then(|| find_host(boundary, &own, block, &expr, edits)).transpose()?;

            let may_fail = outer.module.may_fail(&expr);
            let repetition =
                repetition.filter(|own| names_instance(&expr) || (may_fail && own.may_be_off));
            let comments = comments_on(boundary, name, block);
            // An output's reader may catch an error, so an argument has to fail somewhere else.
            let is_relied_on = usages
                .iter()
                .any(|usage| usage.top.keyword != "output" && inner.always_evaluates(usage));
            let substitution = ValueAtUsages {
                value: &value,
                may_fail,
                module: inner,
                usages: usages.iter().map(|usage| (usage, 0)).collect(),
            };
            let fits = comments.is_empty()
                && (is_relied_on || !may_fail)
                && (!rejects_null || Reference::of(&expr).is_some())
                && substitution.fits_in_place();
            let replacement = match (fits, repetition) {
                (true, None) => Replacement::Shared(value),
                (true, Some(_)) => Replacement::Argument(value),
                (false, None) => {
                    Replacement::Shared(edits.definitions.local(name, &comments, &value))
                }
                (false, Some(repetition)) => {
                    let all = repetition.for_each_instance(&repetition.in_loop().bind(&value)?);
                    Replacement::OfEach(edits.definitions.local(name, &comments, &all))
                }
            };
            bound.insert(name, BoundVariable { block, replacement, host, rejects_null });
        }
        Ok(Self(bound))
    }
}

/// Whether a usage stands in what the caller gets of the module.
pub(super) fn is_carried(usage: &Usage<'_>) -> bool {
    usage.file.kind.is_planned()
        && (!usage.role.is_address() || usage.role == Role::ImportTarget)
        && !matches!(&*usage.top.keyword, "terraform" | "provider")
}

fn comments_on(boundary: &Boundary<'_>, name: &str, variable: Merged<'_>) -> String {
    let (file, block) = variable.base();
    let given = boundary.argument(name);
    let default = variable.value("default").filter(|_| given.is_none());
    let given = given.map(|(file, own)| comments_of(file, &own.span, Some(&own.value.span)));
    comments_of(file, &block.span, default.map(|value| &value.span)) + &given.unwrap_or_default()
}

/// A resource that can check a variable without a cycle: one that waits for it anyway, or any if
/// the value waits for nothing. One that is always there is best.
fn find_host<'c>(
    boundary: &Boundary<'c>,
    own: &Definition,
    variable: Merged<'_>,
    value: &Expr,
    edits: &mut InlineEdits<'_>,
) -> Result<Declaration<'c>, Refusal> {
    let (outer, inner) = (&boundary.outer.module, &boundary.inner.module);
    let reads_it = |block: &Declaration<'_>| {
        let mut sources =
            block.block.body.expressions().into_iter().flat_map(|value| inner.sources(value));
        sources.any(|source| source.definition() == Some(own))
    };
    let may_be_off = |block: &Declaration<'_>| {
        block
            .repetition()
            .or(block.enabled())
            .is_some_and(|switch| switch.as_index().is_none_or(|count| count == 0))
    };
    let waits = outer.sources(value).iter().any(|source| source.block().is_some());
    let resources = inner.declarations().filter(|block| block.name.kind == Kind::Managed);
    let hosts = resources.filter(|block| !waits || reads_it(block));
    let Some(host) = hosts.min_by_key(|block| (may_be_off(block), !reads_it(block))) else {
        let (file, block) = variable.base();
        let reason = Diagnostic::refusal(
            Reason::NoEquivalent,
            format!("no resource can take over the checks of {own}"),
        );
        let help = "move them to a variable of the caller first, or delete them";
        return Err(reason.at(file.locate(block.span.clone())).help(help).into());
    };
    if may_be_off(&host) {
        let message = format!("{own} is now checked only while {} has an instance", host.name);
        edits.change.notes.push(Diagnostic::new(Code::NowAccepted, message));
    }
    Ok(host)
}
