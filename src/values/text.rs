//! What can be told from the text of one value.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::net::IpAddr;

use sha2::Digest;

use super::conventions::{LONG_FORMS, LONGEST_NAME, LONGEST_UNIT, SIZE_WORDS};

/// A text that compares as providers leave it: whatever its case, padding or trailing dot.
#[derive(Debug, Clone)]
pub(crate) struct FoldedText<'a>(pub Cow<'a, str>);

impl FoldedText<'_> {
    fn trimmed(&self) -> &str {
        let text = self.0.trim_ascii();
        text.strip_suffix('.').unwrap_or(text)
    }
}

impl PartialEq for FoldedText<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0.as_ref(), other.0.as_ref())
            || self.trimmed().eq_ignore_ascii_case(other.trimmed())
    }
}

impl Eq for FoldedText<'_> {}

impl Hash for FoldedText<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // The bit that tells cases apart. Setting it in other bytes too does no harm to a hash.
        const LOWER_CASE: u64 = u64::from_le_bytes([0x20; 8]);
        let (words, tail) = self.trimmed().as_bytes().as_chunks();
        for word in words {
            state.write_u64(u64::from_le_bytes(*word) | LOWER_CASE);
        }
        state
            .write_u64(tail.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)) | LOWER_CASE);
    }
}

/// Whether `word` stands in the text with no letter or digit next to it.
pub(crate) fn has_word(text: &str, word: &str) -> bool {
    !word.is_empty()
        && word.len() <= text.len()
        && (text == word
            || text.match_indices(word).any(|(at, _)| stands_apart(text, at, at + word.len())))
}

pub(crate) fn stands_apart(text: &str, start: usize, end: usize) -> bool {
    let is_word = |at: Option<usize>| {
        at.and_then(|at| text.as_bytes().get(at)).is_some_and(u8::is_ascii_alphanumeric)
    };
    !is_word(start.checked_sub(1)) && !is_word(Some(end))
}

/// Whether a text holds an index. It may be counted from one, or padded.
pub(crate) fn has_index(text: &str, index: u64) -> bool {
    text.split(|c: char| !c.is_ascii_digit())
        .filter_map(|digits| digits.parse::<u64>().ok())
        .any(|number| matches!(number.checked_sub(index), Some(0 | 1)))
}

/// Every run of whole words in a name: `a`, `a-b` and `b` in `a-b`.
pub(crate) fn phrases(name: &str) -> impl Iterator<Item = &str> {
    let name = if name.len() > LONGEST_NAME { "" } else { name };
    let gaps = move || name.match_indices(|c: char| !c.is_alphanumeric());
    let starts = std::iter::once(0).chain(gaps().map(|(at, gap)| at + gap.len()));
    starts.flat_map(move |start| {
        let ends = gaps().map(|(at, _)| at).chain([name.len()]);
        ends.filter(move |&end| end > start).map(move |end| &name[start..end])
    })
}

/// Whether a text is one IP address or range, other than "anywhere".
pub(crate) fn is_network(text: &str) -> bool {
    let host = text.split_once('/').map_or(text, |(host, _)| host);
    text.starts_with(|c: char| c.is_ascii_hexdigit())
        && host.parse().is_ok_and(|host: IpAddr| !host.is_unspecified())
}

/// Whether a text reads as an amount or a switch: `8`, `100GiB`, `large`, `true`.
pub(crate) fn is_amount(text: &str) -> bool {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_quantity = unit.len() < text.len()
        && unit.len() <= LONGEST_UNIT
        && unit.bytes().all(|byte| byte.is_ascii_alphabetic());
    is_quantity || matches!(text, "true" | "false") || SIZE_WORDS.contains(&text)
}

/// Whether `later` is a higher version of the same thing: `app:1.10` after `app:1.9`, `v3` after `v2`,
/// or `15` after `14`. Other numbers, as in `web-2`, are parts of names.
pub(crate) fn is_later_version(earlier: &str, later: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let words = |text: &str| text.replace(is_digit, "");
    let numbers = |text: &str| -> Vec<u64> {
        text.split(|c| !is_digit(c)).filter_map(|digits| digits.parse().ok()).collect()
    };
    let is_version = |word: &str| {
        let digits = word.strip_prefix('v').unwrap_or(word);
        let parts = digits.split('.').take_while(|part| part.starts_with(is_digit)).count();
        (2..=3).contains(&parts) || (parts == 1 && digits != word)
    };
    if let (Ok(earlier), Ok(later)) = (earlier.parse::<u64>(), later.parse::<u64>()) {
        return later.checked_sub(earlier) == Some(1);
    }
    earlier.split(|c: char| !c.is_alphanumeric() && c != '.').any(is_version)
        && words(earlier) == words(later)
        && numbers(earlier) < numbers(later)
}

/// The names that a self link, an ARN or a path may be the long form of, shortest first.
pub(crate) fn short_forms(text: &str) -> impl Iterator<Item = &str> {
    let is_long = text.contains("://")
        || LONG_FORMS.iter().any(|start| text.starts_with(start))
        || (text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.get(1..2) == Some("/"));
    let cuts = is_long.then(|| text.rmatch_indices('/')).into_iter().flatten();
    cuts.map(|(at, _)| &text[at + 1..])
}

/// Whether a text has the form of [`hashes`]. Providers store some long values so, such as `user_data`.
pub(crate) fn is_hash(text: &str) -> bool {
    matches!(text.len(), 32 | 40 | 64 | 128) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// What providers and configurations usually make of a text that they do not keep.
pub(crate) fn hashes(text: &str) -> [String; 4] {
    [
        hex::encode(md5::Md5::digest(text)),
        hex::encode(sha1::Sha1::digest(text)),
        hex::encode(sha2::Sha256::digest(text)),
        hex::encode(sha2::Sha512::digest(text)),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_stand_apart() {
        assert!(has_word("app-db.example", "db") && !has_word("mydb", "db"));
        assert_eq!(phrases("a-b").collect::<Vec<_>>(), ["a", "a-b", "b"]);
        assert!(has_index("web-01", 0) && has_index("web-0", 0) && !has_index("web-2", 0));
    }

    #[test]
    fn only_versions_rise() {
        for (earlier, later) in
            [("1.9", "1.10"), ("app:v2", "app:v3"), ("14", "15"), ("os-22.04", "os-24.04")]
        {
            assert!(
                is_later_version(earlier, later) && !is_later_version(later, earlier),
                "{later}"
            );
        }
        for (earlier, later) in
            [("web-1", "web-2"), ("80", "443"), ("10.0.1.0/24", "10.0.2.0/24"), ("a:1.1", "b:1.2")]
        {
            assert!(!is_later_version(earlier, later), "{later}");
        }
    }

    #[test]
    fn amounts_are_no_addresses() {
        assert!(["8", "0.5", "100GiB", "large"].into_iter().all(is_amount));
        assert!(!["10.0.0.0/24", "web", "1password"].into_iter().any(is_amount));
        assert!(is_network("10.0.1.0/24") && !is_network("0.0.0.0/0"));
    }
}
