//! Literals, templates, operators and conditionals.

use super::Evaluator;
use super::scope::EvalScope;
use super::value::number;
use super::value::types::Type;
use super::value::unknown::Unknown;
use super::value::{Evaluated, MapKind, NoValue, Value};
use crate::semantic::Reference;
use crate::syntax::expr::{BinaryOperator, Expr, Form, UnaryOperator};

impl Evaluator<'_> {
    pub(super) fn eval(&self, expr: &Expr, scope: EvalScope<'_>) -> Value {
        let value = self.budget.step(|| self.eval_form(expr, scope)).unwrap_or_else(Value::opaque);
        if let Value::Unknown(unknown) = &value {
            // Text around the ids of objects is sure to come out; of anything else nobody knows.
            let is_sure = unknown.ty == Type::String && unknown.sources.text.is_some();
            self.may_fail.update(|may_fail| may_fail || !is_sure);
        }
        value
    }

    /// A value, and whether the engine may fail on it though it does not look invalid.
    pub(super) fn isolated(&self, work: impl FnOnce() -> Value) -> (Value, bool) {
        let outside = self.may_fail.replace(false);
        let value = work();
        (value, self.may_fail.replace(outside))
    }

    fn eval_form(&self, expr: &Expr, scope: EvalScope<'_>) -> Value {
        let eval = |inner| self.eval(inner, scope);
        match &expr.form {
            Form::Null => Value::Null(Type::Any),
            Form::Bool(value) => Value::Bool(*value),
            Form::Number(number) => {
                self.settle(number::parse(number.digits()).map(Value::Number), &[], Type::Number)
            }
            Form::Text(text) => Value::string(text),
            Form::List(items) => Value::tuple(items.iter().map(eval)),
            Form::Object(items) => {
                let rows: Vec<_> = items.iter().map(|(k, v)| (eval(k), eval(v))).collect();
                self.object(rows)
            }
            Form::Template(parts) => match &parts[..] {
                [only] => eval(only),
                _ => self.join("", &parts.iter().map(eval).collect::<Vec<_>>()),
            },
            Form::Variable(name) => scope.bound(name).cloned().unwrap_or_else(Value::opaque),
            Form::Traversal(base, accesses) => {
                let is_free = expr.root().is_some_and(|root| scope.bound(root).is_none());
                match is_free.then(|| Reference::of(expr)).flatten() {
                    Some(found) => {
                        self.follow(self.resolve(&found.subject, scope), found.rest, scope)
                    }
                    None => self.follow(eval(base), accesses, scope),
                }
            }
            Form::Call(name, arguments) => self.call(name, arguments, scope),
            Form::Spread(inner) | Form::Parenthesized(inner) => eval(inner),
            Form::Conditional(parts) => self.conditional(parts, scope),
            Form::Unary(operator, inner) => self.unary(*operator, eval(inner)),
            Form::Binary(operator, parts) => self.binary(*operator, &parts.each_ref().map(eval)),
            Form::Loop(parts) => match self.run_loop(parts, scope) {
                Value::List(rounds) if parts.joins => self.join("", &rounds),
                unknown @ Value::Unknown(_) if parts.joins => self.join("", &[unknown]),
                value => value,
            },
            Form::Derived(parts) => self.infer(parts, scope),
        }
    }

    /// The result of an operation that has the type `ty`.
    fn settle(&self, outcome: Evaluated, operands: &[Value], ty: Type) -> Value {
        match outcome {
            Ok(value) => value,
            Err(NoValue::Unknown) if !operands.iter().any(Value::is_invalid) => {
                self.derived(operands).typed(ty).into()
            }
            Err(_) => Value::Invalid,
        }
    }

    pub(super) fn object(&self, rows: Vec<(Value, Value)>) -> Value {
        let entries = rows.iter().map(|(key, value)| Ok((key.to_text()?, value.clone())));
        match entries.collect::<Evaluated<Vec<_>>>() {
            Ok(entries) => Value::map(MapKind::Object, entries),
            Err(NoValue::Invalid) => Value::Invalid,
            Err(NoValue::Unknown) => self.unknown_object(rows).into(),
        }
    }

    /// An object of which the keys are not all known.
    pub(super) fn unknown_object(&self, rows: Vec<(Value, Value)>) -> Unknown {
        let (keys, values): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let sample = Value::object([("".into(), Value::latest(values.iter().cloned()))]);
        self.picked(&sample, keys.iter().chain(&values)).after(keys.iter().map(Value::awaited))
    }

    pub(super) fn join(&self, separator: &str, parts: &[Value]) -> Value {
        let texts: Vec<_> = parts.iter().map(Value::to_text).collect();
        if texts.contains(&Err(NoValue::Invalid)) {
            return Value::Invalid;
        }
        let Ok(texts) = texts.into_iter().collect::<Evaluated<Vec<_>>>() else {
            return self.joined(separator, parts).into();
        };
        let bytes: usize = texts.iter().map(|text| text.len() + separator.len()).sum();
        if bytes > Value::MAX_TEXT_BYTES || !self.budget.spend(bytes / 32) {
            return Value::unrelated();
        }
        Value::string(&texts.join(separator))
    }

    fn conditional(&self, [condition, then, otherwise]: &[Expr; 3], scope: EvalScope<'_>) -> Value {
        let condition = self.eval(condition, scope);
        let (taken, other) = match condition.to_bool() {
            Ok(true) => (then, otherwise),
            Ok(false) => (otherwise, then),
            Err(NoValue::Invalid) => return Value::Invalid,
            Err(NoValue::Unknown) => {
                let arms = [then, otherwise].map(|arm| self.eval(arm, scope));
                let types = arms.each_ref().map(Type::of);
                let ty = Type::unify(&types.each_ref()).filter(Type::is_exact).unwrap_or_default();
                let either = self.picked(&Value::latest(arms.clone()), &arms);
                return either.typed(ty).after([condition.awaited()]).into();
            }
        };
        let value = self.eval(taken, scope);
        if matches!(value, Value::Invalid | Value::Instance(_)) {
            return value;
        }
        // The arm that is not taken still has a say in the type.
        let (unused, _) = self.isolated(|| self.eval(other, scope));
        let fails_untyped = match &other.bare().form {
            Form::Traversal(..) | Form::Call(..) => true,
            Form::Loop(parts) if unused.is_invalid() && !parts.joins => {
                self.isolated(|| self.eval(&parts.collection, scope)).0.is_null()
            }
            _ => false,
        };
        if unused.is_invalid() && fails_untyped {
            return value;
        }
        self.unify(&value, &unused)
            .unwrap_or_else(|_| Unknown::shaped_as(&value).made_from(self.sources(&value)).into())
    }

    /// `value` in the type that it has in common with `other`.
    fn unify(&self, value: &Value, other: &Value) -> Evaluated {
        if !self.budget.spend(value.summary().weight + other.summary().weight) {
            return Err(NoValue::Unknown);
        }
        let (ours, theirs) = (Type::of(value), Type::of(other));
        let is_empty = |ty: &Type| matches!(ty, Type::Tuple(items) if items.is_empty());
        match (&ours, &theirs) {
            (_, Type::Any) => Ok(value.clone()),
            (Type::Unresolved, _) if is_empty(&theirs) => Ok(value.clone()),
            _ if ours == theirs && ours.is_exact() => Ok(value.clone()),
            (Type::Any, _) => Ok(Value::Null(theirs)),
            _ => value.convert(&Type::unify(&[&ours, &theirs]).ok_or(NoValue::Unknown)?),
        }
    }

    fn unary(&self, operator: UnaryOperator, operand: Value) -> Value {
        let (outcome, ty) = match operator {
            UnaryOperator::Not => (operand.to_bool().map(|value| Value::Bool(!value)), Type::Bool),
            UnaryOperator::Neg => {
                let negated = |n: f64| if n == 0.0 { Err(NoValue::Unknown) } else { Ok(-n) };
                (operand.to_number().and_then(negated).map(Value::Number), Type::Number)
            }
        };
        self.settle(outcome, &[operand], ty)
    }

    fn binary(&self, operator: BinaryOperator, operands: &[Value; 2]) -> Value {
        use BinaryOperator as Op;
        let [left, right] = operands;
        let (outcome, ty) = match operator {
            Op::And => return self.logic(false, operands),
            Op::Or => return self.logic(true, operands),
            Op::Eq | Op::NotEq => {
                let equal = left.equals(right);
                (equal.map(|equal| Value::Bool(equal == (operator == Op::Eq))), Type::Bool)
            }
            Op::Less | Op::LessEq | Op::Greater | Op::GreaterEq => {
                (number::operate(operator, left, right), Type::Bool)
            }
            _ => (number::operate(operator, left, right), Type::Number),
        };
        self.settle(outcome, operands, ty)
    }

    /// `&&` or `||`, which one operand decides if it is `decisive`.
    fn logic(&self, decisive: bool, operands: &[Value; 2]) -> Value {
        let is_mistyped =
            |value: &Value| value.is_known() && !value.is_null() && value.to_bool().is_err();
        match operands.each_ref().map(Value::to_bool) {
            _ if operands.iter().any(is_mistyped) => {
                self.derived(operands).typed(Type::Bool).into()
            }
            [Ok(a), Ok(b)] => Value::Bool(if a == decisive { a } else { b }),
            [Ok(one), Err(_)] | [Err(_), Ok(one)] if one == decisive => {
                // Older engines fail on the other operand, and newer ones pass over it.
                self.may_fail.set(true);
                Value::Bool(decisive)
            }
            _ => self.derived(operands).typed(Type::Bool).into(),
        }
    }
}
