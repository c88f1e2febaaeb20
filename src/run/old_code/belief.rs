//! The one rule for old code, list by list: believe what some version vouches for, as far as every
//! other version that could have been applied agrees.

use std::rc::Rc;

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};

use crate::address::Path;
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::graph::Doubts;
use crate::graph::items::{ItemList, OldItems};
use crate::graph::old_code::Fit;

/// A version of the code that could have been applied, with those of its lists that have the keys
/// of the state. Nothing else disqualifies a rival, since any other object may have changed since.
pub(super) struct Rival {
    /// As in "commit 1a2b3c".
    pub name: String,
    pub lists: Rc<OldItems>,
}

/// A version of the code, with the part of it that the state bears out.
pub(super) struct Witness {
    pub name: String,
    pub standing: Standing,
    pub fit: Fit,
}

/// What ties a version to the present state.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    /// The user named the version, or took a snapshot of it with this very state.
    Stated,
    /// A commit. What was applied is this or another commit, so all must be known.
    Committed,
    /// A snapshot from before a later apply, which may have been of any code.
    Outdated,
}

/// Every version that was found.
#[derive(Default)]
pub(super) struct Versions {
    /// The likeliest first.
    pub witnesses: Vec<Witness>,
    pub rivals: Vec<Rival>,
    /// Why there may be versions that were not found.
    pub gap: Option<String>,
}

pub(super) struct Belief {
    pub items: OldItems,
    pub doubts: Doubts,
    /// The version that fits best, which speaks for the provider configurations. It has no items.
    pub best: Option<Fit>,
    /// Says what was read, if anything was.
    pub note: Option<Diagnostic>,
}

impl Versions {
    /// Keeps a witness only if it adds a list or fits better, since each can be large.
    pub(super) fn add_witness(&mut self, witness: Witness) {
        let earlier = || self.witnesses.iter().filter(|own| own.standing != Standing::Outdated);
        let is_new = |(block, list): (&Path, &ItemList)| {
            let mut known = earlier().filter_map(|own| own.fit.items.get(block));
            known.all(|known| *known == ItemList::Unknown && known != list)
        };
        let Fit { misfits, objects, items, .. } = &witness.fit;
        let fits_better = earlier().all(|own| own.fit.misfits.len() > misfits.len());
        if !objects.is_empty() && (fits_better || items.iter().any(is_new)) {
            self.witnesses.push(witness);
        }
    }

    pub(super) fn belief(mut self) -> Belief {
        let (mut items, mut doubts) = (HashMap::default(), HashMap::default());
        let mut sources = IndexSet::new();
        let mut witnesses = std::mem::take(&mut self.witnesses);
        witnesses.sort_by_key(|witness| witness.standing);
        for Witness { name, standing, fit } in &mut witnesses {
            for (block, mut list) in std::mem::take(&mut fit.items) {
                // Another version may hold a list that this one only takes from a variable.
                if items.get(&block).is_some_and(|known| *known != ItemList::Unknown)
                    || doubts.contains_key(&block)
                {
                    continue;
                }
                if list != ItemList::Unknown {
                    sources.insert(name.clone());
                    let doubt = self.cross_examine(name, *standing, &block, &mut list);
                    doubts.extend(doubt.map(|doubt| (block.clone(), doubt)));
                }
                items.insert(block, list);
            }
        }
        let best = witnesses.into_iter().min_by_key(|witness| witness.fit.misfits.len());
        let note = best.as_ref().map(|best| note(best, sources, &doubts));
        Belief {
            items: items.into_iter().collect(),
            doubts: Doubts { lists: doubts, gap: self.gap },
            best: best.map(|best| best.fit),
            note,
        }
    }

    /// Leaves of a list what is believed, and says why if that is not all.
    fn cross_examine(
        &self,
        witness: &str,
        standing: Standing,
        block: &Path,
        list: &mut ItemList,
    ) -> Option<String> {
        let unseen = match standing {
            Standing::Stated => None,
            Standing::Committed => self.gap.clone(),
            Standing::Outdated => Some(format!("{witness} is from before the last apply")),
        };
        let mut doubt = unseen.filter(|_| list.keep_agreed(&ItemList::Unknown));
        for Rival { name, lists } in &self.rivals {
            let theirs = match lists.get(block) {
                None => continue,
                Some(ItemList::Unknown) if standing == Standing::Stated => continue,
                Some(theirs) => theirs,
            };
            if list.keep_agreed(theirs) {
                let both = format!("{witness} and {name} both fit the state");
                doubt.get_or_insert(format!("{both}, and do not have the same items"));
            }
        }
        doubt
    }
}

fn note(
    best: &Witness,
    mut sources: IndexSet<String>,
    doubts: &HashMap<Path, String>,
) -> Diagnostic {
    if sources.is_empty() {
        sources.insert(best.name.clone());
    }
    let mut exceptions = Vec::new();
    if !best.fit.misfits.is_empty() {
        exceptions.push(format!(
            "what it says of {} and of the same items elsewhere: that does not fit the state",
            listed(&best.fit.misfits)
        ));
    }
    let mut doubts = Vec::from_iter(doubts);
    doubts.sort_unstable();
    let mut by_reason = IndexMap::<_, Vec<_>>::new();
    for (block, reason) in doubts {
        by_reason.entry(reason).or_default().push(block);
    }
    let doubted = by_reason.into_iter();
    exceptions.extend(
        doubted.map(|(reason, blocks)| format!("its items for {}: {reason}", listed(blocks))),
    );

    let read = format!("read the old code from {}", listed(sources));
    if exceptions.is_empty() {
        return Diagnostic::new(Code::OldCodeUsed, read);
    }
    Diagnostic::new(Code::OldCodeUsed, format!("{read}, but not {}", exceptions.join("; nor ")))
        .help("--base names the code that was last applied")
}
