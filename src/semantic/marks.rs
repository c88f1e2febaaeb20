//! Whether all of a value is sensitive or only some of it, and whether it is ephemeral.

use super::{Config, Declaration, Definition, Module, Reference, Returns, Sensitivity, Signature};
use crate::address::{Kind, Name, Step};
use crate::syntax::expr::{Expr, Form};

/// How much of a value is sensitive.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Marked {
    Nowhere,
    /// Some part of it is, or all of it for some inputs. Many operations spread that to the rest.
    Partly,
    Wholly,
}

impl Config {
    /// An expression of the module that `calls` lead to. `owner` is the block whose `each` is meant.
    pub(crate) fn marked(&self, calls: &[Step], owner: Option<&Name>, expr: &Expr) -> Marked {
        let Some(Self { module, .. }) = self.descend(calls) else { return Marked::Nowhere };
        let for_each =
            owner.and_then(|name| module.declaration(name)).and_then(Declaration::for_each);
        match self
            .sensitivity_in_block(calls, for_each, expr)
            .map(|own| own == Sensitivity::Sensitive)
        {
            [false, _] => Marked::Nowhere,
            [_, true] if !is_choice(module.follow(expr)) => Marked::Wholly,
            _ => Marked::Partly,
        }
    }

    /// Whether anything that an expression of the top module is made from is ephemeral.
    pub(crate) fn is_ephemeral(&self, expr: &Expr) -> bool {
        let expr = expr.bare();
        let Some(found) = Reference::of(expr) else {
            let mut parts = expr.children().into_iter();
            return expr.call("ephemeralasnull").is_none()
                && parts.any(|part| self.is_ephemeral(part));
        };
        let is_source = |source: &Reference<'_>| match source.definition() {
            Some(Definition::Block(name)) if name.kind == Kind::Module => {
                let called = self.descend(&[Step { name: name.clone(), key: None }]);
                called
                    .is_some_and(|called| has_ephemeral_output(&called.module, source.attribute()))
            }
            Some(Definition::Block(name)) => name.kind == Kind::Ephemeral,
            Some(Definition::Variable(name)) => {
                self.module.variable(name).is_some_and(|variable| variable.is_on("ephemeral"))
            }
            _ => false,
        };
        self.module.sources(found.expr).iter().any(is_source)
    }
}

fn has_ephemeral_output(module: &Module, read: Option<&str>) -> bool {
    let names = module.output_names().filter(|name| read.is_none_or(|read| read == *name));
    names.filter_map(|name| module.output_block(name)).any(|output| output.is_on("ephemeral"))
}

/// Whether the inputs decide which of its parts gives an expression its marks.
fn is_choice(expr: &Expr) -> bool {
    match &expr.form {
        Form::Call(function, _) if function == "sensitive" => false,
        Form::Call(function, _) if Signature::of(function).returns == Returns::Varying => true,
        Form::Conditional(_) | Form::Loop(_) => true,
        Form::Traversal(..) => expr.children().iter().any(|key| key.as_key().is_none()),
        _ => expr.children().into_iter().any(is_choice),
    }
}
