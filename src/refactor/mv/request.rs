//! What `mv` is asked for, and the blocks or keys that a pattern comes to.

use super::literals::{Source, sources};
use crate::address::{Key, Path, Rewrite, Step};
use crate::error::{Error, Result};
use crate::refactor::{Refusal, target};
use crate::semantic::{Config, Declaration, Module};

/// Two addresses, in which each `*` stands for the same part of a name or key.
#[derive(Debug)]
pub(crate) struct Request {
    from: String,
    to: String,
}

impl Request {
    pub(crate) fn new(from: &str, to: &str) -> Result<Self> {
        let request = Self { from: from.trim().into(), to: to.trim().into() };
        for text in [from, to] {
            let example = text.parse::<Path>().or_else(|error| {
                // Stars apart, a pattern is an address.
                text.replace('*', "a").parse().map_err(|_| error)
            });
            example?;
        }
        if request.exact().is_none() && !request.has_as_many_stars() {
            return Err(Error::new("FROM and TO differ in their number of *")
                .next("write one in each, in quotes: 'aws_instance.old_*' 'aws_instance.new_*'"));
        }
        Ok(request)
    }

    fn exact(&self) -> Option<(Path, Path)> {
        self.from.parse().ok().zip(self.to.parse().ok())
    }

    fn has_as_many_stars(&self) -> bool {
        self.from.matches('*').count() == self.to.matches('*').count()
    }

    /// In the order of the files. Never empty.
    pub(super) fn pairs(&self, config: &Config) -> Result<Vec<(Path, Path)>, Refusal> {
        let is_pattern = self.from.contains('*') && self.has_as_many_stars();
        let candidates = if is_pattern { self.candidates(config) } else { Vec::new() };
        // A key can really hold a `*`, as a wildcard domain does.
        if let Some(pair) = self.exact().filter(|(at, _)| !is_pattern || candidates.contains(at)) {
            return Ok(vec![pair]);
        }
        let pairs = candidates.into_iter().filter_map(|from| {
            let to = self.rename(&from.to_string())?;
            Some(to.parse().map(|to| (from.clone(), to)).map_err(|_: Error| {
                Refusal::reason(format!("{from} would become `{to}`, which is not an address"))
            }))
        });
        let pairs: Vec<_> = pairs.collect::<Result<_, _>>()?;
        if pairs.is_empty() {
            let reason = Refusal::reason(format!("nothing in your code matches {}", self.from));
            return Err(reason.help("a * stands for part of one name or key, never a dot").into());
        }
        Ok(pairs)
    }

    /// The blocks of the local modules, or their literal keys if the pattern has a key.
    fn candidates(&self, config: &Config) -> Vec<Path> {
        let mut found = Vec::new();
        let modules = config.modules().into_iter();
        for (calls, module) in modules.filter(|(calls, _)| target::module(config, calls).is_ok()) {
            for block in module.declarations() {
                let keys = if self.from.ends_with(']') { keys(module, block) } else { vec![None] };
                let step = |key| Step { name: block.name.clone(), key };
                found.extend(keys.into_iter().map(|key| Path::join(&calls, &[step(key)])));
            }
        }
        found
    }

    fn rename(&self, address: &str) -> Option<String> {
        let dots = |text: &str| text.split('[').next().map(|names| names.matches('.').count());
        Rewrite::new(&self.from, &self.to)?
            .apply(address)
            .filter(|_| dots(address) == dots(&self.from))
    }
}

fn keys<'m>(module: &'m Module, block: Declaration<'m>) -> Vec<Option<Key>> {
    let Some((file, for_each)) = block.body.attribute("for_each") else { return Vec::new() };
    let sources = sources(module, file, &for_each.value);
    let keys: indexmap::IndexSet<_> = sources.iter().filter_map(Source::key).collect();
    keys.into_iter().map(Some).collect()
}
