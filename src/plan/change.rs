//! What a plan does with one object, or with one output.

use crate::address::Address;
use crate::json::{Document, Interner, Node, Scan, ValueId};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Keep,
    Create,
    Update,
    Replace,
    Delete,
    /// Dropped from the state, but left in being.
    Forget,
    /// Dropped from the state, while a new object takes its address.
    ForgetAndCreate,
    /// What data sources and ephemeral resources do.
    Read,
    /// From a newer engine, and so never safe.
    Unknown,
}

impl Action {
    /// Whether the state no longer holds the object afterwards.
    pub(crate) fn loses_object(self) -> bool {
        matches!(self, Self::Delete | Self::Replace | Self::Forget | Self::ForgetAndCreate)
    }
}

/// A value before and after the apply, with the masks that say what is unknown or secret in it.
#[derive(Debug, Clone)]
pub(crate) struct Diff {
    pub(super) document: Document,
    pub(super) before: ValueId,
    pub(super) after: ValueId,
    pub(super) after_unknown: ValueId,
    pub(super) before_sensitive: ValueId,
    pub(super) after_sensitive: ValueId,
    pub(super) replace_paths: ValueId,
    pub(super) before_identity: ValueId,
    pub(super) import: ValueId,
    pub(super) depends_on: ValueId,
}

impl Diff {
    /// With every value `null`.
    pub(super) fn in_document(document: &Document) -> Self {
        Self {
            document: document.clone(),
            before: ValueId::NULL,
            after: ValueId::NULL,
            after_unknown: ValueId::NULL,
            before_sensitive: ValueId::NULL,
            after_sensitive: ValueId::NULL,
            replace_paths: ValueId::NULL,
            before_identity: ValueId::NULL,
            import: ValueId::NULL,
            depends_on: ValueId::NULL,
        }
    }

    pub(crate) fn before(&self) -> Node<'_> {
        self.document.node(self.before)
    }

    pub(crate) fn after(&self) -> Node<'_> {
        self.document.node(self.after)
    }

    pub(crate) fn after_unknown(&self) -> Node<'_> {
        self.document.node(self.after_unknown)
    }

    pub(crate) fn before_sensitive(&self) -> Node<'_> {
        self.document.node(self.before_sensitive)
    }

    pub(crate) fn after_sensitive(&self) -> Node<'_> {
        self.document.node(self.after_sensitive)
    }

    /// Moves its values to another document.
    pub(super) fn copy_to(&mut self, values: &mut Interner) -> Scan<()> {
        let source = std::mem::replace(&mut self.document, values.document().clone());
        for id in [
            &mut self.before,
            &mut self.after,
            &mut self.after_unknown,
            &mut self.before_sensitive,
            &mut self.after_sensitive,
            &mut self.replace_paths,
            &mut self.before_identity,
            &mut self.import,
            &mut self.depends_on,
        ] {
            *id = values.copy(source.node(*id))?;
        }
        Ok(())
    }
}

/// An output of the root module.
#[derive(Debug, Clone)]
pub(crate) struct OutputChange {
    pub name: Box<str>,
    pub action: Action,
    pub(super) diff: Diff,
}

impl super::Plan {
    /// Reads the plan as if the output `new` still had its `old` name.
    pub(crate) fn take_output_for(&mut self, new: &str, old: &str) {
        let gone = self
            .outputs
            .extract_if(.., |it| *it.name == *old && it.action == Action::Delete)
            .next();
        let Some(output) = self.outputs.iter_mut().find(|output| *output.name == *new) else {
            return self.outputs.extend(gone);
        };
        output.name = old.into();
        if let Some(gone) = gone {
            let is_same =
                gone.before().same_as(output.after()) && !output.after_unknown().marks_anything();
            output.action = if is_same { Action::Keep } else { Action::Update };
        }
    }
}

impl std::ops::Deref for OutputChange {
    type Target = Diff;

    fn deref(&self) -> &Diff {
        &self.diff
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Change {
    pub address: Address,
    /// The address in the state, if a block, an implied move or an import changes the address.
    pub previous: Option<Address>,
    pub action: Action,
    pub deposed: bool,
    pub tainted: bool,
    /// Being imported, and not in the state at any other address.
    pub importing: bool,
    pub(super) diff: Diff,
}

impl std::ops::Deref for Change {
    type Target = Diff;

    fn deref(&self) -> &Diff {
        &self.diff
    }
}

impl Change {
    /// The resources that the object depended on at its last apply.
    pub(crate) fn depends_on(&self) -> Node<'_> {
        self.document.node(self.diff.depends_on)
    }

    /// The resource identity, if the provider and the engine support identities.
    pub(crate) fn before_identity(&self) -> Node<'_> {
        self.document.node(self.diff.before_identity)
    }

    /// Whether an `import` block brings the object here, from the state or from outside.
    pub(crate) fn has_import(&self) -> bool {
        self.import != ValueId::NULL
    }

    /// The object's address in the state.
    pub(crate) fn origin(&self) -> &Address {
        self.previous.as_ref().unwrap_or(&self.address)
    }

    pub(crate) fn is_live(&self) -> bool {
        !self.deposed && self.address.is_managed()
    }

    /// Whether the state holds an object for this entry.
    pub(crate) fn exists(&self) -> bool {
        self.action != Action::Create && !self.importing
    }

    /// Whether the object outlasts the apply.
    pub(crate) fn is_kept(&self) -> bool {
        matches!(self.action, Action::Keep | Action::Update)
    }

    /// Whether the configuration declares the address.
    pub(crate) fn is_declared(&self) -> bool {
        !matches!(self.action, Action::Delete | Action::Forget)
    }

    /// The paths whose change forces a replacement, each a list of names and positions.
    pub(crate) fn replace_paths(&self) -> impl Iterator<Item = Node<'_>> {
        self.document.node(self.diff.replace_paths).items()
    }

    /// The top-level attributes whose change forces a replacement.
    pub(crate) fn replaced_by(&self) -> Vec<String> {
        let paths = self.replace_paths();
        let mut attributes: Vec<String> =
            paths.filter_map(|path| Some(path.item(0)?.scalar()?.to_owned())).collect();
        attributes.dedup();
        attributes
    }

    /// The top-level attributes that get another value, as far as the plan knows values.
    pub(crate) fn edited(&self) -> Vec<String> {
        let before = self.before();
        let edited =
            self.after().members().filter(|&(name, after)| !after.same_as(before.get(name)));
        edited.map(|(name, _)| name.to_owned()).collect()
    }
}
