//! What the release check cannot compare, so that its silence is not taken for a pass.

use crate::address::Kind;
use crate::diagnostic::{Code, Diagnostic};
use crate::semantic::{Config, Declaration, Module};
use crate::syntax::display_path;

/// A note for each call of a module whose source or version has changed, and is not at hand.
pub(super) fn calls(earlier: &Config, current: &Config) -> Vec<Diagnostic> {
    let mut notes = Vec::new();
    for (path, module) in current.modules() {
        let Some(before) = earlier.descend(&path) else { continue };
        for call in module.declarations().filter(|block| block.name.kind == Kind::Module) {
            let Some(was) = before.module.declaration(call.name) else { continue };
            let is_local = was.local_source().and(call.local_source()).is_some();
            if !is_local && was.origin() != call.origin() {
                notes.push(other_version(call));
            }
        }
    }
    notes
}

fn other_version(call: Declaration<'_>) -> Diagnostic {
    let message =
        format!("{} has another source or version, so what is in it was not compared", call.name);
    Diagnostic::new(Code::NotCompared, message)
        .at(call.file.locate(call.block.span.clone()))
        .help("read its upgrade guide, or run `tfmoved verify` in a root that has objects")
}

/// One note for the modules with resources whose folders are gone.
pub(super) fn folders(gone: &[&Module], base: &str) -> Option<Diagnostic> {
    let manages =
        |module: &&&Module| module.declarations().any(|block| block.name.kind == Kind::Managed);
    let dirs: Vec<_> =
        gone.iter().filter(manages).map(|module| display_path(&module.dir)).collect();
    let message = format!(
        "these modules of {base} are gone, so their callers need another source: {}",
        dirs.join(", ")
    );
    let help = "to check one that was renamed, run `tfmoved -C NEW lint --base COPY_OF_OLD`";
    (!dirs.is_empty()).then(|| Diagnostic::new(Code::NotCompared, message).help(help))
}

pub(super) fn nothing(base: &str) -> Diagnostic {
    Diagnostic::new(
        Code::NotCompared,
        format!("{base} has no module here, so nothing was compared"),
    )
    .help("if the folder was renamed, give --base a copy of the old one")
}

/// A finding for each file of the earlier version whose addresses are unknown.
pub(super) fn unreadable(earlier: &Config, base: &str) -> Vec<Diagnostic> {
    let skipped = earlier.skipped().into_iter().map(|(_, module)| module);
    let files = skipped.chain([&earlier.module]).flat_map(Module::missing);
    files
        .map(|file| Diagnostic::new(Code::Unreadable, format!("in {base}, {}", file.error)))
        .collect()
}
