//! Finds what a new resource repeats of another object, where no one object becomes one object.
//!
//! No schema links an inline block to the resource type that replaces it. What does show is that
//! both hold the same values, and belong to the same object.

mod content;
mod heirs;
mod parts;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;

pub(crate) use self::content::Content;
pub(crate) use self::heirs::{Heirs, Regrouping};
pub(crate) use self::parts::{Part, holders, parts};
use crate::plan::{Change, Plan};
use crate::semantic::Config;

/// A plan, and the code that it was made from.
struct NewCode<'p> {
    plan: &'p Plan,
    files: Option<&'p Config>,
    outline: OnceCell<Config>,
}

impl<'p> NewCode<'p> {
    fn new(plan: &'p Plan, files: Option<&'p Config>) -> Self {
        Self { plan, files, outline: OnceCell::new() }
    }

    /// Whether the code sets an attribute, and does not leave it to the provider. `None` if the
    /// block is not at hand.
    fn sets(&self, change: &Change, attribute: &str) -> Option<bool> {
        let path = change.address.path();
        let outline = || self.outline.get_or_init(|| Config::of_plan(self.plan)).declaration(path);
        Some(self.files.and_then(|files| files.declaration(path)).or_else(outline)?.sets(attribute))
    }

    /// What the code asks for. `None` if any of it comes from an object that is yet to be made.
    fn stated(&self, change: &Change) -> Option<Content> {
        let mut unknown = change.after_unknown().members().filter(|(_, mask)| mask.is_true());
        if unknown.any(|(name, _)| self.sets(change, name) == Some(true)) {
            return None;
        }
        let is_stated = |name: &str| self.sets(change, name).unwrap_or(name != "id");
        Some(Content::of(change.after(), is_stated))
    }
}

fn provider_of(type_name: &str) -> &str {
    type_name.split_once('_').map_or(type_name, |(provider, _)| provider)
}
