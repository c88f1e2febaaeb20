//! What a plan does with one object.

use foldhash::HashMap;

use crate::address::Address;
use crate::json::{Document, Node, Span};

/// The type in the address of an output.
pub(super) const OUTPUT: &str = "output";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Keep,
    Create,
    Update,
    Replace,
    Delete,
    /// Dropped from the state, whether or not a new object takes its place.
    Forget,
    /// What data sources and ephemeral resources do.
    Read,
    /// From a newer engine, and so never safe.
    Unknown,
}

impl Action {
    /// Whether the state no longer holds the object afterwards.
    pub(crate) fn loses_object(self) -> bool {
        matches!(self, Self::Delete | Self::Replace | Self::Forget)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Change {
    pub address: Address,
    /// Where the state has it, if a block or an implied move brings it here.
    pub previous: Option<Address>,
    pub action: Action,
    pub deposed: bool,
    pub tainted: bool,
    /// Being imported, so not in the state yet.
    pub importing: bool,
    pub(super) values: Values,
}

/// The parts of an entry that stay JSON.
#[derive(Debug, Clone)]
pub(super) struct Values {
    pub document: Document,
    pub before: Span,
    pub after: Span,
    pub after_unknown: Span,
    pub before_sensitive: Span,
    pub after_sensitive: Span,
    pub replace_paths: Span,
    pub depends_on: Span,
}

impl Change {
    pub(crate) fn before(&self) -> Node<'_> {
        self.values.document.node(self.values.before)
    }

    pub(crate) fn after(&self) -> Node<'_> {
        self.values.document.node(self.values.after)
    }

    pub(crate) fn after_unknown(&self) -> Node<'_> {
        self.values.document.node(self.values.after_unknown)
    }

    pub(crate) fn before_sensitive(&self) -> Node<'_> {
        self.values.document.node(self.values.before_sensitive)
    }

    pub(crate) fn after_sensitive(&self) -> Node<'_> {
        self.values.document.node(self.values.after_sensitive)
    }

    /// The resources that it depended on when it was last applied.
    pub(crate) fn depends_on(&self) -> Node<'_> {
        self.values.document.node(self.values.depends_on)
    }

    /// The object's address in the state.
    pub(crate) fn origin(&self) -> &Address {
        self.previous.as_ref().unwrap_or(&self.address)
    }

    pub(crate) fn is_output(&self) -> bool {
        self.address.type_name() == OUTPUT
    }

    pub(crate) fn is_live(&self) -> bool {
        !self.deposed && self.address.is_managed()
    }

    /// Whether the state holds an object for this entry.
    pub(crate) fn exists(&self) -> bool {
        self.action != Action::Create && !self.importing
    }

    /// Whether the configuration declares the address.
    pub(crate) fn is_declared(&self) -> bool {
        !matches!(self.action, Action::Delete | Action::Forget)
    }

    /// The top-level attributes whose change forces a replacement.
    pub(crate) fn replaced_by(&self) -> Vec<String> {
        let paths = self.values.document.node(self.values.replace_paths).items();
        let first = |path: Node<'_>| Some(path.items().first()?.scalar()?.into_owned());
        let mut attributes: Vec<String> = paths.into_iter().filter_map(first).collect();
        attributes.dedup();
        attributes
    }

    /// The top-level attributes that get another value, as far as the plan knows values.
    pub(crate) fn edited(&self) -> Vec<String> {
        let before: HashMap<_, _> = self.before().members().into_iter().collect();
        let mut edited = Vec::new();
        self.after().each_member(|name, after| {
            if !after.same_as(before.get(&name).copied().unwrap_or(Node::NULL)) {
                edited.push(name.into_owned());
            }
        });
        edited
    }
}
