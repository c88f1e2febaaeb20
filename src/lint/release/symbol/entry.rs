//! What a collection holds.

use super::{Flaw, Symbol};
use crate::lint::release::condition::Condition;
use crate::values::digest;

/// One element of a collection, or one for each item of an input.
#[derive(Clone)]
pub(crate) struct Entry {
    pub key: Symbol,
    pub value: Symbol,
    /// The inputs that the entry is repeated over.
    pub domain: u64,
    /// What an item must meet.
    pub filter: Condition,
    /// The conditions that are the same for all items.
    pub guard: Condition,
}

impl Entry {
    pub(crate) fn single(key: Symbol, value: Symbol) -> Self {
        Self { key, value, domain: 0, filter: Condition::default(), guard: Condition::default() }
    }

    /// When there is such an element.
    pub(crate) fn presence(&self) -> Condition {
        self.guard.clone() & self.filter.clone()
    }

    pub(crate) fn is_sure(&self) -> bool {
        matches!(self.presence(), Condition::Always(true))
    }

    /// What tells its items apart. A map has as many keys as a list of its values has positions.
    pub(super) fn counted_by(&self) -> u64 {
        let is_own_key = self.key.id() == Symbol::of_item("name", self.domain).id();
        if is_own_key { Symbol::position_in(self.domain).id() } else { self.key.id() }
    }

    pub(crate) fn unless(self, condition: Condition) -> Self {
        Self { filter: self.filter & !condition, ..self }
    }

    /// An item that is null, empty or repeated makes no key, so to leave it out loses none.
    pub(crate) fn keyed_by_value(self) -> Self {
        let unfit = [Flaw::Null, Flaw::Empty, Flaw::Repeated].map(|flaw| (flaw, self.value.id()));
        Self { filter: unfit.iter().fold(self.filter, |it, fact| it.ruling_out(fact)), ..self }
    }

    /// This entry, for each of the items that `outer` stands for.
    pub(crate) fn within(mut self, outer: &Self) -> Self {
        if outer.domain != 0 {
            self.domain =
                if self.domain == 0 { outer.domain } else { digest((outer.domain, self.domain)) };
        }
        let filter = outer.filter.clone() & self.filter;
        Self { filter, guard: outer.guard.clone() & self.guard, ..self }
    }
}
