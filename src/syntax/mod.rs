//! Configuration files as they are written: blocks and expressions, with their byte spans.

mod body;
pub(crate) mod expr;
mod file;
mod json;
pub(crate) mod layout;
pub(crate) mod make;
mod name;
mod native;
mod number;
pub(crate) mod parse;

pub(crate) use self::body::{Attribute, Block, Body, Label};
pub(crate) use self::file::{File, display_path};
pub(crate) use self::name::{Dialect, FileKind};
pub(crate) use self::number::Number;

/// What is wrong with a text, and where.
#[derive(Debug)]
struct Problem {
    message: String,
    offset: usize,
}

impl Problem {
    fn new(message: impl Into<String>, offset: usize) -> Self {
        Self { message: message.into(), offset }
    }
}
