//! One version of the code, held against the state.

use crate::address::Path;
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::graph::old_code::Fit;

pub(super) struct Candidate {
    /// As in "commit 1a2b3c".
    name: String,
    pub fit: Fit,
    /// Another version that fits as well, and the blocks about whose items the two disagree.
    dispute: Option<(String, Vec<Path>)>,
}

impl Candidate {
    pub(super) fn new(name: String, fit: Fit) -> Self {
        Self { name, fit, dispute: None }
    }

    /// Where a rival that may just as well have been applied has other items, neither is believed.
    pub(super) fn contest(&mut self, rival: &Self) {
        if rival.fit.misfits.len() <= self.fit.misfits.len() {
            let blocks = self.fit.items.forget_disputed(&rival.fit.items);
            self.dispute = (!blocks.is_empty()).then(|| (rival.name.clone(), blocks));
        }
    }

    /// Says that it was used, and how far.
    pub(super) fn note(&self) -> Diagnostic {
        let mut exceptions = Vec::new();
        if !self.fit.misfits.is_empty() {
            exceptions.push(format!(
                "what it says of {} and of the same items elsewhere: that does not fit the state",
                listed(&self.fit.misfits)
            ));
        }
        if let Some((rival, blocks)) = &self.dispute {
            exceptions.push(format!(
                "its items for {}: {rival} fits the state too, and has others",
                listed(blocks)
            ));
        }
        let read = format!("read the old code from {}", self.name);
        if exceptions.is_empty() {
            return Diagnostic::new(Code::OldCodeUsed, read);
        }
        Diagnostic::new(Code::OldCodeUsed, format!("{read}, but not {}", exceptions.join("; nor ")))
            .help("--base names the code that was last applied")
    }
}
