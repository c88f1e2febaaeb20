//! The refactorings. Each is a pure function from the configuration to a change of its files.

pub(crate) mod convert;
