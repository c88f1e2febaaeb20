//! The top-level JSON objects of an input that may hold other lines too.

use std::ops::Range;

use super::{FieldReader, InputKind};
use crate::error::{Error, Result};
use crate::json::{Scan, ScanError, Scanner, Skipper, Token};

/// How many broken objects are passed over, which bounds the work on a damaged file.
const MAX_BROKEN: usize = 16;

pub(super) struct FoundObject<R> {
    pub reader: R,
    pub span: Range<usize>,
    /// What its fields say that it is, or how it is broken.
    pub kind: InputKind,
    /// The first field that is good JSON and that the reader could not use.
    pub fault: Option<OddField>,
}

pub(super) enum OddField {
    OtherType { line: usize },
    Refused(Error),
}

impl OddField {
    pub(super) fn explain(self, wanted: &str) -> Error {
        match self {
            Self::OtherType { line } => Error::new(format!(
                "expected {wanted}, but a field is missing or of another type at line {line}"
            )),
            Self::Refused(error) => error,
        }
    }
}

pub(super) struct FoundObjects<'r> {
    scanner: Scanner<'r>,
    broken: usize,
}

impl<'r> FoundObjects<'r> {
    pub(super) fn new(scanner: Scanner<'r>) -> Self {
        Self { scanner, broken: 0 }
    }

    pub(super) fn finish(self) -> Result<()> {
        self.scanner.finish()
    }

    pub(super) fn next<R: FieldReader>(&mut self) -> Option<FoundObject<R>> {
        while !self.opens_object() {
            if !self.scanner.next_line() {
                return None;
            }
        }
        if self.broken == MAX_BROKEN {
            return None;
        }
        let start = self.scanner.offset();
        let (reader, kind) = (R::default(), InputKind::OtherJson);
        let mut object = FoundObject { reader, span: start..start, kind, fault: None };
        // A log line that only looks like the start of an object can swallow the lines after it.
        self.scanner.set_bookmark();
        if let Err(fault) = self.read(&mut object) {
            object.kind = match fault {
                ScanError::CutOff => InputKind::CutOff,
                ScanError::TooDeep => InputKind::TooDeep,
                _ => InputKind::Malformed { line: self.scanner.line() },
            };
            self.broken += 1;
            self.scanner.abandon();
        } else {
            object.span.end = self.scanner.offset();
            self.scanner.drop_bookmark();
        }
        Some(object)
    }

    fn read<R: FieldReader>(&mut self, object: &mut FoundObject<R>) -> Scan<()> {
        let scanner = &mut self.scanner;
        scanner.object()?;
        while let Some(name) = scanner.member()? {
            let name = str::from_utf8(name).unwrap_or_default();
            let (mut sign, mut field) = (InputKind::told_by(name), name.parse().ok());
            if scanner.token()? == Token::Null {
                (sign, field) = (None, None);
            }
            if sign.is_some() || field.is_some() {
                // This is no log line, and going back would take holding all of it.
                scanner.drop_bookmark();
            }
            object.kind = sign.map_or(object.kind, |sign| object.kind.or(sign));
            let read = match field {
                Some(field) => object.reader.read(field, scanner),
                None => Skipper::default().skip(scanner),
            };
            let fault = match read {
                Ok(()) => continue,
                Err(ScanError::Unexpected) => OddField::OtherType { line: scanner.line() },
                Err(ScanError::Refused(error)) => OddField::Refused(*error),
                Err(broken) => return Err(broken),
            };
            object.fault.get_or_insert(fault);
            scanner.leave_member()?;
        }
        Ok(())
    }

    /// Passes indentation, byte-order marks and colour codes, and says whether an object follows.
    fn opens_object(&mut self) -> bool {
        let scanner = &mut self.scanner;
        loop {
            match scanner.ahead(0) {
                Some(b' ' | b'\t' | b'\r') => scanner.advance(1),
                Some(0xef) if scanner.ahead(1) == Some(0xbb) && scanner.ahead(2) == Some(0xbf) => {
                    scanner.advance(3);
                }
                Some(0x1b) if scanner.ahead(1) == Some(b'[') => {
                    let end = run_end(scanner, 2, |byte| byte.is_ascii_digit() || byte == b';');
                    if !matches!(scanner.ahead(end), Some(b'm' | b'K')) {
                        return false;
                    }
                    scanner.advance(end + 1);
                }
                Some(b'{') => {
                    let end = run_end(scanner, 1, |byte| byte.is_ascii_whitespace());
                    return matches!(scanner.ahead(end), Some(b'"' | b'}'));
                }
                _ => return false,
            }
        }
    }
}

/// How far ahead a run of bytes ends.
fn run_end(scanner: &mut Scanner<'_>, start: usize, is_in_run: impl Fn(u8) -> bool) -> usize {
    let mut end = start;
    while scanner.ahead(end).is_some_and(&is_in_run) {
        end += 1;
    }
    end
}
