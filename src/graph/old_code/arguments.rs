//! Which arguments and nested blocks the old code set.

use std::collections::{BTreeMap, BTreeSet};

use crate::address::{Address, Path};
use crate::semantic::Declaration;

pub(super) type Names = BTreeSet<Box<str>>;

pub(super) fn set_by(declared: Declaration<'_>) -> Names {
    let attributes = declared.body.attributes().map(|(_, attribute)| &*attribute.name);
    let blocks = declared.body.nested().map(|(_, block)| block.fills());
    attributes.chain(blocks).filter(|name| Declaration::is_argument(name)).map(Box::from).collect()
}

/// By default nothing is known.
#[derive(Default)]
pub(crate) struct OldArguments {
    /// By resource, without keys.
    pub(super) names: BTreeMap<Path, Names>,
    /// Whether the code fits the whole state. Other code may be from after the edit.
    pub(super) is_whole: bool,
}

impl OldArguments {
    /// `None` if that is not known.
    pub(crate) fn sets(&self, object: &Address, attribute: &str) -> Option<bool> {
        let is_set = self.names.get(&object.path().without_keys())?.contains(attribute);
        (is_set || self.is_whole).then_some(is_set)
    }
}
