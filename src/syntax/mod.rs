//! Configuration files as they are written: blocks and expressions, with their byte spans.

pub(crate) mod expr;
mod file;
pub(crate) mod json;
pub(crate) mod parse;

pub(crate) use self::file::{Attribute, Block, Body, File, display_path};
