//! What a plan leaves out about where its objects come from.

use std::sync::Arc;

use super::items::OldItems;
use super::providers::Providers;
use crate::semantic::eval::Files;

/// By default nothing is known.
#[derive(Default)]
pub(crate) struct Origins {
    /// `None` if no old code fits the state.
    pub old_items: Option<OldItems>,
    pub providers: Providers,
    /// The data files of the new code, which `file` and `templatefile` read.
    pub files: Option<Arc<dyn Files + Send + Sync>>,
}
