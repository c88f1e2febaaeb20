//! Numbers, as far as 64 bits give the same answers as the engine's 512.

use super::{Evaluated, NoValue, Value};
use crate::syntax::expr::BinaryOperator;

/// A decimal with no more digits than this prints again as it was written.
const MAX_DIGITS: usize = 15;
const MAX_INTEGER: f64 = 1e15;

pub(in crate::semantic::eval) fn parse(text: &str) -> Evaluated<f64> {
    let Ok(number) = text.parse::<f64>() else {
        // The engine also reads exponents of two, such as `1p4`.
        let may_be_number = text.chars().all(|c| c.is_ascii_digit() || "+-._pP".contains(c))
            && text.contains(['p', 'P', '_']);
        return Err(if may_be_number { NoValue::Unknown } else { NoValue::Invalid });
    };
    let mantissa = text.split(['e', 'E']).next().unwrap_or(text);
    let digits = mantissa.trim_start_matches(['-', '+', '0', '.']).matches(char::is_numeric);
    let is_exact = match digits.count() {
        0 => number == 0.0 && number.is_sign_positive(),
        digits => digits <= MAX_DIGITS && number.is_normal() && number.abs() < MAX_INTEGER,
    };
    if is_exact { Ok(number) } else { Err(NoValue::Unknown) }
}

#[expect(clippy::cast_possible_truncation, reason = "it is whole and in range")]
pub(in crate::semantic::eval) fn integer(number: f64) -> Option<i64> {
    (number.fract() == 0.0 && number.abs() < MAX_INTEGER).then_some(number as i64)
}

/// Passes whole numbers and small binary fractions, on which arithmetic rounds nothing.
pub(in crate::semantic::eval) fn exact(number: f64) -> Evaluated<f64> {
    let is_fraction = number.abs() < 32768.0 && (number * 1024.0).fract() == 0.0;
    let is_negative_zero = number == 0.0 && number.is_sign_negative();
    let is_exact = (integer(number).is_some() || is_fraction) && !is_negative_zero;
    if is_exact { Ok(number) } else { Err(NoValue::Unknown) }
}

pub(in crate::semantic::eval) fn operate(
    operator: BinaryOperator,
    left: &Value,
    right: &Value,
) -> Evaluated {
    let (a, b) = (left.to_number()?, right.to_number()?);
    let result = match operator {
        BinaryOperator::Less => return Ok(Value::Bool(a < b)),
        BinaryOperator::LessEq => return Ok(Value::Bool(a <= b)),
        BinaryOperator::Greater => return Ok(Value::Bool(a > b)),
        BinaryOperator::GreaterEq => return Ok(Value::Bool(a >= b)),
        BinaryOperator::Plus => exact(a)? + exact(b)?,
        BinaryOperator::Minus => exact(a)? - exact(b)?,
        BinaryOperator::Mul if (a.mul_add(b, -(a * b))) == 0.0 => exact(a)? * exact(b)?,
        BinaryOperator::Div if (a / b).mul_add(b, -a) == 0.0 => exact(a)? / exact(b)?,
        BinaryOperator::Mod if integer(a).and(integer(b)).is_some() => a % b,
        _ => return Err(NoValue::Unknown),
    };
    let is_rounded = integer(a).and(integer(b)).is_none() && a.abs().max(b.abs()) >= 32768.0;
    if is_rounded { Err(NoValue::Unknown) } else { exact(result).map(Value::Number) }
}

/// `floor(a / b)` or `ceil(a / b)` of whole numbers, which is exact though the quotient is not.
pub(in crate::semantic::eval) fn rounded_quotient(
    round: fn(f64) -> f64,
    a: &Value,
    b: &Value,
) -> Option<Value> {
    let whole = |value: &Value| value.to_number().ok().filter(|&n| integer(n).is_some());
    exact(round(whole(a)? / whole(b)?)).ok().map(Value::Number)
}
