//! `yamldecode`, for documents with no tags.

use foldhash::HashMap;
use saphyr_parser::{Event, Parser, ScalarStyle};

use super::sure;
use crate::semantic::eval::value::number;
use crate::semantic::eval::value::types::Type;
use crate::semantic::eval::value::{Entries, Evaluated, NoValue, Value};

/// Deeper than any document that a person writes.
const MAX_DEPTH: usize = 64;

pub(super) fn decode(text: &str) -> Evaluated {
    let events = Parser::new_from_str(text).map(|event| event.map(|(event, _)| event));
    let events: Vec<_> = events.collect::<Result<_, _>>().or(Err(NoValue::Unknown))?;
    let [
        Event::StreamStart,
        Event::DocumentStart(..),
        content @ ..,
        Event::DocumentEnd,
        Event::StreamEnd,
    ] = &events[..]
    else {
        return Err(NoValue::Unknown);
    };
    let mut reader = YamlReader { events: content, anchors: HashMap::default() };
    let value = reader.value(0)?;
    sure(reader.events.is_empty() && !text.contains(crate::text::BOM)).map(|()| value)
}

struct YamlReader<'e> {
    events: &'e [Event<'e>],
    anchors: HashMap<usize, Value>,
}

impl YamlReader<'_> {
    fn value(&mut self, depth: usize) -> Evaluated {
        sure(depth < MAX_DEPTH)?;
        let (anchor, value) = match self.events.split_off_first().ok_or(NoValue::Unknown)? {
            Event::Alias(anchor) => {
                return self.anchors.get(anchor).cloned().ok_or(NoValue::Unknown);
            }
            Event::Scalar(text, ScalarStyle::Plain, anchor, None) => (anchor, plain(text)),
            Event::Scalar(text, _, anchor, None) => (anchor, Value::string(text)),
            Event::SequenceStart(anchor, None) => (anchor, self.sequence(depth)?),
            Event::MappingStart(anchor, None) => (anchor, self.mapping(depth)?),
            _ => return Err(NoValue::Unknown),
        };
        self.anchors.insert(*anchor, value.clone());
        Ok(value)
    }

    /// Steps over the end of a sequence or mapping, if that comes next.
    fn ends(&mut self) -> bool {
        let ends = matches!(self.events.first(), Some(Event::SequenceEnd | Event::MappingEnd));
        ends && self.events.split_off_first().is_some()
    }

    fn sequence(&mut self, depth: usize) -> Evaluated {
        let mut items = Vec::new();
        while !self.ends() {
            items.push(self.value(depth + 1)?);
        }
        Ok(Value::tuple(items))
    }

    fn mapping(&mut self, depth: usize) -> Evaluated {
        let mut entries = Entries::default();
        while !self.ends() {
            let (key, value) = (self.value(depth + 1)?, self.value(depth + 1)?);
            let key = key.text().ok_or(NoValue::Unknown)?;
            if &*key == "<<" {
                let merged = &value.to_map().or(Err(NoValue::Unknown))?.entries;
                sure(entries.is_empty())?;
                entries.clone_from(merged);
            } else {
                entries.insert(key, value);
            }
        }
        Ok(Value::object(entries))
    }
}

/// The engines read YAML 1.1, where `no` is false and a date is rewritten.
fn plain(text: &str) -> Value {
    let is_any_of = |words: &[&str]| {
        words.iter().any(|word| {
            let capitalised = word[..1].to_uppercase() + &word[1..];
            [*word, &capitalised, &word.to_uppercase()].contains(&text)
        })
    };
    let digits = text.strip_prefix('-').unwrap_or(text);
    let is_decimal = digits.split('.').count() <= 2
        && digits
            .split('.')
            .all(|part| !part.is_empty() && part.bytes().all(|c| c.is_ascii_digit()))
        && (!digits.starts_with('0') || digits == "0" || digits.starts_with("0."));
    let may_be_number_or_date = text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c))
        && text.chars().all(|c| c.is_ascii_hexdigit() || "+-._:, oOxXtTzZiInN".contains(c))
        && text.matches('.').count() < 2;
    match text {
        "" | "~" => Value::Null(Type::Any),
        _ if is_any_of(&["null"]) => Value::Null(Type::Any),
        _ if is_any_of(&["y", "yes", "true", "on"]) => Value::Bool(true),
        _ if is_any_of(&["n", "no", "false", "off"]) => Value::Bool(false),
        _ if is_decimal => number::parse(text).map_or_else(|_| Value::unrelated(), Value::Number),
        _ if may_be_number_or_date => Value::unrelated(),
        _ => Value::string(text),
    }
}
