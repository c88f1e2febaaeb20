//! What `each.value` has to hold in a block that had `count`.

use std::cell::Cell;

use super::{CountTarget, each_key};
use crate::refactor::convert::index::{RowList, Rows};
use crate::syntax::make::{self, Fragment};

/// What a block's `each.value` holds, from the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum EachValue {
    /// The block needs only `each.key`.
    Unused,
    Row,
    /// What `count.index` was.
    Index,
}

#[derive(Clone, Copy)]
pub(super) struct OwnBlock<'a> {
    pub target: &'a CountTarget<'a>,
    /// It goes up as the block's code asks for more.
    pub each_value: &'a Cell<EachValue>,
}

impl<'a> OwnBlock<'a> {
    pub(super) fn rows(self) -> &'a Rows {
        &self.target.converted.rows
    }

    /// `None` if `each.value` is the index, by which the code can go on reading the lists.
    pub(super) fn row(self) -> Option<Fragment> {
        if self.target.converted.is_keyed_by_itself() {
            return Some(each_key());
        }
        (self.each_value.get() != EachValue::Index).then(|| self.each_value_as(EachValue::Row))
    }

    pub(super) fn item(self, list: &RowList) -> Option<Fragment> {
        Some(self.rows().item_of(&self.row()?, list))
    }

    pub(super) fn each_value_as(self, content: EachValue) -> Fragment {
        self.each_value.set(content);
        make::name("each.value")
    }
}
