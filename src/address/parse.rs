//! Reads addresses as plans, states and users spell them.

use std::str::Chars;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Address, Key, Kind, Name, Path, Step};
use crate::error::{Error, Result};

/// Parses many addresses, sharing their names: a large plan repeats a few of them endlessly.
#[derive(Default)]
pub(crate) struct Parser {
    names: HashMap<Box<str>, Arc<Name>>,
    /// Those of the path that is being read.
    steps: Vec<Step>,
}

impl Parser {
    pub(crate) fn address(&mut self, text: &str) -> Result<Address> {
        self.path(text)?.into_address().ok_or_else(|| invalid(text))
    }

    pub(crate) fn path(&mut self, text: &str) -> Result<Path> {
        match self.leading_path(text) {
            Some((path, "")) => Ok(path),
            _ => Err(invalid(text)),
        }
    }

    /// The path that `text` starts with, and what follows it.
    pub(crate) fn leading_path<'t>(&mut self, text: &'t str) -> Option<(Path, &'t str)> {
        self.steps.clear();
        let mut rest = text;
        loop {
            let name = self.name(&mut rest)?;
            let key = key(&mut rest).ok()?;
            let is_module = name.kind == Kind::Module;
            self.steps.push(Step { name, key });
            match rest.strip_prefix('.') {
                Some(inside) if is_module => rest = inside,
                _ => return Some((Path::of(self.steps.drain(..)), rest)),
            }
        }
    }

    fn name(&mut self, rest: &mut &str) -> Option<Arc<Name>> {
        let start = *rest;
        let first = identifier(rest)?;
        let second = attribute(rest)?;
        let (kind, type_name, name) = match first {
            "module" => (Kind::Module, "", second),
            "data" => (Kind::Data, second, attribute(rest)?),
            "ephemeral" => (Kind::Ephemeral, second, attribute(rest)?),
            "action" if let Some(name) = attribute(rest) => (Kind::Action, second, name),
            "resource" => match attribute(rest) {
                Some(name) => (Kind::Managed, second, name),
                None => (Kind::Managed, first, second),
            },
            _ => (Kind::Managed, first, second),
        };
        let spelling = &start[..start.len() - rest.len()];
        if let Some(known) = self.names.get(spelling) {
            return Some(known.clone());
        }
        let name = Name::new(kind, type_name, name);
        self.names.insert(spelling.into(), name.clone());
        Some(name)
    }
}

fn invalid(text: &str) -> Error {
    let shown: String = text.chars().take(120).collect();
    Error::new(format!("`{shown}` is not an address"))
        .next(r#"write it as `state list` does, in single quotes: 'aws_instance.web["a"]'"#)
}

fn identifier<'t>(rest: &mut &'t str) -> Option<&'t str> {
    let is_part = |c: char| {
        c.is_alphanumeric()
            || matches!(c, '_' | '-')
            || (!c.is_ascii() && unicode_normalization::char::is_combining_mark(c))
    };
    let ascii =
        rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
    let end = rest[ascii..].find(|c| !is_part(c)).map_or(rest.len(), |more| ascii + more);
    let (word, after) = rest.split_at(end);
    word.starts_with(|c: char| c.is_alphabetic() || c == '_').then(|| {
        *rest = after;
        word
    })
}

fn attribute<'t>(rest: &mut &'t str) -> Option<&'t str> {
    let mut after = rest.strip_prefix('.')?;
    let word = identifier(&mut after)?;
    *rest = after;
    Some(word)
}

struct Malformed;

fn key(rest: &mut &str) -> Result<Option<Key>, Malformed> {
    let (key, after) = if let Some(inside) = rest.strip_prefix('[') {
        let inside = inside.trim_start();
        let (key, after) = match inside.strip_prefix('"') {
            Some(quoted) => string(quoted),
            None => number(inside),
        }
        .ok_or(Malformed)?;
        (key, after.trim_start().strip_prefix(']').ok_or(Malformed)?)
    } else if let Some(legacy_index) = rest.strip_prefix('.').and_then(number) {
        legacy_index
    } else {
        return Ok(None);
    };
    *rest = after;
    Ok(Some(key))
}

fn number(text: &str) -> Option<(Key, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((Key::Index(digits.parse().ok()?), rest))
}

/// Reads up to the closing quote.
fn string(text: &str) -> Option<(Key, &str)> {
    let (plain, rest) = text.split_at(text.bytes().position(|byte| b"\"\\$%".contains(&byte))?);
    if let Some(after) = rest.strip_prefix('"') {
        return Some((Key::name(plain), after));
    }
    let mut raw = plain.to_owned();
    let mut chars = rest.chars();
    loop {
        match chars.next()? {
            '"' => return Some((Key::name(&raw), chars.as_str())),
            '\\' => raw.push(escape(&mut chars)?),
            mark @ ('$' | '%') => {
                if chars.as_str().strip_prefix(mark).is_some_and(|rest| rest.starts_with('{')) {
                    chars.next();
                }
                raw.push(mark);
            }
            other => raw.push(other),
        }
    }
}

/// HCL's escapes, and Go's, which Terraform used for keys up to 1.2.
fn escape(chars: &mut Chars<'_>) -> Option<char> {
    let digits = match chars.next()? {
        same @ ('"' | '\\') => return Some(same),
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        'a' => return Some('\x07'),
        'b' => return Some('\x08'),
        'f' => return Some('\x0c'),
        'v' => return Some('\x0b'),
        'x' => 2,
        'u' => 4,
        'U' => 8,
        _ => return None,
    };
    let code = (0..digits).try_fold(0, |code, _| Some(code * 16 + chars.next()?.to_digit(16)?))?;
    char::from_u32(code)
}
