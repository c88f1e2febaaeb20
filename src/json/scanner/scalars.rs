//! Strings, numbers, flags and `null`, as readers ask for them.

use super::{Scan, ScanError, Scanner, Token};

impl Scanner<'_> {
    /// A string's content, which need not be UTF-8. `null` is `None`.
    #[inline]
    pub(crate) fn text(&mut self) -> Scan<Option<&[u8]>> {
        match self.token()? {
            Token::Text => self.pass_string().map(|content| Some(self.content(content))),
            Token::Null => self.word(b"null").map(|()| None),
            _ => Err(ScanError::Unexpected),
        }
    }

    /// A string of its own. `null` is `None`.
    pub(crate) fn string(&mut self) -> Scan<Option<String>> {
        Ok(self.text()?.map(|text| String::from_utf8_lossy(text).into_owned()))
    }

    /// `null` is `None`.
    pub(crate) fn flag(&mut self) -> Scan<Option<bool>> {
        let flag = match self.token()? {
            Token::Null => None,
            Token::False => Some(false),
            Token::True => Some(true),
            _ => return Err(ScanError::Unexpected),
        };
        self.skip().map(|()| flag)
    }

    /// A number as it is written.
    pub(crate) fn number(&mut self) -> Scan<&[u8]> {
        if self.token()? != Token::Number {
            return Err(ScanError::Unexpected);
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
                Some(_) => return Err(ScanError::Malformed),
                None => return Err(ScanError::CutOff),
            }
        }
    }

    #[inline]
    pub(super) fn word<const N: usize>(&mut self, word: &[u8; N]) -> Scan<()> {
        let is_whole = self.ahead(N - 1).is_some();
        let rest = &self.window[self.at..];
        if rest.first_chunk() == Some(word) {
            self.at += N;
            Ok(())
        } else if !is_whole && word.starts_with(rest) {
            Err(ScanError::CutOff)
        } else {
            Err(ScanError::Malformed)
        }
    }
}
