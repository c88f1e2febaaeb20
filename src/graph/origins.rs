//! What a plan leaves out about where its objects come from.

use std::sync::Arc;

use foldhash::HashMap;

use super::items::OldItems;
use super::old_code::OldArguments;
use super::providers::Providers;
use crate::address::Path;
use crate::semantic::eval::Files;

/// By default nothing is known.
#[derive(Default)]
pub(crate) struct Origins {
    /// `None` if no old code fits the state.
    pub old_items: Option<OldItems>,
    pub doubts: Doubts,
    pub providers: Providers,
    pub arguments: OldArguments,
    /// The data files of the new code, which `file` and `templatefile` read.
    pub files: Option<Arc<dyn Files + Send + Sync>>,
}

/// Why old code that exists, or may exist, is not believed. Each reason reads after "but".
#[derive(Default)]
pub(crate) struct Doubts {
    /// By the block of the list, without a key.
    pub lists: HashMap<Path, String>,
    /// Why some of the old code is out of reach, which may have any list that was not found.
    pub gap: Option<String>,
}

impl Origins {
    /// Why the old code, which could tell what the indexes of a block stood for, does not.
    pub(crate) fn doubt(&self, block: &Path) -> Option<&str> {
        let is_found = self.old_items.as_ref().is_some_and(|items| items.get(block).is_some());
        self.doubts
            .lists
            .get(block)
            .or(self.doubts.gap.as_ref().filter(|_| !is_found))
            .map(|own| &**own)
    }
}
