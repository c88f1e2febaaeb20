//! Names that a person would choose for new variables, outputs, locals and blocks.

use foldhash::HashSet;

use crate::address::{Kind, Name};

/// A `module` block has its own use for these.
pub(crate) const NOT_FOR_VARIABLES: [&str; 9] = [
    "source",
    "version",
    "providers",
    "provider",
    "count",
    "for_each",
    "lifecycle",
    "depends_on",
    "locals",
];

/// The names that are in use in one namespace.
pub(crate) struct Names(HashSet<String>);

impl Names {
    pub(crate) fn new<'n>(taken: impl IntoIterator<Item = &'n str>) -> Self {
        Self(taken.into_iter().map(str::to_owned).collect())
    }

    pub(crate) fn of_variables<'n>(taken: impl IntoIterator<Item = &'n str>) -> Self {
        Self::new(taken.into_iter().chain(NOT_FOR_VARIABLES))
    }

    /// Takes the first wish that is free, or else the last with a number.
    pub(crate) fn take(&mut self, wishes: &[String]) -> String {
        let last = wishes.last().map_or("value", String::as_str);
        let numbered = (2..=self.0.len() + 2).map(|number| format!("{last}_{number}"));
        let free = wishes.iter().cloned().chain(numbered).find(|name| !self.0.contains(name));
        let name = free.unwrap_or_default();
        self.0.insert(name.clone());
        name
    }
}

/// Whether a label says only that there is no other block of its type.
pub(crate) fn is_generic(label: &str) -> bool {
    matches!(label, "this" | "main" | "default" | "current" | "selected")
}

/// What a block is: `vpc` for `aws_vpc.main`, and `private_subnet` for `aws_subnet.private`.
pub(crate) fn noun(name: &Name) -> String {
    let kind = match name.type_name.split_once('_') {
        _ if name.kind == Kind::Module => "",
        Some(("terraform", "data") | ("null", "resource")) => "",
        Some((_, kind)) => kind,
        None => &name.type_name,
    };
    // `cloudwatch_log_group` is a `log_group` to those who use it, and a label of several words
    // needs no more than `group`.
    let kept = if words(&name.label).count() > 1 { 1 } else { 2 };
    let all: Vec<_> = words(kind).collect();
    let short = &all[all.len().saturating_sub(kept)..];
    let is_said = |word: &str| {
        short.last() == Some(&word) || (kept == 1 && all.contains(&word) && word.len() > 3)
    };
    if kind.is_empty() || words(&name.label).any(is_said) {
        joined(&name.label, "")
    } else if is_generic(&name.label) {
        short.join("_")
    } else {
        joined(&name.label, &short.join("_"))
    }
}

/// Two names as one, without saying twice the words in which they overlap.
pub(crate) fn joined(first: &str, second: &str) -> String {
    let (first, second): (Vec<_>, Vec<_>) = (words(first).collect(), words(second).collect());
    let overlap = (0..=second.len()).rfind(|&count| first.ends_with(&second[..count]));
    let name = [&first[..], &second[overlap.unwrap_or(0)..]].concat().join("_");
    if name.starts_with(char::is_alphabetic) { name } else { format!("_{name}") }
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(['_', '-']).filter(|word| !word.is_empty())
}

pub(crate) fn plural(name: &str) -> String {
    match name.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if name.ends_with("ss") || name.ends_with('x') => format!("{name}es"),
        _ if name.ends_with('s') => name.to_owned(),
        _ => format!("{name}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_says_what_the_block_is_once() {
        for (type_name, label, attribute, wanted) in [
            ("aws_vpc", "this", "id", "vpc_id"),
            ("aws_subnet", "private", "id", "private_subnet_id"),
            ("aws_s3_bucket", "log-bucket", "bucket", "log_bucket"),
            ("aws_db_instance", "db", "address", "db_instance_address"),
            ("aws_cloudwatch_log_group", "this", "arn", "log_group_arn"),
            ("aws_iam_policy_document", "assume_role_policy", "json", "assume_role_policy_json"),
            ("aws_iam_policy", "cluster_encryption", "arn", "cluster_encryption_policy_arn"),
            ("terraform_data", "network", "id", "network_id"),
        ] {
            let name = Name::new(Kind::Managed, type_name, label);
            assert_eq!(joined(&noun(&name), attribute), wanted);
        }
    }

    #[test]
    fn no_name_is_given_twice() {
        let mut names = Names::of_variables(["a"]);
        let wishes = ["count", "a", "b"].map(String::from);
        assert_eq!([(); 3].map(|()| names.take(&wishes)), ["b", "b_2", "b_3"]);
    }
}
