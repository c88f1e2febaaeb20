//! References between objects. Old objects hold each other's ids, and new code names its targets.

use std::num::NonZeroU64;

use foldhash::HashSet;

use super::Graph;
use super::ids::ObjectId;
use crate::semantic::eval::PLACEHOLDER;
use crate::values::{PathId, digest};

/// What refers to an object. An output stays what it is, so both sides have the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Referrer {
    Object(ObjectId),
    /// By its position in the plan.
    Output(u32),
}

/// One placeholder of one string template.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Placeholder(NonZeroU64);

impl Placeholder {
    /// Those of a template in turn, if words between them give each a role, as in `web=A api=B`.
    /// In a plain list, `values(...)` changes the order and no harm is done.
    pub(super) fn all_in(template: &str) -> Option<impl Iterator<Item = Self> + use<>> {
        fn words(text: &str) -> impl Iterator<Item = &str> {
            text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
        }
        let (first, rest) = template.split_once(PLACEHOLDER)?;
        let (inner, last) = rest.rsplit_once(PLACEHOLDER)?;
        let outer: HashSet<&str> = words(first).chain(words(last)).collect();
        let whole = words(inner).any(|word| !outer.contains(word)).then(|| digest(template))?;
        Some((0_usize..).map(move |ordinal| Self(NonZeroU64::MIN | digest((whole, ordinal)))))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ObjectReference {
    pub user: Referrer,
    /// The attribute of `user` that holds the reference.
    pub path: PathId,
    pub target: ObjectId,
    pub placeholder: Option<Placeholder>,
}

#[derive(Default)]
pub(super) struct References {
    /// Sorted.
    all: Vec<ObjectReference>,
    /// Positions in `all`, sorted by target.
    by_target: Vec<u32>,
    /// For each object, where its own references start in `all`, and those to it in `by_target`.
    starts: Vec<[u32; 2]>,
    /// Whether some new object has a reference that could not be followed.
    has_untraced: bool,
}

impl References {
    pub(super) fn new(mut all: Vec<ObjectReference>, objects: usize, untraced: usize) -> Self {
        all.sort_unstable();
        all.dedup();
        all.shrink_to_fit();
        let mut by_target: Vec<u32> = (0..).take(all.len()).collect();
        by_target.sort_by_key(|&at| all[at as usize].target);
        let mut starts = vec![[0; 2]; objects + 1];
        for reference in &all {
            if let Referrer::Object(user) = reference.user {
                starts[user.position() + 1][0] += 1;
            }
            starts[reference.target.position() + 1][1] += 1;
        }
        for at in 1..starts.len() {
            starts[at] = [0, 1].map(|list| starts[at][list] + starts[at - 1][list]);
        }
        Self { all, by_target, starts, has_untraced: untraced > 0 }
    }

    fn span(&self, id: ObjectId, list: usize) -> std::ops::Range<usize> {
        self.starts[id.position()][list] as usize..self.starts[id.position() + 1][list] as usize
    }
}

impl Graph<'_> {
    /// The references that an object makes, sorted by path.
    pub(crate) fn references(&self, id: ObjectId) -> &[ObjectReference] {
        &self.references.all[self.references.span(id, 0)]
    }

    /// The references to an object.
    pub(crate) fn uses(&self, id: ObjectId) -> impl Iterator<Item = &ObjectReference> + Clone {
        let References { all, by_target, .. } = &self.references;
        by_target[self.references.span(id, 1)].iter().map(|&at| &all[at as usize])
    }

    pub(crate) fn has_untraced_references(&self) -> bool {
        self.references.has_untraced
    }

    pub(crate) fn output_name(&self, position: u32) -> &str {
        &self.plan.outputs[position as usize].name
    }
}
