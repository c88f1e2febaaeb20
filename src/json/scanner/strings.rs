//! Finds the end of a string, and undoes its escapes.

use std::ops::Range;

use super::{Scan, ScanError, Scanner};

/// Where the content of a string is.
pub(super) enum StringContent {
    Window(Range<usize>),
    Unescaped,
}

impl Scanner<'_> {
    #[inline]
    pub(super) fn content(&self, content: StringContent) -> &[u8] {
        match content {
            StringContent::Window(range) => &self.window[range],
            StringContent::Unescaped => &self.unescaped,
        }
    }

    /// Passes the string whose opening quote is next.
    #[inline]
    pub(super) fn pass_string(&mut self) -> Scan<StringContent> {
        let start = self.at + 1;
        self.at = start + plain_prefix(&self.window[start..]);
        if self.window.get(self.at) == Some(&b'"') {
            self.at += 1;
            return Ok(StringContent::Window(start..self.at - 1));
        }
        self.window[start..self.at].clone_into(&mut self.unescaped);
        self.rest_of_string().map(|()| StringContent::Unescaped)
    }

    /// Goes on past escapes and past the end of the window.
    fn rest_of_string(&mut self) -> Scan<()> {
        loop {
            match self.ahead(0) {
                Some(b'"') => break,
                Some(b'\\') => {
                    let character = self.escape()?;
                    self.unescaped.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
                }
                Some(b' '..) => {
                    let rest = &self.window[self.at..];
                    let plain = &rest[..plain_prefix(rest)];
                    self.unescaped.extend(plain);
                    self.at += plain.len();
                }
                Some(_) => return Err(ScanError::Malformed),
                None => return Err(ScanError::CutOff),
            }
        }
        self.at += 1;
        Ok(())
    }

    fn escape(&mut self) -> Scan<char> {
        let character = match self.ahead(1) {
            Some(same @ (b'"' | b'\\' | b'/')) => char::from(same),
            Some(b'b') => '\x08',
            Some(b'f') => '\x0c',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            Some(b'u') => return self.unicode_escape(),
            Some(_) => return Err(ScanError::Malformed),
            None => return Err(ScanError::CutOff),
        };
        self.at += 2;
        Ok(character)
    }

    /// One `\uXXXX`, or two that are a surrogate pair. Half a pair reads as U+FFFD, as in Go.
    fn unicode_escape(&mut self) -> Scan<char> {
        let first = self.hex_digits(2)?;
        self.at += 6;
        let is_followed = self.ahead(0) == Some(b'\\') && self.ahead(1) == Some(b'u');
        let second = if is_followed { Some(self.hex_digits(2)?) } else { None };
        let decoded = char::decode_utf16([first].into_iter().chain(second)).next();
        let character = decoded.and_then(Result::ok).unwrap_or(char::REPLACEMENT_CHARACTER);
        self.at += 6 * (character.len_utf16() - 1);
        Ok(character)
    }

    fn hex_digits(&mut self, start: usize) -> Scan<u16> {
        (start..start + 4).try_fold(0, |unit, distance| {
            let digit = char::from(self.ahead(distance).ok_or(ScanError::CutOff)?).to_digit(16);
            Ok(unit << 4 | digit.and_then(|d| u16::try_from(d).ok()).ok_or(ScanError::Malformed)?)
        })
    }
}

/// How many bytes come before the first quote, backslash or control character.
///
/// Most strings are too short to repay a call to `memchr`, so this looks at eight bytes at a time.
#[inline]
fn plain_prefix(bytes: &[u8]) -> usize {
    const fn each(byte: u8) -> u64 {
        u64::from_le_bytes([byte; 8])
    }
    let below = |word: u64, limit: u8| word.wrapping_sub(each(limit)) & !word;
    let (words, tail) = bytes.as_chunks();
    for (position, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let special =
            below(word, b' ') | below(word ^ each(b'"'), 1) | below(word ^ each(b'\\'), 1);
        if special & each(0x80) != 0 {
            return 8 * position + (special & each(0x80)).trailing_zeros() as usize / 8;
        }
    }
    let is_plain = |byte: &&u8| !matches!(byte, b'"' | b'\\' | ..b' ');
    8 * words.len() + tail.iter().take_while(is_plain).count()
}
