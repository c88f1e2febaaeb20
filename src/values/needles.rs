//! Finds many known strings, such as ids, in a text: whole, or inside a longer string.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashMap;

use super::digest;

/// A needle inside a longer string is found by its last bytes, and must be at least this long.
const TAIL: usize = 4;
/// Shorter needles must also stand apart from the letters and digits around them.
const DISTINCTIVE: usize = 6;

/// Built by `collect`. Case does not matter, since some clouds change the case of ids.
pub(crate) struct Needles<T> {
    /// Sorted by digest.
    owners: Vec<(u64, T)>,
    /// For each tail, one bit for each length of needle that ends in it.
    lengths: HashMap<[u8; TAIL], u128>,
}

impl<T> Default for Needles<T> {
    fn default() -> Self {
        Self { owners: Vec::new(), lengths: HashMap::default() }
    }
}

impl<S: AsRef<str>, T: Ord> FromIterator<(S, T)> for Needles<T> {
    fn from_iter<I: IntoIterator<Item = (S, T)>>(needles: I) -> Self {
        let mut set = Self::default();
        for (needle, owner) in needles {
            let needle = folded(needle.as_ref());
            set.owners.push((digest(&*needle), owner));
            if let (Some(tail), ..128) = (needle.last_chunk(), needle.len()) {
                *set.lengths.entry(*tail).or_default() |= 1 << needle.len();
            }
        }
        set.owners.sort_unstable();
        set.owners.dedup();
        set.owners.shrink_to_fit();
        set
    }
}

impl<T> Needles<T> {
    /// Keeps the owners of each needle that `keep` accepts, given all owners of that needle.
    pub(crate) fn prune(&mut self, mut keep: impl FnMut(&[(u64, T)]) -> Vec<bool>) {
        let runs = self.owners.chunk_by(|a, b| a.0 == b.0);
        let mut verdicts = runs.flat_map(&mut keep).collect::<Vec<_>>().into_iter();
        self.owners.retain(|_| verdicts.next().unwrap_or(false));
    }

    fn owners_of(&self, needle: &[u8]) -> impl Iterator<Item = &T> + use<'_, T> {
        let wanted = digest(needle);
        let first = self.owners.partition_point(|(digest, _)| *digest < wanted);
        self.owners[first..].iter().take_while(move |(d, _)| *d == wanted).map(|(_, owner)| owner)
    }

    /// The `wanted` owners of the text itself, or else of the longest needles inside it, each with
    /// where it stands, in the order of the text.
    pub(crate) fn locate(
        &self,
        text: &str,
        wanted: impl Fn(&T) -> bool,
    ) -> Vec<(Range<usize>, &T)> {
        let text = folded(text);
        let owners = |span: Range<usize>| {
            self.owners_of(&text[span.clone()])
                .filter(|owner| wanted(owner))
                .map(move |owner| (span.clone(), owner))
        };
        let whole: Vec<_> = owners(0..text.len()).collect();
        if !whole.is_empty() {
            return whole;
        }
        let mut spans: Vec<Range<usize>> = Vec::new();
        for (start_of_tail, tail) in text.array_windows::<TAIL>().enumerate() {
            let Some(&lengths) = self.lengths.get(tail) else { continue };
            let end = start_of_tail + TAIL;
            let is_apart = |at: Option<usize>| {
                !at.and_then(|at| text.get(at)).is_some_and(u8::is_ascii_alphanumeric)
            };
            let fitting = (TAIL..=end.min(127)).rev().filter(|length| lengths >> length & 1 == 1);
            let longest = fitting.map(|length| end - length..end).find(|span| {
                (span.len() >= DISTINCTIVE
                    || (is_apart(span.start.checked_sub(1)) && is_apart(Some(end))))
                    && owners(span.clone()).next().is_some()
            });
            if let Some(span) = longest {
                while spans.pop_if(|earlier| earlier.start >= span.start).is_some() {}
                spans.push(span);
            }
        }
        spans.into_iter().flat_map(owners).collect()
    }
}

/// The owner of the key that stands in the text as whole words, unless another as long does too.
pub(crate) fn longest_key_in<T: Copy + Ord>(text: &str, keys: &HashMap<&str, T>) -> Option<T> {
    const LONGEST_NAME: usize = 128;
    if text.len() > LONGEST_NAME || keys.is_empty() {
        return None;
    }
    let gaps = || text.match_indices(|c: char| !c.is_alphanumeric());
    let starts = std::iter::once(0).chain(gaps().map(|(at, gap)| at + gap.len()));
    let ends: Vec<usize> = gaps().map(|(at, _)| at).chain([text.len()]).collect();
    let words = starts.flat_map(|start| ends.iter().filter_map(move |&end| text.get(start..end)));
    let mut found: Vec<(usize, T)> =
        words.filter_map(|word| Some((word.len(), *keys.get(word)?))).collect();
    found.sort_unstable();
    found.dedup();
    found
        .pop()
        .filter(|longest| found.last().is_none_or(|next| next.0 < longest.0))
        .map(|(_, owner)| owner)
}

fn folded(text: &str) -> Cow<'_, [u8]> {
    if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        text.as_bytes().to_ascii_lowercase().into()
    } else {
        text.as_bytes().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_needle_wins_and_short_ones_must_stand_apart() {
        let needles: Needles<u8> =
            [("app-100", 1), ("app-1000", 2), ("beef", 3)].into_iter().collect();
        assert_eq!(needles.locate("arn:APP-1000/x", |_| true), [(4..12, &2)]);
        assert_eq!(needles.locate("app-100,beef", |_| true), [(0..7, &1), (8..12, &3)]);
        assert!(needles.locate("beefy", |_| true).is_empty());
    }
}
