//! What the index of a counted block stands for.
//!
//! Every count that converts is the length of some list of [`Rows`], and index `i` stands for row
//! `i`. The list may be written down, or be made of others: their first items, their pairs, or one
//! after another.

mod combined;
mod counted;
mod infer;
mod items;
mod loops;
mod rows;

pub(super) use self::counted::{Counted, Need, Overrun, field_name};
pub(super) use self::infer::{CountPurpose, Inference};
pub(super) use self::items::{ItemShape, Repeats};
pub(super) use self::loops::BuiltField;
pub(super) use self::rows::{RowLayout, RowList, Rows};
