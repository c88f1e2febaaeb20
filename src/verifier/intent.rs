//! What `generate` knows of a plan's objects that the plan does not show.

use foldhash::{HashMap, HashSet};

use crate::address::Address;
use crate::plan::Change;

#[derive(Default)]
pub(crate) struct Intent<'a> {
    /// By the object's address in the state.
    pub prospects: HashMap<&'a Address, Prospect>,
    /// The new addresses that no object moves to.
    pub created: HashSet<&'a Address>,
    /// Those of them that exist already, each with why no import was written, and the way on.
    pub unimportable: Vec<(&'a Address, String)>,
}

/// The report words each of these itself, so none gets a finding from the verifier.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Prospect {
    /// A script, another root, or a block that the plan was made without, takes the object.
    Moves,
    /// The plan keeps the object, but the files and the script as they are left do not.
    IsLost { is_made_anew: bool },
    /// It fares as the plan says.
    IsExplained,
}

impl Intent<'_> {
    pub(super) fn prospect(&self, change: &Change) -> Option<Prospect> {
        self.prospects.get(change.origin()).copied().filter(|_| !change.deposed)
    }
}
