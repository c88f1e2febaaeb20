//! What `mv` is asked for, and the blocks or keys that a pattern comes to.

use indexmap::IndexSet;

use super::literals::{KeySource, sources};
use crate::address::{Key, Path, Rewrite};
use crate::diagnostic::{Diagnostic, Reason};
use crate::error::{Error, Result};
use crate::refactor::Refusal;
use crate::refactor::pattern::{BlockPattern, editable_blocks};
use crate::semantic::Config;

/// Two addresses, in which each `*` stands for the same part of a name or key.
#[derive(Debug)]
pub(crate) struct Request {
    from: BlockPattern,
    to: BlockPattern,
}

impl Request {
    pub(crate) fn new(from: &str, to: &str) -> Result<Self> {
        let request = Self { from: from.parse()?, to: to.parse()? };
        if request.exact().is_none() && request.from.stars() != request.to.stars() {
            return Err(Error::new("FROM and TO differ in their number of *")
                .next("write one in each, in quotes: 'aws_instance.old_*' 'aws_instance.new_*'"));
        }
        Ok(request)
    }

    pub(super) fn may_cross_a_call(&self) -> bool {
        match self.exact() {
            Some((from, to)) => from[..from.len() - 1] != to[..to.len() - 1],
            None => [&self.from, &self.to].iter().any(|end| end.as_str().starts_with("module.")),
        }
    }

    fn exact(&self) -> Option<(Path, Path)> {
        self.from.exact().zip(self.to.exact())
    }

    /// In the order of the files. Never empty.
    pub(super) fn pairs(&self, config: &Config) -> Result<Vec<(Path, Path)>, Refusal> {
        let rewrite = Rewrite::new(self.from.as_str(), self.to.as_str());
        let matches = if rewrite.is_some() { self.matches(config) } else { Vec::new() };
        // A key can really hold a `*`, as a wildcard domain does.
        if let Some(pair) = self.exact().filter(|(at, _)| rewrite.is_none() || matches.contains(at))
        {
            return Ok(vec![pair]);
        }
        let pairs = matches.into_iter().filter_map(|from| {
            let to = rewrite.as_ref()?.apply(&from.to_string())?;
            Some(to.parse().map(|to| (from.clone(), to)).map_err(|_: Error| {
                let message = format!("{from} would become `{to}`, which is not an address");
                Diagnostic::refusal(Reason::BadRequest, message).help("narrow the pattern")
            }))
        });
        let pairs: Vec<_> = pairs.collect::<Result<_, _>>()?;
        if pairs.is_empty() { Err(self.from.matches_nothing()) } else { Ok(pairs) }
    }

    /// Blocks of the local modules, or their literal keys if the pattern has a key.
    fn matches(&self, config: &Config) -> Vec<Path> {
        let mut found = editable_blocks(config);
        if self.from.as_str().ends_with(']') {
            let instances = |block: Path| {
                keys(config, &block).into_iter().map(move |key| block.with_key(Some(key)))
            };
            found = found.into_iter().flat_map(instances).collect();
        }
        found.retain(|path| self.from.matches(path));
        found
    }
}

fn keys(config: &Config, block: &Path) -> IndexSet<Key> {
    let module = config.descend(&block[..block.len() - 1]).map(|own| &own.module);
    let for_each = config.declaration(block).and_then(|own| own.body.attribute("for_each"));
    let all = module.zip(for_each).map(|(module, (file, own))| sources(module, file, &own.value));
    all.iter().flatten().filter_map(KeySource::key).collect()
}
