//! `format` and `formatlist`, with the verbs that names are made with.

use super::{require, simple, sure};
use crate::semantic::eval::value::{Evaluated, NoValue, Value};

pub(super) fn one(template: &Value, values: &[Value]) -> Evaluated {
    let template = template.to_text()?;
    sure(values.iter().all(Value::is_known))?;
    let (mut rest, mut text) = (&*template, String::new());
    let (mut next, mut used) = (0, 0);
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        if let Some(after) = after.strip_prefix('%') {
            text.push('%');
            rest = after;
            continue;
        }
        let (verb, after) = Verb::read(after).ok_or(NoValue::Unknown)?;
        let position = verb.argument.unwrap_or(next);
        text += &verb.apply(values.get(position).ok_or(NoValue::Invalid)?)?;
        sure(text.len() <= Value::MAX_TEXT_BYTES)?;
        (rest, next, used) = (after, position + 1, used.max(position + 1));
    }
    require(used == values.len())?;
    Ok(Value::string(&(text + rest)))
}

/// Lists among the values go in step, and anything else is repeated.
pub(super) fn each(template: &Value, values: &[Value]) -> Evaluated {
    sure(values.iter().all(|value| value.is_known() && !value.is_null()))?;
    template.to_text()?;
    let mut lengths = values.iter().filter_map(|value| Some(value.to_list().ok()?.len()));
    let length = lengths.next().unwrap_or(1);
    require(lengths.all(|other| other == length))?;
    let mut bytes = 0;
    let row = |at: usize| {
        let pick =
            |value: &Value| value.to_list().map_or_else(|_| value.clone(), |list| list[at].clone());
        let text = one(template, &values.iter().map(pick).collect::<Vec<_>>())?.to_text()?;
        bytes += text.len();
        sure(bytes <= Value::MAX_TEXT_BYTES).map(|()| text)
    };
    Ok(Value::strings((0..length).map(row).collect::<Evaluated<Vec<_>>>()?))
}

struct Verb {
    padding: Padding,
    width: usize,
    argument: Option<usize>,
    letter: char,
}

#[derive(Clone, Copy)]
enum Padding {
    Before,
    After,
    Zeros,
}

impl Verb {
    /// Reads what follows a `%`, such as `02d` or `[1]s`, and gives the rest.
    fn read(text: &str) -> Option<(Self, &str)> {
        let (padding, text) = match text.split_at_checked(1)? {
            ("-", rest) => (Padding::After, rest),
            ("0", rest) => (Padding::Zeros, rest),
            _ => (Padding::Before, text),
        };
        let (digits, mut text) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
        let width = if digits.is_empty() { 0 } else { digits.parse::<u8>().ok()?.into() };
        let mut argument = None;
        if let Some(inside) = text.strip_prefix('[') {
            let (number, rest) = inside.split_once(']')?;
            (argument, text) = (Some(number.parse::<usize>().ok()?.checked_sub(1)?), rest);
        }
        let letter = text.chars().next().filter(|_| !digits.starts_with('0'))?;
        Some((Self { padding, width, argument, letter }, &text[letter.len_utf8()..]))
    }

    fn apply(&self, value: &Value) -> Evaluated<String> {
        let text = match (self.letter, value) {
            // Large and small numbers get an exponent.
            ('v', Value::Number(n)) if *n != 0.0 && !(1e-3..1e6).contains(&n.abs()) => {
                return Err(NoValue::Unknown);
            }
            // The versions of the engines disagree.
            (_, Value::Null(_)) => return Err(NoValue::Unknown),
            ('v', Value::List(_) | Value::Map(_)) => value.to_json()?,
            ('s' | 'v', _) => value.to_text()?.to_string(),
            ('q', _) => Value::Text(value.to_text()?).to_json()?,
            ('t', _) if self.width == 0 => value.to_bool()?.to_string(),
            ('d', _) => value.to_integer()?.to_string(),
            ('x', _) => {
                format!("{:x}", u64::try_from(value.to_integer()?).or(Err(NoValue::Unknown))?)
            }
            _ => return Err(NoValue::Unknown),
        };
        let width = self.width;
        if width > 0 {
            sure(!simple(&text)?.starts_with('-'))?;
        }
        Ok(match self.padding {
            Padding::Before => format!("{text:>width$}"),
            Padding::After => format!("{text:<width$}"),
            Padding::Zeros => format!("{text:0>width$}"),
        })
    }
}
