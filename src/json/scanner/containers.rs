//! Arrays and objects.

use super::strings::StringContent;
use super::{ContainerPosition, Scan, ScanError, Scanner, Token};
use crate::json::MAX_DEPTH;

/// Leaves room for the modules and sections around the deepest value.
const MAX_NESTING: usize = 2 * MAX_DEPTH;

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
            _ => return Err(ScanError::Malformed),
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
                self.place = ContainerPosition::Start;
                Ok(())
            }
            found if found == container => Err(ScanError::TooDeep),
            Token::Null => {
                self.place = ContainerPosition::InNull;
                self.word(b"null")
            }
            _ => Err(ScanError::Unexpected),
        }
    }

    /// Moves to the next value of the container, or else out of it.
    #[inline]
    fn has_next(&mut self, closer: u8) -> Scan<bool> {
        let place = std::mem::replace(&mut self.place, ContainerPosition::AfterValue);
        if place == ContainerPosition::InNull {
            return Ok(false);
        }
        match self.peek()? {
            b',' if place == ContainerPosition::AfterValue => self.at += 1,
            byte if byte == closer => {
                self.at += 1;
                self.depth -= 1;
                return Ok(false);
            }
            _ if place == ContainerPosition::Start => {}
            _ => return Err(ScanError::Malformed),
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
        if self.has_member()? { self.name().map(Some) } else { Ok(None) }
    }

    /// Whether a member comes next, of which the caller must then read the [`Self::name`].
    #[inline]
    pub(in crate::json) fn has_member(&mut self) -> Scan<bool> {
        self.has_next(b'}')
    }

    #[inline]
    pub(in crate::json) fn name(&mut self) -> Scan<&[u8]> {
        if self.peek()? != b'"' {
            return Err(ScanError::Malformed);
        }
        let mut name = self.pass_string()?;
        if self.window.get(self.at) != Some(&b':') {
            name = self.find_colon(name)?;
        }
        self.at += 1;
        Ok(self.content(name))
    }

    /// The search may move the window, so the name is set aside first.
    #[cold]
    fn find_colon(&mut self, name: StringContent) -> Scan<StringContent> {
        if let StringContent::Window(range) = name {
            self.window[range].clone_into(&mut self.unescaped);
        }
        if self.peek()? == b':' { Ok(StringContent::Unescaped) } else { Err(ScanError::Malformed) }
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
                b']' if self.depth == 1 => return Err(ScanError::Malformed),
                b',' | b':' => self.at += 1,
                b'}' | b']' => {
                    self.at += 1;
                    self.depth -= 1;
                }
                _ => self.skip()?,
            }
        }
        self.place = ContainerPosition::AfterValue;
        Ok(())
    }
}
