//! Why an object is not imported.

use std::fmt;

use super::Feature;
use crate::diagnostic::listed;

/// A refusal names attributes, and never their values.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum ImportRefusal {
    OldEngine,
    Unsupported,
    /// The import works, and the plan then replaces the object because of these attributes.
    Replaced(Vec<String>),
    NotRead {
        tried: Vec<String>,
        /// What the engine said of the first try, which is the likeliest id.
        error: Option<String>,
    },
    NoId,
    Secret,
    NoAttribute(String),
}

impl ImportRefusal {
    /// Whether another `--import-id` might do.
    pub(crate) fn wants_template(&self) -> bool {
        matches!(self, Self::NotRead { .. } | Self::NoAttribute(_))
    }
}

impl fmt::Display for ImportRefusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OldEngine => write!(f, "the blocks for that need {}", Feature::Removed),
            Self::Unsupported => f.write_str("its provider has no import for that type"),
            Self::Replaced(names) if names.is_empty() => f.write_str("it would then be replaced"),
            Self::Replaced(names) => {
                write!(f, "it would then be replaced, because of {}", listed(names))
            }
            Self::NotRead { tried, .. } if tried.is_empty() => {
                f.write_str("no import id was found")
            }
            Self::NotRead { tried, error } => {
                write!(f, "no import id read the same object (tried {}", listed(tried))?;
                error.iter().try_for_each(|error| write!(f, "; the engine said: {error}"))?;
                f.write_str(")")
            }
            Self::NoId => f.write_str("it has no id but a placeholder"),
            Self::Secret => f.write_str("its import id would show a secret"),
            Self::NoAttribute(name) => write!(f, "it has no value for {{{name}}} of --import-id"),
        }
    }
}
