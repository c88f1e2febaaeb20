//! The refactorings. Each is a pure function from the configuration to a change of its files.

mod boundary;
mod change;
pub(crate) mod convert;
pub(crate) mod extract;
mod history;
pub(crate) mod inline;
pub(crate) mod merge;
pub(crate) mod mv;
mod target;
#[cfg(test)]
mod testing;
mod text;

pub(crate) use self::change::{Refusal, SourceChange};
