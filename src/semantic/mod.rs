//! What a configuration means: its definitions with overrides merged, where each is used, which
//! provider manages a resource, and how a block repeats.

mod conditions;
mod config;
mod declaration;
mod demand;
mod dependencies;
pub(crate) mod eval;
mod evaluation;
pub(crate) mod flow;
mod indexing;
mod marks;
mod merged;
mod module;
mod outline;
mod outputs;
mod positional;
mod provider;
mod reference;
mod schema;
mod scope;
mod sensitivity;
mod signature;
mod snippet;
mod term;
#[cfg(test)]
mod tests;
mod typing;
mod unreadable;
mod unsupported;
mod usage;

pub(crate) use self::config::Config;
pub(crate) use self::declaration::{Declaration, name_of, normalised, source_dir};
pub(crate) use self::demand::{Demand, Demands};
pub(crate) use self::dependencies::{Dependencies, Vertex, reads_the_world};
pub(crate) use self::evaluation::Validation;
pub(crate) use self::indexing::Indexing;
pub(crate) use self::marks::Marked;
pub(crate) use self::merged::Merged;
pub(crate) use self::module::{Module, tested_module};
pub(crate) use self::outputs::OutputRead;
pub(crate) use self::reference::{Definition, ProviderName, Reference, Subject};
pub(crate) use self::schema::{EngineFacts, Schemas};
pub(crate) use self::scope::free_names;
pub(crate) use self::sensitivity::{Sensitivity, is_secret_attribute};
pub(crate) use self::signature::{Content, FileRead, Returns, Signature, reads_a_file};
pub(crate) use self::snippet::{ModuleText, Snippet};
pub(crate) use self::term::{Count, Guard, Measured, Operands, Term};
pub(crate) use self::typing::{CollectionKind, type_of};
pub(crate) use self::unreadable::Unreadable;
pub(crate) use self::unsupported::Unsupported;
pub(crate) use self::usage::{Role, Usage, runs_on_destroy, usages_in};
