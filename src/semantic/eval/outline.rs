//! Expressions of which a plan gives only the references.

use super::Evaluator;
use super::scope::EvalScope;
use super::value::Value;
use crate::semantic::Reference;
use crate::syntax::expr::Expr;

impl Evaluator<'_> {
    /// Infers an expression from its references alone: `a.b[each.key].id` arrives as `a.b` and
    /// `each.key`. With a table or a local in the mix, the index could be anything.
    pub(super) fn infer(&self, parts: &[Expr], scope: EvalScope<'_>) -> Value {
        let mut values: Vec<Value> = parts.iter().map(|part| self.eval(part, scope)).collect();
        if let [only] = &values[..] {
            return only.clone();
        }
        let is_collection = |value: &Value| matches!(value, Value::List(_) | Value::Map(_));
        let is_repeated = |part: &Expr, value: &Value| {
            is_collection(value)
                && Reference::of(part)
                    .is_some_and(|whole| whole.block().is_some() && whole.rest.is_empty())
        };
        let has_table = parts.iter().zip(&values).any(|(part, value)| match value {
            Value::Unknown(unknown) => unknown.sources.opaque,
            _ => is_collection(value) && !is_repeated(part, value),
        });
        let own_keys: Vec<Value> = std::iter::zip(parts, &values)
            .filter(|(part, _)| matches!(part.root(), Some("each" | "count")))
            .map(|(_, key)| key.clone())
            .collect();
        for (part, value) in parts.iter().zip(&mut values) {
            if is_repeated(part, value) {
                let mut fitting: Vec<_> =
                    own_keys.iter().filter(|key| value.element(key).is_some()).collect();
                fitting.dedup_by_key(|key| key.text());
                *value = match fitting[..] {
                    [key] if !has_table && self.lines_up(value, scope) => self.index(value, key),
                    _ => Value::opaque(),
                };
            }
        }
        self.derived(&values).into()
    }

    /// A counted resource of another length is probably indexed with an offset.
    fn lines_up(&self, target: &Value, scope: EvalScope<'_>) -> bool {
        match (target, scope.instance) {
            (Value::List(theirs), Some(own)) => {
                let ours = self.instances(scope.module, &own.name);
                matches!(ours, Value::List(ours) if ours.len() == theirs.len())
            }
            _ => true,
        }
    }
}
