//! Patterns in which `*` is the only wildcard, since brackets and `?` occur in addresses.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use wildmatch::WildMatchPattern;

use super::Address;

/// Text to match whole, where `*` stands for anything.
#[derive(Debug, Clone)]
pub(crate) struct Glob(WildMatchPattern<'*', '\0'>);

impl Glob {
    pub(crate) fn new(pattern: &str) -> Self {
        Self(WildMatchPattern::new(pattern))
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        self.0.matches(text)
    }
}

/// Renames by a pattern, as `t.old_*` to `t.new_*` does. Each `*` stands for the same text on both
/// sides.
#[derive(Debug, Clone)]
pub(crate) struct Rewrite {
    from: String,
    to: String,
}

impl Rewrite {
    /// `None` unless both sides have the same number of `*`, and at least one.
    pub(crate) fn new(from: &str, to: &str) -> Option<Self> {
        let stars = from.matches('*').count();
        (stars > 0 && stars == to.matches('*').count())
            .then(|| Self { from: from.to_owned(), to: to.to_owned() })
    }

    /// `None` if the text does not match. Each `*` but the last takes as little as possible.
    pub(crate) fn apply(&self, text: &str) -> Option<String> {
        let literals: Vec<&str> = self.from.split('*').collect();
        let [first, inner @ .., last] = &literals[..] else { return None };
        let mut rest = text.strip_prefix(first)?.strip_suffix(last)?;
        let mut captured = Vec::new();
        for literal in inner {
            let (part, after) = rest.split_once(literal)?;
            captured.push(part);
            rest = after;
        }
        captured.extend([rest, ""]);
        Some(self.to.split('*').zip(captured).flat_map(<[&str; 2]>::from).collect())
    }
}

impl fmt::Display for Rewrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.from, self.to)
    }
}

/// Selects addresses. An exact address selects only itself, even if its key holds a `*`.
#[derive(Debug, Clone)]
pub(crate) enum Pattern {
    Exact(Address),
    Glob(Glob),
}

impl Pattern {
    pub(crate) fn matches(&self, address: &Address) -> bool {
        match self {
            Self::Exact(exact) => exact == address,
            Self::Glob(glob) => glob.matches(&address.to_string()),
        }
    }

    /// A pattern that parses as an address is exact if `exists` knows it, or it has no `*`.
    pub(crate) fn resolve(&self, exists: impl Fn(&Address) -> bool) -> Self {
        match self {
            Self::Exact(address) if address.to_string().contains('*') && !exists(address) => {
                Self::Glob(Glob::new(&address.to_string()))
            }
            other => other.clone(),
        }
    }
}

impl FromStr for Pattern {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(text.parse().map_or_else(|_| Self::Glob(Glob::new(text)), Self::Exact))
    }
}

/// The two sides of `ADDRESS=…`. A key can hold `=`, so one inside quotes does not count.
pub(crate) fn split_assignment(text: &str) -> Option<(&str, &str)> {
    let (mut is_quoted, mut characters) = (false, text.char_indices());
    while let Some((at, character)) = characters.next() {
        match character {
            '=' if !is_quoted => return Some((&text[..at], &text[at + 1..])),
            '"' => is_quoted = !is_quoted,
            '\\' => drop(characters.next()),
            _ => {}
        }
    }
    None
}
