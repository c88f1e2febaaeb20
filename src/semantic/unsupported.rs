//! The parts of the language that the model does not know, since a later engine added them.
//!
//! Any of them may change what a block means, as `type` did for outputs and `enabled` for
//! resources. So the value of such a block is unknown, and a refactoring that depends on it refuses.

use std::fmt;
use std::ops::Range;

use super::{Config, Declaration, Merged, Module, Usage};
use crate::address::Step;
use crate::diagnostic::{Diagnostic, Location, Reason};
use crate::syntax::{Block, File};

#[rustfmt::skip]
const BLOCK_TYPES: [&str; 14] = [
    "terraform", "provider", "variable", "locals", "output", "module", "resource", "data",
    "ephemeral", "action", "moved", "import", "removed", "check",
];

/// The arguments of a module call that are not for its variables.
const CALL_ARGUMENTS: [&str; 6] =
    ["source", "version", "count", "for_each", "providers", "depends_on"];

/// All that may stand in a body, by the keywords that lead to it. `None` where a provider, a
/// module or the user names what does.
#[rustfmt::skip]
fn members(keywords: &[&str]) -> Option<&'static [&'static str]> {
    Some(match keywords {
        ["variable"] => &[
            "type", "default", "description", "sensitive", "nullable", "ephemeral", "validation",
            "deprecated", "const",
        ],
        ["output"] => &[
            "value", "type", "description", "sensitive", "ephemeral", "depends_on", "precondition",
            "deprecated",
        ],
        ["resource" | "data" | "ephemeral", "lifecycle"] | ["check", "data", "lifecycle"] => &[
            "create_before_destroy", "prevent_destroy", "ignore_changes", "replace_triggered_by",
            "precondition", "postcondition", "enabled", "action_trigger",
        ],
        ["resource", "lifecycle", "action_trigger"] => &["events", "actions", "condition"],
        ["module", "lifecycle"] => &["enabled"],
        ["action"] => &["config", "provider", "count", "for_each"],
        ["moved"] => &["from", "to"],
        ["import"] => &["to", "id", "identity", "provider", "for_each"],
        ["removed"] => &["from", "lifecycle", "provisioner", "connection"],
        ["removed", "lifecycle"] => &["destroy"],
        ["check"] => &["data", "assert"],
        _ => return None,
    })
}

/// One argument or block that the model does not know.
#[derive(Debug, Clone)]
pub(crate) struct Unsupported<'m> {
    pub file: &'m File,
    pub span: Range<usize>,
    name: &'m str,
    /// The keyword of the block that it stands in. `None` for a block type.
    within: Option<&'m str>,
}

impl<'m> Unsupported<'m> {
    /// The first in a top-level block, which may be the block's own type.
    pub(crate) fn in_block(file: &'m File, top: &'m Block) -> Option<Self> {
        match &*top.keyword {
            _ if !file.kind.is_planned() => None,
            name if BLOCK_TYPES.contains(&name) => Self::in_body(file, top, &[]),
            name => Some(Self { file, span: top.span.clone(), name, within: None }),
        }
    }

    fn in_body(file: &'m File, block: &'m Block, outer: &[&str]) -> Option<Self> {
        let keywords = [outer, &[&block.keyword]].concat();
        let known = members(&keywords);
        let is_new = |name: &str| known.is_some_and(|known| !known.contains(&name));
        // A call has no nested blocks for the module. `_` escapes the names of meta-arguments.
        let is_new_block = |name: &str| {
            is_new(name)
                || (keywords == ["module"] && name != "lifecycle")
                || (outer.is_empty() && name == "_")
        };
        let found = |name: &'m str, span: &Range<usize>| {
            Some(Self { file, span: span.clone(), name, within: Some(&block.keyword) })
        };
        if known.is_none() && !outer.is_empty() && keywords != ["check", "data"] {
            return None;
        }
        if let Some(new) = block.body.attributes.iter().find(|own| is_new(&own.name)) {
            return found(&new.name, &new.name_span);
        }
        block.body.blocks.iter().find_map(|inner| match &*inner.keyword {
            name if is_new_block(name) => found(name, &inner.span),
            _ => Self::in_body(file, inner, &keywords),
        })
    }

    pub(crate) fn location(&self) -> Location {
        self.file.locate(self.span.clone())
    }

    /// For a refactoring that depends on it. `outcome` is such as "module.db cannot be inlined".
    pub(crate) fn refusal(&self, outcome: &str) -> Diagnostic {
        Diagnostic::refusal(Reason::UnknownSyntax, format!("{outcome}: {self}"))
            .at(self.location())
            .help("try a newer tfmoved, or make the change by hand and run `tfmoved generate`")
    }
}

impl fmt::Display for Unsupported<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name;
        match self.within {
            Some(block) => write!(f, "tfmoved does not know what `{name}` means in `{block}`"),
            None => write!(f, "tfmoved does not know the block type `{name}`"),
        }
    }
}

impl<'m> Merged<'m> {
    pub(crate) fn unsupported(self) -> Option<Unsupported<'m>> {
        self.layers().find_map(|(file, block)| Unsupported::in_block(file, block))
    }
}

impl<'m> Usage<'m> {
    /// In the top-level block that it stands in, where it may then mean something else.
    pub(crate) fn unsupported(&self) -> Option<Unsupported<'m>> {
        Unsupported::in_block(self.file, self.top)
    }
}

impl Module {
    /// The first in each of its blocks.
    pub(crate) fn unsupported(&self) -> impl Iterator<Item = Unsupported<'_>> {
        self.files.iter().flat_map(|file| {
            file.body.blocks.iter().filter_map(move |block| Unsupported::in_block(file, block))
        })
    }
}

impl Config {
    /// In a block of the top module. An argument of a call for which a local module has no
    /// variable is a meta-argument.
    pub(crate) fn unsupported_in<'c>(&self, block: Declaration<'c>) -> Option<Unsupported<'c>> {
        let call = [Step { name: block.name.clone(), key: None }];
        let meta_argument = || {
            let called = &self.descend(&call).filter(|_| block.local_source().is_some())?.module;
            let (file, argument) = block.body.attributes().find(|(_, argument)| {
                !CALL_ARGUMENTS.contains(&&*argument.name)
                    && called.variable(&argument.name).is_none()
            })?;
            let span = argument.name_span.clone();
            Some(Unsupported { file, span, name: &argument.name, within: Some("module") })
        };
        block.body.unsupported().or_else(meta_argument)
    }
}
