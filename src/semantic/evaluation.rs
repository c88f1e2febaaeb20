//! Whether an expression is evaluated, and whether some input can make it fail or give null.

use std::ptr;

use super::eval::{Evaluator, Inputs, Value};
use super::{
    Config, Count, Declaration, Definition, Module, Reference, Returns, Role, Signature, Subject,
    Term, Usage, name_of,
};
use crate::address::{Kind, Path, Step};
use crate::syntax::expr::{BinaryOperator, Expr, Form};

impl Module {
    /// Whether the engine evaluates a usage in each instance of the module, and stops if it fails.
    pub(crate) fn always_evaluates(&self, usage: &Usage<'_>) -> bool {
        let is_optional = |(outer, part): (&Expr, &Expr)| match &outer.form {
            Form::Conditional(parts) => !ptr::eq(&raw const parts[0], part),
            Form::Loop(parts) => !ptr::eq(&raw const parts.collection, part),
            Form::Binary(operator, _) => {
                matches!(operator, BinaryOperator::And | BinaryOperator::Or)
            }
            _ => false,
        };
        let owner = name_of(usage.owner()).and_then(|name| self.declaration(&name));
        let switch = owner.and_then(|owner| owner.repetition().or(owner.enabled()));
        let has_instance =
            switch.is_none_or(|switch| switch.as_index().is_some_and(|count| count > 0));
        let is_plain = |keyword: &str| {
            !matches!(
                keyword,
                "content" | "provisioner" | "connection" | "lifecycle" | "validation"
            )
        };
        usage.role == Role::Value
            && usage.top.keyword != "check"
            && (has_instance || usage.is_in_repetition())
            && usage.nested.iter().all(|block| is_plain(&block.keyword))
            && !usage.is_caught()
            && !usage.enclosing().any(is_optional)
    }

    /// Whether a block that `count` switches is sure to be on wherever a usage is evaluated.
    pub(crate) fn is_on_at(&self, block: Declaration<'_>, usage: &Usage<'_>) -> bool {
        let Some(switch) = Count::of(self, block) else { return false };
        let (guards, Term::Number(1)) = switch.term.unguarded() else { return false };
        guards.iter().all(|guard| guard.holds && self.holds_at(usage, &guard.condition.meaning))
    }

    /// Whether some input can make an expression fail, although all that it names has a value.
    pub(crate) fn may_fail(&self, expr: &Expr) -> bool {
        let expr = expr.bare();
        let any_part = || expr.children().into_iter().any(|part| self.may_fail(part));
        let is_text = |part: &Expr| {
            let part = self.follow(part);
            let subject = Reference::of(part).map(|found| found.subject);
            matches!(part.form, Form::Text(_) | Form::Template(_) | Form::Number(_))
                || matches!(
                    subject,
                    Some(
                        Subject::EachKey
                            | Subject::CountIndex
                            | Subject::Path(_)
                            | Subject::Terraform(_)
                    )
                )
        };
        match &expr.form {
            _ if let Some(found) = Reference::of(expr) => self.access_may_fail(&found),
            _ if Reference::all_in(expr).is_empty() => !Evaluator::constant(expr).is_known(),
            Form::List(_) | Form::Binary(BinaryOperator::Eq | BinaryOperator::NotEq, _) => {
                any_part()
            }
            Form::Object(entries) => any_part() || !entries.iter().all(|(key, _)| is_text(key)),
            Form::Template(parts) => any_part() || !parts.iter().all(is_text),
            Form::Call(function, arguments) => match function.as_str() {
                "try" => arguments.last().is_none_or(|last| self.may_fail(last)),
                "can" => false,
                "sensitive" | "jsonencode" => any_part(),
                _ => true,
            },
            _ => true,
        }
    }

    fn access_may_fail(&self, reference: &Reference<'_>) -> bool {
        let block = reference.block().and_then(|name| self.declaration(name));
        match (block, reference.rest) {
            (_, []) => false,
            (Some(block), [attribute]) if attribute.attribute().is_some() => {
                block.repetition().or(block.enabled()).is_some()
            }
            (Some(block), [all, each]) if all.is_splat() && each.attribute().is_some() => {
                block.count().is_none()
            }
            _ => true,
        }
    }
}

impl Config {
    /// Whether an expression of the module that `calls` lead to can be null.
    pub(crate) fn may_be_null(&self, calls: &[Step], expr: &Expr) -> bool {
        let Some(Self { module, .. }) = self.descend(calls) else { return true };
        let expr = module.follow(expr);
        let Some(found) = Reference::of(expr) else {
            return match &expr.form {
                Form::Null | Form::Variable(_) | Form::Traversal(..) | Form::Conditional(_) => true,
                Form::Call(function, arguments) if function.starts_with("to") => {
                    arguments.iter().any(|argument| self.may_be_null(calls, argument))
                }
                Form::Call(function, _) => {
                    function != "coalesce" && Signature::of(function).returns == Returns::Varying
                }
                _ => false,
            };
        };
        match (&found.subject, found.rest) {
            (_, [all, ..]) if all.is_splat() && !expr.without_splat().1.is_empty() => false,
            (Subject::Definition(Definition::Variable(name)), []) => {
                let variable = module.variable(name);
                let given = |(call, outer): (&Step, &[Step])| {
                    let argument =
                        self.descend(outer)?.module.declaration(&call.name)?.body.value(name);
                    Some(self.may_be_null(outer, argument.or(variable?.value("default"))?))
                };
                variable.is_none_or(super::Merged::is_nullable)
                    && calls.split_last().and_then(given).unwrap_or(true)
            }
            (Subject::Definition(Definition::Block(name)), [.., last]) => {
                name.kind == Kind::Module
                    || found.attribute() != Some("id")
                    || last.attribute() != Some("id")
            }
            (Subject::EachKey | Subject::CountIndex | Subject::Path(_), _) => false,
            _ => true,
        }
    }
}

/// Finds what `validate` rejects once a value is no longer behind a variable or an output. It
/// takes those for unknown, but works out constants even in a block that has no instance.
pub(crate) struct Validation<'c>(Evaluator<'c>);

impl<'c> Validation<'c> {
    pub(crate) fn of(config: &'c Config) -> Self {
        Self(Evaluator::new(config).with_inputs(Inputs::unknown()))
    }

    /// The innermost part of an expression that fails for every input. The expression stands in
    /// the block `owner` of the module that `calls` lead to.
    pub(crate) fn failing_part<'e>(
        &self,
        calls: &[Step],
        owner: Option<&Step>,
        expr: &'e Expr,
    ) -> Option<&'e Expr> {
        let value = |part: &Expr| match owner {
            Some(owner) => {
                self.0.evaluate_in(part, &Path::join(calls, std::slice::from_ref(owner)))
            }
            None => self.0.evaluate(part, calls),
        };
        let parts = match &expr.form {
            _ if !matches!(value(expr), Value::Invalid) => return None,
            Form::Conditional(parts) if let Value::Bool(holds) = value(&parts[0]) => {
                vec![&parts[if holds { 1 } else { 2 }]]
            }
            _ => expr.children(),
        };
        parts.into_iter().find_map(|part| self.failing_part(calls, owner, part)).or(Some(expr))
    }
}
