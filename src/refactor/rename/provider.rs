//! A provider alias, as the callers of its module name it.

use super::Rename;
use super::sites::{Sites, is_provider, keys};
use crate::semantic::ProviderName;
use crate::syntax::{Block, File};

pub(super) fn add(rename: Rename<'_>, name: &ProviderName, sites: &mut Sites<'_>) {
    for (_, call) in rename.project.calls_of(rename.dir) {
        call.body.layers().for_each(|(file, block)| add_given(file, block, name, sites));
    }
}

/// The key in `providers = { aws.old = aws }`.
pub(super) fn add_given(file: &File, block: &Block, name: &ProviderName, sites: &mut Sites<'_>) {
    let given = block.body.value("providers").into_iter().flat_map(keys);
    given.filter(|key| is_provider(key, name)).for_each(|key| sites.add(file, &key.span));
}
