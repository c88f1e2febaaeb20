//! A variable becomes the value that the call gives it, and its validation a precondition.

use super::references::Binding;
use super::repetition::{SHORT, varies};
use super::{Inlining, comments_of};
use crate::address::Kind;
use crate::refactor::Refusal;
use crate::refactor::boundary::{TYPED_BY_CONDITIONAL, phrase};
use crate::semantic::{Declaration, Definition, Merged, Reference, Usage};
use crate::syntax::expr::Expr;

impl<'c> Inlining<'c> {
    pub(super) fn bind_variables(&mut self, usages: &[Usage<'c>]) -> Result<(), Refusal> {
        for (name, variable) in self.boundary.inner.module.variables() {
            let own = Definition::Variable(name.into());
            let usages: Vec<_> =
                usages.iter().filter(|u| u.reference.definition() == Some(&own)).collect();
            if usages.is_empty() {
                continue;
            }
            let argument = self.boundary.argument(name);
            let given =
                argument.map(|(file, own)| self.excerpts.text(file, own.value.span.clone()));
            let value = self.boundary.value_of(name, given.transpose()?.as_deref())?;
            if variable.nested().next().is_some() {
                self.hosts.push((name, self.find_host(name, variable, &value)?));
            }
            let mut comments = self.comments_on(name, variable);
            if value.contains(TYPED_BY_CONDITIONAL) {
                comments += "# The conditional only gives the value its type.\n";
            }
            let binding = if comments.is_empty() && reads_well_in_place(&value, &usages) {
                Binding::Expression(value)
            } else {
                self.local_for(name, &value, &comments)
            };
            self.variables.insert(name, binding);
        }
        Ok(())
    }

    fn comments_on(&self, name: &str, variable: Merged<'_>) -> String {
        let (file, block) = variable.base();
        let given = self.boundary.argument(name);
        let default = variable.value("default").filter(|_| given.is_none());
        let given = given.map(|(file, own)| comments_of(file, &own.span, Some(&own.value.span)));
        comments_of(file, &block.span, default.map(|value| &value.span))
            + &given.unwrap_or_default()
    }

    fn local_for(&mut self, variable: &str, value: &str, comments: &str) -> Binding {
        let name = self.name_local(variable);
        let (value, binding) = match self.repetition.as_ref().filter(|_| varies(value)) {
            Some(repetition) => {
                let value = repetition.for_each_instance(&repetition.in_loop().bind(value));
                (value, Binding::LocalByKey(name.clone()))
            }
            None => (value.to_owned(), Binding::Local(name.clone())),
        };
        self.inputs.push(format!("{comments}{name} = {value}"));
        binding
    }

    /// A resource that can check a variable without a cycle: one that waits for it anyway, or any
    /// if the value waits for nothing. One that is always there is best.
    fn find_host(
        &self,
        name: &str,
        variable: Merged<'_>,
        value: &str,
    ) -> Result<Declaration<'c>, Refusal> {
        let (outer, inner) = (&self.boundary.outer.module, &self.boundary.inner.module);
        let own = Definition::Variable(name.into());
        let reads_it = |block: &Declaration<'_>| {
            let values = block.block.body.expressions();
            values
                .into_iter()
                .flat_map(|value| inner.sources(value))
                .any(|s| s.definition() == Some(&own))
        };
        let waits = phrase::read(value).is_none_or(|value| {
            outer.sources(&value).iter().any(|source| source.block().is_some())
        });
        let resources = inner.declarations().filter(|block| block.name.kind == Kind::Managed);
        let hosts = resources.filter(|block| !waits || reads_it(block));
        hosts.min_by_key(|block| (block.repetition().is_some(), !reads_it(block))).ok_or_else(
            || {
                let (file, block) = variable.base();
                let reason =
                    Refusal::reason(format!("no resource can take over the validation of {own}"));
                let help = "move the validation to a variable of the caller first, or delete it";
                reason.at(file.locate(block.span.clone())).help(help).into()
            },
        )
    }

    pub(super) fn host_of(&self, variable: &str) -> Option<Declaration<'c>> {
        self.hosts.iter().find(|(name, _)| *name == variable).map(|(_, host)| *host)
    }

    /// The validations that a resource takes over, as preconditions.
    pub(super) fn preconditions_of(
        &mut self,
        block: Declaration<'_>,
    ) -> Result<Vec<String>, Refusal> {
        let mut preconditions = Vec::new();
        for (name, _) in self.hosts.iter().filter(|(_, host)| host.name == block.name) {
            let variable = self.boundary.inner.module.variable(name);
            for (file, validation) in variable.into_iter().flat_map(Merged::nested) {
                let body = self.excerpts.text(file, validation.body.span.clone())?;
                preconditions.push(format!("precondition {{{body}}}"));
            }
            let host = self.blocks.get(block.name).unwrap_or(block.name);
            self.change
                .done
                .push(format!("Made the validation of var.{name} a precondition of {host}"));
        }
        Ok(preconditions)
    }
}

/// Whether a value needs no name of its own: it is one already, or it is short and used once.
fn reads_well_in_place(value: &str, usages: &[&Usage<'_>]) -> bool {
    const NEW_EACH_TIME: [&str; 3] = ["uuid(", "timestamp(", "bcrypt("];
    let Some(expr) = phrase::read(value) else { return false };
    let is_short = value.len() <= SHORT && !value.contains('\n');
    let is_once = usages.len() == 1 && NEW_EACH_TIME.iter().all(|call| !value.contains(call));
    (expr.reference().is_some() || is_short && is_once)
        && usages.iter().all(|usage| may_stand_at(usage, value, &expr))
}

fn may_stand_at(usage: &Usage<'_>, value: &str, expr: &Expr) -> bool {
    let references = Reference::all_in(expr);
    let is_resource =
        |found: &Reference<'_>| found.block().is_some_and(|b| b.kind == Kind::Managed);
    // The engine rejects a condition that refers to nothing.
    let is_condition = usage.attribute.name == "condition" && !usage.nested.is_empty();
    // A data source would wait for a resource that it names itself, also if the value is known.
    let is_read = usage.owner().keyword == "data" && usage.attribute.name != "depends_on";
    phrase::check_unshadowed(usage, value).is_ok()
        && !(is_condition && references.is_empty())
        && !(is_read && references.iter().any(is_resource))
}
