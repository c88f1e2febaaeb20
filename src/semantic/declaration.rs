//! Blocks that can have instances, and what their meta-arguments say.

use std::sync::Arc;

use crate::address::{Key, Kind, Name};
use crate::syntax::expr::{Expr, Form};
use crate::syntax::{Block, File};

/// The name that a `resource`, `data`, `ephemeral` or `module` block declares.
pub(crate) fn name_of(block: &Block) -> Option<Arc<Name>> {
    match (block.keyword.as_str(), &block.labels[..]) {
        ("resource", [type_name, label]) => Some(Name::new(Kind::Managed, type_name, label)),
        ("data", [type_name, label]) => Some(Name::new(Kind::Data, type_name, label)),
        ("ephemeral", [type_name, label]) => Some(Name::new(Kind::Ephemeral, type_name, label)),
        ("module", [label]) => Some(Name::module(label)),
        _ => None,
    }
}

/// A block that can have instances.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Declaration<'m> {
    pub name: &'m Arc<Name>,
    pub file: &'m File,
    pub block: &'m Block,
}

impl<'m> Declaration<'m> {
    pub(crate) fn count(self) -> Option<&'m Expr> {
        self.block.body.value("count")
    }

    pub(crate) fn for_each(self) -> Option<&'m Expr> {
        self.block.body.value("for_each")
    }

    pub(crate) fn repetition(self) -> Option<&'m Expr> {
        self.count().or(self.for_each())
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
        let body = &self.block.body;
        body.attribute(attribute).is_some()
            || body.blocks.iter().any(|block| block.fills() == attribute)
    }

    fn lifecycle(self, setting: &str) -> Option<&'m Expr> {
        self.block.body.blocks("lifecycle").find_map(|block| block.body.value(setting))
    }

    pub(crate) fn prevents_destroy(self) -> bool {
        self.lifecycle("prevent_destroy").is_some_and(|on| !matches!(on.form, Form::Bool(false)))
    }

    /// Whether `ignore_changes` covers a top-level attribute, or a part of it.
    pub(crate) fn ignores_changes_to(self, attribute: &str) -> bool {
        let names = |expr: &Expr| {
            let first_word = expr.as_text().and_then(|text| text.split(['.', '[']).next());
            expr.root().or(first_word).is_some_and(|name| name == attribute || name == "all")
        };
        self.lifecycle("ignore_changes")
            .is_some_and(|list| names(list) || list.children().into_iter().any(names))
    }

    /// The folder of a module call, if it is in the same repository.
    pub(crate) fn local_source(self) -> Option<&'m str> {
        let source = self.block.body.value("source")?.as_text()?;
        let is_local = ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start));
        (self.name.kind == Kind::Module && is_local).then_some(source)
    }
}
