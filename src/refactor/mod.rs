//! The refactorings. Each is a pure function from the configuration to a change of its files.

mod change;
pub(crate) mod convert;
mod history;
mod target;
#[cfg(test)]
mod testing;
mod text;

pub(crate) use self::change::{Refusal, SourceChange};
