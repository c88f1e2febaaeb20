//! `[0]` on a block that may have no instance.

use foldhash::HashSet;

use crate::diagnostic::{Code, Diagnostic};
use crate::semantic::count::{Count, Guard};
use crate::semantic::{Module, name_of};
use crate::syntax::expr::{Access, BinaryOperator, Expr, Form};
use crate::syntax::{Body, File};

/// A condition under which an expression is evaluated. Its sense is known only for a branch.
#[derive(Clone, Copy)]
struct Context<'m> {
    condition: &'m Expr,
    holds: Option<bool>,
}

struct Walk<'m> {
    module: &'m Module,
    file: &'m File,
    contexts: Vec<Context<'m>>,
    findings: Vec<Diagnostic>,
}

pub(super) fn check(module: &Module) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for file in &module.files {
        for block in file
            .body
            .blocks
            .iter()
            .filter(|b| !["moved", "removed", "import"].contains(&b.keyword.as_str()))
        {
            let mut walk = Walk { module, file, contexts: Vec::new(), findings };
            let declared = name_of(block).and_then(|name| module.declaration(&name));
            match declared.and_then(|declared| module.count_of(declared)) {
                Some(Count::Switch(guards)) => {
                    walk.contexts.extend(guards.iter().map(|guard| Context {
                        condition: guard.condition.1,
                        holds: Some(guard.holds),
                    }));
                    walk.body(&block.body, None);
                }
                _ => walk
                    .body(&block.body, declared.and_then(crate::semantic::Declaration::repetition)),
            }
            findings = walk.findings;
        }
    }
    findings
}

impl<'m> Walk<'m> {
    fn under(
        &mut self,
        condition: Option<&'m Expr>,
        holds: Option<bool>,
        inside: impl FnOnce(&mut Self),
    ) {
        let outer = self.contexts.len();
        self.contexts.extend(condition.map(|condition| Context { condition, holds }));
        inside(self);
        self.contexts.truncate(outer);
    }

    fn body(&mut self, body: &'m Body, repetition: Option<&'m Expr>) {
        if let Some(repetition) = repetition {
            self.expr(repetition);
        }
        self.under(repetition, None, |walk| {
            let is_value = |name: &str| !["depends_on", "replace_triggered_by"].contains(&name);
            let values = body
                .attributes
                .iter()
                .filter(|attribute| is_value(&attribute.name))
                .map(|attribute| &attribute.value);
            values
                .filter(|value| repetition.is_none_or(|r| !std::ptr::eq(r, *value)))
                .for_each(|value| walk.expr(value));
            for block in &body.blocks {
                walk.body(&block.body, block.iterator().and(block.body.value("for_each")));
            }
        });
    }

    fn expr(&mut self, expr: &'m Expr) {
        match &expr.form {
            Form::Call(name, _) if name == "try" || name == "can" => {}
            Form::Conditional(parts) => {
                self.expr(&parts[0]);
                self.under(Some(&parts[0]), Some(true), |walk| walk.expr(&parts[1]));
                self.under(Some(&parts[0]), Some(false), |walk| walk.expr(&parts[2]));
            }
            Form::Binary(BinaryOperator::And | BinaryOperator::Or, parts) => {
                self.expr(&parts[0]);
                self.under(Some(&parts[0]), None, |walk| walk.expr(&parts[1]));
            }
            Form::Loop(parts) => {
                self.expr(&parts.collection);
                self.under(Some(&parts.collection), None, |walk| {
                    walk.under(parts.filter.as_ref(), None, |walk| {
                        parts.inside().for_each(|part| walk.expr(part));
                    });
                });
            }
            _ => {
                self.findings.extend(self.finding(expr));
                expr.children().into_iter().for_each(|child| self.expr(child));
            }
        }
    }

    fn finding(&self, expr: &Expr) -> Option<Diagnostic> {
        let (name, rest) = expr.declared_name()?;
        rest.first()?.as_index()?.as_index().filter(|&index| index == 0)?;
        let Count::Switch(guards) = self.module.count_of(self.module.declaration(&name)?)? else {
            return None;
        };
        let mut inputs = self.inputs(guards.iter().map(|guard| guard.condition.1));
        if inputs.is_empty() {
            return None;
        }
        inputs.insert(name.to_string());
        // Whether one condition implies another is beyond a linter, so any related one will do.
        let protects = |context: &Context<'_>| {
            !self.is_opposite(context, &guards)
                && !self.inputs([context.condition]).is_disjoint(&inputs)
        };
        if self.contexts.iter().any(protects) {
            return None;
        }
        let attributes = rest[1..]
            .iter()
            .map_while(Access::attribute)
            .fold(String::new(), |path, name| path + "." + name);
        let finding = Diagnostic::new(
            Code::UnguardedSwitchIndex,
            format!("{name}[0] fails whenever its switch is off"),
        );
        Some(
            finding
                .at(self.file.locate(expr.span.clone()))
                .help(format!("use one({name}[*]{attributes}), or the same condition here")),
        )
    }

    fn is_opposite(&self, context: &Context<'_>, guards: &[Guard<'_>]) -> bool {
        let sense =
            |condition: &Expr, holds: bool| match &self.module.resolve(self.file, condition).1.form
            {
                Form::Unary(_, inner) => ((**inner).clone(), !holds),
                _ => (self.module.resolve(self.file, condition).1.clone(), holds),
            };
        context.holds.map(|holds| sense(context.condition, holds)).is_some_and(|(here, holds)| {
            guards
                .iter()
                .map(|guard| sense(guard.condition.1, guard.holds))
                .any(|(there, needed)| holds != needed && here.same_as(&there))
        })
    }

    /// The variables and blocks that conditions depend on, also through those blocks' own counts.
    fn inputs<'e>(&'e self, conditions: impl IntoIterator<Item = &'e Expr>) -> HashSet<String> {
        let (mut inputs, mut open) = (HashSet::default(), Vec::from_iter(conditions));
        while let Some(expr) = open.pop() {
            for source in self.module.sources(expr) {
                if let Some((name, _)) = source.declared_name() {
                    let is_new = inputs.insert(name.to_string());
                    open.extend(
                        self.module
                            .declaration(&name)
                            .filter(|_| is_new)
                            .and_then(crate::semantic::Declaration::repetition),
                    );
                } else if let Some((root, (name, _))) =
                    source.root().and_then(|root| Some((root, source.member_of(root)?)))
                {
                    inputs.insert(format!("{root}.{name}"));
                }
            }
        }
        inputs
    }
}
