//! A pull parser that holds only a window of its input.
//!
//! `serde_json` reads a stream a byte at a time, several times slower than a slice, and gives
//! the text of a number only from a slice. Plans are large, and their numbers exceed `f64`.

mod containers;
mod scalars;
mod strings;

use std::io::Read;

use super::{MAX_BYTES, too_large, unreadable};
use crate::error::Error;

/// How much is read at a time. It fits in the processor's cache.
const WINDOW: u64 = 64 << 10;

pub(crate) type Scan<T> = Result<T, ScanError>;

#[derive(Debug)]
pub(crate) enum ScanError {
    CutOff,
    Malformed,
    TooDeep,
    /// Good JSON, but not of the type that belongs here.
    Unexpected,
    /// Good JSON, which the reader has a reason of its own to refuse.
    Refused(Box<Error>),
}

impl From<Error> for ScanError {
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
enum ContainerPosition {
    Start,
    AfterValue,
    /// In a `null`, which is how Go writes an empty list or map.
    InNull,
}

pub(crate) struct Scanner<'r> {
    /// `None` once the input has ended.
    source: Option<&'r mut dyn Read>,
    /// Why the input ended early.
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
    place: ContainerPosition,
}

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
            place: ContainerPosition::AfterValue,
        }
    }

    /// The read error, if any. Without this, a failed read would be reported as a file that is cut off.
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

    /// Whether these bytes come next. They may go unnoticed at the end of the window.
    #[inline]
    pub(super) fn continues_with(&self, bytes: &[u8]) -> bool {
        self.window[self.at..].starts_with(bytes)
    }

    /// The bytes from an offset up to and with the next one, if the window has them all.
    pub(super) fn text_from(&self, offset: usize) -> Option<&[u8]> {
        self.window.get(offset.checked_sub(self.passed)?..=self.at)
    }

    /// Passes bytes that have been looked at.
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
                None => return Err(ScanError::CutOff),
            }
        }
    }

    pub(crate) fn is_at_end(&mut self) -> bool {
        self.peek().is_err()
    }
}

fn line_breaks(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}
