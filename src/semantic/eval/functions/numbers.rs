//! Functions on numbers.

use super::{all, require, sure};
use crate::semantic::eval::value::number;
use crate::semantic::eval::value::types::Type;
use crate::semantic::eval::value::{Evaluated, ListKind, NoValue, Value};
use crate::syntax::expr::BinaryOperator;

pub(super) fn call(name: &str, arguments: &[Value]) -> Option<Evaluated> {
    let rounded = |value: &Value, round: fn(f64) -> f64| {
        // Adding zero turns a negative zero into a plain one.
        number::exact(round(value.to_number()?) + 0.0).map(Value::Number)
    };
    let extreme = |pick: fn(f64, f64) -> f64| {
        let numbers = all(arguments, Value::to_number)?;
        numbers.into_iter().reduce(pick).map(Value::Number).ok_or(NoValue::Invalid)
    };
    Some(match (name, arguments) {
        ("abs", [value]) => value.to_number().map(|number| Value::Number(number.abs())),
        ("floor", [value]) => rounded(value, f64::floor),
        ("ceil", [value]) => rounded(value, f64::ceil),
        ("max", _) => extreme(f64::max),
        ("min", _) => extreme(f64::min),
        ("signum", [value]) => value.to_integer().and_then(|number| whole(number.signum())),
        ("pow", [base, exponent]) => pow(base, exponent),
        ("parseint", [text, base]) => parseint(text, base),
        ("sum", [list]) => sum(list),
        ("range", [_] | [_, _] | [_, _, _]) => range(arguments),
        _ => return None,
    })
}

fn whole(number: i64) -> Evaluated {
    number::parse(&number.to_string()).map(Value::Number)
}

fn pow(base: &Value, exponent: &Value) -> Evaluated {
    let integer = |value: &Value| number::integer(value.to_number()?).ok_or(NoValue::Unknown);
    let (base, exponent) = (integer(base)?, u32::try_from(integer(exponent)?));
    whole(exponent.ok().and_then(|exponent| base.checked_pow(exponent)).ok_or(NoValue::Unknown)?)
}

fn parseint(text: &Value, base: &Value) -> Evaluated {
    let Value::Text(text) = text else { return Err(text.mismatch()) };
    let base = u32::try_from(base.to_integer()?).ok().filter(|base| (2..=36).contains(base));
    whole(i64::from_str_radix(text, base.ok_or(NoValue::Unknown)?).or(Err(NoValue::Unknown))?)
}

fn sum(list: &Value) -> Evaluated {
    let list = list.to_list()?;
    require(!list.is_empty())?;
    let add = |sum: Value, item| number::operate(BinaryOperator::Plus, &sum, item);
    list.iter().try_fold(Value::Number(0.0), add)
}

fn range(arguments: &[Value]) -> Evaluated {
    const MAX_LENGTH: usize = 1024;
    let numbers =
        all(arguments, |value| number::integer(value.to_number()?).ok_or(NoValue::Unknown))?;
    let (start, end, step) = match numbers[..] {
        [start, end, step] => (start, end, step),
        [start, end] => (start, end, if end < start { -1 } else { 1 }),
        [end, ..] => (0, end, if end < 0 { -1 } else { 1 }),
        [] => return Err(NoValue::Invalid),
    };
    sure(step != 0)?;
    require(start == end || (end > start) == (step > 0))?;
    let numbers = std::iter::successors(Some(start), |number| Some(number + step));
    let numbers = numbers.take_while(|&number| if step > 0 { number < end } else { number > end });
    let items = numbers.take(MAX_LENGTH + 1).map(whole).collect::<Evaluated<Vec<_>>>()?;
    require(items.len() <= MAX_LENGTH)?;
    Ok(Value::list(ListKind::List(Type::Number), items))
}
