//! The one error type: why a run could not go on, and what to do about it.

/// Why tfmoved could not go on. Problems that it found while running are not errors.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    cause: String,
    next_step: Option<String>,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), next_step: None }
    }

    pub(crate) fn next(mut self, step: impl Into<String>) -> Self {
        self.next_step = Some(step.into());
        self
    }

    /// Names the input that the error is about.
    pub(crate) fn about(mut self, subject: impl std::fmt::Display) -> Self {
        self.cause = format!("{subject}: {}", self.cause);
        self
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
