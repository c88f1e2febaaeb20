//! The one scale on which both support and objections are weighed.

/// Weakest first. An objection vetoes a pair if it is at least as strong as the pair's support.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Strength {
    /// A place in a list, or among twins.
    Order,
    /// A size that happens to agree, or a key inside a longer one.
    Likeness,
    /// The key or the address lives on.
    Key,
    /// Objects of another block show which key the item got.
    Sibling,
    /// A reference to or from a paired object.
    Reference,
    /// A value that tells siblings apart, such as a CIDR.
    Value,
    /// The old code says which item it stood for.
    Item,
    /// A name, a replacement trigger, or a value that the id is built from.
    Name,
    /// Another account, region or server.
    Provider,
    /// The user, an existing block, or the engine's refusal.
    Stated,
}

impl Strength {
    /// Whether support of this strength can leave no other answer.
    pub(super) fn can_settle(self) -> bool {
        self >= Self::Key
    }
}
