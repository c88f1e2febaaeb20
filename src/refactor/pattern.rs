//! An address on the command line, in which a `*` stands for a part of one name or key.

use std::fmt;
use std::str::FromStr;

use super::{Refusal, target};
use crate::address::{Glob, Path, Step};
use crate::diagnostic::{Diagnostic, Reason};
use crate::error::Error;
use crate::semantic::Config;

#[derive(Debug, Clone)]
pub(crate) struct BlockPattern(String);

impl FromStr for BlockPattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // Stars apart, a pattern is an address.
        text.parse::<Path>().or_else(|error| text.replace('*', "a").parse().map_err(|_| error))?;
        Ok(Self(text.trim().to_owned()))
    }
}

impl fmt::Display for BlockPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl BlockPattern {
    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn stars(&self) -> usize {
        self.0.matches('*').count()
    }

    /// The address that it spells, if its stars are all in keys or it has none.
    pub(super) fn exact(&self) -> Option<Path> {
        self.0.parse().ok()
    }

    pub(super) fn matches(&self, path: &Path) -> bool {
        let dots = |text: &str| text.split('[').next().map(|names| names.matches('.').count());
        let address = path.to_string();
        dots(&address) == dots(&self.0) && Glob::new(&self.0).matches(&address)
    }

    /// The blocks that it means, in the order of the files. Never empty.
    pub(super) fn blocks(&self, config: &Config) -> Result<Vec<Path>, Refusal> {
        let mut found = editable_blocks(config);
        found.retain(|path| self.matches(path));
        match self.exact() {
            Some(path) => Ok(vec![path]),
            None if found.is_empty() => Err(self.matches_nothing()),
            None => Ok(found),
        }
    }

    pub(super) fn matches_nothing(&self) -> Refusal {
        let message = format!("nothing in your code matches {self}");
        let help = "a * stands for part of one name or key, never a dot";
        Diagnostic::refusal(Reason::NotFound, message).help(help).into()
    }
}

/// The blocks of the top module and of the local modules under it.
pub(super) fn editable_blocks(config: &Config) -> Vec<Path> {
    let mut found = Vec::new();
    for (calls, module) in config.modules() {
        let blocks = module.declarations().filter(|_| target::module(config, &calls).is_ok());
        found.extend(
            blocks.map(|block| Path::join(&calls, &[Step { name: block.name.clone(), key: None }])),
        );
    }
    found
}
