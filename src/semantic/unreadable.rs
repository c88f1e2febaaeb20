//! Files that could not be read, and what cannot be known without them.

use std::path::PathBuf;

use foldhash::HashSet;

use super::{Config, Module};
use crate::address::{Path, Step};
use crate::diagnostic::{Code, Diagnostic, Location, listed};
use crate::error::Error;
use crate::syntax::{FileKind, display_path};

#[derive(Debug, Clone)]
pub(crate) struct Unreadable {
    pub path: PathBuf,
    /// It names the file.
    pub error: Error,
}

impl Unreadable {
    /// For a command that needs this file.
    pub(crate) fn finding(&self) -> Diagnostic {
        let help = self.error.next_step().map(str::to_owned);
        let start = || Location::start_of(display_path(&self.path));
        Diagnostic { help, ..Diagnostic::new(Code::Unreadable, self.error.to_string()) }.at(self
            .error
            .location()
            .cloned()
            .unwrap_or_else(start))
    }
}

impl Module {
    /// The unreadable files that a plan depends on.
    pub(crate) fn missing(&self) -> impl Iterator<Item = &Unreadable> {
        self.unreadable.iter().filter(|file| FileKind::of(&file.path).is_planned())
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.missing().next().is_none()
    }
}

impl Config {
    /// Each module that is not at hand because a file of it is unreadable, with the calls to it.
    pub(crate) fn skipped(&self) -> Vec<(Path, &Module)> {
        let callers = self.modules().into_iter();
        let callers = callers.filter_map(|(calls, _)| Some((self.descend(&calls)?, calls)));
        let mut skipped = Vec::new();
        for (caller, calls) in callers {
            skipped.extend(caller.incomplete_children().map(|(name, module)| {
                (Path::join(&calls, &[Step { name: name.clone(), key: None }]), module)
            }));
        }
        skipped
    }

    /// A note for each file that made a module be skipped.
    pub(crate) fn skipped_files(&self) -> Vec<Diagnostic> {
        let (mut notes, mut seen) = (Vec::new(), HashSet::default());
        for (calls, module) in self.skipped() {
            notes.extend(module.missing().filter(|file| seen.insert(&file.path)).map(|file| {
                let message = format!("the code of {calls} was skipped: {}", file.error);
                Diagnostic::new(Code::Unreadable, message)
            }));
        }
        notes
    }

    /// A finding for each skipped module that one of `paths` lies in. Its own `moved` blocks and
    /// its references are unknown, so nothing about such a path can be called safe.
    pub(crate) fn needing_skipped<'p>(
        &self,
        paths: impl IntoIterator<Item = &'p Path, IntoIter: Clone>,
    ) -> Vec<Diagnostic> {
        let paths = paths.into_iter();
        let finding = |(calls, module): (Path, &Module)| {
            let is_inside = |path: &&Path| {
                path.len() > calls.len()
                    && calls.iter().zip(path.iter()).all(|(a, b)| a.name == b.name)
            };
            let inside = paths.clone().find(is_inside)?;
            let files = listed(module.missing().map(|file| display_path(&file.path)));
            let message = format!("{inside} cannot be checked, because {files} cannot be read");
            let help = "fix the file; if the engine accepts it, try a newer tfmoved";
            Some(Diagnostic::new(Code::Unreadable, message).help(help))
        };
        self.skipped().into_iter().filter_map(finding).collect()
    }
}
