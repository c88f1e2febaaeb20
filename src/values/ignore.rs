//! `--ignore` rules, in tfautomv's syntax.

use std::str::FromStr;

use foldhash::HashMap;

use super::{PathId, Paths, Scalar};
use crate::address::Glob;
use crate::error::Error;

/// A difference that does not count when values are compared.
#[derive(Debug, Clone)]
pub(crate) struct IgnoreRule {
    effect: Effect,
    type_name: Glob,
    path: Glob,
    /// Everything inside `path`.
    inside: Glob,
}

#[derive(Debug, Clone)]
enum Effect {
    Everything,
    Whitespace,
    Prefix(String),
}

impl IgnoreRule {
    fn applies_to(&self, type_name: &str, path: &str) -> bool {
        self.type_name.matches(type_name) && (self.path.matches(path) || self.inside.matches(path))
    }

    /// What is left of a value to compare.
    fn apply(&self, text: &str) -> String {
        match &self.effect {
            Effect::Everything => String::new(),
            Effect::Whitespace => text.split_whitespace().collect(),
            Effect::Prefix(prefix) => text.strip_prefix(prefix).unwrap_or(text).to_owned(),
        }
    }
}

impl FromStr for IgnoreRule {
    type Err = Error;

    fn from_str(rule: &str) -> Result<Self, Error> {
        let (effect, type_name, path) = match rule.splitn(4, ':').collect::<Vec<_>>()[..] {
            ["everything", type_name, path] => (Effect::Everything, type_name, path),
            ["whitespace", type_name, path] => (Effect::Whitespace, type_name, path),
            ["prefix", type_name, path, prefix] => (Effect::Prefix(prefix.into()), type_name, path),
            _ => (Effect::Everything, "", ""),
        };
        if type_name.is_empty() || path.is_empty() {
            return Err(Error::new(
                "a rule is everything:TYPE:PATH, whitespace:TYPE:PATH or prefix:TYPE:PATH:PREFIX",
            ));
        }
        // Paths have no list positions here, so a rule for one element covers the whole list.
        let is_position = |part: &&str| *part == "#" || part.bytes().all(|c| c.is_ascii_digit());
        let mut parts: Vec<_> = path.split('.').collect();
        parts.retain(|part| !is_position(part));
        let path = parts.join(".").replace(".*.", "*.");
        Ok(Self {
            effect,
            type_name: Glob::new(type_name),
            inside: Glob::new(&format!("{path}.*")),
            path: Glob::new(&path),
        })
    }
}

/// The rules of a run.
pub(crate) struct IgnoreRules<'a> {
    all: &'a [IgnoreRule],
    /// By type and path.
    applicable: HashMap<(&'a str, PathId), Vec<&'a IgnoreRule>>,
}

impl<'a> IgnoreRules<'a> {
    pub(crate) fn new(all: &'a [IgnoreRule]) -> Self {
        Self { all, applicable: HashMap::default() }
    }

    /// Leaves of an object's scalars what is to be compared.
    pub(crate) fn apply(
        &mut self,
        type_name: &'a str,
        scalars: &mut Vec<Scalar<'_>>,
        paths: &Paths,
    ) {
        if self.all.is_empty() {
            return;
        }
        for scalar in scalars.iter_mut() {
            let rules = self.applicable.entry((type_name, scalar.path)).or_insert_with(|| {
                let path = paths.spell(scalar.path);
                self.all.iter().filter(|rule| rule.applies_to(type_name, &path)).collect()
            });
            for rule in rules {
                scalar.text = rule.apply(&scalar.text).into();
            }
        }
        scalars.retain(|scalar| !scalar.text.is_empty());
    }
}
