//! The one error type: why a run could not go on, and what to do about it.

use crate::location::Location;

/// Why tfmoved could not go on. Problems that it found while running are not errors.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    cause: String,
    next_step: Option<Box<str>>,
    location: Option<Box<Location>>,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), next_step: None, location: None }
    }

    pub(crate) fn next(mut self, step: impl Into<String>) -> Self {
        self.next_step = Some(step.into().into());
        self
    }

    /// Names the input that the error is about.
    pub(crate) fn about(mut self, subject: impl std::fmt::Display) -> Self {
        self.cause = format!("{subject}: {}", self.cause);
        self
    }

    /// Names the place in a file that the error is about.
    pub(crate) fn at(self, location: Location) -> Self {
        Self { location: Some(Box::new(location.clone())), ..self.about(location) }
    }

    pub(crate) fn location(&self) -> Option<&Location> {
        self.location.as_deref()
    }

    /// Adds what else the user has to know.
    pub(crate) fn and(mut self, sentence: &str) -> Self {
        self.cause = format!("{}\n\n{sentence}", self.cause);
        self
    }

    /// What the user can do about it, where that is known.
    #[must_use]
    pub fn next_step(&self) -> Option<&str> {
        self.next_step.as_deref()
    }
}
