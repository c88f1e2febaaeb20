//! What a configuration means: its definitions with overrides merged, where each is used, which
//! provider manages a resource, and how a block repeats.

mod config;
pub(crate) mod count;
mod declaration;
pub(crate) mod eval;
mod indexing;
mod merged;
mod module;
mod outline;
mod provider;
mod reference;
mod scope;
#[cfg(test)]
mod tests;
mod unreadable;
mod usage;

pub(crate) use self::config::Config;
pub(crate) use self::declaration::{Declaration, name_of, normalised, source_dir};
pub(crate) use self::indexing::Indexing;
pub(crate) use self::merged::Merged;
pub(crate) use self::module::{Module, tested_module};
pub(crate) use self::reference::{Definition, ProviderName, Reference, Subject};
pub(crate) use self::unreadable::Unreadable;
pub(crate) use self::usage::{Role, Usage, usages_in};
