//! Shared handles to the values of one plan or state.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::node::Node;
use super::tables::{Tables, ValueId};

/// The values of one input, shared by all that was read from it.
///
/// Handles are given out while the input is read, and [`Interner::finish`] then fills them all.
#[derive(Clone, Default)]
pub(crate) struct Document(Arc<OnceLock<Tables>>);

impl Document {
    pub(super) fn fill(&self, tables: Tables) {
        self.0.get_or_init(|| tables);
    }

    #[inline]
    pub(crate) fn node(&self, id: ValueId) -> Node<'_> {
        self.0.get().map_or(Node::NULL, |tables| Node::new(tables, id))
    }

    pub(crate) fn keep(&self, id: ValueId) -> Json {
        Json { document: self.clone(), id }
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Document {
    // Values can be secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Document").finish_non_exhaustive()
    }
}

/// One value, which keeps its [`Document`] alive. The default is `null`.
#[derive(Debug, Clone, Default)]
pub(crate) struct Json {
    document: Document,
    id: ValueId,
}

impl Json {
    pub(crate) fn node(&self) -> Node<'_> {
        self.document.node(self.id)
    }

    /// Keeps a value that lies inside this one.
    pub(crate) fn part(&self, inside: Node<'_>) -> Self {
        self.document.keep(inside.id())
    }
}
