//! The conditions under which a block has instances, or an expression is evaluated.

use super::{Count, Declaration, Module, Usage, name_of};
use crate::syntax::expr::{BinaryOperator, Expr, Form, UnaryOperator};

impl Module {
    /// Whether a block is sure to have no instance unless `condition` is true.
    pub(crate) fn is_behind(&self, block: Declaration<'_>, condition: &Expr) -> bool {
        let guards = Count::of(self, block).map(|count| count.term.unguarded().0);
        guards
            .iter()
            .flatten()
            .any(|guard| self.implies(&guard.condition.meaning, guard.holds, condition))
            || block.enabled().is_some_and(|enabled| self.implies(enabled, true, condition))
            || block
                .for_each()
                .is_some_and(|collection| self.is_empty_unless(collection, condition))
    }

    /// Whether a usage is sure to count for nothing unless `condition` is true.
    pub(crate) fn holds_at(&self, usage: &Usage<'_>, condition: &Expr) -> bool {
        let owner = name_of(usage.owner()).filter(|_| usage.file.kind.is_planned());
        let is_switch_itself = usage.is_in_repetition() || usage.attribute.name == "enabled";
        let owner = owner.and_then(|name| self.declaration(&name)).filter(|_| !is_switch_itself);
        let dynamic = usage.nested.iter().filter(|block| block.iterator().is_some());
        let collections = dynamic.filter_map(|block| block.body.value("for_each"));
        let mut collections =
            collections.filter(|own| !std::ptr::eq(*own, &raw const usage.attribute.value));
        let by_expression = usage.enclosing().any(|(outer, part)| {
            let is_part = |expr: &Expr| std::ptr::eq(expr, part);
            match &outer.form {
                Form::Conditional(parts) if !is_part(&parts[0]) => {
                    self.implies(&parts[0], is_part(&parts[1]), condition)
                }
                Form::Loop(parts) if !is_part(&parts.collection) => {
                    let filter = parts.filter.as_ref().filter(|filter| !is_part(filter));
                    filter.is_some_and(|filter| self.implies(filter, true, condition))
                        || self.is_empty_unless(&parts.collection, condition)
                }
                _ => false,
            }
        });
        by_expression
            || owner.is_some_and(|owner| self.is_behind(owner, condition))
            || collections.any(|collection| self.is_empty_unless(collection, condition))
    }

    fn is_empty_unless(&self, collection: &Expr, condition: &Expr) -> bool {
        fn is_empty(expr: &Expr) -> bool {
            match &expr.bare().form {
                Form::List(_) | Form::Object(_) => expr.bare().children().is_empty(),
                _ => matches!(expr.call("toset"), Some([inner]) if is_empty(inner)),
            }
        }
        match &self.follow(collection).form {
            Form::Conditional(parts) if is_empty(&parts[1]) != is_empty(&parts[2]) => {
                self.implies(&parts[0], is_empty(&parts[2]), condition)
            }
            Form::Loop(parts) => {
                parts.filter.iter().any(|filter| self.implies(filter, true, condition))
            }
            _ => false,
        }
    }

    /// Whether `wanted` is true whenever `known` has the value `holds`, by their form alone.
    fn implies(&self, known: &Expr, holds: bool, wanted: &Expr) -> bool {
        // Locals can refer to each other in a circle, or double at each step.
        const MAX_DEPTH: usize = 8;
        self.implies_within(known, holds, wanted, MAX_DEPTH)
    }

    fn implies_within(&self, known: &Expr, holds: bool, wanted: &Expr, depth: usize) -> bool {
        let (known, wanted) = (self.follow(known), self.follow(wanted));
        let Some(depth) = depth.checked_sub(1) else { return false };
        let is_negation = matches!(&wanted.form, Form::Unary(UnaryOperator::Not, inner) if self.follow(inner).same_as(known));
        match (&known.form, holds) {
            (_, true) if known.same_as(wanted) => true,
            (_, false) if is_negation => true,
            (Form::Unary(UnaryOperator::Not, inner), _) => {
                self.implies_within(inner, !holds, wanted, depth)
            }
            (Form::Binary(BinaryOperator::And, sides), true)
            | (Form::Binary(BinaryOperator::Or, sides), false) => {
                sides.iter().any(|side| self.implies_within(side, holds, wanted, depth))
            }
            _ => false,
        }
    }
}
