//! A pull parser that holds only a window of its input.
//!
//! `serde_json` reads a stream a byte at a time, several times slower than a slice, and gives
//! the text of a number only from a slice. Plans are large, and their numbers exceed `f64`.

use std::io::Read;
use std::ops::Range;

use super::{MAX_BYTES, MAX_DEPTH, too_large, unreadable};
use crate::error::Error;
use crate::text::mostly_utf8;

/// How much is read at a time. It fits in the processor's cache.
const WINDOW: u64 = 64 << 10;
/// Leaves room for the modules and sections around the deepest value.
const MAX_NESTING: usize = 2 * MAX_DEPTH;

pub(crate) type Scan<T> = Result<T, Fault>;

#[derive(Debug)]
pub(crate) enum Fault {
    CutOff,
    Malformed,
    TooDeep,
    /// Good JSON, but not of the type that belongs here.
    Unexpected,
    /// Good JSON, which the reader has a reason of its own to refuse.
    Refused(Box<Error>),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Refused(Box::new(error))
    }
}

/// What the next value is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Token {
    Null,
    False,
    True,
    Number,
    Text,
    Array,
    Object,
}

/// Where the scanner stands in the innermost array or object.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Start,
    AfterValue,
    /// In a `null`, which is how Go writes an empty list or map.
    InNull,
}

/// Where the content of a string is.
enum Content {
    Window(Range<usize>),
    Unescaped,
}

pub(crate) struct Scanner<'r> {
    /// `None` once it has ended.
    source: Option<&'r mut dyn Read>,
    /// Why it ended early.
    failure: Option<Error>,
    window: Vec<u8>,
    at: usize,
    /// The bytes and the line breaks before the window.
    passed: usize,
    passed_lines: usize,
    /// An offset in the input that the window keeps, to come back to.
    bookmark: Option<usize>,
    unescaped: Vec<u8>,
    depth: usize,
    place: Place,
}

/// The window.
impl<'r> Scanner<'r> {
    pub(crate) fn new(source: &'r mut dyn Read) -> Self {
        Self { source: Some(source), ..Self::of_text("") }
    }

    pub(crate) fn of_text(text: &str) -> Self {
        Self {
            source: None,
            failure: None,
            window: text.into(),
            at: 0,
            passed: 0,
            passed_lines: 0,
            bookmark: None,
            unescaped: Vec::new(),
            depth: 0,
            place: Place::AfterValue,
        }
    }

    /// An input that could not be read to its end looks cut off. This says that it was not.
    pub(crate) fn finish(self) -> Result<(), Error> {
        self.failure.map_or(Ok(()), Err)
    }

    pub(crate) fn offset(&self) -> usize {
        self.passed + self.at
    }

    /// Counted from 1.
    pub(crate) fn line(&self) -> usize {
        1 + self.passed_lines + line_breaks(&self.window[..self.at])
    }

    pub(crate) fn set_bookmark(&mut self) {
        self.bookmark = Some(self.offset());
    }

    pub(crate) fn drop_bookmark(&mut self) {
        self.bookmark = None;
    }

    /// Gives up on the current value, and goes back to just after the bookmark if there is one.
    pub(crate) fn abandon(&mut self) {
        self.depth = 0;
        if let Some(bookmark) = self.bookmark.take() {
            self.at = bookmark + 1 - self.passed;
        }
    }

    /// Reads on, dropping what has been passed. Says whether there was more.
    #[cold]
    fn refill(&mut self) -> bool {
        let Some(source) = &mut self.source else { return false };
        let dropped = self.bookmark.map_or(self.at, |bookmark| bookmark - self.passed);
        self.passed_lines += line_breaks(&self.window[..dropped]);
        self.window.drain(..dropped);
        self.passed += dropped;
        self.at -= dropped;
        match source.take(WINDOW).read_to_end(&mut self.window) {
            Ok(_) if self.passed + self.window.len() > MAX_BYTES as usize => {
                self.failure = Some(too_large());
            }
            Ok(1..) => return true,
            Ok(0) => {}
            Err(error) => self.failure = Some(unreadable(&error)),
        }
        self.source = None;
        false
    }

    /// The byte that comes `distance` after the next one.
    #[inline]
    pub(crate) fn ahead(&mut self, distance: usize) -> Option<u8> {
        while self.at + distance >= self.window.len() {
            if !self.refill() {
                return None;
            }
        }
        Some(self.window[self.at + distance])
    }

    /// Passes bytes that [`Self::ahead`] has shown.
    pub(crate) fn advance(&mut self, count: usize) {
        self.at += count;
    }

    /// Moves to the start of the next line. Says whether there is one.
    pub(crate) fn next_line(&mut self) -> bool {
        loop {
            if let Some(distance) = memchr::memchr(b'\n', &self.window[self.at..]) {
                self.at += distance + 1;
                return true;
            }
            self.at = self.window.len();
            if !self.refill() {
                return false;
            }
        }
    }

    /// Passes white space, and shows the byte after it.
    #[inline]
    fn peek(&mut self) -> Scan<u8> {
        match self.window.get(self.at) {
            Some(&byte) if byte > b' ' => Ok(byte),
            _ => self.peek_past_space(),
        }
    }

    fn peek_past_space(&mut self) -> Scan<u8> {
        loop {
            match self.ahead(0) {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.at += 1,
                Some(byte) => return Ok(byte),
                None => return Err(Fault::CutOff),
            }
        }
    }

    pub(crate) fn is_at_end(&mut self) -> bool {
        self.peek().is_err()
    }
}

/// Arrays and objects.
impl Scanner<'_> {
    #[inline]
    pub(crate) fn token(&mut self) -> Scan<Token> {
        Ok(match self.peek()? {
            b'"' => Token::Text,
            b'{' => Token::Object,
            b'[' => Token::Array,
            b'n' => Token::Null,
            b'f' => Token::False,
            b't' => Token::True,
            b'-' | b'0'..=b'9' => Token::Number,
            _ => return Err(Fault::Malformed),
        })
    }

    /// Enters an object, whose members [`Self::member`] then gives. `null` has none.
    #[inline]
    pub(crate) fn object(&mut self) -> Scan<()> {
        self.enter(Token::Object)
    }

    /// Enters an array, for [`Self::has_item`]. `null` has no items.
    #[inline]
    pub(crate) fn array(&mut self) -> Scan<()> {
        self.enter(Token::Array)
    }

    #[inline]
    fn enter(&mut self, container: Token) -> Scan<()> {
        match self.token()? {
            found if found == container && self.depth < MAX_NESTING => {
                self.at += 1;
                self.depth += 1;
                self.place = Place::Start;
                Ok(())
            }
            found if found == container => Err(Fault::TooDeep),
            Token::Null => {
                self.place = Place::InNull;
                self.word(b"null")
            }
            _ => Err(Fault::Unexpected),
        }
    }

    /// Moves to the next value of the container, or else out of it.
    #[inline]
    fn has_next(&mut self, closer: u8) -> Scan<bool> {
        let place = std::mem::replace(&mut self.place, Place::AfterValue);
        if place == Place::InNull {
            return Ok(false);
        }
        match self.peek()? {
            b',' if place == Place::AfterValue => self.at += 1,
            byte if byte == closer => {
                self.at += 1;
                self.depth -= 1;
                return Ok(false);
            }
            _ if place == Place::Start => {}
            _ => return Err(Fault::Malformed),
        }
        Ok(true)
    }

    /// Whether an item comes next, which the caller must then read or skip.
    #[inline]
    pub(crate) fn has_item(&mut self) -> Scan<bool> {
        self.has_next(b']')
    }

    /// The name of the next member, whose value the caller must then read or skip.
    #[inline]
    pub(crate) fn member(&mut self) -> Scan<Option<&[u8]>> {
        if !self.has_next(b'}')? {
            return Ok(None);
        }
        if self.peek()? != b'"' {
            return Err(Fault::Malformed);
        }
        let mut name = self.pass_string()?;
        if self.window.get(self.at) != Some(&b':') {
            name = self.find_colon(name)?;
        }
        self.at += 1;
        Ok(Some(self.content(name)))
    }

    /// The search may move the window, so the name is set aside first.
    #[cold]
    fn find_colon(&mut self, name: Content) -> Scan<Content> {
        if let Content::Window(range) = name {
            self.window[range].clone_into(&mut self.unescaped);
        }
        if self.peek()? == b':' { Ok(Content::Unescaped) } else { Err(Fault::Malformed) }
    }

    /// Reads one member of an object, and skips the others.
    pub(crate) fn only_member(
        &mut self,
        wanted: &[u8],
        mut read: impl FnMut(&mut Self) -> Scan<()>,
    ) -> Scan<()> {
        self.object()?;
        while let Some(name) = self.member()? {
            if name == wanted { read(self) } else { self.skip() }?;
        }
        Ok(())
    }

    /// Passes a value, checking that it is JSON.
    #[inline]
    pub(crate) fn skip(&mut self) -> Scan<()> {
        match self.token()? {
            Token::Text => self.pass_string().map(drop),
            Token::Null => self.word(b"null"),
            Token::False => self.word(b"false"),
            Token::True => self.word(b"true"),
            Token::Number => self.number().map(drop),
            Token::Array => self.skip_array(),
            Token::Object => self.skip_object(),
        }
    }

    fn skip_array(&mut self) -> Scan<()> {
        self.array()?;
        while self.has_item()? {
            self.skip()?;
        }
        Ok(())
    }

    fn skip_object(&mut self) -> Scan<()> {
        self.object()?;
        while self.member()?.is_some() {
            self.skip()?;
        }
        Ok(())
    }

    /// Passes the rest of a member of the outermost object, after a reader has given up inside it.
    pub(crate) fn leave_member(&mut self) -> Scan<()> {
        loop {
            match self.peek()? {
                b',' | b'}' if self.depth == 1 => break,
                b']' if self.depth == 1 => return Err(Fault::Malformed),
                b',' | b':' => self.at += 1,
                b'}' | b']' => {
                    self.at += 1;
                    self.depth -= 1;
                }
                _ => self.skip()?,
            }
        }
        self.place = Place::AfterValue;
        Ok(())
    }
}

/// Scalars.
impl Scanner<'_> {
    /// A string's content, which need not be UTF-8. `null` is `None`.
    #[inline]
    pub(crate) fn text(&mut self) -> Scan<Option<&[u8]>> {
        match self.token()? {
            Token::Text => self.pass_string().map(|content| Some(self.content(content))),
            Token::Null => self.word(b"null").map(|()| None),
            _ => Err(Fault::Unexpected),
        }
    }

    /// A string of its own. `null` is `None`.
    pub(crate) fn string(&mut self) -> Scan<Option<String>> {
        Ok(self.text()?.map(|text| mostly_utf8(text).into_owned()))
    }

    /// `null` is `None`.
    pub(crate) fn flag(&mut self) -> Scan<Option<bool>> {
        let flag = match self.token()? {
            Token::Null => None,
            Token::False => Some(false),
            Token::True => Some(true),
            _ => return Err(Fault::Unexpected),
        };
        self.skip().map(|()| flag)
    }

    /// A number as it is written.
    pub(crate) fn number(&mut self) -> Scan<&[u8]> {
        if self.token()? != Token::Number {
            return Err(Fault::Unexpected);
        }
        let mut end = usize::from(self.ahead(0) == Some(b'-'));
        end = if self.ahead(end) == Some(b'0') { end + 1 } else { self.digits(end)? };
        if self.ahead(end) == Some(b'.') {
            end = self.digits(end + 1)?;
        }
        if matches!(self.ahead(end), Some(b'e' | b'E')) {
            let sign = usize::from(matches!(self.ahead(end + 1), Some(b'+' | b'-')));
            end = self.digits(end + 1 + sign)?;
        }
        self.at += end;
        Ok(&self.window[self.at - end..self.at])
    }

    /// The distance at which a run of one digit or more ends.
    fn digits(&mut self, start: usize) -> Scan<usize> {
        let mut end = start;
        loop {
            match self.ahead(end) {
                Some(b'0'..=b'9') => end += 1,
                _ if end > start => return Ok(end),
                Some(_) => return Err(Fault::Malformed),
                None => return Err(Fault::CutOff),
            }
        }
    }

    #[inline]
    fn word<const N: usize>(&mut self, word: &[u8; N]) -> Scan<()> {
        let is_whole = self.ahead(N - 1).is_some();
        let rest = &self.window[self.at..];
        if rest.first_chunk() == Some(word) {
            self.at += N;
            Ok(())
        } else if !is_whole && word.starts_with(rest) {
            Err(Fault::CutOff)
        } else {
            Err(Fault::Malformed)
        }
    }

    #[inline]
    fn content(&self, content: Content) -> &[u8] {
        match content {
            Content::Window(range) => &self.window[range],
            Content::Unescaped => &self.unescaped,
        }
    }

    /// Passes the string whose opening quote is next.
    #[inline]
    fn pass_string(&mut self) -> Scan<Content> {
        let start = self.at + 1;
        self.at = start + plain_prefix(&self.window[start..]);
        if self.window.get(self.at) == Some(&b'"') {
            self.at += 1;
            return Ok(Content::Window(start..self.at - 1));
        }
        self.window[start..self.at].clone_into(&mut self.unescaped);
        self.rest_of_string().map(|()| Content::Unescaped)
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
                Some(_) => return Err(Fault::Malformed),
                None => return Err(Fault::CutOff),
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
            Some(_) => return Err(Fault::Malformed),
            None => return Err(Fault::CutOff),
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
            let digit = char::from(self.ahead(distance).ok_or(Fault::CutOff)?).to_digit(16);
            Ok(unit << 4 | digit.and_then(|d| u16::try_from(d).ok()).ok_or(Fault::Malformed)?)
        })
    }
}

fn line_breaks(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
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
