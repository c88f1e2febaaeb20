//! How much two addresses resemble each other. It orders guesses, and never makes a pair known.

use std::cmp::Reverse;

use crate::address::Address;
use crate::values::conventions::SHORTEST_PART;

/// More groups than this are not compared each with each.
const MAX_GROUPS: usize = 512;

/// Less is nearer.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct NameDistance {
    /// Two points for each shared word, and one for a word that starts another, as `prod` does.
    shared: Reverse<usize>,
    unshared: usize,
}

impl NameDistance {
    pub(super) fn between(old: &Address, new: &Address) -> Self {
        Self::of_words(&words(old), &words(new))
    }

    fn of_words(old: &[&str], new: &[&str]) -> Self {
        let starts = |a: &str, b: &str| a.len() >= SHORTEST_PART && b.starts_with(a);
        let points = |word: &&str| {
            let is_similar = || new.iter().any(|other| starts(word, other) || starts(other, word));
            if new.contains(word) { 2 } else { usize::from(is_similar()) }
        };
        let unshared = |ours: &[&str], theirs: &[&str]| {
            ours.iter().filter(|word| !theirs.contains(word)).count()
        };
        Self {
            shared: Reverse(old.iter().map(points).sum()),
            unshared: unshared(old, new) + unshared(new, old),
        }
    }
}

/// The words of the labels and string keys.
fn words(address: &Address) -> Vec<&str> {
    let names = address.path().iter().flat_map(|step| {
        [Some(&*step.name.label), step.key.as_ref().and_then(|key| key.as_name())]
    });
    let words = names.flatten().flat_map(|name| name.split(|c: char| !c.is_alphanumeric()));
    words.filter(|word| !word.is_empty()).collect()
}

/// For each old group, the position of the new group that it takes. The nearest couples choose
/// first. A group is one of its addresses and its size, and takes only a group of the same size.
pub(super) fn likeliest_order(
    olds: &[(&Address, usize)],
    news: &[(&Address, usize)],
) -> Option<Vec<usize>> {
    if olds.len() != news.len() || olds.len() > MAX_GROUPS {
        return None;
    }
    let new_words: Vec<_> = news.iter().map(|(address, _)| words(address)).collect();
    let mut couples = Vec::new();
    for (old, &(address, size)) in olds.iter().enumerate() {
        let old_words = words(address);
        let fitting = (0..news.len()).filter(|&new| news[new].1 == size);
        couples.extend(
            fitting.map(|new| (NameDistance::of_words(&old_words, &new_words[new]), old, new)),
        );
    }
    couples.sort_unstable();
    let (mut order, mut is_taken) = (vec![None; olds.len()], vec![false; news.len()]);
    for (_, old, new) in couples {
        if order[old].is_none() && !is_taken[new] {
            (order[old], is_taken[new]) = (Some(new), true);
        }
    }
    order.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kept_name_or_word_beats_the_order_of_the_alphabet() {
        for (olds, news) in [
            (
                ["module.mail.t.db", "module.web.t.db"],
                ["module.frontend.t.this", "module.mail.t.this"],
            ),
            (["module.lab.t.db", "module.prod.t.db"], ["module.prod_x.t.db", "module.x_lab.t.db"]),
            (["t.a[\"dev\"]", "t.a[\"prod\"]"], ["t.b[\"a-production\"]", "t.b[\"z-dev\"]"]),
        ] {
            let [olds, news] =
                [olds, news].map(|all| all.map(|text| text.parse::<Address>().unwrap()));
            let [olds, news] = [&olds, &news].map(|all| all.each_ref().map(|address| (address, 1)));
            assert_eq!(likeliest_order(&olds, &news), Some(vec![1, 0]));
        }
    }
}
