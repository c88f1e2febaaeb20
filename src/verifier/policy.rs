//! What the user lets pass.

use foldhash::HashSet;

use crate::address::{Address, Pattern};
use crate::moves::Guesses;
use crate::plan::Plan;

/// How to let the loss of an object pass.
pub(super) fn allow(address: &Address) -> String {
    format!("if that is intended: --allow-destroy {}", address.shell_word())
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Policy {
    pub allow_destroy: Vec<Pattern>,
    /// Whether edits, creates and output changes fail too.
    pub strict: bool,
    pub guesses: Guesses,
}

impl Policy {
    /// Settles which patterns are exact addresses, given the addresses that exist.
    pub(super) fn resolved<'a>(&self, existing: impl Iterator<Item = &'a Address>) -> Self {
        let existing: HashSet<_> =
            existing.take_while(|_| !self.allow_destroy.is_empty()).collect();
        let resolve = |pattern: &Pattern| pattern.resolve(|address| existing.contains(address));
        Self {
            allow_destroy: self.allow_destroy.iter().map(resolve).collect(),
            strict: self.strict,
            guesses: self.guesses,
        }
    }

    /// The same, for the objects of a plan.
    pub(crate) fn for_plan(&self, plan: &Plan) -> Self {
        self.resolved(plan.changes.iter().flat_map(|change| [change.origin(), &change.address]))
    }

    pub(crate) fn allows(&self, address: &Address) -> bool {
        self.allow_destroy.iter().any(|pattern| pattern.matches(address))
    }
}
