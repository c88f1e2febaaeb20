//! Function calls. Each function is held against the real engines by `tests::differential`.

mod collections;
mod encoding;
mod files;
mod format;
mod network;
mod numbers;
mod sets;
mod strings;
mod unknown;
mod yaml;

use super::Evaluator;
use super::scope::EvalScope;
use super::value::number;
use super::value::types::Type;
use super::value::unknown::Unknown;
use super::value::{Evaluated, NoValue, Value};
use crate::syntax::expr::{BinaryOperator, Expr, Form};

/// Gives `None` for a function that is not its own, or with another number of arguments.
type Family = fn(&str, &[Value]) -> Option<Evaluated>;

const FAMILIES: [Family; 6] =
    [collections::call, strings::call, sets::call, numbers::call, encoding::call, network::call];

/// These take as long for a large collection as for a small one.
const CHEAP: [&str; 5] = ["length", "element", "lookup", "coalescelist", "one"];

impl Evaluator<'_> {
    pub(super) fn call(&self, name: &str, arguments: &[Expr], scope: EvalScope<'_>) -> Value {
        let name = name.strip_prefix("core::").unwrap_or(name);
        let is_spread = arguments.last().is_some_and(|last| matches!(last.form, Form::Spread(_)));
        let special = match (name, arguments) {
            ("try" | "can", _) if is_spread => Some(Value::opaque()),
            ("try", _) => Some(self.first_valid(arguments, scope)),
            ("can", [attempt]) => Some(self.is_valid(attempt, scope)),
            ("convert", [value, ty]) => {
                self.eval(value, scope).convert(&Type::of_constraint(ty)).ok()
            }
            ("floor", [quotient]) => self.rounded_quotient(f64::floor, quotient, scope),
            ("ceil", [quotient]) => self.rounded_quotient(f64::ceil, quotient, scope),
            _ => None,
        };
        special.unwrap_or_else(|| {
            let mut values: Vec<_> = arguments.iter().map(|a| self.eval(a, scope)).collect();
            match values.pop_if(|_| is_spread) {
                Some(Value::List(rest)) => values.extend(rest.iter().cloned()),
                Some(rest) if rest.mismatch() == NoValue::Unknown => {
                    let any_one = self.index(&rest, &Value::unrelated());
                    values.push(any_one);
                    return self.unknown_result(name, &values).into();
                }
                Some(_) => return Value::Invalid,
                None => {}
            }
            self.apply(name, &values)
        })
    }

    fn apply(&self, name: &str, arguments: &[Value]) -> Value {
        if arguments.iter().any(Value::is_invalid) {
            return Value::Invalid;
        }
        let weight = arguments.iter().map(|argument| argument.summary().weight).sum();
        if !CHEAP.contains(&name) && !self.budget.spend(weight) {
            return Value::opaque();
        }
        let outcome = match (name, arguments) {
            ("lookup", [instance @ Value::Instance(_), key, ..]) => Ok(self.index(instance, key)),
            ("join", [Value::Text(separator), Value::List(parts)]) => {
                Ok(self.join(separator, parts))
            }
            _ => FAMILIES
                .iter()
                .find_map(|family| family(name, arguments))
                .unwrap_or_else(|| self.call_on_file(name, arguments)),
        };
        match outcome {
            Ok(value) if CHEAP.contains(&name) || self.budget.spend(value.summary().weight) => {
                value
            }
            Ok(_) => Value::opaque(),
            Err(NoValue::Invalid) => Value::Invalid,
            Err(NoValue::Unknown) => self.unknown_result(name, arguments).into(),
        }
    }

    fn first_valid(&self, attempts: &[Expr], scope: EvalScope<'_>) -> Value {
        for attempt in attempts {
            match self.isolated(|| self.eval(attempt, scope)) {
                (Value::Invalid, _) => {}
                (value, false) => return value,
                (Value::Unknown(unknown), true) => {
                    return Unknown::clone(&unknown).typed(Type::Unresolved).into();
                }
                (value, true) => {
                    return Unknown::shaped_as(&value).made_from(self.sources(&value)).into();
                }
            }
        }
        Value::Invalid
    }

    fn is_valid(&self, attempt: &Expr, scope: EvalScope<'_>) -> Value {
        match self.isolated(|| self.eval(attempt, scope)) {
            (Value::Invalid, _) => Value::Bool(false),
            (_, false) => Value::Bool(true),
            (value, true) => self.derived([&value]).typed(Type::Bool).into(),
        }
    }

    fn rounded_quotient(
        &self,
        round: fn(f64) -> f64,
        expr: &Expr,
        scope: EvalScope<'_>,
    ) -> Option<Value> {
        let Form::Binary(BinaryOperator::Div, parts) = &expr.bare().form else { return None };
        number::rounded_quotient(round, &self.eval(&parts[0], scope), &self.eval(&parts[1], scope))
    }
}

/// Converts each of some values, or fails as the first one does.
fn all<T>(values: &[Value], convert: impl Fn(&Value) -> Evaluated<T>) -> Evaluated<Vec<T>> {
    values.iter().map(convert).collect()
}

/// Passes if the engine is sure to agree with what follows.
fn sure(condition: bool) -> Evaluated<()> {
    if condition { Ok(()) } else { Err(NoValue::Unknown) }
}

/// Passes unless the engine is sure to reject the call.
fn require(condition: bool) -> Evaluated<()> {
    if condition { Ok(()) } else { Err(NoValue::Invalid) }
}

/// The engine counts what a reader sees as one character. This passes text where that is a byte.
fn simple(text: &str) -> Evaluated<&str> {
    sure(text.is_ascii() && !text.contains('\r')).map(|()| text)
}
