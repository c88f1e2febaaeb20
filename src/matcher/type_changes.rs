//! Which resource types an object may move between.

use foldhash::{HashMap, HashSet};

/// For each deleted type that may turn into a created one, that type.
///
/// Only the provider knows which changes it supports, so apart from the built-in one they are
/// tried only where a proof will ask it, and only between types whose names differ by one word.
pub(super) fn successors<'t>(
    deleted: &HashSet<&'t str>,
    created: &HashSet<&'t str>,
    will_prove: bool,
) -> HashMap<&'t str, &'t str> {
    let lacks_one_word = |short: &str, long: &str| {
        let words: Vec<_> = long.split('_').collect();
        (1..words.len()).any(|at| [&words[..at], &words[at + 1..]].concat().join("_") == short)
    };
    let successor = |old: &'t str| {
        if old == "null_resource" && created.contains("terraform_data") {
            return Some((old, "terraform_data"));
        }
        let mut related = created
            .difference(deleted)
            .filter(|new| lacks_one_word(old, new) || lacks_one_word(new, old));
        let only = related.next().filter(|_| related.next().is_none())?;
        (will_prove && !created.contains(old)).then_some((old, *only))
    };
    deleted.iter().copied().filter_map(successor).collect()
}
