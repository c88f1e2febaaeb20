//! Providers turn a name into a self link, an ARN or `b/name`, and sometimes back.

use foldhash::HashMap;

use crate::values::{Leaf, Scalar};

#[derive(Default)]
pub(super) struct LongForms {
    /// From the value of a short form to that of the one new long form that ends in it.
    by_short: HashMap<u64, Option<u64>>,
}

impl LongForms {
    fn short_forms<'s>(scalar: &'s Scalar<'_>) -> impl Iterator<Item = u64> + 's {
        let text = &*scalar.text;
        let is_long = text.contains("://")
            || ["arn:", "projects/", "/subscriptions/"].iter().any(|start| text.starts_with(start))
            || (text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.get(1..2) == Some("/"));
        let cuts = is_long.then(|| text.rmatch_indices('/').take(8)).into_iter().flatten();
        cuts.map(|(at, _)| Leaf::value_of(scalar.path, &text[at + 1..]))
    }

    pub(super) fn note(&mut self, scalar: &Scalar<'_>) {
        for short in Self::short_forms(scalar) {
            let long = Some(Leaf::value_of(scalar.path, &scalar.text));
            let known = self.by_short.entry(short).or_insert(long);
            known.take_if(|known| Some(*known) != long);
        }
    }

    /// Gives an old leaf that no new object has the value of its other form, if one has that.
    pub(super) fn align(
        &self,
        leaves: &mut [Leaf],
        scalars: &[Scalar<'_>],
        is_new: impl Fn(u64) -> bool,
    ) {
        for scalar in scalars.iter().filter(|s| !self.by_short.is_empty() || s.text.contains('/')) {
            let value = Leaf::value_of(scalar.path, &scalar.text);
            let shorter = Self::short_forms(scalar).filter(|&short| is_new(short)).last();
            if let Some(other) =
                shorter.or_else(|| *self.by_short.get(&value)?).filter(|_| !is_new(value))
            {
                leaves
                    .iter_mut()
                    .filter(|leaf| leaf.value == value)
                    .for_each(|leaf| leaf.value = other);
                leaves.sort_unstable_by_key(|leaf| (leaf.path, leaf.value));
            }
        }
    }
}
