//! Blocks that can have instances, and what their meta-arguments say.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::{Merged, Usage, usages_in};
use crate::address::{Key, Kind, Name};
use crate::diagnostic::Location;
use crate::syntax::expr::Expr;
use crate::syntax::{Block, File};

/// The name that a `resource`, `data`, `ephemeral`, `action` or `module` block declares.
pub(crate) fn name_of(block: &Block) -> Option<Arc<Name>> {
    match (block.keyword.as_str(), &block.labels[..]) {
        ("resource", [type_name, label]) => Some(Name::new(Kind::Managed, type_name, label)),
        ("data", [type_name, label]) => Some(Name::new(Kind::Data, type_name, label)),
        ("ephemeral", [type_name, label]) => Some(Name::new(Kind::Ephemeral, type_name, label)),
        ("action", [type_name, label]) => Some(Name::new(Kind::Action, type_name, label)),
        ("module", [label]) => Some(Name::module(label)),
        _ => None,
    }
}

/// The folder of a local `source`.
pub(crate) fn source_dir(caller: &Path, source: &str) -> PathBuf {
    normalised(&caller.join(source.replace('\\', "/")))
}

/// Resolves `.` and `..` by spelling alone, as the engine does.
pub(crate) fn normalised(path: &Path) -> PathBuf {
    let mut dir = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if dir.file_name().is_some() => drop(dir.pop()),
            other => dir.push(other),
        }
    }
    dir
}

/// A block that can have instances.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Declaration<'m> {
    pub name: &'m Arc<Name>,
    /// Where it is declared. An attribute that an override sets stands elsewhere.
    pub file: &'m File,
    /// As it is written there. `body` is what the engine reads.
    pub block: &'m Block,
    pub body: Merged<'m>,
}

impl<'m> Declaration<'m> {
    pub(super) fn new(name: &'m Arc<Name>, body: Merged<'m>) -> Self {
        let (file, block) = body.base();
        Self { name, file, block, body }
    }

    pub(crate) fn count(self) -> Option<&'m Expr> {
        self.body.value("count")
    }

    pub(crate) fn for_each(self) -> Option<&'m Expr> {
        self.body.value("for_each")
    }

    /// OpenTofu's `lifecycle { enabled }`. While it is false, the block has no instance and is null.
    pub(crate) fn enabled(self) -> Option<&'m Expr> {
        self.body.lifecycle("enabled")
    }

    pub(crate) fn repetition(self) -> Option<&'m Expr> {
        self.repetition_in_file().map(|(_, value)| value)
    }

    pub(crate) fn repetition_in_file(self) -> Option<(&'m File, &'m Expr)> {
        let (file, attribute) = self.body.attribute("count").or(self.body.attribute("for_each"))?;
        Some((file, &attribute.value))
    }

    /// Where its `count` or `for_each` stands, or else its header.
    pub(crate) fn locate_repetition(self) -> Location {
        match self.repetition_in_file() {
            Some((file, value)) => file.locate(value.span.clone()),
            None => self.file.locate(self.block.span.clone()),
        }
    }

    /// Whether its instances have this kind of key.
    pub(crate) fn accepts(self, key: Option<&Key>) -> bool {
        match key {
            None => self.repetition().is_none(),
            Some(Key::Index(_)) => self.count().is_some(),
            Some(Key::Name(_)) => self.for_each().is_some(),
        }
    }

    /// Whether a name inside a block is for the provider or module, and not for the engine.
    pub(crate) fn is_argument(name: &str) -> bool {
        const META: [&str; 8] = [
            "count",
            "for_each",
            "depends_on",
            "provider",
            "providers",
            "lifecycle",
            "provisioner",
            "connection",
        ];
        !META.contains(&name)
    }

    /// Whether the block sets an attribute, as opposed to leaving it to the provider.
    pub(crate) fn sets(self, attribute: &str) -> bool {
        self.body.attribute(attribute).is_some()
            || self.body.nested().any(|(_, block)| block.fills() == attribute)
    }

    /// What it refers to, in its own block and in its overrides.
    pub(crate) fn usages(self) -> Vec<Usage<'m>> {
        self.body.layers().flat_map(|(file, block)| usages_in(file, block)).collect()
    }

    pub(crate) fn uses_count_index(self) -> bool {
        self.usages().iter().any(Usage::is_count_index)
    }

    pub(crate) fn prevents_destroy(self) -> bool {
        self.body.is_on_in_lifecycle("prevent_destroy")
    }

    /// Whether `ignore_changes` covers a top-level attribute, or a part of it.
    pub(crate) fn ignores_changes_to(self, attribute: &str) -> bool {
        let is = |expr: &Expr, wanted: &str| {
            let first_word = expr.as_text().and_then(|text| text.split(['.', '[']).next());
            expr.root().or(first_word) == Some(wanted)
        };
        // No override takes `all` back.
        let mut settings = self.body.nested().filter(|(_, block)| block.keyword == "lifecycle");
        settings.any(|(_, block)| block.body.value("ignore_changes").is_some_and(|v| is(v, "all")))
            || self
                .body
                .lifecycle("ignore_changes")
                .is_some_and(|list| list.children().into_iter().any(|item| is(item, attribute)))
    }

    /// The `source` and `version` of a module call.
    pub(crate) fn origin(self) -> [Option<&'m str>; 2] {
        ["source", "version"].map(|name| self.body.value(name)?.as_text())
    }

    /// The folder of a module call, if it is in the same repository.
    pub(crate) fn local_source(self) -> Option<&'m str> {
        let source = self.body.value("source")?.as_text()?;
        let is_local = ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start));
        (self.name.kind == Kind::Module && is_local).then_some(source)
    }
}
