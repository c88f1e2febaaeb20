//! Instance keys: their order, and the one place that quotes them.

use std::cmp::Ordering;
use std::fmt::{self, Write};

use smol_str::SmolStr;
use unicode_normalization::UnicodeNormalization;

/// The key of a `count` or `for_each` instance. `[0]` and `["0"]` are different keys.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Index(u64),
    Name(SmolStr),
}

impl Key {
    /// A string key, NFC-normalised as the engine stores it.
    pub(crate) fn name(raw: &str) -> Self {
        if raw.is_ascii() { Self::Name(raw.into()) } else { Self::Name(raw.nfc().collect()) }
    }

    pub(crate) fn index(&self) -> Option<u64> {
        match self {
            Self::Index(index) => Some(*index),
            Self::Name(_) => None,
        }
    }

    /// The index, also where `{ for i, x in list : i => x }` has made a string of it.
    pub(crate) fn position(&self) -> Option<u64> {
        self.index().or_else(|| self.as_name()?.parse().ok())
    }

    pub(crate) fn as_name(&self) -> Option<&str> {
        match self {
            Self::Index(_) => None,
            Self::Name(name) => Some(name),
        }
    }

    /// The key as it would appear inside a value.
    pub(crate) fn text(&self) -> String {
        match self {
            Self::Index(index) => index.to_string(),
            Self::Name(name) => name.to_string(),
        }
    }
}

impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Index(a), Self::Index(b)) => a.cmp(b),
            (Self::Index(_), Self::Name(_)) => Ordering::Less,
            (Self::Name(_), Self::Index(_)) => Ordering::Greater,
            (Self::Name(a), Self::Name(b)) => natural_order(a.as_bytes(), b.as_bytes()),
        }
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Byte order, except that a shorter run of digits comes first: `web-2` before `web-10`.
fn natural_order(a: &[u8], b: &[u8]) -> Ordering {
    let common = a.iter().zip(b).take_while(|(x, y)| x == y).count();
    let digits = |text: &[u8]| text[common..].iter().take_while(|c| c.is_ascii_digit()).count();
    let (left, right) = (digits(a), digits(b));
    let inside_number = common > 0 && a[common - 1].is_ascii_digit();
    let by_length =
        if inside_number || (left > 0 && right > 0) { left.cmp(&right) } else { Ordering::Equal };
    by_length.then_with(|| a.get(common).cmp(&b.get(common)))
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Name(name) => write!(f, "[{}]", Quoted(name)),
        }
    }
}

/// Prints text as an HCL string literal, spelled as the engine spells a key.
pub(crate) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        let is_plain = |byte: &u8| matches!(byte, b' '..=b'~') && !b"\"\\$%".contains(byte);
        let (plain, rest) = self.0.split_at(self.0.bytes().take_while(is_plain).count());
        f.write_str(plain)?;
        let mut chars = rest.chars().peekable();
        while let Some(c) = chars.next() {
            match c {
                '"' | '\\' => write!(f, "\\{c}")?,
                '\n' => f.write_str("\\n")?,
                '\r' => f.write_str("\\r")?,
                '\t' => f.write_str("\\t")?,
                '$' | '%' if chars.peek() == Some(&'{') => write!(f, "{c}{c}")?,
                _ if is_printable(c) => f.write_char(c)?,
                '\0'..='\u{ffff}' => write!(f, "\\u{:04x}", u32::from(c))?,
                _ => write!(f, "\\U{:08x}", u32::from(c))?,
            }
        }
        f.write_char('"')
    }
}

/// Whether a character shows as itself, rather than steering a terminal or hiding.
pub(crate) fn is_printable(c: char) -> bool {
    if c.is_ascii() {
        return !c.is_ascii_control();
    }
    // The standard library has the tables, and applies them past a string's first character.
    format!("a{c}").escape_debug().count() == 2
}
