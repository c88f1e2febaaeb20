//! The one walk through expressions, which knows the names that loops and `dynamic` blocks bind.

use crate::syntax::expr::{Expr, Form};

/// What surrounds a reference.
#[derive(Debug, Clone, Default)]
pub(crate) struct Scope<'e> {
    /// The names that loops and `dynamic` blocks bind here, innermost last.
    pub bound: Vec<&'e str>,
    /// The expressions that it is a part of, innermost last.
    pub ancestors: Vec<&'e Expr>,
}

/// Every name inside an expression that no loop inside binds, each with its accesses. Unlike
/// [`super::Reference::all_in`], it also gives the variables of loops around the expression.
pub(crate) fn free_names(expr: &Expr) -> Vec<&Expr> {
    let mut found = Vec::new();
    Scope::default().walk(expr, &mut |name, _| found.push(name));
    found
}

type NameVisitor<'v, 'e> = &'v mut dyn FnMut(&'e Expr, &Scope<'e>);

impl<'e> Scope<'e> {
    pub(crate) fn binds(&self, name: &str) -> bool {
        self.bound.contains(&name)
    }

    /// Visits every name that is not bound, with its accesses, in the order of the text.
    pub(super) fn walk(&mut self, expr: &'e Expr, visit: NameVisitor<'_, 'e>) {
        if expr.root().is_some_and(|root| !self.binds(root)) {
            visit(expr, self);
        }
        self.walk_inside(expr, visit);
    }

    pub(super) fn walk_inside(&mut self, expr: &'e Expr, visit: NameVisitor<'_, 'e>) {
        self.ancestors.push(expr);
        if let Form::Loop(parts) = &expr.form {
            self.walk(&parts.collection, visit);
            self.binding(parts.names(), |scope| {
                parts.inside().for_each(|part| scope.walk(part, visit));
            });
        } else {
            expr.children().into_iter().for_each(|child| self.walk(child, visit));
        }
        self.ancestors.pop();
    }

    pub(super) fn binding(
        &mut self,
        names: impl IntoIterator<Item = &'e str>,
        inside: impl FnOnce(&mut Self),
    ) {
        let outer = self.bound.len();
        self.bound.extend(names);
        inside(self);
        self.bound.truncate(outer);
    }
}
