//! JSON, read as a stream and kept interned, so that a large plan takes a fraction of its size.
//!
//! A [`Scanner`] walks the text once. The values worth keeping go through an [`Interner`] into a
//! [`Document`], which holds each distinct value once, and a [`Node`] looks at one of them.

mod document;
mod intern;
mod node;
mod precedent;
mod scanner;
mod tables;
#[cfg(test)]
mod tests;

pub(crate) use self::document::{Document, Json};
pub(crate) use self::intern::Interner;
pub(crate) use self::node::{Node, Shape};
pub(crate) use self::precedent::{Precedent, Skipper};
pub(crate) use self::scanner::{Scan, ScanError, Scanner, Token};
pub(crate) use self::tables::ValueId;
use crate::error::Error;

/// The deepest attribute value that is accepted. Real ones stay under twenty levels.
pub(crate) const MAX_DEPTH: usize = 256;
/// The largest input that is accepted.
pub(crate) const MAX_BYTES: u32 = 2 << 30;

pub(crate) fn unreadable(error: &std::io::Error) -> Error {
    Error::new(format!("cannot read it: {error}"))
}

pub(crate) fn too_large() -> Error {
    Error::new("the file is larger than the limit of 2 GiB")
        .next("check that it is the right file; a plan of 100,000 instances is under 0.5 GiB")
}

pub(crate) fn too_deep() -> Error {
    Error::new(format!("a value is nested deeper than the limit of {MAX_DEPTH} levels"))
        .next("check that it is the right file; no engine writes such a value")
}
