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
mod reader;
mod rows;
mod term;

pub(super) use self::counted::{Count, Counted, Need, Overrun};
pub(super) use self::infer::{Inference, Purpose};
pub(super) use self::items::{Repeats, Shape};
pub(super) use self::loops::BuiltField;
pub(super) use self::rows::{Layout, Part, Rows};
pub(super) use self::term::{Guard, Term};
