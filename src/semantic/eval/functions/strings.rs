//! Functions on strings.

use std::rc::Rc;

use regex_lite::{Captures, Regex};

use super::{all, format, simple, sure};
use crate::semantic::eval::value::types::Type;
use crate::semantic::eval::value::{Evaluated, ListKind, NoValue, Value};

pub(super) fn call(name: &str, arguments: &[Value]) -> Option<Evaluated> {
    let on_texts =
        |function: &dyn Fn(&[Rc<str>]) -> Evaluated| function(&all(arguments, Value::to_text)?);
    let text =
        |function: fn(&[Rc<str>]) -> &str| on_texts(&|texts| Ok(Value::string(function(texts))));
    let holds =
        |function: fn(&str, &str) -> bool| on_texts(&|t| Ok(Value::Bool(function(&t[0], &t[1]))));
    Some(match (name, arguments) {
        ("format", [template, values @ ..]) => format::one(template, values),
        ("formatlist", [template, values @ ..]) => format::each(template, values),
        ("join", [separator, lists @ ..]) if !lists.is_empty() => join(separator, lists),
        ("substr", [text, offset, length]) => substr(text, offset, length),
        ("lower", [_]) => on_texts(&|t| recased(&t[0], char::to_lowercase)),
        ("upper", [_]) => on_texts(&|t| recased(&t[0], char::to_uppercase)),
        ("title", [_]) => on_texts(&|t| title(&t[0])),
        ("strrev", [_]) => {
            on_texts(&|t| Ok(Value::string(&simple(&t[0])?.chars().rev().collect::<String>())))
        }
        ("trimspace", [_]) => text(|t| t[0].trim()),
        ("chomp", [_]) => text(|t| t[0].trim_end_matches(['\r', '\n'])),
        ("trim", [_, _]) => text(|t| t[0].trim_matches(|c| t[1].contains(c))),
        ("trimprefix", [_, _]) => text(|t| t[0].strip_prefix(&*t[1]).unwrap_or(&t[0])),
        ("trimsuffix", [_, _]) => text(|t| t[0].strip_suffix(&*t[1]).unwrap_or(&t[0])),
        ("startswith", [_, _]) => holds(|text, part| text.starts_with(part)),
        ("endswith", [_, _]) => holds(|text, part| text.ends_with(part)),
        ("strcontains", [_, _]) => holds(|text, part| text.contains(part)),
        ("basename", [_]) => on_texts(&|t| Ok(Value::string(split_path(&t[0])?.1))),
        ("dirname", [_]) => on_texts(&|t| Ok(Value::string(split_path(&t[0])?.0))),
        ("split", [_, _]) => on_texts(&|t| split(&t[0], &t[1])),
        ("replace", [_, _, _]) => on_texts(&|t| replace(&t[0], &t[1], &t[2])),
        ("regex", [_, _]) => on_texts(&|t| first_match(&t[0], &t[1])),
        ("regexall", [_, _]) => on_texts(&|t| all_matches(&t[0], &t[1])),
        _ => return None,
    })
}

fn join(separator: &Value, lists: &[Value]) -> Evaluated {
    let (separator, mut texts) = (separator.to_text()?, Vec::new());
    for list in lists {
        texts.extend(all(list.to_list()?, Value::to_text)?);
    }
    sure(separator.len().saturating_mul(texts.len()) <= Value::MAX_TEXT_BYTES)?;
    Ok(Value::string(&texts.join(&separator)))
}

fn substr(text: &Value, offset: &Value, length: &Value) -> Evaluated {
    let (text, offset, length) = (text.to_text()?, offset.to_integer()?, length.to_integer()?);
    let text = simple(&text)?;
    let distance = usize::try_from(offset.unsigned_abs()).unwrap_or(usize::MAX);
    sure(offset >= 0 || length != 0)?;
    let start =
        if offset < 0 { text.len().saturating_sub(distance) } else { distance.min(text.len()) };
    let rest = &text[start..];
    Ok(Value::string(usize::try_from(length).ok().and_then(|end| rest.get(..end)).unwrap_or(rest)))
}

/// Go maps one character to one, and so differs where Unicode's full rules give several.
fn recased<I: ExactSizeIterator<Item = char>>(text: &str, recase: fn(char) -> I) -> Evaluated {
    sure(text.chars().all(|c| recase(c).len() == 1))?;
    Ok(Value::string(&text.chars().flat_map(recase).collect::<String>()))
}

fn title(text: &str) -> Evaluated {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let before = std::iter::once(' ').chain(simple(text)?.chars());
    let recase =
        |(c, before): (char, char)| if is_in_word(before) { c } else { c.to_ascii_uppercase() };
    Ok(Value::string(&text.chars().zip(before).map(recase).collect::<String>()))
}

/// The folder and the name, of a path that needs no tidying and means the same on any platform.
fn split_path(path: &str) -> Evaluated<(&str, &str)> {
    let mut parts = path.strip_prefix('/').unwrap_or(path).split('/');
    sure(!path.contains(['\\', ':']) && parts.all(|part| !matches!(part, "" | "." | "..")))?;
    Ok(match path.rsplit_once('/') {
        Some(("", name)) => ("/", name),
        split => split.unwrap_or((".", path)),
    })
}

fn split(separator: &str, text: &str) -> Evaluated {
    sure(text.len() <= Value::MAX_ITEMS || text.matches(separator).count() < Value::MAX_ITEMS)?;
    Ok(if separator.is_empty() {
        Value::strings(text.chars().map(String::from))
    } else {
        Value::strings(text.split(separator))
    })
}

fn replace(text: &str, old: &str, new: &str) -> Evaluated {
    let pattern = old.strip_prefix('/').and_then(|rest| rest.strip_suffix('/'));
    let is_small =
        |matches: usize, each: usize| matches.saturating_mul(each) <= Value::MAX_TEXT_BYTES;
    let Some(pattern) = pattern else {
        sure(is_small(text.matches(old).count(), new.len()))?;
        return Ok(Value::string(&text.replace(old, new)));
    };
    let regex = compile(pattern, text)?;
    let longest = new.len() + new.matches('$').count().saturating_mul(text.len());
    sure(
        is_small(regex.find_iter(text).count(), longest) && (new.is_ascii() || !new.contains('$')),
    )?;
    Ok(Value::string(&regex.replace_all(text, new)))
}

/// Only patterns that mean the same to Go as to `regex_lite`.
fn compile(pattern: &str, text: &str) -> Evaluated<Regex> {
    const MAX_WORK: usize = 1 << 26;
    let has_other_flags = pattern.split("(?").skip(1).any(|group| {
        !["P<", ":", "i)", "s)", "m)", "i:"].iter().any(|start| group.starts_with(start))
    });
    let mut escaped = pattern.split('\\').skip(1).filter_map(|rest| rest.chars().next());
    let has_other_escapes = escaped.any(|c| {
        matches!(c, '<' | '>' | ' ') || (c.is_alphanumeric() && !"dDwWsSbBAznrt".contains(c))
    });
    let has_stacked_repeats =
        ["**", "++", "*+", "+*", "?*", "?+", "}*", "}+"].iter().any(|pair| pattern.contains(pair));
    let is_plain = pattern.is_ascii() && text.is_ascii() && !text.contains('\u{b}');
    sure(is_plain && !has_other_flags && !has_other_escapes && !has_stacked_repeats)?;
    sure(pattern.len().saturating_mul(text.len()) <= MAX_WORK)?;
    Regex::new(pattern).or(Err(NoValue::Unknown))
}

/// The match itself, or its groups: a tuple if they have no names, and an object if they do.
fn captured(regex: &Regex, captures: &Captures<'_>) -> Evaluated {
    let group = |at: usize| {
        captures
            .get(at)
            .map_or(Value::Null(Type::Unresolved), |found| Value::string(found.as_str()))
    };
    let names: Vec<_> = regex.capture_names().skip(1).flatten().collect();
    match regex.captures_len() - 1 {
        0 => Ok(group(0)),
        groups if names.is_empty() => Ok(Value::tuple((1..=groups).map(group))),
        groups if names.len() == groups => {
            Ok(Value::object(names.into_iter().map(Rc::from).zip((1..).map(group))))
        }
        _ => Err(NoValue::Invalid),
    }
}

fn first_match(pattern: &str, text: &str) -> Evaluated {
    let regex = compile(pattern, text)?;
    captured(&regex, &regex.captures(text).ok_or(NoValue::Invalid)?)
}

fn all_matches(pattern: &str, text: &str) -> Evaluated {
    let regex = compile(pattern, text)?;
    let matches = regex.captures_iter(text).take(Value::MAX_ITEMS + 1);
    let matches = matches.map(|found| captured(&regex, &found)).collect::<Evaluated<Vec<_>>>()?;
    // The type of a match does not depend on the text.
    let groups = vec![Type::String; regex.captures_len() - 1];
    let without_match = match regex.capture_names().flatten().next() {
        Some(_) => Type::Unresolved,
        None if groups.is_empty() => Type::String,
        None => Type::Tuple(groups.into()),
    };
    Ok(Value::list(ListKind::List(matches.first().map_or(without_match, Type::of)), matches))
}
