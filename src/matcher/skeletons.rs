//! The fixed text around the ids in a string. A plan shows `"logs-${random_id.x.hex}"` as unknown,
//! yet `logs-` is as good a name as any, and the old value has it too.

use foldhash::{HashMap, HashSet};

use super::sides::{Id, Side, Sides};
use crate::semantic::eval::PLACEHOLDER;
use crate::values::{Leaf, PathId, digest};

/// A string of an object, with a [`PLACEHOLDER`] for each reference.
pub(super) struct Skeleton {
    pub id: Id,
    pub path: PathId,
    pub text: String,
}

impl Skeleton {
    /// `None` for a bare reference, which has no text of its own.
    pub(super) fn new(id: Id, path: PathId, text: String) -> Option<Self> {
        (text.len() > PLACEHOLDER.len_utf8()).then_some(Self { id, path, text })
    }

    /// The same for the references that fill the same hole of the same text. Zero in a
    /// list that is joined into a string, whose order may have changed with the keys.
    pub(super) fn hole(&self, ordinal: usize) -> u32 {
        let parts: Vec<&str> = self.text.split(PLACEHOLDER).collect();
        if let [_, first, others @ .., _] = &parts[..]
            && others.iter().all(|separator| separator == first)
            && !(others.is_empty() && first.contains(char::is_alphanumeric))
        {
            return 0;
        }
        let [a, b, c, d, ..] = digest((&self.text, ordinal)).to_le_bytes();
        u32::from_le_bytes([a, b, c, d]).max(1)
    }
}

/// Skeletons as leaves, for the families where old and new ones demonstrably line up. Elsewhere a
/// hole may stand for something that is no id, and a difference would mean nothing.
pub(super) fn leaves(sides: &mut Sides<'_>, skeletons: &[Skeleton]) -> HashMap<Id, Vec<Leaf>> {
    let content = |s: &Skeleton| digest((sides[s.id].kind, s.path, &s.text));
    let on = |side| -> HashSet<u64> {
        skeletons.iter().filter(|s| sides[s.id].side == side).map(content).collect()
    };
    let on_both = &on(Side::Old) & &on(Side::New);
    let column = |s: &Skeleton| (sides[s.id].family, s.path);
    let aligned: HashSet<_> =
        skeletons.iter().filter(|s| on_both.contains(&content(s))).map(column).collect();
    let usable: Vec<_> = skeletons.iter().filter(|s| aligned.contains(&column(s))).collect();

    let mut leaves: HashMap<Id, Vec<Leaf>> = HashMap::default();
    for Skeleton { id, path, text } in usable {
        let path = sides.flattener.paths.known_part_of(*path);
        leaves.entry(*id).or_default().push(Leaf::of_text(path, text, sides[*id].address()));
    }
    leaves
}
