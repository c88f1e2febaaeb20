//! Why the configuration has no place at an address, and the address that it would have one at.

use crate::address::{Key, Path, Step};
use crate::semantic::{Config, Declaration};

/// Stands for a key that only the user can choose.
pub(super) const SOME_KEY: &str = "KEY";

/// The first step of an address that the configuration does not allow.
#[derive(Debug, Clone, Copy)]
pub(super) enum Misfit<'c> {
    /// By the position of the step.
    Undeclared(usize),
    WrongKey(usize, Declaration<'c>),
}

impl<'c> Misfit<'c> {
    /// `None` if the address fits, or leads into a module that is not at hand.
    pub(super) fn of(config: &'c Config, path: &[Step]) -> Option<Self> {
        (0..path.len()).find_map(|at| {
            match config.descend(&path[..at])?.module.declaration(&path[at].name) {
                None => Some(Self::Undeclared(at)),
                Some(block) if block.accepts(path[at].key.as_ref()) => None,
                Some(block) => Some(Self::WrongKey(at, block)),
            }
        })
    }

    pub(super) fn step(self) -> usize {
        match self {
            Self::Undeclared(at) | Self::WrongKey(at, _) => at,
        }
    }
}

/// The address with the right kind of key on every step that is declared.
pub(super) fn with_fitting_keys(config: &Config, path: &[Step]) -> Path {
    let fitted = |(at, step): (usize, &Step)| match config.declaration(&path[..=at]) {
        Some(block) if !block.accepts(step.key.as_ref()) => step.with_key(first_key(block)),
        _ => step.clone(),
    };
    path.iter().enumerate().map(fitted).collect()
}

fn first_key(block: Declaration<'_>) -> Option<Key> {
    let counted = block.count().map(|_| Key::Index(0));
    counted.or(block.for_each().map(|_| Key::name(SOME_KEY)))
}

/// "has count", for a message.
pub(super) fn repetition_of(block: Declaration<'_>) -> &'static str {
    match first_key(block) {
        Some(Key::Index(_)) => "has count",
        Some(Key::Name(_)) => "has for_each",
        None => "has neither count nor for_each",
    }
}
