//! The objects of a plan, old and new, with what links and identifies them.

pub(crate) mod items;
pub(crate) mod old_code;
mod origins;
pub(crate) mod providers;

pub(crate) use self::origins::Origins;
