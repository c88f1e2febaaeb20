//! What a plan leaves out about where its objects come from.

use super::items::Items;
use super::providers::Providers;

/// By default nothing is known.
#[derive(Debug, Default)]
pub(crate) struct Origins {
    /// `None` if no old code fits the state.
    pub old_items: Option<Items>,
    pub providers: Providers,
}
