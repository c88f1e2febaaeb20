//! Finds many known strings, such as ids, in a text: whole, inside a longer string, or hashed.

use std::cell::OnceCell;
use std::ops::Range;

use foldhash::HashMap;
use indexmap::IndexMap;
use smallvec::SmallVec;

use super::conventions::{SHORTEST_DISTINCTIVE, SHORTEST_PART};
use super::text::{FoldedText, hashes, is_hash, stands_apart};

/// Longer needles are found only whole.
const LONGEST_INSIDE: usize = u128::BITS as usize - 1;

/// Nearly every needle has a single owner.
type Owners<T> = SmallVec<[T; 1]>;

/// Case does not matter, since some clouds change the case of ids.
pub(crate) struct Needles<'a, T> {
    owners: IndexMap<FoldedText<'a>, Owners<T>, foldhash::fast::RandomState>,
    /// For the last bytes of needles, one bit for each length of needle that ends in them.
    lengths: HashMap<[u8; SHORTEST_PART], u128>,
    /// From each hash of a needle to its position.
    hashed: OnceCell<HashMap<String, usize>>,
}

impl<'a, T> FromIterator<(FoldedText<'a>, T)> for Needles<'a, T> {
    fn from_iter<I: IntoIterator<Item = (FoldedText<'a>, T)>>(needles: I) -> Self {
        let needles = needles.into_iter();
        let mut owners = IndexMap::<_, Owners<T>, _>::default();
        owners.reserve(needles.size_hint().0);
        let mut lengths = HashMap::<_, u128>::default();
        for (needle, owner) in needles {
            let bytes = needle.0.as_bytes();
            if let Some(tail) = bytes.last_chunk().filter(|_| bytes.len() <= LONGEST_INSIDE) {
                *lengths.entry(lower(*tail)).or_default() |= 1 << bytes.len();
            }
            owners.entry(needle).or_default().push(owner);
        }
        Self { owners, lengths, hashed: OnceCell::new() }
    }
}

fn lower(tail: [u8; SHORTEST_PART]) -> [u8; SHORTEST_PART] {
    tail.map(|byte| byte.to_ascii_lowercase())
}

impl<T: Copy> Needles<'_, T> {
    /// The `wanted` owners of the text itself, or else of the longest needles inside it, each with
    /// where it stands, in the order of the text.
    pub(crate) fn locate(
        &self,
        text: &str,
        wanted: impl Fn(T) -> bool,
    ) -> Vec<(Range<usize>, Vec<T>)> {
        let owners = |span: Range<usize>| {
            let position = self.owners.get_index_of(&FoldedText(text.get(span.clone())?.into()))?;
            let found: Vec<T> =
                self.owners[position].iter().copied().filter(|&o| wanted(o)).collect();
            (!found.is_empty()).then_some((span, found))
        };
        if let Some(whole) = owners(0..text.len()) {
            return vec![whole];
        }
        let mut found: Vec<(Range<usize>, _)> = Vec::new();
        for (end, tail) in (SHORTEST_PART..).zip(text.as_bytes().array_windows()) {
            let Some(&lengths) = self.lengths.get(&lower(*tail)) else { continue };
            let mut fitting = (SHORTEST_PART..=end.min(LONGEST_INSIDE)).rev().filter(|&length| {
                lengths >> length & 1 == 1
                    && (length >= SHORTEST_DISTINCTIVE || stands_apart(text, end - length, end))
            });
            if let Some(longest) = fitting.find_map(|length| owners(end - length..end)) {
                while found.pop_if(|(earlier, _)| earlier.start >= longest.0.start).is_some() {}
                if found.last().is_none_or(|(earlier, _)| earlier.end <= longest.0.start) {
                    found.push(longest);
                }
            }
        }
        found
    }

    /// The owners of the needle that the text is a hash of.
    pub(crate) fn hashed_as(&self, text: &str) -> &[T] {
        let all = || {
            let needles = self.owners.keys().enumerate();
            needles.flat_map(|(at, needle)| hashes(&needle.0).map(|hash| (hash, at))).collect()
        };
        let position = is_hash(text).then(|| self.hashed.get_or_init(all).get(text)).flatten();
        position.map_or(&[], |&at| &self.owners[at])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needles() -> Needles<'static, u8> {
        let all = [("app-100", 1), ("app-1000", 2), ("beef", 3)];
        all.into_iter().map(|(text, owner)| (FoldedText(text.into()), owner)).collect()
    }

    #[test]
    fn the_longest_needle_wins_and_short_ones_must_stand_apart() {
        let locate = |text| needles().locate(text, |_| true);
        assert_eq!(locate("arn:APP-1000/x"), [(4..12, vec![2])]);
        assert_eq!(locate("app-100,beef"), [(0..7, vec![1]), (8..12, vec![3])]);
        assert!(locate("beefy").is_empty());
    }

    #[test]
    fn a_hash_leads_to_its_needle() {
        for hash in hashes("beef") {
            assert_eq!(needles().hashed_as(&hash), [3]);
        }
    }
}
